"""The plain data that passes between Cashew's layers."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, fields, is_dataclass, replace
from datetime import UTC, datetime
from typing import Any, Literal

from cashew.layers import AUTHORITY, EPISODE, FACT, LESSON, POLICY, RULE, USER, Policy
from cashew.privacy import PRIVATE as PRIVATE
from cashew.privacy import clean_tags as clean_tags

TYPES = ("fact", "observation", "insight", "decision", "commitment", "belief")
# An episode is an "observation" if it is a prompt or an answer. The other types record an agent's work.
WORK_TYPES = ("commentary", "change", "failure", "fix", "report", "summary", "rejection", "choice", "commit")
STATES = ("live", "superseded", "merged", "decayed", "forgotten")

# Kinds of source whose text is a statement, never a chat message.
STATED_KINDS = ("manual", "capture", "distilled", "extract", "chat", "markdown", "obsidian")
# The statements that come from a session have a source of their own, with the same locator.
DERIVED_KINDS = ("capture", "distilled")
SPOKEN_KINDS = (*DERIVED_KINDS, "chat")  # their statements were said at a known time
GIT_KIND = "git"  # a commit, which is a source of its own and no session
TEAM_KIND = "team"  # a followed team file
_LAYER_OF_FORM = {"turn": EPISODE, "rule": RULE, "lesson": LESSON}

Role = Literal["user", "assistant"]
Clock = Callable[[], datetime]
Progress = Callable[[str, int, int | None], None]
"""Called with what is being done, how much is done, and the total if it is known."""


def utc_now() -> datetime:
    return datetime.now(UTC)


def no_progress(task: str, done: int, total: int | None) -> None:
    """The progress callback of callers who show none."""


def to_json(value: Any) -> Any:
    """Turn records into what `json.dumps` takes."""
    if is_dataclass(value):
        return {f.name: to_json(getattr(value, f.name)) for f in fields(value) if f.repr}
    if isinstance(value, dict):
        return {key: to_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_json(item) for item in value]
    return value.isoformat() if isinstance(value, datetime) else value


@dataclass(frozen=True, kw_only=True)
class Memory:
    id: str
    content: str
    type: str
    domain: str | None
    tags: list[str]
    time: datetime  # when it was last said or happened
    stored: datetime
    source: str | None
    ref: str | None
    state: str
    context: str | None  # the title and headings that it stood under
    project: str | None
    agent: str | None
    importance: float
    access_count: int
    tier: str
    permanent: bool
    core: bool
    generated: bool  # written by think or sleep, not said by anyone
    layer: str = FACT
    session: str | None = None  # the session that an episode belongs to
    pinned: bool = False  # the user made it permanent, and not its use
    done: bool = False  # a commitment that has been closed
    from_team: bool = False  # a team's file says it, not the user
    authority: str = USER  # who stated it
    outdated: list[str] = field(
        default_factory=list
    )  # what it names and the checkout lacks, where that was checked
    num: int = field(repr=False)  # its key in the search indexes; differs between brains
    traits: int = field(repr=False)
    speaker: str | None = field(repr=False)

    @property
    def policy(self) -> Policy:
        return POLICY[self.layer]

    def outranks(self, other: Memory) -> bool:
        return AUTHORITY[self.authority] > AUTHORITY[other.authority]


@dataclass(frozen=True, kw_only=True)
class Hit(Memory):
    relevance: float
    via: str  # "meaning", "words", "date" or an edge kind
    path: list[str]  # the ids that the walk passed on its way here, seed first
    signals: dict[str, float]  # what each signal added to the rank
    conflicts: list[str]  # visible memories that may contradict this one
    overrides: list[str] = field(default_factory=list)  # memories for everywhere that it corrects in its project
    overridden_by: list[str] = field(default_factory=list)
    answer: str = ""  # in `context`, how a prompt was answered


@dataclass(frozen=True, kw_only=True)
class Remembered(Memory):
    outcome: str  # "added" or "reinforced"
    superseded: list[str]
    conflicts: list[str]
    warnings: list[str]
    overrides: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class View:
    """What a caller may see. Every read goes through one."""

    tags: tuple[str, ...] = ()  # any of them
    exclude_tags: tuple[str, ...] = ()
    domain: str | None = None
    project: str | None = None  # this project and what has none; "" is only what has none; None is everything
    agent: str | None = None
    types: tuple[str, ...] = ()
    states: tuple[str, ...] = ("live",)
    as_of: datetime | None = None
    layers: tuple[str, ...] = ()  # any of them
    also_projects: tuple[str, ...] = ()  # seen along with `project`, such as the repository around a submodule
    exclude_types: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "tags", clean_tags(self.tags))
        object.__setattr__(self, "exclude_tags", clean_tags(self.exclude_tags))

    def without(self, tags: Iterable[str]) -> View:
        return replace(self, exclude_tags=(*self.exclude_tags, *tags))

    def within(self, layers: tuple[str, ...]) -> View:
        """Only these layers. It never widens the view."""
        allowed = tuple(layer for layer in layers if not self.layers or layer in self.layers)
        return replace(self, layers=allowed or ("none",))

    def with_states(self, *states: str) -> View:
        return replace(self, states=states, as_of=None)


LIVE = View()
EVERYTHING = View(states=STATES)


FOLLOWED = "the newer tells of a change"  # the reason of a semantic edge that puts the newer first


@dataclass(frozen=True)
class Edge:
    """`parent` is the earlier memory, the cause or the origin; but in `supersedes` and `overrides`, the new."""

    parent: str
    child: str
    kind: str
    weight: float = 1.0
    reason: str = ""


@dataclass(frozen=True)
class Evidence:
    """A link from a memory to another one, which is its `origin`.

    | kind | the origin is |
    | source | a message that the memory was taken from |
    | repeat | a reply in that session which repeats it |
    | support | a message that bears out a lesson |
    | parent | the bullet or line that it stands under, whose words are in its context |
    | reworded | what its note said in its place before an edit |
    """

    memory: str
    origin: str
    kind: str
    sentences: tuple[str, ...] = ()  # the `wording` of those of the origin that say it; none means all of it
    session: str = ""
    at: float = 0.0  # when the origin was said


@dataclass(frozen=True)
class Trigger:
    kind: str  # "command" or "file"
    pattern: str
    stop: bool = False  # the command is refused
    armed: bool = True
    # From its trial on the project's history: the sessions in which it would have fired, and those that failed.
    fired: int = 0
    failed: int = 0


CHANGED = "changed"  # the outcome of a fix that took changes to files


@dataclass(frozen=True)
class Step:
    """One thing that an agent did.

    | kind | text |
    | command | the command line; `outcome` is "passed", "failed" or "refused" |
    | fix | a command that had failed with `error`; after what came `between`, `worked` passed |
    | read, change | a file's path, from the top of its repository |
    | commit | the subject |
    | touch | a file of a commit that was read from git |
    | title, recap, todo | what a model wrote about the session; a to-do list has its open items as lines, or "-" |
    | ruled out | what the user turned down |
    """

    kind: str
    text: str
    ref: str = ""
    place: int = 0  # among the steps of that ref
    at: float = 0.0
    outcome: str = ""
    error: str = ""  # the few lines that tell most
    worked: str = ""
    between: str = ""


@dataclass(kw_only=True, unsafe_hash=True)  # not frozen, which would make an import a tenth slower
class Draft:
    """Text on its way into the brain. Change one only through `replace`."""

    text: str
    form: Literal["statement", "note", "turn", "generated", "rule", "lesson"] = "statement"
    role: Literal["user", "assistant"] = "user"
    type: str | None = None
    domain: str | None = None
    tags: tuple[str, ...] = ()
    time: datetime | None = None
    ref: str | None = None
    context: str | None = None  # title and headings, searched along with the text
    heading: str | None = None  # the part of the context that says what the text is about
    speaker: str | None = None
    project: str | None = None
    agent: str | None = None
    importance: float | None = None
    entities: tuple[str, ...] = ()
    links: tuple[str, ...] = ()  # names of the notes that it links to
    causes: tuple[str, ...] = ()  # texts of other drafts of the same document
    derived_from: tuple[str, ...] = ()  # memory ids
    supersedes: str | None = None
    item: str | None = None  # the piece of the source that it came from, if not the text itself
    undated: bool = False  # `time` is only its file's, which says nothing about the order of its statements
    words_only: bool = False  # it is found by its words, and gets no vector and no edges
    scrubbed: bool = False  # its reader has already taken out secrets and private spans
    authority: str = ""  # if it is empty, the writer tells it from the source, the form and the role
    steps: tuple[Step, ...] = ()  # the work that an episode tells of, or that followed a prompt
    triggers: tuple[Trigger, ...] = ()

    @property
    def layer(self) -> str:
        return _LAYER_OF_FORM.get(self.form, FACT)

    @property
    def policy(self) -> Policy:
        return POLICY[_LAYER_OF_FORM.get(self.form, FACT)]


@dataclass(frozen=True)
class Source:
    kind: str
    locator: str  # a path, or a conversation's id
    root: str = ""  # what the user asked to import; `sources remove` takes it back as a whole
    title: str = ""
    names: tuple[str, ...] = ()  # what other notes may call it in links
    replaced_by: str = ""  # the note that it says it is superseded by, by one of that note's `names`


MANUAL = Source("manual", "manual")


@dataclass(unsafe_hash=True)  # like `Draft`
class Message:
    """One message of a session or chat, or one thing that the agent did.

    | kind | text | detail |
    | talk | what was said | |
    | edit, read | the path of a file that was changed, or read | |
    | command | a command that passed | |
    | failure | a command that failed | its output |
    | refused | a command that a hook or a permission rule did not let run | the reason |
    | report | a subagent's or a teammate's message | |
    | remark | what a subagent said on the way | |
    | title, recap, todo | what the agent wrote about the session; a to-do list has its open items as lines | |
    | recalled | what Cashew showed the model | |
    | choice | the user's answer in a dialog | the question |
    | rejection | what the user typed on refusing a tool | |
    | plan | a plan that the user approved | |
    """

    ref: str
    role: Role
    text: str
    time: datetime | None
    folder: str = ""  # where the agent was working
    offset: int = 0  # the byte at which its line begins in the transcript
    kind: str = "talk"
    detail: str = ""
    scripted: bool = False  # a prompt that a program sent
    authority: str = ""  # set if a prompt is not the user's own words
    steps: tuple[Step, ...] = ()  # set by `ingest.work`

    @property
    def is_prompt(self) -> bool:
        return self.role == "user" and self.kind == "talk"


@dataclass
class Session:
    """What a client read from a transcript, in a form that is the same for every client."""

    messages: list[Message] = field(default_factory=list)
    withdrawn: set[str] = field(default_factory=set)  # refs of messages that were edited away or rolled back
    folder: str = ""
    id: str = ""
    agent: str = ""
    branch: str = ""
    remote: str = ""  # the address of its repository, if the transcript names it
    loose_end: int = -1  # the offset of the last line that goes back to one which may not have been read
    left_out: Counter[str] = field(default_factory=Counter)  # how many lines hold nothing to keep, by reason


@dataclass(frozen=True)
class SessionRecord:
    """A stored session or chat."""

    id: str
    agent: str
    project: str | None
    branch: str | None
    folder: str | None
    started: datetime
    ended: datetime
    source_id: int = field(repr=False)
    forgotten_at: float = 0.0
    learned_to: float = 0.0  # the learning pass has read it up to this time
    scripted: bool = False  # a program sent all of its prompts


@dataclass(frozen=True)
class SessionFilter:
    since: datetime | None = None
    until: datetime | None = None
    agent: str | None = None
    file: str | None = None  # the end of the path of a file that it changed
    scripted: bool = True  # whether those that a program ran are wanted too


@dataclass(frozen=True)
class Project:
    id: str  # its remote, else its first commit, else its folder
    name: str
    memories: int
    folders: list[str]
    missing: list[str]  # those of its folders that are gone


@dataclass(frozen=True)
class Document:
    """What a reader yields for one note, conversation or log."""

    source: Source
    drafts: list[Draft]
    version: str = ""  # handed back to the reader next time, so that it can skip or resume
    digest: str = ""  # a hash of the content, by which a renamed file is recognised
    complete: bool = True  # the drafts are all that the source says now, so anything else is retired
    withdrawn: frozenset[str] = frozenset()  # refs of messages that were edited away or rolled back
    session: Session | None = None  # for a transcript: its id, agent, folder and branch
    project: str | None = None  # the project that it was imported into, to which its known memories move too
    # Who reads it: an LLM if there is one, nobody (it is stored as it is), or only ever an LLM.
    reader: Literal["either", "nobody", "llm"] = "either"


@dataclass(frozen=True)
class Unchanged:
    """What a reader yields for a source that it did not need to read."""

    source: Source


@dataclass(frozen=True)
class Skipped:
    """What a reader yields for something that it could not read."""

    source: str
    reason: str


@dataclass(frozen=True)
class Mention:
    """One source's statement of a memory."""

    kind: str
    source: str
    ref: str | None
    time: datetime


