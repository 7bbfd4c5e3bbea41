"""What lies under the page: changes to many memories and their undo, what is kept private, and topic labels."""

import subprocess

import pytest
from helpers import FACTS, live, write
from sessions import Log

from cashew import Brain
from cashew.dashboard.changes import last_act
from cashew.errors import BadInput
from cashew.records import EVERYTHING, LIVE, PRIVATE, View
from cashew.store.activity import Delivery
from cashew.views import injection_log

PUBLIC = View(exclude_tags=(PRIVATE,))
PARENT = "Rupert is leaving the harbour company in spring"
DECISION = "We decided to keep refunds in the ledger table."


@pytest.fixture
def tangled(brain, tmp_path):
    """Memories that hold each other's words: a parent bullet, a fact and its message, and a correction."""
    (shop := tmp_path / "shop").mkdir()
    brain.ingest(write(tmp_path / "team.md", f"- {PARENT}\n  - Ingrid takes over the keys\n"), llm=False)
    Log(shop).turn(DECISION, "Understood: we decided to keep refunds in the ledger table.").into(brain)
    brain.edit(brain.remember(FACTS[3]).id, "The boiler is serviced each May.")
    brain.done(brain.remember("I will send Ingrid the customs forms.", type="commitment").id)
    brain.forget(brain.remember(FACTS[0]).id)
    brain.remember(FACTS[6], project="/work/ferry")
    brain.remember(FACTS[6])
    return brain


def everything(brain):
    return list(brain.export()), [(hit.id, hit.relevance) for hit in brain.recall("Rupert harbour refunds", 20)]


def revert(web, reply):
    return web.post("revert", json={"token": reply.headers["cashew-undo"]})


def test_one_undo_puts_back_all_that_a_change_reached(tangled, web):
    before = everything(tangled)
    statements = tangled.memories(EVERYTHING.within(("fact",)), limit=-1)
    ids = [memory.id for memory in statements if "keys" not in memory.content]
    for action, others in (("forget", 2), ("private", 2), ("restore", 0), ("move", 0), ("pin", 0)):
        reply = web.post("memories", json={"action": action, "ids": ids, "project": "/work/ferry"})
        assert reply.json() == {"changed": len(ids), "reached": others}, action
        assert list(tangled.export()) != before[0]
        assert revert(web, reply).status_code == 200 and everything(tangled) == before, action
        assert revert(web, reply).status_code == 404 and tangled.check() == ([], [])
    assert not tangled.store.sentences.of(next(m.id for m in statements if m.content == PARENT))


def test_a_change_to_many_is_all_or_nothing(brain, web):
    first, purged = (brain.forget(brain.remember(fact).id).id for fact in FACTS[:2])
    hidden = brain.remember(FACTS[2], tags=[PRIVATE]).id
    brain.purge(purged)
    before = list(brain.export())
    for body, code in (
        ({"action": "restore", "ids": [first, purged]}, 400),
        ({"action": "restore", "ids": [first, "no-such-id"]}, 404),
        ({"action": "restore", "ids": [first, hidden]}, 404),
        ({"action": "restore", "ids": first}, 400),
        ({"action": "restore", "ids": [first, 7]}, 400),
        ({"action": "move", "ids": [first]}, 400),
        ({"action": "shred", "ids": [first]}, 400),
    ):
        reply = web.post("memories", json=body)
        assert reply.status_code == code and reply.json()["error"] and list(brain.export()) == before, body
    for query in ("memories?offset=-1", "memories?state=lost", "memories?layer=x", "sessions?offset=x"):
        assert web.get(query).status_code == 400
    assert web.post("memories", json={"action": "restore", "ids": [first]}).status_code == 200


def test_an_undo_yields_to_what_was_done_since(brain):
    one, two = (brain.remember(fact).id for fact in FACTS[:2])
    both = (
        brain.take_insights(
            [{"content": "Customs paperwork decides the night's sailings.", "source_ids": [one, two]}]
        )
        .insights[0]
        .id
    )
    with brain.act("test"):
        brain.retag(one, add=[PRIVATE])
    hidden = last_act(brain)
    brain.retag(two, add=[PRIVATE])
    brain.mark_used([one])
    brain.undo(hidden)
    assert PRIVATE in brain.get(both).tags and brain.get(one).access_count == 1
    with brain.act("test"):
        for id_ in (one, two):
            brain.move(id_, "/work/ferry")
    moved = last_act(brain)
    brain.move(one, "/work/mill")
    with pytest.raises(BadInput, match="changed again"):
        brain.undo(moved)
    assert brain.get(two).project == "/work/ferry"
    with brain.act("test"):
        brain.forget(two)
    forgotten = last_act(brain)
    brain.purge(two)
    with pytest.raises(BadInput, match="erased text"):
        brain.undo(forgotten)


