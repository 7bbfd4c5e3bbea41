"""Reading: recall, context, and looking at single memories and at the whole."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

from cashew.brain.base import Base
from cashew.errors import BadInput, StorageFailure
from cashew.layers import LAYERS
from cashew.recall import details, injection_log, notices, overview, standing
from cashew.recall.details import Detail
from cashew.recall.injector import Injector, Occasion
from cashew.recall.present import Context
from cashew.recall.recaller import Recaller
from cashew.records import EVERYTHING, LIVE, PROPOSAL, Change, Hit, Memory, Topic, View, clean_tags
from cashew.text.dates import end_of, parse_time

if TYPE_CHECKING:
    from cashew.recall.graph_map import Level


def make_view(
    *,
    tags: Iterable[str] | None = None,
    exclude_tags: Iterable[str] | None = None,
    domain: str | None = None,
    project: str | None = None,
    agent: str | None = None,
    history: bool = False,
    as_of: datetime | str | None = None,
    layer: str | Iterable[str] | None = None,
) -> View:
    layers = clean_tags(layer)
    if unknown := set(layers) - set(LAYERS):
        raise BadInput(f"There is no layer {min(unknown)!r}. Use one of: {', '.join(LAYERS)}.")
    moment = end_of(as_of) if isinstance(as_of, str) else as_of and parse_time(as_of)
    states = ("live", "superseded") if history else ("live",)
    return View(
        clean_tags(tags),
        clean_tags(exclude_tags),
        domain,
        project,
        agent,
        states=states,
        as_of=moment,
        layers=layers,
    )


class Reading(Base):
    @property
    def _recaller(self) -> Recaller:
        return Recaller(self.store, self.space, self.settings, self.clock)

    def recall(
        self,
        query: str,
        top_k: int | None = None,
        *,
        min_relevance: float = 0.0,
        view: View | None = None,
        prefer_agent: str | None = None,
        **filters: Any,
    ) -> list[Hit]:
        """The best hits first. This counts no use: call `mark_used` for those that you show.

        Filters, which apply before the top k is cut: `tags` (any of), `exclude_tags`, `domain`, `project`, `agent`,
        `layer`, `history` (also what has been superseded) and `as_of`. Or pass them ready-made as a `view`.
        """
        if view and filters:
            raise BadInput("Give either a view or filters, not both.")
        return self._recaller.hits(
            query, self.scoped(view or make_view(**filters)), top_k, min_relevance, prefer_agent
        )

    def context(
        self,
        hints: str | None = None,
        view: View = LIVE,
        *,
        top_k: int | None = None,
        token_budget: int | None = None,
        min_relevance: float | None = None,
        explain: bool = False,
        as_text: bool = True,
        count_use: bool = True,
    ) -> Context:
        """An overview, recent activity and the relevant hits as text; with `as_text=False`, only the hits."""
        started, view = time.perf_counter(), self.scoped(view)
        hits = self._recaller.worth_showing(hints, view, top_k, min_relevance) if hints else None
        context = self._recaller.as_text(hits, view, token_budget, explain) if as_text else Context(hits or [], "")
        if count_use:
            self.mark_used([hit.id for hit in context.results], timing=("context", time.perf_counter() - started))
        return context

    def leads(
        self,
        prompt: str,
        view: View,
        *,
        skip: Sequence[str] = (),
        limit: int | None = None,
        prefer_agent: str | None = None,
    ) -> tuple[list[Hit], str]:
        """What to put before a model unasked: the hits that pass the gate, and their block with any history."""
        found = self.injector(view, Occasion(skip=skip)).prompt(prompt, limit, prefer_agent)
        return [hit for hit in found.memories if isinstance(hit, Hit)], found.text

    def brief(self, project: str, *, skip: Sequence[str] = ()) -> tuple[list[Memory], str]:
        """What a session in a project opens with: the facts and rules among it, and its block."""
        found = self.injector(View(project=project), Occasion(skip=skip)).brief()
        return found.memories, found.text

    def rules(self, view: View = LIVE) -> tuple[list[Memory], list[Memory]]:
        """The rules and pinned memories, and the rules that are only proposed."""
        view = self.scoped(view)
        proposed = self.store.memories.newest(replace(view, types=(PROPOSAL,)), -1)
        return standing.in_order(self.store, view), proposed

    def injector(self, view: View, occasion: Occasion | None = None) -> Injector:
        """The hooks' own code, for one session."""
        return Injector(self._recaller, self.scoped(view), occasion or Occasion())

    def mark_used(
        self,
        ids: Sequence[str],
        *,
        timing: tuple[str, float] | None = None,
        injected: tuple[str, dict[str, float]] | None = None,
        announced: tuple[str, int] | None = None,
        wait: float = 0.2,
    ) -> bool:
        """Count that memories were shown.

        Returns False, rather than wait longer, if the brain cannot be written.
        """
        timing, now = timing if self.settings.metrics.enabled else None, self.clock()
        if not (ids or timing or injected or announced):
            return True
        try:
            with self.store.db.bookkeeping(wait):
                self.store.memories.count_use(ids, now)
                if timing:
                    self.store.activity.timed(*timing, now)
                if injected:
                    self.store.activity.injected(*injected, now)
                if announced:
                    self.store.activity.announce(*announced)
        except StorageFailure:
            return False
        return True

    def warm_up(self) -> None:
        """Load the model and the vectors now, so that the first real query does not wait for them."""
        self.store.index.warm = True
        self.space.embed(["."])
        self.recall("warm up")

    def get(self, memory_id: str, view: View = EVERYTHING) -> Memory:
        """By id, or by its first four or more characters."""
        return self.store.memories.by_prefix(memory_id, view)

    def memories(
        self, view: View = LIVE, *, limit: int = 20, offset: int = 0, pinned: bool = False
    ) -> list[Memory]:
        """Newest first."""
        return self.store.memories.newest(self.scoped(view), limit, offset, pinned=pinned)

    def show(self, memory_id: str, view: View = EVERYTHING) -> Detail:
        return details.detail(self.store, memory_id, view)

    def history(self, memory_id: str, view: View = EVERYTHING) -> list[Memory]:
        """Every version of a fact, oldest first."""
        return details.history(self.store, memory_id, view)

    def audit(
        self, view: View = EVERYTHING, *, limit: int = 20, cycle: int | None = None
    ) -> list[tuple[Change, Memory]]:
        """What changed and why, newest first."""
        return details.audit(self.store, view, limit, cycle)

    def topics(self, view: View = LIVE) -> list[Topic]:
        return overview.topics(self.store, view)

    def map(
        self, view: View = LIVE, topic: int | None = None, subtopic: int | None = None, offset: int = 0
    ) -> "Level":
        """One level of the graph, of bounded size however large the brain is."""
        from cashew.recall.graph_map import level

        return level(self.store, view, topic, subtopic, offset)

    def captured(self, view: View = LIVE, limit: int = 20) -> list[Memory]:
        """What was last learned from sessions and chats, unasked."""
        return self.store.memories.captured(view, ("capture", "chat"), limit)

    def learned(self, view: View = LIVE, *, after: int = 0) -> list[Memory]:
        """The facts and rules of the last few days' sessions, newest first."""
        return notices.learned(self.store, self.scoped(view), self.clock(), after)

    def growth(self, view: View = LIVE, *, stored: bool = False) -> dict[str, int]:
        """How many memories were first said on each day, or `stored` on it."""
        return self.store.census.by_day(view, stored=stored)

    def injections(self, view: View = LIVE, limit: int = 20) -> list[dict[str, Any]]:
        """What the hook last injected."""
        return injection_log.injections(self.store, view, limit)

    def tags(self, view: View = LIVE) -> dict[str, int]:
        return self.store.census.tags(self.scoped(view))

    def stats(self, view: View = LIVE) -> dict[str, Any]:
        """`nodes` counts live memories, and `edges` those between them."""
        return details.stats(self.store, self.scoped(view), self.clock())

    def metrics(self, hours: float = 24) -> dict[str, dict[str, float]]:
        """Percentiles in milliseconds, by operation."""
        return details.timings(self.store, self.clock() - timedelta(hours=hours))
