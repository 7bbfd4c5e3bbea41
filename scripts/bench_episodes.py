"""Importing recorded sessions and finding them again, beside a bare FTS5 index in the same run.

python scripts/bench_episodes.py SESSIONS_FOLDER [--keep FOLDER] [--import-only]
"""

import argparse
import json
import shutil
import sqlite3
import statistics
import sys
from collections.abc import Sequence
from pathlib import Path

import corpora
import harness
from harness import CASHEW, HOOK, Timing

from cashew import View
from cashew.english.past import past_question
from cashew.records import utc_now
from cashew.text.words import content_words

RUNS = 3
BASELINE = """
import glob, json, sqlite3, sys
db = sqlite3.connect(sys.argv[2])
db.execute("CREATE VIRTUAL TABLE texts USING fts5(text, session UNINDEXED, tokenize='porter unicode61')")
for path in glob.glob(sys.argv[1] + "/*/*.jsonl"):
    for entry in map(json.loads, open(path, encoding="utf-8")):
        if content := entry.get("message", {}).get("content"):
            parts = [content] if isinstance(content, str) else (
                str(block.get("text") or block.get("input") or block.get("content") or "") for block in content
            )
            db.execute("INSERT INTO texts VALUES (?, ?)", (" ".join(parts), entry["sessionId"]))
db.commit()
"""


def importing(projects: Path, folder: Path, *, embed: bool) -> None:
    ours, bare = Timing(), Timing()
    for _ in range(RUNS):
        for name in ("sessions.db", "bare.db"):
            (folder / name).unlink(missing_ok=True)
        bare.run([sys.executable, "-c", BASELINE, projects, folder / "bare.db"])
        ours.run([CASHEW, "--db", folder / "sessions.db", "ingest", projects, "--defer"])
    print(
        f"ingest --defer: {ours.median:.1f} s, {ours.median / bare.median:.1f} times the bare index "
        f"({bare.median:.2f} s)"
    )
    if not embed:
        return
    vectors = Timing().run([CASHEW, "--db", folder / "sessions.db", "embed"])
    size = (folder / "sessions.db").stat().st_size / 1e6
    print(f"With all vectors: {ours.median + vectors.median:.0f} s and {size:.1f} MB", flush=True)


def _turn(number: int, output_chars: int) -> str:
    call = {"type": "tool_use", "id": f"t{number}", "name": "Bash", "input": {"command": f"cat part{number}"}}
    result = {
        "type": "tool_result",
        "tool_use_id": f"t{number}",
        "content": "a line of output\n" * (output_chars // 17),
    }
    contents = [f"Look at part {number} of the report.", [call], [result], f"Part {number} has no mistakes."]
    return "".join(
        json.dumps(
            {
                "type": role,
                "uuid": str(4 * number + at),
                "parentUuid": str(4 * number + at - 1),
                "message": {"content": content},
            }
        )
        + "\n"
        for at, (role, content) in enumerate(zip(["user", "assistant"] * 2, contents, strict=True))
    )


def one_more_turn(folder: Path) -> None:
    for turns in (2, 1000):
        path, timing = folder / f"turns-{turns}.jsonl", Timing()
        path.write_text("".join(_turn(number, 50_000) for number in range(turns)))
        event = json.dumps({"hook_event_name": "Stop", "transcript_path": str(path), "cwd": str(folder)})
        for number in range(turns, turns + RUNS + 1):
            with path.open("a") as file:
                file.write(_turn(number, 1000))
            timing.run(["sh", "-c", '"$0" capture && "$1" capture', HOOK, CASHEW], event, CASHEW_NO_DAEMON="1")
        print(f"One more turn on {path.stat().st_size / 1e6:.1f} MB: {statistics.median(timing.seconds[1:]):.2f} s")


def _rates(ranks: Sequence[int]) -> str:
    return (
        f"first {statistics.mean(r < 1 for r in ranks):.2f}, top five {statistics.mean(r < 5 for r in ranks):.2f}"
    )


def _rank(sessions: Sequence[str], right: Sequence[str]) -> int:
    ordered = list(dict.fromkeys(session[:8] for session in sessions))
    return next((at for at, session in enumerate(ordered) if session in right), len(ordered) + 100)


def finding(source: Path, folder: Path) -> None:
    questions, bare = corpora.session_questions(), sqlite3.connect(folder / "bare.db")
    ours, keywords, injected = [], [], []
    with corpora.open_brain(folder / "sessions.db") as brain:
        projects = {project.name: project.id for project in brain.projects.all()}
        for row in questions:
            view = View(project=projects[row["project"]])
            own = {path.stem for path in (source / "projects" / row["project"]).iterdir()}
            hits = brain.recall(row["question"], 50, view=view.within(("episode",)))
            ours.append(_rank([hit.session or "" for hit in hits], row["sessions"]))
            words = " OR ".join(f'"{word}"' for word in content_words(row["question"]))
            found = bare.execute("SELECT session FROM texts(?) ORDER BY rank", (words,))
            keywords.append(_rank([session for (session,) in found if session in own], row["sessions"]))
            injected.append(any(id_ in brain.leads(row["question"], view)[1] for id_ in row["sessions"]))
    for name, own_words in (
        ("All", (True, False)),
        ("In the session's words", (True,)),
        ("In other words", (False,)),
    ):
        chosen = [at for at, row in enumerate(questions) if row["own_words"] in own_words]
        print(
            f"{name} ({len(chosen)}): {_rates([ours[at] for at in chosen])}; BM25 "
            f"{_rates([keywords[at] for at in chosen])}"
        )
    prompts = [p for transcripts in corpora.projects(source).values() for each in transcripts for p in each.prompts]
    asking, asked = (
        [bool(past_question(text, utc_now())) for text in texts]
        for texts in (prompts, [row["question"] for row in questions])
    )
    print(f"The hook names the right session for {statistics.mean(injected):.2f} of the questions.")
    print(
        f"Taken to be about the past: {statistics.mean(asked):.2f} of them, {statistics.mean(asking):.3f} of "
        "real prompts."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="holds projects/NAME/*.jsonl, in Claude Code's format")
    parser.add_argument(
        "--keep", type=Path, help="a folder for the brain; if it has one, only the questions are asked"
    )
    parser.add_argument("--import-only", action="store_true", help="only time an import of Claude Code's sessions")
    options = parser.parse_args()
    with corpora.scratch(options.keep) as folder:
        harness.use_home(folder)
        if options.import_only:
            shutil.copytree(
                options.folder / "projects", folder / "logs", ignore=shutil.ignore_patterns("rollout-*")
            )
            importing(folder / "logs", folder, embed=False)
            return
        if not (folder / "sessions.db").exists():
            importing(options.folder.resolve() / "projects", folder, embed=True)
            one_more_turn(folder)
        finding(options.folder, folder)


if __name__ == "__main__":
    main()
