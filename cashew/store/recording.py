"""Recording the rows that a change touches, so that all of it can be put back, whatever it reached."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import apsw

from cashew.errors import BadInput
from cashew.store.acts import RowChange
from cashew.store.database import Database
from cashew.store.memories import NEXT_REV

NODES = "thought_nodes"
_ANY = ("INSERT", "UPDATE", "DELETE")


class _Table(NamedTuple):
    key: tuple[str, ...]
    events: tuple[str, ...] = _ANY
    only: str = "1"  # a condition on the row, which is named {row}


# The search indexes follow from these. The journal is left out, as it tells what happened.
_TABLES = {
    NODES: _Table(("id",)),
    "derivation_edges": _Table(("parent_id", "kind", "child_id")),
    "cashew_mentions": _Table(("rowid",)),
    "cashew_sources": _Table(("id",), events=("UPDATE OF title", "DELETE")),
    "cashew_sessions": _Table(("id",)),
    "cashew_withdrawals": _Table(("node_id", "locator", "item")),
    "cashew_holds": _Table(("node_id", "cause", "effect", "detail")),
    "cashew_evidence": _Table(("node_id", "origin_id", "kind")),
    "cashew_triggers": _Table(("node_id", "kind", "pattern")),
    "cashew_sentences": _Table(("wording", "node_id")),
    "cashew_cycles": _Table(("id",)),
    "cashew_undo": _Table(("rowid",)),
    "cashew_topics": _Table(("fitted", "id")),
    "cashew_topic_members": _Table(("fitted", "num")),
    "cashew_meta": _Table(("key",), only="{row}.key = 'sleep_cursor' OR {row}.key GLOB '* of /*'"),
}
# Use and sleep change these all the time. A later value stays, and does not stand in the way of an undo.
_DRIFTING = {"importance", "tier", "touched_at", "faded_at", "access_count", "fitness", "core", "last_updated"}
_OVERTAKEN = "Some of it has been changed again since, so nothing was undone. Change those memories one by one."


def _columns(db: Database, table: str) -> list[str]:
    """Without `rev`, which only ever rises."""
    names = db.column("SELECT name FROM pragma_table_info(?) WHERE name != 'rev'", (table,))
    return list(dict.fromkeys([*_TABLES[table].key, *names]))


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _watch(db: Database, table: str, columns: list[str]) -> None:
    for event in _TABLES[table].events:
        kind = event.split()[0]
        rows = {"INSERT": ["new"], "UPDATE": ["old", "new"], "DELETE": ["old"]}[kind]
        values = ", ".join(f"{row}.{_quoted(name)}" for row in rows for name in columns)
        db.run(
            f"CREATE TEMP TRIGGER record_{table}_{kind} AFTER {event} ON {table}"
            f" WHEN {_TABLES[table].only.format(row=rows[0])}"
            f" BEGIN SELECT record_row('{table}', '{kind}', {values}); END"
        )


@contextmanager
def record(db: Database) -> Iterator[list[RowChange]]:
    """One transaction, all or nothing."""
    changes: list[RowChange] = []
    columns: dict[str, list[str]] = {}

    def note(*row: Any) -> None:
        table, kind, *values = row
        names = columns[table]
        first = dict(zip(names, values, strict=False))
        key = {name: first[name] for name in _TABLES[table].key}
        if kind == "INSERT":
            changes.append(RowChange(table, key, None, first))
        elif kind == "DELETE":
            changes.append(RowChange(table, key, first, None))
        elif new := {n: v for n, v in zip(names, values[len(names) :], strict=True) if first[n] != v}:
            owner = {"node_id": first["node_id"]} if "node_id" in first else {}
            changes.append(RowChange(table, key, {name: first[name] for name in new} | owner, new))

    with db.writing():
        db.connection.create_scalar_function("record_row", note)
        db.run("PRAGMA recursive_triggers=ON")  # or a row that REPLACE deletes would go unseen
        for table in _TABLES:
            columns[table] = _columns(db, table)
            _watch(db, table, columns[table])
        yield changes  # a rollback drops the triggers too
        for name in db.column("SELECT name FROM temp.sqlite_schema WHERE name GLOB 'record_*'"):
            db.run(f"DROP TRIGGER temp.{name}")


def _set_back(db: Database, step: RowChange, old: dict[str, Any], expected: dict[str, Any]) -> bool:
    assignments = [f"{_quoted(name)} = ?" for name in old]
    if step.table == NODES:
        assignments.append(f"rev = {NEXT_REV}")
    condition = " AND ".join(f"{_quoted(name)} IS ?" for name in (*step.key, *expected))
    sql = f"UPDATE {step.table} SET {', '.join(assignments)} WHERE {condition}"
    return bool(db.run(sql, (*old.values(), *step.key.values(), *expected.values())))


def _reverse(db: Database, step: RowChange) -> None:
    if step.old and step.new:
        firm = {name: value for name, value in step.new.items() if name not in _DRIFTING}
        if firm and not _set_back(db, step, {name: step.old[name] for name in firm}, firm):
            raise BadInput(_OVERTAKEN)
        for name in step.new.keys() & _DRIFTING:
            _set_back(db, step, {name: step.old[name]}, {name: step.new[name]})
    elif step.old:
        if step.table == "cashew_mentions" and db.rows(
            "SELECT 1 FROM cashew_mentions WHERE rowid = ?", (step.key["rowid"],)
        ):
            step.old["rowid"] = None  # a newer mention has taken its place
        names, marks = ", ".join(map(_quoted, step.old)), ", ".join("?" * len(step.old))
        db.run(f"INSERT INTO {step.table} ({names}) VALUES ({marks})", tuple(step.old.values()))
        if step.table == NODES:
            db.run(f"UPDATE {NODES} SET rev = {NEXT_REV} WHERE id = ?", (step.key["id"],))
    elif step.new and step.table != NODES:  # a new memory has vectors too, so the caller removes it
        condition = " AND ".join(f"{_quoted(name)} IS ?" for name in step.new)
        db.run(f"DELETE FROM {step.table} WHERE {condition}", tuple(step.new.values()))


def put_back(db: Database, changes: list[RowChange]) -> None:
    """Call it inside a transaction. It refuses if a value is no longer as the change left it."""
    db.run("PRAGMA defer_foreign_keys=ON")  # a cascade is recorded before the deletion that caused it
    try:
        for change in reversed(changes):
            _reverse(db, change)
    except apsw.ConstraintError as error:
        raise BadInput(_OVERTAKEN) from error
