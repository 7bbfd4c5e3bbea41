"""What is recorded of a session."""

import random
import shutil

import pytest
from helpers import SECRET, repository, texts, tuned, wait_until
from sessions import Log, delegating, editing, failing, passing

from cashew import Brain, View
from cashew.capture import bookmark
from cashew.clients import claude_code
from cashew.records import EVERYTHING

EPISODES = View(layers=("episode",))
ERROR = (
    "Traceback (most recent call last):\n  File \"app.py\", line 3\nModuleNotFoundError: No module named 'yamlet'"
)


@pytest.fixture
def shop(tmp_path):
    return repository(tmp_path / "work" / "shop")


def episodes(brain):
    return sorted((m.type, m.content) for m in brain.memories(EPISODES, limit=-1))


def worked(shop):
    return Log(shop, branch="thumbnails").turn(
        "The thumbnails are blurry, please sharpen them",
        "Let me check the tests.",
        failing("pytest", f"NOISE-LINE\ntoken {SECRET}\n{ERROR}"),
        passing("ls"),
        passing("cat > notes.txt <<EOF\nHEREDOC-BODY\nEOF"),
        editing(shop / "src" / "resize.py"),
        passing(f"pip install yamlet --key {SECRET}", "OUTPUT-BODY"),
        passing("pytest 2>&1 | tail -3"),
        delegating("The resizer is only called from the upload view."),
        "They were scaled twice. Each is now resized once with Lanczos.",
    )


def test_the_work_is_kept_briefly_and_importing_adds_nothing(cashew, brain, shop):
    log = worked(shop).stop(cashew)
    kept = dict(episodes(brain))
    assert ("change", "Changed notes.txt") in episodes(brain) and kept["change"] == "Changed src/resize.py"
    assert "upload view" in kept["report"]
    assert kept["failure"] == "`pytest` failed:\nModuleNotFoundError: No module named 'yamlet'"
    assert "running `pip install yamlet --key [REDACTED]`; changing notes.txt, src/resize.py" in kept["fix"]
    assert kept["commentary"] == "Let me check the tests." and "`ls`" not in kept["fix"]
    assert not any(word in str(list(brain.export())) for word in ("-BODY", "NOISE-LINE", SECRET))
    assert cashew.json("ingest", log.path.parent)["new_nodes"] == 0
    copy = shutil.copytree(log.path.parent, shop.parent / "copy")
    assert cashew.json("ingest", copy)["new_nodes"] == 0
    [card] = cashew.json("sessions", "list")["sessions"]
    assert (card["id"], card["agent"], card["branch"]) == (log.id, "claude-code", "thumbnails")
    assert card["title"] == "The thumbnails are blurry, please sharpen them" and "scaled twice" in card["outcome"]
    [commentary] = [hit for hit in brain.recall("let me check the tests") if hit.type == "commentary"]
    assert not brain.show(commentary.id).neighbours and not len(brain.store.vectors.of([commentary.num])[0])
    assert brain.stats()["unembedded"] == 0 and brain.check() == ([], [])


@pytest.mark.parametrize("seed", range(3))
def test_capturing_turn_by_turn_gives_what_one_import_gives(cashew, brain, shop, tmp_path, configure, seed):
    from cashew.capture import queue
    from cashew.daemon import worker

    choose, log, prompts = random.Random(seed), Log(shop), []
    steps = [failing("make", "error: no rule for zeta"), passing("make"), editing(shop / "a.c"), "One moment."]
    for number in range(18):
        if prompts and choose.random() < 0.15:
            log.last = choose.choice(prompts)  # the user goes back
            prompts = prompts[: prompts.index(log.last)]
        prompts.append(log.last)
        private = "<private>hush</private>" if choose.random() < 0.15 else ""
        log.turn(f"Look at part {number} {private}", *choose.choices(steps, k=3), f"Part {number} is fine.")
        prompts = list(filter(None, prompts))
        queue.put(brain.env, {}, transcript=str(log.path), folder=str(shop), last_answer="")
        assert not worker.drain(brain.env).failures
    with Brain.open(tmp_path / "imported.db") as imported:
        imported.ingest(log.path)
        assert episodes(imported) == episodes(brain)


def test_only_the_end_of_a_long_transcript_is_read_again(shop):
    log = Log(shop)
    for number in range(30):
        log.turn(f"Step {number}", passing("cat big", "x" * 200_000), "Done.")
    start = bookmark.Bookmark()
    reading = bookmark.Reading(claude_code, log.path, start)
    saved = str(reading.bookmark(reading.session(), 10**9))
    log.turn("Step 30", "Done.")
    again = bookmark.Reading(claude_code, log.path, bookmark.load(saved, log.path)).session()
    assert [m.text for m in again.messages if m.is_prompt] == [f"Step {number}" for number in range(26, 31)]
    log.path.write_text(log.path.read_text()[1000:])
    assert bookmark.load(saved, log.path) == start


def test_an_answer_that_reaches_the_transcript_late_is_stored_once(cashew, brain, shop):
    log, answer = Log(shop).turn("Which port does the gateway listen on?"), "The gateway listens on port 8443."
    log.stop(cashew, last_assistant_message=answer)
    ref = log.add("assistant", answer)
    assert cashew.json("ingest", log.path)["new_nodes"] == 0
    assert [m.ref for m in brain.memories(EPISODES) if m.content == answer] == [ref]


