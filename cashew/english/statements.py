"""Plain text cut into statements, each in its author's own words."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from cashew.privacy import PRIVATE, marks_private
from cashew.records import Draft
from cashew.redact import scrub
from cashew.text.markdown import blocks
from cashew.text.sentences import sentences
from cashew.text.words import CHATTER, STOP, content_words, is_chatter, words

_ROLE = re.compile(r"\**(?:(user|human)|assistant|claude|ai|chatgpt)\**:\**(?:\s+|$)", re.I)
_CONTINUES = re.compile(
    r"(?:it|its|they|their|he|she|this (?:is|was|means)|that(?:'s| is| was| way)|but|otherwise|because)\b", re.I
)
_GREETING = re.compile(
    r"(?:hi|hello|hey|dear|thanks?(?! to\b)|good (?:morning|afternoon|evening)|cheers|have a|i hope|hope"
    r"|let me know)\b",
    re.I,
)
_SENTENCE = re.compile(r"\b(?:we|i|is|are|was|will|must)\b", re.I)
_NEGATIVE = re.compile(r"\b(?:not|never|no|avoid|against|rejected|forbidden|banned)\b|n['’]t", re.I)
_ANSWERS = ("no", "yes", "nope", "not", "never")
_ASKS_FOR_A_VALUE = re.compile(r"(?:Q: )?(?:wh(?:at|ich|o|en|ere)|how (?:many|much|long|often))\b", re.I)
_YES_OR_NO = re.compile(r"(?:yes|no|nope|never|not yet)(?:[.,!]|$)", re.I)
_OWN_STATEMENT = re.compile(rf"^(?:always|never|no|do|don['’]t|use|please)\b|{_SENTENCE.pattern}", re.I)
ASKS_TO_REMEMBER = re.compile(
    r"\b(?i:(?:can|could|would|will) you (?:please )?(?:remember|note|keep in mind)) that "
    r"(?:the|an?|my|our|we|i|all|every|no|[A-Z]\w*|\w+[^\Ws]s)\b"
)
MAX_LEAD = 1000  # characters; it is stored with each item of its list
SHORT_ANSWER = 3  # words
MERE_INTRODUCTION = 7  # content words


def statements(text: str, template: Draft) -> list[Draft]:
    """Every bullet and sentence outside code, as copies of `template`. `worth_keeping` tells which to store."""
    drafts = []
    template = replace(template, tags=(*template.tags, PRIVATE)) if marks_private(text) else template
    for block in blocks(textwrap.dedent(scrub(text))):
        # A heading is kept as a statement of its own only if it reads like one.
        if block.kind == "heading" and len(block.text.split()) > 3 and _SENTENCE.search(block.text):
            drafts.append(replace(template, text=block.text))
        if block.kind in ("code", "heading"):
            continue
        block = replace(block, lead=_lead(block.lead, block.parent))
        if block.kind == "item" and block.lead.endswith(":") and _NEGATIVE.search(block.lead):
            block = replace(block, text=f"{block.lead} {block.text}", lead="")  # alone it would say the opposite
        heading = " › ".join(filter(None, [*block.headings, block.lead])) or None
        ref = template.ref or " › ".join(block.headings) or None
        for line in _lines(block.text) if block.kind == "paragraph" else [" ".join(block.text.split("\n"))]:
            if role := _ROLE.match(line):
                template, line = replace(template, role="user" if role[1] else "assistant"), line[role.end() :]
            drafts += [
                replace(template, text=piece, heading=heading, context=heading, ref=ref)
                for piece in (_thoughts(line) if block.kind == "paragraph" else [line.strip()])
                if piece and not re.fullmatch(r"(?:#\S++\s*)+", piece)
            ]
    return drafts


@lru_cache(maxsize=16)  # a list's items share one
def _lead(lead: str, parent: str) -> str:
    if lead.endswith(":"):  # the sentences before the last are memories of their own
        return sentences(_lines(parent)[-1])[-1][-MAX_LEAD:]
    return lead[:MAX_LEAD]


def _lines(paragraph: str) -> list[str]:
    """Join lines that were only wrapped; keep apart those that each say something."""
    lines: list[str] = []
    previous, is_prose = "", paragraph.rstrip().endswith((".", "!", "?", ":"))
    for line in map(str.strip, paragraph.split("\n")):
        open_ended = bool(previous) and previous[-1] not in ".!?:。！？" and not _ROLE.match(line)
        dangling = previous.endswith(",") or "".join(previous.split()[-1:]) in STOP | {"never"}
        wrapped = open_ended and (dangling or (is_prose and (len(previous) > 55 or not line[:1].isupper())))
        if wrapped or (not _ROLE.match(line) and _answers(line, previous)):
            lines[-1] += " " + line
        else:
            lines.append(line)
        previous = line
    return lines


def _answers(reply: str, question: str) -> bool:
    """Whether a reply says nothing without the question before it."""
    reply = reply.removeprefix("A: ")
    if not question.endswith("?") or reply.endswith("?") or re.search(r"\byou\b", question, re.I):
        return False
    if _ASKS_FOR_A_VALUE.match(question):
        return len(words(reply)) <= SHORT_ANSWER and not _OWN_STATEMENT.search(reply) and _states(reply)
    return bool(_YES_OR_NO.match(reply))


def _thoughts(line: str) -> Iterator[str]:
    """Sentences, with one that leans on its neighbour kept beside it."""
    held = ""
    for sentence in sentences(line):
        answer = len(said := words(held)) == 1 and said[0] in _ANSWERS
        if (
            answer
            or _answers(sentence, held)
            or (held and _CONTINUES.match(sentence) and _states(held) and _states(sentence) and len(held) < 400)
        ):
            held += " " + sentence
        else:
            yield held
            held = sentence
    yield held


def _states(text: str) -> bool:
    if (text.endswith(("?", "？", ":")) and not ASKS_TO_REMEMBER.search(text)) or is_chatter(text):
        return False
    substance = [word for word in content_words(text) if word not in CHATTER]
    return not (_GREETING.match(text) and len(substance) < 3 and not re.search(r"\d|\b(?:is|are|am)\b|'m\b", text))


def worth_keeping(draft: Draft) -> bool:
    """Pleasantries, questions and lines that only introduce a list state nothing."""
    if draft.text.endswith(":") and len(content_words(draft.text)) > MERE_INTRODUCTION:
        return True
    return _states(draft.text)
