"""Exit 1 if recall, the gate or capture has fallen below its floor, on a quick slice of real data.

python scripts/check_floors.py DATA_FOLDER

The folder holds locomo/, beam/, sessions/ and cases/prompts.json. For whole sets, run bench_recall.py,
bench_capture.py and bench_episodes.py.
"""

import argparse
import statistics
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import bench_capture
import corpora
import harness
from corpora import Transcript

from cashew import View

# Each is a little under what is measured. Raise it when its figure rises.
FLOORS = {
    "LoCoMo recall@10": 0.83,
    "BEAM recall@10": 0.44,
    "gate hit rate": 0.78,
    "gate quiet rate": 0.94,
    "gate quiet rate on long prompts": 0.90,
    "capture precision": 0.7,
    "captured memories that are right": 10,
    "explicit requests kept": 0.98,
    "right session in the top five": 0.73,
}

PROMPT_STEP = 16  # every sixteenth prompt is put to the gate
LONG_PROMPT = 300
SMALL_PROJECT = "twat-search"

Projects = dict[str, list[Transcript]]


def mean(values: Iterable[float]) -> float:
    """Zero if there are none, so that a figure with nothing behind it misses its floor."""
    return statistics.fmean(list(values) or [0])


def recall_at_10(source: Path, folder: Path) -> float:
    """On the shortest chat."""
    export = min(corpora.conversations(source), key=lambda path: path.stat().st_size)
    corpus = corpora.chat_set(source.name, export, folder)
    with corpora.open_brain(corpus.path) as brain:
        return mean(corpora.recall_of(question, brain.recall(question.text, 10)) for question in corpus.questions)


def gate(cases: Path, projects: Projects, folder: Path) -> dict[str, float]:
    """The cases' memories are invented, so no real prompt should bring one up."""
    corpus, _ = corpora.prompt_set(folder, None, path=cases)
    prompts = [prompt for transcripts in projects.values() for each in transcripts for prompt in each.prompts]
    with corpora.open_brain(corpus.path) as brain:
        hits = [
            corpora.recall_of(question, brain.leads(question.text, View())[0]) > 0 for question in corpus.questions
        ]
        quiet = {prompt: not brain.leads(prompt, View())[0] for prompt in prompts[::PROMPT_STEP]}
    return {
        "gate hit rate": mean(hits),
        "gate quiet rate": mean(quiet.values()),
        "gate quiet rate on long prompts": mean(quiet[prompt] for prompt in quiet if len(prompt) >= LONG_PROMPT),
    }


def capture(projects: Projects, folder: Path) -> dict[str, float]:
    counts: Counter[str] = Counter()
    for project, transcripts in projects.items():
        repository = harness.make_repository(folder / "work" / project)
        with corpora.open_brain(folder / f"sessions-{project}.db", embeddings=False) as brain:
            for transcript in transcripts:
                brain.capture(transcript.path, str(repository))
            memories = [record for record in brain.export() if record["kind"] == "memory"]
        counts.update(corpora.verdicts(memories, transcripts, corpora.labels_of(project, transcripts)).values())
    return {
        "capture precision": counts["right"] / max(counts["right"] + counts["wrong"], 1),
        "captured memories that are right": counts["right"],
    }


def right_session(source: Path, folder: Path) -> float:
    """Among the first five sessions that a question about one small project brings up."""
    if not (source / "projects" / SMALL_PROJECT).is_dir():
        return 0
    found = []
    with corpora.open_brain(folder / "episodes.db") as brain:
        brain.ingest(source / "projects" / SMALL_PROJECT, "claude_code", llm=False)
        for row in corpora.session_questions():
            if row["project"] == SMALL_PROJECT:
                hits = brain.recall(row["question"], 50, view=View(layers=("episode",)))
                sessions = list(dict.fromkeys((hit.session or "")[:8] for hit in hits))
                found.append(bool(set(sessions[:5]) & set(row["sessions"])))
    return mean(found)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data.resolve()
    for part in ("locomo", "beam", "sessions", "cases/prompts.json"):
        if not (data / part).exists():
            parser.error(f"{data} has no {part}. Name the folder that holds the evaluation data.")
    projects = corpora.projects(data / "sessions")
    with corpora.scratch() as folder:
        harness.use_home(folder)
        figures = {
            "LoCoMo recall@10": recall_at_10(data / "locomo", folder),
            "BEAM recall@10": recall_at_10(data / "beam", folder),
            **gate(data / "cases" / "prompts.json", projects, folder),
            **capture(projects, folder),
            "explicit requests kept": mean(bench_capture.requests_kept(corpora.DATA / "requests.txt")[0]),
            "right session in the top five": right_session(data / "sessions", folder),
        }
    print(f"{'':34}{'measured':>10}{'floor':>8}")
    for name, floor in FLOORS.items():
        print(f"{name:34}{round(figures[name], 3):10g}{floor:8g}")
    missed = [
        f"{name} is {round(figures[name], 3):g}, below its floor of {floor:g}."
        for name, floor in FLOORS.items()
        if figures[name] < floor
    ]
    if missed:
        raise SystemExit("\n".join([*missed, "The bench_*.py scripts show more of what changed."]))


if __name__ == "__main__":
    main()
