"""Ranking in chats between a user and an assistant, and the gate on prompts as people type them."""

import json

import pytest
from helpers import FACTS, export, texts, tuned, write
from sessions import Log

from cashew import Brain, View

MINE = "I keep my tomato seedlings on the kitchen windowsill and water them every evening."
YOURS = "Keep the tomato seedlings under a lamp and water them from below."
STAGING = "The staging database is backed up every Sunday at noon."
PRODUCTION = "The production database is backed up every night at two."


@pytest.fixture
def brain(brain):
    for fact in FACTS:
        brain.remember(fact)
    return brain


@pytest.fixture
def chats(brain, tmp_path):
    """Imports chats, a day apart, in which the user and the assistant take turns."""

    def ingest(*conversations):
        exported = export(*conversations)
        for chat in exported:
            for message in chat["chat_messages"][1::2]:
                message["sender"] = "assistant"
        brain.ingest(write(tmp_path / "conversations.json", json.dumps(exported)))

    return ingest


def without(signal, query):
    with Brain.open(settings=tuned(recall__disable=(signal,))) as brain:
        return brain.recall(query)


def test_a_long_message_gets_one_place(brain, chats):
    steps = " ".join(f"On day {day}, feed the sourdough starter with rye flour and stir it." for day in range(80))
    chats(["How do I feed a sourdough starter?", steps])
    assert sum(memory.ref == "c0m1" for memory in brain.memories(limit=-1)) > 3
    refs = [hit.ref for hit in brain.recall("feeding the sourdough starter with rye flour")]
    assert refs.count("c0m1") == refs.count("c0m0") == 1


def test_the_side_that_a_question_asks_about_comes_first(brain, chats):
    chats([MINE, YOURS])
    mine, yours = "Where did I keep the tomato seedlings?", "Where did you say to keep the tomato seedlings?"

    def first_message(hits):
        return next(hit.content for hit in hits if hit.layer == "episode")

    assert [first_message(brain.recall(question)) for question in (mine, yours)] == [MINE, YOURS]
    assert first_message(without("side", mine)) == first_message(without("side", yours))


def test_an_answer_gains_from_its_prompt_unless_that_is_switched_off(brain, chats):
    answer = "Descale it with citric acid, then rinse it twice."
    chats(["Why is my espresso machine so slow to pour?", answer])
    query = "espresso machine slow to pour"
    [gaining] = [hit for hit in brain.recall(query) if hit.content == answer]
    [plain] = [hit for hit in without("exchange", query) if hit.content == answer]
    assert gaining.signals["exchange"] > 0 and "exchange" not in plain.signals


def test_the_newer_value_in_a_chat_comes_first_unless_the_old_one_is_asked_for(brain, chats):
    old, new = "My monthly grocery budget is 400 euros.", "I raised the budget for groceries to 550 euros."
    chats([old, "Noted."], [new, "Understood."])
    assert texts(brain.recall("What is my monthly grocery budget?", 2)) == [new, old]
    assert brain.recall("What was my monthly grocery budget at first?")[0].content == old


def test_a_follow_up_takes_its_subject_from_the_prompt_before(brain, cashew, tmp_path, daemon):
    region = "The staging cluster runs in Frankfurt."
    for fact in (PRODUCTION, STAGING, region):
        brain.remember(fact)
    (folder := tmp_path / "shop").mkdir()
    for before, wanted in (
        ("When is the production database backed up?", STAGING),
        ("Where does the production cluster run?", region),
    ):
        injected = Log(folder).turn(before, "Let me see.").stop(cashew).hook("prompt", prompt="and for staging?")
        assert injected.partition("\n- ")[2].startswith(wanted) and PRODUCTION not in injected


def test_a_prompt_that_no_person_typed_gets_nothing(brain, tmp_path, daemon):
    brain.remember(STAGING)
    (folder := tmp_path / "shop").mkdir()
    prompt = "When is the staging database backed up?"
    for source in ("system", "loop_wakeup", "schedule_wakeup"):
        assert Log(folder).hook("prompt", prompt=prompt, source=source) == ""
    assert STAGING in Log(folder).hook("prompt", prompt=prompt, source="user")


@pytest.mark.parametrize(
    "fact",
    [
        "Our API errors follow the problem+json format with a stable machine-readable code field.",
        "Our API errors follow the problem+json format",
    ],
)
def test_one_everyday_word_in_common_does_not_pass_the_gate(brain, fact):
    brain.remember(fact)
    assert brain.leads("I got the API key", View()) == ([], "")
    assert texts(brain.leads("What format do our API errors have?", View())[0]) == [fact]


def test_a_stated_preference_reaches_a_general_request(brain):
    preference = "I avoid subscriptions and prefer to pay once for online courses."
    brain.remember(preference)
    assert texts(brain.leads("Can you recommend a photography course?", View())[0]) == [preference]
    assert brain.leads("Can you recommend a soup for a cold day?", View()) == ([], "")
