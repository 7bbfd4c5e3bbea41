"""Claude Code transcripts: what the person and the model said, without tools, wrappers or our own context."""

import re
from collections.abc import Iterator

from cashew.records import Message, Session
from cashew.text.dates import maybe_time
from cashew.text.fields import (
    UNREAD_SPEECH,
    has_unread_text,
    live_ids,
    mapping,
    objects,
    role_of,
    string,
    text_of,
    unknown_line,
)
from cashew.text.jsonl import OFFSET, Event
from cashew.text.words import digest
from cashew.text.wrappers import unwrapped

_OURS = re.compile("<cashew-memory>|=== RELEVANT CONTEXT ===")
_NOT_SPEECH = ("isMeta", "isSidechain", "teamName", "isCompactSummary", "isApiErrorMessage")
_BOOKKEEPING = ("system", "attachment", "progress", "queue-operation", "summary", "last-prompt")


def _by_human(entry: Event) -> bool:
    return mapping(entry.get("origin")).get("kind") in (None, "human")


def _speech(entry: Event) -> tuple[object, str]:
    """The role and text of an entry, if anyone speaks in it."""
    message, attachment = mapping(entry.get("message")), mapping(entry.get("attachment"))
    if (
        any(entry.get(flag) for flag in _NOT_SPEECH)
        or not _by_human(entry)
        or message.get("model") == "<synthetic>"
    ):
        return None, ""
    if (
        attachment.get("type") == "queued_command"
        and attachment.get("commandMode") == "prompt"
        and _by_human(attachment)
    ):
        return "user", text_of(attachment.get("prompt"))
    return entry.get("type"), text_of(message.get("content"))


def _left_out(entry: Event, who: object, text: str) -> str | None:
    """Why an entry gives no message, or not all of its text."""
    if (
        who == entry.get("type")
        and role_of(who)
        and has_unread_text(entry, mapping(entry.get("message")).get("content"))
    ):
        return UNREAD_SPEECH
    if role_of(who):
        if unwrapped(text):
            return None
        return "injected context" if text else "tools and thinking"
    if entry.get("type") in _BOOKKEEPING:
        return "bookkeeping"
    return "not said by the user or the model" if who is None and entry.get("type") else unknown_line(entry)


def parse(entries: Iterator[Event]) -> Session:
    session = Session()
    parents: dict[str, str] = {}
    spoken: dict[str, Message] = {}
    leaves = []
    for entry in entries:
        if entry.get("isSidechain"):
            session.left_out["a subagent's"] += 1
            continue
        who, text = _speech(entry)
        if reason := _left_out(entry, who, text):
            session.left_out[reason] += 1
        id_ = string(entry.get("uuid")) or digest(text, string(entry.get("timestamp")))
        parents[id_] = string(entry.get("parentUuid") or entry.get("logicalParentUuid"))
        session.folder = session.folder or string(entry.get("cwd"))
        session.id = string(entry.get("sessionId")) or session.id
        session.branch = string(entry.get("gitBranch")) or session.branch
        results = [block.get("content") for block in objects(mapping(entry.get("message")).get("content"))]
        shown = [text, *map(text_of, [mapping(entry.get("attachment")).get("content"), *results])]
        session.recalled += filter(_OURS.search, shown)
        if role := role_of(who):
            leaves.append(id_)
            if text := unwrapped(text):
                time, folder = maybe_time(entry.get("timestamp")), string(entry.get("cwd"))
                spoken[id_] = Message(id_, role, text, time, folder, entry.get(OFFSET, 0))
    live = set(live_ids(parents, reversed(leaves)))
    session.messages = [message for id_, message in spoken.items() if id_ in live]
    session.withdrawn = spoken.keys() - live
    session.left_out.update("edited away or rewound" for _ in session.withdrawn)
    return session
