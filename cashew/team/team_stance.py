"""What the user's own brain says about an entry of the team's file."""

from cashew import privacy
from cashew.config import Settings
from cashew.layers import FACT, LESSON
from cashew.records import EVERYTHING, Memory
from cashew.store import Store
from cashew.team.team_file import Entry
from cashew.text.words import sentence_wordings, wording

PUBLISHED = "rewritten"  # by an entry's wording, the memory whose paths were rewritten to give it


class Stance:
    def __init__(self, store: Store, settings: Settings, project: str) -> None:
        self._store, self._settings, self._project = store, settings, project
        self._rewritten = store.sources.remembered(PUBLISHED)

    def _same_words(self, entry: Entry) -> list[Memory]:
        memories, key = self._store.memories, wording(entry.text)
        found = memories.worded([entry.text]).get(key, [])
        if key in self._rewritten:
            found += memories.many([self._rewritten[key]], EVERYTHING).values()
        return [
            memory
            for memory in found
            if memory.layer != LESSON
            if not entry.heading or not memory.content or self._is_under(memory, entry.heading)
        ]

    def _is_under(self, memory: Memory, heading: str) -> bool:
        own = self._store.memories.field(memory.id, "heading") or ""
        return set(map(wording, heading.split(" › "))) <= set(map(wording, own.split(" › ")))

    def holds(self, entry: Entry) -> bool:
        """Whether the user says the same themselves."""
        return any(
            memory.state == "live" and not memory.from_team and entry.layer in (memory.layer, FACT)
            for memory in self._same_words(entry)
            if memory.project == self._project
        )

    def rejects(self, entry: Entry) -> bool:
        """Whether the user has corrected, closed, moved, forgotten or hidden it."""
        same = self._same_words(entry)
        here = [memory for memory in same if memory.project == self._project]
        if any(privacy.guarded(memory.tags, self._settings) for memory in here):
            return True
        if any(m.state == "live" and not m.from_team and not m.done for m in here):
            return self._has_hidden_words(entry.heading.split(" › "))
        return (
            any(map(self._is_ended, here))
            or any(self._store.memories.field(m.id, "scoped_at") for m in same if m not in here)
            or self._has_hidden_words([entry.text, *entry.heading.split(" › ")])
        )

    def _is_ended(self, memory: Memory) -> bool:
        if memory.state == "superseded" and memory.from_team:  # it may only have been out of the file for a while
            return any(edge.child == memory.id for edge in self._store.edges.touching([memory.id], "supersedes"))
        return memory.done or memory.state in ("superseded", "forgotten")

    def _has_hidden_words(self, texts: list[str]) -> bool:
        owners = self._store.sentences.owners(key for text in texts if text for key in sentence_wordings(text))
        return any(
            privacy.guarded(privacy.clean_tags(owner.tags), self._settings)
            or (owner.forgotten and (owner.purged or owner.project in (self._project, None)))
            for owner in owners
        )
