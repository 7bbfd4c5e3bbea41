"""Work that the daemon hands to a child process at low priority, one at a time, so that no hook waits for it."""

import logging
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from cashew.brain import Brain
from cashew.capture import repositories
from cashew.config import Caller, load_settings
from cashew.config.schema import Job
from cashew.config.values import duration
from cashew.daemon.brains import Brains
from cashew.errors import CashewError
from cashew.records import View, utc_now
from cashew.search.embeddings import VECTORS_DUE
from cashew.sync.remote import address_of
from cashew.text.dates import day_of

log = logging.getLogger("cashew")
RETRY_SECONDS = 600  # after a chore has failed
ROUND_SECONDS = 300
GRACE = 1.2
EMBED = ("embed", "--background")
Chore = tuple[Path, tuple[str, ...]]  # a brain and a `cashew` command


def _is_overdue(job: Job, last: datetime | None, now: datetime) -> bool:
    """Well past its time. The daemon then runs it, since a schedule misses the hours in which a laptop sleeps."""
    if not job.enabled or job.frequency == "manual":
        return False
    return last is None or abs(now - last) > GRACE * duration(job.frequency)


def _overdue(brain: Brain) -> Iterator[tuple[str, ...]]:
    settings, now = brain.settings, brain.clock()
    if address_of(brain.path):
        synced = brain.store.db.meta("sync_at")
        if _is_overdue(settings.sync, datetime.fromtimestamp(synced, UTC) if synced else None, now):
            yield ("sync",)
    for folder in repositories.due(brain.store, settings):
        yield "ingest", "git", folder, "--no-llm"
    if not brain.store.memories.last_num():
        return
    if settings.capture.llm and brain.store.activity.tokens_on(day_of(now)) < 0.9 * settings.capture.daily_tokens:
        from cashew.learn import passes

        idle = {s.agent for s in passes.unread(brain.store, View()) if s.ended < now - passes.IDLE}
        if any(map(brain.model_for, idle)):
            yield "lessons", "learn"
    backups = [datetime.fromtimestamp(path.stat().st_mtime, UTC) for path in brain.backups()]
    if _is_overdue(settings.backup, max(backups, default=None), now):
        yield ("backup",)
    if _is_overdue(settings.sleep, brain.store.journal.last_started(), now):
        yield "sleep", "--no-llm"


class Chores:
    def __init__(self) -> None:
        self._waiting: dict[Chore, Caller] = {}
        self._not_before: dict[Chore, float] = {}
        self._running: tuple[Chore, subprocess.Popen[bytes]] | None = None
        self._used: dict[Path, Caller] = {}  # the brains that have been used, each with its last caller
        self._next_round = 0.0

    def _add(self, path: Path, command: tuple[str, ...], caller: Caller) -> None:
        is_running = self._running is not None and self._running[0] == (path, command)
        if time.monotonic() >= self._not_before.get((path, command), 0) and (not is_running or command == EMBED):
            self._waiting[path, command] = caller

    def look_at(self, brain: Brain, caller: Caller, *, by_hook: bool) -> None:
        """After a request. Sleep and backups are only for a brain that agents use."""
        if brain.store.db.read_only:
            return
        if by_hook and brain.path not in self._used:
            self._next_round = 0.0
        if by_hook:
            self._used[brain.path] = caller
        if brain.store.db.meta(VECTORS_DUE):
            self._add(brain.path, EMBED, caller)

    def when_idle(self, brains: Brains) -> None:
        if time.monotonic() < self._next_round:
            return
        self._next_round = time.monotonic() + ROUND_SECONDS
        for path, caller in list(self._used.items()):
            try:
                own = replace(caller, db=str(path), workspace=None)
                with brains.use(own, load_settings(own), utc_now, create=False, writing=False) as brain:
                    for command in _overdue(brain):
                        self._add(path, command, caller)
            except (CashewError, OSError) as error:
                log.warning("%s", error)
                del self._used[path]

    def tick(self) -> bool:
        """Start the next chore if none is running. True while one is."""
        if self._running:
            key, child = self._running
            if child.poll() is None:
                return True
            if child.returncode:
                self._not_before[key] = time.monotonic() + RETRY_SECONDS
                self._waiting.pop(key, None)
            self._running = None
        if self._waiting:
            key = next(iter(list(self._waiting)))
            caller = self._waiting.pop(key)
            command = [sys.executable, "-P", "-m", "cashew", "--db", str(key[0]), *key[1]]
            if caller.config:
                command += ["--config", caller.config_path]
            env = {**caller.env, "CASHEW_NO_DAEMON": "1"}
            self._running = (
                key,
                subprocess.Popen(command, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL),
            )
        return self._running is not None

    def stop(self) -> None:
        """Each chore goes on later from where it was stopped."""
        if self._running:
            self._running[1].terminate()
            self._running[1].wait()
