"""A brain's vector space: its store and its embedder, held to one model."""

from __future__ import annotations

import json
import logging
import time
from collections.abc import Callable, Container, Sequence
from dataclasses import asdict
from functools import cache, cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from cashew.embed import Embedder, common_direction
from cashew.embed.base import MINILM, Matrix, unit_rows
from cashew.embed.profile import KNOWN, Profile, calibrate
from cashew.errors import ModelMismatch, ModelUnavailable
from cashew.records import EVERYTHING, Clock, Memory, Progress, no_progress
from cashew.store import Store
from cashew.store.vectors import usable
from cashew.text.passages import passage_kind, passages
from cashew.text.traits import BY_ASSISTANT

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

log = logging.getLogger("cashew")
RETRY_SECONDS = 60
BATCH = 256
RECENT = 4
VECTORS_DUE = "vectors_due"  # set in the brain while deferred vectors are waiting


@cache
def _profile(stored: str) -> Profile:
    return Profile(**json.loads(stored))


def _passages_of(memory: Memory) -> list[str]:
    kind = passage_kind(
        is_record=memory.policy.is_record,
        by_assistant=bool(memory.traits & BY_ASSISTANT),
        in_project=bool(memory.project),
    )
    return passages(memory.content, memory.context, kind)


class Embeddings:
    def __init__(self, store: Store, choose: Callable[[str | None], Embedder], clock: Clock) -> None:
        self._store, self._choose, self._clock = store, choose, clock
        self._retry_at = 0.0
        self._recent: dict[tuple[str, ...], Matrix] = {}  # one prompt is searched for more than once
        self._ahead: list[tuple[list[str], Future[Matrix]]] = []
        self.required = False  # raise, rather than fall back on keywords

    @cached_property
    def embedder(self) -> Embedder:
        return self._choose(self._store.vectors.model)

    @property
    def profile(self) -> Profile:
        known = KNOWN.get(self._store.vectors.model or MINILM)
        return known or _profile(self._store.db.meta("profile"))

    def usual_query(self) -> Matrix:
        """The mean direction of everyday prompts. It is known for MiniLM only, and zero for other models."""
        if self._store.vectors.model == MINILM:
            return np.array(common_direction.DIRECTION, np.float32)
        return np.zeros(self._store.vectors.dimensions, np.float32)

    def check(self) -> None:
        stored = self._store.vectors.model
        if stored not in (None, self.embedder.name):
            raise ModelMismatch(
                f"{self._store.path} was embedded with {stored}, but your settings ask for {self.embedder.name}. "
                "Run `cashew migrate-embeddings` to convert it, or set embedding.backend and embedding.model back."
            )

    def start_embedding(self, texts: Sequence[list[str]], pool: Executor) -> None:
        """Have the pool start on texts that `embed_memories` will soon be asked for."""
        if texts and self._store.vectors.model == self.embedder.name and time.monotonic() >= self._retry_at:
            pieces = [piece for group in texts for piece in group]
            self._ahead.append((pieces, pool.submit(self.embedder.embed, pieces)))

    def _vectors(self, texts: Sequence[str]) -> Matrix:
        for at, (pieces, future) in enumerate(self._ahead):
            rows = {piece: row for row, piece in enumerate(pieces)}
            if all(text in rows for text in texts):
                del self._ahead[: at + 1]
                return future.result()[[rows[text] for text in texts]]
        return self.embedder.embed(texts)

    def embed(self, texts: Sequence[str]) -> Matrix | None:
        """Unit vectors; or None if there is no model to be had, so that callers fall back on keywords."""
        if not texts or not self._store.vectors.enabled or time.monotonic() < self._retry_at:
            return None
        self.check()
        asked = self.embedder.name, *texts
        try:
            vectors = self._recent[asked] if asked in self._recent else unit_rows(self._vectors(texts))
        except ModelUnavailable as error:
            if self.required:
                raise
            log.warning("%s Until then text is stored and found by keyword only.", error)
            self._retry_at = time.monotonic() + RETRY_SECONDS
            return None
        if (stored := self._store.vectors.dimensions) and stored != vectors.shape[1]:
            raise ModelMismatch(
                f"{self.embedder.name} now gives {vectors.shape[1]} dimensions, but {self._store.path} "
                f"holds {stored}. "
                "Run `cashew migrate-embeddings`."
            )
        self._recent = dict([*list(self._recent.items())[1 - RECENT :], (asked, vectors)])
        return vectors

    def closeness_between(self, nums: Sequence[int], others: Sequence[int]) -> NDArray[np.float64]:
        """Of stored memories: a row for each of `nums`, and a column for each of `others`."""
        index = self._store.index
        with self._store.reading():
            index.sync()
            vectors = np.array([index.centre([num]) for num in others])
            return self.profile.closeness(index.cosines(nums, vectors))

    def embed_memories(self, pieces: Sequence[list[str]]) -> list[Matrix | None]:
        """For each memory's `passages`, its sound vectors, the main one first; None if that one is not sound."""
        vectors = self.embed([piece for group in pieces for piece in group])
        if vectors is None:
            return [None] * len(pieces)
        if not self._store.vectors.model:
            self.adopt(first=True)
        cuts = np.cumsum([len(group) for group in pieces])[:-1]
        pairs = zip(np.split(vectors, cuts), np.split(usable(vectors), cuts), strict=True)
        return [group[good] if good[0] else None for group, good in pairs]

    def adopt(self, *, first: bool = False) -> None:
        """Make the embedder's model the brain's. With `first`, only if the brain has none yet."""
        name, dimensions = self.embedder.name, self.embedder.embed(["."]).shape[1]
        profile = KNOWN.get(name) or calibrate(self.embedder)
        with self._store.writing():
            stored = self._store.vectors.model, self._store.vectors.dimensions
            if stored != (name, dimensions) and not (first and stored[0]):
                self._store.vectors.use_model(name, dimensions, aliases=[f"sentence-transformers/{name}"])
                self._store.db.set_meta("profile", json.dumps(asdict(profile)))
        self.check()

    def missing(self) -> list[int]:
        """The memories that should have a vector and lack a sound one."""
        with self._store.reading():
            self._store.index.sync()
            nums = np.array(self._store.vectors.embeddable(), np.int64)
            return list(nums[~self._store.index.has_vector()[nums]].tolist())

    def fill(self, progress: Progress = no_progress, only: Container[int] | None = None) -> tuple[int, int]:
        """Embed what lacks a vector. Returns how many got one and how many still lack it."""
        if not self._store.vectors.model and self.embed(["."]) is not None:
            self.adopt(first=True)  # an old brain's vectors may be this model's already
        missing = [num for num in self.missing() if only is None or num in only]
        done = self.renew(missing, progress)
        return done, len(missing) - done

    def migrate(self, progress: Progress = no_progress) -> int:
        """Convert to the configured model. If it is interrupted, repeating it goes on where it stopped."""
        self.adopt()
        done, left = self.fill(progress)
        if left:
            raise ModelUnavailable(
                f"{left:,} memories still lack a vector. Run `cashew migrate-embeddings` again to go on."
            )
        return done

    def refresh(self) -> None:
        """Embed again what has had words taken out. Should that fail, the next sleep does it."""
        self.renew(self._store.vectors.take_discarded())

    def renew(self, nums: Sequence[int], progress: Progress = no_progress) -> int:
        """Embed these memories as they now stand, a batch a commit. Returns how many got a vector."""
        store, done = self._store, 0
        for start in range(0, len(nums), BATCH):
            progress("Embedding", start, len(nums))
            memories = list(store.memories.numbered(nums[start : start + BATCH], EVERYTHING).values())
            embedded = self.embed_memories([_passages_of(memory) for memory in memories])
            with store.writing():
                self.check()
                texts = store.memories.fields((memory.id for memory in memories), "content")
                rows = [
                    (m.id, m.num, v)
                    for m, v in zip(memories, embedded, strict=True)
                    if v is not None
                    and m.content
                    and texts.get(m.id) == (m.content,)  # not purged or cut meanwhile
                ]
                for _, num, _ in rows:
                    store.vectors.unindex(num)
                store.vectors.add(rows, self._clock())
            done += len(rows)
        return done
