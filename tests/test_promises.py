"""The six promises, held over random sequences of everything that changes a brain."""

import json
import tempfile
from pathlib import Path

import pytest
from helpers import FACTS, Clock, live
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from cashew import Brain, View

pytestmark = pytest.mark.slow

PUBLIC = View(exclude_tags=("vault:private",))


class Promises(RuleBasedStateMachine):
    """There is no key and no service throughout, which is the sixth."""

    def __init__(self):
        super().__init__()
        self.folder, self.clock, self.copies = tempfile.TemporaryDirectory(), Clock(), 0
        self.brain = Brain.open(Path(self.folder.name, "0.db"), clock=self.clock)
        self.ids, self.forgotten, self.private, self.standups = {}, set(), set(), []

    def teardown(self):
        self.brain.close()
        self.folder.cleanup()

    @rule(fact=st.sampled_from(FACTS[:5]), private=st.booleans())
    def remember(self, fact, private):
        self.ids[fact] = self.brain.remember(fact, tags=["vault:private"] * private).id
        self.forgotten.discard(fact)
        self.private |= {fact} if private else set()

    @rule(hour=st.integers(10, 13))
    def correct(self, hour):
        self.standups.append(self.brain.remember(f"Standup is now at {hour}:00.").content)

    @precondition(lambda self: self.ids)
    @rule(data=st.data(), forget=st.booleans())
    def forget_or_restore(self, data, forget):
        fact = data.draw(st.sampled_from(sorted(self.ids)))
        (self.brain.forget if forget else self.brain.restore)(self.ids[fact])
        (self.forgotten.add if forget else self.forgotten.discard)(fact)

    @rule(days=st.integers(0, 30))
    def sleep(self, days):
        self.clock.advance(days=days)
        self.brain.sleep()

    @precondition(lambda self: self.ids)
    @rule()
    def move_to_a_new_brain(self):
        lines = [json.dumps(record) for record in self.brain.export()]
        self.brain.close()
        self.copies += 1
        self.brain = Brain.open(Path(self.folder.name, f"{self.copies}.db"), clock=self.clock)
        self.brain.merge(lines.copy)

    @invariant()
    def it_finds_what_is_kept_and_nothing_forgotten_or_private(self):
        for fact in self.ids:
            hidden = fact in self.forgotten | self.private
            assert (fact in self.brain.context(fact, PUBLIC, count_use=False).text) != hidden

    @invariant()
    def it_stays_quiet(self):
        assert self.brain.leads("Explain monads without category theory", PUBLIC) == ([], "")

    @invariant()
    def it_loses_nothing_and_the_newest_truth_wins(self):
        assert {record["content"] for record in self.brain.export() if record["kind"] == "memory"} == {
            *self.ids,
            *self.standups,
        }
        assert live(self.brain) == sorted([*(self.ids.keys() - self.forgotten), *self.standups[-1:]])


TestPromises = Promises.TestCase
TestPromises.settings = settings(max_examples=20, stateful_step_count=20)
