import json
from datetime import UTC, datetime

import pytest
from helpers import FACTS, export, texts, tuned, write
from hypothesis import given
from hypothesis import strategies as st

from cashew import Brain
from cashew.records import Agent
from cashew.text.dates import find_period


@pytest.fixture
def brain(brain):
    for fact in FACTS:
        brain.remember(fact)
    return brain


def chats(brain, tmp_path, *conversations):
    brain.ingest(write(tmp_path / "conversations.json", json.dumps(export(*conversations))))


def test_identifiers_accents_and_unspaced_scripts(brain):
    cases = {
        "LARK-4007 is about slow logins.": ["LARK-4007", "lark-4007", "4007"],
        "LARK-4070 is about slow logins.": ["is LARK-4070 fixed?"],
        "parse_manifest chokes on tabs.": ["parse_manifest", "manifest"],
        "Use loadUserProfile sparingly.": ["loadUserProfile", "user profile"],
        "We shipped v2.14.1 late.": ["v2.14.1", "2.14.1"],
        "We shipped v2.1.14 early.": ["v2.1.14"],
        "Tokens are checked in src/api/auth.py.": ["src/api/auth.py", "auth.py"],
        "Zoë's café is in Łódź.": ["zoe cafe", "Lodz"],
        "周五用rsync备份照片": ["备份", "rsync", "什么时候备份照片"],
        "東京で会議があります": ["会議"],
    }
    for text in cases:
        brain.remember(text)
    for text, queries in cases.items():
        for query in queries:
            assert texts(brain.context(query, top_k=1).results) == [text], query


def test_any_query_is_only_text(brain):
    @given(
        st.text()
        | st.lists(
            st.sampled_from(
                ['"', "NEAR(", "AND", "*", "^", "text:", "🙂", "-", "\0", "\ud800", "31 February", "boiler"]
            )
        ).map(" ".join)
    )
    def check(query):
        assert all(0 <= hit.relevance <= 1 for hit in brain.recall(query))

    check()


def test_the_walk_finds_the_answer_after_a_question(brain, tmp_path, cashew):
    chats(
        brain,
        tmp_path,
        ["Which sofa shall we order for the lounge?", "the blue one", "ok"],
        ["Which tie goes with this?", "the blue one"],
    )
    hits = brain.recall("which sofa did we order", 2)
    assert [(hit.ref, hit.via) for hit in hits if hit.content == "the blue one"] == [("c0m1", "temporal")]
    assert (
        "via temporal: " + next(m.id for m in brain.memories() if m.ref == "c0m0")
        in cashew("context", "--hints", "which sofa did we order", "--explain").stdout
    )
    with Brain.open(settings=tuned(recall__depth=0)) as flat:
        assert "temporal" not in [hit.via for hit in flat.recall("which sofa did we order", 2)]


def test_assent_never_outranks_the_statement_before_it(brain, tmp_path):
    chats(brain, tmp_path, ["I bought a yellow kayak at the market.", "ok", "nice", "cool"])
    assert brain.recall("yellow kayak from the market")[0].ref == "c0m0"
    assert len(brain.recall("yellow kayak from the market", min_relevance=brain.settings.hook.relevance)) == 1


def test_the_walk_finds_the_second_fact_about_a_person(brain):
    brain.remember("Odalys Brenner maintains the booking calendar.")
    brain.remember("Odalys Brenner is in Peru until autumn.")
    query = "who maintains the booking calendar"
    assert [(hit.content, hit.via) for hit in brain.recall(query, 2)][1] == (
        "Odalys Brenner is in Peru until autumn.",
        "entity",
    )
    for off in (
        {"recall__seeds": 0},
        {"recall__picks_per_hop": 0},
        {"recall__depth": 0},
        {"recall__disable": ("entity",)},
    ):
        with Brain.open(settings=tuned(**off)) as other:
            assert "entity" not in [hit.via for hit in other.recall(query)]


