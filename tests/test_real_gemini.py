"""Cashew inside the real Gemini CLI. Only the model is scripted."""

import pytest
from helpers import git, new_repository
from real_claude import RealClaude
from real_gemini import RealGemini

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("understood")]


def test_decisions_pass_between_gemini_and_claude_code(cashew, daemon, home, tmp_path):
    (folder := tmp_path / "api").mkdir()
    git(folder, "init")
    gemini, claude = RealGemini(tmp_path, folder), RealClaude(tmp_path / "claude")
    cashew("install", "gemini")
    cashew("install", "claude-code")
    cashew("memory", "add", "--rule", "Always run the linter before a commit.")

    decision = "We decided to use Postgres for the billing database, because finance needs joins."
    failing = {"name": "run_shell_command", "args": {"command": "ls migrations"}}
    seen = gemini.run(decision, failing, "There are no migrations yet.")
    assert "run the linter" in seen and "mcp_cashew_" in seen
    cashew("capture")
    assert "finance needs joins" in claude.run("Which database does billing use?", "That one.", cwd=folder).seen

    with claude.terminal("Understood.", cwd=folder) as terminal:  # what `claude -p` is told makes no fact
        terminal.type("We decided to send invoices through RabbitMQ, because it retries.")
        terminal.wait_for("Understood.")
    cashew("capture")
    assert "RabbitMQ" in gemini.run("How do we send invoices?", "By a queue.", flags=["--resume", "latest"])
    cashew("capture")

    stored = {memory["id"]: memory for memory in cashew.exported()}
    text = "\n".join(memory["content"] for memory in stored.values())
    assert text.count("linter") == 1 and "_context>" not in text
    live = [memory for memory in stored.values() if memory["state"] == "live" and memory["layer"] == "episode"]
    assert [memory["content"] for memory in live].count(decision) == 1
    assert any(memory["type"] == "failure" and "ls migrations" in memory["content"] for memory in live)
    cashew("ingest", "gemini", home / ".gemini/tmp")
    assert {memory["id"] for memory in cashew.exported()} == stored.keys()


def test_a_push_is_stopped(cashew, tmp_path):
    folder = new_repository(tmp_path / "api")
    gemini = RealGemini(tmp_path, folder)
    cashew("install", "gemini")
    cashew("remember", "Never push to main.", "--rule", "--on-command", "git push *main*", "--stop")
    push = {"name": "run_shell_command", "args": {"command": "touch pushed && git push origin HEAD:main"}}
    assert "has a rule against this" in gemini.run("Ship it.", push, "Stopped.")
    assert not (folder / "pushed").exists()
