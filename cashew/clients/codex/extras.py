"""What Codex gets besides hooks: our MCP server, in config.toml."""

import re
import shlex
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import tomlkit
from tomlkit.exceptions import TOMLKitError

from cashew.clients import settings_file
from cashew.clients.codex import TRUST, home
from cashew.clients.protocol import Edit
from cashew.clients.settings_file import Json
from cashew.config import Caller
from cashew.errors import BadConfig
from cashew.records import Finding
from cashew.text.fields import mapping

# Codex clears an MCP server's environment. Without these, ours would open another brain than the hooks do.
PASSED_ON = [
    "CASHEW_HOME", "CASHEW_DB", "CASHEW_DB_PATH", "CASHEW_WORKSPACE", "CASHEW_CONFIG_PATH", "CASHEW_SOCKET",
    "CASHEW_EMBEDDING_BACKEND", "CASHEW_EMBEDDING_MODEL", "CASHEW_MODEL_CACHE", "HF_HOME", "HF_HUB_CACHE",
    "XDG_CACHE_HOME",
]  # fmt: skip
_OUR_TABLES = re.compile(r"(?:^\r?\n)?^\[mcp_servers\.cashew[].].*\n(?:[^[#\r\n].*\n)*", re.M)


def _read_config(path: Path) -> tomlkit.TOMLDocument:
    try:
        config = tomlkit.parse(path.read_bytes().decode("utf-8-sig") if path.exists() else "")
        if not isinstance(config.get("mcp_servers", {}), dict):
            raise ValueError("its `mcp_servers` must be a table")
    except (ValueError, TOMLKitError) as error:
        raise BadConfig(f"{path} cannot be parsed: {error}. It was left alone; correct it and repeat.") from error
    return config


def _has_our_server(config: tomlkit.TOMLDocument, hooks: Mapping[str, str]) -> bool:
    """Ours is the one that was installed with our hooks: from the same folder, and on the same brain."""
    server = mapping(config.get("mcp_servers", {}).get("cashew"))
    for command in hooks.values():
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


def change(
    path: Path, settings: Json, hooks: Mapping[str, str], flags: Sequence[str] | None, dry_run: bool
) -> Edit:
    """Without `flags` it is taken out. `hooks` are ours from before this change."""
    file = path.with_name("config.toml")
    config = _read_config(file)
    before, is_ours, also, steps = config.as_string(), _has_our_server(config, hooks), [], []
    if flags is None:
        after = _without_server(config) if is_ours else before
    elif is_ours or "cashew" not in config.get("mcp_servers", {}):
        program, *arguments = settings_file.mcp_command(flags)
        server = config.setdefault("mcp_servers", tomlkit.table(is_super_table=True)).setdefault("cashew", {})
        wanted = {"command": program, "args": arguments, "env_vars": server.get("env_vars", PASSED_ON)}
        server.update({key: value for key, value in wanted.items() if server.get(key) != value})
        after, also = config.as_string(), [f"the MCP server in {file}"]
    else:
        after, steps = (
            before,
            [f"Your own MCP server named cashew stays in {file}. Check that it uses the same brain."],
        )
    backup = settings_file.save_text(file, after) if after != before and not dry_run else None
    return Edit(str(file), after != before, backup, settings, {}, also, steps)


def check(caller: Caller, files: Mapping[Path, Json]) -> Iterator[Finding]:
    file = Path(home(caller.env), "config.toml")
    for path in (path for path, settings in files.items() if settings_file.installed(settings)):
        config = _read_config(file)
        trusted = mapping(mapping(config.get("hooks")).get("state"))
        if mapping(config.get("features")).get("hooks") is False:
            yield Finding(
                "hooks",
                "problem",
                f"{file} switches all hooks off",
                "Remove `hooks = false` from [features] there.",
            )
        elif not any(key.startswith(str(path)) for key in trusted):
            yield Finding("hooks", "note", f"those in {path} are not trusted yet", TRUST)
