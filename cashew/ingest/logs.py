"""Agents' logs: JSON Lines, perhaps compressed, perhaps still being written."""

import io
import json
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import IO, Any

import zstandard

from cashew import paths
from cashew.errors import BadSource
from cashew.ingest.messages import Message, turns
from cashew.ingest.reader import Item, Reader, Seen, each_file
from cashew.records import Document, Skipped, Source
from cashew.text.decode import LENIENT, sniff

MAX_LINE_CHARS = 64_000_000
MAX_RATIO = 1000
Event = dict[str, Any]
LINE = "cashew:line"  # the key under which each event gets its line's number


@dataclass
class Transcript:
    messages: list[Message] = field(default_factory=list)
    withdrawn: set[str] = field(default_factory=set)
    cwd: str = ""
    places: dict[str, tuple[int, str]] = field(default_factory=dict)  # each message's line and working folder
    recalled: list[str] = field(default_factory=list)  # our own output, as the agent was shown it


def _open(path: Path) -> IO[bytes]:
    if path.name.lower().endswith(".zst"):
        return io.BufferedReader(
            zstandard.ZstdDecompressor().stream_reader(path.open("rb"), read_across_frames=True)
        )
    return path.open("rb")


def events(path: Path, broken: list[int]) -> Iterator[Event]:
    """Each object of a log. An unfinished last line waits; the numbers of other bad lines go to `broken`."""
    allowance = max(path.stat().st_size * MAX_RATIO, MAX_LINE_CHARS)
    try:
        with _open(path) as probe:
            encoding = sniff(probe.read(65536))
        with io.TextIOWrapper(_open(path), encoding, LENIENT) as file:
            for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_CHARS), ""), 1):
                if len(line) >= MAX_LINE_CHARS or (allowance := allowance - len(line)) < 0:
                    raise BadSource(
                        f"line {number} is over {MAX_LINE_CHARS // 1_000_000} MB, or the file unpacks "
                        f"{MAX_RATIO}-fold"
                    )
                try:
                    if isinstance(event := json.loads(line, strict=False), dict):
                        yield event | {LINE: number}
                except (ValueError, RecursionError):
                    broken += [number] * (line.endswith("\n") and bool(line.strip()))
    except (zstandard.ZstdError, UnicodeError) as error:
        raise BadSource(f"it cannot be decoded ({error})") from error


def document(transcript: Transcript, source: Source, version: str) -> Document:
    # A checkout that has since been deleted was still a project of its own.
    cwd = transcript.cwd
    project = (paths.project_of(cwd) if os.path.isdir(cwd) else cwd) or None
    return Document(
        source,
        turns(transcript.messages, project=project),
        version,
        complete=False,
        withdrawn=frozenset(transcript.withdrawn),
    )


def log_reader(
    kind: str,
    description: str,
    find: Callable[[Path], Iterator[Path | Skipped]],
    is_ours: Callable[[Event], bool],
    parse: Callable[[Iterator[Event]], Transcript],
) -> Reader:
    def recognised(path: Path) -> bool:
        return any(map(is_ours, islice(events(path, []), 200)))

    def detect(root: Path) -> bool:
        try:
            return any(recognised(path) for path in islice(find(root), 20) if isinstance(path, Path))
        except (BadSource, OSError):
            return False

    def read_file(path: Path, source: Source, version: str) -> Iterator[Item]:
        broken: list[int] = []
        transcript = parse(events(path, broken))
        if not transcript.messages and not recognised(path) and (broken or path == Path(source.root)):
            raise BadSource(f"it holds no {kind} messages; `cashew ingest PATH` detects the format")
        yield document(transcript, source, version)
        if broken:
            yield Skipped(
                source.locator,
                f"line {broken[0]} is not JSON ({len(broken)} such in all); the other lines were read",
            )

    def read(root: Path, seen: Seen) -> Iterator[Item]:
        return each_file(kind, root, find(root), seen, read_file)

    return Reader(kind, description, detect, read)
