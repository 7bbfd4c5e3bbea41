"""Codex CLI: its settings, hook events and rollouts, all written by hand."""

import json
import tomllib

import pytest
from helpers import hook, jsonl, write

from cashew import clients
from cashew.clients import codex, installer
from cashew.clients import codex as client
from cashew.config import Caller
from cashew.ingest.logs import client_reader
from cashew.text.fields import UNREAD_SPEECH

DECISION = "We decided to use Postgres for the billing database, because finance needs joins."
CONFIG = (
    '# Mine\nmodel = "large"  # for now\n\n[mcp_servers.docs]\ncommand = "docs"\n\n# Looks\n[tui]\nbell = true\n'
)
PATCHED = "Success. Updated the following files:\nM app.py\n"


def meta(**more):
    return {"type": "session_meta", "payload": {"id": "s1", "cwd": "/work", "git": {"branch": "trunk"}, **more}}


def event(kind, **fields):
    return {"type": "event_msg", "payload": {"type": kind, **fields}}


def completed(kind, **fields):
    return event("item_completed", item={"type": kind, **fields})


def response(kind, **fields):
    return {"type": "response_item", "payload": {"type": kind, **fields}}


def call(id_, name, **arguments):
    return response("function_call", call_id=id_, name=name, arguments=json.dumps(arguments))


def output(id_, text):
    return response("function_call_output", call_id=id_, output=text)


def read(*lines):
    return clients.part(codex, "transcript").parse(iter(lines))


WITH_EVENTS = [
    call("a", "exec_command", cmd="make"),
    completed(
        "CommandExecution", id="a", command=["bash", "-lc", "make"], exit_code=2, aggregated_output="No rule"
    ),
    output("a", "Process exited with code 2\nOutput:\nNo rule"),
    completed("FileChange", id="b", status="declined", changes={"/work/other.py": {}}),
    completed("FileChange", id="c", status="completed", changes={"/work/app.py": {"type": "update"}}),
    completed("CommandExecution", id="d", command=["rm", "x"], exit_code=-1, status="declined"),
    completed("CommandExecution", id="e", command=["make"], exit_code=0),
]
WITHOUT_EVENTS = [
    call("a", "shell", command=["bash", "-lc", "make"]),
    output("a", json.dumps({"output": "No rule", "metadata": {"exit_code": 2}})),
    response("custom_tool_call", call_id="b", name="apply_patch", input="*** Begin Patch"),
    response("custom_tool_call_output", call_id="b", output=f"Exit code: 0\nOutput:\n{PATCHED}"),
    call("c", "exec_command", cmd="serve"),
    output("c", "Process running with session ID 7\nOutput:\nExit code: 1"),
    call("d", "shell_command", command="make"),
    output("d", "Exit code: 0\nWall time: 1 seconds\nOutput:\nBuilt"),
]


@pytest.mark.parametrize("work", [WITH_EVENTS, WITHOUT_EVENTS])
def test_commands_failures_and_patches_are_read_once(work):
    session = read(meta(), event("user_message", message="Mend the build."), *work)
    told = [(message.kind, message.text) for message in session.messages]
    assert told == [("talk", "Mend the build."), ("failure", "make"), ("edit", "/work/app.py"), ("command", "make")]
    assert (session.messages[0].ref, session.messages[1].detail) == ("s1:1", "No rule")
    assert (session.id, session.folder, session.branch, client_reader(client).kind) == (
        "s1",
        "/work",
        "trunk",
        "codex",
    )


def test_our_own_context_is_not_speech_and_a_programs_prompt_is_marked():
    ours = response("message", role="developer", content="<cashew-memory>Use tabs.</cashew-memory>")
    prompt = event("user_message", message="Tidy up.")
    resumed = event("task_started", turn_attribution={"turn_trigger": "user"})
    messages = read(meta(source="exec"), ours, prompt, resumed, prompt).messages
    assert [(m.kind, m.scripted) for m in messages] == [("recalled", False), ("talk", True), ("talk", False)]


def test_a_rollout_without_events_keeps_its_speech_or_reports_it():
    prompt = response("message", role="user", content=[{"type": "input_text", "text": "Mend the build."}])
    odd = response("message", role="user", content=[{"type": "rich", "text": "Use tabs."}])
    session = read(meta(), prompt, *WITHOUT_EVENTS, odd)
    assert [message.kind for message in session.messages] == ["talk", "failure", "edit", "command"]
    assert session.left_out[UNREAD_SPEECH] == 1


