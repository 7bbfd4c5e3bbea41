"""Where two claims differ, as numbers: the evidence on which `compare` decides."""

from collections.abc import Sequence
from itertools import groupby, pairwise

from cashew.learn import cues
from cashew.learn.claims import QUANTITIES, Claim, Term

Run = list[Term]
_VALUES = (*QUANTITIES, "address", "status", "name")
_SLIGHT = cues.LIGHT | cues.UNITS
_SETTINGS = ("in", "for", "on", "at", "of")


class Side:
    """One claim, seen against the other."""

    def __init__(self, terms: Sequence[Term], others: Sequence[Term]) -> None:
        keys = {term.key for term in others}
        roots = {term.key[:4] for term in others if len(term.key) > 3 and term.kind in ("word", "verb")}
        self.terms = terms
        self.shared = {t for t in terms if t.key in keys or (t.kind in ("word", "verb") and t.key[:4] in roots)}
        self.telling = [t for t in terms if t.key not in _SLIGHT and not t.aside]
        self.own = [t for t in self.telling if t not in self.shared]
        self.values = [t for t in self.own if not t.former and t.kind != "verb"]
        self.runs: list[Run] = [list(run) for _, run in groupby(self.values, lambda term: term.phrase)]
        self.kinds = {t.kind for t in self.values if not (t.subject and t.kind == "name")}
        self.quantities = self.kinds.intersection(QUANTITIES)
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
        titles = [run for run in self.named if len(run) > 1 and not run[0].subject]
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
            "circumstance": any(t.key in cues.CIRCUMSTANCES for run in self.runs if run not in titles for t in run),
            "bound": any(t.key in cues.BOUNDS for t in self.own),
            **{f"kind.{kind}": kind in self.kinds for kind in _VALUES},
        }


def _is_label(term: Term) -> bool:
    return term.kind == "number" or len(term.key) == 1


def kind_of(run: Run) -> str:
    kinds = [term.kind for term in run]
    return next((kind for kind in _VALUES if kind in kinds), "word")


