"""The routes that write. The last change is kept, in memory only, so that it can be undone."""

import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from cashew.capture.importing import take_back
from cashew.dashboard.request import Asked
from cashew.errors import BadInput, NotFound
from cashew.records import PRIVATE, Memory
from cashew.store.recording import Recording

MAX_SELECTED = 1000


def _action(asked: Asked) -> Callable[[str], Memory]:
    brain, name = asked.brain, asked.given["action"]
    if name == "move":
        if (project := asked.project) is None:
            raise BadInput("Name the project to move to, or global.")
        return lambda id_: brain.move(id_, project)
    actions: dict[str, Callable[[str], Memory]] = {
        "pin": brain.pin,
        "unpin": lambda id_: brain.pin(id_, False),
        "private": lambda id_: brain.retag(id_, add=[PRIVATE]),
        "public": lambda id_: brain.retag(id_, remove=[PRIVATE]),
        "forget": brain.forget,
        "restore": brain.restore,
        "done": brain.done,
        "accept": brain.accept,
    }
    if name not in actions:
        raise BadInput(f"There is no action {name!r}. Use move, or one of: {', '.join(actions)}.")
    return actions[name]


class Changes:
    def __init__(self) -> None:
        self.token: str | None = None  # names the last change, so that no other is undone in its place
        self._last = Recording()

    @contextmanager
    def _undoable(self, asked: Asked) -> Iterator[Recording]:
        with asked.brain.recorded() as recording:
            yield recording
        self.token, self._last = secrets.token_urlsafe(9), recording

    def one(self, asked: Asked) -> Any:
        id_ = asked.brain.get(asked.given["id"], asked.any_state).id
        if asked.given["action"] == "edit":  # the old text stays as its history, which is its way back
            return asked.brain.edit(id_, asked.given["text"].strip())
        with self._undoable(asked):
            return _action(asked)(id_)

    def many(self, asked: Asked) -> Any:
        brain, ids = asked.brain, asked.given["ids"]
        if not isinstance(ids, list) or not 0 < len(ids) <= MAX_SELECTED:
            raise BadInput(f"Give a list of 1 to {MAX_SELECTED:,} ids.")
        with self._undoable(asked) as recording:
            chosen = dict.fromkeys(brain.get(id_, asked.any_state).id for id_ in ids)
            action = _action(asked)
            for id_ in chosen:
                action(id_)
        return {"changed": len(chosen), "reached": _reached(asked, recording, set(chosen))}

    def forget_session(self, asked: Asked) -> Any:
        with self._undoable(asked):
            session = asked.brain.session(asked.given["id"], asked.view).card
            return {"changed": asked.brain.forget_session(session.id)}

    def settle(self, asked: Asked) -> None:
        winner, loser = (asked.brain.get(asked.given[side], asked.view).id for side in ("winner", "loser"))
        with self._undoable(asked):
            asked.brain.settle(winner, loser, keep_both=bool(asked.given.get("both")))

    def undo_sleep(self, asked: Asked) -> int:
        with self._undoable(asked):
            return asked.brain.undo_sleep(int(asked.given["cycle"]))

    def revert(self, asked: Asked) -> Any:
        if not self.token or asked.given["token"] != self.token:
            raise NotFound("That is no longer the last change made here, so nothing was undone.")
        count = asked.brain.undo(self._last)
        self.token, self._last = None, Recording()
        return {"changed": count}


def _reached(asked: Asked, recording: Recording, chosen: set[str]) -> int:
    """How many others went with the chosen ones, of those that the page could see before."""
    before = {id_: old for id_, old in recording.memories().items() if old.keys() & {"state", "tags", "project"}}
    count = 0
    for id_ in before.keys() - chosen:
        tags = (before[id_]["tags"] or "").split(",") if "tags" in before[id_] else asked.brain.get(id_).tags
        count += PRIVATE not in tags or not asked.view.exclude_tags
    return count


def take_back_import(asked: Asked) -> Any:
    """The count leaves out what the page may not see."""
    brain = asked.brain
    before = brain.store.catalogue.page(brain.scoped(asked.view), limit=0).total
    take_back(brain.writer(), asked.given["root"])
    return {"retired": max(before - brain.store.catalogue.page(brain.scoped(asked.view), limit=0).total, 0)}
