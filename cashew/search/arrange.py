"""What decides a memory's place besides its own score: the others in the list."""

import math
import re
from collections import Counter

import numpy as np
from numpy.typing import NDArray

from cashew.records import View
from cashew.search.lexical import Floats
from cashew.search.seeds import Matches
from cashew.search.signals import Candidates
from cashew.store import Store
from cashew.store.index import top
from cashew.text.dates import MONTHS, NUMBERS, WEEKDAYS

CROWDING = 0.5  # the cost of standing behind others of the same session, by the logarithm of their number
RIVALS = 8
# How far behind a later message may be and still come first: in score, and as a share of the first one's match.
LEAD, LEAD_IF_CHANGED = 3.0, 9.0
NEARLY = 0.55
_VALUE = re.compile(rf"\d[\d,.:]*\d|\d|\b(?:{'|'.join([*MONTHS, *WEEKDAYS, *NUMBERS[2:]])})\b")
_CHANGE = re.compile(
    r"\b(?:now|new|recently|latest|instead|no longer|updated|changed|moved|adjusted|extended|rescheduled|postponed"
    r"|pushed|increased|raised|improved|reduced|lowered|dropped|grew|grown|reached|switched|bumped|up to|down to)\b"
)


def varied(scores: Floats, messages: NDArray[np.int64], sources: NDArray[np.int64]) -> Floats:
    """Give each message one place, by its best piece, and let other sessions in. The rest get minus infinity."""
    result = np.full(len(scores), -np.inf)
    seen: set[int] = set()
    ahead: Counter[int] = Counter()
    order = np.argsort(-scores, kind="stable")
    for at, message, source in zip(order.tolist(), messages[order].tolist(), sources[order].tolist(), strict=True):
        if message not in seen:
            seen.add(message)
            result[at] = scores[at] - CROWDING * math.log1p(ahead[source])
            ahead[source] += 1
    return result


def answers_first(scores: Floats, relevant: NDArray[np.bool_], records: NDArray[np.bool_]) -> Floats:
    """An earlier asking of a question resembles it more than its answer does, so relevant statements are lifted."""
    answering = relevant & ~records & np.isfinite(scores)
    if not (answering.any() and records.any()):
        return scores
    return np.asarray(scores + answering * max(scores[records].max() - scores[answering].min() + 0.001, 0))


def latest_value_first(store: Store, view: View, pool: Candidates, matches: Matches, scores: Floats) -> None:
    """Messages never correct one another, so a later one that gives another value is only put first."""
    first, *rest = top(scores, RIVALS).tolist()
    memories = store.memories.many((pool.nodes[at].id for at in (first, *rest)), view)
    texts = {at: memories[pool.nodes[at].id].content.lower() for at in (first, *rest)}
    stated, match = (
        set(_VALUE.findall(texts[first])),
        matches.closeness + (matches.held * matches.shares).sum(axis=1),
    )
    changed = {at: bool(_CHANGE.search(text)) for at, text in texts.items()}
    later = [
        at
        for at in rest
        if stated and pool.records[at] and (not pool.answers[at] or pool.answers[first])
        if pool.nodes[at].speaker == pool.nodes[first].speaker and pool.said[at] > pool.said[first]
        if set(_VALUE.findall(texts[at])) - stated and match[at] >= NEARLY * match[first]
        if scores[first] - scores[at] < (LEAD_IF_CHANGED if changed[at] else 0 if changed[first] else LEAD)
    ]
    if later:
        scores[max(later, key=lambda at: (changed[at], scores[at]))] = scores[first] + 0.001
