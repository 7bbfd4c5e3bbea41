"""Topics and subtopics as centroids and members.

No label is stored: it is made from the members that its reader may see. Each fit belongs to the sleep cycle
that made it, so undoing that cycle brings back the fit before.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from cashew.store.database import Database
from cashew.store.keywords import integers
from cashew.store.vectors import Matrix

_CURRENT = "fitted = (SELECT max(fitted) FROM cashew_topics)"


class Topics:
    def __init__(self, db: Database) -> None:
        self._db = db

    def centroids(self) -> list[tuple[int, int | None, int, Matrix]]:
        """Id, parent, the brain's size when it was fitted, and centroid."""
        rows = self._db.rows(f"SELECT id, parent, size, centroid FROM cashew_topics WHERE {_CURRENT} ORDER BY id")
        return [(id_, parent, size, np.frombuffer(blob, np.float32)) for id_, parent, size, blob in rows]

    def replace(self, cycle: int, centroids: Iterable[tuple[int, int | None, int, Matrix]]) -> None:
        self._db.run_many(
            "INSERT OR REPLACE INTO cashew_topics VALUES (?, ?, ?, ?, ?)",
            [
                (cycle, id_, parent, size, vector.astype(np.float32).tobytes())
                for id_, parent, size, vector in centroids
            ],
        )

    def assign(self, cycle: int, members: Iterable[tuple[int, int, int]]) -> None:
        fitted = self._db.value("SELECT max(fitted) FROM cashew_topics")
        self._db.run_many(
            "INSERT OR REPLACE INTO cashew_topic_members VALUES (?, ?, ?, ?, ?)",
            [(fitted, *row, cycle) for row in members],
        )

    def members(self) -> tuple[NDArray[np.int64], ...]:
        """Nums, topics and subtopics, side by side. Unfiltered: callers check `Index.mask`."""
        row = self._db.rows(
            "SELECT group_concat(num), group_concat(topic), group_concat(subtopic) FROM "
            f"cashew_topic_members WHERE {_CURRENT}"
        )[0]
        return tuple(map(integers, row))
