"""OpenCode 1. It has no command hooks, so `plugin.js` runs ours. Its sessions are in a database."""

from __future__ import annotations

import os

from cashew import paths
from cashew.clients import HookEvent, note_tool

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping
    from pathlib import Path
    from typing import Any

    from cashew.text.jsonl import Event

NAME = "opencode"
TITLE = "OpenCode"
KIND = "opencode"
TRANSCRIPTS = "OpenCode sessions, such as ~/.local/share/opencode/opencode.db"
SKIPPED_FOLDERS = ("snapshot", "worktree", "repos", "storage")
RESUME = ("opencode", "--session")
APPENDS = True
# The hook's verb for each occasion.
EVENTS = {
    "a session's first prompt": "session-start",
    "each prompt": "prompt",
    "a subagent's task": "subagent-start",
    "each tool call": "tool-use",
    "the end of a turn": "capture",
}
MATCHERS: dict[str, str] = {}
INSTALL = {"files": {"user": "plugins/cashew.js", "project": ".opencode/plugins/cashew.js"}, "is_plugin": True}


def parse_event(payload: dict[str, Any], env: Mapping[str, str]) -> HookEvent:
    """The payload is our plugin's."""
    event = HookEvent()
    event.session = str(payload.get("session") or "")
    event.folder = payload.get("folder") or os.getcwd()
    event.prompt = (payload.get("prompt") or "").strip()
    event.start = payload.get("start") or ""
    event.context_lost = event.start == "compact"
    event.ends = bool(payload.get("ends"))
    if event.session:
        event.transcript = f"{history(env)[0]}/{event.session}"
    note_tool(event, payload.get("tool_input"))
    return event


def home(env: Mapping[str, str]) -> str:
    return os.path.join(env.get("XDG_CONFIG_HOME") or os.path.join(paths.user_home(env), ".config"), "opencode")


def history(env: Mapping[str, str]) -> list[str]:
    data = env.get("XDG_DATA_HOME") or os.path.join(paths.user_home(env), ".local", "share")
    return [os.path.join(data, "opencode", env.get("OPENCODE_DB") or "opencode.db")]


def instructions(folder: str, env: Mapping[str, str], subagent: bool) -> list[str]:
    """Claude Code's files count only where there is no AGENTS.md."""
    own = os.path.join(home(env), "AGENTS.md")
    general = own if os.path.exists(own) else os.path.join(paths.user_home(env), ".claude", "CLAUDE.md")
    return [general, *(paths.in_and_above(folder, ["AGENTS.md"]) or paths.in_and_above(folder, ["CLAUDE.md"]))]


def is_transcript(file_name: str) -> bool:
    return file_name.startswith("opencode") and file_name.endswith(".db")


def recognises(line: Event) -> bool:
    return line.get("table") == "session"


def stored_versions(file: Path) -> dict[str, str]:
    from cashew.clients.opencode import tables

    return tables.versions(file)


def stored_lines(file: Path, session: str, since: int = 0) -> Iterator[Event]:
    from cashew.clients.opencode import tables

    return tables.lines(file, session, since)
