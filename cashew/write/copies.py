"""Finding the other memories that hold a memory's words, or were made from them."""

from collections.abc import Callable, Iterable
from functools import lru_cache

from cashew.records import EVERYTHING, Memory
from cashew.store import Store
from cashew.text.sentences import sentences
from cashew.text.words import canonical, full_sentences, jaccard, stands_alone, stems, wording, words

SEPARATOR = " › "  # between the parts of a context
CUT_LEAD = 40  # characters; a parent is only ever shortened to more than this
REWORDED = 0.3  # word overlap
ECHO = 0.6  # the share of a statement's words that a sentence must have to be repeating it
MAX_PHRASE_WORDS = 12


def _telling(memory: Memory) -> list[str]:
    """The texts by which a copy is known. A message has too many everyday sentences to go by each."""
    if not memory.policy.is_record:
        return full_sentences(memory.content)
    return [memory.content] if stands_alone(memory.content) else []


def _holds(text: str, part: str) -> bool:
    return f" {canonical(part)} " in f" {canonical(text)} "


def quoting(store: Store, memory: Memory, load: Callable[[list[int]], list[Memory]] | None = None) -> list[Memory]:
    """Those that have one of its sentences in them, even as a part of a longer one. `load` may leave some out."""
    found: dict[str, Memory] = {}
    for text in _telling(memory):
        asked = [word for word in words(text) if len(word) > 3][:MAX_PHRASE_WORDS] or words(text)
        nums = store.keywords.holding_all(asked, before=2**62, limit=-1)
        for other in load(nums) if load else store.memories.numbered(nums, EVERYTHING).values():
            if other.id != memory.id and _holds(other.content, text):
                found[other.id] = other
    return list(found.values())


def _echoes(sentence: str, said: set[str]) -> bool:
    return len(said) > 2 and len(said & stems(sentence)) >= ECHO * len(said)


def repeating_sentences(memory: Memory, other: Memory) -> list[str]:
    """The sentences of `other` that say what the memory says.

    A statement must have the very same sentence: "Never use npm here" does not repeat "Use npm here".
    """
    if not other.policy.is_record:
        known = set(map(wording, _telling(memory)))
        return [sentence for sentence in full_sentences(other.content) if wording(sentence) in known]
    parts = [(text, stems(text)) for text in full_sentences(memory.content)]
    return [
        sentence
        for line in other.content.split("\n")
        for sentence in sentences(line)
        if any(_holds(sentence, text) or _echoes(sentence, said) for text, said in parts)
    ]


def from_same_message(store: Store, memory: Memory) -> list[Memory]:
    """For a statement, the episodes that it came from and their echoes. For an episode, what was taken from it."""
    refs = {mention.ref for mention in store.sources.mentions(memory.id)} | {memory.ref}
    if memory.policy.is_record:
        statements = store.memories.in_sources_of(memory.id, episodes=False)
        return [other for other in statements if refs.intersection(_refs(store, other))]
    episodes = store.memories.in_sources_of(memory.id, episodes=True)
    said = stems(memory.content)
    repeating = [e for e in episodes if _echoes(e.content, said) and repeating_sentences(memory, e)]
    origins = [e for e in episodes if e.ref and e.ref in refs]
    if {e.ref for e in origins} <= {e.ref for e in repeating}:
        return repeating  # of a long message, only the piece that says it
    return list({e.id: e for e in (*repeating, *origins)}.values())


def _refs(store: Store, memory: Memory) -> set[str]:
    return {mention.ref for mention in store.sources.mentions(memory.id) if mention.ref}


class Exposed:
    """Finds the copies that these tags have yet to reach, for one write.

    All of a private note's memories share their file and their tags. Looking at all again for each would take
    quadratic time, so a file is read once and what has the tags is not loaded again.
    """

    def __init__(self, store: Store, due: frozenset[str], tags: frozenset[str]) -> None:
        """`due` are the ids of those whose own copies are looked for in this write."""
        self._store, self._due, self.tags = store, due, tags
        self._tagged: set[int] = set()
        self._by_stem: dict[tuple[frozenset[str], bool], dict[str, list[int]]] = {}
        self._reachable: dict[int, tuple[Memory, set[str]]] = {}
        self._has_untagged: dict[tuple[frozenset[str], bool], bool] = {}

    def _lacks(self, memory: Memory) -> bool:
        return not self.tags <= set(memory.tags)

    def _files(self, memory: Memory) -> frozenset[str]:
        return frozenset([memory.source or "", *(m.source for m in self._store.sources.mentions(memory.id))])

    def among(self, nums: Iterable[int]) -> list[Memory]:
        found = self._store.memories.numbered(set(nums) - self._tagged, EVERYTHING).values()
        self._tagged.update(memory.num for memory in found if not self._lacks(memory))
        return list(filter(self._lacks, found))

    def from_same_message(self, memory: Memory) -> list[Memory]:
        episodes = not memory.policy.is_record
        if (key := (self._files(memory), episodes)) not in self._has_untagged:
            others = self._store.memories.in_sources_of(memory.id, episodes=episodes)
            self._has_untagged[key] = any(map(self._lacks, others))
        return from_same_message(self._store, memory) if self._has_untagged[key] else []

    def rewordings(self, memory: Memory) -> list[Memory]:
        """What its note said in its place before an edit, or says now."""
        if memory.policy.is_record:
            return []
        retired = memory.state == "live"
        if (key := (self._files(memory), retired)) not in self._by_stem:
            self._by_stem[key] = {}
            for other in self._store.memories.in_sources_of(memory.id, episodes=False, retired=retired):
                if self._lacks(other) or not (other.id in self._due or self._store.sentences.of(other.id)):
                    self._reachable[other.num] = other, stems(other.content)
                    for stem in self._reachable[other.num][1]:
                        self._by_stem[key].setdefault(stem, []).append(other.num)
        said = stems(memory.content)
        sharing = {num for stem in said for num in self._by_stem[key].get(stem, ())}
        return [other for other, its in map(self._reachable.__getitem__, sharing) if jaccard(said, its) >= REWORDED]


@lru_cache(maxsize=20_000)
def _as_a_lead(text: str) -> tuple[set[str], list[str], str]:
    """What a context may keep of a text: its ends, its sentences, or a run of its words."""
    text = text.strip()
    ends = {text, text.rsplit("\n", 1)[-1].strip(), *sentences(text)[-1:]}
    return ends, full_sentences(text), " ".join(text.split())


def is_lead(part: str, text: str) -> bool:
    """Whether a part of a context is this text, as a parent bullet is in its child's."""
    part, (ends, own, spaced) = part.strip("… "), _as_a_lead(text)
    if part in ends:
        return bool(part)
    if any(sentence in part for sentence in own):
        return True
    return len(part) >= CUT_LEAD and " ".join(part.split()) in spaced


def without_leads(context: str | None, texts: Iterable[str]) -> str | None:
    """A context, heading or ref, less the parts that are one of these texts."""
    parts = context.split(SEPARATOR) if context else []
    for text in texts:
        parts = [part for part in parts if not is_lead(part, text)]
    return SEPARATOR.join(parts) or None
