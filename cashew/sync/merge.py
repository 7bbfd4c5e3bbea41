"""Merging an export into a brain.

Every rule is a union, a maximum or "the later act wins", so the order of imports does not matter and repeating
one changes nothing.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from cashew.curate import forgetting
from cashew.errors import BadSource
from cashew.layers import AUTHORITY, RECORDS, RULE
from cashew.records import EVERYTHING, LIVE, Agent, Edge, Evidence, Learned, Memory, Progress, Source, no_progress
from cashew.redact import scrub
from cashew.store import Store, upkeep
from cashew.store.holds import CUT, ERASED, HIDDEN, Hold, session_cause
from cashew.store.migrations import upgrade_later
from cashew.sync.parse import Incoming, ProjectNames, SessionDetails, parsed
from cashew.text.words import without_wordings, wording
from cashew.write import holding, private, scope, tags, truth
from cashew.write.documents import REPLACED
from cashew.write.forgotten import forgotten_owners
from cashew.write.writer import Entry, Writer

BATCH = 256
_IMPORT = Source("import", "import")


@dataclass
class _Hiding:
    """What the other brain hid or brought back. It is followed up last, once all the evidence is linked."""

    evidence: list[Evidence] = field(default_factory=list)
    holds: list[Hold] = field(default_factory=list)
    purged: list[tuple[str, bool]] = field(default_factory=list)  # with whether its purge reached other memories
    forgotten: list[str] = field(default_factory=list)
    restored: list[str] = field(default_factory=list)
    tagged: list[str] = field(default_factory=list)

    def follow(self, writer: Writer, ids: dict[str, str]) -> bool:
        """Returns whether text was erased."""
        store, now, reason = writer.store, writer.clock(), "in an imported brain"
        store.evidence.add(
            replace(e, memory=ids[e.memory], origin=ids.get(e.origin, e.origin)) for e in self.evidence
        )
        for id_ in self.restored:
            store.holds.remove(store.holds.on([id_], HIDDEN, CUT))
            forgetting.release(store, id_, reason, now)
        holds = [
            hold._replace(memory=ids[hold.memory], cause=ids.get(hold.cause, hold.cause)) for hold in self.holds
        ]
        states = store.memories.fields({id_ for hold in holds for id_ in hold[:2]}, "state")
        holds = [
            hold
            for hold in holds
            if hold.effect == ERASED
            or states.get(hold.cause if hold.effect == CUT else hold.memory) == ("forgotten",)
        ]
        is_new = store.holds.add(hold for hold in holds if hold.effect == ERASED)
        store.holds.add(holds)
        holding.hold(store, holds, reason, now)
        for id_ in self.forgotten:
            forgetting.forget(store, store.memories.get(id_), now)
        for id_, reaches_others in self.purged:
            if reaches_others:
                forgetting.erase(store, store.memories.get(id_), now)
            else:
                upkeep.erase(store, id_)
        private.keep_private(store, self.tagged, writer.settings, now)
        return bool(self.purged or is_new)


def merge(
    writer: Writer,
    open_lines: Callable[[], Iterable[str]],
    progress: Progress = no_progress,
    ids: dict[str, str] | None = None,
) -> Learned:
    """`ids` is filled with the id that each record's memory has here."""
    lines = open_lines()
    held = list(parsed(lines)) if isinstance(lines, list) else []  # a file may be too large to hold
    store, report = writer.store, Learned()
    # The whole file is checked before anything is written.
    fingerprints, projects = [], []
    for record in held or parsed(lines):
        if isinstance(record, Incoming):
            fingerprints.append(record.fingerprint)
        elif isinstance(record, ProjectNames):
            projects.append(record)
    if not fingerprints:
        raise BadSource("The file holds no memories. Make one with `cashew export > FILE`.")
    for project in projects:
        writer.projects.learn_names(project.id, project.names)
    writer.reconciled = set(fingerprints)
    ids = {} if ids is None else ids
    keepers: dict[str, str] = {}
    hiding = _Hiding()
    memories = (item for item in held or parsed(open_lines()) if isinstance(item, Incoming))
    while batch := list(islice(memories, BATCH)):
        progress("Importing", len(ids), len(fingerprints))
        batch = _as_known_here(writer, [item for item in batch if item.draft.text or item.state != "decayed"])
        _make_room(store, batch)
        erased = store.memories.purged(item.fingerprint for item in batch if item.draft.text)
        for item in (item for item in batch if item.fingerprint in erased):
            if item.times["restored_at"] > erased[item.fingerprint][1]:  # said anew since it was purged here
                store.memories.update(erased[item.fingerprint][0], fingerprint=None)
        known = store.memories.matching(item.fingerprint for item in batch)
        new = {item.fingerprint: _entry(writer, item) for item in batch if item.fingerprint not in known}
        for item in (item for item in batch if item.fingerprint in new and store.sentences.any()):
            hiding.holds += _purged_here(store, item, new[item.fingerprint])
        writer.embed([entry for entry in new.values() if entry.draft.text])
        with store.writing():
            writer.commit(list(new.values()), report)
            known = store.memories.matching(item.fingerprint for item in batch)
            for item in batch:
                ids[item.id] = known[item.fingerprint]
                _combine(writer, item, ids[item.id], report, hiding, fresh=item.fingerprint in new)
                if item.keeper:
                    keepers[item.id] = item.keeper
    sessions: list[SessionDetails] = []
    others = (item for item in held or parsed(open_lines()) if not isinstance(item, Incoming))
    while rest := list(islice(others, 2000)):
        with store.writing():
            edges = [
                replace(e, parent=ids[e.parent], child=ids[e.child])
                for e in rest
                if isinstance(e, Edge) and {e.parent, e.child} <= ids.keys()
            ]
            report.edges += _add_edges(writer, edges)
            for agent in (item for item in rest if isinstance(item, Agent)):
                if agent.name.lower() not in {known_agent.name.lower() for known_agent in store.agents.all()}:
                    store.agents.add(agent)
            sessions += [item for item in rest if isinstance(item, SessionDetails)]
    with store.writing():
        known_sessions = [(s.id, item) for item in sessions if (s := store.sources.find(item.kind, item.locator))]
        for source_id, session in known_sessions:
            store.sessions.record(source_id, **session.details)
        store.sessions.record_missing()
        _apply_corrections(writer, ids, keepers, report)
        purged = hiding.follow(writer, ids)
        for source_id, session in known_sessions:
            _combine_session(store, source_id, session)
    if purged:
        upkeep.scrub_file(store)
    writer.embeddings.refresh()
    return report


