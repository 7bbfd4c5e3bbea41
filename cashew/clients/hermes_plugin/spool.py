"""Writes on their way to Cashew: a file each, a bounded queue of their names, and one worker thread.

A write is on disk before its caller goes on, and its file goes only once Cashew has it. The queue merely wakes
the worker, so nothing depends on there being room in it.
"""

import fcntl
import json
import logging
import os
import queue
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from .backend import Refused
from .settings import write_privately

try:
    from .redaction import scrub  # type: ignore[import-untyped]  # the copy that `cashew install hermes` makes
except ImportError:
    from cashew.text.secrets import scrub

log = logging.getLogger(__name__)
QUEUE_SIZE = 16
RETRY_SECONDS = (0.5, 1, 2, 5, 15, 60)
_TEXTS = ("user", "assistant", "new", "old")
_STOP = None  # the sentinel


@contextmanager
def _held(path: Path) -> Iterator[IO[bytes]]:
    """Raises BlockingIOError if the worker, or another agent of this profile, has the file."""
    with path.open("rb") as file:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield file


class Spool:
    def __init__(self, folder: Path, deliver: Callable[[dict[str, Any], threading.Event], None]) -> None:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        self.folder, self._deliver = folder, deliver
        self._scrubbed: set[Path] = set()
        self._queue: queue.Queue[Path | None] = queue.Queue(QUEUE_SIZE)
        self._closing, self._abandon = threading.Event(), threading.Event()
        self._worker = threading.Thread(target=self._work, name="cashew-sync", daemon=False)
        self._worker.start()
        # Python joins non-daemon threads before it runs exit handlers, so `close` may never be called in time.
        threading.Thread(target=self._watch_for_exit, name="cashew-exit", daemon=True).start()

    def put(self, job: dict[str, Any]) -> None:
        path = self.folder / f"{time.time_ns()}-{os.urandom(3).hex()}.json"
        write_privately(path, json.dumps(job), flush=False)  # safe from our own death; `close` covers the machine's
        self._wake(path)

    def _wake(self, item: Path | None) -> None:
        try:
            self._queue.put_nowait(item)
        except queue.Full:
            log.debug("The queue is full; the worker will find the rest on disk")

    def waiting(self) -> list[Path]:
        return sorted(self.folder.glob("*.json"))

    def _watch_for_exit(self) -> None:
        while not self._closing.wait(0.2):
            if not threading.main_thread().is_alive():
                self._closing.set()
                self._abandon.set()
                self._wake(_STOP)

    def _work(self) -> None:
        failures = 0
        while True:
            closing = self._closing.is_set()
            failures = 0 if self._drain() else failures + 1
            if closing or self._abandon.is_set():
                return
            try:
                if failures:
                    self._closing.wait(RETRY_SECONDS[min(failures, len(RETRY_SECONDS)) - 1])
                elif self._queue.get(timeout=RETRY_SECONDS[-1]) is _STOP:
                    self._closing.set()
                while True:
                    self._queue.get_nowait()
            except queue.Empty:
                continue

    def _scrub(self) -> None:
        """Take secrets out of what waits. `put` has no time for that."""
        waiting = set(self.waiting())
        for path in waiting - self._scrubbed:
            try:
                with _held(path) as file:
                    job = dict(json.load(file))
                    clean = job | {key: scrub(job[key]) for key in _TEXTS if isinstance(job.get(key), str)}
                    if clean != job and path.exists():
                        write_privately(path, json.dumps(clean))
            except (OSError, ValueError, TypeError):  # it is being delivered, or delivery will report it
                waiting.remove(path)
        self._scrubbed = waiting

    def _drain(self) -> bool:
        """Deliver what is on disk, whoever left it there. False if something has to wait."""
        complete = True
        self._scrub()
        for path in self.waiting():
            if self._abandon.is_set():
                return False
            try:
                with _held(path) as file:
                    if path.exists():
                        self._deliver(json.load(file), self._abandon)
                        path.unlink()
            except (FileNotFoundError, BlockingIOError):
                continue
            except Exception as error:  # noqa: BLE001 - the plugin boundary
                log.warning("Cashew has not stored a turn yet; it stays in %s: %s", self.folder, error)
                complete = False
                if not isinstance(error, Refused | ValueError):
                    break
        return complete

    def close(self, timeout: float) -> None:
        self._scrub()
        for path in self.waiting():
            try:
                with path.open("rb") as file:
                    os.fsync(file.fileno())
            except FileNotFoundError:
                continue
        self._closing.set()
        self._wake(_STOP)
        self._worker.join(timeout)
        self._abandon.set()
        if self._worker.is_alive():
            log.warning(
                "Cashew was still storing turns after %g s; the rest wait in %s for the next start",
                timeout,
                self.folder,
            )
