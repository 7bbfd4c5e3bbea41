"""Going back to a backup, without bringing back what has been purged or made private since."""

import glob
import json
import logging
import shutil
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from cashew.config import Settings
from cashew.errors import BadInput, Damaged, NoBrain, NotABrain, NotFound
from cashew.privacy import guarded
from cashew.records import EVERYTHING, MANUAL, utc_now
from cashew.store import Store, backups
from cashew.store.holds import ERASED
from cashew.store.migrations import is_brain
from cashew.sync.export import memory_records

log = logging.getLogger("cashew")


def restore_backup(
    path: Path, backup: Path | None, folder: Path | None, settings: Settings
) -> tuple[Path, Path | None, list[str]]:
    """Returns the backup, where the replaced content is kept, and the records that must be merged in again."""
    routine = [file for file, _, label in backups.existing(path, folder) if not label]
    if backup is None and not routine:
        raise NotFound(
            f"There is no backup in {backups.folder_for(path, folder)}. Name one: `cashew restore FILE`."
        )
    backup = backup or routine[-1]
    if not is_brain(backup) or backup.resolve() == path.resolve():
        raise BadInput(f"{backup} is not a backup that this release can read. `cashew backup --stats` lists them.")
    kept = backups.restore(path, backup, folder, utc_now())
    return backup, kept, _hidden(kept, settings) if kept else []


def _hidden(replaced: Path, settings: Settings) -> list[str]:
    """What was purged or private, as lines of an export. It is read from a copy, since that may need upgrading."""
    try:
        with (
            TemporaryDirectory(dir=replaced.parent) as folder,
            closing(Store.open(_copied(replaced, folder), create=False)) as store,
        ):
            hidden = [
                m
                for page in store.memories.pages(EVERYTHING)
                for m in page
                if (m.state == "forgotten" and not m.content) or guarded(m.tags, settings)
            ]
            cut = store.holds.by((memory.id for memory in hidden), ERASED)
            hidden += store.memories.many(
                {hold.memory for hold in cut} - {m.id for m in hidden}, EVERYTHING
            ).values()
            return [json.dumps(record) for record in memory_records(store, hidden, EVERYTHING)]
    except (Damaged, NotABrain, NoBrain):
        log.warning(
            "The damaged brain no longer tells what was purged or made private. Anything purged or tagged since "
            "this backup was made is back: hide it again."
        )
        return []


def _copied(path: Path, folder: str) -> Path:
    for file in path.parent.glob(f"{glob.escape(path.name)}*"):  # a damaged brain is set aside with its WAL
        shutil.copy(file, folder)
    return Path(folder, path.name)


def still_needed(store: Store, lines: list[str]) -> list[str]:
    """Those that hide something in the restored brain, or in a source that may be read into it again."""

    def matters(record: dict[str, Any]) -> bool:
        is_read = any(source["kind"] != MANUAL.kind for source in record["sources"])
        return is_read or not record["content"] or bool(store.memories.field(record["id"], "1"))

    return [line for line in lines if matters(json.loads(line))]
