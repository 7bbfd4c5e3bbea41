"""What Cashew adds to Cursor: hooks in hooks.json, where an event lists its handlers directly, and mcp.json."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from cashew.clients import mcp_servers, settings_file
from cashew.clients.cursor import EVENTS, NAME, home
from cashew.clients.protocol import Edit
from cashew.clients.settings_file import Json, is_ours
from cashew.config import Caller
from cashew.errors import BadInput
from cashew.records import Finding

TIMEOUT = 5


def folder_of(scope: str, caller: Caller) -> Path:
    if scope == "local":
        raise BadInput("Cursor has no local settings. Use --scope user or --scope project.")
    return Path(home(caller.env)) if scope == "user" else Path(caller.cwd, ".cursor")


def _read(folder: Path) -> tuple[Json, Json]:
    """Both files, so that neither is changed if one does not parse."""
    return (
        settings_file.read(folder / "hooks.json", EVENTS),
        settings_file.read(folder / "mcp.json", objects=[mcp_servers.KEY]),
    )


def _installed(settings: Json) -> dict[str, str]:
    return {
        event: handler["command"]
        for event, handlers in (settings.get("hooks") or {}).items()
        for handler in (handlers if isinstance(handlers, list) else [])
        if is_ours(handler)
    }


def _with_only(settings: Json, wanted: Mapping[str, str]) -> Json:
    """With these commands of ours and no others. One that is there already is left as the user has it."""
    present, hooks = _installed(settings), dict(settings.get("hooks") or {})
    changed = [event for event in {**present, **wanted} if present.get(event) != wanted.get(event)]
    for event in changed:
        hooks[event] = [handler for handler in hooks.get(event, ()) if not is_ours(handler)]
        if event in wanted:
            hooks[event].append({"command": wanted[event], "timeout": TIMEOUT})
        elif not hooks[event]:
            del hooks[event]
    return {"version": 1} | settings | {"hooks": hooks} if changed else settings


def _save(folder: Path, before: tuple[Json, Json], hooks: Json, servers: Json, dry_run: bool) -> Edit:
    mcp = settings_file.save(folder / "mcp.json", before[1], servers, dry_run)
    edit = settings_file.save(folder / "hooks.json", before[0], hooks, dry_run)
    return replace(edit, changed=edit.changed or mcp.changed, hooks=_installed(hooks))


def install(folder: Path, flags: Sequence[str], *, dry_run: bool) -> Edit:
    hooks, servers = before = _read(folder)
    servers, told = mcp_servers.added(servers, _installed(hooks), flags, folder / "mcp.json")
    wanted = {event: settings_file.command(verb, flags) for event, verb in EVENTS.items()}
    edit = _save(folder, before, _with_only(hooks, wanted), servers, dry_run)
    return replace(
        edit, also=[told], steps=["Restart Cursor. It runs a project's hooks only in a trusted workspace."]
    )


def uninstall(folder: Path, *, dry_run: bool) -> Edit:
    hooks, servers = before = _read(folder)
    return _save(folder, before, _with_only(hooks, {}), mcp_servers.removed(servers, _installed(hooks)), dry_run)


def check(caller: Caller) -> Iterator[Finding]:
    found = False
    for folder in sorted({folder_of(scope, caller) for scope in ("user", "project")}):
        path = folder / "hooks.json"
        if commands := _installed(settings_file.read(path, EVENTS)):
            found = True
            problems = list(settings_file.check_hooks(caller, NAME, path, commands, EVENTS))
            yield from problems or [Finding("hooks", "ok", str(path))]
            yield from mcp_servers.check(_read(folder)[1], folder / "mcp.json", NAME)
    if not found and os.path.isdir(home(caller.env)):
        yield Finding("hooks", "note", "not installed in Cursor", "Run `cashew install cursor`.")
