"""cashew-brain's sleep API, as a shell over our phases and with our safety rules."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from cashew.brain import Brain
from cashew.config import Caller, Settings, load_settings
from cashew.llm.base import FunctionBackend, Model
from cashew.records import Clock, to_json, utc_now
from cashew.sleep import pairs, protocol
from cashew.sleep.cycle import Options, Report, run_steps
from cashew.sleep.protocol import CrossLinkCandidate, SleepEvent
from cashew.sleep.protocol_steps import ModelFn, ProtocolSteps
from cashew.sleep.steps import default_thresholds
from cashew.sleep.strength import NodeMetrics
from cashew.write.writer import Writer

__all__ = ["CrossLinkCandidate", "NodeMetrics", "SleepEvent", "SleepProtocol", "run_sleep_cycle"]

StrPath = str | os.PathLike[str]


def _model(model_fn: ModelFn | None) -> Model | None:
    """This API never uses the configured LLM."""
    return Model(FunctionBackend(model_fn)) if model_fn else None


def run_sleep_cycle(
    db_path: StrPath | None = None,
    limit: int | None = None,
    model_fn: ModelFn | None = None,
    background_dream: bool = False,
    max_edges: int = pairs.MAX_EDGES,
    cross_source_only: bool = True,
) -> dict[str, Any]:
    """Run the nine phases. Only a `model_fn` makes it dream."""
    with Brain.open(db_path, create=False, model_fn=model_fn) as brain:
        report = brain.sleep(
            llm=bool(model_fn),
            limit=limit,
            background_dream=background_dream,
            max_edges=max_edges,
            cross_source_only=cross_source_only,
        )
        return dict(to_json(report))


class SleepProtocol:
    """On a brain without vectors, the steps of a cycle are the methods here, so a subclass can replace any."""

    def __init__(
        self, db_path: StrPath | None = None, sleep_log_path: StrPath | None = None, *, clock: Clock = utc_now
    ) -> None:
        self._settings = load_settings(Caller(db=None if db_path is None else os.fspath(db_path)))
        self._clock = clock
        with Brain.open(db_path, settings=self._settings) as brain:
            self.db_path = str(brain.path)
            self.cross_link_threshold, self.dedup_threshold = default_thresholds(brain.store, brain.embeddings)
        self.sleep_log_path = os.fspath(sleep_log_path or Path(self.db_path).with_name("sleep_log.json"))
        self.events: list[SleepEvent] = []
        self.sleep_frequency = 10  # for callers that count turns between cycles
        gc = self._settings.gc
        self.gc_mode, self.gc_threshold, self.gc_grace_days = gc.mode, gc.threshold, gc.grace_days
        self.gc_think_cycle_penalty = gc.think_cycle_penalty
        self._cycle_writer: Writer | None = None

    def _current_settings(self) -> Settings:
        """Callers may change the `gc_` attributes at any time."""
        gc = replace(
            self._settings.gc,
            mode=self.gc_mode,
            threshold=self.gc_threshold,
            grace_days=self.gc_grace_days,
            think_cycle_penalty=self.gc_think_cycle_penalty,
        )
        return replace(self._settings, gc=gc)

    def _open(self, model_fn: ModelFn | None = None) -> Brain:
        return Brain.open(self.db_path, settings=self._current_settings(), clock=self._clock, model_fn=model_fn)

    @contextmanager
    def _writer(self) -> Iterator[Writer]:
        """Within a cycle, every method works on the connection that records it for undo."""
        if self._cycle_writer:
            yield self._cycle_writer
            return
        with self._open() as brain:
            yield Writer(brain.store, brain.embeddings, brain.settings, self._clock)

    def _log(self, event_type: str, **details: Any) -> None:
        self.events.append(SleepEvent(self._clock().isoformat(), event_type, details))

    def find_cross_link_candidates(self) -> list[CrossLinkCandidate]:
        with self._writer() as writer:
            return protocol.find_candidates(writer, (self.cross_link_threshold, self.dedup_threshold))

    def cross_link_nodes(self, node1_id: str, node2_id: str, similarity: float, reasoning: str = "") -> None:
        with self._writer() as writer:
            if protocol.link(writer, node1_id, node2_id, similarity, reasoning):
                self._log("cross_link", node1_id=node1_id, node2_id=node2_id, similarity=similarity)

    def deduplicate_nodes(self, node1_id: str, node2_id: str, similarity: float) -> None:
        """Merges only what passes the same-fact check; anything else is linked."""
        if not self.merge_cluster([node1_id, node2_id]):
            self.cross_link_nodes(node1_id, node2_id, similarity)

    def find_merge_clusters(self, candidates: Iterable[CrossLinkCandidate]) -> list[list[str]]:
        return protocol.find_clusters(candidates)

    def merge_cluster(self, node_ids: Sequence[str], model_fn: ModelFn | None = None) -> str | None:
        """Returns the keeper's id. `model_fn` may vouch for rewordings, but never rewrites the user's words."""
        with self._writer() as writer:
            keeper = protocol.merge(writer, node_ids, _model(model_fn))
        if keeper:
            self._log("dedup", kept=keeper, members=list(node_ids))
        return keeper

    def generate_dream_node(
        self, cross_links: Iterable[CrossLinkCandidate], model_fn: ModelFn | None = None
    ) -> str | None:
        """Without a model there is no dream: stock wording would only be noise."""
        with self._writer() as writer:
            return protocol.dream(writer, cross_links, _model(model_fn))

    def calculate_node_metrics(self) -> dict[str, NodeMetrics]:
        with self._writer() as writer:
            return protocol.measure_all(writer)

    def garbage_collect(self, metrics: Mapping[str, NodeMetrics], k_nodes: int = 20) -> list[str]:
        """Fades the `k_nodes` least fit, and returns those that decayed."""
        with self._writer() as writer:
            decayed = protocol.fade_weakest(writer, metrics, k_nodes)
        for id_ in decayed:
            self._log("gc_decay", node_id=id_)
        return decayed

    def promote_core_memories(self, metrics: Mapping[str, NodeMetrics]) -> tuple[list[str], list[str]]:
        with self._writer() as writer:
            return protocol.choose_core(writer, metrics)

    def evaluate_permanence(self) -> dict[str, Any]:
        with self._writer() as writer:
            return protocol.evaluate_permanence(writer)

    def save_sleep_log(self) -> None:
        protocol.append_to_log(Path(self.sleep_log_path), self.events)
        self.events = []

    def run_sleep_cycle(self, model_fn: ModelFn | None = None, **kwargs: Any) -> dict[str, Any]:
        """`kwargs` are `limit`, `background_dream`, `max_edges` and `cross_source_only`."""
        with self._open(model_fn) as brain:
            if brain.store.vectors.enabled:
                thresholds = self.cross_link_threshold, self.dedup_threshold
                report = brain.sleep(llm=bool(model_fn), thresholds=thresholds, **kwargs)
                permanence: dict[str, Any] = {}
            else:
                report, permanence = self._sleep_through_methods(brain, model_fn, kwargs)
        self._log("sleep_cycle", **to_json(report))
        result = protocol.summary(report, permanence, len(self.events))
        self.save_sleep_log()
        return result

    def _sleep_through_methods(
        self, brain: Brain, model_fn: ModelFn | None, kwargs: dict[str, Any]
    ) -> tuple[Report, dict[str, Any]]:
        options = Options(model=_model(model_fn), **kwargs)
        self._cycle_writer = Writer(brain.store, brain.embeddings, options.applied_to(brain.settings), self._clock)
        try:
            steps = ProtocolSteps(self._cycle_writer, options, self, model_fn)
            return run_steps(steps), steps.permanence
        finally:
            self._cycle_writer = None
