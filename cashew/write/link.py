"""The edges that a memory gets when it is written. Each kind has a small limit, so edges grow linearly."""

import re
from collections.abc import Iterator, Sequence

from cashew.records import LIVE, Edge, Memory
from cashew.store import Store
from cashew.text.words import content_words, stems

SEMANTIC_LINKS = 3
ENTITY_LINKS = 4
COMMON_ENTITY = 12  # an entity named this often links nothing more
_REASON = re.compile(
    r"\b(?:because|due to|owing to|caused by|as a result of|thanks to|, since) ([^.;!?]{6,200})", re.I
)
_CONSEQUENCE = re.compile(
    r"(?:that(?:'s| is) why|therefore|as a result|because of (?:that|this)|consequently)\b", re.I
)


def semantic(memory: Memory, similar: Sequence[tuple[Memory, float]], floor: float) -> list[Edge]:
    close = [(other, cosine) for other, cosine in similar if cosine >= floor and other.state == "live"]
    return [Edge(other.id, memory.id, "semantic", min(cosine, 1.0)) for other, cosine in close[:SEMANTIC_LINKS]]


def entity(store: Store, memory: Memory, names: Sequence[str]) -> list[Edge]:
    """Link to the latest memories that name the same things. The rarer the name, the stronger the edge."""
    weights: dict[int, float] = {}
    for name in names:
        earlier = store.keywords.naming(name, before=memory.num, limit=COMMON_ENTITY)
        for num in earlier[:3] if len(earlier) < COMMON_ENTITY else []:
            weights[num] = max(weights.get(num, 0), len(earlier) ** -0.5)
    best = sorted(weights, key=lambda num: (-weights[num], -num))[:ENTITY_LINKS]
    return (
        [Edge(node.id, memory.id, "entity", weights[node.num]) for node in store.memories.nodes(nums=best)]
        if best
        else []
    )


def _explains(cause: Memory, effect: Memory) -> bool:
    reason = _REASON.search(effect.content)
    wanted = stems(reason[1]) if reason else set()
    return len(wanted) > 1 and len(wanted & stems(cause.content)) >= max(2, 0.6 * len(wanted))


def causal(store: Store, memory: Memory, similar: Sequence[Memory], previous: str | None) -> Iterator[Edge]:
    """Link a statement that gives its reason to the memory that states that reason, whichever came first."""
    if previous and _CONSEQUENCE.match(memory.content):
        yield Edge(previous, memory.id, "causal")
    candidates = {other.num: other for other in similar}
    if (reason := _REASON.search(memory.content)) and len(asked := content_words(reason[1])) > 1:
        longest = sorted(asked, key=len)[-2:]
        candidates |= store.memories.numbered(store.keywords.holding_all(longest, before=memory.num, limit=4), LIVE)
        causes = [other for other in candidates.values() if _explains(other, memory)]
        yield from (Edge(cause.id, memory.id, "causal") for cause in causes[:2])
    yield from (Edge(memory.id, other.id, "causal") for other in similar if _explains(memory, other))
