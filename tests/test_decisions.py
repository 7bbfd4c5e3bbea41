"""What a task hangs on: earlier decisions, commit messages, and whether the checkout still agrees."""

import pytest
from helpers import ROOT, git, texts, write
from sessions import Log, answer, cite

from cashew import Brain, View
from cashew.capture import repositories
from cashew.inject.offers import SessionContext

REPORT = "Parcels to the islands are quoted the wrong shipping price at checkout. Fix shipping_quote in rates."
WHY = "The island ferry bills by volume, so shipping_quote must price parcels by the litre and never by weight."


def asked(brain, folder, prompt, **context):
    return (
        brain.injector(View(project=str(folder)), SessionContext(folder=str(folder), **context)).prompt(prompt).text
    )


def commit(folder, file, message, text="x"):
    write(folder / file, text)
    git(folder, "add", "-A")
    git(folder, "commit", "--allow-empty", "-m", message)


def test_a_task_that_continues_earlier_work_gets_what_was_settled_with_the_latest_first(brain, checkout):
    first = Log(checkout, days_ago=30).turn(
        "Customers on the islands get the wrong shipping price for parcels. Look at shipping_quote.",
        "I would price island parcels by weight.",
    )
    first.turn(
        "No, island parcels are always priced by volume.", "Then shipping_quote prices island parcels by volume."
    ).into(brain)
    later = Log(checkout, days_ago=3).turn(
        "The shipping price for island parcels is wrong again in shipping_quote.", "It goes by volume."
    )
    later.turn(
        "Keep volume, but island parcels never cost under nine euros.",
        "shipping_quote now prices island parcels by volume, and never under nine euros.",
    ).into(brain)
    text = asked(brain, checkout, REPORT)
    assert text.index("under nine euros") < text.index("always priced by volume") and "asks for nothing now" in text
    assert later.id[:8] in text and "Look at shipping_quote" not in text
    assert not asked(brain, checkout, REPORT, has_task=True)
    assert not asked(brain, checkout, "Add a dark theme to the settings page of the admin site, with a toggle.")


def test_once_the_pass_has_read_them_only_its_decision_comes_whole_and_with_its_session(cashew, brain, checkout):
    opening = "Customers on the islands get the wrong shipping price for parcels. Look at shipping_quote."
    first = Log(checkout, days_ago=30).turn(opening, "I would price island parcels by weight.")
    first.turn("No, island parcels are always priced flat.", "Then island parcels are priced flat.").into(brain)
    later = Log(checkout, days_ago=3).turn(f"Again: {opening}", "It is a flat price.")
    later.turn("Go by the litre from now on.", "shipping_quote prices island parcels by the litre.").into(brain)
    decisions = [f"{WHY} {f'{side} parcels go on the same ferry. ' * 25}End." for side in ("Small", "Large")]
    answer(
        cashew,
        lambda prompt: {
            "lessons": [],
            "facts": [
                {"op": "decision", "text": text, "evidence": cite(prompt, "Go by the")} for text in decisions
            ],
        },
    )
    text = asked(brain, checkout, REPORT)
    assert sum(decision in text for decision in decisions) == 1 and f"session {later.id[:8]}" in text
    assert "priced flat" not in text and "…" not in text


def test_a_stock_prompt_does_not_bring_the_decisions_of_each_session_that_it_opened(cashew, brain, checkout):
    stock = "Review the last commits for breaking changes, missing impacts, bugs and regressions."
    log = Log(checkout, days_ago=3).turn(stock, "I reviewed the commits for regressions, and found one bug.")
    log.turn("Go by the litre from now on.", "The commits now have no regressions.").into(brain)
    edit = {"op": "decision", "text": WHY}
    answer(cashew, lambda prompt: {"lessons": [], "facts": [edit | {"evidence": cite(prompt, "Go by the")}]})
    assert WHY in asked(brain, checkout, REPORT) and not asked(brain, checkout, stock)


def test_an_old_order_that_settled_nothing_is_not_brought_back(brain, checkout):
    Log(checkout, days_ago=3).turn(REPORT, "I have fixed shipping_quote for the islands.").turn(
        "commit it", "Done."
    ).into(brain)
    assert not asked(brain, checkout, REPORT)


def test_a_commit_that_explains_comes_back_for_its_task_and_its_file_and_routine_ones_never(
    cashew, brain, checkout
):
    commit(
        checkout, "rates.py", f"fix: quote island parcels by volume\n\n{WHY}\n\nSigned-off-by: n <n@example.com>"
    )
    commit(checkout, "rates.py", "wip shipping_quote for parcels to the islands, wrong price at checkout", "y")
    assert cashew.json("ingest", "git", checkout)["new_nodes"] == 3
    assert cashew.json("ingest", "git", checkout)["new_nodes"] == 0
    tool = brain.injector(View(project=str(checkout)), SessionContext(folder=str(checkout))).tool(
        "cat rates.py", []
    )
    for text in (asked(brain, checkout, REPORT), tool.text):
        assert '"fix: quote island parcels by volume"' in text and WHY in text and "Signed" not in text
        assert text.count("wip") == 1 and 'Later commits to its files: "wip' in text
    assert not brain.sessions() and {memory.authority for memory in brain.memories()} == {"document"}


