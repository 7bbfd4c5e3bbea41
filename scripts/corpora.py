"""The labelled sets that the benchmarks share, each built into a brain through the public API."""

import json
import os
import random
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import synthetic

from cashew import Brain, Memory, Settings, View
from cashew.records import LIVE

DATA = Path(__file__).parent / "data"
TRAIN = DATA / "train"
PROMPTS = DATA / "prompts.json"
SESSION_LABELS = DATA / "session-labels.json"
LABEL_KINDS = ("rule", "fact", "request", "accepted")  # the last is for words that accept a proposal
OWN_SETS = ("group-chat", "tech-notes", "team-facts")
CATEGORIES = {1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop"}

Record = dict[str, Any]  # a line of a transcript or of an export


@dataclass(frozen=True)
class Question:
    text: str
    evidence: frozenset[str]  # refs, or for text without refs the text itself
    category: str
    stale: frozenset[str] = frozenset()  # refs of messages with a value that has changed since
    sessions: frozenset[str] = frozenset()  # if it asks for a session, the first 8 characters of the right ids
    view: View = LIVE


@dataclass(frozen=True)
class Corpus:
    name: str
    path: Path  # its brain
    questions: list[Question]


def found(hit: Memory) -> set[str]:
    return {hit.ref or "", (hit.ref or "")[:8], hit.content}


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


def conversations(source: Path) -> list[Path]:
    exports = sorted(source.glob("*/conversations.json"))
    if not exports:
        raise SystemExit(f"{source} holds no */conversations.json. docs/benchmarks.md describes the layout.")
    return exports


def chat_set(name: str, export: Path, folder: Path, settings: Settings | None = None) -> Corpus:
    """A claude.ai export with a questions.json beside it. LoCoMo numbers its categories, and BEAM names them."""
    path = folder / f"{name}-{export.parent.name}.db"
    with open_brain(path, settings) as brain:
        brain.ingest(export, "claude_archive", llm=False)
    questions = [
        Question(
            row["question"],
            frozenset(row["evidence"]),
            CATEGORIES.get(row["category"], row["category"]),
            frozenset(row.get("stale", ())),
        )
        for row in json.loads(export.with_name("questions.json").read_text("utf-8"))
    ]
    return Corpus(path.stem, path, questions)


def locomo_sets(locomo: Path, folder: Path, settings: Settings | None = None) -> list[Corpus]:
    return [chat_set("locomo", export, folder, settings) for export in conversations(locomo)]


def beam_sets(beam: Path, folder: Path, settings: Settings | None = None) -> list[Corpus]:
    return [chat_set("beam", export, folder, settings) for export in conversations(beam)]


def answer_sets(beam: Sequence[Corpus]) -> list[Corpus]:
    """The same chats, with our own questions about what the assistant said."""
    rows = json.loads((DATA / "answer-questions.json").read_text("utf-8"))["questions"]
    return [
        replace(corpus, questions=[Question(row["question"], frozenset(row["evidence"]), "answer") for row in own])
        for corpus in beam
        if (own := rows.get(corpus.name.removeprefix("beam-")))
    ]


def session_sets(source: Path, folder: Path, settings: Settings | None = None) -> list[Corpus]:
    """A corpus for each project. They share one brain."""
    with open_brain(folder / "sessions.db", settings) as brain:
        if not brain.stats()["nodes"]:
            brain.ingest(source / "projects", llm=False)
        ids = {project.name: project.id for project in brain.projects.all()}
    by_project: dict[str, list[Question]] = {}
    for row in session_questions():
        view = View(project=ids[row["project"]], layers=("episode",))
        category = "own words" if row["own_words"] else "other words"
        question = Question(
            row["question"], frozenset(row["evidence"]), category, frozenset(), frozenset(row["sessions"]), view
        )
        by_project.setdefault(row["project"], []).append(question)
    return [Corpus(name, brain.path, questions) for name, questions in by_project.items()]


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
    crowd = folder / f"crowd{'-locomo' if locomo else ''}{filler or ''}.db"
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


def preference_set(name: str, folder: Path, settings: Settings | None = None) -> Corpus:
    """Stated preferences in one brain, each with a later request that it should shape."""
    pairs = [line.split(" | ") for line in (DATA / f"{name}.txt").read_text("utf-8").strip().split("\n")]
    with open_brain(folder / f"{name}.db", settings) as brain:
        if not brain.stats()["nodes"]:
            for preference, _ in pairs:
                brain.remember(preference)
    return Corpus(name, brain.path, [Question(asked, frozenset([said]), "preference") for said, asked in pairs])


def after_long_prompts(corpus: Corpus, prompts: Sequence[str]) -> Corpus:
    """Each short question at the end of an unrelated real prompt."""
    long = random.Random(corpus.name).sample(
        sorted({p for p in prompts if 300 <= len(p) <= 2000}), len(corpus.questions)
    )
    short = [(q, before) for q, before in zip(corpus.questions, long, strict=True) if len(q.text) < 200]
    return replace(corpus, questions=[replace(q, text=f"{before}\n\n{q.text}") for q, before in short])


def real_prompts(source: Path) -> dict[str, list[str]]:
    return {name: [p for each in own for p in each.prompts] for name, own in projects(source).items()}


def ticket_set(folder: Path, settings: Settings | None = None) -> Corpus:
    """1,200 tickets that differ in little but their ids."""
    choose = random.Random(0)
    parts = (
        ("login", "export", "search", "billing", "upload", "sync"),
        ("fails", "is slow", "times out", "crashes"),
        ("on mobile", "after the upgrade", "for new users"),
    )
    tickets = {f"HERON-{4000 + n}": f"HERON-{4000 + n}: {' '.join(map(choose.choice, parts))}" for n in range(1200)}
    with open_brain(folder / "tickets.db", settings) as brain:
        brain.extract("\n".join(f"- {text}" for text in tickets.values()), llm=False)
    forms = ("{}", "what is the status of {}?", "Who is working on {}", "{} keeps coming back, login fails")
    picked = enumerate(choose.sample(sorted(tickets), 40))
    return Corpus(
        "tickets",
        brain.path,
        [Question(forms[n % 4].format(id_), frozenset([tickets[id_]]), "id") for n, id_ in picked],
    )


@dataclass(frozen=True)
class Transcript:
    """A recorded session in Claude Code's format."""

    path: Path
    entries: list[Record]

    @property
    def times(self) -> list[datetime]:
        return [datetime.fromisoformat(entry["timestamp"]) for entry in self.entries if "timestamp" in entry]

    @property
    def prompts(self) -> list[str]:
        return [text for entry in self.entries if (text := prompt_of(entry))]


def prompt_of(entry: Record) -> str:
    """What a person typed in a transcript's entry, or nothing if it is not a prompt."""
    if entry.get("type") != "user" or entry.get("isMeta") or entry.get("isSidechain"):
        return ""
    content = entry["message"]["content"]
    if isinstance(content, str):
        return content
    if any(block["type"] == "tool_result" for block in content):
        return ""
    return "\n\n".join(block["text"] for block in content if block["type"] == "text")


def read_transcript(path: Path) -> Transcript:
    try:
        with path.open(encoding="utf-8") as lines:
            return Transcript(path, [json.loads(line) for line in lines if line.strip()])
    except ValueError as error:
        raise SystemExit(f"{path} is not JSON Lines ({error}). Mend it or move it away.") from None


def projects(source: Path) -> dict[str, list[Transcript]]:
    """The sessions in projects/NAME/*.jsonl by project, in the order in which they began."""
    by_project: dict[str, list[Transcript]] = {}
    transcripts = [read_transcript(path) for path in sorted(source.glob("projects/*/*.jsonl"))]
    for transcript in sorted((each for each in transcripts if each.times), key=lambda each: each.times[0]):
        by_project.setdefault(transcript.path.parent.name, []).append(transcript)
    if not by_project:
        raise SystemExit(f"{source} holds no sessions. Name a folder with projects/NAME/*.jsonl in it.")
    return dict(sorted(by_project.items()))


def session_questions() -> list[Record]:
    return list(json.loads((DATA / "session-questions.json").read_text("utf-8"))["questions"])


@dataclass(frozen=True)
class Label:
    """A span of a prompt that is worth keeping."""

    ref: str
    text: str
    kind: str

    def matches(self, memory: Record) -> bool:
        """The memory comes from this message, and at least half of its words are in the span."""
        # A statement that was made several times is one memory with several sources.
        if self.ref not in {memory["ref"], *(source["ref"] for source in memory["sources"])}:
            return False
        if self.kind == "accepted":  # what should be kept is the proposal, which has other words
            return True
        words = _words(memory["content"])
        return bool(words) and 2 * len(words & _words(self.text)) >= len(words)


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w{3,}", text.lower()))


def labels_of(project: str, transcripts: Iterable[Transcript], path: Path = SESSION_LABELS) -> list[Label] | None:
    """The labels on these sessions' prompts, or None if the project was never labelled."""
    labelled = json.loads(path.read_text("utf-8"))
    if project not in labelled["projects"]:
        return None
    return [
        Label(entry["uuid"], prompt_of(entry)[start:end], kind)
        for transcript in transcripts
        for entry in transcript.entries
        for start, end, kind in labelled["messages"].get(entry.get("uuid"), [])
    ]


def layer_of(memory: Mapping[str, Any]) -> str:
    """Releases before layers kept only facts."""
    return str(memory.get("layer", "fact"))


def verdicts(
    memories: Iterable[Record], transcripts: Iterable[Transcript], labels: Sequence[Label] | None
) -> dict[str, str]:
    """For the id of each fact and rule: right, wrong, or unlabelled, as the assistant's words always are."""
    answers = {
        entry["uuid"]
        for transcript in transcripts
        for entry in transcript.entries
        if entry.get("type") == "assistant"
    }
    by_id = {}
    for memory in memories:
        if layer_of(memory) == "episode":
            continue
        if labels is None or memory["ref"] in answers:
            by_id[memory["id"]] = "unlabelled"
        elif any(label.matches(memory) for label in labels):
            by_id[memory["id"]] = "right"
        else:
            by_id[memory["id"]] = "wrong"
    return by_id
