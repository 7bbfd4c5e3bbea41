"""What the user does to single memories: forget, restore, pin, purge."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from cashew.errors import BadInput, CashewError
from cashew.layers import RULE
from cashew.learn.writer import Writer
from cashew.records import EVERYTHING, MANUAL, Draft, Learned, Memory, clean_tags
from cashew.store import Store, backups, upkeep
from cashew.store.database import Database


@dataclass(frozen=True)
class Purged:
    id: str
    derived: list[str]  # memories made from it, or that quote it
    backups: list[str]  # files that still hold it


def _with_duplicates(store: Store, memory: Memory) -> list[Memory]:
    """A memory and everything merged with it: they are one thought."""
    while keeper := store.memories.field(memory.id, "keeper"):
        memory = store.memories.get(keeper)
    family = [memory]
    for member in family:
        family += store.memories.merged_into(member.id)
    return family


def forget(store: Store, memory: Memory, now: datetime) -> None:
    with store.writing():
        for member in _with_duplicates(store, memory):
            if member.state != "forgotten":
                keeper = store.memories.field(member.id, "keeper")
                store.memories.set_state(member.id, "forgotten", "by the user", now, keeper=keeper)


def restore(store: Store, memory: Memory, now: datetime) -> None:
    """Make a memory live on the user's word, whatever had hidden it."""
    if not memory.content:
        raise BadInput(f"{memory.id} was purged, so its text is gone. Add it again with `cashew memory add`.")
    with store.writing():
        store.edges.remove(
            edge for edge in store.edges.touching([memory.id], "supersedes") if edge.child == memory.id
        )
        if not store.sources.first_mention(memory.id):
            store.sources.mention(store.sources.ensure(MANUAL), memory.id, memory.id, said_at=now.timestamp())
        if memory.state != "live":
            store.memories.update(memory.id, vouched_at=now.timestamp())
            store.memories.set_state(memory.id, "live", "by the user", now)
            tier = "long-term" if memory.tier == "archival" else memory.tier
            store.memories.update(
                memory.id, importance=max(memory.importance, 0.3), tier=tier, touched_at=now.timestamp()
            )
        for duplicate in store.memories.merged_into(memory.id):
            if duplicate.state == "forgotten":
                store.memories.set_state(
                    duplicate.id, "merged", f"into {memory.id}, which was restored", now, keeper=memory.id
                )


def pin(store: Store, memory: Memory, pinned: bool, now: datetime) -> None:
    with store.writing():
        if pinned and memory.state == "decayed":
            restore(store, memory, now)
        store.memories.update(memory.id, permanent=int(pinned))
        store.journal.note(memory.id, "pinned" if pinned else "unpinned", "by the user", now)


def retag(store: Store, memory: Memory, add: tuple[str, ...], remove: tuple[str, ...], now: datetime) -> None:
    """A tag spreads to what derives from the memory. Taking it off again is left to the user, one by one."""
    with store.writing():
        if dropped := sorted(set(clean_tags(remove)) & set(memory.tags)):
            store.memories.update(
                memory.id, tags=",".join(tag for tag in memory.tags if tag not in dropped) or None
            )
            store.journal.note(memory.id, "untagged", ", ".join(dropped), now)
        store.memories.add_tags(memory.id, add, now)


def purge(store: Store, memory: Memory, backup_folder: Path | None, now: datetime) -> Purged:
    with store.writing():
        family = _with_duplicates(store, memory)
        forget(store, memory, now)
        for member in family:
            upkeep.erase(store, member.id)
            store.journal.note(member.id, "purged", "by the user", now)
    upkeep.scrub_file(store)
    texts = [member.content for member in family if member.content]
    related = {id_ for member in family for id_ in store.memories.descendants(member.id)}
    related.update(quoting.id for text in texts for quoting in store.memories.with_text(EVERYTHING, text))
    files = [path for path, _, _ in backups.existing(store.path, backup_folder) if _holds(path, texts)]
    derived = sorted(id_ for id_, found in store.memories.many(related, EVERYTHING).items() if found.content)
    return Purged(memory.id, derived, [str(path) for path in files])


def _holds(path: Path, texts: list[str]) -> bool:
    db = Database(path, create=False)
    try:
        return any(upkeep.holds_text(db, text) for text in texts)
    except CashewError:
        return True  # it cannot be read, so it cannot be cleared
    finally:
        db.close()


def correctable(memory: Memory) -> Memory:
    if not memory.policy.reconciled:
        raise BadInput(
            f"{memory.id} is an episode, a record of what was said, so nothing corrects it. "
            "Forget it, or state what holds now with `cashew memory add`."
        )
    return memory


def edit(writer: Writer, old: Memory, text: str | None, kind: str | None, domain: str | None) -> Memory:
    store, memory_id = writer.store, old.id
    if old.state == "forgotten":
        raise BadInput(f"{old.id} is forgotten. Bring it back first with `cashew memory restore {old.id}`.")
    if text is not None or kind:
        correctable(old)
    if text is not None and text != old.content:
        draft = Draft(
            text=text,
            form="rule" if old.layer == RULE else "statement",
            type=old.type,
            domain=old.domain,
            tags=tuple(old.tags),
            project=old.project,
            agent=old.agent,
            context=old.context,
            importance=old.importance,
            supersedes=old.id,
            item=f"edit:{writer.clock().isoformat()}",
        )
        entry = writer.write([draft], MANUAL, Learned(), revive=True)[0][0]
        memory_id = entry.memory_id or old.id
        if memory_id == old.id:  # only its spelling changed, so it is still the same memory
            with store.writing():
                store.memories.update(old.id, content=entry.draft.text)
                store.memories.reindex(old.id)
    if changes := {name: value for name, value in (("node_type", kind), ("domain", domain)) if value}:
        with store.writing():
            store.memories.update(memory_id, **changes)
            store.journal.note(memory_id, "edited", "its type or domain, by the user", writer.clock())
    return store.memories.get(memory_id)