class Contrast:
    """`rival` is the claim that announces a change, or else the newer."""

    def __init__(self, plain: Claim, rival: Claim) -> None:
        stated = [term for term in plain.terms if not term.former]
        self.plain, self.rival = plain, rival
        self.old, self.new = (
            Side(stated, [t for t in rival.terms if not t.aside or t.subject]),
            Side(rival.terms, stated),
        )
        self.shared = [term for term in stated if term in self.old.shared and term.key not in _SLIGHT]
        self.keys = {term.key for term in self.shared}
        self.former = [term for term in self.new.telling if term.former]
        self.ending = "ends" in rival.roles or rival.negated != plain.negated

    def evidence(self) -> dict[str, float]:
        found = {
            **{f"old.{name}": value for name, value in self.old.describe().items()},
            **{f"new.{name}": value for name, value in self.new.describe().items()},
            **self._in_common(),
            **self._values(),
            **self._announcement(),
            **self._setting_apart(),
        }
        return {name: float(value) for name, value in found.items()}

    def _in_common(self) -> dict[str, float]:
        old, new, shared = self.old, self.new, self.shared
        names = [[t.key for t in side.terms if t.key in self.keys and t.kind == "name"] for side in (old, new)]
        naming = all(claim.says("called", "named") for claim in (self.plain, self.rival))
        frames = [[t.key for t in side.terms if t in side.shared] for side in (old, new)]
        return {
            "shared": min(len(shared), 5) / 5,
            "shared.one": len(shared) == 1,
            "shared.names_only": all(term.kind == "name" for term in shared),
            "shared.subject_only": all(term.subject for term in shared),
            "shared.verb": any(term.kind == "verb" for term in old.shared),
            "shared.quantity": any(term.kind in QUANTITIES and not term.subject for term in shared),
            "shared.many": any(term.key in cues.MANY and not term.subject for term in old.shared) and not naming,
            "shared.takes": all(term.key in ("i", "take") for term in old.shared) and not old.quantities,
            "shared.exclusive": any(term.key in cues.EXCLUSIVE for term in old.shared),
            "shared.last": bool(old.telling) and old.telling[-1] in old.shared,
            "shared.naming": naming,
            "shared.preference": "prefer" in self.keys,
            "reordered": names[0] != names[1],
            "same_frame": frames[0] == frames[1],
            "topic": old.whole_phrase(),
            "topic.new": new.whole_phrase(),
            "definite": "the" in self.plain.words & self.rival.words,
        }

    def _values(self) -> dict[str, float]:
        """Whether what only one says could stand for what only the other says."""
        old, new = self.old, self.new
        both, names_old = bool(old.last and new.last), any(term in new.shared for term in self.former)
        held = any(run[0].subject or run[0].after in ("by", "to", "is") for run in old.named)
        return {
            **{f"both.{kind}": kind in old.kinds & new.kinds for kind in _VALUES},
            "both.named": bool(old.named and new.named),
            "holder": held and bool(new.named),
            "same_unit": not old.counted.isdisjoint(new.counted),
            "same_quantity": bool(old.quantities & new.quantities),
            "lost_quantity": bool(old.quantities - new.quantities),
            "gained_quantity": bool(new.quantities - old.quantities),
            "same_kind": both and kind_of(old.last) == kind_of(new.last),
            "same_role": both and old.last[0].after == new.last[0].after,
            "one_value": len(old.runs) == len(new.runs) == 1,
            "names_old_value": names_old,
            "names_other_value": bool(self.former) and not names_old,
            "names_only_old": names_old and self.new.shared.issuperset(self.former),
            "replaces": bool((old.values or names_old) and new.values),
            "subjects_only": bool(old.values) and all(term.subject for term in (*old.values, *new.values)),
            "defining": "is" in self.plain.words and any(t.after == "is" and t.kind == "name" for t in old.terms),
            "attribute": any(t.key in cues.ATTRIBUTES for t in old.terms if t.subject and t in old.shared),
            "new.nothing": all(term.kind == "verb" for term in new.own),
            "extra": min(max(len(new.own) - len(old.own), 0), 6) / 6,
        }

    def _announcement(self) -> dict[str, float]:
        """What kind of change is announced, and whether it fits the old statement."""
        old, new, rival = self.old, self.new, self.rival
        measured = [bool(side.last) and kind_of(side.last) in QUANTITIES for side in (old, new)]
        somewhere = bool(old.last) and old.last[0].after in ("in", "at", "on") and measured[0] == measured[1]
        return {
            **{f"cue.{role}": role in rival.roles for role in cues.ANNOUNCING},
            "cue": rival.announces,
            "plain.cue": self.plain.announces,
            "ending": self.ending,
            "ending.whole": self.ending and not old.values,
            "negation": rival.negated != self.plain.negated,
            "cancelled": rival.says("cancelled", "canceled", "called off") and not new.values,
            "placed": any(term.key in cues.AT_A_PLACE for term in old.terms),
            "fits.time": "reschedules" in rival.roles and bool(old.quantities - {"number"}),
            "fits.size": "resizes" in rival.roles and bool(old.quantities),
            "fits.place": rival.says("moved", "relocated") and somewhere,
            "fits.redone": any(rival.says(cue) and self.plain.says(*done) for cue, done in cues.REDONE.items()),
            "fits.person": "hands" in rival.roles and any(term.kind == "name" for term in old.terms),
        }

    def _setting_apart(self) -> dict[str, float]:
        """Signs that they are about two things, two times or two sides of one thing."""
        old, new, plain, rival = self.old, self.new, self.plain, self.rival
        before, behind = old.before.keys() & new.before.keys(), old.behind.keys() & new.behind.keys()
        dated = [any(t.after in ("in", "on") and t.kind in QUANTITIES for t in c.terms) for c in (plain, rival)]
        owners = self.keys & rival.owners - plain.owners
        firsts = [side.subject[0] in side.own for side in (old, new) if side.subject]
        narrowed = any(t.subject and t.key in {*new.before, *new.counted} for t in new.shared)
        roles = plain.roles | rival.roles
        return {
            "siblings": self._siblings(before | behind),
            "siblings.before": bool(before),
            "siblings.behind": any(old.behind[key].subject or new.behind[key].subject for key in behind),
            "siblings.first": firsts == [True, True],
            "two_cases": bool((old.settings & new.settings and len(old.runs) > 1) or (before and old.quantities)),
            "parallel": len(old.runs) > 1 and [r[0].after for r in old.runs] == [r[0].after for r in new.runs],
            "narrower": narrowed and old.shared.issuperset(old.subject),
            "passing": "passing" in rival.roles,
            "verbs_differ": all(any(term.kind == "verb" for term in side.own) for side in (old, new)),
            "possessed": any(a.key in owners and b in new.own for a, b in pairwise(new.terms)),
            "confirms": self._confirms(),
            "old.several": plain.says(*{"and", ",", "both"} - rival.words),
            "adds": "adds" in roles or "keeps" in (roles if plain.announces else rival.roles),
            "event": plain.past and not plain.announces,
            "events": plain.past and dated[0] and (dated[1] or not plain.announces),
            "indefinite": plain.says("a", "an") and rival.says("a", "an"),
            "has_one": plain.says("has", "have") and plain.says("a", "an") and not old.quantities,
            "able": plain.says("can", "may") and not old.counted & new.counted,
            "person": plain.personal != rival.personal,
        }

    def _siblings(self, narrowed: set[str]) -> bool:
        """Whether they narrow one word differently, and differ in something else too."""
        old, labels = self.old, self.new.labels
        numbered = {key for key, label in old.labels.items() if labels.get(key, label) != label}
        return any(term.key in numbered for term in old.telling[:-3]) or any(
            abs(at - other) > 2 or term.phrase != value.phrase
            for at, term in enumerate(old.terms)
            if term.key in narrowed
            for other, value in enumerate(old.terms)
            if value in old.values
        )

    def _confirms(self) -> bool:
        """Whether the change is to the very value that the other statement has."""
        target = [term for term in self.new.telling if term.after == "to"]
        if not target or target[0].subject or self.ending or self.former:
            return False
        changing = not self.rival.roles.isdisjoint(("changes", "swaps"))
        return changing and all(term in self.new.shared for term in target if term.phrase == target[0].phrase)
