"""One sleep cycle: phases 8 and 9, the running of all nine, and undoing them."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from filelock import FileLock, Timeout

from cashew.config import Settings
from cashew.errors import BrainBusy, CashewError, LLMFailure, NotFound
from cashew.learn.writer import Writer
from cashew.llm import Model
from cashew.records import EVERYTHING, LIVE, Clock, Progress, no_progress, to_json
from cashew.sleep import overlap, pairs, strength, think
from cashew.space import Space
from cashew.store import Store, upkeep

log = logging.getLogger("cashew")
_STATE = ("state", "state_at", "decayed", "keeper", "last_updated")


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


def default_thresholds(store: Store, space: Space) -> tuple[float, float]:
    return (
        (space.profile.link, space.profile.duplicate)
        if store.vectors.enabled
        else (overlap.LINK, overlap.DUPLICATE)
    )


def generate_dream(store: Store, settings: Settings, clock: Clock, space: Space, model: Model) -> str | None:
    writer = Writer(store, space, settings, clock)
    strongest = think.bridges(writer, LIVE.without(settings.privacy.llm_exclude_tags), 1)
    return think.dream(writer, model, strongest[0]) if strongest else None


def embed_orphans(
    store: Store, settings: Settings, clock: Clock, space: Space, progress: Progress = no_progress
) -> tuple[int, int]:
    """Returns how many memories got a vector, and how many still lack one."""
    return space.fill(progress) if store.vectors.enabled else (0, 0)


def _dream(writer: Writer, model: Model, report: Report, *, own_connection: bool) -> None:
    store, space = writer.store, writer.space
    try:
        if own_connection:
            store = Store.open(store.path, create=False)
            store.journal.cycle, space = report.cycle, Space(store, lambda _: writer.space.embedder, writer.clock)
        report.dream_id = generate_dream(store, writer.settings, writer.clock, space, model)
    except CashewError as error:
        if not (own_connection or isinstance(error, LLMFailure)):
            raise
        report.note_no_dream(error)
    finally:
        report.dream_pending = False
        if store is not writer.store:
            store.close()


@contextmanager
def _alone(store: Store) -> Iterator[None]:
    lock = FileLock(f"{store.path.resolve()}.sleep.lock", mode=0o600)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise BrainBusy(f"Another sleep is running on {store.path}. Try again when it has finished.") from None
    try:
        yield
    finally:
        store.journal.cycle = None
        lock.release()


@contextmanager
def recorded(store: Store, clock: Clock) -> Iterator[Report]:
    """One cycle at a time. What the block changes through this store can be undone."""
    started = time.monotonic()
    with _alone(store):
        with store.writing():
            report = Report(store.journal.start_cycle(clock()), "vectors" if store.vectors.enabled else "words")
        yield report
        with store.writing():
            store.index.graph_changed()
            store.index.sync()
            report.total_nodes = int(store.index.mask(LIVE).sum())
            report.elapsed_s = round(time.monotonic() - started, 2)
            store.journal.finish_cycle(to_json(report), report.cursor)


def dream_in_background(writer: Writer, model: Model, report: Report) -> None:
    report.dream_pending = True
    report.dreamer = threading.Thread(target=_dream, args=(writer, model, report), kwargs={"own_connection": True})
    report.dreamer.start()


def run_cycle(writer: Writer, options: Options) -> Report:
    store = writer.store
    given, steps = (store, options.applied_to(writer.settings), writer.clock), iter(range(9))

    def begin(phase: str) -> None:
        options.progress(phase, next(steps), 9)

    writer.space.check()
    with recorded(store, writer.clock) as report:
        begin("Finding pairs")
        by_vectors = report.path == "vectors"
        found = (pairs.find_pairs if by_vectors else overlap.find_overlaps)(
            *given, options.thresholds or default_thresholds(store, writer.space)
        )
        report.note_pairs(found)

        begin("Linking")
        report.note_links(
            pairs.batch_cross_links(
                *given, found.links, max_edges=options.max_edges, cross_source_only=options.cross_source_only
            )
        )

        begin("Merging duplicates")
        if by_vectors:
            report.dedup_components, report.dedup_nodes_merged = pairs.run_dedup(*given, found.duplicates)
        else:
            groups = overlap.cliques(pair[:2] for pair in pairs.confirmed(store, found.duplicates))
            report.dedup_components = len(groups)
            report.dedup_nodes_merged = sum(pairs.merge_group(store, writer.clock, group)[1] for group in groups)

        begin("Measuring")
        report.topics = strength.compute_metrics(*given, found.selected)[1]
        begin("Fading")
        collected = strength.garbage_collect(*given, found.selected)
        report.nodes_archived, report.nodes_erased = collected.archived, collected.erased
        report.nodes_gc_decayed = len(collected.decayed)
        begin("Promoting")
        report.nodes_made_long_term, report.nodes_made_permanent = strength.evaluate_permanence(*given)
        begin("Choosing core memories")
        report.core_promoted, report.core_demoted = map(len, strength.promote_core_memories(*given))

        begin("Dreaming")
        if options.model and options.background_dream:
            dream_in_background(writer, options.model, report)
        elif options.model:
            _dream(writer, options.model, report, own_connection=False)

        begin("Embedding")
        report.orphans_embedded, report.orphans_left = embed_orphans(*given, writer.space, options.progress)
    return report


def undo(store: Store, clock: Clock, expected: int | None = None) -> int:
    """Take back the newest cycle, even an unfinished one. What has changed again since then is left alone."""
    with _alone(store), store.writing():
        last = store.journal.last_cycle()
        if not last or not last["undoable"]:
            raise NotFound(
                "There is no sleep cycle left to undo. `cashew memory restore ID` brings back a single memory."
            )
        if expected not in (None, last["id"]):
            raise NotFound(f"Cycle {expected} is no longer the newest. Look at cycle {last['id']} first.")
        noted = {change.memory_id for change in store.journal.changes(EVERYTHING, cycle=last["id"])}
        rows = store.journal.undo_rows(last["id"])
        last_state = {id_: new for id_, name, _, new in reversed(rows) if name == "state_at"}
        overtaken = {id_ for id_, at in last_state.items() if store.memories.field(id_, "state_at") != at}
        for id_, name, old, new in rows:
            if name == "id":
                upkeep.delete(store, id_)
                noted.discard(id_)
            elif store.memories.field(id_, name) == new and not (name in _STATE and id_ in overtaken):
                store.memories.update(id_, **{name: old})
        for id_ in sorted(noted - overtaken):
            store.journal.note(id_, "undone", f"sleep cycle {last['id']} was taken back", clock())
        store.journal.close_undone(last["id"])
        return int(last["id"])
