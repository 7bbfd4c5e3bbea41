"""The numbers that rank a candidate. Its score is their weighted sum; DESIGN.md explains each."""

import numpy as np
from numpy.typing import NDArray

from cashew.layers import POLICY
from cashew.recall.lexical import Floats
from cashew.recall.query import Query
from cashew.recall.seeds import Matches
from cashew.recall.walk import ASSOCIATIONS, Graph
from cashew.text import traits

DAY = 86_400
TYPICAL_WORDS = 12
MOST_PASSED_ON = 3.5


class Candidates:
    """The memories that a query reached, as columns."""

    def __init__(self, graph: Graph) -> None:
        self.nodes = list(graph.nodes.values())
        self.position = {id_: at for at, id_ in enumerate(graph.nodes)}
        self.traits = np.array([node.traits for node in self.nodes])
        self.records = np.array([POLICY[node.layer].is_record for node in self.nodes], bool)
        self.words = np.array([node.words for node in self.nodes])
        self.said = np.array([node.said_at for node in self.nodes])
        pairs = np.array([(self.position[a], self.position[b]) for a, b in sorted(graph.steps)], np.int64).reshape(
            -1, 2
        )
        self.before, self.after = pairs[:, 0], pairs[:, 1]

    def has(self, trait: int) -> NDArray[np.bool_]:
        return np.asarray(self.traits & trait != 0)

    def onward(self, values: Floats, *, forwards: bool = True) -> Floats:
        """Each memory's value, handed to the next in its source, or to the one before."""
        start, end = (self.before, self.after) if forwards else (self.after, self.before)
        moved = np.zeros_like(values)
        np.maximum.at(moved, end, values[start])
        return moved


def direct(pool: Candidates, matches: Matches, query: Query, named: NDArray[np.bool_]) -> dict[str, Floats]:
    """`named` tells which memories mention the speaker whom the query asks about."""
    turn = pool.records
    signals = {
        "meaning": matches.closeness,
        "words": (matches.held * matches.shares).sum(axis=1),
        "identifier": matches.identifier,
        # In a chat, a long message says more than a short one, and a question says little.
        "substance.length": turn * np.log((1 + np.minimum(pool.words, 3 * TYPICAL_WORDS)) / (1 + TYPICAL_WORDS)),
        "substance.question": -1.0 * (turn & pool.has(traits.ENDS_ASKING)),
        "substance.name": 1.0 * (turn & pool.has(traits.HAS_NAME)),
        "answer.time": 1.0 * pool.has(query.wants & traits.TELLS_TIME),
        "answer.name": 1.0 * pool.has(query.wants & traits.HAS_NAME),
        "answer.number": 1.0 * pool.has(query.wants & traits.HAS_NUMBER),
    }
    if query.speakers:
        speaks = np.array([node.speaker in query.speakers if node.speaker else False for node in pool.nodes])
        about = speaks | (named & np.array([not node.speaker for node in pool.nodes]))
        signals |= {"speaker": 1.0 * about, "speaker.self": 1.0 * (speaks & pool.has(traits.FIRST_PERSON))}
    if query.period:
        late, early = (
            (pool.said - query.period.end.timestamp()) / DAY,
            (query.period.start.timestamp() - pool.said) / DAY,
        )
        inside = (late < 0) & (early <= 0)
        # People tell of things in the days after they happen.
        signals |= {
            "date": 1.0 * inside,
            "date.near": ~inside * np.exp(-np.maximum(late / 7, early / 2).clip(0, 50)),
        }
    return signals


def flowing(pool: Candidates, matches: Matches, graph: Graph, seed_score: Floats, depth: int) -> dict[str, Floats]:
    turn = pool.records
    # How much a memory needs its neighbours to be understood: "yes" wholly, a full statement hardly.
    brevity = 1 / (1 + pool.words / 4)
    in_chat, in_note = brevity * turn, ~turn * np.where(pool.has(traits.LEANS_BACK), 1.0, brevity)
    # However strong a match is, an "ok" after it must not outrank it.
    passed = MOST_PASSED_ON * np.tanh(seed_score / MOST_PASSED_ON)
    first = pool.onward(passed)
    second = pool.onward(first) * (depth > 1)
    further, hop = np.zeros_like(seed_score), second
    for _ in range(depth - 2):
        further = np.maximum(further, hop := pool.onward(hop))
    back = pool.onward(passed, forwards=False)
    held = matches.held
    before, after = pool.onward(held), pool.onward(held, forwards=False)
    around = np.maximum.reduce(
        [before, 0.7 * pool.onward(before), 0.7 * after, 0.5 * pool.onward(after, forwards=False)]
    )
    completed = (np.maximum(around - held, 0) * matches.shares).sum(axis=1)
    firsts: dict[int | None, int] = {}
    sources = [firsts.setdefault(node.source_id, at) for at, node in enumerate(pool.nodes)]
    best = np.zeros(len(seed_score))
    np.maximum.at(best, sources, seed_score * turn)
    signals = {
        "temporal.answer": turn * pool.onward(passed * pool.has(traits.ASKS)),
        "temporal.next": first * in_chat,
        "temporal.second": second * in_chat,
        "temporal.further": further * in_chat,
        "temporal.back": back * in_chat,
        "temporal.words": completed * turn,
        "temporal.note": np.maximum(first, 0.5 * back) * in_note,
        "temporal.note_words": completed * in_note,
        # A message shares in the best match of its conversation. Any other memory stands for itself.
        "source": np.where(turn, best[sources], seed_score),
    }
    signals |= {kind: np.zeros_like(seed_score) for kind in ASSOCIATIONS}
    for id_, flow in graph.flows.items():
        at = pool.position[id_]
        signals[flow.kind][at] = max(
            flow.score - seed_score[at], 0
        )  # only what its own match does not already give
    return signals
