"""Gemini CLI's settings, hook events and session files."""

import json
from hashlib import sha256

import pytest
from helpers import hook, repository

from cashew import clients
from cashew.clients import gemini
from cashew.text.fields import UNREAD_SPEECH

DECISION = "We decided to use Postgres for the billing database, because finance needs joins."
QUESTION = "Which database does billing use?"
OURS = "<hook_context>&lt;cashew-memory&gt;\n- Zebras guard staging.\n&lt;/cashew-memory&gt;</hook_context>"


def said(id_, who, *texts, **more):
    content = [{"text": text} for text in texts]
    return {"id": id_, "timestamp": "2026-03-02T10:00:00Z", "type": who, "content": content, **more}


def opening(folder):
    return {"sessionId": "s1", "projectHash": sha256(str(folder).encode()).hexdigest()}


def read(*lines):
    return clients.part(gemini, "transcript").parse(iter([opening("/w"), *lines]))


def talk(session):
    return [message.text for message in session.messages if message.kind == "talk"]


def shell(command, output, status="success"):
    result = [{"functionResponse": {"response": {"output": output}}}]
    return {"name": "run_shell_command", "args": {"command": command}, "status": status, "result": result}


@pytest.fixture
def project(tmp_path):
    return repository(tmp_path / "billing")


@pytest.fixture
def chats(home):
    (folder := home / ".gemini/tmp/billing/chats").mkdir(parents=True)
    return folder


def append(path, *lines):
    with path.open("a") as file:
        file.writelines(json.dumps(line) + "\n" for line in lines)


def test_capture_keeps_only_speech_and_follows_a_rewind(cashew, daemon, project, chats):
    def capture():
        event = {"session_id": "s1", "cwd": str(project), "transcript_path": str(path)}
        hook("capture", "--client", "gemini", hook_event_name="AfterAgent", **event)
        cashew("capture")
        return {memory["content"] for memory in cashew.exported() if memory["state"] == "live"}

    cashew("install", "gemini")
    (chats.parent / ".project_root").write_text(str(project))
    path, mistake = chats / "session-1.jsonl", "Move the invoices to the old mainframe tonight."
    context = said("0", "user", "<session_context>\nZebra.txt is here.\n</session_context>")
    append(path, opening(project), {"$set": {"messages": [context]}})
    append(path, said("1", "user", f"{OURS}\n\n{DECISION}", OURS), said("2", "gemini", "I will change the driver."))
    append(path, said("3", "user", mistake))
    assert mistake in capture()
    append(path, {"$rewindTo": "3"})
    kept = capture()
    assert DECISION in kept and mistake not in kept and "Zebra" not in str(kept)
    before = len(cashew.exported())
    cashew("ingest", "gemini", chats.parent.parent)
    assert len(cashew.exported()) == before
    ask = {"session_id": "s2", "cwd": str(project)}
    assert not hook("prompt", "--client", "gemini", prompt=f"<hook_context>{QUESTION}</hook_context>\n\nhi", **ask)
    assert "Postgres" in hook("prompt", "--client", "gemini", prompt=f"{OURS}\n\n{QUESTION}", **ask)


