"""Vector search and visibility masks, cached in memory and kept current by reading only what changed.

A process that asks once searches through sqlite-vec. A warm one holds the vectors in a matrix. Both end with
the same arithmetic on the same candidates, so their results are equal.
"""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from cashew.records import View
from cashew.store.database import Database
from cashew.store.keywords import integers
from cashew.store.vectors import Matrix, Vectors, usable
from cashew.store.visibility import visible

T = TypeVar("T")
Mask = NDArray[np.bool_]
MAX_CACHED = 64
COLD_SEARCHES = 3  # after this many, loading the matrix pays


def top(scores: NDArray[Any], limit: int) -> NDArray[np.int64]:
    """The positions of the best scores above -inf, best first. Among equals, the last comes first."""
    cut = np.partition(scores, -limit)[-limit] if 0 < limit < len(scores) else -np.inf
    found = np.flatnonzero(scores >= cut if cut > -np.inf else scores > cut)[::-1]
    return found[np.argsort(-scores[found], kind="stable")][:limit]


def _products(queries: Matrix, matrix: Matrix) -> Matrix:
    """BLAS's threads go on spinning after a product and slow the next embedding, so small ones do without it."""
    if len(queries) * len(matrix) < 30_000:
        return np.asarray(np.einsum("kj,ij->ki", queries, matrix))
    return queries @ matrix.T if len(queries) > 1 else (matrix @ queries[0])[None]