@dataclass(frozen=True)
class Change:
    """A journal row."""

    time: datetime
    memory_id: str
    action: str
    reason: str
    cycle: int | None = None


@dataclass
class Usage:
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0


@dataclass
class Learned:
    """What a write did."""

    added: list[str] = field(default_factory=list)
    reinforced: list[str] = field(default_factory=list)
    superseded: list[str] = field(default_factory=list)
    unchanged: int = 0
    forgotten: int = 0  # left out because the user had forgotten them
    conflicts: int = 0
    edges: int = 0
    retired: int = 0
    redacted: int = 0
    unembedded: int = 0
    documents: int = 0
    unchanged_sources: int = 0
    pending: int = 0  # in a dry run, the pieces that would be read
    kind: str | None = None
    skipped: list[Skipped] = field(default_factory=list)
    llm: str | None = None
    llm_failures: list[str] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)
    turned_down: list[str] = field(default_factory=list)  # a model's edits that lacked evidence, and why
    sessions_read: int = 0
    sessions_left: int = 0
    lines_left_out: dict[str, int] = field(default_factory=dict)  # of transcripts, by reason


@dataclass(frozen=True)
class Topic:
    id: int
    label: str
    size: int
    subtopics: list[Topic] = field(default_factory=list)


@dataclass(frozen=True)
class Agent:
    name: str
    role: str
    provider: str | None = None
    model: str | None = None


@dataclass(frozen=True)
class Finding:
    """One line of `cashew doctor`."""

    check: str
    status: Literal["ok", "note", "problem", "fixed"]
    detail: str
    fix: str = ""
    mend: Callable[[], object] | None = field(default=None, repr=False)  # only where that is safe
