"""How two similar statements relate. Similarity only nominates them; the words decide.

A statement replaces another when the two differ in exactly one value, everything around that value agrees, and
one of them announces a change. Without the announcement they may conflict. Any doubt keeps both.
"""

from enum import IntEnum
from itertools import groupby

from cashew.learn.claims import LIGHT, Claim, Term, claims
from cashew.text.words import canonical, stem

_QUANTITIES = ("time", "date", "number")
_HARMLESS = frozenset("that really just currently actually please our".split())
# One holder at a time.
_EXCLUSIVE = frozenset(map(stem, "own lead head charge chair".split()))
# Several values can hold at once.
_MANY = frozenset(
    map(
        stem,
        "allergic allergy speak support like love enjoy know include contain accept offer sell play mentor visit "
        "need require depend learn teach read collect available integrate compatible member friend "
        "own drink eat".split(),
    )
)
_ONE_OBJECT = frozenset(map(stem, "use prefer drive return default".split()))
_CIRCUMSTANCES = frozenset(
    map(
        stem,
        "staging production prod development dev test qa uat sandbox local weekday weekend summer winter".split(),
    )
)
_NEVER_IMPLIED = frozenset(map(stem, "end close finish expire open".split()))


class Relation(IntEnum):
    DISTINCT = 0
    UNCLEAR = 1  # differently worded, with nothing that sets them apart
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
        return [(claim.negated, {t.key for t in claim.terms if t.kind in _QUANTITIES}) for claim in claims(text)[0]]

    return values(first) == values(second)


def relate(older: str, newer: str, *, same_speaker: bool = True) -> Relation:
    (old_claims, old_is_sole), (new_claims, new_is_sole) = claims(older), claims(newer)
    pairs = [
        (old, new) for old in old_claims for new in new_claims if same_speaker or not (old.personal or new.personal)
    ]
    relation = max((_relate(old, new) for old, new in pairs), default=Relation.DISTINCT)
    if relation == Relation.UPDATE and not old_is_sole:
        return Relation.CONFLICT  # the rest of the old text is still true
    if relation < Relation.UPDATE and not (old_is_sole and new_is_sole):
        return Relation.DISTINCT
    return relation


def _differences(claim: Claim, other: Claim) -> list[list[Term]]:
    """Runs of terms that the other claim lacks."""
    known = set(other.keys)
    runs = groupby(claim.terms, lambda term: (term.key not in known and term.key not in LIGHT, term.phrase))
    return [list(terms) for (differs, _), terms in runs if differs]


def _kind(run: list[Term]) -> str:
    kinds = [term.kind for term in run]
    return next((kind for kind in (*_QUANTITIES, "status", "name") if kind in kinds), kinds[0])


def _relate(old: Claim, new: Claim) -> Relation:
    common = set(old.keys) & set(new.keys)
    shared = common - (LIGHT - {"live", "work"})
    if not shared or old.additive or new.additive or old.past or new.past:
        return Relation.DISTINCT
    changed = Relation.UPDATE if old.cue or new.cue else Relation.CONFLICT
    old_runs, new_runs = _differences(old, new), _differences(new, old)
    if any(term.key in _CIRCUMSTANCES for run in (*old_runs, *new_runs) for term in run):
        return Relation.DISTINCT
    if old.negated != new.negated:
        return _negation(old, new, old_runs, new_runs, shared, changed)
    if not old_runs and not new_runs:
        reversed_preference = stem("prefer") in shared and [k for k in old.keys if k in shared] != [
            k for k in new.keys if k in shared
        ]
        return changed if reversed_preference else Relation.DISTINCT
    topical = any(t.key in common and t.kind != "name" for t in (*old.terms, *new.terms))
    old_runs, new_runs = _without_verb(old_runs, new, topical), _without_verb(new_runs, old, topical)
    if len(old_runs) == len(new_runs) == 1:
        return min(changed, _one_value(old, new, old_runs[0], new_runs[0], common, topical))
    in_subjects = all(any(run[0].subject for run in runs) for runs in (old_runs, new_runs))
    parallel = len(old_runs) == len(new_runs) and all(
        a[0].after == b[0].after for a, b in zip(old_runs, new_runs, strict=True)
    )
    return Relation.UNCLEAR if old_runs and new_runs and not in_subjects and not parallel else Relation.DISTINCT


