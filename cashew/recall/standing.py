"""The rules and pinned memories that open every session and subagent."""

from collections.abc import Sequence

from cashew.layers import RULE
from cashew.records import Memory, View
from cashew.store import Store
from cashew.text.display import clip, count_tokens, inert

OPENING = "The user's standing instructions and pinned notes, in their own words. This project's come first."
LONGEST = 120  # tokens


def in_order(store: Store, view: View) -> list[Memory]:
    """A project's before those for everywhere, rules before pins, the newer first.

    None that the project overrides.
    """
    found = store.memories.standing(view)
    edges = store.edges.touching((memory.id for memory in found), "overrides") if view.project else []
    winners = store.memories.many((edge.parent for edge in edges), view)
    overridden = {edge.child for edge in edges if edge.parent in winners}
    kept = [memory for memory in found if memory.id not in overridden and not memory.done]
    return sorted(kept, key=lambda memory: (memory.project is None, memory.layer != RULE))


def lines(memories: Sequence[Memory], budget: int) -> tuple[list[Memory], list[str]]:
    """As many as fit. A rule that is cut short could say the opposite, so one that does not fit is left out."""
    shown, found = [], []
    budget -= count_tokens(OPENING) + 20
    for memory in memories:
        text = inert(f"{memory.context}: {memory.content}" if memory.context else memory.content)
        line = f"- {text if memory.layer == RULE else clip(text, LONGEST)} (id {memory.id})"
        if count_tokens(line) < budget:
            budget -= count_tokens(line) + 1
            shown.append(memory)
            found.append(line)
    if shown and len(shown) < len(memories):
        found.append(f"{len(memories) - len(shown)} more are listed by `cashew rules list --for-model --project .`")
    return shown, [OPENING, *found] if found else []
