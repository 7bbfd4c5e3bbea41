"""Making private, forgetting and purging. Each reaches whatever else holds the memory's words."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache, partial
from pathlib import Path

from cashew import privacy
from cashew.config import Settings
from cashew.errors import CashewError
from cashew.records import EVERYTHING, Memory, View
from cashew.store import Store, backups, upkeep
from cashew.store.database import Database
from cashew.text.words import end_phrases, full_sentences, sentence_wordings, wording
from cashew.write import copies

ALONG_WITH = "along with "  # begins the journal's reason for a copy, by which `restore` finds it
_PLACE = ("context", "heading", "ref")


@dataclass(frozen=True)
class Purged:
    id: str
    derived: list[str]  # memories made from it, or that repeat it: erased or cut, unless they are in `quoting`
    backups: list[str]  # files that still hold it
    quoting: list[str] = field(
        default_factory=list
    )  # statements that still have its words inside a longer sentence


def _with_duplicates(store: Store, memory: Memory) -> list[Memory]:
    """A memory and everything merged with it: they are one thought."""
    while keeper := store.memories.field(memory.id, "keeper"):
        memory = store.memories.get(keeper)
    family = [memory]
    for member in family:
        family += store.memories.merged_into(member.id)
    return family


def _take_out_of_contexts(store: Store, memory: Memory) -> None:
    _drop_lead(store, memory, store.memories.numbered(_led_by(store, memory), EVERYTHING).values())


def _led_by(store: Store, memory: Memory) -> set[int]:
    """The nums of those whose context may hold its words."""
    texts = [memory.content] if memory.policy.is_record else [memory.content, *full_sentences(memory.content)]
    phrases = {phrase for text in texts for phrase in end_phrases(text)}
    return {num for phrase in phrases for num in store.keywords.postings(phrase).tolist()} - {memory.num}


def _drop_lead(store: Store, memory: Memory, others: Iterable[Memory]) -> None:
    """A bullet is searched and shown with its parent's words. It stays, without them."""
    for other in others:
        changed = False
        for source_id, item, *described in store.sources.places(other.id):
            ref, context = (copies.without_leads(text, [memory.content]) for text in described)
            changed |= store.sources.describe_again(source_id, item, ref, context)
            store.sources.drop_title(source_id, memory.content)
        old = dict(zip(_PLACE, store.memories.fields([other.id], *_PLACE)[other.id], strict=True))
        new = {name: copies.without_leads(text, [memory.content]) for name, text in old.items()}
        if changed or new != old:
            upkeep.rewrite(store, other.id, **new)


def keep_private(store: Store, memory_id: str, settings: Settings, now: datetime) -> None:
    """Give the tags that hide a memory to all its versions, and to whatever holds their words."""
    keep_all_private(store, [memory_id], settings, now)


def keep_all_private(store: Store, ids: Collection[str], settings: Settings, now: datetime) -> None:
    """As `keep_private` for each, but a file that they share is read once."""
    exposed = cache(partial(copies.Exposed, store, frozenset(ids)))
    for memory in map(store.memories.get, ids):
        if tags := privacy.guarded(memory.tags, settings):
            _spread(store, memory, exposed(frozenset(tags)), now)


def keep_pair_private(store: Store, ids: Collection[str], settings: Settings, now: datetime) -> None:
    """For two memories that have become versions of each other. Two that are hidden alike need nothing."""
    pair = list(map(store.memories.get, ids))
    tags = privacy.guarded((tag for memory in pair for tag in memory.tags), settings)
    if tags and not all(tags <= set(memory.tags) and store.sentences.of(memory.id) for memory in pair):
        keep_all_private(store, ids, settings, now)


def _spread(store: Store, memory: Memory, exposed: copies.Exposed, now: datetime) -> None:
    tags = exposed.tags
    ids = store.memories.versions(memory.id) | {other.id for other in exposed.rewordings(memory)}
    for version in store.memories.many(ids, EVERYTHING).values():
        store.memories.add_tags(version.id, tags, now)
        if not version.content:
            continue
        store.sentences.add(version.id, sentence_wordings(version.content))
        holding = [*copies.quoting(store, version, exposed.among), *exposed.from_same_message(version)]
        if not version.policy.is_record:
            holding += [
                m for group in store.memories.worded(full_sentences(version.content)).values() for m in group
            ]
        for other in holding:
            if not tags <= set(other.tags):
                store.memories.add_tags(other.id, tags, now)
        _drop_lead(store, version, exposed.among(_led_by(store, version)))


def _made_from(store: Store, memory: Memory) -> list[Memory]:
    """What has no life apart from it: thoughts about it, the message that it came from, facts taken from it."""
    found = list(store.memories.many(store.memories.descendants(memory.id), EVERYTHING).values())
    for other in copies.from_same_message(store, memory):
        stated_elsewhere = any(m.source != memory.source for m in store.sources.mentions(other.id))
        if other.policy.is_record or not stated_elsewhere:
            found.append(other)
    return found


def _hide(store: Store, memory: Memory, reason: str, now: datetime) -> None:
    if store.memories.field(memory.id, "state") != "forgotten":
        keeper = store.memories.field(memory.id, "keeper")
        store.memories.set_state(memory.id, "forgotten", reason, now, keeper=keeper)


