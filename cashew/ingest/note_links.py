"""The other notes that a note names: in its links, and as the one that supersedes it."""

import os
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from cashew.ingest.front_matter import QUOTES, Properties
from cashew.text.decode import storable
from cashew.text.markdown import Block

SUFFIXES = (".md", ".markdown", ".txt")
NOT_PROSE = re.compile(r"`[^`\n]*`|\b\w++://\S+")
WIKILINK = re.compile(r"\[\[([^\[\]\n]+)\]\]")
_MARKDOWN_LINK = re.compile(r"\]\(<?([^()<>\n:]+?\.md(?:#[^()<>\n]*)?)>?\)", re.I)
_SUPERSEDED = r"(?:super[sc]eded|replaced|obsoleted)[ _-]?by"
_STATUS_LINE = re.compile(r"[\W_]*status[*_]*:(.*)", re.I)
_BANNER = re.compile(rf"[\W_]*(?:this \w+(?: \w+)? (?:is|was|has been) (?:now )?)?{_SUPERSEDED}", re.I)
_SUCCESSOR = re.compile(rf"(?<![^\W_]){_SUPERSEDED}[*_:]*\s*(.+)", re.I | re.S)
_HEDGE = re.compile(r"\b(?:not|never|be|part\w*)\b", re.I)
_NUMBER = re.compile(r"[\W_]*(?:(?:adr|rfc|decision|record)[\W_]*)?0*(\d+)(?!\d|-\d\d-\d\d)", re.I)


def normal(text: str) -> str:
    return unicodedata.normalize("NFC", storable(text))


def relative_name(root: Path, path: Path) -> Path:
    """A note's path within the import, without its suffix."""
    inside = path != root and path.is_relative_to(root)
    return Path(normal(path.relative_to(root).as_posix() if inside else path.name)).with_suffix("")


def _targets(text: str) -> list[str]:
    text = NOT_PROSE.sub("", text)
    wiki = [re.split(r"\\?\|", target)[0] for target in WIKILINK.findall(text)]
    return [*wiki, *map(unquote, _MARKDOWN_LINK.findall(text))]


def links(text: str) -> tuple[str, ...]:
    """Targets as "name" or "name#heading", in the form of `Source.names`."""
    found = []
    for target in _targets(text):
        name, *headings = (part.strip() for part in normal(target).casefold().split("#"))
        heading = headings[-1] if headings and not headings[-1].startswith("^") else ""
        name = re.sub(r"^(?:\.{0,2}/)+|\.md$", "", name)
        found.append(f"{name}#{heading}" if heading else name)
    return tuple(dict.fromkeys(filter(None, found)))


def _statuses(properties: Properties, blocks: list[Block]) -> Iterator[str]:
    """What may be the status of the whole note, rather than of one of its sections or table rows."""
    for name, values in properties.items():
        if name == "status" or re.fullmatch(_SUPERSEDED, name):
            yield from (f"{name} {value}" for value in values)
    prose = [block for block in blocks if block.kind in ("paragraph", "item")]
    sections = [block for block in blocks if block.kind == "heading" and block.text.lower() == "status"]
    if len(sections) == 1 and len(sections[0].headings) <= 1:
        yield from (block.text for block in prose if block.headings == (*sections[0].headings, sections[0].text))
    lines = [(block, line) for block in prose if not block.lead for line in block.text.split("\n")]
    if sum(bool(_STATUS_LINE.match(line)) for _, line in lines) <= 1:
        top = {(), (blocks[0].text,)} if blocks else set()
        for block, line in lines:
            if block.headings in top and (_STATUS_LINE.match(line) or _BANNER.match(line)):
                yield line


def successor(root: Path, path: Path, properties: Properties, blocks: list[Block]) -> str:
    """One of the `names` of the note that this one says it is superseded by, or an empty string."""
    for status in _statuses(properties, blocks):
        said = _SUCCESSOR.search(status)
        if said and not _HEDGE.search(status[: said.start()]) and (name := _resolve(root, path, said[1])):
            return name
    return ""


def _resolve(root: Path, path: Path, text: str) -> str:
    """`text` is a link, a file's name, or a number such as "ADR 9" that begins a sibling's name."""
    targets = _targets(text)
    target = targets[0].partition("#")[0].strip() if targets else text.rstrip(". ").strip(f"{QUOTES}`")
    named = (Path(os.path.normpath(path.parent / f"{target}{suffix}")) for suffix in ("", *SUFFIXES))
    found = [file for file in named if os.path.isfile(file)][:1]
    if not found and (number := _NUMBER.match(text)):
        siblings = (file for file in path.parent.iterdir() if file.name.lower().endswith(SUFFIXES))
        found = [file for file in siblings if (own := _NUMBER.match(file.name)) and own[1] == number[1]]
    if len(found) == 1:
        return "" if found[0] == path else relative_name(root, found[0]).as_posix().casefold()
    return links(text)[0].partition("#")[0] if links(text) else ""
