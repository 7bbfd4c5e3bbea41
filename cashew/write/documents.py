"""Bringing a brain in line with its sources.

Each piece of a source is recorded as it is stored, and the source's version last. So a run that is interrupted
and repeated does exactly the work that is left.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Protocol

from cashew import privacy
from cashew.errors import LLMFailure
from cashew.records import (
    DERIVED_KINDS,
    EVERYTHING,
    GIT_KIND,
    LIVE,
    SPOKEN_KINDS,
    Document,
    Draft,
    Edge,
    Learned,
    Progress,
    Session,
    Usage,
    no_progress,
)
from cashew.redact import scrub
from cashew.store.sources import Known
from cashew.text import traits
from cashew.write import evidence, private, scope, truth
from cashew.write.forgotten import without_forgotten, without_hidden_leads
from cashew.write.holding import cut_from_messages
from cashew.write.identity import fallback_item, item_of, late_item
from cashew.write.writer import Entry, Writer

BATCH = 256
DEFERRED_BATCH = 4096
REPLACED = "its note is superseded"
GIVE_UP_AFTER = 3  # LLM failures in a row


class Reader(Protocol):
    """An LLM that puts a document's pieces into statements of its own."""

    name: str
    usage: Usage

    def chunks(self, drafts: Sequence[Draft]) -> Iterator[list[Draft]]: ...

    def statements(self, drafts: Sequence[Draft]) -> list[Draft]:
        """Raises LLMFailure."""

    def judge(self, conflicts: Sequence[Edge], report: Learned) -> None: ...


@dataclass
class _Batch:
    entries: list[Entry] = field(default_factory=list)
    distilled: list[tuple[Document, list[Draft]]] = field(default_factory=list)  # chunks that the LLM has read
    # Items without a memory: pieces of which the LLM kept nothing, and the marks on those on which it failed.
    without_memory: list[tuple[Document, str]] = field(default_factory=list)
    finished: list[Document] = field(default_factory=list)


def _place(document: Document) -> tuple[str, str]:
    return document.source.kind, document.source.locator


