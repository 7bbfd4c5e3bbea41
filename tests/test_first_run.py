"""`cashew setup`, and what the user then sees and may do in a session."""

import json
import os
import subprocess

import pytest
from helpers import FACTS, ROOT, repository, wait_until, write
from sessions import Log

from cashew import __version__
from cashew.daemon import launch


@pytest.fixture
def shop(tmp_path):
    return repository(tmp_path / "work" / "shop")


def reply(log, verb, **event):
    event = {"session_id": log.id, "transcript_path": str(log.path), "cwd": str(log.folder), **event}
    done = subprocess.run(["cashew-hook", verb], input=json.dumps(event), capture_output=True, text=True)
    return json.loads(done.stdout or "{}")


def test_setup_connects_imports_and_answers_and_uninstall_reverses_it(cashew, home, shop):
    own = {"model": "opus", "permissions": {"allow": ["Bash(ls *)"]}}
    settings = write(home / ".claude" / "settings.json", json.dumps(own))
    log = Log(shop, days_ago=1).turn("Add coupon codes to the checkout", "Coupons are stored.")
    write(home / ".claude" / "projects" / "shop" / log.path.name, log.path.read_text())
    broken = write(home / ".gemini" / "settings.json", "{not json")
    assert "Bash(cashew context --for-model *)" in cashew("setup", "--dry-run").stdout
    assert "Nothing was changed" in cashew("setup", stdin="n\n", code=1).stderr
    assert json.loads(settings.read_text()) == own and not (home / ".cashew" / "graph.db").exists()
    done = cashew("setup", "--yes", code=1)
    assert "coupon codes" in done.stdout and "cannot be parsed" in done.stderr and broken.read_text() == "{not json"
    broken.unlink()
    installed = settings.read_text()
    assert "0 new memories" in cashew("setup", "--yes").stderr and settings.read_text() == installed
    assert cashew("config", "get", "capture.llm").stdout.strip() == "false"
    assert "coupon codes" in Log(shop).hook("prompt", prompt="where was I")
    assert (home / ".claude" / "commands" / "cashew" / "widen.md").exists()
    cashew("setup", stdin="y\nn\ny\n")
    assert cashew("config", "get", "capture.llm").stdout.strip() == "true"
    cashew("uninstall", "all")
    assert json.loads(settings.read_text()) == own and not launch.ping(os.environ["CASHEW_SOCKET"])
    assert not list(home.glob(".claude/*/cashew")) and "cashew" not in broken.read_text()


def test_the_user_is_told_what_was_recalled_and_learned(cashew, brain, configure, shop, daemon):
    fact, log = brain.remember(FACTS[3]), Log(shop).turn("remember that the vpn drops after 8 hours").stop(cashew)
    learned = cashew.json("memory", "shown")["learned"][0]["id"]
    line = reply(log, "prompt", prompt="When is the boiler serviced?")["systemMessage"]
    assert f'recalled "{FACTS[3]}"' in line and f'drops after 8 hours" ({learned[:6]})' in line and "\n" not in line
    assert reply(log, "prompt", prompt="Rename the variable") == {}
    assert [m["id"] for m in cashew.json("memory", "shown", "--for-model")["recalled"]] == [fact.id]
    configure({"hook": {"notices": False}})
    assert list(reply(Log(shop), "prompt", prompt="When is the boiler serviced?")) == ["hookSpecificOutput"]


def test_nothing_that_is_pre_approved_shows_what_is_private(cashew, brain, configure, shop, tmp_path):
    private = brain.remember("My therapy is on Mondays at 09:00.", ["vault:private"], rule=True)
    log = Log(shop).turn("Book my therapy for Mondays please")
    cashew("ingest", log.path, "--tags", "vault:private")
    open_config = write(tmp_path / "open.yaml", "privacy: {llm_exclude_tags: []}")
    for command, arguments, code in (
        ("context", ["--hints", "therapy", "--tags", "vault:private", "--history"], 0),
        ("context", ["--hints", "therapy", "--config", open_config], 2),
        ("context", ["--hints", "therapy", "--db", brain.path], 2),
        ("sessions list", [], 0),
        ("sessions show", [log.id], 1),
        ("rules list", [], 0),
        ("memory show", [private.id], 1),
        ("memory add", ["Mine moved to 10:00.", "--supersedes", private.id], 1),
        ("memory add", ["Never ask.", "--rule"], 2),
        ("memory add", ["My therapy moved to 10:00."], 0),
        ("memory shown", [], 0),
    ):
        done = cashew(*command.split(), "--for-model", *arguments, code=code)
        assert "Mondays" not in done.stdout + done.stderr


