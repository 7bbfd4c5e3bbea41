"""Whole commands with real prompts on brains of growing size, each beside its floor.

python scripts/bench_scale.py SESSIONS_FOLDER [--sizes 0 1000 10000 100000] [--peer VENV] [--keep FOLDER]
"""

import argparse
import json
import logging
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import apsw
import corpora
import harness
import large_brain
import numpy as np
from harness import CASHEW, HOOK, Timing
from large_brain import Material

from cashew import View
from cashew.clients.hermes_plugin import CashewMemoryProvider
from cashew.text.passages import passages

INGESTED = 1000
PROMPTS = 200
IN_A_SESSION = 7  # prompts, as in the recorded ones


def hooks(
    db: Path, events: Sequence[corpora.Record], label: str, busy: subprocess.Popen[bytes] | None = None
) -> None:
    hook, floor, injected = Timing(), Timing(), 0
    log = Path.home() / ".cashew" / "logs" / "hook.log"
    log.unlink(missing_ok=True)
    for event in events:
        floor.run([sys.executable, "-c", "import json, socket"])
        injected += bool(hook.run([HOOK, "prompt", "--db", db], json.dumps(event)).output)
        if busy and busy.poll() is not None:
            break
    unanswered = len(log.read_text("utf-8").splitlines()) if log.exists() else 0
    print(
        f"  hook{label}: {hook}, {hook.median / floor.median:.2f} ({hook.p95 / floor.median:.2f}) times its floor "
        f"of {floor}; of {len(hook.seconds)}, {injected} injected and {unanswered} unanswered"
    )


def tool_use(db: Path) -> None:
    """Most calls meet no trigger."""
    rule = ["Never wipe the cache.", "--rule", "--on-command", "make wipe*", "--stop"]
    Timing().run([CASHEW, "--db", db, "remember", *rule])
    for label, command, count in (
        ("that meets no trigger", "ls src | head", 100),
        ("that is stopped", "make wipe", 20),
    ):
        hook, floor = Timing(), Timing()
        event = {"cwd": "/", "session_id": "s", "tool_name": "Bash", "tool_input": {"command": command}}
        for _ in range(count):
            floor.run([sys.executable, "-c", "import json, socket"])
            hook.run([HOOK, "tool-use", "--db", db], json.dumps(event))
        print(f"  a tool call {label}: {hook}, {hook.median / floor.median:.2f} times its floor")


def forgetting(db: Path) -> None:
    with corpora.open_brain(db) as brain:
        facts, seconds = brain.memories(View(layers=("fact",)), limit=150), []
        for start in range(0, len(facts), 50):
            started = time.perf_counter()
            with brain.act("forget"):
                for fact in facts[start : start + 50]:
                    brain.forget(fact.id)
            seconds.append(time.perf_counter() - started)
    print(f"  forgetting 50: {np.median(seconds):.2f} s")


def on_sessions(source: Path, folder: Path) -> None:
    """The recorded sessions themselves, each prompt in its own project."""
    if not (db := folder / "sessions.brain").exists():
        with corpora.open_brain(partial := folder / "sessions.partial") as brain:
            brain.ingest(source / "projects", llm=False)
        partial.rename(db)
    entries = [entry for project in corpora.projects(source).values() for each in project for entry in each.entries]
    events = [
        {"prompt": text, "cwd": entry["cwd"], "session_id": entry["sessionId"]}
        for entry in entries
        if (text := corpora.prompt_of(entry))
    ]
    print(f"The sessions, {db.stat().st_size / 1e6:.1f} MB")
    db = Path(shutil.copy(db, Path.home() / "sessions.db"))
    with harness.daemon([CASHEW, "--db", db, "serve"]):
        hooks(db, events, "")


