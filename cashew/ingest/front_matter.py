"""A note's front matter, read as generously as people write it."""

import re
from typing import Any

import yaml

_BLOCK = re.compile(r"\s*---[ \t]*\n(.*?\n)??(?:---|\.\.\.)[ \t]*(?:\n|$)", re.S)
_LINE = re.compile(r"([\w][\w -]*?) *:(.*)")


def split(text: str) -> tuple[dict[str, list[str]], str]:
    """The properties, each as a list of texts under its lower-case name, and the body."""
    match = _BLOCK.match(text)
    if not match:
        return {}, text
    header = match[1] or ""
    try:
        # The base loader keeps every value as it was written. Aliases are how YAML bombs are made.
        tree = None if re.search(r"(?:^|[\s\[,])\*\w", header) else yaml.load(header, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        tree = None
    if isinstance(tree, dict):
        properties = {str(name).lower(): _texts(value) for name, value in tree.items()}
        # YAML takes `tags: #work` for a comment.
        properties |= {
            name: found for name, found in _by_line(header).items() if name.startswith("tag") and "#" in str(found)
        }
    else:
        properties = _by_line(header)
    if not properties and header.strip():
        return {}, text  # only prose between two rules
    return properties, text[match.end() :]


def _texts(value: Any) -> list[str]:
    if isinstance(value, dict):
        return [f"{name}: {', '.join(_texts(inner))}" for name, inner in value.items()]
    if isinstance(value, list):
        return [text for inner in value for text in _texts(inner)]
    return [] if value.strip() in ("", "null", "~") else [value.strip()]


def _by_line(header: str) -> dict[str, list[str]]:
    """For a header that is not valid YAML: its tags must still count, as one may say that the note is private."""
    properties: dict[str, list[str]] = {}
    values: list[str] = []
    for line in map(str.strip, header.split("\n")):
        if line.startswith("-"):
            parts = [line[1:]]
        elif match := _LINE.fullmatch(line):
            values, rest = properties.setdefault(match[1].lower(), []), match[2].strip()
            parts = rest.strip("[]").split(",") if rest.startswith("[") else [rest]
        else:
            continue
        values += filter(None, (part.strip().strip("\"'") for part in parts))
    return properties
