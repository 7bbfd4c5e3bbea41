"""Checking a new memory against the ones that resemble it."""

from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache
from pathlib import PurePath

from cashew.config import Settings
from cashew.learn import truth
from cashew.learn.compare import Relation, relate
from cashew.learn.cues import may_announce
from cashew.records import Edge, Learned, Memory
from cashew.store import Store
from cashew.text import traits
from cashew.text.dates import MONTHS, WEEKDAYS
from cashew.text.words import CHATTER, STOP, stands_alone, stems, words

MAX_CHARS = 1200
FAINT = 0.25  # the weight of a conflict between statements whose headings differ
ONE_VALUE = 4  # words
CONFLICTS_SOUGHT = 3  # among so many of the closest memories
MAX_PLAIN_CHARS = 300  # a longer text is only compared when one of the two announces a change
_EMPTY = (STOP | CHATTER) - {"i", "now"}
_ANY_HEADING = stems(
    "notes note meeting minutes log journal daily weekly update updates decisions todo misc summary "
    + " ".join([*MONTHS, *WEEKDAYS])
)


def body(memory: Memory) -> str:
    return traits.split_speaker(memory.content)[1] if memory.speaker else memory.content


@lru_cache(maxsize=8192)
def _gist(text: str) -> tuple[frozenset[str], bool]:
    """The beginnings of a text's words, and whether it may announce a change."""
    said = words(text[:MAX_CHARS])
    return frozenset(word[:4] for word in said if word not in _EMPTY), may_announce(said)


def _worth_parsing(older: str, newer: str, *, among_closest: bool) -> bool:
    """A cheap first look, which spares an import the full comparison of most pairs."""
    (old, old_cue), (new, new_cue) = _gist(older), _gist(newer)
    if min(len(old), len(new)) < 2:
        return False
    if old_cue or new_cue:
        return len(old - new) <= ONE_VALUE or len(old & new) >= len(old) / 4
    if not among_closest or max(len(older), len(newer)) > MAX_PLAIN_CHARS:
        return False
    return len(old & new) >= min(len(old), len(new)) / 4


def _headings_differ(store: Store, first: Memory, second: Memory) -> bool:
    """ "Port is 8081" under Billing says nothing about "Port is now 9090" under Search."""
    if not (first.context and second.context):
        return False
    spoken = stems(first.content) & stems(second.content)
    headings = store.memories.fields([first.id, second.id], "heading")
    files = [PurePath(memory.source or "") for memory in (first, second)]
    namesakes = files[0].name == files[1].name  # then only their folders tell them apart
    one, other = (
        {
            word
            for word in stems(f"{headings[memory.id][0] or ''} {file.parent if namesakes else ''}")
            if not word[0].isdigit()
        }
        - _ANY_HEADING
        - spoken
        for memory, file in zip((first, second), files, strict=True)
    )
    return bool(one - other and other - one)


def reconcile(
    store: Store,
    new: Memory,
    similar: Sequence[tuple[Memory, bool]],
    settings: Settings,
    now: datetime,
    report: Learned,
) -> list[Edge]:
    """Apply corrections.

    `similar` tells for each memory whether it is very close. Returns the possible conflicts.
    """
    conflicts = []
    for rank, (other, very_close) in enumerate(similar):
        if other.project != new.project or new.generated or other.generated:
            continue
        older, newer = sorted((other, new), key=lambda memory: (memory.time, memory.num))
        if newer.traits & ~older.traits & traits.BY_ASSISTANT:
            continue  # an assistant's words never outrank the user's
        if not _worth_parsing(body(older), body(newer), among_closest=rank < CONFLICTS_SOUGHT):
            continue
        relation = relate(body(older), body(newer), same_speaker=older.speaker == newer.speaker)
        if relation == Relation.UNCLEAR and not very_close:
            continue
        if relation < Relation.UPDATE and new.context and (new.source, new.time) == (other.source, other.time):
            continue  # the items of one note are meant to stand side by side
        if apart := relation != Relation.DISTINCT and _headings_differ(store, new, other):
            relation = (
                Relation.CONFLICT
                if relation == Relation.UPDATE and stands_alone(older.content)
                else Relation.DISTINCT
            )
        if relation == Relation.DISTINCT:
            continue
        if relation == Relation.UPDATE:
            report.superseded += truth.supersede(store, newer, older, "a later statement changes it", settings, now)
        elif other.state == "live":
            conflicts.append(Edge(older.id, newer.id, "tension", FAINT if apart else 1.0, "possible conflict"))
    return conflicts
