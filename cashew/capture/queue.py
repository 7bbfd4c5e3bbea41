"""The sessions and turns that wait to be learned. The hook writes here, so imports are few."""

from __future__ import annotations

import os
import time

from cashew import paths
from cashew.job_folder import WAITING, JobFolder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any


def folder(env: Mapping[str, str]) -> str:
    return paths.home(env, "queue")


def put(env: Mapping[str, str], flags: Mapping[str, Any], replacing: str | None = None, **job: Any) -> str:
    """Queue a job, with what decides its brain and settings, but never a key."""
    ours = {k: v for k, v in env.items() if k.startswith("CASHEW_") and not k.endswith(("KEY", "_TOKEN", "SECRET"))}
    caller = {"env": ours, "cwd": os.getcwd(), **flags}
    paths.make_private_folder(folder(env))
    return JobFolder(folder(env)).put(
        {"caller": caller, "queued_ms": time.time_ns() // 1_000_000, **job}, replacing=replacing
    )


def waiting(env: Mapping[str, str], suffix: str = WAITING) -> list[str]:
    """Oldest first. Jobs that have failed too often end in ".failed"."""
    return JobFolder(folder(env)).waiting(suffix)
