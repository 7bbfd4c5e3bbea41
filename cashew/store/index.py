"""Vector search and visibility masks, cached in memory and kept current by reading only what changed.

A process that asks once takes its shortlist from sqlite-vec and reads those vectors. A warm one holds them all.
Both end with the same arithmetic on the same candidates, so their results are equal.
"""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from cashew.records import View
from cashew.store.compact import SHORTLIST, Compact, Mask, Matrix, Rows, top
from cashew.store.database import Database
from cashew.store.keywords import Keywords, integers
from cashew.store.postings import Holders, Postings
from cashew.store.vectors import Vectors, usable
from cashew.store.visibility import visible

__all__ = ["Index", "Mask", "top"]

T = TypeVar("T")
MAX_CACHED = 64
COLD_SEARCHES = 3  # after this many, loading every vector pays


def _longer(array: NDArray[Any], size: int) -> NDArray[Any]:
    return np.concatenate([array, np.zeros(size - len(array), array.dtype)]) if size > len(array) else array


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
        self._table = Compact(0)
        self._main = np.zeros(0, np.int32)  # by num, the row of its main vector
        self._owners = np.zeros(1, np.int32)  # by row, the num
        self._last_passage = 0
        self._passage_rows = np.zeros(0, np.int64)
        self._postings = Postings(Keywords(self._db))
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
        elif rev > self._rev:
            self._postings.changed_from(
                self._db.value("SELECT coalesce(min(+num), 0) FROM thought_nodes WHERE rev > ?", (self._rev,))
            )
        if projects != self._projects:
            self._masks, self._memo, self._projects = {}, {}, projects
            self._postings.changed_from(0)
        self._identity, self._rev, self.size = (epoch, self._db.rollbacks), rev, last + 1

    def mask(self, view: View) -> Mask:
        """By num: whether the view may see each memory."""
        rev, mask = self._masks.pop(view, (-1, np.zeros(0, bool)))
        if rev != self._rev:
            mask = _longer(mask.copy(), self.size)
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

    def holders(self, phrases: Sequence[str], views: tuple[View, ...], mask: Mask) -> list[Holders]:
        """For each phrase, the memories that hold it within `mask`, which is what the views may see together."""
        cache = Postings(Keywords(self._db)) if any(view.as_of for view in views) else self._postings
        return [cache.of(phrase, mask, views) for phrase in phrases]

    def sessions(self) -> NDArray[np.int32]:
        """By num: the source of each episode, and 0 for the rest."""
        rev, sources = self._sessions
        if rev != self._rev:
            sources = _longer(sources, self.size)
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

    def _load(self) -> None:
        if self._loaded == self._rev:
            return
        self._main = _longer(self._main, self.size)
        if self._vectors.model:
            if self._table.count == 1:
                self._table = Compact(self._vectors.dimensions)
                self._table.reserve(self.size)
            added = []
            for nums, vectors in self._vectors.changed_since(self._loaded):
                good, rows = usable(vectors), self._main[nums].astype(np.int64)
                known, new = good & (rows > 0), good & (rows == 0)
                self._table.put(rows[known], vectors[known])
                self._owners[rows[~good]], self._main[nums[~good]] = 0, 0
                self._main[nums[new]] = self._table.add(vectors if new.all() else vectors[new])
                added.append(nums[new])
            for owners, vectors, last in self._vectors.passages(self._last_passage):
                self._passage_rows = np.append(self._passage_rows, self._table.add(vectors))
                added.append(owners)
                self._last_passage = last
            self._owners = np.concatenate([self._owners, *added], dtype=np.int32)
        self._loaded = self._rev

    def has_vector(self) -> Mask:
        """By num: whether its main vector is there and sound."""
        self._load()
        return self._main[: self.size] > 0

    def main_vectors(self, nums: Sequence[int] | Rows) -> Matrix:
        """Zero for a memory that has none."""
        self._load()
        return self._table[self._main[np.asarray(nums, np.int64)].astype(np.int64)]

    def _in_memory(self, searches: int) -> bool:
        self._searches += searches
        self.warm |= self._searches > COLD_SEARCHES or self._loaded >= 0
        return self.warm

    def _read(self, nums: Sequence[int]) -> tuple[Compact, Rows, Rows]:
        """Every sound vector of these memories: a table, the rows in it, and their owners. Main ones come first."""
        if self.warm:
            self._load()
            main = self._main[np.unique(np.asarray(nums, np.int64))]
            wanted = np.zeros(self.size, bool)
            wanted[self._owners[main[main > 0]]] = True
            passages = self._passage_rows[wanted.take(self._owners.take(self._passage_rows))]
            rows = np.concatenate([main[main > 0], passages], dtype=np.int64)
            return self._table, rows, self._owners[rows].astype(np.int64)
        owners, vectors = self._vectors.of(nums)
        table, good = Compact(vectors.shape[1]), usable(vectors)
        return table, table.add(vectors[good]), owners[good]

    def _held(self, wanted: Mask) -> tuple[Compact, Rows, Rows]:
        rows = np.flatnonzero((wanted & self.has_vector()).take(self._owners))
        return self._table, rows, self._owners[rows].astype(np.int64)

    def nearest(self, queries: Matrix, view: View, limit: int) -> Rows:
        """For each query, the owners of its `limit` closest visible vectors; all together, perhaps with repeats."""
        if self._in_memory(len(queries)):
            table, rows, owners = self._held(self.mask(view))
        else:
            most = max(SHORTLIST, limit)
            table, rows, owners = self._read([n for q in queries for n in self._vectors.shortlist(q, view, most)])
        return owners[np.searchsorted(rows, table.nearest(queries, rows, limit))]

    def centre(self, nums: Sequence[int]) -> Matrix:
        """The direction of these memories' main vectors together. Zero if they have none."""
        table, rows, owners = self._read(nums)
        total = table[rows[np.unique(owners, return_index=True)[1]]].sum(axis=0, dtype=np.float64)
        return np.asarray(total / max(float(np.linalg.norm(total)), 1e-9), np.float32)

    def cosines(self, nums: Sequence[int], queries: Matrix) -> NDArray[np.float64]:
        """A row for each memory and a column for each query, by the memory's best vector. NaN where it has none."""
        wanted = np.asarray(nums, np.int64)
        table, rows, owners = self._read(nums)
        cosines = np.full((len(wanted), len(queries)), np.nan)
        if len(owners):
            order = np.argsort(wanted)
            products = np.round(np.einsum("ij,kj->ik", table[rows], queries, dtype=np.float64), 6)
            np.fmax.at(cosines, order[np.searchsorted(wanted, owners, sorter=order)], products)
        return cosines

    def neighbours(
        self, vectors: Matrix, view: View, limit: int, floor: float, *, below: Sequence[int] | None = None
    ) -> list[list[tuple[int, float]]]:
        """For each vector, the visible memories that are closest by their main vectors, with their cosines.

        With `below`, each vector has a num, and only memories that were stored before that one count.
        """
        if self._in_memory(len(vectors)):
            nums = np.flatnonzero(self.mask(view) & self.has_vector())
            table, rows = self._table, self._main[nums].astype(np.int64)
        else:
            table, rows, owners = self._read(
                [n for v in vectors for n in self._vectors.shortlist(v, view, SHORTLIST)]
            )
            nums, firsts = np.unique(owners, return_index=True)
            rows = rows[firsts]
        return table.neighbours(vectors, rows, nums, limit, floor, None if below is None else np.array(below))
