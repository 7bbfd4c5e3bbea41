"""Going back to a backup, without bringing back what has been purged since."""

import logging
from contextlib import closing
from pathlib import Path

from cashew.errors import BadInput, NotFound
from cashew.learn.control import purge
from cashew.records import utc_now
from cashew.store import Store, backups, upkeep
from cashew.store.migrations import is_brain

log = logging.getLogger("cashew")


def restore_backup(path: Path, backup: Path | None, folder: Path | None) -> tuple[Path, Path | None]:
    routine = [file for file, _, label in backups.existing(path, folder) if not label]
    if backup is None and not routine:
        raise NotFound(
            f"There is no backup in {backups.folder_for(path, folder)}. Name one: `cashew restore FILE`."
        )
    backup = backup or routine[-1]
    if not is_brain(backup) or backup.resolve() == path.resolve():
        raise BadInput(f"{backup} is not a backup that this release can read. `cashew backup --stats` lists them.")
    kept = backups.restore(path, backup, folder, utc_now())
    erased = upkeep.purged_in(kept) if kept else []
    if erased is None:
        log.warning(
            "The damaged brain no longer tells what was purged from it. Anything purged since this backup was "
            "made is back: purge it again."
        )
    elif erased:
        with closing(Store.open(path, create=False, backups=folder)) as store:
            for memory in map(store.memories.get, store.memories.matching(erased).values()):
                if memory.content:
                    purge(store, memory, folder, utc_now())
    return backup, kept
