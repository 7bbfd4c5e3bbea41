"""Which messages of a session belong to which brain.

A session can outlive a switch of workspace, or a time with capture off. What was said before the switch must not be
read into the brain that is in use after it, and no brain can know of the others, so this is kept beside the queue.
It holds no text: a message is a hash, by which it is also recognised in a forked transcript.
"""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from cashew import paths
from cashew.capture import queue
from cashew.clients.database import transcript_exists
from cashew.records import Message, Session
from cashew.text.words import digest

NOWHERE = ""
DEFAULT_INSTALL = "None None None"  # hooks that name no brain, config file or workspace


def _read(file: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(file.read_text("utf-8")))
    except (FileNotFoundError, ValueError, TypeError):
        return {}


class Ledger:
    """Of one transcript and one `install` of the hooks. The caller holds the queue's lock."""

    def __init__(self, env: Mapping[str, str], path: str, install: str) -> None:
        self._folder, self._path, self._install = Path(queue.folder(env), "ledgers"), path, install
        self._file = self._folder / digest(path, install)
        saved = _read(self._file)
        self._owners: dict[str, str] = saved.get("owners", {})
        self.bookmark: str = saved.get("bookmark", "")  # how far messages have been assigned

    def _of_others(self) -> dict[str, str]:
        """A fork begins with another transcript's messages. Ledgers of deleted transcripts are dropped here."""
        owners: dict[str, str] = {}
        for file in self._folder.glob("*"):
            saved = _read(file)
            if transcript_exists(saved.get("path", "")):
                owners |= saved["owners"]
            else:
                file.unlink()
        return owners

    def assign(self, session: Session, offered: Mapping[str, str], brain: str, bookmark: str) -> set[str]:
        """The refs of the messages that are `brain`'s.

        One that is new goes to the brain that it is `offered` to.
        """
        earlier = self._owners or self._of_others()
        keys = {m.ref: digest(self._install, m.ref, m.text)[:16] for m in session.messages if m.ref in offered}
        owners = {key: earlier.get(key, _short(offered[ref])) for ref, key in keys.items()}
        if bookmark != self.bookmark or not owners.items() <= self._owners.items():
            self._owners |= owners
            paths.write_atomically(
                self._file,
                json.dumps(
                    {"path": self._path, "install": self._install, "bookmark": bookmark, "owners": self._owners}
                ),
            )
        return {ref for ref, key in keys.items() if owners[key] == _short(brain)}


def _short(brain: str) -> str:
    return digest(brain)[:8]


def kept_out(env: Mapping[str, str], brain: str) -> Callable[[Message], bool] | None:
    """Tells whether capture gave a prompt to another brain, or to none. None if it never did."""
    owners: dict[str, str] = {}
    for file in Path(queue.folder(env), "ledgers").glob("*"):
        owners |= _read(file).get("owners", {})
    others = {key for key, owner in owners.items() if owner != _short(brain)}
    installs = {
        _read(file).get("install", DEFAULT_INSTALL) for file in Path(queue.folder(env), "ledgers").glob("*")
    }

    def is_kept_out(message: Message) -> bool:
        keys = {digest(install, message.ref, message.text)[:16] for install in installs} & owners.keys()
        return bool(keys) and keys <= others

    return is_kept_out if others else None
