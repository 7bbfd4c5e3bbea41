"""The ways of asking a brain: a search, and the text of `context`."""

from dataclasses import dataclass, replace
from datetime import timedelta

from cashew.config import Settings
from cashew.english import gist
from cashew.errors import BadInput
from cashew.records import WORK_TYPES, Clock, Hit, View
from cashew.search.embeddings import Embeddings
from cashew.search.search import search
from cashew.store import Store
from cashew.text.traits import BY_ASSISTANT
from cashew.views import cards, overview, present
from cashew.views.present import Context

RECENT = 3
RECENT_DAYS = timedelta(days=14)
ANSWER_CHARS = 200
PADDING = 0.5  # of the best hit's relevance


@dataclass(frozen=True)
class Recaller:
    store: Store
    embeddings: Embeddings
    settings: Settings
    clock: Clock

    def hits(self, query: str, view: View, top_k: int | None, floor: float, agent: str | None = None) -> list[Hit]:
        top_k = self.settings.recall.top_k if top_k is None else top_k
        if top_k < 1:
            raise BadInput(f"top_k must be at least 1, not {top_k}.")
        now = view.as_of or self.clock()
        return search(self.store, self.embeddings, query, view, self.settings.recall, now, top_k, agent, floor)

    def worth_showing(self, hints: str, view: View, top_k: int | None, floor: float | None) -> list[Hit]:
        """Beside a good answer, a middling statement is padding. An episode may be part of that answer."""
        default = self.settings.recall.floor
        hits = self.hits(hints, view, top_k, default if floor is None else floor)
        if floor is None and default:
            hits = [hit for hit in hits if hit.policy.is_record or hit.relevance >= hits[0].relevance * PADDING]
        return [self._with_answer(hit, hits, view) for hit in hits]

    def _with_answer(self, hit: Hit, hits: list[Hit], view: View) -> Hit:
        if not hit.session or hit.speaker or hit.traits & BY_ASSISTANT:
            return hit
        answer = cards.exchange_of(self.store, hit, view).answer
        is_shown = not {piece.id for piece in answer}.isdisjoint(other.id for other in hits)
        return hit if is_shown else replace(hit, answer=gist.outcome(cards.text_of(answer), ANSWER_CHARS))

    def as_text(self, hits: list[Hit] | None, view: View, budget: int | None, explain: bool) -> Context:
        since = (view.as_of or self.clock()) - RECENT_DAYS
        newest = self.store.memories.newest(replace(view, exclude_types=WORK_TYPES), RECENT)
        recent = [memory for memory in newest if memory.time >= since]
        summary = overview.overview(self.store, view)
        return present.context(summary, recent, hits, budget or self.settings.recall.token_budget, explain)

    def warm_up(self) -> None:
        """Load the model and the vectors now, so that the first real query does not wait for them."""
        self.store.index.warm = True
        self.embeddings.embed(["."])
        self.hits("warm up", View(), None, 0)
