"""The one place that decides what a model may see.

A memory is kept from models by a tag. This module says how that tag may be spelled, which tags pass on to other
memories, and what view a model gets. Secrets and `<private>` spans are never stored at all: see `redact/`.
`write/reach.py` finds what else a tag must hide.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cashew.config import Settings
    from cashew.records import View

PRIVATE = "vault:private"
# Obsidian's tags cannot hold a colon, and people put all sorts of things between the two words.
_SPELLED = r"(?<![^\W_])vault[\W_]{0,3}private(?![^\W_])"
_IN_A_TAG = re.compile(rf"[^\w\s,]{{0,4}}{_SPELLED}(?:/[^\s,;]*)?[^\w\s,]{{0,4}}", re.I)
_MARKED = re.compile(
    rf"#{_SPELLED}|^\W{{0,8}}(?:tags?|keywords|labels?)\W{{0,4}}[:=].{{0,500}}?{_SPELLED}", re.I | re.M
)
_HEADER = re.compile(r"\s{0,20}(?:---|\+\+\+)[^\n]*\n(.*?)(?:\n(?:---|\+\+\+|\.\.\.)|\Z)", re.S)
_IN_A_HEADER = re.compile(rf"{_SPELLED}|^private *[:=] *[\"']?(?:true|yes)\b", re.I | re.M)


@lru_cache(maxsize=1024)
def _means_private(tag: str) -> bool:
    """The bare word, or a slip of the finger. When in doubt, private."""
    letters = re.sub(r"[\W_]", "", tag.lower().removeprefix("#").partition("private/")[0] or "private")
    if letters in ("private", "privatevault"):
        return True
    if not 10 <= len(letters) <= 14:
        return False
    from difflib import SequenceMatcher

    return SequenceMatcher(None, letters, "vaultprivate").ratio() > 0.9


def clean_tags(tags: str | Iterable[str] | None) -> tuple[str, ...]:
    """Split at commas, trim and sort. Any near spelling of the private tag brings the private tag."""
    joined = tags if isinstance(tags, str) else ",".join(tags or ())
    if not joined:
        return ()
    parts = {part.strip() for part in _IN_A_TAG.sub(f",{PRIVATE},", joined).split(",")} - {""}
    if any(map(_means_private, parts - {PRIVATE})):
        parts.add(PRIVATE)
    return tuple(sorted(parts))


def folded(tag: str) -> str:
    """Tags that differ only in case or in a leading # are one tag."""
    return tag.lstrip("#").lower()


def marks_private(text: str) -> bool:
    """Whether a text carries the private tag itself: inline, on a line of tags, or in its front matter."""
    if "private" not in text.lower():
        return False
    header = _HEADER.match(text[:10_000])
    return bool(_MARKED.search(text) or (header and _IN_A_HEADER.search(header[1])))


def _among(tags: Iterable[str], excluded: Iterable[str]) -> set[str]:
    """Excluding a tag also excludes those nested under it, such as health/teeth."""
    prefixes = tuple(f"{folded(tag)}/" for tag in clean_tags(excluded))
    return {tag for tag in tags if f"{folded(tag)}/".startswith(prefixes)}


def for_model(view: View, settings: Settings) -> View:
    """The part of a view that any LLM may see."""
    return view.without(settings.privacy.llm_exclude_tags)


def for_hook(view: View, settings: Settings) -> View:
    """The part of a view that may be put before an LLM unasked."""
    return for_model(view, settings).without(settings.privacy.hook_exclude_tags)


def may_send(tags: Iterable[str], settings: Settings) -> bool:
    """Whether text with these tags may go to an LLM."""
    return not _among(clean_tags(tags), settings.privacy.llm_exclude_tags)


def guarded(tags: Iterable[str], settings: Settings) -> set[str]:
    """Those of the tags that hide a memory from someone. Whatever repeats or corrects it must get them too."""
    return _among(tags, (PRIVATE, *settings.privacy.llm_exclude_tags, *settings.privacy.hook_exclude_tags))
