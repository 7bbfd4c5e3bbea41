"""A sentence reduced to what the correction check compares: its terms, polarity and cues.

The cues are English. A sentence in another language gives a claim without any, so it never hides anything.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise, takewhile
from typing import NamedTuple

from cashew.learn import cues
from cashew.text.dates import MONTH, MONTHS, NUMBERS, WEEKDAYS
from cashew.text.sentences import sentences
from cashew.text.words import STOP, expand_contractions, is_chatter, stem

MAX_SENTENCES = 6
MAX_CHARS = 400
QUANTITIES = ("time", "date", "day", "number")

_TOKEN = re.compile(
    r"(?P<time>\d\d?:\d\d(?: ?[ap]m)?|\d\d?(?:\.\d\d)? ?[ap]m\b)"
    rf"|(?P<date>\d{{4}}-\d\d-\d\d|\d\d?(?:st|nd|rd|th)? (?:of )?(?i:{MONTH})\b(?: \d{{4}})?|\d\d?(?:st|nd|rd|th)\b"
    rf"|(?=[A-Za-z]+ \d)(?i:{MONTH}) \d\d?(?:st|nd|rd|th)?\b(?:,? \d{{4}})?|[qQ][1-4]\b)"
    r"|(?P<number>(?<![\w-])[-v$£€]?\d+(?:[.,]\d+)*(?:%|[A-Za-z]{1,3}\b|\b))"
    r"|(?P<address>[\w-]+(?:[./@:][\w-]+)+|#[\w-]+)|(?P<name>\w+-\d+\b|\w+[+#]+)|(?P<word>\w+)|(?P<mark>[,;:(—–])"
)
_TICKET = re.compile(r"[a-z]+-\d+|#\d+")
_KINDS = {
    **dict.fromkeys(["noon", "midnight"], "time"),
    **dict.fromkeys(set(MONTHS) - {"may"}, "date"),
    **dict.fromkeys([*WEEKDAYS, *(f"{day}s" for day in WEEKDAYS)], "day"),
    **dict.fromkeys([*NUMBERS, *cues.FREQUENCIES, *"fifteen twenty thirty forty fifty hundred".split()], "number"),
}
_PREPOSITIONS = frozenset(
    "in on at to for from with by of into onto through via over under above below until as than per "
    "after before".split()
)
_COPULAS = frozenset("is are am was were be been".split())
_AUXILIARIES = _COPULAS | frozenset("has have had do does did will must can may should i we".split())
_NEGATIONS = frozenset("not no never nobody neither".split())
_FUNCTION_WORDS = STOP | _PREPOSITIONS | _AUXILIARIES | _NEGATIONS
_PAST = frozenset(
    "was were had did went took broke met ran saw gave got came won lost bought sold paid made".split()
)
_CLAUSE_ENDS = frozenset([*",;:(—–", "and", "but", "so"])
_REPLACING = ("replace", "supersede", "succeed", "swapped", "traded", "ditched", "dropped")
_DONE_TO = ("changes", "swaps", "reschedules", "resizes")
_RENEWABLE = frozenset("address url name venue owner date deadline".split())
_REASONS = frozenset("as since after which following given".split())
_PARTICIPLES = frozenset("written taken given chosen driven hidden frozen seen overseen spoken".split())
_FROM_WHEN = re.compile(
    r"^(?:As of|Since|Starting|Effective) (?:[\w.]+ ){0,4}[\w.]+(?=,)"
    r"|(?:^Starting|^Effective|\b[aA]s of) (?:from |on |in )?(?:next |last |this )?(?:\d\d? )?\w+(?: \d\d?\b)?"
    r"|\b(?:starting|effective) (?:from )?(?:(?:next|this) \w+|today|tomorrow|immediately)\b"
)
_WHEN = re.compile(r"\bover the weekend\b|\b(?:last|this|next) (?:week|month|night|morning)\b(?!')")
_WHEN_CHANGED = re.compile(
    r" (?:(?:a few|\w+) (?:day|week|month)s? ago|last (?:quarter|sprint|weekend)"
    r"|over the (?:summer|winter)|at the weekend)\W*$"
)
_EVERY = {"hour": "hourly", "night": "nightly", "day": "daily", "week": "weekly", "month": "monthly"}
_EVERY_UNIT = re.compile(rf"\bevery ({'|'.join(_EVERY)})\b")


class Term(NamedTuple):
    key: str
    kind: str  # one of QUANTITIES, or address, name, status, verb or word
    after: str  # the preposition, "is" or "and" that introduces its phrase
    phrase: int
    subject: bool
    former: bool  # the sentence gives it as what has been replaced
    aside: bool  # it stands in an explanation


@dataclass(frozen=True)
class Claim:
    terms: tuple[Term, ...]
    roles: frozenset[str]  # of the cues in it
    words: frozenset[str]
    owners: frozenset[str]  # the keys of words that end in 's
    negated: bool
    past: bool

    @property
    def announces(self) -> bool:
        """ "Will be moved to Friday" changes a schedule today; "will be moved to Paris" changes nothing yet."""
        future = "will" in self.words and "now" not in self.roles
        return bool(self.roles & cues.ANNOUNCING) and not (future and not self.has("time", "date", "day"))

    @property
    def unsettled(self) -> bool:
        return "hedges" in self.roles or ("should" in self.words and bool(self.roles.intersection(cues.VERB_ROLES)))

    @property
    def ticket(self) -> str | None:
        """The id, such as OPS-12, that the claim is about."""
        return next((term.key for term in self.terms if term.subject and _TICKET.fullmatch(term.key)), None)

    @property
    def personal(self) -> bool:
        return self.says("i", "my", "me")

    def says(self, *words: str) -> bool:
        return not self.words.isdisjoint(words)

    def has(self, *kinds: str) -> bool:
        return any(term.kind in kinds for term in self.terms)


@lru_cache(maxsize=4096)
def claims(text: str) -> tuple[tuple[Claim, ...], bool]:
    """The claims of a text, and whether it says nothing but that one."""
    said = [sentence for sentence in sentences(text) if not is_chatter(sentence)]
    parsed = (_claim(s) for s in said[:MAX_SENTENCES] if len(s) <= MAX_CHARS and not s.endswith("?"))
    usable = tuple(claim for claim in parsed if claim.terms and not claim.unsettled)
    return usable, len(said) == len(usable) == 1


def _cue_at(words: list[str], at: int) -> tuple[str, int]:
    """The role of the cue that starts here, and how many words it takes."""
    word, before = words[at], words[at - 1] if at else ""
    if word in cues.COMPLETED and (before not in ("is", "are", "be", "now") or word.endswith("ing")):
        role, partners = cues.COMPLETED[word]
        if not partners.isdisjoint(words[at + 1 : at + 11]):
            return role, 1
    for length in range(cues.LONGEST if word in cues.OPENERS else 0, 0, -1):
        if role := cues.ROLES.get(tuple(words[at : at + length]), ""):
            habit = (
                before in ("is", "are", "be") and role in (*cues.VERB_ROLES, "former") and "to" not in words[at:]
            )
            lead = words[max(at - 2, 0) if word == "used" else max(at - 1, 0) : at]  # "are never used to train"
            if not (habit or (role == "former" and not _COPULAS.isdisjoint(lead))):
                return role, min(length, len(words) - at)
    if (word in ("starting", "since") and not at) or (word == "update" and words[at + 1 : at + 2] == [":"]):
        return "now", 1
    if word == "stop" and not at and words[1:2] and words[1].endswith("ing"):
        return "ends", 1
    if word == "scratch" and not at and "," in words[2:5]:
        return "now", 1
    if word == "actually" and (not at or before == "is"):
        return "now", 1
    renewed = words[max(at - 2, 0) : at] in (["is", "my"], ["is", "our"], ["is", "the"]) or (
        words[max(at - 2, 0) : at] == ["has", "a"] and not _RENEWABLE.isdisjoint(words[at + 1 : at + 2])
    )
    if word == "new" and (renewed or "is" in words[at + 2 : at + 7]):
        return "now", 1
    return "", 1


def _tokens(sentence: str) -> Iterator[tuple[str, str]]:
    """Each token with its kind. A cue is one token, and its role is its kind."""
    text = expand_contractions(sentence).replace("'s now ", " is now ").replace("'s ", " ")
    text = _WHEN.sub("", _FROM_WHEN.sub("from now on", text))
    text = _EVERY_UNIT.sub(lambda match: _EVERY[match[1]], text)
    if _WHEN_CHANGED.search(text) and cues.may_announce(text.lower().split()):
        text = _WHEN_CHANGED.sub("", text)
    found = [(match[0], match.lastgroup or "") for match in _TOKEN.finditer(text)]
    words, at = [token.lower() for token, _ in found], 0
    while at < len(found):
        role, length = _cue_at(words, at)
        yield (" ".join(words[at : at + length]), role) if role else found[at]
        at += length


class _Reading:
    """One pass over a sentence's tokens, from left to right."""

    def __init__(self, tokens: list[tuple[str, str]]) -> None:
        self.tokens, self.words = tokens, ["", *(token.lower() for token, _ in tokens), ""]
        self.terms: list[Term] = []
        self.roles: set[str] = set()
        self.after, self.phrase = "", 0
        self.subject, self.former, self.aside, self.negated = True, False, False, False
        for at, (token, kind) in enumerate(tokens):
            word, following = self.words[at + 1 : at + 3]
            if kind == "mark":
                self._mark(at, word, following)
            elif kind in cues.ROLE_NAMES:
                self._cue(at, kind, word, following)
            elif word == "i" and not self.terms and following not in cues.OPENERS - {"moved", "now", "no"}:
                self.terms.append(Term("i", "name", "", self.phrase, True, False, False))
                self._new_phrase(self.after, subject=False)
            elif word == "off" and not self.roles.isdisjoint(("changes", "swaps")) and following[:1].isalpha():
                self._new_phrase("from", subject=False)
                self.former = True
            elif kind == "word" and word in _FUNCTION_WORDS and not (token in ("A", "May") and at):
                self._function_word(at, word)
            else:
                self._term(at, token, kind)
        if self.terms and self.terms[-1].subject:  # a note with no verb ends in its value: "Rent 850"
            self.terms[-1] = self.terms[-1]._replace(subject=False, phrase=self.phrase + 1)

    def _new_phrase(self, after: str = "", *, subject: bool = True) -> None:
        self.after, self.phrase, self.subject = after, self.phrase + 1, self.subject and subject

    def _mark(self, at: int, mark: str, following: str) -> None:
        self._new_phrase()
        self.former = following == "not" or (mark == "(" and following == "was")
        last = self.terms[-1].kind if self.terms else ""
        if following == "not" and last in QUANTITIES and last in dict(self.tokens[at + 2 : at + 4]).values():
            self.roles.add("former")  # "is 28 March, not 14 March"
        self.aside = bool(self.terms) and following in _REASONS
        self.subject |= not self.terms

    def _cue(self, at: int, role: str, cue: str, following: str) -> None:
        if not self.aside:
            self.roles.add("hedges" if _undone(role, self.words[: at + 2]) else role)
        self.aside |= role == "explains"
        if self.subject and role in _DONE_TO and following in ("the", "my", "our"):
            self.terms = [term._replace(aside=True) for term in self.terms]  # who did it is beside the point
        self.former = role == "former" or (role == "resizes" and cue.endswith(" from"))
        self.former |= (cue.startswith(_REPLACING) or cue == "scratch") and following not in _PREPOSITIONS
        self._new_phrase(self.after * (role in ("now", "adds")), subject=role == "now" and not self.terms)

    def _function_word(self, at: int, word: str) -> None:
        self.negated |= word in _NEGATIONS and not (self.former or self.aside)
        if word in ("to", "and") and not self.former and _same_quantity(self.tokens[max(at - 1, 0) : at + 2 : 2]):
            return  # a span is one value
        if word in _PREPOSITIONS or word in _AUXILIARIES or word in ("and", "or", "but"):
            after = "is" if word in _COPULAS else "" if word in _AUXILIARIES else word
            self._new_phrase(after, subject=word not in _AUXILIARIES)
            self.former &= word in ("of", "was")
            self.former |= word == "from" and not self.roles.isdisjoint(cues.VERB_ROLES)
            self.former |= word in ("to", "over") and _rejected(self.words[: at + 1])
        elif self.subject and self.terms and word.removesuffix("s") in cues.VERBS:
            self._new_phrase(subject=False)

    def _term(self, at: int, token: str, kind: str) -> None:
        before, word, following = self.words[at : at + 3]
        if kind == "word":
            in_subject = self.subject and bool(self.terms)
            kind = _word_kind(token, before, following, in_subject=in_subject)
            if kind == "verb" and in_subject and word.endswith("s") and _verb_follows(self.tokens[at + 1 :]):
                kind = "word"
        if kind == "verb":
            self._new_phrase(subject=False)
        # "Weekly" and "the second floor" are values, though their stems are units.
        key = f"#{word}" if kind == "number" and word in cues.FREQUENCIES | cues.ORDINALS else _key(word)
        self.terms.append(Term(key, kind, self.after, self.phrase, self.subject, self.former, self.aside))
        self.phrase += kind == "verb"


