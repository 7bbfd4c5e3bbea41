"""OpenClaw sessions: JSON Lines in two shapes, and its SQLite store, which is only ever read."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

import apsw
import zstandard

from cashew.clients import codex
from cashew.clients.database import read_only
from cashew.errors import BadSource
from cashew.ingest import logs
from cashew.ingest.messages import unread_speech
from cashew.ingest.reader import Item, Seen, files
from cashew.records import Message, Session, Skipped, Source, Unchanged
from cashew.text.dates import maybe_time
from cashew.text.fields import (
    UNREAD_SPEECH,
    has_unread_text,
    live_ids,
    mapping,
    role_of,
    string,
    text_of,
    unknown_line,
)
from cashew.text.jsonl import MAX_LINE_BYTES, Event, first_events
from cashew.text.wrappers import unwrapped

_PREFIXES = re.compile(
    r"^[^\n]*(?:⟦openclaw:ctx⟧|\(untrusted[^)\n]{0,200}\):)[ \t]*\n+(?:```.*?```|.*?(?:\n\n|\Z))"
    r"|<active_memory_plugin>(?:(?!<active_memory_plugin>).)*?</active_memory_plugin>"
    r"|^\[\w{3} \d{4}-\d\d-\d\d \d\d:\d\d[^\]\n]*\] ?",
    re.S | re.M,
)


def _is_machine(entry: Event, message: Event, text: str) -> bool:
    provenance = message.get("provenance") or entry.get("provenance")
    return (
        text in ("HEARTBEAT_OK", "NO_REPLY")
        or message.get("model") == "delivery-mirror"
        or bool(message.get("runtimeContextCarrier"))
        or (mapping(provenance).get("kind") or provenance) in ("inter_session", "internal_system")
    )


def _reason(entry: Event, message: Event) -> str:
    """Why an entry that is no message of the user or the model is left out."""
    if entry.get("type") in codex.ENVELOPES:  # of the Codex that OpenClaw runs, in a folder of its own
        return "copies of other lines"
    if entry.get("type") in ("custom", "custom_message", "compaction", "branch_summary"):
        return "injected context"
    return "tools and thinking" if message.get("role") in ("toolResult", "tool") else unknown_line(entry)


def _parse(entries: Iterator[Event]) -> Session:
    session = Session()
    parents: dict[str, str] = {}
    spoken: dict[str, Message] = {}
    for number, entry in enumerate(entries):
        id_ = string(entry.get("id")) or f"line:{number}"
        parent = entry.get("parentId")
        if entry.get("type") == "leaf" and "targetId" in entry:  # the conversation goes on from its target
            parent = entry["targetId"]
            if not parent:
                parents.clear()
        parents[id_] = string(parent)
        message = mapping(entry.get("message")) or entry
        text = unwrapped(_PREFIXES.sub("", text_of(message.get("content"))))
        role = role_of(message.get("role"))
        if not role or entry.get("type") not in (None, "message"):
            session.left_out[_reason(entry, message)] += 1
        elif _is_machine(entry, message, text):
            session.left_out["not said by the user or the model"] += 1
            session.withdrawn.add(id_)
        else:
            spoken[id_] = Message(id_, role, text, maybe_time(entry.get("timestamp") or message.get("timestamp")))
            if has_unread_text(message, message.get("content")):
                session.left_out[UNREAD_SPEECH] += 1
            elif not text:
                session.left_out["tools and thinking"] += 1
    live = set(live_ids(parents, reversed(parents)))
    session.messages = [message for id_, message in spoken.items() if id_ in live]
    session.withdrawn |= spoken.keys() - live
    session.left_out.update("edited away or rewound" for _ in spoken.keys() - live)
    return session


def _is_state_folder(root: Path) -> bool:
    """Such a folder also holds a workspace of notes, and the logs of the other agents that OpenClaw runs."""
    if any(any(root.glob(f"{above}agent/openclaw-agent.sqlite")) for above in ("", "*/", "agents/*/")):
        return True
    found = (
        path for above in ("", "*/", "agents/*/") for path in islice(root.glob(f"{above}sessions/*.jsonl*"), 20)
    )
    for path in filter(Path.is_file, found):
        with suppress(BadSource, OSError):
            if next(first_events(path), {}).get("type") == "session" or (root / "openclaw.json").exists():
                return True
    return False


def _is_store(path: Path) -> bool:
    return path.name.lower().endswith((".sqlite", ".db"))


def _find_logs(root: Path) -> Iterator[Path | Skipped]:
    found = files(root, lambda name: ".jsonl" in name and not name.endswith((".trajectory.jsonl", ".lock")))
    return (path for path in found if not (isinstance(path, Path) and _is_store(path)))


def _find_stores(root: Path) -> list[Path]:
    return [
        path
        for path in files(root, lambda name: name == "openclaw-agent.sqlite")
        if isinstance(path, Path) and _is_store(path)
    ]


def _stored_events(db: apsw.Connection, session: str) -> Iterator[Event]:
    for text, packed in db.execute(
        "SELECT event_json, event_zstd FROM transcript_events WHERE session_id = ? ORDER BY seq", (session,)
    ):
        yield mapping(json.loads(text or zstandard.ZstdDecompressor().stream_reader(packed).read(MAX_LINE_BYTES)))


def _read_store(root: Path, path: Path, seen: Seen) -> Iterator[Item]:
    try:
        with read_only(path, "OpenClaw") as db:
            sessions = "SELECT session_id, count(*) || ':' || max(seq) FROM transcript_events GROUP BY 1"
            for session, version in db.execute(sessions).fetchall():
                source = Source("sessions", f"{path}/{session}", str(root))
                try:
                    if seen(source.locator) == version:
                        yield Unchanged(source)
                        continue
                    transcript = _parse(_stored_events(db, str(session)))
                    yield logs.document(transcript, source, str(version))
                    yield from unread_speech(transcript, source)
                except (ValueError, TypeError, RecursionError, zstandard.ZstdError) as error:
                    yield Skipped(source.locator, f"one of its events cannot be decoded ({type(error).__name__})")
    except BadSource as error:
        yield Skipped(str(path), str(error))


_LOGS = logs.log_reader(
    "sessions",
    "OpenClaw sessions: JSON Lines or its SQLite store, such as ~/.openclaw",
    _find_logs,
    lambda entry: entry.get("type") == "session" or "role" in (mapping(entry.get("message")) or entry),
    lambda lines, _: _parse(lines),
)


def _read(root: Path, seen: Seen) -> Iterator[Item]:
    for path in _find_stores(root):
        yield from _read_store(root, path, seen)
    yield from _LOGS.read(root, seen)


READER = replace(
    _LOGS, detect=lambda root: bool(_find_stores(root)) or _LOGS.detect(root), read=_read, owns=_is_state_folder
)