def forget(store: Store, memory: Memory, now: datetime) -> None:
    with store.writing():
        family = _with_duplicates(store, memory)
        for member in family:
            _hide(store, member, "by the user", now)
        for member in (member for member in family if member.content):
            store.sentences.add(member.id, sentence_wordings(member.content))
            # Another project's statement is that project's own, even in the same words.
            repeating = [
                other
                for other in copies.quoting(store, member)
                if copies.repeating_sentences(member, other)
                if other.project == member.project or (other.policy.is_record and member.project is None)
                if other.policy.is_record or not member.policy.is_record
            ]
            for other in (*_made_from(store, member), *repeating):
                _hide(store, other, ALONG_WITH + family[0].id, now)
            _take_out_of_contexts(store, member)


def forgotten_with(store: Store, memory_id: str) -> list[Memory]:
    """The copies that are still hidden because this memory was forgotten."""
    ids = store.journal.last_hidden_for(ALONG_WITH + memory_id)
    return [m for m in store.memories.many(ids, View(states=("forgotten",))).values() if m.content]


def _erase(store: Store, memory: Memory, reason: str, now: datetime) -> None:
    _hide(store, memory, reason, now)
    if memory.content:
        _take_out_of_contexts(store, memory)
    upkeep.erase(store, memory.id)
    store.journal.note(memory.id, "purged", reason, now)


def cut_out(text: str, sentences: Iterable[str]) -> str:
    for sentence in sentences:
        while sentence in text:
            before, _, after = text.partition(sentence)
            text = before + after.lstrip()
    return text.strip()


def _cut(store: Store, memory: Memory, sentences: list[str], reason: str, now: datetime) -> None:
    rest = cut_out(store.memories.field(memory.id, "content"), sentences)
    if any(map(str.isalnum, rest)):
        upkeep.rewrite(store, memory.id, content=rest)
        store.journal.note(memory.id, "cut", reason, now)
    else:
        _erase(store, memory, reason, now)


def erase_everywhere(store: Store, memory: Memory, now: datetime) -> tuple[set[str], set[str]]:
    """Returns the others that were erased or cut, and those that still quote it. `scrub_file` must follow."""
    family = _with_duplicates(store, memory)
    own, reason = {member.id for member in family}, f"it held the words of {memory.id}, which was purged"
    changed, left = set(), set()
    for member in (member for member in family if member.content):
        made = {other.id: other for other in _made_from(store, member)}
        for other in (made | {other.id: other for other in copies.quoting(store, member)}).values():
            if other.id in own or not other.content:
                continue
            if repeated := copies.repeating_sentences(member, other):
                _cut(store, other, repeated, reason, now)
            elif other.id in made:
                _erase(store, other, reason, now)
            else:
                left.add(other.id)
                continue
            changed.add(other.id)
    for hidden in forgotten_with(store, family[0].id):  # what is left of them no longer holds its words
        if hidden.id in changed:
            store.memories.set_state(hidden.id, "live", "the purged words are gone from it", now)
    for member in family:
        _erase(store, member, "by the user", now)
    return changed, left


def cut_purged(store: Store, memories: Iterable[Memory], now: datetime) -> bool:
    """Take purged sentences, known only by their hashes, out of these memories. True if there were any."""
    found = False
    for memory in memories:
        by_wording = {wording(text): text for text in full_sentences(memory.content)}
        vouched = store.memories.field(memory.id, "vouched_at")
        owners = [
            o for o in store.sentences.owners(by_wording) if o.purged and o.forgotten and o.hidden_at > vouched
        ]
        if owners:
            reason = f"it held the words of {owners[0].id}, which was purged"
            _cut(store, memory, [by_wording[owner.wording] for owner in owners], reason, now)
            found = True
    return found


def purge(store: Store, memory: Memory, backup_folder: Path | None, now: datetime) -> Purged:
    with store.writing():
        texts = [member.content for member in _with_duplicates(store, memory) if member.content]
        changed, left = erase_everywhere(store, memory, now)
        left.update(other.id for text in texts for other in store.memories.with_text(EVERYTHING, text))
    upkeep.scrub_file(store)
    files = [path for path, _, _ in backups.existing(store.path, backup_folder) if _holds(path, texts)]
    return Purged(memory.id, sorted(changed | left), [str(path) for path in files], sorted(left))


def _holds(path: Path, texts: list[str]) -> bool:
    db = Database(path, create=False)
    try:
        return any(upkeep.holds_text(db, text) for text in texts)
    except CashewError:
        return True  # it cannot be read, so it cannot be cleared
    finally:
        db.close()


def hide_old_copies(store: Store, settings: Settings, now: datetime) -> None:
    """After an upgrade: format 4 left the words of private and forgotten memories in their copies."""
    with store.writing():
        for page in store.memories.pages(EVERYTHING):
            stated = [memory for memory in page if memory.content]
            keep_all_private(store, [m.id for m in stated if privacy.guarded(m.tags, settings)], settings, now)
            for memory in stated:
                if memory.state == "forgotten":
                    _take_out_of_contexts(store, memory)
