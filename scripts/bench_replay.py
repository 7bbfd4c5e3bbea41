"""Recorded sessions through the real hook and capture: what is kept, what is injected, and how often.

python scripts/bench_replay.py SESSIONS_FOLDER [--bin FOLDER] [--project NAME] [--sessions N] [--out FILE]

Each project gets a scratch home, a git repository and a warm daemon. Its sessions run in the order in which they
began, with their times shifted so that the last has just ended. The clock is not faked, so to the product a
project's early sessions are already old when the next one opens.
"""

import argparse
import json
import os
import re
import sys
import textwrap
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import chdir
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path

import corpora
import harness
from corpora import Label, Record, Transcript
from harness import Timing

LAYERS = ("rule", "fact", "episode")
BARE_EVERY = 4  # bare Python is timed beside one prompt in so many


@dataclass
class Replay:
    """One project's sessions, and what came of them."""

    project: str
    transcripts: list[Transcript]
    briefs: list[Record] = field(default_factory=list)  # one a session, with empty text if there was none
    prompts: list[Record] = field(default_factory=list)  # likewise, one a prompt
    memories: list[Record] = field(default_factory=list)
    labels: list[Label] | None = None
    hook_log: list[str] = field(default_factory=list)
    hook: Timing = field(default_factory=Timing)
    bare: Timing = field(default_factory=Timing)


def fire(programs: Path, command: str, event: Record, timing: Timing) -> str:
    """Run the hook, and return what it would put before the model."""
    output = timing.run([programs / "cashew-hook", command], json.dumps(event)).output
    return str(json.loads(output)["hookSpecificOutput"]["additionalContext"]) if output.strip() else ""


def moved(entry: Record, repository: Path, shift: timedelta) -> Record:
    """The entry as if it had been written in the repository, so much later."""
    copy = dict(entry)
    if "cwd" in entry:
        copy["cwd"] = str(repository)
    if "timestamp" in entry:
        copy["timestamp"] = (datetime.fromisoformat(entry["timestamp"]) + shift).isoformat()
    return copy


def play_session(
    replay: Replay, transcript: Transcript, programs: Path, repository: Path, shift: timedelta
) -> None:
    session = transcript.path.stem
    copy = Path.home() / ".claude" / "projects" / re.sub(r"\W", "-", str(repository)) / transcript.path.name
    copy.parent.mkdir(parents=True, exist_ok=True)
    common = {"session_id": session, "transcript_path": str(copy), "cwd": str(repository)}
    event = {**common, "hook_event_name": "SessionStart", "source": "startup"}
    replay.briefs.append({"session": session, "text": fire(programs, "session-start", event, Timing())})
    # The copy grows a line at a time, so that a hook that reads it sees only what has been said so far.
    with copy.open("w", encoding="utf-8", buffering=1) as file:
        for entry in transcript.entries:
            if prompt := corpora.prompt_of(entry):
                if len(replay.prompts) % BARE_EVERY == 0:
                    replay.bare.run([programs / "python", "-c", "import json, socket"])
                event = {**common, "hook_event_name": "UserPromptSubmit", "prompt": prompt}
                text = fire(programs, "prompt", event, replay.hook)
                replay.prompts.append({"session": session, "ref": entry["uuid"], "prompt": prompt, "text": text})
            file.write(json.dumps(moved(entry, repository, shift)) + "\n")
    fire(programs, "capture", {**common, "hook_event_name": "SessionEnd", "reason": "other"}, Timing())
    Timing().run([programs / "cashew", "capture"])


def play_project(project: str, transcripts: list[Transcript], programs: Path) -> Replay:
    replay, cashew = Replay(project, transcripts), programs / "cashew"
    shift = datetime.now(UTC) - max(time for transcript in transcripts for time in transcript.times)
    with corpora.scratch() as home:
        harness.use_home(home)
        repository = harness.make_repository(home / "work" / project)
        with chdir(repository):
            Timing().run([cashew, "init"])
            with harness.daemon([cashew, "serve"]):
                for number, transcript in enumerate(transcripts, 1):
                    print(f"{project}: session {number} of {len(transcripts)}", file=sys.stderr)
                    play_session(replay, transcript, programs, repository, shift)
            Timing().run([cashew, "export", "--output", home / "export.jsonl"])
        with (home / "export.jsonl").open(encoding="utf-8") as lines:
            replay.memories = [record for record in map(json.loads, lines) if record["kind"] == "memory"]
        if (log := home / ".cashew" / "logs" / "hook.log").exists():
            replay.hook_log = log.read_text("utf-8").splitlines()
    return replay


def findings(replay: Replay) -> list[Record]:
    """What there is to read: kept facts and rules, labels that none of them matches, briefs and injections."""
    verdicts = corpora.verdicts(replay.memories, replay.transcripts, replay.labels)
    kept = [memory for memory in replay.memories if memory["id"] in verdicts]
    layers = {memory["id"]: corpora.layer_of(memory) for memory in replay.memories}
    rows: list[Record] = [
        {
            "kind": "kept",
            **{name: memory[name] for name in ("id", "ref", "type", "state")},
            "layer": layers[memory["id"]],
            "verdict": verdicts[memory["id"]],
            "text": memory["content"],
        }
        for memory in kept
    ]
    for label in replay.labels or []:
        if not any(label.matches(memory) for memory in kept):
            rows.append({"kind": "missed", "ref": label.ref, "label": label.kind, "text": label.text})
    for kind, replies in (("brief", replay.briefs), ("injection", replay.prompts)):
        for reply in replies:
            if reply["text"]:
                named = {layers[word] for word in re.findall(r"\w+", reply["text"]) if word in layers}
                rows.append({"kind": kind, **reply, "layers": sorted(named)})
    rows += [{"kind": "hook log", "text": line} for line in replay.hook_log]
    return [{"project": replay.project, **row} for row in rows]


