"""Removing credentials, `<private>` spans and what is said off the record, before text is stored, logged or sent.

The hook imports this folder and the Hermes plugin gets a copy, so it keeps to the standard library and imports its
own files by relative names.

A credential is known by its shape (`ghp_…`), by its place (a URL, a command, a table) or by its label.
Rules run only where a plain search has found a hint, and each reads a bounded stretch, so the time is linear.
"""

from .labels import find_labels, labelled
from .places import placed
from .private import strip_private
from .requests import withholds, without_withheld
from .shapes import shaped
from .spans import MARK, Span, lower_case, replace_spans
from .tables import in_tables
from .values import is_password

__all__ = ["MARK", "redact", "scrub", "scrub_reply", "strip_private", "withholds", "without_withheld"]


def scrub(text: str) -> str:
    return redact(strip_private(text))[0]


def scrub_reply(question: str, reply: str) -> str:
    """A short reply to a request for a credential ends with that credential."""
    *before, last = reply.strip("`'\". ").split(" ")
    word = last.strip("`'\"")
    if len(before) > 3 or len(word) > 300 or not is_password(word) or not find_labels(lower_case(question[-200:])):
        return reply
    return " ".join([*before, MARK])


def redact(text: str) -> tuple[str, int]:
    """The text without its secrets, and how many there were."""
    original = text
    # Taking out one secret can change how its neighbour reads, so look again until nothing is found.
    while (clean := replace_spans(text, _secrets(text), MARK)) != text:
        text = clean
    return text, 0 if text == original else max(text.count(MARK) - original.count(MARK), 0)


def _secrets(text: str) -> list[Span]:
    lower = lower_case(text)
    spans = [*shaped(text), *placed(text, lower)]
    if labels := find_labels(lower):
        spans += labelled(text, lower, labels)
        spans += in_tables(text, lower, labels)
    return spans
