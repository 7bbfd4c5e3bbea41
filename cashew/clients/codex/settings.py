"""What Cashew adds to Codex: hooks in hooks.json, and its MCP server in config.toml."""

import re
import shlex
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import tomlkit
from tomlkit.exceptions import TOMLKitError

from cashew.clients import settings_file
from cashew.clients.codex import EVENTS, NAME, home
from cashew.clients.protocol import Edit
from cashew.clients.settings_file import Json
from cashew.config import Caller
from cashew.errors import BadConfig, BadInput
from cashew.records import Finding
from cashew.text.fields import mapping

TIMEOUT = 3  # seconds, the most that Codex allows at the end of a session
TRUST = "Start Codex, type /hooks and trust Cashew's hooks. Until they are trusted, Codex skips them."
_OUR_TABLES = re.compile(r"(?:^\r?\n)?^\[mcp_servers\.cashew[].].*\n(?:[^[#\r\n].*\n)*", re.M)


def folder_of(scope: str, caller: Caller) -> Path:
    if scope not in ("user", "project"):
        raise BadInput(f"Codex has no {scope} settings. Use --scope user or --scope project.")
    return Path(home(caller.env)) if scope == "user" else Path(caller.cwd, ".codex")


def _read_config(path: Path) -> tomlkit.TOMLDocument:
    try:
        config = tomlkit.parse(path.read_bytes().decode("utf-8-sig") if path.exists() else "")
        if not isinstance(config.get("mcp_servers", {}), dict):
            raise ValueError("its `mcp_servers` must be a table")
    except (ValueError, TOMLKitError) as error:
        raise BadConfig(f"{path} cannot be parsed: {error}. It was left alone; correct it and repeat.") from error
    return config


def _has_our_server(config: tomlkit.TOMLDocument, hooks: Json) -> bool:
    """Ours is the one that was installed with our hooks: from the same folder, and on the same brain."""
    server = mapping(config.get("mcp_servers", {}).get("cashew"))
    for command in settings_file.installed(hooks).values():
        program, *words = shlex.split(command)
        arguments = settings_file.mcp_command(words[1:])[1:] if len(words) % 2 else None
        if (server.get("command"), server.get("args")) == (str(Path(program).with_name("cashew")), arguments):
            return True
    return False


def _without_server(config: tomlkit.TOMLDocument) -> str:
    """Deleting a table takes along the comments after it, so cutting out its lines is tried first."""
    cut = _OUR_TABLES.sub("", config.as_string())
    del config["mcp_servers"]["cashew"]
    with suppress(tomllib.TOMLDecodeError):
        if {"mcp_servers": {}} | tomllib.loads(cut) == config.unwrap():
            return cut
    return config.as_string()


def install(folder: Path, flags: Sequence[str], *, dry_run: bool) -> Edit:
    hooks_path, config_path = folder / "hooks.json", folder / "config.toml"
    before, config = settings_file.read(hooks_path, EVENTS), _read_config(config_path)
    old_text, (program, *arguments) = config.as_string(), settings_file.mcp_command(flags)
    server, also, steps = {"command": program, "args": arguments}, [f"the MCP server in {config_path}"], [TRUST]
    servers = config.setdefault("mcp_servers", tomlkit.table(is_super_table=True))
    if "cashew" not in servers:
        servers["cashew"] = server
    elif _has_our_server(config, before):
        servers["cashew"].update({key: value for key, value in server.items() if servers["cashew"][key] != value})
    else:
        also = []
        steps.append(f"Your own MCP server named cashew stays in {config_path}. Check that it uses the same brain.")
    groups = {
        event: {"hooks": [{"type": "command", "command": settings_file.command(verb, flags), "timeout": TIMEOUT}]}
        for event, verb in EVENTS.items()
    }
    edit = settings_file.save(hooks_path, before, settings_file.with_hooks(before, groups), dry_run)
    if config.as_string() != old_text:
        edit = _saving_too(edit, config_path, config.as_string(), dry_run)
    return replace(edit, also=also, steps=steps)


def uninstall(folder: Path, *, dry_run: bool) -> Edit:
    hooks_path, config_path = folder / "hooks.json", folder / "config.toml"
    before, config = settings_file.read(hooks_path, EVENTS), _read_config(config_path)
    edit = settings_file.save(hooks_path, before, settings_file.without_hooks(before), dry_run)
    if _has_our_server(config, before):
        edit = _saving_too(edit, config_path, _without_server(config), dry_run)
    return edit


def _saving_too(edit: Edit, path: Path, text: str, dry_run: bool) -> Edit:
    backup = None if dry_run else settings_file.save_text(path, text)
    return replace(edit, changed=True, backup=edit.backup or backup)


def check(caller: Caller) -> Iterator[Finding]:
    user = folder_of("user", caller)
    files = [folder / "hooks.json" for folder in sorted({user, folder_of("project", caller)})]
    found = {path: ours for path in files if (ours := settings_file.installed(settings_file.read(path, EVENTS)))}
    if not found and user.is_dir():
        yield Finding("hooks", "note", "not installed in Codex", "Run `cashew install codex`.")
    for path, commands in found.items():
        config = _read_config(user / "config.toml")
        trusted = mapping(mapping(config.get("hooks")).get("state"))
        if problems := list(settings_file.check_hooks(caller, NAME, path, commands, EVENTS)):
            yield from problems
        elif mapping(config.get("features")).get("hooks") is False:
            detail = f"{user / 'config.toml'} switches all hooks off"
            yield Finding("hooks", "problem", detail, "Remove `hooks = false` from [features] there.")
        elif not any(key.startswith(str(path)) for key in trusted):
            yield Finding("hooks", "note", f"those in {path} are not trusted yet", TRUST)
        else:
            yield Finding("hooks", "ok", str(path))
