"""Our entry under `mcpServers`, as Gemini CLI and Cursor list their MCP servers."""

import os
import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from cashew.clients.settings_file import Json, mcp_command
from cashew.records import Finding
from cashew.text.fields import mapping, string

KEY = "mcpServers"


def _entry(flags: Sequence[str]) -> Json:
    program, *arguments = mcp_command(flags)
    return {"command": program, "args": arguments}


def _is_ours(entry: object, hooks: Mapping[str, str]) -> bool:
    """Whether it is as it was installed along with these hooks. Any other is the user's own."""
    for program, *words in map(shlex.split, hooks.values()):
        beside = os.path.join(os.path.dirname(program), "cashew")
        if len(words) % 2 and entry == _entry(words[1:]) | {"command": beside}:
            return True
    return False


def added(settings: Json, hooks: Mapping[str, str], flags: Sequence[str], path: Path) -> tuple[Json, str]:
    """The settings with our server, and a line for `Edit.also`. `hooks` are ours from before this install."""
    servers = settings.get(KEY) or {}
    if "cashew" in servers and not _is_ours(servers["cashew"], hooks):
        return settings, f"no MCP server, since {path} has your own named cashew"
    return settings | {KEY: servers | {"cashew": _entry(flags)}}, f"the MCP server cashew, in {path}"


def removed(settings: Json, hooks: Mapping[str, str]) -> Json:
    servers = dict(settings.get(KEY) or {})
    if not _is_ours(servers.pop("cashew", None), hooks):
        return settings
    return {key: value for key, value in (settings | {KEY: servers}).items() if key != KEY or servers}


def check(settings: Json, path: Path, name: str) -> Iterator[Finding]:
    """Yields a finding only if something is missing. `name` is the client's."""
    servers = settings.get(KEY) or {}
    program = string(mapping(servers.get("cashew")).get("command"))
    if "cashew" not in servers:
        yield Finding("mcp", "note", f"{path} does not list our MCP server", f"Run `cashew install {name}`.")
    elif os.path.isabs(program) and not os.path.exists(program):
        yield Finding(
            "mcp",
            "problem",
            f"the server cashew in {path} names a missing program",
            f"Take it out, and run `cashew install {name}`.",
        )
