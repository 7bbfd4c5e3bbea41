"""The one way in: redact, embed, store, reconcile, link."""

import os
from collections.abc import Container, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache

from cashew.config import Settings
from cashew.embed.base import Matrix
from cashew.english.classify import DEFAULT_IMPORTANCE, IMPORTANCE, classify
from cashew.layers import DOCUMENT, MODEL, RULE, TEAM, USER
from cashew.privacy import PRIVATE, clean_tags, guarded, marks_private
from cashew.projects.names import Projects
from cashew.records import (
    EVERYTHING,
    LIVE,
    MANUAL,
    SPOKEN_KINDS,
    TEAM_KIND,
    WORK_TYPES,
    Clock,
    Draft,
    Edge,
    Learned,
    Progress,
    Source,
    no_progress,
)
from cashew.redact import MARK, redact
from cashew.search.embeddings import BATCH, VECTORS_DUE, Embeddings
from cashew.store import Store
from cashew.store.database import BUSY_SECONDS
from cashew.store.holds import CUT, HIDDEN
from cashew.store.rows import New
from cashew.text import traits
from cashew.text.decode import storable
from cashew.text.passages import passage_kind, passages
from cashew.text.words import content_words, sentence_wordings
from cashew.write import forgotten, holding, identity, truth
from cashew.write.connect import Arrival, Connector
from cashew.write.identity import item_of

RESTATEMENT_GAIN = 0.05


@dataclass
class Entry:
    """A draft that is ready to be stored."""

    draft: Draft
    source: Source
    fingerprint: str
    item: str
    vectors: Matrix | None = None
    memory_id: str | None = None  # set once it is stored; before that, the id that it should get


def _is_said_anew(entry: Entry, hidden_at: float, revive: bool) -> bool:
    """Only the user brings back what was forgotten: by a command, or in a session that came after."""
    draft = entry.draft
    is_later = entry.source.kind in SPOKEN_KINDS and draft.time is not None and draft.time.timestamp() > hidden_at
    return draft.authority == USER and (revive or is_later)


def _clean(text: str | None) -> str | None:
    return redact(storable(text))[0] if text else None


def _entities(text: str, given: Sequence[str]) -> tuple[str, ...]:
    named = [word for name in given for word in content_words(_clean(name) or "")]
    return tuple(dict.fromkeys([*named, *traits.entities(text[:2000])]))[: traits.MAX_ENTITIES]


def _authority(draft: Draft, source: Source) -> str:
    if source.kind == TEAM_KIND:
        return TEAM
    if draft.role == "assistant" or draft.form in ("generated", "lesson"):
        return MODEL
    return DOCUMENT if draft.form == "note" else USER


def _passages(draft: Draft) -> list[str]:
    kind = passage_kind(
        is_record=draft.policy.is_record, by_assistant=draft.role == "assistant", in_project=bool(draft.project)
    )
    return passages(draft.text, draft.context, kind)


