"""Topics and subtopics, by k-means on a sample.

They are fitted again only when the brain has changed a good deal.
"""

import math
import warnings

import numpy as np
from numpy.typing import NDArray

from cashew.embed.base import Matrix, unit_rows
from cashew.embed.hashed import HashEmbedder
from cashew.records import LIVE
from cashew.store import Store

FEWEST = 8
MAX_TOPICS = 20
MAX_SUBTOPICS = 10
SAMPLE = 5000
REFIT_AT = 1.3  # times the size at the last fit
BLOCK = 4000
Centroid = tuple[int, int | None, int, Matrix]


def _kmeans(vectors: Matrix, clusters: int, *, plenty: bool) -> tuple[Matrix, NDArray[np.int64]]:
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # fewer distinct texts than clusters is fine
        # Among plenty of points, a random start and a few steps fit as well in a quarter of the time.
        start, steps = ("random", 10) if plenty else ("k-means++", 20)
        fitted = KMeans(clusters, init=start, n_init=1, max_iter=steps, random_state=0).fit(vectors)
    return unit_rows(fitted.cluster_centers_), fitted.labels_


def _fit(sample: Matrix, size: int) -> list[Centroid]:
    topics, plenty = min(max(round(math.sqrt(size / 4)), 2), MAX_TOPICS, len(sample)), size > SAMPLE
    centres, labels = _kmeans(sample, topics, plenty=plenty)
    centroids: list[Centroid] = [(topic, None, size, centre) for topic, centre in enumerate(centres)]
    for topic, centre in enumerate(centres):
        inside = sample[labels == topic]
        parts = min(int(math.sqrt(len(inside) * size / len(sample) / 8)), MAX_SUBTOPICS, len(inside))
        for part in _kmeans(inside, parts, plenty=plenty)[0] if parts > 1 else [centre]:
            centroids.append((len(centroids), topic, size, part))
    return centroids


def update_topics(store: Store) -> int:
    """Give every live memory a topic. Returns how many topics there are."""
    cycle = store.journal.cycle or 0
    with store.reading():
        store.index.sync()
        sound = store.index.has_vector()
        hashed = not store.vectors.model
        nums = np.flatnonzero(store.index.mask(LIVE) & (sound | hashed))
        centroids, placed = store.topics.centroids(), store.topics.members()[0]

    def vectors(chosen: NDArray[np.int64]) -> Matrix:
        if not hashed:
            return store.index.main_vectors(chosen)
        memories = store.memories.numbered(chosen.tolist(), LIVE)
        return HashEmbedder().embed([memories[num].content if num in memories else "" for num in chosen.tolist()])

    if len(nums) < FEWEST:
        return 0
    refit = not centroids or not 1 / REFIT_AT < len(nums) / centroids[0][2] < REFIT_AT
    if refit:
        centroids = _fit(vectors(np.sort(np.random.default_rng(0).permutation(nums)[:SAMPLE])), len(nums))
    leaves = [(id_, parent, centre) for id_, parent, _, centre in centroids if parent is not None]
    waiting, members = nums if refit else np.setdiff1d(nums, placed), []
    for start in range(0, len(waiting), BLOCK):
        block = waiting[start : start + BLOCK]
        nearest = (vectors(block) @ np.array([centre for _, _, centre in leaves]).T).argmax(axis=1)
        members += [
            (num, leaves[at][1], leaves[at][0]) for num, at in zip(block.tolist(), nearest.tolist(), strict=True)
        ]
    with store.writing():
        if refit:
            store.topics.replace(cycle, centroids)
        store.topics.assign(cycle, members)
    return len(centroids) - len(leaves)
