"""Checking a new memory against the ones that resemble it."""

import re
from collections.abc import Sequence
from datetime import datetime
from pathlib import PurePath

from cashew.config import Settings
from cashew.english.claims import claims
from cashew.english.compare import Relation, relate
from cashew.layers import RULE, USER
from cashew.records import FOLLOWED, Edge, Learned, Memory
from cashew.store import Store
from cashew.text import traits
from cashew.text.dates import MONTHS, WEEKDAYS
from cashew.text.words import stands_alone, stems
from cashew.write import truth

MAX_CHARS = 1200
FAINT = 0.25  # the weight of a conflict between statements whose headings differ
_ANY_HEADING = stems(
    "notes note meeting minutes log journal daily weekly update updates decisions todo misc summary "
    + " ".join([*MONTHS, *WEEKDAYS])
)
_CHANGELOG_FILE = re.compile(r"change-?log.*|changes|history|news|release[-_ ]?notes.*|releases", re.I)
_CHANGELOG_HEADING = re.compile(
    r"change ?log|release notes|\bunreleased\b|\bv?\d{1,3}\.\d+\.\d{1,3}\b|\bv\d+\.\d", re.I
)
_DATE_LINE = re.compile(r"\W*(?:date|created|(?:last )?(?:updated|modified|reviewed))\W*:", re.I)


def body(memory: Memory) -> str:
    return traits.split_speaker(memory.content)[1] if memory.speaker else memory.content


def _in_document(memory: Memory) -> bool:
    return bool(memory.traits & traits.IN_DOCUMENT)


def _comparable(memory: Memory) -> bool:
    """A changelog's entry stays true of its release, and a `Date:` line of its document."""
    if memory.generated or len(memory.content) > MAX_CHARS:
        return False
    if not _in_document(memory):
        return True
    return not (
        _CHANGELOG_FILE.fullmatch(PurePath(memory.source or "").stem)
        or _CHANGELOG_HEADING.search(memory.context or "")
        or _DATE_LINE.match(memory.content)
    )


def _may_challenge(newer: Memory, older: Memory) -> bool:
    """Neither an assistant's words nor a team's outrank the user's, and only the user's own can end a rule."""
    if newer.from_team:
        return False
    if older.layer == RULE and newer.authority != USER:
        return False
    return not newer.traits & ~older.traits & traits.BY_ASSISTANT


def _headings_differ(store: Store, first: Memory, second: Memory) -> bool:
    """What stands under Billing, such as "Port is 8081", says nothing about what stands under Search."""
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


def _between_documents(older: Memory, newer: Memory, relation: Relation) -> Relation:
    """What is left of a relation between two pieces of documents."""
    if older.time != newer.time and not (older.traits | newer.traits) & traits.UNDATED:
        # Dated notes give each day's own figures, so only an announced change counts.
        announced = any(claim.announces for claim in claims(body(newer))[0])
        return relation if announced else Relation.DISTINCT
    if older.source == newer.source or relation == Relation.FOLLOWS:
        return Relation.DISTINCT  # the items of one note are meant to stand side by side
    return Relation.CONFLICT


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
    conflicts: list[Edge] = []
    if not _comparable(new):
        return conflicts
    for other, very_close in similar:
        older, newer = sorted((other, new), key=lambda memory: (memory.time, memory.num))
        if other.project != new.project or not _comparable(other) or not _may_challenge(newer, older):
            continue
        rules = older.layer == newer.layer == RULE
        relation = relate(body(older), body(newer), same_speaker=older.speaker == newer.speaker, rules=rules)
        if relation != Relation.DISTINCT and _in_document(older) and _in_document(newer):
            relation = _between_documents(older, newer, relation)
        if relation == Relation.DISTINCT:
            continue
        if relation == Relation.UPDATE and older.outranks(newer):
            relation = Relation.LIKELY_UPDATE
        apart = _headings_differ(store, new, other)
        if apart and not (relation >= Relation.LIKELY_UPDATE and stands_alone(older.content)):
            continue
        if relation == Relation.UPDATE and not apart:
            report.superseded += truth.supersede(store, newer, older, "a later statement changes it", settings, now)
        elif relation == Relation.FOLLOWS:
            store.edges.add([Edge(older.id, newer.id, "semantic", reason=FOLLOWED)], now, cycle=store.journal.cycle)
        elif other.state == "live" and (very_close or relation >= Relation.LIKELY_UPDATE):
            conflicts.append(Edge(older.id, newer.id, "tension", FAINT if apart else 1.0, "possible conflict"))
    return conflicts
