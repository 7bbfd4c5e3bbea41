"""The links from memories to what they rest on, and their triggers."""

from collections.abc import Iterable
from dataclasses import astuple

from cashew.records import Evidence, Trigger, View
from cashew.store.database import EACH, Database, each
from cashew.store.visibility import visible


class EvidenceLinks:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, links: Iterable[Evidence]) -> int:
        return self._db.run_many(
            "INSERT OR IGNORE INTO cashew_evidence VALUES (?, ?, ?, ?, ?, ?)",
            [
                (e.memory, e.origin, e.kind, " ".join(e.sentences), e.session, e.at)
                for e in links
                if e.memory != e.origin
            ],
        )

    def _select(self, column: str, ids: Iterable[str], kinds: tuple[str, ...]) -> list[Evidence]:
        rows = self._db.rows(f"SELECT * FROM cashew_evidence WHERE {column} IN {EACH} ORDER BY at", (each(ids),))
        return [
            Evidence(memory, origin, kind, tuple(sentences.split()), session, at)
            for memory, origin, kind, sentences, session, at in rows
            if not kinds or kind in kinds
        ]

    def of(self, ids: Iterable[str], *kinds: str) -> list[Evidence]:
        """What these memories rest on, oldest first."""
        return self._select("node_id", ids, kinds)

    def resting_on(self, ids: Iterable[str], *kinds: str) -> list[Evidence]:
        return self._select("origin_id", ids, kinds)

    def sessions(self, ids: Iterable[str]) -> dict[str, tuple[int, float]]:
        """In how many sessions each memory came up, and when it last did."""
        rows = self._db.rows(
            f"""SELECT node_id, count(DISTINCT session), max(at) FROM cashew_evidence
            WHERE node_id IN {EACH} AND kind IN ('source', 'support') GROUP BY 1""",
            (each(ids),),
        )
        return {id_: (count, last) for id_, count, last in rows}


class Triggers:
    def __init__(self, db: Database) -> None:
        self._db = db

    def _select(self, rest: str, *arguments: object) -> dict[str, list[Trigger]]:
        found: dict[str, list[Trigger]] = {}
        for id_, kind, pattern, stop, armed, *trial in self._db.rows(
            f"SELECT t.* FROM cashew_triggers t {rest}", arguments
        ):
            found.setdefault(id_, []).append(Trigger(kind, pattern, bool(stop), bool(armed), *trial))
        return found

    def of(self, ids: Iterable[str]) -> dict[str, list[Trigger]]:
        return self._select(f"WHERE node_id IN {EACH}", each(ids))

    def armed(self, view: View) -> dict[str, list[Trigger]]:
        return self._select(f"CROSS JOIN thought_nodes n ON n.id = t.node_id WHERE armed AND {visible(view)}")

    def replace(self, memory_id: str, triggers: Iterable[Trigger]) -> None:
        self._db.run("DELETE FROM cashew_triggers WHERE node_id = ?", (memory_id,))
        self._db.run_many(
            "INSERT OR REPLACE INTO cashew_triggers VALUES (?, ?, ?, ?, ?, ?, ?)",
            [(memory_id, *astuple(trigger)) for trigger in triggers],
        )
