"""The one way in: redact, embed, store, reconcile, link."""

import os
from collections.abc import Container, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache

import numpy as np

from cashew.config import Settings
from cashew.embed.base import Matrix
from cashew.layers import RECONCILED, RULE
from cashew.learn import hiding, identity, link, truth
from cashew.learn.classify import DEFAULT_IMPORTANCE, IMPORTANCE, classify
from cashew.learn.compare import Relation, relate
from cashew.learn.identity import item_of
from cashew.learn.projects import Projects
from cashew.learn.reconcile import reconcile
from cashew.privacy import PRIVATE, clean_tags, guarded, marks_private
from cashew.records import Clock, Draft, Edge, Learned, Memory, Source, View
from cashew.space import Space
from cashew.store import Store
from cashew.text import traits
from cashew.text.decode import storable
from cashew.text.secrets import MARK, redact
from cashew.text.words import content_words, full_sentences, jaccard, sentence_wordings, stems, wording

NOMINEES = 8
WORD_OVERLAP = 0.5  # without vectors, the overlap that counts as very close
RESTATEMENT_GAIN = 0.05
_COMPARABLE = View(states=("live", "superseded"), layers=RECONCILED)


@dataclass
class Entry:
    """A draft that is ready to be stored."""

    draft: Draft
    source: Source
    fingerprint: str
    item: str
    vectors: Matrix | None = None
    memory_id: str | None = None  # set once it is stored; before that, the id that it should get


def _clean(text: str | None) -> str | None:
    return redact(storable(text))[0] if text else None


def _entities(text: str, given: Sequence[str]) -> tuple[str, ...]:
    named = [word for name in given for word in content_words(_clean(name) or "")]
    return tuple(dict.fromkeys([*named, *traits.entities(text[:2000])]))[: traits.MAX_ENTITIES]


def _overrides(memory: Memory, similar: Sequence[Memory]) -> list[Edge]:
    """A project's correction of what holds everywhere hides nothing, since other projects still go by that."""
    if not memory.project or memory.generated or memory.traits & traits.BY_ASSISTANT:
        return []
    return [
        Edge(memory.id, other.id, "overrides")
        for other in similar
        if other.project is None and other.time <= memory.time
        if relate(other.content, memory.content) >= Relation.CONFLICT
    ]


