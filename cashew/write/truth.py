"""Changes of state: which of two rival memories is current.

A `supersedes` edge joins two statements of which only one can hold, and points from the one said later.
A memory is live while some source states it and no such edge points at it from a memory that a source states.
"""

from collections.abc import Iterable
from datetime import datetime

from cashew.config import Settings
from cashew.layers import RULE
from cashew.records import EVERYTHING, Edge, Memory
from cashew.store import Store
from cashew.write.private import keep_private


def supersede(
    store: Store, winner: Memory, loser: Memory, reason: str, settings: Settings, now: datetime
) -> list[str]:
    """Returns the memories that stopped being live. What has more authority is only marked as in conflict."""
    if loser.outranks(winner):
        store.edges.add([Edge(loser.id, winner.id, "tension", reason="possible conflict")], now)
        return []
    pair = {winner.id, loser.id}
    store.edges.remove(
        e for e in store.edges.touching([loser.id], "tension", "supersedes") if {e.parent, e.child} == pair
    )
    store.edges.add([Edge(winner.id, loser.id, "supersedes", reason=reason)], now)
    keep_private(store, (loser.id, winner.id), settings, now)
    if loser.permanent and not winner.permanent:
        store.memories.update(winner.id, permanent=1, pinned_at=store.memories.field(loser.id, "pinned_at"))
    if loser.layer == RULE:  # what replaces a rule is one
        store.memories.update(winner.id, layer=RULE)
    return settle(store, [loser.id, winner.id], now)


def overrule(store: Store, winner: Memory, loser: Memory, reason: str, settings: Settings, now: datetime) -> None:
    """Supersede on the user's word, whichever was said first."""
    if winner.time <= loser.time:
        store.memories.update(winner.id, said_at=max(now.timestamp(), loser.time.timestamp() + 0.001))
    if loser.outranks(winner):
        store.memories.update(winner.id, authority=loser.authority)
    supersede(store, store.memories.get(winner.id), loser, reason, settings, now)


def settle(store: Store, ids: Iterable[str], now: datetime) -> list[str]:
    """Bring states in line with edges and sources. Returns the memories that stopped being live."""
    ended = []
    for memory_id, (state,) in store.memories.fields(ids, "state").items():
        if state not in ("live", "superseded"):
            continue
        winner = next(
            (
                e
                for e in store.edges.touching([memory_id], "supersedes")
                if e.child == memory_id and store.sources.first_mention(e.parent)
            ),
            None,
        )
        stated = store.sources.first_mention(memory_id) is not None
        if state == "live" and (winner or not stated):
            reason = f"by {winner.parent}: {winner.reason}" if winner else "its source no longer says it"
            store.memories.set_state(memory_id, "superseded", reason, now)
            ended.append(memory_id)
        elif state == "superseded" and stated and not winner:
            store.memories.set_state(memory_id, "live", "it is the latest word again", now)
    return ended


def redirect(store: Store, memory_id: str, now: datetime) -> list[str]:
    """After a memory was said again, turn round the edges of rivals that are now the older."""
    edges = store.edges.touching([memory_id], "supersedes")
    found = store.memories.many([memory_id, *(edge.parent for edge in edges)], EVERYTHING)
    own = found[memory_id]
    stale = [edge for edge in edges if found[edge.parent].time < own.time and not found[edge.parent].outranks(own)]
    store.edges.remove(stale)
    store.edges.add([Edge(memory_id, edge.parent, "supersedes", reason="said again later") for edge in stale], now)
    return settle(store, {memory_id, *(id_ for edge in edges for id_ in (edge.parent, edge.child))}, now)


def unsourced(store: Store, ids: Iterable[str], now: datetime) -> int:
    """These memories lost a source. Retire those that have no other, and revive what only they had replaced."""
    retired = 0
    for memory_id in sorted(ids):
        if main := store.sources.first_mention(memory_id):
            store.memories.update(memory_id, **main)
            store.memories.reindex(memory_id)
            continue
        beaten = [edge for edge in store.edges.touching([memory_id], "supersedes") if edge.parent == memory_id]
        retired += memory_id in settle(store, [memory_id, *(edge.child for edge in beaten)], now)
    return retired


def keep_both(store: Store, first: Memory, second: Memory, reason: str, now: datetime) -> None:
    store.edges.add([Edge(first.id, second.id, "compatible")], now)
    store.journal.note(second.id, "reviewed", f"no conflict with {first.id}: {reason}", now)
    store.index.graph_changed()
