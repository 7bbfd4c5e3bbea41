"""Vectors held as bytes and shortlisted by their signs, against plain float arithmetic."""

import numpy as np
import pytest
from helpers import FACTS

from cashew import Brain
from cashew.embed.base import unit_rows
from cashew.store import compact, index
from cashew.store.compact import Compact


def clustered(count, dimensions, seed):
    random = np.random.default_rng(seed)
    centres = random.standard_normal((count // 30, dimensions))
    return unit_rows(
        centres[random.integers(len(centres), size=count)] + random.standard_normal((count, dimensions))
    )


@pytest.mark.parametrize("dimensions", [384, 200])
def test_a_shortlist_keeps_the_closest(dimensions):
    vectors, table = clustered(30_000, dimensions, 1), Compact(dimensions)
    rows = np.concatenate([table.add(part) for part in np.split(vectors, 10)])
    queries = vectors[:40]
    assert np.abs(table[rows] @ queries.T - vectors @ queries.T).max() < 0.004
    found = table.nearest(queries, rows, 10).reshape(40, 10)
    exact = rows[np.argsort(-queries @ vectors.T)[:, :10]]
    assert np.mean([len({*ours} & {*theirs}) for ours, theirs in zip(found, exact, strict=True)]) > 9.8


@pytest.mark.parametrize("seed", range(3))
def test_neighbours_are_the_closest_earlier_ones_above_the_floor(seed):
    table = Compact(64)
    rows = table.add(clustered(9000, 64, seed))
    nums, queries = rows * 2, table[rows[::400]]
    found = table.neighbours(queries, rows, nums, 5, 0.45, nums[::400])
    for query, own, near in zip(queries, nums[::400], found, strict=True):
        pairs = [(cosine, num) for cosine, num in zip(table[rows] @ query, nums, strict=True) if num < own]
        assert [num for num, _ in near] == [num for cosine, num in sorted(pairs)[::-1][:5] if cosine >= 0.45]


def test_warm_and_cold_agree_when_a_shortlist_is_taken(brain, monkeypatch):
    monkeypatch.setattr(compact, "SHORTLIST", 100)
    monkeypatch.setattr(index, "SHORTLIST", 100)
    brain.extract("\n".join([*FACTS, *(f"Crate {n} holds {n * 7} tins of paint." for n in range(200))]))
    brain.recaller.warm_up()
    with Brain.open(clock=brain.clock) as cold:
        hits = cold.recall("when is the heating checked", 3)
        assert not cold.store.index.warm
    assert hits[0].content == FACTS[3] and hits == brain.recall("when is the heating checked", 3)
