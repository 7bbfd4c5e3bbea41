"""A sentence reduced to what the correction check compares: its terms, polarity and cues.

The cues are English, so a sentence in another language never announces a change.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

from cashew.english import cues
from cashew.text.dates import MONTH, MONTHS, NUMBERS, WEEKDAYS
from cashew.text.sentences import sentences
from cashew.text.words import STOP, expand_contractions, is_chatter, stem

_DECIDED_THAT = re.compile(r"^(?:we|i)(?: have)? (?:decided|agreed) that ", re.I)
MAX_SENTENCES = 6
MAX_CHARS = 300
QUANTITIES = frozenset(("time", "date", "day", "number", "frequency"))

_TOKEN = re.compile(
    r"(?P<time>\d\d?:\d\d(?: ?[ap]m)?|\d\d?(?:\.\d\d)? ?[ap]m\b)"
    rf"|(?P<date>\d{{4}}-\d\d-\d\d|\d\d?(?:st|nd|rd|th)? (?:of )?(?i:{MONTH})\b(?: \d{{4}})?|\d\d?(?:st|nd|rd|th)\b"
    rf"|(?=[A-Za-z]+ \d)(?i:{MONTH}) \d\d?(?:st|nd|rd|th)?\b(?:,? \d{{4}})?|[qQ][1-4]\b)"
    r"|(?P<number>(?<![\w-])[-v$£€]?\d+(?:[.,]\d+)*(?:%|[A-Za-z]{1,3}\b|\b))"
    r"|(?P<ticket>[A-Za-z]+-\d+\b|#\d+)|(?P<address>[\w-]+(?:[./@:][\w-]+)+|#[\w-]+)"
    r"|(?P<word>\w+[+#]*)|(?P<mark>[,;:(—–])"
)
_KINDS = {
    **dict.fromkeys(["noon", "midnight"], "time"),
    **dict.fromkeys(set(MONTHS) - {"may"}, "date"),
    **dict.fromkeys([*WEEKDAYS, *(f"{day}s" for day in WEEKDAYS)], "day"),
    **dict.fromkeys([*NUMBERS, *"once twice fifteen twenty thirty forty fifty sixty ninety".split()], "number"),
    **dict.fromkeys(cues.FREQUENCIES, "frequency"),
}
_PREPOSITIONS = frozenset(
    "in on at to for from with by of into onto through via over under above below until as than per after "
    "before during".split()
)
_COPULAS = frozenset("is are am was were be been".split())
_AUXILIARIES = _COPULAS | frozenset("has have had do does did will must can may should we".split())
_NEGATIONS = frozenset("not no never nobody avoid".split())
_FUNCTION_WORDS = STOP | _PREPOSITIONS | _AUXILIARIES | _NEGATIONS
_PAST = frozenset(
    "was were had did hit went took broke met ran saw gave got came won lost bought sold paid made".split()
)
_PARTICIPLE_ENDINGS = ("ed", "en", "ing", "lt", "pt", "ld", "sent")
_REASON = re.compile(
    r"(?<=\w)(?:,? (?:because|due to|so that|thanks to|now that)|,? since|, as|, after|, which) .*"
)
_FROM_WHEN = re.compile(
    r"^(?:As of|Since|Starting|Effective) (?:[\w.]+ ){0,4}[\w.]+(?=,)|^Update:"
    r"|\b(?i:as of|starting|effective) (?:from )?(?:(?:next|this) \w+|today|tomorrow|immediately)\b"
)
_LINK_TARGET = re.compile(r"(?<=\])\([^()\s]*\)")
_WHEN = re.compile(r"^(?i:no|nope|yes|ok|okay)[,.!] |\b(?:over the|last|this) (?:week|weekend|month|night)\b(?!')")


class Term(NamedTuple):
    """A word or value that carries meaning."""

    key: str  # its stem
    kind: str  # one of QUANTITIES, a group of `cues.STATES`, or ticket, address, name, verb or word
    after: str  # the preposition, "is" or "and" that introduces its phrase
    phrase: int  # phrases and clauses are numbered from the left
    clause: int
    subject: bool  # it comes before the verb


@dataclass(frozen=True)
class Claim:
    terms: tuple[Term, ...]
    former: tuple[Term, ...]  # what it gives as replaced: "instead of X", "moved from X"
    denied: tuple[Term, ...]  # the terms of its clauses that are negated or ended
    roles: frozenset[str]  # of the cues in it
    words: frozenset[str]
    past: bool

    @cached_property
    def keys(self) -> set[str]:
        return {term.key for term in self.terms}

    @cached_property
    def subject(self) -> set[str]:
        return {term.key for term in self.terms if term.subject}

    @cached_property
    def predicate(self) -> set[str]:
        return {term.key for term in self.terms if not term.subject}

    @cached_property
    def verbs(self) -> set[str]:
        return {term.key for term in self.terms if term.kind == "verb"}

    @property
    def shape(self) -> list[str]:
        return [term.after for term in self.terms]

    @cached_property
    def announces(self) -> bool:
        return bool(self.roles & cues.ANNOUNCING)

    def says(self, *words: str) -> bool:
        return not self.words.isdisjoint(words)


@lru_cache(maxsize=8192)
def claims(text: str) -> tuple[tuple[Claim, ...], bool]:
    """The claims of a text, and whether it says nothing but that one."""
    said = [sentence for sentence in sentences(text) if not is_chatter(sentence)]
    parsed = (_claim(s) for s in said[:MAX_SENTENCES] if len(s) <= MAX_CHARS and not s.endswith("?"))
    usable = tuple(claim for claim in parsed if claim.terms)
    return usable, len(said) == len(usable) == 1


def _cue_at(words: list[str], at: int) -> tuple[str, int]:
    """The role of the cue that starts here, and how many words it takes."""
    word = words[at]
    if word not in cues.OPENING and word not in cues.CHANGES_TO:
        return "", 1
    before, rest = words[max(at - 2, 0) : at], words[at + 1 :]
    if "to" in rest and word in cues.CHANGES_TO and (word.endswith("ing") or _COPULAS.isdisjoint(before)):
        return "changes", 1
    if word in ("stop", "stopped") and not "".join(rest[:1]).endswith("ing"):
        return "", 1  # only "stop doing" ends a state of things
    for length in range(min(cues.LONGEST, len(words) - at), 0, -1):
        if role := cues.ROLES.get(tuple(words[at : at + length])):
            habit = before[-1:] in (["is"], ["are"]) and role in cues.CHANGING and rest[:1] != ["to"]
            habit |= word == "used" and not _COPULAS.isdisjoint(before)
            return ("", 1) if habit else (role, length)  # "logs are moved nightly" tells of no change
    return "", 1


def _tokens(sentence: str) -> Iterator[tuple[str, str]]:
    """Each token with its kind. A cue is one token, and its role is its kind."""
    text = expand_contractions(_LINK_TARGET.sub("", sentence)).replace("'s now ", " is now ").replace("'s ", " ")
    text = _WHEN.sub("", _REASON.sub("", _FROM_WHEN.sub("from now on", text)))
    found = [(match[0], match.lastgroup or "") for match in _TOKEN.finditer(text)]
    words, at = [token.lower() for token, _ in found], 0
    while at < len(found):
        role, length = _cue_at(words, at)
        yield (" ".join(words[at : at + length]), f"cue:{role}") if role else found[at]
        at += length


class _Reading:
    """One pass over a sentence's tokens, which gives each term its phrase, clause and part."""

    def __init__(self, tokens: list[tuple[str, str]]) -> None:
        self.tokens, self.words = tokens, ["", *(token.lower() for token, _ in tokens), ""]
        self.terms: list[Term] = []
        self.former: list[Term] = []
        self.roles: set[str] = set()
        self.denied_clauses: set[int] = set()
        self.after, self.phrase, self.clause = "", 0, 0
        self.in_subject, self.in_former = True, False
        for at, (token, kind) in enumerate(tokens):
            word, following = self.words[at + 1 : at + 3]
            if kind == "mark":
                self._new_phrase(ends_subject=bool(self.terms))
                self.clause += 1
                self.in_former = following == "not" or (word == "(" and following == "was")
            elif kind.startswith("cue:"):
                self._cue(at, kind.removeprefix("cue:"), following)
            elif kind == "word" and word in _FUNCTION_WORDS and not (token in ("A", "May") and at):
                self._function_word(word)
            else:
                self._term(at, token, kind)
        if self.terms and self.terms[-1].subject:  # a note with no verb ends in its value: "Rent 850"
            self.terms[-1] = self.terms[-1]._replace(subject=False, phrase=self.phrase + 1)

    def _new_phrase(self, after: str = "", *, ends_subject: bool = True) -> None:
        self.after, self.phrase = after, self.phrase + 1
        if ends_subject:
            self.in_subject = False

    def _cue(self, at: int, role: str, following: str) -> None:
        before = self.words[: at + 1]
        if (role in cues.CHANGING and not cues.UNDONE.isdisjoint(before[-6:])) or (
            before[-1] in ("not", "never") and self.words[at + 1] not in ("anymore", "any more", "any longer")
        ):
            role = "hedges"
        self.roles.add(role)
        if role == "ends":
            self.denied_clauses.add(self.clause)
        if self.in_subject and role == "changes" and following in ("the", "my", "our"):
            self.terms.clear()  # who changed it is beside the point
        self.in_former = role == "former" or (role == "replaces" and following not in _PREPOSITIONS)
        self._new_phrase(
            self.after if role == "now" else "", ends_subject=bool(self.terms) or role in cues.CHANGING
        )

    def _function_word(self, word: str) -> None:
        if word in _NEGATIONS and not self.in_former:
            self.denied_clauses.add(self.clause)
        if word in ("and", "but", "so") and (self.denied_clauses or self.in_former):
            self.clause += 1
        if word in _PREPOSITIONS or word in ("and", "or", "but"):
            self._new_phrase(word, ends_subject=False)
            self.in_former = (word == "from" and bool(self.roles & cues.CHANGING)) or (
                self.in_former and word == "of"
            )
        elif word in _AUXILIARIES or word == "i":
            self._new_phrase("is" if word in _COPULAS else "")

    def _term(self, at: int, token: str, kind: str) -> None:
        word = token.lower()
        if kind == "word":
            kind = self._word_kind(at, token)
        if kind == "verb":
            self._new_phrase("is" if self.after == "is" else "")
        term = Term(_key(word, kind), kind, self.after, self.phrase, self.clause, self.in_subject)
        if term.key not in cues.LIGHT:
            (self.former if self.in_former else self.terms).append(term)
        if kind == "verb":
            self._new_phrase()

    def _word_kind(self, at: int, token: str) -> str:
        before, word = self.words[at : at + 2]
        if word in _KINDS or token == "May":
            return _KINDS.get(word, "date")
        if word in cues.ORDINALS and before == "the":
            return "number"
        if word in cues.STATES and not self.in_subject:
            return cues.STATES[word]
        if at and not token.islower():
            return "name"
        return "verb" if self._is_verb(at) else "word"

    def _is_verb(self, at: int) -> bool:
        before, word, following = self.words[at : at + 3]
        if not self.in_subject:
            if self.after == "is" and not word.endswith(_PARTICIPLE_ENDINGS):
                return False
            return before in _AUXILIARIES or before in ("i", "now", "not", "no longer")
        if following == "now" or not _AUXILIARIES.isdisjoint(self.words[at + 2 : -2]):
            return False  # the verb is still to come, so a word in -s is a plural
        if word in ("use", "uses"):
            return True
        inflected = word.endswith(("s", "ed")) and not word.endswith(("ss", "us"))
        return bool(self.terms) and before not in _FUNCTION_WORDS and (inflected or word in cues.VERBS)


def _claim(sentence: str) -> Claim:
    read = _Reading(list(_tokens(_DECIDED_THAT.sub("", sentence))))
    verbs = {term.key for term in read.terms if term.kind == "verb" and term.after != "is"}
    past = any(word in _PAST or (word.endswith("ed") and stem(word) in verbs) for word in read.words)
    denied = tuple(term for term in read.terms if term.clause in read.denied_clauses)
    roles = read.roles | {"former"} if read.former else read.roles
    return Claim(tuple(read.terms), tuple(read.former), denied, frozenset(roles), frozenset(read.words), past)


def _key(word: str, kind: str) -> str:
    if word in NUMBERS:
        return str(NUMBERS.index(word))
    if kind == "frequency" or (word in cues.ORDINALS and kind == "number"):
        return f"#{word}"  # a value, though its stem is a unit
    if kind == "day":
        return word.removesuffix("s")
    return stem(word) if word.isalpha() else word.replace(",", "").lstrip("0") or "0"
