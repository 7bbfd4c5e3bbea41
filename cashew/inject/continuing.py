"""What was settled in the earlier work that a new task plainly continues."""

from collections.abc import Callable
from datetime import datetime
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
PLAINLY, BEYOND_DOUBT = 0.96, 0.996  # relevance
MOST = 3  # sessions and commits. A prompt that fits more of them is made of the project's everyday words.
CANDIDATES = 40
# Closeness to the whole task: of a commit; of the message that takes up the subject; and of the talk from
# there on, on average.
ON_SUBJECT, SAME_SUBJECT, STAYS_ON = 1.0, 1.35, 0.6
BEARS_ON, FOLLOWS = 0.45, 0.8  # closeness of the conclusion to the task, and to what the user wrote
RELATED = 0.7  # closeness of a decision to the task. A stock prompt opens many sessions, each on its own subject.
MOST_OF_IT = 0.8  # the share of a session's exchanges that must be on the subject
SHARED_WORDS = 2  # that the user's words have in common with the conclusion or the task
TAKEN_UP = 0.25  # the share of the user's words that the conclusion repeats, or the reverse
MADE_OF = 0.4  # the share of the conclusion that all their replies together supply
CHARS = 1550
MAX_EPISODES, MAX_EXCHANGES = 600, 12
LONGEST = 2500  # characters; a longer prompt, such as a plan, brings its own decisions


IsKnown = Callable[[Memory], bool]  # whether the model has a message already


class Words(NamedTuple):
    entry: Entry
    replies: list[Memory]  # the user's
    answer: list[Memory]  # the agent's, in pieces
    conclusion: str


def opens_a_task(prompt: str) -> bool:
    return gist.substance(prompt) >= TASK_WORDS


def _best_of_each(recaller: Recaller, view: View, text: str, floor: float, is_known: IsKnown) -> list[Hit]:
    """The best hit of each session or commit, the oldest first."""
    best: dict[str, Hit] = {}
    for hit in recaller.hits(text, view.within(RECORDS), CANDIDATES, max(floor, recaller.settings.hook.relevance)):
        is_routine = hit.type == "commit" and not commit_messages.explains(hit.content)
        if not (is_known(hit) or is_routine):
            best.setdefault(hit.session or hit.id, hit)
    return sorted(best.values(), key=lambda hit: hit.time)


def _continued(recaller: Recaller, view: View, prompt: str, is_known: IsKnown) -> list[Hit]:
    found = _best_of_each(recaller, view, prompt, PLAINLY, is_known) if len(prompt) <= LONGEST else []
    plain = [hit for hit in found if len(found) <= MOST or hit.relevance >= BEYOND_DOUBT]
    return plain if len(plain) <= MOST else []


def _is_read(session: SessionRecord) -> bool:
    """By the learning pass, which has then drawn its decisions and applied its amendments."""
    return session.learned_to >= session.ended.timestamp()


def _is_short(store: Store, session: SessionRecord, view: View) -> bool:
    prompts = store.sessions.episodes(session, view, "prompts", first=3 * MAX_EXCHANGES)
    return len({prompt.ref for _, prompt in prompts}) * MOST_OF_IT <= MAX_EXCHANGES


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


def _discussion(episodes: list[Memory], subject: Comparison) -> list[cards.Exchange]:
    """From the exchange that took up this subject, if the talk then stayed on it. Without vectors, all of it."""
    exchanges, close = cards.exchanges(episodes), subject.closeness(episodes)
    if not close:
        return exchanges[:MAX_EXCHANGES]
    each = [[close[m.id] for m in (*e.prompt[:1], *e.answer[:1]) if m.id in close] for e in exchanges]
    start = next((at for at, own in enumerate(each) if max(own, default=0) >= SAME_SUBJECT), len(each))
    run = [value for own in each[start : start + MAX_EXCHANGES] for value in own]
    return exchanges[start : start + MAX_EXCHANGES] if run and fmean(run) >= STAYS_ON else []


