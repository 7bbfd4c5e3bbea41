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
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import apsw
import harness
import synthetic
from harness import CASHEW, HOOK, Timing

from cashew import Brain
from cashew.daemon import client
from cashew.records import EVERYTHING

PARTS = ("crowd", "kills", "long-run")
WRITER = """
import sys
from cashew import Brain
for n in range(int(sys.argv[2])):
    with Brain.open() as brain:
        print(brain.remember(f"Writer {sys.argv[1]} packed crate {n} with apples.").id, flush=True)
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


def kills(folder: Path, count: int, choose: random.Random) -> None:
    export, whole, old = folder / "conversations.json", folder / "whole.db", folder / "old.db"
    export.write_text(json.dumps(list(synthetic.conversations(600))), "utf-8")
    Timing().run([CASHEW, "--db", whole, "ingest", export])
    expected = sound(whole)
    old_brain(old, sorted(expected))
    jobs: dict[str, tuple[Path | None, list[str]]] = {
        "ingest": (None, ["ingest", str(export)]),
        "sleep": (whole, ["sleep"]),
        "migration": (old, ["stats"]),
    }
    for name, (start, arguments) in jobs.items():
        landed, longest = 0, 0.0
        while landed < count // 4:
            with TemporaryDirectory(dir=folder) as place:
                db = Path(place, "b.db")
                if start:
                    shutil.copy(start, db)
                command = [CASHEW, "--db", str(db), *arguments]
                if not longest:
                    longest = Timing().run(command).median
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
                    assert name == "migration" or sound(db) <= expected  # opening an old brain would finish the job
                Timing().run(command)
                assert sound(db) == expected
        print(f"{name}: sound after each of {landed} kills, and a rerun finished the job")
    acknowledged = set()
    for round_ in range(count // 4):
        with harness.daemon() as daemon, ThreadPoolExecutor(1) as pool:
            pool.submit(time.sleep, choose.uniform(0.05, 0.3)).add_done_callback(lambda _: daemon.kill())
            for n in range(10_000):
                text = f"Locker {n} of row {round_} holds a coat."
                try:
                    assert client.send(
                        os.environ["CASHEW_SOCKET"], client.request("learn", user=text, assistant=""), 30
                    )["ok"]
                except OSError:
                    break
                acknowledged.add(text)
        assert acknowledged <= sound()
    print(f"daemon: sound after each of {count // 4} kills, with all {len(acknowledged)} acknowledged writes")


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
                kills(Path(folder), 8 if options.short else 200, random.Random(options.seed))


if __name__ == "__main__":
    main()
