"""Rules, commitments, and the LLM's call at the end of a session."""

import pytest
from helpers import repository, texts, tuned, write
from sessions import Log

from cashew import Brain, View


@pytest.fixture
def shop(tmp_path):
    return repository(tmp_path / "work" / "shop")


def brief(brain, folder):
    return brain.brief(str(folder))[1]


def test_rules_and_pins_open_every_session_and_subagent(brain, shop, tmp_path, daemon):
    brain.pin(brain.remember("Always answer me in British English.").id)
    brain.remember("Never mention my salary.", ["vault:private"], rule=True)
    Log(shop).turn("never push to main. In every project, keep answers short.").into(brain)
    log = Log(shop)
    for text in (
        log.hook("session-start"),
        log.hook("subagent-start", agent_id="a"),
        log.hook("subagent-start", agent_id="b"),
    ):
        assert text.index("never push to main") < text.index("keep answers short") < text.index("British English")
        assert "salary" not in text
    elsewhere = brief(brain, repository(tmp_path / "blog"))
    assert "keep answers short" in elsewhere and "never push" not in elsewhere and "cashew memory add" in elsewhere


def test_rules_keep_to_their_budget_with_the_projects_first(brain, shop):
    brain.remember("Never rebase shared branches.", rule=True, project=str(shop))
    for number in range(12):
        brain.remember(f"Always label crate {number * 37} of zone {chr(65 + number)}x{number} by hand.", rule=True)
    with Brain.open(settings=tuned(hook__rule_budget=120)) as tight:
        assert "Never rebase" in brief(tight, shop) and "more are listed" in brief(tight, shop)
    assert "more are listed" not in brief(brain, shop)


def test_a_newer_rule_replaces_the_one_that_it_contradicts(brain, shop, tmp_path):
    brain.remember("Always indent with tabs.", rule=True)
    Log(shop, days_ago=2).turn("use npm here").into(brain)
    Log(shop).turn("use pnpm here").into(brain)
    brain.remember("Never indent with tabs.", rule=True, project=str(shop))
    assert texts(brain.rules(View(project=str(shop)))[0]) == ["Never indent with tabs.", "use pnpm here"]
    assert "Always indent" in brief(brain, repository(tmp_path / "blog"))


def test_imported_rules_are_only_lessons(cashew, brain, shop):
    cashew("ingest", Log(shop).turn("never push to main").turn("Remember that the vpn drops after 8 hours").path)
    assert "vpn" in brain.leads("why does the vpn drop?", View())[1]
    given = brain.injector(View()).subagent().text
    assert "never push to main" in given and "not the user's own words" in given and "standing" not in given
    [proposed] = cashew.json("rules")["proposed"]
    cashew("rules", "accept", proposed["id"])
    assert "never push to main" in brain.injector(View()).subagent().text and not cashew.json("rules")["proposed"]


def test_commitments_close_and_leave_the_brief(cashew, brain, shop):
    Log(shop, days_ago=3).turn(
        "We need to finish the EKS upgrade by Friday. I will send the audit report by March."
    ).into(brain)
    for number in range(55):
        brain.remember(f"We decided to paint room {number} of wing W{number}.")

    def still_open():
        return sorted(memory.content.split()[-3] for memory in brain.brief(str(shop))[0])

    Log(shop, days_ago=2).turn("is the eks upgrade done?").turn("the eks upgrade is almost done").into(brain)
    assert still_open() == ["report", "upgrade"]
    Log(shop).turn("eks upgrade is done btw").into(brain)
    [report] = brain.brief(str(shop))[0]
    assert cashew.json("memory", "done", report.id)["done"] and still_open() == []
    cashew("memory", "restore", report.id)
    assert still_open() == ["report"]
    assert "no commitment" in cashew("memory", "done", brain.remember("Tea is at four.").id, code=1).stderr


def test_a_request_to_forget_gives_the_agent_the_id(brain, shop, daemon):
    fact, log = brain.remember("Billing runs on Postgres."), Log(shop)
    assert fact.id in log.hook("prompt", prompt="Which database does billing run on?")
    for prompt in ("forget that billing runs on Postgres", "that memory is wrong"):
        text = log.hook("prompt", prompt=prompt)
        assert fact.id in text and "cashew memory forget" in text
    assert log.hook("prompt", prompt="forget about the sidebar colours and fix the login form") == ""


def test_what_claude_md_says_is_not_injected(brain, shop, daemon):
    brain.remember("Never push to main.", rule=True, project=str(shop))
    brain.remember("Billing runs on Postgres.", project=str(shop))
    question = {"prompt": "Which database does billing run on?"}
    assert "Never push" in Log(shop).hook("session-start") and "Postgres" in Log(shop).hook("prompt", **question)
    write(shop / "CLAUDE.md", "# Notes\n\n- never push to main\n- **Billing** runs on Postgres\n")
    assert Log(shop).hook("session-start") == Log(shop).hook("prompt", **question) == ""
