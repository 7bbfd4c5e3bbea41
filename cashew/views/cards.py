"""A session in a few lines. A card is made whenever it is read, from the episodes that the reader may see."""

import os
import shlex
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import groupby

from cashew import clients, paths
from cashew.english import gist
from cashew.records import Memory, SessionFilter, SessionRecord, View
from cashew.store import Store
from cashew.text import traits
from cashew.text.display import one_line
from cashew.text.work_words import CHANGED, failed_command, failure_lines

TITLE_CHARS = 80
LINE_CHARS = 240
LOOKED_AT = 12  # episodes from each end
MAX_WORK = 300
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
    ids: list[str] = field(repr=False)  # the episodes that it quotes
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


def changed_files(work: list[Memory]) -> list[str]:
    return list(dict.fromkeys(e.content.removeprefix(CHANGED) for e in work if e.type == "change"))


def _still_failing(work: list[Memory]) -> list[str]:
    last = {failed_command(e.content): e for e in work if e.type in ("failure", "fix")}
    return [
        gist.shorten(one_line(f"{command} was still failing: {''.join(failure_lines(e.content)[:1])}"), LINE_CHARS)
        for command, e in last.items()
        if e.type == "failure"
    ]


def _resume(session: SessionRecord) -> str | None:
    if session.agent not in clients.NAMES:
        return None
    command = shlex.join([*clients.load(session.agent).RESUME, session.id])
    return f"cd {shlex.quote(session.folder)} && {command}" if session.folder else command


def card(store: Store, session: SessionRecord, view: View) -> Card:
    def read(part: str, **how: int) -> list[tuple[int, Memory]]:
        return store.sessions.episodes(session, view, part, **how)  # type: ignore[arg-type]

    latest = read("prompts", last=LOOKED_AT)
    prompts = _messages([memory for _, memory in sorted(dict(read("prompts", first=LOOKED_AT) + latest).items())])
    requests = [p[0] for p in prompts if gist.substance(p[0].content) >= REQUEST_WORDS] or [
        p[0] for p in prompts[:1]
    ]
    requests = requests[:1] + requests[1:][-3:]
    answers, work = read("answers", last=3 * LOOKED_AT), read("work", last=MAX_WORK)
    answer = Exchange([], [memory for _, memory in answers]).answer
    since = latest[-3:][0][0] if latest else 0
    still_open = _still_failing([memory for place, memory in work if place > since])[-2:]
    unanswered = latest and latest[-1][0] > max((place for place, _ in (*answers[-1:], *work[-1:])), default=0)
    if unanswered and requests[-1].ref == latest[-1][1].ref:
        still_open.append(f'no answer came to "{gist.opening(requests[-1].content, LINE_CHARS)}"')
        requests = requests[:-1] or requests
    elif answer and gist.is_unfinished(text_of(answer)):
        still_open.append("it stopped in the middle of the work")
    elif answer and (left := gist.left_open(text_of(answer), LINE_CHARS)):
        still_open.append(left)
    opening = requests[0] if requests else answer[0] if answer else None
    title = (opening.context or gist.opening(opening.content, TITLE_CHARS)) if opening else "(no messages)"
    outcome = gist.outcome(text_of(answer), LINE_CHARS)
    last_prompt = latest[-1][0] if latest else 0
    if summaries := [m for place, m in work if m.type == "summary" and place > last_prompt]:  # an LLM's is better
        title, _, rest = summaries[-1].content.partition("\n")
        outcome, *still_open = rest.split("\n")
    return Card(
        session.id, session.agent, session.project, session.branch, session.started, session.ended,
        title=one_line(title),
        asked=list(dict.fromkeys(gist.opening(request.content, LINE_CHARS) for request in requests)),
        outcome=outcome,
        open=[line for line in still_open if line not in outcome],
        files=changed_files([memory for _, memory in work]),
        resume=_resume(session),
        ids=[memory.id for memory in (*requests, *answer[:1])],
    )  # fmt: skip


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
    work = store.sessions.episodes(session, view, "work", last=-1)
    changes = [
        e for _, e in work if (files := changed_files([e])) and f"/{files[0]}".endswith("/" + file.lstrip("/"))
    ]
    prompts = (exchange_of(store, change, view).prompt for change in changes[-LOOKED_AT:])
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
