"""How many of the lessons that had to be learned again would Cashew have spared?

python scripts/bench_spared.py play WORK_FOLDER OUT [--bin FOLDER] [--project NAME] [--learn-every N]
python scripts/bench_spared.py score WORK_FOLDER OUT

`play` writes all that the model was given to OUT/PROJECT.given.jsonl, and the questions for a judge to
OUT/PROJECT.judge.md. A model that sees only that file answers in OUT/PROJECT.verdicts.json, which `score` reads.

With --learn-every, the learning pass runs after each N sessions. Its prompt appears as OUT/PROJECT/N.prompt.txt,
and the replay waits until a model has put its answer in N.answer.json. OUT/PROJECT/done appears at the end.
"""

import argparse
import json
import re
import statistics
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import harness
import work_replay
from corpora import Record
from work_replay import Player

from cashew.paths import write_atomically
from cashew.text.display import count_tokens

JUDGING = """Below are lessons from a software project, and texts that were shown to a coding agent.
A text conveys a lesson if an agent that read only this text would know what to do, so that the lesson need not be
learned again. Being on the same subject is not enough. For each lesson, list every text that conveys it.
Answer with JSON only, with a key for every lesson: {"L0": ["T3", "T41"], "L1": []}
"""


@dataclass(frozen=True)
class Repeat:
    lesson: int
    sessions_before: int  # in how many earlier sessions the lesson had come up
    given: list[str]  # the entries that the model had been given by then, in that session


def entries_of(text: str) -> list[str]:
    """The list items of a block, without the details in brackets that end them."""
    items = re.findall(r"^- (.*(?:\n  .*)*)", text, re.M) or [text]
    return [re.sub(r" \([^()]*\bid \w+[^()]*\)$", "", " ".join(item.split())) for item in items]


def repeats_of(work: Path, project: str, lessons: list[Record], given: list[Record]) -> Iterator[Repeat]:
    sessions = work_replay.recorded_sessions(work / "projects" / project)
    order = {session.id: number for number, session in enumerate(sessions)}
    places = {(s.id, entry.get("uuid")): place for s in sessions for place, entry in enumerate(s.entries)}
    for number, lesson in enumerate(lessons):
        came_up = {order[moment["session"]] for moment in (lesson["first"], *lesson["repeats"])}
        for repeat in lesson["repeats"]:
            session, place = repeat["session"], places[repeat["session"], repeat["uuid"]]
            texts = [row["text"] for row in given if row["session"] == session and row["place"] < place]
            before = sum(other < order[session] for other in came_up)
            yield Repeat(number, before, [entry for text in texts for entry in entries_of(text)])


def load(work: Path, out: Path, project: str) -> tuple[list[Record], list[Repeat], list[str]]:
    """A project's lessons, their repeats, and the distinct entries that must be judged."""
    labels = work / "repeats" / f"{project}.json"
    lessons = json.loads(labels.read_text("utf-8")) if labels.exists() else []
    repeats = list(repeats_of(work, project, lessons, read_given(out, project)))
    return lessons, repeats, list(dict.fromkeys(entry for repeat in repeats for entry in repeat.given))


def read_given(out: Path, project: str) -> list[Record]:
    return [json.loads(line) for line in (out / f"{project}.given.jsonl").read_bytes().splitlines()]


def answer_to(prompt: str, folder: Path, number: int) -> Path:
    """Put a prompt where a model finds it, and wait for the file with its answer."""
    answer = folder / f"{number}.answer.json"
    write_atomically(folder / f"{number}.prompt.txt", prompt + "\n")
    while not (answer.exists() and answer.read_text("utf-8").rstrip().endswith("}")):
        time.sleep(0.5)
    return answer


class LearningPass:
    """Hands the product's own prompts to a model through files."""

    def __init__(self, folder: Path, every: int) -> None:
        self._folder, self._every = folder, every
        self.calls = self.tokens = self.sessions = 0

    def __call__(self, player: Player, captured: int) -> None:
        if not self._every or captured % self._every:
            return
        self._folder.mkdir(exist_ok=True)
        while prompt := json.loads(player.cashew("lessons", "learn", "--prepare-only", "--json"))["prompt"]:
            self.calls += 1
            answer = answer_to(prompt, self._folder, self.calls)
            self.tokens += count_tokens(prompt + answer.read_text("utf-8"))
            self.sessions += json.loads(player.cashew("lessons", "learn", "--ingest", answer, "--json"))[
                "sessions_read"
            ]


