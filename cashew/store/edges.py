"""The `derivation_edges` table."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from cashew.records import Edge, View
from cashew.store.database import EACH, Database, each
from cashew.store.visibility import visible

# These kinds are found by search, and are capped at both ends so that no memory becomes a hub.
CAPPED = ("semantic", "entity", "temporal", "tension")
CAP = 12
_COLUMNS = "e.parent_id, e.child_id, e.kind, coalesce(e.weight, 0.5), coalesce(e.reasoning, '')"
_DEGREE = (
    "(SELECT count(*) FROM derivation_edges WHERE parent_id = {0} AND kind = ?3)"
    " + (SELECT count(*) FROM derivation_edges WHERE child_id = {0} AND kind = ?3)"
)
_ADD = "INSERT OR IGNORE INTO derivation_edges (parent_id, child_id, kind, weight, reasoning, timestamp, cycle)"
_ADD_CAPPED = f"""{_ADD} SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7
    WHERE {_DEGREE.format("?1")} < {CAP} AND {_DEGREE.format("?2")} < {CAP}
    AND NOT EXISTS (SELECT 1 FROM derivation_edges WHERE parent_id = ?2 AND kind = ?3 AND child_id = ?1)"""


def between_visible(view: View) -> str:
    return (
        "derivation_edges e JOIN thought_nodes p ON p.id = e.parent_id JOIN thought_nodes c ON c.id = e.child_id"
        f" WHERE {visible(view, 'p')} AND {visible(view, 'c')}"
    )


class Edges:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, edges: Iterable[Edge], now: datetime, *, cycle: int | None = None, capped: bool = True) -> int:
        """Returns how many were new."""
        stamp, added = now.isoformat(timespec="seconds"), 0
        for edge in edges:
            if edge.kind == "compatible":
                self.remove([Edge(edge.parent, edge.child, "tension"), Edge(edge.child, edge.parent, "tension")])
            if edge.parent != edge.child and not (edge.kind == "tension" and self._compatible(edge)):
                added += self._db.run(
                    _ADD_CAPPED if capped and edge.kind in CAPPED else f"{_ADD} VALUES (?, ?, ?, ?, ?, ?, ?)",
                    (edge.parent, edge.child, edge.kind, round(edge.weight, 4), edge.reason or None, stamp, cycle),
                )
        return added

    def _compatible(self, edge: Edge) -> bool:
        """Whether somebody has said that both ends are true."""
        return any(
            {e.parent, e.child} == {edge.parent, edge.child} for e in self.touching([edge.parent], "compatible")
        )

    def remove(self, edges: Iterable[Edge]) -> None:
        self._db.run_many(
            "DELETE FROM derivation_edges WHERE parent_id = ? AND kind = ? AND child_id = ?",
            [(edge.parent, edge.kind, edge.child) for edge in edges],
        )

    def touching(self, ids: Iterable[str], *kinds: str) -> list[Edge]:
        """Edges at these memories, of some kinds or of all. Unfiltered: the caller checks the far ends."""
        kind = f"AND e.kind IN {EACH.replace('?', '?2')}" if kinds else ""
        select = f"SELECT {_COLUMNS} FROM derivation_edges e WHERE e.%s IN {EACH.replace('?', '?1')} {kind}"
        rows = self._db.rows(
            f"{select % 'parent_id'} UNION {select % 'child_id'}", (each(ids), each(kinds))[: 1 + bool(kinds)]
        )
        return [Edge(*row) for row in rows]

    def steps(self, ids: Iterable[str], *, forwards: bool) -> list[tuple[str, str]]:
        """Each memory with the one that follows or precedes it in its source."""
        start, end = ("parent_id", "child_id") if forwards else ("child_id", "parent_id")
        return self._db.rows(
            f"SELECT {start}, {end} FROM derivation_edges WHERE {start} IN {EACH} AND kind = 'temporal'",
            (each(ids),),
        )

    def heirs(self, num: int, view: View) -> list[int]:
        """The nums of the visible memories that corrected this one, at whatever remove."""
        return self._db.column(
            f"""WITH RECURSIVE later(id) AS (
                SELECT id FROM thought_nodes WHERE num = ?
                UNION SELECT e.parent_id FROM later JOIN derivation_edges e
                    ON e.child_id = later.id AND e.kind = 'supersedes')
            SELECT n.num FROM later CROSS JOIN thought_nodes n USING (id) WHERE {visible(view)} ORDER BY n.num""",
            (num,),
        )

    def degrees(self, ids: Iterable[str]) -> dict[str, tuple[int, int, int]]:
        """For each memory: its edges going out, its semantic edges, and what it was derived from."""
        count = "(SELECT count(*) FROM derivation_edges WHERE {})".format
        rows = self._db.rows(
            f"""SELECT value, {count("parent_id = value")},
                {count("parent_id = value AND kind = 'semantic'")} +
                    {count("child_id = value AND kind = 'semantic'")},
                {count("child_id = value AND kind = 'derived'")} FROM json_each(?)""",
            (each(ids),),
        )
        return {row[0]: row[1:] for row in rows}

    def of_kind(self, view: View, kind: str, limit: int) -> list[Edge]:
        """Those with the newest memory first."""
        rows = self._db.rows(
            f"SELECT {_COLUMNS} FROM {between_visible(view)} AND +e.kind = ? ORDER BY max(p.num, "
            "c.num) DESC LIMIT ?",
            (kind, limit),
        )
        return [Edge(*row) for row in rows]

    def bridges(self, view: View, limit: int, *, ceiling: float) -> list[Edge]:
        """Semantic edges across sources that no thought has used yet; those across domains come first."""
        rows = self._db.rows(
            f"""SELECT {_COLUMNS} FROM {between_visible(view)} AND e.kind = 'semantic' AND e.weight < ?
                AND (p.source_id != c.source_id OR p.domain IS NOT c.domain OR p.source_file = 'manual')
                AND min(p.words, c.words) > 2 AND NOT (p.traits | c.traits) & 2
                AND NOT EXISTS (
                    SELECT 1 FROM derivation_edges a JOIN derivation_edges b USING (child_id, kind)
                    WHERE kind = 'derived' AND a.parent_id = p.id AND b.parent_id = c.id)
                ORDER BY p.domain IS c.domain, e.weight DESC LIMIT ?""",
            (ceiling, limit),
        )
        return [Edge(*row) for row in rows]

    def all(self, view: View) -> Iterator[Edge]:
        last = ("", "", "")
        while rows := self._db.rows(
            f"SELECT {_COLUMNS} FROM {between_visible(view)} AND (e.parent_id, e.kind, e.child_id) > (?, ?, ?)"
            " ORDER BY e.parent_id, e.kind, e.child_id LIMIT 2000",
            last,
        ):
            yield from (Edge(*row) for row in rows)
            last = rows[-1][0], rows[-1][2], rows[-1][1]
