"""Keeping brains on several machines the same through a git remote: read what is new there, then send.

A file is noted as read or sent only afterwards, and merging it twice changes nothing. So a sync can stop anywhere.
"""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from filelock import FileLock

from cashew import paths
from cashew.errors import BadSource, CashewError, SyncFailure
from cashew.records import PRIVATE, Progress
from cashew.store import Store
from cashew.store.database import moment
from cashew.sync import changes
from cashew.sync.changes import Record
from cashew.sync.merge import merge
from cashew.sync.remote import Remote, address_of, folder_of, without_credentials
from cashew.write import private, tags
from cashew.write.writer import Writer

AT_ONCE = 2000  # of more memories, the vectors and links are left to the daemon or the next sleep
TRIES = 8  # while other machines keep pushing first


@dataclass
class Synced:
    remote: str
    sent: int = 0
    received: int = 0
    exposed: list[str] = field(default_factory=list)  # hidden by this sync, but in the remote's history
    erased_there: bool = False  # a rewrite has also removed the old objects from the remote


@dataclass(frozen=True)
class Status:
    remote: str | None
    last_sync: datetime | None
    waiting: int  # memories with changes to send
    failures: int  # in a row
    error: str | None
    exposed: list[str]


def status(store: Store, *, episodes: bool) -> Status:
    address, meta = address_of(store.path), store.db.meta
    with store.reading():
        files = changes.outgoing(store, store.sync.due()[0], episodes=episodes) if store.sync.started else []
        return Status(
            address and without_credentials(address),
            moment(meta("sync_at")) if meta("sync_at") else None,
            len({version[0] for file in files for version in file.versions}),
            meta("sync_failures") or 0,
            meta("sync_error"),
            store.sync.exposed(),
        )


def _hide(writer: Writer, marker: Record) -> str | None:
    store, now = writer.store, writer.clock()
    id_: str = store.memories.matching([marker["fingerprint"]]).get(marker["fingerprint"]) or marker["id"]
    if not store.memories.field(id_, "1"):
        return None
    tags.combine(store, store.memories.get(id_), {PRIVATE: marker["at"]}, writer.settings, now)
    private.keep_private(store, [id_], writer.settings, now)
    return id_


def _note_privacy(last_acts: dict[str, float], record: Record) -> None:
    """By id, when a memory was last made private; or if negative, public."""
    if record["kind"] in ("private", "memory"):
        before = last_acts.get(record["id"], 0.0)
        last_acts[record["id"]] = max(before, record["at"], key=lambda at: (abs(at), at))


def _still_holds(store: Store, record: Record, last_acts: Mapping[str, float]) -> bool:
    """A brain that catches up skips privacy that has been lifted since, and text that has been made private."""
    if record["kind"] == "private":
        return last_acts[record["id"]] > 0
    if record["kind"] == "memory" and record["content"] and last_acts[record["id"]] > 0:
        return bool(store.memories.field(record["id"], "1"))
    return True


def _read_file(writer: Writer, name: str, records: list[Record]) -> list[str]:
    """Returns the ids here of the memories that it holds."""
    store = writer.store
    ids: dict[str, str] = {}
    if memories := [record for record in records if record["kind"] == "memory"]:
        lines = [json.dumps(r) for r in records if r["kind"] != "private"]
        try:
            merge(writer, lambda: lines, ids=ids)
        except BadSource as error:
            raise SyncFailure(f"{name} on the remote cannot be merged. {error}") from error
    with store.writing():
        versions = [changes.version_of(record, ids[record["id"]]) for record in memories]
        for marker in (record for record in records if record["kind"] == "private"):
            if id_ := _hide(writer, marker):
                versions.append(changes.version_of(marker, id_))
        store.sync.add_file(name, versions)
        store.sync.say_again(store.sync.exposed(id_ for id_, _, has_text in versions if has_text))
    return [version[0] for version in versions]


