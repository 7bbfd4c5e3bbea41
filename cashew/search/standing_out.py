"""Judging a match against the whole prompt, and against how the same memory fits the project's other prompts."""

from collections.abc import Sequence

import numpy as np

from cashew.records import Hit, Memory, View
from cashew.search.embeddings import Embeddings
from cashew.store import Store

PROMPT_CHARS = 700
PROMPTS = 300  # the project's latest
ENOUGH = 50  # of them, to tell what is usual
USUAL_SHARE = 0.04  # a memory that fits more of them as well as this one only shares their everyday words
AS_WELL = 0.1  # closeness


class Comparison:
    def __init__(self, store: Store, embeddings: Embeddings, prompt: str) -> None:
        self._store, self._embeddings, self._prompt = store, embeddings, prompt[:PROMPT_CHARS]

    def closeness(self, memories: Sequence[Memory]) -> dict[str, float]:
        """To the prompt as a whole, for those that have a vector."""
        vector = self._embeddings.embed([self._prompt]) if memories and self._store.vectors.model else None
        if vector is None:
            return {}
        with self._store.reading():
            self._store.index.sync()
            cosines = self._store.index.cosines([memory.num for memory in memories], vector)[:, 0]
        found = zip(memories, self._embeddings.profile.closeness(cosines).tolist(), strict=True)
        return {memory.id: close for memory, close in found if not np.isnan(close)}

    def unusual(self, hits: list[Hit], view: View) -> list[Hit]:
        nums = self._store.sessions.latest_prompts(view, PROMPTS) if hits and view.project else []
        if len(nums) < ENOUGH or not (own := self.closeness(hits)):
            return hits
        usual = self._embeddings.closeness_between(nums, [hit.num for hit in hits])
        closer = (usual + AS_WELL > np.array([own.get(hit.id, np.inf) for hit in hits])).mean(axis=0)
        return [hit for hit, share in zip(hits, closer.tolist(), strict=True) if share <= USUAL_SHARE]
