"""What the hook has injected, as far as a reader may see it. A prompt can give a hidden memory away."""

from functools import cache
from typing import Any

import numpy as np

from cashew.records import EVERYTHING, STATES, Memory, View
from cashew.store import Store
from cashew.store.index import Mask
from cashew.text.words import content_words, full_sentences, words

# So many content words in a row repeat a memory. A question about a forgotten one may share a few.
PRIVATE_RUN = 3
FORGOTTEN_RUN = 6
SHORT_WORDS = 6  # the longest statement that is looked up whole, since it has too few content words for a run


def _runs(said: list[str], length: int) -> set[tuple[str, ...]]:
    return {tuple(said[at : at + length]) for at in range(len(said) - length + 1)}


def _repeats(said: list[str], memory: Memory, run: int) -> bool:
    for sentence in full_sentences(memory.content) or [memory.content]:
        own = content_words(sentence)
        if own and _runs(own, min(run, len(own))) & _runs(said, min(run, len(own))):
            return True
    return False


class _Hidden:
    """Finds the memories of a mask that a prompt repeats.

    The log has a prompt as one line, cut short, so it goes by runs of words and not by sentences.
    """

    def __init__(self, store: Store, mask: Mask, run: int) -> None:
        self._store, self._mask, self._run, self._is_empty = store, mask, run, not mask.any()
        self._holding = cache(self._look_up)

    def _look_up(self, word: str) -> set[int]:
        nums = self._store.keywords.postings(word)
        return set(nums[self._mask[nums]].tolist())

    def repeated_in(self, prompt: str) -> set[str]:
        if self._is_empty or not (said := content_words(prompt)):
            return set()
        nums: set[int] = set()
        for run in _runs(said, min(PRIVATE_RUN, len(said))):
            nums |= set.intersection(*map(self._holding, run))
        spans = (" ".join(run) for n in range(1, SHORT_WORDS) for run in _runs(words(prompt), n + 1))
        short = self._store.memories.worded(span for span in spans if len(content_words(span)) < PRIVATE_RUN)
        found = {memory.id for group in short.values() for memory in group if self._mask[memory.num]}
        candidates = self._store.memories.numbered(nums, EVERYTHING).values()
        return found | {memory.id for memory in candidates if _repeats(said, memory, self._run)}


def injections(store: Store, view: View, limit: int) -> list[dict[str, Any]]:
    """Newest first. A hit keeps its place whatever its state has become.

    A prompt is left out if it brought up a memory that the view hides, or repeats one that is hidden or forgotten.
    If it repeats only its own forgotten hit, just its words are left out.
    """
    found: list[dict[str, Any]] = []
    view = view.with_states(*STATES)
    with store.reading():
        store.index.sync()
        mask = store.index.mask
        private = _Hidden(store, np.logical_and(mask(EVERYTHING), ~mask(view)), PRIVATE_RUN)
        forgotten = _Hidden(store, mask(view.with_states("forgotten")), FORGOTTEN_RUN)
        for time, delivery in store.activity.deliveries():
            prompt, relevances = delivery.prompt, delivery.given
            if len(found) >= limit:
                break
            shown, kind = store.memories.many(relevances, view), delivery.moment
            if kind == "prompt":
                repeated = forgotten.repeated_in(prompt)
                if len(shown) < len(relevances) or private.repeated_in(prompt) or repeated - shown.keys():
                    continue
                prompt = "" if repeated else prompt
            if hits := [(shown[id_], relevance) for id_, relevance in relevances.items() if id_ in shown]:
                found.append({"time": time, "kind": kind, "prompt": prompt, "hits": hits})
    return found
