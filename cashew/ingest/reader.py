"""What a reader is, and the walking of folders that all of them share."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from cashew.errors import BadSource
from cashew.records import Document, Skipped, Source, Unchanged
from cashew.text.decode import storable

Item = Document | Unchanged | Skipped
Seen = Callable[[str], str]
"""Gives the `version` of a source, by locator, as it was last read; or an empty string."""


@dataclass(frozen=True)
class Reader:
    kind: str
    description: str
    detect: Callable[[Path], bool]
    read: Callable[[Path, Seen], Iterator[Item]]
    mirrors: bool = False  # a source that is no longer found has its memories retired
    owns: Callable[[Path], bool] | None = None  # a folder is this reader's, whatever other formats lie in it


def stamp(path: Path) -> str:
    status = path.stat()
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def files(
    root: Path, wanted: Callable[[str], bool], ignored: Callable[[Path, bool], bool] | None = None
) -> Iterator[Path | Skipped]:
    """The regular files whose lower-case names are wanted, in order. Links are followed, but no folder twice."""
    if not root.is_dir():
        yield root if root.is_file() else Skipped(str(root), "it is not a regular file")
        return
    waiting, visited = [root], {os.path.realpath(parent) for parent in root.parents}
    while waiting:
        folder = waiting.pop()
        if (real := os.path.realpath(folder)) in visited:
            continue
        visited.add(real)
        try:
            names = sorted(
                name for name in os.listdir(folder) if not name.startswith(".") and name != "node_modules"
            )
        except OSError as error:
            yield Skipped(str(folder), error.strerror or str(error))
            continue
        below = []
        for path in (folder / name for name in names):
            is_folder = os.path.isdir(path)
            if (is_folder or wanted(path.name.lower())) and not (ignored and ignored(path, is_folder)):
                if is_folder:
                    below.append(path)
                else:
                    yield (
                        path
                        if os.path.isfile(path)
                        else Skipped(str(path), "it is a broken link or not a regular file")
                    )
        waiting += reversed(below)


def each_file(
    kind: str,
    root: Path,
    found: Iterator[Path | Skipped],
    seen: Seen,
    read: Callable[[Path, Source, str], Iterator[Item]],
    revision: str = "",
) -> Iterator[Item]:
    """Read the files that changed, or that another revision of the reader read.

    One that fails is reported, and the rest still arrive.
    """
    for path in found:
        if isinstance(path, Skipped):
            yield path
            continue
        source = Source(kind, storable(str(path)), root=storable(str(root)))
        try:
            version = f"{stamp(path)}:{revision}" if revision else stamp(path)
            if seen(source.locator) == version:
                yield Unchanged(source)
            else:
                yield from read(path, source, version)
        except OSError as error:
            yield Skipped(source.locator, error.strerror or str(error))
        except BadSource as error:
            yield Skipped(source.locator, str(error))
