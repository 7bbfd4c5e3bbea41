"""Cashew's hooks inside the real Codex CLI. Only the model is scripted."""

import pytest
from real_claude import RealClaude
from real_codex import codex_terminal, pasted, require_codex, run_codex, shell

from cashew.clients import codex, installer
from cashew.config import Caller

pytestmark = pytest.mark.usefixtures("understood")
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
