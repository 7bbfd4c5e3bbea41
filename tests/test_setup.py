"""Settings, workspaces, the schedule, the service and the doctor."""

import plistlib
import resource
import subprocess

import pytest
from helpers import FACTS, SECRET, hook, live, write

from cashew import Brain, CashewError
from cashew.config import Caller, load_settings


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_config_file_expands_variables(tmp_path, encoding):
    text = (
        "# café\r\nrecall:\r\n\ttop_k: ${K:-3}\r\n\tseeds: ${S:-3}\r\ngc:\r\n  mode: "
        "off\r\ndatabase:\r\n  path: x.db\r\nhook:\r\n"
    )
    settings = load_settings(
        Caller(env={"S": "7"}, config=str(write(tmp_path / "etc" / "c.yaml", text.encode(encoding))))
    )
    assert (settings.recall.top_k, settings.recall.seeds, settings.gc.mode, settings.database.path) == (
        3,
        7,
        "off",
        str(tmp_path / "etc" / "x.db"),
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("recall: {top_k: many}", "recall.top_k .* whole number"),
        ("hook: {relevance: 83}", "from 0 to 1"),
        ("gc: {mode: wild}", "soft, hard, off"),
        ("recall: 3", "must be a section"),
        ("- a", "key: value"),
        (f"a: [{SECRET}", "line 1"),
        ("sleep: {frequency: often}", "interval"),
    ],
)
def test_a_wrong_value_names_its_key(tmp_path, text, message):
    with pytest.raises(CashewError, match=message) as caught:
        load_settings(Caller(config=str(write(tmp_path / "c.yaml", text))))
    assert SECRET not in str(caught.value)


def test_cashew_brains_config_is_accepted_and_the_current_folders_is_not_read(cashew, tmp_path):
    old = (
        "domains: {user: raj, ai: bunny, default: general}\nperformance: {top_k_results: 1, token_budget: "
        "120, clustering_eps: 0.3}\n"
    )
    write(
        tmp_path / "config.yaml", old + "features: {think_cycles: true}\nnode_types: {custom: [{recipe: a dish}]}\n"
    )
    assert cashew.json("memory", "add", FACTS[0])["domain"] == "user"
    assert (
        cashew(
            "--config", "config.yaml", "extract", "--input", "-", stdin=f"{FACTS[1]}\nAssistant: {FACTS[2]}"
        ).stderr
        == ""
    )
    assert cashew.json("stats")["domains"].keys() == {"user", "raj", "bunny"}
    assert len(cashew("context", "--hints", "ferry", "--config", "config.yaml").stdout) < 480
    cashew("config", "set", "recall.top_k", "2", "--config", "config.yaml")
    assert "top_k_results: 2" in (tmp_path / "config.yaml").read_text()


def test_config_set_keeps_comments_and_masks_keys(cashew, home):
    file = write(home / ".cashew" / "config.yaml", "# mine\nrecall:\n  top_k: 3  # few\n")
    cashew("config", "set", "apiKey", "-", stdin=SECRET + "\n")
    cashew("config", "set", "recall.top_k", "4")
    assert "whole number" in cashew("config", "set", "recall.top_k", "x", code=1).stderr
    assert "Did you mean" in cashew("config", "get", "recall.topk", code=1).stderr
    assert (
        all(part in file.read_text() for part in ("# mine", "# few", SECRET))
        and file.stat().st_mode & 0o777 == 0o600
    )
    listed = cashew.json("config", "list", env={"CASHEW_TOKEN_BUDGET": "300"})
    assert [listed[key]["from"] for key in ("recall.top_k", "recall.token_budget", "recall.depth")] == [
        str(file),
        "CASHEW_TOKEN_BUDGET",
        "default",
    ]
    assert (
        SECRET not in str(listed) + cashew("config", "get", "apiKey").stdout
        and cashew("config", "get", "recall.top_k").stdout == "4\n"
    )


def test_workspaces_are_separate_for_commands_and_the_hook(cashew, daemon, home):
    cashew("memory", "add", FACTS[0])
    cashew("workspace", "create", "work")
    cashew("memory", "add", FACTS[3], "--workspace", "work")
    assert not cashew.found("boiler") and not hook("prompt", prompt="when is the boiler serviced")
    cashew("workspace", "use", "work")
    assert (
        cashew.found("boiler")
        and hook("prompt", prompt="when is the boiler serviced")
        and cashew.found("ferry", "--workspace", "default")
    )
    assert cashew("workspace", "list").stdout == "  default\n* work\n"
    assert cashew("workspace", "list", env={"CASHEW_WORKSPACE": "default"}).stdout == "* default\n  work\n"
    for name in ("../up", "/tmp/x", ".."):
        assert "not a valid" in cashew("workspace", "create", name, code=1).stderr
    assert "no workspace" in cashew("stats", "--workspace", "typo", code=1).stderr
    cashew("workspace", "remove", "work", code=1)
    cashew("workspace", "remove", "work", stdin="y\n")
    assert cashew.found("ferry") and not list((home / ".cashew" / "workspaces").iterdir())


