import itertools
import json
import threading

import numpy as np
import pytest
from helpers import FACTS, live, states, texts, tuned, wait_until, write
from hypothesis import given
from hypothesis import strategies as st

from cashew import Brain, CashewError, SleepProtocol, View, run_sleep_cycle
from cashew.embed.hashed import HashEmbedder
from cashew.sleep import groups, pairs
from cashew.sleep_protocol import CrossLinkCandidate
from cashew.store.edges import CAP

TWINS = [
    "The harbour office closes early on market days.",
    "Our harbour office really closes early on market days.",
]
BRIDGE = [
    "The garden needs watering every morning in summer.",
    "In summer the greenhouse plants need watering twice a day.",
]
DREAM = "Both show that plants depend on a fixed routine of care."


def age(brain, clock, cycles):
    for _ in range(cycles):
        clock.advance(days=90)
        brain.sleep()


def test_sleep_hides_nothing_of_a_new_brain_and_finds_topics(cashew, brain):
    for fact in [
        *FACTS,
        "Maya takes 5 mg of ramipril.",
        "Maya takes 50 mg of ramipril.",
        "Maya takes no ramipril.",
    ]:
        brain.remember(fact)
    before = list(brain.export())
    assert "would" in cashew("sleep", "--dry-run").stdout and list(brain.export()) == before
    assert "3 promoted" in cashew("memory", "consolidate").stdout
    stats = brain.stats()
    assert (stats["nodes"], stats["core"], stats["tiers"], list(stats["types"])) == (
        13,
        3,
        {"long-term": 13},
        ["fact"],
    )
    assert "ramipril" in str(stats["topics"]) and "Topics: " in brain.context().text
    assert cashew("audit", "show", "--cycle", "1", "--limit", "2").stdout.count("among the fittest") == 2
    cashew("sleep", "--undo")
    assert list(brain.export()) == before and not brain.topics()
    assert "no sleep cycle left" in cashew("sleep", "--undo", code=1).stderr
    assert cashew.json("audit", "gc", "--retention-days", "0")["deleted"] == 3


def test_topic_labels_hold_no_hidden_word(brain):
    brain.extract("\n".join(FACTS))
    brain.extract("\n".join(f"Chemotherapy session {n} was hard." for n in range(9)), tags=["health"])
    brain.sleep()
    assert "chemotherapy" in str(brain.topics()) and "chemotherapy" not in str(
        brain.topics(View(exclude_tags=("health",)))
    )


@pytest.mark.parametrize("embeddings", [True, False])
def test_a_merge_moves_everything_to_the_keeper(embeddings):
    with Brain.open(embeddings=embeddings) as brain:
        keeper = brain.remember(TWINS[0], tags=["a"])
        other, neighbour = brain.extract(f"{TWINS[1]}\n{FACTS[0]}", source="wiki", tags=["vault:private"]).added
        brain.mark_used([keeper.id, other])
        report = brain.sleep()
        detail = brain.show(keeper.id)
        assert (report.path, report.dedup_nodes_merged) == ("vectors" if embeddings else "words", 1)
        assert (detail.memory.tags, detail.memory.access_count, len(detail.sources)) == (
            ["a", "vault:private"],
            2,
            2,
        )
        assert [n.memory.id for n in detail.neighbours] == [neighbour]
        assert brain.remember(TWINS[1]).id == keeper.id
        brain.restore(other)
        assert not brain.sleep().dedup_nodes_merged


def test_the_cursor_starves_none_and_bad_vectors_are_set_aside(brain, cashew):
    ids = [brain.remember(fact).id for fact in FACTS]
    for id_, blob in zip(
        ids,
        (np.full(384, np.nan, "f4"), np.full(384, np.inf, "f4"), np.zeros(384, "f4"), np.ones(7, "f4")),
        strict=False,
    ):
        brain.store.db.run("UPDATE embeddings SET vector = ? WHERE node_id = ?", (blob.tobytes(), id_))
    brain.store.db.new_epoch()
    report = cashew.json("sleep", "--limit", "4")
    assert (
        report["vectors_set_aside"] == {"missing": 0, "wrong_dim": 1, "zero_norm": 1, "nan_or_inf": 2}
        and report["orphans_embedded"] == 4
    )
    assert (
        pairs.find_pairs(brain.store, tuned(sleep__limit=8), brain.clock, (0.5, 0.9)).selected == ids[4:] + ids[:2]
    )
    assert cashew.json("sleep", "--all")["nodes_with_embeddings"] == 10 and brain.check() == ([], [])


