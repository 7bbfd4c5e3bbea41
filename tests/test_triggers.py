"""Memories that come at a command or a file, and rules that stop one."""

import json
import subprocess

import pytest
from helpers import git, new_repository, write
from hypothesis import given
from hypothesis import strategies as st
from sessions import Log

from cashew.text import shell
from cashew.text.patterns import matches_command

PUSH = "git push *main*"


def use(log, tool="Bash", **given):
    event = {"session_id": log.id, "cwd": str(log.folder), "hook_event_name": "PreToolUse", "tool_name": tool}
    done = subprocess.run(
        ["cashew-hook", "tool-use"],
        input=json.dumps(event | {"tool_input": given}),
        capture_output=True,
        text=True,
        check=True,
    )
    return json.loads(done.stdout or "{}").get("hookSpecificOutput", {})


@pytest.mark.parametrize(
    ("line", "is_met"),
    [
        ("cd x && FOO=1 git push origin HEAD:main", True),
        ("make; (git push -f origin 'main') | tee log", True),
        ("bash -c 'git push origin main'", True),
        ("sudo git push origin main", True),
        ("echo $(git push origin main)", True),
        ("git commit -m 'never git push to main'", False),
        ("cat <<EOF\ngit push origin main\nEOF", False),
        ("git push origin topic && git checkout main", False),
    ],
)
def test_a_pattern_is_tried_on_each_simple_command(line, is_met):
    assert matches_command(PUSH, line) is is_met


@given(st.text("abc $`'\"(){}|&;<>\n\\=*#-é", max_size=60))
def test_any_line_can_be_parsed(line):
    assert all(isinstance(command.words, tuple) for command in shell.commands(line))


def test_a_stop_holds_without_a_daemon_until_the_user_has_spoken(cashew, checkout):
    cashew("remember", "Never push to main.", "--rule", "--on-command", PUSH, "--stop")
    log = Log(checkout)
    for _ in range(2):
        refusal = use(log, command="git push origin main")
        assert (
            refusal["permissionDecision"] == "deny" and "Never push to main." in refusal["permissionDecisionReason"]
        )
    assert use(log, command="git push origin topic") == {}
    log.hook("prompt", prompt="yes", env={"CASHEW_NO_DAEMON": "1"})
    assert "permissionDecision" not in use(log, command="git push origin main")
    assert use(Log(checkout), command="git push origin main")["permissionDecision"] == "deny"


def test_a_push_that_names_no_branch_is_one_of_the_present_branch(cashew, checkout):
    cashew("remember", "Never push to main.", "--rule", "--on-command", PUSH, "--stop")
    git(checkout, "checkout", "-qB", "main")
    for line in ("git push origin topic", "git checkout -b topic && git push", "git push --tags"):
        assert use(Log(checkout), command=line) == {}
    for line in ("git push", f"cd {checkout} && git push -u origin HEAD", "git -C . push -o ci.skip origin"):
        assert use(Log(checkout), command=line)["permissionDecision"] == "deny"
    git(checkout, "checkout", "-qb", "topic")
    assert use(Log(checkout), command="git push") == {}
    assert use(Log(checkout), command="git checkout main && git push")["permissionDecision"] == "deny"


def test_a_files_note_comes_once_in_its_project_and_through_the_shell_too(cashew, checkout, tmp_path):
    note = cashew.json(
        "remember", "Add a migration for each change.", "--on-file", "db/*.sql", "--project", checkout
    )
    log, file = Log(checkout), str(checkout / "db" / "schema.sql")
    assert use(log, "Read", file_path=str(checkout / "README.md")) == {}
    assert note["content"] in use(log, "Read", file_path=file)["additionalContext"]
    assert use(log, "Edit", file_path=file) == {}
    write(checkout / "db" / "schema.sql", "")
    for line in ("sed -i s/a/b/ db/schema.sql", "psql < db/a.sql", "cd db; cat *.sql", 'cat "$PWD/db/a.sql"'):
        assert note["content"] in use(Log(checkout), command=line)["additionalContext"]
    assert use(Log(new_repository(tmp_path / "work" / "blog")), command="cat db/schema.sql") == {}
    cashew("memory", "edit", note["id"], "--no-triggers")
    assert use(Log(checkout), "Read", file_path=file) == {}


def test_what_could_never_work_is_refused(cashew):
    assert "--rule" in cashew("remember", "No pushing.", "--on-command", PUSH, "--stop", code=2).stderr
    assert "several commands" in cashew("remember", "No pushing.", "--on-command", "a && b", code=1).stderr
    assert "relative" in cashew("remember", "No pushing.", "--on-file", "/etc/*", code=1).stderr
    assert not cashew.exported()
