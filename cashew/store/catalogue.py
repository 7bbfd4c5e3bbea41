"""Every memory as a list that can be filtered and paged, and the values that there are to filter by."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

from cashew.records import STATES, Memory, View, clean_tags
from cashew.store.database import Database
from cashew.store.rows import COLUMNS, to_memory
from cashew.store.visibility import of_own_project, visible

MAX_TAGS = 200
# The same sources as `Sources.under`, so that the list shows what taking back the import would reach.
_SOURCES = """(SELECT id FROM cashew_sources
    WHERE root = :source OR locator = :source OR locator > :source || '/' AND locator < :source || '0')"""
_FROM_SOURCE = f"n.id IN (SELECT node_id FROM cashew_mentions WHERE source_id IN {_SOURCES})"


@dataclass(frozen=True)
class Page:
    total: int
    memories: list[Memory]


class Catalogue:
    def __init__(self, db: Database) -> None:
        self._db = db

    def page(self, view: View, source: str | None = None, limit: int = 50, offset: int = 0) -> Page:
        """Newest first. With a project in the view, only that project's own."""
        condition = f"{visible(view)} AND {of_own_project(view, 'n')} AND {_FROM_SOURCE if source else '1'}"
        if "forgotten" in view.states:
            condition += " AND content != ''"
        # One pass in the table's order is quicker than following the index by date, unless nearly all fit.
        given = {"source": source, "limit": limit, "offset": offset}
        with self._db.reading():
            total = self._db.value(f"SELECT count(*) FROM thought_nodes n NOT INDEXED WHERE {condition}", given)
            way = "" if total > 20 * (limit + offset) and not source else "NOT INDEXED"
            rows = self._db.rows(
                f"""SELECT {COLUMNS} FROM thought_nodes n WHERE rowid IN (
                    SELECT rowid FROM thought_nodes n {way} WHERE {condition}
                    ORDER BY said_at DESC, num DESC LIMIT :limit OFFSET :offset)
                ORDER BY said_at DESC, num DESC""",
                given,
            )
        return Page(total, list(map(to_memory, rows)))

    def only_from(self, view: View, source: str) -> int:
        """How many memories nothing but this import states."""
        others = f"SELECT 1 FROM cashew_mentions WHERE node_id = n.id AND +source_id NOT IN {_SOURCES}"
        condition = f"{_FROM_SOURCE} AND {visible(view)} AND NOT EXISTS ({others})"
        return int(self._db.value(f"SELECT count(*) FROM thought_nodes n WHERE {condition}", {"source": source}))

    def choices(self, view: View) -> dict[str, Any]:
        """The projects, tags, imports and agents of which the view may see a memory, in whatever state."""
        view = replace(view, states=STATES)
        projects: Counter[str] = Counter()
        tags: Counter[str] = Counter()
        for project, joined, count in self._db.rows(
            f"SELECT project, tags, count(*) FROM thought_nodes n NOT INDEXED WHERE {visible(view)}"
            " AND (project NOT NULL OR tags NOT NULL) AND content != '' GROUP BY 1, 2"
        ):
            if project:
                projects[project] += count
            tags.update(dict.fromkeys(clean_tags(joined), count))
        states_one = f"""EXISTS (
            SELECT 1 FROM cashew_sources s CROSS JOIN cashew_mentions m ON m.source_id = s.id
            CROSS JOIN thought_nodes n ON n.id = m.node_id WHERE {{}} AND {visible(view)})"""
        sources = self._db.rows(
            "SELECT root, kind FROM (SELECT root, kind, min(id) AS first FROM cashew_sources GROUP BY 1) r"
            f" WHERE {states_one.format('s.root = r.root')} ORDER BY first DESC"
        )
        in_session = "s.id IN (SELECT source_id FROM cashew_sessions WHERE agent = a.agent)"
        agents = self._db.column(
            f"SELECT agent FROM (SELECT DISTINCT agent FROM cashew_sessions) a"
            f" WHERE {states_one.format(in_session)}"
        )
        return {
            "projects": [project for project, _ in projects.most_common()],
            "tags": sorted(tag for tag, _ in tags.most_common(MAX_TAGS)),
            "sources": [{"root": root, "kind": kind} for root, kind in sources],
            "agents": sorted(agents),
        }

    def open_commitments(self, view: View, limit: int) -> list[Memory]:
        """Newest first."""
        rows = self._db.rows(
            f"""SELECT {COLUMNS} FROM thought_nodes n WHERE layer != 'episode' AND node_type = 'commitment'
            AND closed_at <= restored_at AND {visible(view)} ORDER BY said_at DESC LIMIT ?""",
            (limit,),
        )
        return list(map(to_memory, rows))
