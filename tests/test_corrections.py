"""Corrections and conflicts: what a newer statement replaces, and what it must leave alone."""

import itertools
import json
import random
import shutil

import pytest
from helpers import FACTS, ROOT, live, texts, write

from cashew.english.compare import Relation, relate, same_fact

STANDUP = [
    ("Standup is at 09:15", "2026-01-10"),
    ("Standup moved to 10:00", "2026-03-10"),
    ("Standup is now 09:45", "2026-06-10"),
]
FAULTS = ROOT / "tests" / "faults" / "truth"
BOTH_TRUE = [line.split("\t") for line in (FAULTS / "both-true.tsv").read_text().splitlines()]
PAIRS = json.loads((ROOT / "scripts" / "data" / "pairs.json").read_text())["pairs"]


@pytest.mark.parametrize("order", list(itertools.permutations(STANDUP)))
def test_the_time_it_was_said_decides(brain, order):
    for text, time in order:
        brain.remember(text, time=time)
    assert texts(brain.recall("when is standup")) == ["Standup is now 09:45"]
    assert texts(brain.recall("when is standup", history=True)) == [text for text, _ in reversed(STANDUP)]
    for day, current in (
        ("2025-12-01", []),
        ("2026-02-01", STANDUP[:1]),
        ("2026-03-10", STANDUP[1:2]),
        ("2026-07-01", STANDUP[2:]),
    ):
        assert texts(brain.recall("when is standup", as_of=day)) == [text for text, _ in current]


def test_corrections_on_the_command_line(cashew):
    for text, time in STANDUP:
        cashew("memory", "add", text, "--time", time)
    assert cashew.found("standup") == ["Standup is now 09:45"]
    assert len(cashew.found("standup", "--history")) == 3
    assert cashew.found("standup", "--as-of", "2026-01-10") == ["Standup is at 09:15"]
    assert "not a date" in cashew("context", "--hints", "x", "--as-of", "someday", code=1).stderr


def test_saying_the_old_thing_again_makes_it_current_again(brain):
    for text, time in [*STANDUP[:2], ("standup is at 09:15.", "2026-05-01")]:
        brain.remember(text, time=time)
    assert live(brain) == ["Standup is at 09:15"]
    assert texts(brain.recall("standup", as_of="2026-04-01")) == ["Standup moved to 10:00"]


def test_nothing_that_differs_is_a_duplicate_and_nothing_distinct_is_hidden():
    for pair in PAIRS:
        assert pair["relation"] == "same" or not same_fact(pair["old"], pair["new"]), pair
        assert pair["relation"] == "update" or relate(pair["old"], pair["new"]) != Relation.UPDATE, pair


def test_a_possible_conflict_keeps_both_with_the_newer_first(brain, cashew):
    old, new = brain.remember("The deadline is March 14."), brain.remember("The deadline is March 28.")
    assert [(hit.id, hit.conflicts) for hit in brain.recall("deadline")] == [(new.id, [old.id]), (old.id, [new.id])]
    assert "March 14" in cashew("think").stdout
    cashew("memory", "settle", old.id, new.id)
    assert live(brain) == [old.content] and not brain.conflicts()


def test_a_correction_stays_within_its_scope_and_voice(brain):
    brain.remember("The API listens on port 80.", project="north")
    brain.remember("The API now listens on port 81.", project="south")
    brain.remember("Lunch is at 12:00.")
    brain.remember("Lunch moved to 13:00.", role="assistant")
    brain.remember("Tea is at 16:00. Biscuits are in the red tin.")
    brain.remember("Tea moved to 17:00.")
    assert len(live(brain)) == 6


