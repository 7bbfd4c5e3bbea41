"""OpenCode: its plugin's file, its database, and the hook with the plugin's payloads."""

import json
import shutil
import subprocess
import time
from pathlib import Path

import apsw
import pytest
from helpers import hook, new_repository, write

DECISION = "We decided to use Postgres for the billing database, because finance needs joins."
OTHER = "We decided to host the status page on Netlify, because it must outlive our servers."
QUESTION = "Which database does billing use?"
SCHEMA = """
    PRAGMA journal_mode = WAL;
    CREATE TABLE session (id, parent_id, directory, revert, permission, time_created, time_updated);
    CREATE TABLE message (id, session_id, time_created, data);
    CREATE TABLE part (id, message_id, session_id, time_updated, data);
    CREATE TABLE session_message (session_id, type, data);
"""


def text(words, **more):
    return {"type": "text", "text": words, **more}


def tool(name, given, output="", **metadata):
    state = {"status": "completed", "input": given, "output": output, "metadata": metadata}
    return {"type": "tool", "tool": name, "state": state}


class Store:
    """A database like OpenCode's, held open as OpenCode holds it."""

    def __init__(self, path, folder):
        path.parent.mkdir(parents=True)
        self.path, self.folder, self.now = path, folder, int(time.time() * 1000) - 60_000
        self.db = apsw.Connection(str(path))
        self.db.execute(SCHEMA).fetchall()

    def begin(self, session, parent=None, permission=None):
        row = session, parent, str(self.folder), json.dumps(permission), self.now, self.now
        self.db.execute("INSERT INTO session VALUES (?, ?, ?, NULL, ?, ?, ?)", row)

    def say(self, role, *parts, session="ses_1", **info):
        self.now += 10
        id_ = f"msg_{self.now}"
        self.db.execute(
            "INSERT INTO message VALUES (?, ?, ?, ?)", (id_, session, self.now, json.dumps({"role": role, **info}))
        )
        for at, part in enumerate(parts):
            row = (
                f"prt_{self.now}{at}",
                id_,
                session,
                self.now,
                json.dumps(text(part) if isinstance(part, str) else part),
            )
            self.db.execute("INSERT INTO part VALUES (?, ?, ?, ?, ?)", row)
        return id_


@pytest.fixture
def store(home, tmp_path, monkeypatch):
    monkeypatch.delenv("OPENCODE_DB", raising=False)
    new_repository(tmp_path / "api")
    made = Store(home / ".local/share/opencode/opencode.db", tmp_path / "api")
    made.begin("ses_1")
    yield made
    made.db.close()


@pytest.fixture
def capture(store, cashew):
    def run(session="ses_1"):
        hook(
            "capture",
            "--client",
            "opencode",
            session=session,
            folder=str(store.folder),
            env={"CASHEW_NO_DAEMON": "1"},
        )
        cashew("capture")

    return run


@pytest.fixture
def plugin(home):
    return home / ".config/opencode/plugins/cashew.js"


def kept(cashew, layer=None):
    return [m["content"] for m in cashew.exported() if m["state"] == "live" and layer in (None, m["layer"])]


def test_capture_turn_by_turn_gives_what_ingest_gives(store, capture, cashew, tmp_path):
    store.say("user", DECISION, text("<cashew-memory>\nRECALLED\n</cashew-memory>", synthetic=True))
    store.say("assistant", {"type": "reasoning", "text": "THOUGHT"}, "Postgres it is.")
    capture()
    store.say("user", "Mend the build", text("ATTACHED", synthetic=True))
    store.say("assistant", tool("bash", {"command": "make"}, "error: no rule for target schema", exit=2))
    store.say("assistant", tool("edit", {"filePath": str(store.folder / "Makefile")}))
    store.say("assistant", tool("apply_patch", {}, files=[{"filePath": str(store.folder / "schema.sql")}]))
    store.say("assistant", tool("bash", {"command": "make"}, exit=0))
    store.say("assistant", tool("question", {"questions": [{"question": "Which port?"}]}, answers=[["5433"]]))
    refusal = (
        "The user rejected permission to use this specific tool call with the following feedback: Not on main."
    )
    store.say("assistant", {"type": "tool", "tool": "bash", "state": {"status": "error", "error": refusal}})
    store.say("assistant", tool("task", {}, "<task_result>\nThe linter is clean.\n</task_result>"), "It builds.")
    store.say("assistant", "COMPACTED", summary=True)
    store.begin("ses_2", parent="ses_1")
    store.say("user", OTHER, session="ses_2")
    capture()
    capture("ses_2")
    captured = kept(cashew)
    assert DECISION in kept(cashew, "fact")
    everything = "\n".join(captured)
    for words in ("no rule", "Changed Makefile", "schema.sql", "Chose: 5433", "Not on main.", "linter is clean"):
        assert words in everything
    for words in ("RECALLED", "THOUGHT", "ATTACHED", "COMPACTED", "Netlify"):
        assert words not in everything
    assert cashew.json("ingest", "opencode", store.path)["new_nodes"] == 0
    assert "1 file unchanged" in cashew("ingest", store.path).stdout
    other = {"CASHEW_HOME": str(tmp_path / "other")}
    cashew("ingest", store.path.parent, env=other)
    imported = map(json.loads, cashew("export", env=other).stdout.splitlines())
    assert sorted(m["content"] for m in imported if m["kind"] == "memory") == sorted(captured)