def test_a_reason_is_linked_to_the_memory_that_states_it(brain):
    cause = brain.remember("The night bus was withdrawn by the council.")
    effect = brain.remember("We close early because the night bus was withdrawn.")
    assert {(n.kind, n.memory.id) for n in brain.show(effect.id).neighbours} == {
        ("causal", cause.id),
        ("semantic", cause.id),
    }


def test_the_walk_does_not_pass_through_a_hidden_memory(brain):
    brain.remember("Odalys maintains the booking calendar.")
    hidden = brain.remember("Odalys is married to Quentin.", tags=["secret"])
    brain.remember("Quentin collects stamps.")
    hits = brain.recall("who maintains the booking calendar", 20, exclude_tags=["secret"])
    assert hidden.id not in [id_ for hit in hits for id_ in (hit.id, *hit.path)]


def test_a_named_speaker_is_favoured(brain, tmp_path):
    chats(
        brain,
        tmp_path,
        ["Ana: I bought a kayak at the market.", "Bo: hello", "Ana: hi"],
        ["Bo: I bought a kayak at the market.", "Ana: oh", "Bo: yes"],
    )
    for name in ("Ana", "Bo"):
        assert brain.recall(f"What did {name} buy?")[0].content == f"{name}: I bought a kayak at the market."


def test_dates_favour_memories_from_then(brain, clock):
    clock.now = datetime(2025, 6, 18, tzinfo=UTC)
    for place, time in (("Lisbon", "2023-03-10"), ("Oslo", "2024-03-10"), ("Turin", "2025-06-11")):
        brain.remember(f"I visited a museum in {place}.", time=time)
    for when, place in (("in March 2023", "Lisbon"), ("on 10 March 2024", "Oslo"), ("last week", "Turin")):
        assert place in brain.recall(f"which museum did I visit {when}")[0].content
    assert "Turin" in brain.recall("what happened last week")[0].content


@pytest.mark.parametrize(
    ("words", "start", "days"),
    [
        ("yesterday", "2025-06-17", 1),
        ("last week", "2025-06-09", 7),
        ("last Friday", "2025-06-13", 1),
        ("last month", "2025-05-01", 31),
        ("in December", "2024-12-01", 31),
        ("May 3, 2022", "2022-05-03", 1),
        ("on 2024-02-29?", "2024-02-29", 1),
        ("during 2021", "2021-01-01", 365),
        ("3 days ago", "2025-06-15", 1),
        ("the last 2 weeks", "2025-06-04", 15),
        ("summer of 2020", "2020-06-01", 92),
    ],
)
def test_periods(words, start, days):
    period = find_period(f"what about {words}", datetime(2025, 6, 18, 15, tzinfo=UTC))
    assert (f"{period.start:%Y-%m-%d}", (period.end - period.start).days) == (start, days)


@pytest.mark.parametrize("words", ["may I ask", "port 2024", "FRT-2023-01", "v2024-01.3"])
def test_not_periods(words):
    assert find_period(words, datetime.now(UTC)) is None


def test_recency_and_use_only_break_near_ties(brain):
    old = brain.remember("Pier 7 has a crane.", time="2020-01-01")
    new = brain.remember("Pier 9 has a crane.")
    brain.mark_used([old.id])
    for weights, first in (
        ({"recall__recency_weight": 5.0}, new),
        ({"recall__recency_weight": 0.0, "recall__use_weight": 50.0}, old),
    ):
        with Brain.open(settings=tuned(**weights)) as other:
            assert other.recall("pier crane")[0].id == first.id
    assert brain.recall("pier 7 crane")[0].id == old.id


def test_of_two_look_alikes_the_newer_leads_unless_the_query_or_the_agent_picks_the_older(brain):
    for name in ("ada", "bob"):
        brain.store.agents.add(Agent(name, "Helps."))
    old = brain.remember("Ravi is allergic to peanuts.", agent="ada")
    new = brain.remember("Ravi is allergic to shellfish and also to dust.", agent="bob")
    assert [hit.id for hit in brain.recall("Ravi allergic", 2)] == [new.id, old.id]
    assert brain.recall("is Ravi allergic to peanuts")[0].id == old.id
    assert brain.recall("Ravi allergic", prefer_agent="ada")[0].id == old.id


