"""Readers. Each turns a path into plain records, and never sees the database or a model."""

import logging
from importlib.metadata import entry_points
from pathlib import Path

from cashew import clients
from cashew.clients import claude_code
from cashew.clients.claude_code import memory_folder
from cashew.errors import BadInput, BadSource
from cashew.ingest import chatgpt, claude_archive, commits, logs, notes, openclaw
from cashew.ingest.reader import Reader

__all__ = ["Reader", "choose_reader", "readers"]
log = logging.getLogger("cashew")


def readers() -> dict[str, Reader]:
    """In the order of detection: other packages' first, plain notes last."""
    found = []
    for entry in entry_points(group="cashew.readers"):
        try:
            reader = entry.load()
            if not isinstance(reader, Reader):
                raise TypeError("it is not a cashew.ingest.Reader")
            found.append(reader)
        except Exception as error:  # noqa: BLE001 - a plugin boundary
            log.warning("The reader %s could not be loaded: %s", entry.value, error)
    built_in = (
        notes.OBSIDIAN,
        claude_archive.READER,
        chatgpt.READER,
        *(logs.client_reader(clients.load(name)) for name in clients.NAMES),
        openclaw.READER,
        commits.READER,
    )
    return {reader.kind: reader for reader in (*found, *built_in, notes.MARKDOWN)}


def choose_reader(path: Path, kind: str | None) -> Reader:
    known = readers()
    if kind and kind not in known:
        raise BadInput(f"There is no source kind {kind!r}. Use one of: {', '.join(known)}.")
    if not path.exists():
        raise BadSource(f"{path} does not exist. Check the path, and that its disk is mounted.")
    if kind:
        return known[kind]
    if memory_folder.within(path):  # it outlives the transcripts beside it
        return known[claude_code.KIND]
    for reader in known.values():
        if reader.owns and path.is_dir() and reader.owns(path):
            return reader
    for reader in known.values():
        if reader.detect(path):
            return reader
    raise BadSource(
        f"Found nothing of a known format in {path}. `cashew ingest --list` shows the formats; "
        "`cashew ingest KIND PATH` says why one does not fit."
    )
