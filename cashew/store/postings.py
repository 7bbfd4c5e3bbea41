"""Which memories hold each phrase. It is cached, since a common word's list takes longer than all the rest."""

import numpy as np
from numpy.typing import NDArray

from cashew.store.keywords import Keywords

MAX_NUMS = 8_000_000  # in all lists together; the least recently used go first
LIST_COST = 100  # what a list takes apart from its nums, counted in nums


class Postings:
    def __init__(self, keywords: Keywords) -> None:
        self._keywords = keywords
        self._lists: dict[str, NDArray[np.int32]] = {}
        self._stale_from: dict[str, int] = {}
        self._held = 0

    def changed_from(self, num: int) -> None:
        """Memories from this one on may have other words now. As a rule those are only the newest."""
        self._stale_from = {phrase: min(self._stale_from.get(phrase, num), num) for phrase in self._lists}

    def of(self, phrase: str) -> NDArray[np.int32]:
        """Every memory that holds a phrase, visible or not."""
        if phrase not in self._lists:
            nums = self._keywords.postings(phrase).astype(np.int32)
        elif phrase in self._stale_from:
            old, start = self._lists[phrase], self._stale_from[phrase]
            nums = np.concatenate([old[old < start], self._keywords.postings(phrase, start)], dtype=np.int32)
        else:
            nums = self._lists[phrase]
        self._drop(phrase)
        self._lists[phrase] = nums
        self._held += len(nums) + LIST_COST
        while self._held > MAX_NUMS:
            self._drop(next(iter(self._lists)))
        return nums

    def _drop(self, phrase: str) -> None:
        if phrase in self._lists:
            self._held -= len(self._lists.pop(phrase)) + LIST_COST
            self._stale_from.pop(phrase, None)
