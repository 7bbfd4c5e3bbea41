"""JSON Lines as agents write them: perhaps compressed, perhaps still being written."""

import codecs
import io
import json
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import zstandard

from cashew.errors import BadSource
from cashew.text.decode import LENIENT, sniff

MAX_LINE_BYTES = 64_000_000
MAX_RATIO = 1000
Event = dict[str, Any]
OFFSET = "cashew:offset"  # the key under which each event gets the byte at which its line begins


def _open(path: Path) -> IO[bytes]:
    if path.name.lower().endswith(".zst"):
        return io.BufferedReader(
            zstandard.ZstdDecompressor().stream_reader(path.open("rb"), read_across_frames=True)
        )
    return path.open("rb")


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    """Each line with its size in the file."""
    with _open(path) as probe:
        encoding = codecs.lookup(sniff(probe.read(65536))).name
    with _open(path) as file:
        if encoding.startswith(("utf-16", "utf-32")):
            text = io.TextIOWrapper(file, encoding, LENIENT)
            yield from ((len(line), line) for line in iter(lambda: text.readline(MAX_LINE_BYTES), ""))
        else:
            for raw in iter(lambda: file.readline(MAX_LINE_BYTES), b""):
                yield len(raw), raw.decode(encoding, LENIENT)


def events(path: Path, broken: list[int]) -> Iterator[Event]:
    """Each object of a log. An unfinished last line waits; the numbers of other bad lines go to `broken`."""
    offset, allowance = 0, max(path.stat().st_size * MAX_RATIO, MAX_LINE_BYTES)
    try:
        for number, (size, line) in enumerate(_lines(path), 1):
            if size >= MAX_LINE_BYTES or offset > allowance:
                raise BadSource(
                    f"line {number} is over {MAX_LINE_BYTES // 1_000_000} MB, or the file unpacks {MAX_RATIO}-fold"
                )
            try:
                event = json.loads(line, strict=False)
            except (ValueError, RecursionError):
                event = None
                if line.endswith("\n") and line.strip():
                    broken.append(number)
            if isinstance(event, dict):
                event[OFFSET] = offset
                yield event
            offset += size
    except (zstandard.ZstdError, UnicodeError) as error:
        raise BadSource(f"it cannot be decoded ({error})") from error