def _as_known_here(writer: Writer, batch: list[Incoming]) -> list[Incoming]:
    """Give each record the fingerprint of the memory that it is here.

    That differs if the project had another id when it was stored, or if the user has moved it in either brain.
    """
    memories, found = writer.store.memories, []
    known = memories.matching(item.fingerprint for item in batch)
    same_id = memories.fields((item.id for item in batch), "fingerprint", "scoped_at", "wording")
    for item in batch:
        ours, moved_at, words = same_id.get(item.id, (None, 0, None))
        if item.fingerprint in known:
            found.append(item)
        elif (
            ours
            and (moved_at or item.times["scoped_at"])
            and (not item.draft.text or words in (None, wording(item.draft.text)))
        ):
            found.append(replace(item, fingerprint=ours))
        elif item.draft.project and memories.matching([here := writer.prepare(item.draft, _IMPORT).fingerprint]):
            found.append(replace(item, fingerprint=here))
        else:
            found.append(item)
    return found


def _make_room(store: Store, batch: list[Incoming]) -> None:
    """What has only faded away here comes back whole, if the other brain has used it since."""
    faded = store.memories.purged(item.fingerprint for item in batch if item.draft.text)
    for item in (item for item in batch if item.fingerprint in faded):
        id_, at = faded[item.fingerprint]
        is_wanted = item.permanent or item.times["touched_at"] > at
        if store.memories.field(id_, "state") == "decayed" and is_wanted:
            with store.writing():
                upkeep.delete(store, id_)


def _entry(writer: Writer, item: Incoming) -> Entry:
    source, key = item.mentions[0][:2] if item.mentions else (_IMPORT, item.fingerprint)
    entry = writer.prepare(item.draft, source)
    entry.fingerprint, entry.item, entry.memory_id = item.fingerprint, key, item.id
    return entry


