"""Keeping hidden words out of new text, when their source is reworded, renamed or rearranged."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

from cashew import privacy
from cashew.records import EVERYTHING, Document, Draft
from cashew.text.words import full_sentences, stands_alone, wording
from cashew.write.copies import SEPARATOR, is_lead
from cashew.write.hiding import cut_out
from cashew.write.identity import item_of, means_something_alone
from cashew.write.writer import Writer

Hidden = tuple[str, set[str] | None]  # a text, with the tags that hide it; None if it is forgotten


def without_forgotten(writer: Writer, draft: Draft, locator: str) -> Draft | None:
    """The draft less its forgotten sentences; None if that is all it says.

    What was purged stays out everywhere. What was only forgotten stays out of its own project.
    """
    parts = {wording(text): text for text in full_sentences(draft.text)}
    whole = wording(draft.text) if means_something_alone(draft) else ""
    project, banned = writer.project_id(draft.project), set()
    for owner in writer.store.sentences.owners([whole, *parts]):
        elsewhere = stands_alone(draft.text) and (owner.purged or owner.project == project)
        if owner.forgotten and (owner.source == locator or elsewhere):
            banned.add(owner.wording)
    if not banned:
        return draft
    rest = "" if whole in banned else cut_out(draft.text, (parts[key] for key in banned))
    return replace(draft, text=rest, item=item_of(draft)) if any(map(str.isalnum, rest)) else None


def without_hidden_leads(writer: Writer, document: Document) -> Document:
    """Take the text of each forgotten or private piece out of the contexts of the others."""
    store, settings = writer.store, writer.settings
    statements = [draft for draft in document.drafts if not draft.policy.is_record]
    known = store.sources.find(document.source.kind, document.source.locator)
    items = store.sources.items(known.id) if known and statements else {}
    hidden: list[Hidden] = []
    common = privacy.guarded(_shared_tags(statements), settings)
    for draft in statements if store.sentences.any() else []:
        stored = store.memories.many(items.get(item_of(draft), ()), EVERYTHING).values()
        owners = store.sentences.owners(map(wording, [draft.text, *full_sentences(draft.text)]))
        tags = privacy.guarded((tag for owner in owners for tag in privacy.clean_tags(owner.tags)), settings)
        if (
            any(m.state == "forgotten" for m in stored)
            or without_forgotten(writer, draft, document.source.locator) is not draft
        ):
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
