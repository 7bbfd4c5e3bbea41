"""What the user does to single memories: restore, pin, tag, edit. Hiding them is in `hiding.py`."""

from datetime import datetime
from typing import Any

from cashew.config import Settings
from cashew.errors import BadInput
from cashew.layers import RECONCILED, RULE
from cashew.privacy import folded
from cashew.records import LIVE, MANUAL, STATES, Draft, Edge, Learned, Memory, View, clean_tags
from cashew.store import Store, upkeep
from cashew.write import hiding, truth
from cashew.write.remember import correctable, remember, storable_statement, template
from cashew.write.writer import Writer


def restore(store: Store, memory: Memory, now: datetime) -> None:
    """Make a memory live on the user's word, whatever had hidden it."""
    if not memory.content:
        raise BadInput(f"{memory.id} was purged, so its text is gone. Add it again with `cashew memory add`.")
    with store.writing():
        corrections = [edge for edge in store.edges.touching([memory.id], "supersedes") if edge.child == memory.id]
        store.edges.remove(corrections)
        # Two versions are now live, and only the user can say which is true.
        later = store.memories.many(
            {id_ for edge in corrections for id_ in store.memories.versions(edge.parent)}, LIVE
        )
        store.edges.add([Edge(memory.id, id_, "tension", reason="restored by the user") for id_ in later], now)
        for copy in hiding.forgotten_with(store, memory.id):
            store.memories.vouch(copy.id, now)
            store.memories.set_state(copy.id, "live", f"{hiding.ALONG_WITH}{memory.id}", now)
            truth.settle(store, [copy.id], now)
        store.sources.read_again()  # so that its words return to its children's context
        if not store.sources.first_mention(memory.id):
            store.sources.mention(store.sources.ensure(MANUAL), memory.id, memory.id, said_at=now.timestamp())
        if memory.done and memory.state == "live":
            store.memories.vouch(memory.id, now)
            store.journal.note(memory.id, "reopened", "by the user", now)
        if memory.state != "live":
            store.memories.vouch(memory.id, now)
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
        store.memories.update(memory.id, permanent=int(pinned), pinned_at=store.memories.next_time(memory.id, now))
        store.journal.note(memory.id, "pinned" if pinned else "unpinned", "by the user", now)


def retag(
    store: Store, memory: Memory, add: tuple[str, ...], remove: tuple[str, ...], settings: Settings, now: datetime
) -> None:
    """A tag spreads to what derives from the memory. Taking it off again is left to the user, one by one."""
    with store.writing():
        unwanted = set(map(folded, remove))
        if dropped := [tag for tag in memory.tags if unwanted.intersection(map(folded, clean_tags(tag)))]:
            store.memories.update(
                memory.id, tags=",".join(tag for tag in memory.tags if tag not in dropped) or None
            )
            store.memories.tagged_now(memory.id, dropped, now, removed=True)
            store.journal.note(memory.id, "untagged", ", ".join(dropped), now)
        if add:
            store.memories.add_tags(memory.id, add, now)
            store.memories.tagged_now(memory.id, add, now)
            hiding.keep_private(store, memory.id, settings, now)


def edit(writer: Writer, old: Memory, text: str | None, kind: str | None, domain: str | None) -> Memory:
    store, memory_id = writer.store, old.id
    if old.state == "forgotten":
        raise BadInput(f"{old.id} is forgotten. Bring it back first with `cashew memory restore {old.id}`.")
    if text is not None or kind:
        correctable(old)
    if text is not None and (text := storable_statement(text)) != old.content:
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
                upkeep.rewrite(store, old.id, content=entry.draft.text)
    if changes := {name: value for name, value in (("node_type", kind), ("domain", domain)) if value}:
        with store.writing():
            store.memories.update(memory_id, **changes)
            store.journal.note(memory_id, "edited", "its type or domain, by the user", writer.clock())
    return store.memories.get(memory_id)


def accept(writer: Writer, memory: Memory) -> Memory:
    """It is said anew by the user, as a rule, and so replaces any rule that it contradicts."""
    if correctable(memory).state != "live":
        raise BadInput(
            f"{memory.id} is {memory.state}. Bring it back first with `cashew memory restore {memory.id}`."
        )
    draft = Draft(
        text=memory.content, form="rule", project=memory.project, item=f"accept:{writer.clock().isoformat()}"
    )
    entry = writer.prepare(draft, MANUAL)
    entry.fingerprint = writer.store.memories.field(memory.id, "fingerprint")
    writer.commit([entry], Learned(), revive=True)
    return writer.store.memories.get(memory.id)


def mirror(writer: Writer, new: str | None, old: str | None, about: dict[str, Any]) -> None:
    holding = writer.store.memories.with_text(LIVE.within(RECONCILED), old) if old else []
    found = [memory for memory in holding if memory.source == MANUAL.locator]
    gone = found[0].id if len(found) == 1 or (found and found[0].content == old) else None
    if new:
        remember(writer, new, template(**about), gone, lambda: None)
    elif gone and new is None:
        hiding.forget(writer.store, found[0], writer.clock())


def resolve_conflict(writer: Writer, winner: str, loser: str, *, keep_both: bool) -> None:
    store = writer.store
    with store.writing():
        first, second = store.memories.by_prefix(winner, LIVE), store.memories.by_prefix(loser, LIVE)
        if first.id == second.id:
            raise BadInput("Name two different memories.")
        if keep_both:
            truth.keep_both(store, first, second, "the user keeps both", writer.clock())
        else:
            truth.overrule(store, first, second, "settled by the user", writer.settings, writer.clock())


def kill_agent(store: Store, name: str, now: datetime, *, forget: bool) -> int:
    """Returns how many live memories it had. They stay, unless `forget`."""
    with store.writing():
        name = store.agents.get(name).name
        own = [memory for page in store.memories.pages(View(agent=name, states=STATES)) for memory in page]
        for memory in own if forget else []:
            hiding.forget(store, memory, now)
        store.agents.remove(name)
    return sum(memory.state == "live" for memory in own)
