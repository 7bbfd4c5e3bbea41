"""Forgetting, restoring and purging memories and sessions."""

from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from cashew.errors import BadInput, CashewError
from cashew.layers import STATEMENTS
from cashew.records import EVERYTHING, LIVE, MANUAL, Edge, Memory, SessionRecord
from cashew.store import Store, backups, upkeep
from cashew.store.database import Database
from cashew.store.holds import CUT, ERASED, HIDDEN, LISTED, TAGGED, UNPLACED, Hold, session_cause
from cashew.text.words import stands_alone
from cashew.write import holding, reach, truth


@dataclass(frozen=True)
class Purged:
    id: str
    derived: list[str]  # the other memories that were erased, or that lost a sentence
    backups: list[str]  # files that still hold it
    quoting: list[str] = field(default_factory=list)  # the memories in which its words remain


def forget(store: Store, memory: Memory, now: datetime) -> None:
    family = reach.with_duplicates(store, memory)
    cause = family[0].id
    holding.hold(store, [Hold(member.id, cause, HIDDEN) for member in family], "by the user", now)
    dependents = reach.resting_only_on(store, (member.id for member in family))
    for member in (member for member in family if member.content):
        store.sentences.add(member.id, reach.known_by(member))
        cut = holding.cut_from_messages(store, member, cause, now)
        dependents += _cards_of(store, cut)
        holding.unplace(store, member, cause)
    holding.hold(store, [Hold(id_, cause, HIDDEN) for id_ in dependents], f"along with {cause}", now)


def _cards_of(store: Store, message_ids: list[str]) -> list[str]:
    derived = store.memories.many(reach.derived_from(store, message_ids), EVERYTHING).values()
    return [memory.id for memory in derived if memory.policy.is_record]


def reached_by(store: Store, memory_id: str) -> list[str]:
    """The other memories that are hidden, in whole or in part, because this one is forgotten."""
    return sorted({hold.memory for hold in store.holds.by([memory_id], HIDDEN, CUT)} - {memory_id})


def still_quoting(store: Store, memory: Memory) -> list[str]:
    """The memories that still show the words of a forgotten one, or of a statement that went with it."""
    along = store.memories.many(
        reached_by(store, memory.id), EVERYTHING.with_states("forgotten").within(STATEMENTS)
    )
    ids = {id_ for gone in (memory, *along.values()) for id_ in reach.quoting(store, gone)}
    return sorted(store.memories.many(ids, EVERYTHING.with_states("live", "superseded")))


def release(store: Store, cause: str, reason: str, now: datetime) -> list[str]:
    """Bring back what only this memory or session was hiding."""
    is_private = any(store.holds.by([cause], TAGGED))
    holds = store.holds.by([cause], HIDDEN, CUT) + ([] if is_private else store.holds.by([cause], UNPLACED))
    freed = holding.release(store, holds, reason, now)
    truth.settle(store, freed, now)
    return freed


def restore(store: Store, memory: Memory, now: datetime) -> None:
    """Make a memory live on the user's word, whatever had hidden it."""
    if not memory.content:
        raise BadInput(f"{memory.id} was purged, so its text is gone. Add it again with `cashew memory add`.")
    corrections = [edge for edge in store.edges.touching([memory.id], "supersedes") if edge.child == memory.id]
    store.edges.remove(corrections)
    # Two versions are now live, and only the user can say which is true.
    later = store.memories.many({id_ for edge in corrections for id_ in store.memories.versions(edge.parent)}, LIVE)
    store.edges.add([Edge(memory.id, id_, "tension", reason="restored by the user") for id_ in later], now)
    if not store.sources.first_mention(memory.id):
        store.sources.mention(store.sources.ensure(MANUAL), memory.id, memory.id, said_at=now.timestamp())
    holding.release(store, store.holds.on([memory.id], HIDDEN, CUT), "by the user", now)
    if memory.done and memory.state == "live":
        store.memories.mark_restored(memory.id, now)
        store.journal.note(memory.id, "reopened", "by the user", now)
    if store.memories.field(memory.id, "state") != "live":
        store.memories.mark_restored(memory.id, now)
        store.memories.set_state(memory.id, "live", "by the user", now)
    if memory.state != "live":
        tier = "long-term" if memory.tier == "archival" else memory.tier
        store.memories.update(
            memory.id, importance=max(memory.importance, 0.3), tier=tier, touched_at=now.timestamp()
        )
    release(store, memory.id, f"along with {memory.id}", now)
    for duplicate in store.memories.merged_into(memory.id):
        if duplicate.state == "forgotten" and duplicate.content:
            store.memories.set_state(duplicate.id, "merged", f"into {memory.id}", now, keeper=memory.id)
    store.sources.read_again()  # sentences that were left out meanwhile return to their notes


def _erase(store: Store, memory: Memory, cause: str, reason: str, now: datetime) -> None:
    if memory.content:
        holding.unplace(store, memory, cause)
    if memory.state != "forgotten":
        store.memories.set_state(
            memory.id, "forgotten", reason, now, keeper=store.memories.field(memory.id, "keeper")
        )
    upkeep.erase(store, memory.id)
    store.journal.note(memory.id, "purged", reason, now)


