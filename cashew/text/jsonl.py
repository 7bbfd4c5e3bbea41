"""JSON Lines as agents write them: perhaps compressed, perhaps still being written."""

import io
import json
from codecs import BOM_UTF8
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path
from typing import IO, Any

import zstandard

from cashew.errors import BadSource

MAX_LINE_BYTES = 64_000_000
MAX_RATIO = 1000
Event = dict[str, Any]
OFFSET = "cashew:offset"  # the key under which each event gets the byte at which its line begins
FILE = "cashew:file"  # and the path of its file, which is all that some agents record of a session's id or folder
NUMBER = "cashew:number"  # its place among the events, where reading did not begin with the first
_decode = json.JSONDecoder(strict=False).decode


def _open(path: Path) -> IO[bytes]:
    if path.name.lower().endswith(".zst"):
        return io.BufferedReader(
            zstandard.ZstdDecompressor().stream_reader(path.open("rb"), read_across_frames=True)
        )
    return path.open("rb")


def _lines(path: Path, start: int) -> Generator[str | bytes, None, None]:
    """UTF-8 stays as bytes, so that offsets are exact and a bad byte spoils only its own line."""
    with _open(path) as probe:
        encoding = json.detect_encoding(probe.read(4))
    with _open(path) as file:
        if encoding.startswith("utf-8"):
            if start:
                file.seek(start)
            yield from iter(lambda: file.readline(MAX_LINE_BYTES), b"")
        else:
            text = io.TextIOWrapper(file, encoding, "replace")
            yield from iter(lambda: text.readline(MAX_LINE_BYTES), "")


def _records(path: Path, start: int) -> Iterator[str | bytes]:
    """The lines; but a file that is one indented object, as older logs are, counts as a single line."""
    with closing(_lines(path, start)) as lines:
        first = next(lines, "")
        if first.strip() in ("{", b"{", BOM_UTF8 + b"{") and not start:
            with _open(path) as file, suppress(ValueError, RecursionError):
                yield json.dumps(json.loads(file.read(MAX_LINE_BYTES), strict=False), ensure_ascii=False)
                return
        yield first
        yield from lines


def events(path: Path, broken: list[int], start: int = 0, lines: int | None = None) -> Iterator[Event]:
    """Each object of a log. An unfinished last line waits; the numbers of other bad lines go to `broken`.

    `start` is the offset of an event from an earlier reading of a plain UTF-8 file.
    """
    offset, allowance = start, max(path.stat().st_size * MAX_RATIO, MAX_LINE_BYTES)
    file = str(path.absolute())
    try:
        for number, line in enumerate(islice(_records(path, start), lines), 1):
            if len(line) >= MAX_LINE_BYTES or offset > allowance:
                raise BadSource(
                    f"line {number} is over {MAX_LINE_BYTES // 1_000_000} MB, or the file unpacks {MAX_RATIO}-fold"
                )
            try:
                event = _decode(line if isinstance(line, str) else line.decode("utf-8-sig", "surrogatepass"))
            except (ValueError, RecursionError):
                event = None
            if isinstance(event, dict):
                event[OFFSET], event[FILE] = offset, file
                yield event
            elif isinstance(line, bytes) and b"}\r{" in line:
                raise BadSource("its lines end in a bare carriage return; save it with LF or CRLF line ends")
            elif line[-1:] in ("\n", b"\n") and line.strip():
                broken.append(number)
            offset += len(line)
    except (zstandard.ZstdError, UnicodeError) as error:
        raise BadSource(f"it cannot be decoded ({error})") from error


def first_events(path: Path) -> Iterator[Event]:
    """Enough to tell its format."""
    return events(path, [], lines=1000)
