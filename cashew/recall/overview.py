"""The brain at a glance: counts and topics, as far as a caller may see them."""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cashew.records import Topic, View
from cashew.store import Store
from cashew.text.words import CHATTER, content_words

LABEL_SAMPLE = 40
LABEL_WORDS = 3
_EMPTY = CHATTER | set(
    "after before because until while whenever despite mostly through every each only never always other another "
    "since instead still first last use uses used make makes made take takes took want wants think thinks like "
    "decided thing things going runs keeps kept goes per off two three four five".split()
)


@dataclass(frozen=True)
class Overview:
    nodes: int
    edges: int
    types: dict[str, int]
    topics: list[Topic]


def overview(store: Store, view: View) -> Overview:
    def count() -> Overview:
        types = store.census.by("node_type", view)
        return Overview(sum(types.values()), store.census.edges(view), types, topics(store, view, subtopics=False))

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
            children = _labelled(store, view, nums[topic == parent.id], subtopic[topic == parent.id])
            parent.subtopics.extend(children if len(children) > 1 else [])
        return found


def _labelled(store: Store, view: View, nums: NDArray[np.int64], groups: NDArray[np.int64]) -> list[Topic]:
    """Name each group by the words that are common in it and rare in the others."""
    counts: dict[int, Counter[str]] = {}
    for group in np.flatnonzero(np.bincount(groups)).tolist():
        inside = nums[groups == group]
        sample = store.memories.numbered(inside[:: math.ceil(len(inside) / LABEL_SAMPLE)].tolist(), view).values()
        counts[group] = Counter(
            word
            for memory in sample
            for word in dict.fromkeys(content_words(memory.content[:400]))
            if len(word) > 2 and word.replace(" ", "").isalpha() and word not in _EMPTY and word != memory.speaker
        )
    everywhere = sum(counts.values(), Counter())
    found = []
    for group, seen in counts.items():
        ranked = sorted(seen, key=lambda word: (-(seen[word] ** 2) / (everywhere[word] + 1), -len(word)))
        label = list({word[:5]: word.replace(" ", "") for word in ranked[: 3 * LABEL_WORDS]}.values())[:LABEL_WORDS]
        found.append(Topic(group, ", ".join(label) or "small talk", int((groups == group).sum())))
    return sorted(found, key=lambda topic: -topic.size)
