"""cashew-brain's sleep API, as a shell over our phases and with our safety rules."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from cashew import paths
from cashew.brain import Brain
from cashew.config import Caller, load_settings
from cashew.errors import LLMFailure
from cashew.learn.compare import same_values
from cashew.learn.judge import ask_relations
from cashew.learn.writer import Writer
from cashew.records import EVERYTHING, LIVE, Clock, Edge, to_json, utc_now
from cashew.sleep import overlap, pairs, strength, think
from cashew.sleep.clusters import update_topics
from cashew.sleep.cycle import Options, Report, default_thresholds, dream_in_background, recorded
from cashew.sleep.pairs import Pair
from cashew.sleep.strength import NodeMetrics

ModelFn = Callable[[str], str]
StrPath = str | os.PathLike[str]


@dataclass(frozen=True)
class CrossLinkCandidate:
    node1_id: str
    node2_id: str
    similarity: float
    action: str  # "dedup" or "cross_link"


@dataclass(frozen=True)
class SleepEvent:
    timestamp: str
    event_type: str
    details: dict[str, Any]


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
        options: dict[str, Any] = {
            "background_dream": background_dream,
            "max_edges": max_edges,
            "cross_source_only": cross_source_only,
        }
        return dict(to_json(brain.sleep(llm=bool(model_fn), limit=limit, **options)))


class SleepProtocol:
    """With an `embeddings` table a cycle is the pipeline. Without one it calls the methods here, on words."""

    def __init__(
        self, db_path: StrPath | None = None, sleep_log_path: StrPath | None = None, *, clock: Clock = utc_now
    ) -> None:
        self._settings, self._clock = (
            load_settings(Caller(db=None if db_path is None else os.fspath(db_path))),
            clock,
        )
        with Brain.open(db_path, settings=self._settings) as brain:
            self.db_path = str(brain.path)
            self.cross_link_threshold, self.dedup_threshold = default_thresholds(brain.store, brain.space)
        self.sleep_log_path = os.fspath(sleep_log_path or Path(self.db_path).with_name("sleep_log.json"))
        self.events: list[SleepEvent] = []
        self.sleep_frequency = 10  # for callers that count turns between cycles
        gc = self._settings.gc
        self.gc_mode, self.gc_threshold, self.gc_grace_days = gc.mode, gc.threshold, gc.grace_days
        self.gc_think_cycle_penalty = gc.think_cycle_penalty
        self._found = pairs.Pairs()
        self._cycling: Brain | None = None  # within a cycle, every method works on the connection that records it

    @contextmanager
    def _open(self, model_fn: ModelFn | None = None) -> Iterator[Brain]:
        if brain := self._cycling:
            yield Brain(brain.store, brain.settings, env=brain.env, clock=self._clock, model_fn=model_fn)
            return
        gc = replace(
            self._settings.gc, mode=self.gc_mode, threshold=self.gc_threshold, grace_days=self.gc_grace_days,
            think_cycle_penalty=self.gc_think_cycle_penalty,
        )  # fmt: skip
        with Brain.open(
            self.db_path, settings=replace(self._settings, gc=gc), clock=self._clock, model_fn=model_fn
        ) as brain:
            yield brain

    def _log(self, event_type: str, **details: Any) -> None:
        self.events.append(SleepEvent(self._clock().isoformat(), event_type, details))

    def find_cross_link_candidates(self) -> list[CrossLinkCandidate]:
        with self._open() as brain:
            find = pairs.find_pairs if brain.store.vectors.enabled else overlap.find_overlaps
            found = self._found = find(
                brain.store, brain.settings, self._clock, (self.cross_link_threshold, self.dedup_threshold)
            )
            same = set(pairs.confirmed(brain.store, found.duplicates))
        return [CrossLinkCandidate(*pair, "dedup" if pair in same else "cross_link") for pair in found.links]

    def cross_link_nodes(self, node1_id: str, node2_id: str, similarity: float, reasoning: str = "") -> None:
        with self._open() as brain:
            edge = Edge(brain.get(node1_id).id, brain.get(node2_id).id, "semantic", similarity, reasoning)
            if brain.store.edges.add([edge], self._clock(), cycle=brain.store.journal.cycle):
                self._log("cross_link", node1_id=node1_id, node2_id=node2_id, similarity=similarity)

    def deduplicate_nodes(self, node1_id: str, node2_id: str, similarity: float) -> None:
        """Merges only what passes the same-fact check; anything else is linked."""
        if not self.merge_cluster([node1_id, node2_id]):
            self.cross_link_nodes(node1_id, node2_id, similarity)

    def find_merge_clusters(self, candidates: Iterable[CrossLinkCandidate]) -> list[list[str]]:
        return overlap.cliques((c.node1_id, c.node2_id) for c in candidates if c.action == "dedup")

    def merge_cluster(self, node_ids: Sequence[str], model_fn: ModelFn | None = None) -> str | None:
        """Returns the keeper's id. `model_fn` may vouch for rewordings, but never rewrites the user's words."""
        with self._open(model_fn) as brain:
            members = list(brain.store.memories.many(node_ids, LIVE).values())
            doubtful = [
                (members[0], m)
                for m in members[1:]
                if not pairs.confirmed(brain.store, [Pair(members[0].id, m.id, 1)])
            ]
            if doubtful:
                hidden = set(brain.settings.privacy.llm_exclude_tags) & {
                    tag for member in members for tag in member.tags
                }
                possible = all(
                    same_values(a.content, b.content) and pairs.mergeable(brain.store, a, b) for a, b in doubtful
                )
                model = brain.llm() if model_fn and possible and not hidden else None
                if not model or ask_relations(model, doubtful) != dict.fromkeys(range(len(doubtful)), "same"):
                    return None
            keeper = pairs.merge_group(brain.store, self._clock, node_ids)[0]
        if keeper:
            self._log("dedup", kept=keeper, members=list(node_ids))
        return keeper

    def generate_dream_node(
        self, cross_links: Iterable[CrossLinkCandidate], model_fn: ModelFn | None = None
    ) -> str | None:
        """Without a model there is no dream: stock wording would only be noise."""
        with self._open(model_fn) as brain:
            model, view = brain.llm() if model_fn else None, LIVE.without(brain.settings.privacy.llm_exclude_tags)
            for link in sorted(cross_links, key=lambda link: -link.similarity):
                ends = list(brain.store.memories.many([link.node1_id, link.node2_id], view).values())
                if model and len(ends) == 2 and (ends[0].source != ends[1].source or ends[0].source == "manual"):
                    return think.dream(
                        Writer(brain.store, brain.space, brain.settings, self._clock), model, (ends[0], ends[1])
                    )
        return None

    def calculate_node_metrics(self) -> dict[str, NodeMetrics]:
        with self._open() as brain:
            return strength.measure(
                brain.store, self._clock, [m.id for page in brain.store.memories.pages(LIVE) for m in page]
            )

    def garbage_collect(self, metrics: Mapping[str, NodeMetrics], k_nodes: int = 20) -> list[str]:
        """Fades the `k_nodes` least fit, and returns those that decayed."""
        weakest = sorted(metrics, key=lambda id_: metrics[id_].composite_fitness)[:k_nodes]
        with self._open() as brain:
            decayed = strength.garbage_collect(brain.store, brain.settings, self._clock, weakest).decayed
        for id_ in decayed:
            self._log("gc_decay", node_id=id_)
        return decayed

    def promote_core_memories(self, metrics: Mapping[str, NodeMetrics]) -> tuple[list[str], list[str]]:
        with self._open() as brain:
            strength.record_fitness(brain.store, dict(metrics))
            return strength.promote_core_memories(brain.store, brain.settings, self._clock)

    def evaluate_permanence(self) -> dict[str, Any]:
        with self._open() as brain:
            return self._permanence(
                brain, strength.evaluate_permanence(brain.store, brain.settings, self._clock)[1]
            )

    @staticmethod
    def _permanence(brain: Brain, made_permanent: int) -> dict[str, Any]:
        store = brain.store
        everything = [memory for page in store.memories.pages(EVERYTHING) for memory in page]
        live = [memory for memory in everything if memory.state == "live"]
        decayed = sum(memory.permanent and memory.state == "decayed" for memory in everything)
        missing = brain.space.missing() if store.vectors.enabled else []
        faults = store.vectors.faults(missing)
        vectors = {
            "total_embeddings": store.census.flags(EVERYTHING, brain.clock())["embedded"],
            "orphan_nodes": faults.pop("missing"),
            **faults,
            "bad_embedding_ids": sorted(pairs.ids_of(store, missing).values()),
            "orphan_embeddings": store.vectors.strays(),
            "integrity_ok": not missing,
            "embeddings_table_present": store.vectors.enabled,
        }
        return {
            "nodes_evaluated": len(live),
            "nodes_made_permanent": made_permanent,
            "access_threshold": strength.PERMANENT_USES,
            "integrity_ok": not decayed and not missing,
            "permanence_integrity": {
                "permanent_but_decayed": decayed,
                "core_not_permanent": sum(memory.core and not memory.permanent for memory in live),
                "high_access_not_permanent": sum(
                    m.access_count >= strength.PERMANENT_USES and not m.permanent for m in live
                ),
                "integrity_ok": not decayed,
            },
            "embedding_integrity": vectors,
        }

    def save_sleep_log(self) -> None:
        path = Path(self.sleep_log_path)
        earlier = json.loads(path.read_text("utf-8") or "[]") if path.exists() else []
        paths.write_atomically(path, json.dumps([*earlier, *map(asdict, self.events)], indent=1))
        self.events = []

    def _link(self, edges: Sequence[Edge]) -> int:
        logged = len(self.events)
        for edge in edges:
            self.cross_link_nodes(edge.parent, edge.child, edge.weight)
        return sum(event.event_type == "cross_link" for event in self.events[logged:])

    def _run_own_methods(
        self, brain: Brain, report: Report, options: Options, model_fn: ModelFn | None
    ) -> dict[str, Any]:
        """The cycle of a brain without vectors, so a subclass can replace any step. Returns the permanence."""
        store, candidates = brain.store, self.find_cross_link_candidates()
        report.note_pairs(self._found)
        links = [candidate for candidate in candidates if candidate.action == "cross_link"]
        report.note_links(
            pairs.batch_cross_links(
                store, brain.settings, self._clock, [Pair(c.node1_id, c.node2_id, c.similarity) for c in links],
                max_edges=options.max_edges, cross_source_only=options.cross_source_only, link=self._link,
            )
        )  # fmt: skip
        merged = [ids for ids in self.find_merge_clusters(candidates) if self.merge_cluster(ids, model_fn)]
        report.dedup_components, report.dedup_nodes_merged = len(merged), sum(len(ids) - 1 for ids in merged)
        metrics, selected = self.calculate_node_metrics(), set(self._found.selected)
        due = {id_: metrics[id_] for id_ in metrics if id_ in selected}
        report.topics = update_topics(store)
        report.nodes_gc_decayed = len(self.garbage_collect(due, len(due)))
        permanence = self.evaluate_permanence()
        report.nodes_made_permanent = permanence["nodes_made_permanent"]
        report.core_promoted, report.core_demoted = map(len, self.promote_core_memories(metrics))
        if options.background_dream and model_fn and (model := brain.llm()):
            dream_in_background(Writer(store, brain.space, brain.settings, self._clock), model, report)
        else:
            try:
                report.dream_id = self.generate_dream_node(links, model_fn)
            except LLMFailure as error:
                report.note_no_dream(error)
        return permanence

    def run_sleep_cycle(self, model_fn: ModelFn | None = None, **kwargs: Any) -> dict[str, Any]:
        """`kwargs` are `limit`, `background_dream`, `max_edges` and `cross_source_only`."""
        with self._open(model_fn) as brain:
            if brain.store.vectors.enabled:
                thresholds = self.cross_link_threshold, self.dedup_threshold
                report, permanence = brain.sleep(llm=bool(model_fn), thresholds=thresholds, **kwargs), {}
            else:
                options = Options(**kwargs)
                brain.settings = options.applied_to(brain.settings)
                self._cycling = brain
                try:
                    with recorded(brain.store, self._clock) as report:
                        permanence = self._run_own_methods(brain, report, options, model_fn)
                finally:
                    self._cycling = None
        self._log("sleep_cycle", **to_json(report))
        logged = len(self.events)
        self.save_sleep_log()
        return {
            "cross_links_created": report.cross_links_created,
            "deduplications": report.dedup_nodes_merged,
            "permanence_stats": permanence,
            "dream_nodes_created": int(report.dream_id is not None),
            "nodes_decayed": report.nodes_gc_decayed,
            "core_promotions": report.core_promoted,
            "core_demotions": report.core_demoted,
            "clusters_found": report.topics,
            "new_hotspots": 0,
            "stale_hotspots": 0,
            "total_nodes": report.total_nodes,
            "events_logged": logged,
        }