def test_a_sleep_that_was_taken_back_can_be_put_back(brain, tmp_path):
    (shop := tmp_path / "shop").mkdir()
    for days in (3, 2, 1):
        Log(shop, days_ago=days).turn("stop mocking the database", "I removed them.").into(brain)
    brain.extract("\n".join(FACTS))
    awake = list(brain.export())
    brain.sleep()
    asleep = list(brain.export()), brain.topics(), brain.rules(), brain.store.journal.last_cycle()
    with brain.act("test"):
        brain.undo_sleep()
    recording = last_act(brain)
    brain.undo(recording)
    assert (list(brain.export()), brain.topics(), brain.rules(), brain.store.journal.last_cycle()) == asleep
    assert brain.check() == ([], []) and not brain.embeddings.missing()
    with brain.act("test"):
        brain.undo_sleep()
    recording = last_act(brain)
    assert list(brain.export()) == awake
    brain.sleep()
    with pytest.raises(BadInput, match="slept again"):
        brain.undo(recording)


def test_an_undo_reaches_a_brain_that_has_heard_of_the_change(brain, clock, tmp_path):
    subprocess.run(["git", "init", "-q", "--bare", remote := tmp_path / "remote.git"], check=True)
    gone, back, moved, hidden = (brain.remember(fact).id for fact in FACTS[:4])
    brain.forget(back)
    older, newer = (brain.remember(f"Acme quotes last {n} hours.").id for n in (48, 12))
    with Brain.open(tmp_path / "other.db", clock=clock) as other:
        for each in (brain, other):
            each.sync(str(remote))
        before = live(other)
        with brain.act("test"):
            brain.forget(gone), brain.restore(back), brain.move(moved, "/work/ferry")
            brain.retag(hidden, add=[PRIVATE]), brain.settle(newer, older)
        recording = last_act(brain)
        brain.sync(), other.sync()
        assert live(other) != before
        brain.undo(recording)
        brain.sync(), other.sync(), brain.sync()
        for each in (brain, other):
            assert live(each) == before and not each.get(moved).project and not each.get(hidden).tags


def test_no_route_tells_of_what_is_private(brain, web, tmp_path):
    (clinic := tmp_path / "zebraclinic").mkdir()
    log = Log(clinic).turn("We decided to book the zebra scan on Monday.", "The zebra scan is booked.").into(brain)
    brain.ingest(write(tmp_path / "zebra.md", "The zebra dose is 5 mg."), llm=False, tags=["zebratag"])
    brain.remember("Never mention the zebra.", rule=True)
    brain.remember("I will call the zebra doctor.", type="commitment")
    brain.extract("\n".join(f"The zebra visit number {n} went well." for n in range(9)))
    for memory in brain.memories(limit=-1):
        brain.retag(memory.id, add=[PRIVATE])
    brain.extract("\n".join(FACTS))
    brain.sleep()
    routes = ("home", "choices", "memories?state=any", "sessions", "graph", "review", "search?q=scan+dose")
    for route in (*routes, "activity", "graph?topic=0", "graph?topic=1", f"session/{log.id}"):
        assert "zebra" not in web.get(route).text, route
    for route in routes:
        assert "zebra" in web.get(f"{route}{'&' if '?' in route else '?'}private=1").text, route
    assert web.get("choices").json()["agents"] == [] and web.get("memories").json()["total"] == len(FACTS)
    assert sum(web.get("activity").json()["stored"].values()) == len(FACTS)


@pytest.mark.parametrize(
    ("private", "prompt", "is_shown"),
    [
        ("I see the oncologist weekly. It is in Leeds.", "Hello. I see the oncologist weekly. And boiler?", False),
        ("I see the oncologist weekly.", "notes: boiler due i see the oncologist weekly buy milk", False),
        ("My sister Ada has stage two lymphoma since March.", "Boiler? My sister Ada has stage two…", False),
        ("I am pregnant.", "Boiler due, and I am pregnant so be quick", False),
        ("I see the oncologist weekly.", "Do we see the boiler man weekly?", True),
    ],
)
def test_a_logged_prompt_that_repeats_a_private_memory_is_left_out(brain, private, prompt, is_shown):
    boiler = brain.remember(FACTS[3])
    brain.mark_used([], delivered=Delivery("", "prompt", prompt, {boiler.id: 0.9}))
    brain.remember(private, tags=[PRIVATE])
    assert (
        injection_log.injections(brain.store, LIVE, 20)
        and bool(injection_log.injections(brain.store, PUBLIC, 20)) == is_shown
    )


def test_topics_are_named_by_the_things_that_they_speak_of(brain):
    days = ("two days", "three hours", "ten minutes", "five days", "nine hours", "one week")
    brain.extract(
        "\n".join(
            [f"Thanks, Bo! The pottery class at the kiln took {time}, see www.claysite.org." for time in days]
            + [f"Wow, Bo! My tax return kept the accountant busy for {time}." for time in days]
        )
    )
    brain.sleep()
    labels = sorted(topic.label for topic in brain.topics())
    assert [label.split(", ")[0] for label in labels] == ["pottery class", "tax return"]
    assert not any(word in str(labels).lower() for word in ("bo", "days", "hours", "claysite", "thanks"))
