"""Looking at single memories, at what changed, and at the whole."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

import numpy as np

from cashew.records import STATES, Change, Memory, Mention, View, to_json
from cashew.store import Store
from cashew.text.dates import day_of
from cashew.views import lessons, overview


@dataclass(frozen=True)
class Neighbour:
    kind: str
    outgoing: bool
    weight: float
    memory: Memory


@dataclass(frozen=True)
class Detail:
    memory: Memory
    sources: list[Mention]
    neighbours: list[Neighbour]
    changes: list[Change]  # newest first, so the first that names its state says why it is in it
    evidence: list[lessons.Shown]  # the messages that it rests on


def detail(store: Store, memory_id: str, view: View) -> Detail:
    with store.reading():
        memory = store.memories.by_prefix(memory_id, view)
        edges = store.edges.touching([memory.id])
        others = store.memories.many(
            {id_ for edge in edges for id_ in (edge.parent, edge.child)} - {memory.id},
            view.with_states("live", "superseded"),
        )
        neighbours = [
            Neighbour(edge.kind, edge.parent == memory.id, edge.weight, other)
            for edge in sorted(edges, key=lambda edge: (edge.kind, -edge.weight))
            if (other := others.get(edge.child) or others.get(edge.parent))
        ]
        changes = store.journal.changes(view, memory_id=memory.id)
        return Detail(
            memory,
            store.sources.mentions(memory.id),
            neighbours,
            changes,
            lessons.with_records(store, [memory], view)[0].evidence,
        )


def history(store: Store, memory_id: str, view: View) -> list[Memory]:
    asked = store.memories.by_prefix(memory_id, view)
    versions = store.memories.many(store.memories.versions(asked.id), view).values()
    shown = [memory for memory in versions if memory.state != "forgotten" or memory.id == asked.id]
    return sorted(shown, key=lambda memory: (memory.time, memory.num))


def audit(store: Store, view: View, limit: int, cycle: int | None) -> list[tuple[Change, Memory]]:
    changes = store.journal.changes(view, cycle=cycle, limit=limit)
    memories = store.memories.many((change.memory_id for change in changes), view)
    for memory in list(memories.values()):
        if memory.state == "forgotten":
            memories[memory.id] = replace(memory, content="", context=None, ref=None)
    return [(change, memories[change.memory_id]) for change in changes]


def stats(store: Store, view: View, now: datetime) -> dict[str, Any]:
    census = store.census
    with store.reading():
        return {
            **census.flags(view, now - timedelta(days=7)),
            "edges": census.edges(view),
            "layers": census.by("layer", view),
            "types": census.by("node_type", view),
            "domains": census.by("domain", view),
            "tiers": census.by("tier", view),
            "states": census.by("state", view.with_states(*STATES)),
            "topics": to_json(overview.topics(store, view)),
            "llm_tokens_today": store.activity.tokens_on(day_of(now)),
            "model": store.vectors.model,
            "path": str(store.path),
            "bytes": store.db.size,
        }


def timings(store: Store, now: datetime, hours: float) -> dict[str, dict[str, float]]:
    return {
        operation: {"count": len(ms), **{f"p{p}": round(float(np.percentile(ms, p)), 1) for p in (50, 95, 99)}}
        for operation, ms in store.activity.timings(now - timedelta(hours=hours)).items()
    }
