"""The connection: pragmas, transactions, and SQLite's errors turned into ours."""

import json
import os
import stat
import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import apsw
import sqlite_vec

from cashew.errors import BrainBusy, CashewError, Damaged, NoBrain, NotABrain, StorageFailure
from cashew.paths import make_private_folder

BUSY_SECONDS = 60.0
Arguments = Sequence[Any] | Mapping[str, Any]
EACH = "(SELECT value FROM json_each(?))"  # bind a list with `each`


def each(values: Iterable[object]) -> str:
    return json.dumps(list(values))


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def explain(error: apsw.Error, path: Path) -> Exception:
    """Our error for one that the user can mend. Any other is a bug, and stays as it is."""
    if isinstance(error, apsw.BusyError | apsw.LockedError):
        return BrainBusy(f"Another process is holding {path}. Nothing was changed; try again when it has finished.")
    if isinstance(error, apsw.NotADBError):
        return NotABrain(f"{path} is not a Cashew brain. Check the path; if it was one, run `cashew restore`.")
    if isinstance(error, apsw.CorruptError):
        return Damaged(f"{path} is damaged ({error}). Run `cashew doctor`, or `cashew restore` for a backup.")
    if isinstance(error, apsw.FullError | apsw.IOError):
        return StorageFailure(
            f"Cannot write {path} ({error}). Free some disk space and repeat; nothing saved is lost."
        )
    if isinstance(error, apsw.ReadOnlyError | apsw.CantOpenError | apsw.PermissionsError):
        return StorageFailure(f"Cannot use {path} ({error}). Make the file and its folder writable for you.")
    if isinstance(error, apsw.TooBigError):
        return StorageFailure(f"A value is too large for {path}. Split the text and repeat.")
    return error


class Database:
    def __init__(self, path: Path, *, create: bool) -> None:
        self.path = path
        self.rollbacks = 0  # lets caches notice that they may hold rows which never came to be
        self._connection: apsw.Connection | None = None
        self._lock = threading.RLock()
        self._wait = BUSY_SECONDS
        if path.is_dir():
            raise NotABrain(f"{path} is a folder. Name a file, such as {path / 'graph.db'}.")
        if not path.exists():
            if not create:
                raise self.missing()
            try:
                make_private_folder(path.parent)
                # Not open(): closing any descriptor of a database drops this process's locks on it.
                with suppress(FileExistsError):
                    os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
            except OSError as error:
                raise StorageFailure(
                    f"Cannot create {path}: {error.strerror}. Choose another path with --db."
                ) from error

    def missing(self) -> CashewError:
        return NoBrain(f"There is no brain at {self.path}. Check the path, or create one with `cashew init`.")

    @property
    def connection(self) -> apsw.Connection:
        if self._connection is None:
            if not self.path.exists():
                raise self.missing()
            self._mend_modes()
            connection = apsw.Connection(str(self.path), flags=apsw.SQLITE_OPEN_READWRITE, statementcachesize=200)
            connection.set_busy_handler(self._keep_waiting)
            connection.enable_load_extension(True)
            connection.load_extension(sqlite_vec.loadable_path())
            connection.enable_load_extension(False)
            connection.execute(
                "PRAGMA foreign_keys=ON; PRAGMA synchronous=FULL; PRAGMA cache_size=-32000; "
                "PRAGMA wal_autocheckpoint=8000;"
                "PRAGMA journal_size_limit=67108864"
            ).fetchall()
            self._connection = connection
        return self._connection

    def _mend_modes(self) -> None:
        """SQLite's side files take the brain's mode, and would stay read-only after it has been made writable."""
        for side in (f"{self.path}-wal", f"{self.path}-shm"):
            with suppress(OSError):
                if not (mode := os.stat(side).st_mode) & stat.S_IWUSR and self.path.stat().st_mode & stat.S_IWUSR:
                    os.chmod(side, mode | stat.S_IWUSR)

    @property
    def is_open(self) -> bool:
        return self._connection is not None

    def _keep_waiting(self, tries: int) -> bool:
        # SQLite's own timeout backs off to 100 ms, and so keeps missing the gaps between a busy writer's commits.
        time.sleep(0.002)
        return tries * 0.002 < self._wait

    def close(self) -> None:
        with self._lock:
            if self._connection is not None:
                self._connection.close(force=True)
                self._connection = None

    def rows(self, sql: str, arguments: Arguments = ()) -> list[Any]:
        with self._lock:
            try:
                return self.connection.execute(sql, arguments).fetchall()
            except apsw.Error as error:
                raise explain(error, self.path) from error

    def column(self, sql: str, arguments: Arguments = ()) -> list[Any]:
        return [row[0] for row in self.rows(sql, arguments)]

    def value(self, sql: str, arguments: Arguments = ()) -> Any:
        rows = self.rows(sql, arguments)
        return rows[0][0] if rows else None

    def run(self, sql: str, arguments: Arguments = ()) -> int:
        """Execute a change, and return how many rows its last statement touched."""
        with self._lock:
            self.rows(sql, arguments)
            return self.connection.changes()

    def run_many(self, sql: str, rows: Iterable[Arguments]) -> int:
        with self._lock:
            try:
                before = self.connection.total_changes()
                self.connection.executemany(sql, rows)
                return self.connection.total_changes() - before
            except apsw.Error as error:
                raise explain(error, self.path) from error

    @property
    def size(self) -> int:
        return int(self.value("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"))

    def has_table(self, name: str) -> bool:
        return bool(self.rows("SELECT 1 FROM sqlite_schema WHERE type = 'table' AND name = ?", (name,)))

    def meta(self, key: str) -> Any:
        return self.value("SELECT value FROM cashew_meta WHERE key = ?", (key,))

    def set_meta(self, key: str, value: object) -> None:
        self.run("INSERT OR REPLACE INTO cashew_meta VALUES (?, ?)", (key, value))

    def new_epoch(self) -> None:
        """Tell every process that its caches of this brain are void."""
        self.set_meta("epoch", os.urandom(8).hex())

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[None]:
        with self._lock:
            if self._connection is not None and self._connection.in_transaction:
                yield
                return
            self.run(begin)
            try:
                yield
                self.run("COMMIT")
            except BaseException:
                self.rollbacks += begin != "BEGIN"
                if self.connection.in_transaction:
                    self.run("ROLLBACK")
                raise

    @contextmanager
    def reading(self) -> Iterator[None]:
        """One consistent snapshot."""
        with self._transaction("BEGIN"):
            yield

    @contextmanager
    def writing(self) -> Iterator[None]:
        """All or nothing, and on disk when the block ends. A nested block joins the outer one."""
        with self._transaction("BEGIN IMMEDIATE"):
            yield

    @contextmanager
    def bookkeeping(self, wait: float) -> Iterator[None]:
        """A write that is not worth a disk flush or a long wait, such as a count of uses."""
        with self._lock:
            if self.connection.in_transaction:
                yield
                return
            self.run("PRAGMA synchronous=NORMAL")
            self._wait = wait
            try:
                with self.writing():
                    yield
            finally:
                self._wait = BUSY_SECONDS
                self.run("PRAGMA synchronous=FULL")
