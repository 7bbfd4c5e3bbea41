"""What Cashew adds to Gemini CLI's settings.json: hooks and an MCP server."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from cashew.clients import mcp_servers, settings_file
from cashew.clients.gemini import EVENTS, MATCHERS, NAME, home
from cashew.clients.protocol import Edit
from cashew.clients.settings_file import Json
from cashew.config import Caller
from cashew.errors import BadInput
from cashew.records import Finding
from cashew.text.fields import mapping

TIMEOUT_MS = 5000


def settings_path(scope: str, caller: Caller) -> Path:
    if scope == "local":
        raise BadInput("Gemini CLI has no local settings. Use --scope user or --scope project.")
    return Path(home(caller.env) if scope == "user" else Path(caller.cwd, ".gemini"), "settings.json")


def _read(path: Path) -> Json:
    return settings_file.read(path, EVENTS, [mcp_servers.KEY])


def _switched_off(settings: Json) -> bool:
    return mapping(settings.get("hooksConfig")).get("enabled") is False


def install(path: Path, flags: Sequence[str], *, dry_run: bool) -> Edit:
    before, groups = _read(path), {}
    for event, verb in EVENTS.items():
        handler = {"type": "command", "command": settings_file.command(verb, flags), "timeout": TIMEOUT_MS}
        groups[event] = ({"matcher": MATCHERS[event]} if event in MATCHERS else {}) | {"hooks": [handler]}
    after, told = mcp_servers.added(before, settings_file.installed(before), flags, path)
    steps = ["When Gemini CLI asks, trust the folders that you work in."]
    if _switched_off(before):
        steps.append(f"Remove hooksConfig.enabled from {path}, since it switches all hooks off.")
    edit = settings_file.save(path, before, settings_file.with_hooks(after, groups), dry_run)
    return replace(edit, also=[told], steps=steps)


def uninstall(path: Path, *, dry_run: bool) -> Edit:
    before = _read(path)
    after = mcp_servers.removed(settings_file.without_hooks(before), settings_file.installed(before))
    return settings_file.save(path, before, after, dry_run)


def check(caller: Caller) -> Iterator[Finding]:
    """A file that does not name our hook is not parsed: Gemini allows comments in it, and we cannot read those."""
    files = sorted({settings_path(scope, caller) for scope in ("user", "project")})
    found = {path: _read(path) for path in files if path.is_file() and b"cashew-hook" in path.read_bytes()}
    if not found and os.path.isdir(home(caller.env)):
        yield Finding("hooks", "note", "not installed in Gemini CLI", "Run `cashew install gemini`.")
    for path, settings in found.items():
        if problems := list(
            settings_file.check_hooks(caller, NAME, path, settings_file.installed(settings), EVENTS)
        ):
            yield from problems
        elif _switched_off(settings):
            yield Finding("hooks", "problem", f"{path} switches all hooks off", "Remove hooksConfig.enabled there.")
        else:
            yield Finding("hooks", "ok", str(path))
        yield from mcp_servers.check(settings, path, NAME)
