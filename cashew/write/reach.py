"""What hiding a memory reaches, and what it only lists. `docs/truth.md` has the table. Nothing here writes."""

from collections.abc import Collection, Iterable

from cashew.english.repeating import holds, is_stock_phrase, repeating
from cashew.layers import LESSON, MODEL, RECORDS
from cashew.records import DERIVED_KINDS, EVERYTHING, Memory
from cashew.store import Store
from cashew.text import traits
from cashew.text.sentences import all_sentences, sentences
from cashew.text.words import full_sentences, sentence_wordings, stands_alone, stems, wording, words

SEARCHED_WORDS = 12
SHARED_WORDS = 2
_TOLD_BY_US = ("change", "failure", "fix")  # in the same words wherever they happen
_MADE_BY_US = (*DERIVED_KINDS, "think", "sleep", "learn")  # kinds of source that state nothing by themselves

Sentences = dict[str, set[str]]  # by memory id, the wordings of some of its sentences; none means all of it


def with_duplicates(store: Store, memory: Memory) -> list[Memory]:
    """A memory and everything merged with it, the keeper first. They are one thought."""
    while keeper := store.memories.field(memory.id, "keeper"):
        memory = store.memories.get(keeper)
    family = [memory]
    for member in family:
        family += store.memories.merged_into(member.id)
    return family


def whole_text(store: Store, memory: Memory) -> str:
    return str(store.memories.field(memory.id, "whole_text") or memory.content)


def known_by(memory: Memory) -> list[str]:
    """The wordings by which it is recognised when its source is read again."""
    if memory.layer == LESSON or not memory.content:
        return []
    if memory.policy.is_record:
        return [] if is_stock_phrase(memory.content) or memory.type in _TOLD_BY_US else [wording(memory.content)]
    return sentence_wordings(memory.content)


def _with_words(store: Store, text: str) -> list[Memory]:
    asked = [word for word in words(text) if len(word) > 3][:SEARCHED_WORDS] or words(text)
    nums = store.keywords.holding_all(asked, before=2**62, limit=-1) if asked else []
    return list(store.memories.numbered(nums, EVERYTHING).values())


def _stating_whole(store: Store, memory: Memory) -> Sentences:
    """The messages of its own project that have all of its sentences. For a global statement, that is any."""
    if not known_by(memory) or is_stock_phrase(memory.content):
        return {}
    whole, parts, found = wording(memory.content), set(map(wording, sentences(memory.content))), Sentences()
    everywhere = memory.project is None and not memory.policy.is_record
    for other in _with_words(store, memory.content):
        if other.policy.is_record and other.id != memory.id and (everywhere or other.project == memory.project):
            own = {wording(other.content), *map(wording, all_sentences(other.content))}
            if whole in own or parts <= own:
                found[other.id] = {whole, *parts} & own
    return found


def _later_replies(store: Store, message: Memory) -> list[Memory]:
    session = store.sessions.named(message.session or "")
    episodes = store.sessions.episodes(session, EVERYTHING, "replies") if session else []
    return [reply for _, reply in episodes if reply.time >= message.time and reply.ref != message.ref]


def messages(store: Store, memory: Memory) -> Sentences:
    """Its sentences in the messages that it came from, in the replies there, and where it is stated whole."""
    if memory.layer == LESSON or not memory.content:
        return {}
    found = _stating_whole(store, memory)
    for link in store.evidence.of([memory.id], "source", "repeat"):
        found[link.origin] = found.get(link.origin, set()) | set(link.sentences) if link.sentences else set()
    if memory.policy.is_record and not memory.traits & traits.BY_ASSISTANT and known_by(memory):
        for reply in _later_replies(store, memory):
            if said := repeating(whole_text(store, reply), memory.content):
                found.setdefault(reply.id, set()).update(map(wording, said))
    return {id_: found[id_] for id_ in store.memories.many(found, EVERYTHING.within(RECORDS))}


def derived_from(store: Store, ids: Collection[str]) -> set[str]:
    """The memories that rest on one of these, alone or among others."""
    found = {edge.child for edge in store.edges.touching(ids, "derived") if edge.parent in ids}
    return found | {link.memory for link in store.evidence.resting_on(ids, "source", "support")}


def _rests_only_on(store: Store, memory: Memory, hidden: set[str]) -> bool:
    if memory.policy.is_record:  # a card may quote any one of its session's messages
        return True
    origins = {edge.parent for edge in store.edges.touching([memory.id], "derived") if edge.child == memory.id}
    origins |= {link.origin for link in store.evidence.of([memory.id], "source", "support")}
    known = store.memories.many(origins, EVERYTHING)
    if origins - known.keys() or any(m.id not in hidden and m.state != "forgotten" for m in known.values()):
        return False
    files = {mention.source for id_ in known for mention in store.sources.mentions(id_)}
    return all(
        mention.kind in _MADE_BY_US and (mention.kind not in DERIVED_KINDS or mention.source in files)
        for mention in store.sources.mentions(memory.id)
    )


def resting_only_on(store: Store, ids: Iterable[str]) -> list[str]:
    """The memories that have nothing left to rest on once these are hidden, at any remove."""
    hidden, found = set(ids), list[str]()
    newest = set(hidden)
    while newest:
        candidates = store.memories.many(derived_from(store, newest) - hidden, EVERYTHING).values()
        newest = {memory.id for memory in candidates if _rests_only_on(store, memory, hidden)}
        hidden |= newest
        found += sorted(newest)
    return found


def versions(store: Store, memory_id: str) -> set[str]:
    """A memory with its corrections, and with what its note said in its place before and after an edit."""
    found: set[str] = set()
    newest = {memory_id}
    while newest:
        newest = {version for id_ in newest for version in store.memories.versions(id_)}
        found |= newest
        links = [*store.evidence.of(newest, "reworded"), *store.evidence.resting_on(newest, "reworded")]
        newest = {id_ for link in links for id_ in (link.memory, link.origin)} - found
    return found


def paraphrases(store: Store, memory: Memory) -> list[Memory]:
    """What a model drew from the messages that a statement came from, on the same matter."""
    origins = [link.origin for link in store.evidence.of([memory.id], "source")]
    drawn = store.memories.many(derived_from(store, origins) - {memory.id}, EVERYTHING).values() if origins else []
    return [
        other
        for other in drawn
        if other.authority == MODEL and not other.policy.is_record
        if len(stems(other.content) & stems(memory.content)) >= SHARED_WORDS
    ]


def quoting(store: Store, memory: Memory) -> Sentences:
    """The sentences, anywhere, that hold the words of one of its own, and a model's paraphrases of it."""
    texts = [memory.content] if memory.policy.is_record else full_sentences(memory.content)
    found = {other.id: set(map(wording, sentences(other.content))) for other in paraphrases(store, memory)}
    for text in (text for text in texts if stands_alone(text) and not is_stock_phrase(text)):
        for other in _with_words(store, text):
            if other.id != memory.id and holds(other.content, text):
                own = [s for s in all_sentences(other.content) if any(holds(s, part) for part in sentences(text))]
                found.setdefault(other.id, set()).update(map(wording, own or [other.content]))
    return found
