"""The connection: pragmas, transactions, and SQLite's errors turned into ours."""

import json
import os
import stat
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import apsw
import sqlite_vec

from cashew.errors import BrainBusy, CashewError, Damaged, NoBrain, NotABrain, StorageFailure
from cashew.paths import make_private_folder
from cashew.store import read_only

_SANDBOXES = ("SANDBOX_RUNTIME", "CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED")  # set inside one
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
    if isinstance(error, apsw.ReadOnlyError | apsw.CantOpenError) and any(map(os.environ.get, _SANDBOXES)):
        return StorageFailure(
            f"The agent's sandbox does not let this command write {path}, so nothing was changed. Run it again "
            f"outside the sandbox, or add {path.parent} to the folders that the sandbox may write."
        )
    if isinstance(error, apsw.ReadOnlyError) and read_only.is_read_only(path):
        return StorageFailure(
            f"{path} is read-only here, so nothing was changed. Make the file and its folder writable for you, "
            "or copy the folder and name the copy with --db."
        )
    if isinstance(error, apsw.ReadOnlyError | apsw.CantOpenError | apsw.PermissionsError):
        return StorageFailure(f"Cannot use {path} ({error}). Make the file and its folder writable for you.")
    if isinstance(error, apsw.TooBigError):
        return StorageFailure(f"A value is too large for {path}. Split the text and repeat.")
    return error


