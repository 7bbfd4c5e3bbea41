"""The brains that the daemon keeps warm. Their caches stay in memory, but a file is open only during a request."""

import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cashew.brain import Brain, locate
from cashew.config import Caller, Settings
from cashew.errors import CashewError
from cashew.records import Clock
from cashew.store import Store
from cashew.store.database import inode

REST_SECONDS = 5  # a brain that was used more recently is never dropped
DROP_SECONDS = 3600
MAX_BRAINS = 8


@dataclass
class _Slot:
    lock: threading.Lock = field(default_factory=threading.Lock)
    store: Store | None = None
    inode: int | None = None
    used_at: float = field(default_factory=time.monotonic)
    uncounted: deque[tuple[Brain, dict[str, Any]]] = field(default_factory=lambda: deque(maxlen=1000))


class Brains:
    def __init__(self) -> None:
        self._slots: dict[tuple[Path, bool], _Slot] = {}
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len({path for path, _ in list(self._slots)})

    @contextmanager
    def use(
        self, caller: Caller, settings: Settings, clock: Clock, *, create: bool, writing: bool
    ) -> Iterator[Brain]:
        """The caller's brain with the caller's settings.

        Writes have a connection of their own, so reads never wait.
        """
        path = locate(caller, settings)
        with self._lock:
            slot = self._slots.setdefault((path, writing), _Slot())
            slot.used_at = time.monotonic()
        with slot.lock:
            if slot.store and slot.inode != inode(path):
                slot.store.close()
                slot.store = None
            if slot.store is None:
                slot.store = Brain.open(path, caller=caller, settings=settings, create=create).store
                slot.inode, slot.store.index.warm = inode(path), not writing
                slot.store.db.let_go_between_uses(slot.store.check_format)
            with slot.store.db.held():
                yield Brain(slot.store, settings, env=caller.env, clock=clock)

    def count(self, brain: Brain, used: dict[str, Any]) -> None:
        """Inside `use`: record uses now if nobody else is writing, and otherwise later."""
        if used and not brain.store.db.read_only and (slot := self._slots.get((brain.path, False))):
            slot.uncounted.append((brain, used))
            self._flush(slot)

    @staticmethod
    def _flush(slot: _Slot, wait: float = 0) -> None:
        while slot.uncounted:
            brain, used = slot.uncounted[0]
            if brain.store is slot.store and not brain.mark_used(**used, wait=wait):
                return
            slot.uncounted.popleft()

    def tidy(self, *, closing: bool = False) -> None:
        with self._lock:
            slots = sorted(self._slots.items(), key=lambda item: -item[1].used_at)
        for rank, (key, slot) in enumerate(slots):
            if not slot.lock.acquire(timeout=1 if closing else 0):
                continue
            try:
                idle = time.monotonic() - slot.used_at
                if slot.inode != inode(key[0]) or (slot.store and slot.store.db.read_only):
                    slot.uncounted.clear()
                try:
                    self._flush(slot, wait=1 if closing else 0)
                except CashewError:  # the file is no longer a brain
                    slot.uncounted.clear()
                if idle > REST_SECONDS and (idle > DROP_SECONDS or rank >= MAX_BRAINS or not slot.store):
                    with self._lock:
                        del self._slots[key]
            finally:
                slot.lock.release()
