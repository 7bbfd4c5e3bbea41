"""What a query asks for: words, meaning, a speaker, a time, a kind of answer."""

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime

from cashew.text import traits
from cashew.text.dates import Period, find_period
from cashew.text.decode import storable
from cashew.text.sentences import sentences, split_long
from cashew.text.words import CHATTER, STOP, Term, content_words, query_terms, words

LONG = 280  # characters; a longer query is also searched sentence by sentence
MAX_CHARS = 200_000
MAX_SENTENCES = 24
MAX_TERMS = 48  # of one part
_WANTS = {
    traits.TELLS_TIME: re.compile(
        r"(?:when|how long|(?:[io]n )?(?:what|which) (?:year|month|week|day|date|time))\b", re.I
    ),
    traits.HAS_NAME: re.compile(r"(?:where|who|which)\b|.*\b(?:names?|called)\b", re.I),
    traits.HAS_NUMBER: re.compile(r"how (?:many|much|long|old|often|big|far)\b", re.I),
}
_GENERAL = re.compile(
    r"(?:please |(?:can|could) you )?(?:(?:write|give|suggest|recommend|tell|show) (?:me )?(?:an?|some)\b"
    r"|explain|define|translate|convert|calculate|how (?:do|can|would) (?:i|you)\b"
    r"|what(?:['’]s| is| are) (?:an?|the differences?)\b)",
    re.I,
)
_ASKS_YOU = re.compile(
    r"\b(?:did(?:n['’]t)?|had|have|were|couldn['’]t) you\b|\byour (?!help)\w"
    r"|\byou (?:had |have |once )?(?:\w{2,}ed|said|told|gave|wrote|made|found|put|laid|drew|came|went|built|set)\b"
    r"|\b(?:the assistant|claude|chatgpt)(?:['’]s)? (?:sa|sugg|recomm|prop|advi|answ|t[eo]l)"
    r"|\bwas (?:recommended|suggested)",
    re.I,
)
_ASKS_ME = re.compile(r"\b(?:i|my)\b", re.I)
_ASKS_FOR_A_VALUE = re.compile(r"\b(?:what(?:['’]s)?|when|which|how (?:many|much|long|often))\b", re.I)
_ASKS_FOR_AN_OLD_ONE = re.compile(
    r"\b(?:did|was|were|had|first|original\w*|initial\w*|before|previous\w*|used to)\b", re.I
)
# Words about remembering, which say nothing of what is to be remembered.
_RECALLING = re.compile(
    r"\b(?:(?:can you |could you )?remind me(?: of| about| again)?"
    r"|(?:do you )?(?:remember|recall)(?= (?:wh|how|th))"
    r"|that time(?: when)?|last time|back when|a while (?:ago|back)|the other day|end(?:ed)? up"
    r"|again(?=\?))\b[,:]? ?",
    re.I,
)
_ADVICE = re.compile(
    r"\b(?:recommend\w*|suggest\w*|ideas?|tips|advice|advise|options|best|good|should i|would you|can i"
    r"|could i|do i"
    r"|help me (?:\w+ )?(?:plan|find|pick|choose|get|decide|put)|looking (?:for|to)"
    r"|what(?:['’]s| are| is) (?:some|a|an|the most)"
    r"|worth|planning|plan (?:me|a|my)|(?:give|find|make|build) me|i (?:want|need|['’]d like|would like) (?:to"
    r"|a|an|some))\b",
    re.I,
)
_OWN = re.compile(r"\b(?:[Ww]e|[Oo]ur|us|[Mm]y)\b")


@dataclass(frozen=True)
class Part:
    text: str
    terms: list[Term]


@dataclass(frozen=True)
class Query:
    parts: list[Part]  # the whole query first; of a long one, then its likeliest sentences
    speakers: list[str]
    period: Period | None
    wants: int  # the traits that an answer would have
    general: bool = False  # it is worded as a request that anyone might make
    side: str = ""  # "user" or "assistant", if it asks what one of them said
    wants_current: bool = False  # it asks for a value as it is now
    wants_advice: bool = False  # it asks for a suggestion, which the user's preferences should shape


