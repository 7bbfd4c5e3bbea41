"""Counts. They go through the same filter as the memories themselves."""

from collections import Counter
from datetime import datetime
from typing import Literal

from cashew.records import View, clean_tags
from cashew.store.database import Database
from cashew.store.visibility import visible
from cashew.text.traits import WORDS_ONLY


class Census:
    def __init__(self, db: Database) -> None:
        self._db = db

    def by(
        self,
        column: Literal["node_type", "domain", "state", "tier", "agent", "project", "tags", "layer"],
        view: View,
    ) -> dict[str, int]:
        """Most frequent first."""
        sql = f"SELECT {column}, count(*) FROM thought_nodes n WHERE {visible(view)} AND {column} NOT NULL"
        return dict(self._db.rows(f"{sql} GROUP BY 1 ORDER BY 2 DESC, 1"))

    def tags(self, view: View) -> dict[str, int]:
        counts: Counter[str] = Counter()
        for tags, count in self.by("tags", view).items():
            counts.update(dict.fromkeys(clean_tags(tags), count))
        return dict(counts.most_common())

    def edges(self, view: View) -> int:
        """Edges with both ends visible: all of them, less those at the memories that are not, usually few."""
        return int(
            self._db.value(
                f"""WITH hidden AS MATERIALIZED (SELECT id FROM thought_nodes n WHERE NOT ({visible(view)}))
                SELECT (SELECT count(*) FROM derivation_edges)
                    - (SELECT count(*) FROM derivation_edges WHERE parent_id IN hidden)
                    - (SELECT count(*) FROM derivation_edges WHERE child_id IN hidden AND +parent_id NOT IN
                        hidden)"""
            )
        )

    def flags(self, view: View, since: datetime) -> dict[str, int]:
        # sqlite-vec's own list of its rows; asking the virtual table would read every vector.
        embedded = "sum(n.num IN (SELECT rowid FROM cashew_vec_rowids))" if self._db.meta("model") else "0"
        row = self._db.rows(
            f"SELECT count(*), {embedded}, sum(traits & {WORDS_ONLY} > 0), sum(timestamp >= ?), sum(permanent),"
            f" sum(core) FROM thought_nodes n WHERE {visible(view)}",
            (since.date().isoformat(),),
        )[0]
        names = ("nodes", "embedded", "words_only", "recent", "permanent", "core")
        counts = dict(zip(names, (n or 0 for n in row), strict=True))
        waiting = counts["nodes"] - counts["embedded"] - counts["words_only"]
        return counts | {"unembedded": waiting if self._db.has_table("embeddings") else 0}

    def by_day(self, view: View, *, stored: bool = False) -> dict[str, int]:
        """Local time is slow to work out, so it is done once for each quarter of an hour."""
        seconds = "coalesce(unixepoch(timestamp), first_said_at)" if stored else "first_said_at"
        quarters = f"""SELECT CAST({seconds} / 900 AS INTEGER) AS quarter, count(*) AS memories
            FROM thought_nodes n NOT INDEXED WHERE {visible(view)} GROUP BY 1"""
        day = "date(quarter * 900, 'unixepoch', 'localtime')"
        return dict(self._db.rows(f"SELECT {day}, sum(memories) FROM ({quarters}) GROUP BY 1 ORDER BY 1"))
