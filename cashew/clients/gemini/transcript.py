"""Gemini CLI's sessions: what the person and the model said and did, without what Gemini added."""

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from cashew.clients.gemini import split_prompt
from cashew.clients.gemini.log import Log, spoken
from cashew.clients.gemini.project_folder import folder_of
from cashew.records import Message, Role, Session
from cashew.text.dates import maybe_time
from cashew.text.fields import UNREAD_SPEECH, has_unread_text, mapping, objects, string
from cashew.text.jsonl import FILE, OFFSET, Event
from cashew.text.wrappers import unwrapped

Told = tuple[Role, str, str, str]  # a `Message`'s role, kind, text and detail
_NOTICES = ("info", "warning", "error")
# How the messages begin that Gemini sends in the user's name.
_NOT_TYPED = (
    "<session_context>",
    "<state_snapshot>",
    "This is the Gemini CLI. We are setting up",
    "Here is the user's editor context",
    "Here is a summary of changes in the user's editor context",
    "I ran the following shell command:\n```",
    "System: Potential loop detected",
)
_AFTER_SUMMARY = "Got it. Thanks for the additional context!"  # Gemini's line, not the model's
_FAILED = re.compile(r"^(?:Exit Code: -?[1-9]|Signal: (?!0\b|\(none\))\w)", re.M)
_UNFINISHED = re.compile(r"Command (?:was (?:automatically )?cancelled|moved to background)")
_SHELL_FRAME = re.compile(r"</?untrusted_context>\n?|^Output: |^(?:Process Group PGID|Background PIDs): .*", re.M)


def _work(call: Event) -> Iterator[Told]:
    name, given = call.get("name"), mapping(call.get("args"))
    responses = (
        mapping(mapping(part.get("functionResponse")).get("response")) for part in objects(call.get("result"))
    )
    output = "\n".join(string(response.get("output") or response.get("error")) for response in responses)
    if name == "run_shell_command" and (command := string(given.get("command"))):
        output = _SHELL_FRAME.sub("", output).strip()
        if _FAILED.search(output):
            yield "assistant", "failure", command, output
        elif call.get("status") == "success" and not _UNFINISHED.match(output):
            yield "assistant", "command", command, output
    elif name in ("write_file", "replace") and call.get("status") == "success" and given.get("file_path"):
        yield "assistant", "edit", string(given["file_path"]), ""
    if "<cashew-memory>" in output or "=== RELEVANT CONTEXT ===" in output:
        yield "assistant", "recalled", output, ""


def _told(message: Event) -> Iterator[Told]:
    content = message.get("content")
    if message.get("type") == "gemini":
        if said := unwrapped(spoken(content)):
            yield "assistant", "talk", said, ""
        for call in objects(message.get("toolCalls")):
            yield from _work(call)
    elif not any("functionResponse" in part for part in objects(content)):
        typed, added = split_prompt(spoken(content))
        typed = unwrapped(split_prompt(spoken(message.get("displayContent")))[0] or typed)
        if typed and not typed.startswith(_NOT_TYPED):
            yield "user", "talk", typed, ""
        yield from (("assistant", "recalled", text, "") for text in added if "<cashew-memory>" in text)


def _is_unread(message: Event) -> bool:
    """Whether it holds text outside the parts that we know."""
    content = message.get("content")
    if message.get("type") not in ("user", "gemini"):
        return message.get("type") not in _NOTICES and has_unread_text(message, None)
    others = content if isinstance(content, list) else [content]
    others = [part for part in others if isinstance(part, dict) and not isinstance(part.get("text"), str)]
    return has_unread_text((message if not spoken(content) else {}) | {"content": others}, None)


def _summaries(log: Log) -> set[str]:
    """The ids of the exchanges that stand for compressed history."""
    return {
        id_
        for pair in pairwise(log.messages)
        if spoken(log.messages[pair[1]].get("content")) == _AFTER_SUMMARY
        for id_ in pair
    }


def parse(lines: Iterator[Event]) -> Session:
    log, file, went_back = Log(), "", -1
    for line in lines:
        file = line.get(FILE, "")
        log.apply(line)
        if "$rewindTo" in line or "$patch" in line or "messages" in mapping(line.get("$set", line)):
            went_back = line.get(OFFSET, 0)
    session = Session(id=string(log.about.get("sessionId")), folder=folder_of(Path(file), log) if file else "")
    session.loose_end = went_back
    if log.about.get("kind") == "subagent":
        session.left_out["a subagent's"] = len(log.messages)
        return session
    if file.endswith(".json") and Path(f"{file}l").exists():
        session.left_out["copied to a .jsonl file on resuming"] = len(log.messages)
        return session
    session.withdrawn = log.rewound
    session.left_out.update("edited away or rewound" for _ in log.rewound)
    session.left_out.update(UNREAD_SPEECH if has_unread_text(line, None) else "bookkeeping" for line in log.unknown)
    summaries = _summaries(log)
    for id_, message in log.messages.items():
        speaks = message.get("type") in ("user", "gemini") and id_ not in summaries
        told = list(_told(message)) if speaks else []
        if _is_unread(message):
            session.left_out[UNREAD_SPEECH] += 1
        elif all(kind == "recalled" for _, kind, _, _ in told):
            session.left_out["not said by the user or the model"] += 1
        time = maybe_time(message.get("timestamp"))
        session.messages += [
            Message(id_, role, text, time, session.folder, message[OFFSET], kind, detail)
            for role, kind, text, detail in told
        ]
    return session
