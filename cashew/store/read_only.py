"""Opening a brain that cannot be written. SQLite wants to make files beside one in WAL mode, even to read it."""

import os
from pathlib import Path

import apsw

_FLAGS = apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI


def is_read_only(path: Path) -> bool:
    file = path.resolve()
    return not (os.access(file, os.W_OK) and os.access(file.parent, os.W_OK))


def connect(path: Path) -> apsw.Connection:
    file = path.resolve()
    wal, shm, journal = (os.path.exists(f"{file}-{side}") for side in ("wal", "shm", "journal"))
    if journal or (wal and shm):  # a writer may be at work through another mount, and its locks are obeyed
        return apsw.Connection(file.as_uri(), flags=_FLAGS)
    if not wal:
        return apsw.Connection(f"{file.as_uri()}?immutable=1", flags=_FLAGS)
    # In exclusive mode the WAL's index is kept in memory. A read-only file cannot be so locked, hence no locks.
    connection = apsw.Connection(file.as_uri(), flags=_FLAGS, vfs="unix-none")
    connection.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1)
    connection.execute("PRAGMA locking_mode=EXCLUSIVE").fetchall()
    return connection
