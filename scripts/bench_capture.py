"""What capture keeps as facts and rules, against model-labelled spans of recorded sessions.

python scripts/bench_capture.py SESSIONS_FOLDER [--prepare FOLDER | --answers FOLDER]

`--prepare` writes the end-of-session prompts of 30 sessions. Once a model has put an ID.json beside each ID.txt,
`--answers` stores those and measures them.
"""

import argparse
import json
import random
from collections.abc import Sequence
from pathlib import Path

import corpora
from corpora import Label, Record, Transcript

from cashew import Brain
from cashew.capture import evidence
from cashew.ingest.messages import turns
from cashew.records import Message

SUMMARISED = 30


def share(part: int, whole: int) -> str:
    return f"{part / whole:.2f} ({part} of {whole})" if whole else "-"


def requests_kept(path: Path) -> tuple[list[bool], list[bool]]:
    """Whether each request to remember is kept, and whether anything is kept of each other prompt."""
    asked, others = [], []
    for key, _, text in (line.partition(" | ") for line in path.read_text("utf-8").strip().split("\n")):
        messages = [Message("1", "user", text.replace("\\n", "\n"), None)]
        kept = evidence.statements(messages, turns(messages), imported=False)
        if key == "-":
            others.append(bool(kept))
        else:
            asked.append(any(key.lower() in draft.text.lower() for draft in kept))
    return asked, others


def requests(path: Path) -> None:
    asked, others = requests_kept(path)
    print(
        f"{path.name}: requests kept {share(sum(asked), len(asked))}; other prompts kept "
        f"{share(sum(others), len(others))}"
    )


def statements_of(brain: Brain) -> list[Record]:
    return [row for row in brain.export() if row["kind"] == "memory" and row["layer"] != "episode"]


def without_llm(projects: dict[str, list[Transcript]], folder: Path) -> None:
    """The assistant's lessons have no labels, so they are only counted."""
    for project, transcripts in projects.items():
        labels = corpora.labels_of(project, transcripts) or []
        with corpora.open_brain(folder / f"{project}.db", embeddings=False) as brain:
            for transcript in transcripts:
                brain.capture(transcript.path, None)
            kept = statements_of(brain)
        verdicts = corpora.verdicts(kept, transcripts, labels)
        for memory in kept:
            print(f"  {verdicts[memory['id']]} {memory['layer']}: {' '.join(memory['content'].split())[:300]}")
        right, wrong, other = (list(verdicts.values()).count(name) for name in ("right", "wrong", "unlabelled"))
        found = sum(any(map(label.matches, kept)) for label in labels)
        print(
            f"{project}: precision {share(right, right + wrong)}, recall {share(found, len(labels))}; "
            f"{other} lessons"
        )


def _cites(brain: Brain, memory: Record, labels: Sequence[Label]) -> list[Label]:
    """An LLM rewords, so its statement counts for the labels of the messages that it derives from."""
    origins = {n.memory.ref for n in brain.show(memory["id"]).neighbours if n.kind == "derived"} | {memory["ref"]}
    return [label for label in labels if label.ref in origins]


def with_llm(projects: dict[str, list[Transcript]], folder: Path, prompts: Path, *, prepare: bool) -> None:
    long_enough = [(name, each) for name, own in projects.items() for each in own if len(each.prompts) > 3]
    chosen = random.Random(0).sample(long_enough, min(SUMMARISED, len(long_enough)))
    labels = [label for name, each in chosen for label in corpora.labels_of(name, [each]) or []]
    prompts.mkdir(exist_ok=True)
    with corpora.open_brain(folder / "llm.db", embeddings=False) as brain:
        for _, transcript in chosen:
            brain.capture(transcript.path, None)
            file = prompts / transcript.path.name
            if prepare:
                file.with_suffix(".txt").write_text(brain.session_prompt(file.stem), "utf-8")
            else:
                brain.summarise(file.stem, json.loads(file.with_suffix(".json").read_text("utf-8")))
        kept = [] if prepare else [(memory, _cites(brain, memory, labels)) for memory in statements_of(brain)]
    for memory, cited in kept:
        print(f"  {'right' if cited else 'wrong'} {memory['type']}: {memory['content']}")
    if not prepare:
        right, found = sum(bool(cited) for _, cited in kept), {label for _, cited in kept for label in cited}
        print(f"With an LLM: precision {share(right, len(kept))}, recall {share(len(found), len(labels))}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="holds projects/NAME/*.jsonl, in Claude Code's format")
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--prepare", type=Path, metavar="FOLDER")
    choice.add_argument("--answers", type=Path, metavar="FOLDER")
    options = parser.parse_args()
    projects = corpora.projects(options.folder)
    with corpora.scratch() as folder:
        if options.prepare or options.answers:
            with_llm(projects, folder, options.prepare or options.answers, prepare=bool(options.prepare))
            return
        without_llm(projects, folder)
    for path in sorted(corpora.DATA.glob("requests*.txt")):
        requests(path)


if __name__ == "__main__":
    main()
