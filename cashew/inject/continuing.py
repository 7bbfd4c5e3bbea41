"""What was settled in the earlier work that a new task plainly continues."""

from collections.abc import Callable
from statistics import fmean
from typing import NamedTuple

from cashew.english import commit_messages, gist
from cashew.english.lasting import decides, is_norm
from cashew.inject import history
from cashew.inject.history import Entry
from cashew.layers import FACT, RECORDS, USER
from cashew.records import Hit, Memory, SessionRecord, View
from cashew.search.standing_out import Comparison
from cashew.store import Store
from cashew.text.dates import day_of
from cashew.text.display import one_line, short_id
from cashew.text.words import stems
from cashew.views import cards
from cashew.views.recaller import Recaller

OPENING = (
    "History of earlier work on this subject, the latest first. "
    "It shows what was settled then, and asks for nothing now."
)
TASK_WORDS = 6  # that carry content; a shorter prompt names no subject
PLAINLY, BEYOND_DOUBT = 0.98, 0.998  # relevance
MOST = 3  # sessions and commits. A prompt that fits more of them is made of the project's everyday words.
CANDIDATES = 40
# Closeness to the whole task: of a commit; of the message that takes up the subject; and of the talk from
# there on, on average.
ON_SUBJECT, SAME_SUBJECT, STAYS_ON = 1.0, 1.35, 0.6
SHARED_WORDS = 2  # that the user's words have in common with the conclusion or the task
TAKEN_UP = 0.25  # the share of the user's words that the conclusion repeats, or the reverse
CHARS = 1550
MAX_EPISODES, MAX_EXCHANGES = 600, 12
LONGEST = 2500  # characters; a longer prompt, such as a plan, brings its own decisions


class Task(NamedTuple):
    text: str
    comparison: Comparison


def opens_a_task(prompt: str) -> bool:
    return gist.substance(prompt) >= TASK_WORDS


def _continued(recaller: Recaller, view: View, prompt: str, is_known: Callable[[Memory], bool]) -> list[Hit]:
    """The best hit of each session or commit, the latest first."""
    best: dict[str, Hit] = {}
    for hit in recaller.hits(
        prompt, view.within(RECORDS), CANDIDATES, max(PLAINLY, recaller.settings.hook.relevance)
    ):
        is_routine = hit.type == "commit" and not commit_messages.explains(hit.content)
        if not (is_known(hit) or is_routine):
            best.setdefault(hit.session or hit.id, hit)
    found = [hit for hit in best.values() if len(best) <= MOST or hit.relevance >= BEYOND_DOUBT]
    return sorted(found, key=lambda hit: hit.time, reverse=True) if len(found) <= MOST else []


def _decisions(store: Store, session: SessionRecord, view: View) -> list[Memory]:
    """Its decisions as they stand now."""
    facts = view.within((FACT,))
    stated = [
        m
        for m in store.sessions.statements(session, facts.with_states("live", "superseded"))
        if m.type == "decision"
    ]
    versions = {id_ for memory in stated for id_ in store.memories.versions(memory.id)}
    return list(store.memories.many(versions, facts).values())


def _discussion(
    store: Store, session: SessionRecord, view: View, task: Task, may_amend: bool
) -> list[cards.Exchange]:
    """From the exchange that took up this subject, if the talk then stayed on it. Without vectors, all of it."""
    episodes = [memory for _, memory in store.sessions.episodes(session, view, first=MAX_EPISODES)]
    exchanges, close = cards.exchanges(episodes), task.comparison.closeness(episodes)
    if not close:
        return exchanges[:MAX_EXCHANGES]
    each = [[close[m.id] for m in (*e.prompt[:1], *e.answer[:1]) if m.id in close] for e in exchanges]
    least = ON_SUBJECT if may_amend else SAME_SUBJECT
    start = next((at for at, own in enumerate(each) if max(own, default=0) >= least), len(each))
    run = [value for own in each[start : start + MAX_EXCHANGES] for value in own]
    return exchanges[start : start + MAX_EXCHANGES] if run and (may_amend or fmean(run) >= STAYS_ON) else []


def _deciding_words(
    session: SessionRecord, exchanges: list[cards.Exchange], task: Task, chars: int, may_amend: bool
) -> Entry | None:
    """What the user replied once the agent had taken up the subject, and the answer that sums it up.

    Only words that lay something down count, and only if the agent took them up. The rest are old orders.
    A session that `may_amend` an earlier one is never left out for that.
    """
    typed = [e.prompt[0] for e in exchanges if e.prompt and e.prompt[0].authority == USER]
    replies = [m for m in typed if (is_norm if m not in exchanges[0].prompt else decides)(m.content)]
    replies = replies or typed * may_amend
    said = stems(task.text).union(*(stems(reply.content) for reply in replies))
    ranked = enumerate((e.answer for e in exchanges), len(exchanges))  # a later one has heard more corrections
    summary = max(ranked, key=lambda pair: pair[0] * len(stems(cards.text_of(pair[1])) & said), default=(0, []))[1]
    conclusion = gist.outcome(cards.text_of(summary), chars * 2 // 3)
    wanted, room = stems(f"{task.text} {conclusion}"), chars - len(conclusion)
    chosen: list[tuple[Memory, str]] = []
    for reply in sorted(replies, key=lambda m: -len(stems(m.content) & wanted)):
        text = one_line(reply.content)
        if len(stems(text) & wanted) >= SHARED_WORDS and (len(text) <= room or not chosen):
            chosen.append((reply, text if len(text) <= room else gist.about(text, wanted, room)))
            room -= len(chosen[-1][1]) + 20
    concluded = stems(conclusion)
    is_taken_up = any(
        len(stems(text) & concluded) >= max(TAKEN_UP * min(len(stems(text)), len(concluded)), 1)
        for _, text in chosen
    )
    if not (is_taken_up or (may_amend and chosen)):
        return None
    chosen.sort(key=lambda pair: (pair[0].time, pair[0].num))
    lines = [f"{day_of(chosen[-1][0].time)} (session {short_id(session.id)})"]
    lines += [f'The user wrote then: "{text}"' for _, text in chosen]
    lines += [f'The agent concluded: "{conclusion}"'] if conclusion else []
    return Entry(lines, [*(reply.id for reply, _ in chosen), *(piece.id for piece in summary[:1])])


def settled(
    recaller: Recaller, view: View, prompt: str, is_known: Callable[[Memory], bool]
) -> tuple[list[Memory], list[Entry]]:
    """The decisions that were drawn from that work, or else its own words. `is_known` tells what the model has."""
    store, hits = recaller.store, _continued(recaller, view, prompt, is_known) if len(prompt) <= LONGEST else []
    task = Task(prompt, Comparison(store, recaller.embeddings, prompt))
    decisions: dict[str, Memory] = {}
    entries: list[Entry | None] = []
    for hit in reversed(hits):
        session = store.sessions.named(hit.session) if hit.session else None
        if hit.type == "commit" and task.comparison.closeness([hit]).get(hit.id, ON_SUBJECT) >= ON_SUBJECT:
            entries.append(history.of_commit(store, hit, view))
        elif session and (drawn := _decisions(store, session, view)):
            decisions |= {memory.id: memory for memory in drawn}
        elif session and not session.scripted:
            may_amend, chars = any(entries) or bool(decisions), CHARS // min(len(hits), 2)
            exchanges = _discussion(store, session, view, task, may_amend)
            entries.append(_deciding_words(session, exchanges, task, chars, may_amend))
    return list(decisions.values()), [entry for entry in reversed(entries) if entry]
