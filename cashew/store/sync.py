"""What a brain knows of its remote. The tables are made by the first sync, and roll back with a backup."""

from collections.abc import Iterable

from cashew.records import EVERYTHING, PRIVATE
from cashew.store.database import EACH, Database, each
from cashew.store.visibility import visible

# The other kinds are found again by each brain.
STATED_EDGES = ("supersedes", "tension", "compatible", "overrides", "derived", "link", "causal")
_WATCHED = (
    "content", "state", "keeper", "said_at", "restored_at", "scoped_at", "closed_at", "pinned_at", "permanent",
    "project", "layer", "tags", "tag_times", "edited_at", "authority",
)  # fmt: skip
_DUE = "INSERT INTO cashew_sync_due (node_id)"
_TABLES = """
-- Memories that may have changed since they were sent.
CREATE TABLE cashew_sync_due (id INTEGER PRIMARY KEY AUTOINCREMENT, node_id TEXT NOT NULL);
-- A digest of each version of a memory that the remote holds.
CREATE TABLE cashew_sync_sent (
    node_id TEXT NOT NULL, digest TEXT NOT NULL, has_text INTEGER NOT NULL, PRIMARY KEY (node_id, digest)
) WITHOUT ROWID;
CREATE TABLE cashew_sync_files (name TEXT PRIMARY KEY) WITHOUT ROWID;
"""
_TRIGGERS = f"""
CREATE TRIGGER cashew_sync_evidence AFTER INSERT ON cashew_evidence BEGIN {_DUE} VALUES (new.node_id); END;
CREATE TRIGGER cashew_sync_step AFTER INSERT ON cashew_steps BEGIN {_DUE} VALUES (new.node_id); END;
CREATE TRIGGER cashew_sync_new AFTER INSERT ON thought_nodes BEGIN {_DUE} VALUES (new.id); END;
CREATE TRIGGER cashew_sync_changed AFTER UPDATE OF {", ".join(_WATCHED)} ON thought_nodes
    WHEN {" OR ".join(f"old.{name} IS NOT new.{name}" for name in _WATCHED)} BEGIN {_DUE} VALUES (new.id); END;
CREATE TRIGGER cashew_sync_edge AFTER INSERT ON derivation_edges WHEN new.kind IN {STATED_EDGES}
    BEGIN {_DUE} VALUES (new.parent_id), (new.child_id); END;
CREATE TRIGGER cashew_sync_mention AFTER INSERT ON cashew_mentions WHEN new.node_id NOT NULL
    BEGIN {_DUE} VALUES (new.node_id); END;
CREATE TRIGGER cashew_sync_withdrawn AFTER INSERT ON cashew_withdrawals BEGIN {_DUE} VALUES (new.node_id); END;
CREATE TRIGGER cashew_sync_restated AFTER UPDATE ON cashew_withdrawals BEGIN {_DUE} VALUES (new.node_id); END;
"""
_PURGED_WORDS = 2  # a value of `has_text`
_HIDDEN = f"(n.content = '' AND n.state != 'decayed' OR NOT ({visible(EVERYTHING.without([PRIVATE]))}))"


class SyncState:
    def __init__(self, db: Database) -> None:
        self._db = db

    @property
    def started(self) -> bool:
        return self._db.has_table("cashew_sync_due")

    def start(self) -> None:
        with self._db.writing():
            if not self.started:
                self._db.run(_TABLES + _TRIGGERS)
                self.all_due()

    def watch_again(self) -> None:
        """After an upgrade, which brings more to watch."""
        if self.started:
            for name in self._db.column(
                "SELECT name FROM sqlite_schema WHERE type = 'trigger' AND name GLOB 'cashew_sync_*'"
            ):
                self._db.run(f"DROP TRIGGER {name}")
            self._db.run(_TRIGGERS)

    def note_purged_words(self, memory_id: str) -> None:
        """The versions of it that were sent hold words that have been purged since."""
        if self.started:
            self._db.run(
                f"UPDATE cashew_sync_sent SET has_text = {_PURGED_WORDS} WHERE node_id = ? AND has_text",
                (memory_id,),
            )

    def all_due(self) -> None:
        self._db.run(f"{_DUE} SELECT id FROM thought_nodes ORDER BY num")

    def start_again(self) -> None:
        """The remote no longer holds what it did. An empty digest recalls that other brains may have the memory."""
        self._db.run(
            """INSERT OR REPLACE INTO cashew_sync_sent SELECT DISTINCT node_id, '', 0 FROM cashew_sync_sent;
            DELETE FROM cashew_sync_sent WHERE digest != '';
            DELETE FROM cashew_sync_files"""
        )
        self.all_due()

    def due(self) -> tuple[list[str], int]:
        """The ids in the order that they were stored, and a mark for `clear_due`."""
        rows = self._db.rows(
            "SELECT n.id FROM thought_nodes n WHERE id IN (SELECT node_id FROM cashew_sync_due) ORDER BY +num"
        )
        return [row[0] for row in rows], self._db.value("SELECT coalesce(max(id), 0) FROM cashew_sync_due")

    def clear_due(self, mark: int) -> None:
        self._db.run("DELETE FROM cashew_sync_due WHERE id <= ?", (mark,))

    def files(self) -> set[str]:
        return set(self._db.column("SELECT name FROM cashew_sync_files"))

    def add_file(self, name: str, versions: Iterable[tuple[str, str, bool]]) -> None:
        """A file has been sent or read. Each version is an id, a digest and whether the text is there."""
        self._db.run("INSERT OR IGNORE INTO cashew_sync_files VALUES (?)", (name,))
        self._db.run_many("INSERT OR IGNORE INTO cashew_sync_sent VALUES (?, ?, ?)", list(versions))

    def say_again(self, ids: Iterable[str]) -> None:
        """Another brain sent the text of these, so it has yet to hear that they are hidden."""
        for id_ in ids:
            self._db.run("DELETE FROM cashew_sync_sent WHERE node_id = ? AND NOT has_text", (id_,))
            self._db.run(f"{_DUE} VALUES (?)", (id_,))

    def digests(self, ids: Iterable[str]) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {}
        sql = f"SELECT node_id, digest FROM cashew_sync_sent WHERE node_id IN {EACH}"
        for id_, digest in self._db.rows(sql, (each(ids),)):
            found.setdefault(id_, set()).add(digest)
        return found

    def exposed(self, among: Iterable[str] | None = None) -> list[str]:
        """Memories that are private or purged, and whose text is in the remote's history."""
        if not self.started:
            return []
        return self._db.column(
            "SELECT DISTINCT n.id FROM cashew_sync_sent s JOIN thought_nodes n ON n.id = s.node_id"
            f" WHERE (has_text = {_PURGED_WORDS} OR has_text AND {_HIDDEN})"
            + ("" if among is None else f" AND s.node_id IN {EACH}"),
            () if among is None else (each(among),),
        )
