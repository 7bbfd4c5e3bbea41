"""What all chats share: finding the live branch, and turning messages into drafts."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from cashew.records import Draft
from cashew.text.decode import storable
from cashew.text.secrets import scrub
from cashew.text.sentences import split_long
from cashew.text.traits import split_speaker
from cashew.text.words import words

PIECE_CHARS = 1200
Role = Literal["user", "assistant"]
ROLES: dict[str, Role] = {"user": "user", "human": "user", "assistant": "assistant"}


@dataclass(frozen=True)
class Message:
    ref: str
    role: Role
    text: str
    time: datetime | None


def mapping(value: object) -> dict[str, Any]:
    """Other programs' fields may be null, missing or of another type."""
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


def turns(
    messages: Sequence[Message], *, title: str = "", start: datetime | None = None, project: str | None = None
) -> list[Draft]:
    """A draft for each message, or several for a long one. A message without a time takes the one before it."""
    spoken = [(message, text) for message in messages if (text := scrub(message.text).strip())]
    # "Ana: hi" names a speaker only where most messages open that way, unlike the odd "Error: ...".
    speakers = [split_speaker(text)[0] for _, text in spoken]
    named = [speaker for speaker in speakers if speaker]
    by_name = len(named) > 0.7 * len(spoken) and len(set(named)) < len(named)
    drafts: list[Draft] = []
    for (message, text), speaker in zip(spoken, speakers, strict=True):
        start = message.time or start
        for piece in split_long(text, PIECE_CHARS):
            drafts.append(
                Draft(
                    text=piece,
                    form="turn",
                    role=message.role,
                    time=start,
                    ref=message.ref,
                    speaker=words(speaker)[0] if by_name and speaker and words(speaker) else None,
                    context=None if drafts else title or None,
                    project=project,
                )
            )
    return drafts
