"""The routes that write. Each makes one act, which can be undone."""

from collections.abc import Callable
from typing import Any

from cashew.brain import Brain
from cashew.capture.importing import take_back
from cashew.curate.acts import columns_before
from cashew.dashboard.request import Asked
from cashew.errors import BadInput
from cashew.records import PRIVATE, Memory
from cashew.store.acts import RowChange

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
        "stop": lambda id_: brain.set_triggers(brain.accept(id_).id, stop=True),
    }
    if name not in actions:
        raise BadInput(f"There is no action {name!r}. Use move, or one of: {', '.join(actions)}.")
    return actions[name]


def one(asked: Asked) -> Any:
    brain, seen = asked.brain, asked.brain.get(asked.given["id"], asked.any_state)
    if asked.given["action"] != "edit":
        return _action(asked)(seen.id)
    if seen.state == "superseded" and asked.given.get("was") == "live":
        raise BadInput(
            "It has been corrected since you opened it, so nothing was saved. Look at its history first."
        )
    return brain.edit(seen.id, asked.given["text"].strip())


def many(asked: Asked) -> Any:
    brain, ids = asked.brain, asked.given["ids"]
    if not isinstance(ids, list) or not 0 < len(ids) <= MAX_SELECTED:
        raise BadInput(f"Give a list of 1 to {MAX_SELECTED:,} ids.")
    chosen, action = dict.fromkeys(brain.get(id_, asked.any_state).id for id_ in ids), _action(asked)
    before = last_act(brain)
    with brain.act(asked.given["action"]):
        for id_ in chosen:
            action(id_)
    changes = brain.store.acts.changes(last_act(brain)) if last_act(brain) != before else []
    return {"changed": len(chosen), "reached": _reached(asked, changes, set(chosen))}


def forget_session(asked: Asked) -> Any:
    return {"changed": asked.brain.forget_session(asked.brain.session(asked.given["id"], asked.view).card.id)}


def restore_session(asked: Asked) -> Any:
    return {"changed": asked.brain.restore_session(asked.brain.session(asked.given["id"], asked.any_state).card.id)}


def settle(asked: Asked) -> None:
    winner, loser = (asked.brain.get(asked.given[side], asked.view).id for side in ("winner", "loser"))
    asked.brain.settle(winner, loser, keep_both=bool(asked.given.get("both")))


def undo_sleep(asked: Asked) -> int:
    return asked.brain.undo_sleep(int(asked.given["cycle"]))


def revert(asked: Asked) -> Any:
    return {"changed": len(asked.brain.undo(int(asked.given["token"]))[1])}


def last_act(brain: Brain) -> int:
    return next((act.id for act in brain.store.acts.since(0, 1)), 0)


def _reached(asked: Asked, changes: list[RowChange], chosen: set[str]) -> int:
    """How many others went with the chosen ones, of those that the page could see before."""
    before = {
        id_: old
        for id_, old in columns_before(changes).items()
        if old.keys() & {"state", "tags", "project", "content"}
    }
    count = 0
    for id_ in before.keys() - chosen:
        tags = (before[id_]["tags"] or "").split(",") if "tags" in before[id_] else asked.brain.get(id_).tags
        count += PRIVATE not in tags or not asked.view.exclude_tags
    return count


def take_back_import(asked: Asked) -> Any:
    """The count leaves out what the page may not see."""
    brain = asked.brain
    count = brain.store.catalogue.only_from(asked.view, asked.given["root"])
    with brain.act("take back", asked.given["root"]):
        take_back(brain.writer(), asked.given["root"])
    return {"retired": count}
