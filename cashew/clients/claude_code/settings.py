"""Adding our hooks and skill to Claude Code's settings, and taking them out again."""

import json
import os
import shlex
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

from cashew import paths
from cashew.clients.claude_code import EVENTS, MATCHERS
from cashew.clients.protocol import Edit
from cashew.config import Caller, load_settings
from cashew.errors import BadConfig, BadSource, CashewError
from cashew.programs import bundled, script
from cashew.records import Finding, utc_now
from cashew.text.decode import decode

TIMEOUT = 5
_SKILL_MARK = "<!-- Installed by `cashew install claude-code`. Remove this line to keep your edits. -->"


def settings_path(scope: str, caller: Caller) -> Path:
    if scope == "user":
        return Path(paths.claude_home(caller.env), "settings.json")
    return Path(caller.cwd, ".claude", "settings.json" if scope == "project" else "settings.local.json")


def read(path: Path) -> dict[str, Any]:
    try:
        settings = json.loads(decode(path.read_bytes()).strip() or "{}") if path.exists() else {}
        if not isinstance(settings, dict) or not isinstance(hooks := settings.get("hooks") or {}, dict):
            raise ValueError("it and its `hooks` must be JSON objects")
        if not all(isinstance(groups, list) for event, groups in hooks.items() if event in EVENTS):
            raise ValueError("each event under `hooks` must hold a list")
    except (ValueError, BadSource, RecursionError) as error:
        raise BadConfig(f"{path} cannot be parsed: {error}. It was left alone; correct it and repeat.") from error
    return settings


def _is_ours(handler: Any) -> bool:
    try:
        return os.path.basename(shlex.split(handler["command"])[0]) == "cashew-hook"
    except (LookupError, TypeError, ValueError, AttributeError):
        return False


def _handlers(group: Any) -> list[Any]:
    return group["hooks"] if isinstance(group, dict) and isinstance(group.get("hooks"), list) else []


def installed(settings: dict[str, Any]) -> dict[str, str]:
    """Our command for each event that has one."""
    hooks = settings.get("hooks") or {}
    return {
        event: h["command"]
        for event in EVENTS
        for group in hooks.get(event, ())
        for h in _handlers(group)
        if _is_ours(h)
    }


def _without_ours(settings: dict[str, Any], events: Sequence[str]) -> dict[str, Any]:
    hooks = dict(settings.get("hooks") or {})
    for event in events:
        kept = []
        for group in hooks.pop(event):
            others = [handler for handler in _handlers(group) if not _is_ours(handler)]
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


def _save(path: Path, before: dict[str, Any], after: dict[str, Any], dry_run: bool) -> Edit:
    backup = None
    if after != before and not dry_run:
        mode = path.stat().st_mode & 0o777 if path.exists() else 0o600
        if path.exists():
            backup = f"{path}.{utc_now():%Y%m%dT%H%M%S%f}.bak"
            paths.write_atomically(backup, path.read_bytes().decode("utf-8", "surrogateescape"), mode)
        paths.write_atomically(path, json.dumps(after, indent=2, ensure_ascii=False) + "\n", mode)
    return Edit(str(path), after != before, backup, after, installed(after))


def _skill(path: Path) -> Path | None:
    """Where our skill goes, unless the user has one of their own there."""
    skill = path.parent / "skills" / "cashew" / "SKILL.md"
    return skill if not skill.exists() or _SKILL_MARK in skill.read_text("utf-8", "replace") else None


def install(path: Path, flags: Sequence[str], *, dry_run: bool) -> Edit:
    before = read(path)
    wanted = {event: shlex.join([script("cashew-hook"), name, *flags]) for event, name in EVENTS.items()}
    present = installed(before)
    after = _without_ours(before, [event for event in present if present[event] != wanted[event]])
    hooks = after["hooks"] = dict(after.get("hooks") or {})
    for event, command in wanted.items():
        if present.get(event) != command:
            matcher = {"matcher": MATCHERS[event]} if event in MATCHERS else {}
            hooks[event] = [
                *hooks.get(event, ()),
                matcher | {"hooks": [{"type": "command", "command": command, "timeout": TIMEOUT}]},
            ]
    if not dry_run and (skill := _skill(path)):
        paths.write_atomically(
            skill, f"{bundled('skills/claude-code/SKILL.md').read_text('utf-8')}\n{_SKILL_MARK}\n", 0o644
        )
    return _save(path, before, after, dry_run)


def uninstall(path: Path, *, dry_run: bool) -> Edit:
    before = read(path)
    if not dry_run and (skill := _skill(path)) and skill.exists():
        skill.unlink()
        if not any(skill.parent.iterdir()):
            skill.parent.rmdir()
    return _save(path, before, _without_ours(before, list(installed(before))), dry_run)


def _unusable(caller: Caller, command: list[str]) -> str | None:
    """What is wrong with the flags in a hook's command."""
    flags = dict(pairwise(command))
    try:
        load_settings(
            replace(caller, db=flags.get("--db"), config=flags.get("--config"), workspace=flags.get("--workspace"))
        )
    except CashewError as error:
        return str(error)
    return None


def check(caller: Caller) -> Iterator[Finding]:
    files = {settings_path(scope, caller) for scope in ("user", "project", "local")}
    found = {path: commands for path in sorted(files) if (commands := installed(read(path)))}
    if not found:
        yield Finding("hooks", "note", "not installed in Claude Code", "Run `cashew install claude-code`.")
    for path, commands in found.items():
        if commands.keys() != EVENTS.keys() or not all(shutil.which(shlex.split(c)[0]) for c in commands.values()):
            yield Finding(
                "hooks",
                "problem",
                f"those in {path} are incomplete or name a missing program",
                "Run `cashew install claude-code`.",
            )
        elif fault := _unusable(caller, shlex.split(commands["UserPromptSubmit"])):
            yield Finding("hooks", "problem", f"those in {path} fail: {fault}", "Or install them again.")
        elif read(path).get("disableAllHooks"):
            yield Finding("hooks", "problem", f"{path} switches all hooks off", "Remove disableAllHooks there.")
        else:
            yield Finding("hooks", "ok", str(path))
