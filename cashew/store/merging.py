"""Folding one memory into another that says the same."""

from dataclasses import replace
from datetime import datetime

from cashew.store import Store


def merge(store: Store, keeper_id: str, other_id: str, reason: str, now: datetime) -> None:
    """Give the keeper the other's edges, tags, sources and counts.

    The other keeps its own, so it can be restored.
    """
    keeper, other, cycle = store.memories.get(keeper_id), store.memories.get(other_id), store.journal.cycle
    moved = [
        replace(edge, parent=keeper.id) if edge.parent == other.id else replace(edge, child=keeper.id)
        for edge in store.edges.touching([other.id])
    ]
    store.edges.add(moved, now, cycle=cycle)
    store.evidence.add(
        replace(link, memory=keeper.id) for link in store.evidence.of([other.id], "source", "support")
    )
    if triggers := store.triggers.of([other.id, keeper.id]):
        store.triggers.replace(keeper.id, [*triggers.get(other.id, []), *triggers.get(keeper.id, [])])
    store.sources.copy_mentions(other.id, keeper.id, cycle)
    store.memories.set_state(other.id, "merged", f"into {keeper.id}: {reason}", now, keeper=keeper.id)
    times = store.memories.fields([keeper.id, other.id], "said_at", "first_said_at", "touched_at").values()
    store.memories.update(
        keeper.id,
        access_count=keeper.access_count + other.access_count,
        authority=other.authority if other.outranks(keeper) else keeper.authority,
        importance=max(keeper.importance, other.importance),
        permanent=int(keeper.permanent or other.permanent),
        said_at=max(row[0] for row in times),
        first_said_at=min(row[1] for row in times),
        touched_at=max(row[2] for row in times),
    )
    store.memories.add_tags(keeper.id, [*keeper.tags, *other.tags], now)
