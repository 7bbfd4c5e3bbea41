"""Claude Code transcripts: what the person and the model said and did, without wrappers."""

import re
from collections.abc import Iterator

from cashew.clients.claude_code.tools import Told, told_by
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

_COMMAND = re.compile(r"<command-args>(.*?)(?:</command-args>|\Z)", re.S)
_COMMAND_NAME = re.compile(r"<command-name>([^<]*)")
_RESULT = re.compile(r"<result>(.*?)(?:</result>|\Z)", re.S)
_PLAN_FOOTER = re.compile(r"\nIf (?:you need specific details from before|this plan can be broken down).*", re.S)
_TYPED = (None, "typed", "user", "queued", "suggestion_accepted")  # values of `promptSource`
_NOT_SPEECH = ("isMeta", "isSidechain", "teamName", "isCompactSummary", "isApiErrorMessage")
_BOOKKEEPING = ("system", "attachment", "progress", "queue-operation", "summary", "last-prompt")


def _by_human(entry: Event) -> bool:
    return mapping(entry.get("origin")).get("kind") in (None, "human")


def _speech(entry: Event) -> tuple[object, str]:
    """The role and text of an entry, if anyone speaks in it."""
    message, attachment = mapping(entry.get("message")), mapping(entry.get("attachment"))
    if any(map(entry.get, _NOT_SPEECH)) or not _by_human(entry) or message.get("model") == "<synthetic>":
        return None, ""
    if (
        attachment.get("type") == "queued_command"
        and attachment.get("commandMode") == "prompt"
        and _by_human(attachment)
    ):
        return "user", text_of(attachment.get("prompt"))
    return entry.get("type"), text_of(message.get("content"))


def _own_words(text: str) -> str:
    """A user entry without what Claude Code wrote into it."""
    if "<" in text:
        if text.lstrip().startswith("<task-notification>"):
            return ""
        if command := _COMMAND.search(text):
            name = _COMMAND_NAME.search(text)
            return f"{name[1] if name else ''} {command[1]}".strip() if command[1].strip() else ""
    return unwrapped(_PLAN_FOOTER.sub("", text) if text.startswith("Implement the following plan") else text)


def _why_silent(entry: Event, who: object, text: str) -> str:
    """Why nobody speaks in an entry."""
    if role_of(who):
        return "injected context" if text else "tools and thinking"
    # Each message has a uuid. Records of the session that have none, such as copies of API requests, are no speech.
    if entry.get("type") in _BOOKKEEPING or ("sessionId" in entry and "uuid" not in entry):
        return "bookkeeping"
    return "not said by the user or the model" if who is None and entry.get("type") else unknown_line(entry)


def _besides_speech(entry: Event, content: object, calls: dict[str, Event]) -> Iterator[Told]:
    """The work that an entry reports, and whatever of our own output it shows the model."""
    shown = [text_of(mapping(entry.get("attachment")).get("content"))]
    for block in objects(content):
        if block.get("type") == "tool_use":
            calls[string(block.get("id"))] = block
        elif block.get("type") == "tool_result":
            yield from told_by(entry, calls.pop(string(block.get("tool_use_id")), {}), block)
            shown.append(text_of(block.get("content")))
    if entry.get("type") == "user":
        shown.append(text := text_of(content))
        if text.lstrip().startswith("<task-notification>") and (report := _RESULT.search(text)):
            yield "assistant", "report", report[1], ""
    for text in shown:
        if "<cashew-memory>" in text or "=== RELEVANT CONTEXT ===" in text:
            yield "assistant", "recalled", text, ""


def parse(entries: Iterator[Event]) -> Session:
    session = Session()
    parents: dict[str, str] = {}
    calls: dict[str, Event] = {}
    found: list[Message] = []
    said_in: set[tuple[str, str]] = set()  # a resumed session repeats its entries
    leaves = []
    for entry in entries:
        if entry.get("isSidechain"):
            session.left_out["a subagent's"] += 1
            continue
        who, text = _speech(entry)
        content, offset = mapping(entry.get("message")).get("content"), entry.get(OFFSET, 0)
        id_ = string(entry.get("uuid")) or digest(text, string(entry.get("timestamp")))
        parent = string(entry.get("parentUuid") or entry.get("logicalParentUuid"))
        if parent and parents and parent not in parents:
            session.loose_end = offset
        parents[id_] = parent
        session.folder = session.folder or string(entry.get("cwd"))
        session.id = string(entry.get("sessionId")) or session.id
        session.branch = string(entry.get("gitBranch")) or session.branch
        only_talks = who == "assistant" and text and isinstance(content, list) and len(content) == 1
        told = [] if only_talks else list(_besides_speech(entry, content, calls))
        if role := role_of(who):
            leaves.append(id_)
            if said := _own_words(text) if role == "user" else unwrapped(text):
                told.insert(0, (role, "talk", said, ""))
        if role and not only_talks and who == entry.get("type") and has_unread_text(entry, content):
            session.left_out[UNREAD_SPEECH] += 1
        elif not only_talks and all(kind == "recalled" for _, kind, _, _ in told):
            session.left_out[_why_silent(entry, who, text)] += 1
        if told and (id_, told[0][2]) not in said_in:
            said_in.update((id_, said) for _, _, said, _ in told)
            time, folder = maybe_time(entry.get("timestamp")), string(entry.get("cwd"))
            scripted = entry.get("promptSource") not in _TYPED
            found += [
                Message(id_, r, said, time, folder, offset, kind, more, scripted) for r, kind, said, more in told
            ]
    _keep_live(session, found, set(live_ids(parents, reversed(leaves))))
    return session


def _keep_live(session: Session, found: list[Message], live: set[str]) -> None:
    """Tools that ran side by side branch off the conversation, so their results go by their prompt."""
    prompt_is_live = True
    for message in found:
        if message.is_prompt:
            prompt_is_live = message.ref in live
        if message.ref in live or (message.kind != "talk" and prompt_is_live):
            session.messages.append(message)
        else:
            session.withdrawn.add(message.ref)
    session.left_out.update("edited away or rewound" for _ in session.withdrawn)
