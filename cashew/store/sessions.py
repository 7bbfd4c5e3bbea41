"""Sessions and chats. Each is one source, and its episodes are the memories that the source mentions."""

from collections.abc import Iterable
from pathlib import PurePath

from cashew.records import SessionRecord
from cashew.store.database import EACH, Database, each, moment

# The agent behind a kind of source, where the two names differ.
_AGENTS = {"claude_code": "claude-code", "claude_archive": "claude.ai", "sessions": "openclaw"}
_COLUMNS = "s.id, s.agent, s.project, s.branch, s.folder, s.started_at, s.ended_at, s.source_id"
_EPISODES = "cashew_mentions m JOIN thought_nodes n ON n.id = m.node_id AND n.layer = 'episode'"


class Sessions:
    def __init__(self, db: Database) -> None:
        self._db = db

    def _select(self, rest: str, *arguments: object) -> list[SessionRecord]:
        rows = self._db.rows(f"SELECT {_COLUMNS} FROM cashew_sessions s WHERE {rest}", arguments)
        return [SessionRecord(*row[:5], moment(row[5]), moment(row[6]), row[7]) for row in rows]  # type: ignore[call-arg]

    def of_sources(self, source_ids: Iterable[int]) -> list[SessionRecord]:
        return self._select(f"source_id IN {EACH} ORDER BY id", each(source_ids))

    def record(self, source_id: int, *, id: str = "", agent: str = "", branch: str = "", folder: str = "") -> None:
        """Create or update the session of a source that has episodes. What is not given is told from the source."""
        started, ended, project = self._db.rows(
            f"SELECT min(m.said_at), max(m.said_at), max(n.project) FROM {_EPISODES} WHERE m.source_id = ?",
            (source_id,),
        )[0]
        if started is None:
            return
        kind, locator = self._db.rows("SELECT kind, locator FROM cashew_sources WHERE id = ?", (source_id,))[0]
        id = id or PurePath(locator).name.partition(".jsonl")[0]
        if self._select("id = ? AND source_id != ?", id, source_id):
            id = f"{id}-{source_id}"
        self._db.run(
            """INSERT INTO cashew_sessions (id, source_id, agent, project, branch, folder, started_at, ended_at)
            VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT (source_id) DO UPDATE SET project = ?4,
                branch = coalesce(?5, branch), folder = coalesce(folder, ?6), started_at = ?7, ended_at = ?8""",
            (
                id,
                source_id,
                agent or _AGENTS.get(kind, kind),
                project,
                branch or None,
                folder or None,
                started,
                ended,
            ),
        )

    def record_missing(self) -> None:
        """Give a session to each source of episodes that has none, as in a brain or an export of format 4."""
        for source_id in self._db.column(
            f"SELECT DISTINCT m.source_id FROM {_EPISODES} EXCEPT SELECT source_id FROM cashew_sessions"
        ):
            self.record(source_id)