def _deciding_words(
    session: SessionRecord, exchanges: list[cards.Exchange], task: str, chars: int, may_amend: bool
) -> Words | None:
    """What the user replied once the agent had taken up the subject, and the answer that sums it up.

    Only words that lay something down count, and only if the agent took them up. The rest are old orders.
    A session that `may_amend` an earlier one is never left out for that.
    """
    typed = [e.prompt[0] for e in exchanges if e.prompt and e.prompt[0].authority == USER]
    replies = [m for m in typed if (is_norm if m not in exchanges[0].prompt else decides)(m.content)]
    replies = replies or [m for m in typed if may_amend and opens_a_task(m.content)]
    said = stems(task).union(*(stems(reply.content) for reply in replies))
    ranked = enumerate((e.answer for e in exchanges), len(exchanges))  # a later one has heard more corrections
    summary = max(ranked, key=lambda pair: pair[0] * len(stems(cards.text_of(pair[1])) & said), default=(0, []))[1]
    conclusion = gist.outcome(cards.text_of(summary), chars * 2 // 3)
    wanted, room = stems(f"{task} {conclusion}"), chars - len(conclusion)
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
    replied = set[str]().union(*(stems(reply.content) for reply in typed[1:]))
    is_made_of_them = len(replied & concluded) > MADE_OF * len(concluded)
    if not (chosen and (is_taken_up or is_made_of_them or may_amend)):
        return None
    chosen.sort(key=lambda pair: (pair[0].time, pair[0].num))
    lines = [f"{day_of(chosen[-1][0].time)} (session {short_id(session.id)})"]
    lines += [f'The user wrote then: "{text}"' for _, text in chosen]
    lines += [f'The agent concluded: "{conclusion}"'] if conclusion else []
    entry = Entry(lines, [*(reply.id for reply, _ in chosen), *(piece.id for piece in summary[:1])])
    return Words(entry, [reply for reply, _ in chosen], summary, conclusion or chosen[-1][1])


class Settled:
    """The decisions that were drawn from the earlier work, or its own words if the pass has not read it."""

    def __init__(self, recaller: Recaller, view: View, prompt: str, is_known: IsKnown) -> None:
        self.decisions: list[Memory] = []
        self.entries: list[Entry] = []
        self._recaller, self._view, self._prompt = recaller, view, prompt
        self._latest: tuple[str, datetime] | None = None  # what was settled last, and when
        hits = _continued(recaller, view, prompt, is_known)
        for hit in hits:
            self._take(hit, prompt, CHARS // min(len(hits), 2))
        if self._latest:  # an amendment need not mention the task's symptoms, but it names what it amends
            (text, time), seen = self._latest, {hit.session for hit in hits}
            for hit in _best_of_each(recaller, view, text, PLAINLY, is_known):
                session = recaller.store.sessions.named(hit.session or "")
                if session and session.id not in seen and hit.time > time and not _is_read(session):
                    self._take(hit, text, CHARS // 2)
        close = Comparison(recaller.store, recaller.embeddings, gist.own_subject(prompt)).closeness(self.decisions)
        if max(close.values(), default=RELATED) < RELATED:
            self.decisions = []
        self.decisions.sort(key=lambda decision: -close.get(decision.id, 0))

    def _take(self, hit: Hit, subject: str, chars: int) -> None:
        store, view = self._recaller.store, self._view
        comparison = Comparison(store, self._recaller.embeddings, subject)
        if hit.type == "commit" and comparison.closeness([hit]).get(hit.id, ON_SUBJECT) >= ON_SUBJECT:
            self.entries.insert(0, history.of_commit(store, hit, view))
        if not (session := store.sessions.named(hit.session or "")) or session.scripted:
            return
        drawn = _decisions(store, session, view)
        if not drawn and (_is_read(session) or not (self._latest or _is_short(store, session, view))):
            return  # the pass found nothing there that still holds, or it would take the pass to find it
        episodes = [memory for _, memory in store.sessions.episodes(session, view, first=MAX_EPISODES)]
        exchanges, total = _discussion(episodes, comparison), len(cards.exchanges(episodes))
        if not exchanges and self._latest:
            exchanges = _discussion(episodes, Comparison(store, self._recaller.embeddings, self._latest[0]))
        if exchanges and drawn:
            self.decisions[:0] = drawn
            self._latest = drawn[0].content, hit.time
        elif self._latest or len(exchanges) >= MOST_OF_IT * (total - 1):
            words = _deciding_words(session, exchanges, self._prompt, chars, may_amend=bool(self._latest))
            if words and self._hangs_together(words):
                self.entries.insert(0, words.entry)
                self._latest = words.conclusion, hit.time

    def _hangs_together(self, words: Words) -> bool:
        """Whether the conclusion is about the task, and about what the user wrote unless it may amend."""
        store, embeddings = self._recaller.store, self._recaller.embeddings
        if not (close := Comparison(store, embeddings, self._prompt).closeness(words.answer[:1])):
            return True
        bears_on = max(close.values()) >= BEARS_ON
        if self._latest or not bears_on:
            return bears_on
        to_replies = embeddings.closeness_between([reply.num for reply in words.replies], [words.answer[0].num])
        return bool((to_replies >= FOLLOWS).any())
