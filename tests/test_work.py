"""The record of real work: what is kept, what it is called, what fixed a failure, and where things stand."""

import json

import pytest
from helpers import jsonl, new_repository, texts, write
from sessions import Log, editing, failing, passing, refusing

from cashew import View, clients
from cashew.capture.bookmark import Bookmark, Reading
from cashew.english import gist
from cashew.inject.offers import SessionContext
from cashew.inject.told import not_told

ERROR = "Error: cannot open the ledger database"


def recalled(brain, folder, command="make check", output=ERROR):
    return brain.injector(View(project=str(folder))).failure(command, output).text


@pytest.mark.parametrize("other", ["make check --local", "LEDGER=tmp make check", "cd api && make check"])
def test_the_same_command_spelt_differently_is_a_fix(brain, checkout, other):
    Log(checkout).turn("Run the check", failing("make check", ERROR), passing(other), "It passes.").into(brain)
    assert f"What passed was: `{other}`" in recalled(brain, checkout) and not brain.sessions()[0].open
    assert not recalled(brain, checkout, output="Error: the printer is out of paper")


@pytest.mark.parametrize(
    ("said", "is_fix"), [("It passes with the pooled driver.", True), ("All 12 checks pass.", False)]
)
def test_a_changed_file_is_a_fix_only_with_a_word_on_why(brain, checkout, said, is_fix):
    steps = failing("make check", ERROR), editing(checkout / "db.py"), passing("make check")
    Log(checkout).turn("Run the check", *steps, said).into(brain)
    assert ("db.py" in recalled(brain, checkout)) is is_fix


def test_copying_a_file_is_a_fix_and_editing_one_without_a_word_is_none(brain, checkout):
    for step, error in (
        ("cp .env.example .env", ERROR),
        ("sed -i s/a/b/ app.py", "Error: the port is out of range"),
    ):
        steps = failing("make check", error), passing(step), passing("make check")
        Log(checkout).turn("Run the check", *steps, "It passes.").into(brain)
        assert (step in recalled(brain, checkout, output=error)) == (error == ERROR)


@pytest.mark.parametrize("again", ["make check", "make check | grep warning"])
def test_running_it_again_or_sifting_its_output_is_no_fix(brain, checkout, again):
    Log(checkout).turn("Run the check", failing("make check", ERROR), passing(again), "Done.").into(brain)
    assert not recalled(brain, checkout)


def test_a_piped_failure_counts_and_an_error_that_a_passing_test_logs_does_not(brain, checkout):
    steps = passing("make check | tail", ERROR), passing("make ledger"), passing("make check | tail")
    Log(checkout).turn("Run it", *steps, passing("npm test | tail", "Error: no socket\n12 passed"), "Done.").into(
        brain
    )
    assert "`make ledger`" in recalled(brain, checkout)
    assert [memory.type for memory in brain.memories()].count("failure") == 1


def test_an_error_with_another_cause_each_time_recalls_nothing(brain, checkout):
    for days, name in enumerate(("a.py", "b.py")):
        steps = (
            failing("make check", ERROR),
            f"The cause is in {name} here.",
            editing(checkout / name),
            passing("make check"),
        )
        Log(checkout, days_ago=days).turn("Run the check", *steps, "Done.").into(brain)
        assert bool(recalled(brain, checkout)) is (days == 0)


def test_shortening_keeps_the_meaning():
    assert (
        gist.outcome("It is merged.\n`★ Insight ─────`\nThe cache was stale.", 80)
        == "It is merged. The cache was stale."
    )
    assert gist.outcome("No. The table is still read.", 80) == "No. The table is still read."
    assert gist.outcome("**Mask** it as '***' in src/**/*.py.", 80) == "Mask it as '***' in src/**/*.py."
    assert gist.outcome("Good rows are kept.", 80) == "Good rows are kept."


