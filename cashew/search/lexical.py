"""Matching by words: BM25 over FTS5, with rarity counted among the memories that the caller may see."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from cashew.records import View
from cashew.store import Store
from cashew.store.index import Mask
from cashew.text.words import Term

Floats = NDArray[np.float64]
SCORED_ROWS = 600  # BM25 costs a microsecond a row, so commoner words only count as present or absent
SMALL_BRAIN = 100  # below this, counts say little about how rare a word is


class Lexical:
    def __init__(self, store: Store, terms: Iterable[Term], views: tuple[View, ...], mask: Mask) -> None:
        """`mask` is what the views may see between them."""
        self.terms = list(dict.fromkeys(terms))
        self._size = len(mask)
        found = store.index.holders([term.phrase for term in self.terms], views, mask)
        self._postings = [(each.visible, np.ones(len(each.visible), np.float32)) for each in found]
        budget = SCORED_ROWS
        for at in sorted(range(len(found)), key=lambda at: found[at].total):
            budget -= found[at].total
            if budget >= 0 and len(found[at].visible):
                nums, scores = store.keywords.bm25(self.terms[at].phrase, len(mask) - 1)
                self._postings[at] = nums[mask[nums]], scores[mask[nums]].astype(np.float32)
        self.counts = np.array([len(nums) for nums, _ in self._postings])
        total = max(int(np.count_nonzero(mask)), SMALL_BRAIN)
        self.rarity: Floats = np.log1p(
            (total - self.counts + 0.5) / (np.maximum(self.counts, 1) + 0.5)
        ) / math.log1p(total / 1.5)

    def weights(self, terms: Sequence[Term]) -> Floats:
        """The rarity, at most 1, of these terms; 0 for the others."""
        wanted = set(terms)
        return np.where([term in wanted for term in self.terms], self.rarity, 0.0) if self.terms else np.zeros(0)

    def totals(self, weights: Floats) -> NDArray[np.float32]:
        """BM25 by num."""
        totals = np.zeros(self._size, np.float32)
        for weight, term, (nums, scores) in zip(weights.tolist(), self.terms, self._postings, strict=True):
            if weight:
                np.add.at(totals, nums, weight * (3 if term.identifier else 1) * scores)
        return totals

    def by_session(self, sessions: NDArray[np.int32], mask: Mask) -> tuple[Floats, Floats]:
        """By source id: a session's BM25 as one text, as a share of the best possible; and its size."""
        sizes = np.bincount(sessions[mask]).astype(float)
        sizes[0] = 0
        count = max(int(np.count_nonzero(sizes)), 1)
        usual = 0.4 * (0.25 + 0.75 * sizes * count / max(sizes.sum(), 1))
        scores, possible = np.zeros(len(sizes)), 1e-9
        for nums, _ in self._postings:
            found = np.bincount(sessions[nums], minlength=len(sizes))[: len(sizes)] * (sizes > 0)
            holding = int(np.count_nonzero(found))
            rarity = math.log1p((count - holding + 0.5) / (max(holding, 1) + 0.5))
            scores += rarity * found / (found + usual)
            possible += rarity
        return scores / possible, sizes

    def table(self, wanted: NDArray[np.int64]) -> Floats:
        """A row for each memory and a column for each term."""
        table = np.zeros((len(wanted), len(self.terms)))
        keys = wanted.astype(np.int32)  # or numpy would convert each whole list
        for column, (nums, scores) in enumerate(self._postings):
            if len(nums):
                at = np.minimum(np.searchsorted(nums, keys), len(nums) - 1)
                table[:, column] = np.where(nums[at] == wanted, scores[at], 0)
        return table
