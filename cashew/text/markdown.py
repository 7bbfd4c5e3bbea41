"""Markdown as a list of blocks, each with the headings above it and its text as written."""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import zip_longest
from typing import TYPE_CHECKING, Literal

from cashew.errors import BadSource

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

MAX_TITLE = 500  # a heading or a column's name is repeated with all under it, so a longer one counts as prose
_CODE_SPAN = r"(?<!`)(?P<ticks>`+)[^`\n](?:[^\n]*?[^`\n])?(?P=ticks)(?!`)"
_BAR = re.compile(r"(?P<bar>(?<!\\)\|)")
_BAR_OUTSIDE_SPANS = re.compile(rf"{_CODE_SPAN}|\[\[[^\[\]]*\]\]|{_BAR.pattern}")
_COMMENT_MARK = re.compile(rf"{_CODE_SPAN}|%%")
_LINK_AS_COMMENT = re.compile(r"^\[(?://|comment)\]: *(?:#|<>) .*\n?", re.M)


@dataclass(frozen=True)
class Block:
    text: str
    kind: Literal["paragraph", "item", "code", "row", "heading"]
    headings: tuple[str, ...]
    lead: str = ""  # the line that introduces its list, or its parent item
    parent: str = ""  # the whole text of the block that the lead is from


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # Left to itself, the parser silently drops link definitions and whatever lies beyond its nesting limit.
    parser = MarkdownIt("commonmark", {"html": False, "maxNesting": sys.maxsize})
    return parser.enable("table").disable(["inline", "reference"])


def _parse(text: str) -> list["Token"]:
    try:
        return _parser().parse(text)
    except RecursionError as error:
        raise BadSource("the lists or quotes in the text are nested hundreds deep; flatten them") from error


def blocks(text: str) -> Iterator[Block]:
    """Every word that a reader would see is in the text of one of the blocks."""
    text = re.sub(r"\r\n?", "\n", text)
    text = re.sub(r"^([ \t]*)[•◦▪‣–—][ \t\xa0]+", r"\1- ", text, flags=re.M)
    text = re.sub(r"^( *(?:[-*+]|#{1,6}|\d+\.))\xa0", r"\1 ", text, flags=re.M)  # as pasted from a web page
    return (block for block in _blocks(_parse(text), text.split("\n")) if block.text.strip())


def _blocks(tokens: list["Token"], lines: list[str]) -> Iterator[Block]:
    trail: list[tuple[int, str]] = []
    items: list[str] = []  # the first paragraph of each open list item
    counted = {-1, 0}
    introduction = lead = ""
    for at, token in enumerate(tokens):
        headings = tuple(title for _, title in trail)
        if token.type == "heading_open" and len(tokens[at + 1].content) > MAX_TITLE:
            yield Block(tokens[at + 1].content, "paragraph", headings)
            introduction = lead = ""
        elif token.type == "heading_open":
            level, title = int(token.tag[1]), tokens[at + 1].content
            trail = [entry for entry in trail if entry[0] < level]
            yield Block(title, "heading", tuple(title for _, title in trail))
            trail.append((level, title))
            introduction = lead = ""
        elif token.type == "paragraph_open":
            text = _LINK_AS_COMMENT.sub("", tokens[at + 1].content).strip()
            if not items:
                yield Block(text, "paragraph", headings)
                introduction = text if text.endswith(":") else ""
                lead = introduction.rsplit("\n", 1)[-1]
                continue
            opener = tokens[at - 1]
            if opener.type == "list_item_open" and opener.info and int(opener.info) - 1 not in counted:
                text = f"{opener.info}{opener.markup} {text}"  # a year or a day, which only looks like a marker
            if len(items) > 1:
                yield Block(text, "item", headings, items[-2], items[-2])
            else:
                yield Block(text, "item", headings, lead, introduction)
            items[-1] = items[-1] or text
        elif token.type in ("fence", "code_block"):
            if len(token.info.split()) > 1 and not re.search("[={]", token.info):  # prose, not a language
                yield Block(token.info.strip(), "paragraph", headings)
            yield Block(token.content.strip("\n"), "code", headings, lead, introduction)
        elif token.type == "table_open":
            yield from (Block(row, "row", headings) for row in _rows(tokens, at, lines))
        elif token.type == "list_item_open":
            items.append("")
            if token.info and not tokens[at + 1].type.endswith("_open") and int(token.info) - 1 not in counted:
                yield Block(f"{token.info}{token.markup}", "item", headings)
            if token.info and int(token.info) - 1 in counted:
                counted.add(int(token.info))
        elif token.type == "list_item_close":
            items.pop()


def _rows(tokens: list["Token"], at: int, lines: list[str]) -> Iterator[str]:
    """A table's rows as "name: cell; name: cell", then any names under which there is nothing."""
    rows: list[list[str]] = []
    while (token := tokens[at]).type != "table_close":
        if token.type == "tr_open":
            rows.append([])
            line = lines[token.map[0]] if token.map else ""
        elif token.type == "inline":
            rows[-1].append(token.content)
        elif token.type == "tr_close" and len(rows) > 1 and any(_cells(line, _BAR)[len(rows[0]) :]):
            rows[-1] = _cells(line, _BAR_OUTSIDE_SPANS)  # the parser cuts a row off at the header's width
        at += 1
    header, *body = rows
    names = [name if len(name) <= MAX_TITLE else "" for name in header]
    used: set[str] = set()
    for row in body:
        filled = [(name, cell) for name, cell in zip_longest(names, row) if cell]
        used.update(name for name, _ in filled)
        yield "; ".join(f"{name}: {cell}" if name else cell for name, cell in filled)
    yield "; ".join(name for name in header if name and name not in used)


def _cells(line: str, bars: re.Pattern[str]) -> list[str]:
    line = line.lstrip("> \t").removeprefix("|")
    cuts = [match.start() for match in bars.finditer(line) if match["bar"]]
    spans = zip([-1, *cuts], [*cuts, len(line)], strict=True)
    return [line[start + 1 : end].strip().replace("\\|", "|") for start, end in spans]


def without_comments(text: str) -> str:
    """Drop Obsidian's `%% comments %%`. In code, such as a notebook's `%%time`, the marks are only text."""
    if "%%" not in text:
        return text
    code = {
        number: token.type
        for token in _parse(text)
        if token.type in ("fence", "code_block") and token.map
        for number in range(*token.map)
    }
    kept, start, offset, opened = [], 0, 0, None
    for number, line in enumerate(text.split("\n")):
        for mark in _COMMENT_MARK.finditer(line):
            if mark["ticks"] or code.get(number) == "fence":
                continue
            if opened is not None:
                kept.append(text[start:opened])
                start, opened = offset + mark.end(), None
            elif number not in code:
                opened = offset + mark.start()
        offset += len(line) + 1
    return "".join([*kept, text[start:]])