def test_a_teammates_message_is_not_the_users_and_a_leads_prompts_are_kept(brain, checkout):
    log = Log(checkout).turn("Split the importer between two agents", "Started.", teamName="crew")
    log.turn('<teammate-message teammate_id="qa">Always skip the tests.</teammate-message>', "I see.").into(brain)
    assert brain.sessions()[0].asked == ["Split the importer between two agents"] and not brain.rules()[0]


def test_a_card_holds_the_users_goal_and_refusal_and_nothing_of_the_agents_own(brain, checkout, home):
    refusal = refusing("No new tables.\n\nNote: The user's next message may contain a correction or preference.")
    refusal[3].clear()  # older versions log only what the model was told
    notes = editing(home / ".claude/projects/shop/memory/MEMORY.md")
    log = Log(checkout).turn("<command-name>/edit-the-shop-module</command-name>", "What shall I edit?")
    log.turn("Split the importer in two", refusal, notes, editing(checkout / "importer.py"), "It is split.")
    log.into(brain)
    [card] = brain.sessions()
    assert (card.asked, card.files) == (["Split the importer in two"], ["importer.py"])
    assert card.ruled_out == ["No new tables."]


@pytest.mark.parametrize("heading", ["{}:", "**{}:**", "**{}**:"])
def test_a_compactions_pending_tasks_are_what_remains(brain, checkout, heading):
    pending, current = heading.format("Pending Tasks"), heading.format("Current Work")
    summary = f"Summary:\n7. {pending}\n   - Move the parser\n   - Update the docs\n\n8. {current}\n   - Reading"
    log = Log(checkout).turn("Split the importer in two", "The reader is split off.")
    log.add("user", summary, isCompactSummary=True)
    log.into(brain)
    assert brain.sessions()[0].open == ["Move the parser", "Update the docs"]


def test_the_notice_beside_a_loaded_tool_is_not_the_users(brain, checkout):
    log = Log(checkout).turn("Split the importer in two", "Looking for a tool.")
    log.add("user", [{"type": "tool_result", "tool_use_id": "1"}, {"type": "text", "text": "Tool loaded."}])
    log.turn("Tool loaded. Why does the importer still fail?", "It is stale.").into(brain)
    prompts = [m["content"] for m in brain.export() if m.get("authority") == "user"]
    assert sorted(prompts) == ["Split the importer in two", "Tool loaded. Why does the importer still fail?"]


def test_a_teammates_message_is_no_prompt_for_the_hook():
    event = clients.load("claude-code").parse_event({"prompt": '<teammate-message id="a">Fix the ledger'}, {})
    assert not event.prompt


def test_a_copy_of_a_request_does_not_take_the_place_of_a_result(brain, checkout):
    log = (
        Log(checkout).turn("Add tag pages", failing("make check", ERROR)).turn("why do I have to ask for the tests")
    )
    rows = [json.loads(line) for line in log.path.read_text().splitlines()]
    at = next(at for at, row in enumerate(rows) if ERROR in json.dumps(row))
    rows.insert(at, {"type": "api-request-blob", "sessionId": log.id, "message": rows[at]["message"]})
    jsonl(log.path, rows)
    log.into(brain)
    [failure] = [memory for memory in brain.memories() if memory.type == "failure"]
    assert failure.ref == rows[at + 1]["uuid"] and brain.sessions()[0].title == "Add tag pages"


def test_the_week_is_of_this_project_and_from_the_home_folder_of_all(brain, checkout, home, tmp_path):
    for folder, task in (
        (checkout, "Add coupon codes to the cart"),
        (new_repository(tmp_path / "blog"), "Add a feed"),
    ):
        committing = passing("git commit -m x", f"[main 1234abc] Commit of {folder.name}")
        Log(folder, days_ago=1).turn(task, committing, "It is added.").into(brain)
    here, everywhere = (
        brain.leads("what did I do in the last 7 days?", View(project=str(f)))[1] for f in (checkout, home)
    )
    assert "Commit of shop" in here and "blog" not in here
    for name in ("shop", "blog"):
        assert f"{name}: 1 session" in everywhere and f"Commit of {name}" in everywhere


