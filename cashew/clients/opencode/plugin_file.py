"""What Cashew adds to OpenCode: one file, the plugin. OpenCode's own settings are never edited."""

import json
import os
import shlex
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from cashew import paths
from cashew.clients import settings_file
from cashew.clients.opencode import EVENTS, NAME, RESUME, TITLE, home
from cashew.clients.protocol import Edit
from cashew.clients.settings_file import Json
from cashew.config import Caller
from cashew.errors import BadConfig
from cashew.programs import script
from cashew.records import Finding

_HEAD = "// Written by `cashew install opencode`, which replaces any edits.\nconst cashew = "


def _read(path: Path) -> str:
    return path.read_text("utf-8", "replace") if path.exists() else ""


def _plugin(programs: Json) -> str:
    return f"{_HEAD}{json.dumps(programs)}\n\n{Path(__file__).with_name('plugin.js').read_text('utf-8')}"


def _commands(programs: Json) -> dict[str, str]:
    return {event: shlex.join([programs["hook"], verb, *programs["flags"]]) for event, verb in EVENTS.items()}


def _installed(text: str) -> dict[str, str]:
    """The commands that a plugin runs; none if it is damaged, or is another release's."""
    with suppress(ValueError, LookupError, TypeError):
        programs = json.loads(text.removeprefix(_HEAD).partition("\n")[0])
        if text == _plugin(programs):
            return _commands(programs)
    return {}


def install(path: Path, flags: Sequence[str], *, dry_run: bool) -> Edit:
    before = _read(path)
    if before and not before.startswith(_HEAD):
        raise BadConfig(f"{path} is not the plugin that Cashew writes. It was left alone; rename it and repeat.")
    programs: Json = {"hook": script("cashew-hook"), "flags": list(flags), "mcp": settings_file.mcp_command(flags)}
    after = _plugin(programs)
    if after != before and not dry_run:
        paths.write_atomically(path, after, 0o644)
    return Edit(
        str(path),
        after != before,
        None,
        programs,
        _commands(programs),
        also=[f"the MCP server `{shlex.join(programs['mcp'])}`, unless you have one named cashew"],
        steps=[f"Restart {TITLE} if it is running. The plugin is for {TITLE} 1; version 2 does not run it."],
    )


def uninstall(path: Path, *, dry_run: bool) -> Edit:
    ours = _read(path).startswith(_HEAD)
    if ours and not dry_run:
        path.unlink()
        with suppress(OSError):  # they hold other files
            path.parent.rmdir()
            path.parent.parent.rmdir()
    return Edit(str(path), ours, None, {}, {})


def check(caller: Caller, files: list[Path]) -> Iterator[Finding]:
    found = {path: text for path in files if (text := _read(path)).startswith(_HEAD)}
    if not found and (os.path.isdir(home(caller.env)) or shutil.which(RESUME[0], path=caller.env.get("PATH"))):
        yield Finding("hooks", "note", f"not installed in {TITLE}", f"Run `cashew install {NAME}`.")
    for path, text in found.items():
        if commands := _installed(text):
            problems = list(settings_file.check_hooks(caller, NAME, path, commands, EVENTS))
            yield from problems or [Finding("hooks", "ok", str(path))]
        else:
            yield Finding("hooks", "problem", f"{path} is edited or out of date", f"Run `cashew install {NAME}`.")
