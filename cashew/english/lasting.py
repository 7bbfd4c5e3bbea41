"""The wordings by which a user shows, unasked, that a sentence is meant to last. When in doubt, it is not."""

import re

from cashew.english.gist import plain_sentences, substance
from cashew.english.remembering import OPENERS
from cashew.text.dates import MONTH, WEEKDAYS
from cashew.text.words import expand_contractions

MAX_CHARS = 320
_PROJECT = r"(?:this|our) (?:repo|repository|project|codebase|code base|monorepo|team)"
_HERE = rf"(?:here|(?:in|for) {_PROJECT})"
_FROM_NOW = (
    r"(?:from now on|going forward|in (?:the )?future|from here on(?: out)?|as a (?:general )?rule"
    r"|next time(?! you will))"
)
_MANNER = (
    r"(?:answers?|repl(?:y|ies)|responses?|explanations?|summaries|commit messages|commits|comments"
    r"|docstrings|prs|pull requests)"
)


def _opening(*patterns: str) -> re.Pattern[str]:
    return re.compile(rf"{OPENERS}(?:{_HERE},? )?(?:{'|'.join(patterns)})", re.I)


_RULE = _opening(
    r"(?:always|never(?! mind)|do not ever) (?!(?:\w+[^e]ed|\w+[^su]s|been|seen|heard|thought|had|got"
    r"|the|an?)\b)\w",
    rf"{_FROM_NOW}\b[,:]? (?!i\b(?! (?:want|would like) you)|we (?:will|may|might|could|can|would)|it\b|there\b"
    r"|this\b)\w|(?:rule|convention|policy): ",
    r"(?:make sure|be sure|ensure) (?:that )?(?:you|to|we) (?:always|never)\b",
    r"(?:you|we) (?:(?:should|must|need to|have to|are to|want to) (?:always|never|not ever)"
    r"|(?:always|never) (?:need|have|want) to)\b",
    r"i (?:always |never )?want you to (?:always|never)\b|i (?:always|never) want\b",
    r"we (?:always|never) (?!\w+ed\b|got|get|had|did|saw|see|have|seem|end|ran|made|said|went)\w",
    r"(?:whenever|any ?time|every time|each time) (?:you|i|we) (?!\w+ed\b)[^,]{3,80}, (?:please |always |never "
    r"|do not )?(?!i\b|it\b|the\b|you\b|we\b|there\b|this\b)\w",
    r"(?:when|before|after|if) [^,]{3,70}, (?:you (?:should|must) )?(?:always|never) (?!\w+s\b)\w",
    rf"(?:only )?(?:use|prefer|stick (?:to|with)|do not use) (?!the|an?\b|that|it\b)(?:\S+ ){{1,4}}{_HERE}\b",
    rf"(?:use|prefer|do not|no|avoid|stick|keep|write|run|only) [^?]{{2,90}}\b(?:in {_PROJECT}|{_FROM_NOW}"
    r"|ever again"
    r"|without (?:asking|my (?:ok|approval|permission))|unless i (?:ask|say|tell))\b(?! for me)",
    rf"(?:keep|make|write) (?:your |all |the )?{_MANNER} (?:short|brief|concise|terse|small|in\b|under\b|to\b)",
    r"(?:answer|reply|respond|speak|talk|write)(?: to)?(?: me)? (?:only )?in (?:\w+ )?(?:english|german|french"
    r"|spanish|dutch|italian|portuguese)\b",
    r"(?:be (?:more )?(?:concise|brief|terse)|no emojis?|(?:do not use|stop using) emojis?)\b"
    r"|stop (?:apologi[sz]ing|asking me)",
    r"do not use (?!an?\b|the|th[ai]|it\b)\w+ (?:in|for) (?:the |our |any )?\w+ \w*s\b",
    r"i (?:hate|do not like) (?:it )?when you\b",
)
_INSTEAD = _opening(r"use [\w@./`-]+(?:,? (?:not|never|instead of|rather than)) [\w@./`-]+[.!]?$")
_CORRECTION = _opening(
    r"(?:do not|stop|never|always|avoid|no more) \w|(?:use|prefer) .{2,60}\b(?:not|instead|rather than)\b",
    r"you (?:should|must) not\b|(?:i told you|i said|i already said|i keep telling you|how many times)\b",
)
_DECISION = _opening(
    r"(?:we|i|the team) (?:have |has |just |finally |all )*(?:decided|agreed|chose|chosen|picked|settled on"
    r"|standardi[sz]ed on|opted)\b(?! with)",
    r"decision(?: made)?: |(?:let us|we will|we are) (?:go|going|stick|sticking) with (?!option|that|this|it"
    r"|your|the \w+ (?:one|option|approach))[^,]{2,50} (?:for|because|as|since)\b(?! now)",
    r"(?:we will|we are going to) use (?!this|that|it\b)[^,]{2,40} (?:for|as|because)\b(?! now)",
    r"we (?:have |are )?(?:switched|switching|migrated|moved) (?:\w+ ){0,3}from \S+ to\b",
)
_FACT = _opening(
    r"we (?:now |only |no longer |do not )?(?:use|deploy|host|support|store|release) (?!it|this|that|them"
    r"|the same)\w",
    r"i (?:\w+ly |always |much )?(?:prefer|avoid|dislike|can not stand) "
    r"(?!it|this|that|the\b|option|your|to|\w\b|\d)\w",
    r"i am (?:an? (?:vegan|vegetarian)|allergic to|vegan|vegetarian|colou?r ?blind)\b",
    r"(?!(?:it|this|that|i|we|you|they)\b)(?:[\w'-]+ ){1,4}(?:has |was |have )?(?:been )?(?:moved|postponed"
    r"|rescheduled) to (?:\d|\w+day\b)",
    r"(?:every|all) \w+(?: \w+){0,2} (?:must|has to|have to) (?:be|have|go)\b",
)
_LESSON = re.compile(
    r"^(?:(?:so|ok|ah|found it|btw)\b[,.:!]* )*(?:it )?(?:turn(?:s|ed) out|lesson(?: learned)?:|til\b|gotcha:)"
    r"|\b(?:root cause|culprit) (?:of [^.]{3,80} )?(?:is|was)\b(?!:)|^root cause: \w|\b(?:was|is|were) caused by\b",
    re.I,
)
_WHEN = (
    rf"(?:{'|'.join(WEEKDAYS)}|tomorrow|next (?:week|month)|(?:the )?end of|(?:{MONTH})\b|q[1-4]\b"
    rf"|the \d+(?:st|nd|rd|th)|\d{{1,2}} (?:{MONTH})|\d{{4}}-)"
)
_COMMITMENT = _opening(
    rf"(?:i|we) (?:still )?(?:will|must|need to|have to|promised|owe|committed to)\b.{{3,120}}\b(?:by"
    rf"|before) {_WHEN}",
    rf"(?:the |our |my )?[\w -]{{0,40}}\b(?:deadline (?:for .{{3,50}} )?is|(?:is|are) due) (?:on |by )?{_WHEN}"
    r"|remind me to \w",
)
_KINDS = (
    ("rule", _RULE),
    ("rule", _INSTEAD),
    ("decision", _DECISION),
    ("commitment", _COMMITMENT),
    ("fact", _FACT),
)
_PASSING = re.compile(
    r"\b(?:for now|this time|for the moment|temporar|just this|this once|maybe|either|likely|possibl|perhaps"
    r"|not sure|what if|right now|(?<!decided )(?<!agreed )today"
    r"|i think|i guess|probably|might|line \d+|\w:\d+\b(?<!\d:\d\d)|option [a-d1-9]|above|below)",
    re.I,
)
# It points at something in the session, and so means nothing a month later.
_POINTS = re.compile(
    r"\b(?:this|these|those)\b(?! (?:repo|project|codebase|code base|monorepo|team))|\b(?:that|it|them|one)\W*$",
    re.I,
)
_NORM = re.compile(
    r"\b(?:no|not|never|always|must|only|exactly|except|instead|keep|stays?|rule|policy|convention|decided|agreed|tried)\b",
    re.I,
)
_OPENERS = re.compile(OPENERS, re.I)


