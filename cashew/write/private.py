"""Passing the tags that hide a memory on to whatever would give it away."""

from collections.abc import Collection, Iterable
from datetime import datetime

from cashew.config import Settings
from cashew.privacy import guarded
from cashew.records import EVERYTHING, Memory
from cashew.store import Store
from cashew.store.holds import TAGGED, UNPLACED
from cashew.text.words import wording
from cashew.write import holding, reach


def _reached(store: Store, memory: Memory) -> tuple[list[Memory], set[str]]:
    """Its versions and the identical statements, and all else that is reached through them."""
    same = store.memories.many(reach.versions(store, memory.id), EVERYTHING)
    for version in [version for version in same.values() if reach.known_by(version)]:
        identical = store.memories.worded([version.content]).get(wording(version.content), [])
        same |= {other.id: other for other in identical}
    found = set(same) | {other.id for version in same.values() for other in reach.paraphrases(store, version)}
    newest = set(found)
    while newest:
        newest = reach.derived_from(store, newest) | {d for id_ in newest for d in store.memories.descendants(id_)}
        newest -= found
        found |= newest
    # A message that only repeats it says other things too, so what rests on that message is not reached.
    quoting = {id_ for version in same.values() for id_ in reach.messages(store, version)}
    cards = store.memories.many(reach.derived_from(store, quoting), EVERYTHING).values() if quoting else []
    return list(same.values()), found | quoting | {card.id for card in cards if card.policy.is_record}


def spread(store: Store, memory: Memory, tags: set[str], now: datetime) -> None:
    same, reached = _reached(store, memory)
    holding.tag(store, memory.id, reached, tags, now)
    for version in (version for version in same if version.content):
        store.sentences.add(version.id, reach.known_by(version))
        holding.unplace(store, version, memory.id, tags)


def keep_private(store: Store, ids: Collection[str], settings: Settings, now: datetime) -> None:
    """Spread whichever hiding tags these memories have."""
    for memory in store.memories.many(ids, EVERYTHING).values():
        held = store.holds.on([memory.id], TAGGED) if memory.tags else []
        if tags := guarded(memory.tags, settings) - {hold.detail for hold in held}:
            spread(store, memory, tags, now)
        for hold in held:  # what it hides in turn must be let go along with it
            holding.tag(store, hold.cause, _reached(store, memory)[1] - {memory.id}, {hold.detail}, now)
            store.sentences.add(memory.id, reach.known_by(memory))
            holding.unplace(store, memory, hold.cause, {hold.detail})


def let_go(store: Store, memory_id: str, tags: Iterable[str], settings: Settings, now: datetime) -> None:
    """These tags have been taken off a memory, so they come off what had them only because of it."""
    names, memory = set(tags), store.memories.get(memory_id)
    store.holds.remove(hold for hold in store.holds.on([memory_id], TAGGED) if hold.detail in names)
    holds = [hold for hold in store.holds.by([memory_id], TAGGED) if hold.detail in names]
    if memory.state != "forgotten" and not guarded(memory.tags, settings):
        holds += store.holds.by([memory_id], UNPLACED)
    holding.release(store, holds, f"along with {memory_id}", now)