def describe(row: Record) -> str:
    text = " ".join(row["text"].split())
    match row["kind"]:
        case "kept":
            return f"kept {row['layer']}, {row['verdict']}: {text}"
        case "missed":
            return f"missed {row['label']}: {text}"
        case "brief":
            return f"\nbrief of {row['session']}\n{textwrap.indent(row['text'], '    ')}"
        case "injection":
            return f"\nprompt: {' '.join(row['prompt'].split())[:400]}\n{textwrap.indent(row['text'], '    ')}"
    return f"{row['kind']}: {text}"


def share(part: int, whole: int) -> str:
    return f"{part / whole:.2f} ({part}/{whole})" if whole else "-"


def pooled(timings: Iterable[Timing]) -> str:
    seconds = [second for timing in timings for second in timing.seconds]
    return str(Timing(seconds)) if seconds else "-"


def rates(replays: Sequence[Replay], rows: Sequence[Record]) -> dict[str, object]:
    """One column of the table, for these projects together."""
    rows = [row for row in rows if any(row["project"] == replay.project for replay in replays)]
    kinds = Counter(row["kind"] for row in rows)
    verdicts = Counter(row["verdict"] for row in rows if row["kind"] == "kept")
    injected = Counter(layer for row in rows if row["kind"] == "injection" for layer in row["layers"])
    missed = Counter(row["label"] for row in rows if row["kind"] == "missed")
    labels = Counter(label.kind for replay in replays for label in replay.labels or [])
    kept = Counter(corpora.layer_of(memory) for replay in replays for memory in replay.memories)
    prompts = sum(len(replay.prompts) for replay in replays)
    return {
        "prompts with an injection": share(kinds["injection"], prompts),
        **{f"  that names any {layer}": share(injected[layer], prompts) for layer in LAYERS},
        "sessions with a brief": share(kinds["brief"], sum(len(replay.briefs) for replay in replays)),
        **{f"{layer}s kept": kept[layer] for layer in LAYERS},
        "unlabelled facts and rules": verdicts["unlabelled"],
        "precision": share(verdicts["right"], verdicts["right"] + verdicts["wrong"]),
        "recall": share(labels.total() - missed.total(), labels.total()),
        **{f"  of {kind} labels": share(labels[kind] - missed[kind], labels[kind]) for kind in corpora.LABEL_KINDS},
        "hook": pooled(replay.hook for replay in replays),
        "bare Python": pooled(replay.bare for replay in replays),
        "lines in hook.log": kinds["hook log"],
    }


def report(replays: Sequence[Replay], rows: Sequence[Record]) -> None:
    for replay in replays:
        print(f"=== {replay.project} ===")
        for row in rows:
            if row["project"] == replay.project:
                print(describe(row))
        print()
    columns = {replay.project: rates([replay], rows) for replay in replays} | {"all": rates(replays, rows)}
    print(f"{'=== rates ===':28}" + "".join(f"{name:>20}" for name in columns))
    for figure in columns["all"]:
        print(f"{figure:28}" + "".join(f"{column[figure]!s:>20}" for column in columns.values()))
    print("\nPrecision and recall are of facts and rules, against model-labelled spans of the user's messages.")
    print("What came from the assistant's messages, or from a project without labels, is unlabelled.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="holds projects/NAME/*.jsonl, in Claude Code's format")
    parser.add_argument("--bin", type=Path, default=harness.BIN, help="the bin folder of the install to measure")
    parser.add_argument("--project", action="append", help="only this project; may be repeated")
    parser.add_argument("--sessions", type=int, metavar="N", help="only the first N sessions of each project")
    parser.add_argument("--labels", type=Path, default=corpora.SESSION_LABELS, help="another file of labels")
    parser.add_argument("--out", type=Path, help="also write what was kept and injected here, as JSON Lines")
    options = parser.parse_args()
    programs, projects = options.bin.resolve(), corpora.projects(options.folder)
    for program in ("cashew", "cashew-hook", "python"):
        if not os.access(programs / program, os.X_OK):
            parser.error(
                f"{programs} has no {program}. Give --bin the bin folder of a virtual environment with Cashew."
            )
    if unknown := set(options.project or []) - projects.keys():
        parser.error(f"There is no project {', '.join(sorted(unknown))}. Choose from {', '.join(projects)}.")
    if options.sessions is not None and options.sessions < 1:
        parser.error(f"--sessions must be at least 1, not {options.sessions}.")
    if not options.labels.is_file():
        parser.error(f"There is no file {options.labels}. Give --labels one like {corpora.SESSION_LABELS.name}.")
    if options.out and (options.out.is_dir() or not os.access(options.out.parent, os.W_OK)):
        parser.error(f"{options.out} cannot be written. Give --out a file in a folder that exists.")
    replays = [
        play_project(project, transcripts[: options.sessions], programs)
        for project, transcripts in projects.items()
        if not options.project or project in options.project
    ]
    for replay in replays:
        replay.labels = corpora.labels_of(replay.project, replay.transcripts, options.labels)
    rows = [row for replay in replays for row in findings(replay)]
    if options.out:
        options.out.write_text("".join(json.dumps(row) + "\n" for row in rows), "utf-8")
    report(replays, rows)


if __name__ == "__main__":
    main()