def test_our_own_text_and_its_echo_stay_out(brain, shop):
    log = Log(shop).turn("Why are rows missing?")
    log.shown(
        "<cashew-memory>\n- The importer drops rows without a postcode. (relevance 0.91, id abc)\n</cashew-memory>"
    )
    log.add("assistant", "The importer drops any rows without a postcode. I have added a warning for them.")
    log.into(brain)
    assert sorted(texts(brain.memories())) == ["I have added a warning for them.", "Why are rows missing?"]


def test_the_work_after_a_private_span_and_in_an_excluded_project_is_not_kept(cashew, brain, configure, shop):
    Log(shop).turn("<private>my salary</private> Fix it", editing(shop / "salary.py"), "Done.").into(brain)
    assert texts(brain.memories()) == ["Fix it"]
    configure({"capture": {"exclude_projects": [str(shop)]}})
    assert "excluded project" in cashew("ingest", worked(shop).path).stderr
    assert texts(brain.memories()) == ["Fix it"]


def test_episodes_can_be_switched_off(cashew, brain, configure, shop):
    worked(shop).into(brain)
    configure({"capture": {"episodes": False}})
    log = Log(shop).turn("We decided to store money as integer cents.", "Understood.").stop(cashew)
    assert [m.layer for m in brain.memories(limit=-1) if "cents" in m.content] == ["fact"]
    assert "blurry" not in log.hook("prompt", prompt="where did I leave off") + log.hook("session-start")


def test_retention_deletes_old_episodes_and_keeps_their_facts(brain, shop):
    old = Log(shop, days_ago=40).turn("We decided to store money as integer cents.", "Understood.").into(brain)
    new = worked(shop).into(brain)
    with Brain.open(settings=tuned(capture__retention="30d")) as bounded:
        assert bounded.sleep().nodes_erased == 2
        assert bounded.ingest(old.path).added == []
    assert [card.id for card in brain.sessions()] == [new.id] and brain.check() == ([], [])
    assert [m.layer for m in brain.memories(EVERYTHING, limit=-1) if "cents" in m.content] == ["fact"]


@pytest.mark.slow
@pytest.mark.parametrize("finisher", ["embed", "sleep", "daemon"])
def test_deferred_vectors_follow(cashew, brain, shop, tmp_path, request, finisher):
    worked(shop)
    Log(shop, days_ago=2).turn("Remember that standup is at 09:15.")
    Log(shop, days_ago=1).turn("Remember that standup moved to 10:00.")
    cashew("ingest", shop.parent / "logs", "--defer", env={"HF_HUB_CACHE": str(tmp_path / "no-model")})
    assert not (tmp_path / "no-model").exists() and "Lanczos" in cashew.found("Lanczos")[0]
    assert cashew.json("stats")["unembedded"] == 8 and "0 embedded so far" in cashew("doctor").stdout
    request.getfixturevalue("daemon") if finisher == "daemon" else cashew(finisher)
    wait_until(lambda: not brain.store.db.meta("vectors_due"))
    assert brain.stats()["unembedded"] == 0 and "blurry" in str(brain.recall("fuzzy preview images", 3))
    assert [m.content.lower() for m in brain.memories(View(layers=("fact",)))] == ["standup moved to 10:00."]


def test_sessions_are_filtered_shown_forgotten_and_restored(cashew, brain, shop, tmp_path):
    new = worked(shop).into(brain)
    old = Log(shop, days_ago=20).turn("We decided to store money as integer cents.", "Noted.").into(brain)
    other = Log(repository(tmp_path / "work" / "blog"), days_ago=1).turn("Add a feed to the blog").into(brain)

    def listed(*flags, **options):
        return [card["id"] for card in cashew.json("sessions", *flags, **options)["sessions"]]

    assert listed() == [new.id, other.id, old.id] and listed("--limit", 1, "list") == [new.id]
    assert listed("--project", shop) == [new.id, old.id] and listed("list", "--since", "7d") == [new.id, other.id]
    assert listed("--agent", "codex") == [] and listed("--file", "size.py") == []
    assert listed("--file", shop / "src" / "resize.py") == listed("--file", "resize.py") == [new.id]
    assert "Changed for: The thumbnails are blurry" in cashew("sessions", "--file", "src/resize.py").stdout
    shown = cashew("sessions", "show", new.id[:8]).stdout
    assert f"claude --resume {new.id}" in shown and "Let me check" not in shown
    assert "Let me check" in cashew("sessions", "show", new.id, "--full").stdout
    assert "No session has" in cashew("sessions", "show", "nothing", code=1).stderr
    cashew("sessions", "forget", old.id)
    cashew("ingest", old.path)
    assert old.id not in listed() and not any("cents" in text for text in texts(brain.memories(limit=-1)))
    assert cashew.json("sessions", "restore", old.id)["restored"] == 3 and old.id in listed()
    cashew("sessions", "forget", new.id, "--purge")
    cashew("ingest", new.path)
    brain.close()
    assert b"Lanczos" not in brain.path.read_bytes() and new.id not in listed()


def test_a_card_shows_nothing_private(cashew, brain, shop):
    log = (
        Log(shop)
        .turn("Draft the letter about my divorce", "Drafted.")
        .turn("Sort the invoices by date")
        .into(brain)
    )
    brain.retag(brain.recall("divorce letter")[0].id, ["vault:private"])
    assert brain.sessions(View(exclude_tags=("vault:private",)))[0].title == "Sort the invoices by date"
    assert "divorce" not in brain.brief(str(shop))[1] and log.id[:8] in brain.brief(str(shop))[1]