@pytest.mark.parametrize(
    "pair",
    [
        ("Dana owns a dog", "Eli now owns a dog"),
        ("My sister is vegetarian", "My sister is now pregnant"),
        ("Sam is in the book club", "Sam is now in the chess club"),
        ("Dana works at Stripe", "Dana now works at home"),
        ("Standup is at 09:15", "Standup should be moved to 10:00"),
        ("The office is in Berlin", "The office will be moved to Paris"),
        ("Run git branch -d old", "Run git branch -D old"),
        ("The limit is 5 MB", "The limit is 5 Mb"),
        ("The kiln is serviced in May.", "The kiln was upgraded to a digital controller."),
        ("My tent is green.", "I replaced my tent's poles."),
        ("I use a standing desk.", "I switched to a standing desk last year."),
        ("Gate 1 opens at 06:00.", "Gate 2 now opens at 07:00."),
        ("The portal went down on 3 May.", "The portal went down on 9 June."),
        ("We stock pears and plums.", "We no longer stock pears."),
        ("The form is available in Danish.", "The form is now also available in Czech."),
        *(
            ("The regatta is on June 4", denied)
            for denied in (
                "The regatta has not moved to June 9",
                "The regatta was never postponed to June 9",
                "The regatta is not now on June 9",
                "The regatta wasn't cancelled",
                "Ida wants the regatta moved to June 9",
                "The club asked for the regatta to be moved to June 9",
                "The regatta can be moved to June 9",
                "The junior regatta moved to June 9",
                "Ida's regatta moved to June 9",
            )
        ),
        ("I live in Ghent", "I almost moved to Lille"),
        ("Lunch is at 12:15", "Friday lunch moved to 13:00"),
        ("Lunch is at 12:15", "Lunch moved to 13:00 for today only"),
        ("The raffle raised 300 euros in 2021.", "The raffle raised 450 euros in 2022."),
        ("The fair starts on 2 May.", "The fair was extended to 9 May."),
        ("I swim at 07:00 on Mondays.", "I now swim at 18:00 on Fridays."),
        ("The vans run on biogas.", "The vans were moved to the back yard."),
        ("The permit is valid in Kent.", "The permit is now valid in Essex."),
        ("Rents rose to 700 euros in 2019.", "Rents rose to 760 euros in 2021."),
        ("Use the bus.", "Bus stop"),
        ("I take iron", "I now take vitamin D"),
        ("We ship to Peru", "We now ship to Chile"),
        ("Logs are kept for 9 days in production.", "Logs are now kept for 2 days in staging."),
    ],
)
def test_what_may_still_be_true_is_not_hidden(brain, pair):
    assert [brain.remember(text).outcome for text in pair] == ["added"] * 2 and live(brain) == sorted(pair)


@pytest.mark.parametrize(
    "pair",
    [
        ("The deadline is March 14", "The deadline is now March 28"),
        (
            "The safety briefing starts at 08:30.",
            "We pushed the safety briefing back to 09:10 because of the trains.",
        ),
        ("The ticket kiosk runs Debian 11.", "The ticket kiosk was upgraded to Debian 13 over the weekend."),
        ("Guests may park in the yard.", "Guests may no longer park in the yard."),
        ("I live in Ghent.", "I moved to Lille."),
        ("The regatta is on June 4", "The regatta is on June 9, not June 4"),
        ("The boat is called Petrel", "The boat is now called Shearwater"),
        ("Lunch is at 12:15", "lunch's now at 13:00"),
        ("The archive is on the second floor.", "The archive has moved to the fourth floor."),
        ("The hives are inspected monthly.", "The hives are now inspected weekly."),
        ("The mooring fee is 300 euros.", "The harbour master raised the mooring fee from 300 to 340 euros."),
        ("Parcels are weighed by Scalewise.", "Tarebox has replaced Scalewise for weighing parcels."),
    ],
)
def test_the_ways_of_announcing_a_change(brain, pair):
    for text in pair:
        brain.remember(text)
    assert live(brain) == [pair[1]]


