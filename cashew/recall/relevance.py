"""Relevance: how likely a hit is to bear on the query at all, where rank only says which hit is best.

It is a logistic model of evidence that means the same in every brain: closeness on the model's own scale, words
weighted by their rarity, and the number of memories that had the chance to match by accident.
"""

import numpy as np

from cashew.recall.lexical import SMALL_BRAIN, Floats, Lexical
from cashew.recall.query import Query
from cashew.recall.seeds import Matches
from cashew.recall.signals import Candidates

BORROWED = 0.8  # the most that a hit can have on the strength of a better one, so that it never passes the gate
HALVED_BY = 5.0  # points of score


def evidence(
    query: Query, pool: Candidates, matches: Matches, lexical: Lexical, turns: int, others: int
) -> dict[str, Floats]:
    """`turns` and `others` count chat messages and the rest apart, so that a flood of chat buries no facts."""
    peers = np.where(pool.records, turns, others)
    rare = matches.held * (matches.shares > 0) * lexical.rarity**2
    names = np.array([term.name for term in lexical.terms], bool)
    strongest = rare.max(axis=1, initial=0)
    return {
        "base": np.ones(len(rare)),
        "closeness": matches.closeness,
        "covered": (matches.held * matches.shares).sum(axis=1),
        "more_words": np.minimum(rare.sum(axis=1) - strongest, 2),
        "name": (rare * names).max(axis=1, initial=0),
        "identifier": matches.identifier,
        "general": np.full(len(rare), float(query.general)),
        "size": np.log10(np.maximum(peers, SMALL_BRAIN) / SMALL_BRAIN),
    }


def along(own: Floats, scores: Floats, connected: Floats) -> Floats:
    """Relevance down a ranking. It never rises, and a hit borrows from the best one as far as it is `connected`."""
    own = np.maximum.accumulate(own[::-1])[::-1]
    borrowed: Floats = connected * min(float(own[0]), BORROWED) * 0.5 ** ((scores[0] - scores) / HALVED_BY)
    return np.asarray(np.maximum(own, borrowed))
