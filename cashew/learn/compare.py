"""How two similar statements relate. Similarity only nominates them; the words decide.

A small network turns their differences into the likelihood that only one of them holds, which is enough to mark
a possible conflict. To hide a statement takes more: the other must announce a change, nothing may set them apart,
and the less plainly one value stands for another, the surer the network must be.
"""

from collections.abc import Iterator, Mapping
from enum import IntEnum
from functools import cache

import numpy as np
from numpy.typing import NDArray

from cashew.learn import fitted
from cashew.learn.claims import QUANTITIES, claims
from cashew.learn.contrast import Contrast
from cashew.learn.cues import VERB_ROLES
from cashew.text.words import canonical

Evidence = Mapping[str, float]
Floats = NDArray[np.float64]
_HARMLESS = frozenset("that really just currently actually please our".split())
UNCLEAR, CONFLICT = 0.25, 0.6  # likelihoods
SURE_ENOUGH = {"plain": 0.3, "same kind": 0.45, "number": 0.7, "replacing": 0.88, "any": 0.95}  # to supersede
RAMBLING = 0.5  # three more words of its own than the old statement has
_SET_APART = (
    *("adds", "events", "siblings", "siblings.behind", "two_cases", "possessed", "names_other_value"),
    *("old.circumstance", "new.circumstance", "narrower", "passing"),
)


class Relation(IntEnum):
    DISTINCT = 0
    UNCLEAR = 1  # a possible conflict, if their meanings are close too
    CONFLICT = 2
    UPDATE = 3


def same_fact(first: str, second: str) -> bool:
    """Equal but for plurals and a few empty words. A number, name, negation or word order always tells apart."""

    def skeleton(text: str) -> list[str]:
        tokens = ("is" if token == "are" else token for token in canonical(text).split() if token not in _HARMLESS)
        return [
            t[:-1] if len(t) > 4 and t.endswith("s") and t.isalpha() and f" {t}" in text and t != "https" else t
            for t in tokens
        ]

    return skeleton(first) == skeleton(second)


def same_values(first: str, second: str) -> bool:
    """Whether two wordings could be one fact: the same polarity, quantities and names."""

    def values(text: str) -> list[object]:
        return [(claim.negated, {t.key for t in claim.terms if t.kind in QUANTITIES}) for claim in claims(text)[0]]

    return values(first) == values(second)


def contrasts(older: str, newer: str, *, same_speaker: bool = True) -> Iterator[Evidence]:
    """The evidence for each pair of their sentences that has a subject in common."""
    for old in claims(older)[0]:
        for new in claims(newer)[0]:
            two_tickets = old.ticket and new.ticket and old.ticket != new.ticket
            if not two_tickets and (same_speaker or not (old.personal or new.personal)):
                # "Moved to 10:00" and "is at 09:15" exclude each other, whichever was said first.
                swapped = old.announces and not new.announces
                if (contrast := Contrast(new, old) if swapped else Contrast(old, new)).shared:
                    yield contrast.evidence() | {"announced_first": swapped}


def relate(older: str, newer: str, *, same_speaker: bool = True, strict: bool = False) -> Relation:
    """With `strict`, for text that rambles, only the plainest change is an update."""
    found = contrasts(older, newer, same_speaker=same_speaker)
    relation = max((verdict(e, likelihood(e), strict=strict) for e in found), default=Relation.DISTINCT)
    old_is_sole, new_is_sole = claims(older)[1], claims(newer)[1]
    if relation == Relation.UPDATE:
        return relation if old_is_sole else Relation.CONFLICT  # the rest of the old text is still true
    return relation if old_is_sole and new_is_sole else Relation.DISTINCT


@cache
def _weights() -> tuple[list[str], list[Floats]]:
    model = fitted.load("corrections")
    return list(model["inputs"]), [np.array(list(model["inputs"].values())), *map(np.array, model["layers"])]


def network(rows: Floats, inputs: Floats, biases: Floats, outputs: Floats, base: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-(np.maximum(rows @ inputs + biases, 0) @ outputs + base))))


