"""A session in a few lines. A card is made whenever it is read, from the episodes that the reader may see."""

import os
import re
import shlex
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import groupby

from cashew import clients, paths
from cashew.english import gist
from cashew.english.repeating import is_stock_phrase
from cashew.layers import MODEL
from cashew.records import Memory, SessionFilter, SessionRecord, Step, View
from cashew.store import Store
from cashew.text import shell, traits
from cashew.text.display import one_line

TITLE_CHARS = 80
LINE_CHARS = 240
LOOKED_AT = 12  # episodes from each end
REPORT_CHARS = 250  # a shorter answer seldom says what was done
MAX_OPEN = 8
_KINDS = ("command", "change", "commit", "title", "recap", "todo", "ruled out")
REQUEST_WORDS = 3  # a prompt with fewer only steers the one before it


@dataclass(frozen=True)
class Card:
    id: str
    agent: str
    project: str | None
    branch: str | None
    started: datetime
    ended: datetime
    title: str
    asked: list[str]  # the first request, then the last few
    outcome: str
    open: list[str]
    files: list[str]
    resume: str | None  # the shell command that resumes it
    ids: list[str] = field(repr=False)  # the episodes of `asked`
    answer_ids: list[str] = field(repr=False)  # the one that `outcome` quotes, if it does
    commits: list[str] = field(default_factory=list)
    ruled_out: list[str] = field(default_factory=list)
    is_recap: bool = False  # a model wrote `outcome` about the whole session; else it is from one of its answers
    from_plan: bool = False  # it began from a plan that a model wrote, whose title is the first of `asked`
    why: list[str] = field(default_factory=list)  # the requests for which it changed the file that was asked about


@dataclass(frozen=True)
class Exchange:
    prompt: list[Memory]  # the pieces of one message
    episodes: list[Memory]  # all that followed it

    @property
    def answer(self) -> list[Memory]:
        """The pieces of the assistant's last message that says something."""
        said = _messages([e for e in self.episodes if e.type in ("observation", "commentary")])
        telling = [pieces for pieces in said if gist.substance(pieces[0].content) >= REQUEST_WORDS]
        finished = [pieces for pieces in telling if pieces[0].type == "observation"]
        return (finished or telling or said or [[]])[-1]


@dataclass(frozen=True)
class SessionDetail:
    card: Card
    exchanges: list[Exchange]
    statements: list[Memory]  # the facts and rules that came from it


def text_of(pieces: list[Memory]) -> str:
    return "\n".join(piece.content for piece in pieces)


def _messages(episodes: list[Memory]) -> list[list[Memory]]:
    return [list(pieces) for _, pieces in groupby(episodes, key=lambda episode: episode.ref or episode.id)]


def exchanges(episodes: list[Memory]) -> list[Exchange]:
    found: list[Exchange] = []
    for episode in episodes:
        if episode.traits & traits.BY_ASSISTANT:
            found = found or [Exchange([], [])]
            found[-1].episodes.append(episode)
        elif found and found[-1].prompt and not found[-1].episodes and found[-1].prompt[0].ref == episode.ref:
            found[-1].prompt.append(episode)
        else:
            found.append(Exchange([episode], []))
    return found


def changed_files(store: Store, episodes: list[Memory]) -> list[str]:
    steps = store.steps.of_episodes(episode.id for episode in episodes if episode.type == "change")
    return list(dict.fromkeys(done.step.text for done in steps))


def _still_failing(steps: list[Step], since: float) -> list[str]:
    """Only the last command that did any work. After an earlier one, the agent may have found another way."""
    work = [
        step for step in steps if step.kind == "change" or (step.kind == "command" and shell.working(step.text))
    ]
    if not work or work[-1].outcome != "failed" or work[-1].at < since:
        return []
    command, error = (text.partition("\n")[0] for text in (work[-1].text, work[-1].error))
    return [f"its last command, `{gist.shorten(command, 120)}`, failed: {gist.shorten(error, 160)}".rstrip(": ")]


def _resume(session: SessionRecord) -> str | None:
    if session.agent not in clients.NAMES:
        return None
    command = shlex.join([*clients.load(session.agent).RESUME, session.id])
    return f"cd {shlex.quote(session.folder)} && {command}" if session.folder else command


