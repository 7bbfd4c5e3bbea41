"""Recording each act of the user with all that it changed, and taking it back."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from cashew.config import Settings
from cashew.curate import forgetting
from cashew.errors import BadInput, NotFound
from cashew.records import EVERYTHING, Memory
from cashew.store import Store, upkeep
from cashew.store.acts import Act, RowChange
from cashew.store.recording import NODES, put_back, record
from cashew.text import traits
from cashew.write import private

_INDEXED = {"content", "context", "heading", "ref"}


@contextmanager
def recorded(store: Store, kind: str, targets: list[str], now: datetime) -> Iterator[None]:
    """All or nothing, and one record. An act inside another is a part of that one."""
    with store.writing():
        if store.acts.open is not None:
            store.acts.open += targets
            yield
            return
        store.acts.open = list(targets)
        try:
            with record(store.db) as changes:
                yield
            if changes:
                store.acts.add(kind, store.acts.open, changes, now)
        finally:
            store.acts.open = None


def columns_before(changes: list[RowChange]) -> dict[str, dict[str, Any]]:
    """For each memory that changed, the earliest values of the columns that did."""
    found: dict[str, dict[str, Any]] = {}
    for change in reversed(changes):
        if change.table == NODES and change.old:
            found.setdefault(change.key["id"], {}).update(change.old)
    return found


def _chosen(store: Store, act_id: int | None) -> tuple[Act, list[Act]]:
    """An act, and those that came after it."""
    acts = store.acts.since(act_id or 0, -1 if act_id else 200)
    act = next((act for act in acts if (act.id == act_id if act_id else act.state != "undone")), None)
    if act is None or act.state == "undone":
        raise NotFound("There is no such act left to undo. `cashew undo --list` shows them.")
    if act.state == "final":
        raise BadInput(
            f"Act {act.id} ({act.kind}) cannot be undone, since it erased text or its record has been cleared. "
            "`cashew undo --list` shows the others."
        )
    return act, [other for other in acts if other.id > act.id]


def undo(store: Store, act_id: int | None, settings: Settings, now: datetime) -> tuple[Act, list[str]]:
    """Put all back as it was, or nothing if some of it has changed again. Returns the act and its memories."""
    with store.writing():
        act, later = _chosen(store, act_id)
        changes = store.acts.changes(act.id)
        if (
            any(change.table == "cashew_cycles" for change in changes)
            and store.journal.newest_cycle() != act.last_cycle
        ):
            raise BadInput("The brain has slept again since, so nothing was undone.")
        added = [change.key["id"] for change in changes if change.table == NODES and not change.old]
        changed = {id_: old for id_, old in columns_before(changes).items() if id_ not in added}
        left = store.memories.many(changed, EVERYTHING)
        last_acts = {id_: store.memories.next_time(id_, now) for id_ in left}
        store.acts.mark_undone(act.id)
        put_back(store.db, changes)
        _remove(store, added, now)
        for memory in store.memories.many(changed, EVERYTHING).values():
            if _INDEXED & changed[memory.id].keys():
                upkeep.rewrite(store, memory.id, context=memory.context)
            if memory.id not in left:
                store.keywords.add_entities(memory.num, traits.entities(memory.content))
            elif store.sync.started:
                _date_anew(
                    store, left[memory.id], memory, last_acts[memory.id], now, "edited_at" in changed[memory.id]
                )
            store.journal.note(memory.id, "undone", f"the user took back act {act.id}", now)
        for change in changes:
            if change.table == "cashew_mentions" and change.old and change.new and change.memory:
                store.memories.reindex(change.memory)
            elif change.table == "cashew_withdrawals" and change.new and store.sync.started:
                store.sources.apply_withdrawals(change.new["node_id"], [_stated_again(change.new, now)])
        _hide_again(store, later, settings, now)
        store.index.graph_changed()
    return act, [*changed, *added]


def _stated_again(withdrawal: dict[str, Any], now: datetime) -> tuple[str, str, float, float]:
    return withdrawal["locator"], withdrawal["item"], withdrawal["at"], max(now.timestamp(), withdrawal["at"] + 1)


def _remove(store: Store, ids: list[str], now: datetime) -> None:
    """What an act added. Other brains may have it already, and then they must hear that it is gone."""
    for id_ in ids:
        if store.sync.started:
            store.memories.set_state(id_, "forgotten", "the act that added it was undone", now)
        else:
            upkeep.delete(store, id_)


def _hide_again(store: Store, later: list[Act], settings: Settings, now: datetime) -> None:
    """What has been hidden since may have its words in a memory that the undo has just uncovered."""
    targets = [id_ for act in later if act.state != "undone" for id_ in act.targets]
    memories = store.memories.many(targets, EVERYTHING)
    private.keep_private(store, memories, settings, now)
    for memory in memories.values():
        if memory.state == "forgotten" and memory.content:
            forgetting.forget(store, memory, now)


def _date_anew(store: Store, left: Memory, back: Memory, at: float, now: datetime, was_edited: bool) -> None:
    """Other brains may have heard of the change, and among them the later act wins. So the undo must be one."""
    times: dict[str, Any] = {}
    if back.state == "forgotten" and left.state != "forgotten":
        times["state_at"] = at
    elif left.state == "forgotten" != back.state or back.state == "live" != left.state or left.done > back.done:
        times["restored_at"] = at
    if back.done and (times or not left.done):
        times["closed_at"] = at + 1
    if left.project != back.project:
        times["scoped_at"] = at
    if left.permanent != back.permanent:
        times["pinned_at"] = at
    if was_edited:
        times["edited_at"] = at
    if times:
        store.memories.update(back.id, **times)
    store.memories.tagged_now(back.id, set(back.tags) - set(left.tags), now)
    store.memories.tagged_now(back.id, set(left.tags) - set(back.tags), now, removed=True)
