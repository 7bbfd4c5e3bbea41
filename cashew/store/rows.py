"""Rows of `thought_nodes`: a draft as a new one, and a stored one as a `Memory` or a `Node`."""

from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, NamedTuple

from cashew.layers import TEAM
from cashew.records import Draft, Memory, clean_tags
from cashew.store.database import moment
from cashew.store.schema import IS_PROMPT
from cashew.text import traits
from cashew.text.dates import maybe_time
from cashew.text.words import content_words, wording

OPENING = 300  # characters; of a longer answer only so many are looked at for its traits
CHARS_PER_WORD = 10  # counting only the words that carry content
COLUMNS = """n.id, n.content, n.node_type, n.domain, n.tags, n.said_at, n.timestamp, n.source_file, n.ref, n.state,
    n.context, n.project, n.agent, n.importance, n.access_count, n.tier, n.permanent, n.core, n.num, n.traits,
    n.speaker, n.layer, (SELECT session FROM cashew_sources WHERE id = n.source_id AND n.layer = 'episode'),
    n.closed_at > n.restored_at, n.permanent AND n.pinned_at, n.authority"""


class Node(NamedTuple):
    """What ranking, linking and sleep need to know about a memory, without its text."""

    id: str
    num: int
    said_at: float
    source_id: int | None
    speaker: str | None
    traits: int
    words: int
    importance: float
    uses: int
    tier: str
    agent: str | None
    layer: str
    authority: str
    ref: str | None
    prompt: int | None  # for an assistant's episode, the num of the user's last before it


class New(NamedTuple):
    """A draft that is ready for its row."""

    draft: Draft
    fingerprint: str
    source: tuple[int, str]  # its id and locator
    id: str = ""  # if it has one in another brain


NODE_COLUMNS = f"""id, num, said_at, source_id, speaker, traits, words, importance, coalesce(access_count, 0),
    tier, agent, layer, authority, ref, iif(layer = 'episode' AND traits & {traits.BY_ASSISTANT}, (
        SELECT max(num) FROM thought_nodes WHERE source_id = n.source_id AND num < n.num AND {IS_PROMPT}), NULL)"""


def to_memory(row: Any) -> Memory:
    id_, content, kind, domain, tags, said_at, stored, source, ref, state, context = row[:11]
    project, agent, importance, uses, tier, permanent, core, num, flags, speaker, layer, session, done = row[11:-2]
    said = moment(said_at)
    return Memory(
        id=id_,
        content=content,
        type=kind,
        domain=domain,
        tags=list(clean_tags(tags)) if tags else [],
        time=said,
        stored=maybe_time(stored) or said,
        source=source,
        ref=ref,
        state=state,
        context=context,
        project=project,
        agent=agent,
        importance=importance,
        access_count=uses or 0,
        tier=tier,
        permanent=bool(permanent),
        pinned=bool(row[-2]),
        core=bool(core),
        generated=bool(flags & traits.GENERATED),
        layer=layer,
        session=session,
        done=bool(done),
        from_team=bool(flags & traits.FROM_TEAM),
        authority=row[-1],
        num=num,
        traits=flags,
        speaker=speaker,
    )


def _traits_and_words(draft: Draft) -> tuple[int, int]:
    body = traits.split_speaker(draft.text)[1] if draft.speaker else draft.text
    if draft.words_only:
        flags, words = traits.WORDS_ONLY, len(body) // CHARS_PER_WORD
    elif draft.policy.is_record and len(body) > 2 * OPENING:
        flags, words = traits.traits_of(f"{body[:OPENING]} {body[-40:]}"), len(body) // CHARS_PER_WORD
    else:
        flags, words = traits.traits_of(body), len(content_words(body))
    if not draft.policy.is_record and traits.tells_a_preference(body):
        flags |= traits.PREFERENCE
    if draft.role == "assistant":
        flags |= traits.BY_ASSISTANT
    if draft.form == "generated":
        flags |= traits.GENERATED
    if draft.form == "note":
        flags |= traits.IN_DOCUMENT
    if draft.undated:
        flags |= traits.UNDATED
    if draft.authority == TEAM:
        flags |= traits.FROM_TEAM
    return flags, words


@lru_cache(maxsize=4)
def _stamp(time: datetime) -> str:
    return time.astimezone(UTC).isoformat()


def new_row(draft: Draft, fingerprint: str, source: tuple[int, str], now: datetime) -> dict[str, Any]:
    """Every column but id, num and rev. The draft's type, domain and importance are settled."""
    flags, words = _traits_and_words(draft)
    said = (draft.time or now).astimezone(UTC)
    return {
        "content": draft.text,
        "layer": draft.layer,
        "authority": draft.authority,
        "node_type": draft.type,
        "domain": draft.domain,
        "tags": ",".join(draft.tags) or None,
        "timestamp": _stamp(now),
        "referent_time": _stamp(said) if draft.time else None,
        "source_id": source[0],
        "source_file": source[1],
        "ref": draft.ref,
        "fingerprint": fingerprint,
        "wording": None if draft.policy.is_record else wording(draft.text),
        "said_at": said.timestamp(),
        "first_said_at": said.timestamp(),
        "touched_at": now.timestamp(),
        "importance": draft.importance,
        "project": draft.project,
        "agent": draft.agent,
        "context": draft.context,
        "heading": draft.heading,
        "speaker": draft.speaker,
        "traits": flags,
        "words": words,
    }