def test_commits_are_read_unasked_only_where_that_is_allowed(cashew, brain, checkout, configure, tmp_path):
    def due():
        with Brain.open() as fresh:
            return repositories.due(fresh.store, fresh.settings)

    assert "no git repository" in cashew("ingest", "git", tmp_path, code=1).stderr
    cashew("setup", "--yes", cwd=checkout)
    assert len(cashew.exported()) == 1 and not due()
    commit(checkout, "a.py", "Add a")
    assert due() == [str(checkout)]
    for settings in ({"commits": False}, {"exclude_projects": [str(checkout)]}):
        configure({"capture": settings})
        assert not due()
    assert "exclude_projects" in cashew("ingest", "git", checkout, code=1).stderr
    configure({})
    cashew("sources", "remove", checkout)
    assert not due()


def test_a_memory_is_marked_when_its_file_or_symbol_is_gone_and_is_not_published(cashew, brain, checkout):
    commit(checkout, "app/settings.py", "Add settings", "RETRY_LIMIT = 3\n" + "# more\n" * 20)
    fact = brain.remember(
        "The Node.js gateway reads RETRY_LIMIT from settings.py.", project=str(checkout), type="decision"
    )
    question = "Where does the gateway read its retry limit from?"
    assert fact.content in asked(brain, checkout, question) and "gone" not in asked(brain, checkout, question)
    git(checkout, "mv", "app/settings.py", "app/config.py")
    assert "settings.py is gone from this checkout" in asked(brain, checkout, question)
    commit(checkout, "b.py", "Rename")
    cashew("ingest", "git", checkout)
    text = asked(brain, checkout, question)
    assert "settings.py has been renamed to app/config.py" in text and "no longer in" not in text
    assert "/app/config.py" in [trigger.pattern for trigger in brain.store.triggers.of([fact.id])[fact.id]]
    write(checkout / "app" / "config.py", "")
    assert "RETRY_LIMIT is no longer in app/config.py" in cashew("search", question).stdout
    assert not cashew.json("team", "publish", "--dry-run", cwd=checkout)["added"]
    Log(checkout).turn("Tidy the gateway module", "Tidied.").into(brain)
    assert '"gone":["' in cashew("lessons", "learn", "--prepare-only").stdout


def test_the_answer_comes_before_earlier_askings_and_a_prompt_with_its_answer(cashew, brain, checkout):
    question, fact = (
        "why did we drop multiprocessing",
        "We moved from multiprocessing to threads, as workers deadlocked.",
    )
    for days in (60, 50, 40):
        Log(checkout, days_ago=days).turn(question, "It hung on Macs.").into(brain)
    brain.remember(fact, project=str(checkout), time="2020-01-01")
    assert cashew.found(question)[0] == fact
    assert "No recent activity" in cashew("context", "--hints", question).stdout
    text = cashew("context", "--for-model", "--hints", question, "--top-k", "2", cwd=checkout).stdout
    assert "It hung on Macs." in text and "OVERVIEW" not in text and "source" not in text


@pytest.mark.parametrize(
    "prompt", ["the grid is still not working, explain how the UI is arranged", "did we push?"]
)
def test_a_prompt_about_the_present_brings_no_history(brain, checkout, prompt):
    Log(checkout, days_ago=3).turn("arrange the UI as a grid and push", "The grid is pushed.").into(brain)
    assert not asked(brain, checkout, prompt, has_task=True)


def test_a_memory_of_the_projects_everyday_words_stays_quiet(brain, checkout):
    brain.remember("The release agent checks the release page before each release.", project=str(checkout))
    prompt = "have the release agent check the release page before release 99"
    assert asked(brain, checkout, prompt)
    log = Log(checkout, days_ago=3)
    for number in range(55):
        log.turn(f"have the release agent check the release page before release {number}")
    log.into(brain)
    assert not asked(brain, checkout, prompt, has_task=True)


def test_relevance_means_the_same_in_every_script(brain):
    rows = [line.split(" | ") for line in (ROOT / "scripts/data/languages.txt").read_text("utf-8").splitlines()]
    for fact, _, _ in rows:
        brain.remember(fact)
    for fact, question, unrelated in rows:
        assert texts(brain.leads(question, View())[0]) == [fact] and not brain.leads(unrelated, View())[0]
