"""The `thought_nodes` table. An erased memory leaves an empty row behind."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from cashew.errors import NotFound
from cashew.records import EVERYTHING, PRIVATE, Memory, View, clean_tags
from cashew.store.database import EACH, Database, each
from cashew.store.journal import Journal
from cashew.store.keywords import Keywords
from cashew.store.rows import COLUMNS, NODE_COLUMNS, New, Node, new_row, to_memory
from cashew.store.schema import IS_STANDING
from cashew.store.visibility import of_own_project, visible
from cashew.text import traits
from cashew.text.words import wording

NEXT_REV = "(SELECT coalesce(max(rev), 0) + 1 FROM thought_nodes)"
MARK_CHANGED = f"UPDATE thought_nodes SET rev = {NEXT_REV} WHERE num = ?"  # so that caches read it again
_UNSEARCHED = {
    "importance",
    "fitness",
    "faded_at",
    "touched_at",
    "tier",
    "core",
    "permanent",
    "access_count",
    "pondered_at",
}
USE_GAIN = 0.05
MIN_PREFIX = 4
TICK = 0.0001


class Memories:
    def __init__(self, db: Database, journal: Journal, keywords: Keywords) -> None:
        self._db, self._journal, self._keywords = db, journal, keywords

    def _select(self, view: View, rest: str, *arguments: object) -> list[Memory]:
        sql = f"SELECT {COLUMNS} FROM thought_nodes n WHERE {visible(view)} AND {rest}"
        return [to_memory(row) for row in self._db.rows(sql, arguments)]

    def get(self, memory_id: str) -> Memory:
        return self.by_prefix(memory_id, EVERYTHING)

    def by_prefix(self, prefix: str, view: View) -> Memory:
        found = self._select(view, "id = ?", prefix)
        if not found and len(prefix) >= MIN_PREFIX:
            found = self._select(view, "id > ?1 AND id < ?1 || '~' LIMIT 5", prefix)
        if len(found) > 1:
            raise NotFound(f"{prefix!r} fits {', '.join(memory.id for memory in found)}. Give more of the id.")
        if not found:
            raise NotFound(
                f"No memory has the id {prefix!r}. "
                f"Give at least {MIN_PREFIX} characters of one from `cashew memory search`."
            )
        return found[0]

    def many(self, ids: Iterable[str], view: View) -> dict[str, Memory]:
        return {memory.id: memory for memory in self._select(view, f"id IN {EACH}", each(ids))}

    def numbered(self, nums: Iterable[int], view: View) -> dict[int, Memory]:
        return {memory.num: memory for memory in self._select(view, f"num IN {EACH}", each(nums))}

    def newest(
        self,
        view: View,
        limit: int,
        offset: int = 0,
        *,
        stored: bool = False,
        pinned: bool = False,
        since: datetime | None = None,
    ) -> list[Memory]:
        """Newest said first, or newest stored."""
        order = "num DESC" if stored else "said_at DESC, num DESC"
        conditions = ["content != ''"]
        if pinned:
            conditions.append("permanent")
        if since:
            conditions.append(f"said_at >= {since.timestamp()}")
        return self._select(view, f"{' AND '.join(conditions)} ORDER BY {order} LIMIT ? OFFSET ?", limit, offset)

    def standing(self, view: View) -> list[Memory]:
        """The rules, and what the user has pinned; newest first."""
        return self._select(view, f"{IS_STANDING} ORDER BY said_at DESC")

    def open_of_type(self, view: View, kind: str, since: datetime, limit: int) -> list[Memory]:
        """The statements of the view's own project that have not been closed, newest first."""
        return self._select(
            view,
            f"""layer != 'episode' AND node_type = ? AND said_at >= ? AND closed_at <= restored_at
            AND {of_own_project(view, "n")} ORDER BY said_at DESC, num DESC LIMIT ?""",
            kind,
            since.timestamp(),
            limit,
        )

    def captured(self, view: View, kinds: Iterable[str], limit: int) -> list[Memory]:
        sources = f"SELECT id FROM cashew_sources WHERE kind IN {EACH}"
        return self._select(view, f"+source_id IN ({sources}) ORDER BY num DESC LIMIT ?", each(kinds), limit)

    def lately_captured(self, view: View, after: int) -> list[Memory]:
        """Among the last statements stored after the num `after`, the lessons and those from live sessions."""
        last = "SELECT num FROM thought_nodes WHERE layer != 'episode' AND num > ? ORDER BY num DESC LIMIT 50"
        live = "(SELECT root FROM cashew_sources WHERE id = n.source_id) LIKE '%-capture'"
        return self._select(view, f"num IN ({last}) AND (layer = 'lesson' OR {live}) ORDER BY num DESC", after)

    def least_pondered(self, view: View, limit: int) -> list[Memory]:
        substantial = f"words > 2 AND NOT traits & {traits.GENERATED | traits.ENDS_ASKING}"
        return self._select(view, f"{substantial} ORDER BY pondered_at, importance DESC, num DESC LIMIT ?", limit)

    def merged_into(self, memory_id: str) -> list[Memory]:
        return self._select(EVERYTHING, "keeper = ?", memory_id)

    def after(self, view: View, num: int, limit: int) -> list[Memory]:
        return self._select(view, "num > ? ORDER BY num LIMIT ?", num, limit)

    def pages(self, view: View, size: int = 500) -> Iterator[list[Memory]]:
        num = 0
        while page := self.after(view, num, size):
            yield page
            num = page[-1].num

    def nodes(self, *, ids: Iterable[str] = (), nums: Iterable[int] | None = None) -> list[Node]:
        """Unfiltered: callers check `Index.mask`."""
        column, keys = ("id", ids) if nums is None else ("num", nums)
        rows = self._db.rows(f"SELECT {NODE_COLUMNS} FROM thought_nodes n WHERE {column} IN {EACH}", (each(keys),))
        return list(map(Node._make, rows))

    def said_between(self, start: datetime, end: datetime) -> list[int]:
        return self._db.column(
            "SELECT num FROM thought_nodes WHERE said_at >= ? AND said_at < ?", (start.timestamp(), end.timestamp())
        )

    def with_words(self) -> list[int]:
        """The nums of all that have text."""
        return self._db.column("SELECT num FROM thought_nodes WHERE content != '' AND num NOT NULL")

    def deferred(self) -> list[int]:
        """The nums of the statements that have yet to be compared with the others."""
        return self._db.column(f"SELECT num FROM thought_nodes WHERE traits & {traits.DEFERRED} ORDER BY num")

    def last_num(self) -> int:
        return int(self._db.value("SELECT coalesce(max(num), 0) FROM thought_nodes"))

    def fields(self, ids: Iterable[str], *names: str) -> dict[str, Any]:
        """Raw columns by id. The names come from our code, never from a user."""
        rows = self._db.rows(f"SELECT id, {', '.join(names)} FROM thought_nodes WHERE id IN {EACH}", (each(ids),))
        return {row[0]: row[1:] for row in rows}

    def field(self, memory_id: str, name: str) -> Any:
        return self._db.value(f"SELECT {name} FROM thought_nodes WHERE id = ?", (memory_id,))

    def matching(self, fingerprints: Iterable[str]) -> dict[str, str]:
        """The id for each known fingerprint. An old brain may hold one twice; then the live memory counts."""
        return dict(
            self._db.rows(
                f"SELECT fingerprint, id FROM thought_nodes WHERE fingerprint IN {EACH} ORDER BY state = "
                "'live', num DESC",
                (each(fingerprints),),
            )
        )

    def worded(self, texts: Iterable[str]) -> dict[str, list[Memory]]:
        """By `wording`, the memories in any scope, place or state that have the words of one of these texts."""
        found: dict[str, list[Memory]] = {}
        sql = f"SELECT {COLUMNS}, wording FROM thought_nodes n WHERE wording IN {EACH}"
        for *row, key in self._db.rows(sql, (each(map(wording, texts)),)):
            found.setdefault(key, []).append(to_memory(row))
        return found

    def purged(self, fingerprints: Iterable[str]) -> dict[str, tuple[str, float]]:
        """Of these fingerprints, those whose text is gone, each with its id and when it was hidden."""
        rows = self._db.rows(
            f"SELECT fingerprint, id, state_at FROM thought_nodes WHERE fingerprint IN {EACH} AND content = ''",
            (each(fingerprints),),
        )
        return {fingerprint: (id_, at) for fingerprint, id_, at in rows}

    def insert(self, new: Sequence[New], now: datetime) -> list[tuple[str, int]]:
        """Store drafts. Returns the id and num of each."""
        if not new:
            return []
        taken = set(self.fields((item.id or item.fingerprint[:12] for item in new), "1"))
        num, rev = self.last_num(), self._db.value(f"SELECT {NEXT_REV}")
        rows = []
        for at, item in enumerate(new):
            memory_id = item.id or item.fingerprint[:12]
            if memory_id in taken:
                memory_id = next(i for i in (item.fingerprint[:16], item.fingerprint) if not self.field(i, "1"))
            taken.add(memory_id)
            row = new_row(item.draft, item.fingerprint, item.source, now)
            rows.append({"id": memory_id, "num": num + at + 1, "rev": rev + at, **row})
        self._db.run_many(
            f"INSERT INTO thought_nodes ({', '.join(rows[0])}) VALUES ({', '.join('?' * len(rows[0]))})",
            [tuple(row.values()) for row in rows],
        )
        self._keywords.add_many((row["num"], f"{row['context'] or ''}\n{row['content']}") for row in rows)
        for item, row in zip(new, rows, strict=True):
            self._keywords.add_entities(row["num"], item.draft.entities)
            if self._journal.cycle:
                self._journal.keep_for_undo(row["id"], "id", None, row["id"])
        return [(row["id"], row["num"]) for row in rows]

    def reindex(self, memory_id: str) -> None:
        """Index a memory's words again, with the titles and headings of the notes that state it."""
        num, content, context = self.fields([memory_id], "num", "content", "context")[memory_id]
        others = self._db.column(
            "SELECT DISTINCT context FROM cashew_mentions WHERE node_id = ? LIMIT 8", (memory_id,)
        )
        self._keywords.remove(num)
        self._db.run(MARK_CHANGED, (num,))
        if content:
            self._keywords.add_many([(num, "\n".join(filter(None, [*dict.fromkeys([context, *others]), content])))])

    def update(self, memory_id: str, **values: object) -> None:
        """Set columns. During a sleep cycle the old values are kept for undo."""
        if self._journal.cycle:
            for name, old in zip(values, self.fields([memory_id], *values)[memory_id], strict=True):
                if old != values[name]:
                    self._journal.keep_for_undo(memory_id, name, old, values[name])
        rev = "" if values.keys() <= _UNSEARCHED else f", rev = {NEXT_REV}"
        assignments = ", ".join(f"{name} = ?" for name in values)
        self._db.run(f"UPDATE thought_nodes SET {assignments}{rev} WHERE id = ?", (*values.values(), memory_id))

    def next_time(self, memory_id: str, now: datetime) -> float:
        """When an act on a memory counts as done: after all earlier ones, even if this clock is behind."""
        last = self.field(
            memory_id,
            "max(iif(state = 'forgotten', state_at, 0), restored_at, closed_at, pinned_at, scoped_at, edited_at)",
        )
        return max(now.timestamp(), float(last or 0) + TICK)

    def mark_restored(self, memory_id: str, now: datetime) -> None:
        """The user wants it, whatever was done to it before."""
        self.update(memory_id, restored_at=self.next_time(memory_id, now))

    def tag_times(self, memory_id: str) -> dict[str, float]:
        return dict(json.loads(self.field(memory_id, "tag_times") or "{}"))

    def note_tags(self, memory_id: str, times: Mapping[str, float]) -> None:
        if times:
            self.update(memory_id, tag_times=json.dumps(self.tag_times(memory_id) | dict(times), sort_keys=True))

    def tagged_now(self, memory_id: str, tags: Iterable[str], now: datetime, *, removed: bool = False) -> None:
        """Note that tags were put on or taken off, after whatever was done to them before."""
        before, said = self.tag_times(memory_id), self.field(memory_id, "said_at")
        times = {tag: max(now.timestamp(), abs(before.get(tag, said)) + TICK) for tag in tags}
        self.note_tags(memory_id, {tag: -at if removed else at for tag, at in times.items()})

    def set_state(self, memory_id: str, state: str, reason: str, now: datetime, keeper: str | None = None) -> None:
        self.update(
            memory_id,
            state=state,
            state_at=self.next_time(memory_id, now) if state == "forgotten" else now.timestamp(),
            decayed=int(state != "live"),
            keeper=keeper,
            last_updated=now.isoformat(),
        )
        self._journal.note(memory_id, "restored" if state == "live" else state, reason, now)

    def descendants(self, memory_id: str) -> list[str]:
        """Everything derived from a memory or merged with it, at any remove."""
        return self._db.column(
            """WITH RECURSIVE found(id) AS (
                SELECT ?1
                UNION SELECT child_id FROM derivation_edges JOIN found ON parent_id = id AND kind = 'derived'
                UNION SELECT n.id FROM thought_nodes n JOIN found ON n.keeper = found.id
                UNION SELECT n.keeper FROM thought_nodes n JOIN found ON n.id = found.id WHERE n.keeper IS NOT NULL
            ) SELECT id FROM found JOIN thought_nodes USING (id) WHERE id != ?1""",
            (memory_id,),
        )

    def versions(self, memory_id: str) -> set[str]:
        """A memory with all that it corrected or was corrected by, at any remove."""
        return set(
            self._db.column(
                """WITH RECURSIVE found(id) AS (
                    SELECT ?
                    UNION SELECT child_id FROM derivation_edges JOIN found ON parent_id = id AND kind = 'supersedes'
                    UNION SELECT parent_id FROM derivation_edges JOIN found ON child_id = id AND kind = 'supersedes'
                ) SELECT id FROM found""",
                (memory_id,),
            )
        )

    def twins(self, first: str, second: str) -> list[tuple[str, str]]:
        """The ids of statements that have the same words and heading in two projects."""
        return self._db.rows(
            """SELECT a.id, b.id FROM thought_nodes a JOIN thought_nodes b USING (wording)
            WHERE a.project = ? AND b.project = ? AND 'episode' NOT IN (a.layer, b.layer) AND a.agent IS b.agent
            AND (a.heading IS b.heading OR '' IN (a.content, b.content))""",
            (first, second),
        )

    def add_tags(self, memory_id: str, tags: Iterable[str], now: datetime) -> bool:
        """Tag a memory and all that derives from it: somebody may exclude any tag. True if one was new."""
        wanted, changed = clean_tags(tags), False
        if not wanted:
            return False
        for id_, (old,) in self.fields([memory_id, *self.descendants(memory_id)], "tags").items():
            if new := sorted(set(wanted) - set(clean_tags(old))):
                self.update(id_, tags=",".join(clean_tags([old or "", *new])))
                self.tagged_now(id_, set(new) & {PRIVATE, *self.tag_times(id_)}, now)
                origin = "" if id_ == memory_id else f", inherited from {memory_id}"
                self._journal.note(id_, "tagged", ", ".join(new) + origin, now)
                changed = True
        return changed

    def count_use(self, ids: Iterable[str], now: datetime) -> None:
        """Being shown strengthens a memory, and brings an archival one back."""
        self._db.run(
            "UPDATE thought_nodes SET access_count = coalesce(access_count, 0) + 1, last_accessed = ?, "
            "touched_at = ?,"
            f" importance = min(1, max(importance, 0.25) + {USE_GAIN}),"
            f" tier = iif(tier = 'archival', 'long-term', tier) WHERE id IN {EACH}",
            (now.astimezone(UTC).isoformat(), now.timestamp(), each(ids)),
        )

    def statements_of(self, source_id: int) -> list[Memory]:
        """All that a source states or has stated, in whatever state."""
        return self._select(
            EVERYTHING,
            """layer != 'episode' AND content != '' AND id IN (
                SELECT node_id FROM cashew_mentions WHERE source_id = ?1
                UNION SELECT id FROM thought_nodes WHERE source_id = ?1 AND layer != 'episode') ORDER BY num""",
            source_id,
        )

    def lessons(self, view: View) -> list[Memory]:
        return self._select(view, "layer = 'lesson' AND content != '' ORDER BY +num")

    def with_text(self, view: View, text: str) -> list[Memory]:
        return self._select(view, "instr(content, ?) ORDER BY length(content)", text)

    def fittest(self, view: View, limit: int) -> list[str]:
        return self._db.column(
            f"SELECT id FROM thought_nodes n WHERE {visible(view)} AND fitness > 0 ORDER BY fitness "
            "DESC, num LIMIT ?",
            (limit,),
        )

    def core_ids(self) -> list[str]:
        return self._db.column("SELECT id FROM thought_nodes WHERE core")

    def due_for_promotion(self, importance: float, uses: int) -> list[tuple[str, bool]]:
        """Live memories used often enough to be permanent, unless the user unpinned them, or due for long-term."""
        often = """NOT coalesce(permanent, 0) AND access_count >= :uses AND NOT pinned_at"""
        return self._db.rows(
            f"SELECT id, {often} FROM thought_nodes n WHERE state = 'live'"
            f" AND ({often} OR tier IN ('short-term', 'working') AND importance >= :importance) ORDER "
            "BY 2 DESC, num",
            {"importance": importance, "uses": uses},
        )

    def isolated(self, before: datetime) -> list[str]:
        """Live, never used, not pinned, last touched before a time, and with no edge to a live memory."""
        edge = (
            "SELECT 1 FROM derivation_edges JOIN thought_nodes o ON o.id = {} WHERE {} = n.id AND o.state = 'live'"
        )
        return self._db.column(
            "SELECT id FROM thought_nodes n WHERE state = 'live' AND NOT coalesce(access_count, 0) AND "
            "touched_at <= ?"
            f" AND NOT coalesce(permanent, 0) AND NOT EXISTS ({edge.format('child_id', 'parent_id')})"
            f" AND NOT EXISTS ({edge.format('parent_id', 'child_id')})",
            (before.timestamp(),),
        )

    def decayed_before(self, time: datetime) -> list[str]:
        """Those that our own sleep decayed. What cashew-brain hid, often wrongly, has no `state_at`."""
        return self._db.column(
            "SELECT id FROM thought_nodes WHERE state = 'decayed' AND state_at BETWEEN 1 AND ? AND NOT "
            "coalesce(permanent, 0)",
            (time.timestamp(),),
        )
