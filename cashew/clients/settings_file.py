"""An agent's JSON settings file: adding our entries, taking them out again, and leaving all else as it is."""

import json
import os
import shlex
import shutil
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

from cashew import paths
from cashew.clients import commented_json
from cashew.clients.protocol import Edit
from cashew.config import Caller, load_settings
from cashew.errors import BadConfig, BadSource, CashewError
from cashew.programs import script
from cashew.records import Finding, utc_now
from cashew.text.decode import decode

Json = dict[str, Any]


def read(path: Path, events: Collection[str] = (), *, comments: bool = False) -> Json:
    """The `events` must hold lists under `hooks`."""
    try:
        text = decode(path.read_bytes()) if path.exists() else ""
        settings = json.loads((commented_json.blanked(text) if comments else text).strip() or "{}")
        if not isinstance(settings, dict):
            raise ValueError("it must be a JSON object")
        for key in ("hooks", "permissions", "mcpServers"):
            if not isinstance(settings.get(key) or {}, dict):
                raise ValueError(f"its `{key}` must be a JSON object")
        if not all(
            isinstance(groups, list) for event, groups in (settings.get("hooks") or {}).items() if event in events
        ):
            raise ValueError("each event under `hooks` must hold a list")
    except (ValueError, BadSource, RecursionError) as error:
        raise BadConfig(f"{path} cannot be parsed: {error}. It was left alone; correct it and repeat.") from error
    return settings


def save_text(path: Path, text: str) -> str | None:
    """Replace a file, keeping its mode. Returns where the old one was backed up."""
    backup, mode = None, path.stat().st_mode & 0o777 if path.exists() else 0o600
    if path.exists():
        backup = f"{path}.{utc_now():%Y%m%dT%H%M%S%f}.bak"
        paths.write_atomically(backup, path.read_bytes().decode("utf-8", "surrogateescape"), mode)
    paths.write_atomically(path, text, mode)
    return backup


def save(path: Path, before: Json, after: Json, dry_run: bool) -> Edit:
    backup = None
    if after != before and not dry_run:
        old = decode(path.read_bytes()) if path.exists() else ""
        backup = save_text(path, commented_json.rewritten(old, after))
    return Edit(str(path), after != before, backup, after, installed(after))


def command(verb: str, flags: Sequence[str]) -> str:
    return shlex.join([script("cashew-hook"), verb, *flags])


def mcp_command(flags: Sequence[str]) -> list[str]:
    """Our MCP server on the brain that the hooks' `flags` name."""
    pairs = zip(flags[::2], flags[1::2], strict=True)
    return [script("cashew"), "mcp", *(word for pair in pairs if pair[0] != "--client" for word in pair)]


def is_ours(handler: Any) -> bool:
    try:
        return os.path.basename(shlex.split(handler["command"])[0]) == "cashew-hook"
    except (LookupError, TypeError, ValueError, AttributeError):
        return False


def _handlers(group: Any) -> list[Any]:
    """Cursor lists a handler where the others list a group of them."""
    return group["hooks"] if isinstance(group, dict) and isinstance(group.get("hooks"), list) else [group]


def installed(settings: Json) -> dict[str, str]:
    """Our command for each event that has one."""
    return {
        event: handler["command"]
        for event, groups in (settings.get("hooks") or {}).items()
        for group in (groups if isinstance(groups, list) else [])
        for handler in _handlers(group)
        if is_ours(handler)
    }


def without_hooks(settings: Json, events: Collection[str] | None = None) -> Json:
    """Without our handlers for these events, by default for all."""
    events, hooks = list(installed(settings) if events is None else events), dict(settings.get("hooks") or {})
    for event in events:
        kept = []
        for group in hooks.pop(event):
            others = [handler for handler in _handlers(group) if not is_ours(handler)]
            if others == _handlers(group):
                kept.append(group)
            elif others:
                kept.append({**group, "hooks": others})
        if kept:
            hooks[event] = kept
    return {
        key: hooks if key == "hooks" else value
        for key, value in settings.items()
        if key != "hooks" or hooks or not events
    }


def with_hooks(settings: Json, groups: Mapping[str, Json]) -> Json:
    """With our group for each event. One whose command is there already is left as the user has it."""
    wanted, present = (
        {event: _handlers(group)[0]["command"] for event, group in groups.items()},
        installed(settings),
    )
    after = without_hooks(settings, [event for event in present if present[event] != wanted.get(event)])
    hooks = after["hooks"] = dict(after.get("hooks") or {})
    for event, group in groups.items():
        if present.get(event) != wanted[event]:
            hooks[event] = [*hooks.get(event, ()), group]
    return after


def _unusable(caller: Caller, words: list[str]) -> str | None:
    """What is wrong with the flags in a hook's command."""
    flags = dict(pairwise(words))
    try:
        load_settings(
            replace(caller, db=flags.get("--db"), config=flags.get("--config"), workspace=flags.get("--workspace"))
        )
    except CashewError as error:
        return str(error)
    return None


def check_hooks(
    caller: Caller, name: str, path: Path, commands: Mapping[str, str], events: Collection[str]
) -> Iterator[Finding]:
    """Yields a finding only if something is wrong. `name` is the client's."""
    words = [shlex.split(line) for line in commands.values()]
    if commands.keys() != set(events) or not all(shutil.which(line[0]) for line in words):
        yield Finding(
            "hooks",
            "problem",
            f"those in {path} are incomplete or name a missing program",
            f"Run `cashew install {name}`.",
        )
    elif fault := _unusable(caller, words[0]):
        yield Finding("hooks", "problem", f"those in {path} fail: {fault}", "Or install them again.")
