"""Lessons without an LLM: how many third-or-later failures they meet, and how often they speak needlessly.

python scripts/bench_traps.py WORK_FOLDER

Sessions are captured in order. Before each, its commands are tried on the triggers that are armed by then.
A failure counts from the third session in which its command's program met an error with the same first words.
"""

import argparse
from collections import Counter
from pathlib import Path

import corpora
import work_replay

from cashew import View
from cashew.learn.traps import cause
from cashew.text import shell
from cashew.text.patterns import matches_command


def measure(folder: Path, scratch: Path) -> Counter[str]:
    counts: Counter[str] = Counter()
    seen: dict[tuple[object, ...], set[str]] = {}
    with corpora.open_brain(scratch / f"{folder.name}.db", embeddings=False) as brain:
        for recorded in work_replay.recorded_sessions(folder):
            armed = brain.store.triggers.armed(View())
            brain.capture(recorded.path, folder.name, client=recorded.client)
            session, given = brain.store.sessions.named(str(recorded.path.resolve())), set[str]()
            for done in brain.store.steps.of_session(session, View(), "command") if session else []:
                met = {
                    id_
                    for id_, own in armed.items()
                    if any(matches_command(t.pattern, done.step.text) for t in own)
                }
                if done.step.outcome == "passed":
                    counts.update(passed=1, spoke=bool(met - given))
                elif done.step.outcome == "failed" and cause(done):
                    program = [words[0] for words in shell.working(done.step.text)[-1:]]
                    earlier = seen.setdefault((*program, cause(done)), set())
                    if recorded.id not in earlier and len(earlier) >= 2:
                        counts.update(repeated=1, met=bool(met))
                    earlier.add(recorded.id)
                given |= met
        for lesson in brain.lessons():
            if lesson.type == "trap":
                print(f"  {lesson.sessions:>3}  {lesson.content}")
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work", type=Path, help="holds projects/NAME/*.jsonl")
    parser.add_argument("--project", action="append", help="only this project; may be repeated")
    options, total = parser.parse_args(), Counter[str]()

    def line(name: str, counts: Counter[str]) -> str:
        met, spoke = counts["met"] / max(counts["repeated"], 1), counts["spoke"] / max(counts["passed"], 1)
        return (
            f"{name}: met {met:.2f} of {counts['repeated']} failures; "
            f"spoke on {spoke:.2%} of {counts['passed']:,} that passed"
        )

    with corpora.scratch() as scratch:
        for folder in sorted(options.work.glob("projects/*")):
            if not options.project or folder.name in options.project:
                counts = measure(folder, scratch)
                print(line(folder.name, counts))
                total += counts
    print(line("all", total))


if __name__ == "__main__":
    main()
