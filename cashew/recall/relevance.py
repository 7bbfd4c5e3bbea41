"""Relevance: how likely a hit is to bear on the query at all, where rank only says which hit is best.

It is a logistic model of evidence that means the same in every brain: closeness on the model's own scale, the
lead over the crowd of chance matches, which grows with the brain, and words weighted by their rarity.
"""

import numpy as np

from cashew.recall.lexical import Floats, Lexical
from cashew.recall.seeds import Matches
from cashew.recall.signals import Candidates
from cashew.text import traits

CROWD = slice(5, 30)  # the ranks that show what chance gives this query in this brain
QUIET_CROWD = 0.3  # assumed in a brain too small to have one
BORROWED = 0.8  # the most that a hit can have on the strength of a better one, so that it never passes the gate
HALVED_BY = 4.0  # points of score


def evidence(pool: Candidates, matches: Matches, lexical: Lexical) -> dict[str, Floats]:
    ranked = np.sort(matches.closeness)[::-1][CROWD]
    crowd = max(float(ranked.mean()) if len(ranked) else 0, QUIET_CROWD)
    rare = matches.held * (matches.shares > 0) * lexical.rarity**2
    names = np.array([term.name for term in lexical.terms], bool)
    strongest = rare.max(axis=1, initial=0)
    return {
        "base": np.ones(len(rare)),
        "closeness": matches.closeness,
        "crowd": np.full(len(rare), crowd),
        "covered": (matches.held * matches.shares).sum(axis=1),
        "one_word": strongest,
        "more_words": np.minimum(rare.sum(axis=1) - strongest, 2),
        "name": (rare * names).max(axis=1, initial=0),
        "identifier": matches.identifier,
        "chat": 1.0 * pool.has(traits.TURN),
    }


def along(own: Floats, scores: Floats) -> Floats:
    """Relevance down a ranking: never rising, and with some borrowed by the hits that follow a good one."""
    own = np.maximum.accumulate(own[::-1])[::-1]
    return np.maximum(own, min(float(own[0]), BORROWED) * 0.5 ** ((scores[0] - scores) / HALVED_BY))
