"""Consolidating: sleep, think, and settling conflicts."""

from typing import TYPE_CHECKING, Any

from cashew.brain.base import Base
from cashew.records import LIVE, Memory, View

if TYPE_CHECKING:
    from cashew.sleep.cycle import Report
    from cashew.sleep.think import Material, Thought


class Sleeping(Base):
    def sleep(self, *, llm: bool = True, dry_run: bool = False, **options: Any) -> "Report":
        """Run one cycle.

        `options` are those of `cashew.sleep.cycle.Options`. A dry run works on a copy, and has no dream.
        """
        from cashew.sleep.cycle import Options, run_cycle, run_on_copy

        if dry_run:
            return run_on_copy(self._writer(), Options(**options))
        return run_cycle(self._writer(), Options(model=self.llm() if llm else None, **options))

    def undo_sleep(self, cycle: int | None = None) -> int:
        """Take back the newest cycle, and return its number. With `cycle`, only if that is still the newest."""
        from cashew.sleep.cycle import undo

        return undo(self.store, self.clock, cycle)

    def prune(self, min_age_days: float = 14, *, cascade: bool = True, dry_run: bool = False) -> list[Memory]:
        """Decay what is old, unused and unconnected, but never a decision or a commitment."""
        from cashew.sleep.strength import prune

        return prune(self.store, self.clock, min_age_days, cascade=cascade, dry_run=dry_run)

    def last_sleep(self) -> dict[str, Any] | None:
        return self.store.journal.last_cycle()

    def think_material(self, mode: str = "general", view: View = LIVE) -> "Material":
        """Fresh memories to think about, for callers who are an LLM. Give the answer to `take_insights`."""
        from cashew.sleep.reflection import gather_for_model

        return gather_for_model(self._writer(), view, mode)

    def take_insights(self, answer: Any) -> "Thought":
        from cashew.sleep.reflection import keep_answer

        return keep_answer(self._writer(), answer)

    def think(self, mode: str = "general", view: View = LIVE, *, llm: bool = True) -> "Thought":
        """With an LLM: settle open conflicts and store new insights. Always: report bridges and what stays open."""
        from cashew.sleep.reflection import run_think_cycle

        return run_think_cycle(self._writer(), self.llm() if llm else None, view, mode)

    def conflicts(self, view: View = LIVE, limit: int = 30) -> list[tuple[Memory, Memory]]:
        """Pairs that may contradict each other, each as the older and the newer."""
        from cashew.sleep.think import open_conflicts

        return open_conflicts(self.store, view, limit)

    def settle(self, winner: str, loser: str, *, keep_both: bool = False) -> None:
        """Say which of two memories is true, or that both are."""
        from cashew.sleep.reflection import resolve_conflict

        resolve_conflict(self._writer(), winner, loser, keep_both=keep_both)
