"""Markdown as a list of blocks, each with the headings above it and its text as written."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from markdown_it import MarkdownIt


@dataclass(frozen=True)
class Block:
    text: str
    kind: Literal["paragraph", "item", "code", "row", "heading"]  # "heading" only for one with nothing under it
    headings: tuple[str, ...]
    lead: str = ""  # the line that introduces its list, or its parent item


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark", {"html": False, "maxNesting": 100}).enable("table").disable("inline")


def blocks(text: str) -> Iterator[Block]:
    text = re.sub(r"^([ \t]*)[•◦▪‣–—][ \t\xa0]+", r"\1- ", text, flags=re.M)
    text = re.sub(r"^( *(?:[-*+]|#{1,6}|\d+\.))\xa0", r"\1 ", text, flags=re.M)  # as pasted from a web page
    tokens = _parser().parse(text)
    trail: list[tuple[int, str]] = []
    items: list[str] = []  # the first paragraph of each open list item
    header: list[str] = []
    cells: list[str] = []
    introduction, bare = "", False
    for at, token in enumerate(tokens):
        headings = tuple(title for _, title in trail)
        opener = tokens[at - 1]
        if token.type == "inline" and opener.type == "heading_open":
            level = int(opener.tag[1])
            if bare and level <= trail[-1][0]:
                yield Block(headings[-1], "heading", headings[:-1])
            trail = [*(entry for entry in trail if entry[0] < level), (level, token.content)]
            introduction, bare = "", True
            continue
        block = None
        if token.type == "inline" and opener.type == "paragraph_open":
            if items:
                block = Block(token.content, "item", headings, items[-2] if len(items) > 1 else introduction)
                items[-1] = items[-1] or token.content
            else:
                block = Block(token.content, "paragraph", headings)
                introduction = token.content.rsplit("\n", 1)[-1] if token.content.endswith(":") else ""
        elif token.type in ("fence", "code_block"):
            block = Block(token.content.strip("\n"), "code", headings, introduction)
        elif token.type == "inline":
            cells.append(token.content)
        elif token.type == "tr_close":
            if tokens[at + 1].type == "thead_close":
                header = cells
            else:
                labelled = (
                    f"{name}: {cell}" if name else cell for name, cell in zip(header, cells, strict=False) if cell
                )
                block = Block("; ".join(labelled), "row", headings)
            cells = []
        elif token.type == "list_item_open":
            items.append("")
        elif token.type == "list_item_close":
            items.pop()
        if block and block.text.strip():
            bare = False
            yield block
    if bare:
        yield Block(trail[-1][1], "heading", tuple(title for _, title in trail[:-1]))
