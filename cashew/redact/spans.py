"""Finding stretches of text, and replacing them."""

import re
from collections.abc import Iterator

Span = tuple[int, int]

MARK = "[REDACTED]"


def matches(pattern: re.Pattern[str], text: str, hint: str) -> Iterator[re.Match[str]]:
    """The matches that start with the hint. `find` is many times faster than a pattern's own search."""
    at = text.find(hint)
    while at >= 0:
        if match := pattern.match(text, at):
            yield match
        at = text.find(hint, max(match.end(), at + 1) if match else at + 1)


def replace_spans(text: str, spans: list[Span], mark: str) -> str:
    """Put one mark in the place of each run of overlapping spans."""
    if not spans:
        return text
    pieces, done = [], 0
    for start, end in sorted(spans):
        if start >= done:
            pieces += [text[done:start], mark]
        done = max(done, end)
    return "".join([*pieces, text[done:]])


def lower_case(text: str) -> str:
    """Lower case with plain apostrophes, and every character in its place: İ alone would become two."""
    return text.replace("İ", "i").replace("’", "'").lower()
