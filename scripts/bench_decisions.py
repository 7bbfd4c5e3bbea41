"""Does a bug report bring back the chat or the commit in which its fix was decided?

python scripts/bench_decisions.py DECISIONS_FOLDER OUT [--learn]

Chats and commits go into separate brains, each among all the decoys. Each report is put to the hook's code as the
first prompt of a session. OUT/judge.md then has each policy with the text that was given, for a model to judge.
With --learn the pass reads the chats first, through files as in bench_spared.py, in OUT/pass.
"""

import argparse
import json
import os
import random
import subprocess
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

import corpora
import harness
from bench_spared import answer_to
from corpora import Record

from cashew import Brain, View
from cashew.learn import passes

JUDGING = """Below are tasks, each with a policy and a text that was given to a coding agent. Say for each
whether the text holds the whole policy as the current one, so that an agent which read only the text could
implement every part. Answer with JSON only: {"task id": true or false}
"""
START = datetime.now(UTC) - timedelta(days=120)


def write_chat(folder: Path, repository: Path, chat: list[Record], day: float) -> str:
    """As a transcript of Claude Code. Returns its session's id."""
    session = str(uuid.UUID(int=random.Random(chat[0]["text"]).getrandbits(128), version=4))
    rows = [
        {"type": m["role"], "uuid": f"{session}-{at}", "parentUuid": f"{session}-{at - 1}" if at else None,
         "sessionId": session, "cwd": str(repository), "timestamp": (START + timedelta(day, 60 * at)).isoformat(),
         "message": {"role": m["role"], "content": [{"type": "text", "text": m["text"]}]}}
        for at, m in enumerate(chat)
    ]  # fmt: skip
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{session}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows), "utf-8")
    return session


def commit(repository: Path, file: str, message: str, day: float) -> None:
    (repository / file).parent.mkdir(parents=True, exist_ok=True)
    (repository / file).write_text(f"# {day}\n", "utf-8")
    author = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.invalid"]
    env = os.environ | dict.fromkeys(
        ["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"], (START + timedelta(day)).isoformat()
    )
    subprocess.run(["git", "add", file], cwd=repository, check=True)
    subprocess.run(["git", *author, "commit", "-qm", message], cwd=repository, check=True, env=env)


def learn(brain: Brain, out: Path) -> None:
    out.mkdir(exist_ok=True)
    calls = 0
    while prompt := passes.prepare(brain.writer(), passes.unread(brain.store, View())):
        calls += 1
        passes.take(brain.writer(), View(), json.loads(answer_to(prompt, out, calls).read_text("utf-8")))
    (out / "done").touch()


def given(
    form: str, tasks: list[Record], decoys: list[list[Record]], folder: Path, out: Path | None
) -> list[Record]:
    """For each task, what was given and whether that names the deciding chat or commit."""
    repository, logs, choose = folder / form, folder / f"{form}-logs", random.Random(0)
    is_new = not repository.exists()
    if is_new:
        harness.make_repository(repository)
    for chat in decoys:
        write_chat(logs, repository, chat, choose.uniform(0, 110))
    marks = {}
    for task in tasks:
        day = choose.uniform(0, 70)
        for later, chat in enumerate(task["chats"]):
            marks[task["id"]] = write_chat(logs, repository, chat, day + 30 * later)[:8]
        if task["commit"]:
            marks[task["id"]] = task["commit"]["subject"][:60]
        if task["commit"] and is_new:
            commit(repository, task["file"], "{subject}\n\n{body}".format(**task["commit"]), day)
            commit(repository, task["file"], f"refactor: simplify {task['file']}", day + 20)
    with corpora.open_brain(folder / f"{form}.db") as brain:
        brain.ingest(logs, "claude_code", llm=False)
        brain.ingest(repository, "git", llm=False)
        if out:
            learn(brain, out)
        texts = [brain.leads(task["report"], View(project=str(repository)))[1] for task in tasks]
    return [t | {"given": text, "found": marks[t["id"]] in text} for t, text in zip(tasks, texts, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("decisions", type=Path, help="holds tasks.json and decoys.json")
    parser.add_argument("out", type=Path)
    parser.add_argument("--learn", action="store_true", help="run the learning pass on the chats")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the brains")
    options = parser.parse_args()
    tasks, decoys = (json.loads((options.decisions / f"{name}.json").read_bytes()) for name in ("tasks", "decoys"))
    options.out.mkdir(parents=True, exist_ok=True)
    sections = [JUDGING]
    with corpora.scratch(options.keep) as folder:
        for form in ("commit", "chats"):
            answers = options.out / "pass" if options.learn and form == "chats" else None
            rows = given(form, [task for task in tasks if task[form]], decoys, folder, answers)
            print(f"{form}: given for {sum(row['found'] for row in rows)} of {len(rows)} tasks")
            sections += [f"## {row['id']}\nPOLICY: {row['policy']}\nTEXT: {row['given']}\n" for row in rows]
    (options.out / "judge.md").write_text("\n".join(sections), "utf-8")


if __name__ == "__main__":
    main()
