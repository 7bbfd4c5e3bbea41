"""What a sleep cycle is asked to do, and what it did."""

import logging
import threading
from dataclasses import dataclass, field, replace

from cashew.config import Settings
from cashew.errors import CashewError
from cashew.llm import Model
from cashew.records import Progress, no_progress
from cashew.sleep import pairs

log = logging.getLogger("cashew")


@dataclass(frozen=True)
class Options:
    limit: int | None = None  # None is `sleep.limit`
    model: Model | None = None
    background_dream: bool = False
    max_edges: int = pairs.MAX_EDGES
    cross_source_only: bool = True
    progress: Progress = no_progress
    thresholds: tuple[float, float] | None = None  # to link and to merge; None is `default_thresholds`

    def applied_to(self, settings: Settings) -> Settings:
        return replace(settings, sleep=replace(settings.sleep, limit=self.limit or settings.sleep.limit))


@dataclass
class Report:
    """The names are cashew-brain's where it has one."""

    cycle: int = 0
    path: str = "vectors"  # or "words"
    nodes_selected: int = 0
    nodes_with_embeddings: int = 0
    vectors_set_aside: dict[str, int] = field(default_factory=dict)
    cross_link_candidates: int = 0
    dedup_candidates: int = 0
    cross_links_created: int = 0
    cross_links_skipped: int = 0
    cross_link_same_source_skipped: int = 0
    cross_link_capped: bool = False
    dedup_components: int = 0
    dedup_nodes_merged: int = 0
    topics: int = 0
    nodes_archived: int = 0
    nodes_gc_decayed: int = 0
    nodes_erased: int = 0
    nodes_made_long_term: int = 0
    nodes_made_permanent: int = 0
    core_promoted: int = 0
    core_demoted: int = 0
    dream_id: str | None = None
    dream_pending: bool = False
    dream_error: str | None = None
    orphans_embedded: int = 0
    orphans_left: int = 0
    total_nodes: int = 0
    elapsed_s: float = 0.0
    cursor: int = field(default=0, repr=False)  # where the next cycle starts
    dreamer: threading.Thread | None = field(default=None, repr=False)

    def note_pairs(self, found: pairs.Pairs) -> None:
        self.nodes_selected, self.nodes_with_embeddings = len(found.selected), found.with_vectors
        self.cross_link_candidates, self.dedup_candidates = len(found.links), len(found.duplicates)
        self.vectors_set_aside, self.cursor = found.set_aside, found.cursor

    def note_links(self, linked: pairs.Linked) -> None:
        self.cross_links_created, self.cross_links_skipped = linked.created, linked.skipped
        self.cross_link_same_source_skipped, self.cross_link_capped = linked.same_source, linked.capped

    def note_no_dream(self, error: CashewError) -> None:
        self.dream_error = str(error)
        log.warning("No dream this cycle. %s", error)

    def wait(self) -> None:
        """Until a background dream is saved."""
        if self.dreamer:
            self.dreamer.join()