@pytest.mark.parametrize("clue", ["marker", "registry", "tool"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_older_whole_file_is_imported_into_its_project(cashew, home, project, chats, clue, encoding):
    messages = [said("1", "user") | {"content": DECISION}]
    if clue == "marker":
        (chats.parent / ".project_root").write_text(str(project))
    elif clue == "registry":
        (home / ".gemini/projects.json").write_text(json.dumps({"projects": {"/other": "o", str(project): "b"}}))
    else:
        messages.append(said("2", "gemini", toolCalls=[{"args": {"file_path": str(project / "src/db.py")}}]))
    (chats / "session-1.json").write_text(json.dumps(opening(project) | {"messages": messages}, indent=2), encoding)
    assert cashew.json("ingest", home / ".gemini/tmp")["kind"] == "gemini"
    assert {(m["content"], m["project"]) for m in cashew.exported()} == {(DECISION, str(project))}


def test_a_whole_file_that_was_cut_short_is_reported(cashew, project, chats):
    whole = json.dumps(opening(project) | {"messages": [said("1", "user", DECISION)]}, indent=2)
    (chats / "session-1.json").write_text(whole[:-20])
    done = cashew("ingest", "gemini", chats, code=1)
    assert "session-1.json" in done.stdout + done.stderr


def test_a_resumed_older_file_is_one_session(cashew, project, chats):
    message = said("1", "user", DECISION)
    (chats / "session-1.json").write_text(json.dumps(opening(project) | {"messages": [message]}, indent=2))
    append(chats / "session-1.jsonl", opening(project), message)
    cashew("ingest", "gemini", chats)
    assert [m["content"] for m in cashew.exported() if m["layer"] == "episode"] == [DECISION]


@pytest.mark.parametrize("form", ["$set", "$patch"])
def test_compression_loses_nothing_and_repeats_nothing(form):
    old = [said("1", "user", "one"), said("2", "gemini", "two"), said("3", "user", "three")]
    ack = said("5", "gemini", "Got it. Thanks for the additional context!")
    new = [said("4", "user", "A summary."), ack, said("6", "user", "three")]
    rewrite = [{"$set": {"messages": new}}] if form == "$set" else [*new, {"$patch": {"removeIds": list("123")}}]
    assert talk(read(*old, *rewrite)) == ["one", "two", "three"]
    rewound = read(*old, *rewrite, {"$rewindTo": "6"})
    assert (talk(rewound), rewound.withdrawn) == (["one", "two"], {"3"})


def test_later_lines_update_and_take_back_messages():
    first = said("1", "user", "one")
    session = read(first, said("2", "gemini", "tw"), said("2", "gemini", "two"), {"$set": {"sessionId": "s2"}})
    assert (talk(session), session.id) == (["one", "two"], "s2")
    assert read(first, said("2", "user", "two"), {"$set": {"messages": [first]}}).withdrawn == {"2"}


def test_work_is_kept_but_not_thoughts_or_attached_files():
    calls = [
        shell("make", "Output: no rule\nExit Code: 2\nProcess Group PGID: 7"),
        shell("rm -r build", "", "cancelled"),
        {"name": "replace", "args": {"file_path": "Makefile"}, "status": "success"},
        shell("make", "Output: built"),
    ]
    session = read(
        said("1", "user", "Fix @Makefile", "\n--- Content from referenced files ---", "all:"),
        said("2", "gemini", toolCalls=calls) | {"content": [{"text": "Hmm.", "thought": True}]},
        said("3", "info", "An update is available."),
    )
    assert [(m.kind, m.text, m.detail) for m in session.messages] == [
        ("talk", "Fix @Makefile", ""),
        ("failure", "make", "no rule\nExit Code: 2"),
        ("edit", "Makefile", ""),
        ("command", "make", "built"),
    ]
    assert not session.left_out[UNREAD_SPEECH]


@pytest.mark.parametrize(
    "line",
    [
        {"id": "1", "type": "user", "body": DECISION},
        {"id": "1", "type": "user", "content": [{"value": DECISION}]},
        {"id": "1", "type": "human", "content": DECISION},
        {"role": "user", "parts": [{"text": DECISION}]},
    ],
)
def test_speech_in_an_unknown_shape_is_counted(line):
    assert read(line).left_out[UNREAD_SPEECH] == 1


def test_only_the_end_ends_and_only_a_real_compression_loses_context():
    def event(name, **fields):
        parsed = gemini.parse_event({"hook_event_name": name, **fields}, {})
        return parsed.ends, parsed.context_lost, parsed.start

    assert event("AfterAgent") == event("PreCompress", trigger="auto") == (False, False, "")
    assert event("PreCompress", trigger="manual") == event("SessionStart", source="clear") == (False, True, "")
    assert event("SessionStart", source="resume") == (False, True, "resume")
    assert event("SessionEnd") == (True, False, "")


def test_install_repeats_and_uninstall_restores(cashew, tmp_path):
    path, env = tmp_path / "moved/.gemini/settings.json", {"GEMINI_CLI_HOME": str(tmp_path / "moved")}
    assert "Gemini" not in cashew("doctor", env=env).stdout
    before = {"hooksConfig": {"enabled": False}, "hooks": {"AfterAgent": [{"hooks": [{"command": "chime"}]}]}}
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps(before))
    cashew("install", "gemini", env=env)
    assert not cashew.json("install", "gemini", env=env)["changed"]
    assert "switches all hooks off" in cashew("doctor", env=env, code=1).stdout
    cashew("--db", tmp_path / "other.db", "install", "gemini", env=env)
    settings = json.loads(path.read_text())
    assert settings["mcpServers"]["cashew"]["args"] == ["mcp", "--db", str(tmp_path / "other.db")]
    assert settings["hooks"]["BeforeAgent"][0]["hooks"][0]["timeout"] == 5000
    cashew("uninstall", "gemini", env=env)
    assert json.loads(path.read_text()) == before


def test_settings_keep_their_comments_and_broken_ones_are_left_alone(cashew, home):
    assert "--scope user" in cashew("install", "gemini", "--scope", "local", code=1).stderr
    (home / ".gemini").mkdir()
    mine = '// mine\n{\n  "url": "http://a//b", /* x, y */\n  "mcpServers": {\n    // ours\n    "a": {}\n  }\n}\n'
    (path := home / ".gemini/settings.json").write_text(mine)
    cashew("install", "gemini")
    assert all(part in path.read_text() for part in ("// mine", "/* x, y */", "// ours", "cashew-hook"))
    assert "not installed in Gemini CLI" not in cashew("doctor").stdout
    cashew("uninstall", "gemini")
    assert path.read_text() == mine
    path.write_text("{ broken")
    assert "left alone" in cashew("install", "gemini", code=1).stderr and path.read_text() == "{ broken"
