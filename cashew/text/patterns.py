"""What a trigger's pattern matches."""

import re
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import TYPE_CHECKING

from cashew.text import shell

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec


@lru_cache(maxsize=1000)
def _literal(pattern: str) -> str:
    return re.sub(r"[?\[]", r"[\g<0>]", " ".join(pattern.split()))


def matches_command(pattern: str, line: str) -> bool:
    """Whether one of a line's simple commands is the pattern. Only `*` is special; a last one may be nothing."""
    literal = _literal(pattern)
    spellings = (text for command in shell.commands(line) for text in (" ".join(command.words), command.written))
    return any(fnmatchcase(text, literal) or fnmatchcase(f"{text} ", literal) for text in spellings)


@lru_cache(maxsize=1000)
def _glob(pattern: str) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines([re.sub(r"^\./", "/", re.sub(r"^[!#]", r"\\\g<0>", pattern))])


def matches_file(pattern: str, path: str) -> bool:
    """As in a .gitignore at the top of the repository, from where `path` is given."""
    return not path.startswith(("/", "../")) and _glob(pattern).match_file(path)


def fault_in(kind: str, pattern: str) -> str | None:
    """Why a pattern could never match, if that is so."""
    if not pattern.strip():
        return "it is empty"
    if kind == "command":
        several = len(shell.commands(pattern.replace("*", "x"))) > 1
        return "it holds several commands, and each is matched by itself" if several else None
    if pattern.startswith(("~", "../")):
        return "it must be relative to the repository"
    try:
        _glob(pattern)
    except ValueError as error:
        return str(error)
    return None
