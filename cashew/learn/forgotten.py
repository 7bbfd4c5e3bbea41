"""Keeping what the user forgot from returning when its source is reworded or rearranged."""

from collections.abc import Container
from dataclasses import replace

from cashew.learn.identity import item_of, means_something_alone
from cashew.records import Draft
from cashew.text.sentences import sentences
from cashew.text.words import stands_alone, wording


def without_forgotten(draft: Draft, banned: Container[str]) -> Draft | None:
    """The draft less its sentences with a `banned` wording; None if that is all it says."""
    if wording(draft.text) in banned and means_something_alone(draft):
        return None
    text = draft.text
    for sentence in sentences(text):
        if stands_alone(sentence) and wording(sentence) in banned:
            before, _, after = text.partition(sentence)
            text = before + after.lstrip()
    if text == draft.text:
        return draft
    return replace(draft, text=text.strip(), item=item_of(draft)) if text.strip() else None