@pytest.mark.parametrize(
    ("payload", "expected"),
    [
        ({"hook_event_name": "Stop"}, ("", False, False)),
        ({"hook_event_name": "SessionEnd"}, ("", False, True)),
        ({"hook_event_name": "PreCompact"}, ("", True, False)),
        ({"hook_event_name": "SessionStart", "source": "resume"}, ("resume", False, False)),
        ({"hook_event_name": "SessionStart", "source": "clear"}, ("", True, False)),
        ({"hook_event_name": "SessionStart", "source": "compact"}, ("compact", True, False)),
    ],
)
def test_what_an_event_says_about_its_session(payload, expected):
    parsed = codex.parse_event(payload, {})
    assert (parsed.start, parsed.context_lost, parsed.ends) == expected


def test_a_turn_without_a_transcript_path_is_captured_and_recalled(cashew, daemon, tmp_path):
    env = {"CODEX_HOME": str(tmp_path / "moved")}
    cashew("install", "codex", env=env)
    lines = [meta(cwd=str(tmp_path)), event("user_message", message=DECISION), *WITH_EVENTS]
    jsonl(tmp_path / "moved/sessions/2026/01/02/rollout-2026-01-02T10-00-00-s1.jsonl", lines)
    hook("capture", "--client", "codex", env=env, hook_event_name="Stop", session_id="s1", transcript_path=None)
    cashew("capture")
    assert [session["agent"] for session in cashew.json("sessions", "list")["sessions"]] == ["codex"]
    assert DECISION in hook(
        "prompt", "--client", "codex", session_id="s2", prompt="Which database does billing use?"
    )
    assert cashew.json("ingest", "codex", tmp_path / "moved/sessions")["new_nodes"] == 0


@pytest.mark.parametrize(
    "config", [CONFIG, "", 'model = "large"\r\n', 'mcp_servers = {docs = {command = "docs"}}\n']
)
def test_install_is_repeatable_and_uninstall_restores(cashew, home, config):
    theirs = {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "chime"}]}]}}
    hooks, path = write(home / ".codex/hooks.json", json.dumps(theirs)), write(home / ".codex/config.toml", config)
    assert "/hooks" in cashew.json("install", "codex")["steps"][0]
    assert not cashew.json("install", "codex")["changed"]
    cashew("install", "codex", "--db", home / "other.db")
    assert tomllib.loads(path.read_text())["mcp_servers"]["cashew"]["args"] == ["mcp", "--db", f"{home}/other.db"]
    cashew("uninstall", "codex")
    assert json.loads(hooks.read_text()) == theirs
    assert path.read_bytes().decode() == config


def test_uninstall_keeps_what_was_written_after_our_server(cashew, home):
    cashew("install", "codex")
    path = home / ".codex/config.toml"
    path.write_text(f"{path.read_text()}\n# Looks\n[tui]\nbell = true\n[mcp_servers.cashew.env]\nA = 'b'\n")
    cashew("uninstall", "codex")
    assert "# Looks" in path.read_text() and tomllib.loads(path.read_text()) == {"tui": {"bell": True}}


def test_the_users_own_server_stays(cashew, home):
    config = '[mcp_servers.cashew]\ncommand = "cashew"\nargs = ["mcp"]\n'
    path = write(home / ".codex/config.toml", config)
    assert cashew.json("install", "codex")["also"] == []
    cashew("uninstall", "codex")
    assert path.read_text() == config


@pytest.mark.parametrize("name", ["hooks.json", "config.toml"])
def test_a_broken_file_stops_the_install_before_any_change(cashew, home, name):
    path = write(home / ".codex" / name, "[broken")
    assert f"{path} cannot be parsed" in cashew("install", "codex", code=1).stderr
    assert list(path.parent.iterdir()) == [path] and path.read_text() == "[broken"


def test_scopes(cashew, tmp_path):
    assert cashew.json("install", "codex", "--scope", "project")["path"] == str(tmp_path / ".codex/hooks.json")
    assert "no local settings" in cashew("install", "codex", "--scope", "local", code=1).stderr


def test_the_check_follows_the_installation(cashew, home):
    def findings():
        return [(finding.status, finding.fix) for finding in installer.check(codex, Caller())]

    assert findings() == []
    cashew("install", "codex")
    [(status, fix)] = findings()
    assert status == "note" and "/hooks" in fix
    write(home / ".codex/config.toml", f'[hooks.state."{home}/.codex/hooks.json:stop:0:0"]\ntrusted_hash = "x"\n')
    assert findings() == [("ok", "")]
    write(home / ".codex/config.toml", "[features]\nhooks = false\n")
    assert findings()[0][0] == "problem"
