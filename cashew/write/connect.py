"""Comparing new statements with those before them: corrections, conflicts and links."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple

import numpy as np

from cashew.config import Settings
from cashew.embed.base import Matrix
from cashew.english.compare import Relation, relate
from cashew.layers import RECONCILED, RULE
from cashew.records import Edge, Learned, Memory, View
from cashew.search.embeddings import Embeddings
from cashew.store import Store
from cashew.text.words import content_words, jaccard, stems
from cashew.write import link, precedence
from cashew.write.reconcile import reconcile

NOMINEES = 8
WORD_OVERLAP = 0.5  # without vectors, the overlap that counts as very close
_COMPARABLE = View(states=("live", "superseded"), layers=RECONCILED)


class Arrival(NamedTuple):
    memory: Memory
    vectors: Matrix | None
    entities: tuple[str, ...]


def _overrides(memory: Memory, similar: Sequence[Memory]) -> list[Edge]:
    """A project's correction of what holds everywhere hides nothing, since other projects still go by that."""
    if not memory.project or memory.generated or memory.from_team:
        return []
    return [
        Edge(memory.id, other.id, "overrides")
        for other in similar
        if other.project is None and other.time <= memory.time and not other.outranks(memory)
        if relate(other.content, memory.content, rules=memory.layer == other.layer == RULE) >= Relation.CONFLICT
    ]


@dataclass(frozen=True)
class Connector:
    store: Store
    embeddings: Embeddings
    settings: Settings
    now: datetime
    reconciled: Container[str]  # fingerprints that another brain has checked against each other

    def _nominate(self, arrivals: Sequence[Arrival]) -> dict[int, list[tuple[int, float]]]:
        """For each new memory's num, the earlier memories most like it, with their cosines."""
        self.store.index.sync()
        nominees: dict[int, list[tuple[int, float]]] = {}
        for project in dict.fromkeys(arrival.memory.project for arrival in arrivals):
            group = {
                m.num: vectors[0] for m, vectors, _ in arrivals if m.project == project and vectors is not None
            }
            if group:
                view, floor = replace(_COMPARABLE, project=project or ""), self.embeddings.profile.nominate
                found = self.store.index.neighbours(
                    np.array(list(group.values())), view, NOMINEES, floor, below=list(group)
                )
                nominees |= zip(group, found, strict=True)
        for memory, vectors, _ in arrivals:
            if vectors is None and (asked := content_words(memory.content)[:12]):
                closest = self.store.keywords.closest(asked, before=memory.num, limit=NOMINEES)
                nominees[memory.num] = [(num, 0.0) for num in closest]
        return nominees

    def _is_close(self, memory: Memory, other: Memory, cosine: float) -> bool:
        if cosine:
            return cosine >= self.embeddings.profile.conflict
        return jaccard(stems(other.content), stems(memory.content)) >= WORD_OVERLAP

    def _was_checked(self, memory: Memory) -> bool:
        return bool(self.reconciled) and self.store.memories.field(memory.id, "fingerprint") in self.reconciled

    def connect(self, arrivals: Sequence[Arrival], report: Learned) -> list[Edge]:
        """Returns the new possible conflicts."""
        if not arrivals:
            return []
        store, nominees = self.store, self._nominate(arrivals)
        loaded = store.memories.numbered({num for near in nominees.values() for num, _ in near}, _COMPARABLE)
        conflicts: list[Edge] = []
        previous = None
        for memory, _, entities in arrivals:
            similar = [(loaded[num], cosine) for num, cosine in nominees.get(memory.num, ()) if num in loaded]
            closeness = [(other, self._is_close(memory, other, cosine)) for other, cosine in similar]
            if self._was_checked(memory):
                closeness = [pair for pair in closeness if not self._was_checked(pair[0])]
            tensions = reconcile(store, memory, closeness, self.settings, self.now, report)
            edges = [
                *tensions,
                *_overrides(memory, [other for other, _ in closeness]),
                *precedence.edges(memory, [other for other, _ in closeness]),
                *link.semantic(memory, similar, self.embeddings.profile.link),
                *link.entity(store, memory, entities),
                *link.causal(store, memory, [other for other, _ in similar], previous),
            ]
            report.edges += store.edges.add(edges, self.now, cycle=store.journal.cycle)
            conflicts += tensions
            previous = memory.id
        ranked = precedence.between_rules(store, [arrival.memory for arrival in arrivals])
        report.edges += store.edges.add(ranked, self.now, cycle=store.journal.cycle)
        states = store.memories.fields({id_ for edge in conflicts for id_ in (edge.parent, edge.child)}, "state")
        conflicts = [edge for edge in conflicts if states[edge.parent] == states[edge.child] == ("live",)]
        report.conflicts += len(conflicts)
        return conflicts
