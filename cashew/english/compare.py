"""How two similar statements relate. Similarity only nominates them; the words decide.

Two statements exclude each other when one denies the other, names its value as replaced, or gives the same subject
another value where there can be only one. Anything less leaves both live.
"""

from collections.abc import Sequence
from enum import IntEnum
from itertools import groupby, pairwise

from cashew.english import cues
from cashew.english.claims import QUANTITIES, Claim, Term, claims
from cashew.text.words import canonical, content_words, stem

_HARMLESS = frozenset("that really just currently actually please our".split())
_MEASURES = QUANTITIES | {"address", *cues.STATES.values()}  # the kinds of term that a thing has one of
_CIRCUMSTANCES = ("in", "on", "at", "for", "during", "of")  # these can say where or when a statement holds


class Relation(IntEnum):
    DISTINCT = 0
    FOLLOWS = 1  # both may hold, but the newer tells of a change in the same thing
    CONFLICT = 2
    LIKELY_UPDATE = 3  # it reads like one, but both could be true
    UPDATE = 4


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
    """Whether two wordings could be one fact: the same polarity and quantities."""

    def values(text: str) -> list[object]:
        return [
            (bool(claim.denied), {t.key for t in claim.terms if t.kind in QUANTITIES}) for claim in claims(text)[0]
        ]

    return values(first) == values(second)


def only_adds_words(first: str, second: str) -> bool:
    """Whether one is the other with more words. "Use tabs" is close in meaning to "Use spaces", and is not."""
    shorter, longer = sorted(([stem(word) for word in content_words(text)] for text in (first, second)), key=len)
    rest = iter(longer)
    return all(word in rest for word in shorter) and same_values(first, second)


def relate(older: str, newer: str, *, same_speaker: bool = True, rules: bool = False) -> Relation:
    """With `rules`, both are standing instructions, and the newer needs no word of change."""
    (olds, old_is_sole), (news, new_is_sole) = claims(older), claims(newer)
    if not same_speaker:
        olds, news = (tuple(c for c in side if not c.says("i", "my", "me")) for side in (olds, news))
    pairs = [(old, new) for old in olds for new in news]
    if not (rules or (old_is_sole and new_is_sole)):  # then only an update counts, and most pairs cannot be one
        pairs = [(old, new) for old, new in pairs if _may_update(old, new)]
    relation = max((_relate(old, new, rules) for old, new in pairs), default=Relation.DISTINCT)
    if relation == Relation.UPDATE:
        is_certain = rules or any(
            _is_certain(old, new) for old, new in pairs if _relate(old, new, rules) == relation
        )
        if not old_is_sole:
            return Relation.CONFLICT  # the rest of the old text is still true
        return relation if is_certain else Relation.LIKELY_UPDATE
    return relation if old_is_sole and new_is_sole else Relation.DISTINCT


def _is_certain(old: Claim, new: Claim) -> bool:
    """Whether the two are about exactly the same thing. Any word that only one of them has may narrow it."""
    former = {term.key for term in new.former}
    gone = [term for term in old.terms if term.key not in new.keys | former and term.key not in cues.UNITS]
    added = [term for term in new.terms if term.key not in old.keys | former and term.key not in cues.UNITS]
    if bool(old.denied) != bool(new.denied):
        return not gone and not added
    if former & old.keys:  # it names the value that it replaces
        if new.verbs - old.keys and not new.roles & cues.CHANGING:
            return False
        return not gone and len(_phrases(added)) <= 1 and not any(term.subject for term in added[1:])
    if any(term.kind not in _MEASURES for term in added) or any(t.kind not in (*_MEASURES, "verb") for t in gone):
        swap = _swapped(old, new)
        if not swap or any(term.subject for term in (*gone, *added)):
            return False
        takes_one = any((verb, swap[0][0].after) in cues.ONE_OBJECT for verb in old.verbs)  # as "is called" does
        return takes_one or bool((new.roles | old.roles) & cues.CHANGING)
    if {term.kind for term in added} - {term.kind for term in gone} and not new.roles & cues.CHANGING:
        return False
    may_be_several = old.predicate & cues.MANY or (old.verbs and any(term.kind == "day" for term in gone))
    return not may_be_several or bool((new.roles | old.roles) & cues.CHANGING)


