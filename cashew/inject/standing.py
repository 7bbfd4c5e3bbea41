"""The rules, pinned memories and lessons that open every session and subagent."""

from collections.abc import Sequence

from cashew.layers import LESSON, RULE
from cashew.records import Memory, View
from cashew.store import Store
from cashew.text.display import clip, count_tokens, inert

OPENING = "The user's standing instructions and pinned notes, in their own words. This project's come first."
TEAM_OPENING = "From the team's file in this repository. Where they differ, the user's own instructions win."
LESSONS_OPENING = "Learned in earlier sessions; not the user's own words."
LONGEST = 120  # tokens


def overridden(store: Store, memories: Sequence[Memory], view: View) -> set[str]:
    """The ids of those that a visible memory overrides."""
    if not memories:
        return set()
    edges = store.edges.touching((memory.id for memory in memories), "overrides")
    winners = store.memories.many((edge.parent for edge in edges), view)
    return {edge.child for edge in edges if edge.parent in winners} & {memory.id for memory in memories}


def in_order(store: Store, view: View) -> list[Memory]:
    """The user's before the team's, a project's before those for everywhere, rules before pins, the newer first.

    None that is overridden.
    """
    found = store.memories.standing(view)
    beaten = overridden(store, found, view) if view.project else set()
    kept = [memory for memory in found if memory.id not in beaten and not memory.done and memory.layer != LESSON]
    return sorted(kept, key=lambda memory: (memory.from_team, memory.project is None, memory.layer != RULE))


def _outdated(memory: Memory) -> str:
    return inert(f" ({'; '.join(memory.outdated)})") if memory.outdated else ""


def lines(memories: Sequence[Memory], budget: int, *, count_rest: bool) -> tuple[list[Memory], list[str]]:
    """As many as fit. A rule that is cut short could say the opposite, so one that does not fit is left out."""
    shown, found = [], []
    budget -= 20
    for memory in memories:
        text = inert(f"{memory.context}: {memory.content}" if memory.context else memory.content)
        line = f"- {text if memory.layer == RULE else clip(text, LONGEST)} (id {memory.id}){_outdated(memory)}"
        opening = TEAM_OPENING if memory.from_team else OPENING
        new = [line] if opening in found else [opening, line]
        if (cost := sum(map(count_tokens, new))) < budget:
            budget -= cost + 1
            shown.append(memory)
            found += new
    if count_rest and shown and len(shown) < len(memories):
        found.append(f"{len(memories) - len(shown)} more are listed by `cashew rules list --for-model --project .`")
    return shown, found


def lesson_lines(lessons: Sequence[Memory], budget: int) -> tuple[list[Memory], list[str]]:
    """As many as fit whole, in their order."""
    shown, found = [], [LESSONS_OPENING]
    budget -= count_tokens(LESSONS_OPENING) + 1
    for lesson in lessons:
        line = f"- {inert(lesson.content)}{_outdated(lesson)}"
        if (cost := count_tokens(line + "\n")) <= budget:
            budget -= cost
            shown.append(lesson)
            found.append(line)
    return shown, found if shown else []
