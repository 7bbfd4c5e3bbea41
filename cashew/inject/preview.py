"""A search, with what the hook would make of the same words as the first prompt of a session."""

from dataclasses import dataclass, replace

from cashew.inject.pipeline import Injection, Injector
from cashew.records import Hit, Memory, View
from cashew.views.recaller import Recaller


@dataclass(frozen=True, kw_only=True)
class Judged(Hit):
    injected: bool
    withheld: str | None  # why the hook would not give it


def _why_not(recaller: Recaller, hit: Hit, hook_view: View) -> str:
    if not recaller.store.memories.many([hit.id], replace(hook_view, project=None)):
        return "kept from models by a tag"
    if not recaller.store.memories.many([hit.id], hook_view):
        return "of another project"
    if hit.policy.is_record:
        return "messages come only as history, if asked for"
    if hit.relevance < recaller.settings.hook.relevance:
        return "not relevant enough"
    return "left out by the hook's limits"


def _as_hit(memory: Memory) -> Hit:
    """An episode that comes as part of a card or an exchange has no relevance of its own."""
    if isinstance(memory, Hit):
        return memory
    return Hit(**vars(memory), relevance=0.0, via="history", path=[], signals={}, conflicts=[])


def judged_search(recaller: Recaller, injector: Injector, query: str, view: View) -> list[Judged]:
    """The hits, then whatever else the hook would give. Nothing is counted or logged."""
    hits = recaller.hits(query, view, None, recaller.settings.recall.floor)
    lacks_model = (
        recaller.store.vectors.enabled and recaller.embeddings.embed(["."]) is None
    )  # then the hook is silent
    given = Injection() if lacks_model else injector.prompt(query, None, None)
    visible = recaller.store.memories.many(given.ids, view)
    own = {id_: _as_hit(memory) for id_, memory in visible.items()}
    own |= {memory.id: _as_hit(memory) for memory in given.memories if memory.id in visible}
    found = {hit.id: hit for hit in hits}
    found |= {id_: own[id_] for id_ in given.ids if id_ in own and id_ not in found}
    return [
        Judged(
            **vars(hit),
            injected=hit.id in own,
            withheld=None if hit.id in own else _why_not(recaller, hit, injector.view),
        )
        for hit in found.values()
    ]
