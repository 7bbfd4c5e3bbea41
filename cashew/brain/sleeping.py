"""Consolidating: sleep, think, and settling conflicts."""

import json
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cashew.brain.base import Base
from cashew.errors import BadInput
from cashew.records import LIVE, Edge, Memory, View

if TYPE_CHECKING:
    from cashew.sleep.cycle import Report
    from cashew.sleep.think import Material, Thought

SHOWN = 5


class Sleeping(Base):
    def sleep(self, *, llm: bool = True, dry_run: bool = False, **options: Any) -> "Report":
        """Run one cycle.

        `options` are those of `cashew.sleep.cycle.Options`. A dry run works on a copy, and has no dream.
        """
        from cashew.sleep.cycle import Options, run_cycle
        from cashew.store import Store, backups

        if not dry_run:
            return run_cycle(self._writer(), Options(model=self.llm() if llm else None, **options))
        with tempfile.TemporaryDirectory(dir=self.path.parent, prefix=".dry-run-") as folder:
            copy = Store.open(backups.create(self.store.db, Path(folder), self.clock()))
            with Sleeping(
                copy, self.settings, env=self.env, clock=self.clock, embedder=self.space.embedder
            ) as scratch:
                return scratch.sleep(llm=False, **options)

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
        from cashew.sleep.think import gather

        return gather(self._writer(), view.without(self.settings.privacy.llm_exclude_tags), mode)

    def take_insights(self, answer: Any) -> "Thought":
        from cashew.sleep.think import keep_insights

        return keep_insights(self._writer(), answer, json.loads(self.store.db.meta("pondered") or "[]"))

    def think(self, mode: str = "general", view: View = LIVE, *, llm: bool = True) -> "Thought":
        """With an LLM: settle open conflicts and store new insights. Always: report bridges and what stays open."""
        from cashew.learn.judge import judge
        from cashew.sleep import think

        writer, model, thought = self._writer(), self.llm() if llm else None, think.Thought()
        if model:
            material = self.think_material(mode, view)
            thought = think.think(writer, model, material) if len(material.memories) > 1 else thought
            disputes = [Edge(older.id, newer.id, "tension") for older, newer in self.conflicts(view)]
            judge(self.store, model, disputes, self.settings, self.clock(), thought.learned)
            thought.learned = replace(thought.learned, llm=model.name, usage=model.usage)
        thought.bridges = think.bridges(writer, view, SHOWN) if mode == "general" else []
        thought.conflicts = self.conflicts(view)
        return thought

    def conflicts(self, view: View = LIVE, limit: int = 30) -> list[tuple[Memory, Memory]]:
        """Pairs that may contradict each other, each as the older and the newer."""
        from cashew.sleep.think import open_conflicts

        return open_conflicts(self.store, view, limit)

    def settle(self, winner: str, loser: str, *, keep_both: bool = False) -> None:
        """Say which of two memories is true, or that both are."""
        from cashew.learn import judge, truth

        with self.store.writing():
            first, second = (self.store.memories.by_prefix(id_, LIVE) for id_ in (winner, loser))
            if first.id == second.id:
                raise BadInput("Name two different memories.")
            if keep_both:
                judge.keep_both(self.store, first, second, "the user keeps both", self.clock())
            else:
                truth.overrule(self.store, first, second, "settled by the user", self.settings, self.clock())
