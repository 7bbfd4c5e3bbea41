"""Writes on their way to Cashew: a folder of jobs, and one worker thread that delivers them.

A write is on disk before its caller goes on, and its file goes only once Cashew has it. A bounded queue of paths
merely wakes the worker, so nothing depends on there being room in it.
"""

import logging
import queue
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .backend import Refused
from .shared import JobFolder, scrub, withholds, without_withheld

log = logging.getLogger(__name__)
QUEUE_SIZE = 16
_TEXTS = ("user", "assistant", "new", "old")
FIRST_PAUSE, MAX_PAUSE = 0.5, 60.0  # seconds, after a failure
_STOP = None  # the sentinel


def _without_secrets(job: dict[str, Any]) -> dict[str, Any]:
    if isinstance(job.get("user"), str) and withholds(job["user"]):  # the reply tends to repeat it
        job = job | {"user": without_withheld(job["user"]), "assistant": ""}
    return job | {key: scrub(job[key]) for key in _TEXTS if isinstance(job.get(key), str)}


class Spool:
    def __init__(self, folder: Path, deliver: Callable[[dict[str, Any], threading.Event], None]) -> None:
        self._jobs, self._deliver = JobFolder(folder), deliver
        self._scrubbed: set[str] = set()
        self._queue: queue.Queue[str | None] = queue.Queue(QUEUE_SIZE)
        self._closing, self._abandon = threading.Event(), threading.Event()
        self._worker = threading.Thread(target=self._work, name="cashew-sync", daemon=False)
        self._worker.start()
        # Python joins non-daemon threads before it runs exit handlers, so `close` may never be called in time.
        threading.Thread(target=self._watch_for_exit, name="cashew-exit", daemon=True).start()

    def put(self, job: dict[str, Any]) -> None:
        self._wake(self._jobs.put(job, flush=False))  # a flush would delay the turn, so `close` does it

    def _wake(self, item: str | None) -> None:
        try:
            self._queue.put_nowait(item)
        except queue.Full:
            log.debug("The queue is full; the worker will find the rest on disk")

    def _watch_for_exit(self) -> None:
        while not self._closing.wait(0.2):
            if not threading.main_thread().is_alive():
                self._closing.set()
                self._abandon.set()
                self._wake(_STOP)

    def _work(self) -> None:
        failures, next_retry = 0, time.monotonic()
        while True:
            closing = self._closing.is_set()
            if closing or time.monotonic() >= next_retry:
                self._jobs.retry_failed()  # the cause of a refusal, such as a full disk, may be gone
                next_retry = time.monotonic() + MAX_PAUSE
            failures = 0 if self._drain() else failures + 1
            if closing or self._abandon.is_set():
                return
            try:
                if failures:
                    self._closing.wait(min(FIRST_PAUSE * 2 ** min(failures - 1, 10), MAX_PAUSE))
                elif self._queue.get(timeout=MAX_PAUSE) is _STOP:
                    self._closing.set()
                while True:
                    self._queue.get_nowait()
            except queue.Empty:
                continue

    def _scrub(self) -> None:
        """Take secrets out of what waits. `put` has no time for that."""
        self._scrubbed = {path for path in self._jobs.waiting() if path in self._scrubbed or self._scrub_job(path)}

    def _scrub_job(self, path: str) -> bool:
        """False if the job is being delivered, or cannot be read, which delivery will report."""
        try:
            claim = self._jobs.claim(path)
            if claim is None:
                return False
            with claim:
                job = claim.read()
                if (clean := _without_secrets(job)) != job:
                    claim.rewrite(clean)
        except (OSError, ValueError):
            return False
        return True

    def _drain(self) -> bool:
        """Deliver what is on disk, whoever left it there. False if something has to wait."""
        complete = True
        self._scrub()
        for path in self._jobs.waiting():
            if self._abandon.is_set():
                return False
            try:
                self._attempt(path)
            except Exception as error:  # noqa: BLE001 - the plugin boundary
                log.warning("Cashew has not stored a turn yet; it stays in %s: %s", self._jobs.path, error)
                complete = False
                if not isinstance(error, Refused | ValueError):
                    break  # Cashew is out of reach, so the rest would fail too
        return complete

    def _attempt(self, path: str) -> None:
        """Only a refusal counts against a job: it waits for as long as Cashew is out of reach."""
        claim = self._jobs.claim(path)
        if claim is None:  # another agent of this profile has it
            return
        with claim:
            try:
                self._deliver(claim.read(), self._abandon)
            except (Refused, ValueError):
                claim.fail()
                raise
            claim.done()

    def close(self, timeout: float) -> None:
        self._scrub()
        self._jobs.flush()
        self._closing.set()
        self._wake(_STOP)
        self._worker.join(timeout)
        self._abandon.set()
        if self._worker.is_alive():
            log.warning(
                "Cashew was still storing turns after %g s; the rest wait in %s for the next start",
                timeout,
                self._jobs.path,
            )