class Index:
    def __init__(self, db: Database, vectors: Vectors) -> None:
        self._db, self._vectors = db, vectors
        self.warm = False
        self._searches = 0
        self._identity: object = None
        self._projects: object = None
        self._rev = self.size = 0
        self._forget()

    def _forget(self) -> None:
        self._masks: dict[View, tuple[int, Mask]] = {}
        self._memo: dict[Hashable, tuple[object, Any]] = {}
        self._loaded = -1
        self._matrix: Matrix = np.zeros((0, 0), np.float32)
        self._has_vector: Mask = np.zeros(0, bool)
        self._owners: NDArray[np.int64] = np.zeros(0, np.int64)
        self._passages: Matrix = self._matrix
        self._last_passage = 0
        self._sessions: tuple[int, NDArray[np.int32]] = -1, np.zeros(0, np.int32)

    def sync(self) -> None:
        """Notice what has been written since the last call. Call it once a transaction, and again after writing."""
        epoch, projects, rev, last = self._db.rows(
            "SELECT (SELECT value FROM cashew_meta WHERE key = 'epoch'),"
            " (SELECT value FROM cashew_meta WHERE key = 'projects_changed'),"
            " (SELECT coalesce(max(rev), 0) FROM thought_nodes), (SELECT coalesce(max(num), 0) FROM thought_nodes)"
        )[0]
        if (epoch, self._db.rollbacks) != self._identity or rev < self._rev:
            self._forget()
        if projects != self._projects:
            self._masks, self._memo, self._projects = {}, {}, projects
        self._identity, self._rev, self.size = (epoch, self._db.rollbacks), rev, last + 1

    def mask(self, view: View) -> Mask:
        """By num: whether the view may see each memory."""
        rev, mask = self._masks.pop(view, (-1, np.zeros(0, bool)))
        if rev != self._rev:
            mask = np.concatenate([mask, np.zeros(self.size - len(mask), bool)])
            if rev < 0 or view.as_of:  # what was current at a time depends on other rows too
                changed = "1"
                mask[:] = False
            else:
                changed = f"n.rev > {rev}"
                mask[integers(self._db.value(f"SELECT group_concat(num) FROM thought_nodes n WHERE {changed}"))] = (
                    False
                )
            shown = self._db.value(
                f"SELECT group_concat(+num) FROM thought_nodes n WHERE {changed} AND {visible(view)}"
            )
            mask[integers(shown)] = True
        self._masks[view] = self._rev, mask
        if len(self._masks) > MAX_CACHED:
            del self._masks[next(iter(self._masks))]
        return mask

    def sessions(self) -> NDArray[np.int32]:
        """By num: the source of each episode, and 0 for the rest."""
        rev, sources = self._sessions
        if rev != self._rev:
            sources = np.concatenate([sources, np.zeros(self.size - len(sources), np.int32)])
            changed = f"rev > {rev}" if rev >= 0 else "num NOT NULL"
            nums, ids = self._db.rows(
                "SELECT group_concat(+num), group_concat(iif(layer = 'episode', coalesce(source_id, 0), 0))"
                f" FROM thought_nodes WHERE {changed}"
            )[0]
            sources[integers(nums)] = integers(ids)
            self._sessions = self._rev, sources
        return sources

    def memo(self, key: Hashable, compute: Callable[[], T]) -> T:
        """A result that holds until the memories or the graph change."""
        stamp = self._rev, self._db.meta("graph_changed")
        if key not in self._memo or self._memo[key][0] != stamp:
            if len(self._memo) > MAX_CACHED:
                self._memo.clear()
            self._memo[key] = stamp, compute()
        return cast(T, self._memo[key][1])

    def graph_changed(self) -> None:
        """Tell every process that edges or topics changed, though no memory did."""
        self._db.set_meta("graph_changed", (self._db.meta("graph_changed") or 0) + 1)

    def matrix(self) -> tuple[Matrix, Mask]:
        """Main vectors by num, and which of them are there and sound. The others are zero."""
        if self._loaded != self._rev:
            if len(self._matrix) < self.size:
                self._grow()
            if self._vectors.model:
                self._load()
            self._loaded = self._rev
        return self._matrix[: self.size], self._has_vector[: self.size]

    def _grow(self) -> None:
        rows = self.size * 3 // 2 + 1024  # the system only commits the pages that get used
        matrix, has_vector = np.zeros((rows, self._vectors.dimensions), np.float32), np.zeros(rows, bool)
        if len(self._matrix):
            matrix[: len(self._matrix)], has_vector[: len(self._matrix)] = self._matrix, self._has_vector
        self._matrix, self._has_vector = matrix, has_vector

    def _load(self) -> None:
        for nums, vectors in self._vectors.changed_since(self._loaded):
            good = usable(vectors)
            self._matrix[nums] = vectors if good.all() else np.where(good[:, None], vectors, 0)
            self._has_vector[nums] = good
        owners, passages, self._last_passage = self._vectors.passages(self._last_passage)
        if len(owners):
            self._passages = np.concatenate([self._passages, passages]) if len(self._owners) else passages
            self._owners = np.concatenate([self._owners, owners])

    def _in_memory(self, searches: int) -> bool:
        self._searches += searches
        self.warm |= self._searches > COLD_SEARCHES
        return self.warm

    def nearest(self, queries: Matrix, view: View, limit: int) -> NDArray[np.int64]:
        """For each query, the owners of its `limit` closest visible vectors; all together, perhaps with repeats."""
        if not self._in_memory(len(queries)):
            return np.array([n for query in queries for n in self._vectors.nearest(query, view, limit)], np.int64)
        matrix, has_vector = self.matrix()
        hidden = ~(self.mask(view) & has_vector)
        scores = _products(queries, matrix)
        scores[:, hidden] = -np.inf
        owners = None
        if len(self._owners):
            scores = np.hstack(
                [scores, np.where(hidden[self._owners], -np.inf, _products(queries, self._passages))]
            )
            owners = np.concatenate([np.arange(self.size), self._owners])
        found = np.concatenate([top(row, limit) for row in scores])
        return found if owners is None else owners[found]

    def centre(self, nums: Sequence[int]) -> Matrix:
        """The direction of these memories' main vectors together. Zero if they have none."""
        if self.warm:
            vectors = self.matrix()[0][list(nums)]
        else:
            owners, vectors = self._vectors.of(nums)
            vectors = vectors[: len(set(owners.tolist()))]
            vectors = vectors[usable(vectors)]
        total = vectors.sum(axis=0, dtype=np.float64)
        return np.asarray(total / max(float(np.linalg.norm(total)), 1e-9), np.float32)

    def cosines(self, nums: Sequence[int], queries: Matrix) -> NDArray[np.float64]:
        """A row for each memory and a column for each query, by the memory's best vector. NaN where it has none."""
        wanted = np.asarray(nums, np.int64)
        if self.warm:
            matrix, has_vector = self.matrix()
            owners = wanted[has_vector[wanted]]
            vectors = matrix[owners]
            if len(self._owners) and (long := np.isin(self._owners, owners)).any():
                owners, vectors = (
                    np.concatenate([owners, self._owners[long]]),
                    np.concatenate([vectors, self._passages[long]]),
                )
        else:
            owners, vectors = self._vectors.of(nums)
            owners, vectors = owners[good := usable(vectors)], vectors[good]
        cosines = np.full((len(wanted), len(queries)), np.nan)
        if len(owners):
            order = np.argsort(wanted)
            products = np.round(np.einsum("ij,kj->ik", vectors, queries, dtype=np.float64), 6)
            np.fmax.at(cosines, order[np.searchsorted(wanted, owners, sorter=order)], products)
        return cosines

    def earlier_neighbours(
        self, nums: Sequence[int], vectors: Matrix, view: View, limit: int, floor: float
    ) -> list[list[tuple[int, float]]]:
        """For each new memory, the closest of those stored before it, with their cosines."""
        if not self._in_memory(len(nums)):
            lists = []
            for num, vector in zip(nums, vectors, strict=True):
                near = [n for n in set(self._vectors.nearest(vector, view, limit + len(nums))) if n < num]
                pairs = zip(near, self.cosines(near, vector[None])[:, 0].tolist(), strict=True)
                lists.append(
                    sorted((pair for pair in pairs if pair[1] >= floor), key=lambda pair: -pair[1])[:limit]
                )
            return lists
        matrix, has_vector = self.matrix()
        return neighbours(vectors, matrix, self.mask(view) & has_vector, limit, floor, below=nums)


def neighbours(
    vectors: Matrix, matrix: Matrix, allowed: Mask, limit: int, floor: float, *, below: Sequence[int] | None = None
) -> list[list[tuple[int, float]]]:
    """Each vector's closest allowed rows at or above `floor`, computed in blocks of at most 128 MB."""
    found = []
    rows = max(1, 32_000_000 // max(len(matrix), 1))
    block = np.empty((min(rows, len(vectors)), len(matrix)), np.float32)
    for start in range(0, len(vectors), rows):
        part = vectors[start : start + rows]
        for at, scores in enumerate(np.matmul(part, matrix.T, out=block[: len(part)]), start):
            near = np.flatnonzero((scores if below is None else scores[: below[at]]) >= floor)
            near = near[allowed[near]]
            near = near[top(scores[near], limit)] if len(near) > 1 else near
            found.append(list(zip(near.tolist(), scores[near].tolist(), strict=True)))
    return found
