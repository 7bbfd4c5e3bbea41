"""The labelled sets that the benchmarks share, each built into a brain through the public API."""

import json
import os
import random
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import synthetic

from cashew import Brain, Memory, Settings
from cashew.ingest.messages import ROLES, Role

DATA = Path(__file__).parent / "data"
TRAIN = DATA / "train"
PROMPTS = DATA / "prompts.json"
OWN_SETS = ("group-chat", "tech-notes", "team-facts")
CATEGORIES = {1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop"}


@dataclass(frozen=True)
class Question:
    text: str
    evidence: frozenset[str]  # refs, or for text without refs the text itself
    category: str


@dataclass(frozen=True)
class Corpus:
    name: str
    path: Path  # its brain
    questions: list[Question]


def found(hit: Memory) -> set[str]:
    return {hit.ref or "", hit.content}


def recall_of(question: Question, hits: Sequence[Memory]) -> float:
    return len(question.evidence & {key for hit in hits for key in found(hit)}) / len(question.evidence)


def open_brain(path: Path, settings: Settings | None = None, **options: Any) -> Brain:
    """With default settings, whatever the user's config says."""
    return Brain.open(path, settings=settings or Settings(), **options)


@contextmanager
def scratch(keep: Path | None = None) -> Iterator[Path]:
    """A folder for brains. One that is kept saves building them again."""
    with TemporaryDirectory() as folder:
        os.makedirs(keep or folder, exist_ok=True)
        yield (keep or Path(folder)).resolve()


def conversations(locomo: Path) -> list[Path]:
    exports = sorted(locomo.glob("*/conversations.json"))
    if not exports:
        raise SystemExit(f"{locomo} holds no */conversations.json. docs/benchmarks.md describes the layout.")
    return exports


def locomo_sets(locomo: Path, folder: Path, settings: Settings | None = None) -> list[Corpus]:
    sets = []
    for export in conversations(locomo):
        path = folder / f"locomo-{export.parent.name}.db"
        with open_brain(path, settings) as brain:
            brain.ingest(export, "claude_archive", llm=False)
        rows = json.loads(export.with_name("questions.json").read_text("utf-8"))
        questions = [
            Question(row["question"], frozenset(row["evidence"]), CATEGORIES[row["category"]]) for row in rows
        ]
        sets.append(Corpus(path.stem, path, questions))
    return sets


def own_set(name: str, folder: Path, settings: Settings | None = None) -> Corpus:
    """Sections open with `== date title`; `{key}` marks a line as evidence for the question with that key."""
    text, asked = (DATA / f"{name}.txt").read_text("utf-8").split("== questions\n")
    evidence: dict[str, set[str]] = {}
    chats = []
    with open_brain(folder / f"{name}.db", settings) as brain:
        for number, section in enumerate(text.split("== ")[1:]):
            heading, *lines = section.strip().split("\n")
            clean = [re.sub(r" \{.*?\}", "", line) for line in lines]
            for at, line in enumerate(lines):
                for key in re.findall(r"\{(.*?)\}", line):
                    evidence.setdefault(key, set()).add(f"{number}:{at}" if name == "group-chat" else clean[at])
            if name == "group-chat":
                messages = [
                    {"uuid": f"{number}:{at}", "sender": "assistant" if line.startswith("assistant:") else "human",
                     "text": re.sub("^(user|assistant): ", "", line), "created_at": f"{heading}:{at:02}"}
                    for at, line in enumerate(clean)
                ]  # fmt: skip
                chats.append({"uuid": str(number), "chat_messages": messages})
            elif name == "tech-notes":
                (folder / name).mkdir(exist_ok=True)
                (folder / name / f"{heading[11:]}.md").write_text(
                    f"---\ndate: {heading[:10]}\n---\n" + "\n\n".join(clean), "utf-8"
                )
            else:
                brain.extract("\n".join(f"- {line}" for line in clean), time=heading, llm=False)
        if chats:
            (folder / "group-chat.json").write_text(json.dumps(chats), "utf-8")
        if name != "team-facts":
            brain.ingest(folder / ("group-chat.json" if chats else name), llm=False)
    rows = (line.split(" | ") for line in asked.strip().split("\n"))
    return Corpus(
        name,
        brain.path,
        [Question(question, frozenset(evidence[key]), category) for key, category, question in rows],
    )


def prompt_set(
    folder: Path, locomo: Path | None, settings: Settings | None = None, *, filler: int = 0, path: Path = PROMPTS
) -> tuple[Corpus, list[str]]:
    """The on-topic prompts as a corpus, and the prompts that should inject nothing.

    With `locomo` they are among its turns, and with `filler` among so many invented statements.
    """
    cases = json.loads(path.read_text("utf-8"))
    texts = {memory["id"]: memory["text"] for memory in cases["memories"]}
    crowd = folder / f"crowd{'-locomo' * bool(locomo)}{filler or ''}.db"
    built = crowd.with_name(f"{path.stem}-{crowd.name}")
    if not built.exists():
        with open_brain(crowd, settings) as brain:
            for export in conversations(locomo) if locomo else []:
                brain.ingest(export, "claude_archive", llm=False)
            if filler and not brain.stats()["nodes"]:
                brain.extract("\n".join(f"- {text}" for text in synthetic.statements(filler)), llm=False)
        with open_brain(Path(shutil.copy(crowd, built)), settings) as brain:
            for text in texts.values():
                brain.remember(text)
    questions = [
        Question(row["prompt"], frozenset(texts[id_] for id_ in row["expect"]), "prompt")
        for row in cases["on_topic"]
    ]
    return Corpus(built.stem, built, questions), cases["off_topic"]


def sessions(path: Path) -> Iterator[list[tuple[Role, str, list[str]]]]:
    """Each message as its role, its text, and the sentences that should be kept.

    Lines are `role: text`, sessions are split by blank lines, and those sentences stand in ⟦ ⟧.
    """
    for session in path.read_text("utf-8").strip().split("\n\n"):
        lines = (line.replace("\\n", "\n").split(": ", 1) for line in session.split("\n"))
        yield [(ROLES[role], re.sub("[⟦⟧]", "", text), re.findall("⟦(.*?)⟧", text, re.S)) for role, text in lines]


def among(text: str, others: Sequence[str]) -> bool:
    return any(text in other or other in text for other in others)


def ticket_set(folder: Path) -> Corpus:
    """1,200 tickets that differ in little but their ids."""
    choose = random.Random(0)
    parts = (
        ("login", "export", "search", "billing", "upload", "sync"),
        ("fails", "is slow", "times out", "crashes"),
        ("on mobile", "after the upgrade", "for new users"),
    )
    tickets = {f"HERON-{4000 + n}": f"HERON-{4000 + n}: {' '.join(map(choose.choice, parts))}" for n in range(1200)}
    with open_brain(folder / "tickets.db") as brain:
        brain.extract("\n".join(f"- {text}" for text in tickets.values()), llm=False)
    forms = ("{}", "what is the status of {}?", "Who is working on {}", "{} keeps coming back, login fails")
    picked = enumerate(choose.sample(sorted(tickets), 40))
    return Corpus(
        "tickets",
        brain.path,
        [Question(forms[n % 4].format(id_), frozenset([tickets[id_]]), "id") for n, id_ in picked],
    )
