"""The fields of other programs' JSON, which may be null, missing or of another type than they should be."""

from collections.abc import Iterable, Mapping
from typing import Any

from cashew.records import Role
from cashew.text.decode import storable

ROLES: dict[str, Role] = {"user": "user", "human": "user", "assistant": "assistant"}


def mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def objects(value: object) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def string(value: object) -> str:
    return storable(str(value)) if isinstance(value, str | int | float) else ""


def role_of(value: object) -> Role | None:
    return ROLES.get(string(value).strip().lower())


def text_of(content: object) -> str:
    """A string, or the text blocks of a list."""
    if not isinstance(content, list):
        return string(content)
    kinds = ("text", "input_text", "output_text", "audio_transcription")
    blocks = ({"type": "text", "text": block} if isinstance(block, str) else mapping(block) for block in content)
    texts = (
        string(b.get("text")) for b in blocks if string(b.get("type") or b.get("content_type")).lower() in kinds
    )
    return "\n\n".join(filter(str.strip, texts))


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
