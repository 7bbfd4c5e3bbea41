"""Copies made through SQLite's backup API, which is safe while others write."""

import os
import re
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import apsw

from cashew.errors import Damaged, NotABrain, StorageFailure
from cashew.store.database import Database, explain
from cashew.store.read_only import is_read_only

_STAMP = "%Y-%m-%dT%H-%M-%S"


def folder_for(path: Path, folder: Path | None) -> Path:
    return folder or path.parent / "backups"


def copy(source: Database, target: Database) -> None:
    try:
        with source.held(), target.connection.backup("main", source.connection, "main") as backup:
            backup.step(-1)
    except apsw.Error as error:
        raise explain(error, target.path) from error


def verify(db: Database) -> None:
    verdict = db.value("PRAGMA quick_check(1)")
    if verdict != "ok":
        raise Damaged(f"{db.path} is damaged ({' '.join(verdict.split())}). Run `cashew doctor`.")


def create(db: Database, folder: Path | None, now: datetime, label: str = "") -> Path:
    """A verified copy. It gets its name only once it is whole."""
    stem = f"{db.path.name}.{now.astimezone(UTC):{_STAMP}}"
    partial = folder_for(db.path, folder) / f".{stem}.{os.urandom(4).hex()}.partial"
    try:
        target = Database(partial, create=True)
    except StorageFailure as error:
        raise StorageFailure(
            f"Cannot write a backup in {partial.parent}: {getattr(error.__cause__, 'strerror', error)}. "
            "Name another folder with `cashew config set database.backup_dir FOLDER`."
        ) from error
    try:
        copy(db, target)
        target.run("PRAGMA journal_mode=DELETE")
        verify(target)
        target.close()
        names = (
            partial.with_name(f"{stem}{f'-{n}' if n else ''}{f'.{label}' if label else ''}") for n in range(10_000)
        )
        return partial.rename(next(name for name in names if not name.exists()))
    finally:
        target.close()
        partial.unlink(missing_ok=True)


def existing(path: Path, folder: Path | None) -> list[tuple[Path, datetime, str]]:
    """A brain's backups with their times and labels, oldest first."""
    pattern = re.compile(re.escape(path.name) + r"\.(\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d)(?:-(\d+))?(?:\.([\w-]*\w))?")
    matches = [(m, file) for file in folder_for(path, folder).glob("*") if (m := pattern.fullmatch(file.name))]
    return [
        (file, datetime.strptime(match[1], _STAMP).replace(tzinfo=UTC), match[3] or "")
        for match, file in sorted(matches, key=lambda pair: (pair[0][1], int(pair[0][2] or 0)))
        if not file.name.endswith(("-wal", "-shm", "-journal"))
    ]


def delete_expired(path: Path, folder: Path | None, oldest: datetime) -> list[Path]:
    routine = [(file, time) for file, time, label in existing(path, folder) if not label]
    expired = [file for file, time in routine[:-1] if time < oldest]
    for file in expired:
        file.unlink()
    return expired


def _copy_over(source: Database, target: Database) -> None:
    """SQLite cannot copy into a brain in WAL mode from one with another page size, as older backups have."""
    wanted = target.value("PRAGMA page_size")
    if source.value("PRAGMA page_size") == wanted or target.value("PRAGMA journal_mode") != "wal":
        copy(source, target)
        return
    with (
        TemporaryDirectory(dir=target.path.parent, prefix=".restore-") as folder,
        closing(Database(Path(folder, "copy.db"), create=True)) as converted,
    ):
        copy(source, converted)
        converted.run(f"PRAGMA journal_mode=DELETE; PRAGMA page_size={wanted}; VACUUM")
        copy(converted, target)


def restore(path: Path, backup: Path, folder: Path | None, now: datetime) -> Path | None:
    """Replace a brain's content with a backup's. Returns where what it held before is kept."""
    source, kept = Database(backup, create=False), None
    try:
        verify(source)
        if path.exists() and is_read_only(path):
            raise explain(apsw.ReadOnlyError(), path)
        if path.exists():
            target = Database(path, create=False)
            try:
                kept = create(target, folder, now, "before-restore")
            except (NotABrain, Damaged):  # so it cannot be copied or overwritten through SQLite
                target.close()
                kept = path.with_name(f"{path.name}.{now.astimezone(UTC):{_STAMP}}.damaged")
                for suffix in ("", "-wal", "-shm"):
                    with suppress(FileNotFoundError):
                        os.replace(f"{path}{suffix}", f"{kept}{suffix}")
            finally:
                target.close()
        target = Database(path, create=True)
        try:
            _copy_over(source, target)
            if target.has_table("cashew_meta"):
                target.new_epoch()
        finally:
            target.close()
    finally:
        source.close()
    return kept
