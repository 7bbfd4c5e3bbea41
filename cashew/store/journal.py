"""Why each memory is in its state, and what it takes to undo a sleep cycle."""

import json
from datetime import datetime
from typing import Any

from cashew.records import Change, View
from cashew.store.database import Database, moment
from cashew.store.visibility import visible

UNDOABLE_CYCLES = 8


class Journal:
    def __init__(self, db: Database) -> None:
        self._db = db
        self.cycle: int | None = None  # set while this connection runs a sleep cycle

    def note(self, memory_id: str, action: str, reason: str, at: datetime) -> None:
        """Reasons name memories by id and never quote them, so the journal holds no private text."""
        self._db.run(
            "INSERT INTO cashew_journal (at, node_id, action, reason, cycle) VALUES (?, ?, ?, ?, ?)",
            (at.timestamp(), memory_id, action, reason, self.cycle),
        )

    def changes(
        self, view: View, *, memory_id: str | None = None, cycle: int | None = None, limit: int = -1
    ) -> list[Change]:
        """Newest first. Of a cycle, the changes of rank come last, since they are many and tell little."""
        only = "j.node_id = :id" if memory_id else "j.cycle = :cycle" if cycle else "1"
        rows = self._db.rows(
            "SELECT j.at, j.node_id, j.action, j.reason, j.cycle FROM cashew_journal j"
            f" JOIN thought_nodes n ON n.id = j.node_id WHERE {only} AND {visible(view)} "
            " ORDER BY :cycle NOT NULL AND j.action IN ('core', 'not core'), j.id DESC LIMIT :limit",
            {"id": memory_id, "cycle": cycle, "limit": limit},
        )
        return [Change(moment(at), *rest) for at, *rest in rows]

    def trim(self, before: datetime) -> int:
        """Drop old rows, except each memory's newest, which explains its state."""
        return self._db.run(
            "DELETE FROM cashew_journal WHERE at < ? AND id NOT IN (SELECT max(id) FROM cashew_journal "
            "GROUP BY node_id)",
            (before.timestamp(),),
        )

    def start_cycle(self, at: datetime) -> int:
        self.cycle = self._db.value(
            "INSERT INTO cashew_cycles (started_at, cursor) VALUES (?, ?) RETURNING id",
            (at.timestamp(), self._db.meta("sleep_cursor") or 0),
        )
        assert self.cycle is not None
        self._db.run(
            "UPDATE cashew_cycles SET undoable = 0 WHERE id <= ? AND undoable", (self.cycle - UNDOABLE_CYCLES,)
        )
        self._db.run("DELETE FROM cashew_undo WHERE cycle <= ?", (self.cycle - UNDOABLE_CYCLES,))
        self._db.run(
            "DELETE FROM cashew_topic_members WHERE fitted < (SELECT max(fitted) FROM cashew_topics WHERE "
            "fitted <= :old);"
            "DELETE FROM cashew_topics WHERE fitted < (SELECT max(fitted) FROM cashew_topics WHERE fitted <= :old)",
            {"old": self.cycle - UNDOABLE_CYCLES},
        )
        return int(self.cycle)

    def finish_cycle(self, report: dict[str, Any], cursor: int) -> None:
        self._db.run("UPDATE cashew_cycles SET report = ? WHERE id = ?", (json.dumps(report), self.cycle))
        self._db.set_meta("sleep_cursor", cursor)

    def last_cycle(self) -> dict[str, Any] | None:
        """The newest cycle that has not been undone. Its report is None if it never finished."""
        for id_, at, report, undoable in self._db.rows(
            "SELECT id, started_at, report, undoable FROM cashew_cycles WHERE NOT undone ORDER BY id DESC LIMIT 1"
        ):
            return {
                "id": id_,
                "time": moment(at),
                "report": json.loads(report or "null"),
                "undoable": bool(undoable),
            }
        return None

    def newest_cycle(self) -> int:
        return int(self._db.value("SELECT coalesce(max(id), 0) FROM cashew_cycles"))

    def last_started(self) -> datetime | None:
        """Of any cycle, so that one which the user has undone is not run again at once."""
        at = self._db.value("SELECT max(started_at) FROM cashew_cycles")
        return moment(at) if at else None

    def keep_for_undo(self, memory_id: str, name: str, old: object, new: object) -> None:
        self._db.run("INSERT INTO cashew_undo VALUES (?, ?, ?, ?, ?)", (self.cycle, memory_id, name, old, new))

    def undo_rows(self, cycle: int) -> list[tuple[str, str, Any, Any]]:
        return self._db.rows(
            "SELECT node_id, name, old, new FROM cashew_undo WHERE cycle = ? ORDER BY rowid DESC", (cycle,)
        )

    def close_undone(self, cycle: int) -> None:
        """Remove the rows that a cycle added, and put its cursor back."""
        for table in ("derivation_edges", "cashew_mentions", "cashew_topic_members", "cashew_undo"):
            self._db.run(f"DELETE FROM {table} WHERE cycle = ?", (cycle,))
        self._db.run("DELETE FROM cashew_topics WHERE fitted = ?", (cycle,))
        cursor = self._db.value("UPDATE cashew_cycles SET undone = 1 WHERE id = ? RETURNING cursor", (cycle,))
        self._db.set_meta("sleep_cursor", cursor)
        self._db.new_epoch()