def play(options: argparse.Namespace, project: str) -> None:
    learning = LearningPass(options.out / project, options.learn_every)
    player = work_replay.play_project(options.work / "projects" / project, options.bin, learning)
    (options.out / f"{project}.lessons.json").write_text(player.lessons, "utf-8")
    if learning.sessions:
        (options.out / project / "done").touch()
        print(f"{project}: {learning.calls} calls, {learning.tokens / learning.sessions:,.0f} tokens a session")
    lines = "".join(json.dumps(row) + "\n" for row in player.given)
    (options.out / f"{project}.given.jsonl").write_text(lines, "utf-8")
    for moment, timing in player.timings.items():
        spoke = sum(row["moment"] == moment for row in player.given)
        print(f"{project}, {moment}: spoke {spoke} times in {len(timing.seconds)}; {timing}")
    lessons, _, entries = load(options.work, options.out, project)
    if lessons:
        questions = [f"L{n}: {lesson['lesson']}" for n, lesson in enumerate(lessons)]
        questions += ["", *(f"T{n}: {entry}" for n, entry in enumerate(entries))]
        (options.out / f"{project}.judge.md").write_text("\n".join([JUDGING, *questions]) + "\n", "utf-8")


def shares(repeats: list[Repeat], conveying: dict[int, set[str]], least_before: int) -> list[float]:
    """For each lesson, the share of its repeats that were spared."""
    spared: dict[int, list[bool]] = {}
    for repeat in repeats:
        if repeat.sessions_before >= least_before:
            spared.setdefault(repeat.lesson, []).append(not conveying[repeat.lesson].isdisjoint(repeat.given))
    return [statistics.mean(outcomes) for outcomes in spared.values()]


def score(options: argparse.Namespace, projects: list[str]) -> None:
    print(f"{'':20}{'spared':>16}{'after two sessions':>24}{'median characters':>20}")
    pooled: dict[int, list[float]] = {0: [], 2: []}
    for project in projects:
        lessons, repeats, entries = load(options.work, options.out, project)
        sizes = {session.id: 0 for session in work_replay.recorded_sessions(options.work / "projects" / project)}
        for row in read_given(options.out, project):
            sizes[row["session"]] += len(row["text"])
        cells = ["-", "-"]
        if lessons:
            verdicts = json.loads((options.out / f"{project}.verdicts.json").read_text("utf-8"))
            conveying = {n: {entries[int(key[1:])] for key in verdicts[f"L{n}"]} for n in range(len(lessons))}
            found = {least: shares(repeats, conveying, least) for least in pooled}
            pooled = {least: pooled[least] + found[least] for least in pooled}
            cells = [described(values) for values in found.values()]
        print(f"{project:20}{cells[0]:>16}{cells[1]:>24}{statistics.median(sizes.values()):>20,.0f}")
    print(f"{'all':20}{described(pooled[0]):>16}{described(pooled[2]):>24}")
    print("In brackets, the number of lessons. Repeats and verdicts are model-labelled.")


def described(values: list[float]) -> str:
    return f"{statistics.mean(values):.2f} ({len(values)})" if values else "-"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("step", choices=["play", "score"])
    parser.add_argument("work", type=Path, help="holds projects/NAME/*.jsonl and repeats/NAME.json")
    parser.add_argument("out", type=Path, help="the folder for what was given, and for the judge's files")
    parser.add_argument("--bin", type=Path, default=harness.BIN, help="the bin folder of the install to measure")
    parser.add_argument("--project", action="append", help="only this project; may be repeated")
    parser.add_argument("--learn-every", type=int, default=0, metavar="N", help="sessions between learning passes")
    options = parser.parse_args()
    options.work, options.out, options.bin = (path.resolve() for path in (options.work, options.out, options.bin))
    known = sorted(folder.name for folder in options.work.glob("projects/*"))
    if not known or not set(options.project or []) <= set(known):
        parser.error(f"Choose among the projects in {options.work}/projects: {', '.join(known) or 'it has none'}.")
    options.out.mkdir(parents=True, exist_ok=True)
    if options.step == "score":
        score(options, options.project or known)
        return
    for project in options.project or known:
        play(options, project)


if __name__ == "__main__":
    main()
