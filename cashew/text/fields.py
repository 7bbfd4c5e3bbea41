"""The fields of other programs' JSON, which may be null, missing or of another type than they should be."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from cashew.records import Role
from cashew.text.decode import storable

ROLES: dict[str, Role] = {"user": "user", "human": "user", "assistant": "assistant"}
UNREAD_SPEECH = "speech in an unknown shape"  # the one reason in `Session.left_out` that means a loss
_TEXT_BLOCKS = ("text", "input_text", "output_text", "audio_transcription")
_NOT_SPOKEN = re.compile("tool|thinking|reasoning|image")
_TEXT_KEYS = frozenset(("message", "content", "text", "parts", "prompt", "value", "body"))


def mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def objects(value: object) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def string(value: object) -> str:
    if isinstance(value, str):
        return storable(value)
    return str(value) if isinstance(value, (int, float)) else ""


def role_of(value: object) -> Role | None:
    return ROLES.get(value.strip().lower()) if isinstance(value, str) else None


def text_of(content: object) -> str:
    """A string, or the text blocks of a list."""
    if not isinstance(content, list):
        return string(content)
    texts = []
    for block in content:
        if isinstance(block, str):
            texts.append(storable(block))
        elif isinstance(block, dict) and _kind(block) in _TEXT_BLOCKS:
            texts.append(string(block.get("text")))
    return "\n\n".join(filter(str.strip, texts))


def _kind(block: dict[str, Any]) -> str:
    return str(block.get("type") or block.get("content_type") or "").lower()


def _holds_text(value: object, depth: int = 6) -> bool:
    """Whether there is text under the keys at which programs keep a message's, other than a tool's or a thought."""
    if isinstance(value, str):
        return bool(value.strip())
    if isinstance(value, list):
        inner = value
    elif isinstance(value, dict) and not _NOT_SPOKEN.search(_kind(value)):
        inner = [value[key] for key in _TEXT_KEYS.intersection(value)]
    else:
        return False
    return depth > 0 and any(_holds_text(item, depth - 1) for item in inner)


def has_unread_text(holder: dict[str, Any], content: object) -> bool:
    """Whether a message holds text that `text_of(content)` does not give."""
    blocks = objects(content)
    if not (any(block.get("text") for block in blocks if _kind(block) in _TEXT_BLOCKS) or text_of(content).strip()):
        return _holds_text(holder)
    return any(_kind(block) not in _TEXT_BLOCKS and _holds_text(block) for block in blocks)


def unknown_line(entry: dict[str, Any]) -> str:
    """Why a line of a type that its reader does not know is left out."""
    for part in (entry, mapping(entry.get("message"))):
        named = re.search(r"(?:user|human|assistant|agent)[_ -]?(?:message|turn|prompt|reply)", _kind(part))
        if (named or role_of(part.get("role") or part.get("sender") or part.get("type"))) and _holds_text(part):
            return UNREAD_SPEECH
    return "text of an unknown type" if _holds_text(entry) else "bookkeeping"


def live_ids(parents: Mapping[str, str], leaves: Iterable[str]) -> list[str]:
    """In each tree, the path from the root to the first of `leaves` that lies in it.

    An empty parent marks a root.
    """
    visited: set[str] = set()
    paths = []
    for leaf in leaves:
        path, at = [], leaf
        while at and at not in visited:
            visited.add(at)
            path.append(at)
            at = parents.get(at, "")
        if not at or at in path:  # it reached a new root, or went round in a circle
            paths.append(path)
    return [id_ for path in reversed(paths) for id_ in reversed(path) if id_ in parents]
