"""Claude Code transcripts: what the person and the model said and did, without wrappers."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from cashew.clients.claude_code.tools import Told, Tools
from cashew.layers import MODEL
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
from cashew.text.jsonl import OFFSET, Event, events
from cashew.text.words import digest
from cashew.text.wrappers import unwrapped

_COMMAND = re.compile(r"<command-args>(.*?)(?:</command-args>|\Z)", re.S)
_COMMAND_NAME = re.compile(r"<command-name>([^<]*)")
_RESULT = re.compile(r"<result>(.*?)(?:</result>|\Z)", re.S)
_PLAN_FOOTER = re.compile(r"\nIf (?:you need specific details from before|this plan can be broken down).*", re.S)
_TEAMMATE = re.compile(r"<teammate-message[^<>]*>(.*?)(?:</teammate-message>|\Z)", re.S)
_PENDING = re.compile(
    r"^\W{0,9}\d+\.\W{0,9}Pending Tasks[:* ]{0,9}\n(.*?)(?=^\W{0,4}\d+\. \W{0,4}[A-Z][\w ]+\W{0,4}:|\Z)",
    re.S | re.M,
)
_PLAN = "Implement the following plan"
_NOTICES = (
    "<task-notification>",
    "<teammate-message",
    "Stop hook feedback:",
    "This session is being continued from",
)
_TOOL_LOADED = "Tool loaded."  # stands beside the result of a search for tools
_WORK = ("edit", "read", "command", "failure", "refused", "remark")
_TYPED = (None, "typed", "user", "queued", "suggestion_accepted")  # values of `promptSource`
_NOT_SPEECH = ("isMeta", "isCompactSummary", "isApiErrorMessage")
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


def _why_silent(entry: Event, who: object, text: str) -> str:
    """Why nobody speaks in an entry."""
    if role_of(who):
        return "injected context" if text else "tools and thinking"
    # Each message has a uuid. Records of the session that have none, such as copies of API requests, are no speech.
    if entry.get("type") in _BOOKKEEPING or ("sessionId" in entry and "uuid" not in entry):
        return "bookkeeping"
    return "not said by the user or the model" if who is None and entry.get("type") else unknown_line(entry)


def _own_words(text: str) -> str:
    """A user entry without what Claude Code wrote into it."""
    if text.lstrip().startswith(_NOTICES) or text == _TOOL_LOADED:
        return ""
    if "<command-name>" in text[:300] and (name := _COMMAND_NAME.search(text)):
        arguments = _COMMAND.search(text)
        return f"{name[1]} {arguments[1] if arguments else ''}".strip()
    return unwrapped(_PLAN_FOOTER.sub("", text) if text.startswith(_PLAN) else text)


def _reports(text: str) -> list[str]:
    """What subagents and teammates sent. A teammate's JSON is only the team's bookkeeping."""
    if text.lstrip().startswith("<task-notification>"):
        return _RESULT.findall(text)[:1]
    said = _TEAMMATE.findall(text) if text.lstrip().startswith("<teammate-message") else []
    return [message for message in map(str.strip, said) if message and not message.startswith("{")]


def _about_session(entry: Event, text: str) -> Iterator[Told]:
    if title := string(entry.get("customTitle") or entry.get("aiTitle")):
        yield "assistant", "title", title, ""
    elif entry.get("subtype") == "away_summary":
        yield "assistant", "recap", re.sub(r" ?\([^()]*/config\)$", "", string(entry.get("content"))), ""
    elif entry.get("isCompactSummary") and (pending := _PENDING.search(text)):
        items = re.findall(r"^[ \t]*(?:[-*]|\d+\.) +(.+)", pending[1], re.M)
        yield "assistant", "todo", "\n".join(item for item in items if not item.startswith("No")), ""


def _besides_speech(entry: Event, tools: Tools) -> Iterator[Told]:
    """The work that an entry reports, and whatever of our own output it shows the model."""
    content, attachment = mapping(entry.get("message")).get("content"), mapping(entry.get("attachment"))
    shown = [text_of(attachment.get("content"))]
    for block in objects(content):
        if block.get("type") == "tool_use":
            tools.calls[string(block.get("id"))] = block
        elif block.get("type") == "tool_result":
            yield from tools.told_by(entry, block)
            shown.append(text_of(block.get("content")))
    text = text_of(content if entry.get("type") == "user" else attachment.get("prompt"))
    if text:
        yield from (("assistant", "report", report, "") for report in _reports(text))
    yield from _about_session(entry, text)
    for block_text in (*shown, text):
        if "<cashew-memory>" in block_text or "=== RELEVANT CONTEXT ===" in block_text:
            yield "assistant", "recalled", block_text, ""


def _subagents_work(entry: Event, inner: Event, tools: Tools) -> list[Message]:
    """`inner` is one of a subagent's entries. Its talk only explains its fixes, and is not kept."""
    ref, time = (
        string(inner.get("uuid") or entry.get("uuid")),
        maybe_time(inner.get("timestamp") or entry.get("timestamp")),
    )
    told = list(_besides_speech(inner, tools))
    if inner.get("type") == "assistant" and (said := text_of(mapping(inner.get("message")).get("content"))):
        told.insert(0, ("assistant", "remark", said, ""))
    return [
        Message(ref, role, text, time, string(entry.get("cwd")), entry.get(OFFSET, 0), kind, detail)
        for role, kind, text, detail in told
        if kind in _WORK
    ]