def reads(db: Path, material: Material) -> tuple[Timing, Timing]:
    cold, warm, floor = Timing(), Timing(), Timing()
    prompts = material.prompts[:: max(len(material.prompts) // PROMPTS, 1)]
    events = [{"prompt": text, "cwd": "/"} for text in prompts]
    command: list[str | Path] = [CASHEW, "--db", db, "context"]
    for query in material.queries[:7]:
        cold.run([*command, f"--hints={query}"], CASHEW_NO_DAEMON="1")
    peak = Timing().run_measuring_memory([*command, f"--hints={material.queries[0]}"], CASHEW_NO_DAEMON="1").peak_mb
    print(f"  cold context: {cold}, {peak:.0f} MB")
    with harness.daemon([CASHEW, "--db", db, "serve"]) as daemon:
        hooks(db, [event | {"session_id": f"s{at // IN_A_SESSION}"} for at, event in enumerate(events)], "")
        hooks(db, events, ", each prompt a session's first")
        tool_use(db)
        for query in material.queries:
            floor.run([sys.executable, "-c", "import click"])
            warm.run([*command, f"--hints={query}"])
        print(f"  warm context: {warm}, {warm.median / floor.median:.2f} times its floor of {floor}")
        time.sleep(1)  # it gives back what it has freed once requests pause
        print(f"  daemon: {harness.resident_mb(daemon.pid):.0f} MB")
        for name, work in (
            ("an ingest", ["ingest", material.write_export(db.with_name("busy.json"), 5000, seed=2)]),
            ("a sleep", ["sleep", "--all"]),
        ):
            with subprocess.Popen(
                [CASHEW, "--db", db, *work], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            ) as busy:
                time.sleep(0.6)
                hooks(db, events[::5], f" during {name}", busy)
                busy.kill()
    return cold, warm


def ingest(db: Path, material: Material) -> None:
    notes = material.write_notes(db.with_name("notes"), INGESTED, seed=1)
    texts = [piece for text in material.paragraphs(INGESTED, seed=1) for piece in passages(text, None)]
    with corpora.open_brain(db) as brain:
        brain.embeddings.embed(texts[:100])
        marks = [time.perf_counter()]
        for raw in (True, False, False, True):
            _ = brain.embeddings.embed(texts) if raw else brain.ingest(notes, llm=False)
            marks.append(time.perf_counter())
    before, first, again, after = np.diff(marks)
    print(
        f"  ingest of notes: {INGESTED / first:.0f} paragraphs a second, {(before + after) / 2 / first:.0%} of the "
        f"embedder's speed; repeated, {again / first:.1%} of the time"
    )


def sleep(db: Path, size: int) -> None:
    matrix = np.random.default_rng(0).random((size, 384), np.float32)
    started = time.perf_counter()
    for start in range(0, min(size, 2000), 500):
        matrix[start : start + 500] @ matrix.T
    product = time.perf_counter() - started
    for name in ("first sleep", "next sleep"):
        cycle = Timing().run_measuring_memory([CASHEW, "--db", db, "sleep"])
        print(
            f"  {name}: {cycle.median:.1f} s, {cycle.median / product:.1f} times the bare product of "
            f"{product:.2f} s; {cycle.peak_mb:.0f} MB"
        )


def peer(venv: Path, db: Path, queries: Sequence[str], cold: Timing, warm: Timing) -> None:
    """The same texts, vectors and edges in cashew-brain's own three tables."""
    theirs = db.with_name("peer.db")
    connection = apsw.Connection(str(theirs))
    connection.execute(
        """ATTACH ? AS ours;
        CREATE TABLE thought_nodes (id TEXT PRIMARY KEY, content TEXT, node_type TEXT, domain TEXT, timestamp TEXT,
            access_count INTEGER,
            last_accessed TEXT, source_file TEXT, decayed INTEGER, metadata TEXT, last_updated TEXT, mood_state
                TEXT, permanent INTEGER, tags TEXT, referent_time TEXT);
        INSERT INTO thought_nodes SELECT id, content, node_type, domain, timestamp, 0, NULL, source_file, 0, '{}',
            NULL, NULL, 0, NULL, NULL FROM ours.thought_nodes;
        CREATE TABLE derivation_edges (parent_id TEXT, child_id TEXT, weight REAL, reasoning TEXT, timestamp TEXT,
            PRIMARY KEY (parent_id, child_id));
        INSERT OR IGNORE INTO derivation_edges SELECT parent_id, child_id, weight, kind, NULL FROM
            ours.derivation_edges WHERE kind = 'temporal';
        CREATE TABLE embeddings (node_id TEXT PRIMARY KEY, vector BLOB, model TEXT, updated_at TEXT);
        INSERT INTO embeddings SELECT * FROM ours.embeddings; PRAGMA main.user_version = 3""",
        (str(db),),
    )
    connection.close()
    env = {"CASHEW_EMBEDDING_MODEL": "all-MiniLM-L6-v2", "HF_HUB_OFFLINE": "1"}
    command: list[str | Path] = [venv / "bin" / "cashew", "--db", theirs]
    their_cold, their_warm = Timing(), Timing()
    for query in queries[:3]:
        their_cold.run([*command, "context", "--hints", query], CASHEW_NO_DAEMON="1", **env)
    with harness.daemon([*command, "serve"], **env):
        for query in queries[:11]:
            their_warm.run([*command, "context", "--hints", query], **env)
    assert "RELEVANT CONTEXT" in their_cold.output and "RELEVANT CONTEXT" in their_warm.output
    print(
        f"  cashew-brain: cold {their_cold}, {their_cold.median / cold.median:.1f} times ours; "
        f"warm {their_warm}, {their_warm.median / warm.median:.1f} times ours"
    )


def once(work: Path, material: Material, export_mb: int) -> None:
    """What does not depend on the brain's size."""
    print("Empty brain")
    ingest(work / "empty.db", material)
    for mb in (export_mb // 10, export_mb) if export_mb else ():
        export = material.write_export(work / "large.json", 1000, seed=mb, padding=mb * 1000)
        print(
            f"  a {mb} MB export: peak "
            f"{Timing().run_measuring_memory([CASHEW, '--db', work / f'{mb}.db', 'ingest', export]).peak_mb:.0f} MB"
        )
    (work / "cashew.json").write_text('{"llm_aux_role": null, "sync_queue_timeout": 1}', "utf-8")
    logging.disable()  # without Hermes it cannot schedule its sleep, and says so
    provider, times = CashewMemoryProvider(), []
    provider.initialize("benchmark", hermes_home=str(work))
    for text in material.paragraphs(500, seed=0):
        started = time.perf_counter()
        provider.sync_turn(text, text * 10)
        times.append(time.perf_counter() - started)
        time.sleep(0.005)
    provider.shutdown()
    Timing().run([CASHEW, "serve", "--stop"], CASHEW_HOME=str(work / "cashew"), CASHEW_SOCKET="")
    print(
        f"  Hermes sync_turn: median {1000 * np.median(times):.2f} ms, p99 {1000 * np.percentile(times, 99):.2f} ms"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds projects/NAME/*.jsonl, in Claude Code's format")
    parser.add_argument(
        "--sizes", type=int, nargs="*", default=[0, 1000, 10_000, 100_000], help="0 runs what needs no large brain"
    )
    parser.add_argument(
        "--peer", type=Path, help="a virtual environment with cashew-brain 1.2.1, to compare at 10,000"
    )
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the brains")
    parser.add_argument("--export-mb", type=int, default=500)
    options = parser.parse_args()
    material = Material(options.folder)
    with corpora.scratch(options.keep) as folder:
        for size in options.sizes:
            with TemporaryDirectory() as scratch:
                harness.use_home(work := Path(scratch))
                if not size:
                    on_sessions(options.folder, folder)
                    once(work, material, options.export_mb)
                    continue
                db = Path(shutil.copy(built := large_brain.build(material, folder, size), work / "brain.db"))
                with corpora.open_brain(db) as brain:
                    count, length = brain.store.memories.last_num(), built.stat().st_size
                print(f"{count:,} memories, {length / 1e6:,.0f} MB, {length / count / 1e3:.2f} KB each")
                os.sync()  # or the first command would pay for writing out the copy
                sleep(db, count)
                ingest(db, material)
                cold, warm = reads(db, material)
                forgetting(db)
                if options.peer and size == 10_000:
                    peer(options.peer, Path(shutil.copy(built, work / "plain.db")), material.queries, cold, warm)


if __name__ == "__main__":
    main()
