"""What Cashew adds to Claude Code: hooks, permissions, a skill and slash commands."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from cashew import paths
from cashew.clients import settings_file
from cashew.clients.claude_code import EVENTS, MATCHERS, NAME
from cashew.clients.protocol import Edit
from cashew.clients.settings_file import Json
from cashew.config import Caller
from cashew.errors import BadConfig
from cashew.programs import bundled
from cashew.records import Finding
from cashew.text.fields import mapping

TIMEOUT = 5
# With --for-model a command shows nothing private and takes no other brain or settings, whatever follows it.
_FOR_THE_MODEL = (
    "context",
    "sessions list",
    "sessions show",
    "rules list",
    "memory show",
    "memory shown",
    "memory add",
)
ALLOWED = tuple(f"Bash(cashew {command} --for-model *)" for command in _FOR_THE_MODEL)
_MARK = "<!-- Installed by `cashew install claude-code`. Remove this line to keep your edits. -->"


def settings_path(scope: str, caller: Caller) -> Path:
    if scope == "user":
        return Path(paths.claude_home(caller.env), "settings.json")
    return Path(caller.cwd, ".claude", "settings.json" if scope == "project" else "settings.local.json")


def read(path: Path) -> Json:
    settings = settings_file.read(path, EVENTS, ["permissions"])
    if not isinstance((settings.get("permissions") or {}).get("allow", []), list):
        raise BadConfig(f"{path} cannot be parsed: `permissions.allow` must hold a list. It was left alone.")
    return settings


def _allowing(settings: Json, rules: Sequence[str]) -> Json:
    """With these of our permission rules, and no others of ours. What only held ours goes too."""
    permissions = dict(settings.get("permissions") or {})
    before = permissions.get("allow", [])
    if {rule for rule in before if rule in ALLOWED} == set(rules):
        return settings
    permissions["allow"] = [*(rule for rule in before if rule not in ALLOWED), *rules]
    if not permissions["allow"]:
        del permissions["allow"]
    return {
        key: value
        for key, value in (settings | {"permissions": permissions}).items()
        if key != "permissions" or value
    }


def _our_files(path: Path) -> dict[Path, Path]:
    """Where the skill and each command go, with their originals.

    A file that the user has made their own is not ours.
    """
    files = {path.parent / "skills" / "cashew" / "SKILL.md": bundled("skills/claude-code/SKILL.md")}
    files |= {
        path.parent / "commands" / "cashew" / file.name: file for file in sorted(bundled("commands").glob("*.md"))
    }
    return {
        to: original
        for to, original in files.items()
        if not to.exists() or _MARK in to.read_text("utf-8", "replace")
    }


def install(path: Path, flags: Sequence[str], *, dry_run: bool) -> Edit:
    before, groups = read(path), {}
    for event, verb in EVENTS.items():
        handler = {"type": "command", "command": settings_file.command(verb, flags), "timeout": TIMEOUT}
        groups[event] = ({"matcher": MATCHERS[event]} if event in MATCHERS else {}) | {"hooks": [handler]}
    for to, original in {} if dry_run else _our_files(path).items():
        paths.write_atomically(to, f"{original.read_text('utf-8')}\n{_MARK}\n", 0o644)
    edit = settings_file.save(path, before, _allowing(settings_file.with_hooks(before, groups), ALLOWED), dry_run)
    return replace(
        edit, also=["the cashew skill and the /cashew: commands", *(f"allow {rule}" for rule in ALLOWED)]
    )


def uninstall(path: Path, *, dry_run: bool) -> Edit:
    before = read(path)
    for file in () if dry_run else filter(Path.exists, _our_files(path)):
        file.unlink()
        with suppress(OSError):  # it holds other files
            file.parent.rmdir()
    return settings_file.save(path, before, _allowing(settings_file.without_hooks(before), ()), dry_run)


def check(caller: Caller) -> Iterator[Finding]:
    files = {
        path: read(path)
        for path in sorted({settings_path(scope, caller) for scope in ("user", "project", "local")})
    }
    found = {path: commands for path, settings in files.items() if (commands := settings_file.installed(settings))}
    plugins = [mapping(settings.get("enabledPlugins")) for settings in files.values()]
    if any(name.startswith("cashew@") and enabled for listed in plugins for name, enabled in listed.items()):
        if shutil.which("cashew-hook", path=caller.env.get("PATH")):
            yield Finding("hooks", "ok", "Claude Code has the cashew plugin")
        else:
            yield Finding(
                "hooks",
                "problem",
                "Claude Code has the cashew plugin, but cashew-hook is not on PATH",
                "Put it there.",
            )
    elif not found:
        yield Finding("hooks", "note", "not installed in Claude Code", "Run `cashew install claude-code`.")
    for path, commands in found.items():
        if problems := list(settings_file.check_hooks(caller, NAME, path, commands, EVENTS)):
            yield from problems
        elif files[path].get("disableAllHooks"):
            yield Finding("hooks", "problem", f"{path} switches all hooks off", "Remove disableAllHooks there.")
        else:
            yield Finding("hooks", "ok", str(path))
