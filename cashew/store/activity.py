"""Two bounded logs: what the hook injected, and how long operations took."""

import json
from datetime import datetime

from cashew.store.database import Database, moment

MAX_INJECTIONS = 200
MAX_TIMINGS = 10_000


class Activity:
    def __init__(self, db: Database) -> None:
        self._db = db

    def _append(self, table: str, keep: int, *values: object) -> None:
        self._db.run(f"INSERT INTO {table} VALUES (NULL, ?, ?, ?)", values)
        self._db.run(f"DELETE FROM {table} WHERE id <= last_insert_rowid() - {keep}")

    def injected(self, prompt: str, relevances: dict[str, float], now: datetime) -> None:
        self._append("cashew_injections", MAX_INJECTIONS, now.timestamp(), prompt, json.dumps(relevances))

    def injections(self) -> list[tuple[datetime, str, dict[str, float]]]:
        rows = self._db.rows("SELECT at, prompt, hits FROM cashew_injections ORDER BY id DESC")
        return [(moment(at), prompt, json.loads(hits)) for at, prompt, hits in rows]

    def timed(self, operation: str, seconds: float, now: datetime) -> None:
        self._append("cashew_timings", MAX_TIMINGS, now.timestamp(), operation, seconds * 1000)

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
        """What the calls at the end of sessions have used. Only the latest day is kept."""
        counted, _, tokens = str(self._db.meta("llm_tokens") or "").partition(" ")
        return int(tokens) if counted == day else 0

    def count_tokens(self, day: str, tokens: int) -> None:
        self._db.set_meta("llm_tokens", f"{day} {self.tokens_on(day) + tokens}")

    def announced(self, project: str) -> int:
        """The num of the last new memory that the user was told of in a project."""
        return int(self._db.meta(f"announced in {project}") or 0)

    def announce(self, project: str, num: int) -> None:
        self._db.set_meta(f"announced in {project}", num)
