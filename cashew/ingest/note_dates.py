"""When each block of a note was written, as far as the note itself says."""

import logging
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import cache, partial
from pathlib import Path

from cashew.errors import BadInput
from cashew.ingest.front_matter import Properties
from cashew.text.dates import MONTH, WEEKDAYS, maybe_time, parse_time
from cashew.text.markdown import Block

log = logging.getLogger("cashew")
PROPERTIES = ("date", "updated", "modified", "created")
_YEAR = r"(?:19|20)\d\d"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_DATE = re.compile(
    rf"(?<![^\W_])(?:{_YEAR}(?P<mark>[-/._])\d\d?(?P=mark)\d\d?|\d\d?[-/.]\d\d?[-/.]{_YEAR}"
    rf"|(?:{_DAY}\.?[ -](?:of )?)?(?:{MONTH})\.?,?[ -]{_YEAR}|(?:{MONTH})\.? {_DAY},? {_YEAR})(?!\d)",
    re.I,
)
_DATE_IN_NAME = re.compile(rf"(?<!\d){_YEAR}-?[01]\d-?[0-3]\d(?=\d{{4}}|\D|$)")
_DATE_LINE = re.compile(r"[*_]*(?:date|dated|(?:last )?updated)[*_]* ?::?[*_]*\s*(.+)", re.I)
_WEEKDAY = re.compile(rf"[\W_]*(?:(?:{'|'.join(day[:3] for day in WEEKDAYS)})[a-z]*\W*)?", re.I)
_ABOUT_THE_NOTE = ("date", "status", "metadata")  # a date under such a heading is that of the section around it
Section = tuple[str, ...]


@dataclass(frozen=True)
class Dated:
    block: Block
    time: datetime | None
    date_lines: tuple[str, ...] = ()  # those that were taken out of the text, and that this block carries instead


def _parse(path: Path, value: str) -> datetime | None:
    try:
        return parse_time(value)
    except BadInput as error:
        log.warning("%s: the date is not used. %s", path, error)
        return None


def _find(path: Path, text: str) -> datetime | None:
    match = _DATE.search(text)
    return _parse(path, match[0].replace("_", "-")) if match else None


def of_note(path: Path, properties: Properties) -> datetime | None:
    """The date in a property, else in the file's name."""
    for value in (", ".join(properties[key]) for key in PROPERTIES if properties.get(key)):
        if time := _parse(path, value):
            return time
    named = _DATE_IN_NAME.search(path.name)
    return (named and maybe_time(named[0])) or _find(path, path.stem)


def _past(path: Path, latest: datetime, text: str) -> datetime | None:
    """A date after the file was written is a plan or a deadline, and says nothing about when it was written."""
    time = _find(path, text)
    return time if time and time <= latest else None


def _date_in(line: str, block: Block) -> str:
    """The value of a `Date:` line. In a nested item it would be the date of the item above."""
    if block.kind not in ("paragraph", "item") or block.lead:
        return ""
    labelled = _DATE_LINE.fullmatch(line.strip())
    if not labelled and (not block.headings or block.headings[-1].lower() != "date"):
        return ""
    value = labelled[1] if labelled else line
    date = _DATE.search(value)
    if date and _WEEKDAY.fullmatch(value[: date.start()]) and len(value[date.end() :].split()) <= 3:
        return value
    return ""


def _sections(headings: Section) -> Iterator[Section]:
    """From the innermost outwards."""
    return (headings[:depth] for depth in range(len(headings), -1, -1))


def of_blocks(path: Path, blocks: list[Block]) -> list[Dated]:
    """Each block with the date of the nearest heading or `Date:` line. Those lines are no longer blocks."""
    status = path.stat()
    latest = datetime.fromtimestamp(max(status.st_mtime, status.st_ctime), UTC) + timedelta(days=1)
    past = cache(partial(_past, path, latest))
    stated: dict[Section, datetime] = {}
    dated: list[Dated] = []
    waiting: list[str] = []
    for block in blocks:
        if block.kind == "heading":
            stated.pop((*block.headings, block.text), None)  # an earlier section had the same title
        kept = []
        for line in block.text.split("\n"):
            value = _date_in(line, block)
            if not (time := past(value)):
                kept.append(line)
                continue
            section = block.headings
            if section and section[-1].lower() in _ABOUT_THE_NOTE:
                section = section[:-1]
            with suppress(BadInput):
                time = parse_time(value)  # with its time of day, if it has one
            if section not in stated:
                _date_earlier(dated, section, time)
            stated[section] = time
            waiting.append(line.strip())
        if text := "\n".join(kept).strip("\n"):
            own = (*block.headings, text) if block.kind == "heading" else block.headings
            times = (stated.get(section) or past("".join(section[-1:])) for section in _sections(own))
            dated.append(Dated(replace(block, text=text), next(filter(None, times), None), tuple(waiting)))
            waiting = []
        elif dated and dated[-1].block.kind == "heading" and dated[-1].block.text.lower() == "date":
            heading = dated.pop()  # all that stood under it was the date
            waiting = [*heading.date_lines, f"{heading.block.text}: {'; '.join(waiting)}"]
    if waiting and dated:
        dated[-1] = replace(dated[-1], date_lines=(*dated[-1].date_lines, *waiting))
    elif waiting:
        dated.append(Dated(Block("\n".join(waiting), "paragraph", ()), max(stated.values(), default=None)))
    return dated


def _date_earlier(dated: list[Dated], section: Section, time: datetime) -> None:
    """The first `Date:` line of a section also dates what stands above it there."""
    for at in reversed(range(len(dated))):
        if dated[at].block.headings[: len(section)] != section:
            break
        if dated[at].block.headings == section or dated[at].time is None:
            dated[at] = replace(dated[at], time=time)
