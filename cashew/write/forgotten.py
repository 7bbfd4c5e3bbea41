"""What was hidden stays out when its source is read again, renamed or restored. The user may still say it anew."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cache

from cashew import privacy
from cashew.config import Settings
from cashew.layers import MODEL
from cashew.records import EVERYTHING, SPOKEN_KINDS, Document, Draft, Source
from cashew.store import Store
from cashew.store.sentences import Owner
from cashew.text import traits
from cashew.text.leads import SEPARATOR, is_lead
from cashew.text.sentences import all_sentences
from cashew.text.words import without_wordings, wording
from cashew.write import holding, private, reach
from cashew.write.identity import item_of

Hidden = tuple[str, set[str] | None]  # a text, with the tags that hide it; None if it is forgotten


def _is_spoken(draft: Draft, source: Source) -> bool:
    return draft.policy.is_record or source.kind in SPOKEN_KINDS


def _owners(store: Store, draft: Draft, source: Source, project: str | None) -> list[Owner]:
    """The hidden memories of which this draft is a copy, in whole or in part."""
    whole = wording(draft.text)

    def is_copy(owner: Owner) -> bool:
        is_own_project = owner.project == project or (owner.project is None and owner.whole is not None)
        if draft.policy.is_record:
            return owner.source == source.locator or is_own_project
        if _is_spoken(draft, source):
            return owner.wording == whole and owner.project == project
        was_renamed = bool(owner.traits & traits.IN_DOCUMENT) and not os.path.exists(owner.source or "")
        return owner.source == source.locator or (was_renamed and owner.project == project)

    found = store.sentences.owners({whole, *map(wording, all_sentences(draft.text))})
    return list(filter(is_copy, found))


def forgotten_owners(store: Store, draft: Draft, source: Source, project: str | None) -> list[Owner]:
    said_at = draft.time.timestamp() if draft.time and _is_spoken(draft, source) else 0
    return [o for o in _owners(store, draft, source, project) if o.forgotten and said_at <= o.hidden_at]


def without_forgotten(store: Store, draft: Draft, source: Source, project: str | None) -> Draft | None:
    """The draft less its forgotten sentences; None if that is all it says."""
    if not (banned := {owner.wording for owner in forgotten_owners(store, draft, source, project)}):
        return draft
    rest = without_wordings(draft.text, banned)
    return replace(draft, text=rest, item=item_of(draft)) if rest else None


def _private_owners(store: Store, draft: Draft, source: Source, project: str | None) -> list[Owner]:
    found = _owners(store, draft, source, project)
    if not draft.policy.is_record:  # the identical statement is private in every project
        whole = wording(draft.text)
        found += [owner for owner in store.sentences.owners([whole]) if owner.whole in (whole, None)]
    return [owner for owner in found if owner.tags]


def guard(store: Store, stored: Sequence[tuple[str, Draft, Source]], settings: Settings, now: datetime) -> None:
    """Hide the new copies of what is private, and the old copies of what is new and private."""
    for memory_id, draft, source in stored if store.sentences.any() else []:
        for owner in _private_owners(store, draft, source, draft.project):
            if tags := privacy.guarded(privacy.clean_tags(owner.tags), settings) - set(draft.tags):
                holding.tag(store, owner.id, [memory_id], tags, now)
    for memory_id, draft, source in stored:
        tags = privacy.guarded(draft.tags, settings) if draft.tags else set()
        if not tags or (draft.authority == MODEL and source.kind == "manual"):  # a model hides only its own words
            continue
        if not draft.policy.is_record:
            private.keep_private(store, [memory_id], settings, now)
        elif draft.role == "user" and (known := reach.known_by(store.memories.get(memory_id))):
            # All of its session has the tags already, so only identical statements are left to hide.
            store.sentences.add(memory_id, known)
            holding.tag(
                store, memory_id, (m.id for m in store.memories.worded([draft.text]).get(known[0], [])), tags, now
            )


def without_hidden_leads(
    store: Store, document: Document, settings: Settings, project_id: Callable[[str | None], str | None]
) -> Document:
    """Take the text of each forgotten or private piece out of the contexts of the others."""
    statements = [draft for draft in document.drafts if not draft.policy.is_record]
    if not (statements and store.sentences.any()):
        return document
    known = store.sources.find(document.source.kind, document.source.locator)
    items = store.sources.items(known.id) if known else {}
    hidden: list[Hidden] = []
    common = privacy.guarded(_shared_tags(statements), settings)
    for draft in statements:
        stored, project = (
            store.memories.many(items.get(item_of(draft), ()), EVERYTHING).values(),
            project_id(draft.project),
        )
        owners = _private_owners(store, draft, document.source, project)
        tags = privacy.guarded((tag for owner in owners for tag in privacy.clean_tags(owner.tags)), settings)
        is_forgotten = any(memory.state == "forgotten" for memory in stored)
        if is_forgotten or without_forgotten(store, draft, document.source, project) is not draft:
            hidden.append((draft.text, None))
        elif tags - common:
            hidden.append((draft.text, tags))
    if not hidden:
        return document
    leading = cache(lambda part: [(text, tags) for text, tags in hidden if is_lead(part, text)])
    return replace(document, drafts=[_stripped(draft, leading) for draft in document.drafts])


def _shared_tags(drafts: Sequence[Draft]) -> set[str]:
    return set.intersection(*(set(privacy.clean_tags(draft.tags)) for draft in drafts)) if drafts else set()


def _stripped(draft: Draft, leading: Callable[[str], list[Hidden]]) -> Draft:
    """`leading` gives the hidden texts that a part of a context stands for."""

    def is_shown(part: str) -> bool:
        return all(
            text == draft.text or (tags is not None and tags <= set(draft.tags)) for text, tags in leading(part)
        )

    context, heading, ref = (
        SEPARATOR.join(filter(is_shown, place.split(SEPARATOR))) or None if place else None
        for place in (draft.context, draft.heading, draft.ref)
    )
    return replace(draft, item=item_of(draft), context=context, heading=heading, ref=ref)
