"""Where two claims differ, as numbers: the evidence on which `compare` decides."""

from collections.abc import Sequence
from itertools import groupby, pairwise

from cashew.learn import cues
from cashew.learn.claims import QUANTITIES, Claim, Term

Run = list[Term]
_VALUES = (*QUANTITIES, "address", "status", "name")
_SETTINGS = ("in", "for", "on", "at", "of")


class Side:
    """One claim, seen against the other."""

    def __init__(self, terms: Sequence[Term], others: Sequence[Term]) -> None:
        keys = {term.key for term in others}
        roots = {term.key[:4] for term in others if len(term.key) > 3 and term.kind in ("word", "verb")}
        self.terms = terms
        self.shared = {t for t in terms if t.key in keys or (t.kind in ("word", "verb") and t.key[:4] in roots)}
        self.telling = [t for t in terms if t.key not in cues.LIGHT and t.key not in cues.UNITS and not t.aside]
        self.own = [t for t in self.telling if t not in self.shared]
        self.values = [t for t in self.own if not t.former and t.kind != "verb"]
        self.runs: list[Run] = [list(run) for _, run in groupby(self.values, lambda term: term.phrase)]
        self.kinds = {t.kind for t in self.values if not (t.subject and t.kind == "name")}
        own, near = set(self.values), [(a, b) for a, b in pairwise(terms) if a.phrase == b.phrase]
        # Words of its own that narrow a shared one: "the *staging* database", "bay *7*".
        self.before = {b.key: a for a, b in near if a in own and b in self.shared and a.kind not in QUANTITIES}
        self.behind = {a.key: b for a, b in near if b in own and a in self.shared}
        self.counted = {b.key for a, b in near if a in own and a.kind in QUANTITIES}
        # Numbers and letters that pick one of a series, even where the other claim has them in another place.
        self.labels = {a.key: b.key for a, b in near if a in self.shared and _is_label(b)}
        self.subject = [t for t in self.telling if t.subject]
        self.settings = {run[0].after for run in self.runs if kind_of(run) not in QUANTITIES} & {"with", *_SETTINGS}
        self.named = [run for run in self.runs if all(term.kind == "name" for term in run)]
        self.last = self.runs[-1] if self.runs else []

    def whole_phrase(self) -> float:
        """How long a phrase of it, up to three words, the other claim has in full."""
        phrases = (list(terms) for _, terms in groupby(self.telling, lambda term: term.phrase))
        return min(max((len(terms) for terms in phrases if self.shared.issuperset(terms)), default=0), 3) / 3

    def describe(self) -> dict[str, float]:
        own_subject = [t for t in self.subject if t not in self.shared]
        first = self.telling[0] if self.telling else None
        return {
            "covered": 1 - len(self.own) / max(len(self.telling), 1),
            "values": min(len(self.values), 5) / 5,
            "runs.none": not self.runs,
            "runs.two": len(self.runs) > 1,
            "runs.three": len(self.runs) > 2,
            "verb": any(t.kind == "verb" for t in self.own),
            "subject.none": not self.subject,
            "subject.differs": bool(own_subject),
            "subject.wholly": bool(own_subject) and len(own_subject) == len(self.subject),
            "subject.name": any(t.kind == "name" and t is not first for t in own_subject),
            "subject.number": any(t.kind in QUANTITIES for t in own_subject),
            "subject.placed": any(t.after in _SETTINGS for t in own_subject),
            "first": first in self.own,
            "before": bool(self.before),
            "before.subject": any(t.subject for t in self.before.values()),
            "behind": any(t.kind not in QUANTITIES for t in self.behind.values()),
            "behind.subject": any(t.subject for t in self.behind.values()),
            "ends_own": bool(self.telling) and self.telling[-1] in self.own,
            "setting": any(r[0].after in _SETTINGS and kind_of(r) not in QUANTITIES for r in self.runs[1:]),
            "purpose": any(r[0].after == "for" for r in self.runs),
            "agent": any(r[0].after == "by" for r in self.runs),
            "object": bool(self.last) and not self.last[0].after and not self.last[0].subject,
            "trait": bool(self.last) and self.last[0].after == "is" and kind_of(self.last) == "word",
            "listed": any(r[0].after in ("and", "or") for r in self.runs),
            "circumstance": any(t.key in cues.CIRCUMSTANCES for t in self.values),
            "bound": any(t.key in cues.BOUNDS for t in self.own),
            **{f"kind.{kind}": kind in self.kinds for kind in _VALUES},
        }


def _is_label(term: Term) -> bool:
    return term.kind == "number" or len(term.key) == 1


def kind_of(run: Run) -> str:
    kinds = [term.kind for term in run]
    return next((kind for kind in _VALUES if kind in kinds), "word")


