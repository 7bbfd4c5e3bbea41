"""The agents that Cashew works inside. Each is a description, as in `protocol.Client`, and a transcript reader."""

from __future__ import annotations

import json

from cashew.errors import BadInput

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping
    from pathlib import Path
    from typing import Any

    from cashew.clients.protocol import Client
    from cashew.records import Session
    from cashew.text.jsonl import Event

DEFAULT = "claude-code"
_MODULES = {
    "claude-code": "cashew.clients.claude_code",
    "codex": "cashew.clients.codex",
    "gemini": "cashew.clients.gemini",
    "cursor": "cashew.clients.cursor",
    "opencode": "cashew.clients.opencode",
}
NAMES = tuple(_MODULES)


class HookEvent:
    """What a client told a hook. Not a dataclass, since importing that module would slow every prompt."""

    session = ""
    listener = ""  # who is shown the reply, if not the session itself
    folder = ""
    prompt = ""  # empty unless a person typed something to recall for
    transcript = ""
    last_answer = ""  # it may not be in the transcript yet
    name = ""  # the client's own, for this event
    command = ""  # of a tool that is about to run, or has run
    files: tuple[str, ...] = ()  # those that a tool is about to read or change
    error = ""  # the output of a command that failed
    output = ""  # that of one whose exit code is not known
    start = ""  # "resume" or "compact", if the session does not start afresh
    ends = False  # the session is over
    context_lost = False  # the model no longer has what it was shown in this session


def note_tool(event: HookEvent, given: object) -> None:
    """Take the command or the file from a tool's arguments, which all agents name much alike."""
    if isinstance(given, dict):
        event.command = str(given.get("command") or "")
        names = ("file_path", "notebook_path", "filePath", "absolute_path")
        event.files = tuple(str(given[name]) for name in names if given.get(name))


def render(client: Client, verb: str, event: HookEvent, context: str, notice: str, refusal: str) -> str:
    """What the hook prints to give the model `context`, to show the user `notice`, or to refuse a command.

    Most agents have adopted Claude Code's shape. One that has not brings a `render` of its own.
    """
    if own := getattr(client, "render", None):
        return str(own(verb, context, refusal))
    reply: dict[str, object] = {"systemMessage": notice} if notice else {}
    names = [name for name, its in client.EVENTS.items() if its == verb] or [verb]
    output = {"hookEventName": event.name if event.name in names else names[0]}
    if refusal:
        reply["hookSpecificOutput"] = output | {"permissionDecision": "deny", "permissionDecisionReason": refusal}
        reply |= {"decision": "deny", "reason": refusal} if client.NAME == "gemini" else {}
    elif context:
        reply["hookSpecificOutput"] = output | {"additionalContext": context}
    return json.dumps(reply)


def runs_twice(client: Client, event: HookEvent, env: Mapping[str, str]) -> bool:
    """For a hook that a plugin, or another agent's settings, started: whether the client has ours as well."""
    own = getattr(client, "runs_twice", None)
    return bool(own and own(event, env))


def part(client: Client, name: str) -> Any:
    """One of the modules beside a client's description."""
    return __import__(f"{_MODULES[client.NAME]}.{name}", fromlist=["__name__"])


def read_session(client: Client, lines: Iterator[Event], transcript: Path) -> Session:
    reader = part(client, "transcript")
    session: Session = reader.parse(lines)
    if hasattr(reader, "add_subagents"):
        reader.add_subagents(session, transcript)
    return session


def load(name: str) -> Client:
    if name not in _MODULES:
        raise BadInput(f"There is no client {name!r}. Use one of: {', '.join(NAMES)}.")
    client: Client = __import__(_MODULES[name], fromlist=["NAME"])  # importlib would slow every prompt too
    return client
