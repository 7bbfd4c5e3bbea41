"""The files and symbols that memories name. They describe this machine's checkouts, so they are never synced."""

from collections.abc import Iterable
from typing import NamedTuple

from cashew.store.database import EACH, Database, each


class Anchor(NamedTuple):
    memory: str
    name: str  # as the memory has it
    file: str  # from the top of the repository; for a symbol, a file that has it
    is_symbol: bool = False
    moved_to: str = ""  # the file's path since it was renamed


class Anchors:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, anchors: Iterable[Anchor]) -> None:
        self._db.run_many("INSERT OR REPLACE INTO cashew_anchors VALUES (?, ?, ?, ?, ?)", list(anchors))

    def of(self, ids: Iterable[str]) -> list[Anchor]:
        rows = self._db.rows(f"SELECT * FROM cashew_anchors WHERE node_id IN {EACH}", (each(ids),))
        return [Anchor(*row) for row in rows]

    def in_project(self, project: str) -> list[Anchor]:
        sql = "SELECT a.* FROM cashew_anchors a JOIN thought_nodes n ON n.id = node_id WHERE project = ?"
        return [Anchor(*row) for row in self._db.rows(f"{sql} AND state = 'live'", (project,))]
