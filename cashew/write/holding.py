"""Making memories show what their holds say, and letting them go again. See `store/holds.py`."""

import json
from collections.abc import Iterable
from datetime import datetime

from cashew.privacy import clean_tags
from cashew.records import EVERYTHING, Memory
from cashew.store import Store, upkeep
from cashew.store.holds import CUT, ERASED, HIDDEN, TAGGED, UNPLACED, Hold
from cashew.text.leads import without_leads
from cashew.text.words import without_wordings, wording
from cashew.write.reach import messages, whole_text

_PLACE = ("context", "heading", "ref")


def _show(store: Store, memory: Memory, reason: str, now: datetime) -> None:
    """Bring a memory's text and state in line with its holds."""
    holds = store.holds.on([memory.id], HIDDEN, CUT, ERASED)
    before = whole = whole_text(store, memory)
    if erased := {hold.detail for hold in holds if hold.effect == ERASED}:
        whole = without_wordings(whole, erased)
    cut = {hold.detail for hold in holds if hold.effect == CUT}
    shown = without_wordings(whole, cut) if cut else whole
    is_hidden = not shown or any(hold.effect == HIDDEN for hold in holds)
    keeper = store.memories.field(memory.id, "keeper")
    if is_hidden and memory.state != "forgotten":
        store.memories.set_state(memory.id, "forgotten", reason, now, keeper=keeper)
    elif memory.state == "forgotten" and not is_hidden:
        store.memories.mark_restored(memory.id, now)
        store.memories.set_state(memory.id, "merged" if keeper else "live", reason, now, keeper=keeper)
    if whole != before:
        store.acts.make_final(memory.id)
        store.sync.note_purged_words(memory.id)
        store.journal.note(memory.id, "cut" if whole else "purged", reason, now)
    if not whole:
        upkeep.erase(store, memory.id)
    elif (shown or whole) != memory.content or whole != before:
        upkeep.rewrite(
            store, memory.id, content=shown or whole, whole_text=whole if shown not in ("", whole) else None
        )


def hold(store: Store, holds: Iterable[Hold], reason: str, now: datetime) -> None:
    """Hide memories, or sentences of them."""
    holds = list(holds)
    memories = [m for m in store.memories.many({hold.memory for hold in holds}, EVERYTHING).values() if m.content]
    held = {hold.memory for hold in store.holds.on((memory.id for memory in memories), HIDDEN, CUT)}
    # One that was forgotten with no hold must stay so when these are let go.
    own = [Hold(m.id, m.id, HIDDEN) for m in memories if m.state == "forgotten" and m.id not in held]
    present = {memory.id for memory in memories}
    store.holds.add([*own, *(hold for hold in holds if hold.memory in present)])
    for memory in memories:
        _show(store, memory, reason, now)


def cut_from_messages(store: Store, memory: Memory, cause: str, now: datetime, effect: str = CUT) -> list[str]:
    """Hide or erase a memory's sentences in the messages that it reaches. Returns those messages."""
    found, holds = messages(store, memory), []
    for id_, said in found.items():
        whole = [wording(whole_text(store, store.memories.get(id_)))]
        holds += [Hold(id_, cause, effect, key) for key in said or whole]
    hold(store, holds, f"it held the words of {cause}", now)
    return list(found)


def tag(store: Store, cause: str, ids: Iterable[str], tags: set[str], now: datetime) -> None:
    """Give memories the tags that hide `cause`. One that has a tag in its own right keeps it later."""
    memories = store.memories.many(set(ids) - {cause}, EVERYTHING).values()
    held = {(hold.memory, hold.detail) for hold in store.holds.on((memory.id for memory in memories), TAGGED)}
    store.holds.add(
        Hold(memory.id, cause, TAGGED, name)
        for memory in memories
        for name in tags
        if name not in memory.tags or (memory.id, name) in held
    )
    for memory in memories:
        if not tags <= set(memory.tags):
            store.memories.add_tags(memory.id, tags, now)


def unplace(store: Store, parent: Memory, cause: str, tags: set[str] | None = None) -> None:
    """Take a memory's words out of its children's contexts, except those that these tags hide as well."""
    links = store.evidence.resting_on([parent.id], "parent")
    for source_id, *_ in store.sources.places(parent.id):
        store.sources.drop_title(source_id, parent.content)
    for child in store.memories.many((link.memory for link in links), EVERYTHING).values():
        if tags and tags <= set(child.tags):
            continue
        for source_id, item, *described in store.sources.places(child.id):
            ref, context = (without_leads(text, [parent.content]) for text in described)
            store.sources.describe_again(source_id, item, ref, context)
        old = dict(zip(_PLACE, store.memories.fields([child.id], *_PLACE)[child.id], strict=True))
        new = {name: without_leads(text, [parent.content]) for name, text in old.items()}
        if new != old:
            store.holds.add([Hold(child.id, cause, UNPLACED, json.dumps(old))])
            upkeep.rewrite(store, child.id, **new)
        else:
            store.memories.reindex(child.id)


def release(store: Store, holds: Iterable[Hold], reason: str, now: datetime) -> list[str]:
    """Let go of holds. Returns the memories that they were on."""
    holds = list(holds)
    store.holds.remove(holds)
    memories = store.memories.many({hold.memory for hold in holds}, EVERYTHING)
    for id_ in {hold.memory for hold in holds if hold.effect in (HIDDEN, CUT)}:
        if id_ in memories and memories[id_].content:
            _show(store, memories[id_], reason, now)
    for id_, _, effect, detail in (hold for hold in holds if hold.memory in memories):
        others = store.holds.on([id_], effect) if effect in (TAGGED, UNPLACED) else []
        if effect == TAGGED and all(other.detail != detail for other in others):
            kept = [name for name in clean_tags(store.memories.field(id_, "tags")) if name != detail]
            store.memories.update(id_, tags=",".join(kept) or None)
            store.memories.tagged_now(id_, [detail], now, removed=True)
            store.journal.note(id_, "untagged", f"{detail}, {reason}", now)
        elif effect == UNPLACED and not others:
            upkeep.rewrite(store, id_, **json.loads(detail))
            store.sources.read_again()  # its mentions get their contexts back from its note
    return list(memories)
