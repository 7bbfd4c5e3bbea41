"""Which memories hold each phrase. It is cached, since a common word's list takes longer than all the rest."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cashew.store.compact import Mask
from cashew.store.keywords import Keywords

MAX_NUMS = 6_000_000  # in all lists together; the least recently used go first
NUMS_A_MEMORY = 25  # if that makes more, since lists grow with the brain
LIST_COST = 100  # what a list takes apart from its nums, counted in nums
LONG_LIST = 1000  # a shorter one is simply read again after a change
Key = tuple[Hashable, str]


class Holders(NamedTuple):
    visible: NDArray[np.int32]
    total: int  # with the hidden ones; not kept up to date from LONG_LIST on


class Postings:
    def __init__(self, keywords: Keywords) -> None:
        self._keywords = keywords
        self._lists: dict[Key, Holders] = {}
        self._stale_from: dict[Key, int] = {}
        self._held = 0

    def changed_from(self, num: int) -> None:
        """Memories from this one on may have changed. As a rule those are only the newest."""
        self._stale_from = {key: min(self._stale_from.get(key, num), num) for key in self._lists}

    def of(self, phrase: str, mask: Mask, name: Hashable) -> Holders:
        """The same `name` must always stand for the same view's mask."""
        key = name, phrase
        found, start = self._lists.get(key), self._stale_from.get(key)
        if found is None or (start is not None and found.total < LONG_LIST):
            found = self._read(phrase, mask, 0)
        elif start is not None:
            kept, added = found.visible[found.visible < start], self._read(phrase, mask, start).visible
            found = Holders(np.concatenate([kept, added]), found.total)
        self._drop(key)
        self._lists[key] = found
        self._held += len(found.visible) + LIST_COST
        while self._held > max(MAX_NUMS, NUMS_A_MEMORY * len(mask)):
            self._drop(next(iter(self._lists)))
        return found

    def _read(self, phrase: str, mask: Mask, start: int) -> Holders:
        nums = self._keywords.postings(phrase, start)
        return Holders(nums[mask.take(nums)].astype(np.int32), len(nums))

    def _drop(self, key: Key) -> None:
        if key in self._lists:
            self._held -= len(self._lists.pop(key).visible) + LIST_COST
            self._stale_from.pop(key, None)