def test_links_are_capped_and_skip_pairs_of_one_source(brain):
    ids = [brain.remember(f"Crate {n} holds apples.").id for n in range(40)]
    brain.store.db.run("DELETE FROM derivation_edges")
    same_source = brain.extract("\n".join(BRIDGE)).added
    every = [pairs.Pair(a, b, 0.9) for a, b in [same_source, *itertools.combinations(ids, 2)]]
    first = pairs.batch_cross_links(brain.store, brain.settings, brain.clock, every, max_edges=5)
    assert (first.created, first.same_source, first.capped) == (5, 1, True)
    pairs.batch_cross_links(brain.store, brain.settings, brain.clock, every)
    assert max(len(brain.show(id_).neighbours) for id_ in ids) == CAP


def test_disuse_archives_then_decays_but_never_what_matters(brain, clock):
    plain, revived, pinned, used = (brain.remember(fact).id for fact in FACTS[:4])
    decision = brain.remember("We decided to keep the pier.").id
    brain.pin(pinned)
    for _ in range(10):
        brain.mark_used([used])
    clock.advance(days=36_500)  # a wrong clock counts for no more than a season
    brain.sleep()
    assert brain.get(plain).importance > 0.3
    age(brain, clock, 4)
    assert brain.get(revived).tier == "archival"
    assert (
        brain.context("who does the customs paperwork").results[0].id == revived
        and brain.get(revived).tier == "long-term"
    )
    age(brain, clock, 14)
    assert [brain.get(id_).state for id_ in (plain, pinned, used, decision)] == ["decayed", "live", "live", "live"]
    assert "fell below" in str(brain.show(plain).changes)
    brain.restore(plain)
    brain.sleep()
    assert brain.get(plain).state == "live"
    assert brain.remember("The boiler is now serviced each March.").superseded == [used]


@pytest.mark.parametrize(
    ("values", "outcome"),
    [
        ({}, {FACTS[0]: "decayed"}),
        ({"gc__mode": "hard"}, {}),
        ({"gc__mode": "off"}, {FACTS[0]: "live"}),
        ({"gc__grace_days": 999.0}, {FACTS[0]: "live"}),
        ({"gc__threshold": 0.0}, {FACTS[0]: "live"}),
    ],
)
def test_gc_settings(clock, values, outcome):
    with Brain.open(settings=tuned(gc__half_life_days=10.0, **values), clock=clock) as brain:
        brain.remember(FACTS[0])
        age(brain, clock, 3)
        assert states(brain) == outcome and brain.check() == ([], [])


def test_generated_thoughts_fade_faster(clock):
    with Brain.open(settings=tuned(gc__think_cycle_penalty=3.0), clock=clock) as brain:
        own = brain.remember(FACTS[0], importance=0.4)
        thought = brain.take_insights({"insights": [DREAM], "source_node_ids": [own.id]}).insights[0]
        age(brain, clock, 1)
        assert brain.get(thought.id).importance / 0.4 == pytest.approx(
            (brain.get(own.id).importance / 0.4) ** 3, rel=0.01
        )


def test_prune(cashew, brain, clock):
    clock.advance(days=-30)
    lonely = brain.remember(FACTS[0])
    brain.remember("We decided to keep the pier.")
    assert cashew.json("prune", "--min-age-days", "60")["pruned"] == []
    assert cashew.json("prune", "--dry-run")["pruned"] == [lonely.id] and len(live(brain)) == 2
    cashew("prune")
    thought = brain.take_insights({"insights": [DREAM], "source_node_ids": [lonely.id]}).insights[0]
    assert cashew.json("prune", "--disable-cascading")["pruned"] == [] and cashew.json("prune")["pruned"] == [
        thought.id
    ]


