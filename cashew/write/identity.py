"""When two texts are the same memory: the same words, in the same project, and if need be in the same place.

An *anchor* names that place. "Yes", or "Port is 8081", means something else under each question or heading.
"""

from collections.abc import Sequence

from cashew.records import Draft
from cashew.store import Store
from cashew.text import traits
from cashew.text.words import digest, episode_fingerprint, episode_item, fingerprint, stands_alone

LATE = "late:"  # begins the item of an answer that was stored before the transcript had it


def _needs_its_place(text: str) -> bool:
    return not stands_alone(text) or traits.leans_back(text[:40])


def statement_anchor(text: str, heading: str | None, agent: str | None) -> str | None:
    anchor = heading if heading and (_needs_its_place(text) or heading.endswith(":")) else None
    return digest(anchor, agent) if agent else anchor


def candidates(draft: Draft, former: Sequence[str], previous: str) -> list[str]:
    """Its fingerprint, then those under its project's `former` names. `previous` is the text before it."""
    if draft.policy.is_record:
        when = draft.time or draft.ref
        return [episode_fingerprint(draft.text, name, when, previous) for name in (draft.project, *former)]
    anchor = statement_anchor(draft.text, draft.heading, draft.agent)
    return [fingerprint(draft.text, name, anchor) for name in (draft.project, *former)]


def fingerprints(store: Store, text: str, project: str | None, anchor: str | None) -> list[str]:
    """A text's fingerprint, then those that it would have had under its project's former names."""
    former = store.projects.former(project) if project else []
    return [fingerprint(text, name, anchor) for name in (project, *former)]


def item_of(draft: Draft) -> str:
    """The key of a piece within its source."""
    if draft.item:
        return draft.item
    if draft.policy.is_record:
        return episode_item(draft.ref, draft.text)
    return digest(draft.heading, draft.text, draft.project, draft.agent)[:16]


def late_item(draft: Draft) -> str:
    """The key of an answer that the transcript does not have yet."""
    return LATE + digest(draft.text)[:16]


def fallback_item(draft: Draft) -> str:
    """The key of the mark on a piece that was stored in its own words because the LLM failed."""
    return f"fallback:{item_of(draft)}"
