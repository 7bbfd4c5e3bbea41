"""Sync through a bare repository on this machine: the first one, one with nothing new, one with ten changes.

python scripts/bench_sync.py [--memories 100000]

The brains use the hash embedder, which makes the first sync of the second machine far cheaper than it really is.
"""

import argparse
import statistics
import subprocess
import time
from pathlib import Path

import corpora
import harness
import synthetic

from cashew import Brain
from cashew.embed.hashed import HashEmbedder


def timed(brain: Brain, remote: str | None = None) -> float:
    started = time.perf_counter()
    brain.sync(remote)
    return time.perf_counter() - started


def size(folder: Path) -> int:
    return sum(file.stat().st_size for file in (folder / "objects").rglob("*") if file.is_file())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--memories", type=int, default=100_000)
    count = parser.parse_args().memories
    with corpora.scratch() as folder:
        harness.use_home(folder)
        remote, notes = folder / "remote.git", folder / "notes"
        subprocess.run(["git", "init", "--quiet", "--bare", remote], check=True)
        notes.mkdir()
        texts = synthetic.statements(count)
        for at in range(0, count, 100):
            (notes / f"{at}.md").write_text("\n\n".join(texts[at : at + 100]), "utf-8")
        ours, theirs = (Brain.open(folder / name, embedder=HashEmbedder()) for name in ("a.db", "b.db"))
        ours.ingest(notes, llm=False, defer=True)
        first = timed(ours, str(remote)), timed(theirs, str(remote))
        timed(ours)
        print(
            f"{ours.store.memories.last_num():,} memories; first sync {first[0]:.1f} s to send, {first[1]:.1f} "
            "s to receive"
        )
        start = size(remote)
        idle = statistics.median(timed(ours) for _ in range(9))
        print(
            f"nothing new: {idle:.3f} s, {idle / first[0]:.2%} of sending; the remote grew by "
            f"{size(remote) - start} bytes"
        )
        rounds = []
        for number in range(5):
            for text in synthetic.statements(10, seed=number + 1):
                ours.remember(text)
            rounds.append((timed(ours), timed(theirs)))
        for side, name in enumerate(("sending", "receiving")):
            seconds = statistics.median(times[side] for times in rounds)
            print(f"ten changes, {name}: {seconds:.3f} s, {seconds / first[side]:.2%} of the first")
        print(f"the remote: {start / 1e6:.1f} MB, and {(size(remote) - start) // 5:,} bytes for each ten changes")
        started = harness.Timing().run([harness.CASHEW, "sync", "--db", ours.path]).seconds[0]
        print(f"nothing new, as a whole command: {started:.2f} s")


if __name__ == "__main__":
    main()