def _keep_unplaced(store: Store, cause: str) -> None:
    """The contexts that were kept for a restore hold the purged words."""
    children = {hold.memory for hold in store.holds.by([cause], UNPLACED)}
    store.holds.remove(store.holds.on(children, UNPLACED))
    for child in children:
        store.acts.make_final(child)


def erase(store: Store, memory: Memory, now: datetime, *, everywhere: bool = False) -> tuple[list[str], list[str]]:
    """Returns the others that were erased or cut, and those in which its words remain. `scrub_file` must follow."""
    family = reach.with_duplicates(store, memory)
    cause, own = family[0].id, {member.id for member in family}
    reason = f"it held the words of {cause}, which was purged"
    # Sentences that are only cut are not in the keyword index, so it must not have been forgotten while we look.
    holding.release(store, store.holds.by([cause], CUT), reason, now)
    dependents, changed = reach.resting_only_on(store, own), []
    for member in (member for member in family if member.content):
        store.sentences.add(member.id, reach.known_by(member))
        cut = holding.cut_from_messages(store, member, cause, now, ERASED)
        changed += cut
        dependents += _cards_of(store, cut)
        if stands_alone(member.content) and reach.known_by(member):
            store.steps.erase_holding(member.content.rstrip(".!"))
    others = store.memories.many(dependents, EVERYTHING).values()
    for quoting in (reach.quoting(store, gone) for gone in (*family, *others) if gone.content):
        store.holds.add(Hold(id_, cause, LISTED, key) for id_ in quoting.keys() - own for key in quoting[id_])
    for other in others:
        _erase(store, other, cause, reason, now)
    for member in family:
        _erase(store, member, cause, "by the user", now)
    _keep_unplaced(store, cause)
    listed = [hold for hold in store.holds.by([cause], LISTED) if store.memories.field(hold.memory, "content")]
    if everywhere:
        store.holds.remove(listed)
        for other in store.memories.many((hold.memory for hold in listed), EVERYTHING).values():
            holding.unplace(store, other, cause)
        _keep_unplaced(store, cause)
        holding.hold(store, [hold._replace(effect=ERASED) for hold in listed], reason, now)
        changed, listed = [*changed, *(hold.memory for hold in listed)], []
    return sorted({*changed, *dependents}), sorted({hold.memory for hold in listed})


def purge(store: Store, memory: Memory, backup_folder: Path | None, now: datetime, *, everywhere: bool) -> Purged:
    with store.writing():
        texts = [member.content for member in reach.with_duplicates(store, memory) if member.content]
        changed, left = erase(store, memory, now, everywhere=everywhere)
        store.acts.add("purge", [memory.id], None, now)
    upkeep.scrub_file(store)
    files = [path for path, _, _ in backups.existing(store.path, backup_folder) if _holds(path, texts)]
    return Purged(memory.id, changed, [str(path) for path in files], left)


def _holds(path: Path, texts: list[str]) -> bool:
    db = Database(path, create=False)
    try:
        return any(upkeep.holds_text(db, text) for text in texts)
    except CashewError:
        return True  # it cannot be read, so it cannot be cleared
    finally:
        db.close()


def _only_of(store: Store, session: SessionRecord) -> list[Memory]:
    """Its messages and statements that nothing else holds, and what rests on those alone."""
    own = store.sessions.memory_ids(session)[0]
    found = store.memories.many([*own, *reach.resting_only_on(store, own)], EVERYTHING)
    return [memory for memory in found.values() if memory.content]


def forget_session(store: Store, session: SessionRecord, now: datetime) -> int:
    memories, cause = _only_of(store, session), session_cause(session.id)
    store.sessions.update(session.id, forgotten_at=max(now, session.ended).timestamp())
    holding.hold(store, [Hold(memory.id, cause, HIDDEN) for memory in memories], f"with session {session.id}", now)
    return sum(memory.state != "forgotten" for memory in memories)


def restore_session(store: Store, session: SessionRecord, now: datetime) -> int:
    store.sessions.update(session.id, forgotten_at=0)
    own, shared = store.sessions.memory_ids(session)
    # A message that it shares was hidden with whichever session was forgotten last.
    others = [hold for hold in store.holds.on([*own, *shared], HIDDEN) if hold.cause.startswith(session_cause(""))]
    holds = {*store.holds.by([session_cause(session.id)]), *others}
    freed = holding.release(store, holds, f"with session {session.id}", now)
    truth.settle(store, freed, now)
    store.sources.read_again()
    return sum(memory.state != "forgotten" for memory in store.memories.many(freed, EVERYTHING).values())


def purge_session(store: Store, session: SessionRecord, now: datetime) -> int:
    with store.writing():
        memories, cause = _only_of(store, session), session_cause(session.id)
        store.sessions.update(session.id, forgotten_at=max(now, session.ended).timestamp())
        for memory in memories:
            store.sources.drop_title(session.source_id, memory.context or "")
            _erase(store, memory, cause, f"with session {session.id}", now)
        _keep_unplaced(store, cause)
        store.acts.add("purge session", [session.id], None, now)
    upkeep.scrub_file(store)
    return len(memories)