def _stamp(path: Path) -> list[tuple[int, ...]]:
    """Differs once a brain has been written, replaced or deleted."""
    stamp: list[tuple[int, ...]] = []
    for file in (path, f"{path.resolve()}-wal"):
        with suppress(OSError):
            status = os.stat(file)
            stamp.append((status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    return stamp


def inode(path: Path) -> int | None:
    try:
        return path.stat().st_ino
    except OSError:
        return None


class Database:
    def __init__(self, path: Path, *, create: bool) -> None:
        self.path = path
        self.rollbacks = 0  # lets caches notice that they may hold rows which never came to be
        self.read_only = False
        self._connection: apsw.Connection | None = None
        self._is_copy = False
        self._on_change: Callable[[], None] | None = None  # set if the file is let go between uses
        self._holds = 0
        self._inode: int | None = None
        self._data_version = 0
        self._left_as: list[tuple[int, ...]] | None = None
        self._witness: Sequence[Any] = ()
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
        if self._connection is not None:
            return self._connection
        stamp = _stamp(self.path)
        self._connection = self._connect()
        if self._on_change and stamp != self._left_as:
            try:
                self._on_change()
                if self._witness and self._last_rows(self._witness[0], self._witness[2]) != self._witness:
                    self.rollbacks += 1  # an older or a diverged copy has taken the file's place
            except BaseException:
                self._disconnect()
                raise
        self._left_as = stamp
        return self._connection

    def _connect(self) -> apsw.Connection:
        if not self.path.exists():
            raise self.missing()
        self._inode, self.read_only = inode(self.path), read_only.is_read_only(self.path)
        if self.read_only:
            connection = read_only.connect(self.path)
        else:
            self._mend_modes()
            connection = apsw.Connection(str(self.path), flags=apsw.SQLITE_OPEN_READWRITE, statementcachesize=200)
        self._prepare(connection)
        self._data_version = connection.pragma("data_version")
        return connection

    def _prepare(self, connection: apsw.Connection) -> None:
        connection.set_busy_handler(self._keep_waiting)
        connection.enable_load_extension(True)
        connection.load_extension(sqlite_vec.loadable_path())
        connection.enable_load_extension(False)
        connection.execute(
            "PRAGMA foreign_keys=ON; PRAGMA synchronous=FULL; PRAGMA cache_size=-32000; "
            "PRAGMA wal_autocheckpoint=6000;"
            "PRAGMA journal_size_limit=67108864"
        ).fetchall()

    @contextmanager
    def private_copy(self) -> Iterator[None]:
        """From here on, use a copy that only this block may write. It has no name, so no crash leaves it."""
        copy = apsw.Connection("")
        try:
            with copy.backup("main", self.connection, "main") as backup:
                backup.step(-1)
            self._prepare(copy)
        except (apsw.FullError, apsw.CantOpenError) as error:
            raise StorageFailure(
                f"Cannot make a temporary copy of {self.path} ({error}). Set TMPDIR to a folder with room for it."
            ) from error
        except apsw.Error as error:
            raise explain(error, self.path) from error
        self.connection.close(force=True)
        self._connection, self._is_copy = copy, True
        self.rollbacks += 1
        try:
            yield
        finally:
            copy.pragma("query_only", True)

    def _mend_modes(self) -> None:
        """SQLite's side files take the brain's mode, and would stay read-only after it has been made writable."""
        for side in (f"{self.path}-wal", f"{self.path}-shm"):
            with suppress(OSError):
                if not (mode := os.stat(side).st_mode) & stat.S_IWUSR and self.path.stat().st_mode & stat.S_IWUSR:
                    os.chmod(side, mode | stat.S_IWUSR)

    def _keep_waiting(self, tries: int) -> bool:
        # SQLite's own timeout backs off to 100 ms, and so keeps missing the gaps between a busy writer's commits.
        time.sleep(0.002)
        return tries * 0.002 < self._wait

    def close(self) -> None:
        """Let go of the file. A private copy has done so already, and lasts as long as this object."""
        if not self._is_copy:
            self._disconnect()

    def _disconnect(self) -> None:
        with self._lock:
            connection, self._connection = self._connection, None
            if connection is None:
                return
            # SQLite leaves the WAL of a file that has been moved, and would apply it to the next one of that name.
            # If another process has written since we opened it, the WAL may be that next file's already.
            if not self.read_only and inode(self.path) != self._inode:
                with suppress(apsw.Error):
                    connection.set_busy_handler(None)
                    if connection.pragma("data_version") == self._data_version:
                        connection.wal_checkpoint(mode=apsw.SQLITE_CHECKPOINT_TRUNCATE)
            connection.close(force=True)
            self._left_as, self._is_copy = None, False

    def let_go_between_uses(self, on_change: Callable[[], None]) -> None:
        """For a process that waits for requests: from now on the file is open only inside `held`.

        An open connection keeps the WAL beside the brain, and a file that is moved or copied over the brain
        would be read with that WAL. `on_change` is called when the file is found not to be as it was left.
        """
        self._on_change = on_change
        with self.held():
            pass

    def held(self) -> AbstractContextManager[object]:
        """Keep one connection, for this thread alone, until the block ends."""
        return self._held_briefly() if self._on_change else self._lock

    @contextmanager
    def _held_briefly(self) -> Iterator[None]:
        with self._lock:
            if self._is_copy and not self._holds and _stamp(self.path) != self._left_as:
                self._disconnect()
            self._holds += 1
            try:
                yield
            finally:
                try:
                    if self._holds == 1 and self._connection is not None and not self._is_copy:
                        self._let_go()
                finally:
                    self._holds -= 1

    def _let_go(self) -> None:
        replaced = inode(self.path) != self._inode
        with suppress(CashewError):
            self._witness = self._last_rows()
        self.close()
        if not replaced:
            self._left_as = _stamp(self.path)

    def _last_rows(self, num: int | None = None, entry: int | None = None) -> Sequence[Any]:
        """The newest memory and journal entry, up to those given. Any later state of a brain still has them."""
        memory = self.rows(
            "SELECT num, id FROM thought_nodes WHERE num <= coalesce(?, 1 << 62) ORDER BY num DESC LIMIT 1", (num,)
        )
        change = self.rows(
            "SELECT id, at FROM cashew_journal WHERE id <= coalesce(?, 1 << 62) ORDER BY id DESC LIMIT 1", (entry,)
        )
        return (*(memory[0] if memory else (0, None)), *(change[0] if change else (0, None)))

    def rows(self, sql: str, arguments: Arguments = ()) -> list[Any]:
        with self.held():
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
        with self.held():
            self.rows(sql, arguments)
            return self.connection.changes()

    def run_many(self, sql: str, rows: Iterable[Arguments]) -> int:
        with self.held():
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
        with self.held():
            if self._connection is not None and self._connection.in_transaction:
                yield
                return
            self.run(begin)
            try:
                yield
                self.run("COMMIT")
            except BaseException:
                self.rollbacks += begin != "BEGIN"
                if self._connection is not None and self._connection.in_transaction:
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
        with self.held():
            if self._connection is not None and self._connection.in_transaction:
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