def test_a_captured_decision_is_recalled_in_another_session(store, capture, daemon):
    store.say("user", DECISION)
    capture()
    assert DECISION in hook(
        "prompt", "--client", "opencode", session="ses_2", folder=str(store.folder), prompt=QUESTION
    )


def test_undo_takes_a_decision_back_and_redo_restores_it(store, capture, cashew):
    store.say("user", DECISION)
    second = store.say("user", OTHER)
    capture()
    store.db.execute("UPDATE session SET revert = ?", (json.dumps({"messageID": second}),))
    capture()
    assert set(kept(cashew)) == {DECISION}
    store.db.execute("UPDATE session SET revert = NULL")
    capture()
    assert set(kept(cashew, "fact")) == {DECISION, OTHER}


def test_what_was_said_with_capture_off_stays_out_even_of_a_fork(store, capture, cashew, configure):
    configure({"capture": {"enabled": False}})
    store.say("user", OTHER)
    capture()
    configure({})
    store.begin("ses_2")
    store.db.execute(
        "INSERT INTO message SELECT id || 'f', 'ses_2', time_created, data FROM message;"
        "INSERT INTO part SELECT id || 'f', message_id || 'f', 'ses_2', time_updated, data FROM part"
    )
    store.say("user", DECISION, session="ses_2")
    capture("ses_2")
    capture()
    assert set(kept(cashew)) == {DECISION}


def test_a_capture_leaves_what_was_said_after_its_hook(store, capture, cashew):
    store.say("user", DECISION)
    store.now += 3_600_000
    store.say("user", OTHER)
    capture()
    assert set(kept(cashew)) == {DECISION}


def test_a_scripts_prompt_is_unquoted_and_gives_no_rule(store, cashew):
    store.begin("ses_2", permission=[{"permission": "question", "pattern": "*", "action": "deny"}])
    store.say("user", r'"From now on, always answer with \"ok\" and nothing else."')
    store.say("user", DECISION, session="ses_2")
    cashew("ingest", "opencode", store.path)
    assert set(kept(cashew)) == {'From now on, always answer with "ok" and nothing else.', DECISION}
    assert kept(cashew) == kept(cashew, "episode")


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE part SET data = json_object('type', 'utterance', 'text', 'Hello')",
        "UPDATE part SET data = '{broken'",
        "UPDATE message SET data = '[]'",
        "DELETE FROM message; INSERT INTO session_message VALUES ('ses_1', 'user', '{}')",
    ],
)
def test_an_unknown_shape_is_reported(store, brain, change):
    store.say("user", DECISION)
    store.db.execute(change)
    (skipped,) = brain.ingest(store.path, kind="opencode").skipped
    assert skipped.source == f"{store.path}/ses_1" and "cannot read" in skipped.reason


def test_doctor_names_a_session_that_capture_could_not_read(store, capture, cashew):
    store.say("user", {"type": "utterance", "text": DECISION})
    capture()
    assert "ses_1" in subprocess.run(["cashew", "doctor"], capture_output=True, text=True).stdout


def test_a_damaged_database_is_named(cashew, tmp_path):
    done = cashew("ingest", write(tmp_path / "opencode.db", "no database " * 100), code=1)
    assert "cannot be read as OpenCode's store" in done.stdout + done.stderr


def test_the_database_is_only_read(store, cashew):
    store.say("user", DECISION)
    store.db.close()
    before = store.path.read_bytes()
    assert cashew.json("ingest", "opencode", store.path)["new_nodes"]
    assert list(store.path.parent.iterdir()) == [store.path] and store.path.read_bytes() == before


def about_opencode(cashew, code=0):
    return [line for line in cashew("doctor", code=code).stdout.splitlines() if "opencode" in line.lower()]


def test_install_is_repeatable_checked_and_undone(cashew, plugin):
    cashew("install", "opencode", "--dry-run")
    assert not plugin.exists()
    assert cashew.json("install", "opencode")["changed"]
    assert not cashew.json("install", "opencode")["changed"]
    assert about_opencode(cashew)
    plugin.write_text(plugin.read_text()[:-50])
    assert "edited or out of date" in "".join(about_opencode(cashew, code=1))
    assert cashew.json("uninstall", "opencode")["changed"]
    assert not plugin.parent.parent.exists()


