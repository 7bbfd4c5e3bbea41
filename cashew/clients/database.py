"""Agents that keep their sessions in a SQLite file, which is only ever read.

Such a session goes by the path `FILE/ID`, as if the file were a folder of transcripts.
"""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Protocol, runtime_checkable

import apsw

from cashew.errors import BadSource
from cashew.text.jsonl import Event


@runtime_checkable
class HasDatabase(Protocol):
    """What the client of such an agent offers besides `protocol.Client`. Both raise `BadSource`."""

    def stored_versions(self, file: Path) -> dict[str, str]:
        """For the id of each of the user's sessions, a text that changes when the session does."""

    def stored_lines(self, file: Path, session: str, since: int = 0) -> Iterator[Event]:
        """For `read_session`. The offset of a message is its time, in milliseconds since 1970."""


def transcript_exists(path: str) -> bool:
    return os.path.exists(path) or os.path.isfile(os.path.dirname(path))


@contextmanager
def read_only(path: Path, owner: str) -> Iterator[apsw.Connection]:
    # Even a read-only connection would create the WAL's side files; with no WAL, nobody is writing.
    path = path.resolve()
    mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
    flags = apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI
    try:
        with closing(apsw.Connection(f"{path.as_uri()}?{mode}", flags=flags)) as db:
            db.set_busy_timeout(5000)
            yield db
    except apsw.Error as error:
        raise BadSource(f"it cannot be read as {owner}'s store ({error})") from error