def likelihood(found: Evidence) -> float:
    names, weights = _weights()
    return float(network(np.array([found[name] for name in names]), *weights))


def verdict(found: Evidence, likely: float, *, strict: bool = False) -> Relation:
    if found["cue"] and not _set_apart(found):
        loose = not (strict or found["announced_first"]) and likely >= _certainty_needed(found)
        if loose or (likely >= SURE_ENOUGH["plain"] and _plain(found)):
            return Relation.UPDATE
    pointed = found["cue"] or found["ending.whole"] or found["same_quantity"] or found["one_value"]
    if likely >= CONFLICT and pointed and not (found["shared.names_only"] and found["verbs_differ"]):
        return Relation.CONFLICT
    return Relation.UNCLEAR if likely >= UNCLEAR else Relation.DISTINCT


def _certainty_needed(found: Evidence) -> float:
    """A time beside a time is more surely one value for another than a word beside a word."""
    one_valued = found["attribute"] or found["shared.naming"]
    same_kind = any(found[f"both.{kind}"] for kind in ("time", "date", "day", "address"))
    same_kind |= bool(found["replaces"] and (found["fits.redone"] or (one_valued and found["one_value"])))
    same_kind |= bool(found["names_only_old"] and found["replaces"] and not found["new.runs.two"])
    if same_kind or (found["cue.hands"] and found["holder"]) or (found["cue.turns"] and found["old.kind.status"]):
        return SURE_ENOUGH["same kind"]
    replacing = found["replaces"] and not found["new.runs.three"]
    replacing = replacing and not (found["shared.names_only"] and found["old.verb"] and not found["placed"])
    if found["extra"] > RAMBLING:
        return 1.0
    return SURE_ENOUGH["number" if found["both.number"] else "replacing" if replacing else "any"]


def _set_apart(found: Evidence) -> bool:
    """Whether anything suggests that both hold, or part of the old one."""
    confirms = found["confirms"] and not found["shared.preference"]
    partly = found["ending"] and found["old.several"]
    parting = any(found[name] for name in ("ending", "names_old_value", "cue.hands", "cue.former"))
    echoes = found["old.runs.none"] and not (parting or _reversed(found))
    subjects = found["old.subject.differs"] and found["new.subject.differs"]
    other_thing = subjects and not (found["subjects_only"] or found["cue.hands"])
    several = (found["shared.many"] or found["shared.takes"]) and not found["shared.exclusive"]
    one_more = several and not (parting or found["same_quantity"] or any(found[f"cue.{r}"] for r in VERB_ROLES))
    return bool(confirms or partly or echoes or other_thing or one_more or any(found[name] for name in _SET_APART))


def _reversed(found: Evidence) -> bool:
    return bool(found["shared.preference"] and found["new.nothing"] and not found["same_frame"])


def _plain(found: Evidence) -> bool:
    """Whether everything agrees but one value, or one statement only denies the other."""
    if found["subjects_only"]:
        one_holder = (found["shared.exclusive"] or found["cue.hands"]) and not found["ending"]
        return bool(found["one_value"] and one_holder and not found["indefinite"])
    if found["old.runs.two"] or found["new.runs.two"] or found["new.verb"]:
        return False
    if found["old.subject.differs"] or (found["new.subject.differs"] and not found["names_old_value"]):
        return False
    if found["ending"]:
        return bool(found["new.nothing"])
    if found["names_old_value"] or _reversed(found):
        return True
    fits = (
        found["same_role"] or found["plain.cue"] or found["fits.place"] or found["fits.time"] or found["fits.size"]
    )
    another_matter = found["old.verb"] and not (found["placed"] or found["same_quantity"])
    doubts = ("lost_quantity", "gained_quantity", "shared.many", "able", "has_one", "old.trait", "siblings.before")
    another_matter = another_matter or (found["old.kind.name"] and not (found["both.name"] or found["topic"] > 0.5))
    return bool(found["one_value"] and fits and not another_matter and not any(found[name] for name in doubts))
