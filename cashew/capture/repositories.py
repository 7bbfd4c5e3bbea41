"""The checkouts whose commit messages are read unasked: those of projects that the user has worked in."""

import os

from cashew import repository
from cashew.capture.consent import captures
from cashew.config import Settings
from cashew.store import Store

READ_AT = "commits"  # for each checkout, its stamp when it was last read
NEVER = "never"  # in place of a stamp, once the user has taken that import back


def due(store: Store, settings: Settings) -> list[str]:
    """Those with new commits."""
    if not (settings.capture.commits and settings.capture.episodes):
        return []
    read, found = store.sources.remembered(READ_AT), []
    for folder in (row.folder for row in store.projects.folders() if row.first_commit):
        checkout = repository.locate(folder) if os.path.exists(f"{folder}/.git") else None
        if (
            checkout
            and captures(settings, folder)
            and read.get(folder) not in (NEVER, repository.head_stamp(checkout))
        ):
            found.append(folder)
    return found


def note_read(store: Store, folder: str) -> None:
    if checkout := repository.locate(folder):
        store.sources.remember(READ_AT, checkout.folder, repository.head_stamp(checkout))
