"""Which files of a folder of notes stay out: by our own ignore files, by Obsidian's settings and by git's."""

import json
import os
import re
import unicodedata
from collections.abc import Callable
from functools import cache
from pathlib import Path

from pathspec import GitIgnoreSpec

from cashew.errors import BadSource
from cashew.text.decode import decode, storable
from cashew.text.fields import mapping

_VAULT_CLUTTER = ["*.excalidraw.md", "*.sync-conflict-*", "*conflicted copy*", "[Tt]emplates/", "_templates/"]
# A rule that matches this name in the folder that the user named would leave out all of it, and so is not followed.
_ANY_NOTE = "\ufffd.md"


def _unusable(file: Path, error: Exception) -> BadSource:
    return BadSource(f"Cannot use {file}: {error}. Correct it, so that nothing is imported by mistake.")


def _text(file: Path) -> str:
    try:
        return decode(file.read_bytes()) if os.path.isfile(file) else ""
    except (OSError, BadSource) as error:
        raise _unusable(file, error) from error


def _own_rules(folder: Path) -> list[str]:
    lines = []
    for file in (folder / ".obsidianignore", folder / ".cashewignore"):
        lines += _text(file).splitlines()
        try:
            GitIgnoreSpec.from_lines(lines)
        except ValueError as error:
            raise _unusable(file, error) from error
    return lines


def _git_rules(folder: Path, spared: str | None) -> list[str]:
    lines = []
    for file in (folder / ".git" / "info" / "exclude", folder / ".gitignore"):
        for line in _text(file).splitlines():
            try:
                rule = GitIgnoreSpec.from_lines([line])
            except (ValueError, re.error):  # git passes over a bad pattern too
                continue
            if not (spared and rule.match_file(spared)):
                lines.append(line)
    return lines


def _obsidian_filters(folder: Path) -> list[re.Pattern[str]]:
    """A vault's excluded files and its template folder. Each is a /regex/ or a literal prefix, in any case."""
    filters = []
    for name, key, ending in (("app.json", "userIgnoreFilters", ""), ("templates.json", "folder", "/")):
        file = folder / ".obsidian" / name
        try:
            value = mapping(json.loads(_text(file).strip() or "{}")).get(key)
            for entry in value if isinstance(value, list) else [value]:
                if not isinstance(entry, str) or not (entry := entry.strip()).strip("/"):
                    continue
                if ending:
                    filters.append(re.compile(f"^{re.escape(entry.strip('/'))}{ending}", re.I))
                elif entry.startswith("/") and entry.endswith("/"):
                    filters.append(re.compile(re.sub(r"\(\?<(?=\w)", "(?P<", entry[1:-1]), re.I))
                else:
                    filters.append(re.compile(f"^{re.escape(entry.lstrip('/'))}", re.I))
        except (ValueError, RecursionError, re.error) as error:
            raise _unusable(file, error) from error
    return filters


def _relative(path: Path, folder: Path) -> str:
    return unicodedata.normalize("NFC", storable(path.relative_to(folder).as_posix()))


def ignoring(root: Path, *, vault: bool) -> Callable[[Path, bool], bool]:
    """A test for each path below `root`, given whether it is a folder."""
    home = os.path.realpath(os.path.expanduser("~"))

    def spared(folder: Path) -> str | None:
        return _relative(root / _ANY_NOTE, folder) if root.is_relative_to(folder) else None

    @cache
    def own(folder: Path) -> GitIgnoreSpec:
        clutter = _VAULT_CLUTTER if vault and folder == root else []
        return GitIgnoreSpec.from_lines([*clutter, *_own_rules(folder)])

    @cache
    def git(folder: Path) -> GitIgnoreSpec:
        return GitIgnoreSpec.from_lines(_git_rules(folder, spared(folder)))

    @cache
    def obsidian(folder: Path) -> list[re.Pattern[str]]:
        name = spared(folder)
        return [found for found in _obsidian_filters(folder) if folder == root or not (name and found.search(name))]

    @cache
    def repository(folder: Path) -> tuple[Path, ...]:
        """The folders from this one up to its repository's top. Dotfiles kept in git do not count as one."""
        if str(folder) != home and os.path.exists(folder / ".git"):
            return (folder,)
        above = repository(folder.parent) if folder.parent != folder else ()
        return (folder, *above) if above else ()

    def ignored(path: Path, is_folder: bool) -> bool:
        specs = [(folder, own(folder)) for folder in path.parents[: len(path.parts) - len(root.parts)]]
        specs += [(folder, git(folder)) for folder in repository(path.parent)]
        if not is_folder and any(
            found.search(_relative(path, folder)) for folder in path.parents for found in obsidian(folder)
        ):
            return True
        for folder, spec in specs:  # ours before git's, and of each the nearest file decides
            if spec.patterns:
                name = _relative(path, folder)
                verdict = spec.check_file(f"{name}/" if is_folder else name).include
                if verdict is not None:
                    return verdict
        return False

    return ignored
