"""Codex CLI: its hook events here, its rollouts and its settings files in the modules beside."""

from __future__ import annotations

import os

from cashew import paths
from cashew.clients import HookEvent, note_tool

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from cashew.text.jsonl import Event

NAME = "codex"
TITLE = "Codex"
KIND = "codex"
TRANSCRIPTS = "Codex CLI sessions, such as ~/.codex/sessions"
SKIPPED_FOLDERS = ()
RESUME = ("codex", "resume")
APPENDS = True
ENVELOPES = ("session_meta", "response_item", "event_msg", "turn_context", "compacted")
# The hook's verb for each event.
EVENTS = {
    "UserPromptSubmit": "prompt",
    "SessionStart": "session-start",
    "SubagentStart": "subagent-start",
    "PreToolUse": "tool-use",
    "PostToolUse": "tool-failure",  # it has no exit code, so the output must tell
    "Stop": "capture",
    "PreCompact": "capture",
    "SessionEnd": "capture",
}
MATCHERS = {"PreToolUse": "Bash|apply_patch", "PostToolUse": "Bash"}
TRUST = "Start Codex, type /hooks and trust Cashew's hooks. Until they are trusted, Codex skips them."
INSTALL = {
    "files": {"user": "hooks.json", "project": ".codex/hooks.json"},
    "timeout": 3,  # seconds, the most that Codex allows at the end of a session
    "steps": (TRUST,),
    "has_extras": True,
}


def parse_event(payload: dict[str, Any], env: Mapping[str, str]) -> HookEvent:
    event, name, source = HookEvent(), payload.get("hook_event_name", ""), payload.get("source")
    event.session = str(payload.get("session_id") or "")
    if payload.get("agent_id"):  # a subagent has a context of its own
        event.listener = f"{event.session}-{payload['agent_id']}"
    event.folder = payload.get("cwd") or os.getcwd()
    event.prompt = request_in(payload.get("prompt") or "").strip()
    if source in ("resume", "fork", "compact"):
        event.start = "compact" if source == "compact" else "resume"
    event.ends = name == "SessionEnd"
    event.context_lost = source in ("clear", "compact") or name == "PreCompact"
    event.last_answer = payload.get("last_assistant_message") or ""
    if payload.get("transcript_path"):
        event.transcript = paths.resolve(payload["transcript_path"], event.folder, env)
    elif event.session and EVENTS.get(name) == "capture":
        event.transcript = _rollout_of(event.session, env)
    note_tool(event, payload.get("tool_input"))
    event.output = str(payload.get("tool_response") or "")
    return event


def request_in(prompt: str) -> str:
    """A prompt without the open files and tabs that the editor extension lists before it."""
    return prompt.rpartition("\n## My request for Codex:")[2].removeprefix("## My request for Codex:")


def _rollout_of(session: str, env: Mapping[str, str]) -> str:
    import glob

    name = f"rollout-*-{glob.escape(session)}.jsonl"
    for pattern in (f"sessions/*/*/*/{name}", f"archived_sessions/{name}"):
        if found := glob.glob(pattern, root_dir=home(env)):
            return os.path.join(home(env), max(found))
    return ""


def home(env: Mapping[str, str]) -> str:
    return os.path.abspath(env.get("CODEX_HOME") or os.path.join(paths.user_home(env), ".codex"))


def history(env: Mapping[str, str]) -> list[str]:
    return [os.path.join(home(env), name) for name in ("sessions", "archived_sessions")]


def runs_twice(event: HookEvent, env: Mapping[str, str]) -> bool:
    for file in (os.path.join(home(env), "hooks.json"), *paths.in_and_above(event.folder, [".codex/hooks.json"])):
        if os.path.isfile(file):
            with open(file, encoding="utf-8", errors="replace") as text:
                if "cashew-hook" in text.read():
                    return True
    return False


def instructions(folder: str, env: Mapping[str, str], subagent: bool) -> list[str]:
    """In each folder, an AGENTS.override.md takes the place of AGENTS.md."""
    names = ("AGENTS.md", "AGENTS.override.md")
    files = [*(os.path.join(home(env), name) for name in names), *paths.in_and_above(folder, names)]
    return list({os.path.dirname(file): file for file in files if os.path.exists(file)}.values())


def is_transcript(file_name: str) -> bool:
    return file_name.endswith((".jsonl", ".jsonl.zst")) and file_name != "history.jsonl"


def recognises(line: Event) -> bool:
    bare = line.get("type") == "message" and "role" in line and "_text" in str(line.get("content"))[:40]
    return bare or line.get("type") in ("session_meta", "response_item", "event_msg")
