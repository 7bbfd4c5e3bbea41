"""A project's lessons, the most needed first, each with its evidence and its record."""

import math
from dataclasses import dataclass, fields
from datetime import datetime

from cashew.layers import USER
from cashew.records import Evidence, Memory, Trigger, View
from cashew.store import Store
from cashew.store.database import moment

SHOWN_EVIDENCE = 20
KEEPS_COMING_BACK = 2  # sessions in which it was given, and still came up


@dataclass(frozen=True)
class Shown:
    """One message that bears a lesson out."""

    id: str
    session: str
    time: datetime
    content: str


@dataclass(frozen=True, kw_only=True)
class Lesson(Memory):
    where: str  # its project, for people to read; empty for everywhere
    triggers: list[Trigger]
    evidence: list[Shown]
    sessions: int  # in which it came up
    given: int  # sessions that were given it
    came_back: int  # of those, the ones in which it came up all the same
    last_came_back: datetime | None
    offer: str | None  # "rule" or "stop", if it keeps coming back
    repeats: list[datetime]  # when it came up again, once for each later session


def most_needed(store: Store, view: View) -> list[Memory]:
    """By the number of sessions that needed it.

    One with a trigger counts for less, since it also comes at its moment: a file's in time, and a command's
    with the result. What the user has pinned comes first.
    """
    found = store.memories.lessons(view)
    if not found:
        return []
    ids = [lesson.id for lesson in found]
    sessions, triggers = store.evidence.sessions(ids), store.triggers.of(ids)

    def need(lesson: Memory) -> tuple[bool, float, float]:
        count, last = sessions.get(lesson.id, (1, lesson.time.timestamp()))
        kinds = {trigger.kind for trigger in triggers.get(lesson.id, []) if trigger.armed}
        weight = 0.5 if kinds == {"file"} else 0.75 if kinds and lesson.type != "wish" else 1
        return lesson.permanent, (count + (lesson.authority == USER)) * weight, last

    return sorted(found, key=need, reverse=True)


def with_records(store: Store, memories: list[Memory], view: View) -> list[Lesson]:
    """Also for rules and facts, which have evidence and triggers too."""
    ids = [memory.id for memory in memories]
    triggers = store.triggers.of(ids)
    links: dict[str, list[Evidence]] = {id_: [] for id_ in ids}
    for link in store.evidence.of(ids, "support", "source"):
        links[link.memory].append(link)
    found = []
    for memory in memories:
        own = links[memory.id]
        given = store.activity.given_in(store.memories.versions(memory.id))  # in any of its wordings
        messages = store.memories.many((link.origin for link in own), view.with_states("live"))
        first = {link.session: link.at for link in reversed(own)}
        again = {link.session: link.at for link in own if link.at >= given.get(link.session, math.inf)}
        can_stop = memory.type == "wish" and any(
            t.kind == "command" and t.armed for t in triggers.get(memory.id, [])
        )
        # A refused command is a step of the prompt that it followed, and it is what bears a trap out.
        steps = store.steps.of_episodes(messages) if memory.type == "trap" else []
        refused = {
            done.episode: f"`{done.step.text}` was refused: {done.step.error}"
            for done in steps
            if done.step.outcome == "refused"
        }
        evidence = [
            Shown(m.id, link.session, m.time, refused.get(m.id, m.content))
            for link in own
            if (m := messages.get(link.origin))
        ]
        found.append(
            Lesson(
                **{part.name: getattr(memory, part.name) for part in fields(Memory)},
                where=store.projects.readable(memory.project or ""),
                triggers=triggers.get(memory.id, []),
                evidence=evidence[::-1][:SHOWN_EVIDENCE],
                sessions=len(first),
                given=len(given),
                came_back=len(again),
                last_came_back=moment(max(again.values())) if again else None,
                offer=None if len(again) < KEEPS_COMING_BACK else "stop" if can_stop else "rule",
                repeats=[moment(at) for at in sorted(first.values())[1:]],
            )
        )
    return found
