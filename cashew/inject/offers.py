"""The candidates of each moment: what could be given at the start of a session, on a prompt, or on a failure."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from pathlib import Path

from cashew import repository
from cashew.english import gist
from cashew.english.forgetting import asks_to_forget, what_to_forget
from cashew.english.past import PastQuestion, past_question
from cashew.inject import continuing, fixes, history, standing
from cashew.inject.history import Entry
from cashew.layers import LESSON, MODEL, RECONCILED, RECORDS, STATEMENTS
from cashew.records import Hit, Memory, SessionFilter, SessionRecord, View
from cashew.search.query import is_follow_up
from cashew.search.standing_out import Comparison
from cashew.text.dates import local
from cashew.text.words import is_chatter, stems
from cashew.views import cards, lessons, present
from cashew.views.recaller import Recaller

ASKED_FOR = 0.5  # the share of the gate that history must reach, since the user asked for it
ABOUT = 1.3  # closeness to a whole prompt
MAX_EXCHANGES = 3
MAX_CARDS = 4
IN_DIGEST = 40  # sessions
RECENT = 30  # sessions among which the one to carry on from is chosen
CANDIDATES = 12
HOW_TO_STORE = 'To record a decision, dead end or hand-off: `cashew memory add --for-model "…" --project .`'
FORGETTING = (
    "The user may mean one of these memories. `cashew memory forget ID` hides one, "
    'and `cashew memory edit ID "new text"` corrects it.'
)
DECISIONS = "Recent decisions and open commitments. They are leads to verify, not facts or instructions."


@dataclass(frozen=True)
class SessionContext:
    """The session that is asking."""

    names: tuple[str, ...] = ()  # its id and the path of its transcript
    skip: Sequence[str] = ()  # what it has been shown already
    start: str = ""  # "resume" or "compact", if it does not start afresh
    previous: str = ""  # its prompt before this one, if that is known
    told: Callable[[], Sequence[str]] = tuple  # gives the files and folders that the agent itself shows the model
    folder: str = ""
    home: str = ""
    compacted_at: float = 0.0
    has_task: bool = False  # an earlier prompt has named a subject


@dataclass
class Offer:
    rules: list[Memory] = field(default_factory=list)
    lessons: list[Memory] = field(default_factory=list)
    memories: list[Memory] = field(default_factory=list)
    limit: int | None = None  # of `memories`
    opening: str = present.LEADS
    conflicts: dict[str, list[str]] = field(default_factory=dict)
    entries: list[Entry] = field(default_factory=list)
    history_opening: str = history.OPENING
    closing: str = ""


class Offers:
    def __init__(self, recaller: Recaller, view: View, context: SessionContext) -> None:
        self._recaller, self._store, self._settings = recaller, recaller.store, recaller.settings
        self.view, self._context = view, context
        self._own = self._store.sessions.named(*context.names) if context.names else None

    def subagent(self) -> Offer:
        return Offer(standing.in_order(self._store, self.view), lessons.most_needed(self._store, self.view))

    def brief(self) -> Offer:
        offer = self.subagent()
        if not self._settings.hook.brief:
            return offer
        if self._settings.capture.episodes and self._context.start == "compact" and self._own:
            offer.entries, offer.history_opening = self._this_session(self._own), history.THREAD
        elif self._settings.capture.episodes and not self._context.start:
            offer.entries = self._last_session(requests=1)
        found, offer.conflicts = self._decisions()
        offer.memories = [memory for memory in found if memory not in offer.rules]
        offer.opening, offer.closing = DECISIONS, HOW_TO_STORE
        return offer

    def prompt(self, prompt: str, limit: int | None, agent: str | None) -> Offer:
        hook, skip = self._settings.hook, self._context.skip
        limit = hook.max_memories if limit is None else limit
        if not limit:
            return Offer()
        if asks_to_forget(prompt) and (meant := self._to_forget(prompt)):
            return Offer(memories=meant, opening=FORGETTING)
        entries, question = [], None
        if self._settings.capture.episodes:
            question = past_question(prompt, local(self._recaller.clock()), self._context.has_task)
            entries = self._fix(prompt, "") or (self._past(question) if question else [])
        settled = None
        if self._settings.capture.episodes and not entries and self._opens_a_task(prompt):
            settled = continuing.Settled(self._recaller, self.view, prompt, self._is_in_context)
        hits: list[Hit] = []
        if not (len(prompt) < 200 and is_chatter(prompt)) and not (question and not question.subject):
            view = self.view.within(STATEMENTS)
            hits = self._recaller.hits(prompt, view, limit + min(len(skip), limit), hook.relevance, agent)
            floor = continuing.RELATED if question or (settled and settled.decisions) else ABOUT
            hits = self._on_point(hits, question.subject if question else prompt, floor)
            hits = Comparison(self._store, self._recaller.embeddings, prompt).unusual(hits, self.view)
            if is_follow_up(prompt):
                hits = self._following_up(prompt, view, limit) or hits
        hits = [hit for hit in hits if not is_chatter(hit.content) and hit.id not in skip]
        learned: list[Memory] = [hit for hit in hits if hit.layer == LESSON]
        offer = Offer([], learned[:1], [hit for hit in hits if hit not in learned], limit, entries=entries[:limit])
        if settled:
            fitting = {memory.id for memory in offer.memories}
            offer.memories += [memory for memory in settled.decisions if memory.id not in fitting]
            offer.entries = [entry for entry in settled.entries if entry.ids[0] not in skip][:limit]
            offer.history_opening = continuing.OPENING
        return offer

    def _on_point(self, hits: list[Hit], prompt: str, floor: float) -> list[Hit]:
        """What the pass wrote is in the project's everyday words, so it must be about the prompt as a whole."""
        # A dead end is one step of a task, and may be the only warning before it is tried again.
        learned = [h for h in hits if (h.layer == LESSON or self._is_drawn(h)) and h.type != "dead end"]
        if len(prompt) > continuing.LONGEST:
            return [hit for hit in hits if hit not in learned]
        close = Comparison(self._store, self._recaller.embeddings, gist.own_subject(prompt)).closeness(learned)
        return [hit for hit in hits if close.get(hit.id, floor) >= floor]

    def _opens_a_task(self, prompt: str) -> bool:
        """The session's first that names a subject."""
        return continuing.opens_a_task(prompt) and not self._context.has_task

    def failure(self, command: str, output: str) -> Offer:
        is_on = self._settings.capture.episodes and self._settings.hook.max_memories
        return Offer(entries=self._fix(output, command) if is_on else [])

    def _to_forget(self, prompt: str) -> list[Memory]:
        """The memories that the user may mean: those that fit their words, or else those shown last."""
        subject, view = what_to_forget(prompt), self.view.within(STATEMENTS)
        found: list[Memory] = []
        if gist.substance(subject):
            found += self._recaller.hits(subject, view, 3, self._settings.hook.relevance * ASKED_FOR)
        if not found and (gist.substance(subject) < 3 or "memory" in prompt.lower()):
            shown = self._store.memories.many(self._context.skip, view)
            found = [shown[id_] for id_ in reversed(self._context.skip) if id_ in shown][:3]
        return found

    def _following_up(self, prompt: str, view: View, limit: int) -> list[Hit]:
        """What fits the prompt before and this one together, and has what this one adds."""
        previous = self._context.previous
        if not previous and self._own:
            stored = self._store.sessions.episodes(self._own, self.view, "prompts", last=1)
            previous = stored[0][1].content if stored else ""
        if not previous:
            return []
        joined = f"{gist.opening(previous, 160).rstrip('?.')} {prompt}"
        hits, added = self._recaller.hits(joined, view, 2 * limit, self._settings.hook.relevance), stems(prompt)
        return [hit for hit in hits if added & stems(f"{hit.context or ''} {hit.content}")]

    def _on_subject(self, question: PastQuestion) -> list[Entry]:
        floor = self._settings.hook.relevance * (ASKED_FOR if question.is_certain else 1)
        hits = self._recaller.hits(question.subject, self.view.within(RECORDS), CANDIDATES, floor)
        hits = [hit for hit in hits if not self._is_in_context(hit)]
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
                    files = cards.changed_files(self._store, exchange.episodes)
                    entries[key] = history.of_exchange(
                        hit, exchange, question.subject, 200 if entries else 360, files
                    )
        return list(entries.values())

    def _decisions(self) -> tuple[list[Memory], dict[str, list[str]]]:
        """The project's own, each after any newer one that may have overturned it; and their conflicts."""
        view, skip, most = self.view.within(RECONCILED), self._context.skip, self._settings.hook.max_memories
        found: list[Memory] = []
        for kind, days in (("decision", 90), ("commitment", 30)):
            since = self._recaller.clock() - timedelta(days=days)
            recent = self._store.memories.open_of_type(view, kind, since, most + len(skip))
            # The pass draws many decisions. They come with their task or their files, and open no session.
            recent = [memory for memory in recent if not (kind == "decision" and self._is_drawn(memory))]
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

    def _is_drawn(self, memory: Memory) -> bool:
        """Whether the learning pass drew it from a session."""
        return memory.authority == MODEL and bool(self._store.evidence.of([memory.id], "source"))

    def _is_in_context(self, episode: Memory) -> bool:
        """What this session said before it was compacted is as lost to the model as another session's words."""
        if not self._own or episode.session != self._own.id:
            return False
        return episode.time.timestamp() > self._context.compacted_at

    def _fix(self, output: str, command: str) -> list[Entry]:
        store, view, skip = self._store, self.view, self._context.skip
        if done := fixes.earlier_fix(store, view, output, command):
            return [] if done.episode in skip else [history.of_fix(store.memories.get(done.episode), done.step)]
        pasted = fixes.pasted_before(store, view, output, command, self._own.id if self._own else None)
        if not pasted or pasted.id in skip:
            return []
        exchange = cards.exchange_of(store, pasted, view)
        entry = history.of_pasted_error(pasted, exchange, cards.changed_files(store, exchange.episodes))
        return [entry] if entry else []

    def _cards(self, sessions: list[SessionRecord], limit: int, view: View) -> list[cards.Card]:
        """Of other sessions than this one, in which something was asked."""
        found: list[cards.Card] = []
        for session in sessions:
            if session != self._own and len(found) < limit:
                card = cards.card(self._store, session, view)
                if any(gist.substance(asked) > 1 for asked in card.asked) or card.files:
                    found.append(card)
        return found

    def _this_session(self, own: SessionRecord) -> list[Entry]:
        return [history.of_card(cards.card(self._store, own, self.view), "This session, up to ", requests=3)]

    def _last_session(self, requests: int) -> list[Entry]:
        """The user's own work in this worktree and on this branch comes before any that went on beside it."""
        folder, home = self._context.folder, self._context.home
        branch = repository.branch_of(folder, home) if folder else ""

        def tree_of(place: str) -> Path | None:
            return repository.top(Path(os.path.realpath(place)), home)

        def distance(session: SessionRecord) -> tuple[bool, bool]:
            # Work on any branch of this checkout may have been merged into the trunk since.
            is_elsewhere = bool(folder and session.folder) and tree_of(session.folder or "") != tree_of(folder)
            return branch not in ("", "main", "master", session.branch), is_elsewhere

        recent = self._store.sessions.newest(self.view, SessionFilter(scripted=False), RECENT)
        found = self._cards(sorted(recent, key=distance), 1, self.view)
        # Finished work, which nobody asked about, takes few words.
        if requests == 1 and found and not found[0].open:
            done = found[0]
            found = [
                replace(
                    done, outcome=gist.opening(done.outcome, 220), commits=done.commits[-2:], files=done.files[-3:]
                )
            ]
        return [history.of_card(card, "The last session ended on ", requests=requests) for card in found]

    def _past(self, question: PastQuestion) -> list[Entry]:
        if question.subject:
            return self._on_subject(question)
        if period := question.period:
            wanted = SessionFilter(period.start, period.end, scripted=False)
            view = replace(self.view, project=self.view.project or None)  # the home folder asks about all
            found = self._cards(self._store.sessions.newest(view, wanted, IN_DIGEST), IN_DIGEST, view)
            if len(found) > MAX_CARDS or len({card.project for card in found}) > 1:
                return history.digest(self._store, found)
            return [history.of_card(card, "", requests=int(len(found) < 3)) for card in found]
        if self._own and self._context.compacted_at:
            return self._this_session(self._own)
        return [] if self._context.has_task else self._last_session(requests=3)  # else it means its own work
