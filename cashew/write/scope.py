"""Moving memories from one project to another."""

from datetime import datetime

from cashew.records import Memory
from cashew.store import Store, merging
from cashew.write import identity


def move(store: Store, memory: Memory, project: str | None, reason: str, now: datetime) -> None:
    """Move one memory. If the project already states it, the two become one."""
    if memory.project == project:
        return
    store.memories.update(memory.id, project=project)
    store.journal.note(memory.id, "moved", f"to {project or 'every project'}, {reason}", now)
    if memory.policy.is_record or not memory.content:
        return
    anchor = identity.statement_anchor(memory.content, store.memories.field(memory.id, "heading"), memory.agent)
    candidates = identity.fingerprints(store, memory.content, project, anchor)
    twins = store.memories.matching(candidates).values()
    store.memories.update(memory.id, fingerprint=candidates[0])
    for twin in map(store.memories.get, set(twins) - {memory.id}):
        if twin.state == memory.state == "live":
            merging.merge(store, memory.id, twin.id, "it was moved to the same project", now)


def move_by_user(store: Store, memory: Memory, project: str | None, now: datetime) -> None:
    """Move a memory with its history. No later import moves it again."""
    versions = store.memories.versions(memory.id)
    merged = {other.id for id_ in versions for other in store.memories.merged_into(id_)}
    for id_ in sorted(versions | merged):
        move(store, store.memories.get(id_), project, "by the user", now)
        store.memories.update(id_, scoped_at=store.memories.next_time(id_, now))
