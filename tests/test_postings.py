"""A warm brain caches which memories hold each word, and must still answer as a fresh one does."""

import random

from helpers import write

from cashew import Brain
from cashew.store import postings

WORDS = "harbour lantern gravel meadow copper violin saddle".split()


def test_a_warm_brain_answers_as_a_fresh_one_after_any_change(brain, tmp_path, monkeypatch):
    monkeypatch.setattr(postings, "LONG_LIST", 3)
    monkeypatch.setattr(postings, "MAX_NUMS", 5 * postings.LIST_COST)
    monkeypatch.setattr("cashew.search.lexical.SCORED_ROWS", 2)
    choose, ids = random.Random(0), []
    for step in range(40):
        text, way = f"The {' '.join(choose.sample(WORDS, 3))} of shelf {step}.", choose.randrange(6)
        if way == 0 and ids:
            brain.forget(choose.choice(ids))
        elif way == 1 and ids:
            brain.purge(ids.pop(choose.randrange(len(ids))))
        elif way == 2:  # a heading adds words to a memory that is there already
            note = f"# {choose.choice(WORDS)}\n\nThe meadow by the old mill floods in spring."
            brain.ingest(write(tmp_path / f"{step}.md", note), llm=False)
        else:
            ids.append(brain.remember(text).id)
        query = " ".join(choose.sample(WORDS, 2))
        with Brain.open(brain.path, clock=brain.clock) as fresh:
            assert [(hit.id, hit.signals) for hit in brain.recall(query)] == [
                (hit.id, hit.signals) for hit in fresh.recall(query)
            ]
