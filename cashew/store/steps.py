"""A session's work as rows: commands, files and commits."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from cashew.records import SessionRecord, Step, View
from cashew.store.database import EACH, Database, each
from cashew.store.visibility import of_own_project, visible

_COLUMNS = 'w.kind, w.text, w.ref, w.place, w.at, w.outcome, w.error, w.worked, w."between"'
_BLANK = "UPDATE cashew_steps SET text = '', error = '', worked = '', \"between\" = ''"


class Done(NamedTuple):
    """A step, with the episode and the session that it belongs to."""

    step: Step
    episode: str
    session: str


def _done(row: Any) -> Done:
    return Done(Step(*row[2:]), row[0], row[1] or "")


class Steps:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, steps: Iterable[tuple[str, Step]]) -> None:
        """Each with its episode's id. One that is known is brought up to date, unless it was purged."""
        self._db.run_many(
            """INSERT INTO cashew_steps SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10
            WHERE (SELECT content != '' FROM thought_nodes WHERE id = ?1)
            ON CONFLICT DO UPDATE SET text = ?3, outcome = ?7, error = ?8, worked = ?9, "between" = ?10
            WHERE text != '' AND (text, outcome, error) != (?3, ?7, ?8)""",
            [(id_, *vars(step).values()) for id_, step in steps],
        )

    def _select(self, tables: str, rest: str, *arguments: object) -> list[Done]:
        session = "(SELECT session FROM cashew_sources WHERE id = n.source_id)"
        is_whole = "(n.whole_text IS NULL OR n.node_type NOT IN ('failure', 'fix'))"  # or it holds what was cut
        sql = f"SELECT w.node_id, {session}, {_COLUMNS} FROM {tables} WHERE w.text != '' AND {is_whole} AND {rest}"
        return list(map(_done, self._db.rows(sql, arguments)))

    def of_episodes(self, ids: Iterable[str]) -> list[Done]:
        tables = "cashew_steps w JOIN thought_nodes n ON n.id = w.node_id"
        return self._select(tables, f"w.node_id IN {EACH} ORDER BY w.at, w.rowid", each(ids))

    def of_session(self, session: SessionRecord, view: View, *kinds: str) -> list[Done]:
        """In order."""
        return self._select(
            "cashew_steps w JOIN thought_nodes n ON n.id = w.node_id",
            f"""w.node_id IN (SELECT node_id FROM cashew_mentions WHERE source_id = ?) AND +w.kind IN {EACH}
            AND {visible(view)} ORDER BY w.at, w.rowid""",
            session.source_id,
            each(kinds),
        )

    def latest(self, view: View, kind: str, limit: int) -> list[Done]:
        """Of the view's own project, newest first."""
        return self._select(
            "cashew_steps w CROSS JOIN thought_nodes n ON n.id = w.node_id",
            f"w.kind = ? AND {of_own_project(view, 'n')} AND {visible(view)} ORDER BY w.at DESC LIMIT ?",
            kind,
            limit,
        )

    def later_commits(self, commit_id: str, view: View, limit: int) -> list[str]:
        """The newest that touched one of its files after it."""
        return self._db.column(
            f"""SELECT n.id FROM cashew_steps own
            CROSS JOIN cashew_steps w ON w.kind = 'touch' AND w.at >= own.at AND w.text = own.text
            CROSS JOIN thought_nodes n ON n.id = w.node_id
            WHERE own.node_id = ? AND (w.at, w.rowid) > (own.at, own.rowid) AND {visible(view)}
            GROUP BY n.id ORDER BY w.at DESC LIMIT ?""",
            (commit_id, limit),
        )

    def erase_of(self, memory_id: str) -> None:
        self._db.run(f"{_BLANK} WHERE node_id = ?", (memory_id,))

    def erase_holding(self, text: str) -> None:
        self._db.run(f'{_BLANK} WHERE instr(lower(concat(text, error, worked, "between")), lower(?))', (text,))
