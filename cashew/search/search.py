"""One query, from text to ranked hits."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
from numpy.typing import NDArray

from cashew.config.schema import Recall
from cashew.layers import AUTHORITY, RECORDS
from cashew.records import FOLLOWED, Edge, Hit, View
from cashew.search import arrange, relevance, signals, weights
from cashew.search.embeddings import Embeddings
from cashew.search.lexical import Floats
from cashew.search.query import Query, parse
from cashew.search.seeds import Matches, Seeder
from cashew.search.signals import DAY, Candidates
from cashew.search.walk import ASSOCIATIONS, Graph
from cashew.store import Store
from cashew.store.index import Mask, top
from cashew.text import traits
from cashew.text.dates import local

POOL = 50  # matches taken by meaning, and as many by words
SPREADING = 30  # of those, how many hand score to their neighbours in the source
FIRST_HITS = 4  # what resembles them gains
LEAST_THRESHOLD = 0.8  # a weaker match hands on nothing, however small the brain
ARCHIVAL_COST = 0.5
UNRELATED = 0.25  # relevance
ANSWERS = 0.5  # the relevance from which a statement comes before all messages
WALK_GAIN = 0.1  # the most by which a memory that the walk reaches is taken to be more relevant than any match
UNRELATED_COST = 3.0
OWN_AGENT_GAIN = 0.5
# The lead in score with which an older memory stays above a newer one, by the edge between them.
SINGLED_OUT = {"supersedes": np.inf, "overrides": np.inf, "tension": 7.5, "semantic": 1.5}
FOLLOWED_LEAD = 5.0  # the same, where the newer tells of a change that may leave the older true


@dataclass(frozen=True)
class Survey:
    """Everything that is known about a query's candidates before any weight is applied."""

    pool: Candidates
    graph: Graph
    signals: dict[str, Floats]
    evidence: dict[str, Floats]
    matches: Matches
    query: Query
    seed_score: Floats
    seeded: int  # the first so many were matched directly


def survey(
    store: Store,
    embeddings: Embeddings,
    text: str,
    view: View,
    settings: Recall,
    now: datetime,
    limit: int,
    floor: float = 0,
) -> Survey | None:
    """None if there is nothing to find, or if no direct match comes near a relevance of `floor`."""
    off = settings.disable
    query = parse(
        text,
        local(now) if now.tzinfo is UTC else now,
        (lambda _: []) if "speaker" in off else store.keywords.speakers,
    )
    store.index.sync()
    if not text.strip() or not store.index.mask(view).any():
        return None
    seeder = Seeder(store, embeddings, query, view, off)
    graph = Graph(store, seeder.mask, seeder.gather(max(POOL, limit)))
    if not (ids := list(graph.nodes)):
        return None
    direct = seeder.match([node.num for node in graph.nodes.values()])
    turns = int(np.count_nonzero(store.index.mask(view.within(RECORDS))))
    others = int(np.count_nonzero(seeder.mask)) - turns
    if floor > relevance.BORROWED:  # most prompts end here, and are spared the walk
        first = relevance.evidence(query, Candidates(graph), direct, seeder.lexical, turns, others)
        if _relevance(first).max() + WALK_GAIN < floor:
            return None
    strength = direct.strength
    best = top(strength, SPREADING + 1)
    threshold = max(float(strength[best[-1]]) if len(best) > SPREADING else 0, LEAST_THRESHOLD)
    seeds = {ids[at]: float(strength[at]) - threshold for at in best if strength[at] > threshold}
    if "temporal" not in off:
        graph.read_around(seeds, settings.depth)
    graph.associate(dict(list(seeds.items())[: settings.seeds]), settings)
    graph.add_prompts()
    seeder.feed_back([graph.nodes[ids[at]].num for at in best[:FIRST_HITS]])
    pool = Candidates(graph)
    nums = [node.num for node in pool.nodes]
    matches = seeder.match(nums)
    seed_score = np.maximum(matches.strength - threshold, 0)
    named = np.zeros(len(nums), bool)
    if query.speakers and not all(node.speaker for node in pool.nodes):
        named = np.isin(nums, np.concatenate([store.keywords.postings(name) for name in query.speakers]))
    found = signals.direct(pool, matches, query, named)
    if settings.depth:
        found |= signals.flowing(pool, matches, graph, seed_score, settings.depth)
        found |= signals.of_sessions(pool, found["words"], seeder.lexical, store.index, seeder.mask)
    found = {name: values for name, values in found.items() if name.partition(".")[0] not in off}
    found.setdefault("source", seed_score)  # with no flow, each memory keeps its own seed_score
    evidence = relevance.evidence(query, pool, matches, seeder.lexical, turns, others)
    return Survey(pool, graph, found, evidence, matches, query, seed_score, len(ids))


