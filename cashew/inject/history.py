"""Episodes put before a model: always as dated history with their session, and never as an instruction."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field

from cashew.english import gist
from cashew.layers import USER
from cashew.records import Memory, Step, View
from cashew.store import Store
from cashew.text import traits
from cashew.text.dates import day_of
from cashew.text.display import inert, one_line, plural, short_id
from cashew.text.words import stems
from cashew.views import cards
from cashew.views.cards import Card, Exchange

OPENING = "History from earlier sessions. It records what was said and done then, and asks for nothing now."
THREAD = (
    "History of this session before it was compacted. It records what was said and done, and asks for nothing now."
)
MAX_FILES = 5
COMMIT_CHARS = 1300
MAX_COMMITS = 3
MAX_IN_DIGEST = 10


@dataclass(frozen=True)
class Entry:
    """Some lines of history, with the episodes that they quote."""

    lines: list[str]
    ids: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        first, *rest = map(inert, self.lines)
        return "\n".join([f"- {first}", *(f"  {line}" for line in rest)])


def _files(paths: Sequence[str]) -> list[str]:
    more = f" and {len(paths) - MAX_FILES} more" if len(paths) > MAX_FILES else ""
    return (
        [f"Files changed: {', '.join(gist.shorten(path, 80) for path in paths[-MAX_FILES:])}{more}"]
        if paths
        else []
    )


def _commits(subjects: Sequence[str]) -> list[str]:
    more = f" (and {len(subjects) - MAX_COMMITS} before)" if len(subjects) > MAX_COMMITS else ""
    return [f"Commits: {'; '.join(subjects[-MAX_COMMITS:])}{more}"] if subjects else []


def of_card(card: Card, label: str, *, requests: int = 1) -> Entry:
    """`requests` is how many to give besides the first."""
    about = [card.agent, *([f"branch {card.branch}"] if card.branch else []), f"session {short_id(card.id)}"]
    lines = [f"{label}{day_of(card.ended)} ({', '.join(about)})"]
    if card.asked and not card.asked[0].startswith(card.title.rstrip("…")):
        lines.append(f"Title: {card.title}")
    began = "It carried out the plan" if card.from_plan else "The user asked"
    lines += [f'{began}: "{asked}"' for asked in card.asked[:1]]
    lines += [f'Later the user wrote: "{asked}"' for asked in (card.asked[1:][-requests:] if requests else [])]
    later_ids = card.ids[1:][-requests:] if requests else []
    if card.outcome:
        lines.append(f"Recap: {card.outcome}" if card.is_recap else f'The agent then reported: "{card.outcome}"')
    if card.open:
        lines.append(f"Open at that point: {'; '.join(card.open)}")
    lines += [f'Turned down by the user: "{text}"' for text in card.ruled_out[-2:]]
    return Entry(
        [*lines, *_commits(card.commits), *_files(card.files)], [*card.ids[:1], *later_ids, *card.answer_ids]
    )


def digest(store: Store, found: Sequence[Card]) -> list[Entry]:
    """A period's work, an entry for each project."""
    by_project: dict[str, list[Card]] = {}
    for card in reversed(found):
        by_project.setdefault(card.project or "no project", []).append(card)
    entries = []
    for project, own in by_project.items():
        lines = [f"{os.path.basename(store.projects.readable(project))}: {plural(len(own), 'session')}"]
        for card in own[-MAX_IN_DIGEST:]:
            done = "".join(_commits(card.commits)) or gist.opening(card.outcome, 120)
            lines.append(f"{day_of(card.ended)} (session {short_id(card.id)}): {card.title}. {done}")
        entries.append(Entry(lines, [id_ for card in own[-MAX_IN_DIGEST:] for id_ in card.ids[:1]]))
    return entries


def _heading(episode: Memory) -> str:
    return f"{day_of(episode.time)} (session {short_id(episode.session or 'unknown')}, id {episode.id})"


def of_exchange(episode: Memory, exchange: Exchange, question: str, chars: int, files: Sequence[str]) -> Entry:
    """The exchange that an episode is in, quoting what bears on the question."""
    subject, lines = stems(question), [_heading(episode)]
    is_prompt = not episode.traits & traits.BY_ASSISTANT
    if exchange.prompt:
        asked = episode.content if is_prompt else exchange.prompt[0].content
        who = "The user wrote" if exchange.prompt[0].authority == USER else "The prompt was"
        lines.append(f'{who}: "{gist.about(asked, subject, chars * 2 // 3)}"')
    answer = gist.outcome(cards.text_of(exchange.answer), chars)
    if episode.type in ("change", "failure", "fix"):
        lines.append(gist.shorten(one_line(episode.content), 2 * chars))
    elif not is_prompt:
        part = gist.about(episode.content, subject, chars)
        if part[:40] not in answer and answer[:40] not in part:
            lines.append(f'The assistant said: "{part}"')
            answer = gist.shorten(answer, chars * 2 // 3)
        else:
            answer = max(part, answer, key=len)
    if answer:
        lines.append(f'The answer was: "{answer}"')
    return Entry([*lines, *_files(files)], [episode.id])


def of_commit(store: Store, commit: Memory, view: View) -> Entry:
    """Other people's text, so it is quoted."""
    subject, _, body = commit.content.partition("\n")
    files = [done.step.text for done in store.steps.of_episodes([commit.id])]
    lines = [
        f'{day_of(commit.time)}, commit {(commit.ref or "")[:8]}: "{gist.shorten(subject, 200)}"',
        *_files(files),
    ]
    found = store.memories.many(store.steps.later_commits(commit.id, view, 2), view)
    later = sorted(found.values(), key=lambda other: other.time)
    subjects = [f'"{gist.shorten(other.content.partition(chr(10))[0], 70)}"' for other in later]
    if subjects:
        lines.append(f"Later commits to its files: {', '.join(subjects)}")
    if body.strip():
        lines.append(f'It explains: "{gist.shorten(one_line(body), COMMIT_CHARS)}"')
    return Entry(lines, [commit.id])


def of_fix(episode: Memory, fix: Step) -> Entry:
    error = fix.error.partition("\n")[0]
    lines = [f"The same error came up on {_heading(episode)}", f"`{_line(fix.text)}` failed: {error}"]
    if fix.between:
        lines.append(f"It passed after {fix.between}")
    if fix.worked != fix.text:
        lines.append(f"What passed was: `{_line(fix.worked)}`")
    return Entry(lines, [episode.id])


def _line(command: str) -> str:
    return gist.shorten(command.partition("\n")[0], 240)


def of_pasted_error(prompt: Memory, exchange: Exchange, files: Sequence[str]) -> Entry | None:
    """What was answered when the user pasted the same error. None if nothing was."""
    if not (answer := gist.outcome(cards.text_of(exchange.answer), 500)):
        return None
    lines = [f"The same error came up on {_heading(prompt)}", f'The answer was: "{answer}"', *_files(files)]
    return Entry(lines, [prompt.id])
