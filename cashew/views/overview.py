"""The brain at a glance: counts and topics, as far as a caller may see them."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cashew.records import Topic, View
from cashew.store import Store
from cashew.views import labels

TOPIC_SAMPLE = 100  # memories that a label is made from
SUBTOPIC_SAMPLE = 40
LARGEST = 6  # topics in an overview
Nums = NDArray[np.int64]


@dataclass(frozen=True)
class Overview:
    nodes: int
    edges: int
    types: dict[str, int]
    topics: list[Topic]


def overview(store: Store, view: View) -> Overview:
    def count() -> Overview:
        types = store.census.by("node_type", view)
        nums, topic, _ = members(store, view)
        large = np.isin(topic, np.argsort(-np.bincount(topic), kind="stable")[:LARGEST])
        largest = _labelled(store, view, nums[large], topic[large])
        return Overview(sum(types.values()), store.census.edges(view), types, largest)

    with store.reading():
        store.index.sync()
        return store.index.memo(("overview", view), count)


def members(store: Store, view: View) -> tuple[NDArray[np.int64], ...]:
    """The nums of visible memories that have a topic, with their topics and subtopics."""
    nums, topic, subtopic = store.topics.members()
    seen = store.index.mask(view)[nums]
    return nums[seen], topic[seen], subtopic[seen]


def topics(store: Store, view: View, *, subtopics: bool = True) -> list[Topic]:
    """Largest first."""
    with store.reading():
        store.index.sync()
        nums, topic, subtopic = members(store, view)
        found = _labelled(store, view, nums, topic)
        for parent in found if subtopics else []:
            inside = topic == parent.id
            parent.subtopics.extend(subtopics_of(store, view, nums[inside], subtopic[inside], parent.label))
        return found


def subtopics_of(store: Store, view: View, nums: Nums, groups: Nums, label: str) -> list[Topic]:
    """Those of the topic with these members and this label; none if there is only one."""
    return _labelled(store, view, nums, groups, label) if len(np.unique(groups)) > 1 else []


def _labelled(store: Store, view: View, nums: Nums, groups: Nums, above: str = "") -> list[Topic]:
    samples, sizes = {}, np.bincount(groups)
    for group in np.flatnonzero(sizes).tolist():
        inside = nums[groups == group]
        chosen = inside[:: math.ceil(len(inside) / (SUBTOPIC_SAMPLE if above else TOPIC_SAMPLE))].tolist()
        samples[group] = list(store.memories.numbered(chosen, view).values())
    found = [Topic(group, label, int(sizes[group])) for group, label in labels.name(samples, above).items()]
    return sorted(found, key=lambda topic: -topic.size)
