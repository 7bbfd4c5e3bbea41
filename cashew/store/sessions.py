"""Sessions and chats. Each is one source, and its episodes are the memories that the source mentions, in order."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from pathlib import PurePath
from typing import Any

from cashew.errors import NotFound
from cashew.records import GIT_KIND, STATED_KINDS, Memory, SessionFilter, SessionRecord, View
from cashew.store.database import EACH, Database, each, moment
from cashew.store.memories import MIN_PREFIX
from cashew.store.rows import COLUMNS, to_memory
from cashew.store.schema import IS_PROMPT
from cashew.store.visibility import of_own_project, visible
from cashew.text.traits import BY_ASSISTANT
from cashew.text.words import digest

# The agent behind a kind of source, where the two names differ.
_AGENTS = {"claude_code": "claude-code", "claude_archive": "claude.ai", "sessions": "openclaw"}
_COLUMNS = """s.id, s.agent, s.project, s.branch, s.folder, s.started_at, s.ended_at, s.source_id,
    s.forgotten_at, s.learned_to, s.scripted"""
_EPISODES = "cashew_mentions m CROSS JOIN thought_nodes n ON n.id = m.node_id AND n.layer = 'episode'"
_PROMPT = f"NOT n.traits & {BY_ASSISTANT}"
_PARTS = {
    "all": "1",
    "prompts": _PROMPT,
    "answers": f"n.traits & {BY_ASSISTANT} AND n.node_type IN ('observation', 'commentary')",
    "replies": f"n.traits & {BY_ASSISTANT}",
}
_LAST = 2**62


def _record(row: Any) -> SessionRecord:
    id_, agent, project, branch, folder, started, ended, *rest = row
    return SessionRecord(id_, agent, project, branch, folder, moment(started), moment(ended), *rest)


def _remembered(view: View) -> str:
    """A forgotten session may share messages with another one, and those stay."""
    return "1" if "forgotten" in view.states else "s.forgotten_at < s.ended_at"


def _has(view: View, condition: str = "1") -> str:
    return f"EXISTS (SELECT 1 FROM {_EPISODES} WHERE m.source_id = s.source_id AND {condition} AND {visible(view)})"


class Sessions:
    def __init__(self, db: Database) -> None:
        self._db = db

    def _select(self, rest: str, *arguments: object) -> list[SessionRecord]:
        return list(
            map(_record, self._db.rows(f"SELECT {_COLUMNS} FROM cashew_sessions s WHERE {rest}", arguments))
        )

    def of_sources(self, source_ids: Iterable[int]) -> list[SessionRecord]:
        named = f"SELECT session FROM cashew_sources WHERE id IN {EACH}"
        return self._select(f"id IN ({named}) ORDER BY id", each(source_ids))

    def named(self, *names: str) -> SessionRecord | None:
        """By its exact id, or by the path of its transcript."""
        by_path = f"SELECT session FROM cashew_sources WHERE locator IN {EACH}"
        return next(iter(self._select(f"id IN {EACH} OR id IN ({by_path})", each(names), each(names))), None)

    def by_prefix(self, prefix: str, view: View) -> SessionRecord:
        found = self._select(f"id = ? AND {_remembered(view)} AND {_has(view)}", prefix)
        if not found and len(prefix) >= MIN_PREFIX:
            found = self._select(
                f"id > ?1 AND id < ?1 || '~' AND {_remembered(view)} AND {_has(view)} LIMIT 5", prefix
            )
        if len(found) > 1:
            raise NotFound(f"{prefix!r} fits {', '.join(session.id for session in found)}. Give more of the id.")
        if not found:
            raise NotFound(f"No session has the id {prefix!r}. Take one from `cashew sessions list`.")
        return found[0]

    def newest(self, view: View, wanted: SessionFilter, limit: int, offset: int = 0) -> list[SessionRecord]:
        """Those of the view's own project of which it may see an episode."""
        span = (
            wanted.since.timestamp() if wanted.since else -_LAST,
            wanted.until.timestamp() if wanted.until else _LAST,
        )
        changed = """EXISTS (SELECT 1 FROM cashew_steps w
            WHERE w.node_id = n.id AND +w.kind = 'change' AND substr('/' || w.text, -length(?4)) = ?4)"""
        episode = f"m.said_at >= ?1 AND m.said_at < ?2 AND (?4 IS NULL OR {changed})"
        return self._select(
            f"""{of_own_project(view, "s")} AND s.ended_at >= ?1 AND s.started_at < ?2
            AND s.agent = coalesce(?3, s.agent) AND {_remembered(view)}
            AND (?7 OR NOT s.scripted) AND {_has(view, episode)}
            ORDER BY s.ended_at DESC, s.rowid DESC LIMIT ?5 OFFSET ?6""",
            *span,
            wanted.agent,
            wanted.file and "/" + wanted.file.strip("/"),
            limit,
            offset,
            wanted.scripted,
        )

    def episodes(
        self,
        session: SessionRecord,
        view: View,
        part: str = "all",
        *,
        first: int = -1,
        last: int = 0,
        between: tuple[int, int] = (0, _LAST),
    ) -> list[tuple[int, Memory]]:
        """In order, each with its place: all of them, the `first` so many or the `last`."""
        rows = self._db.rows(
            f"""SELECT m.rowid, {COLUMNS} FROM {_EPISODES} WHERE m.source_id = ? AND m.rowid >= ? AND m.rowid < ?
            AND {_PARTS[part]} AND content != '' AND {visible(view)}
            ORDER BY m.rowid {"DESC" if last else ""} LIMIT ?""",
            (session.source_id, *between, last or first),
        )
        return sorted(((row[0], to_memory(row[1:])) for row in rows), key=lambda pair: pair[0])

    def latest_prompts(self, view: View, limit: int) -> list[int]:
        """The nums of those of the project's last sessions."""
        return self._db.column(
            f"""SELECT num FROM thought_nodes n INDEXED BY cashew_nodes_prompts WHERE {IS_PROMPT} AND source_id IN (
                SELECT source_id FROM cashew_sessions s WHERE {of_own_project(view, "s")}
                ORDER BY ended_at DESC LIMIT 100
            ) AND {visible(view)} ORDER BY +num DESC LIMIT ?""",
            (limit,),
        )

    def hides_some(self, session: SessionRecord, view: View) -> bool:
        """Whether one of its messages is forgotten or kept from the view, in whole or in part."""
        seen = visible(replace(view, project=None, states=("live", "superseded")))
        held = "EXISTS (SELECT 1 FROM cashew_holds WHERE node_id = n.id AND effect IN ('cut', 'erased'))"
        sql = f"SELECT 1 FROM {_EPISODES} WHERE m.source_id = ? AND (NOT ({seen}) OR {held}) LIMIT 1"
        return bool(self._db.rows(sql, (session.source_id,)))

    def exchange_around(self, session: SessionRecord, memory_id: str) -> tuple[int, int]:
        """The places from the prompt that an episode belongs to, up to the next prompt."""
        prompts = f"FROM {_EPISODES} WHERE m.source_id = ?1 AND {_PROMPT}"
        at = self._db.value(
            "SELECT max(rowid) FROM cashew_mentions WHERE node_id = ? AND +source_id = ?",
            (memory_id, session.source_id),
        )
        before = self._db.rows(
            f"SELECT m.rowid, m.ref {prompts} AND m.rowid <= ?2 ORDER BY 1 DESC LIMIT 20", (session.source_id, at)
        )
        ref = before[0][1] if before else None  # a long prompt has several pieces
        end = self._db.value(
            f"SELECT m.rowid {prompts} AND m.rowid > ?2 AND m.ref IS NOT ?3 ORDER BY 1 LIMIT 1",
            (session.source_id, at, ref),
        )
        return min((place for place, other in before if other == ref), default=0), end or _LAST

    def memory_ids(self, session: SessionRecord) -> tuple[list[str], list[str]]:
        """Its episodes and statements: those that nothing else holds, and those that something does.

        A session that has been forgotten holds nothing.
        """
        rows = self._db.rows(
            """WITH own(id) AS (
                SELECT id FROM cashew_sources
                WHERE locator IN (SELECT locator FROM cashew_sources WHERE session = ?)
            ), gone(id) AS (
                SELECT id FROM own UNION SELECT id FROM cashew_sources WHERE locator IN (
                    SELECT locator FROM cashew_sources c JOIN cashew_sessions s ON s.id = c.session
                    WHERE s.forgotten_at >= s.ended_at))
            SELECT DISTINCT m.node_id, EXISTS (
                SELECT 1 FROM cashew_mentions o WHERE o.node_id = m.node_id AND +o.source_id NOT IN gone)
            FROM cashew_mentions m WHERE m.source_id IN own AND m.node_id NOT NULL""",
            (session.id,),
        )
        return [id_ for id_, shared in rows if not shared], [id_ for id_, shared in rows if shared]

    def forgotten(self, view: View) -> list[SessionRecord]:
        """Those that can be brought back, the last forgotten first."""
        has_text = _has(view.with_states("forgotten"), "n.content != ''")
        return self._select(
            f"forgotten_at AND {of_own_project(view, 's')} AND {has_text} ORDER BY forgotten_at DESC"
        )

    def unread(self, view: View) -> list[SessionRecord]:
        """The learning pass's queue, newest first."""
        return self._select(
            f"""s.ended_at > max(s.learned_to, s.forgotten_at) AND NOT s.scripted AND {of_own_project(view, "s")}
            ORDER BY s.ended_at DESC"""
        )

    def all(self) -> list[SessionRecord]:
        return self._select("1")

    def update(self, session_id: str, **values: object) -> None:
        assignments = ", ".join(f"{name} = ?" for name in values)
        self._db.run(f"UPDATE cashew_sessions SET {assignments} WHERE id = ?", (*values.values(), session_id))

    def work_items(self, source_id: int) -> dict[tuple[str, str | float], str]:
        """The items of its failures and fixes, by type and ref. One that was purged has only its time left."""
        rows = self._db.rows(
            f"""SELECT n.node_type, coalesce(m.ref, m.said_at), m.item FROM {_EPISODES}
            WHERE m.source_id = ? AND n.node_type IN ('failure', 'fix')""",
            (source_id,),
        )
        return {(kind, key): item for kind, key, item in rows}

    def statements(self, session: SessionRecord, view: View) -> list[Memory]:
        """The facts and rules that came from it."""
        rows = self._db.rows(
            f"""SELECT {COLUMNS} FROM thought_nodes n WHERE +layer != 'episode' AND {visible(view)} AND id IN (
                SELECT node_id FROM cashew_mentions m JOIN cashew_sources s ON s.id = m.source_id
                WHERE s.locator = (SELECT locator FROM cashew_sources WHERE id = ?1) AND s.id != ?1)
            ORDER BY +num""",
            (session.source_id,),
        )
        return list(map(to_memory, rows))

    def expired(self, before: datetime, limit: int) -> list[str]:
        """Episodes last said before a time. Pinned ones stay, and so does the trace of a purged one."""
        return self._db.column(
            "SELECT id FROM thought_nodes WHERE said_at < ? AND layer = 'episode' AND content != ''"
            " AND NOT coalesce(permanent, 0) LIMIT ?",
            (before.timestamp(), limit),
        )

    def record(self, source_id: int, *, id: str = "", agent: str = "", branch: str = "", folder: str = "") -> None:
        """Create or update the session of a source that has episodes. What is not given is told from the source."""
        first = self._db.rows(f"SELECT n.project FROM {_EPISODES} WHERE m.source_id = ? LIMIT 1", (source_id,))
        if not first:
            return
        kind, locator, known = self._db.rows(
            "SELECT kind, locator, session FROM cashew_sources WHERE id = ?", (source_id,)
        )[0]
        agent = agent or _AGENTS.get(kind, kind)
        name = known or id or PurePath(locator).name.partition(".jsonl")[0]
        # Only a transcript that names the session itself can be another copy of it.
        if not known and any(not id or other.agent != agent for other in self._select("id = ?", name)):
            name = f"{name}-{digest(locator)[:6]}"
        self._db.run("UPDATE cashew_sources SET session = ? WHERE id = ?", (name, source_id))
        copy = self._db.value("SELECT source_id FROM cashew_sessions WHERE id = ?", (name,))
        (fullest, started, ended), *others = self._db.rows(
            """SELECT source_id, min(said_at), max(said_at) FROM cashew_mentions WHERE source_id IN (?, ?)
            GROUP BY 1 ORDER BY 2, count(*) DESC, 1""",
            (source_id, copy),
        )
        for other, _, last in others:  # a session may go on in a second file
            self._db.run(
                """INSERT OR IGNORE INTO cashew_mentions
                SELECT ?, item, node_id, ref, said_at, context, links, cycle
                FROM cashew_mentions WHERE source_id = ? AND said_at > ? ORDER BY rowid""",
                (fullest, other, ended),
            )
            ended = max(ended, last)
        self._db.run(
            """INSERT INTO cashew_sessions (id, source_id, agent, project, branch, folder, started_at, ended_at)
            VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT (id) DO UPDATE SET source_id = ?2, project = ?4,
                branch = coalesce(?5, branch), folder = coalesce(folder, ?6), started_at = ?7, ended_at = ?8""",
            (name, fullest, agent, first[0][0], branch or None, folder or None, started, ended),
        )

    def record_missing(self) -> None:
        """Give a session to each source of episodes that has none, as in a brain or an export of format 4."""
        for source_id in self._db.column(
            "SELECT id FROM cashew_sources WHERE coalesce(session, '') NOT IN (SELECT id FROM cashew_sessions)"
            f" AND kind NOT IN {(*STATED_KINDS, GIT_KIND)}"
        ):
            self.record(source_id)

    def drop_empty(self) -> None:
        self._db.run(
            "DELETE FROM cashew_sessions AS s WHERE NOT EXISTS ("
            "SELECT 1 FROM cashew_mentions WHERE source_id = s.source_id)"
        )
