"""What the hooks know of a session: what it has been shown, whether its brief is due, and what was stopped.

It is kept in a file, so that it outlives the daemon. The hook imports this, so only the standard library is used.
"""

from __future__ import annotations

import os
import time

from cashew import paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

KEPT_DAYS = 14
AT_TRIGGER = "at:"  # before the id of a rule, which opens a session and comes once more at its trigger
_BRIEF = "brief:"  # followed by how the session started
_COMPACTED = "compacted:"  # followed by when
_TASK = "task:"  # a prompt has named the session's subject
_GIVEN = "given"
_PROMPT = "prompt"


class _Words:
    """A file to which words are only added, so that hooks may run side by side."""

    def __init__(self, env: Mapping[str, str], session: str, ending: str = "") -> None:
        name = "".join(c if c.isascii() and c.isalnum() else "-" for c in session)[:200]
        self.path = paths.home(env, "sessions", name + ending) if name else ""

    def read(self) -> list[str]:
        if not os.path.exists(self.path):
            return []
        with open(self.path, encoding="utf-8", errors="replace") as lines:
            return lines.read().split()

    def add(self, words: list[str]) -> None:
        if self.path and words:
            paths.make_private_folder(os.path.dirname(self.path))
            with open(self.path, "a", encoding="utf-8") as lines:
                lines.write(" ".join(words) + "\n")


class SessionState:
    def __init__(self, env: Mapping[str, str], session: str, listener: str) -> None:
        """`listener` is a subagent, which has a context of its own but no user of its own."""
        self._env, self._shown, self._stops = env, _Words(env, listener or session), _Words(env, session, ".stops")

    def lose_context(self) -> None:
        if os.path.exists(self._shown.path):
            os.unlink(self._shown.path)

    def begin(self, start: str) -> None:
        """A brief is due from now on. Should it miss the deadline, it comes with the first prompt."""
        if os.path.isdir(folder := paths.home(self._env, "sessions")):
            for entry in os.scandir(folder):
                if entry.stat().st_mtime < time.time() - KEPT_DAYS * 86_400:
                    os.unlink(entry.path)
        self._shown.add([_BRIEF + start, *([f"{_COMPACTED}{time.time()}"] if start == "compact" else [])])

    def compacted_at(self) -> float:
        times = [word.removeprefix(_COMPACTED) for word in self._shown.read() if word.startswith(_COMPACTED)]
        return float(times[-1]) if times else 0.0

    def shown(self) -> tuple[list[str], str | None]:
        """The ids that it has been shown; and if its brief is still due, how it started."""
        words = self._shown.read()
        brief = next((word.removeprefix(_BRIEF) for word in reversed(words) if word.startswith(_BRIEF)), _GIVEN)
        return [
            word for word in words if not word.startswith((_BRIEF, _COMPACTED, _TASK))
        ], None if brief == _GIVEN else brief

    def note_shown(self, ids: list[str], *, with_brief: bool) -> None:
        self._shown.add([*ids, _BRIEF + _GIVEN] if with_brief else ids)

    def has_task(self) -> bool:
        return _TASK in self._shown.read()

    def note_task(self) -> None:
        self._shown.add([_TASK])

    def note_stopped(self, ids: list[str]) -> None:
        self._stops.add(ids)

    def note_prompt(self) -> None:
        if os.path.exists(self._stops.path):
            self._stops.add([_PROMPT])

    def let_through(self) -> list[str]:
        """The rules that stopped a command in the turn before this one, so that the user has answered."""
        turns = " ".join(self._stops.read()).split(_PROMPT)
        return turns[-2].split() if len(turns) > 1 else []
