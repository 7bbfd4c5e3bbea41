"""Hashes of the sentences of hidden memories. They outlast a purge, so that its text is known when it returns."""

from collections.abc import Iterable
from typing import NamedTuple

from cashew.store.database import EACH, Database, each


class Owner(NamedTuple):
    """The memory that a sentence is from, as it is now."""

    wording: str
    id: str
    forgotten: bool  # and not said anew by the user since
    purged: bool
    hidden_at: float
    tags: str | None
    project: str | None
    source: str | None
    whole: str | None  # the `wording` of all of it; None for a message
    traits: int


class Sentences:
    def __init__(self, db: Database) -> None:
        self._db = db

    def any(self) -> bool:
        return bool(self._db.rows("SELECT 1 FROM cashew_sentences LIMIT 1"))

    def add(self, memory_id: str, wordings: Iterable[str]) -> None:
        self._db.run_many(
            "INSERT OR IGNORE INTO cashew_sentences VALUES (?, ?)", [(w, memory_id) for w in wordings]
        )

    def of(self, memory_id: str) -> list[str]:
        return self._db.column("SELECT wording FROM cashew_sentences WHERE node_id = ? ORDER BY 1", (memory_id,))

    def owners(self, wordings: Iterable[str]) -> list[Owner]:
        rows = self._db.rows(
            f"""SELECT s.wording, n.id, n.state = 'forgotten' AND NOT EXISTS (
                    SELECT 1 FROM thought_nodes again WHERE again.wording IN (s.wording, n.wording)
                    AND again.restored_at > n.state_at AND again.project IS n.project),
                n.content = '', n.state_at, n.tags, n.project, n.source_file, n.wording, n.traits
            FROM cashew_sentences s JOIN thought_nodes n ON n.id = s.node_id WHERE s.wording IN {EACH}""",
            (each(wordings),),
        )
        return list(map(Owner._make, rows))
