"""Seeded, bounded faults: many processes at once, kills at random moments, and a long run of the daemon.

python scripts/stress.py [--short] [--only PART] [--seed N]

It only signals processes that it started, and only talks to its own daemon.
"""

import argparse
import json
import os
import random
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import apsw
import harness
import synthetic
from harness import CASHEW, HOOK, Timing

from cashew import Brain
from cashew.capture import queue
from cashew.daemon import client
from cashew.records import EVERYTHING

PARTS = ("crowd", "kills", "long-run")
Setup = Callable[[Path], list[str]]  # prepares a brain at this path, and gives the arguments to run on it
WRITER = """
import sys
from cashew import Brain
for n in range(int(sys.argv[2])):
    with Brain.open() as brain:
        print(brain.remember(f"Writer {sys.argv[1]} packed crate {n} with apples.").id, flush=True)
"""
# Stands in for `claude`: each prompt in the digests is a decision.
MODEL = """
import json, sys
lines = sys.stdin.read().partition("SESSIONS, oldest")[2].splitlines()
rows = [json.loads(line) for line in lines if line.startswith("{")]
facts = [
    {"op": "decision", "text": f"Noted {row['id']}.", "evidence": [{"id": row["id"], "quote": row["user"][:20]}]}
    for row in rows if "user" in row
]
print(json.dumps({"subtype": "success", "structured_output": {"lessons": [], "facts": facts}}))
"""


def sound(db: Path | None = None) -> set[str]:
    """The texts of a brain that passes every check."""
    with Brain.open(db) as brain:
        assert brain.check() == ([], []), brain.check()
        return {memory.content for memory in brain.memories(EVERYTHING, limit=-1)}


def crowd(writes: int) -> None:
    with harness.daemon(), ThreadPoolExecutor(11) as pool:
        writers = [pool.submit(Timing().run, [sys.executable, "-c", WRITER, str(n), str(writes)]) for n in range(8)]

        def meanwhile(*command: str) -> int:
            timing = Timing()
            while not timing.seconds or not all(writer.done() for writer in writers):
                assert (
                    "locked"
                    not in timing.run(command, '{"prompt": "who packed the apples"}' * (command[0] == HOOK)).output
                )
            return len(timing.seconds)

        others = [
            pool.submit(meanwhile, *command)
            for command in ((HOOK, "prompt"), (CASHEW, "sleep"), (CASHEW, "backup"))
        ]
        acknowledged = [id_ for writer in writers for id_ in writer.result().output.split()]
        counts = [other.result() for other in others]
    with Brain.open() as brain:
        assert len(acknowledged) == 8 * writes and all(brain.get(id_).state == "live" for id_ in acknowledged)
        backups = brain.backups()
    assert len(sound()) == 8 * writes and all(sound(backup) <= sound() for backup in backups[-2:])
    print(
        f"Eight writers: all {len(acknowledged)} writes present, beside {counts[0]} hooks, {counts[1]} "
        f"sleeps and {counts[2]} backups"
    )


def old_brain(path: Path, texts: list[str]) -> None:
    connection = apsw.Connection(str(path))
    with connection:
        connection.execute("CREATE TABLE thought_nodes (id TEXT PRIMARY KEY, content TEXT, node_type TEXT)")
        connection.execute(
            "CREATE TABLE embeddings (node_id TEXT PRIMARY KEY, vector BLOB, model TEXT, updated_at TEXT)"
        )
        connection.executemany(
            "INSERT INTO thought_nodes VALUES (?, ?, 'fact')", [(f"old{n}", text) for n, text in enumerate(texts)]
        )
    connection.close()


def copied(start: Path, *arguments: str) -> Setup:
    def setup(db: Path) -> list[str]:
        shutil.copy(start, db)
        return list(arguments)

    return setup


def queued_sessions(folder: Path) -> Setup:
    """Six transcripts, each queued as its hook would."""
    transcripts = []
    for chat in synthetic.conversations(150):
        about = {"sessionId": chat["uuid"], "cwd": str(folder)}
        lines = [
            {"type": role, "uuid": said["uuid"], "message": {"role": role, "content": said["text"]}, **about}
            for said, role in zip(chat["chat_messages"], cycle(("user", "assistant")))
        ]
        transcripts.append(path := folder / f"{chat['uuid']}.jsonl")
        path.write_text("".join(json.dumps(line) + "\n" for line in lines), "utf-8")

    def setup(db: Path) -> list[str]:
        for path in transcripts:
            queue.put(os.environ, {"db": str(db)}, transcript=str(path), folder=str(folder), last_answer="")
        return ["capture"]

    return setup


def learning(folder: Path) -> Setup:
    """The transcripts of `queued_sessions`, not yet read by the pass."""
    (program := folder / "bin" / "claude").parent.mkdir()
    program.write_text(f"#!{sys.executable}{MODEL}", "utf-8")
    program.chmod(0o755)
    os.environ["PATH"] = f"{program.parent}{os.pathsep}{os.environ['PATH']}"
    start = folder / "sessions.db"
    for transcript in folder.glob("*.jsonl"):
        Timing().run([CASHEW, "--db", start, "ingest", "claude_code", transcript])
    return copied(start, "lessons", "learn")


def syncing(start: Path, *, sending: bool) -> Setup:
    def setup(db: Path) -> list[str]:
        remote = db.with_name("remote.git")
        subprocess.run(["git", "init", "--quiet", "--bare", remote], check=True)
        source = shutil.copy(start, db if sending else db.with_name("other.db"))
        if not sending:
            Timing().run([CASHEW, "--db", source, "sync", "init", remote])
        return ["sync", "init", str(remote)]

    return setup