class _Tree:
    """Each entry's parent. Going back to an earlier prompt starts a new branch."""

    def __init__(self) -> None:
        self.parents: dict[str, str] = {}
        self.leaves: list[str] = []
        self._places: dict[str, int] = {}
        self._last, self._compacted_at = "", 0

    def add(self, entry: Event, id_: str) -> bool:
        """Returns whether it continues from an entry that was not read."""
        parent = string(entry.get("parentUuid") or entry.get("logicalParentUuid"))
        is_loose = bool(parent and self.parents and parent not in self.parents)
        if self._places.get(parent, self._compacted_at) < self._compacted_at:
            parent = self._last  # after a compaction it may name an earlier one, with nothing rewound
        if entry.get("subtype") == "compact_boundary":
            self._compacted_at = len(self._places)
        self.parents[id_], self._last = parent, id_
        self._places.setdefault(id_, len(self._places))
        return is_loose

    def rewound(self, speech: dict[str, bool]) -> set[str]:
        """The messages on a branch that the user left by typing another prompt. `speech` marks the prompts."""
        path = live_ids(self.parents, reversed(self.leaves))
        next_is_prompt, is_prompt = {}, False
        for id_ in reversed(path):
            next_is_prompt[id_] = is_prompt
            is_prompt = speech.get(id_, is_prompt)
        gone: set[str] = set()
        for id_, parent in self.parents.items():
            if id_ not in next_is_prompt and (
                parent in gone or (next_is_prompt.get(parent) and speech.get(id_, True))
            ):
                gone.add(id_)
        return gone


def parse(entries: Iterator[Event]) -> Session:
    session, tree, tools = Session(), _Tree(), Tools()
    found: list[Message] = []
    said_in: set[tuple[str, str]] = set()  # a resumed session repeats its entries
    for entry in entries:
        if entry.get("isSidechain"):
            found += _subagents_work(entry, entry, tools)
            session.left_out["a subagent's"] += 1
            continue
        who, text = _speech(entry)
        content, offset = mapping(entry.get("message")).get("content"), entry.get(OFFSET, 0)
        id_ = string(entry.get("uuid")) or digest(text, string(entry.get("timestamp")))
        if (entry.get("uuid") or who) and tree.add(entry, id_):
            session.loose_end = offset
        session.folder = session.folder or string(entry.get("cwd"))
        session.id = string(entry.get("sessionId")) or session.id
        session.branch = string(entry.get("gitBranch")) or session.branch
        if entry.get("type") == "progress":
            found += _subagents_work(entry, mapping(mapping(entry.get("data")).get("message")), tools)
        only_talks = who == "assistant" and text and isinstance(content, list) and len(content) == 1
        is_copy = entry.get("type") == "api-request-blob"  # it may come before the entry that it copies
        told = [] if only_talks or is_copy else list(_besides_speech(entry, tools))
        if role := role_of(who):
            tree.leaves.append(id_)
            if said := _own_words(text) if role == "user" else unwrapped(text):
                told.insert(0, (role, "talk", said, ""))
        if role and not only_talks and who == entry.get("type") and has_unread_text(entry, content):
            session.left_out[UNREAD_SPEECH] += 1
        elif not only_talks and all(kind == "recalled" for _, kind, _, _ in told):
            session.left_out[_why_silent(entry, who, text)] += 1
        if told and (id_, told[0][2]) not in said_in:
            said_in.update((id_, said) for _, _, said, _ in told)
            time, folder = maybe_time(entry.get("timestamp")), string(entry.get("cwd"))
            scripted = entry.get("promptSource") not in _TYPED or entry.get("entrypoint") == "sdk-cli"
            for speaker, kind, said, more in told:
                authority = MODEL if speaker == "user" and said.startswith(_PLAN) else ""
                found.append(Message(id_, speaker, said, time, folder, offset, kind, more, scripted, authority))
    _keep_live(session, found, tree.rewound({m.ref: m.is_prompt for m in found if m.kind == "talk"}))
    return session


def _keep_live(session: Session, found: list[Message], rewound: set[str]) -> None:
    """Tools that ran side by side branch off the conversation, so their results go by their prompt."""
    prompt_is_live = True
    for message in found:
        if message.is_prompt:
            prompt_is_live = message.ref not in rewound
        if prompt_is_live and not (message.kind == "talk" and message.ref in rewound):
            session.messages.append(message)
        else:
            session.withdrawn.add(message.ref)
    session.left_out.update("edited away or rewound" for _ in session.withdrawn)


def add_subagents(session: Session, transcript: Path) -> None:
    """Add the work that is in the subagents' own files, each step at its time."""
    times = [message.time for message in session.messages if message.time]
    known, tools, more = {message.ref for message in session.messages}, Tools(), list[Message]()
    for file in sorted(transcript.with_suffix("").glob("subagents/**/*.jsonl")) if times else []:
        if file.stat().st_mtime >= times[0].timestamp():
            more += [message for entry in events(file, []) for message in _subagents_work(entry, entry, tools)]
    waiting = sorted(
        (m for m in more if m.time and m.time >= times[0] and m.ref not in known), key=lambda m: m.time or 0
    )
    merged: list[Message] = []
    for message in (*session.messages, None) if waiting else ():
        while waiting and (message is None or (message.time and (waiting[0].time or message.time) < message.time)):
            merged.append(replace(waiting.pop(0), offset=merged[-1].offset if merged else 0))
        merged += [message] if message else []
    session.messages = merged or session.messages
