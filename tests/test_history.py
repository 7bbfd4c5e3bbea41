"""How episodes come back: in the brief, on a question about the past, and when an error returns."""

import pytest
from helpers import repository
from sessions import Log, editing, failing, passing

from cashew import View
from cashew.text import failures

SAME = [
    (
        "Error: ENOENT: no such file or directory, open '/tmp/build-8f3a/x.json'",
        "Error: ENOENT: no such file or directory, open '/tmp/build-11c0/x.json'",
    ),
    (
        "src/a.ts(12,5): error TS2345: Argument of type 'string' is wrong",
        "why? src/a.ts(80,9): error TS2345: Argument of type 'string' is wrong",
    ),
    (
        'psql: FATAL:  role "shop" does not exist (pid 4411)',
        '2026-01-02 10:11:12 FATAL:  role "shop" does not exist (pid 9)',
    ),
    (
        "RuntimeError: job 3f2a9c1e-0b1c-4d2e-8f00-aabbccddeeff lost its lock at /home/a/app/lock.py:88",
        "RuntimeError: job aaaaaaaa-0b1c-4d2e-8f00-aabbccddeeff lost its lock at /srv/app/lock.py:91",
    ),
    ("sh: 1: protoc: not found", "sh: 7: protoc: not found"),
]
OTHER = [
    ("ModuleNotFoundError: No module named 'yamlet'", "ModuleNotFoundError: No module named 'requests'"),
    ("Error: request failed with status 404", "Error: request failed with status 503"),
    ("error TS2345: Argument is wrong here", "error TS2322: Argument is wrong here"),
    ("sh: 1: protoc: not found\nmake: *** [all] Error 127", "sh: 1: cmake: not found\nmake: *** [all] Error 127"),
    (
        "FAILED test_a.py::test_tax - AssertionError: assert 3 == 4",
        "FAILED test_b.py::test_pay - AssertionError: assert 5 == 6",
    ),
]


@pytest.fixture
def shop(tmp_path):
    return repository(tmp_path / "work" / "shop")


@pytest.fixture
def past(brain, shop, tmp_path):
    Log(shop, days_ago=9).turn(
        "The product thumbnails are blurry on the listing page",
        editing(shop / "resize.py"),
        "They were scaled twice. Each thumbnail is now resized once with Lanczos.",
    ).turn("dont touch the tests, just fix the type error", "Fixed the type error.").into(brain)
    Log(shop, days_ago=2, branch="coupons").turn(
        "Add coupon codes to the checkout",
        failing("npm test", "TypeError: total.toFixed is not a function"),
        "Coupons are stored. The expiry check is still missing.",
    ).into(brain)
    Log(repository(tmp_path / "work" / "blog"), days_ago=1).turn("Add a feed to the blog", "Added.").into(brain)


def asked(brain, shop, prompt):
    return brain.leads(prompt, View(project=str(shop)))[1]


def test_the_brief_says_where_the_last_session_stopped(past, shop, daemon):
    brief = Log(shop).hook("session-start", source="startup")
    for part in ("coupon codes", "branch coupons", "expiry check is still missing", "`npm test`, failed"):
        assert part in brief
    assert "blog" not in brief and "thumbnail" not in brief and "asks for nothing now" in brief
    assert Log(shop).hook("session-start", source="resume") == ""


def test_after_a_compaction_it_restores_this_sessions_thread(past, cashew, shop, daemon):
    log = Log(shop).turn("Move the invoices to the new ledger", editing(shop / "ledger.py"), "Half are moved.")
    brief = log.stop(cashew, "PreCompact").hook("session-start", source="compact")
    assert "new ledger" in brief and "ledger.py" in brief and "coupon" not in brief


def test_questions_about_the_past_get_it_and_requests_do_not(past, brain, shop):
    for prompt in ("where did i leave off", "where was I", "catch me up", "ok I'm back, what's the status?"):
        assert "coupon codes" in asked(brain, shop, prompt) and "blog" not in asked(brain, shop, prompt)
    assert "blurry" in (text := asked(brain, shop, "what did we do 9 days ago")) and "coupon" not in text
    for prompt in ("how did we fix the blurry thumbnails", "why were the product images fuzzy?"):
        assert "Lanczos" in asked(brain, shop, prompt) and "resize.py" in asked(brain, shop, prompt)
    for prompt in ("update the tests", "make the thumbnails sharper", "what did we do 5 days ago", "continue"):
        assert asked(brain, shop, prompt) == ""
    assert asked(brain, shop, "how did we set up the kubernetes ingress") == ""


@pytest.mark.parametrize(("then", "now"), SAME + OTHER)
def test_the_same_error_gets_its_fix_and_another_gets_nothing(brain, shop, then, now):
    Log(shop, days_ago=30).turn("Build it", failing("make", then), passing("bin/mend --all"), passing("make")).into(
        brain
    )
    injector = brain.injector(View(project=str(shop)))
    for found in (
        injector.failure("make all", f"Exit code 2\n{now}"),
        injector.prompt(f"again:\n{now}", None, None),
    ):
        assert ("bin/mend --all" in found.text) == ((then, now) in SAME)


def test_the_tool_failure_hook_tells_once_and_only_in_the_project(brain, shop, tmp_path, daemon):
    error = "Exit code 1\nError: listen EADDRINUSE: address already in use :::3000"
    Log(shop).turn("Start it", failing("npm start", error), passing("pkill -f vite"), passing("npm start")).into(
        brain
    )
    event, log = {"tool_name": "Bash", "tool_input": {"command": "npm run dev"}, "error": error}, Log(shop)
    assert log.hook("tool-failure", is_interrupt=True, **event) == ""
    assert "pkill -f vite" in log.hook("tool-failure", **event) and log.hook("tool-failure", **event) == ""
    assert Log(repository(tmp_path / "work" / "blog")).hook("tool-failure", **event) == ""


def test_an_error_that_was_pasted_before_gets_the_answer_that_it_got(brain, shop):
    error = "sqlalchemy.exc.TimeoutError: QueuePool limit of size {} reached, connection timed out"
    Log(shop, days_ago=30).turn(f"help\n{error.format(5)}", "The worker never closed its sessions.").into(brain)
    assert "never closed its sessions" in asked(brain, shop, f"this again? {error.format(20)}")


def test_the_essence_of_a_long_output_is_its_cause():
    output = (
        "compiling\n" * 5000 + "Traceback (most recent call last):\nKeyError: 'a'\nValueError: bad port\n1 failed"
    )
    assert failures.essence(output) == ["ValueError: bad port", "KeyError: 'a'"]
