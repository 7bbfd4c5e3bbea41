"""Cashew's plugin inside the real OpenCode. Only the model is scripted, by the server of real_claude.py."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pexpect
import pytest
import real_claude
from helpers import new_repository, write
from real_claude import INHERITED, PATIENCE, RealClaude, Run, _isolated, tool

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("understood")]
PROGRAM = Path(sys.prefix, "claude/node_modules/.bin/opencode")
CLIENT_ENV = {
    "ANTHROPIC_API_KEY": "dummy",
    "OPENCODE_DISABLE_MODELS_FETCH": "1",
    "OPENCODE_DISABLE_AUTOUPDATE": "1",
    "npm_config_offline": "true",
    "LANG": "C.UTF-8",
    "TERM": "xterm-256color",
}
SETTINGS = {
    "model": "anthropic/claude-sonnet-4-5",
    "provider": {"anthropic": {"options": {"baseURL": "{env:ANTHROPIC_BASE_URL}/v1"}}},
}
BILLING = "We decided to use Postgres for the billing database, because finance needs joins."
STATUS = "We decided to host the status page on Netlify, because it must outlive our servers."
RULE = "Always sign your commits."


def prepare(folder, replies, *arguments):
    write(folder / "replies.json", json.dumps(replies))
    env = (
        {name: os.environ[name] for name in INHERITED if name in os.environ} | CLIENT_ENV | {"TMPDIR": str(folder)}
    )
    return Run(folder, ""), _isolated(sys.executable, real_claude.__file__, folder, PROGRAM, *arguments), env


@pytest.fixture
def folder(cashew, home, tmp_path):
    """A repository, with the plugin installed."""
    real_claude.require_client()
    if not PROGRAM.exists():
        stop = pytest.fail if os.environ.get("CASHEW_TEST_REQUIRE_CLIENTS") else pytest.skip
        stop(f"OpenCode is not at {PROGRAM}. Run scripts/test.")
    write(home / ".config/opencode/opencode.json", json.dumps(SETTINGS))
    cashew("install", "opencode")
    return new_repository(tmp_path / "api")


def test_decisions_pass_between_opencode_and_claude_code(cashew, daemon, folder, home, tmp_path):
    claude = RealClaude(tmp_path / "claude")
    cashew("install", "claude-code")

    _, command, env = prepare(tmp_path / "typed", ["Understood."], "--prompt", BILLING)
    with pexpect.spawn(
        command[0], command[1:], cwd=folder, env=env, dimensions=(50, 160), timeout=PATIENCE
    ) as screen:
        screen.expect_exact("Understood")
        time.sleep(1)  # for the turn to end
        screen.sendcontrol("d")
        screen.expect(pexpect.EOF)
    cashew("capture")
    assert BILLING in claude.run("Which database does billing use?", "Let me see.", cwd=folder).seen

    with claude.terminal("Understood.", cwd=folder) as terminal:
        terminal.type(STATUS)
        terminal.wait_for("Understood.")
    cashew("capture")
    cashew("memory", "add", "--rule", RULE, cwd=folder)
    replies = [tool("task", description="Look", prompt="Look around", subagent_type="general"), "Tidy.", "There."]
    run, command, env = prepare(tmp_path / "run", replies, "run", "Where is the status page hosted?")
    subprocess.run(command, cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True, check=True)
    first, subagents, _ = map(json.dumps, run.turns())
    assert STATUS in first and RULE in first and RULE in subagents
    assert any(offered["name"].startswith("cashew_") for offered in run.turns()[0]["tools"])

    cashew("capture")
    said = [memory["content"] for memory in cashew.exported()]
    assert "Where is the status page hosted?" in said and "Tidy." in said and "Look around" not in said
    imported = cashew.json("ingest", "opencode", home / ".local/share/opencode/opencode.db")
    assert (imported["new_nodes"], imported["skipped"]) == (0, [])
    log = home / ".cashew/logs/hook.log"
    assert not log.exists() or not log.read_text()


def test_a_files_note_comes_with_its_text_and_a_push_is_stopped(cashew, daemon, folder, tmp_path):
    schema = write(folder / "schema.sql", "old")
    cashew("remember", "Add a migration for each change.", "--on-file", "*.sql", "--project", folder)
    cashew("remember", "Never push to main.", "--rule", "--on-command", "git push *main*", "--stop")
    push = tool("bash", command="touch pushed && git push origin HEAD:main", description="Push")
    replies = [tool("read", filePath=str(schema)), push, "Stopped."]
    run, command, env = prepare(tmp_path / "run", replies, "run", "Ship it.")
    subprocess.run(command, cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True, check=True)
    first, after_read, after_push = map(json.dumps, run.turns())
    assert "Add a migration" not in first and "Add a migration" in after_read
    assert "has a rule against this" in after_push and not (folder / "pushed").exists()
