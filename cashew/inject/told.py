"""What an agent's own instruction files already tell the model, and need not be injected."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path

from cashew.records import Memory
from cashew.text.words import canonical

MAX_BYTES = 200_000
INDEX_LINES = 200  # Claude Code loads only so much of its MEMORY.md
IMPORT_HOPS = 4
_IMPORT = re.compile(r"(?:^|\s)@([\w~./][^\s`]*\w)")


@lru_cache(maxsize=256)
def _read(path: str, stamp: int) -> tuple[str, list[str]]:
    """A file's words, and the files that it names with `@`."""
    with open(path, "rb") as file:
        text = file.read(MAX_BYTES).decode("utf-8", "replace")
    lines = text.split("\n")[: INDEX_LINES if path.endswith("/MEMORY.md") else None]
    named = _IMPORT.findall(re.sub(r"```.*?```|`[^`\n]*`", "", text, flags=re.S))
    imports = [os.path.join(os.path.dirname(path), os.path.expanduser(name)) for name in named]
    return f" {' '.join(canonical(line.lstrip('-*#> ')) for line in lines if line.strip())} ", imports


def _loaded(place: str, hops: int) -> Iterator[str]:
    if os.path.isdir(place) and hops == IMPORT_HOPS:
        for file in Path(place).rglob("*.md"):
            yield from _loaded(str(file), 0)
    elif os.path.isfile(place) and os.access(place, os.R_OK):
        words, imports = _read(place, os.stat(place).st_mtime_ns)
        yield words
        is_codex_file = os.path.basename(place).startswith("AGENTS") and hops == IMPORT_HOPS  # it has no imports
        for path in imports if hops and not is_codex_file else []:
            yield from _loaded(path, hops - 1)


def not_told(memories: Sequence[Memory], places: Sequence[str]) -> list[Memory]:
    """Those whose words none of these files has."""
    texts = [words for place in places for words in _loaded(place, IMPORT_HOPS)]

    def is_in(text: str, words: str) -> bool:
        at = text.find(f" {words} ")
        return at >= 0 and not text[:at].endswith((" not", " never"))

    def spelled(memory: Memory) -> str:
        return " ".join(canonical(line.lstrip("-*#> ")) for line in memory.content.split("\n") if line.strip())

    return [memory for memory in memories if not any(is_in(text, spelled(memory)) for text in texts)]
