"""Where a session took place. Its file, `tmp/PROJECT/chats/session-….jsonl`, holds only a hash of that."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from cashew.clients.gemini.log import Log, spoken
from cashew.text.fields import mapping, objects, string

MAX_PATH = 4096
_LISTED = re.compile(r"^[ \t]*- (/.*)$", re.M)  # the workspace's folders, in the opening message


def _mentioned(file: Path, log: Log) -> Iterator[str]:
    """Paths that may be in the folder: those that the session names, and those that Gemini knows."""
    for message in log.messages.values():
        yield from _LISTED.findall(spoken(message.get("content")))
        for call in objects(message.get("toolCalls")):
            yield from (string(value) for key, value in mapping(call.get("args")).items() if "path" in key)
    for name in ("projects.json", "trustedFolders.json"):
        with suppress(OSError, ValueError, IndexError):
            known = mapping(json.loads((file.parents[3] / name).read_bytes()))
            yield from map(string, mapping(known.get("projects", known)))


def folder_of(file: Path, log: Log) -> str:
    """Empty if it cannot be told."""
    with suppress(OSError, ValueError):
        if marked := (file.parent.parent / ".project_root").read_text("utf-8").strip():
            return marked
    for path in (Path(text) for text in _mentioned(file, log) if len(text) <= MAX_PATH):
        for folder in map(str, (path, *path.parents)):
            if sha256(folder.encode()).hexdigest() == log.about.get("projectHash"):
                return folder
    return ""