def _requests(prompts: list[list[Memory]]) -> list[Memory]:
    """The first that asks for something, and the last few."""
    said = [pieces[0] for pieces in prompts if pieces[0].type not in ("rejection", "choice")]
    # A slash command without arguments names no goal.
    said = [m for m in said if " " in m.content or not m.content.startswith("/")] or said
    asking = [m for m in said if gist.substance(m.content) >= REQUEST_WORDS and not is_stock_phrase(m.content)]
    if said and gist.substance(said[0].content) > 1 and said[0] not in asking:  # there is nothing yet to steer
        asking.insert(0, said[0])
    asking = asking or said[:1]
    return asking[:1] + asking[1:][-3:]


def _asked(request: Memory) -> str:
    if request.authority == MODEL and (heading := re.search(r"^#+ (?:Plan: *)?(.+)", request.content, re.M)):
        return one_line(heading[1])
    text = one_line(request.content)
    return text if len(text) <= LINE_CHARS else gist.opening(request.content, LINE_CHARS)


def _written(steps: list[Step], kind: str, since: float = 0.0) -> list[str]:
    """The lines of the last title, recap or to-do list."""
    last = next((step for step in reversed(steps) if step.kind == kind and step.at >= since), None)
    return [line for line in last.text.split("\n") if line.strip("- ")] if last else []


def card(store: Store, session: SessionRecord, view: View) -> Card:
    def read(part: str, **how: int) -> list[tuple[int, Memory]]:
        return store.sessions.episodes(session, view, part, **how)  # type: ignore[arg-type]

    latest = read("prompts", last=LOOKED_AT)
    requests = _requests(_messages([m for _, m in sorted(dict(read("prompts", first=LOOKED_AT) + latest).items())]))
    steps = [done.step for done in store.steps.of_session(session, view, *_KINDS)]
    if store.sessions.hides_some(session, view):  # what a model wrote there may give that away
        steps = [step for step in steps if step.kind not in ("title", "recap", "todo", "commit")]
    last_asked = requests[-1].time.timestamp() if requests else 0.0
    answers = _messages([memory for _, memory in read("answers", last=3 * LOOKED_AT)])
    finished = [pieces for pieces in answers if pieces[0].type == "observation"]
    since_asked = [pieces for pieces in finished if pieces[0].time.timestamp() >= last_asked]
    reports = [pieces for pieces in since_asked if len(text_of(pieces)) >= REPORT_CHARS]
    last_changed = max((step.at for step in steps if step.kind == "change"), default=0.0)
    # The first report after the last change is on the work. Later ones are on its commit.
    on_the_work = [p for p in reports if last_asked <= last_changed <= p[0].time.timestamp()][:1]
    answer = (on_the_work or reports or [p for p in since_asked if gist.substance(p[0].content) > 1] or [[]])[-1]
    recap = " ".join(_written(steps, "recap", last_asked))
    still_open = _written(steps, "todo")[:MAX_OPEN] + _still_failing(steps, last_asked)
    if not (still_open or recap):
        still_open = _left_open(answers, steps, last_asked, bool(requests))
    opening = requests[0] if requests else answer[0] if answer else None
    title = (opening.context or gist.shorten(_asked(opening), TITLE_CHARS)) if opening else "(no messages)"
    outcome = recap or gist.outcome(text_of(answer), 2 * LINE_CHARS)

    asked = {_asked(request): request.id for request in requests}

    def texts(kind: str) -> list[str]:
        return list(dict.fromkeys(one_line(step.text) for step in steps if step.kind == kind))

    return Card(
        session.id, session.agent, session.project, session.branch, session.started, session.ended,
        title=one_line(" ".join(_written(steps, "title")) or title),
        asked=list(asked),
        outcome=outcome,
        open=[line for line in still_open if line not in outcome],
        files=texts("change"),
        resume=_resume(session),
        ids=list(asked.values()),
        answer_ids=[piece.id for piece in answer[:1] if outcome and not recap],
        commits=texts("commit"),
        ruled_out=texts("ruled out"),
        is_recap=bool(recap),
        from_plan=bool(requests) and requests[0].authority == MODEL,
    )  # fmt: skip


