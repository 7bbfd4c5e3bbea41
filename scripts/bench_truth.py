"""Duplicates, corrections and look-alikes, without an LLM.

python scripts/bench_truth.py [PAIRS ...] [--documents FOLDER ...]
"""

import argparse
import json
import random
import shutil
from collections import Counter
from pathlib import Path

import corpora

from cashew import Brain

MAX_DOCUMENT = 40_000  # bytes, so that a few long files do not make up the whole sample


def read_pairs(path: Path) -> list[dict[str, str]]:
    """JSON, or lines of `kind | old | new`, where the kind is `both` (true), or `cue` or `nocue` (updates)."""
    text = path.read_text("utf-8")
    if path.suffix == ".json":
        return list(json.loads(text)["pairs"])
    rows = (line.split(" | ") for line in text.strip().split("\n"))
    relations = {"cue": "update", "nocue": "update", "both": "distinct"}
    return [{"relation": relations[kind], "kind": f"-{kind}", "old": old, "new": new} for kind, old, new in rows]


def pairs(path: Path, folder: Path, verbose: bool) -> None:
    cases = read_pairs(path)
    done: Counter[str] = Counter()
    total: Counter[str] = Counter()
    with corpora.open_brain(folder / f"{path.name}.db") as brain:
        olds = [brain.remember(case["old"]).id for case in cases]
        news = [brain.remember(case["new"]).id for case in cases]
        brain.sleep(llm=False)
        for case, old, new in zip(cases, olds, news, strict=True):
            live = [brain.get(id_).state == "live" for id_ in (old, new)]
            checks = {}
            if case["relation"] == "distinct":
                checks["distinct pairs both live"] = all(live) and old != new
                checks["distinct pairs not even flagged"] = not any(
                    n.kind == "tension" and n.memory.id == new for n in brain.show(old).neighbours
                )
            elif case["relation"] == "update":
                checks["updates kept"] = live[1] and old != new
                if "query" in case:
                    ranked = [hit.id for hit in brain.recall(case["query"])]
                    checks["updates with the new above the old"] = new in ranked[: [*ranked, old].index(old)]
                if case["kind"].endswith("-cue"):
                    checks["updates with a cue superseded"] = brain.get(old).state == "superseded"
            elif case["kind"] == "surface":
                checks["surface duplicates merged"] = old == new
            total.update(checks.keys())
            done.update(name for name, passed in checks.items() if passed)
            for name in (name for name, passed in checks.items() if verbose and not passed):
                print(f"  missed ({name}): {case['old']} | {case['new']}")
    print(path.name)
    for name, count in total.items():
        print(f"  {name}: {done[name]} of {count}")


def documents(folders: list[Path], folder: Path, memories: int, seed: int) -> None:
    """Ingest Markdown files in a seeded order until there are so many memories, and print every verdict."""
    files = sorted(path for root in folders for path in root.rglob("*.md") if path.stat().st_size <= MAX_DOCUMENT)
    if not files:
        raise SystemExit("Those folders hold no Markdown files. Name folders with documentation.")
    random.Random(seed).shuffle(files)
    taken = 0
    with corpora.open_brain(folder / "documents.db") as brain:
        while taken < len(files) and brain.stats()["nodes"] < memories:
            copy = folder / "documents" / str(taken) / files[taken].parent.name
            copy.mkdir(parents=True)
            brain.ingest(shutil.copy2(files[taken], copy), "markdown", llm=False)
            taken += 1
        print(f"{taken} documents")
        verdicts(brain)


def verdicts(brain: Brain) -> None:
    stored = [record for record in brain.export() if record["kind"] == "memory"]
    hidden = [record for record in stored if record["state"] == "superseded"]
    conflicts = brain.conflicts(limit=len(stored))
    print(f"  {len(stored)} memories, {len(hidden)} superseded, {len(conflicts)} conflicts")
    for record in hidden:
        winners = [n.memory.content for n in brain.show(record["id"]).neighbours if n.kind == "supersedes"]
        print(f"  superseded: {record['content']!r} | {winners}")
    for older, newer in conflicts:
        print(f"  conflict: {older.content!r} | {newer.content!r}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", type=Path, nargs="*", default=sorted(corpora.DATA.glob("pairs*")))
    parser.add_argument("--verbose", action="store_true", help="list each miss")
    parser.add_argument("--documents", type=Path, nargs="+", metavar="FOLDER", help="judge real documentation")
    parser.add_argument("--memories", type=int, default=3000, help="how much of it to read")
    parser.add_argument("--seed", type=int, default=0, help="chooses the documents")
    options = parser.parse_args()
    with corpora.scratch() as folder:
        if options.documents:
            documents(options.documents, folder, options.memories, options.seed)
            return
        for path in options.pairs:
            pairs(path, folder, options.verbose)


if __name__ == "__main__":
    main()
