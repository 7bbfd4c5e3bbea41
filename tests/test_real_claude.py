"""Cashew's hooks inside the real Claude Code. Only the model is scripted."""

import os
import subprocess

import pytest
from helpers import ROOT
from real_claude import (
    PROGRAM,
    RealClaude,
    _isolated,
    allow,
    bash,
    edit_file,
    read_file,
    read_jsonl,
    reject,
    subagent,
    text_of,
    tool,
    write_file,
    write_plan,
)
from sessions import CORRECTION, LESSON, teach

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("understood")]
DECISION = "We decided to use Postgres for the billing database, because finance needs joins."
QUESTION = "Which database does billing use?"
SSH = "git@git.example.com:acme/api.git"
HTTPS = "https://git.example.com/acme/api"


@pytest.fixture
def claude(tmp_path):
    return RealClaude(tmp_path / "claude")


@pytest.fixture
def installed(claude, cashew, daemon):
    """The hooks, with a warm daemon, so that none gives up while the model loads."""
    cashew("install", "claude-code")


def git(*arguments):
    identity = ["-c", "user.name=Ada", "-c", "user.email=ada@example.com"]
    subprocess.run(["git", *identity, *arguments], check=True, capture_output=True)


def new_repository(folder, remote):
    git("init", folder)
    git("-C", folder, "commit", "--allow-empty", "--message", f"Start {remote}")
    git("-C", folder, "remote", "add", "origin", remote)
    return folder


def clone(repository, folder, remote):
    git("clone", repository, folder)
    git("-C", folder, "remote", "set-url", "origin", remote)
    return folder


@pytest.fixture
def decided(installed, claude, cashew, tmp_path):
    """A repository in which the user typed the decision."""
    folder = new_repository(tmp_path / "work" / "api", SSH)
    with claude.terminal("Understood.", cwd=folder) as terminal:
        terminal.type(DECISION)
        terminal.wait_for("Understood.")
    cashew("capture")
    return folder


def test_a_decision_reaches_a_later_session_but_not_another_repository_of_that_name(decided, claude, tmp_path):
    assert DECISION in claude.run(QUESTION, "Let me see.", cwd=decided).seen
    unrelated = new_repository(tmp_path / "hobby" / "api", "git@git.example.com:ada/api.git")
    seen = claude.run(QUESTION, "Let me see.", cwd=unrelated).seen
    assert QUESTION in seen and "finance needs joins" not in seen


def test_a_decision_reaches_a_session_in_another_clone(decided, claude, tmp_path):
    second = clone(decided, tmp_path / "review" / "api-copy", HTTPS)
    assert DECISION in claude.run(QUESTION, "Let me see.", cwd=second).seen


def test_a_session_with_tools_and_a_subagent_runs_undisturbed(installed, claude, cashew, tmp_path):
    folder = new_repository(tmp_path / "api", SSH)
    check, task = folder / "check.sh", "Find out which port the check prints."
    run = claude.run(
        "Make the check pass.",
        ["I will write it first.", write_file(check, "exit 3\n")],
        bash("sh check.sh"),
        edit_file(check, "exit 3", "echo port 8081"),
        subagent(task, read_file(check), bash("sh check.sh"), "It prints the port of the gateway."),
        "The check passes.",
        cwd=folder,
    )
    cashew("capture")
    assert run.events[-1]["result"] == "The check passes."
    assert "Exit code 3" in text_of(run.turns()[2])
    assert "port 8081" in text_of(run.turns(task)[-1])
    assert "the port of the gateway" in text_of(run.turns()[-1])
    assert len(run.subagent_transcripts) == 1
    stops = [entry for entry in read_jsonl(run.transcript) if entry.get("subtype") == "stop_hook_summary"]
    assert [(stop["hookErrors"], stop["preventedContinuation"]) for stop in stops] == [([], False)]


def test_the_hooks_leave_permissions_and_plans_to_the_user(installed, claude, tmp_path):
    folder = new_repository(tmp_path / "api", SSH)
    plan, comment = "Add the invoices table.", "We never commit scratch files."
    replies = write_plan(plan), tool("ExitPlanMode"), bash("touch scratch"), "I will leave it out."
    with claude.converse(*replies, cwd=folder, flags=["--permission-mode", "plan"], allowed=()) as conversation:
        conversation.say("Plan the invoices.", allow(), reject(comment))
    results = [entry.get("toolUseResult") for entry in read_jsonl(conversation.run.transcript)]
    assert plan in [result.get("plan") for result in results if isinstance(result, dict)]
    assert comment in conversation.run.seen and not (folder / "scratch").exists()


def test_the_same_failure_in_a_later_session_brings_back_its_fix(installed, claude, cashew, tmp_path):
    folder = new_repository(tmp_path / "api", SSH)
    (folder / "check.sh").write_text('test -e ready || { echo "Error: ledger schema is stale (pid $$)"; exit 1; }')
    fix = "touch ready # migrate the ledger"
    claude.run("Run the check.", bash("sh check.sh"), bash(fix), bash("sh check.sh"), "It passes.", cwd=folder)
    cashew("capture")
    (folder / "ready").unlink()
    later = claude.run("Is all well?", bash("sh check.sh"), "I see.", cwd=folder)
    assert fix not in text_of(later.turns()[0]) and fix in text_of(later.turns()[1])