def _may_update(old: Claim, new: Claim) -> bool:
    return old.announces or new.announces or bool(new.former) or bool(old.denied) != bool(new.denied)


def _relate(old: Claim, new: Claim, rules: bool) -> Relation:
    if "hedges" in old.roles | new.roles or "adds" in new.roles or _about_two_things(old, new):
        return Relation.DISTINCT
    if _denies(old, new, rules) or _names_old_value(old, new):
        return Relation.UPDATE
    follows = new.roles & (cues.ANNOUNCING - {"now"}) and 3 * len(old.keys & new.keys) >= len(old.keys)
    both_hold = Relation.FOLLOWS if follows else Relation.DISTINCT
    if old.denied or new.denied or (old.past and not old.announces):
        return both_hold  # any number of things can be untrue, or have happened
    if rules and _other_choice(old, new):
        return Relation.UPDATE
    if old.announces and not new.announces:
        old, new = new, old  # "moved to 10:00" and "is at 09:15" exclude each other, whichever was said first
    if _other_measure(old, new) or _other_holder(old, new) or _other_value(old, new) or _reversed(old, new):
        return Relation.UPDATE if new.announces or rules else Relation.CONFLICT
    return both_hold


def _only_in(claim: Claim, other: Claim) -> list[Term]:
    """The terms that `other` lacks, from the clauses that speak of the same things as it does."""
    clauses = {term.clause for term in (*claim.terms, *claim.former) if term.key in other.keys}
    return [term for term in claim.terms if term.key not in other.keys and (term.clause in clauses or not clauses)]


def _phrases(terms: Sequence[Term]) -> list[list[Term]]:
    """The phrases of these terms, verbs left out."""
    return [list(run) for _, run in groupby((t for t in terms if t.kind != "verb"), key=lambda t: t.phrase)]


def _about_two_things(old: Claim, new: Claim) -> bool:
    """Two tickets, two of a kind ("gate 1" and "gate 2"), or a narrower subject ("the junior team")."""
    tickets = [{term.key for term in claim.terms if term.kind == "ticket"} for claim in (old, new)]
    if all(tickets) and tickets[0].isdisjoint(tickets[1]):
        return True
    if old.subject & new.subject and old.subject - new.keys and new.subject - old.keys:
        return True
    said_once = {key for key in old.subject if [term.key for term in new.terms].count(key) == 1}
    return any(
        first.phrase == second.phrase and first.key not in old.keys and second.key in said_once
        for first, second in pairwise(new.terms)
        if first.subject or first.kind not in QUANTITIES
    )


def _same_subject(old: Claim, new: Claim) -> bool:
    """Whether the newer speaks of the older's subject, perhaps in fewer words, and of no other."""
    missing = old.subject - new.keys
    if (missing or not old.subject) and any(term.subject for term in _only_in(new, old)):
        return False
    return 2 * len(missing) <= len(old.subject)


def _denies(old: Claim, new: Claim, rules: bool) -> bool:
    """As "We do not ship to Peru" and "We no longer ship to Peru" deny "We ship to Peru"."""
    if bool(old.denied) == bool(new.denied) or (old.past and not rules):
        return False
    if not (new.announces or rules):
        return {stem(word) for word in old.words - cues.POLARITY} == {stem(w) for w in new.words - cues.POLARITY}
    if any(claim.says("before", "without") for claim in (old, new)):  # "never merge without a review"
        return [(t.key, t.after) for t in old.terms] == [(t.key, t.after) for t in new.terms]
    if old.keys - cues.PERMITTING == new.keys - cues.PERMITTING:
        return True
    denied = {term.key for term in new.denied} - cues.PERMITTING
    if not denied or not denied <= old.keys or old.says("and", "or", ","):
        return False
    return old.subject <= new.keys and 2 * len(old.keys & new.keys) >= len(old.keys - old.subject)


