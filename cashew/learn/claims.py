"""A sentence reduced to what the same-fact and correction checks compare: its terms, polarity and cues.

The rules know English. A sentence in another language gives a claim without cues, so it never hides anything.
"""

import re
from dataclasses import dataclass
from functools import lru_cache

from cashew.text.dates import MONTH, MONTHS, NUMBERS, WEEKDAYS
from cashew.text.sentences import sentences
from cashew.text.words import STOP, expand_contractions, is_chatter, stem

MAX_SENTENCES = 6
MAX_CHARS = 400


def _any(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{pattern})\b", re.I)


_CHANGE = (
    r"(?:mov|switch|chang|migrat|postpon|reschedul|rais|lower|increas|reduc|decreas|bump|upgrad|downgrad|renam|updat"
    r"|extend|shorten|delay|shift|relocat|transferr|reassign|replac|swapp|revis|correct|slipp)ed"
    r"|(?:mov|switch|chang|migrat)ing(?= to)|replaces|pushed (?:back|out)|brought forward|went (?:up|down)"
    r"|(?:cut|dropped|grew|rose|fell)(?= (?:to|from))|(?:took|taken|takes) over"
)
_CHANGE_VERB = _any(_CHANGE)
_ADVERB = (
    r"from now on|going forward|no longer|any ?more|now|nowadays|these days|changed (?:my|our) minds?|after all"
    r"|instead(?! of)|^(?:correction|update|actually|scratch that)|new(?= \w+(?: \w+)? (?:is|are))"
    r"|stopped(?= \w+ing)|(?:is|was|been|got) cancell?ed"
)
CUE = _any(
    rf"{_ADVERB}|instead of|as of|^starting|^effective|(?:{_CHANGE})(?=.*\b(?:to|from|with|by|until|as)\b)"
    r"|replace[sd]|(?:took|taken) over"
)
_FILLER = _any(
    rf"(?!(?:is|was|been|got) cancel)(?:{_ADVERB})|(?:as of|starting|effective|since) (?:from |next |last "
    r")?\w+(?: \d+)?"
    r"|(?:last|this) (?:week|month|year|night)(?!')|yesterday|today|recently|currently|officially|finally|still"
)
_ASIDE = re.compile(r"(?:,? (?:because|due to|owing to|so that)|, (?:as|since|so|after|which)) .*", re.I)
_FORMER = re.compile(
    r"(?:instead of|rather than|, not|\(was) ([^,;()]+)|\breplaced (?!by|with)(.+?) with\b|\breplaces "
    r"(.+?)(?= as | for |$)",
    re.I,
)
_FROM = re.compile(r"\bfrom (?!now\b)(.+?)(?= to |$)", re.I)
_NEGATION = _any(r"not|no|never|nobody|neither|stopped(?= \w+ing)")
_UNSETTLED = _any(
    r"if|maybe|perhaps|might|could|would|whether|unless|consider\w*|propos\w+|suggest\w*|wonder\w*|thinking"
    r"|wish|should be \w+ed|(?:wants?|plans?|hopes?) to"
)
_ADDITIVE = _any(r"also|too|as well|in addition|another|additionally|both|second")
_PAST = _any(
    r"was|were|had|did|went|took|broke|met|ran|saw|gave|got|came|won|lost|left|bought|sold|paid|spent|made|ate|flew|wrote"
    r"|(?<!is )(?<!are )(?<!not )(?<!be )(?<!been )[a-z]+[^e]ed(?= (?:at|on|an?|the|\d))"
)
_TOKEN = re.compile(
    r"(?P<time>\b\d\d?:\d\d(?: ?[ap]m)?|\b\d\d? ?[ap]m\b|\bnoon\b|\bmidnight\b)"
    rf"|(?P<date>\b\d{{4}}-\d\d-\d\d|\b\d\d?(?:st|nd|rd|th)? (?:of )?(?:{MONTH})\b(?: \d{{4}})?"
    rf"|\b(?:{MONTH}) \d\d?(?:st|nd|rd|th)?\b(?:,? \d{{4}})?|\bq[1-4]\b"
    rf"|\b(?:{'|'.join(m for m in MONTHS if m != 'may')})\b|(?<=in |to )may\b|\b(?:{'|'.join(WEEKDAYS)})s?\b)"
    rf"|(?P<number>(?<![\w-])[-v]?\d+(?:[.,]\d+)*(?:%|[a-z]{{1,3}}\b|\b)|\b(?:{'|'.join(NUMBERS)}|twenty|thirty|once|twice)\b)"
    r"|(?P<name>[\w#@]+(?:[-./_@:]\w+)*[./_@]\w+|\w+-\d+\b|\w+[+#]+)|(?P<word>\w+)",
    re.I,
)
PREPOSITIONS = frozenset(
    "in on at to for from with by of into through via over under above below until as than per".split()
)
_COPULAS = frozenset("is are am was were be been".split())
_AUXILIARIES = _COPULAS | frozenset("has have had do does did will must can should i we".split())
# Verbs and nouns that carry little: one statement may use them where the other does not.
LIGHT = frozenset(
    map(
        stem,
        "use run go goes send sent live work set host store keep kept held hold locate location start "
        "happen take place "
        "schedule plan base out up back last make".split(),
    )
)
_FUNCTION_WORDS = STOP | PREPOSITIONS | {"never", "longer"}
# Common verbs, which after a plural subject have no ending to tell them by.
_VERBS = frozenset(
    "use run go make take last need cost get expire start end begin happen meet live work require open close send "
    "return include support listen stay arrive come hold keep allow accept read write ship pay".split()
)
_IN_CHARGE = frozenset(map(stem, "own owner manage maintain responsible handle".split()))
_OPENING_ANSWER = re.compile(r"^(?:no|nope|yes|ok|okay)[,.!] ", re.I)
_STATUS = frozenset(
    "enabled disabled cancelled canceled blocked unblocked open closed done finished resolved fixed broken "
    "active inactive "
    "deprecated approved rejected allowed forbidden optional required mandatory public private "
    "paused pending off".split()
)