def _claim(sentence: str) -> Claim:
    read = _Reading(list(_tokens(re.sub(r"^(?:[Nn]o|[Nn]ope|[Yy]es|[Oo][Kk]|[Oo]kay)[,.!] ", "", sentence))))
    past = any(
        word in _PAST or (word.endswith("ed") and before not in _COPULAS) for before, word in pairwise(read.words)
    )
    owners = frozenset(_key(word.lower()) for word in re.findall(r"(\w+)['’]s (?!now )", sentence))
    return Claim(tuple(read.terms), frozenset(read.roles), frozenset(read.words), owners, read.negated, past)


def _undone(role: str, words: list[str]) -> bool:
    """Whether the cue that ends these words tells of a change that has not happened."""
    if words[-2:] == ["not", "now"]:
        return True
    if role not in cues.VERB_ROLES and not (role == "ends" and words[-1].split()[0].endswith("ed")):
        return False
    clause = list(takewhile(lambda word: word not in _CLAUSE_ENDS, reversed(words[:-1])))
    return not cues.UNDONE.isdisjoint(clause)


def _same_quantity(tokens: list[tuple[str, str]]) -> bool:
    return len(tokens) == 2 and tokens[0][1] == tokens[1][1] and tokens[0][1] in ("time", "date")


def _rejected(before: list[str]) -> bool:
    """Whether the words so far are "… prefer A", so that what follows "to" or "over" is what is not wanted."""
    return any(_key(word) == "prefer" and following != "to" for word, following in pairwise(before))


