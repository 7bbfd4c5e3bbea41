"""The agents that Cashew works inside. Each is one module that follows `protocol.Client`, and one line here."""

from __future__ import annotations

import json

from cashew.errors import BadInput

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cashew.clients.protocol import Client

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
    command = ""  # of a tool that failed
    error = ""  # its output
    start = ""  # "resume" or "compact", if the session does not start afresh
    ends = False  # the session is over
    context_lost = False  # the model no longer has what it was shown in this session


def envelope(event: str, context: str, notice: str) -> str:
    """A reply in Claude Code's shape, which other agents have adopted."""
    reply: dict[str, object] = {"systemMessage": notice} if notice else {}
    if context:
        reply["hookSpecificOutput"] = {"hookEventName": event, "additionalContext": context}
    return json.dumps(reply)


def load(name: str) -> Client:
    if name not in _MODULES:
        raise BadInput(f"There is no client {name!r}. Use one of: {', '.join(NAMES)}.")
    client: Client = __import__(_MODULES[name], fromlist=["NAME"])  # importlib would slow every prompt too
    return client
