"""Whole commands on brains of growing size, each beside its floor, and beside cashew-brain if it is given.

python scripts/bench_scale.py [--sizes 0 1000 10000 100000] [--peer VENV] [--keep FOLDER]
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import apsw
import corpora
import harness
import numpy as np
import synthetic
from harness import CASHEW, HOOK, Timing

from cashew.clients.hermes_plugin import CashewMemoryProvider
from cashew.records import Draft, Edge, Source
from cashew.store.memories import New

QUERIES = synthetic.questions(40)
INGESTED = 2000
REAL_UP_TO = 100_000


def export_file(path: Path, messages: int, seed: int, padding: int = 0) -> Path:
    """`padding` characters of tool output go with each message, as they make up most of a large export."""
    with path.open("w", encoding="utf-8") as file:
        for n, chat in enumerate(synthetic.conversations(messages, seed)):
            for message in chat["chat_messages"] if padding else []:
                message["content"] = [{"type": "tool_result", "content": "log line " * (padding // 9)}]
            file.write("[,"[n > 0] + json.dumps(chat))
        file.write("]")
    return path


def grow(smaller: Path | None, have: int, path: Path, size: int) -> None:
    partial = path.with_suffix(".partial")
    if smaller:
        shutil.copy(smaller, partial)
    with corpora.open_brain(partial) as brain:
        if size <= REAL_UP_TO:
            brain.ingest(export_file(path.with_suffix(".json"), size - have, seed=size), llm=False)
        else:  # real text with disturbed copies of the vectors, chained but not compared
            store, noise, now = brain.store, np.random.default_rng(0), brain.clock()
            store.index.sync()
            real = store.index.matrix()[0][1:].copy()
            for start in range(have, size, 10_000):
                vectors = real[noise.integers(len(real), size=10_000)] + 0.02 * noise.standard_normal(
                    (10_000, real.shape[1]), np.float32
                )
                vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
                with store.writing():
                    source = store.sources.ensure(Source("synthetic", str(start))), str(start)
                    drafts = (
                        Draft(text=text, form="turn", type="fact", importance=0.3)
                        for text in synthetic.statements(10_000, start)
                    )
                    new = [New(draft, f"{start + n:012}", source) for n, draft in enumerate(drafts)]
                    added = store.memories.insert(new, now)
                    store.vectors.add([(*key, vectors[n : n + 1]) for n, key in enumerate(added)], now)
                    store.edges.add(
                        (Edge(added[n - 1][0], added[n][0], "temporal") for n in range(1, 10_000)),
                        now,
                        capped=False,
                    )
    partial.rename(path)


def hooks(db: Path, label: str, busy: subprocess.Popen[bytes] | None = None) -> None:
    hook, floor, answered = Timing(), Timing(), 0
    for query in QUERIES:
        floor.run([sys.executable, "-c", "import json, socket"])
        answered += bool(hook.run([HOOK, "prompt", "--db", db], json.dumps({"prompt": query, "cwd": "/"})).output)
        if busy and busy.poll() is not None:
            break
    print(
        f"  hook{label}: {hook}, {hook.median / floor.median:.2f} times its floor of {floor}; "
        f"{answered} of {len(hook.seconds)} injected"
    )


def reads(db: Path) -> tuple[Timing, Timing]:
    cold, warm, floor = Timing(), Timing(), Timing()
    for query in QUERIES[:7]:
        cold.run([CASHEW, "--db", db, "context", "--hints", query], CASHEW_NO_DAEMON="1")
    peak = (
        Timing()
        .run_measuring_memory([CASHEW, "--db", db, "context", "--hints", QUERIES[0]], CASHEW_NO_DAEMON="1")
        .peak_mb
    )
    print(f"  cold context: {cold}, {peak:.0f} MB")
    with harness.daemon([CASHEW, "--db", db, "serve"]) as daemon:
        for query in QUERIES:
            floor.run([sys.executable, "-c", "import click"])
            warm.run([CASHEW, "--db", db, "context", "--hints", query])
        print(f"  warm context: {warm}, {warm.median / floor.median:.2f} times its floor of {floor}")
        hooks(db, "")
        print(f"  daemon: {harness.resident_mb(daemon.pid):.0f} MB")
        for name, work in (
            ("an ingest", ["ingest", export_file(db.with_name("busy.json"), 5000, seed=2)]),
            ("a sleep", ["sleep", "--all"]),
        ):
            with subprocess.Popen(
                [CASHEW, "--db", db, *work], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            ) as busy:
                time.sleep(0.6)
                hooks(db, f" during {name}", busy)
                busy.kill()
    return cold, warm


def ingest(db: Path) -> None:
    export = export_file(db.with_name("more.json"), INGESTED, seed=1)
    texts = [message["text"] for chat in json.loads(export.read_text("utf-8")) for message in chat["chat_messages"]]
    with corpora.open_brain(db) as brain:
        brain.space.embed(["."])
        marks = [time.perf_counter()]
        for raw in (True, False, False, True):
            _ = brain.space.embed(texts) if raw else brain.ingest(export, llm=False)
            marks.append(time.perf_counter())
    before, first, again, after = np.diff(marks)
    print(
        f"  ingest: {INGESTED / first:.0f} messages a second, {(before + after) / 2 / first:.0%} of the "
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


def peer(venv: Path, db: Path, cold: Timing, warm: Timing) -> None:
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
    for query in QUERIES[:3]:
        their_cold.run([*command, "context", "--hints", query], CASHEW_NO_DAEMON="1", **env)
    with harness.daemon([*command, "serve"], **env):
        for query in QUERIES[:11]:
            their_warm.run([*command, "context", "--hints", query], **env)
    assert "RELEVANT CONTEXT" in their_cold.output and "RELEVANT CONTEXT" in their_warm.output
    print(
        f"  cashew-brain: cold {their_cold}, {their_cold.median / cold.median:.1f} times ours; "
        f"warm {their_warm}, {their_warm.median / warm.median:.1f} times ours"
    )


def once(work: Path, export_mb: int) -> None:
    """What does not depend on the brain's size."""
    print("Empty brain")
    ingest(work / "empty.db")
    for mb in (export_mb // 10, export_mb) if export_mb else ():
        export = export_file(work / "large.json", 1000, seed=mb, padding=mb * 1000)
        print(
            f"  a {mb} MB export: peak "
            f"{Timing().run_measuring_memory([CASHEW, '--db', work / f'{mb}.db', 'ingest', export]).peak_mb:.0f} MB"
        )
    if find_spec("sentence_transformers"):
        load = (
            "from sentence_transformers import SentenceTransformer as S; "
            "S('sentence-transformers/all-MiniLM-L6-v2')"
        )
        print(
            "  loading sentence-transformers and MiniLM: "
            f"{Timing().run([sys.executable, '-c', load], HF_HUB_OFFLINE='1')}"
        )
    (work / "cashew.json").write_text('{"llm_aux_role": null, "sync_queue_timeout": 1}', "utf-8")
    provider, times = CashewMemoryProvider(), []
    provider.initialize("benchmark", hermes_home=str(work))
    for text in synthetic.statements(500):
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
    parser.add_argument(
        "--sizes", type=int, nargs="*", default=[0, 1000, 10_000, 100_000], help="0 runs what needs no brain"
    )
    parser.add_argument(
        "--peer", type=Path, help="a virtual environment with cashew-brain 1.2.1, to compare at 10,000"
    )
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the brains")
    parser.add_argument("--export-mb", type=int, default=500)
    options = parser.parse_args()
    with corpora.scratch(options.keep) as folder:
        for size in options.sizes:
            with TemporaryDirectory() as scratch:
                harness.use_home(work := Path(scratch))
                if not size:
                    once(work, options.export_mb)
                    continue
                if not (built := folder / f"{size}.db").exists():
                    have = max((n for file in folder.glob("*.db") if (n := int(file.stem)) < size), default=0)
                    grow(folder / f"{have}.db" if have else None, have, built, size)
                print(f"{size:,} memories, {built.stat().st_size / 1e6:,.0f} MB")
                db = Path(shutil.copy(built, work / "brain.db"))
                os.sync()  # or the first command would pay for writing out the copy
                sleep(db, size)
                cold, warm = reads(db)
                ingest(db)
                if options.peer and size == 10_000:
                    peer(options.peer, Path(shutil.copy(built, work / "plain.db")), cold, warm)


if __name__ == "__main__":
    main()
