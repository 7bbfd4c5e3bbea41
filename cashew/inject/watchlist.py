"""A quick test of whether a tool call could meet a trigger, so that most calls need no brain and no daemon.

For each folder and choice of brain, a file lists the plain parts of every pattern. It holds until the brain or the
settings change. The hook imports this, so only the standard library is used.
"""

from __future__ import annotations

import json
import os
import zlib

from cashew import __version__, paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

_UNQUOTED = str.maketrans("", "", "\"'\\")


def stamps(files: list[str]) -> dict[str, list[int]]:
    """An empty file counts as a missing one, since readers of a brain leave an empty WAL."""
    found = {}
    for file in files:
        status = os.stat(file) if os.path.exists(file) else None
        found[file] = [status.st_ino, status.st_size, status.st_mtime_ns] if status and status.st_size else []
    return found


class Watchlist:
    def __init__(self, env: Mapping[str, str], flags: Mapping[str, str], folder: str) -> None:
        settings = sorted(item for item in env.items() if item[0].startswith("CASHEW_") and "KEY" not in item[0])
        self._key = json.dumps([__version__, folder, os.getcwd(), dict(flags), settings])
        self._path = paths.home(env, "sessions", f"watch-{zlib.crc32(self._key.encode()):08x}.json")

    def save(self, watched: dict[str, Any]) -> None:
        """`watched` has `stamps`, and as `entries` each trigger's memory with the parts that a match must have."""
        paths.write_atomically(self._path, json.dumps(watched | {"key": self._key}))

    def may_match(self, text: str, shown: list[str]) -> bool:
        """True also if the list is missing or out of date."""
        try:
            with open(self._path, "rb") as file:
                watched = json.load(file)
        except (FileNotFoundError, ValueError):
            return True
        if watched["key"] != self._key or stamps(list(watched["stamps"])) != watched["stamps"]:
            return True
        plain = text.translate(_UNQUOTED)
        return any(
            id_ not in shown and all(part.translate(_UNQUOTED) in plain for part in parts)
            for id_, parts in watched["entries"]
        )
