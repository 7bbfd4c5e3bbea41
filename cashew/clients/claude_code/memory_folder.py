"""The notes that Claude Code writes for itself, in `projects/SLUG/memory`.

The slug is the path of the project's folder, with a dash for each character that is no ASCII letter or digit.
"""

import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from urllib.parse import unquote

from cashew import paths, repository
from cashew.errors import BadSource
from cashew.text.jsonl import events

INDEX = "MEMORY.md"
SLUG_CHARS = 200  # a longer one is cut here, and a hash is added
_SLUG = re.compile(r"(?:[A-Za-z]-)?-[A-Za-z0-9-]*")
# A link at the start of a line, alone or with a summary of the file that it leads to.
_INDEX_LINE = re.compile(
    r"[\s*+-]*(?:\d+\.\s+)?(?:\[[^\n]*?\]\(<?(?P<link>[^()<>]+)>?\)|\[\[(?P<name>[^\[\]]+)\]\])\**\s*(?:[-–—:].*)?",
    re.S,
)


def slug(folder: str) -> str:
    """Claude Code counts in UTF-16, where an emoji is two characters."""
    return re.sub(r"[^A-Za-z0-9]", lambda other: "--" if ord(other[0]) > 0xFFFF else "-", folder)


def memory_folder(folder: str, env: Mapping[str, str]) -> Path:
    """The memory folder of a session's working folder. It may not exist. Worktrees share their repository's."""
    home = Path(paths.claude_home(env))
    with suppress(OSError, ValueError, KeyError, TypeError):
        if chosen := json.loads((home / "settings.json").read_bytes())["autoMemoryDirectory"]:
            return Path(paths.resolve(chosen, folder, env))
    checkout = repository.locate(folder)
    name = slug(checkout.folder if checkout else os.path.realpath(folder))
    if len(name) > SLUG_CHARS:
        hashed = (home / "projects").glob(f"{name[:SLUG_CHARS]}-*")
        ours = (other.name for other in hashed if name in map(slug, _working_folders(other)))
        name = next(ours, name[:SLUG_CHARS])
    return home / "projects" / name / "memory"


def _is_memory_folder(path: Path) -> bool:
    return (
        path.name == "memory" and path.parent.parent.name == "projects" and bool(_SLUG.fullmatch(path.parent.name))
    )


def holding(file: Path) -> Path | None:
    """The memory folder that a file is in."""
    return next(filter(_is_memory_folder, file.parents), None)


def within(root: Path) -> list[Path]:
    """The memory folders of a `projects` folder, or of one project in it."""
    found = (*root.glob("memory"), *root.glob("*/memory"))
    return sorted(path for path in found if _is_memory_folder(path) and os.path.isdir(path))


def folder_of(memory: Path) -> str | None:
    """The working folder that a memory folder belongs to, if that can be told."""
    name, others = memory.parent.name, []
    for folder in _working_folders(memory.parent):
        if slug(folder)[:SLUG_CHARS] == name[:SLUG_CHARS]:
            return folder
        others.append(folder)
    if others:
        return others[0]
    found = {os.path.realpath(folder) for folder in _on_disk("/", name)}
    return found.pop() if len(found) == 1 else None


def _working_folders(project: Path) -> Iterator[str]:
    """Where each of the transcripts began."""
    for transcript in sorted(filter(os.path.isfile, project.glob("*.jsonl"))):
        with suppress(OSError, BadSource):  # the reader of transcripts reports these
            named = (line.get("cwd") for line in islice(events(transcript, []), 200))
            yield from islice((cwd for cwd in named if cwd and isinstance(cwd, str)), 1)


def _on_disk(folder: str, name: str) -> Iterator[str]:
    """The folders, at or below this one, that have this slug."""
    if slug(folder) == name:
        yield folder
        return
    with suppress(OSError):
        for path in (os.path.join(folder, child) for child in os.listdir(folder)):
            if f"{name}-".startswith(f"{slug(path)}-") and os.path.isdir(path):
                yield from _on_disk(path, name)


def flattened(properties: dict[str, list[str]]) -> dict[str, list[str]]:
    """Some versions nest `type`, `modified` and the like under `metadata`."""
    nested = (entry.partition(": ") for entry in properties.get("metadata", []))
    return {name.lower(): [value] for name, _, value in nested if value} | properties


def without_index_lines(index: Path, body: str) -> str:
    """The index without the lines that only stand for a note beside it."""

    def stands_for_a_note(line: str) -> bool:
        match = _INDEX_LINE.fullmatch(line)
        if not match:
            return False
        target = unquote(match["link"].partition("#")[0]) if match["link"] else match["name"]
        note = Path(os.path.normpath(index.parent / f"{target.removesuffix('.md')}.md"))
        return note.is_relative_to(index.parent) and os.path.isfile(note)

    return "\n".join(line for line in body.split("\n") if not stands_for_a_note(line))