def test_scopes_and_a_moved_folder(cashew, tmp_path):
    cashew("install", "opencode", "--scope", "project")
    cashew("install", "opencode", env={"XDG_CONFIG_HOME": str(tmp_path / "moved")})
    assert Path(".opencode/plugins/cashew.js").exists() and Path("moved/opencode/plugins/cashew.js").exists()
    assert "--scope project" in cashew("install", "opencode", "--scope", "local", code=1).stderr


def test_the_users_own_plugin_of_that_name_is_left_alone(cashew, plugin):
    write(plugin, "// mine")
    assert "left alone" in cashew("install", "opencode", code=1).stderr
    cashew("uninstall", "opencode")
    assert plugin.read_text() == "// mine"


DRIVER = """
import { Cashew } from "./cashew.mjs"
const logged = [], toasts = []
const info = (id) => ({ id, directory: "/api", parentID: id === "child" ? "new" : undefined })
const client = {
  app: { log: async ({ body }) => logged.push(body.message) },
  tui: { showToast: async ({ body }) => toasts.push(body.message) },
  session: { get: async ({ path }) => ({ data: info(path.id) }) },
}
const replaced = await Cashew({ client, directory: "/api" }), hooks = await Cashew({ client, directory: "/api" })
const event = (type, id, more) =>
  hooks.event({ event: { type, properties: { sessionID: id, info: { ...info(id), ...more } } } })
const say = async (sessionID, to = hooks) => {
  const parts = [{ id: "prt_1", type: "text", text: "$(hi)" }]
  await to["chat.message"]({ sessionID }, { message: { id: "msg_1" }, parts })
  return parts.slice(1).map((part) => part.text).join()
}
const config = { mcp: { cashew: "mine" } }
await hooks.config(config)
"""


@pytest.fixture
def drive(cashew, plugin, tmp_path):
    """Runs the plugin in Node, with a shell script in place of the hook."""
    if not shutil.which("node"):
        pytest.skip("Node is not installed.")
    real = cashew.json("install", "opencode")["settings"]["hook"]
    write(tmp_path / "cashew.mjs", plugin.read_text().replace(real, str(tmp_path / "a hook")))

    def run(script, steps):
        if script:
            write(tmp_path / "a hook", f"#!/bin/sh\n{script}\n").chmod(0o755)
        write(
            tmp_path / "driver.mjs",
            f"{DRIVER}{steps}\nconsole.log(JSON.stringify({{ said, logged, toasts, config }}))",
        )
        return json.loads(
            subprocess.run(["node", "driver.mjs"], capture_output=True, check=True, timeout=60).stdout
        )

    return run


def test_the_plugin_calls_the_hook_on_each_occasion(drive, tmp_path):
    script = """echo "$1 $(cat)" >> calls
        echo '{"systemMessage": "Seen", "hookSpecificOutput": {"additionalContext": "'$1'"}}'"""
    result = drive(
        script,
        """await event("session.created", "new")
        const said = [await say("new", replaced), await say("new"), await say("new")]
        said.push(await say("child"), await say("old"))
        await event("session.idle", "child")
        await event("session.idle", "new")
        await event("session.updated", "new")
        await event("session.updated", "new", { revert: { messageID: "msg_1" } })
        await event("session.compacted", "new")
        await say("new")
        await hooks.dispose()""",
    )
    both = "session-start\n\nprompt"
    assert result["said"] == ["", both, "prompt", "subagent-start", both]
    assert (result["logged"], result["toasts"][0], result["config"]) == ([], "Seen", {"mcp": {"cashew": "mine"}})
    lines = (line.split(" ", 1) for line in (tmp_path / "calls").read_text().splitlines())
    calls = [(verb, json.loads(payload)) for verb, payload in lines]
    assert {given["prompt"] for verb, given in calls if verb == "prompt"} == {"$(hi)"}
    assert [given["start"] for verb, given in calls if verb == "session-start"] == ["", "resume", "compact"]
    captures = [(given["session"], given["ends"]) for verb, given in calls if verb == "capture"]
    assert captures == [("new", False), ("new", False), ("new", True)]


@pytest.mark.parametrize("script", [None, "echo not JSON", "exec sleep 100"], ids=["missing", "garbled", "hung"])
def test_a_failing_hook_never_costs_the_prompt(drive, script):
    result = drive(script, 'const said = await say("child"); await new Promise(setImmediate)')
    assert result["said"] == "" and len(result["logged"]) == 1
