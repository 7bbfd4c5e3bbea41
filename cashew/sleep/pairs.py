"""Phases 1 to 3: find similar memories, link them, and merge those that are one fact."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

import numpy as np

from cashew.config import Settings
from cashew.english.compare import same_fact
from cashew.records import LIVE, Clock, Edge, Memory
from cashew.sleep.groups import components
from cashew.store import Store, merging
from cashew.write.identity import fingerprints

NEIGHBOURS = 8
EDGES_PER_COMMIT = 500
MAX_EDGES = 100_000


class Pair(NamedTuple):
    first: str  # the one stored earlier
    second: str
    similarity: float


@dataclass
class Pairs:
    selected: list[str] = field(default_factory=list)
    cursor: int = 0
    with_vectors: int = 0
    set_aside: dict[str, int] = field(default_factory=dict)
    links: list[Pair] = field(default_factory=list)
    duplicates: list[Pair] = field(default_factory=list)  # close enough for the same-fact check


@dataclass
class Linked:
    created: int = 0
    skipped: int = 0  # linked already, or at a memory's cap
    same_source: int = 0
    capped: bool = False


def select(store: Store, limit: int) -> list[int]:
    """The live memories after the cursor, wrapping round, so that each has its turn."""
    store.index.sync()
    live = np.intersect1d(np.flatnonzero(store.index.mask(LIVE)), store.vectors.embeddable()).astype(np.int64)
    return list(
        np.roll(live, -int(np.searchsorted(live, store.db.meta("sleep_cursor") or 0, "right")))[:limit].tolist()
    )


def ids_of(store: Store, nums: Iterable[int]) -> dict[int, str]:
    return {node.num: node.id for node in store.memories.nodes(nums=nums)}


def find_pairs(store: Store, settings: Settings, clock: Clock, thresholds: tuple[float, float]) -> Pairs:
    """`thresholds` are the cosines from which a pair is linked, and from which it may be one fact."""
    with store.reading():
        chosen = select(store, settings.sleep.limit)
        sound = store.index.has_vector()
        nums = [num for num in chosen if sound[num]]
        closest = store.index.neighbours(store.index.main_vectors(nums), LIVE, NEIGHBOURS + 1, thresholds[0])
    similar = {
        (min(num, other), max(num, other)): min(cosine, 1.0)
        for num, near in zip(nums, closest, strict=True)
        for other, cosine in near
        if other != num
    }
    ids, floor = ids_of(store, {*chosen, *(num for pair in similar for num in pair)}), thresholds[1]
    pairs = sorted(
        (Pair(ids[a], ids[b], cosine) for (a, b), cosine in similar.items()), key=lambda pair: -pair.similarity
    )
    return Pairs(
        selected=[ids[num] for num in chosen],
        cursor=chosen[-1] if chosen else 0,
        with_vectors=len(nums),
        set_aside=store.vectors.faults(num for num in chosen if not sound[num]),
        links=pairs,
        duplicates=[pair for pair in pairs if pair.similarity >= floor],
    )


def batch_cross_links(
    store: Store,
    settings: Settings,
    clock: Clock,
    pairs: Sequence[Pair],
    *,
    max_edges: int = MAX_EDGES,
    cross_source_only: bool = True,
    link: Callable[[Sequence[Edge]], int] | None = None,
) -> Linked:
    """Memories of one source are already joined by it; those added by hand have no source in common.

    `link` stores a batch in place of the store, and returns how many edges were new.
    """
    result, waiting = Linked(), iter(pairs)
    while batch := list(islice(waiting, min(EDGES_PER_COMMIT, max(max_edges - result.created, 0)))):
        about = store.memories.fields(
            {id_ for pair in batch for id_ in pair[:2]}, "source_id", "source_file", "project"
        )
        edges = []
        for first, second, similarity in batch:
            (source, name, project), (other_source, _, other_project) = about[first], about[second]
            if cross_source_only and source == other_source and name != "manual":
                result.same_source += 1
            elif project and other_project and project != other_project:
                result.skipped += 1
            else:
                edges.append(Edge(first, second, "semantic", similarity))
        with store.writing():
            added = link(edges) if link else store.edges.add(edges, clock(), cycle=store.journal.cycle)
        result.created += added
        result.skipped += len(edges) - added
    result.capped = next(waiting, None) is not None
    return result


def mergeable(store: Store, first: Memory, second: Memory) -> bool:
    """Whether equal words would make these one memory: the same scope, and neither tied to a heading."""
    if (first.project, first.agent, first.generated) != (second.project, second.agent, second.generated):
        return False
    if first.layer != second.layer or not first.policy.reconciled:
        return False
    stored = store.memories.fields([first.id, second.id], "fingerprint")
    return all(stored[m.id][0] in fingerprints(store, m.content, m.project, None) for m in (first, second))


def confirmed(store: Store, pairs: Sequence[Pair]) -> list[Pair]:
    """The pairs that pass the same-fact check. One that the user has split again never does."""
    live = store.memories.many({id_ for pair in pairs for id_ in pair[:2]}, LIVE)
    return [
        pair
        for pair in pairs
        if (first := live.get(pair.first)) and (second := live.get(pair.second))
        if same_fact(first.content, second.content) and mergeable(store, first, second)
        if not any(store.memories.field(id_, "restored_at") for id_ in pair[:2])
    ]


def merge_group(store: Store, clock: Clock, ids: Iterable[str]) -> tuple[str | None, int]:
    """Keep the pinned, else the most used, else the oldest. Returns the keeper and how many went into it."""
    with store.writing():
        group = sorted(
            store.memories.many(ids, LIVE).values(), key=lambda m: (not m.permanent, -m.access_count, m.num)
        )
        for other in group[1:]:
            merging.merge(store, group[0].id, other.id, "the same fact", clock())
    return (group[0].id, len(group) - 1) if len(group) > 1 else (None, 0)


def run_dedup(store: Store, settings: Settings, clock: Clock, pairs: Sequence[Pair]) -> tuple[int, int]:
    """Returns how many groups there were, and how many memories were merged away."""
    groups = components((pair.first, pair.second) for pair in confirmed(store, pairs))
    return len(groups), sum(merge_group(store, clock, group)[1] for group in groups)