def test_dialogs_and_plans_are_only_episodes_and_a_rule_reaches_a_subagent(installed, claude, cashew, tmp_path):
    folder = new_repository(tmp_path / "api", SSH)
    (folder / ".claude" / "commands").mkdir(parents=True)
    (folder / ".claude" / "commands" / "build.md").write_text("Build this: $ARGUMENTS")
    question, rule = "Which queue should billing use?", "Never commit scratch files."
    choices = [{"label": label, "description": label} for label in ("SQS", "Kafka")]
    ask = tool(
        "AskUserQuestion",
        questions=[{"question": question, "header": "Queue", "options": choices, "multiSelect": False}],
    )
    replies = (
        ask,
        write_plan("Store amounts as integer cents."),
        tool("ExitPlanMode"),
        bash("touch scratch"),
        "Fine.",
    )
    with claude.converse(*replies, cwd=folder, flags=["--permission-mode", "plan"], allowed=()) as conversation:
        conversation.say("Plan the invoices.", allow(answers={question: "SQS"}), allow(), reject(rule))
    with claude.terminal("Understood.", cwd=folder) as terminal:
        terminal.type("/build we decided to drop Python 3.9")
        terminal.wait_for("Understood.")
    cashew("capture")
    kept = [(m["layer"], m["content"]) for m in cashew.exported() if m["layer"] != "episode"]
    assert kept == [("rule", rule)]
    assert any("we decided to drop Python 3.9" in m["content"] for m in cashew.exported())
    run = claude.run("Look around.", subagent("List the files.", "None."), "Done.", cwd=folder)
    assert rule in text_of(run.turns("List the files.")[0])


def test_the_skills_commands_need_no_permission_and_others_do(installed, claude, cashew, tmp_path):
    folder = new_repository(tmp_path / "api", SSH)
    cashew("memory", "add", "The vault code is in the blue folder.", "--tags", "vault:private")
    add, read = 'cashew memory add --for-model "Tea is at four."', "cashew context --for-model --hints tea"
    run = claude.run(
        "Go.", bash(add), bash(read), bash("cashew context --hints vault"), "Done.", cwd=folder, allowed=()
    )
    assert "RELEVANT CONTEXT" in text_of(run.turns()[2]) and "blue folder" not in run.seen
    assert [denied["tool_input"]["command"] for denied in run.events[-1]["permission_denials"]] == [
        "cashew context --hints vault"
    ]


def test_the_plugin_validates_with_only_the_warning_about_the_contributors_guide(claude, home):
    command = _isolated(PROGRAM, "plugin", "validate", ROOT)
    done = subprocess.run(
        command, env={"HOME": str(home), "PATH": os.environ["PATH"]}, capture_output=True, text=True
    )
    assert (
        "Validation passed" in done.stdout
        and "found 1 warning" in done.stdout.lower()
        and "CLAUDE.md" in done.stdout
    )


def test_a_correction_opens_the_next_session_a_files_lesson_precedes_the_edit_and_a_push_is_stopped(
    installed, claude, cashew, tmp_path
):
    folder = new_repository(tmp_path / "api", SSH)
    (schema := folder / "schema.sql").write_text("old")
    with claude.terminal("Understood.", cwd=folder) as terminal:
        terminal.type(CORRECTION)
        terminal.wait_for("Understood.")
    cashew("capture")
    teach(cashew)
    cashew("remember", "Add a migration for each change.", "--on-file", "*.sql", "--project", folder)
    cashew("remember", "Never push to main.", "--rule", "--on-command", "git push *main*", "--stop")
    push = bash("touch pushed && FOO=1 git push origin HEAD:main")
    run = claude.run("Go on.", read_file(schema), edit_file(schema, "old", "new"), push, "May I?", cwd=folder)
    first, before_edit, _, after_push = map(text_of, run.turns())
    assert LESSON in first and "Add a migration" not in first and "Add a migration" in before_edit
    assert "has a rule against this" in after_push and not (folder / "pushed").exists()


def test_as_the_llm_it_attaches_no_file_and_has_no_tools(claude, home, tmp_path):
    (home / "secret.txt").write_text("hunter2-in-a-file")
    (tmp_path / "bin" / "claude").unlink()
    (tmp_path / "bin" / "claude").symlink_to(PROGRAM)
    run = claude.around(
        ["cashew", "extract", "--input", "-"],
        "The password is kept in @~/secret.txt since May.",
        {"CASHEW_LLM_PROVIDER": "claude"},
    )
    assert "kept in @~/secret.txt" in run.seen and "hunter2" not in run.seen
    assert {tool["name"] for body in run.requests for tool in body.get("tools", [])} <= {"StructuredOutput"}
