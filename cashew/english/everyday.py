"""How rare a word is in general, since everyday words look rare in a small brain."""

from functools import cache
from pathlib import Path

from cashew.text.words import Term, stem

WORDS = Path(__file__).with_name("everyday.txt")  # `scripts/make_everyday.py` rewrites it


@cache
def _rarities() -> dict[str, float]:
    """Each line is a rarity, and then word stems that have it."""
    lines = (line.split() for line in WORDS.read_text("utf-8").splitlines())
    return {word: float(rarity) for rarity, *stems in lines for word in stems}


def rarity(term: Term) -> float:
    """From near 0 for a word in most messages, to 1 for one in hardly any."""
    if term.identifier:
        return 1.0
    if max(term.phrase) >= "\u0370":  # of other scripts we know only that short words are common
        return min(0.15 * len(term.phrase.replace(" ", "")), 0.6)
    return 0.4 if term.phrase.isdigit() and len(term.phrase) < 3 else _rarities().get(stem(term.phrase), 1.0)