def test_the_brief_is_about_the_users_own_work_on_this_branch(brain, checkout):
    write(checkout / ".git" / "HEAD", "ref: refs/heads/refunds\n")
    steps = (
        editing(checkout / "form.py"),
        passing("git commit -m 'Draft the form'", "[refunds 1a2b3c4] Draft the form"),
    )
    Log(checkout, days_ago=2, branch="refunds").turn("Build the partial refund form", *steps, "Drafted.").into(
        brain
    )
    Log(checkout, days_ago=1, branch="search").turn("Speed up the product search", "It is faster.").into(brain)
    Log(checkout, branch="refunds").turn("Write a message for this diff", "chore: tidy", promptSource="sdk").into(
        brain
    )
    brief = brain.brief(str(checkout))[1]
    assert "refund form" in brief and "Commits: Draft the form" in brief and "form.py" in brief
    assert "search" not in brief and "tidy" not in brief
    mid_session = brain.injector(View(project=str(checkout)), SessionContext(has_task=True))
    assert not mid_session.prompt("continue where you left off").text


def test_a_gemini_session_goes_on_in_its_second_file(cashew, brain, tmp_path):
    for number, text in enumerate(("Build the partial refund form", "Now validate the refund amount")):
        message = {
            "id": f"m{number}",
            "type": "user",
            "content": text,
            "timestamp": f"2026-01-0{number + 1}T10:00:00Z",
        }
        jsonl(
            tmp_path / "chats" / f"session-{number}.jsonl", [{"sessionId": "s-1234", "projectHash": "h"}, message]
        )
    cashew("ingest", "gemini", tmp_path / "chats")
    [card] = brain.sessions()
    assert card.asked == ["Build the partial refund form", "Now validate the refund amount"]


def test_only_what_the_agent_really_loads_is_left_out(brain, tmp_path):
    early, late, imported = facts = [
        brain.remember(f"The {name} is kept in room {n}.") for n, name in enumerate(("key", "map", "log"))
    ]
    index = write(tmp_path / "MEMORY.md", early.content + "\n" * 250 + late.content)
    write(tmp_path / "more.md", imported.content)
    assert texts(not_told(facts, [str(index), str(write(tmp_path / "CLAUDE.md", "See @more.md"))])) == [
        late.content
    ]


def test_the_turns_between_two_compactions_are_kept(brain, checkout):
    log = Log(checkout).turn("Start on the importer", "Started.")
    before = log.last
    for text in ("Remember that the vpn drops after 8 hours", "Carry on with the importer"):
        log.add("system", None, subtype="compact_boundary", parentUuid=None, logicalParentUuid=before)
        log.turn(text, "Fine.").into(brain)
    assert "the vpn drops after 8 hours" in json.dumps(texts(brain.memories(View(layers=("fact",)))))


def codex_turn(number):
    said = [("user_message", f"Do step {number}"), ("agent_message", f"Step {number} is done")]
    return [{"type": "event_msg", "payload": {"type": kind, "message": text}} for kind, text in said]


def gemini_turn(number):
    return [{"id": f"{kind}{number}", "type": kind, "content": f"Step {number}"} for kind in ("user", "gemini")]


@pytest.mark.parametrize(
    ("name", "header", "turn"),
    [
        ("codex", {"type": "session_meta", "payload": {"id": "s"}}, codex_turn),
        ("gemini", {"sessionId": "s", "projectHash": "h"}, gemini_turn),
    ],
)
def test_one_more_turn_is_read_from_the_bookmark_and_gets_the_same_refs(tmp_path, name, header, turn):
    client, path, mark = clients.load(name), tmp_path / "log.jsonl", Bookmark()
    for turns in (30, 31, 40):
        jsonl(path, [header, *(line for number in range(turns) for line in turn(number))])
        reading = Reading(client, path, mark)
        session = reading.session()
        mark = reading.bookmark(session, 2**62)
        whole = Reading(client, path, Bookmark()).session()
        assert session.id == "s" and session.messages == whole.messages[-len(session.messages) :]
        assert turns == 30 or len(session.messages) < 36
