"""When two texts are the same memory: the same words, in the same project, and if need be in the same place.

An *anchor* names that place. "Yes", or "Port is 8081", means something else under each question or heading.
"""

from cashew.records import Draft
from cashew.store import Store
from cashew.text import traits
from cashew.text.words import digest, episode_anchor, fingerprint, stands_alone


def _needs_its_place(text: str) -> bool:
    return not stands_alone(text) or traits.leans_back(text[:40])


def statement_anchor(text: str, heading: str | None, agent: str | None) -> str | None:
    anchor = heading if heading and (_needs_its_place(text) or heading.endswith(":")) else None
    return digest(anchor, agent) if agent else anchor


def anchor_of(draft: Draft, previous: str) -> str | None:
    """`previous` is the text before it in its source."""
    if not draft.policy.is_record:
        return statement_anchor(draft.text, draft.heading, draft.agent)
    text = traits.split_speaker(draft.text)[1] if draft.speaker else draft.text
    when = draft.time or draft.ref
    return digest(str(when), previous) if _needs_its_place(text) else episode_anchor(when)


def fingerprints(store: Store, text: str, project: str | None, anchor: str | None) -> list[str]:
    """A text's fingerprint, then those that it would have had under its project's former names."""
    former = store.projects.former(project) if project else []
    return [fingerprint(text, name, anchor) for name in (project, *former)]


def item_of(draft: Draft) -> str:
    """The key of a piece within its source."""
    place = draft.ref if draft.policy.is_record else draft.heading
    return draft.item or digest(place, draft.text, draft.project, draft.agent)[:16]


def means_something_alone(draft: Draft) -> bool:
    """Any statement does. A message such as "yes" needs the one before it."""
    return not draft.policy.is_record or stands_alone(draft.text)
