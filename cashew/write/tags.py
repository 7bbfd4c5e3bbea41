"""When each tag was put on or taken off, so that of two brains' acts the later one wins.

A time is negative for a tag that was taken off.
"""

import json
from collections.abc import Iterable, Mapping
from datetime import datetime

from cashew.config import Settings
from cashew.records import PRIVATE, Memory
from cashew.store import Store
from cashew.write import private

LONG_AGO = 1.0


def all_times(tags: Iterable[str], noted: Mapping[str, float], said_at: float) -> dict[str, float]:
    """A tag that came with the memory has no time noted. The private one counts as new as the memory is."""
    taken_off = {tag: at for tag, at in noted.items() if at < 0}
    return taken_off | {
        tag: abs(noted.get(tag, 0)) or (max(said_at, LONG_AGO) if tag == PRIVATE else LONG_AGO) for tag in tags
    }


def times_of(store: Store, memory: Memory) -> dict[str, float]:
    return all_times(memory.tags, store.memories.tag_times(memory.id), memory.time.timestamp())


def combine(store: Store, memory: Memory, theirs: Mapping[str, float], settings: Settings, now: datetime) -> None:
    ours, noted = times_of(store, memory), store.memories.tag_times(memory.id)
    later = {
        tag: at for tag, at in theirs.items() if tag not in ours or (abs(at), at) > (abs(ours[tag]), ours[tag])
    }
    if not later:
        return
    store.memories.add_tags(memory.id, [tag for tag, at in later.items() if at > 0], now)
    kept = sorted(tag for tag, at in (ours | later).items() if at > 0)
    noted |= {tag: at for tag, at in later.items() if at != LONG_AGO}
    store.memories.update(
        memory.id, tags=",".join(kept) or None, tag_times=json.dumps(noted, sort_keys=True) if noted else None
    )
    if dropped := [tag for tag in memory.tags if tag not in kept]:
        store.journal.note(memory.id, "untagged", f"{', '.join(dropped)}, in an imported brain", now)
        private.let_go(store, memory.id, dropped, settings, now)
