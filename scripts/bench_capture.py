"""What capture keeps as facts and rules, against model-labelled spans of recorded sessions.

python scripts/bench_capture.py SESSIONS_FOLDER
"""

import argparse
from pathlib import Path

import corpora
from corpora import Record, Transcript

from cashew import Brain
from cashew.capture import evidence
from cashew.ingest.messages import turns
from cashew.records import Message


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="holds projects/NAME/*.jsonl, in Claude Code's format")
    options = parser.parse_args()
    projects = corpora.projects(options.folder)
    with corpora.scratch() as folder:
        without_llm(projects, folder)
    for path in sorted(corpora.DATA.glob("requests*.txt")):
        requests(path)


if __name__ == "__main__":
    main()
