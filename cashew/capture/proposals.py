"""What a user has accepted: an option that the assistant offered, or the decisions of a plan."""

import re

from cashew.english import gist
from cashew.english.remembering import OPENERS

MAX_REPLY_CHARS = 160
OPTION_CHARS = 260
PROBLEM_CHARS = 160
SHORT_PLAN = 300
MAX_DECISIONS = 6
_ORDINALS = ("first", "second", "third", "fourth")
_CHOOSING = (
    r"(?:(?:let'?s|lets|we'?ll|i'?ll|i'?d|we can) )?(?:go(?:ing)? (?:with|for)|pick|choose|take|prefer"
    r"|(?:do|use|try)(?= option| the \w+ (?:one|option)))"
)
_PICK = re.compile(
    rf"{OPENERS}(?:sounds good[,.]? )?(?:(?:{_CHOOSING}) (?:option |approach |number |#|the )*|option "
    r"|#?(?=\w\W*+(?:please|it is)?\W*$))"
    rf"(?P<which>[1-6a-e]|{'|'.join(_ORDINALS)})\b(?! (?:and|&|or|\w+ \w+ \w+ \w+))(?!, ?\d)",
    re.I,
)
_ASSENT = re.compile(
    rf"{OPENERS}(?:(?:sure|yep|yup|agreed|perfect|fine|cool|sounds good|makes sense|good idea)\b[,.!]* *)*"
    r"(?:(?:let'?s |lets )?(?:do|go with|use) (?:that|your (?:suggestion|recommendation))|(?:let'?s|lets) do it"
    r"|go for it|sounds good|agreed)"
    r"(?:[ ,]+(?:then|please|thanks))*\W*$",
    re.I,
)
_LABEL = r"^[ \t]{0,3}(?:[-*] |#{1,6} )?\W{0,6}?"
_NAMED_OPTION = re.compile(rf"{_LABEL}(?:option|approach|alternative) ([1-6a-e])\b[*:.)—– -]*", re.I | re.M)
_LISTED_OPTION = re.compile(r"^(?:#{1,6} )?(?:\*\*)?\(?([1-6A-Ea-e])[.):](?:\*\*)? +", re.M)
_INLINE_OPTION = re.compile(r"(?:(?<=\s)|^)(?:[Oo]ption |\()?([1-4A-D])[):.] +")
_OFFERS_CHOICE = re.compile(
    r"\b(?:options?|approach(?:es)?|alternatives?|choices?|ways|either|which|prefer|could|pick)\b", re.I
)
_RECOMMENDS = re.compile(
    r"\bi(?:'d| would)? (?:\w+ly )?(?:recommend|suggest|propose)\b|\bmy (?:recommendation|suggestion"
    r"|proposal) (?:is|would)"
    r"|^(?:we|you) (?:could|should)\b|^(?:how about|what if we|shall we)\b|\bi(?:'d| would) (?:go with|use"
    r"|switch|move)\b",
    re.I,
)
_DECISIONS_HEADING = re.compile(
    r"^(?:#{1,6} |\*\*)[^\n]{0,30}\b(?:decisions?|choices)\b[^\n]*\n(.*?)(?=^#|\Z)", re.I | re.M | re.S
)
_DECIDES = re.compile(
    r"^(?:decision: |we(?: will|'ll) |use |store |keep |adopt )|\b(?:we (?:chose|decided)"
    r"|will (?:use|be stored))\b",
    re.I,
)
_GIVES_A_REASON = re.compile(r"\b(?:instead of|rather than|because|so that|, not|to avoid)\b", re.I)


def _options(answer: str) -> dict[str, str]:
    """The text of each option by its label. Empty unless the answer offers one set of them."""
    for marker in (_NAMED_OPTION, _LISTED_OPTION, _INLINE_OPTION):
        marks = list(marker.finditer(answer))
        labels = [mark[1].lower() for mark in marks]
        if len(set(labels)) < 2:
            continue
        if marker is not _NAMED_OPTION and (len(set(labels)) < len(labels) or not _OFFERS_CHOICE.search(answer)):
            return {}
        ends = [*(mark.start() for mark in marks[1:]), len(answer)]
        bodies = [(label, answer[mark.end() : end]) for label, mark, end in zip(labels, marks, ends, strict=True)]
        return dict(reversed(bodies))
    return {}