def test_a_request_that_anyone_might_make_needs_a_closer_match(brain):
    index = brain.remember("The search index is a B-tree rebuilt every night at two.")

    def relevance(prompt):
        return {hit.id: hit.relevance for hit in brain.recall(prompt)}[index.id]

    assert relevance("Explain how a search engine works") < relevance("Explain how our search engine works") - 0.1
    assert relevance("Explain how a search engine works") < 0.83 < relevance("How do I rebuild the search index?")


def test_one_sentence_in_a_pasted_log_finds_its_memory(brain):
    log = [f"12:00:{n:02} INFO worker-{n} finished batch {n * 37} status=ok" for n in range(300)]
    prompt = "\n".join([*log[:150], "When does the boiler get its service?", *log[150:]])
    assert texts(brain.recall(prompt, min_relevance=0.83)) == [FACTS[3]]


def test_a_long_memory_is_found_by_the_meaning_of_its_end(brain):
    filler = " ".join(f"Agenda item {n} was about parking spaces and was noted." for n in range(120))
    long = brain.remember(f"{filler} Finally, the office dog must see a veterinarian about its limp.")
    for _ in range(5):  # through sqlite-vec, and then through the matrix
        assert brain.recall("puppy needs an animal doctor")[0].id == long.id


def test_cold_and_warm_search_agree(brain):
    brain.extract(
        "\n".join(f"- Shelf {n} holds {word} supplies" for n, word in enumerate(["paint", "paper", "glue"] * 60)),
        tags=["x"],
    )
    brain.recaller.warm_up()
    for query, filters in (
        ("where is the glue", {}),
        ("bread", {"exclude_tags": ["x"]}),
        ("shelf 17", {"tags": ["x"]}),
    ):
        with Brain.open(clock=brain.clock) as cold:
            assert cold.recall(query, **filters) == brain.recall(query, **filters)


def test_context_drops_the_irrelevant_and_counts_only_what_it_shows(brain):
    assert brain.context("explain monads in Haskell").results == []
    assert texts(brain.context("when is the boiler serviced").results) == [FACTS[3]]
    brain.recall("sourdough")
    assert {m.content for m in brain.memories() if m.access_count} == {FACTS[3]}
    with Brain.open(settings=tuned(recall__floor=0.0, recall__top_k=4)) as padded:
        assert len(padded.context("explain monads in Haskell").results) == 4


def test_the_token_budget_setting_bounds_the_context(brain):
    sizes = {}
    for budget in (100, 2000):
        with Brain.open(settings=tuned(recall__floor=0.0, recall__token_budget=budget)) as sized:
            sizes[budget] = len(sized.context("when is the boiler serviced").text)
    assert 0 < sizes[100] <= 400 < sizes[2000]


def test_a_language_that_the_model_cannot_read_is_matched_by_its_words(brain):
    for text in ("我喜欢吃苹果", "周六休息。", "周五用rsync备份照片。", "Мой кот любит рыбу"):
        brain.remember(text)
    brain.remember("Meine Schwester unterrichtet Chemie.")
    assert not brain.recall("Wie funktioniert ein Rebase?", min_relevance=0.83)
    assert brain.recall("Wer ist die Lehrerin für Chemie?", min_relevance=0.5)
    for unrelated in ("请帮我写一个排序函数", "Как настроить nginx на сервере?", "😀"):
        assert not brain.recall(unrelated, min_relevance=0.83)
    assert texts(brain.recall("备份", min_relevance=0.83)) == ["周五用rsync备份照片。"]
    assert texts(brain.recall("что любит кот", min_relevance=0.83)) == ["Мой кот любит рыбу"]
