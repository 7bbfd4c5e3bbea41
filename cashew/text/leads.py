"""A bullet is searched and shown with its parent's words, which are the last part of its context."""

from collections.abc import Iterable
from functools import lru_cache

from cashew.text.sentences import sentences
from cashew.text.words import full_sentences

SEPARATOR = " › "  # between the parts of a context
CUT_LEAD = 40  # characters; a parent is only ever shortened to more than this


@lru_cache(maxsize=20_000)
def _as_a_lead(text: str) -> tuple[set[str], list[str], str]:
    """What a context may keep of a text: its ends, its sentences, or a run of its words."""
    text = text.strip()
    ends = {text, text.rsplit("\n", 1)[-1].strip(), *sentences(text)[-1:]}
    return ends, full_sentences(text), " ".join(text.split())


def is_lead(part: str, text: str) -> bool:
    """Whether a part of a context is this text, as a parent bullet is in its child's."""
    part, (ends, own, spaced) = part.strip("… "), _as_a_lead(text)
    if part in ends:
        return bool(part)
    if any(sentence in part for sentence in own):
        return True
    return len(part) >= CUT_LEAD and " ".join(part.split()) in spaced


def without_leads(context: str | None, texts: Iterable[str]) -> str | None:
    """A context, heading or ref, less the parts that are one of these texts."""
    parts = context.split(SEPARATOR) if context else []
    for text in texts:
        parts = [part for part in parts if not is_lead(part, text)]
    return SEPARATOR.join(parts) or None


def lead_keys(text: str) -> set[str]:
    """A lead shares one of these with the text that it was taken from."""
    return {key for end in _as_a_lead(text)[0] for key in (end[:20], end[-20:])}
