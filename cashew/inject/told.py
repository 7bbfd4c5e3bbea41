"""What an agent's own instruction files already tell the model, and need not be injected."""

import os
from collections.abc import Sequence
from functools import lru_cache

from cashew.records import Memory
from cashew.text.words import canonical

MAX_BYTES = 200_000


@lru_cache(maxsize=64)
def _words_in(path: str, stamp: int) -> str:
    with open(path, "rb") as file:
        lines = file.read(MAX_BYTES).decode("utf-8", "replace").split("\n")
    return f" {' '.join(canonical(line.lstrip('-*#> ')) for line in lines if line.strip())} "


def is_told(memory: Memory, places: Sequence[str]) -> bool:
    """Whether it was imported from one of these files or folders, or one of the files has its words."""
    for place in places:
        if f"{memory.source}/".startswith(os.path.realpath(place) + "/"):
            return True
        if os.path.isfile(place) and os.access(place, os.R_OK):
            text, words = _words_in(place, os.stat(place).st_mtime_ns), canonical(memory.content)
            at = text.find(f" {words} ")
            if at >= 0 and not text[:at].endswith((" not", " never")):
                return True
    return False
