"""Work that is safely on disk and waits to be learned: a file a job. The hook writes here, so imports are few."""

from __future__ import annotations

import json
import os
import time

from cashew import paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any


def folder(env: Mapping[str, str]) -> str:
    return paths.home(env, "queue")


def put(env: Mapping[str, str], flags: Mapping[str, Any], replacing: str | None = None, **job: Any) -> str:
    """Queue a job, with what decides its brain and settings, but never a key."""
    ours = {k: v for k, v in env.items() if k.startswith("CASHEW_") and not k.endswith(("KEY", "_TOKEN", "SECRET"))}
    path = replacing or os.path.join(folder(env), f"{time.time_ns()}-{os.urandom(4).hex()}.json")
    paths.write_atomically(path, json.dumps({"caller": {"env": ours, "cwd": os.getcwd(), **flags}, **job}))
    return path


def waiting(env: Mapping[str, str], suffix: str = ".json") -> list[str]:
    """Oldest first. Jobs that have failed too often end in ".failed"."""
    names = sorted(os.listdir(folder(env))) if os.path.isdir(folder(env)) else []
    return [os.path.join(folder(env), name) for name in names if name.endswith(suffix)]
