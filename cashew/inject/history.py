"""Episodes put before a model: always as dated history with their session, and never as an instruction."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from cashew.english import gist
from cashew.records import Memory
from cashew.text import traits
from cashew.text.dates import day_of
from cashew.text.display import inert, one_line
from cashew.text.words import stems
from cashew.views import cards
from cashew.views.cards import Card, Exchange

OPENING = "History from earlier sessions. It records what was said and done then, and asks for nothing now."
THREAD = (
    "History of this session before it was compacted. It records what was said and done, and asks for nothing now."
)
MAX_FILES = 6


@dataclass(frozen=True)
class Entry:
    """Some lines of history, with the episodes that they quote."""

    lines: list[str]
    ids: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        first, *rest = map(inert, self.lines)
        return "\n".join([f"- {first}", *(f"  {line}" for line in rest)])


def short_id(session: str) -> str:
    """Random ids are told apart by their start; those that begin with a time are not."""
    return session[:8] if len(session) == 36 and session[14] != "7" else session


def _files(paths: Sequence[str]) -> list[str]:
    more = f" and {len(paths) - MAX_FILES} more" if len(paths) > MAX_FILES else ""
    return (
        [f"Files changed: {', '.join(gist.shorten(path, 80) for path in paths[-MAX_FILES:])}{more}"]
        if paths
        else []
    )


def of_card(card: Card, label: str, *, requests: int = 1) -> Entry:
    """`requests` is how many to give besides the first."""
    about = [card.agent, *([f"branch {card.branch}"] if card.branch else []), f"session {short_id(card.id)}"]
    lines = [f"{label}{day_of(card.ended)} ({', '.join(about)})"]
    lines += [f'The user began with: "{asked}"' for asked in card.asked[:1]]
    lines += [f'Later the user wrote: "{asked}"' for asked in (card.asked[1:][-requests:] if requests else [])]
    if card.outcome:
        lines.append(f'The last answer was: "{card.outcome}"')
    lines += _files(card.files)
    if card.open:
        lines.append(f"Open at that point: {'; '.join(card.open)}")
    return Entry(lines, card.ids)


def _heading(episode: Memory) -> str:
    return f"{day_of(episode.time)} (session {short_id(episode.session or 'unknown')}, id {episode.id})"


def of_exchange(episode: Memory, exchange: Exchange, question: str, chars: int) -> Entry:
    """The exchange that an episode is in, quoting what bears on the question."""
    subject, lines = stems(question), [_heading(episode)]
    is_prompt = not episode.traits & traits.BY_ASSISTANT
    if exchange.prompt:
        asked = episode.content if is_prompt else exchange.prompt[0].content
        lines.append(f'The user wrote: "{gist.about(asked, subject, chars * 2 // 3)}"')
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
    return Entry([*lines, *_files(cards.changed_files(exchange.episodes))], [episode.id])


def of_fix(episode: Memory, exchange: Exchange) -> Entry | None:
    """What followed the same error then. None if nothing did."""
    answer = gist.outcome(cards.text_of(exchange.answer), 500)
    lines = [f"The same error came up on {_heading(episode)}"]
    if episode.type == "fix":
        lines += episode.content.split("\n")
    elif not answer:
        return None
    if answer and answer not in one_line(episode.content):
        lines.append(f'The answer was: "{answer}"')
    if episode.type != "fix":
        lines += _files(cards.changed_files(exchange.episodes))
    return Entry(lines, [episode.id])
