"""A user's requests to go off the record."""

import re

from .private import private_spans, strip_private
from .spans import lower_case

_THIS = r"""(?:(?:any|all)[ ]of[ ])?(?:this|that|the[ ](?:following|above|next|rest)|what[ ]follows
    |(?:what|anything)[ ]i(?:'m|[ ]am)?[ ](?:just[ ]|about[ ]to[ ])?(?:said|say|told[ ]you|tell[ ]you)(?:[ ]next)?)
    (?:[ ](?:next|last))?(?:[ ](?:one|part|bit|message|conversation|chat|info|information))?"""
_US = r"between[ ](?:us(?:[ ]two)?|ourselves|you[ ](?:and|&)[ ](?:me|i)|me[ ]and[ ]you|the[ ]two[ ]of[ ]us)"
_CLAUSE_START = r"(?:^|(?<=[\n.!?,;:(\[*_>—–-]))[ ]{0,3}"
# Slow to compile and seldom needed, so it is compiled on first use.
_OFF_THE_RECORD = rf"""(?x)
    (?:{_CLAUSE_START}|(?:'s|'re|\b(?:is|are|was|be|stays?|remains?|this|that|it|all|part|bit|one|go|going
            |speak|speaking|talk|talking|something|question|you|ask|but|and|so|ok|okay|also|just|now|please|btw
            |strictly|totally|completely|entirely|honestly|purely|really|actually|definitely))[ ])
        off[ -]the[ -]record\b
        (?![ -](?:feature|mode|support|handling|detection|phrase|flag|option|setting|messag|request|test|rule|logic
            |button|toggle|type|object|id\b|field|store|label|player|count|set\b|means|works|should|does))
    | \b(?:keep(?:ing)?[ ](?:{_THIS}|it)|stays?|remains?|(?:this|that|it)(?:[ ]is|'s))
        [ ](?:just[ ]|strictly[ ])?{_US}\b
    | {_CLAUSE_START}(?:(?:just|strictly|but|and)[ ])?{_US}(?=[ ]?[,:;.)—–-]|[ ]i\b|$)
    | \bkeep[ ]{_THIS}[ ](?:to[ ]yourself|out[ ]of[ ](?:your[ ]memory|the[ ]record))
    | (?<!\bi[ ])(?<!\bwe[ ])(?<!\bthey[ ])(?<!\byou[ ])(?<!really[ ])(?<!\bstill[ ])(?<!\bjust[ ])
        \b(?:don'?t|do[ ]not|never)[ ](?:ever[ ]|want[ ]you[ ]to[ ])?(?:(?:remember|save|record|store|log)[ ]or[ ])?
        (?:(?:remember|memori[sz]e|save|record|store|retain|log)[ ]{_THIS}|(?:remember|memori[sz]e)[ ]it)
        (?=[ ]{{0,3}}(?:[^\w\s`'"]|\n|$)|[ ](?:please|pls|but|though|ok|okay|anywhere|ever|at[ ]all|because|i|my
            |about[ ]me|for[ ]later|(?:in|to|into)[ ](?:(?:your|the)[ ])?(?:memory|memories|notes|cashew))\b)
    | \bi[ ](?:don'?t|do[ ]not)[ ]want[ ]
        (?:you[ ]to[ ](?:remember|record)[ ]{_THIS}|{_THIS}[ ](?:remembered|recorded))
    """
_REQUEST_HINTS = re.compile(
    r"the[ -]record|between (?:us|our|you|me|the two)|remember|memori[sz]e|your memory|to yourself|recorded"
    r"|(?:save|record|store|retain|log) (?:th(?:is|at|e [fanr])|what|any|all)"
)
_QUOTED = re.compile(r"""`[^`\n]{1,200}`|["“][^"“”\n]{1,30}["”]|(?<!\w)['‘][^\n]{1,30}?'(?!\w)""")
_SENTENCE_END = re.compile(r"[.!?][\"')*]{0,3}(?:\s|$)|\n")
_POINTS_BACK = re.compile(r"\b(?:that|it|was|above|said|told|last)\b")
_POINTS_AHEAD = re.compile(r"\b(?:follow(?:s|ing)|next|rest|go|going|about to|something|from (?:here|now))\b")
_POLITE = re.compile(r"\b(?:please|pls|ok|okay|thanks|thank you|though|by the way|btw|of course|anywhere)\b")


def withholds(text: str) -> bool:
    """Whether a user's message holds a private span or asks to be off the record."""
    return bool(private_spans(text)[0]) or _request(lower_case(text)) is not None


def without_withheld(text: str) -> str:
    """The message without its private spans, up to the sentence that goes off the record.

    Nothing is left if the request may be about what came before it.
    """
    text = strip_private(text)
    lower = lower_case(text)
    request = _request(lower)
    if not request:
        return text
    start = max((end.end() for end in _SENTENCE_END.finditer(lower, 0, request.start())), default=0)
    stop = _SENTENCE_END.search(lower, request.end())
    end = stop.start() if stop else len(lower)
    before, after = lower[start : request.start()], _POLITE.sub("", lower[request.end() : end])
    asking = before + request[0]
    if _POINTS_BACK.search(asking) or not re.search(r"\w", _POLITE.sub("", lower[request.end() :])):
        return ""
    introduces = ":" in after or len(re.findall(r"\w+", after)) >= 2
    if _POINTS_AHEAD.search(asking + after) or (introduces and len(before.split()) <= 4):
        return text[:start].rstrip()
    return ""


def _request(lower: str) -> re.Match[str] | None:
    """The first request to go off the record. One in quotes is only mentioned."""
    if not _REQUEST_HINTS.search(lower):
        return None
    return re.search(_OFF_THE_RECORD, _QUOTED.sub(lambda quoted: "q" * len(quoted[0]), lower))
