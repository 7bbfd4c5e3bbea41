"""The few sentences of a message that say most, as one line of plain text."""

import re
from collections.abc import Set

from cashew.text.display import one_line
from cashew.text.sentences import sentences
from cashew.text.words import CHATTER, content_words, stems

_FENCE = re.compile(r"```.*?(?:```|\Z)", re.S)
_MARKUP = re.compile(
    r"^[ \t]*(?:#{1,6} |[-*+>] |\d{1,2}[.)] )+(?:\[[ x]\] )?"
    r"|[\u2500-\u257f\u2600-\u27bf\ufe0f\ufffd\U0001f300-\U0001faff]",
    re.M,
)
_BOLD = re.compile(r"(?<![/*])\*\*(?![/*\s])((?:[^*\n]|\*(?!\*)){1,300})\*\*(?![/*])")
_HEADING = re.compile(r"^(?: *#{1,6} .*| *\*\*[^*]{1,60}\*\*:? *|[-=_*|: ]{3,}|.{0,30}─{3}.*)$", re.M)
_LEAD_IN = re.compile(
    r"^(?:(?:ok(?:ay)?|great|perfect|excellent|awesome|cool|nice|good|thanks|so|alright|now|hey|hi)"
    r"(?:[,.!:]+ +|[,.!:]+$))+",
    re.I,
)
_ONLY_ANNOUNCES = re.compile(
    r"(?:here(?:'s| is| are)|let me|let's|i'll|i will|i have a clear|you(?:'re| are) (?:absolutely )?right"
    r"|i apologi[sz]e|good (?:catch|question|point))\b",
    re.I,
)
_ANSWERS = re.compile(r"(?:yes|no|not|never|nope|don't|do not)\b", re.I)  # short, and still the point
_OFFER = re.compile(r"anything else|let me know|(?:have|got) any (?:\w+ )?questions|make sense", re.I)
_STILL_OPEN = re.compile(
    r"\b(?:next steps?|still (?:need|fail|to do|open|missing|pending|remain)\w*|remaining|remains? to|todo:|not yet"
    r"|left to do|yet to|haven't|have not|blocked (?:on|by)|open question)",
    re.I,
)
_NAMES_OF_THINGS = re.compile(r"\A/[\w:-]+(?!\S)|\bhttps?://\S+")


def own_subject(prompt: str) -> str:
    """Without its links and the name of its slash command, which are the same from one task to the next."""
    return _NAMES_OF_THINGS.sub("", prompt)


def substance(text: str) -> int:
    """How many of its words carry content."""
    return sum(word not in CHATTER for word in content_words(text[:400]))


def shorten(text: str, chars: int) -> str:
    if len(text) <= chars:
        return text
    head, _, tail = text[:chars].rpartition(" ")
    return (head if head and len(tail) < 25 else text[:chars]).rstrip(",;:.") + "…"


def plain_sentences(text: str, *, headings: bool = True) -> list[str]:
    text = _FENCE.sub("\n", text[:6000])
    lines = _MARKUP.sub("", _BOLD.sub(r"\1", text if headings else _HEADING.sub("", text))).split("\n")
    found = (_LEAD_IN.sub("", one_line(sentence)) for line in lines for sentence in sentences(line))
    return [sentence for sentence in found if substance(sentence) or _ANSWERS.match(sentence)]


def _joined(parts: list[str], chars: int) -> str:
    """Whole sentences. Only a first one that is far too long is cut, and a lead-in to nothing is left out."""
    kept: list[str] = []
    for part in parts:
        if kept and sum(map(len, kept)) + len(part) > chars:
            break
        kept.append(part)
    while len(kept) > 1 and kept[-1].endswith(":"):
        kept.pop()
    text = "".join(part + (" " if part[-1] in ".!?:" else "; ") for part in kept).rstrip(" ;:")
    return shorten(text, chars * 3 // 2)


def opening(text: str, chars: int) -> str:
    return _joined(plain_sentences(text), chars) or shorten(one_line(text), chars)


def outcome(answer: str, chars: int) -> str:
    """How an answer begins, once it gets to the point."""
    found = plain_sentences(answer, headings=False)
    telling = [s for s in found if not _ONLY_ANNOUNCES.match(s) and not _OFFER.search(s) and not s.startswith("|")]
    return _joined(telling or found, chars)


def is_unfinished(answer: str) -> bool:
    """Whether it ends by announcing a step, so that the session stopped in the middle of its work."""
    last = "".join(plain_sentences(answer[-400:])[-1:])
    return bool(re.match(r"(?:next,? |first,? )?(?:let me (?!know)|let's|i'll|i will|i need to)", last, re.I))


def about(text: str, subject: Set[str], chars: int) -> str:
    """From the sentence that has most of these word stems."""
    found = plain_sentences(text)
    if sum(map(len, found)) <= chars or not subject:
        return opening(text, chars)
    best = max(range(len(found)), key=lambda at: (len(subject & stems(found[at])), -at))
    return _joined(found[best:], chars)


def left_open(answer: str, chars: int) -> str:
    """What an answer says is still to do, or else the question that it ends on."""
    found = plain_sentences(answer)
    for at, sentence in enumerate(found):
        if _STILL_OPEN.search(sentence) and not re.search(r"\b(?:no|all|the) remaining\b", sentence, re.I):
            is_heading = substance(sentence) < 5 or sentence.endswith(":")
            return _joined(
                [sentence.rstrip(":") + ":", *found[at + 1 : at + 4]] if is_heading else [sentence], chars
            )
    asked = [sentence for sentence in found[-2:] if sentence.endswith("?") and not _OFFER.search(sentence)]
    return _joined(asked, chars)
