"""Gemini CLI: its hook events here, its transcripts and its settings file in the modules beside."""

from __future__ import annotations

import os

from cashew import paths
from cashew.clients import HookEvent, note_tool

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from cashew.text.jsonl import Event

NAME = "gemini"
TITLE = "Gemini CLI"
KIND = "gemini"
TRANSCRIPTS = "Gemini CLI sessions, such as ~/.gemini/tmp"
SKIPPED_FOLDERS = ("tool-outputs", "checkpoints")
RESUME = ("gemini", "--resume")
APPENDS = True
# The hook's verb for each event.
EVENTS = {
    "BeforeAgent": "prompt",
    "SessionStart": "session-start",
    "BeforeTool": "tool-use",
    "AfterAgent": "capture",
    "PreCompress": "capture",
    "SessionEnd": "capture",
}
# PreCompress's "auto" comes before every request, whether or not anything is compressed.
MATCHERS = {"PreCompress": "manual", "BeforeTool": "run_shell_command"}
STOPS_ONLY = True  # its tool hook can refuse a command, but not add a note
INSTALL = {
    "files": {"user": "settings.json", "project": ".gemini/settings.json"},
    "timeout": 5000,  # milliseconds
    "mcp_file": "settings.json",
    "off_switch": ("hooksConfig.enabled", False),
    "steps": ("When Gemini CLI asks, trust the folders that you work in.",),
    "allows_comments": True,
}
_ATTACHED = "--- Content from referenced files ---"


def split_prompt(text: str) -> tuple[str, list[str]]:
    """What the user typed, and what hooks added to it. Gemini escapes the brackets in the latter."""
    typed, *others = text.split("<hook_context>")
    added = []
    for other in others:
        context, closed, rest = other.partition("</hook_context>")
        if closed:
            added.append(context.replace("&lt;", "<").replace("&gt;", ">"))
        typed += rest if closed else f"<hook_context>{other}"
    return typed.partition(_ATTACHED)[0].strip(), added


def parse_event(payload: dict[str, Any], env: Mapping[str, str]) -> HookEvent:
    event, source = HookEvent(), payload.get("source")
    event.session = str(payload.get("session_id") or "")
    event.folder = payload.get("cwd") or os.getcwd()
    prompt = split_prompt(payload.get("prompt") or "")[0]
    if " " in prompt or not prompt.startswith("/"):
        event.prompt = prompt
    if payload.get("transcript_path"):
        event.transcript = paths.resolve(payload["transcript_path"], event.folder, env)
    if payload.get("prompt_response") != "[no response text]":
        event.last_answer = payload.get("prompt_response") or ""
    event.start = "resume" if source == "resume" else ""
    event.ends = payload.get("hook_event_name") == "SessionEnd"
    # A resumed session is rebuilt without the brief.
    event.context_lost = source in ("clear", "resume") or payload.get("trigger") == "manual"
    note_tool(event, payload.get("tool_input"))
    return event


def home(env: Mapping[str, str]) -> str:
    return os.path.join(env.get("GEMINI_CLI_HOME") or paths.user_home(env), ".gemini")


def history(env: Mapping[str, str]) -> list[str]:
    return [os.path.join(home(env), "tmp")]


def instructions(folder: str, env: Mapping[str, str], subagent: bool) -> list[str]:
    return [os.path.join(home(env), "GEMINI.md"), *paths.in_and_above(folder, ("GEMINI.md",))]


def is_transcript(file_name: str) -> bool:
    return file_name.startswith("session-") and file_name.endswith((".jsonl", ".json"))


def recognises(line: Event) -> bool:
    return "sessionId" in line and "projectHash" in line
