"""Claude Code: its hook events here, its transcripts and its settings files in the modules beside."""

from __future__ import annotations

import os

from cashew import paths
from cashew.clients import HookEvent, note_tool

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from cashew.text.jsonl import Event

NAME = "claude-code"
TITLE = "Claude Code"
KIND = "claude_code"
TRANSCRIPTS = "Claude Code transcripts, such as ~/.claude/projects"
SKIPPED_FOLDERS = ("subagents",)
RESUME = ("claude", "--resume")
APPENDS = True
# The hook's verb for each event.
EVENTS = {
    "UserPromptSubmit": "prompt",
    "SessionStart": "session-start",
    "SubagentStart": "subagent-start",
    "PreToolUse": "tool-use",
    "PostToolUseFailure": "tool-failure",
    "PostToolUse": "tool-failure",  # a failure that is piped on counts as a success
    "Stop": "capture",
    "PreCompact": "capture",
    "SessionEnd": "capture",
}
MATCHERS = {
    "PreToolUse": "Bash|Read|Edit|MultiEdit|Write|NotebookEdit",
    "PostToolUseFailure": "Bash",
    "PostToolUse": "Bash",
}
INSTALL = {
    "files": {"user": "settings.json", "project": ".claude/settings.json", "local": ".claude/settings.local.json"},
    "timeout": 5,
    "off_switch": ("disableAllHooks", True),
    "has_extras": True,
}


def parse_event(payload: dict[str, Any], env: Mapping[str, str]) -> HookEvent:
    event = HookEvent()
    event.session = str(payload.get("session_id") or "")
    if payload.get("agent_id"):  # a subagent has a context of its own
        event.listener = f"{event.session}-{payload['agent_id']}"
    event.folder = payload.get("cwd") or os.getcwd()
    prompt = (payload.get("prompt") or "").strip()
    bare_command = prompt.startswith("/") and " " not in prompt
    is_relayed = prompt.startswith(("<task-notification>", "<teammate-message"))
    if payload.get("source") in (None, "user", "sdk") and not (is_relayed or bare_command):
        event.prompt = prompt
    if payload.get("error") and not payload.get("is_interrupt"):
        event.error = str(payload["error"])
    if payload.get("source") in ("resume", "fork", "compact"):
        event.start = "compact" if payload["source"] == "compact" else "resume"
    event.ends = payload.get("hook_event_name") not in ("Stop", "PreCompact")
    if payload.get("transcript_path"):
        event.transcript = paths.resolve(payload["transcript_path"], event.folder, env)
    event.last_answer = payload.get("last_assistant_message") or ""
    event.context_lost = (
        payload.get("source") in ("clear", "compact")
        or payload.get("reason") == "clear"
        or payload.get("hook_event_name") == "PreCompact"
    )
    note_tool(event, payload.get("tool_input"))
    if "|" in event.command and isinstance(response := payload.get("tool_response"), dict):
        event.output = f"{response.get('stdout') or ''}\n{response.get('stderr') or ''}"
    return event


def home(env: Mapping[str, str]) -> str:
    return paths.claude_home(env)


def history(env: Mapping[str, str]) -> list[str]:
    return [os.path.join(home(env), "projects")]


def runs_twice(event: HookEvent, env: Mapping[str, str]) -> bool:
    project = os.path.join(env.get("CLAUDE_PROJECT_DIR") or event.folder, ".claude")
    for folder in (paths.claude_home(env), project):
        for file in (os.path.join(folder, name) for name in ("settings.json", "settings.local.json")):
            if os.path.isfile(file):
                with open(file, encoding="utf-8", errors="replace") as text:
                    if any('"command"' in line and "cashew-hook" in line for line in text):
                        return True
    return False


def instructions(folder: str, env: Mapping[str, str], subagent: bool) -> list[str]:
    from cashew.clients.claude_code.memory_folder import memory_folder

    names = ("CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md", ".claude/rules")
    files = [os.path.join(paths.claude_home(env), "CLAUDE.md"), *paths.in_and_above(folder, names)]
    if not any(os.path.isfile(file) for file in files[1:]):
        files += paths.in_and_above(folder, ("AGENTS.md",))
    return files if subagent else [*files, os.path.join(memory_folder(folder, env), "MEMORY.md")]


def is_transcript(file_name: str) -> bool:
    return file_name.endswith(".jsonl") and file_name != "history.jsonl"


def recognises(line: Event) -> bool:
    return line.get("type") in ("user", "assistant") and "message" in line
