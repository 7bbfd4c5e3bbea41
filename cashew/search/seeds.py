"""Direct matches between a query and memories, by meaning and by words."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cashew.records import View
from cashew.search.embeddings import Embeddings
from cashew.search.lexical import Floats, Lexical
from cashew.search.query import Query
from cashew.store import Store
from cashew.store.index import top
from cashew.store.vectors import Matrix, usable
from cashew.text.language import foreign_share

SURE_PARTS = 3  # of a long query: the whole, and the sentences that read best
MAX_PARTS = 7
MAX_CHARS = 750  # in those parts together, since the model's time goes by length
MAX_DATED = 2000
MAX_PAST = 200  # superseded memories that are compared: those with the query's words, then the newest
MAX_HEIRS = 3
STRONG = 2.5
USUAL = 0.6  # how close a text typically is to queries in general
FULL_SENTENCE = 5  # terms; a shorter sentence of a long query counts for less


@dataclass(frozen=True)
class Matches:
    """For each of some memories, how it matches the part of the query that suits it best."""

    closeness: Floats
    words: Floats  # BM25, where 1 is every word once in a text of average length
    identifier: Floats
    held: Floats  # a column for each term: 1 if the memory has it
    shares: Floats  # a column for each term: its share of the part's weight
    feedback: Floats  # closeness to the first hits
    common: Floats  # closeness to queries in general, beyond what is usual
    generic: Floats  # the same for its part of the query
    whole: Floats  # closeness to the whole query

    @property
    def strength(self) -> Floats:
        return _strength(self.closeness, self.words) + 4 * self.identifier


def _strength(closeness: Floats, words: Floats) -> Floats:
    return 2 * closeness + 3 * words


def _worth_searching(query: Query, known: Floats) -> list[int]:
    """Which parts of a query to search. `known` tells for each how many rare words of the brain it has."""
    chosen = list(range(min(len(query.parts), SURE_PARTS)))
    room = MAX_CHARS - sum(len(query.parts[at].text) for at in chosen)
    for at in np.argsort(-known, kind="stable").tolist():
        length = len(query.parts[at].text)
        if at not in chosen and known[at] and length <= room and len(chosen) < MAX_PARTS:
            chosen.append(at)
            room -= length
    return chosen


class Seeder:
    def __init__(
        self, store: Store, embeddings: Embeddings, query: Query, view: View, off: Collection[str]
    ) -> None:
        self._store, self._query, self._view, self._off = store, query, view, off
        self.profile = embeddings.profile
        self.mask = store.index.mask(view)
        superseded = view.with_states("superseded")
        self._past = store.index.mask(superseded) & ~self.mask
        self._corrected_from: dict[int, int] = {}  # by the memory that corrected each
        terms = [] if "words" in off else [term for part in query.parts for term in part.terms]
        self.lexical = Lexical(store, terms, (view, superseded), self.mask | self._past)
        weights = np.array([self.lexical.weights(part.terms) for part in query.parts])
        chosen = _worth_searching(query, (weights * (self.lexical.counts > 0)).sum(axis=1))
        self._weights = weights[chosen]
        self._trust = np.array(
            [min(1, 0.5 + len(query.parts[at].terms) / FULL_SENTENCE / 2) if at else 1 for at in chosen]
        )
        self._unread = np.array([self.profile.english_only * foreign_share(query.parts[at].text) for at in chosen])
        self._generic = np.zeros(len(chosen))
        self.vectors: Matrix | None = None
        self._usual = embeddings.usual_query()
        self._first_hits = np.zeros_like(self._usual)
        if "meaning" not in off and store.vectors.model:
            vectors = embeddings.embed([query.parts[at].text for at in chosen])
            self.vectors = vectors if vectors is not None and usable(vectors).all() else None
        if self.vectors is not None:
            self._generic = self._beyond_usual(self.profile.closeness(self.vectors @ self._usual))

    def gather(self, limit: int) -> list[int]:
        """The nums of the best matches of each kind."""
        each = limit if len(self._weights) == 1 else limit // 3
        totals = self.lexical.totals(self._weights[0])
        found = [self._best_by_words(totals, each)]
        found += [self._best_by_words(self.lexical.totals(weights), each) for weights in self._weights[1:]]
        if self.vectors is not None:
            found.append(self._store.index.nearest(self.vectors, self._view, each))
        if (period := self._query.period) and "date" not in self._off:
            dated = np.array(self._store.memories.said_between(period.start, period.end), np.int64)
            dated = dated[self.mask[dated]]
            dated = dated[top(totals[dated], MAX_DATED)]
            found.append(dated[top(self.match(dated.tolist()).strength, limit // 2)])
        self._inherit(totals)
        return sorted({*np.concatenate(found).tolist(), *self._corrected_from})

    def _best_by_words(self, totals: NDArray[np.float32], limit: int) -> NDArray[np.int64]:
        matching = np.flatnonzero((totals > 0) & self.mask)
        return matching[top(totals[matching], limit)]

    def feed_back(self, nums: Sequence[int]) -> None:
        """From here on, also tell how close a memory is to these first hits."""
        if self.vectors is not None:
            self._first_hits = self._store.index.centre(nums)

    def _beyond_usual(self, closeness: Floats) -> Floats:
        return np.asarray(closeness - USUAL) * (self.vectors is not None and bool(self._usual.any()))

    def _inherit(self, totals: NDArray[np.float32]) -> None:
        """A correction often says less than what it corrects, so it may be matched by that text."""
        past = np.flatnonzero(self._past)
        if not len(past):
            return
        past = past[top(totals[past], MAX_PAST)]
        strength = self.match(past.tolist()).strength
        for at in top(np.where(strength > STRONG, strength, -np.inf), MAX_HEIRS).tolist():
            for heir in self._store.edges.heirs(int(past[at]), self._view):
                if strength[at] > self.match([heir]).strength[0]:
                    self._corrected_from[heir] = int(past[at])

    def match(self, nums: Sequence[int]) -> Matches:
        nums = [self._corrected_from.get(num, num) for num in nums]
        table = self.lexical.table(np.array(nums, np.int64))
        shares = (
            self._weights / np.maximum(self._weights.sum(axis=1, keepdims=True), 1e-9) * self._trust[:, None] ** 2
        )
        words = table @ shares.T
        closeness, by_words = np.zeros_like(words), np.minimum(1.5 * words, 1.5)
        extra = np.zeros((len(nums), 2))
        if self.vectors is not None:
            targets = np.vstack([self.vectors, self._first_hits, self._usual])
            every = self.profile.closeness(self._store.index.cosines(nums, targets))
            closeness, extra = every[:, :-2] * self._trust, every[:, -2:]
            closeness += self._unread * (by_words - closeness)
            closeness = np.where(np.isnan(closeness), by_words, closeness)  # it has no vector yet
            known = ~np.isnan(extra[:, 0])  # one without a vector is taken to be average
            extra[~known] = extra[known].mean(axis=0) if known.any() else 0
        elif "meaning" not in self._off:
            closeness = by_words
        rows, best = np.arange(len(nums)), _strength(closeness, words).argmax(axis=1)
        held = (table > 0).astype(float)
        codes: NDArray[np.bool_] = np.array([term.identifier for term in self.lexical.terms], bool)
        identifier = (held * codes * self.lexical.rarity**2).max(axis=1, initial=0) * (
            "identifier" not in self._off
        )
        return Matches(
            closeness[rows, best],
            words[rows, best],
            identifier,
            held,
            shares[best],
            feedback=extra[:, 0],
            common=self._beyond_usual(extra[:, 1]) * (1 - self._unread[best]),
            generic=(self._generic * (1 - self._unread))[best],
            whole=closeness[:, 0],
        )