def _combine(writer: Writer, item: Incoming, id_: str, report: Learned, hiding: _Hiding, *, fresh: bool) -> None:
    """Fold a record into the memory that it matches."""
    store, now, theirs = writer.store, writer.clock(), item.times
    before = store.memories.get(id_)
    ours = dict(zip(theirs, store.memories.fields([id_], *theirs)[id_], strict=True))
    restored = max(ours["restored_at"], theirs["restored_at"])
    has_faded = before.state == "decayed" and not before.content and bool(item.draft.text)
    if has_faded or (not item.draft.text and not fresh and restored > theirs["state_at"]):
        report.unchanged += 1  # it faded away here, or was said anew here since it was purged there
        return
    read_here = store.sources.read_here(id_) if not fresh else []
    if fresh and (item.mentions or item.withdrawals):
        store.sources.disown(id_)
    for source, key, ref, time in item.mentions:
        store.sources.mention(store.sources.ensure(source), key, id_, said_at=time, ref=ref)
    # Another brain took back its own copy of a file. The one that was read here still says what it says.
    withdrawals = [
        (locator, key, at, max(at, restated) if locator in read_here else restated)
        for locator, key, at, restated in item.withdrawals
    ]
    store.sources.apply_withdrawals(id_, withdrawals)
    retired = store.sources.first_mention(id_) is None
    if fresh and item.tag_times:
        store.memories.note_tags(id_, {tag: at for tag, at in item.tag_times.items() if at != tags.LONG_AGO})
    if item.tag_times or not fresh:
        tags.combine(store, store.memories.get(id_), item.tag_times, writer.settings, now)
    if theirs["scoped_at"] > ours["scoped_at"]:
        scope.move(store, before, writer.project_id(item.draft.project), "in an imported brain", now)
    if fresh or theirs["edited_at"] > ours["edited_at"]:
        _take_edit(writer, item, before, fresh=fresh)
    elif theirs["edited_at"] == ours["edited_at"] and item.draft.layer == RULE:
        store.memories.update(id_, layer=RULE)
    if (
        AUTHORITY.get(item.draft.authority, 0) > AUTHORITY[before.authority]
        and theirs["edited_at"] >= ours["edited_at"]
    ):
        store.memories.update(id_, authority=item.draft.authority)
    store.steps.add((id_, step) for step in item.draft.steps)
    hiding.evidence += item.evidence
    hiding.holds += [
        hold for hold in item.holds if hold.effect == ERASED or fresh or item.state == "forgotten" != before.state
    ]
    if item.is_old and fresh:
        upgrade_later(store.db)
    values: dict[str, Any] = {
        name: max(ours[name], theirs[name])
        for name in ("said_at", "touched_at", "restored_at", "scoped_at", "closed_at", "pinned_at", "edited_at")
    }
    values |= {
        "first_said_at": min(ours["first_said_at"], theirs["first_said_at"] or ours["first_said_at"]),
        "access_count": max(before.access_count, item.uses),
        "importance": max(before.importance, item.draft.importance or 0),
        "permanent": int(max((ours["pinned_at"], before.permanent), (theirs["pinned_at"], item.permanent))[1]),
    }
    store.memories.update(id_, **values, **({"tier": item.tier} if fresh else {}))
    forgotten = [
        at or 1
        for state, at in ((before.state, ours["state_at"]), (item.state, theirs["state_at"]))
        if state == "forgotten"
    ]
    state, at = before.state, ours["state_at"]
    if max(forgotten, default=0) > restored or not (item.draft.text and before.content):
        state, at = "forgotten", max(forgotten, default=0)
    elif retired and before.state != "merged":
        state, at = "superseded", max(ours["state_at"], theirs["state_at"])
    elif fresh and item.state == "decayed":
        state, at = item.state, theirs["state_at"]
    elif before.state == "forgotten" or (before.state == "decayed" and item.state != "decayed"):
        state = "live"
    if state != before.state:
        store.memories.set_state(id_, state, "in an imported brain", now)
        store.memories.update(id_, state_at=at)
    is_own_act = all(hold.cause == item.id for hold in item.holds if hold.effect != ERASED)
    if not item.draft.text and (before.content or fresh):
        store.sentences.add(id_, item.sentences)
        hiding.purged.append((id_, bool(item.sentences)))
    elif state == "forgotten" != before.state and is_own_act:
        hiding.forgotten.append(id_)
    elif before.state == "forgotten" != state:
        hiding.restored.append(id_)
    if item.draft.tags != tuple(before.tags) or (fresh and item.evidence):
        hiding.tagged.append(id_)
    if not fresh and store.memories.get(id_) != before:
        report.reinforced.append(id_)
    elif not fresh:
        report.unchanged += 1