def _verb_follows(tokens: list[tuple[str, str]]) -> bool:
    """Whether the clause's verb is still to come, so that a word in -s before it is a plural."""
    for at, (token, kind) in enumerate(tokens[:4]):
        if token in _AUXILIARIES - {"i", "we"} or kind in cues.VERB_ROLES or (token == "now" and not at):
            return at + 1 < len(tokens)
        if kind == "mark" or token in STOP - _PREPOSITIONS:
            break
    return False


def _key(word: str) -> str:
    if word in NUMBERS:
        return str(NUMBERS.index(word))
    if word in ("favour", "favor", "favours", "favors"):
        return "prefer"
    if word.isalpha():
        return "own" if stem(word) in cues.IN_CHARGE else stem(word)
    return word.replace(",", "").lstrip("0") or "0"


def _word_kind(token: str, before: str, following: str, *, in_subject: bool) -> str:
    word = token.lower()
    if kind := _KINDS.get(word) or (token == "May" and "date"):
        return kind
    if word in cues.ORDINALS and before == "the":
        return "number"
    if word in cues.STATUS and before and not in_subject:
        return "status"
    if not before and word in cues.VERBS and following not in _AUXILIARIES:
        return "verb"  # an order: "Use tabs"
    if not token.islower() and (before or not (word.endswith(("s", "ing", "ion", "ment")) and token.istitle())):
        return "name"
    if before in _COPULAS or before in ("not", "now"):
        irregular = word.endswith(("t", "le", "ue", "ic")) and following in _PREPOSITIONS
        inflected = word.endswith(("ed", "ing")) or (before == "now" and word.endswith("s"))
        return "verb" if irregular or inflected or word in cues.VERBS | _PARTICIPLES else "word"
    if before in _PREPOSITIONS - {"to"}:
        return "word"
    inflected = word.endswith(("s", "ed")) and not word.endswith("ss") and following not in cues.VERBS
    finite = inflected or (word in cues.VERBS and before.endswith("s"))
    return "verb" if (finite and in_subject and following not in _AUXILIARIES) or before in ("i", "we") else "word"
