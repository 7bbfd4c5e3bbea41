"""The user's own word comes before the team's, whichever was said first."""

from collections.abc import Iterable, Sequence

from cashew.english.compare import Relation, relate, same_fact
from cashew.layers import MODEL, RULE
from cashew.records import Edge, Memory, View
from cashew.store import Store
from cashew.text import traits
from cashew.text.words import stems

_RULES = View(states=("live", "superseded"), layers=(RULE,))


def _edge(own: Memory, team: Memory) -> Edge | None:
    if own.project not in (None, team.project) or own.generated or own.authority == MODEL:
        return None
    if same_fact(own.content, team.content):
        return Edge(own.id, team.id, "overrides") if own.layer == RULE or team.layer != RULE else None
    rules = own.layer == team.layer == RULE
    both_ways = ((own.content, team.content), (team.content, own.content))
    if max(relate(*texts, rules=rules) for texts in both_ways) < Relation.CONFLICT:
        return None
    if own.layer == RULE and not own.traits & traits.BY_ASSISTANT:
        return Edge(own.id, team.id, "overrides")
    # The team may know better than an old fact, so both stay, marked. If the user's is newer, `reconcile` decides.
    return Edge(own.id, team.id, "tension", reason="possible conflict") if own.time <= team.time else None


def edges(memory: Memory, others: Iterable[Memory]) -> list[Edge]:
    """Between a memory and those of the others that are from the other side."""
    rivals = [other for other in others if other.from_team != memory.from_team]
    found = (_edge(other, memory) if memory.from_team else _edge(memory, other) for other in rivals)
    return [edge for edge in found if edge]


def between_rules(store: Store, new: Sequence[Memory]) -> list[Edge]:
    """Rules are compared whenever they share a word, since one for everywhere has no neighbours in a project."""
    rules = [memory for memory in new if memory.layer == RULE]
    standing = store.memories.standing(_RULES) if rules else []
    found = []
    for rule in rules:
        words = stems(rule.content)
        found += edges(rule, (o for o in standing if o.from_team != rule.from_team and words & stems(o.content)))
    return found
