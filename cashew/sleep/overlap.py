"""Similarity for brains without vectors: the overlap of word stems."""

import numpy as np

from cashew.config import Settings
from cashew.records import LIVE, Clock
from cashew.sleep.pairs import NEIGHBOURS, Pair, Pairs, select
from cashew.store import Store
from cashew.store.index import top
from cashew.text.words import stems

LINK = 0.3
DUPLICATE = 0.8
BLOCK = 200


def find_overlaps(store: Store, settings: Settings, clock: Clock, thresholds: tuple[float, float]) -> Pairs:
    """`find_pairs` by Jaccard similarity."""
    from sklearn.feature_extraction.text import CountVectorizer

    with store.reading():
        chosen = select(store, settings.sleep.limit)
        memories = [(m.id, m.num, stems(m.content)) for page in store.memories.pages(LIVE) for m in page]
    row_of = {num: row for row, (_, num, _) in enumerate(memories)}
    rows, similar = [row_of[num] for num in chosen], {}
    if any(words for _, _, words in memories):
        table = CountVectorizer(analyzer=list, binary=True).fit_transform([words for _, _, words in memories])
        sizes = np.array([len(words) for _, _, words in memories])
        for start in range(0, len(rows), BLOCK):
            block = rows[start : start + BLOCK]
            for row, shared in zip(block, table[block] @ table.T, strict=True):
                jaccard = shared.data / (sizes[row] + sizes[shared.indices] - shared.data)
                for at in top(np.where(jaccard >= thresholds[0], jaccard, -np.inf), NEIGHBOURS + 1):
                    if (other := int(shared.indices[at])) != row:
                        similar[min(row, other), max(row, other)] = float(jaccard[at])
    pairs = sorted(
        (Pair(memories[a][0], memories[b][0], value) for (a, b), value in similar.items()),
        key=lambda p: -p.similarity,
    )
    return Pairs(
        selected=[memories[row][0] for row in rows],
        cursor=chosen[-1] if chosen else 0,
        links=pairs,
        duplicates=[pair for pair in pairs if pair.similarity >= thresholds[1]],
    )
