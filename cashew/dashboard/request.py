"""What a route is given."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from cashew.brain import Brain
from cashew.errors import BadInput
from cashew.records import STATES, View

EVERYWHERE = "global"  # in place of a project, as on the command line
MAX_NUMBER = 10**9


@dataclass(frozen=True)
class Asked:
    brain: Brain
    view: View  # live memories, and the private ones only if the page asks for them
    given: Mapping[str, Any]
    folder: str  # where the dashboard was started

    @property
    def any_state(self) -> View:
        return self.view.with_states(*STATES)

    @property
    def project(self) -> str | None:
        """The one chosen on the page, as a view takes it."""
        name = self.given.get("project")
        if name == EVERYWHERE:
            return ""
        return self.brain.project_named(name, self.folder)

    @property
    def in_project(self) -> View:
        return replace(self.view, project=self.project)

    def number(self, name: str, default: int = 0, most: int = MAX_NUMBER) -> int:
        value = int(self.given.get(name) or default)
        if not 0 <= value <= most:
            raise BadInput(f"{name} must be from 0 to {most:,}, not {value}.")
        return value
