"""The FTS5 index and the entity index."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from cashew.store.database import EACH, Database, each
from cashew.text.words import index_text


def quoted(phrase: str) -> str:
    """A phrase that FTS5 reads as text, whatever it holds."""
    return '"' + phrase.replace('"', '""').replace("\0", " ") + '"'


def integers(joined: str | None) -> NDArray[np.int64]:
    """Parse a `group_concat`, which moves many numbers far faster than a row each."""
    return np.fromstring(joined or "", dtype=np.int64, sep=",")


class Keywords:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, num: int, text: str, *, entities: Iterable[str] = ()) -> None:
        self.add_many([(num, text)])
        self.add_entities(num, entities)

    def add_many(self, texts: Iterable[tuple[int, str]]) -> None:
        rows = [(num, index_text(text)) for num, text in texts]
        self._db.run_many("INSERT INTO cashew_fts (rowid, text) VALUES (?, ?)", rows)

    def add_entities(self, num: int, entities: Iterable[str]) -> None:
        if rows := [(name, num) for name in entities]:
            self._db.run_many("INSERT OR IGNORE INTO cashew_entities VALUES (?, ?)", rows)

    def remove(self, num: int) -> None:
        self._db.run("DELETE FROM cashew_fts WHERE rowid = ?", (num,))

    def postings(self, phrase: str, start: int = 0) -> NDArray[np.int64]:
        """Every memory from `start` on that holds a phrase, visible or not."""
        sql = "SELECT group_concat(rowid) FROM cashew_fts(?) WHERE rowid >= ?"
        return integers(self._db.value(sql, (quoted(phrase), start)))

    def bm25(self, phrase: str, indexed: int) -> tuple[NDArray[np.int32], NDArray[np.float64]]:
        """The memories that hold a phrase, and BM25's factor for frequency and length.

        FTS5's rarity factor is divided out: it counts hidden memories, and is zero for any word in half of them.
        """
        rows = self._db.rows("SELECT rowid, -bm25(cashew_fts) FROM cashew_fts(?)", (quoted(phrase),))
        nums, scores = np.array(rows).reshape(-1, 2).T
        rarity = math.log((max(indexed - len(scores), 0) + 0.5) / (len(scores) + 0.5))
        return nums.astype(np.int32), scores / (rarity if rarity > 0.5 else scores.mean())

    def holding_all(self, phrases: Sequence[str], *, before: int, limit: int) -> list[int]:
        return self._db.column(
            "SELECT rowid FROM cashew_fts(?) WHERE rowid < ? ORDER BY rowid DESC LIMIT ?",
            (" AND ".join(map(quoted, phrases)), before, limit),
        )

    def closest(self, phrases: Sequence[str], *, before: int, limit: int) -> list[int]:
        return self._db.column(
            "SELECT rowid FROM cashew_fts(?) WHERE rowid < ? ORDER BY rank LIMIT ?",
            (" OR ".join(map(quoted, phrases)), before, limit),
        )

    def naming(self, entity: str, *, before: int, limit: int) -> list[int]:
        """The newest earlier memories that name an entity."""
        return self._db.column(
            "SELECT num FROM cashew_entities WHERE name = ? AND num < ? ORDER BY num DESC LIMIT ?",
            (entity, before, limit),
        )

    def speakers(self, words: Iterable[str]) -> list[str]:
        """Which of these words name someone who speaks in a stored chat."""
        return self._db.column(
            f"SELECT value FROM {EACH} WHERE EXISTS (SELECT 1 FROM thought_nodes WHERE speaker = value)",
            (each(words),),
        )
