"""What is hidden because of something else. It returns once nothing holds it any more.

| effect | on the memory | detail |
| hidden | it is forgotten; if it is its own cause, by the user | |
| cut | one sentence is out of its text | the sentence's `wording` |
| erased | one sentence is purged, for good | the same |
| listed | none: a purge left this sentence, and `--everywhere` would erase it | the same |
| tagged | it has a tag that keeps it from models | the tag |
| unplaced | its parent's words are out of its context | as JSON, what its columns held |
"""

from collections.abc import Iterable
from typing import NamedTuple

from cashew.store.database import EACH, Database, each

HIDDEN, CUT, ERASED, LISTED, TAGGED, UNPLACED = "hidden", "cut", "erased", "listed", "tagged", "unplaced"


class Hold(NamedTuple):
    memory: str
    cause: str  # a memory's id, or `session_cause`
    effect: str
    detail: str = ""


def session_cause(session_id: str) -> str:
    return f"session:{session_id}"


class Holds:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, holds: Iterable[Hold]) -> int:
        return self._db.run_many("INSERT OR IGNORE INTO cashew_holds VALUES (?, ?, ?, ?)", list(holds))

    def remove(self, holds: Iterable[Hold]) -> None:
        self._db.run_many(
            "DELETE FROM cashew_holds WHERE node_id = ? AND cause = ? AND effect = ? AND detail = ?", list(holds)
        )

    def _select(self, column: str, keys: Iterable[str], effects: tuple[str, ...]) -> list[Hold]:
        rows = self._db.rows(f"SELECT * FROM cashew_holds WHERE {column} IN {EACH}", (each(keys),))
        return [hold for hold in map(Hold._make, rows) if not effects or hold.effect in effects]

    def on(self, ids: Iterable[str], *effects: str) -> list[Hold]:
        return self._select("node_id", ids, effects)

    def by(self, causes: Iterable[str], *effects: str) -> list[Hold]:
        return self._select("cause", causes, effects)