def _receive(writer: Writer, remote: Remote, tip: str, progress: Progress) -> set[str]:
    store = writer.store
    names, known = remote.names(tip), store.sync.files()
    unread = [name for name in names if name not in known or not known <= set(names)]
    last_acts: dict[str, float] = {}
    for name in unread:  # every file is checked before any is merged
        for record in changes.read(name, remote.read(tip, name)):
            _note_privacy(last_acts, record)
    writer.defer, was_empty = len(last_acts) > AT_ONCE, not store.memories.last_num()
    if not known <= set(names):  # its history has been rewritten, or lost
        remote.drop_unused()
        with store.writing():
            store.sync.start_again()
    received: set[str] = set()
    for done, name in enumerate(unread):
        progress("Receiving", done, len(unread))
        records = changes.read(name, remote.read(tip, name))
        received.update(_read_file(writer, name, [r for r in records if _still_holds(store, r, last_acts)]))
    with store.writing():
        store.db.set_meta("sync_tip", tip)
        if was_empty and writer.defer and store.memories.last_num() <= len(received):  # it has nothing to add
            store.sync.clear_due(store.sync.due()[1])
    return received


def _send(writer: Writer, remote: Remote, tip: str, rewrite: bool) -> set[str]:
    store, episodes = writer.store, writer.settings.sync.episodes
    if rewrite or episodes != bool(store.db.meta("sync_episodes")):
        with store.writing():
            store.sync.all_due()
            store.db.set_meta("sync_episodes", episodes)
    with store.reading():
        ids, mark = store.sync.due()
        files = changes.outgoing(store, ids, episodes=episodes, afresh=rewrite)
    if not mark:
        return set()
    first = 0 if rewrite else len(store.sync.files())
    named = {file.name(number): file for number, file in enumerate(files, first)}
    if named or rewrite:
        if tip and not remote.has(tip):
            remote.fetch()
        tip = remote.push(tip, [(name, file.content) for name, file in named.items()], replace=rewrite)
    with store.writing():
        if rewrite:
            store.sync.start_again()
        for name, file in named.items():
            store.sync.add_file(name, file.versions)
        store.sync.clear_due(mark)
        store.db.set_meta("sync_tip", tip)
    return {version[0] for file in files for version in file.versions}


def _exchange(writer: Writer, remote: Remote, rewrite: bool, progress: Progress) -> Synced:
    store, tip = writer.store, remote.tip()
    store.sync.start()
    received: set[str] = set()
    for tries_left in reversed(range(TRIES)):
        if tip != store.db.meta("sync_tip"):
            tip = remote.fetch() if tip else ""
            received |= _receive(writer, remote, tip, progress)
        try:
            sent = _send(writer, remote, tip, rewrite)
            break
        except SyncFailure:
            before, tip = tip, remote.tip()
            if tip == before or not tries_left:
                raise
    if rewrite:
        remote.drop_unused()
    if received:
        writer.embeddings.refresh()
    return Synced(
        without_credentials(remote.address),
        len(sent),
        len(received),
        store.sync.exposed(sent | received),
        rewrite and remote.drop_unused_there(),
    )


def sync(writer: Writer, env: Mapping[str, str], address: str | None, rewrite: bool, progress: Progress) -> Synced:
    """With `address`, that becomes the brain's remote, once it has answered."""
    store = writer.store
    if address and os.path.exists(address):
        address = os.path.abspath(address)
    # A copy of a brain recalls its remote, but syncs by itself only after it has once been told to.
    if not (address := address or address_of(store.path) or store.db.meta("sync_remote")):
        raise SyncFailure("This brain has no remote yet. Give it one with `cashew sync init REMOTE`.")
    remote = Remote(store.path, address, env)
    paths.make_private_folder(folder_of(store.path))
    with FileLock(remote.folder / "lock", mode=0o600):
        if address != address_of(store.path):
            remote.tip()
            remote.save_address()
        try:
            result = _exchange(writer, remote, rewrite, progress)
        except CashewError as error:
            with store.writing():
                store.db.set_meta("sync_failures", (store.db.meta("sync_failures") or 0) + 1)
                store.db.set_meta("sync_error", str(error))
            raise
        noted = {"remote": result.remote, "at": writer.clock().timestamp(), "failures": 0, "error": None}
        with store.db.bookkeeping(30):
            for key, value in noted.items():
                store.db.set_meta(f"sync_{key}", value)
    return result
