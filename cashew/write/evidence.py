"""Linking new memories to what they rest on. The user's acts follow these links later."""

from collections import Counter
from collections.abc import Collection, Sequence

from cashew.english.repeating import repeating, saying
from cashew.layers import LESSON
from cashew.records import EVERYTHING, Evidence, Memory, SessionRecord
from cashew.store import Store
from cashew.text import traits
from cashew.text.leads import SEPARATOR, is_lead, lead_keys
from cashew.text.words import jaccard, stems, wording

REWORDED = 0.3  # the overlap of words from which a piece of a note is another one's new wording
COMMON = 50  # a word that so many pieces have does not help to find the one that was reworded


def link(memory_id: str, message: Memory, kind: str, sentences: Sequence[str] = ()) -> Evidence:
    said = tuple(map(wording, sentences))
    return Evidence(memory_id, message.id, kind, said, message.session or "", message.time.timestamp())


def link_session(store: Store, session: SessionRecord, among: Collection[str] | None = None) -> list[Memory]:
    """Link a session's statements to their messages and to the replies that repeat them.

    `among` are the ids of the messages that have just been read. Returns the statements that gained a link.
    """
    statements = [memory for memory in store.sessions.statements(session, EVERYTHING) if memory.content]
    if not statements:
        return []
    if among is None:
        messages = [memory for _, memory in store.sessions.episodes(session, EVERYTHING)]
    else:
        messages = [memory for memory in store.memories.many(among, EVERYTHING).values() if memory.content]
    locator, linked = store.sources.get(session.source_id).locator, []
    for statement in statements:
        mentions = [mention for mention in store.sources.mentions(statement.id) if mention.source == locator]
        refs, first = {m.ref for m in mentions}, min((m.time for m in mentions), default=statement.time)
        origins = [(m, saying(m.content, statement.content)) for m in messages if m.ref and m.ref in refs]
        if any(said for _, said in origins):  # of a long message, only the pieces that say it
            origins = [(message, said) for message, said in origins if said]
        kind = "support" if statement.layer == LESSON else "source"
        links = [link(statement.id, message, kind, said) for message, said in origins]
        for reply in messages if statement.layer != LESSON else []:
            is_later_reply = reply.traits & traits.BY_ASSISTANT and reply.time >= first and reply.ref not in refs
            if is_later_reply and (said := repeating(reply.content, statement.content)):
                links.append(link(statement.id, reply, "repeat", said))
        if store.evidence.add(links):
            linked.append(statement)
    return linked


def link_parents(store: Store, pieces: Sequence[Memory]) -> None:
    """Link each of a note's pieces to those whose words are in its context."""
    by_key: dict[str, list[Memory]] = {}
    for piece in pieces:
        for key in lead_keys(piece.content):
            by_key.setdefault(key, []).append(piece)
    parents: dict[str, list[str]] = {}
    links = []
    for piece in pieces:
        for part in (piece.context or "").split(SEPARATOR):
            if part not in parents:
                candidates = [*by_key.get(part[:20], []), *by_key.get(part[-20:], [])]
                parents[part] = [other.id for other in candidates if is_lead(part, other.content)]
            links += [Evidence(piece.id, parent, "parent") for parent in parents[part]]
    store.evidence.add(links)


def link_rewordings(store: Store, gone: Sequence[Memory], new: Sequence[Memory]) -> None:
    """Link the pieces that an edit put into a note to those that it took out, where they are alike."""
    words = {piece.id: stems(piece.content) for piece in gone}
    by_stem: dict[str, list[str]] = {}
    for id_, own in words.items():
        for stem in own:
            by_stem.setdefault(stem, []).append(id_)
    for piece in new if gone else []:
        said = stems(piece.content)
        sharing = Counter(
            id_ for stem in said if len(by_stem.get(stem, [])) < COMMON for id_ in by_stem.get(stem, [])
        )
        alike = [id_ for id_, _ in sharing.most_common(3) if jaccard(said, words[id_]) >= REWORDED]
        store.evidence.add(Evidence(piece.id, id_, "reworded") for id_ in alike)
