"""Cursor: its hook events here, its transcripts and its settings files in the modules beside.

Cursor also runs Claude Code's hooks, with its own payload, so any of the hook's verbs may arrive here.
"""

from __future__ import annotations

import json
import os

from cashew import paths
from cashew.clients import HookEvent, note_tool

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from cashew.text.jsonl import Event

NAME = "cursor"
TITLE = "Cursor"
KIND = "cursor"
TRANSCRIPTS = "Cursor's agent transcripts, such as ~/.cursor/projects"
SKIPPED_FOLDERS = ("subagents",)
RESUME = ("cursor-agent", "--resume")
APPENDS = False  # a message is known by how often the same words came before it
# The hook's verb for each event.
EVENTS = {
    "beforeSubmitPrompt": "prompt",
    "sessionStart": "session-start",
    "beforeShellExecution": "tool-use",
    "stop": "capture",
    "preCompact": "capture",
    "sessionEnd": "capture",
}
MATCHERS: dict[str, str] = {}
STOPS_ONLY = True  # its tool hook can refuse a command, but not add a note
INSTALL = {
    "files": {"user": "hooks.json", "project": ".cursor/hooks.json"},
    "timeout": 5,
    "has_groups": False,
    "mcp_file": "mcp.json",
    "steps": ("Restart Cursor. It runs a project's hooks only in a trusted workspace.",),
}


def parse_event(payload: dict[str, Any], env: Mapping[str, str]) -> HookEvent:
    event, name = HookEvent(), str(payload.get("hook_event_name")).lower()  # Claude Code's differ in case
    event.session = str(payload.get("conversation_id") or payload.get("session_id") or "")
    if name == "subagentstart":  # a subagent has a context of its own
        event.listener = f"{event.session}-{payload.get('subagent_id')}"
    roots = payload.get("workspace_roots") or [payload.get("cwd")]
    event.folder = env.get("CURSOR_PROJECT_DIR") or roots[0] or os.getcwd()
    prompt = (payload.get("prompt") or "").strip()
    if " " in prompt or not prompt.startswith("/"):
        event.prompt = prompt
    if payload.get("transcript_path"):
        event.transcript = paths.resolve(payload["transcript_path"], event.folder, env)
    event.ends = name == "sessionend"
    event.context_lost = name == "precompact"
    note_tool(event, payload if "command" in payload else payload.get("tool_input"))
    return event


def render(verb: str, context: str, refusal: str) -> str:
    """Cursor shows the user a hook's message only when it blocks the prompt, so it gets no notices."""
    if refusal:
        return json.dumps({"permission": "deny", "user_message": refusal, "agent_message": refusal})
    reply: dict[str, object] = {"continue": True} if verb == "prompt" else {}
    if context and verb in ("prompt", "session-start"):
        reply["additional_context"] = context
    return json.dumps(reply)


def home(env: Mapping[str, str]) -> str:
    return os.path.join(paths.user_home(env), ".cursor")


def history(env: Mapping[str, str]) -> list[str]:
    return [os.path.join(home(env), "projects")]


def runs_twice(event: HookEvent, env: Mapping[str, str]) -> bool:
    """For a hook of Claude Code's: whether Cursor has ours in a hooks.json of its own."""
    for folder in (home(env), os.path.join(event.folder, ".cursor")):
        try:
            with open(os.path.join(folder, "hooks.json"), "rb") as file:
                if "cashew-hook" in str(json.load(file)["hooks"]):
                    return True
        except (OSError, ValueError, LookupError, TypeError):
            continue  # Cursor runs nothing from such a file either
    return False


def instructions(folder: str, env: Mapping[str, str], subagent: bool) -> list[str]:
    """Not `.cursor/rules`, most of which reach the model only with certain files."""
    return paths.in_and_above(folder, ("AGENTS.md", ".cursorrules"))


def is_transcript(file_name: str) -> bool:
    return file_name.endswith(".jsonl")


def recognises(line: Event) -> bool:
    return (
        line.get("role") in ("user", "assistant") and "type" not in line and isinstance(line.get("message"), dict)
    )
