"""A user's requests to have something remembered, and the scope that they give it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from cashew.english.gist import substance
from cashew.english.own_words import lines_of

OPENERS = (
    r"(?:(?:ok(?:ay)?|right|so|also|and|but|btw|fyi|no|nope|yes|yeah|actually|please|pls|plz|oh|ah|wait|good"
    r"|great|thanks"
    r"|hey|hi|claude|just|by the way|one more thing|p\.?s|important|note|again|anyway|now)\b[,:.!—–-]* *)*"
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
_LATER = (
    r"(?:(?:for|in) (?:next time|(?:the |all )?(?:future|later|other)(?: (?:reference|sessions?|use|chats"
    r"|work))?|the record)"
    r"|from now on|going forward|next time)"
)
_IT = r"(?:(?:this|that|it) )?"
_VERBS = (
    r"r(?=\w{5})e?m[emabn]{2,6}r(?<!remar)e?(?:ing)?|memori[sz]e",  # with its typos
    rf"(?:keep|bear) {_IT}in mind|(?:do not|don'?t|never) (?:ever )?fo?r?ge?t|hold on to(?= th\w+ for)",
    r"(?:make|take|keep|leave) (?:a )?(?:mental )?note(?: of"
    r"|(?=\W*$|[:,]| (?:that|-|for|to|the|we|i|my|our)(?!\w)))",
    rf"note (?:{_IT}down|to self|{_IT}{_LATER}|this(?=:))|(?:jot|write) {_IT}down",
    rf"(?:save|store|add|put|commit|record|keep|file) {_IT}(?:away|(?:to|in|into) {_MEMORY}|{_LATER})",
    r"(?:save|store|record) (?:this|that|the following)(?: (?:fact|one|note))?(?=:| -)",
    r"(?:save|store) (?:this |that |it )?as an? (?:preference|memory|fact|rule)|update (?:your|the) memory",
    r"for (?:future reference|the record|next time)(?=[,:]| (?:we|i|my|our|the)\b)|new rule(?=:)",
    r"(?:add|make|create|record|write) (?:this as )?an? (?:\w+ )?(?:rule|memory)"
    r"(?= that (?:says|states|specifies|we|you|always|never)|:| to (?:always|never)| saying)",
)
_VERB = re.compile(rf"(?<![\w./'\"`-])(?:{'|'.join(_VERBS)})(?![\w(-])", re.I)
# What stands before the verb shows whether the assistant is being asked.
_ASKS_YOU = re.compile(
    r"(?:(?:can|could|would|will) (?:you|u)|(?:want|need|like) you to|you (?:should|must|need to|have to)|worth"
    r"|sure (?:you|to)|try to|(?:something|things?|note|fact|rule|important) to"
    r"|(?:it if|so|hope) you) (?:(?:please|pls|also|just|always) )*$",
    re.I,
)
_ASKS_NOBODY = re.compile(
    r"(?:\b(?:i|we|you|they|he|she|it|who|which|that|to|should|shall|will|would|can|could|must|may|might|not|never"
    r"|cant|dont|doesnt|wont|didnt|a|the|of|is|for|by|without|users?|app|browser|form|page)|n't|'ll)"
    r" (?:(?:\w+ly|also|just|always|still|even|do) )?$|\b(?:should|must|needs to|can help)\b[^,]* (?:and|or) $",
    re.I,
)
_BEGINS_A_CLAUSE = re.compile(
    rf"(?:^|[,.;(—–-]|\b(?:and|so|but|please|pls|also|btw|do|always))\W*+{OPENERS}$", re.I
)
_INTRODUCES = re.compile(r"[:,]|\W*$| (?:that|this|it|i|im|we|my|our|-)(?!\w)", re.I)
_FILLER = re.compile(
    rf"(?:[ ,]+(?:please|pls|for me|too|as well|always|{_LATER}|specif(?:ies|ying)|says|saying|states"
    r"|that(?= \w)))*"
    r"[ ,:;.!—–-]*",
    re.I,
)
# "Remember this" points at something else that was said.
_POINTER = re.compile(
    r" (?:(?:all )?(?:this|these|that|it)|the following)(?: (?:one|fact|rule|things?|preference|detail))?"
    r"(?P<aside> (?:so|for|in|because|next|going|from|when|please|pls|ok|okay|though|too|as well)\b[^:]{0,60}?)?"
    r" ?(?:[:,—–]|- |[.!?)]*$)",
    re.I,
)
# Quick first looks, in lower case.
_MAY_ASK = re.compile(
    r"rem|rmem|f.?r?get|memor|mind|forget|note| down|later|next time|future|record|rule|cashew|save|store|away"
    r"|going forward"
)
_MAY_HAVE_SCOPE = re.compile("project|repo|codebase|global|everywhere")
_NO_STATEMENT = re.compile(
    r"(?:how|what|why|where|which|these|those|them|and|then|me(?! as))\b"
    r"|when (?:we|i|you|the \w+) \w+(?:ed|ke|as|ad|id)\b",
    re.I,
)
_A_THING = re.compile(r"(?:\w+ ){1,3}(?:that )?(?:we|i|you) \w+(?: \w+){0,2}")  # "remember that bug we fixed?"
_LEADING_UP = re.compile(r"(?:[ ,;(—–-]|\b(?:and|so|please|pls|also|just|do)\b)+$", re.I)
_ONE_OFF = re.compile(
    r"\b(?:(?:this|these)(?! (?:repo|project))|now(?! on)|just|today|afterwards|at the end"
    r"|when you(?:'re| are) done)\b",
    re.I,
)
_HINT = re.compile(r"\b(?:this|these|those|now|today|currently)\b(?! (?:repo|project|on))|^let|too\W*$", re.I)
_HABIT = re.compile(r"\b(?:always|never|every|whenever|before|after|any|all)\b", re.I)
_GOES_ON = re.compile(
    r"(?:it|its|they|he|she|that(?:'s| is)|this (?:is|means)|otherwise|because|so|but|not)\b", re.I
)
_POLITE_END = re.compile(
    r"[ ,]*(?:\b(?:please|pls|thanks|thx|ok|okay|for me|for (?:later|next time))\b[ ,]*)*\?*$", re.I
)


class Requested(NamedTuple):
    text: str
    everywhere: bool
    as_rule: bool


def _request_in(sentence: str) -> re.Match[str] | None:
    for verb in _VERB.finditer(sentence[:1000]):
        before = sentence[max(verb.start() - 120, 0) : verb.start()]
        if _ASKS_YOU.search(before):
            return verb
        is_quoted = len(re.findall('["“”]', sentence[: verb.start()])) % 2
        is_question = sentence.endswith("?") and not re.search(r"\b(?:ok|okay|yeah|right)\?$", sentence)
        if is_quoted or is_question or _ASKS_NOBODY.search(before) or verb[0].lower().endswith("ing"):
            continue
        if _BEGINS_A_CLAUSE.search(before) or _INTRODUCES.match(sentence, verb.end()):
            return verb
    return None


def _following(rest: str, verb: str, after: list[str]) -> list[str]:
    """The statement after the request, unless it only concerns the task at hand."""
    if _NO_STATEMENT.match(rest) or ("mind" in verb and _HINT.search(rest)):
        return []
    if rest.lower().startswith("to "):
        return [rest] if _HABIT.search(rest) and not _ONE_OFF.search(rest) else []
    return [f"{rest} {after[0]}" if after and _GOES_ON.match(after[0]) else rest]


def _content(
    sentence: str, verb: re.Match[str], before: list[str], after: list[str], below: list[str]
) -> list[str]:
    """What follows the request; else the list under it; else what was said just before it."""
    earlier = _LEADING_UP.sub("", _ASKS_YOU.sub("", sentence[: verb.start()]))
    pointer = _POINTER.match(sentence, verb.end())
    if pointer and pointer["aside"] and pointer[0].lower().startswith(" that in ") and substance(earlier) < 2:
        pointer = None  # "remember that in staging the port is 81"
    filler = _FILLER.match(sentence, pointer.end() if pointer else verb.end())
    rest = sentence[filler.end() if filler else 0 :].rstrip()[:1000]
    if sentence.count("(", 0, verb.start()) > sentence.count(")", 0, verb.start()):  # the request is an aside
        rest = rest.rstrip("?").removesuffix(")")
    rest = _POLITE_END.sub("", rest)
    if sentence.endswith("?") and _A_THING.fullmatch(rest):
        return []
    if substance(rest) and not (pointer and substance(earlier) > 1 and substance(rest) < 3):
        return _following(rest, verb[0].lower(), after)
    if sentence.rstrip().endswith(":"):
        return below
    if substance(earlier) > 1:
        return [earlier]
    if len(before) > 1 and (_GOES_ON.match(before[-1]) or substance(before[-1]) < 2):
        return [" ".join(before[-2:])]
    return before[-1:] or after[:1] or below[:1]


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
    lines = lines_of(text, keep=_VERB)
    for row, line in enumerate(lines):
        for at, whole in enumerate(line):
            sentence, everywhere = without_scope(whole)
            if not (request := _request_in(sentence)):
                continue
            before = line[:at] or (lines[row - 1] if row else [])
            below = [" ".join(other) for other in lines[row + 1 : row + 11]]
            for content in _content(sentence, request, before, line[at + 1 :], below):
                if substance(content) and not content.endswith("?"):
                    plain, widened = without_scope(content)
                    widened |= any(without_scope(s)[1] and substance(s) < 5 for s in line[at + 1 : at + 2])
                    yield Requested(plain, everywhere or widened, "rule" in request[0].lower())


def opens_with_request(text: str) -> bool:
    opening = without_scope(text.strip()[:200].partition("\n")[0])[0]
    request = _request_in(opening.rstrip("?"))
    return request is not None and substance(_ASKS_YOU.sub("", opening[: request.start()])) < 2