@pytest.mark.slow
def test_sleep_then_undo_restores_the_brain(tmp_path, clock):
    numbers = itertools.count()

    @given(
        st.lists(
            st.tuples(
                st.sampled_from([*FACTS, *TWINS * 3, *BRIDGE]), st.sampled_from(["a", "b"]), st.integers(0, 11)
            ),
            max_size=25,
        ),
        st.integers(0, 3),
        st.booleans(),
    )
    def check(writes, earlier, embeddings):
        options = {
            "embeddings": embeddings,
            "embedder": HashEmbedder(),
            "model_fn": lambda prompt: f"{DREAM} Take {next(numbers)}.",
        }
        with Brain.open(
            tmp_path / f"{next(numbers)}.db", settings=tuned(gc__half_life_days=20.0), clock=clock, **options
        ) as brain:
            for at, (text, tag, uses) in enumerate(writes):
                for _ in range(uses + 1):
                    brain.mark_used([brain.remember(text, tags=[tag]).id] * bool(uses))
                age(brain, clock, earlier * (at == len(writes) // 2))
            before = list(brain.export()), brain.topics()
            age(brain, clock, 2)
            brain.undo_sleep()
            brain.undo_sleep()
            assert (list(brain.export()), brain.topics()) == before and brain.check() == ([], [])

    check()


def test_undo_leaves_alone_what_the_user_did_since(brain):
    first, second = (brain.remember(text).id for text in TWINS)
    brain.sleep()
    brain.forget(first)
    brain.undo_sleep()
    assert {brain.get(first).state, brain.get(second).state} == {"forgotten"}


def test_one_cycle_at_a_time_while_writes_go_on(brain):
    def meanwhile(phase, done, total):
        if phase == "Fading":
            with Brain.open() as other:
                other.remember(FACTS[1])
                with pytest.raises(CashewError, match="Another sleep"):
                    other.sleep()

    brain.sleep(progress=meanwhile)
    assert live(brain) == [FACTS[1]]


def test_the_command_waits_for_its_dream(cashew, brain, configure, llm):
    brain.remember(BRIDGE[0], tags=["home"])
    brain.remember(BRIDGE[1])
    llm.answer = lambda body: {"text": DREAM, "delay": 1}
    configure(llm.settings("ollama"))
    assert cashew.json("sleep", "--no-llm")["dream_id"] is None
    detail = brain.show(cashew.json("sleep")["dream_id"])
    assert (detail.memory.type, detail.memory.tags) == ("dream", ["home"])
    assert sorted(n.memory.content for n in detail.neighbours if n.kind == "derived") == sorted(BRIDGE)
    assert "generated" in cashew("context", "--hints", DREAM).stdout
    assert json.loads(cashew("complete-sleep").stdout)["dream_id"] is None


def test_a_background_dream_does_not_hold_up_the_cycle(brain):
    release = threading.Event()
    for text in BRIDGE:
        brain.remember(text)
    assert run_sleep_cycle(brain.path, model_fn=lambda prompt: release.wait(30) and DREAM, background_dream=True)[
        "dream_pending"
    ]
    release.set()
    assert wait_until(lambda: DREAM in live(brain))


def test_think_takes_fresh_material_and_skips_what_it_knows():
    prompts = []
    answer = json.dumps(
        {
            "insights": [
                {"content": "The boiler is now serviced each March.", "type": "decision"},
                {"content": DREAM},
            ]
        }
    )
    with Brain.open(
        settings=tuned(think__memories=4), model_fn=lambda prompt: prompts.append(prompt) or answer
    ) as brain:
        for fact in FACTS[:8]:
            brain.remember(fact, tags=["t"])
        brain.remember("My knee hurts on the stairs.", tags=["vault:private"])
        first, second = brain.think(), brain.think()
        assert DREAM in texts(first.insights) and all(
            m.generated and m.tags == ["t"] and m.type == "insight" for m in first.insights
        )
        assert (second.insights, second.filtered_out) == ([], 2)
        assert all((fact in prompts[0]) != (fact in prompts[1]) for fact in FACTS[:8]) and "knee" not in str(
            prompts
        )
        assert FACTS[3] in live(brain)


def test_think_without_an_llm_and_with_the_caller_as_one(cashew, brain, tmp_path):
    brain.remember(BRIDGE[0], domain="home")
    brain.remember(BRIDGE[1], domain="work")
    for hours in (48, 12):
        brain.remember(f"Spot quotes are valid for {hours} hours.", domain="work")
    report = cashew("think").stdout
    assert all(part in report for part in ("bridges", BRIDGE[1], "Open conflicts", "48 hours", "An LLM would"))
    assert (
        "bridges" not in cashew("think", "--mode", "tension").stdout
        and "48" not in cashew("think", "--domain", "home").stdout
    )
    prepared = json.loads(cashew("think", "--prepare-only", "--mode", "tension").stdout)
    assert "48 hours" in prepared["cluster_description"] and "tensions" in prepared["prompt"]
    answer = write(
        tmp_path / "a.json",
        json.dumps(
            {
                "insights": [{"content": "Nobody agrees on pricing terms.", "type": "tension"}],
                "source_node_ids": prepared["node_ids"],
            }
        ),
    )
    assert json.loads(cashew("think", "--ingest", answer).stdout)["new_nodes"] == 1
    assert (
        "No memory has"
        in cashew("think", "--ingest", "-", stdin='{"insights": ["x"], "source_node_ids": ["nope"]}', code=1).stderr
    )


def test_a_chain_is_never_one_cluster_and_dense_input_ends():
    chain = [CrossLinkCandidate(a, b, 0.9, "dedup") for a, b in ("AB", "BC", "CD", "XY", "YZ", "XZ")]
    assert SleepProtocol().find_merge_clusters(chain) == [["X", "Y", "Z"], ["A", "B"], ["C", "D"]]
    exponential = [(str(a), str(b)) for a, b in itertools.combinations(range(90), 2) if a // 3 != b // 3]
    assert len(groups.cliques(exponential)[0]) == 30
    assert groups.components(["AB", "XY", "CD", "BC", "AA"]) == [set("ABCD"), set("XY")]


@pytest.mark.parametrize("flags", [[], ["--no-embeddings"]])
def test_the_sleep_protocol(cashew, tmp_path, flags):
    cashew("init", *flags)
    with Brain.open() as brain:
        twins = [brain.remember(text).id for text in TWINS]
        doses = [
            brain.remember(f"Maya takes {mg} mg of ramipril with breakfast every single day.").id for mg in (5, 50)
        ]
        protocol = SleepProtocol(sleep_log_path=tmp_path / "log.json")
        candidates = protocol.find_cross_link_candidates()
        assert {(c.node1_id, c.action) for c in candidates} == {(twins[0], "dedup"), (doses[0], "cross_link")}
        protocol.deduplicate_nodes(*doses, 0.99)
        assert protocol.merge_cluster(doses, lambda prompt: '{"verdicts": [{"n": 0, "relation": "same"}]}') is None
        assert protocol.generate_dream_node(candidates) is None and protocol.generate_dream_node(
            candidates, lambda prompt: DREAM
        )
        metrics = protocol.calculate_node_metrics()
        assert protocol.garbage_collect(metrics) == [] and len(protocol.promote_core_memories(metrics)[0]) == 2
        assert protocol.evaluate_permanence()["embedding_integrity"]["embeddings_table_present"] != bool(flags)
        result = protocol.run_sleep_cycle()
        assert (result["deduplications"], result["total_nodes"], bool(result["permanence_stats"])) == (
            1,
            4,
            bool(flags),
        )
        assert (
            json.loads((tmp_path / "log.json").read_text())[-1]["event_type"] == "sleep_cycle"
            and not protocol.events
        )


@pytest.mark.parametrize("embeddings", [True, False])
def test_only_the_cycle_without_vectors_calls_the_protocols_own_methods(embeddings):
    steps = [
        *("find_cross_link_candidates", "cross_link_nodes", "find_merge_clusters", "merge_cluster"),
        *("calculate_node_metrics", "garbage_collect", "evaluate_permanence", "promote_core_memories"),
        "generate_dream_node",
    ]
    called = []

    def spy(name):
        return lambda self, *arguments: called.append(name) or getattr(SleepProtocol, name)(self, *arguments)

    with Brain.open(embeddings=embeddings) as brain:
        for text in (*TWINS, *BRIDGE):
            brain.remember(text)
        before = list(brain.export())
        result = type("Spied", (SleepProtocol,), {name: spy(name) for name in steps})().run_sleep_cycle(
            lambda prompt: DREAM
        )
        assert called == ([] if embeddings else steps)
        assert (result["deduplications"], result["dream_nodes_created"]) == (1, 1)
        brain.undo_sleep()
        assert list(brain.export()) == before


def test_a_subclass_that_finds_its_own_pairs_still_gets_a_whole_cycle():
    with Brain.open(embeddings=False) as brain:
        first, second = (brain.remember(text).id for text in FACTS[:2])

        class Own(SleepProtocol):
            def find_cross_link_candidates(self):
                return [CrossLinkCandidate(first, second, 0.5, "cross_link")]

            def garbage_collect(self, metrics, k_nodes=20):
                self.examined = set(metrics)
                return []

        protocol = Own()
        assert protocol.run_sleep_cycle()["cross_links_created"] == 1
        assert protocol.examined == {first, second}


def test_the_cycle_without_vectors_obeys_its_options():
    with Brain.open(embeddings=False) as brain:
        brain.extract("\n".join(BRIDGE))
        protocol = SleepProtocol()
        for options, links in (
            ({}, 0),
            ({"cross_source_only": False, "max_edges": 0}, 0),
            ({"cross_source_only": False}, 1),
        ):
            assert protocol.run_sleep_cycle(**options)["cross_links_created"] == links
        protocol.run_sleep_cycle(limit=1)
        assert brain.store.journal.last_cycle()["report"]["nodes_selected"] == 1
        brain.remember("The summer garden plants need watering.")
        assert not protocol.run_sleep_cycle(lambda prompt: DREAM, background_dream=True)["permanence_stats"][
            "nodes_made_permanent"
        ]
        assert wait_until(lambda: DREAM in live(brain))
