"""The one Hermes cron job that runs sleep."""

import fcntl
import re
import shlex
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from .backend import Backend, programs
from .shared import write_privately

NAME = "cashew-sleep-cycle"
SCRIPT = "cashew-sleep.sh"


def keep_scheduled(home: Path, backend: Backend, settings: dict[str, Any]) -> None:
    """Create, update or remove the job so that it matches the settings. One that the user paused stays paused."""
    from cron import jobs

    schedule = settings["sleep_cycles"] and settings["sleep_schedule"]
    if schedule and re.fullmatch(r"\d+ ?[a-z]+", schedule):
        schedule = f"every {schedule}"  # to Hermes a bare "12h" means once
    variables = [f"{name}={value}" for name, value in backend.variables.items()]
    command = shlex.join(
        ["env", "-u", "CASHEW_CONFIG_PATH", *variables, str((programs() or Path()) / "cashew"), "sleep"]
    )
    # A job's output is delivered as a message, so only a failure may print.
    script = (
        f"#!/bin/bash\n[ -e {shlex.quote(str(backend.brain))} ] || exit 0\nout=$({command} 2>&1) || "
        f'{{ echo "$out"; exit 1; }}\n'
    )
    with (backend.folder / "cron.lock").open("w") as lock, getattr(jobs, "use_cron_store", nullcontext)(home):
        fcntl.flock(lock, fcntl.LOCK_EX)
        ours = [job for job in jobs.list_jobs(include_disabled=True) if job.get("name") == NAME]
        unwanted = ours[1:] if schedule else ours
        for job in unwanted:
            jobs.remove_job(job["id"])
        if not schedule:
            return
        write_privately(home / "scripts" / SCRIPT, script, flush=False)
        if not ours:
            jobs.create_job("", schedule, name=NAME, script=SCRIPT, no_agent=True)
        elif (ours[0].get("schedule"), ours[0].get("script")) != (jobs.parse_schedule(schedule), SCRIPT):
            jobs.update_job(ours[0]["id"], {"schedule": schedule, "script": SCRIPT, "no_agent": True})
