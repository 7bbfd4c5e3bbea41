"""A sentence that is private anywhere is private everywhere, whichever copy is stored first."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from cashew.config import Settings
from cashew.privacy import clean_tags, guarded
from cashew.store import Store
from cashew.text.words import full_sentences, wording
from cashew.write import hiding, identity

if TYPE_CHECKING:
    from cashew.write.writer import Entry


def spread_privacy(store: Store, entries: Sequence[Entry], settings: Settings, now: datetime) -> None:
    stored = [(entry.memory_id, entry.draft) for entry in entries if entry.memory_id and entry.draft.text]
    for group in store.memories.worded(d.text for _, d in stored if not d.policy.is_record).values():
        tags = guarded((tag for memory in group for tag in memory.tags), settings)
        for memory in (memory for memory in group if not tags <= set(memory.tags)):
            store.memories.add_tags(memory.id, tags, now)
    if store.sentences.any():
        for memory_id, draft in stored:
            whole = [draft.text] if identity.means_something_alone(draft) else []
            owners = store.sentences.owners(map(wording, [*whole, *full_sentences(draft.text)]))
            tags = guarded((tag for owner in owners for tag in clean_tags(owner.tags)), settings)
            store.memories.add_tags(memory_id, tags, now)
    hidden = [(id_, draft, tags) for id_, draft in stored if draft.tags and (tags := guarded(draft.tags, settings))]
    hiding.keep_all_private(store, [id_ for id_, draft, _ in hidden if not draft.policy.is_record], settings, now)
    for memory_id, draft, tags in hidden:
        if draft.policy.is_record and draft.role == "user" and identity.means_something_alone(draft):
            # A private session has too many everyday sentences to hide each of them everywhere.
            store.sentences.add(memory_id, [wording(draft.text)])
            for memory in store.memories.worded([draft.text]).get(wording(draft.text), []):
                store.memories.add_tags(memory.id, tags, now)