class DocumentWriter:
    def __init__(
        self,
        writer: Writer,
        reader: Reader | None = None,
        *,
        keep: Callable[[Draft], bool] = lambda draft: True,
        progress: Progress = no_progress,
    ) -> None:
        """`keep` chooses the drafts to store as they are, where no LLM reads them."""
        self._writer, self._store, self._reader, self._keep, self._progress = (
            writer,
            writer.store,
            reader,
            keep,
            progress,
        )
        self._batch, self._embedding, self._failures = _Batch(), _Batch(), 0
        self._unfinished: set[str] = set()  # locators of the sources with a part that the LLM has yet to read
        self.report = Learned(llm=reader.name, usage=reader.usage) if reader else Learned()

    def unread(self, document: Document) -> list[tuple[Draft, str]]:
        """The drafts that are new, or that the LLM is to read after all, each with the text before it."""
        known = self._store.sources.find(document.source.kind, document.source.locator)
        items = self._store.sources.items(known.id, map(item_of, document.drafts)) if known else {}
        for draft in self._fallbacks(document, document.drafts) if self._reader else ():
            stored = self._store.memories.many(items.get(item_of(draft), ()), EVERYTHING).values()
            # What has since been corrected, forgotten, pinned or made private stays as it is.
            if self.may_send(document, draft) and all(
                m.state == "live" and not m.permanent and privacy.may_send(m.tags, self._writer.settings)
                for m in stored
            ):
                items.pop(item_of(draft), None)
        texts = ["", *(draft.text for draft in document.drafts)]
        return [
            (draft, previous)
            for draft, previous in zip(document.drafts, texts, strict=False)
            if not (items.get(item := item_of(draft)) or (self._reader and item in items))
        ]

    def _fallbacks(self, document: Document, drafts: Sequence[Draft]) -> list[Draft]:
        """Those of the drafts on which an LLM has failed before."""
        known = self._store.sources.find(document.source.kind, document.source.locator)
        marks = self._store.sources.items(known.id, map(fallback_item, drafts)) if known else {}
        return [draft for draft in drafts if fallback_item(draft) in marks]

    def may_send(self, document: Document, draft: Draft) -> bool:
        if not self._reader or document.reader == "nobody" or draft.policy.is_record:
            return False
        return privacy.may_send(draft.tags, self._writer.settings)

    def run(self, documents: Iterable[Document]) -> Learned:
        size = DEFERRED_BATCH if self._writer.defer else BATCH
        with ThreadPoolExecutor(1) as pool:
            for document in documents:
                waiting = (*self._embedding.finished, *self._batch.finished)
                if any(_place(other) == _place(document) for other in waiting):
                    self._advance()
                document = without_hidden_leads(
                    self._store, document, self._writer.settings, self._writer.project_id
                )
                self._adopt_late_answer(document)
                document = self._as_stored(document)
                unread = self.unread(document)
                if document.reader != "llm":
                    self.report.unchanged += len(document.drafts) - len(unread)
                for entries in self._entries(document, self._not_forgotten(document, unread)):
                    self._batch.entries += entries
                    if self._reader:  # what an LLM was paid for is saved at once
                        self._advance()
                    elif len(self._batch.entries) >= size:
                        self._advance(pool)
                self._batch.finished.append(document)
                if len(self._batch.finished) >= size // 4:
                    self._advance(pool)
            if self._embedding.entries:
                self._advance(pool)
            self._advance()
        return self.report

    def _adopt_late_answer(self, document: Document) -> None:
        """An answer that a hook handed over before the transcript had it now gets its id and its time."""
        store = self._store
        known = store.sources.find(document.source.kind, document.source.locator) if document.session else None
        if not known:
            return
        answers = {late_item(d): d for d in reversed(document.drafts) if d.role == "assistant" and d.ref}
        for item, ids in store.sources.items(known.id, answers).items():
            draft = answers[item]
            with store.writing():
                said = (draft.time or self._writer.clock()).timestamp()
                store.sources.rekey(known.id, item, item_of(draft), draft.ref, said)
                for memory_id in ids:
                    store.memories.update(memory_id, ref=draft.ref, said_at=said, first_said_at=said)

    def _as_stored(self, document: Document) -> Document:
        """A session less what was forgotten with it. A failure that is now told in other words stays one."""
        store, source = self._store, document.source
        session = store.sessions.named(source.locator, document.session.id if document.session else "")
        drafts = document.drafts
        if session and session.forgotten_at:
            drafts = [draft for draft in drafts if draft.time and draft.time.timestamp() > session.forgotten_at]
            self.report.forgotten += len(document.drafts) - len(drafts)
        if document.session and (known := store.sources.find(source.kind, source.locator)):
            items = store.sessions.work_items(known.id) if any(d.type in ("failure", "fix") for d in drafts) else {}
            for at, draft in enumerate(drafts if items else []):
                kind, time = draft.type or "", draft.time.timestamp() if draft.time else 0
                if item := items.get((kind, draft.ref or "")) or items.get((kind, time)):
                    drafts[at] = replace(draft, item=item)
        return replace(document, drafts=drafts)

    def _not_forgotten(self, document: Document, unread: list[tuple[Draft, str]]) -> list[tuple[Draft, str]]:
        if not self._store.sentences.any():
            return unread
        project_id = self._writer.project_id
        left = [
            (without_forgotten(self._store, draft, document.source, project_id(draft.project)), previous)
            for draft, previous in unread
        ]
        self.report.forgotten += sum(new is not old for (new, _), (old, _) in zip(left, unread, strict=True))
        return [(draft, previous) for draft, previous in left if draft]

    def _advance(self, pool: Executor | None = None) -> None:
        """Store the batch before, while the pool embeds the present one. Without a pool, store both."""
        earlier, self._embedding, self._batch = self._embedding, self._batch, _Batch()
        if pool and not self._writer.defer:
            from threadpoolctl import threadpool_limits

            self._writer.start_embedding(self._embedding.entries, pool)
            with threadpool_limits(1, "blas"):  # its idle threads would spin on the cores that are embedding
                self._store_batch(earlier)
        else:
            self._store_batch(earlier)
            self._store_batch(self._embedding)
            self._embedding = _Batch()

    def _entries(self, document: Document, unread: Sequence[tuple[Draft, str]]) -> Iterator[list[Entry]]:
        writer, previous = self._writer, {id(draft): text for draft, text in unread}
        sent = [draft for draft, _ in unread if self.may_send(document, draft)]
        verbatim = [draft for draft, _ in unread if not (sent and self.may_send(document, draft))]
        for chunk in self._reader.chunks(sent) if self._reader else ():
            distilled = self._distil(chunk)
            if distilled is None:
                verbatim += chunk
                self._unfinished.add(document.source.locator)
                if document.reader != "llm":
                    marked = self._fallbacks(document, chunk)
                    self._batch.without_memory += [(document, fallback_item(d)) for d in chunk if d not in marked]
                continue
            fruitful = {draft.item for draft in distilled}
            self._batch.without_memory += [(document, item) for item in map(item_of, chunk) if item not in fruitful]
            self._batch.distilled.append((document, chunk))
            yield [writer.prepare(draft, document.source) for draft in distilled]
        kept = [draft for draft in verbatim if document.reader != "llm" and self._keep(draft)]
        for start in range(0, len(kept), BATCH):
            yield [
                writer.prepare(draft, document.source, previous[id(draft)]) for draft in kept[start : start + BATCH]
            ]

    def _distil(self, chunk: list[Draft]) -> list[Draft] | None:
        if self._reader is None or self._failures >= GIVE_UP_AFTER:
            return None
        try:
            drafts = self._reader.statements(chunk)
        except LLMFailure as error:
            self._failures += 1
            rest = "That part" if self._failures < GIVE_UP_AFTER else "That part and all after it"
            self.report.llm_failures.append(f"{error} {rest} was read without the LLM.")
            return None
        self._failures = 0
        return drafts

    def _store_batch(self, batch: _Batch) -> None:
        if not (batch.entries or batch.without_memory or batch.finished):
            return
        store, writer, now = self._store, self._writer, self._writer.clock()
        writer.embed(batch.entries)
        with store.writing():
            for document, chunk in batch.distilled:
                if redone := self._fallbacks(document, chunk):
                    items = [*map(item_of, redone), *map(fallback_item, redone)]
                    dropped = store.sources.drop_items(store.sources.ensure(document.source), items, now)
                    self.report.retired += truth.unsourced(store, dropped, now)
            conflicts = writer.commit(batch.entries, self.report)
            for document, item in batch.without_memory:
                store.sources.mention(store.sources.ensure(document.source), item, None, said_at=now.timestamp())
            moved = [num for document in batch.finished for num in self._finish(document)]
            store.index.graph_changed()
        writer.embeddings.renew(moved)
        writer.embeddings.refresh()
        if self._reader and self._failures < GIVE_UP_AFTER:
            self._reader.judge(conflicts, self.report)
        self._progress("Storing", len(self.report.added) + len(self.report.reinforced), None)

    def _finish(self, document: Document) -> list[int]:
        """Once all of a document's pieces are in: chain them, follow new tags and headings, retire the rest.

        Returns the nums of the memories whose context has changed, and with it their vectors.
        """
        store, now = self._store, self._writer.clock()
        source_id = store.sources.ensure(document.source)
        pieces = {item_of(draft): draft for draft in document.drafts}
        items = store.sources.items(source_id, None if document.complete else pieces)
        chain = [id_ for item, draft in pieces.items() if not draft.words_only for id_ in items.get(item, ())]
        self.report.edges += store.edges.add((Edge(a, b, "temporal") for a, b in pairwise(chain)), now)
        moved: set[str] = set()
        tagged: set[str] = set()
        if (known := store.sources.find(document.source.kind, document.source.locator)) and known.digest:
            for item, draft in pieces.items():
                for memory_id in items.get(item, ()):
                    if store.memories.add_tags(memory_id, draft.tags, now):
                        tagged.add(memory_id)
                    if not draft.policy.is_record:
                        self._follow_date(memory_id, source_id, draft)
                if draft.policy.is_record and not draft.context:
                    continue
                ref, context = (scrub(text) if text else None for text in (draft.ref, draft.context))
                if items.get(item) and store.sources.describe_again(source_id, item, ref, context):
                    moved.update(id_ for id_ in items[item] if store.memories.field(id_, "content"))
        gone = (
            items.keys() - pieces.keys() - set(map(fallback_item, document.drafts))
            if document.complete
            else store.sources.items_with_ref(source_id, document.withdrawn)
        )
        dropped = store.sources.drop_items(source_id, gone, now)
        if document.project:
            stated = [memory_id for ids in items.values() for memory_id in ids]
            self._move_into(self._writer.project_id(document.project), stated, source_id)
        if document.source.kind != GIT_KIND and any(draft.policy.is_record for draft in document.drafts):
            about = document.session or Session()
            store.sessions.record(
                source_id, id=about.id, agent=about.agent, branch=about.branch, folder=about.folder
            )
            prompts = [message.scripted for message in about.messages if message.is_prompt]
            for session in store.sessions.of_sources([source_id]) if prompts else []:
                store.sessions.update(session.id, scripted=all(prompts))
        self._link(document, source_id, items, dropped)
        before = store.memories.fields(moved, "num", "context")
        self.report.retired += truth.unsourced(store, moved | dropped, now)
        # A private piece that was reworded is still private.
        private.keep_private(store, dropped | tagged, self._writer.settings, now)
        # A file of chats has no drafts of its own, and is unfinished if any chat is.
        unfinished = document.source.locator in self._unfinished if document.drafts else bool(self._unfinished)
        version = "" if unfinished else document.version
        store.sources.mark_read(source_id, document.source, version, document.digest or "-", now)
        if document.source.names:
            store.db.set_meta("links_due", 1)  # until `link_notes` has run, even if this run is cut short
        self.report.documents += bool(document.drafts) and document.source.kind not in DERIVED_KINDS
        return [row[0] for id_, row in store.memories.fields(moved, "num", "context").items() if row != before[id_]]

    def _link(self, document: Document, source_id: int, items: dict[str, list[str]], dropped: set[str]) -> None:
        """Record what its memories rest on, and the work that its messages tell of."""
        store, drafts = self._store, document.drafts
        store.steps.add(
            (id_, step) for d in drafts if d.steps for id_ in items.get(item_of(d), []) for step in d.steps
        )
        for draft in (draft for draft in drafts if draft.triggers):
            for memory in store.memories.many(items.get(item_of(draft), []), LIVE).values():
                store.triggers.replace(memory.id, draft.triggers)
        if any(draft.policy.is_record for draft in drafts):
            for session in store.sessions.of_sources([source_id]):
                read = [id_ for draft in drafts for id_ in items.get(item_of(draft), [])]
                linked = evidence.link_session(store, session, read)
                private.keep_private(
                    store, [m.id for m in linked if m.tags], self._writer.settings, self._writer.clock()
                )
                for memory in (memory for memory in linked if memory.state == "forgotten"):
                    cut_from_messages(store, memory, memory.id, self._writer.clock())
        elif document.source.kind not in SPOKEN_KINDS and (dropped or any(draft.context for draft in drafts)):
            pieces, added = store.memories.statements_of(source_id), set(self.report.added) if dropped else set()
            evidence.link_parents(store, pieces)
            evidence.link_rewordings(
                store, [m for m in pieces if m.id in dropped], [m for m in pieces if m.id in added]
            )

    def _follow_date(self, memory_id: str, source_id: int, draft: Draft) -> None:
        """A piece that was dated by its file takes the date that its note turns out to give it."""
        main, flags = self._store.memories.fields([memory_id], "source_id", "traits")[memory_id]
        if main == source_id and flags & traits.UNDATED and draft.time and not draft.undated:
            said = draft.time.timestamp()
            self._store.memories.update(memory_id, traits=flags & ~traits.UNDATED, said_at=said, first_said_at=said)

    def _move_into(self, project: str | None, ids: Sequence[str], source_id: int) -> None:
        """Move what an earlier import of this source stored elsewhere, unless the user placed it."""
        memories = self._store.memories
        for id_, row in memories.fields(ids, "source_id", "scoped_at", "project").items():
            if row[0] == source_id and not row[1] and row[2] != project:
                scope.move(self._store, memories.get(id_), project, "with its source", self._writer.clock())