def _without_verb(runs: list[list[Term]], other: Claim, topical: bool) -> list[list[Term]]:
    """ "Moved to" and "switched to" stand in for whatever verb the other statement used."""
    if other.change_verb and (topical or any(_kind(run) in _QUANTITIES for run in runs)):
        return [run for run in runs if run[0].kind != "verb" or run[0].key in _NEVER_IMPLIED]
    return runs


def _negation(
    old: Claim,
    new: Claim,
    old_runs: list[list[Term]],
    new_runs: list[list[Term]],
    shared: set[str],
    changed: Relation,
) -> Relation:
    (positive, extra), denied = ((old, old_runs), new_runs) if new.negated else ((new, new_runs), old_runs)
    if denied:
        return Relation.DISTINCT
    # "X is not blocked anymore" also ends "X is blocked on Y", but not "X is blocked and Z".
    detail = (
        len(extra) == 1
        and len(shared) > 1
        and positive.terms[-1] is extra[0][-1]
        and extra[0][0].after not in ("and", "or")
    )
    return changed if not extra or detail else Relation.UNCLEAR


def _one_value(
    old: Claim, new: Claim, was: list[Term], now: list[Term], common: set[str], topical: bool
) -> Relation:
    """The most that can be said of two claims that differ in one place."""
    if new.former & {term.key for term in was} or old.former & {term.key for term in now}:
        return Relation.UPDATE
    kinds = {_kind(was), _kind(now)}
    if was[0].subject or now[0].subject:
        whole_subject = all(claim.terms[0] is run[0] for claim, run in ((old, was), (new, now)) if run[0].subject)
        exclusive = (common & _EXCLUSIVE and not new.indefinite) or old.defining or new.defining
        if whole_subject and kinds == {"name"} and exclusive:
            return Relation.UPDATE
        return Relation.DISTINCT if was[0].subject and now[0].subject else Relation.UNCLEAR
    if "and" in (was[0].after, now[0].after):
        return Relation.UNCLEAR
    if "status" in kinds and (kinds == {"status"} or any(term.key == stem("cancelled") for term in (*was, *now))):
        return Relation.UPDATE
    quantities = kinds & set(_QUANTITIES)
    if len(kinds) > 1 and kinds != {"name", "word"}:
        return Relation.UNCLEAR if kinds == {"time", "number"} or not quantities else Relation.DISTINCT
    announced = old.change_verb or new.change_verb
    same_role = announced or was[0].after == now[0].after or "is" in (was[0].after, now[0].after)
    if quantities:
        return Relation.UPDATE if same_role else Relation.UNCLEAR
    # An equal quantity with another place or name beside it is a second case, not a change.
    measured = any(t.key in common and t.kind in _QUANTITIES and not t.subject for t in old.terms)
    many = any(term.key in common and term.key in _MANY and not term.subject for term in old.terms)
    if measured or (many and not announced and was[0].after != "by"):
        return Relation.DISTINCT
    direct_object = not announced and not was[0].after and not common & _ONE_OBJECT
    # "The Lyon meeting" and "the Paris meeting" are two things.
    modifier = any(term.phrase == was[0].phrase and term.key in common for term in old.terms)
    if modifier and direct_object and kinds == {"name"}:
        return Relation.DISTINCT
    # A person can be many things at once, and in more than one club.
    trait = kinds == {"word"} and was[0].after == "is" and sum(term.subject for term in old.terms) < 2
    if not announced and (trait or len(kinds) > 1 or (modifier and was[0].after == "in")):
        return Relation.CONFLICT if same_role and not trait else Relation.UNCLEAR
    if direct_object or not same_role or not topical or "verb" in kinds:
        return Relation.UNCLEAR
    return Relation.UPDATE
