"""What the user does to single memories: pin, tag, edit, accept and settle. Hiding them is in `forgetting.py`."""

import os
from dataclasses import replace
from datetime import datetime
from typing import Any

from cashew.config import Settings
from cashew.curate import forgetting
from cashew.errors import BadInput
from cashew.layers import LESSON, RECONCILED, RULE, USER
from cashew.privacy import folded, guarded
from cashew.records import LIVE, MANUAL, STATES, Draft, Learned, Memory, Trigger, View, clean_tags
from cashew.redact import scrub
from cashew.store import Store, upkeep
from cashew.store.holds import TAGGED
from cashew.text.decode import storable
from cashew.text.patterns import fault_in
from cashew.write import private, truth
from cashew.write.remember import correctable, remember, storable_statement, template
from cashew.write.writer import Writer


def pin(store: Store, memory: Memory, pinned: bool, now: datetime) -> None:
    with store.writing():
        if pinned and memory.state == "decayed":
            forgetting.restore(store, memory, now)
        store.memories.update(memory.id, permanent=int(pinned), pinned_at=store.memories.next_time(memory.id, now))
        store.journal.note(memory.id, "pinned" if pinned else "unpinned", "by the user", now)


def retag(
    store: Store, memory: Memory, add: tuple[str, ...], remove: tuple[str, ...], settings: Settings, now: datetime
) -> None:
    """A tag spreads to what derives from the memory. One that hides it also comes off those again."""
    unwanted = set(map(folded, remove))
    if dropped := [tag for tag in memory.tags if unwanted.intersection(map(folded, clean_tags(tag)))]:
        store.memories.update(memory.id, tags=",".join(tag for tag in memory.tags if tag not in dropped) or None)
        store.memories.tagged_now(memory.id, dropped, now, removed=True)
        store.journal.note(memory.id, "untagged", ", ".join(dropped), now)
        private.let_go(store, memory.id, dropped, settings, now)
    if hiding := guarded(add, settings):
        store.holds.remove(hold for hold in store.holds.on([memory.id], TAGGED) if hold.detail in hiding)
        private.spread(store, memory, hiding, now)
    if add:
        store.memories.add_tags(memory.id, add, now)
        store.memories.tagged_now(memory.id, add, now)


def edit(writer: Writer, old: Memory, text: str | None, kind: str | None, domain: str | None) -> Memory:
    store, memory_id = writer.store, old.id
    if old.state == "forgotten":
        raise BadInput(f"{old.id} is forgotten. Bring it back first with `cashew memory restore {old.id}`.")
    if text is not None or kind:
        correctable(old)
    if text is not None and (text := storable_statement(text)) != old.content:
        draft = Draft(
            text=text,
            form="rule" if old.layer == RULE else "lesson" if old.layer == LESSON else "statement",
            authority=USER,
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
                store.memories.update(old.id, edited_at=store.memories.next_time(old.id, writer.clock()))
        elif old.done:
            store.memories.update(memory_id, closed_at=store.memories.next_time(memory_id, writer.clock()))
    if changes := {name: value for name, value in (("node_type", kind), ("domain", domain)) if value}:
        with store.writing():
            store.memories.update(
                memory_id, **changes, edited_at=store.memories.next_time(memory_id, writer.clock())
            )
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
    writer.store.memories.update(memory.id, edited_at=writer.store.memories.next_time(memory.id, writer.clock()))
    return writer.store.memories.get(memory.id)


def mirror(writer: Writer, new: str | None, old: str | None, about: dict[str, Any]) -> None:
    holding = writer.store.memories.with_text(LIVE.within(RECONCILED), old) if old else []
    found = [memory for memory in holding if memory.source == MANUAL.locator and memory.layer != RULE]
    gone = found[0].id if len(found) == 1 or (found and found[0].content == old) else None
    if new:
        remember(writer, new, template(**about), gone, lambda: None)
    elif gone and new is None:
        forgetting.forget(writer.store, found[0], writer.clock())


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
            forgetting.forget(store, memory, now)
        store.agents.remove(name)
    return sum(memory.state == "live" for memory in own)


def checked_triggers(layer: str, commands: list[str], files: list[str], stop: bool) -> list[Trigger]:
    triggers = [Trigger("command", text, stop) for text in commands] + [Trigger("file", text) for text in files]
    for trigger in triggers:
        fault = (
            "it must be relative to the repository"
            if trigger.kind == "file" and os.path.isabs(trigger.pattern)
            else None
        )
        if fault := fault or fault_in(trigger.kind, trigger.pattern):
            raise BadInput(f"The pattern {trigger.pattern!r} could never match: {fault}. Nothing was changed.")
    if stop and layer != RULE:
        raise BadInput("Only a rule may stop a command. Add --rule, or make it one with `cashew rules accept ID`.")
    if stop and not commands:
        raise BadInput("--stop needs the command to stop, as in --on-command 'git push *main*'.")
    return [replace(trigger, pattern=scrub(storable(trigger.pattern.strip()))) for trigger in triggers]


def set_triggers(
    store: Store, memory: Memory, commands: list[str], files: list[str], stop: bool, now: datetime
) -> None:
    """A kind of pattern that is not given stays. If neither is, all go.

    With `stop` and no commands, those that were proposed as stops are taken, or else the armed ones.
    """
    present = store.triggers.of([correctable(memory).id]).get(memory.id, [])
    if stop and not commands:
        proposed = [trigger.pattern for trigger in present if trigger.stop]
        commands = proposed or [
            trigger.pattern for trigger in present if trigger.kind == "command" and trigger.armed
        ]
    stop = stop or (bool(commands) and any(trigger.stop and trigger.armed for trigger in present))
    given = checked_triggers(memory.layer, commands, files, stop)
    kept = [trigger for trigger in present if given and trigger.kind not in {other.kind for other in given}]
    store.triggers.replace(memory.id, [*kept, *given])
    store.memories.update(memory.id, edited_at=store.memories.next_time(memory.id, now))
    store.journal.note(memory.id, "edited", "its triggers, by the user", now)
