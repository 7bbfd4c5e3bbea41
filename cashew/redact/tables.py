"""Credentials in Markdown tables and in rows of comma-separated values."""

import re
from collections.abc import Iterator

from .labels import kind_of_label, pin_at
from .spans import MARK, Span
from .values import TERM, is_beside_password, is_common, is_key, is_literal, is_password

_WIDEST_HEADING = 500
_CELL_EDGES = {"|": re.compile(r"(?<!\\)\|"), ",": re.compile(","), "\t": re.compile("\t"), ";": re.compile(";")}
_HEADING_END = re.compile(r"""(?:[ ]\([\w ]{1,20}\))?[*`":]{0,3}[ ]{0,60}(?:[|,;\t]|\r?\n)""")
_RULER = re.compile(r"[ |:]*-[ |:-]*\r?")


def in_tables(text: str, lower: str, labels: list[re.Match[str]]) -> Iterator[Span]:
    """The cells under a heading that is a label, and the cell to the right of one that is."""
    done: dict[str, int] = {}
    for label in labels:
        if not _HEADING_END.match(lower, label.end()) or not (kind := kind_of_label(lower, label)):
            continue
        start = text.rfind("\n", max(label.start() - _WIDEST_HEADING, 0), label.start()) + 1
        end = _line_end(text, label.end(), label.end() + _WIDEST_HEADING)
        if end - start >= _WIDEST_HEADING:
            continue
        edge = next((edge for edge in "|\t,;" if edge in text[start:end]), None)
        if not edge:
            continue
        cells = _cells(text, (start, end), edge)
        column = sum(cell[0] <= label.start() for cell in cells) - 1
        if column < 0 or len(text[slice(*cells[column])].split()) > 3:
            continue
        is_heading = edge != "|" or _RULER.fullmatch(text, end + 1, _line_end(text, end + 1, end + _WIDEST_HEADING))
        if not is_heading:
            yield from (cell for cell in cells[column + 1 : column + 2] if _is_cell_secret(text, cell, kind))
        elif label.start() >= done.get(place := f"{edge}{column}", 0):
            for row in _rows(text, end, edge, len(cells)):
                done[place] = row[-1][1]
                if column < len(row) and _is_cell_secret(text, row[column], kind if edge == "|" else "strict"):
                    yield row[column]


def _line_end(text: str, start: int, limit: int) -> int:
    end = text.find("\n", start, limit)
    return end if end >= 0 else min(limit, len(text))


def _rows(text: str, end: int, edge: str, width: int) -> Iterator[list[Span]]:
    """The rows below the line that ends here. Markdown's may be ragged."""
    while text.startswith("\n", end):
        start, end = end + 1, _line_end(text, end + 1, len(text))
        row = _cells(text, (start, end), edge)
        if len(row) < 2 or (edge != "|" and len(row) != width):
            return
        yield row


def _cells(text: str, line: Span, edge: str) -> list[Span]:
    """The cells of a line, without their padding and quotes."""
    cells, start = [], line[0]
    for cell in _CELL_EDGES[edge].split(text[slice(*line)]):
        padding = len(cell) - len(cell.lstrip(' `"*'))
        cells.append((start + padding, start + padding + len(cell.strip(' `"*\r'))))
        start += len(cell) + 1
    return cells


def _is_cell_secret(text: str, cell: Span, kind: str) -> bool:
    value = text[cell[0] : min(cell[1], cell[0] + 300)]
    words = value.split()
    if not words or value.startswith(MARK):
        return False
    if kind in ("key", "name"):
        return is_key(value, 16 if kind == "name" else 8)
    if kind == "pin":
        return pin_at(text, cell) is not None
    if kind == "maybe" and value.isdigit():
        return False
    if kind == "strict":
        return len(words) == 1 and (is_key(value, 6) or is_beside_password(value, marked=False))
    if any(is_key(word, 6) for word in words) or (len(words) == 1 and is_password(value)):
        return True
    return kind == "password" and is_literal(value) and not any(is_common(w) or TERM.fullmatch(w) for w in words)
