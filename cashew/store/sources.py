"""Where memories came from, and how far each source has been read."""

import json
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from cashew.records import Mention, Source, View
from cashew.store.database import EACH, Database, each, moment
from cashew.store.visibility import visible


class Known(NamedTuple):
    id: int
    locator: str
    version: str
    digest: str
    names: str  # JSON
    replaced_by: str


class Sources:
    def __init__(self, db: Database) -> None:
        self._db = db

    def find(self, kind: str, locator: str) -> Known | None:
        found = self._known("locator = ? AND kind = ?", locator, kind)
        return found[0] if found else None

    def get(self, source_id: int) -> Source:
        return Source(
            *self._db.rows("SELECT kind, locator, root FROM cashew_sources WHERE id = ?", (source_id,))[0]
        )

    def under(self, root: str, kind: str | None = None) -> list[Known]:
        """The sources of one import, and those at or below a path."""
        return self._known(
            "(root = ?1 OR locator = ?1 OR locator > ?1 || '/' AND locator < ?1 || '0') AND kind = "
            "coalesce(?2, kind)",
            root,
            kind,
        )

    def ids(self, besides: Iterable[str]) -> list[int]:
        """Of all but these kinds."""
        return self._db.column(f"SELECT id FROM cashew_sources WHERE kind NOT IN {EACH}", (each(besides),))

    def with_digest(self, kind: str, digest: str) -> list[Known]:
        return self._known("digest = ? AND kind = ?", digest, kind)

    def kind_of(self, root: str) -> str | None:
        return self._db.value("SELECT kind FROM cashew_sources WHERE root = ? LIMIT 1", (root,)) or None

    def _known(self, condition: str, *arguments: object) -> list[Known]:
        rows = self._db.rows(
            f"SELECT id, locator, version, digest, names, replaced_by FROM cashew_sources WHERE {condition}",
            arguments,
        )
        return list(map(Known._make, rows))

    def ensure(self, source: Source) -> int:
        if known := self.find(source.kind, source.locator):
            return known.id
        return int(
            self._db.value(
                "INSERT INTO cashew_sources (kind, locator, root, title) VALUES (?, ?, ?, ?) RETURNING id",
                (source.kind, source.locator, source.root or source.locator, source.title),
            )
        )

    def mark_read(self, source_id: int, source: Source, version: str, digest: str, now: datetime) -> None:
        self._db.run(
            "UPDATE cashew_sources SET title = ?, names = ?, version = ?, digest = ?, read_at = ?,"
            " replaced_by = ? WHERE id = ?",
            (
                source.title,
                json.dumps(source.names),
                version,
                digest,
                now.timestamp(),
                source.replaced_by,
                source_id,
            ),
        )

    def bookmark(self, kind: str, locator: str) -> str:
        """How far capture has read a transcript."""
        return (
            self._db.value("SELECT bookmark FROM cashew_sources WHERE locator = ? AND kind = ?", (locator, kind))
            or ""
        )

    def set_bookmark(self, kind: str, locator: str, bookmark: str) -> None:
        self._db.run(
            "UPDATE cashew_sources SET bookmark = ? WHERE locator = ? AND kind = ?", (bookmark, locator, kind)
        )

    def rename(self, source_id: int, source: Source) -> None:
        self._db.run(
            "UPDATE thought_nodes SET source_file = ? WHERE state = 'forgotten'"
            " AND source_file = (SELECT locator FROM cashew_sources WHERE id = ?)",
            (source.locator, source_id),
        )
        self._db.run(
            "UPDATE OR REPLACE cashew_withdrawals SET locator = ?"
            " WHERE locator = (SELECT locator FROM cashew_sources WHERE id = ?)",
            (source.locator, source_id),
        )
        self._db.run(
            "UPDATE cashew_sources SET locator = ?, root = ?, version = '' WHERE id = ?",
            (source.locator, source.root, source_id),
        )

    def remove(self, source_id: int) -> None:
        self._db.run("DELETE FROM cashew_sources WHERE id = ?", (source_id,))

    def read_again(self) -> None:
        """Make the next ingest look inside every source, not just at its size and time."""
        self._db.run("UPDATE cashew_sources SET version = '' WHERE version != ''")

    def disown(self, memory_id: str) -> None:
        self._db.run("DELETE FROM cashew_mentions WHERE node_id = ?", (memory_id,))

    def imports(self, view: View) -> list[dict[str, Any]]:
        rows = self._db.rows(
            "SELECT s.root, s.kind, count(DISTINCT s.id), count(DISTINCT n.id), max(s.read_at) FROM "
            "cashew_sources s"
            " LEFT JOIN cashew_mentions m ON m.source_id = s.id"
            f" LEFT JOIN thought_nodes n ON n.id = m.node_id AND {visible(view)} GROUP BY 1, 2 ORDER BY min(s.id)"
        )
        return [
            {
                "root": root,
                "kind": kind,
                "documents": documents,
                "memories": count,
                "read": moment(at) if at else None,
            }
            for root, kind, documents, count, at in rows
        ]

    def mention(
        self,
        source_id: int,
        item: str,
        memory_id: str | None,
        *,
        said_at: float,
        ref: str | None = None,
        context: str | None = None,
        links: Sequence[str] = (),
    ) -> bool:
        """Record that a source states a memory. False if that was known."""
        return bool(
            self._db.run(
                "INSERT OR IGNORE INTO cashew_mentions VALUES (?, ?, ?, ?, ?, ?, ?, NULL)",
                (source_id, item, memory_id, ref, said_at, context, json.dumps(links) if links else None),
            )
        )

    def mention_many(self, rows: Iterable[tuple[int, str, str, str | None, float, str | None]]) -> None:
        """Each is a source id, an item, a memory id, a ref, when it was said and a context."""
        self._db.run_many("INSERT OR IGNORE INTO cashew_mentions VALUES (?, ?, ?, ?, ?, ?, NULL, NULL)", rows)

    def rekey(self, source_id: int, old: str, item: str, ref: str | None, said_at: float | None) -> None:
        self._db.run(
            "UPDATE OR REPLACE cashew_mentions SET item = ?, ref = ?, said_at = coalesce(?, said_at)"
            " WHERE source_id = ? AND item = ?",
            (item, ref, said_at, source_id, old),
        )

    def items(self, source_id: int, among: Iterable[str] | None = None) -> dict[str, list[str]]:
        """The pieces already read from a source, in that order, with the memories that they gave."""
        items: dict[str, list[str]] = {}
        chosen = "" if among is None else f"AND item IN {EACH}"
        for item, memory_id in self._db.rows(
            f"SELECT item, node_id FROM cashew_mentions WHERE source_id = ? {chosen} ORDER BY cycle IS NULL, rowid",
            (source_id,) if among is None else (source_id, each(among)),
        ):
            items.setdefault(item, []).extend([memory_id] if memory_id else [])
        return items

    def items_with_ref(self, source_id: int, refs: Collection[str]) -> list[str]:
        if not refs:
            return []
        return self._db.column(
            f"SELECT item FROM cashew_mentions WHERE source_id = ? AND ref IN {EACH}", (source_id, each(refs))
        )

    def describe_again(self, source_id: int, item: str, ref: str | None, context: str | None) -> bool:
        """Follow a piece to its new heading or file name. False if neither changed."""
        return bool(
            self._db.run(
                "UPDATE cashew_mentions SET ref = ?3, context = ?4"
                " WHERE source_id = ?1 AND item = ?2 AND (ref IS NOT ?3 OR context IS NOT ?4)",
                (source_id, item, ref, context),
            )
        )

    def drop_items(self, source_id: int, items: Iterable[str], now: datetime) -> set[str]:
        """Forget that a source holds these pieces. Returns the memories that they stated."""
        keys = each(items)
        self._db.run(
            f"""INSERT OR REPLACE INTO cashew_withdrawals SELECT node_id, locator, item, ?, 0
            FROM cashew_mentions m JOIN cashew_sources s ON s.id = m.source_id
            WHERE source_id = ? AND item IN {EACH} AND node_id NOT NULL""",
            (now.timestamp(), source_id, keys),
        )
        dropped = self._db.column(
            f"DELETE FROM cashew_mentions WHERE source_id = ? AND item IN {EACH} RETURNING node_id",
            (source_id, keys),
        )
        return set(filter(None, dropped))

    def restated(self, memory_id: str, locator: str, now: datetime) -> None:
        self._db.run(
            "UPDATE cashew_withdrawals SET restated_at = ? WHERE node_id = ? AND locator = ?",
            (now.timestamp(), memory_id, locator),
        )

    def withdrawals(self, memory_id: str) -> list[tuple[str, str, float, float]]:
        """Locator, item, when it was withdrawn, and when it was stated again."""
        return self._db.rows(
            "SELECT locator, item, at, restated_at FROM cashew_withdrawals WHERE node_id = ?", (memory_id,)
        )

    def apply_withdrawals(self, memory_id: str, theirs: Iterable[tuple[str, str, float, float]]) -> None:
        """Take over another brain's, and drop the mentions that they end."""
        self._db.run_many(
            "INSERT INTO cashew_withdrawals VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE"
            " SET at = max(at, ?4), restated_at = max(restated_at, ?5)",
            [(memory_id, *row) for row in theirs],
        )
        self._db.run(
            """DELETE FROM cashew_mentions AS m WHERE node_id = ?1 AND EXISTS (
                SELECT 1 FROM cashew_withdrawals w JOIN cashew_sources s USING (locator)
                WHERE w.node_id = ?1 AND s.id = m.source_id AND w.at > w.restated_at
                AND (w.item = m.item OR w.item = '' AND m.said_at <= w.at))""",
            (memory_id,),
        )

    def read_here(self, memory_id: str) -> list[str]:
        """The files that state a memory and that this brain has read itself."""
        return self._db.column(
            "SELECT locator FROM cashew_mentions m JOIN cashew_sources s ON s.id = m.source_id"
            " WHERE node_id = ? AND read_at",
            (memory_id,),
        )

    def places(self, memory_id: str) -> list[tuple[int, str, str | None, str | None]]:
        """Source id, item, ref and context of each mention, as `describe_again` takes them."""
        return self._db.rows(
            "SELECT source_id, item, ref, context FROM cashew_mentions WHERE node_id = ?", (memory_id,)
        )

    def drop_title(self, source_id: int | None, title: str) -> None:
        self._db.run("UPDATE cashew_sources SET title = '' WHERE id = ? AND title = ?", (source_id, title))

    def remembered(self, what: str) -> dict[str, str]:
        """The `tags` or the `project` that each path was imported with."""
        prefix = f"{what} of "
        rows = self._db.rows(
            "SELECT key, value FROM cashew_meta WHERE instr(key, ?) = 1 AND value NOT NULL", (prefix,)
        )
        return {key.removeprefix(prefix): value for key, value in rows}

    def remember(self, what: str, path: str, value: str | None) -> None:
        self._db.set_meta(f"{what} of {path}", value)

    def first_mention(self, memory_id: str) -> dict[str, Any] | None:
        """The memory's own columns that describe its main source."""
        for row in self._db.rows(
            "SELECT s.id, s.locator, m.ref, m.context FROM cashew_mentions m JOIN cashew_sources s ON s.id "
            "= m.source_id"
            " WHERE m.node_id = ? ORDER BY m.rowid LIMIT 1",
            (memory_id,),
        ):
            return dict(zip(("source_id", "source_file", "ref", "context"), row, strict=True))
        return None

    def mentions(self, memory_id: str) -> list[Mention]:
        return [
            Mention(row["kind"], row["source"], row["ref"], row["time"])
            for row in self.provenance([memory_id])[memory_id]
        ]

    def provenance(self, ids: Sequence[str]) -> dict[str, list[dict[str, Any]]]:
        found: dict[str, list[dict[str, Any]]] = {id_: [] for id_ in ids}
        for memory_id, at, *row in self._db.rows(
            "SELECT m.node_id, m.said_at, s.kind, s.locator, s.root, m.item, m.ref FROM cashew_mentions m"
            f" JOIN cashew_sources s ON s.id = m.source_id WHERE m.node_id IN {EACH} ORDER BY m.said_at, "
            "s.locator, m.item",
            (each(ids),),
        ):
            found[memory_id].append(
                dict(zip(("kind", "source", "root", "item", "ref"), row, strict=True), time=moment(at))
            )
        return found

    def copy_mentions(self, from_id: str, to_id: str, cycle: int | None) -> None:
        self._db.run(
            "INSERT OR IGNORE INTO cashew_mentions SELECT source_id, item, ?, ref, said_at, context, links, ?"
            " FROM cashew_mentions WHERE node_id = ?",
            (to_id, cycle, from_id),
        )

    def links(self, source_ids: Iterable[int]) -> list[tuple[str, int, list[str]]]:
        rows = self._db.rows(
            f"SELECT node_id, source_id, links FROM cashew_mentions WHERE source_id IN {EACH} AND links NOT "
            "NULL AND node_id NOT NULL",
            (each(source_ids),),
        )
        return [(memory_id, source_id, json.loads(links)) for memory_id, source_id, links in rows]

    def outline(self, source_id: int) -> list[tuple[str, str | None]]:
        """A note's memories with their refs."""
        return self._db.rows(
            "SELECT node_id, ref FROM cashew_mentions WHERE source_id = ? AND node_id NOT NULL ORDER BY rowid",
            (source_id,),
        )