@pytest.mark.parametrize(
    "pair",
    [
        ("Use Mocha for unit tests", "Use Ava instead of Mocha"),
        ("Ida owns the tide tables.", "Bo has taken over the tide tables."),
        ("The shop is open 09:00 to 17:00.", "Effective immediately, the shop is open 10:00 to 18:00."),
        ("The default font is Garamond.", "Since the redesign, the default font is Lato."),
    ],
)
def test_a_change_that_is_only_likely_keeps_both_with_the_newer_first(brain, pair):
    for text in pair:
        brain.remember(text)
    assert texts(brain.memories()) == [pair[1], pair[0]] and len(brain.conflicts()) == 1
    assert texts(brain.recall(" ".join(pair)))[0] == pair[1]


def test_the_rows_of_one_note_are_no_conflict(brain, tmp_path):
    brain.ingest(write(tmp_path / "a.md", "- The timeout is 30 seconds.\n- The timeout is 120 seconds."))
    assert len(live(brain)) == 2 and not brain.conflicts()


def test_a_terse_correction_is_found_by_the_words_of_what_it_corrects(brain):
    brain.extract("\n".join(FACTS))
    old = brain.remember("Unit tests are run with Jest.", tags=["js"])
    middle = brain.remember("Mocha, after all.", supersedes=old.id)
    new = brain.remember("Make that Vitest.", supersedes=middle.id)
    for _ in range(5):  # cold, and then warm
        assert texts(brain.recall("What runs the unit tests?", min_relevance=0.83)) == [new.content]
    assert texts(brain.recall("What runs the unit tests?", min_relevance=0.83, as_of="2099-01-01")) == [new.content]
    assert not brain.recall("What runs the unit tests?", min_relevance=0.83, exclude_tags=["js"])
    brain.forget(new.id)
    assert not brain.recall("What runs the unit tests?", min_relevance=0.83)


def test_two_tickets_are_no_conflict_and_an_id_picks_its_own_from_a_real_one(brain):
    for number in (41, 42):
        brain.remember(f"OPS-{number}: login is slow for new users")
    assert not brain.conflicts()
    old, new = (brain.remember(f"The depot's gateway is gw{number}.example.com.") for number in (1, 2))
    assert brain.conflicts() and brain.recall("depot gateway")[0].id == new.id
    assert brain.recall("depot gateway gw1.example.com")[0].id == old.id


@pytest.mark.parametrize("pair", [*BOTH_TRUE, ("PAY-101 moved to Done", "PAY-114 moved to Done")])
def test_what_is_true_side_by_side_stays_live_and_is_not_flagged(brain, pair):
    for text in pair:
        brain.remember(text)
    assert live(brain) == sorted(pair) and not brain.conflicts()


@pytest.mark.parametrize("name", ["CHANGELOG.md", "meetings", "tools.md"])
def test_no_entry_of_a_changelog_of_minutes_or_of_a_list_is_hidden(cashew, name):
    cashew("ingest", FAULTS / name, "--no-llm")
    memories = cashew.exported()
    assert len(memories) > 1 and {memory["state"] for memory in memories} == {"live"}


def test_a_date_in_a_heading_orders_a_note_that_is_written_newest_first(brain):
    brain.ingest(FAULTS / "newest-first.md")
    assert live(brain) == ["Standup moved to 10:00.", "The request timeout is now 60 seconds."]
    assert str(brain.recall("request timeout")[0].time.date()) == "2026-05-02"
    assert texts(brain.recall("standup", as_of="2026-02-01"))[0] == "Standup moved to 09:30."


def test_a_replaced_decision_record_is_history_and_its_date_is_no_conflict(brain, tmp_path):
    brain.ingest(shutil.copytree(FAULTS / "adr", tmp_path / "adr"))
    current, ever = (texts(brain.recall("which queue do exports use", history=h)) for h in (False, True))
    assert "Redis streams" in current[0] and "RabbitMQ" not in str(current) and "RabbitMQ" in str(ever)
    assert not brain.conflicts()


