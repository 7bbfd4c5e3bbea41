"""A queue on disk: a folder with one JSON file for each job, named so that the oldest sorts first.

A job's file is removed only when the job is done. A worker claims a job by locking its file, so the claim ends if
the worker dies. The hook imports this module and the Hermes plugin gets a copy of it, so it uses only light parts
of the standard library.
"""

from __future__ import annotations

import fcntl
import json
import os
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import IO, Any

MAX_ATTEMPTS = 5
WAITING = ".json"
FAILED = ".failed"  # added to the name of a job that is set aside


def write_privately(path: str | os.PathLike[str], text: str, *, flush: bool = True) -> None:
    """Replace a file whole, for its owner alone. Without `flush` it survives a crash, but not a power cut."""
    folder, name = os.path.split(path)
    os.makedirs(folder, 0o700, exist_ok=True)
    partial = os.path.join(folder, f".{name}.{os.urandom(4).hex()}")
    try:
        with open(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w", encoding="utf-8") as file:
            file.write(text)
            if flush:
                file.flush()
                os.fsync(file.fileno())
        os.replace(partial, path)
    finally:
        if os.path.exists(partial):
            os.unlink(partial)


class Claim:
    """The sole right to a job, until the `with` block ends or `done`, `fail` or `rewrite` is called."""

    def __init__(self, path: str, file: IO[bytes]) -> None:
        self._path, self._file = path, file
        self._attempts = 0

    def __enter__(self) -> Claim:
        return self

    def __exit__(self, *exception: object) -> None:
        self._file.close()

    def read(self) -> dict[str, Any]:
        """Raises ValueError if the file does not hold a job."""
        self._file.seek(0)
        job = json.load(self._file)
        if not isinstance(job, dict) or not isinstance(job.get("attempts", 0), int):
            raise ValueError("the file does not hold a job")
        self._attempts = job.pop("attempts", 0)
        return job

    def rewrite(self, job: Mapping[str, Any]) -> None:
        write_privately(self._path, json.dumps({**job, "attempts": self._attempts}))

    def done(self) -> None:
        os.unlink(self._path)

    def fail(self) -> None:
        """Count a failed attempt. The job is set aside after MAX_ATTEMPTS, or at once if it cannot be read."""
        try:
            job = self.read()
        except ValueError:
            job = None
        self._attempts += 1
        if job is None or self._attempts >= MAX_ATTEMPTS:
            os.replace(self._path, self._path + FAILED)
        else:
            self.rewrite(job)


class JobFolder:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = os.fspath(path)

    def put(self, job: Mapping[str, Any], *, replacing: str | None = None, flush: bool = True) -> str:
        """Returns the job's path. It takes the place of the job `replacing`, unless a worker has taken that."""
        if replacing and (claim := self.claim(replacing)):
            with claim:
                claim.rewrite(job)
            return replacing
        path = os.path.join(self.path, f"{time.time_ns()}-{os.urandom(4).hex()}{WAITING}")
        write_privately(path, json.dumps(job), flush=flush)
        return path

    def flush(self) -> None:
        """Make the jobs that were put without `flush` safe from a power cut."""
        for path in self.waiting():
            try:
                with open(path, "rb") as file:
                    os.fsync(file.fileno())
            except FileNotFoundError:
                continue

    def waiting(self, suffix: str = WAITING) -> list[str]:
        """The paths of the jobs, oldest first. With FAILED, of those that are set aside."""
        if not os.path.isdir(self.path):
            return []
        return [os.path.join(self.path, name) for name in sorted(os.listdir(self.path)) if name.endswith(suffix)]

    def retry_failed(self) -> None:
        """Give each job that was set aside one more attempt."""
        for path in self.waiting(FAILED):
            try:
                os.replace(path, path.removesuffix(FAILED))
            except FileNotFoundError:  # another worker has just done so
                continue

    def claim(self, path: str, *, wait: bool = False) -> Claim | None:
        """None if the job is gone; and, unless `wait`, if another worker has it."""
        while True:
            try:
                file = open(path, "rb")  # noqa: SIM115 - the claim closes it
            except FileNotFoundError:
                return None
            try:
                fcntl.flock(file, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
                if os.path.samestat(os.fstat(file.fileno()), os.stat(path)):
                    return Claim(path, file)
            except (BlockingIOError, FileNotFoundError):
                file.close()
                return None
            file.close()  # the last holder rewrote the job, so the lock was on a file that is gone
