"""A correction that the user has had to give in several sessions becomes a proposed rule."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cashew.embed.base import Matrix
from cashew.english import lasting, own_words
from cashew.layers import RECONCILED, RECORDS
from cashew.records import EVERYTHING, LIVE, PROPOSAL, Draft, Learned, Memory, Source
from cashew.text.words import stems
from cashew.write.writer import Writer

SESSIONS = 3
MAX_PROMPTS = 3000  # the newest that may hold a correction
ALIKE = 1.45  # closeness, where 1 is a question and its answer, and 2 a paraphrase
_HINTS = ("don t", "dont", "not", "stop", "never", "always", "avoid", "instead", "no", "told", "said")
_ANY_ORDER = stems(
    "stop never always avoid instead use using told said please dont just again keep telling many times"
)


class Correction(NamedTuple):
    text: str
    episode: Memory


def _corrections(writer: Writer) -> Iterator[Correction]:
    store = writer.store
    nums = store.keywords.prompts_with_any(_HINTS, MAX_PROMPTS)
    for episode in store.memories.numbered(nums, LIVE.within(RECORDS)).values():
        # A long prompt that comes back is a template, and no correction.
        if episode.session and not episode.speaker and len(episode.content) <= own_words.TYPED_CHARS // 2:
            own = own_words.split_at_others_words(own_words.typed_text(episode.content))[0]
            for sentence in (sentence for line in own_words.lines_of(own) for sentence in line):
                if lasting.is_correction(sentence):
                    yield Correction(lasting.without_openers(sentence), episode)


def _is_known(writer: Writer, text: str, vector: Matrix, project: str | None) -> bool:
    """Whether a rule says it already, or the user has turned such a proposal down."""
    store = writer.store
    view = replace(EVERYTHING.within(RECONCILED), project=project or "")
    known = [*store.memories.standing(view), *store.memories.newest(replace(view, types=(PROPOSAL,)), -1)]
    store.index.sync()
    cosines = store.index.cosines([memory.num for memory in known], vector[None])
    return bool((writer.embeddings.profile.closeness(cosines) >= ALIKE).any() or store.memories.worded([text]))


def propose_rules(writer: Writer) -> list[str]:
    """Returns the ids of the new proposals. Each derives from the prompts that are its evidence."""
    found = list(_corrections(writer))
    if len({c.episode.session for c in found}) < SESSIONS or not writer.store.vectors.model:
        return []
    if (vectors := writer.embeddings.embed([correction.text for correction in found])) is None:
        return []
    words, projects = [stems(c.text) - _ANY_ORDER for c in found], [c.episode.project for c in found]
    closeness, left, report = (
        writer.embeddings.profile.closeness(vectors @ vectors.T),
        set(range(len(found))),
        Learned(),
    )

    def group_of(at: int) -> list[int]:
        near = np.flatnonzero(closeness[at] >= ALIKE).tolist()
        return [
            other
            for other in near
            if other in left and projects[other] == projects[at] and words[at] & words[other]
        ]

    for at in sorted(left, key=lambda at: (-float(closeness[at, group_of(at)].sum()), at)):
        group, text = group_of(at), found[at].text
        if at in left and len({found[other].episode.session for other in group}) >= SESSIONS:
            left -= set(group)
            if not _is_known(writer, text, vectors[at], projects[at]):
                evidence = tuple(dict.fromkeys(found[other].episode.id for other in group))
                draft = Draft(text=text, type=PROPOSAL, project=projects[at], derived_from=evidence)
                writer.write([draft], Source("sleep", "sleep"), report)
    return report.added
