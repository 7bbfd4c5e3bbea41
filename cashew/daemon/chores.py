"""Work that the daemon hands to a child process at low priority, one at a time, so that no hook waits for it."""

import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from cashew.brain import Brain
from cashew.config import Caller
from cashew.space import VECTORS_DUE

RETRY_SECONDS = 600  # after a chore has failed


def _due(brain: Brain) -> Iterator[tuple[str, ...]]:
    """The `cashew` commands that a brain is waiting for."""
    if brain.store.db.meta(VECTORS_DUE):
        yield "embed", "--background"


class Chores:
    def __init__(self) -> None:
        self._waiting: dict[tuple[Path, tuple[str, ...]], Caller] = {}
        self._not_before: dict[tuple[Path, tuple[str, ...]], float] = {}
        self._running: tuple[tuple[Path, tuple[str, ...]], subprocess.Popen[bytes]] | None = None

    def look_at(self, brain: Brain, caller: Caller) -> None:
        for command in () if brain.store.db.read_only else _due(brain):
            if time.monotonic() >= self._not_before.get((brain.path, command), 0):
                self._waiting[brain.path, command] = caller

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
