"""Codex CLI rollouts. Each message is stored twice; the event layer is the one without injected instructions."""

import re
from collections.abc import Iterator
from pathlib import Path

from cashew.ingest.logs import log_reader
from cashew.ingest.reader import files
from cashew.records import Message, Role, Session, Skipped
from cashew.text.dates import maybe_time
from cashew.text.fields import UNREAD_SPEECH, has_unread_text, mapping, role_of, string, text_of, unknown_line
from cashew.text.jsonl import Event
from cashew.text.wrappers import unwrapped

_SPEAKERS: dict[str, Role] = {
    "user_message": "user",
    "UserMessage": "user",
    "agent_message": "assistant",
    "AgentMessage": "assistant",
}
_INJECTED = re.compile(r"\s*(?:<[a-z_ ]+>|# AGENTS\.md)")
_IDE_PREAMBLE = re.compile(r"\A.*^## My request for Codex:", re.S | re.M)
ENVELOPES = ("session_meta", "response_item", "event_msg", "turn_context", "compacted")


def _said(role: Role, content: object) -> str:
    text = text_of(content)
    return unwrapped(_IDE_PREAMBLE.sub("", text) if role == "user" else text)


def _parse(lines: Iterator[Event]) -> Session:
    transcript, model_layer = Session(), []
    session = None
    for number, line in enumerate(lines):
        payload, time = mapping(line.get("payload")) or line, maybe_time(line.get("timestamp"))
        item = mapping(payload.get("item")) or payload
        ref = string(item.get("id")) or f"{session or 'line'}:{number}"
        if line.get("type") == "session_meta" and session is None:
            if payload.get("thread_source") == "subagent" or "subagent" in mapping(payload.get("source")):
                transcript.left_out["a subagent's"] = 1 + sum(1 for _ in lines)  # its "user" is another agent
                return transcript
            session, transcript.folder = string(payload.get("id")), string(payload.get("cwd"))
        elif line.get("type") == "event_msg" and (role := _SPEAKERS.get(string(item.get("type")))):
            content = item.get("message") or item.get("content")
            transcript.messages.append(Message(ref, role, _said(role, content), time))
            if has_unread_text(item, content):
                transcript.left_out[UNREAD_SPEECH] += 1
        elif payload.get("type") == "thread_rolled_back":
            _roll_back(transcript, turns if isinstance(turns := payload.get("num_turns"), int) else 1)
        elif payload.get("type") == "message" and (role := role_of(payload.get("role"))):
            if _INJECTED.match(text_of(payload.get("content"))):
                transcript.left_out["injected context"] += 1
            else:
                model_layer.append(Message(ref, role, _said(role, payload.get("content")), time))
        else:
            transcript.left_out[_reason(line, item)] += 1
    transcript.id = session or ""
    if not transcript.messages and not transcript.withdrawn:  # very old files have no event layer
        transcript.messages = model_layer
    elif model_layer:
        transcript.left_out["copies of other lines"] += len(model_layer)
    return transcript


def _reason(line: Event, item: Event) -> str:
    kind = string(item.get("type")).lower()
    if any(word in kind for word in ("call", "reasoning", "command", "patch", "search")):
        return "tools and thinking"
    if line.get("type") in ("turn_context", "compacted") or item.get("role") in ("developer", "system"):
        return "injected context"
    return "copies of other lines" if kind.endswith("delta") else unknown_line(item)


def _roll_back(transcript: Session, turns: int) -> None:
    while turns > 0 and transcript.messages:
        message = transcript.messages.pop()
        transcript.withdrawn.add(message.ref)
        transcript.left_out["edited away or rewound"] += 1
        if message.role == "user":
            turns -= 1


def _find(root: Path) -> Iterator[Path | Skipped]:
    return files(root, lambda name: name.endswith((".jsonl", ".jsonl.zst")) and name != "history.jsonl")


def _is_codex(line: Event) -> bool:
    bare = line.get("type") == "message" and "role" in line and "_text" in str(line.get("content"))[:40]
    return bare or line.get("type") in ("session_meta", "response_item", "event_msg")


READER = log_reader("codex", "Codex CLI sessions, such as ~/.codex/sessions", _find, _is_codex, _parse)
