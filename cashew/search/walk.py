"""The breadth-first walk: which memories the score of a match can flow to."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from cashew.config.schema import Recall
from cashew.store import Store
from cashew.store.index import Mask
from cashew.store.rows import Node

# Not semantic edges: what they lead to is found directly, and following them gained nothing in any benchmark.
ASSOCIATIONS = ("entity", "causal", "link")
BACKWARD_HOPS = 2
FADE = 0.5  # of the score, at each further hop
FAINT = 0.15  # a flow below this share of the best match is not followed


@dataclass(frozen=True)
class Flow:
    kind: str
    score: float
    path: tuple[str, ...]  # from the seed to the memory before this one


class Graph:
    """The visible part of the graph that one query has touched."""

    def __init__(self, store: Store, mask: Mask, seeds: Iterable[int]) -> None:
        self._store, self._mask = store, mask
        self.nodes: dict[str, Node] = {
            node.id: node for node in sorted(store.memories.nodes(nums=seeds), key=lambda n: n.num)
        }
        self.steps: set[tuple[str, str]] = set()  # each memory with the next in its source
        self.flows: dict[str, Flow] = {}

    def _visible(self, ids: Iterable[str]) -> dict[str, Node]:
        unknown = {id_ for id_ in ids if id_ not in self.nodes}
        return (
            {n.id: n for n in self._store.memories.nodes(ids=unknown) if n.num and self._mask[n.num]}
            if unknown
            else {}
        )

    def add(self, ids: Iterable[str]) -> None:
        self.nodes |= sorted(self._visible(ids).items(), key=lambda item: item[1].num)

    def add_prompts(self) -> None:
        """An answer that matches speaks for the prompt that it answers."""
        nums = {node.prompt for node in self.nodes.values() if node.prompt and self._mask[node.prompt]}
        wanted = nums - {node.num for node in self.nodes.values()}
        self.nodes |= {n.id: n for n in sorted(self._store.memories.nodes(nums=wanted), key=lambda n: n.num)}

    def read_around(self, starts: Collection[str], depth: int) -> None:
        """Follow temporal edges both ways. A hidden memory breaks the chain, as its steps are dropped."""
        steps: set[tuple[str, str]] = set()
        for forwards, hops in ((True, depth), (False, min(depth, BACKWARD_HOPS))):
            frontier, seen = set(starts), set(starts)
            for _ in range(hops):
                found = self._store.edges.steps(frontier, forwards=forwards) if frontier else []
                steps.update(pair if forwards else (pair[1], pair[0]) for pair in found)
                frontier = {end for _, end in found} - seen
                seen |= frontier
        self.add(id_ for pair in steps for id_ in pair)
        self.steps = {pair for pair in steps if pair[0] in self.nodes and pair[1] in self.nodes}

    def associate(self, seeds: dict[str, float], settings: Recall) -> None:
        """Spread the seeds' score along the other edges, the strongest few from each memory."""
        kinds = [kind for kind in ASSOCIATIONS if kind not in settings.disable]
        faint = FAINT * max(seeds.values(), default=0)
        frontier = {id_: Flow("", score, ()) for id_, score in seeds.items() if score > faint}
        for hop in range(settings.depth if kinds and settings.picks_per_hop else 0):
            offers: dict[str, list[tuple[float, str, str]]] = {id_: [] for id_ in frontier}
            for edge in self._store.edges.touching(frontier, *kinds, "derived") if frontier else []:
                for start, end in ((edge.parent, edge.child), (edge.child, edge.parent)):
                    if start in frontier and end not in frontier[start].path:
                        score = frontier[start].score * edge.weight * (FADE if hop else 1)
                        if score > faint:
                            offers[start].append((score, "link" if edge.kind == "derived" else edge.kind, end))
            found = self._visible(end for options in offers.values() for _, _, end in options)
            reached: dict[str, Flow] = {}
            for start, options in offers.items():
                options = sorted((o for o in options if o[2] in found or o[2] in self.nodes), reverse=True)
                for score, kind, end in options[: settings.picks_per_hop]:
                    if end not in self.flows or score > self.flows[end].score:
                        self.flows[end] = reached[end] = Flow(kind, score, (*frontier[start].path, start))
            self.nodes |= {id_: found[id_] for id_ in reached if id_ in found}
            strongest = sorted(reached.keys() - seeds.keys(), key=lambda id_: (-reached[id_].score, id_))
            frontier = {id_: reached[id_] for id_ in strongest[: settings.seeds]}