def _names_old_value(old: Claim, new: Claim) -> bool:
    """As "Use Ava instead of Mocha" names the value of "Use Mocha"."""
    named = [{term.key for term in phrase} - cues.UNITS for phrase in _phrases(new.former)]
    replaced = {key for keys in named if keys <= old.keys for key in keys} - new.keys
    if not replaced or old.denied or old.says("and", "or"):
        return False
    gone, added = [term for term in _only_in(old, new) if term.key not in replaced], _only_in(new, old)
    if {term.after for term in gone if term.after in _CIRCUMSTANCES} & {term.after for term in added}:
        return False  # it was replaced somewhere else
    others = any(term.subject for term in gone) or old.says("i", "my") != new.says("i", "my")
    if others and any(term.subject for term in added) and len(_phrases(added)) > 1:
        return False  # someone else has given it up
    return not _phrases(gone) or len(_phrases(gone)) + len(_phrases(added)) <= 2


def _other_choice(old: Claim, new: Claim) -> bool:
    """Whether two instructions differ only in which of several alternatives they ask for."""
    asked = [{term.key for term in _only_in(*pair)} - cues.INSTRUCTING for pair in ((old, new), (new, old))]
    was, now = ({cues.CHOICES.get(key) for key in keys} for keys in asked)
    if not was or not now or None in was | now or was & now:
        return False
    return len({choice[0] for choice in was | now if choice}) == 1


def _measures(claim: Claim, other: Claim) -> dict[str, str]:
    """The kinds of measure that only `claim` gives, each with its unit if it has one."""
    found, own = {}, _only_in(claim, other)
    for phrase in _phrases(claim.terms):
        for at, term in enumerate(phrase):
            names_subject = term.subject and at > 0  # "gate 2"
            dates_change = claim.roles & cues.CHANGING and term.after in ("in", "on")  # "moved in May"
            if term not in own or term.kind not in _MEASURES or names_subject or dates_change:
                continue
            if term.kind != "number":
                found["date" if term.kind == "day" else term.kind] = ""
            elif at and phrase[at - 1] in own:
                found[f"number of {phrase[at - 1].key}"] = ""  # "room 7" is no other length or price
            else:
                unit = phrase[at + 1].key if at + 1 < len(phrase) else ""
                found["number"] = "time" if unit in cues.DURATIONS else unit
    return found


def _other_measure(old: Claim, new: Claim) -> bool:
    """Whether the same subject has another time, number, address or state."""
    was, now = _measures(old, new), _measures(new, old)
    if not any(was[kind] == now[kind] or not (was[kind] and now[kind]) for kind in was.keys() & now.keys()):
        return False
    if old.keys.isdisjoint(new.keys) or not _same_subject(old, new):
        return False
    gone, added = (
        [term for term in _only_in(*pair) if term.kind not in _MEASURES and term.key not in cues.UNITS]
        for pair in ((old, new), (new, old))
    )
    if new.says("extended", "shortened") and (old.verbs - new.keys) & cues.STARTING:
        return False
    if new.roles & cues.CHANGING:
        if old.announces and any(term.after in ("in", "on") for term in _only_in(old, new)):
            return False  # a dated change stays true of its date
        return not (_phrases(gone) and _phrases(added)) and all(t.after not in _CIRCUMSTANCES for t in added)
    if added or len(was.keys() & now.keys()) > 1 or _one_of_several(old, new):
        return False  # another time on another day may be another occasion
    if new.announces:
        return len(gone) <= 1
    return not gone and len(_phrases(_only_in(old, new))) == 1 and old.shape == new.shape


