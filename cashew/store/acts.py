"""The user's acts. Each is one record, with the rows that it changed."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from cashew.store.database import Database, each, moment


class RowChange(NamedTuple):
    """A whole row that came or went, or the columns of one that changed."""

    table: str
    key: dict[str, Any]
    old: dict[str, Any] | None
    new: dict[str, Any] | None

    @property
    def memory(self) -> str | None:
        return self.key["id"] if self.table == "thought_nodes" else (self.old or self.new or {}).get("node_id")


@dataclass(frozen=True)
class Act:
    id: int
    time: datetime
    kind: str
    targets: list[str]  # the ids of memories or of a session, or an import's path
    last_cycle: int
    state: str  # "done", "undone", or "final" if it cannot be taken back


def _from_json(value: dict[str, Any]) -> Any:
    return bytes.fromhex(value["$bytes"]) if "$bytes" in value else value


class Acts:
    def __init__(self, db: Database) -> None:
        self._db = db
        self.open: list[str] | None = None  # the targets of the act that this connection is recording

    def add(self, kind: str, targets: Iterable[str], changes: list[RowChange] | None, now: datetime) -> int:
        """Without `changes` it is final."""
        act = self._db.value(
            "INSERT INTO cashew_acts SELECT NULL, ?, ?, ?, coalesce(max(id), 0), ? FROM cashew_cycles RETURNING id",
            (now.timestamp(), kind, each(dict.fromkeys(targets)), "final" if changes is None else "done"),
        )
        self._db.run_many(
            "INSERT INTO cashew_act_rows VALUES (?, ?, ?)",
            [(act, c.memory, json.dumps(c, default=lambda blob: {"$bytes": blob.hex()})) for c in changes or ()],
        )
        return int(act)

    def since(self, act_id: int, limit: int = -1) -> list[Act]:
        """From this one on, newest first."""
        rows = self._db.rows("SELECT * FROM cashew_acts WHERE id >= ? ORDER BY id DESC LIMIT ?", (act_id, limit))
        return [Act(id_, moment(at), kind, json.loads(targets), *rest) for id_, at, kind, targets, *rest in rows]

    def changes(self, act_id: int) -> list[RowChange]:
        rows = self._db.column("SELECT change FROM cashew_act_rows WHERE act = ? ORDER BY rowid", (act_id,))
        return [RowChange(*json.loads(row, object_hook=_from_json)) for row in rows]

    def _close(self, state: str, condition: str, argument: object) -> None:
        sql = f"UPDATE cashew_acts SET state = ? WHERE state = 'done' AND {condition} RETURNING id"
        closed = self._db.column(sql, (state, argument))
        self._db.run_many("DELETE FROM cashew_act_rows WHERE act = ?", [(act,) for act in closed])

    def mark_undone(self, act_id: int) -> None:
        self._close("undone", "id = ?", act_id)

    def make_final(self, memory_id: str) -> None:
        """For a memory that loses text for good, which the acts that changed it may still hold."""
        self._close("final", "id IN (SELECT act FROM cashew_act_rows WHERE node_id = ?)", memory_id)

    def trim(self, before: datetime) -> None:
        self._close("final", "at < ?", before.timestamp())