def evidence(plain: Claim, rival: Claim) -> dict[str, float]:
    """`rival` is the one that announces a change, or else the newer. Empty if they have no subject in common."""
    stated = [term for term in plain.terms if not term.former]
    old, new = Side(stated, rival.terms), Side(rival.terms, stated)
    shared = [term for term in old.terms if term in old.shared and term.key not in cues.LIGHT | cues.UNITS]
    if not shared:
        return {}
    keys = {term.key for term in shared}
    former = [term for term in new.telling if term.former]
    quantities = [side.kinds.intersection(QUANTITIES) for side in (old, new)]
    timed = not old.kinds.isdisjoint(("time", "date", "day"))
    order = [[t.key for t in side.terms if t.key in keys and t.kind == "name"] for side in (old, new)]
    ending = "ends" in rival.roles or rival.negated != plain.negated
    both = bool(old.last and new.last)
    siblings = {key for key in old.labels.keys() & new.labels.keys() if old.labels[key] != new.labels[key]}
    narrowed = old.before.keys() & new.before.keys() | old.behind.keys() & new.behind.keys()
    target = [term for term in new.telling if term.after == "to"]
    dated = [any(t.after in ("in", "on") and t.kind in QUANTITIES for t in c.terms) for c in (plain, rival)]
    found = {
        **{f"old.{name}": value for name, value in old.describe().items()},
        **{f"new.{name}": value for name, value in new.describe().items()},
        **{f"cue.{role}": role in rival.roles for role in sorted(cues.ANNOUNCING)},
        "cue": rival.announces,
        "shared": min(len(shared), 5) / 5,
        "shared.one": len(shared) == 1,
        "shared.names_only": all(term.kind == "name" for term in shared),
        "shared.subject_only": all(term.subject for term in shared),
        "shared.verb": any(term.kind == "verb" for term in old.shared),
        "shared.quantity": any(term.kind in QUANTITIES and not term.subject for term in shared),
        "shared.many": any(term.key in cues.MANY and not term.subject for term in old.shared),
        "shared.exclusive": any(term.key in cues.EXCLUSIVE for term in old.shared),
        "shared.last": bool(old.telling) and old.telling[-1] in old.shared,
        "shared.preference": "prefer" in keys,
        "reordered": order[0] != order[1],
        "siblings.before": not old.before.keys().isdisjoint(new.before),
        "siblings.behind": any(
            new.behind[key].subject or term.subject for key, term in old.behind.items() if key in new.behind
        ),
        "siblings.first": bool(old.subject and new.subject)
        and old.subject[0] in old.own
        and new.subject[0] in new.own,
        # They differ in what narrows one word, and in something else too.
        "siblings": any(
            abs(at - other) > 2 or term.phrase != value.phrase
            for at, term in enumerate(old.terms)
            if term.key in narrowed
            for other, value in enumerate(old.terms)
            if value in old.values
        )
        or any(term.key in siblings for term in old.telling[:-3]),
        "two_cases": bool(old.settings & new.settings and len(old.runs) > 1)
        or bool(old.before.keys() & new.before.keys() and quantities[0]),
        "confirms": bool(target)
        and not (ending or former or target[0].subject or rival.roles.isdisjoint(("changes", "swaps")))
        and all(t in new.shared for t in target if t.phrase == target[0].phrase),
        **{f"both.{kind}": kind in old.kinds & new.kinds for kind in _VALUES},
        "both.named": bool(old.named and new.named),
        "holder": bool(new.named)
        and any(run[0].subject or run[0].after in ("by", "to", "is") for run in old.named),
        "topic": old.whole_phrase(),
        "topic.new": new.whole_phrase(),
        "same_unit": not old.counted.isdisjoint(new.counted),
        "same_quantity": bool(quantities[0] & quantities[1]),
        "lost_quantity": bool(quantities[0] - quantities[1]),
        "gained_quantity": bool(quantities[1] - quantities[0]),
        "same_kind": both and kind_of(old.last) == kind_of(new.last),
        "same_role": both and old.last[0].after == new.last[0].after,
        "one_value": len(old.runs) == len(new.runs) == 1,
        "parallel": len(old.runs) > 1 and [r[0].after for r in old.runs] == [r[0].after for r in new.runs],
        "names_old_value": any(term in new.shared for term in former),
        "names_other_value": bool(former) and all(term not in new.shared for term in former),
        "ending": ending,
        "ending.whole": ending and not old.values,
        "negation": rival.negated != plain.negated,
        "fits.time": "reschedules" in rival.roles and timed,
        "fits.size": "resizes" in rival.roles and bool(quantities[0]),
        "fits.place": not rival.words.isdisjoint(("moved", "relocated"))
        and bool(old.last)
        and old.last[0].after in ("in", "at", "on")
        and (kind_of(old.last) in QUANTITIES) == bool(new.last and kind_of(new.last) in QUANTITIES),
        "placed": any(term.key in cues.AT_A_PLACE for term in stated),
        "cancelled": not rival.words.isdisjoint(("cancelled", "canceled", "called off")) and not new.values,
        "same_frame": [t.key for t in old.terms if t in old.shared]
        == [t.key for t in new.terms if t in new.shared],
        "verbs_differ": all(any(t.kind == "verb" for t in side.own) for side in (old, new)),
        "subjects_only": bool(old.values) and all(t.subject for t in (*old.values, *new.values)),
        "definite": "the" in plain.words and "the" in rival.words,
        "replaces": bool(old.values or any(term in new.shared for term in former)) and bool(new.values),
        "possessed": any(
            a.key in keys & rival.owners - plain.owners and b in new.own for a, b in pairwise(new.terms)
        ),
        "new.nothing": all(term.kind == "verb" for term in new.own),
        "old.several": any(word in plain.words - rival.words for word in ("and", ",", "both")),
        "extra": min(max(len(new.own) - len(old.own), 0), 6) / 6,
        "plain.cue": plain.announces,
        "fits.person": "hands" in rival.roles and any(term.kind == "name" for term in old.terms),
        "adds": "adds" in rival.roles | plain.roles
        or "keeps" in rival.roles
        or (plain.announces and "keeps" in plain.roles),
        "event": plain.past and not plain.announces,
        "events": plain.past and dated[0] and (dated[1] or not plain.announces),
        "indefinite": not (plain.words.isdisjoint(("a", "an")) or rival.words.isdisjoint(("a", "an"))),
        "has_one": not (plain.words.isdisjoint(("has", "have")) or plain.words.isdisjoint(("a", "an")))
        and not quantities[0],
        "able": not plain.words.isdisjoint(("can", "may")),
        "defining": "is" in plain.words and any(t.after == "is" and t.kind == "name" for t in stated),
        "person": plain.personal != rival.personal,
    }
    return {name: float(value) for name, value in found.items()}