@dataclass(frozen=True)
class Term:
    key: str
    kind: str  # time, date, number, name, status, word or verb
    after: str  # the preposition, "is" or "and" that introduces its phrase
    phrase: int
    subject: bool


@dataclass(frozen=True)
class Claim:
    terms: tuple[Term, ...]
    former: frozenset[str]  # what it says has been replaced
    negated: bool
    cue: bool  # it announces a change
    change_verb: bool  # its verb is the change itself, so it does not repeat the old verb
    additive: bool
    past: bool
    personal: bool
    indefinite: bool  # about "a dog", which anyone may have
    defining: bool  # "X is the ...", which one thing at a time can be

    @property
    def keys(self) -> list[str]:
        return [term.key for term in self.terms]


@lru_cache(maxsize=4096)
def claims(text: str) -> tuple[tuple[Claim, ...], bool]:
    """The claims of a text, and whether it says nothing but that one."""
    said = [sentence for sentence in sentences(text) if not is_chatter(sentence)]
    usable = [
        s for s in said[:MAX_SENTENCES] if len(s) <= MAX_CHARS and not s.endswith("?") and not _UNSETTLED.search(s)
    ]
    return tuple(map(_claim, usable)), len(said) == len(usable) == 1


def _claim(sentence: str) -> Claim:
    text = _ASIDE.sub("", _OPENING_ANSWER.sub("", expand_contractions(sentence).rstrip(".!")))
    cue, negated = bool(CUE.search(text)), bool(_NEGATION.search(_FORMER.sub("", text)))
    text = _FILLER.sub("", text)
    change_verb = cue and bool(_CHANGE_VERB.search(text))
    former = [part for match in _FORMER.findall(text) for part in match]
    text = _FORMER.sub(lambda match: "to " if match[2] else "is " if match[3] else "", text)
    if change_verb:
        former += _FROM.findall(text)
        text = re.sub(r"\b(?:took|taken|takes) over\b", "owns", _FROM.sub("", text))
        text = _CHANGE_VERB.sub("has", re.sub(r"\b(?:moved|relocated) to\b", "lives to", text))
    terms = _terms(text)
    # "Will be moved to Friday" changes a schedule today; "will be moved to Paris" changes nothing yet.
    cue &= not re.search(r"\bwill\b|going to", text) or any(term.kind in ("time", "date") for term in terms)
    return Claim(
        terms=terms,
        former=frozenset(term.key for term in _terms(" ".join(former))),
        negated=negated,
        cue=cue or any(former),
        change_verb=change_verb,
        additive=bool(_ADDITIVE.search(re.sub(r"(?:per|a|\d) second", "", text))),
        past=not cue and bool(_PAST.search(text)) and any(term.kind == "date" for term in terms),
        personal=bool(re.search(r"\b(?:i|my|me)\b", text, re.I)),
        indefinite=bool(re.search(r" an? ", text)),
        defining=bool(re.search(r"\bis +(?:the|my|our)\b", text)),
    )


def _terms(text: str) -> tuple[Term, ...]:
    tokens = [(match[0], match.lastgroup or "") for match in _TOKEN.finditer(text)]
    lowered = ["", *(token.lower() for token, _ in tokens), ""]
    terms: list[Term] = []
    after, phrase, subject = "", 0, True
    for at, (token, kind) in enumerate(tokens):
        before, word, following = lowered[at : at + 3]
        if kind == "word" and word in _FUNCTION_WORDS and not (token == "A" and at):
            if word in PREPOSITIONS or word in _AUXILIARIES or word in ("and", "or"):
                after, phrase = "is" if word in _COPULAS else "" if word in _AUXILIARIES else word, phrase + 1
            subject &= word not in _AUXILIARIES
            continue
        if kind == "word":
            kind = _word_kind(token, before, following, in_subject=subject and bool(terms))
        if kind == "verb":
            after, phrase, subject = "", phrase + 1, False
        terms.append(Term(_key(word), kind, after, phrase, subject))
        phrase += kind == "verb"
    return tuple(terms)


def _key(word: str) -> str:
    if word in NUMBERS:
        return str(NUMBERS.index(word))
    if word.isalpha():
        return "own" if stem(word) in _IN_CHARGE else stem(word)
    return word.replace(",", "").lstrip("0") or "0"


def _word_kind(token: str, before: str, following: str, *, in_subject: bool) -> str:
    word = token.lower()
    if word in _STATUS and before and not in_subject:
        return "status"
    if not token.islower():
        return "name"
    if before in _COPULAS or before == "not":
        irregular = word.endswith(("t", "le", "ue", "ic")) and following in PREPOSITIONS
        return "verb" if irregular or word in _VERBS or word.endswith(("ed", "en", "ing")) else "word"
    inflected = word.endswith(("s", "ed")) and not word.endswith("ss") and following not in _VERBS
    finite = (
        in_subject and following not in _AUXILIARIES and (inflected or (word in _VERBS and before.endswith("s")))
    )
    return "verb" if finite or before in ("i", "we") else "word"