def _one_of_several(old: Claim, new: Claim) -> bool:
    """Whether the older's value is like "open on Sundays", or is a number that names a thing: "on error 503"."""
    own, several = _only_in(old, new), bool(old.predicate & cues.MANY)
    if several and any(term.kind in ("day", "date", "address") for term in own):
        return True
    return any(
        several or bool(old.verbs and first.after and first.key not in cues.ATTRIBUTES)
        for first, second in pairwise(old.terms)
        if second in own and second.kind == "number" and first.phrase == second.phrase
    )


def _swapped(old: Claim, new: Claim) -> tuple[list[Term], list[Term]] | None:
    """The old phrase and the new, if the two differ in one phrase and that is no measure."""
    was, now = _phrases(_only_in(old, new)), _phrases(_only_in(new, old))
    if len(was) != 1 or len(now) != 1 or any(term.kind in _MEASURES for term in (*was[0], *now[0])):
        return None
    return None if old.says("and", "or") else (was[0], now[0])


def _other_holder(old: Claim, new: Claim) -> bool:
    """Whether someone else has the one post or thing."""
    if not (swap := _swapped(old, new)) or old.keys.isdisjoint(new.keys) or old.says("a", "an"):
        return False
    was, now = swap
    if "hands" in new.roles:
        return was[0].subject or (was[0].kind == "name" and bool(old.keys & cues.HELD))
    return was[0].subject and now[0].subject and bool(old.keys & new.keys & cues.HELD)


def _other_value(old: Claim, new: Claim) -> bool:
    """Whether the same subject has another name, place or tool, where it can have only one."""
    if not (swap := _swapped(old, new)) or not _same_subject(old, new) or new.former or new.verbs - old.keys:
        return False
    was, now = swap
    if was[0].subject or now[0].subject or (not old.subject and old.says("i") != new.says("i")):
        return False
    named = all(any(term.kind == "name" for term in phrase) for phrase in swap)
    if not new.roles & cues.CHANGING:
        parallel = was[0].after == now[0].after and old.verbs <= new.keys and not old.keys.isdisjoint(new.keys)
        return parallel and ("corrects" in new.roles or _single_valued(old, was, named))
    if now[0].after not in ("to", "into", "in", ""):
        return False
    if new.says(*cues.RENAMING):
        return bool(old.keys & cues.NAMED)
    if new.says(*cues.REWRITING):
        return bool(old.verbs & cues.WRITTEN)
    if new.says(*cues.MOVING):
        placed = old.verbs <= cues.PLACED or (named and old.verbs == {"run"})
        return placed and was[0].after in ("in", "at", "on") and now[0].after != ""
    unaffected = old.predicate & (cues.MANY | cues.HELD | cues.WRITTEN)
    return named and not unaffected and not old.keys.isdisjoint(new.keys)


def _single_valued(old: Claim, value: Sequence[Term], named: bool) -> bool:
    """Whether the wording leaves room for only one value. Most do not: "works on Linux", "has a dog"."""
    preposition = value[0].after
    if any((verb, preposition) in cues.ONE_OBJECT for verb in old.verbs):
        return named
    if old.predicate & cues.MANY or old.says("a", "an", "can", "may"):
        return False
    if old.verbs:
        return named and old.says("is", "are") and preposition in ("by", "with", "through")
    if preposition == "is":
        return bool(old.subject & cues.ATTRIBUTES) or (named and old.says("the", "my", "our"))
    return named and preposition in ("at", "in") and old.says("is") and len(old.predicate) == len(value)


def _reversed(old: Claim, new: Claim) -> bool:
    """As "I prefer B to A" reverses "I prefer A to B"."""
    rejected = [{term.key for term in claim.terms if term.after in ("to", "over")} for claim in (old, new)]
    return "prefer" in old.keys and old.keys == new.keys and rejected[0] != rejected[1]
