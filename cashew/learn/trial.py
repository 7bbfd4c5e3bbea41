"""Trying a trigger on its project's own history before it is armed."""

from dataclasses import replace
from functools import cached_property

from cashew.records import Trigger, View
from cashew.store import Store
from cashew.store.steps import Done
from cashew.text.patterns import matches_command, matches_file

MAX_STEPS = 6000  # of each kind, the latest
ENOUGH = 40  # steps, below which a share says nothing
TOO_OFTEN = {"command": 0.15, "file": 0.3}  # of all steps


class History:
    def __init__(self, store: Store, project: str | None) -> None:
        self._store, self._view = store, View(project=project)

    @cached_property
    def commands(self) -> list[Done]:
        return self._store.steps.latest(self._view, "command", MAX_STEPS)

    @cached_property
    def files(self) -> list[Done]:
        return [
            done for kind in ("read", "change") for done in self._store.steps.latest(self._view, kind, MAX_STEPS)
        ]

    def matching(self, kind: str, pattern: str) -> list[Done]:
        if kind == "file":
            return [done for done in self.files if matches_file(pattern, done.step.text)]
        longest = max(pattern.replace("*", " ").split(), key=len, default="")
        return [d for d in self.commands if longest in d.step.text and matches_command(pattern, d.step.text)]

    def tried(self, trigger: Trigger, *, is_trap: bool) -> Trigger:
        """A trap's pattern must have failed in half of the sessions that met it. No pattern may match too much."""
        met, total = (
            self.matching(trigger.kind, trigger.pattern),
            len(self.files if trigger.kind == "file" else self.commands),
        )
        fired = len({done.session for done in met})
        failed = len({done.session for done in met if done.step.outcome in ("failed", "refused")})
        is_noise = total >= ENOUGH and len(met) > TOO_OFTEN[trigger.kind] * total
        is_harmless = is_trap and trigger.kind == "command" and 2 * failed < fired
        return replace(trigger, armed=not (is_noise or is_harmless), fired=fired, failed=failed)
