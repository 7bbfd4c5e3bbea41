"""Groups of memories, from the pairs that belong together."""

from collections.abc import Iterable, Iterator
from itertools import islice

MAX_CLIQUES = 2000  # of one component; a dense graph can have exponentially many
Partners = dict[str, set[str]]


def _partners(pairs: Iterable[tuple[str, str]]) -> Partners:
    partners: Partners = {}
    for first, second in pairs:
        if first != second:
            partners.setdefault(first, set()).add(second)
            partners.setdefault(second, set()).add(first)
    return partners


def _components(partners: Partners) -> Iterator[set[str]]:
    seen: set[str] = set()
    for start in partners:
        if start in seen:
            continue
        group, edge = set(), {start}
        while edge:
            group |= edge
            edge = set().union(*(partners[id_] for id_ in edge)) - group
        seen |= group
        yield group


def components(pairs: Iterable[tuple[str, str]]) -> list[set[str]]:
    """Groups whose members are joined by any chain of pairs."""
    return list(_components(_partners(pairs)))


def _maximal_cliques(partners: Partners, members: set[str]) -> Iterator[list[str]]:
    """Bron-Kerbosch with a pivot. It keeps its own stack, since a clique may be deeper than Python's."""
    waiting: list[tuple[list[str], set[str], set[str]]] = [([], set(members), set())]
    while waiting:
        clique, possible, tried = waiting.pop()
        if not possible and not tried:
            yield sorted(clique)
        elif possible:
            pivot = max((len(partners[id_] & possible), id_) for id_ in possible | tried)[1]
            for id_ in sorted(possible - partners[pivot]):
                waiting.append(([*clique, id_], possible & partners[id_], tried & partners[id_]))
                possible.remove(id_)
                tried.add(id_)


def cliques(pairs: Iterable[tuple[str, str]]) -> list[list[str]]:
    """Disjoint groups in which every two are a pair, largest first. So a chain A-B-C-D is never one group."""
    partners = _partners(pairs)
    groups, taken = [], set()
    for component in _components(partners):
        found = islice(_maximal_cliques(partners, component), MAX_CLIQUES)
        for clique in sorted(found, key=lambda clique: (-len(clique), clique)):
            if len(rest := [id_ for id_ in clique if id_ not in taken]) > 1:
                groups.append(rest)
                taken.update(rest)
    return sorted(groups, key=lambda group: (-len(group), group))