class Writer:
    def __init__(
        self, store: Store, space: Space, settings: Settings, clock: Clock, env: Mapping[str, str] = os.environ
    ) -> None:
        self.store, self.space, self.settings, self.clock, self.env = store, space, settings, clock, env
        self.projects = Projects(store, env, clock)
        self.project_id = cache(self.projects.id_of)
        self.reconciled: Container[
            str
        ] = ()  # fingerprints that another brain has already checked against each other

    def prepare(self, draft: Draft, source: Source, previous: str = "") -> Entry:
        """Redact, fill in what was left open, and work out the identity. `previous` is the text before it."""
        text, domains = _clean(draft.text) or "", self.settings.domains
        kind = "observation" if draft.policy.is_record else draft.type or classify(text, "fact")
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
            ref=_clean(draft.ref),
            project=self.project_id(draft.project),
            importance=IMPORTANCE.get(kind, DEFAULT_IMPORTANCE) if draft.importance is None else draft.importance,
            entities=() if draft.policy.is_record else _entities(text, draft.entities),
        )
        candidates = identity.fingerprints(self.store, text, ready.project, identity.anchor_of(ready, previous))
        known = self.store.memories.matching(candidates) if len(candidates) > 1 else {}
        return Entry(ready, source, next((c for c in candidates if c in known), candidates[0]), item_of(draft))

    def _new(self, entries: Sequence[Entry], *, revive: bool = False) -> list[Entry]:
        known = set(self.store.memories.matching(entry.fingerprint for entry in entries))
        known -= set(self.store.memories.purged(known) if revive else ())
        return list({e.fingerprint: e for e in reversed(entries) if e.fingerprint not in known}.values())

    def start_embedding(self, entries: Sequence[Entry], pool: Executor) -> None:
        self.space.start_embedding([(e.draft.text, e.draft.context) for e in self._new(entries)], pool)

    def embed(self, entries: Sequence[Entry], *, revive: bool = False) -> None:
        """The slow step, done before the write lock is taken."""
        new = self._new(entries, revive=revive)
        embedded = self.space.embed_memories([(entry.draft.text, entry.draft.context) for entry in new])
        for entry, vectors in zip(new, embedded, strict=True):
            entry.vectors = vectors

    def commit(self, entries: Sequence[Entry], report: Learned, *, revive: bool = False) -> list[Edge]:
        """Store embedded entries.

        `revive` lets them bring back what was forgotten. Returns new possible conflicts.
        """
        store, now = self.store, self.clock()
        with store.writing():
            self.space.check()
            known = store.memories.matching(entry.fingerprint for entry in entries)
            source_ids = {
                source: store.sources.ensure(source) for source in dict.fromkeys(e.source for e in entries)
            }
            added: list[tuple[Entry, Memory]] = []
            for entry in entries:
                source_id = source_ids[entry.source]
                if said_anew := revive and bool(store.memories.purged([entry.fingerprint])):
                    store.memories.update(known.pop(entry.fingerprint), fingerprint=None)
                if entry.fingerprint in known:
                    self._restate(entry, known[entry.fingerprint], source_id, now, report, revive)
                    continue
                origin = source_id, entry.source.locator
                memory = store.memories.insert(entry.draft, entry.fingerprint, origin, now, entry.memory_id or "")
                entry.memory_id = known[entry.fingerprint] = memory.id
                self._mention(entry, source_id, now)
                if said_anew or (revive and store.sentences.owners(sentence_wordings(memory.content))):
                    store.memories.update(memory.id, vouched_at=now.timestamp())
                added.append((entry, memory))
                report.added.append(memory.id)
                report.redacted += memory.content.count(MARK)
            embedded = [
                (memory.id, memory.num, entry.vectors) for entry, memory in added if entry.vectors is not None
            ]
            if embedded:
                store.vectors.add(embedded, now)
            if store.vectors.enabled:
                report.unembedded += len(added) - len(embedded)
            self._guard(entries, now)
            conflicts = self._connect([pair for pair in added if pair[1].policy.reconciled], now, report)
            for entry in entries:
                self._obey(entry, entries, now, report)
            return conflicts

    def _guard(self, entries: Sequence[Entry], now: datetime) -> None:
        """A sentence that is private anywhere is private everywhere."""
        store = self.store
        stored = [entry for entry in entries if entry.memory_id and entry.draft.text]
        texts = [entry.draft.text for entry in stored if identity.means_something_alone(entry.draft)]
        for group in store.memories.worded(texts).values():
            tags = guarded((tag for memory in group for tag in memory.tags), self.settings)
            for memory in (memory for memory in group if not tags <= set(memory.tags)):
                store.memories.add_tags(memory.id, tags, now)
        for entry in stored if store.sentences.any() else []:
            owners = store.sentences.owners(map(wording, full_sentences(entry.draft.text)))
            tags = guarded((tag for owner in owners for tag in clean_tags(owner.tags)), self.settings)
            store.memories.add_tags(entry.memory_id or "", tags, now)
        for entry in stored:
            if guarded(entry.draft.tags, self.settings):
                hiding.keep_private(store, entry.memory_id or "", self.settings, now)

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
        if draft.layer == RULE:  # a fact that the user now gives as a rule
            store.memories.update(memory_id, layer=RULE)
        store.memories.add_tags(memory_id, draft.tags, now)
        if memory.state == "forgotten" and not revive:
            report.forgotten += 1
            entry.memory_id = None
            return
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
        if draft.role == "user" and memory.traits & traits.BY_ASSISTANT:  # the user has made it their own
            store.memories.update(
                memory_id, domain=draft.domain, traits=memory.traits & ~(traits.BY_ASSISTANT | traits.GENERATED)
            )
        if draft.context != memory.context or memory.state == "forgotten":
            store.memories.reindex(memory_id)
        if memory.state in ("decayed", "forgotten"):
            store.memories.update(memory_id, vouched_at=now.timestamp())
            store.memories.set_state(memory_id, "live", "it was said again", now)
        report.superseded += [id_ for id_ in truth.redirect(store, memory_id, now) if id_ != memory_id]
        report.reinforced.append(memory_id)

    def _nominate(self, added: Sequence[tuple[Entry, Memory]]) -> dict[int, list[tuple[int, float]]]:
        """For each new memory's num, the earlier memories most like it, with their cosines."""
        self.store.index.sync()
        nominees: dict[int, list[tuple[int, float]]] = {}
        for project in dict.fromkeys(memory.project for _, memory in added):
            group = {m.num: e.vectors[0] for e, m in added if m.project == project and e.vectors is not None}
            if group:
                view, floor = replace(_COMPARABLE, project=project or ""), self.space.profile.nominate
                found = self.store.index.earlier_neighbours(
                    list(group), np.array(list(group.values())), view, NOMINEES, floor
                )
                nominees |= zip(group, found, strict=True)
        for entry, memory in added:
            if entry.vectors is None and (asked := content_words(memory.content)[:12]):
                nominees[memory.num] = [
                    (num, 0.0) for num in self.store.keywords.closest(asked, before=memory.num, limit=NOMINEES)
                ]
        return nominees

    def _connect(self, added: Sequence[tuple[Entry, Memory]], now: datetime, report: Learned) -> list[Edge]:
        if not added:
            return []
        store, profile, nominees = self.store, self.space.profile, self._nominate(added)
        loaded = store.memories.numbered({num for near in nominees.values() for num, _ in near}, _COMPARABLE)
        link_floor, conflict_floor = profile.link, profile.conflict
        conflicts: list[Edge] = []
        previous = None
        for entry, memory in added:
            similar = [(loaded[num], cosine) for num, cosine in nominees.get(memory.num, ()) if num in loaded]
            closeness = [
                (
                    other,
                    cosine >= conflict_floor
                    if cosine
                    else jaccard(stems(other.content), stems(memory.content)) >= WORD_OVERLAP,
                )
                for other, cosine in similar
            ]
            if entry.fingerprint in self.reconciled:
                closeness = [
                    pair
                    for pair in closeness
                    if store.memories.field(pair[0].id, "fingerprint") not in self.reconciled
                ]
            tensions = reconcile(store, memory, closeness, self.settings, now, report)
            edges = [
                *tensions,
                *_overrides(memory, [other for other, _ in closeness]),
                *link.semantic(memory, similar, link_floor),
                *link.entity(store, memory, entry.draft.entities),
                *link.causal(store, memory, [other for other, _ in similar], previous),
            ]
            report.edges += store.edges.add(edges, now, cycle=store.journal.cycle)
            conflicts += tensions
            previous = memory.id
        states = store.memories.fields({id_ for edge in conflicts for id_ in (edge.parent, edge.child)}, "state")
        conflicts = [edge for edge in conflicts if states[edge.parent] == states[edge.child] == ("live",)]
        report.conflicts += len(conflicts)
        return conflicts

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
        self.space.refresh()
        return entries, conflicts
