"""Unit vectors at a quarter of their size, and the search over them.

Each number is held as one byte, which moves a cosine by 0.002 at most. Its sign is also held as one bit. In a large
set the bits pick a shortlist, since vectors that are close agree in most signs, and only that is compared in full.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float32]
Mask = NDArray[np.bool_]
Rows = NDArray[np.int64]
SHORTLIST = 2000
BLOCK = 4096  # rows that are turned back into floats at a time


def top(scores: NDArray[Any], limit: int) -> Rows:
    """The positions of the best scores above -inf, best first. Among equals, the last comes first."""
    found = np.flatnonzero(scores > -np.inf)[::-1]  # first, because many equal values make a partition slow
    if 0 < limit < len(found):
        finite = scores[found]
        found = found[finite >= np.partition(finite, -limit)[-limit]]
    return found[np.argsort(-scores[found], kind="stable")][:limit]


def sign_bits(dimensions: int) -> int:
    """How many bits `signs` gives a vector: whole words of 64."""
    return -(-dimensions // 64) * 64


def signs(vectors: NDArray[Any]) -> NDArray[np.uint64]:
    positive = np.zeros((len(vectors), sign_bits(vectors.shape[1])), bool)
    positive[:, : vectors.shape[1]] = vectors > 0
    return np.packbits(positive, axis=1).view(np.uint64)


def to_bytes(vectors: Matrix) -> NDArray[np.int8]:
    """The same directions, with each vector's largest number at 127."""
    largest = np.maximum(vectors.max(axis=1, initial=1e-9), -vectors.min(axis=1, initial=0))
    scaled = vectors * (127 / largest)[:, None]
    return np.asarray(np.rint(scaled, out=scaled), np.int8)


class Compact:
    """A table of vectors that grows. Row 0 is a zero vector, which stands for none."""

    def __init__(self, dimensions: int) -> None:
        self.count = 1
        self._bytes = np.zeros((1, dimensions), np.int8)
        self._scales = np.zeros(1, np.float32)
        self._signs = np.zeros((sign_bits(dimensions) // 64, 1), np.uint64)  # a line for each word

    def reserve(self, rows: int) -> None:
        if rows <= len(self._scales):
            return
        room, used = rows * 3 // 2 + 1024, self.count  # the system only commits the pages that get used
        old_bytes, old_scales, old_signs = self._bytes[:used], self._scales[:used], self._signs[:, :used]
        self._bytes = np.zeros((room, self._bytes.shape[1]), np.int8)
        self._scales = np.zeros(room, np.float32)
        self._signs = np.zeros((len(self._signs), room), np.uint64)
        self._bytes[:used], self._scales[:used], self._signs[:, :used] = old_bytes, old_scales, old_signs

    def add(self, vectors: Matrix) -> Rows:
        self.reserve(self.count + len(vectors))
        rows = np.arange(self.count, self.count + len(vectors))
        self.put(rows, vectors)
        self.count += len(vectors)
        return rows

    def put(self, rows: Rows, vectors: Matrix) -> None:
        self._bytes[rows] = rounded = to_bytes(vectors)
        floats = rounded.astype(np.float32)
        self._scales[rows] = 1 / np.sqrt(np.maximum(np.einsum("ij,ij->i", floats, floats), 1))
        self._signs[:, rows] = signs(rounded).T

    def __getitem__(self, rows: Rows) -> Matrix:
        vectors = self._bytes[rows].astype(np.float32)
        vectors *= self._scales[rows, None]
        return vectors

    def _shortlist(self, query: Matrix, rows: Rows, words: NDArray[np.uint64]) -> Rows:
        """The rows that differ from the query in fewest signs, with all that tie for the last place."""
        differences = np.zeros(len(rows), np.uint16)
        wanted = signs(query[None])[0]
        for start in range(0, len(rows), 8 * BLOCK):  # a part that stays in the processor's cache
            part = slice(start, start + 8 * BLOCK)
            for line, word in zip(words[:, part], wanted, strict=True):
                differences[part] += np.bitwise_count(line ^ word)
        return rows[np.flatnonzero(differences <= np.partition(differences, SHORTLIST)[SHORTLIST])]

    def _cosines(self, rows: Rows, queries: Matrix) -> Matrix:
        """Without BLAS, whose threads go on spinning after a product and slow the next embedding."""
        products = np.einsum("kj,ij->ki", queries, self._bytes[rows].astype(np.float32))
        return np.asarray(products * self._scales[rows])

    def nearest(self, queries: Matrix, rows: Rows, limit: int) -> Rows:
        """For each query, the closest of these rows; all together, perhaps with repeats."""
        if len(rows) <= SHORTLIST or limit >= SHORTLIST:
            return np.concatenate([rows[top(line, limit)] for line in self._cosines(rows, queries)])
        words = self._signs.take(rows, axis=1)
        shortlists = [self._shortlist(query, rows, words) for query in queries]
        return np.concatenate(
            [
                short[top(self._cosines(short, query[None])[0], limit)]
                for query, short in zip(queries, shortlists, strict=True)
            ]
        )

    def neighbours(
        self, queries: Matrix, rows: Rows, nums: Rows, limit: int, floor: float, below: Rows | None
    ) -> list[list[tuple[int, float]]]:
        """For each query, the `nums` of its closest rows with their cosines, best first. No shortlist is used.

        Only cosines from `floor` count, and only nums that are less than the query's own in `below`.
        """
        floors = np.full((len(queries), 1), floor, np.float32)
        asked, found, cosines = np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0, np.float32)
        for start in range(0, len(rows), BLOCK):
            block = queries @ self[rows[start : start + BLOCK]].T
            query, place = np.divmod(np.flatnonzero(block >= floors), block.shape[1])
            if below is not None:
                earlier = nums[start + place] < below[query]
                query, place = query[earlier], place[earlier]
            asked, found = np.append(asked, query), np.append(found, nums[start + place])
            cosines = np.append(cosines, block[query, place])
            order = np.lexsort((-found, -cosines, asked))
            ranks = np.arange(len(order)) - np.searchsorted(asked[order], asked[order])
            last, kept = order[ranks == limit - 1], order[ranks < limit]
            floors[asked[last], 0] = cosines[last]  # a query with its fill needs only what is better
            asked, found, cosines = asked[kept], found[kept], cosines[kept]
        lists: list[list[tuple[int, float]]] = [[] for _ in queries]
        for at, num, cosine in zip(asked.tolist(), found.tolist(), cosines.tolist(), strict=True):
            lists[at].append((num, cosine))
        return lists
