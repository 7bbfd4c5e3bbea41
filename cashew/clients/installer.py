"""Adding Cashew to an agent, taking it out again, and checking it. The client's `Layout` says how."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from cashew import clients
from cashew.clients import mcp_servers, settings_file
from cashew.clients.protocol import Client, Edit, Layout
from cashew.clients.settings_file import Json
from cashew.config import Caller
from cashew.errors import BadInput
from cashew.records import Finding
from cashew.text.fields import mapping


def _path(client: Client, scope: str, caller: Caller) -> Path:
    files = Layout(**client.INSTALL).files
    if scope not in files:
        raise BadInput(f"{client.TITLE} has no {scope} settings. Use --scope user or --scope project.")
    return Path(client.home(caller.env) if scope == "user" else caller.cwd, files[scope])


def _read(client: Client, path: Path) -> Json:
    return settings_file.read(path, client.EVENTS, comments=Layout(**client.INSTALL).allows_comments)


def _hooks(client: Client, flags: Sequence[str]) -> dict[str, Json]:
    """What we list under each event."""
    layout, found = Layout(**client.INSTALL), dict[str, Json]()
    for event, verb in client.EVENTS.items():
        handler = {"command": settings_file.command(verb, flags), "timeout": layout.timeout}
        matcher = {"matcher": client.MATCHERS[event]} if event in client.MATCHERS else {}
        found[event] = matcher | {"hooks": [{"type": "command"} | handler]} if layout.has_groups else handler
    return found


def _is_switched_off(layout: Layout, settings: Json) -> bool:
    if not layout.off_switch:
        return False
    value: object = settings
    for key in layout.off_switch[0].split("."):
        value = mapping(value).get(key)
    return value is layout.off_switch[1]


def _change(client: Client, path: Path, flags: Sequence[str] | None, dry_run: bool) -> Edit:
    """Install with these flags; with None, uninstall. Every file is parsed before any is written."""
    layout, before = Layout(**client.INSTALL), _read(client, path)
    ours = settings_file.installed(before)
    if flags is None:
        after = settings_file.without_hooks(before)
    else:
        after = settings_file.with_hooks(before, _hooks(client, flags))
    if ours != settings_file.installed(after) and not layout.has_groups:
        after = {"version": 1, "hooks": {}} | after
    more = Edit(str(path), False, None, after, {})
    if layout.has_extras:
        more = clients.part(client, "extras").change(path, after, ours, flags, dry_run)
        after = more.settings
    if layout.mcp_file:
        mcp_path = path.with_name(layout.mcp_file)
        listed = after if mcp_path == path else _read(client, mcp_path)
        if flags is None:
            servers, told = mcp_servers.removed(listed, ours), ""
        else:
            servers, told = mcp_servers.added(listed, ours, flags, mcp_path)
        if mcp_path == path:
            after = servers
        else:
            more = settings_file.save(mcp_path, listed, servers, dry_run)
        more = replace(more, also=[told] if told else [])
    edit = settings_file.save(path, before, after, dry_run)
    steps = [] if flags is None else [*layout.steps, *more.steps]
    if flags is not None and layout.off_switch and _is_switched_off(layout, before):
        steps.append(f"Remove {layout.off_switch[0]} from {path}, since it switches all hooks off.")
    changed, backup = edit.changed or more.changed, edit.backup or more.backup
    return replace(edit, changed=changed, backup=backup, also=more.also, steps=steps)


def install(client: Client, scope: str, caller: Caller, flags: Sequence[str], *, dry_run: bool) -> Edit:
    """`flags` go into each hook's command."""
    path = _path(client, scope, caller)
    if Layout(**client.INSTALL).is_plugin:
        edit: Edit = clients.part(client, "plugin_file").install(path, flags, dry_run=dry_run)
        return edit
    return _change(client, path, flags, dry_run)


def uninstall(client: Client, scope: str, caller: Caller, *, dry_run: bool) -> Edit:
    path = _path(client, scope, caller)
    if Layout(**client.INSTALL).is_plugin:
        edit: Edit = clients.part(client, "plugin_file").uninstall(path, dry_run=dry_run)
        return edit
    return _change(client, path, None, dry_run)


def check(client: Client, caller: Caller) -> Iterator[Finding]:
    layout = Layout(**client.INSTALL)
    files = sorted({_path(client, scope, caller) for scope in layout.files})
    if layout.is_plugin:
        yield from clients.part(client, "plugin_file").check(caller, files)
        return
    settings = {path: _read(client, path) for path in files}
    found = {path: commands for path in files if (commands := settings_file.installed(settings[path]))}
    extra = list(clients.part(client, "extras").check(caller, settings)) if layout.has_extras else []
    yield from extra
    if not (found or extra) and (client.NAME == clients.DEFAULT or os.path.isdir(client.home(caller.env))):
        yield Finding("hooks", "note", f"not installed in {client.TITLE}", f"Run `cashew install {client.NAME}`.")
    for path, commands in found.items():
        if problems := list(settings_file.check_hooks(caller, client.NAME, path, commands, client.EVENTS)):
            yield from problems
        elif layout.off_switch and _is_switched_off(layout, settings[path]):
            yield Finding(
                "hooks", "problem", f"{path} switches all hooks off", f"Remove {layout.off_switch[0]} there."
            )
        elif not extra:
            yield Finding("hooks", "ok", str(path))
        if layout.mcp_file:
            mcp_path = path.with_name(layout.mcp_file)
            yield from mcp_servers.check(_read(client, mcp_path), mcp_path, client.NAME)