def _purged_here(store: Store, item: Incoming, entry: Entry) -> list[Hold]:
    """A copy that only the other brain had is reached by what this one has hidden."""
    return [
        Hold(item.id, owner.id, ERASED if owner.purged else CUT, owner.wording)
        for owner in forgotten_owners(store, entry.draft, entry.source, entry.draft.project)
        if item.times["restored_at"] < owner.hidden_at and (owner.purged or entry.draft.policy.is_record)
    ]


def _take_edit(writer: Writer, item: Incoming, ours: Memory, *, fresh: bool) -> None:
    """The other brain's spelling, type, domain, layer and triggers."""
    store, draft = writer.store, item.draft
    if not (draft.text and ours.content):
        return
    if item.triggers or not fresh:
        store.triggers.replace(ours.id, item.triggers)
    if fresh:
        return
    store.memories.update(ours.id, node_type=draft.type or ours.type, domain=draft.domain)
    if not (draft.policy.is_record or ours.policy.is_record):
        store.memories.update(ours.id, layer=draft.layer, authority=draft.authority or ours.authority)
        erased = {hold.detail for hold in store.holds.on([ours.id], ERASED)}
        if (text := without_wordings(scrub(draft.text), erased)) not in ("", ours.content):
            upkeep.rewrite(store, ours.id, content=text)


def _combine_session(store: Store, source_id: int, theirs: SessionDetails) -> None:
    for ours in store.sessions.of_sources([source_id]):
        is_held = bool(store.holds.by([session_cause(ours.id)])) or not store.sessions.episodes(ours, LIVE, first=1)
        store.sessions.update(
            ours.id,
            learned_to=max(ours.learned_to, theirs.learned_to),
            forgotten_at=max(ours.forgotten_at, theirs.forgotten_at) if is_held else 0,
            scripted=theirs.scripted,
        )


def _add_edges(writer: Writer, edges: list[Edge]) -> int:
    store, now = writer.store, writer.clock()
    rivals = {frozenset((e.parent, e.child)) for e in store.edges.touching({e.parent for e in edges}, "supersedes")}
    ends = {id_ for edge in edges if edge.kind == "tension" for id_ in (edge.parent, edge.child)}
    episodes = store.memories.many(ends, EVERYTHING.within(RECORDS))  # format 4 let them be in conflict
    kept = [
        edge
        for edge in edges
        if edge.kind not in ("supersedes", "tension") or frozenset((edge.parent, edge.child)) not in rivals
        if edge.kind != "tension" or episodes.keys().isdisjoint((edge.parent, edge.child))
    ]
    added = store.edges.add(kept, now)
    for edge in (edge for edge in kept if edge.kind == "derived"):
        store.memories.add_tags(edge.child, store.memories.get(edge.parent).tags, now)
    return added


def _apply_corrections(writer: Writer, ids: dict[str, str], keepers: dict[str, str], report: Learned) -> None:
    store: Store = writer.store
    now = writer.clock()
    for theirs, keeper in sorted(keepers.items()):
        id_, keeper_id = ids[theirs], ids.get(keeper)
        state, restored = store.memories.fields([id_], "state", "restored_at")[id_]
        if (
            keeper_id
            and keeper_id != id_
            and state == "live"
            and not restored
            and not store.memories.field(keeper_id, "keeper")
        ):
            store.memories.set_state(id_, "merged", f"into {keeper_id} in an imported brain", now, keeper=keeper_id)
            store.memories.add_tags(id_, [*store.memories.get(id_).tags, *store.memories.get(keeper_id).tags], now)
    edges = store.edges.touching(ids.values(), "supersedes")
    ends = {id_ for edge in edges for id_ in (edge.parent, edge.child)}
    times, memories = store.memories.fields(ends, "said_at", "restored_at"), store.memories.many(ends, EVERYTHING)
    for edge in edges:
        winner, loser = (
            (edge.child, edge.parent)
            if times[edge.child][0] > times[edge.parent][0] and edge.reason != REPLACED
            else (edge.parent, edge.child)
        )
        store.edges.remove([edge])
        if memories[loser].outranks(memories[winner]) and winner != edge.parent:
            winner, loser = loser, winner
        overruled = times[loser][1] > times[winner][0]  # the user restored the loser since
        if overruled:
            store.edges.add([Edge(loser, winner, "tension", reason="restored by the user")], now)
        else:
            store.edges.add([replace(edge, parent=winner, child=loser)], now)
            private.keep_private(store, (winner, loser), writer.settings, now)
    report.superseded += truth.settle(store, ends | set(ids.values()), now)
    store.index.graph_changed()
