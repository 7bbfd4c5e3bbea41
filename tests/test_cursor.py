"""Cursor cannot be installed, so these payloads and transcripts follow its documentation."""

import json
import os
import re
import subprocess

import pytest
from helpers import repository

from cashew.clients import cursor

DECISION = "We decided to use Postgres for the billing database, because finance needs joins."
QUESTION = "Which database does billing use?"


def run_hook(verb, name, folder, **fields):
    payload = {"conversation_id": "c1", "hook_event_name": name, "workspace_roots": [str(folder)], **fields}
    command = ["cashew-hook", verb, "--client", "cursor"]
    done = subprocess.run(command, input=json.dumps(payload), capture_output=True, text=True, check=True)
    return json.loads(done.stdout or "{}")


def line(role, *blocks):
    content = [{"type": "text", "text": block} if isinstance(block, str) else block for block in blocks]
    return {"role": role, "message": {"content": content}}


def transcript(home, folder, *lines):
    slug = re.sub(r"[^A-Za-z0-9]+", "-", str(folder)).strip("-")
    path = home / ".cursor/projects" / slug / "agent-transcripts/c1/c1.jsonl"
    path.parent.mkdir(parents=True)
    path.write_text("".join(json.dumps(entry) + "\n" for entry in lines))
    return path


@pytest.fixture
def project(tmp_path):
    return repository(tmp_path / "my.billing_app")


@pytest.fixture
def decided(home, project):
    stamp = "<timestamp>Monday, Mar 2, 2026, 9:05 PM (UTC+5:30)</timestamp>"
    edit = {"type": "tool_use", "name": "StrReplace", "input": {"path": str(project / "db.py")}}
    return transcript(
        home,
        project,
        line("user", "<rules>Zebras come first.</rules>"),
        line("user", f"{stamp}\n<attached_files>zebra.txt</attached_files><user_query>\n{DECISION}\n</user_query>"),
        line("assistant", "I will change the driver.", edit),
        {"type": "turn_ended", "status": "success"},
    )


def test_a_captured_decision_comes_back_and_an_import_adds_nothing(cashew, daemon, home, project, decided):
    cashew("install", "cursor")
    assert run_hook("capture", "stop", project, transcript_path=str(decided), status="completed") == {}
    cashew("capture")
    reply = run_hook("prompt", "beforeSubmitPrompt", project, conversation_id="c2", prompt=QUESTION, cwd="")
    assert reply.keys() == {"continue", "additional_context"}
    assert reply["continue"] and "Postgres" in reply["additional_context"]
    captured = [memory["id"] for memory in cashew.exported()]
    cashew("ingest", "cursor", home / ".cursor/projects")
    assert [memory["id"] for memory in cashew.exported()] == captured


def test_an_import_finds_the_session_its_project_and_its_time(cashew, home, project, decided):
    assert cashew.json("ingest", home / ".cursor/projects")["kind"] == "cursor"
    (session,) = cashew.json("sessions", "list", cwd=project)["sessions"]
    assert (session["id"], session["agent"], session["project"]) == ("c1", "cursor", str(project))
    assert session["started"].startswith("2026-03-02T15:35")
    stored = " ".join(memory["content"] for memory in cashew.exported())
    assert DECISION in stored and "db.py" in stored and "zebra" not in stored.lower()


def test_speech_in_an_unknown_shape_is_reported(cashew, home, project):
    path = transcript(home, project, line("user", DECISION), {"role": "user", "parts": ["And Redis for queues."]})
    done = cashew("ingest", "cursor", path, code=1)
    assert "cannot read" in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("name", "ends", "lost"),
    [("stop", False, False), ("Stop", False, False), ("preCompact", False, True), ("SessionEnd", True, False)],
)
def test_events_go_by_either_name(name, ends, lost):
    payload = {"conversation_id": "c", "hook_event_name": name, "workspace_roots": ["/w"], "transcript_path": None}
    event = cursor.parse_event(payload, {})
    assert (event.session, event.folder, event.ends, event.context_lost) == ("c", "/w", ends, lost)


@pytest.mark.parametrize("verb", ["capture", "subagent-start", "tool-failure"])
def test_other_verbs_print_nothing_that_cursor_acts_on(verb):
    assert cursor.render(verb, "context", "") == "{}"


@pytest.mark.parametrize("scope", ["user", "project"])
def test_claude_codes_hook_can_tell_that_cursor_has_its_own(cashew, project, scope):
    event = cursor.parse_event({"workspace_roots": [str(project)]}, {})
    assert not cursor.runs_twice(event, os.environ)
    cashew("install", "cursor", "--scope", scope, cwd=project)
    assert cursor.runs_twice(event, os.environ)


@pytest.mark.parametrize("server", ["other", "cashew"])
def test_install_repeats_and_uninstall_restores(cashew, home, server):
    hooks, mcp = home / ".cursor/hooks.json", home / ".cursor/mcp.json"
    before = {
        hooks: {"version": 1, "hooks": {"stop": [{"command": "./chime"}]}},
        mcp: {"mcpServers": {server: {"command": "cashew", "args": ["mcp"]}}},
    }
    hooks.parent.mkdir()
    for path, settings in before.items():
        path.write_text(json.dumps(settings))
    assert "not installed in Cursor" in cashew("doctor").stdout
    assert cashew.json("install", "cursor")["settings"]["hooks"].keys() == cursor.EVENTS.keys()
    assert not cashew.json("install", "cursor")["changed"]
    assert json.loads(mcp.read_text())["mcpServers"].keys() == {server, "cashew"}
    assert str(hooks) in cashew("doctor").stdout
    cashew("uninstall", "cursor")
    assert {path: json.loads(path.read_text()) for path in before} == before


def test_nothing_is_changed_if_a_file_does_not_parse_or_the_scope_is_wrong(cashew, home):
    assert "--scope user" in cashew("install", "cursor", "--scope", "local", code=1).stderr
    (home / ".cursor").mkdir()
    (home / ".cursor/mcp.json").write_text("{oops")
    assert "mcp.json cannot be parsed" in cashew("install", "cursor", code=1).stderr
    assert os.listdir(home / ".cursor") == ["mcp.json"]


def test_a_push_is_stopped_and_other_commands_are_left_to_cursor(cashew, project):
    cashew("remember", "Never push to main.", "--rule", "--on-command", "git push *main*", "--stop")
    refusal = run_hook("tool-use", "beforeShellExecution", project, command="git push origin main")
    assert refusal["permission"] == "deny" and "Never push to main." in refusal["agent_message"]
    assert run_hook("tool-use", "beforeShellExecution", project, command="git status") == {}