class Writer:
    def __init__(
        self,
        store: Store,
        embeddings: Embeddings,
        settings: Settings,
        clock: Clock,
        env: Mapping[str, str] = os.environ,
    ) -> None:
        self.store, self.embeddings, self.settings, self.clock, self.env = store, embeddings, settings, clock, env
        self.projects = Projects(store, env, clock)
        self.project_id = cache(self.projects.id_of)
        self._former_names = cache(store.projects.former)
        self.reconciled: Container[str] = ()  # fingerprints that another brain has checked against each other
        self._promoted: list[int] = []  # they have just become rules, so they may replace others
        self.defer = False  # leave vectors, and the comparisons that need them, to `catch_up`

    def prepare(self, draft: Draft, source: Source, previous: str = "") -> Entry:
        """Redact, fill in what was left open, and work out the identity. `previous` is the text before it."""
        text, domains = draft.text if draft.scrubbed else _clean(draft.text) or "", self.settings.domains
        if not draft.policy.is_record:
            kind = draft.type or ("fact" if draft.layer == RULE else classify(text, "fact"))
        else:
            kind = draft.type if draft.type in WORK_TYPES else "observation"
        tags = [*map(storable, draft.tags)]
        if "#" in text and marks_private(text):
            tags.append(PRIVATE)
        ready = replace(
            draft,
            text=text,
            type=kind,
            domain=_clean(draft.domain) or (domains.ai if draft.role == "assistant" else domains.user),
            tags=clean_tags(tags),
            context=_clean(draft.context),
            heading=_clean(draft.heading),
            ref=draft.ref if draft.scrubbed else _clean(draft.ref),
            project=self.project_id(draft.project),
            importance=IMPORTANCE.get(kind, DEFAULT_IMPORTANCE) if draft.importance is None else draft.importance,
            entities=() if draft.policy.is_record else _entities(text, draft.entities),
            authority=draft.authority or _authority(draft, source),
        )
        candidates = identity.candidates(
            ready, self._former_names(ready.project) if ready.project else [], previous
        )
        known = self.store.memories.matching(candidates) if len(candidates) > 1 else {}
        return Entry(ready, source, next((c for c in candidates if c in known), candidates[0]), item_of(draft))

    def _to_embed(self, entries: Sequence[Entry], *, revive: bool = False) -> list[Entry]:
        wanted = [] if self.defer else [entry for entry in entries if not entry.draft.words_only]
        known = set(self.store.memories.matching(entry.fingerprint for entry in wanted))
        purged = self.store.memories.purged(known)
        known -= {
            e.fingerprint
            for e in wanted
            if e.fingerprint in purged and _is_said_anew(e, purged[e.fingerprint][1], revive)
        }
        return list({e.fingerprint: e for e in reversed(wanted) if e.fingerprint not in known}.values())

    def start_embedding(self, entries: Sequence[Entry], pool: Executor) -> None:
        self.embeddings.start_embedding([_passages(entry.draft) for entry in self._to_embed(entries)], pool)

    def embed(self, entries: Sequence[Entry], *, revive: bool = False) -> None:
        """The slow step, done before the write lock is taken."""
        new = self._to_embed(entries, revive=revive)
        embedded = self.embeddings.embed_memories([_passages(entry.draft) for entry in new])
        for entry, vectors in zip(new, embedded, strict=True):
            entry.vectors = vectors

    def commit(self, entries: Sequence[Entry], report: Learned, *, revive: bool = False) -> list[Edge]:
        """Store embedded entries. `revive` lets them bring back what was forgotten. Returns possible conflicts."""
        store, now = self.store, self.clock()
        with store.writing():
            self.embeddings.check()
            added = self._insert(entries, now, report, revive)
            wanting = [(entry, num) for entry, num in added if not entry.draft.words_only]
            embedded = [(e.memory_id or "", num, e.vectors) for e, num in wanting if e.vectors is not None]
            if embedded:
                store.vectors.add(embedded, now)
            if store.vectors.enabled:
                report.unembedded += len(wanting) - len(embedded)
            stored = [(e.memory_id, e.draft, e.source) for e in entries if e.memory_id and e.draft.text]
            forgotten.guard(store, stored, self.settings, now)
            statements = [(entry, num) for entry, num in added if entry.draft.policy.reconciled]
            memories = store.memories.numbered((num for _, num in statements), EVERYTHING)
            conflicts = []
            if self.defer and store.vectors.enabled and wanting:
                store.db.set_meta(VECTORS_DUE, 1)
                for memory in memories.values():
                    store.memories.update(memory.id, traits=memory.traits | traits.DEFERRED)
            else:
                arrivals = [Arrival(memories[num], e.vectors, e.draft.entities) for e, num in statements]
                conflicts = self._connector().connect([*arrivals, *self._stored(self._promoted)], report)
            self._promoted = []
            for entry in entries:
                self._obey(entry, entries, now, report)
            return conflicts

    def _stored(self, nums: Sequence[int]) -> list[Arrival]:
        """Live memories as if they had just arrived."""
        arrivals = []
        for num, memory in sorted(self.store.memories.numbered(nums, LIVE).items()) if nums else []:
            vectors = self.store.vectors.of([num])[1] if self.store.vectors.model else None
            sound = vectors if vectors is not None and len(vectors) else None
            arrivals.append(Arrival(memory, sound, _entities(memory.content, ())))
        return arrivals

    def _connector(self) -> Connector:
        return Connector(self.store, self.embeddings, self.settings, self.clock(), self.reconciled)

    def _insert(
        self, entries: Sequence[Entry], now: datetime, report: Learned, revive: bool
    ) -> list[tuple[Entry, int]]:
        """Store the new ones and restate the others. Returns the new ones with their nums."""
        store = self.store
        source_ids = {source: store.sources.ensure(source) for source in dict.fromkeys(e.source for e in entries)}
        known = store.memories.matching(entry.fingerprint for entry in entries)
        purged = store.memories.purged(known)
        said_anew = {
            e.fingerprint
            for e in entries
            if e.fingerprint in purged and _is_said_anew(e, purged[e.fingerprint][1], revive)
        }
        for fingerprint in said_anew:
            store.memories.update(known.pop(fingerprint), fingerprint=None)
        new: dict[str, Entry] = {}
        for entry in entries:
            if entry.fingerprint not in known:
                new.setdefault(entry.fingerprint, entry)
        rows = [
            New(e.draft, e.fingerprint, (source_ids[e.source], e.source.locator), e.memory_id or "")
            for e in new.values()
        ]
        stored = dict(zip(new, store.memories.insert(rows, now), strict=True))
        known |= {fingerprint: memory_id for fingerprint, (memory_id, _) in stored.items()}
        episodes = []  # their mentions are written together, since a session has thousands
        for entry in entries:
            draft, source_id, memory_id = entry.draft, source_ids[entry.source], known[entry.fingerprint]
            if entry.fingerprint in new and draft.policy.is_record:
                entry.memory_id = memory_id
                episodes.append(
                    (source_id, entry.item, memory_id, draft.ref, (draft.time or now).timestamp(), draft.context)
                )
            elif new.get(entry.fingerprint) is entry:
                entry.memory_id = memory_id
                self._mention(entry, source_id, now)
                if entry.fingerprint in said_anew or (
                    revive and store.sentences.owners(sentence_wordings(draft.text))
                ):
                    store.memories.mark_restored(memory_id, now)
            else:
                store.sources.mention_many(episodes)
                episodes = []
                self._restate(entry, memory_id, source_id, now, report, revive)
        store.sources.mention_many(episodes)
        report.added += [memory_id for memory_id, _ in stored.values()]
        report.redacted += sum(entry.draft.text.count(MARK) for entry in new.values())
        return [(entry, stored[fingerprint][1]) for fingerprint, entry in new.items()]

    def catch_up(self, progress: Progress = no_progress) -> tuple[int, int]:
        """Embed what lacks a vector, and compare what was deferred.

        Returns how many got one and how many lack one.
        """
        store = self.store
        with store.db.bookkeeping(BUSY_SECONDS):
            round_ = os.urandom(4).hex()  # a writer that defers more meanwhile replaces it
            if store.db.meta(VECTORS_DUE):
                store.db.set_meta(VECTORS_DUE, round_)
        deferred = store.memories.deferred()
        done = self.embeddings.fill(progress, only=set(deferred))[0] if deferred else 0
        for start in range(0, len(deferred), BATCH):
            with store.writing():
                batch = deferred[start : start + BATCH]
                for memory in store.memories.numbered(batch, EVERYTHING).values():
                    store.memories.update(memory.id, traits=memory.traits & ~traits.DEFERRED)
                self._connector().connect(self._stored(batch), Learned())
        more, left = self.embeddings.fill(progress)
        with store.writing():
            if not left and store.db.meta(VECTORS_DUE) == round_:
                store.db.set_meta(VECTORS_DUE, 0)
        return done + more, left

    def _mention(self, entry: Entry, source_id: int, now: datetime) -> bool:
        draft = entry.draft
        return self.store.sources.mention(
            source_id, entry.item, entry.memory_id,
            said_at=(draft.time or now).timestamp(), ref=draft.ref, context=draft.context, links=draft.links,
        )  # fmt: skip

    def _restate(
        self, entry: Entry, memory_id: str, source_id: int, now: datetime, report: Learned, revive: bool
    ) -> None:
        """The same fact again: strengthen the memory that holds it."""
        store, draft = self.store, entry.draft
        while keeper := store.memories.field(memory_id, "keeper"):
            memory_id = keeper
        memory, entry.memory_id = store.memories.get(memory_id), memory_id
        if draft.authority == MODEL and memory.authority in (USER, TEAM) and not draft.policy.is_record:
            report.unchanged += 1  # a model's copy may neither tag it, nor make it the latest word again
            return
        if draft.layer == RULE and memory.authority == MODEL and memory.source == MANUAL.locator:
            later = store.memories.tag_times(memory_id)  # the tags that a model gave it must not hide a rule
            store.memories.update(memory_id, tags=",".join(tag for tag in memory.tags if tag in later) or None)
        store.memories.add_tags(memory_id, draft.tags, now)
        if memory.state == "forgotten" and not _is_said_anew(
            entry, store.memories.field(memory_id, "state_at"), revive
        ):
            report.forgotten += 1
            entry.memory_id = None
            return
        if draft.layer == RULE and memory.layer != RULE:  # a fact or a lesson that the user now gives as a rule
            store.memories.update(memory_id, layer=RULE, node_type=draft.type)
            self._promoted.append(memory.num)
        had_source = store.sources.first_mention(memory_id) is not None
        if not self._mention(entry, source_id, now):
            report.unchanged += 1
            return
        store.sources.restated(memory_id, entry.source.locator, now)
        said = (draft.time or now).timestamp()
        store.memories.update(
            memory_id,
            said_at=max(said, memory.time.timestamp()),
            first_said_at=min(said, store.memories.field(memory_id, "first_said_at")),
            touched_at=now.timestamp(),
            importance=min(1.0, max(memory.importance + RESTATEMENT_GAIN, draft.importance or 0)),
            tier="long-term" if memory.tier == "archival" else memory.tier,
            **({} if had_source else store.sources.first_mention(memory_id) or {}),
        )
        if draft.authority == USER != memory.authority and (revive or not memory.from_team):  # it is now their own
            others = traits.BY_ASSISTANT | traits.GENERATED | traits.FROM_TEAM
            domain = draft.domain if memory.traits & traits.BY_ASSISTANT else memory.domain
            store.memories.update(memory_id, authority=USER, domain=domain, traits=memory.traits & ~others)
        if draft.context != memory.context or memory.state == "forgotten":
            store.memories.reindex(memory_id)
        if memory.state in ("decayed", "forgotten"):
            store.holds.remove(store.holds.on([memory_id], HIDDEN))
            store.memories.mark_restored(memory_id, now)
            store.memories.set_state(memory_id, "live", "it was said again", now)
            holding.release(store, store.holds.by([memory_id], HIDDEN, CUT), f"along with {memory_id}", now)
        report.superseded += [id_ for id_ in truth.redirect(store, memory_id, now) if id_ != memory_id]
        report.reinforced.append(memory_id)

    def _obey(self, entry: Entry, batch: Sequence[Entry], now: datetime, report: Learned) -> None:
        """Add what the draft itself states: its origins, its causes, and what it replaces."""
        store, draft, memory_id = self.store, entry.draft, entry.memory_id
        if not memory_id or not (draft.causes or draft.derived_from or draft.supersedes):
            return
        edges = [
            Edge(e.memory_id, memory_id, "causal") for e in batch if e.memory_id and e.draft.text in draft.causes
        ]
        edges += [Edge(parent, memory_id, "derived") for parent in draft.derived_from]
        report.edges += store.edges.add(edges, now, cycle=store.journal.cycle)
        store.memories.add_tags(
            memory_id, [tag for parent in draft.derived_from for tag in store.memories.get(parent).tags], now
        )
        if draft.supersedes and draft.supersedes != memory_id:
            winner, loser = store.memories.get(memory_id), store.memories.get(draft.supersedes)
            if draft.authority == MODEL and loser.outranks(winner):
                store.edges.add(
                    [Edge(loser.id, winner.id, "tension", reason="a model says it is out of date")], now
                )
                return
            if loser.id in (triggers := store.triggers.of([winner.id, loser.id])) and winner.id not in triggers:
                store.triggers.replace(winner.id, triggers[loser.id])
            store.evidence.add(replace(link, memory=winner.id) for link in store.evidence.of([loser.id], "support"))
            if winner.project and not loser.project:
                store.edges.add([Edge(winner.id, loser.id, "overrides")], now)
                store.memories.add_tags(winner.id, guarded(loser.tags, self.settings), now)
                return
            truth.overrule(store, winner, loser, "stated by the user", self.settings, now)
            if loser.id not in report.superseded:
                report.superseded.append(loser.id)

    def write(
        self, drafts: Sequence[Draft], source: Source, report: Learned, *, revive: bool = False
    ) -> tuple[list[Entry], list[Edge]]:
        entries = [self.prepare(draft, source) for draft in drafts]
        self.embed(entries, revive=revive)
        conflicts = self.commit(entries, report, revive=revive)
        self.embeddings.refresh()
        return entries, conflicts
