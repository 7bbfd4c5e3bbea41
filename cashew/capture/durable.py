"""Which sentences of a coding session will still matter next week. When in doubt, none.

A linear model of their style decides, and asks less of a sentence that says outright that it is meant to last.
"""

import math
import re
from collections.abc import Container, Sequence
from dataclasses import replace
from itertools import pairwise

from cashew.learn import fitted
from cashew.learn.statements import ASKS_TO_REMEMBER, statements, worth_keeping
from cashew.records import Draft
from cashew.text.words import CHATTER, content_words, expand_contractions, stems

MAX_CHARS = 600
PASTE_CHARS = 4000  # of a longer message only the opening and the close are the user's own words
ECHO = 0.6
FAMILIAR = 0.35  # with a smaller share of common words it is not English, and its style says nothing
SAYING_SO = {"user": -1.5, "assistant": -3.5}
UNPROMPTED = {"user": 1.0, "assistant": 2.0}
_TOKEN = re.compile(r"[^\W\d_]+|\d+|[`,:!]")
_ENDINGS = ("ing", "ed", "ly", "s")


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(patterns)})", re.I)


_OPENING = (
    r"^(?:(?:ok|okay|right|so|also|and|btw|fyi|no|yes|actually|please|note|oh|remember|wait|good|great"
    r"|thanks)[,:.!]? )*"
)
_LESSON = (
    r"turn(?:s|ed) out|root cause|lesson|gotcha|(?:we|i) (?:have )?learn(?:ed|t)|(?:culprit|trick) (?:was|is)\b"
    r"|was caused by|only works? (?:if|when|with|on)|(?:fails?|hangs?|breaks?) (?:unless|whenever)|silently \w+s\b"
)
_FROM_USER = _any(
    # decisions
    r"(?:we|i|team) (?:have |has |just |finally |all |never )?(?:decided|agreed|chose|chosen|picked|settled "
    r"on|standardi[sz]ed|opted|rejected|dropped)",
    r"decision\b|(?:let us|we will|we are|we|i will|i am) (?:go|going|stick|sticking|stay|staying) with",
    rf"{_OPENING}use [^,]{{2,40}}, not |we are using [^,]{{2,40}} (?:for|as|in)\b",
    r"(?:let us|we will|we are going to) (?:use|keep|store|adopt|standardi[sz]e|switch to)\b",
    r"we (?:are |have )?(?:switch|mov|migrat|dropp)(?:ed|ing)\b|from now on|going forward|in (?:the )?future",
    # preferences and standing rules
    r"(?:i|we) (?:\w+ )?(?:prefer|hate|dislike|always|never|no longer|can not stand)\b|i (?:do not )?like "
    r"(?!it|this|that|the\b)",
    rf"{_OPENING}(?:always|never(?! mind)|do not ever|remember (?:that|this|:))|keep in mind|for the record"
    r"|as a rule|by convention",
    r"(?:must|should) (?:always|never)|, never \w|(?:contractual|legal|hard) requirement|our (?:\w+ "
    r")?(?:convention|policy|rule|standard)|in (?:this|our) (?:repo|project|codebase|team)",
    r"(?:all|every) \w+(?: \w+){0,3} (?:must|has to|have to)\b",
    # corrections
    r"^(?:no|nope|actually|wrong|correction)[,:.!] .*\b(?:is|are|use|uses|runs?|lives?|not)\b|\b(?:has|have"
    r"|was|is) (?:been )?(?:moved|renamed|postponed|changed) to|moved to|is now (?!\w+ing)",
    # commitments
    r"deadline|(?:is|are) due|(?:i|we) (?:have )?(?:promised|committed to|owe)|(?:i|we) (?:will|must|need to"
    r"|have to) .*\b(?:by|before) (?:\w+day|tomorrow|next|the end|end of|\d|[A-Z][a-z]+ \d)",
    # how things are set up
    rf"{_OPENING}(?:we|our [\w -]{{2,30}}|this (?:repo|project|service|app)|the [\w -]{{2,30}}|[\w./-]+) "
    r"(?:only )?(?:uses|runs on|deploys? (?:to|with|on|through)|lives? in|(?:is|are) (?:hosted|owned|stored"
    r"|deployed|written)|owns)\b",
    rf"{_OPENING}we (?:do not |only )?(?:use|support|store|keep|run)\b|{_OPENING}(?:my|our) [\w -]{{2,30}} "
    r"(?:is|are) (?!\w+ing\b|broken|wrong|down|red|slow|that)",
    _LESSON,
)
_FROM_ASSISTANT = _any(_LESSON, r"^decision:|we (?:have )?decided")
# So plainly meant to last that no sign of passing status outweighs it.
_SETTLED = _any(r"we (?:have )?(?:decided|agreed)", rf"{_OPENING}(?:always|never(?! mind)|do not (?:ever )?use)\b")
_HEDGED = _any(r"for now|this time|for the moment|temporar|just this|this once|maybe|perhaps|not sure|what if")
_QUOTED = re.compile(r'["“][^"“”]*(?: [^"“” ]+){3}["”]')  # somebody else's words
_PASSING = _any(
    r"i (?:always|never) (?:get|got|see|saw|forget|understood|know|knew)|right now|i wonder",
    r"today|my guess|let me\b|i guess",
    r"\d+ (?:\w+ )?(?:tests?|errors?|warnings?|files?)\b|tests? (?:are |is )?(?:now |all )?(?:pass|fail"
    r"|green)|is now (?:green|passing|fixed|running|done|clean|up|working)",
    r"line \d+|typo|as (?:you|we) (?:said|mentioned)|(?:from|according to) (?:my |your |the )?(?:memory"
    r"|notes)|i (?:recall|remember)|earlier session",
)
_REQUEST = _any(
    rf"{_OPENING}(?:write|tell|show|give|explain|list|make|create|find|help|summari[sz]e|translate|fix|run|draft|generate)"
    r" (?:me|us|a|an|the|this|that|it|my|some|how|why|what)\b",
    r"^(?:what|who|when|where|why|how|can|could|would|do|does|did|is|are) (?:is|are|do|does|did|you|i|we"
    r"|the|my|there)\b",
)
_CODE = re.compile(
    r"[{};]\s*$|=>|==|^\s*(?:\$|>|#|//|at |File \")|^\S*\d\d:\d\d:\d\d|\b(?:ERROR|WARN|INFO|DEBUG)\b"
)


