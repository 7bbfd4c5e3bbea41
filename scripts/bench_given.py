"""Would what the hooks gave have helped? It has a model judge samples of a replay by bench_spared.py.

python scripts/bench_given.py ask WORK_FOLDER OUT [--seed N]
python scripts/bench_given.py score WORK_FOLDER OUT

`ask` writes OUT/KIND.judge.md for recalled fixes, briefs, prompt injections and lessons. A model that sees only
that file answers in OUT/KIND.verdicts.json. `score` prints those, and counts the prompts that an import stores.
"""

import argparse
import json
import random
import re
import statistics
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import corpora
import work_replay
from bench_spared import read_given
from corpora import Record
from work_replay import Recorded

from cashew.text.display import one_line

SAMPLE = {"fixes": 50, "briefs": 30, "prompts": 50, "lessons": 60}
ASKING = {
    "fixes": """Each case is a command that failed for a coding agent, and a note that it was then shown.
"helps": would the note help it to get past this very error?""",
    "briefs": """Each case is a shortened coding session, and the card about it that opened a later session.
"sound": is nothing on the card false or garbled, as far as the session shows?
"enough": could another agent tell from the card what the goal was and where the work stood, and carry on?""",
    "prompts": """Each case is a prompt to a coding agent, the prompt before it, and a note that came with it.
"helps": would the note help the agent to do what this prompt asks, or to do it as the user wants?""",
    "lessons": """Each case is a lesson for a coding agent, and the messages or failures that it came from.
"good": is it clear, true to that evidence, and of use beyond the one task?""",
}
FORM = 'Answer with JSON only, with a key for every case, as in {"1": {"NAME": true}, "2": {"NAME": false}}.'


def ends(text: object, chars: int) -> str:
    line = one_line(str(text))
    return line if len(line) <= chars else f"{line[: chars // 2]} […] {line[-chars // 2 :]}"


def told(entries: list[Record], chars: int = 300) -> list[str]:
    """A line for each message, command, changed file and failure."""
    lines = []
    for entry in entries:
        payload, content = entry.get("payload", {}), (entry.get("message") or {}).get("content")
        if prompt := corpora.prompt_of(entry) or (payload.get("type") == "user_message" and payload["message"]):
            lines.append(f"USER: {ends(prompt, 2 * chars)}")
        elif payload.get("type") == "agent_message" or payload.get("name") == "exec_command":
            lines.append(f"AGENT: {ends(payload.get('message') or payload['arguments'], 2 * chars)}")
        for block in content if isinstance(content, list) else []:
            given = block.get("input", {})
            if block.get("type") == "text" and entry["type"] == "assistant":
                lines.append(f"AGENT: {ends(block['text'], 3 * chars)}")
            elif block.get("name") in ("Bash", "Edit", "Write", "TodoWrite", "TaskCreate", "TaskUpdate"):
                lines.append(
                    f"{block['name']}: {ends(given.get('command') or given.get('file_path') or given, chars)}"
                )
            elif block.get("is_error"):
                lines.append(f"FAILED: {ends(block['content'], chars // 2)}")
    return lines


def _shortened(session: Recorded) -> str:
    lines = told(session.entries, 240)
    middle = [line[:170] for line in lines[3:-14] if line.startswith("USER") or "git commit" in line][-16:]
    return "\n".join([*lines[:3], *middle, "[…]", *lines[3:][-14:]])


def cases(work: Path, out: Path, project: str) -> Iterator[tuple[str, str]]:
    sessions = {session.id: session for session in work_replay.recorded_sessions(work / "projects" / project)}
    for row in read_given(out, project):
        text, entries = row["text"], sessions[row["session"]].entries
        if row["moment"].startswith("PostToolUse"):
            yield (
                "fixes",
                f"COMMAND: {ends(row['about']['command'], 400)}\nOUTPUT: {ends(row['error'], 1200)}\n{text}",
            )
        elif row["moment"] == "UserPromptSubmit":
            before = [line for line in told(entries[: row["place"]]) if line.startswith("USER")][-1:]
            yield "prompts", f"BEFORE: {''.join(before) or 'none'}\nPROMPT: {ends(row['about'], 1200)}\n{text}"
        elif card := re.search(r"^- The last session ended.*session ([\w-]+)\)(?:\n  .*)*", text, re.M):
            about = next(session for id_, session in sessions.items() if id_.startswith(card[1]))
            yield "briefs", f"SESSION:\n{_shortened(about)}\nCARD:\n{card[0]}"
    for lesson in json.loads((out / f"{project}.lessons.json").read_text("utf-8") or "{}").get("lessons", []):
        evidence = "".join(f"\nEVIDENCE: {ends(row['content'], 1500)}" for row in lesson["evidence"][:3])
        yield "lessons", f"LESSON: {lesson['content']}{evidence}"


def prompts_stored(work: Path, projects: list[str]) -> str:
    typed = stored = 0
    reasons: Counter[str] = Counter()
    with corpora.scratch() as folder:
        for project in projects:
            with corpora.open_brain(folder / f"{project}.db", embeddings=False) as brain:
                reasons += brain.ingest(work / "projects" / project, llm=False).lines_left_out
                refs = {s["ref"] for record in brain.export() for s in record.get("sources", [])}
            sessions = work_replay.recorded_sessions(work / "projects" / project)
            own = {e["uuid"]: corpora.prompt_of(e) for s in sessions for e in s.entries if "uuid" in e}
            human = [
                id_
                for id_, text in own.items()
                if text and not re.match(r"<(?!command-)|\[Request int|This session is", text)
            ]
            typed, stored = typed + len(human), stored + len(refs.intersection(human))
    return f"Stored {stored:,} of {typed:,} prompts typed in Claude Code. Lines left out: {dict(reasons)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("step", choices=["ask", "score"])
    parser.add_argument("work", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--seed", type=int, default=0, help="chooses the samples")
    options = parser.parse_args()
    projects = sorted(path.name.removesuffix(".given.jsonl") for path in options.out.glob("*.given.jsonl"))
    found = [case for project in projects for case in cases(options.work, options.out, project)]
    for kind, size in SAMPLE.items():
        own, verdicts = [text for name, text in found if name == kind], options.out / f"{kind}.verdicts.json"
        if options.step == "ask":
            sample = random.Random(options.seed).sample(own, min(size, len(own)))
            sections = [ASKING[kind], FORM, *(f"## {n}\n{text}" for n, text in enumerate(sample, 1))]
            (options.out / f"{kind}.judge.md").write_text("\n\n".join(sections) + "\n", "utf-8")
        elif verdicts.exists():
            rows = list(json.loads(verdicts.read_text("utf-8")).values())
            shares = ", ".join(f"{name} {statistics.mean(row[name] for row in rows):.2f}" for name in rows[0])
            print(f"{kind}: {len(own)} in all; of a sample of {len(rows)}, {shares} (model-labelled)")
    if options.step == "score":
        print(prompts_stored(options.work, projects))


if __name__ == "__main__":
    main()
