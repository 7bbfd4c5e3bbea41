"""Checking a new memory against the ones that resemble it."""

from collections.abc import Sequence
from datetime import datetime

from cashew.config import Settings
from cashew.learn import truth
from cashew.learn.claims import CUE
from cashew.learn.compare import Relation, relate
from cashew.records import Edge, Learned, Memory
from cashew.store import Store
from cashew.text import traits
from cashew.text.dates import MONTHS, WEEKDAYS
from cashew.text.words import stands_alone, stems

MAX_PLAIN_CHARS = 300  # a longer text is only compared when one of the two announces a change
_ANY_HEADING = stems(
    "notes note meeting minutes log journal daily weekly update updates decisions todo misc summary "
    + " ".join([*MONTHS, *WEEKDAYS])
)


def body(memory: Memory) -> str:
    return traits.split_speaker(memory.content)[1] if memory.speaker else memory.content


def _headings_differ(store: Store, first: Memory, second: Memory) -> bool:
    """ "Port is 8081" under Billing says nothing about "Port is now 9090" under Search."""
    if not (first.context and second.context):
        return False
    spoken = stems(first.content) & stems(second.content)
    one, other = (
        {word for word in stems(heading or "") if not word[0].isdigit()} - _ANY_HEADING - spoken
        for (heading,) in store.memories.fields([first.id, second.id], "heading").values()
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
    """Apply corrections. `similar` tells for each memory whether it is very close. Returns the possible conflicts."""
    conflicts = []
    for other, very_close in similar:
        if other.project != new.project or new.generated or other.generated:
            continue
        older, newer = sorted((other, new), key=lambda memory: (memory.time, memory.num))
        if newer.traits & ~older.traits & traits.BY_ASSISTANT:
            continue  # an assistant's words never outrank the user's
        if max(len(new.content), len(other.content)) > MAX_PLAIN_CHARS and not CUE.search(newer.content):
            continue
        relation = relate(body(older), body(newer), same_speaker=older.speaker == newer.speaker)
        if relation == Relation.UNCLEAR and (not very_close or (new.traits | other.traits) & traits.TURN):
            continue
        if relation != Relation.DISTINCT and _headings_differ(store, new, other):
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
            conflicts.append(Edge(older.id, newer.id, "tension", reason="possible conflict"))
    return conflicts