def eligible(draft: Draft) -> bool:
    """Whether a sentence is of a kind that could last at all."""
    text = expand_contractions(draft.text)
    substance = [word for word in content_words(text) if word not in CHATTER]
    return len(text) <= MAX_CHARS and len(substance) > 1 and worth_keeping(draft) and not _HEDGED.search(text)


def _plain(draft: Draft) -> str:
    return _QUOTED.sub("it", expand_contractions(draft.text.replace("**", "")))


def says_so(draft: Draft) -> bool:
    """Whether it has the wording of a decision, a rule, a correction, a promise or a lesson."""
    text = _plain(draft)
    if draft.role == "user" and _SETTLED.search(text):
        return True
    wording = _FROM_USER if draft.role == "user" else _FROM_ASSISTANT
    return bool(wording.search(text)) and not (_PASSING.search(text) or _CODE.search(text))


def tokens(draft: Draft) -> list[str]:
    return ["0" if token[0].isdigit() else token for token in _TOKEN.findall(_plain(draft).lower())]


def style(draft: Draft, common: Container[str]) -> set[str]:
    """A sentence's common words and pairs of them. Any other word counts only by its ending, so no subject does."""
    shapes = [
        token if token in common else "*" + next((end for end in _ENDINGS if token.endswith(end)), "")
        for token in tokens(draft)
    ]
    marked = ["^", *shapes, "$"]
    found = {*marked, *map(" ".join, pairwise(marked)), " ".join(marked[:3]), f"#{min(len(shapes) // 4, 7)}"}
    return found | {f"{draft.role}:{feature}" for feature in found}


def kept(draft: Draft, odds: float) -> bool:
    """`odds` is the logarithm of the odds that its style gives. The assistant says much more, so it needs more."""
    if says_so(draft):
        return odds > SAYING_SO[draft.role]
    return odds > UNPROMPTED[draft.role] and not _CODE.search(draft.text)


def is_durable(draft: Draft) -> bool:
    if not eligible(draft):
        return False
    weights, said = fitted.load("capture"), tokens(draft)
    if sum(token in weights for token in said if token.isalpha()) < FAMILIAR * len(said) and not says_so(draft):
        return False
    if draft.role == "user" and ASKS_TO_REMEMBER.search(draft.text):
        return True
    # A plain sum would depend on the set's order, and so differ between processes for a score on the threshold.
    return kept(draft, math.fsum(weights.get(feature, 0.0) for feature in style(draft, weights)))


def is_told(draft: Draft) -> bool:
    """In a conversation, unlike a coding session, whatever the user states is worth keeping; requests are not."""
    if draft.role == "assistant":
        return is_durable(draft)
    return worth_keeping(draft) and (not _REQUEST.match(draft.text) or is_durable(draft))


def sentences_of(turns: Sequence[Draft], recalled: Sequence[str], *, whole: bool = False) -> list[Draft]:
    """The sentences of whole messages, without the assistant's echoes of what we had shown it."""
    shown = [
        stems(re.sub(r" \((?:relevance|id|decision|commitment)\b.*", "", line))
        for text in recalled
        for line in text.split("\n")
    ]
    found = []
    for turn in turns:
        text = re.sub(r"^ *>.*", "", turn.text, flags=re.M)  # quoted from elsewhere
        if turn.role == "user" and not whole and len(text) > PASTE_CHARS:
            paragraphs = text.split("\n\n")
            text = "\n\n".join(dict.fromkeys(p for p in (paragraphs[0], paragraphs[-1]) if len(p) < PASTE_CHARS))
        for draft in statements(text, turn):
            said = stems(draft.text) if turn.role == "assistant" and shown else set()
            if not (said and any(len(said & line) >= ECHO * min(len(said), max(len(line), 3)) for line in shown)):
                found.append(replace(draft, role=turn.role))
    return found
