"""What each layer gets."""

import json

import pytest
from helpers import export, states, write

from cashew import CashewError, View

SAID = ["Standup is at 09:15.", "Standup is now at 10:00.", "Standup is at 11:00."]


@pytest.fixture
def chat(brain, tmp_path):
    brain.ingest(write(tmp_path / "conversations.json", json.dumps(export(*([text] for text in SAID)))))


def test_an_episode_is_a_record_that_nothing_corrects_merges_or_fades(brain, chat, clock):
    fact = brain.remember(SAID[1])
    assert (fact.outcome, fact.layer, fact.superseded) == ("added", "fact", [])
    rule = brain.remember("Never push to main.", rule=True)
    for _ in range(6):
        clock.advance(days=90)
        brain.sleep()
    episodes = brain.memories(View(layers=("episode",)))
    assert [(m.type, m.importance, m.session) for m in episodes] == [
        ("observation", 0.3, f"c{n}") for n in (2, 1, 0)
    ]
    assert set(states(brain).values()) == {"live"} and not brain.conflicts()
    assert brain.get(rule.id).importance == rule.importance and brain.get(fact.id).importance < fact.importance
    with pytest.raises(CashewError, match="is an episode"):
        brain.edit(episodes[0].id, "Standup is at noon.")


def test_commands_filter_by_layer_and_the_hook_leaves_episodes_out(cashew, brain, chat):
    cashew("memory", "add", "Standup is in the kitchen.")
    cashew("memory", "add", "Always keep standup short.", "--rule")
    for command in (["context", "--hints", "standup"], ["memory", "search", "standup"], ["memory", "list"]):
        for layer in ("rule", "fact", "episode"):
            assert {m["layer"] for m in cashew.json(*command, "--layer", layer)["results"]} == {layer}
    assert {hit.layer for hit in brain.recall("standup")} == {"rule", "fact", "episode"}
    assert "episode" not in {hit.layer for hit in brain.leads("Move standup to the calendar at 10:00", View())[0]}
    with pytest.raises(CashewError, match="no layer"):
        brain.recall("standup", layer="dream")


def test_layers_and_sessions_travel_in_an_export(cashew, brain, chat):
    brain.remember("Never push to main.", rule=True)
    cashew("import", "-", "--db", "other.db", stdin=cashew("export").stdout)
    here, there = (
        [(m["id"], m["layer"], m["session"]) for m in cashew.exported(*flags)]
        for flags in ([], ["--db", "other.db"])
    )
    assert here == there and len(here) == 4
