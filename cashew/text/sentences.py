"""Splitting prose without losing or changing a character of it."""

import re
from collections.abc import Callable

# A run of marks is matched only from its start, or a long one would take quadratic time.
_BOUNDARY = re.compile(r"""[.!?](?<![.!?]{2})[.!?]*+["'”’)\]*]*+(\s+)|[。！？]+[”」]?(\s*)""")
_ABBREVIATION = re.compile(
    r"(?:\b(?:mr|mrs|ms|dr|prof|st|vs|etc|approx|inc|ltd|co|jr|sr|fig|dept|est|cf|ca|jan|feb|aug|sept?|oct|nov|dec)"
    r"|\b[a-z]\.[a-z]|(?:^|\s)[a-z]|^\d+)\.$",
    re.I,
)


def sentences(text: str) -> list[str]:
    return [text[start:end] for start, end in _spans(text)]


def _spans(text: str) -> list[tuple[int, int]]:
    spans, start = [], len(text) - len(text.lstrip())
    for match in _BOUNDARY.finditer(text):
        end = match.start(match.lastindex or 0)
        numbered = (
            text[max(start, end - 3) : end].lower() == "no." and text[match.end() : match.end() + 1].isdigit()
        )
        if end > start and not numbered and not _ABBREVIATION.search(text[max(start, end - 12) : end]):
            spans.append((start, end))
            start = match.end()
    if text[start:].strip():
        spans.append((start, len(text.rstrip())))
    return spans


def split_long(text: str, limit: int) -> list[str]:
    """Pieces of at most `limit` characters, cut at the best break there is: paragraph, sentence, line, word."""
    pieces, start = [], 0
    while len(text) - start > limit:
        window = text[start : start + limit]
        if (cut := window.rfind("\n\n")) <= limit // 4:
            ends = [end for _, end in _spans(window)[:-1]]
            breaks = (ends[-1] if ends else -1, window.rfind("\n"), window.rfind(" "))
            cut = next((at for at in breaks if at > limit // 4), limit)
        pieces.append(window[:cut])
        start += cut
    return [piece.strip() for piece in [*pieces, text[start:]] if piece.strip()]


def all_sentences(text: str) -> list[str]:
    """A line break may end a sentence, or only wrap it, so both readings are given."""
    found = sentences(text)
    if "\n" in text:
        found += [sentence for line in text.split("\n") for sentence in sentences(line)]
    return list(dict.fromkeys(found))


def without(text: str, unwanted: Callable[[str], bool]) -> str:
    """The text less some of `all_sentences`. Empty if no word is left."""

    def cut(part: str) -> str:
        for start, end in reversed(_spans(part)):
            if unwanted(part[start:end]):
                part = part[:start] + part[end:].lstrip()
        return part

    rest = "\n".join(map(cut, cut(text).split("\n"))).strip()
    return rest if any(map(str.isalnum, rest)) else ""
