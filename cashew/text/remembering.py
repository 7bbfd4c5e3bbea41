"""A user's requests to have something remembered, and the scope that they give it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from cashew.text.gist import substance
from cashew.text.own_words import lines_of

OPENERS = (
    r"(?:(?:ok(?:ay)?|right|so|also|and|but|btw|fyi|no|nope|yes|yeah|actually|please|pls|plz|oh|ah|wait|good"
    r"|great|thanks"
    r"|hey|hi|claude|just|by the way|one more thing|p\.?s\.?|important|note|again|anyway|now)\b[,:.!—–-]* *)*"
)
EVERYWHERE = re.compile(
    r",? ?\(?\b(?:(?:(?:in|for|across|on) (?:all|any|each|every) (?:one )?(?:of )?(?:my |our |the |your "
    r"|single )?|across )"
    r"(?:other |future )?(?:projects?|repos?|repositories|repository|codebases?)(?: i (?:work on|have))?"
    r"|(?:(?<=remember )|(?<=this )|(?<=that )|^)(?:globally|everywhere)"
    r"|everywhere(?=[.!]?$)(?<=applies everywhere)|(?:as )?a global (?:rule|memory|preference)"
    r"|(?:no matter|regardless of|whatever) (?:the |which |what )?(?:project|repo))\b\)?",
    re.I,
)
_MEMORY = r"(?:(?:your|the|long[- ]term) )*(?:memory|memories|cashew|notes)"
_LATER = r"for (?:later|next time|(?:the )?future(?: reference| sessions| use)?|the record)"
_VERB = (
    r"(?:re?m[ea]*m?be?r|remeber|memori[sz]e|(?:keep|bear) (?:this |that )?in mind"
    r"|(?:do not|don'?t|never) (?:ever )?forget"
    r"|(?:make|take) (?:a )?(?:mental )?note(?: of)?|note (?:(?:this |that |it )?down|to self"
    rf"|(?:this )?{_LATER})|(?:jot|write) (?:this |that |it )?down"
    rf"|(?:save|store|add|put|commit|record|keep) (?:this |that |it )?(?:(?:to|in|into) {_MEMORY}|{_LATER})"
    r"|(?:save|store|record) (?:this|the following)(?=:)"
    rf"|{_LATER}(?=[,:]| (?:we|i|my|our|the)\b)"
    r"|(?:add|make|create|record|write)(?: me)? (?:this as )?an? (?:new |global |cursor )*(?:rule"
    r"|memory)(?= that (?:says|states|specifies|we|you|always|never)|:| to (?:always|never)| saying)"
    r"|new rule(?=:))"
)
_ASKING = (
    r"(?:(?:can|could|would|will) (?:you|u) |i(?:'d| would)? (?:want|need|like) you to "
    r"|you (?:should|must|need to) "
    r"|make sure (?:you|to) |be sure to |try to |always |(?:something|one thing|a thing) to |worth "
    r"|let'?s )?(?:please |pls |also |just )*"
)
_FILLER = (
    rf"(?:ing)?\b(?:[ ,]+(?:please|pls|for me|too|as well|always|from now on|going forward|{_LATER}"
    r"|(?:specif(?:ies|ying)|says|saying|states)"
    r"|(?:this|these|that|it|the following)(?: \w+)?(?= ?(?:[:,.!?)—–-]|$|for (?:later|next|me|the f)))"
    r"|that(?=[ :,])))*"
)
_REQUEST = re.compile(
    rf"(?:^|(?<=[,;(—–] )|(?<= - )|(?<=\()|(?<= and )){OPENERS}{_ASKING}(?P<verb>{_VERB}){_FILLER}[ ,:;.!—–-]*",
    re.I,
)
# Quick first looks, in lower case.
_MAY_ASK = re.compile(
    r"m[ea]*m?be?r|memor|mind|forget|note| down|for (?:later|next|future|the [fr])|rule|cashew|this:|following:"
)
_MAY_HAVE_SCOPE = re.compile("project|repo|codebase|global|everywhere")
_A_QUESTION = re.compile(
    r"(?:when|how|what|why|where|which|who|if|whether)\b.*\?$|(?:how|what|why|where|which|me)\b", re.I
)
_ONE_OFF = re.compile(
    r"\b(?:this|these|it|now|today|first|too|also|afterwards|at the end|when you(?:'re| are) done)\b", re.I
)
_HINT = re.compile(
    r"\b(?:this|these|those|for now|currently)\b(?! (?:repo|project))|^let|too\W*$", re.I
)  # for the task at hand
_HABIT = re.compile(r"\b(?:always|never|every|whenever|before|after|any|all)\b", re.I)
_GOES_ON = re.compile(
    r"(?:it|its|they|he|she|that(?:'s| is)|this (?:is|means)|otherwise|because|so|but|not)\b", re.I
)
_POLITE_END = re.compile(
    r"[ ,]*(?:\b(?:please|pls|thanks|thx|ok|okay|for me|for (?:later|next time))\b[ ,]*)*[?)]*$", re.I
)


class Requested(NamedTuple):
    text: str
    everywhere: bool
    as_rule: bool


def _content(
    sentence: str, request: re.Match[str], before: list[str], after: list[str], below: list[str]
) -> list[str]:
    """What follows the request; else the list under it; else what was said just before it."""
    rest, verb = _POLITE_END.sub("", sentence[request.end() :].rstrip()[:1000]), request["verb"].lower()
    if substance(rest):
        if _A_QUESTION.match(sentence[request.end() :]) or (
            sentence.endswith("?") and not re.search(r"\b(?:you|u|ok|okay)\b", sentence)
        ):
            return []
        if request.start() and not re.search(r"(?:that|:)[ ,]*$", request[0]):
            return []  # "the app should learn and remember our choices"
        if rest.lower().startswith("to "):
            is_lasting = _HABIT.search(rest) or not (_ONE_OFF.search(rest) or "forget" in verb)
            return [rest] if is_lasting else []
        if "mind" in verb and _HINT.search(rest):
            return []
        return [" ".join([rest, *after[:1]]) if after and _GOES_ON.match(after[0]) else rest]
    if sentence.rstrip().endswith(":"):
        return below
    if (
        not re.search(r"\b(?:this|that|it|these)\b|^\W*(?:please|pls)|please\W*$", request[0], re.I)
        and "for " not in verb
    ):
        return []  # "things that are hard to remember"
    earlier = sentence[: request.start()].rstrip(" ,;(—–-").removesuffix(" and")
    if substance(earlier) > 1:
        return [earlier]
    return [
        " ".join(
            before[-2:] if len(before) > 1 and _GOES_ON.match(before[-1]) else before[-1:] or after[:1] or below[:1]
        )
    ]


def without_scope(sentence: str) -> tuple[str, bool]:
    """The sentence without words such as "in every project", and whether it had them."""
    if not _MAY_HAVE_SCOPE.search(sentence.lower()):
        return sentence, False
    plain, count = EVERYWHERE.subn("", sentence)
    return (plain.lstrip(" ,:").rstrip(" ,"), True) if count else (sentence, False)


def requested(text: str) -> Iterator[Requested]:
    """Each statement that the text asks to have remembered."""
    if not _MAY_ASK.search(text.lower()):
        return
    lines = lines_of(text, keep=_REQUEST)
    for row, line in enumerate(lines):
        for at, whole in enumerate(line):
            sentence, everywhere = without_scope(whole)
            if not (request := _REQUEST.search(sentence[:600])):
                continue
            before = line[:at] or (lines[row - 1] if row else [])
            below = [" ".join(other) for other in lines[row + 1 : row + 11]]
            for content in _content(sentence, request, before, line[at + 1 :], below):
                if substance(content) and not content.endswith("?"):
                    plain, widened = without_scope(content)
                    widened |= any(without_scope(s)[1] and substance(s) < 5 for s in line[at + 1 : at + 2])
                    yield Requested(plain, everywhere or widened, "rule" in request["verb"].lower())


def opens_with_request(text: str) -> bool:
    return bool(_REQUEST.match(without_scope(text.strip()[:200])[0]))
