"""What the methods of `SleepProtocol`, cashew-brain's sleep API, do: our phases in its shapes."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from cashew import paths, privacy
from cashew.english.compare import same_values
from cashew.layers import STATEMENTS
from cashew.learn import think
from cashew.learn.judge import ask_relations
from cashew.llm import Model
from cashew.records import EVERYTHING, LIVE, Edge, Memory
from cashew.sleep import pairs, strength
from cashew.sleep.groups import cliques
from cashew.sleep.report import Report
from cashew.sleep.steps import find_similar
from cashew.sleep.strength import NodeMetrics
from cashew.write.writer import Writer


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


def find_candidates(writer: Writer, thresholds: tuple[float, float]) -> list[CrossLinkCandidate]:
    found = find_similar(writer.store, writer.settings, writer.clock, thresholds)
    same = set(pairs.confirmed(writer.store, found.duplicates))
    return [CrossLinkCandidate(*pair, "dedup" if pair in same else "cross_link") for pair in found.links]


def link(writer: Writer, first: str, second: str, similarity: float, reason: str) -> bool:
    """Whether the link is new."""
    store = writer.store
    edge = Edge(store.memories.get(first).id, store.memories.get(second).id, "semantic", similarity, reason)
    return store.edges.add([edge], writer.clock(), cycle=store.journal.cycle) > 0


def find_clusters(candidates: Iterable[CrossLinkCandidate]) -> list[list[str]]:
    return cliques((c.node1_id, c.node2_id) for c in candidates if c.action == "dedup")


def merge(writer: Writer, ids: Sequence[str], model: Model | None) -> str | None:
    """Returns the keeper's id, or None unless all are one fact."""
    store = writer.store
    members = list(store.memories.many(ids, LIVE).values())
    doubtful = [
        (members[0], other)
        for other in members[1:]
        if not pairs.confirmed(store, [pairs.Pair(members[0].id, other.id, 1)])
    ]
    if doubtful:
        if not model or not all(privacy.may_send(member.tags, writer.settings) for member in members):
            return None
        if not _are_rewordings(writer, model, doubtful):
            return None
    keeper, _ = pairs.merge_group(store, writer.clock, ids)
    return keeper


def _are_rewordings(writer: Writer, model: Model, doubtful: list[tuple[Memory, Memory]]) -> bool:
    """The model is not asked about memories that differ in a value or in scope."""
    for first, second in doubtful:
        if not same_values(first.content, second.content) or not pairs.mergeable(writer.store, first, second):
            return False
    return ask_relations(model, doubtful) == dict.fromkeys(range(len(doubtful)), "same")


def dream(writer: Writer, links: Iterable[CrossLinkCandidate], model: Model | None) -> str | None:
    """About the strongest link between two sources."""
    if not model:
        return None
    view = privacy.for_model(LIVE.within(STATEMENTS), writer.settings)
    for candidate in sorted(links, key=lambda candidate: -candidate.similarity):
        ends = list(writer.store.memories.many([candidate.node1_id, candidate.node2_id], view).values())
        if len(ends) == 2 and (ends[0].source != ends[1].source or ends[0].source == "manual"):
            return think.dream(writer, model, (ends[0], ends[1]))
    return None


def measure_all(writer: Writer) -> dict[str, NodeMetrics]:
    ids = [memory.id for page in writer.store.memories.pages(LIVE) for memory in page]
    return strength.measure(writer.store, writer.clock, ids)


def fade_weakest(writer: Writer, metrics: Mapping[str, NodeMetrics], count: int) -> list[str]:
    """Returns those that decayed."""
    weakest = sorted(metrics, key=lambda id_: metrics[id_].composite_fitness)[:count]
    return strength.garbage_collect(writer.store, writer.settings, writer.clock, weakest).decayed


def choose_core(writer: Writer, metrics: Mapping[str, NodeMetrics]) -> tuple[list[str], list[str]]:
    strength.record_fitness(writer.store, dict(metrics))
    return strength.promote_core_memories(writer.store, writer.settings, writer.clock)


def evaluate_permanence(writer: Writer) -> dict[str, Any]:
    """Promote what is due, then check the permanent memories and the vectors."""
    _, made_permanent = strength.evaluate_permanence(writer.store, writer.settings, writer.clock)
    everything = [memory for page in writer.store.memories.pages(EVERYTHING) for memory in page]
    live = [memory for memory in everything if memory.state == "live"]
    impermanent = [memory for memory in live if not memory.permanent]
    decayed = sum(memory.permanent and memory.state == "decayed" for memory in everything)
    vectors = _check_vectors(writer)
    return {
        "nodes_evaluated": len(live),
        "nodes_made_permanent": made_permanent,
        "access_threshold": strength.PERMANENT_USES,
        "integrity_ok": not decayed and vectors["integrity_ok"],
        "permanence_integrity": {
            "permanent_but_decayed": decayed,
            "core_not_permanent": sum(memory.core for memory in impermanent),
            "high_access_not_permanent": sum(m.access_count >= strength.PERMANENT_USES for m in impermanent),
            "integrity_ok": not decayed,
        },
        "embedding_integrity": vectors,
    }


def _check_vectors(writer: Writer) -> dict[str, Any]:
    store = writer.store
    missing = writer.embeddings.missing() if store.vectors.enabled else []
    faults = store.vectors.faults(missing)
    return {
        "total_embeddings": store.census.flags(EVERYTHING, writer.clock())["embedded"],
        "orphan_nodes": faults.pop("missing"),
        **faults,
        "bad_embedding_ids": sorted(pairs.ids_of(store, missing).values()),
        "orphan_embeddings": store.vectors.strays(),
        "integrity_ok": not missing,
        "embeddings_table_present": store.vectors.enabled,
    }


def append_to_log(path: Path, events: Iterable[SleepEvent]) -> None:
    earlier = json.loads(path.read_text("utf-8") or "[]") if path.exists() else []
    paths.write_atomically(path, json.dumps([*earlier, *map(asdict, events)], indent=1))


def summary(report: Report, permanence: dict[str, Any], logged: int) -> dict[str, Any]:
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