def _left_open(answers: list[list[Memory]], steps: list[Step], last_asked: float, was_asked: bool) -> list[str]:
    """What the end of a session shows, where the agent kept no list."""
    last = answers[-1] if answers and answers[-1][0].time.timestamp() >= last_asked else []
    if not last:
        has_worked = any(step.at >= last_asked and step.kind in ("command", "change") for step in steps)
        return (
            ["it stopped in the middle of the work" if has_worked else "no answer came to the last request"]
            if was_asked
            else []
        )
    if last[0].type == "commentary" or gist.is_unfinished(text_of(last)):
        return ["it stopped in the middle of the work"]
    return list(filter(None, [gist.left_open(text_of(last), LINE_CHARS)]))


def listed(store: Store, view: View, wanted: SessionFilter, limit: int, offset: int) -> list[Card]:
    """With a file, each card also says why it was changed."""
    with store.reading():
        if wanted.file:
            wanted = replace(wanted, file=_as_recorded(wanted.file))
        sessions = store.sessions.newest(view, wanted, limit, offset)
        found = [card(store, session, view) for session in sessions]
        if not wanted.file:
            return found
        return [replace(c, why=_why(store, s, view, wanted.file)) for c, s in zip(found, sessions, strict=True)]


def _as_recorded(path: str) -> str:
    """A session names files from the top of its repository."""
    root = paths.project_of(os.path.dirname(path)) if os.path.isabs(path) else None
    return os.path.relpath(path, root) if root and path.startswith(root) else os.path.normpath(path)


def _why(store: Store, session: SessionRecord, view: View, file: str) -> list[str]:
    steps = store.steps.of_session(session, view, "change")
    ids = [done.episode for done in steps if f"/{done.step.text}".endswith("/" + file.lstrip("/"))]
    changes = sorted(store.memories.many(ids[-LOOKED_AT:], view).values(), key=lambda memory: memory.num)
    prompts = (exchange_of(store, change, view).prompt for change in changes)
    return list(dict.fromkeys(gist.opening(prompt[0].content, LINE_CHARS) for prompt in prompts if prompt))


def detail(store: Store, session: SessionRecord, view: View) -> SessionDetail:
    with store.reading():
        episodes = [memory for _, memory in store.sessions.episodes(session, view)]
        return SessionDetail(
            card(store, session, view), exchanges(episodes), store.sessions.statements(session, view)
        )


def exchange_of(store: Store, episode: Memory, view: View) -> Exchange:
    """The prompt and the answer that an episode belongs to."""
    if not (session := store.sessions.named(episode.session or "")):
        return exchanges([episode])[0]
    span = store.sessions.exchange_around(session, episode.id)
    head = store.sessions.episodes(session, view, first=LOOKED_AT, between=span)
    tail = store.sessions.episodes(session, view, last=3 * LOOKED_AT, between=span)
    return exchanges([memory for _, memory in sorted(dict(head + tail).items())] or [episode])[0]


def as_text(session: SessionDetail, *, full: bool = False) -> str:
    """The card, then each exchange in brief or in `full`."""
    about = session.card
    lines = [about.title]
    for label, text in (
        ("Outcome", about.outcome),
        ("Open", "; ".join(about.open)),
        ("Ruled out", "; ".join(about.ruled_out)),
        ("Commits", "; ".join(about.commits)),
        ("Files changed", ", ".join(about.files)),
        ("Resume", about.resume),
    ):
        if text:
            lines.append(f"{label}: {one_line(text)}")
    for exchange in session.exchanges:
        lines.append("")
        if exchange.prompt:
            asked = text_of(exchange.prompt)
            lines.append(
                f"User ({exchange.prompt[0].id}): {asked if full else gist.opening(asked, 2 * LINE_CHARS)}"
            )
        for episode in exchange.episodes:
            if full or episode.type in ("change", "failure", "fix"):
                lines.append(f"  {episode.content if full else one_line(episode.content)}")
        if exchange.answer and not full:
            lines.append(f"  Assistant: {gist.outcome(text_of(exchange.answer), 2 * LINE_CHARS)}")
    if session.statements:
        lines += ["", "Learned from it:", *(f"  {m.id}  {one_line(m.content)}" for m in session.statements)]
    return "\n".join(lines)
