"""Relevance: how likely a hit is to bear on the query at all, where rank only says which hit is best.

It is a logistic model of evidence that means the same in every brain. Each extra memory, and each extra sentence of
a prompt, is another chance to match by accident, and so counts against a match.
"""

import numpy as np

from cashew.english import everyday
from cashew.search.lexical import SMALL_BRAIN, Floats, Lexical
from cashew.search.query import Query
from cashew.search.seeds import Matches
from cashew.search.signals import Candidates
from cashew.text import traits

BORROWED = 0.8  # the most that a hit can have on the strength of a better one, so that it never passes the gate
HALVED_BY = 5.0  # points of score


def evidence(
    query: Query, pool: Candidates, matches: Matches, lexical: Lexical, turns: int, others: int
) -> dict[str, Floats]:
    """`turns` and `others` count chat messages and the rest apart, so that a flood of chat buries no facts."""
    peers, each = np.where(pool.records, turns, others), np.ones(len(pool.nodes))
    general = np.array([everyday.rarity(term) for term in lexical.terms])
    shares = matches.shares * general
    rare = matches.held * (matches.shares > 0) * (lexical.rarity * general) ** 2
    strongest = rare.max(axis=1, initial=0)
    preference = pool.has(traits.PREFERENCE) * float(query.wants_advice)
    is_long = len(query.parts) > 1
    return {
        "base": each,
        "closeness": matches.closeness,
        "closeness.whole": (matches.whole - matches.closeness) * is_long,
        "usual.memory": matches.common,
        "usual.prompt": matches.generic,
        "covered": (matches.held * shares).sum(axis=1)
        / np.maximum(shares.sum(axis=1), 1e-9)
        * matches.shares.sum(axis=1),
        "rarest_word": strongest,
        "more_words": np.minimum(rare.sum(axis=1) - strongest, 2),
        "rarest_word.long": strongest * is_long,
        "more_words.long": np.minimum(rare.sum(axis=1) - strongest, 2) * is_long,
        "name": (rare * np.array([term.name for term in lexical.terms], bool)).max(axis=1, initial=0),
        "identifier": matches.identifier,
        "parts": each * np.log(len(query.parts)),
        "general": float(query.general) * (1 - preference),
        "preference": preference,
        "record": 1.0 * pool.records,
        "size": np.log10(np.maximum(peers, SMALL_BRAIN) / SMALL_BRAIN),
    }


def along(own: Floats, scores: Floats, connected: Floats) -> Floats:
    """Relevance down a ranking. It never rises, and a hit borrows from the best one as far as it is `connected`."""
    own = np.maximum.accumulate(own[::-1])[::-1]
    borrowed: Floats = connected * min(float(own[0]), BORROWED) * 0.5 ** ((scores[0] - scores) / HALVED_BY)
    return np.asarray(np.maximum(own, borrowed))
