"""The numbers that rank a candidate. Its score is their weighted sum; DESIGN.md explains each."""

from collections.abc import Hashable, Iterable

import numpy as np
from numpy.typing import NDArray

from cashew.layers import POLICY
from cashew.search.lexical import Floats, Lexical
from cashew.search.query import Query
from cashew.search.seeds import Matches
from cashew.search.walk import ASSOCIATIONS, Graph
from cashew.store.index import Index, Mask
from cashew.text import traits

DAY = 86_400
TYPICAL_WORDS = 12
TYPICAL_SESSION = 20  # episodes
MOST_PASSED_ON = 3.5


def _groups(keys: Iterable[Hashable]) -> NDArray[np.int64]:
    """For each key, the position of the first that is equal to it."""
    firsts: dict[Hashable, int] = {}
    return np.array([firsts.setdefault(key, at) for at, key in enumerate(keys)], np.int64)


def best_of(groups: NDArray[np.int64], values: Floats) -> Floats:
    """For each memory, the greatest value in its group; at least 0."""
    best = np.zeros_like(values)
    np.maximum.at(best, groups, values)
    return best[groups]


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
        self.answers = self.records & self.has(traits.BY_ASSISTANT)
        # Between a user and an assistant. Where the speakers have names, a prompt is not a thing apart.
        self.dialog = self.records & np.array([not node.speaker for node in self.nodes], bool)
        self.prompts = self.dialog & ~self.answers
        self.source = _groups(
            n.source_id if record else n.id for n, record in zip(self.nodes, self.records, strict=True)
        )
        self.message = _groups(
            (n.source_id, n.ref) if record and n.ref else n.id
            for n, record in zip(self.nodes, self.records, strict=True)
        )
        message_of = {node.num: message for node, message in zip(self.nodes, self.message.tolist(), strict=True)}
        self.exchange = np.array(
            [message_of.get(n.prompt or n.num, message_of[n.num]) for n in self.nodes], np.int64
        )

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
    turn, covered = pool.records, (matches.held * matches.shares).sum(axis=1)
    signals = {
        "meaning": matches.closeness,
        "words": covered,
        "identifier": matches.identifier,
        "meaning.prompt": matches.closeness * pool.prompts,
        "meaning.feedback": matches.feedback,
        "meaning.common": -matches.common,
        "side.mine": -1.0 * pool.answers * (query.side == "user"),
        "side.yours": 1.0 * pool.answers * (query.side == "assistant"),
        "side.commentary": -1.0 * pool.has(traits.WORDS_ONLY),
        # In a chat, a long message says more than a short one, and a question says little.
        "substance.length": turn * np.log((1 + np.minimum(pool.words, 3 * TYPICAL_WORDS)) / (1 + TYPICAL_WORDS)),
        "substance.question": -1.0 * (turn & pool.has(traits.ENDS_ASKING)),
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


def _shared(pool: Candidates, matches: Matches, seed_score: Floats) -> dict[str, Floats]:
    """What a message gains from the rest of its exchange and of its session."""
    return {
        "exchange.answer": best_of(pool.exchange, seed_score * pool.answers) * pool.prompts,
        "exchange.prompt": best_of(pool.exchange, seed_score * pool.prompts) * pool.answers,
        "source.words": (best_of(pool.source, matches.held) * matches.shares).sum(axis=1),
        "source.meaning": best_of(pool.source, matches.closeness),
    }


def of_sessions(pool: Candidates, words: Floats, lexical: Lexical, index: Index, mask: Mask) -> dict[str, Floats]:
    """How a message's whole session matches, less what a long one matches by chance. A statement stands alone."""
    if not pool.records.any():
        return {"source.session": words}
    sessions = index.sessions()
    scores, sizes = lexical.by_session(sessions, mask)
    own = sessions[[node.num for node in pool.nodes]]
    length = np.log1p(sizes[own] / TYPICAL_SESSION)
    return {
        "source.session": np.where(pool.records, scores[own], words),
        "source.size": (length[pool.records].mean() - length) * pool.records,
    }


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
        "source": best_of(pool.source, seed_score),
    }
    signals |= _shared(pool, matches, seed_score)
    signals |= {kind: np.zeros_like(seed_score) for kind in ASSOCIATIONS}
    for id_, flow in graph.flows.items():
        at = pool.position[id_]
        signals[flow.kind][at] = max(
            flow.score - seed_score[at], 0
        )  # only what its own match does not already give
    return signals
