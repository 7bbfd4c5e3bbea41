"""The team's file: a repository's rules and facts as Markdown that people review and may edit."""

import os
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

from cashew import paths
from cashew.errors import BadSource
from cashew.layers import FACT, RULE
from cashew.text.display import printable

NAME = ".cashew/team.md"
FORMAT = 1
MAX_BYTES = 1_000_000
_TITLES = {RULE: "Rules", FACT: "Facts"}
_OPENING = f"""# Team memory

<!-- cashew team file, format {FORMAT} -->

`cashew team publish` writes this file. Run `cashew team follow` to give it to your own agents.
"""
_MARK = re.compile(r"^<!-- cashew team file, format (\d{1,9}) -->", re.M)
_CONFLICT = re.compile(r"^(?:<{7}|={7}|>{7}|\|{7})(?: |$)", re.M)


@dataclass(frozen=True)
class Entry:
    layer: str
    heading: str  # only for a text that needs one, such as "Port is 8081"
    text: str


def tidy(text: str) -> str:
    """A text as it comes back from the file."""
    lines = unicodedata.normalize("NFC", text).strip().splitlines()
    return "\n".join(printable(line.rstrip()) for line in lines)


def in_order(entries: Iterable[Entry]) -> list[Entry]:
    return sorted(set(entries), key=lambda e: (e.layer != RULE, e.heading, e.text.casefold(), e.text))


def render(entries: Iterable[Entry]) -> str:
    lines = [_OPENING]
    for layer, section in groupby(in_order(entries), lambda entry: entry.layer):
        lines += [f"## {_TITLES[layer]}", ""]
        for heading, group in groupby(section, lambda entry: entry.heading):
            lines += [f"### {heading}", ""] if heading else []
            lines += ["- " + re.sub(r"\n(?=.)", "\n  ", entry.text) for entry in group]
            lines.append("")
    return "\n".join(lines)


def _parse(text: str, path: Path) -> list[Entry]:
    if conflict := _CONFLICT.search(text):
        number = text.count("\n", 0, conflict.start()) + 1
        raise BadSource(f"{path} has a merge conflict at line {number}. Settle it, then repeat.")
    if not (mark := _MARK.search(text)):
        raise BadSource(f"{path} was not written by `cashew team publish`. Move it away, or restore it with git.")
    if int(mark[1]) > FORMAT:
        raise BadSource(f"{path} was written by a newer release of Cashew. Upgrade Cashew, then repeat.")
    layers = {f"## {title.lower()}": layer for layer, title in _TITLES.items()}
    items: list[tuple[Entry, list[str]]] = []
    layer, heading, in_item = "", "", False
    for number, line in enumerate(map(str.rstrip, text.split("\n")), 1):
        is_item = line[:2] in ("- ", "* ", "+ ")
        if line.lower() in layers:
            layer, heading, in_item = layers[line.lower()], "", False
        elif layer and line.startswith("### "):
            heading, in_item = tidy(line[4:]), False
        elif layer and is_item:
            items.append((Entry(layer, heading, ""), [line[2:]]))
            in_item = True
        elif in_item and (not line or line.startswith(("  ", "\t"))):
            items[-1][1].append(line.removeprefix("  "))
        elif is_item or (line and layer):
            raise BadSource(
                f"{path}, line {number}, is not an entry. Start each with '- ' under '## Rules' or '## Facts', "
                "and indent its further lines by two spaces."
            )
    return in_order(replace(entry, text=tidy("\n".join(lines))) for entry, lines in items)


def _refuse_links(path: Path) -> None:
    """A repository could point one at any file of the user's."""
    if os.path.realpath(path) != str(path):
        raise BadSource(f"{path} leads through a symbolic link, which is not followed. Remove the link.")


def read(path: Path) -> list[Entry]:
    """Rules first. A file that is not there has none."""
    _refuse_links(path)
    if not path.exists():
        return []
    if not path.is_file() or path.stat().st_size > MAX_BYTES:
        raise BadSource(f"{path} is not a file of at most {MAX_BYTES // 1_000_000} MB. Shorten or remove it.")
    try:
        return _parse(path.read_text("utf-8-sig"), path)
    except UnicodeError as error:
        raise BadSource(f"{path} is not UTF-8 ({error}). Save it as UTF-8.") from error


def write(path: Path, entries: Iterable[Entry]) -> None:
    _refuse_links(path)
    text = render(entries)
    if len(text.encode()) > MAX_BYTES:
        raise BadSource(
            f"{path} would be larger than {MAX_BYTES // 1_000_000} MB. Leave some out with --exclude-tags."
        )
    path.parent.mkdir(exist_ok=True)
    paths.write_atomically(path, text, 0o644)
