"""The graph a level at a time: topics, a topic's subtopics, or a page of memories."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from cashew.records import Edge, Memory, Topic, View
from cashew.store import Store
from cashew.views import overview

MAX_MEMORIES = 80
SHARE_SAMPLE = 60
UNSORTED = -1  # the topic of what has no vector, or was stored since the last sleep


@dataclass(frozen=True)
class Region:
    id: int
    label: str
    size: int
    shares: dict[str, dict[str, int]]  # by "type", "layer", "domain" and "tier", in a sample of its memories


@dataclass(frozen=True)
class Level:
    trail: list[str]  # the labels of the topic and subtopic that it lies in
    size: int
    regions: list[Region]
    borders: list[tuple[int, int]]  # regions that are close in meaning
    memories: list[Memory]
    edges: list[Edge]


def level(store: Store, view: View, topic: int | None, subtopic: int | None, offset: int = 0) -> Level:
    with store.reading():
        store.index.sync()
        groups = store.index.memo(("topics", view), lambda: overview.topics(store, view, subtopics=False))
        nums, parents, children = overview.members(store, view)
        unsorted = store.index.mask(view).copy()
        unsorted[nums] = False
        inside = np.concatenate([nums, np.flatnonzero(unsorted)])
        labels = np.concatenate([parents, np.full(len(inside) - len(nums), UNSORTED)])
        if groups and len(inside) > len(nums):
            groups = [*groups, Topic(UNSORTED, "in no topic", len(inside) - len(nums))]
        trail: list[str] = []
        if topic is not None:
            trail.append(_label(groups, topic))
            inside = inside[labels == topic]
            labels = children[parents == topic] if topic != UNSORTED else np.full(len(inside), UNSORTED)
            groups = overview.subtopics_of(store, view, inside, labels, trail[0]) if topic != UNSORTED else []
            if subtopic is not None:
                trail.append(_label(groups, subtopic))
                inside, groups = inside[labels == subtopic], []
        if groups and (not trail or len(inside) > MAX_MEMORIES):
            regions = [_region(store, view, group, inside[labels == group.id].tolist()) for group in groups]
            return Level(trail, len(inside), regions, _borders(store, {group.id for group in groups}), [], [])
        page = np.sort(inside)[::-1][offset : offset + MAX_MEMORIES].tolist()
        memories = sorted(store.memories.numbered(page, view).values(), key=lambda memory: -memory.num)
        ids = {memory.id for memory in memories}
        edges = [edge for edge in store.edges.touching(ids) if {edge.parent, edge.child} <= ids]
        return Level(trail, len(inside), [], [], memories, edges)


def _label(groups: list[Topic], id_: int) -> str:
    return next((group.label for group in groups if group.id == id_), "gone")


def _region(store: Store, view: View, topic: Topic, nums: list[int]) -> Region:
    sample = store.memories.numbered(nums[:: len(nums) // SHARE_SAMPLE + 1], view).values()
    shares = {
        name: dict(Counter(str(getattr(memory, name)) for memory in sample))
        for name in ("type", "layer", "domain", "tier")
    }
    return Region(topic.id, topic.label, topic.size, shares)


def _borders(store: Store, ids: set[int]) -> list[tuple[int, int]]:
    centres = {id_: centre for id_, _, _, centre in store.topics.centroids() if id_ in ids}
    nearest = {a: sorted(centres.keys() - {a}, key=lambda b: -float(centres[a] @ centres[b]))[:2] for a in centres}
    return sorted({(min(a, b), max(a, b)) for a, close in nearest.items() for b in close})