def parse(text: str, now: datetime, known_speakers: Callable[[Iterable[str]], list[str]]) -> Query:
    text = storable(
        text if len(text) <= MAX_CHARS else f"{text[: MAX_CHARS // 2]}\n{text[-MAX_CHARS // 2 :]}"
    ).strip()
    if len(text) > LONG:
        # Dates in a pasted log are not what is being asked.
        return Query(_parts_of_long(text), [], None, 0, wants_advice=bool(_ADVICE.search(text[-LONG:])))
    period = find_period(text, now)
    spoken = [word for word in words(text) if word not in STOP]
    speakers = sorted(known_speakers(dict.fromkeys(spoken)), key=spoken.index)
    # A speaker's name is in half the messages, so it would drown the rest. It counts as a signal of its own.
    rest = (
        re.sub(rf"\b(?:{'|'.join(map(re.escape, speakers))})(?:['’]s)?\b", "", text, flags=re.I)
        if speakers
        else text
    )
    rest = _RECALLING.sub("", rest)
    if not any(word not in STOP for word in words(rest)):
        rest = text
    wants = sum(trait for trait, pattern in _WANTS.items() if pattern.match(text))
    general = bool(_GENERAL.match(text)) and not _OWN.search(text)
    current = bool(_ASKS_FOR_A_VALUE.search(text)) and not period and not _ASKS_FOR_AN_OLD_ONE.search(text)
    return Query(
        [Part(rest, query_terms(rest)[:MAX_TERMS])],
        speakers,
        period,
        wants,
        general,
        _side(text),
        current,
        bool(_ADVICE.search(text)),
    )


def _side(text: str) -> str:
    if _ASKS_YOU.search(text):
        return "assistant"
    return "user" if _ASKS_ME.search(text) else ""


def _prose(sentence: str) -> float:
    """How much a line reads like something that a person wrote, and not like a log or code."""
    tokens = sentence.split()
    plain = [
        token for token in (token.strip(".,?!").lower() for token in tokens) if token.replace("'", "").isalpha()
    ]
    return len(plain) / len(tokens) * min(len(plain), 8) + min(sum(token in STOP for token in plain), 3)


def _parts_of_long(text: str) -> list[Part]:
    unwrapped = re.sub(r"(?<=[a-z,])\n(?=[a-z]+ [a-z]+ )", " ", text)
    shapes: dict[str, list[str]] = {}  # log lines that differ only in their numbers count once, and for less
    for line in unwrapped.split("\n"):
        for sentence in (piece for whole in sentences(line) for piece in split_long(whole, LONG)):
            shapes.setdefault(re.sub(r"\b\w*\d\w*", "0", sentence), []).append(sentence)
    found = list(shapes.values())

    def likelihood(at: int) -> float:
        """People put what they want last or first, and often as a question."""
        sentence, place = found[at][0], 1.5 if at == len(found) - 1 else 1.2 if at == 0 else 1
        return _prose(sentence) / math.sqrt(len(found[at])) * place * (1.2 if sentence.endswith("?") else 1)

    best = [found[at] for at in sorted(range(len(found)), key=likelihood, reverse=True)[:MAX_SENTENCES]]
    parts = [Part(alike[0], query_terms(alike[0])[:MAX_TERMS]) for alike in best]
    codes = [
        term for term in query_terms(" ".join(alike[0] for alike in shapes.values())[:20_000]) if term.identifier
    ]
    terms = dict.fromkeys([*codes[: MAX_TERMS // 2], *(term for part in parts for term in part.terms)])
    return [Part(" ".join(part.text for part in parts[:4])[:LONG], list(terms)[: 2 * MAX_TERMS]), *parts]


_FOLLOWS = re.compile(
    r"(?:(?:ok(?:ay)?|right|hm+|cool|thanks),? )?(?:(?:and|or|but|also) |(?:what|how) about "
    r"|same (?:\w+ )?(?:for|with|on|in) )",
    re.I,
)
_LEANS = re.compile(r"\b(?:it|its|that|there|those|them|they|he|she)\b.*\?$", re.I)


def is_follow_up(prompt: str) -> bool:
    """Whether a prompt, such as "and for staging?", takes its subject from the one before."""
    own = [word for word in content_words(prompt[:LONG]) if word not in CHATTER]
    if _FOLLOWS.match(prompt):
        return 0 < len(own) <= 3 and len(prompt.split()) <= 9
    return bool(_LEANS.search(prompt[:LONG])) and 0 < len(own) <= 2
