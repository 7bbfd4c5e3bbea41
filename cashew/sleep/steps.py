"""What each of sleep's phases does. `cycle.py` runs them in order."""

import threading
from collections.abc import Sequence
from contextlib import closing

from cashew import privacy
from cashew.config import Settings
from cashew.errors import CashewError, LLMFailure
from cashew.learn import think
from cashew.llm import Model
from cashew.records import LIVE, Clock, Edge, Progress, no_progress
from cashew.search.embeddings import Embeddings
from cashew.sleep import overlap, pairs, strength
from cashew.sleep.groups import cliques
from cashew.sleep.report import Options, Report
from cashew.store import Store
from cashew.write.writer import Writer


class Steps:
    """The phases of one cycle. Each notes what it did in the report. A subclass may replace any."""

    def __init__(self, writer: Writer, options: Options) -> None:
        self.writer, self.options = writer, options
        self.store, self.clock = writer.store, writer.clock
        self.settings = options.applied_to(writer.settings)
        self.found = pairs.Pairs()

    def find_pairs(self, report: Report) -> None:
        thresholds = self.options.thresholds or default_thresholds(self.store, self.writer.embeddings)
        self.found = find_similar(self.store, self.settings, self.clock, thresholds)
        report.note_pairs(self.found)

    def link(self, report: Report) -> None:
        linked = pairs.batch_cross_links(
            self.store,
            self.settings,
            self.clock,
            self.pairs_to_link(),
            max_edges=self.options.max_edges,
            cross_source_only=self.options.cross_source_only,
            link=self.add_links,
        )
        report.note_links(linked)

    def pairs_to_link(self) -> list[pairs.Pair]:
        return self.found.links

    def add_links(self, edges: Sequence[Edge]) -> int:
        """Returns how many were new."""
        return self.store.edges.add(edges, self.clock(), cycle=self.store.journal.cycle)

    def merge(self, report: Report) -> None:
        if self.store.vectors.enabled:
            groups, merged = pairs.run_dedup(self.store, self.settings, self.clock, self.found.duplicates)
        else:
            alike = cliques(pair[:2] for pair in pairs.confirmed(self.store, self.found.duplicates))
            groups = len(alike)
            merged = sum(pairs.merge_group(self.store, self.clock, clique)[1] for clique in alike)
        report.dedup_components, report.dedup_nodes_merged = groups, merged

    def measure(self, report: Report) -> None:
        _, report.topics = strength.compute_metrics(self.store, self.settings, self.clock, self.found.selected)

    def fade(self, report: Report) -> None:
        collected = strength.garbage_collect(self.store, self.settings, self.clock, self.found.selected)
        report.nodes_archived, report.nodes_erased = collected.archived, collected.erased
        report.nodes_gc_decayed = len(collected.decayed)
        report.nodes_erased += strength.expire_episodes(self.store, self.settings, self.clock)

    def promote(self, report: Report) -> None:
        long_term, permanent = strength.evaluate_permanence(self.store, self.settings, self.clock)
        report.nodes_made_long_term, report.nodes_made_permanent = long_term, permanent

    def choose_core(self, report: Report) -> None:
        promoted, demoted = strength.promote_core_memories(self.store, self.settings, self.clock)
        report.core_promoted, report.core_demoted = len(promoted), len(demoted)

    def dream(self, report: Report) -> None:
        model = self.options.model
        if model and self.options.background_dream:
            report.dream_pending = True
            report.dreamer = threading.Thread(target=self._dream_in_background, args=(model, report))
            report.dreamer.start()
            return
        try:
            report.dream_id = self.dream_now()
        except LLMFailure as error:
            report.note_no_dream(error)

    def dream_now(self) -> str | None:
        if not self.options.model:
            return None
        return generate_dream(self.store, self.settings, self.clock, self.writer.embeddings, self.options.model)

    def _dream_in_background(self, model: Model, report: Report) -> None:
        """On a connection of its own, since the cycle's may be closed first."""
        try:
            with closing(Store.open(self.store.path, create=False)) as store:
                store.journal.cycle = report.cycle
                embeddings = Embeddings(store, lambda _: self.writer.embeddings.embedder, self.clock)
                report.dream_id = generate_dream(store, self.settings, self.clock, embeddings, model)
        except CashewError as error:
            report.note_no_dream(error)
        finally:
            report.dream_pending = False

    def embed(self, report: Report) -> None:
        report.orphans_embedded, report.orphans_left = embed_orphans(
            self.store, self.settings, self.clock, self.writer.embeddings, self.options.progress
        )


def default_thresholds(store: Store, embeddings: Embeddings) -> tuple[float, float]:
    """The similarities from which a pair is linked, and from which it may be one fact."""
    if store.vectors.enabled:
        return embeddings.profile.link, embeddings.profile.duplicate
    return overlap.LINK, overlap.DUPLICATE


def find_similar(store: Store, settings: Settings, clock: Clock, thresholds: tuple[float, float]) -> pairs.Pairs:
    if store.vectors.enabled:
        return pairs.find_pairs(store, settings, clock, thresholds)
    return overlap.find_overlaps(store, settings, clock, thresholds)


def generate_dream(
    store: Store, settings: Settings, clock: Clock, embeddings: Embeddings, model: Model
) -> str | None:
    writer = Writer(store, embeddings, settings, clock)
    strongest = think.bridges(writer, privacy.for_model(LIVE, settings), 1)
    return think.dream(writer, model, strongest[0]) if strongest else None


def embed_orphans(
    store: Store, settings: Settings, clock: Clock, embeddings: Embeddings, progress: Progress = no_progress
) -> tuple[int, int]:
    """Returns how many memories got a vector, and how many still lack one."""
    return Writer(store, embeddings, settings, clock).catch_up(progress) if store.vectors.enabled else (0, 0)
