"""The last seven days, from what was recorded: nothing here is estimated."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta

from cashew.layers import LESSON, RULE, STATEMENTS
from cashew.records import Memory, SessionFilter, View
from cashew.store import Store
from cashew.text.dates import day_of
from cashew.views import lessons
from cashew.views.lessons import Lesson

DAYS = 7
MOST = 1000


@dataclass(frozen=True)
class Week:
    sessions: int
    learned: dict[str, int]  # by layer
    new_lessons: list[Memory]
    given: dict[str, int]  # deliveries, by moment
    came_back: list[Lesson]  # in a session that had been given them
    offered: list[Lesson]  # as a rule or a stop
    proposed_stops: list[Memory]
    conflicts: int
    tokens: int


def of(store: Store, view: View, now: datetime) -> Week:
    since = now - timedelta(days=DAYS)
    new = [m for m in store.memories.newest(view.within(STATEMENTS), MOST, stored=True) if m.stored > since]
    rules = [memory for memory in store.memories.standing(view) if memory.layer == RULE]
    records = lessons.with_records(store, [*lessons.most_needed(store, view), *rules], view)
    return Week(
        sessions=len(store.sessions.newest(view, SessionFilter(since), -1)),
        learned=dict(Counter(memory.layer for memory in new)),
        new_lessons=[memory for memory in new if memory.layer == LESSON],
        given=store.activity.count_since(since),
        came_back=[record for record in records if record.last_came_back and record.last_came_back > since],
        offered=[record for record in records if record.offer and record.layer == LESSON],
        proposed_stops=[r for r in records if any(trigger.stop and not trigger.armed for trigger in r.triggers)],
        conflicts=len(store.edges.of_kind(view, "tension", MOST)),
        tokens=sum(store.activity.tokens_on(day_of(now - timedelta(days=ago))) for ago in range(DAYS)),
    )