def outcome(db: Path) -> tuple[set[str], int, set[str]]:
    """A brain's texts, how many have a vector, and the texts that a new machine would get from its remote."""
    with Brain.open(db) as brain:
        brain.store.index.sync()
        vectors = int(brain.store.index.has_vector().sum())
    if not (remote := db.with_name("remote.git")).exists():
        return sound(db), vectors, set()
    Timing().run([CASHEW, "--db", db.with_name("new.db"), "sync", "init", remote])
    return sound(db), vectors, sound(db.with_name("new.db"))


def kill_command(name: str, setup: Setup, folder: Path, count: int, choose: random.Random) -> None:
    """The first run is left alone, and shows what the killed ones must come to in the end."""
    landed, longest, expected = 0, 0.0, None
    while landed < count:
        with TemporaryDirectory(dir=folder, ignore_cleanup_errors=True) as place:
            os.environ["CASHEW_HOME"] = place
            db = Path(place, "b.db")
            command = [CASHEW, "--db", str(db), *setup(db)]
            if not expected:
                longest, expected = Timing().run(command).median, outcome(db)
                assert expected[0], f"{name} did nothing"
                continue
            for _ in range(6):  # the reruns are killed too
                with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
                    with suppress(subprocess.TimeoutExpired):
                        process.wait(choose.uniform(0.3, 1) * longest)
                    process.kill()
                if process.returncode == 0:
                    longest *= 0.97  # in case it was measured in a slow moment
                    break
                landed += 1
                assert name == "migration" or sound(db) <= expected[0]  # opening an old brain would finish the job
            Timing().run(command)
            assert outcome(db) == expected, f"{name} came to another end"
    del os.environ["CASHEW_HOME"]
    print(f"{name}: sound after each of {landed} kills, and a rerun finished the job")


def kills(folder: Path, count: int, choose: random.Random) -> None:
    """`count` kills of each victim."""
    export, notes = folder / "conversations.json", folder / "notes.md"
    export.write_text(json.dumps(list(synthetic.conversations(600))), "utf-8")
    notes.write_text("\n\n".join(synthetic.statements(300)), "utf-8")
    whole, old, deferred, facts = (folder / f"{name}.db" for name in ("whole", "old", "deferred", "facts"))
    Timing().run([CASHEW, "--db", whole, "ingest", export])
    Timing().run([CASHEW, "--db", facts, "ingest", notes])
    for source in (export, notes):
        Timing().run([CASHEW, "--db", deferred, "ingest", "--defer", source], CASHEW_NO_DAEMON="1")
    old_brain(old, sorted(sound(whole)))
    victims: dict[str, Setup] = {
        "ingest": lambda _: ["ingest", str(export)],
        "sleep": copied(whole, "sleep"),
        "migration": copied(old, "stats"),
        "capture": queued_sessions(folder),
        "learning pass": learning(folder),
        "deferred embedding": copied(deferred, "embed"),
        "sync, sending": syncing(facts, sending=True),
        "sync, receiving": syncing(facts, sending=False),
    }
    for name, setup in victims.items():
        kill_command(name, setup, folder, count, choose)
    kill_daemon(count, choose)


def kill_daemon(count: int, choose: random.Random) -> None:
    acknowledged = set()
    for round_ in range(count):
        with harness.daemon() as daemon, ThreadPoolExecutor(1) as pool:
            for n in range(10_000):
                text = f"Locker {n} of row {round_} holds a coat."
                try:
                    assert client.send(
                        os.environ["CASHEW_SOCKET"], client.request("learn", user=text, assistant=""), 30
                    )["ok"]
                except OSError:
                    break
                acknowledged.add(text)
                if n == 0:
                    pool.submit(time.sleep, choose.uniform(0.05, 0.3)).add_done_callback(lambda _: daemon.kill())
        assert acknowledged <= sound()
    print(f"daemon: sound after each of {count} kills, with all {len(acknowledged)} acknowledged writes")


def long_run(requests: int) -> None:
    with Brain.open() as brain:
        brain.extract("\n".join(synthetic.statements(200)))
    queries, samples = synthetic.questions(200), []
    with harness.daemon() as daemon:
        for n in range(requests + 1):
            request = client.request(
                ("prompt", "context")[n % 2],
                prompt=queries[n % 200],
                hints=queries[n % 200],
                exclude_tags=[f"t{n % 100}"],
            )
            assert client.send(os.environ["CASHEW_SOCKET"], request, 30)["ok"]
            if n in (max(requests // 10, 200), requests):
                time.sleep(0.3)
                threads, files = (
                    len(os.listdir(f"/proc/{daemon.pid}/{part}")) if sys.platform == "linux" else 0
                    for part in ("task", "fd")
                )
                samples.append((round(harness.resident_mb(daemon.pid)), threads, files))
    print(f"{requests:,} requests: (MB, threads, files) went from {samples[0]} to {samples[1]}")
    assert samples[1][0] < samples[0][0] + 20 and samples[1][1] <= samples[0][1] and samples[1][2] <= samples[0][2]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--short", action="store_true", help="a minute's worth, for CI")
    parser.add_argument("--only", choices=PARTS)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for part in [options.only] if options.only else PARTS:
        with TemporaryDirectory() as folder:
            harness.use_home(Path(folder))
            if part == "long-run":
                long_run(400 if options.short else 20_000)
                continue
            os.environ["CASHEW_EMBEDDING_BACKEND"] = "hash"  # so that the time goes to writing, where the risk is
            if part == "crowd":
                crowd(10 if options.short else 100)
            else:
                kills(Path(folder), 2 if options.short else 30, random.Random(options.seed))


if __name__ == "__main__":
    main()
