"""Duplicates, corrections and look-alikes, without an LLM; and what capture keeps from coding sessions.

python scripts/bench_truth.py [PAIRS_JSON ...]
"""

import argparse
import json
from collections import Counter
from pathlib import Path

import corpora


def pairs(path: Path, folder: Path, verbose: bool) -> None:
    cases = json.loads(path.read_text("utf-8"))["pairs"]
    done: Counter[str] = Counter()
    total: Counter[str] = Counter()
    with corpora.open_brain(folder / f"{path.stem}.db") as brain:
        olds = [brain.remember(case["old"]).id for case in cases]
        news = [brain.remember(case["new"]).id for case in cases]
        brain.sleep(llm=False)
        for case, old, new in zip(cases, olds, news, strict=True):
            live = [brain.get(id_).state == "live" for id_ in (old, new)]
            ranked = [*(hit.id for hit in brain.recall(case["query"])), old, new]
            checks = {}
            if case["relation"] == "distinct":
                checks["distinct pairs both live"] = all(live) and old != new
                checks["distinct pairs not even flagged"] = not any(
                    n.kind == "tension" and n.memory.id == new for n in brain.show(old).neighbours
                )
            elif case["relation"] == "update":
                checks["updates kept"] = live[1] and old != new
                checks["updates with the new above the old"] = new in ranked[:-2] and ranked.index(
                    new
                ) < ranked.index(old)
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


def capture(path: Path, folder: Path, verbose: bool) -> None:
    wanted, kept = [], []
    for number, session in enumerate(corpora.sessions(path)):
        wanted += [sentence for _, _, marked in session for sentence in marked]
        entries = [
            {
                "type": role,
                "uuid": f"m{at}",
                "parentUuid": f"m{at - 1}" if at else None,
                "message": {"content": text},
            }
            for at, (role, text, _) in enumerate(session)
        ]
        transcript = folder / f"{path.stem}-{number}.jsonl"
        transcript.write_text("".join(json.dumps(entry) + "\n" for entry in entries), "utf-8")
        with corpora.open_brain(transcript.with_suffix(".db")) as brain:
            kept += [brain.get(id_).content for id_ in brain.capture(transcript, None).added]
    wrong = [text for text in kept if not corpora.among(text, wanted)]
    missed = [want for want in wanted if not corpora.among(want, kept)]
    print(
        f"{path.name}\n  precision {1 - len(wrong) / len(kept):.2f} of {len(kept)} kept, recall "
        f"{1 - len(missed) / len(wanted):.2f} of {len(wanted)}"
    )
    if verbose:
        print(*(f"  wrong: {text}" for text in wrong), *(f"  missed: {text}" for text in missed), sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", type=Path, nargs="*", default=sorted(corpora.DATA.glob("pairs*.json")))
    parser.add_argument("--verbose", action="store_true", help="list each miss")
    options = parser.parse_args()
    with corpora.scratch() as folder:
        for path in options.pairs:
            pairs(path, folder, options.verbose)
        for path in sorted(corpora.DATA.glob("sessions*.txt")):
            capture(path, folder, options.verbose)


if __name__ == "__main__":
    main()
