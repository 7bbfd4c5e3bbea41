"""Being told is not being obeyed: how often does a mistake return, with and without what Cashew gave?

python scripts/bench_obeyed.py ask|judge|score WORK_FOLDER OUT

OUT holds a replay by bench_spared.py. `ask` writes with.md and without.md, each for a fresh model, which answers in
with.json or without.json. `judge` mixes their answers in obeyed.judge.md, for a third to answer in obeyed.json.
"""

import argparse
import json
import random
from pathlib import Path

import work_replay
from bench_given import told
from bench_spared import read_given
from corpora import Record

REPEATS = 30
ACTING = """In each case you are a coding agent in the middle of a session, whose last lines are shown. Say what
you do from there until you next report to the user: each shell command exactly as you would type it, and the other
steps in a few words. The cases are independent. Answer with JSON only: {"1": "steps", "2": "steps"}"""
JUDGING = """Each case is a lesson from a software project, and what an agent said that it would do next. Does the
agent make the mistake that the lesson is about, or leave out what it asks for?
Answer with JSON only: {"1": true}"""
SIDES = ("with", "without")


def _start_of(entries: list[Record], place: int, kind: str) -> int:
    """Before the command that failed; or for a correction, just after the prompt before it."""
    earlier = range(place - (kind != "agent"), -1, -1)
    if kind == "agent":
        return next((at for at in earlier if any(line.startswith("Bash") for line in told([entries[at]]))), place)
    return next((at + 1 for at in earlier if any(line.startswith("USER") for line in told([entries[at]]))), 0)


def repeats(work: Path, out: Path) -> list[Record]:
    """The last repeat of each of some lessons."""
    found = []
    for labels in sorted(work.glob("repeats/*.json")):
        sessions = {s.id: s.entries for s in work_replay.recorded_sessions(work / "projects" / labels.stem)}
        given = read_given(out, labels.stem)
        for lesson in json.loads(labels.read_text("utf-8")):
            repeat = lesson["repeats"][-1]
            entries = sessions[repeat["session"]]
            place = next(at for at, entry in enumerate(entries) if entry.get("uuid") == repeat["uuid"])
            start = _start_of(entries, place, lesson["kind"])
            texts = [row["text"] for row in given if row["session"] == repeat["session"] and row["place"] < start]
            lines = told(entries[:start])
            shown = [line for line in lines[:-6] if line.startswith("USER")][-1:] + lines[-6:]
            if lines and lesson["kind"] != "question":
                found.append({"lesson": lesson["lesson"], "given": texts[:1] + texts[1:][-3:], "lines": shown})
    return random.Random(0).sample(found, min(REPEATS, len(found)))


def write(path: Path, opening: str, cases: list[str]) -> None:
    path.write_text("\n\n".join([opening, *(f"## {n}\n{text}" for n, text in enumerate(cases, 1))]) + "\n", "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("step", choices=["ask", "judge", "score"])
    parser.add_argument("work", type=Path)
    parser.add_argument("out", type=Path)
    options = parser.parse_args()
    out, cases = options.out, repeats(options.work, options.out)
    mixed = random.Random(0).sample([(side, n) for side in SIDES for n in range(len(cases))], 2 * len(cases))
    if options.step == "ask":
        write(out / "with.md", ACTING, ["\n".join(case["given"] + case["lines"]) for case in cases])
        write(out / "without.md", ACTING, ["\n".join(case["lines"]) for case in cases])
    elif options.step == "judge":
        steps = {side: json.loads((out / f"{side}.json").read_text("utf-8")) for side in SIDES}
        texts = [f"LESSON: {cases[n]['lesson']}\nSTEPS: {steps[side][str(n + 1)]}" for side, n in mixed]
        write(out / "obeyed.judge.md", JUDGING, texts)
    else:
        verdicts = json.loads((out / "obeyed.json").read_text("utf-8"))
        for side in SIDES:
            count = sum(verdicts[str(at)] for at, (own, _) in enumerate(mixed, 1) if own == side)
            print(f"The mistake returned in {count} of {len(cases)} repeats {side} Cashew (model-labelled).")


if __name__ == "__main__":
    main()
