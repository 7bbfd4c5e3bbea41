"""What was given to models, what LLM calls have cost, and how long operations took."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from cashew.store.database import EACH, Database, each, moment

KEPT_PROMPTS = 200
UPGRADED = "an upgraded brain"  # announced as a project is, until its user has been told of the learning pass
MAX_TIMINGS = 10_000


@dataclass(frozen=True)
class Delivery:
    session: str
    moment: str  # "brief", "subagent", "prompt", "tool", "stop" or "failure"
    prompt: str
    given: dict[str, float | None]  # the memories, with their relevance if a search found them


class Activity:
    def __init__(self, db: Database) -> None:
        self._db = db

    def delivered(self, delivery: Delivery, now: datetime) -> None:
        """Being given unasked keeps a memory from fading. It counts as no use, since nobody chose it."""
        id_ = self._db.value(
            "INSERT INTO cashew_deliveries VALUES (NULL, ?, ?, ?, ?) RETURNING id",
            (now.timestamp(), delivery.session, delivery.moment, delivery.prompt),
        )
        self._db.run_many(
            "INSERT INTO cashew_delivered VALUES (?, ?, ?)", [(id_, *row) for row in delivery.given.items()]
        )
        self._db.run("UPDATE cashew_deliveries SET prompt = '' WHERE id = ?", (id_ - KEPT_PROMPTS,))
        self._db.run(
            f"UPDATE thought_nodes SET touched_at = ? WHERE id IN {EACH}", (now.timestamp(), each(delivery.given))
        )

    def deliveries(self, limit: int = KEPT_PROMPTS) -> list[tuple[datetime, Delivery]]:
        """Newest first."""
        rows = self._db.rows(
            """SELECT at, session, moment, prompt, (
                SELECT json_group_object(node_id, relevance ORDER BY rowid) FROM cashew_delivered
                WHERE delivery = d.id)
            FROM cashew_deliveries d ORDER BY id DESC LIMIT ?""",
            (limit,),
        )
        return [
            (moment(at), Delivery(session, kind, prompt, json.loads(given)))
            for at, session, kind, prompt, given in rows
        ]

    def given_in(self, ids: Iterable[str]) -> dict[str, float]:
        """The sessions that were given any of these memories, and when each first was."""
        sql = f"""SELECT session, min(at) FROM cashew_delivered JOIN cashew_deliveries d ON d.id = delivery
            WHERE node_id IN {EACH} GROUP BY 1"""
        return dict(self._db.rows(sql, (each(ids),)))

    def count_since(self, since: datetime) -> dict[str, int]:
        """How many deliveries there were at each moment."""
        sql = "SELECT moment, count(*) FROM cashew_deliveries WHERE at >= ? GROUP BY 1"
        return dict(self._db.rows(sql, (since.timestamp(),)))

    def timed(self, operation: str, seconds: float, now: datetime) -> None:
        self._db.run(
            "INSERT INTO cashew_timings VALUES (NULL, ?, ?, ?)", (now.timestamp(), operation, seconds * 1000)
        )
        self._db.run(f"DELETE FROM cashew_timings WHERE id <= last_insert_rowid() - {MAX_TIMINGS}")

    def timings(self, since: datetime) -> dict[str, list[float]]:
        """Milliseconds by operation."""
        rows = self._db.rows(
            "SELECT operation, json_group_array(ms) FROM cashew_timings WHERE at >= ? GROUP BY 1",
            (since.timestamp(),),
        )
        return {operation: json.loads(values) for operation, values in rows}

    def clear_timings(self) -> None:
        self._db.run("DELETE FROM cashew_timings")

    def tokens_on(self, day: str) -> int:
        """What the learning pass has used."""
        return int(self._db.meta(f"llm tokens on {day}") or 0)

    def count_tokens(self, day: str, tokens: int) -> None:
        self._db.set_meta(f"llm tokens on {day}", self.tokens_on(day) + tokens)

    def announced(self, project: str) -> int:
        """The num of the last new memory that the user was told of in a project."""
        return int(self._db.meta(f"announced in {project}") or 0)

    def announce(self, project: str, num: int) -> None:
        self._db.set_meta(f"announced in {project}", num)
