"""The one place that decides what a model may see.

A memory is kept from models by a tag. This module says how that tag may be spelled, which tags pass on to other
memories, and what view a model gets. Secrets and `<private>` spans are never stored at all: see `text/secrets.py`.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cashew.config import Settings
    from cashew.records import View

PRIVATE = "vault:private"
# Obsidian's tags cannot hold a colon, and a nested tag counts as its parent.
_PRIVATE_TAG = re.compile(r"(?<![^\s,])#?vault ?[:/] ?private(?:/[^\s,]*)?(?![^\s,])", re.I)


def clean_tags(tags: str | Iterable[str] | None) -> tuple[str, ...]:
    """Split at commas, trim and sort. Any near spelling of the private tag counts as the private tag."""
    joined = tags if isinstance(tags, str) else ",".join(tags or ())
    parts = _PRIVATE_TAG.sub(f",{PRIVATE},", joined).split(",")
    return tuple(sorted({part.strip() for part in parts} - {""}))


def marks_private(text: str) -> bool:
    """Whether a text carries the private tag itself: inline, or in its front matter."""
    header = re.match(r"\s*---\n(.*?)\n---", text, re.S)
    return bool(
        re.search(r"(?<!\S)#vault[:/]private\b", text, re.I)
        or (header and "vault" in header[1].lower() and PRIVATE in clean_tags(re.split(r"[\[\]\"']", header[1])))
    )


def for_model(view: View, settings: Settings) -> View:
    """The part of a view that any LLM may see."""
    return view.without(settings.privacy.llm_exclude_tags)


def for_hook(view: View, settings: Settings) -> View:
    """The part of a view that may be put before an LLM unasked."""
    return for_model(view, settings).without(settings.privacy.hook_exclude_tags)


def may_send(tags: Iterable[str], settings: Settings) -> bool:
    """Whether text with these tags may go to an LLM."""
    return set(clean_tags(tags)).isdisjoint(clean_tags(settings.privacy.llm_exclude_tags))


def guarded(tags: Iterable[str], settings: Settings) -> set[str]:
    """Those of the tags that hide a memory from someone. Whatever repeats or corrects it must get them too."""
    hiding = clean_tags([PRIVATE, *settings.privacy.llm_exclude_tags, *settings.privacy.hook_exclude_tags])
    return set(tags).intersection(hiding)
