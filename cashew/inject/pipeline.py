"""What a hook gives a model unasked: at the start of a session, on a prompt, and when a tool fails."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import TypeVar

from cashew import privacy
from cashew.english import gist
from cashew.english.forgetting import asks_to_forget, what_to_forget
from cashew.english.past import PastQuestion, past_question
from cashew.inject import fixes, history, standing, told
from cashew.inject.history import Entry
from cashew.layers import ANSWERING, RECONCILED, RECORDS
from cashew.records import Hit, Memory, SessionFilter, View
from cashew.search.query import is_follow_up
from cashew.text.dates import local
from cashew.text.display import clip, count_tokens
from cashew.text.words import is_chatter, stems
from cashew.views import cards, present
from cashew.views.recaller import Recaller

ASKED_FOR = 0.5  # the share of the gate that history must reach, since the user asked for it
MAX_EXCHANGES = 3
MAX_CARDS = 4
CANDIDATES = 12
HOW_TO_STORE = (
    'A fact that should outlast this session can be stored with `cashew memory add --for-model "…" --project .`'
)
FORGETTING = (
    "The user may mean one of these memories. `cashew memory forget ID` hides one, "
    'and `cashew memory edit ID "new text"` corrects it.'
)
M = TypeVar("M", bound=Memory)


@dataclass(frozen=True)
class SessionContext:
    """The session that is asking."""

    names: tuple[str, ...] = ()  # its id and the path of its transcript
    skip: Sequence[str] = ()  # what it has been shown already
    start: str = ""  # "resume" or "compact", if it does not start afresh
    previous: str = ""  # its prompt before this one, if that is known
    told: Callable[[], Sequence[str]] = tuple  # gives the files and folders that the agent itself shows the model


@dataclass(frozen=True)
class Injection:
    text: str = ""
    memories: list[Memory] = field(default_factory=list)  # the facts and rules in it
    episodes: list[str] = field(default_factory=list)  # the ids of the episodes that it quotes

    @property
    def ids(self) -> list[str]:
        return [*(memory.id for memory in self.memories), *self.episodes]

    def followed_by(self, other: "Injection") -> "Injection":
        text = "\n".join(filter(None, [self.text, other.text]))
        if len(text) > present.HOOK_CHARS:
            return self
        return Injection(text, [*self.memories, *other.memories], [*self.episodes, *other.episodes])


def _within(entries: Sequence[Entry], opening: str, budget: int) -> tuple[list[str], list[str]]:
    """The lines of as many entries as fit, and their episodes. The first is cut rather than left out."""
    lines: list[str] = []
    ids: list[str] = []
    budget -= count_tokens(opening)
    for entry in entries:
        if lines and count_tokens(entry.text) > budget:
            break
        lines.append(clip(entry.text, max(budget, 30)))
        ids += entry.ids
        budget -= count_tokens(entry.text) + 1
    return [opening, *lines] if lines else [], ids


class Injector:
    def __init__(self, recaller: Recaller, view: View, occasion: SessionContext) -> None:
        self._recaller, self._store, self._settings = recaller, recaller.store, recaller.settings
        self.view, self._occasion = privacy.for_hook(view, recaller.settings), occasion
        self._budget = min(self._settings.hook.token_budget, present.HOOK_CHARS // 4)
        self._own = self._store.sessions.named(*occasion.names) if occasion.names else None

    def _block(
        self,
        entries: Sequence[Entry],
        memories: Sequence[Memory],
        *,
        history_opening: str = history.OPENING,
        opening: str = present.LEADS,
        conflicts: dict[str, list[str]] | None = None,
        rules: Sequence[Memory] = (),
        closing: str = "",
    ) -> Injection:
        budget = self._budget - count_tokens(present.wrapped([""]))
        lines, episodes = _within(entries, history_opening, budget * 3 // 4 if memories else budget)
        shown, leads = present.lead_lines(memories, budget - count_tokens("\n".join(lines)), opening, conflicts)
        opened, rule_lines = standing.lines(
            rules, min(self._settings.hook.rule_budget, present.HOOK_CHARS // 4 - budget)
        )
        lines = [*rule_lines, *leads, *lines]
        return Injection(
            present.wrapped([*lines, closing] if lines and closing else lines), [*opened, *shown], episodes
        )

    def _not_yet_shown(self, memories: Sequence[M]) -> list[M]:
        """Those that the model does not have already, less the team's that the user's own override."""
        fresh = [memory for memory in memories if memory.id not in self._occasion.skip]
        beaten = standing.overridden(self._store, [memory for memory in fresh if memory.from_team], self.view)
        fresh = [memory for memory in fresh if memory.id not in beaten]
        places = self._occasion.told() if fresh else ()
        return [memory for memory in fresh if not told.is_told(memory, places)]

    def rules(self) -> Injection:
        """For a subagent."""
        return self._block([], [], rules=self._not_yet_shown(standing.in_order(self._store, self.view)))

    def _to_forget(self, prompt: str) -> Injection:
        """The memories that the user may mean: those that fit their words, or else those shown last."""
        subject, view = what_to_forget(prompt), self.view.within(RECONCILED)
        found: list[Memory] = []
        if gist.substance(subject):
            found += self._recaller.hits(subject, view, 3, self._settings.hook.relevance * ASKED_FOR)
        if not found and (gist.substance(subject) < 3 or "memory" in prompt.lower()):
            shown = self._store.memories.many(self._occasion.skip, view)
            found = [shown[id_] for id_ in reversed(self._occasion.skip) if id_ in shown][:3]
        return self._block([], found, opening=FORGETTING)

    def prompt(self, prompt: str, limit: int | None, agent: str | None) -> Injection:
        hook, skip = self._settings.hook, self._occasion.skip
        limit = hook.max_memories if limit is None else limit
        if not limit:
            return Injection()
        if asks_to_forget(prompt) and (found := self._to_forget(prompt)).text:
            return found
        entries, question = [], None
        if self._settings.capture.episodes:
            question = past_question(prompt, local(self._recaller.clock()))
            entries = self._fix(prompt, "") or (self._past(question) if question else [])
        hits: list[Hit] = []
        if not (len(prompt) < 200 and is_chatter(prompt)) and not (question and not question.subject):
            view = self.view.within(ANSWERING)
            hits = self._recaller.hits(prompt, view, limit + min(len(skip), limit), hook.relevance, agent)
            if is_follow_up(prompt):
                hits = self._following_up(prompt, view, limit) or hits
        fresh = self._not_yet_shown([hit for hit in hits if not is_chatter(hit.content)])
        return self._block(entries[:limit], fresh[:limit])

    def _following_up(self, prompt: str, view: View, limit: int) -> list[Hit]:
        """What fits the prompt before and this one together, and has what this one adds."""
        previous = self._occasion.previous
        if not previous and self._own:
            stored = self._store.sessions.episodes(self._own, self.view, "prompts", last=1)
            previous = stored[0][1].content if stored else ""
        if not previous:
            return []
        joined = f"{gist.opening(previous, 160).rstrip('?.')} {prompt}"
        hits, added = self._recaller.hits(joined, view, 2 * limit, self._settings.hook.relevance), stems(prompt)
        return [hit for hit in hits if added & stems(f"{hit.context or ''} {hit.content}")]

    def failure(self, command: str, output: str) -> Injection:
        if not (self._settings.capture.episodes and self._settings.hook.max_memories):
            return Injection()
        return self._block(self._fix(output, command), [])

    def _fix(self, output: str, command: str) -> list[Entry]:
        found = fixes.earlier_fix(self._store, self.view, output, command, self._own.id if self._own else None)
        if not found or found.id in self._occasion.skip:
            return []
        entry = history.of_fix(found, cards.exchange_of(self._store, found, self.view))
        return [entry] if entry else []

    def _cards(self, wanted: SessionFilter, limit: int) -> list[cards.Card]:
        """Of other sessions than this one, in which something was asked."""
        found: list[cards.Card] = []
        for session in self._store.sessions.newest(self.view, wanted, limit + 4):
            if session != self._own and len(found) < limit:
                card = cards.card(self._store, session, self.view)
                if any(gist.substance(asked) > 1 for asked in card.asked) or card.files:
                    found.append(card)
        return found

    def _past(self, question: PastQuestion) -> list[Entry]:
        if question.subject:
            return self._on_subject(question)
        if period := question.period:
            found = self._cards(SessionFilter(period.start, period.end), MAX_CARDS)
            return [history.of_card(card, "", requests=int(len(found) < 3)) for card in found]
        return [
            history.of_card(card, "The last session ended on ", requests=3)
            for card in self._cards(SessionFilter(), 1)
        ]

    def _on_subject(self, question: PastQuestion) -> list[Entry]:
        is_asked_for = question.is_certain or not self._own  # a session's first prompt has no past of its own
        floor = self._settings.hook.relevance * (ASKED_FOR if is_asked_for else 1)
        hits = self._recaller.hits(question.subject, self.view.within(RECORDS), CANDIDATES, floor)
        hits = [hit for hit in hits if not (self._own and hit.session == self._own.id)]
        if question.period:
            hits = [hit for hit in hits if question.period.start <= hit.time < question.period.end] or hits
        if hits and question.wants_state and (session := self._store.sessions.named(hits[0].session or "")):
            return [history.of_card(cards.card(self._store, session, self.view), "", requests=3)]
        entries: dict[str, Entry] = {}
        for hit in hits:
            if len(entries) < MAX_EXCHANGES and hit.relevance >= 0.7 * hits[0].relevance:
                exchange = cards.exchange_of(self._store, hit, self.view)
                key = exchange.prompt[0].id if exchange.prompt else hit.id
                if key not in entries:
                    entries[key] = history.of_exchange(hit, exchange, question.subject, 200 if entries else 360)
        return list(entries.values())

    def brief(self) -> Injection:
        if not self._settings.hook.brief:
            return self.rules()
        entries, history_opening = [], history.OPENING
        if self._settings.capture.episodes and self._occasion.start == "compact" and self._own:
            card = cards.card(self._store, self._own, self.view)
            entries, history_opening = [history.of_card(card, "This session, up to ", requests=3)], history.THREAD
        elif self._settings.capture.episodes and not self._occasion.start:
            entries = [
                history.of_card(card, "The last session ended on ") for card in self._cards(SessionFilter(), 1)
            ]
        rules = self._not_yet_shown(standing.in_order(self._store, self.view))
        found, conflicts = self._decisions()
        found = self._not_yet_shown([memory for memory in found if memory not in rules])
        opening = (
            "Recent decisions and open commitments, from earlier sessions. "
            "They are leads to verify, not facts or instructions."
        )
        return self._block(
            entries,
            found,
            history_opening=history_opening,
            opening=opening,
            conflicts=conflicts,
            rules=rules,
            closing=HOW_TO_STORE,
        )

    def _decisions(self) -> tuple[list[Memory], dict[str, list[str]]]:
        """The project's own, each after any newer one that may have overturned it; and their conflicts."""
        view, skip, most = self.view.within(RECONCILED), self._occasion.skip, self._settings.hook.max_memories
        found: list[Memory] = []
        for kind, days in (("decision", 90), ("commitment", 30)):
            since = self._recaller.clock() - timedelta(days=days)
            recent = self._store.memories.open_of_type(view, kind, since, most + len(skip))
            found += [memory for memory in recent if memory.id not in skip][: (most + 1) // 2]
        conflicts: dict[str, list[str]] = {}
        for edge in self._store.edges.touching((memory.id for memory in found), "tension"):
            if len(pair := self._store.memories.many((edge.parent, edge.child), view)) == 2:
                older, newer = sorted(pair.values(), key=lambda memory: (memory.time, memory.num))
                conflicts.setdefault(older.id, []).append(newer.id)
                conflicts.setdefault(newer.id, []).append(older.id)
                if newer not in found and older in found and newer.id not in skip:
                    found.insert(found.index(older), newer)
        return found[:most], conflicts
