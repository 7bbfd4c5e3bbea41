"""Recognising the sentences in which an assistant only repeats what Cashew showed it."""

import re
from collections.abc import Sequence

from cashew.text.sentences import sentences
from cashew.text.words import stems

SHARE = 0.7
_DETAILS = re.compile(r" \((?:relevance|id|decision|commitment|\d{4}-\d\d-\d\d)\b.*")
_ENTRY = re.compile(r"^ *(?:-|\d+\.) (.*)", re.M)


def shown_in(block: str) -> list[set[str]]:
    """The word stems of each sentence of the memories in a block of ours."""
    texts = (_DETAILS.sub("", entry) for entry in _ENTRY.findall(block[:20_000]))
    return [said for text in texts for sentence in sentences(text) if len(said := stems(sentence)) > 2]


def is_echo(sentence: str, shown: Sequence[set[str]]) -> bool:
    """It has most of a memory's words, and no more than as many again of its own."""
    said = stems(sentence)
    return any(len(said & line) >= max(SHARE * min(len(line), len(said)), len(said) / 2, 3) for line in shown)


def without_echoes(text: str, shown: Sequence[set[str]]) -> str:
    said = stems(text)
    if not (candidates := [line for line in shown if len(said & line) > 2]):
        return text
    for sentence in (sentence for line in text.split("\n") for sentence in sentences(line)):
        if is_echo(sentence, candidates):
            text = text.replace(sentence, "")
    return text.strip()
