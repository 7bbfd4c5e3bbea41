"""Forgetting, restoring and purging a whole session.

Its statements are hidden as single ones are. Its episodes are hidden without their sentences being banned from
other sessions, which would lose every later "Run the tests again".
"""

from datetime import datetime

from cashew.curate import control
from cashew.records import EVERYTHING, Memory, SessionRecord
from cashew.store import Store, upkeep
from cashew.write import hiding


def _memories(store: Store, session: SessionRecord) -> list[Memory]:
    """Its statements first."""
    found = store.memories.many(store.sessions.memory_ids(session), EVERYTHING).values()
    return sorted((memory for memory in found if memory.content), key=lambda memory: memory.policy.is_record)


def _reason(session: SessionRecord) -> str:
    return f"with session {session.id}"


def _hide(store: Store, session: SessionRecord, memories: list[Memory], now: datetime) -> None:
    for memory in memories:
        if memory.policy.is_record:
            for id_ in (memory.id, *store.memories.descendants(memory.id)):
                store.memories.set_state(id_, "forgotten", _reason(session), now)
        else:
            hiding.forget(store, memory, now)
            store.journal.note(memory.id, "forgotten", _reason(session), now)


def forget(store: Store, session: SessionRecord, now: datetime) -> int:
    with store.writing():
        memories = [memory for memory in _memories(store, session) if memory.state != "forgotten"]
        _hide(store, session, memories, now)
    return len(memories)


def restore(store: Store, session: SessionRecord, now: datetime) -> int:
    with store.writing():
        hidden = store.memories.many(store.journal.last_hidden_for(_reason(session)), EVERYTHING).values()
        memories = [memory for memory in hidden if memory.state == "forgotten" and memory.content]
        for memory in memories:
            control.restore(store, memory, now)
    return len(memories)


def purge(store: Store, session: SessionRecord, now: datetime) -> int:
    with store.writing():
        memories = _memories(store, session)
        _hide(store, session, memories, now)
        for memory in memories:
            if not memory.policy.is_record:
                hiding.erase_everywhere(store, memory, now)
                continue
            store.sources.drop_title(session.source_id, memory.context or "")
            for id_ in (memory.id, *store.memories.descendants(memory.id)):
                upkeep.erase(store, id_, by_sentence=False)
    upkeep.scrub_file(store)
    return len(memories)
