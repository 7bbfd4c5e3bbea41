"""What the settings of the four jobs put into a crontab."""

import pytest
from helpers import git, tuned, write

from cashew import CashewError
from cashew.system.schedule import expression

JOBS = ("sleep", "think", "backup", "sync")


@pytest.mark.parametrize(
    "schedule",
    [
        "*/15 0-6,22,23 1-31/2 * *",
        "00  04 * JAN-Mar,dec mon-fri",
        "59 23 31 12 7",
        "0 0 * jul wed",
        "0 0 * * 5-7",
        "@midnight",
    ],
)
def test_crons_own_syntax_is_passed_on(schedule):
    assert expression("sleep", tuned(sleep__schedule=schedule).sleep) == schedule


@pytest.mark.parametrize(
    ("schedule", "cause"),
    [
        ("0 0 L * *", "does not know 'L'"),
        ("0 0 1,l * *", "does not know 'l'"),
        ("0 0 * * L5", "does not know 'L5'"),
        ("0 0 15W * *", "does not know '15W'"),
        ("H * * * *", "does not know 'H'"),
        ("R * * * *", "does not know 'R'"),
        ("5/10 * * * *", "does not know '5/10'"),
        ("٣ * * * *", "does not know"),
        ("0 22-2 * * *", "'22-2' backwards"),
        ("0 0 * * sat-sun", "'sat-sun' backwards"),
        ("0 24 * * *", "hour 0-23"),
        ("0 0 * mon *", "month 1-12"),
        ("*/0 * * * *", "does not fit"),
        ("1,,2 * * * *", "does not know ''"),
        ("@fortnightly", "@weekly"),
        ("@DAILY", "@daily"),
        ("0 0 * * 5#2", "does not know '5#2'"),
        ("0 0 ? * 1", "does not know '?'"),
        ("0 0 0 * * *", "five fields"),
    ],
)
def test_what_cron_lacks_is_refused_with_its_cause(schedule, cause):
    with pytest.raises(CashewError) as caught:
        expression("sleep", tuned(sleep__schedule=schedule).sleep)
    assert cause in str(caught.value) and "cashew config set sleep.schedule" in str(caught.value)


def test_a_refused_schedule_leaves_the_crontab_and_other_commands_alone(cashew, brain, configure, tmp_path):
    table = write(tmp_path / "table", "0 0 * * * theirs\n")
    write(tmp_path / "bin" / "crontab", f'#!/bin/sh\nif [ "$1" = -l ]; then cat {table}; else cat > {table}; fi\n')
    configure({"backup": {"schedule": "0 0 L * *"}})
    assert "cashew config set backup.schedule" in cashew("schedule", "install", code=1).stderr
    assert table.read_text() == "0 0 * * * theirs\n"
    cashew("stats")
    for foreign in ("0 0 * * 5#2", "0 0 ? * 1", "0 0 0 * * *"):
        assert (
            "five fields, with no signs but" in cashew("config", "set", "backup.schedule", foreign, code=1).stderr
        )
    cashew("config", "set", "backup.schedule", "0 0 28 * *")
    cashew("schedule", "install")
    assert "\n0 0 28 * * " in table.read_text()


def test_each_job_follows_its_own_settings(cashew, brain, configure, tmp_path):
    def times():
        lines = cashew.json("schedule", "install", "--dry-run")["lines"][1:-1]
        return {line.split(" >>")[0].split()[-1]: " ".join(line.split()[:5]) for line in lines}

    git(tmp_path, "init", "--bare", "remote.git")
    brain.sync(str(tmp_path / "remote.git"))
    configure({job: {"frequency": f"{hours}h"} for hours, job in enumerate(JOBS, 1)})
    assert times() == {job: f"0 */{hours} * * *" for hours, job in enumerate(JOBS, 1)}
    configure({job: {"frequency": "1h", "schedule": f"{at} 4 * * *"} for at, job in enumerate(JOBS)})
    assert times() == {job: f"{at} 4 * * *" for at, job in enumerate(JOBS)}
    for off in JOBS:
        configure({off: {"enabled": False}})
        assert times().keys() == set(JOBS) - {off}
