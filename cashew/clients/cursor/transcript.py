"""Cursor's transcripts, `projects/SLUG/agent-transcripts/ID/ID.jsonl`.

Their lines name no session, message or folder, so the path has to. They hold tool calls without the results.
"""

import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from pathlib import Path

from cashew.records import Message, Role, Session
from cashew.text.fields import (
    UNREAD_SPEECH,
    has_unread_text,
    mapping,
    objects,
    role_of,
    string,
    text_of,
    unknown_line,
)
from cashew.text.jsonl import FILE, OFFSET, Event
from cashew.text.words import digest
from cashew.text.wrappers import enclosed, unwrapped

_TIME = re.compile(r"<timestamp>\w+, ([^<(]+) \(UTC(?:([+-])(\d\d?)(?::(\d\d))?)?\)</timestamp>")
_OPENING_TAG = re.compile(r"\s*<(\w++)[^<>]*>")
_EDITORS = ("Write", "StrReplace", "Edit", "MultiEdit")


def _slug(path: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "-", path).strip("-")


def _on_disk(folder: str, slug: str) -> Iterator[str]:
    """The folders below this one that have this slug."""
    with suppress(OSError):
        for name in filter(_slug, os.listdir(folder)):
            path = os.path.join(folder, name)
            if f"{slug}-".startswith(f"{_slug(path)}-") and os.path.isdir(path):
                yield from [path] if _slug(path) == slug else _on_disk(path, slug)


def _folder_of(file: Path) -> str:
    """The workspace, if just one folder fits."""
    slug = next((parent.parent.name for parent in file.parents if parent.name == "agent-transcripts"), "")
    found = {os.path.realpath(folder) for folder in _on_disk("/", _slug(slug))}
    return found.pop() if len(found) == 1 else ""


def _time(text: str) -> datetime | None:
    """Such as "Monday, Mar 2, 2026, 9:05 PM (UTC+5:30)"."""
    if match := _TIME.search(text):
        with suppress(ValueError):
            offset = timedelta(hours=int(match[3] or 0), minutes=int(match[4] or 0))
            zone = timezone(-offset if match[2] == "-" else offset)
            return datetime.strptime(match[1], "%b %d, %Y, %I:%M %p").replace(tzinfo=zone)
    return None


def _own_words(text: str) -> str:
    """Cursor puts its own blocks, such as attached files and rules, before the prompt."""
    if (query := enclosed(text, "user_query")) is not None:
        return unwrapped(query)
    start = 0
    while (tag := _OPENING_TAG.match(text, start)) and (end := text.find(f"</{tag[1]}>", start)) >= 0:
        start = end + len(f"</{tag[1]}>")
    return unwrapped(text[start:])


def _told(role: Role, content: object) -> Iterator[tuple[Role, str, str]]:
    """The role, kind and text of each message in a line."""
    text = text_of(content)
    if said := _own_words(text) if role == "user" else unwrapped(text):
        yield role, "talk", said
    if role == "user" and "<cashew-memory>" in text:
        yield "assistant", "recalled", text[text.index("<cashew-memory>") :].partition("<user_query>")[0]
    for block in objects(content):
        given = mapping(block.get("input"))
        if block.get("name") in _EDITORS and (path := string(given.get("path") or given.get("file_path"))):
            yield "assistant", "edit", path


def parse(entries: Iterator[Event]) -> Session:
    session, time = Session(), None
    repeats: Counter[str] = Counter()
    for entry in entries:
        if not session.id and FILE in entry:
            session.id, session.folder = string(Path(entry[FILE]).stem), _folder_of(Path(entry[FILE]))
        role, content = role_of(entry.get("role")), mapping(entry.get("message")).get("content")
        if not role:
            session.left_out[unknown_line(entry)] += 1
            continue
        if role == "user":
            time = _time(text_of(content)) or time
        told = list(_told(role, content))
        if has_unread_text(entry, content):
            session.left_out[UNREAD_SPEECH] += 1
        elif not told:
            session.left_out["injected context" if text_of(content) else "tools and thinking"] += 1
        for who, kind, text in told:
            same = digest(session.id, who, kind, text)
            repeats[same] += 1
            ref = digest(same, str(repeats[same]))
            session.messages.append(Message(ref, who, text, time, session.folder, entry.get(OFFSET, 0), kind))
    return session
