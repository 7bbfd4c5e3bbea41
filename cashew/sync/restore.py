"""Going back to a backup, without bringing back what has been purged since."""

import glob
import json
import logging
import shutil
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from cashew.errors import BadInput, Damaged, NoBrain, NotABrain, NotFound
from cashew.records import View, utc_now
from cashew.store import Store, backups
from cashew.store.migrations import is_brain
from cashew.sync.export import memory_records

log = logging.getLogger("cashew")


def restore_backup(path: Path, backup: Path | None, folder: Path | None) -> tuple[Path, Path | None, list[str]]:
    """Returns the backup, where the replaced content is kept, and the purges that must be merged in again."""
    routine = [file for file, _, label in backups.existing(path, folder) if not label]
    if backup is None and not routine:
        raise NotFound(
            f"There is no backup in {backups.folder_for(path, folder)}. Name one: `cashew restore FILE`."
        )
    backup = backup or routine[-1]
    if not is_brain(backup) or backup.resolve() == path.resolve():
        raise BadInput(f"{backup} is not a backup that this release can read. `cashew backup --stats` lists them.")
    kept = backups.restore(path, backup, folder, utc_now())
    return backup, kept, _purges(kept) if kept else []


def _purges(replaced: Path) -> list[str]:
    """What was purged, as lines of an export. It is read from a copy, since that may need upgrading."""
    try:
        with (
            TemporaryDirectory(dir=replaced.parent) as folder,
            closing(Store.open(_copied(replaced, folder), create=False)) as store,
        ):
            purged = [
                m for page in store.memories.pages(View(states=("forgotten",))) for m in page if not m.content
            ]
            return [json.dumps(record) for record in memory_records(store, purged)]
    except (Damaged, NotABrain, NoBrain):
        log.warning(
            "The damaged brain no longer tells what was purged from it. Anything purged since this backup was "
            "made is back: purge it again."
        )
        return []


def _copied(path: Path, folder: str) -> Path:
    for file in path.parent.glob(f"{glob.escape(path.name)}*"):  # a damaged brain is set aside with its WAL
        shutil.copy(file, folder)
    return Path(folder, path.name)
