"""Codex CLI rollouts. Each message is stored twice; the event layer is the one without injected instructions."""

import re
from collections.abc import Iterator

from cashew.clients.codex import request_in
from cashew.clients.codex.tools import Tools
from cashew.records import Message, Role, Session
from cashew.text.dates import maybe_time
from cashew.text.fields import UNREAD_SPEECH, has_unread_text, mapping, role_of, string, text_of, unknown_line
from cashew.text.jsonl import NUMBER, OFFSET, Event
from cashew.text.wrappers import unwrapped

_SPEAKERS: dict[str, Role] = {
    "user_message": "user",
    "UserMessage": "user",
    "agent_message": "assistant",
    "AgentMessage": "assistant",
}
_INJECTED = re.compile(r"\s*(?:<[a-z_ ]+>|# AGENTS\.md)")
_PROGRAMS = ("exec", "mcp")  # values of a session's `source`


def _said(role: Role, content: object) -> str:
    text = text_of(content)
    return unwrapped(request_in(text) if role == "user" else text)


def parse(lines: Iterator[Event]) -> Session:
    session, tools = Session(), Tools()
    model_layer: list[Message] = []  # with the work, like `session.messages`
    named = scripted = has_event_layer = False
    folder = ""
    for number, line in enumerate(lines):
        payload, time = mapping(line.get("payload")) or line, maybe_time(line.get("timestamp"))
        item, offset = mapping(payload.get("item")) or payload, line.get(OFFSET, 0)
        ref = string(item.get("id")) or f"{session.id or 'line'}:{line.get(NUMBER, number)}"
        if line.get("type") == "turn_context":
            folder = string(payload.get("cwd"))
        elif payload.get("type") == "task_started":  # a person may resume what a program began
            trigger = mapping(payload.get("turn_attribution")).get("turn_trigger")
            scripted = trigger in _PROGRAMS if trigger else scripted
        if line.get("type") == "session_meta" and not named:
            if payload.get("thread_source") == "subagent" or "subagent" in mapping(payload.get("source")):
                session.left_out["a subagent's"] = 1 + sum(1 for _ in lines)  # its "user" is another agent
                return session
            named, scripted = True, payload.get("source") in _PROGRAMS
            session.id, session.folder = string(payload.get("id")), string(payload.get("cwd"))
            session.remote = string(mapping(payload.get("git")).get("repository_url"))
            session.branch = string(mapping(payload.get("git")).get("branch"))
        elif line.get("type") == "event_msg" and (role := _SPEAKERS.get(string(item.get("type")))):
            content, has_event_layer = item.get("message") or item.get("content"), True
            said = _said(role, content)
            session.messages.append(Message(ref, role, said, time, folder, offset, scripted=scripted))
            if has_unread_text(item, content):
                session.left_out[UNREAD_SPEECH] += 1
        elif payload.get("type") == "thread_rolled_back":
            session.loose_end = offset
            _roll_back(session, turns if isinstance(turns := payload.get("num_turns"), int) else 1)
        elif payload.get("type") == "message" and (role := role_of(payload.get("role"))):
            if _INJECTED.match(text_of(content := payload.get("content"))):
                session.left_out["injected context"] += 1
            elif has_unread_text(payload, content) and not text_of(content):
                session.left_out[UNREAD_SPEECH] += 1
            else:
                said = _said(role, content)
                model_layer.append(Message(ref, role, said, time, folder, offset, scripted=scripted))
        else:
            told = [
                Message(ref, "assistant", text, time, folder, offset, kind, detail)
                for kind, text, detail in tools.told_by(item, folder or session.folder)
            ]
            session.messages += told
            model_layer += told
            if all(message.kind == "recalled" for message in told):
                session.left_out[_reason(line, item)] += 1
    if not has_event_layer:  # as in very old files
        session.messages = model_layer
    elif copies := sum(message.kind == "talk" for message in model_layer):
        session.left_out["copies of other lines"] += copies
    return session


def _reason(line: Event, item: Event) -> str:
    kind = string(item.get("type")).lower()
    if any(word in kind for word in ("call", "reasoning", "command", "patch", "search", "filechange")):
        return "tools and thinking"
    if line.get("type") in ("turn_context", "compacted") or item.get("role") in ("developer", "system"):
        return "injected context"
    return "copies of other lines" if kind.endswith("delta") else unknown_line(item)


def _roll_back(session: Session, turns: int) -> None:
    while turns > 0 and session.messages:
        message = session.messages.pop()
        session.withdrawn.add(message.ref)
        session.left_out["edited away or rewound"] += 1
        if message.role == "user":
            turns -= 1
