"""What Claude Code gets besides hooks: permissions, a skill and slash commands."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from cashew import paths
from cashew.clients.protocol import Edit
from cashew.clients.settings_file import Json
from cashew.config import Caller
from cashew.errors import BadConfig
from cashew.programs import bundled
from cashew.records import Finding
from cashew.text.fields import mapping

# With --for-model a command shows nothing private and takes no other brain or settings, whatever follows it.
_FOR_THE_MODEL = (
    "context",
    "sessions list",
    "sessions show",
    "rules list",
    "lessons list",
    "memory show",
    "memory shown",
    "memory add",
    "why",
)
ALLOWED = tuple(f"Bash(cashew {command} --for-model *)" for command in _FOR_THE_MODEL)
_MARK = "<!-- Installed by `cashew install claude-code`. Remove this line to keep your edits. -->"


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


def change(
    path: Path, settings: Json, hooks: Mapping[str, str], flags: Sequence[str] | None, dry_run: bool
) -> Edit:
    """Without `flags` they are taken out. The result holds the settings that are to be saved."""
    if not isinstance((settings.get("permissions") or {}).get("allow", []), list):
        raise BadConfig(f"{path} cannot be parsed: `permissions.allow` must hold a list. It was left alone.")
    for file, original in {} if dry_run else _our_files(path).items():
        if flags is not None:
            paths.write_atomically(file, f"{original.read_text('utf-8')}\n{_MARK}\n", 0o644)
        elif file.exists():
            file.unlink()
            with suppress(OSError):  # it holds other files
                file.parent.rmdir()
    if flags is None:
        return Edit(str(path), False, None, _allowing(settings, ()), {})
    also = ["the cashew skill and the /cashew: commands", *(f"allow {rule}" for rule in ALLOWED)]
    return Edit(str(path), False, None, _allowing(settings, ALLOWED), {}, also)


def check(caller: Caller, files: Mapping[Path, Json]) -> Iterator[Finding]:
    plugins = [mapping(settings.get("enabledPlugins")) for settings in files.values()]
    if not any(name.startswith("cashew@") and enabled for listed in plugins for name, enabled in listed.items()):
        return
    if shutil.which("cashew-hook", path=caller.env.get("PATH")):
        yield Finding("hooks", "ok", "Claude Code's cashew plugin")
    else:
        detail = "Claude Code has the cashew plugin, but cashew-hook is not on PATH"
        yield Finding("hooks", "problem", detail, "Put it there.")