def weigh(columns: Mapping[str, Floats], by: Mapping[str, float]) -> dict[str, Floats]:
    return {name: by.get(name, 0.0) * values for name, values in columns.items()}


def _relevance(evidence: Mapping[str, Floats]) -> Floats:
    return np.asarray(1 / (1 + np.exp(-np.sum(list(weigh(evidence, weights.RELEVANCE).values()), axis=0))))


def _tie_breakers(pool: Candidates, settings: Recall, now: datetime, agent: str | None) -> Floats:
    age = np.maximum(now.timestamp() - pool.said, 0) / DAY
    use = np.array([(n.importance + n.uses / (n.uses + 5)) / 2 for n in pool.nodes])
    standing = [
        OWN_AGENT_GAIN * (agent is not None and n.agent == agent) - ARCHIVAL_COST * (n.tier == "archival")
        for n in pool.nodes
    ]
    return np.asarray(settings.recency_weight / (1 + np.floor(age) / 90) + settings.use_weight * use + standing)


def search(
    store: Store,
    embeddings: Embeddings,
    text: str,
    view: View,
    settings: Recall,
    now: datetime,
    limit: int,
    agent: str | None = None,
    floor: float = 0,
) -> list[Hit]:
    """The best hits with a relevance of at least `floor`. `agent`'s own memories are preferred."""
    with store.reading():
        found = survey(store, embeddings, text, view, settings, now, limit, floor)
        if found is None:
            return []
        pool, parts = found.pool, weigh(found.signals, weights.RANK)
        scores = np.sum(list(parts.values()), axis=0) + _tie_breakers(pool, settings, now, agent)
        own = _relevance(found.evidence)
        connected = _connected(found)
        # What has nothing to do with the query goes last, whatever small bonuses it has gathered.
        scores -= UNRELATED_COST * ((own < UNRELATED) & (connected == 0))
        scores = arrange.varied(scores, pool.message, pool.source)
        scores = arrange.answers_first(scores, own >= ANSWERS, pool.records)
        best = _best_first(pool, scores)[:limit].tolist()
        rivals = _newer_first(store, found, best, scores, store.index.mask(view), agent)
        if found.query.wants_current and pool.records[best[0]]:
            arrange.latest_value_first(store, view, pool, found.matches, scores)
        order = _best_first(pool, scores)[:limit]
        own = signals.best_of(pool.message, own)
        memories = store.memories.many((pool.nodes[at].id for at in order), view)
        overriding = _overriding(store, list(memories), view)
    hits = []
    for at, likelihood in zip(
        order.tolist(), relevance.along(own[order], scores[order], connected[order]).tolist(), strict=True
    ):
        memory = memories[pool.nodes[at].id]
        grouped: dict[str, float] = {}
        for name, values in parts.items():
            if value := float(values[at]):
                group = name.partition(".")[0]
                grouped[group] = grouped.get(group, 0) + value
        via, path = _route(found, at, grouped)
        hits.append(
            Hit(
                **vars(memory),
                relevance=round(likelihood, 4),
                via=via,
                path=path,
                signals={name: round(value, 2) for name, value in grouped.items() if abs(value) >= 0.005},
                conflicts=rivals.get(memory.id, []),
                overrides=[edge.child for edge in overriding if edge.parent == memory.id],
                overridden_by=[edge.parent for edge in overriding if edge.child == memory.id],
            )
        )
    return [hit for hit in hits if hit.relevance >= floor]


def _best_first(pool: Candidates, scores: Floats) -> NDArray[np.int64]:
    order = np.lexsort((-pool.said, -scores.round(6)))
    return order[np.isfinite(scores[order])]