def is_clear(sentence: str) -> bool:
    """Whether it could make sense alone."""
    if len(sentence) > MAX_CHARS or sentence.endswith(("?", ":")) or _PASSING.search(sentence):
        return False
    return substance(sentence) >= (6 if _POINTS.search(sentence) else 2)


def is_rule(sentence: str) -> bool:
    plain = expand_contractions(sentence)
    return bool(_RULE.match(plain) or _INSTEAD.match(plain))


def is_order(sentence: str) -> bool:
    plain = expand_contractions(sentence)
    return bool(
        _CORRECTION.match(plain) or re.match(r"(?:use|prefer|write|keep|answer|ask|run) (?!is\b)", plain, re.I)
    )


def is_lesson(sentence: str) -> bool:
    return bool(_LESSON.search(sentence)) and not _PASSING.search(sentence) and not sentence.endswith(("?", ":"))


def kind_of(sentence: str) -> str | None:
    """ "rule", or the type of a fact; None if nothing shows that it is meant to last."""
    plain = expand_contractions(sentence[:MAX_CHARS])
    for kind, wording in _KINDS:
        if wording.match(plain):
            return kind if is_clear(sentence) else None
    return None


def without_openers(sentence: str) -> str:
    opening = _OPENERS.match(sentence)
    rest = sentence[opening.end() :] if opening else sentence
    return sentence if opening and re.search(r"\bno +$", opening[0], re.I) else rest or sentence


def decides(text: str) -> bool:
    return any(kind_of(sentence) in ("rule", "decision") for sentence in plain_sentences(text))


def is_norm(text: str) -> bool:
    """Whether a reply says how things are to be, and does not only ask for the next step."""
    return any(_NORM.search(expand_contractions(s)) for s in plain_sentences(text) if not s.endswith("?"))