def drop_sources(writer: Writer, sources: Sequence[Known]) -> int:
    """Take back what these sources stated. Returns how many memories that retired."""
    store, affected = writer.store, set()
    with store.writing():
        for source in sources:
            affected |= store.sources.drop_items(source.id, store.sources.items(source.id), writer.clock())
            store.sources.remove(source.id)
        store.sessions.record_missing()  # another copy of a transcript may be left
        return truth.unsourced(store, affected, writer.clock())


def link_notes(writer: Writer, notes: Sequence[Known]) -> int:
    """Turn links between notes into edges: to the heading that they name, else to the note's first piece."""
    store = writer.store
    by_name: dict[str, int] = {}
    for note in sorted(notes, key=lambda note: -len(note.locator)):  # of two namesakes, the shorter path wins
        by_name |= dict.fromkeys(json.loads(note.names), note.id)
    edges = []
    for memory_id, note_id, targets in store.sources.links(note.id for note in notes):
        for name, _, heading in (target.partition("#") for target in targets):
            target = by_name.get(name) if name else note_id
            if target and (outline := store.sources.outline(target)):
                under = (id_ for id_, ref in outline if heading and heading in (ref or "").casefold())
                edges.append(Edge(memory_id, next(under, outline[0][0]), "link"))
    with store.writing():
        for note in notes:
            _follow_replacement(writer, note, by_name.get(note.replaced_by))
        store.index.graph_changed()
        store.db.set_meta("links_due", 0)
        return store.edges.add(edges, writer.clock())


def _follow_replacement(writer: Writer, note: Known, successor_id: int | None) -> None:
    """A note that says it is superseded becomes the history of its successor, section by section."""
    store, now = writer.store, writer.clock()
    pieces = store.sources.outline(note.id)
    successor = store.sources.outline(successor_id) if successor_id and successor_id != note.id else []
    by_section = {_section(ref): id_ for id_, ref in reversed(successor)}
    own = store.memories.fields((id_ for id_, _ in pieces), "restored_at") if successor else {}
    shared = {id_ for id_, _ in successor}
    wanted = {
        Edge(by_section.get(_section(ref), successor[-1][0]), id_, "supersedes", reason=REPLACED)
        for id_, ref in pieces
        if successor and id_ not in shared and not own[id_][0]
    }
    ids = {id_ for id_, _ in pieces}
    present = {e for e in store.edges.touching(ids, "supersedes") if e.reason == REPLACED and e.child in ids}
    store.edges.remove(present - wanted)
    store.edges.add(wanted - present, now)
    truth.settle(store, {edge.child for edge in wanted ^ present}, now)


def _section(ref: str | None) -> str:
    return (ref or "").rpartition(" › ")[2].casefold()