@pytest.mark.parametrize(
    ("names", "ordered"),
    [
        (("2026-01-05.md", "2026-02-05.md"), True),
        (("2026-01-05-am.md", "2026-01-05-pm.md"), False),
        (("a.md", "2099-02-05.md"), False),
        (("a.md", "b.md"), False),
    ],
)
def test_notes_correct_one_another_only_when_their_dates_differ(brain, tmp_path, names, ordered):
    said = ["The ferry leaves at 08:00.", "The ferry now leaves at 08:40."]
    for name, text in zip(names, said, strict=True):
        brain.ingest(write(tmp_path / name, text))
    assert live(brain) == (said[1:] if ordered else said)


@pytest.mark.parametrize(
    "pair",
    [
        ("use pnpm here", "use npm here"),
        ("Never push to main.", "You can push to main."),
        ("You can push to main.", "Never push to main."),
        ("Keep answers short.", "Give long detailed answers."),
        ("Use npm.", "Don't use npm, use pnpm."),
        ("Wrap lines at 80 characters.", "Wrap lines at 120 characters."),
        ("Always run the tests before committing.", "Don't run the tests before committing."),
    ],
)
def test_a_newer_rule_replaces_the_one_that_it_contradicts(brain, pair):
    for text in pair:
        brain.remember(text, rule=True)
    assert live(brain) == [pair[1]]


@pytest.mark.parametrize(
    "pair",
    [
        ("Keep answers short.", "Give concise answers."),
        ("Keep answers short.", "Write long commit messages."),
        ("Use tabs in Makefiles.", "Use spaces in Python."),
        ("Use pnpm here.", "Use uv here."),
        ("Use pnpm here.", "Never use npm here."),
        ("Never push to main.", "You can push to feature branches."),
        ("You can push to main.", "Never force push to main."),
        ("Run the tests before committing.", "Never commit before running the tests."),
        ("Always run the tests before committing.", "Never commit without running the tests."),
        ("Always run ruff.", "Always run mypy."),
    ],
)
def test_rules_that_can_both_be_followed_both_stay(brain, pair):
    for text in pair:
        brain.remember(text, rule=True)
    assert live(brain) == sorted(pair) and not brain.conflicts()


MANY_VALUED = {
    "The {} service now supports {}.": ["Danish", "Czech", "Welsh"],
    "The {} service now works on {}.": ["Linux", "Windows", "Android"],
    "The {} team now has an office in {}.": ["Oslo", "Lyon", "Graz"],
}
SINGLE_VALUED = {
    "The {} review moved to {}.": ["09:00", "11:30", "14:15"],
    "The {} timeout is now {} seconds.": ["15", "40", "90"],
    "The {} service is now owned by {}.": ["Ida", "Omar", "Wen"],
}


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(8))
def test_in_any_order_of_arrival_only_an_outdated_single_value_is_hidden(brain, seed):
    choose = random.Random(seed)
    said, current = [], []
    for subject in choose.sample(["billing", "search", "payroll", "catalogue", "shipping"], 2):
        for form, values in (MANY_VALUED | SINGLE_VALUED).items():
            versions = [form.format(subject, value) for value in choose.sample(values, choose.randint(1, 3))]
            said += [(text, f"2026-0{month}-01") for month, text in enumerate(versions, 1)]
            current += versions if form in MANY_VALUED else versions[-1:]
    choose.shuffle(said)
    for text, time in said:
        brain.remember(text, time=time)
    assert live(brain) == sorted(current) and not brain.conflicts()


def test_a_change_that_may_leave_the_old_fact_true_only_comes_first(brain):
    said = ["Kiln firings are booked by Ida.", "Booking of kiln firings was handed over to the front desk."]
    for text in said:
        brain.remember(text)
    assert texts(brain.recall("who are kiln firings booked by?")) == said[::-1] and not brain.conflicts()
    brain.remember("Glazing moved to 15:00.")
    assert texts(brain.recall("kiln firings"))[0] == said[1]
