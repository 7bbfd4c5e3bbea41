"""Running a sleep cycle, one at a time, and undoing it."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

from filelock import FileLock, Timeout

from cashew.errors import BrainBusy, NotFound
from cashew.layers import USER
from cashew.records import EVERYTHING, LIVE, Clock, to_json
from cashew.search.embeddings import Embeddings
from cashew.sleep.report import Options, Report
from cashew.sleep.steps import Steps, embed_orphans, generate_dream
from cashew.store import Store, backups, upkeep
from cashew.write import truth
from cashew.write.writer import Writer

__all__ = ["Options", "Report", "embed_orphans", "generate_dream", "run_cycle", "run_on_copy", "run_steps", "undo"]

_STATE = ("state", "state_at", "decayed", "keeper", "last_updated")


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
def _recorded(store: Store, clock: Clock) -> Iterator[Report]:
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


def run_cycle(writer: Writer, options: Options) -> Report:
    return run_steps(Steps(writer, options))


def run_steps(steps: Steps) -> Report:
    phases = [
        ("Finding pairs", steps.find_pairs),
        ("Linking", steps.link),
        ("Merging duplicates", steps.merge),
        ("Measuring", steps.measure),
        ("Fading", steps.fade),
        ("Promoting", steps.promote),
        ("Choosing core memories", steps.choose_core),
        ("Dreaming", steps.dream),
        ("Embedding", steps.embed),
    ]
    steps.writer.embeddings.check()
    with _recorded(steps.store, steps.clock) as report:
        for done, (name, phase) in enumerate(phases):
            steps.options.progress(name, done, len(phases))
            phase(report)
    return report


def run_on_copy(writer: Writer, options: Options) -> Report:
    """A dry run: what a cycle would do, apart from its dream."""
    with tempfile.TemporaryDirectory(dir=writer.store.path.parent, prefix=".dry-run-") as folder:
        file = backups.create(writer.store.db, Path(folder), writer.clock())
        with closing(Store.open(file)) as copy:
            embeddings = Embeddings(copy, lambda _: writer.embeddings.embedder, writer.clock)
            return run_cycle(Writer(copy, embeddings, writer.settings, writer.clock), replace(options, model=None))


def _was_acted_on(store: Store, memory_id: str) -> bool:
    """Whether the user has accepted, pinned, restated or corrected a memory since sleep wrote it."""
    memory = store.memories.many([memory_id], EVERYTHING).get(memory_id)
    return memory is not None and (memory.authority == USER or memory.permanent or memory.state == "superseded")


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
        keepers = {id_: new for id_, name, _, new in rows if name == "keeper" and new and id_ not in overtaken}
        for id_, name, old, new in rows:
            if name == "id":
                if not _was_acted_on(store, id_):
                    upkeep.delete(store, id_)
                noted.discard(id_)
            elif store.memories.field(id_, name) == new and not (name in _STATE and id_ in overtaken):
                store.memories.update(id_, **{name: old})
        for id_ in sorted(noted - overtaken):
            store.journal.note(id_, "undone", f"sleep cycle {last['id']} was taken back", clock())
        store.journal.close_undone(last["id"])
        for id_, keeper in keepers.items():  # a correction of the one that it was merged into holds for it too
            corrections = [edge for edge in store.edges.touching([keeper], "supersedes") if edge.child == keeper]
            store.edges.add([replace(edge, child=id_) for edge in corrections], clock())
        truth.settle(store, keepers, clock())
        return int(last["id"])
