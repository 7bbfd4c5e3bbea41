"""Chat personas."""

from cashew.errors import BadInput, NotFound
from cashew.paths import checked_name
from cashew.records import Agent
from cashew.store.database import Database


class Agents:
    def __init__(self, db: Database) -> None:
        self._db = db

    def all(self) -> list[Agent]:
        return [
            Agent(*row)
            for row in self._db.rows("SELECT name, role, provider, model FROM cashew_agents ORDER BY name")
        ]

    def get(self, name: str) -> Agent:
        for row in self._db.rows("SELECT name, role, provider, model FROM cashew_agents WHERE name = ?", (name,)):
            return Agent(*row)
        raise NotFound(
            f"There is no agent {name!r}. See `cashew agent list`, or create it with `cashew agent spawn`."
        )

    def add(self, agent: Agent) -> None:
        row = (checked_name(agent.name, "agent"), agent.role, agent.provider, agent.model)
        if not self._db.run("INSERT OR IGNORE INTO cashew_agents VALUES (?, ?, ?, ?)", row):
            raise BadInput(
                f"The agent {agent.name!r} exists. Choose another name, or `cashew agent kill` it first."
            )

    def remove(self, name: str) -> None:
        self._db.run("DELETE FROM cashew_agents WHERE name = ?", (name,))
