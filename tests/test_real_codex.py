"""Cashew's hooks inside the real Codex CLI. Only the model is scripted."""

import json

import pytest
from helpers import new_repository
from real_claude import RealClaude, read_jsonl, text_of, tool
from real_codex import codex_terminal, pasted, require_codex, run_codex, shell
from sessions import CORRECTION, LESSON, teach

from cashew.clients import codex, installer
from cashew.config import Caller

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("understood")]
DECISION = "We decided to use Postgres for the billing database, because finance needs joins."
OTHER_DECISION = "We decided to ship releases on Tuesdays, because support is fully staffed then."


def test_decisions_pass_between_codex_and_claude_code(cashew, daemon, home, tmp_path):
    require_codex()
    claude, folder = RealClaude(tmp_path / "claude"), tmp_path / "work"
    folder.mkdir()
    cashew("install", "claude-code")
    cashew("install", "codex")
    with codex_terminal(tmp_path / "first", shell("cat absent.sql"), "Understood.", cwd=folder) as terminal:
        terminal.wait_for("trusting")
        terminal.type("2")  # trust all and continue
        terminal.wait_for("/init")
        terminal.type(pasted(DECISION))
        terminal.wait_for("Understood.")
    cashew("capture")
    assert [finding.status for finding in installer.check(codex, Caller())] == ["ok"]
    assert any("`cat absent.sql` failed" in memory["content"] for memory in cashew.exported())
    assert DECISION in claude.run("Which database does billing use?", "Let me see.", cwd=folder).seen

    with claude.terminal("Understood.", cwd=folder) as terminal:
        terminal.type(OTHER_DECISION)
        terminal.wait_for("Understood.")
    cashew("capture")
    seen = run_codex(tmp_path / "second", "On which day do we ship releases?", "Let me see.", cwd=folder)
    assert OTHER_DECISION in seen and "mcp__cashew" in seen

    cashew("capture")
    assert cashew.json("ingest", "codex", home / ".codex" / "sessions")["new_nodes"] == 0


def test_a_task_and_a_correction_pass_from_claude_code_and_a_push_is_stopped(cashew, daemon, home, tmp_path):
    require_codex()
    claude, folder = RealClaude(tmp_path / "claude"), new_repository(tmp_path / "work")
    (folder / "schema.sql").write_text("old")
    cashew("install", "claude-code")
    cashew("install", "codex")
    tasks = [
        tool("TaskCreate", subject=text, description=text) for text in ("Draft the form", "Validate the amount")
    ]
    replies = *tasks, tool("TaskUpdate", taskId="1", status="completed"), "Paused.", "Understood."
    with claude.terminal(*replies, cwd=folder, env={"CLAUDE_CODE_ENABLE_TODO_TOOLS": "1"}) as terminal:
        terminal.type("Build the partial refund form for the admin page")
        terminal.wait_for("Paused.")
        terminal.type(CORRECTION)
        terminal.wait_for("Understood.")
    cashew("capture")
    teach(cashew)
    cashew("remember", "Add a migration for each change.", "--on-file", "*.sql", "--project", folder)
    cashew("remember", "Never push to main.", "--rule", "--on-command", "git push *main*", "--stop")
    replies = shell("cat schema.sql"), shell("touch pushed && git push origin HEAD:main"), "Stopped."
    with codex_terminal(tmp_path / "codex", *replies, cwd=folder) as terminal:
        terminal.wait_for("startup/trust")  # of the repository
        terminal.type("")
        terminal.wait_for("trusting")
        terminal.type("2")
        terminal.wait_for("state=idle")
        terminal.type(pasted("Carry on."))
        terminal.wait_for("Stopped.")
    first, after_read, after_push = (
        text_of(body) for body in read_jsonl(tmp_path / "codex" / "requests.jsonl") if body.get("tools")
    )
    assert "partial refund form" in first and "Open at that point: Validate the amount" in first and LESSON in first
    assert "Add a migration" not in first and "Add a migration" in after_read
    assert "has a rule against this" in after_push and not (folder / "pushed").exists()


def test_the_mcp_server_opens_the_brain_that_the_environment_names(cashew, home, monkeypatch, tmp_path):
    require_codex()
    monkeypatch.setenv("CASHEW_HOME", str(tmp_path / "elsewhere"))
    cashew("install", "codex")
    cashew("remember", DECISION)
    query = json.dumps({"query": "billing database"})
    recall = {"type": "function_call", "namespace": "mcp__cashew", "name": "recall", "arguments": query}
    assert DECISION in run_codex(tmp_path / "run", "Look it up.", recall, "Found.", cwd=tmp_path)
    assert not (home / ".cashew").exists()
