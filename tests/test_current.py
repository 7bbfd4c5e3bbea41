"""Which of two memories is current: across projects, documents, brains and time zones."""

import json
import shutil

import pytest
from helpers import FACTS, ROOT, hook, live, new_repository, states, texts, write

from cashew import Brain, View
from cashew.capture.importing import take_back


def lines(brain):
    return [json.dumps(record) for record in brain.export()].copy


@pytest.mark.parametrize("stated", [False, True])
def test_a_projects_correction_outranks_the_global_fact_there_and_says_so(cashew, brain, tmp_path, stated):
    shop = new_repository(tmp_path / "shop")
    everywhere = brain.remember("The request timeout is 30 seconds.")
    flags = ["--supersedes", everywhere.id] if stated else []
    said = cashew("memory", "add", "The request timeout is now 60 seconds.", "--project", shop, *flags).stdout
    assert f"overrides {everywhere.id}" in said
    text = brain.leads("is the request timeout 30 seconds?", View(project=str(shop)))[1]
    assert text.index("60 seconds") < text.index("30 seconds") and f"overrides {everywhere.id}" in text
    assert [(h.id, h.overridden_by) for h in brain.recall("request timeout", project="other")] == [
        (everywhere.id, [])
    ]


def test_restoring_an_earlier_version_opens_a_conflict(cashew, brain):
    old = brain.remember("The wiki is on the intranet.")
    new = brain.edit(brain.edit(old.id, "The wiki is in Notion.").id, "Documentation is in git.")
    assert "conflicts with" in cashew("memory", "restore", old.id).stdout
    assert [(a.id, b.id) for a, b in brain.conflicts()] == [(old.id, new.id)]


def test_a_superseded_decision_record_is_history_until_it_no_longer_says_so(brain, tmp_path):
    folder = shutil.copytree(ROOT / "tests" / "faults" / "truth" / "adr", tmp_path / "adr")
    brain.ingest(folder)
    assert "Redis" in brain.recall("which queue do exports use")[0].content and not brain.conflicts()
    assert states(brain)["We will use RabbitMQ as the export queue."] == "superseded"
    old = folder / "0002-queue.md"
    write(old, old.read_text().replace("Superseded by [ADR 9](0009-queue.md)", "Accepted again"))
    brain.ingest(folder)
    assert states(brain)["We will use RabbitMQ as the export queue."] == "live"


@pytest.mark.parametrize("own_folder", ["notes", "elsewhere"])
def test_taking_back_an_import_spares_another_brains_own_note(tmp_path, own_folder):
    with Brain.open("a.db") as a, Brain.open("b.db") as b, Brain.open("c.db") as c:
        a.ingest(write(tmp_path / "notes" / "x.md", FACTS[0]).parent)
        b.ingest(write(tmp_path / own_folder / "x.md", FACTS[0]).parent)
        c.merge(lines(a))
        take_back(a.writer(), str(tmp_path / "notes"))
        for brain in (b, c):
            brain.merge(lines(a))
        assert (live(b), live(c)) == ([FACTS[0]], [])
        for brain in (a, c):
            brain.merge(lines(b))
            assert live(brain) == [FACTS[0]]


def test_a_conflict_in_which_both_were_kept_stays_settled_in_every_brain():
    with Brain.open("a.db") as a, Brain.open("b.db") as b:
        pair = [a.remember(f"The deadline is March {day}.").id for day in (14, 28)]
        b.merge(lines(a))
        assert a.conflicts() and b.conflicts()
        a.settle(*pair, keep_both=True)
        a.merge(lines(b))
        b.merge(lines(a))
        assert not a.conflicts() and not b.conflicts() and len(live(b)) == 2


def test_dates_are_read_and_shown_in_the_users_time_zone(cashew, brain, daemon):
    west = {"TZ": "America/Los_Angeles"}
    evening = brain.remember(FACTS[3], time="2026-07-02T06:30:00Z")
    for command in (["memory", "list"], ["memory", "show", evening.id], ["context", "--hints", "boiler"]):
        assert "2026-07-01" in cashew(*command, env=west).stdout and "2026-07-02" in cashew(*command).stdout
    assert "2026-07-01" in hook("prompt", prompt="when is the boiler serviced", env=west)
    assert cashew.found("boiler", "--as-of", "2026-07-01", env=west) == texts([evening])
    cashew("memory", "add", FACTS[0], "--time", "2026-03-05", env=west)
    assert "2026-03-05" in cashew("memory", "list", env=west).stdout
