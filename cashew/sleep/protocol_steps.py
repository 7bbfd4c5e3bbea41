"""The phases of a cycle as calls to a `SleepProtocol`, so that a subclass's methods take part."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Protocol

from cashew.records import Edge
from cashew.sleep import pairs
from cashew.sleep.clusters import update_topics
from cashew.sleep.protocol import CrossLinkCandidate, SleepEvent
from cashew.sleep.report import Options, Report
from cashew.sleep.steps import Steps
from cashew.sleep.strength import NodeMetrics
from cashew.write.writer import Writer

ModelFn = Callable[[str], str]


class Methods(Protocol):
    """The part of `SleepProtocol` that a cycle calls."""

    events: list[SleepEvent]

    def find_cross_link_candidates(self) -> list[CrossLinkCandidate]: ...
    def cross_link_nodes(self, node1_id: str, node2_id: str, similarity: float) -> None: ...
    def find_merge_clusters(self, candidates: Iterable[CrossLinkCandidate]) -> list[list[str]]: ...
    def merge_cluster(self, node_ids: Sequence[str], model_fn: ModelFn | None) -> str | None: ...
    def calculate_node_metrics(self) -> dict[str, NodeMetrics]: ...
    def garbage_collect(self, metrics: Mapping[str, NodeMetrics], k_nodes: int) -> list[str]: ...
    def evaluate_permanence(self) -> dict[str, Any]: ...
    def promote_core_memories(self, metrics: Mapping[str, NodeMetrics]) -> tuple[list[str], list[str]]: ...
    def generate_dream_node(
        self, cross_links: Iterable[CrossLinkCandidate], model_fn: ModelFn | None
    ) -> str | None: ...


class ProtocolSteps(Steps):
    def __init__(self, writer: Writer, options: Options, methods: Methods, model_fn: ModelFn | None) -> None:
        super().__init__(writer, options)
        self._methods, self._model_fn = methods, model_fn
        self._candidates: list[CrossLinkCandidate] = []
        self._metrics: dict[str, NodeMetrics] = {}
        self.permanence: dict[str, Any] = {}

    def _with_action(self, action: str) -> list[CrossLinkCandidate]:
        return [candidate for candidate in self._candidates if candidate.action == action]

    def find_pairs(self, report: Report) -> None:
        # The methods return only pairs, so the memories whose turn it is are selected here.
        with self.store.reading():
            selected = pairs.select(self.store, self.settings.sleep.limit)
        self._candidates = self._methods.find_cross_link_candidates()
        self.found = pairs.Pairs(
            selected=list(pairs.ids_of(self.store, selected).values()),
            cursor=selected[-1] if selected else 0,
            links=_as_pairs(self._candidates),
            duplicates=_as_pairs(self._with_action("dedup")),
        )
        report.note_pairs(self.found)

    def pairs_to_link(self) -> list[pairs.Pair]:
        return _as_pairs(self._with_action("cross_link"))

    def add_links(self, edges: Sequence[Edge]) -> int:
        logged = len(self._methods.events)
        for edge in edges:
            self._methods.cross_link_nodes(edge.parent, edge.child, edge.weight)
        return sum(event.event_type == "cross_link" for event in self._methods.events[logged:])

    def merge(self, report: Report) -> None:
        for ids in self._methods.find_merge_clusters(self._candidates):
            if self._methods.merge_cluster(ids, self._model_fn):
                report.dedup_components += 1
                report.dedup_nodes_merged += len(ids) - 1

    def measure(self, report: Report) -> None:
        self._metrics = self._methods.calculate_node_metrics()
        report.topics = update_topics(self.store)

    def fade(self, report: Report) -> None:
        selected = set(self.found.selected)
        due = {id_: metrics for id_, metrics in self._metrics.items() if id_ in selected}
        report.nodes_gc_decayed = len(self._methods.garbage_collect(due, len(due)))

    def promote(self, report: Report) -> None:
        self.permanence = self._methods.evaluate_permanence()
        report.nodes_made_permanent = self.permanence["nodes_made_permanent"]

    def choose_core(self, report: Report) -> None:
        promoted, demoted = self._methods.promote_core_memories(self._metrics)
        report.core_promoted, report.core_demoted = len(promoted), len(demoted)

    def dream_now(self) -> str | None:
        return self._methods.generate_dream_node(self._with_action("cross_link"), self._model_fn)


def _as_pairs(candidates: Iterable[CrossLinkCandidate]) -> list[pairs.Pair]:
    return [pairs.Pair(c.node1_id, c.node2_id, c.similarity) for c in candidates]