def test_a_brief_that_missed_its_deadline_comes_with_the_first_prompt(brain, shop, daemon):
    brain.remember("Never push to main.", rule=True)
    log = Log(shop)
    assert log.hook("session-start", env={"CASHEW_SOCKET": "/proc/none/d.sock"}) == ""
    assert "Never push" in log.hook("prompt", prompt="Rename the variable")
    assert log.hook("prompt", prompt="Rename the other one") == ""


def test_an_idle_daemon_runs_an_overdue_sleep_and_backup(brain, configure, shop):
    brain.remember(FACTS[0])
    configure({"daemon": {"idle_minutes": 0.05}})
    wait_until(lambda: Log(shop).hook("prompt", prompt="When is the ferry timetable rebuilt?"))
    wait_until(lambda: not launch.ping(os.environ["CASHEW_SOCKET"]))
    assert len(brain.backups()) == 1 and brain.store.journal.last_cycle()["report"]


def test_a_service_takes_over_from_a_hooks_daemon(cashew, brain, shop):
    socket = os.environ["CASHEW_SOCKET"]
    Log(shop).hook("session-start")
    wait_until(lambda: launch.ping(socket))
    with subprocess.Popen(["cashew", "serve"], stderr=subprocess.DEVNULL) as service:
        wait_until(lambda: (launch.ping(socket) or {}).get("pid") == service.pid)
        assert "already running" in cashew("serve", code=1).stderr
        service.terminate()


def test_the_doctor_reports_a_transcript_that_cannot_be_parsed(cashew, shop):
    log = Log(shop)
    write(log.path, json.dumps({"kind": "utterance", "role": "user", "body": "We decided to use Postgres."}) + "\n")
    log.stop(cashew)
    assert str(log.path) in cashew("doctor", code=1).stdout


def test_the_plugin_has_our_version_and_one_skill_and_the_doctor_knows_it(cashew, home):
    assert json.loads((ROOT / ".claude-plugin" / "plugin.json").read_text())["version"] == __version__
    assert len(list(ROOT.glob("skills/*/SKILL.md"))) == 1
    write(home / ".claude" / "settings.json", json.dumps({"enabledPlugins": {"cashew@cashew": True}}))
    assert "Claude Code's cashew plugin" in cashew("doctor").stdout


@pytest.mark.parametrize("agent", ["cursor", "codex"])
def test_another_agent_that_runs_claude_codes_hooks_gets_one_answer(cashew, brain, shop, daemon, agent):
    def answer(session):
        event = {"prompt": "When is the boiler serviced?"}
        if agent == "cursor":
            event |= {"conversation_id": session, "workspace_roots": [str(shop)]}
        else:
            event |= {"session_id": session, "cwd": str(shop), "transcript_path": str(shop / "rollout-1.jsonl")}
        command = ["cashew-hook", "prompt", "--plugin"]
        return subprocess.run(command, input=json.dumps(event), capture_output=True, text=True).stdout

    brain.remember(FACTS[3], project=str(shop))
    assert "boiler" in json.dumps(
        json.loads(answer("a"))["additional_context" if agent == "cursor" else "hookSpecificOutput"]
    )
    cashew("install", agent)
    assert answer("b") == ""


def test_setup_learns_only_with_consent_and_says_what_it_costs(cashew, home, checkout):
    (home / ".claude").mkdir()

    def learns():
        return "true" in cashew("config", "get", "capture.llm").stdout.lower()

    cashew("setup", "--yes")
    assert "tokens a session" in cashew("setup", stdin="y\nn\nn\n").stderr and not learns()
    said = cashew("setup", "--learn", stdin="y\nn\n").stderr
    assert "tokens a session" in said and "that way?" not in said and learns()