def _overriding(store: Store, ids: list[str], view: View) -> list[Edge]:
    edges = store.edges.touching(ids, "overrides")
    seen = store.memories.many((id_ for edge in edges for id_ in (edge.parent, edge.child)), view) if edges else {}
    return [edge for edge in edges if edge.parent in seen and edge.child in seen]


def _connected(found: Survey) -> Floats:
    """1 for a memory that may matter through another: a chat message, or one that the walk has good reason to
    reach.
    """
    pool = found.pool
    walked = np.array([id_ in found.graph.flows for id_ in pool.position])
    follows_on = pool.has(traits.LEANS_BACK) & (found.signals.get("temporal.note", 0) > 0)
    return np.asarray(1.0 * (pool.records | walked | follows_on))


def _newer_first(
    store: Store, found: Survey, best: list[int], scores: Floats, mask: Mask, agent: str | None
) -> dict[str, list[str]]:
    """Of two rivals or look-alikes, lift the newer above the older. Returns who conflicts with whom."""
    pool, named = found.pool, found.evidence["identifier"]
    edges = store.edges.touching((pool.nodes[at].id for at in best), "tension", "supersedes", "overrides")
    statements = {pool.nodes[at].id for at in best if not pool.records[at]}
    alike = store.edges.touching(statements, "semantic") if len(statements) > 1 else []
    edges += [edge for edge in alike if {edge.parent, edge.child} <= statements]
    if not edges:
        return {}
    nodes = {
        n.id: n
        for n in store.memories.nodes(ids={id_ for e in edges for id_ in (e.parent, e.child)})
        if mask[n.num]
    }
    pairs = [
        (
            sorted(
                (nodes[e.parent], nodes[e.child]),
                key=lambda n: (AUTHORITY[n.authority] * (e.kind == "tension"), n.said_at, n.num),
            ),
            e,
        )
        for e in edges
        if e.parent in nodes and e.child in nodes
    ]
    rivals: dict[str, list[str]] = {}
    for (older, newer), edge in sorted(pairs, key=lambda pair: (pair[0][0].said_at, pair[0][0].num)):
        lead = SINGLED_OUT[edge.kind] * (edge.weight if edge.kind == "tension" else 1)
        if edge.reason == FOLLOWED:
            lead = FOLLOWED_LEAD
        if edge.kind == "tension":
            rivals.setdefault(older.id, []).append(newer.id)
            rivals.setdefault(newer.id, []).append(older.id)
        elif edge.kind == "semantic" and agent is not None and older.agent == agent != newer.agent:
            continue  # they are not known to conflict, so the agent's own keeps its place
        old, new = pool.position.get(older.id), pool.position.get(newer.id)
        # A query that singles out the older one, by an identifier or its very value, still gets it first.
        if old is None or new is None or (named[old] > named[new] and edge.kind not in ("supersedes", "overrides")):
            continue
        if scores[old] - scores[new] < lead:
            scores[new] = max(scores[new], scores[old] + 0.001)
    return rivals


def _route(found: Survey, at: int, signals: Mapping[str, float]) -> tuple[str, list[str]]:
    """What did most to bring a hit in, and the memories that the walk passed."""
    pool = found.pool
    own = {
        "meaning": signals.get("meaning", 0) - 1,  # some closeness is only chance
        "words": signals.get("words", 0) + signals.get("identifier", 0),
        "date": signals.get("date", 0),
    }
    walked = {kind: signals[kind] for kind in ("temporal", *ASSOCIATIONS) if signals.get(kind, 0) > 0}
    if signals.get("exchange", 0) > 0:
        walked["temporal"] = walked.get("temporal", 0) + signals["exchange"]
    own = {name: value for name, value in own.items() if name in signals or name == "meaning"}
    options = walked if walked and at >= found.seeded else own | walked
    via = max(options, key=lambda name: options[name])
    if via in ASSOCIATIONS:
        return via, list(found.graph.flows[pool.nodes[at].id].path)
    if via != "temporal":
        return via, []
    trails = []
    for start, end in ((pool.after, pool.before), (pool.before, pool.after)):
        trail = [at]
        while len(trail) < 4 and len(options_ := end[start == trail[-1]]):
            trail.append(int(options_[found.seed_score[options_].argmax()]))
            trails.append(trail[:0:-1])
    best = max(trails, key=lambda trail: found.seed_score[trail[0]] / len(trail), default=[])
    return via, [pool.nodes[step].id for step in best]