def _option_text(body: str) -> str:
    title, *paragraphs = re.sub(r"\(recommended\)[*: —–-]*", "", body, flags=re.I).strip().split("\n\n")
    own = (
        title
        if gist.substance(title) > 6 or not paragraphs or "\n" in title or paragraphs[0].endswith("?")
        else f"{title}\n{paragraphs[0]}"
    )
    said = [s for s in gist.plain_sentences(own) if not s.endswith("?") and not _RECOMMENDS.search(s)]
    return re.sub(r"[,;]?(?: or)?$", "", gist.opening("\n".join(said), OPTION_CHARS))


def accepted(reply: str, answer: str) -> str | None:
    """What a short reply accepts of the answer before it; None if that cannot be told."""
    reply = reply.strip()
    pick = _PICK.match(reply)
    if len(reply) > MAX_REPLY_CHARS or reply.endswith("?") or not (pick or _ASSENT.match(reply)):
        return None
    options = _options(answer)
    if pick:
        which = pick["which"].lower()
        if which in _ORDINALS:
            which = "".join(sorted(options)[_ORDINALS.index(which) :][:1])
        text = _option_text(options.get(which, ""))
        return text if gist.substance(text) else None
    advice = [sentence for sentence in gist.plain_sentences(answer) if _RECOMMENDS.search(sentence)]
    if options:
        named = {
            label.lower()
            for s in advice
            for label in re.findall(r"(?:[Oo]ption|[Aa]pproach|with|recommend) ([1-6A-E])\b", s)
        }
        return _option_text(options.get(named.pop(), "")) or None if len(named) == 1 else None
    return gist.shorten(advice[0], OPTION_CHARS) if len(advice) == 1 and gist.substance(advice[0]) > 3 else None


def problem(prompt: str, answer: str) -> str:
    """What the options were for: the user's question or, if they asked none, how the answer opens."""
    asked = [s for s in gist.plain_sentences(prompt[:1000]) if gist.substance(s) > 1]
    if asked and not _PICK.match(prompt) and (len(prompt) < 300 or "?" in prompt):
        return gist.opening("\n".join(asked), PROBLEM_CHARS)
    first = min(
        (m.start() for marker in (_NAMED_OPTION, _LISTED_OPTION) if (m := marker.search(answer))),
        default=len(answer),
    )
    return gist.outcome(answer[:first], PROBLEM_CHARS)


def plan_title(plan: str) -> str:
    heading = re.search(r"^#{1,3} (?:plan: *)?(.+)", plan, re.I | re.M)
    return gist.shorten(heading[1].strip(), 100) if heading else ""


def decisions(plan: str) -> list[str]:
    """What a plan lists as its decisions; else its sentences that choose something. Its steps are no decisions."""
    listed = "\n".join(_DECISIONS_HEADING.findall(plan))
    found = [gist.opening(line, OPTION_CHARS) for line in listed.split("\n") if gist.substance(line) > 2]
    if not found:
        said = [
            s for s in gist.plain_sentences(plan, headings=False) if gist.substance(s) > 2 and len(s) < OPTION_CHARS
        ]
        if len(plan) <= SHORT_PLAN:
            return [s for s in said if _DECIDES.match(s) or _GIVES_A_REASON.search(s)] or said[:1]
        is_long = len(plan) > 5 * SHORT_PLAN
        found = [
            s
            for s in said
            if _DECIDES.search(s) and (not is_long or (_GIVES_A_REASON.search(s) and gist.substance(s) > 7))
        ]
    return [text for text in found if not text.startswith("|")][:MAX_DECISIONS]