def test_the_schedule_keeps_other_lines_and_runs_in_a_bare_environment(cashew, tmp_path, configure, home):
    table = write(tmp_path / "table", "0 0 * * * theirs\n")
    write(tmp_path / "bin" / "crontab", f'#!/bin/sh\nif [ "$1" = -l ]; then cat {table}; else cat > {table}; fi\n')
    db = ["--db", "my 100% brain.db"]
    cashew("memory", "add", FACTS[0], *db)
    cashew("schedule", "install", "--dry-run", *db)
    assert "Nothing is scheduled" in cashew("schedule", "show", *db).stdout
    for _ in range(2):
        cashew("schedule", "install", *db, env={"ANTHROPIC_API_KEY": SECRET})
    jobs = [line.split(" ", 5) for line in table.read_text().split("\n") if "schedule.log" in line]
    assert [" ".join(job[:5]) for job in jobs] == [
        "0 */6 * * *",
        "0 */12 * * *",
        "0 3 * * *",
    ] and SECRET not in table.read_text()
    for job in jobs:
        subprocess.run(["/bin/sh", "-c", job[5].replace("\\%", "%")], env={}, cwd="/", check=True)
    assert all(
        part in (home / ".cashew" / "logs" / "schedule.log").read_text()
        for part in ("Sleep cycle 1", "An LLM would", "Backed up")
    )
    configure({"sleep": {"schedule": "5 4 * * *"}, "think": {"enabled": False}, "backup": {"frequency": "30m"}})
    assert [line[:9] for line in cashew.json("schedule", "install", *db)["lines"][1:-1]] == [
        "5 4 * * *",
        "*/30 * * ",
    ]
    cashew("schedule", "remove", *db)
    assert table.read_text() == "0 0 * * * theirs\n"


def test_service_files(cashew, home):
    unit = home / ".config" / "systemd" / "user" / "cashew.service"
    assert (
        "ExecStart=" in cashew("install", "service", "--manager", "systemd", "--dry-run").stdout
        and not unit.exists()
    )
    cashew("install", "service", "--manager", "systemd")
    assert '/cashew" "serve"' in unit.read_text()
    with open(cashew.json("install", "service", "--manager", "launchd")["path"], "rb") as file:
        assert plistlib.load(file)["ProgramArguments"][1] == "serve"
    cashew("uninstall", "service", "--manager", "systemd")
    assert not unit.exists()


def test_the_doctor_finds_and_fixes(cashew, brain, configure):
    brain.extract("\n".join(FACTS))
    assert cashew.json("doctor")["ok"]
    brain.store.db.run("DELETE FROM cashew_fts WHERE rowid = 4; DELETE FROM cashew_vec WHERE rowid = 2")
    brain.path.chmod(0o644)
    hook("prompt", raw="junk")
    found = {check["check"]: check for check in cashew.json("doctor", code=1)["checks"]}
    assert {name for name, check in found.items() if check["status"] == "problem"} == {"indexes", "permissions"}
    assert "JSONDecodeError" in found["hook log"]["detail"] and found["indexes"]["fix"]
    cashew("doctor", "--fix")
    assert cashew.json("doctor")["ok"] and brain.backups()
    configure({"llm": {"provider": "anthropic"}})
    assert "has no key" in cashew("doctor", code=1).stdout


def test_metrics_are_off_by_default(cashew, brain):
    brain.remember(FACTS[3])
    cashew.found("boiler")
    assert "No timings" in cashew("metrics").stdout
    cashew.found("boiler", env={"CASHEW_METRICS": "1"})
    assert cashew.json("metrics")["operations"]["context"]["count"] == 1
    assert (
        not cashew.json("metrics", "--hours", "0")["operations"]
        and not cashew.json("metrics", "--reset")["operations"]
    )


def test_a_full_disk_loses_nothing(cashew, home):
    cashew("memory", "add", FACTS[0])
    text = "\n".join(f"Crate {n} holds apples." for n in range(200))
    done = subprocess.run(
        ["cashew", "extract", "--input", "-"],
        input=text,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)),
    )
    assert done.returncode == 1 and "disk space" in done.stderr and "Traceback" not in done.stderr
    with Brain.open() as brain:
        assert live(brain) == [FACTS[0]] and brain.check() == ([], [])


def test_a_place_that_cannot_be_written_is_named(cashew, tmp_path):
    assert (
        "Cannot create"
        in cashew("memory", "add", "Tea.", "--db", write(tmp_path / "file", "") / "a.db", code=1).stderr
    )
    assert "is a folder" in cashew("stats", "--db", tmp_path, code=1).stderr
