"""Phases 4 to 7: how strong each memory is, and what follows from that."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import TypeVar

from cashew.config import Settings
from cashew.config.values import oldest_episode
from cashew.records import LIVE, Clock, Memory
from cashew.sleep.clusters import update_topics
from cashew.store import Store, upkeep

T = TypeVar("T")
DAY = 86_400
ARCHIVAL = 0.15
LONG_TERM = 0.4
PERMANENT_USES = 10
LONGEST_GAP_DAYS = (
    90  # of disuse counted in one cycle, so that neither an absence nor a wrong clock empties a brain
)
KEPT_TYPES = ("decision", "commitment")  # may become archival, but never decay
ROWS_PER_COMMIT = 500


@dataclass(frozen=True)
class NodeMetrics:
    node_id: str
    branching_factor: int
    cross_links: int
    retrieval_frequency: int
    derivation_depth: int  # how many memories it was derived from
    composite_fitness: float


@dataclass
class Collected:
    archived: int = 0
    decayed: list[str] = field(default_factory=list)
    erased: int = 0


def _commits(items: Sequence[T]) -> Iterator[Sequence[T]]:
    """Slices small enough that other writers get their turn between them."""
    return (items[start : start + ROWS_PER_COMMIT] for start in range(0, len(items), ROWS_PER_COMMIT))


def measure(store: Store, clock: Clock, ids: Sequence[str]) -> dict[str, NodeMetrics]:
    now, degrees, metrics = clock().timestamp(), store.edges.degrees(ids), {}
    for id_, (importance, uses, touched) in store.memories.fields(
        ids, "importance", "coalesce(access_count, 0)", "touched_at"
    ).items():
        outgoing, semantic, parents = degrees[id_]
        recency = 1 / (1 + max(now - touched, 0) // DAY / 30)
        fitness = (
            2 * importance + 0.5 * recency + 0.5 * math.log1p(uses) + 0.2 * math.log1p(outgoing + semantic / 2)
        )
        metrics[id_] = NodeMetrics(id_, outgoing, semantic, uses, parents, round(fitness, 3))
    return metrics


def record_fitness(store: Store, metrics: dict[str, NodeMetrics]) -> None:
    for batch in _commits(list(metrics.values())):
        with store.writing():
            for entry in batch:
                store.memories.update(entry.node_id, fitness=entry.composite_fitness)


def compute_metrics(
    store: Store, settings: Settings, clock: Clock, ids: Sequence[str]
) -> tuple[dict[str, NodeMetrics], int]:
    """Fitness for this cycle's memories, and a topic for all that lack one. Also returns the number of topics."""
    metrics = measure(store, clock, list(dict.fromkeys([*ids, *store.memories.core_ids()])))
    record_fitness(store, metrics)
    return metrics, update_topics(store)


def garbage_collect(store: Store, settings: Settings, clock: Clock, ids: Sequence[str]) -> Collected:
    gc, now, result = settings.gc, clock(), Collected()
    if gc.mode == "off":
        return result
    if gc.mode == "hard":
        for batch in _commits(store.memories.decayed_before(now - timedelta(days=gc.grace_days))):
            with store.writing():
                for id_ in batch:
                    if store.memories.field(id_, "state") == "decayed" and store.memories.field(id_, "content"):
                        upkeep.erase(store, id_)
                        store.journal.note(id_, "erased", "gc.mode is hard", now)
                        result.erased += 1
    for batch in _commits(ids):
        with store.writing():
            times = store.memories.fields(batch, "touched_at", "coalesce(faded_at, 0)")
            for memory in store.memories.many(batch, LIVE).values():
                touched, faded = times[memory.id]
                days = (now.timestamp() - max(touched + gc.grace_days * DAY, faded)) / DAY
                if memory.permanent or not memory.policy.fades or days < min(1, gc.half_life_days):
                    continue
                pace = gc.think_cycle_penalty if memory.generated else 1
                importance = memory.importance * 0.5 ** (min(days, LONGEST_GAP_DAYS) * pace / gc.half_life_days)
                store.memories.update(memory.id, importance=importance, faded_at=now.timestamp())
                if memory.tier != "archival":
                    if importance < ARCHIVAL:
                        store.memories.update(memory.id, tier="archival")
                        store.journal.note(
                            memory.id, "archived", f"unused for {(now.timestamp() - touched) / DAY:.0f} days", now
                        )
                        result.archived += 1
                elif importance < gc.threshold and memory.type not in KEPT_TYPES:
                    store.memories.set_state(
                        memory.id, "decayed", f"archival, and its importance fell below {gc.threshold:g}", now
                    )
                    result.decayed.append(memory.id)
    return result


def expire_episodes(store: Store, settings: Settings, clock: Clock) -> int:
    """Delete the episodes that are older than the user wants them kept. Undo does not bring them back."""
    oldest, deleted = oldest_episode(settings, clock()), 0
    while oldest and (batch := store.sessions.expired(oldest, ROWS_PER_COMMIT)):
        with store.writing():
            upkeep.delete(store, *batch)
            store.sessions.drop_empty()
        deleted += len(batch)
    return deleted


def evaluate_permanence(store: Store, settings: Settings, clock: Clock) -> tuple[int, int]:
    """Returns how many became long-term, and how many permanent."""
    due = store.memories.due_for_promotion(LONG_TERM, PERMANENT_USES)[: settings.sleep.limit]
    for batch in _commits(due):
        with store.writing():
            for id_, permanent in batch:
                store.memories.update(id_, tier="long-term", **({"permanent": 1} if permanent else {}))
                if permanent:
                    store.journal.note(id_, "made permanent", f"used {PERMANENT_USES} times or more", clock())
    made_permanent = sum(bool(permanent) for _, permanent in due)
    return len(due) - made_permanent, made_permanent


def promote_core_memories(store: Store, settings: Settings, clock: Clock) -> tuple[list[str], list[str]]:
    """Flag the fittest √N. Returns the promoted and the demoted."""
    with store.reading():
        store.index.sync()
        fittest = set(store.memories.fittest(LIVE, math.isqrt(int(store.index.mask(LIVE).sum()))))
        core = set(store.memories.core_ids())
    with store.writing():
        for id_ in sorted(fittest ^ core):
            store.memories.update(id_, core=int(id_ in fittest))
            store.journal.note(
                id_,
                *(("core", "among the fittest") if id_ in fittest else ("not core", "others are fitter")),
                clock(),
            )
    return sorted(fittest - core), sorted(core - fittest)


def prune(store: Store, clock: Clock, min_age_days: float, *, cascade: bool, dry_run: bool) -> list[Memory]:
    """Decay old memories that were never used and are linked to nothing live.

    With `cascade`, so do unused generated thoughts whose every source is decayed.
    """
    now = clock()
    with store.writing():
        found = store.memories.many(store.memories.isolated(now - timedelta(days=min_age_days)), LIVE).values()
        pruned = [
            memory
            for memory in found
            if memory.policy.fades and memory.type not in KEPT_TYPES and not memory.generated
        ]
        for thought in (m for page in store.memories.pages(LIVE) for m in page if cascade and m.generated):
            sources = [
                edge.parent for edge in store.edges.touching([thought.id], "derived") if edge.child == thought.id
            ]
            unused = (
                not thought.access_count
                and not thought.permanent
                and thought.stored <= now - timedelta(days=min_age_days)
            )
            if unused and all(state == ("decayed",) for state in store.memories.fields(sources, "state").values()):
                pruned.append(thought)
        for memory in [] if dry_run else pruned:
            store.memories.set_state(memory.id, "decayed", "pruned: never used and linked to nothing", now)
    return pruned
