"""The graph a level at a time: topics, a topic's subtopics, or a bounded sample of memories."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from cashew.recall import overview
from cashew.records import Edge, Memory, Topic, View
from cashew.store import Store

MAX_MEMORIES = 80
SHARE_SAMPLE = 60
UNSORTED = -1  # the topic of what was stored since the last sleep


@dataclass(frozen=True)
class Region:
    id: int
    label: str
    size: int
    shares: dict[str, dict[str, int]]  # by "type", "domain" and "tier", in a sample of its memories


@dataclass(frozen=True)
class Level:
    trail: list[str]  # the labels of the topic and subtopic that it lies in
    size: int
    regions: list[Region]
    borders: list[tuple[int, int]]  # regions that are close in meaning
    memories: list[Memory]
    edges: list[Edge]


def level(store: Store, view: View, topic: int | None, subtopic: int | None) -> Level:
    with store.reading():
        store.index.sync()
        topics = store.index.memo(("topics", view), lambda: overview.topics(store, view))
        nums, parents, children = overview.members(store, view)
        unsorted = np.setdiff1d(np.flatnonzero(store.index.mask(view)), nums)
        trail: list[str] = []
        inside, groups, labels = (
            np.concatenate([nums, unsorted]),
            topics,
            np.concatenate([parents, np.full(len(unsorted), UNSORTED)]),
        )
        if topics and len(unsorted):
            groups = [*topics, Topic(UNSORTED, "new since the last sleep", len(unsorted))]
        for wanted in (id_ for id_ in (topic, subtopic) if id_ is not None):
            chosen = next((group for group in groups if group.id == wanted), Topic(wanted, "gone", 0))
            inside, groups, trail = inside[labels == wanted], chosen.subtopics, [*trail, chosen.label]
            labels = children[parents == wanted] if groups else np.full(len(inside), UNSORTED)
        if groups and (not trail or len(inside) > MAX_MEMORIES):
            regions = [_region(store, view, group, inside[labels == group.id].tolist()) for group in groups]
            return Level(trail, len(inside), regions, _borders(store, {group.id for group in groups}), [], [])
        memories = list(store.memories.numbered(np.sort(inside)[-MAX_MEMORIES:].tolist(), view).values())[::-1]
        ids = {memory.id for memory in memories}
        return Level(
            trail,
            len(inside),
            [],
            [],
            memories,
            [e for e in store.edges.touching(ids) if {e.parent, e.child} <= ids],
        )


def _region(store: Store, view: View, topic: Topic, nums: list[int]) -> Region:
    sample = store.memories.numbered(nums[:: len(nums) // SHARE_SAMPLE + 1], view).values()
    shares = {
        name: dict(Counter(str(getattr(memory, name)) for memory in sample)) for name in ("type", "domain", "tier")
    }
    return Region(topic.id, topic.label, topic.size, shares)


def _borders(store: Store, ids: set[int]) -> list[tuple[int, int]]:
    centres = {id_: centre for id_, _, _, centre in store.topics.centroids() if id_ in ids}
    nearest = {a: sorted(centres.keys() - {a}, key=lambda b: -float(centres[a] @ centres[b]))[:2] for a in centres}
    return sorted({(min(a, b), max(a, b)) for a, close in nearest.items() for b in close})
