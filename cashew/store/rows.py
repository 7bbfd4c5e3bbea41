"""A draft as a new row of `thought_nodes`."""

from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from cashew.records import Draft
from cashew.text import traits
from cashew.text.words import content_words, wording

OPENING = 300  # characters; of a longer answer only so many are looked at for its traits
CHARS_PER_WORD = 10  # counting only the words that carry content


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
    if draft.from_team:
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
