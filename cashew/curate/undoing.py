"""Taking back a recorded change of the user's, with all that it reached."""

from datetime import datetime
from typing import Any

from cashew.config import Settings
from cashew.errors import BadInput
from cashew.records import EVERYTHING, Memory
from cashew.store import Store, upkeep
from cashew.store.recording import Recording, done_since, put_back
from cashew.text import traits
from cashew.write import hiding

_INDEXED = {"content", "context", "heading", "ref"}


def undo(store: Store, recording: Recording, settings: Settings, now: datetime) -> int:
    """Returns how many memories it put back."""
    with store.writing():
        later, changed = done_since(store.db, recording), recording.memories()
        if any(action == "purged" for _, action, _ in later):  # the recording may hold the purged words
            raise BadInput("A memory has been purged since, so nothing was undone. Change these one by one.")
        left = store.memories.many(changed, EVERYTHING)
        last_acts = {id_: store.memories.next_time(id_, now) for id_ in left}
        put_back(store.db, recording)
        for memory in store.memories.many(changed, EVERYTHING).values():
            if _INDEXED & changed[memory.id].keys():
                upkeep.rewrite(store, memory.id, context=memory.context)
            if memory.id in left and store.sync.started:
                _date_anew(store, left[memory.id], memory, last_acts[memory.id], now)
            store.journal.note(memory.id, "undone", "the user took back the last change", now)
        for memory in store.memories.many(recording.deleted(), EVERYTHING).values():
            store.keywords.add_entities(memory.num, traits.entities(memory.content))
        for id_ in recording.described:
            store.memories.reindex(id_)
        _hide_again(store, later, settings, now)
        store.index.graph_changed()
    return len(changed)


def _hide_again(store: Store, later: list[tuple[str, str, str]], settings: Settings, now: datetime) -> None:
    """What has been hidden since may have its words in a memory that the undo has just uncovered."""
    memories = store.memories.many((id_ for id_, _, _ in later), EVERYTHING)
    for id_, action, reason in later:
        if id_ in memories and action == "tagged" and "inherited" not in reason:
            hiding.keep_private(store, id_, settings, now)
        elif id_ in memories and reason == "by the user" and action == memories[id_].state == "forgotten":
            hiding.forget(store, memories[id_], now)


def _date_anew(store: Store, left: Memory, back: Memory, at: float, now: datetime) -> None:
    """Other brains may have heard of the change, and among them the later act wins. So the undo must be one."""
    times: dict[str, Any] = {}
    if back.state == "forgotten" and left.state != "forgotten":
        times["state_at"] = at
    elif left.state == "forgotten" != back.state or back.state == "live" != left.state or left.done > back.done:
        times["vouched_at"] = at
    if back.done and (times or not left.done):
        times["closed_at"] = at + 1
    if left.project != back.project:
        times["scoped_at"] = at
    if left.permanent != back.permanent:
        times["pinned_at"] = at
    if times:
        store.memories.update(back.id, **times)
    store.memories.tagged_now(back.id, set(back.tags) - set(left.tags), now)
    store.memories.tagged_now(back.id, set(left.tags) - set(back.tags), now, removed=True)
