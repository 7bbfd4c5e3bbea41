"""A marked block in the user's crontab, one for each brain. Other lines are never touched."""

import os
import re
import shlex
import shutil
import subprocess
from datetime import timedelta
from pathlib import Path

from cashew import paths
from cashew.config import Caller, Settings
from cashew.config.schema import Job
from cashew.config.values import duration
from cashew.errors import BadConfig, CashewError
from cashew.programs import locations, script
from cashew.sync.remote import address_of

SHORTHANDS = ("@hourly", "@daily", "@midnight", "@weekly", "@monthly", "@yearly", "@annually")
_MONTHS = {name: at for at, name in enumerate("jan feb mar apr may jun jul aug sep oct nov dec".split(), 1)}
_WEEKDAYS = {name: at for at, name in enumerate("sun mon tue wed thu fri sat".split())}
# Each field's name, lowest and highest value, and the words that it takes for values.
_FIELDS: tuple[tuple[str, int, int, dict[str, int]], ...] = (
    ("minute", 0, 59, {}),
    ("hour", 0, 23, {}),
    ("day", 1, 31, {}),
    ("month", 1, 12, _MONTHS),
    ("weekday", 0, 7, _WEEKDAYS),
)
_VALUE = rf"([0-9]{{1,4}}|{'|'.join([*_MONTHS, *_WEEKDAYS])})"
_ITEM = re.compile(rf"{_VALUE}|(?:\*|{_VALUE}-{_VALUE})(?:/([0-9]{{1,4}}))?")


def _fault(schedule: str) -> str:
    """Why cron could not follow this, if so."""
    if schedule.startswith("@"):
        return "" if schedule in SHORTHANDS else f"cron repeats only {', '.join(SHORTHANDS)}"
    fields = [field for field in schedule.split(" ") if field]
    if len(fields) != len(_FIELDS):
        return f"cron takes five fields, not {len(fields)}"
    for field, (name, lowest, highest, words) in zip(fields, _FIELDS, strict=True):
        for item in field.split(","):
            if not (match := _ITEM.fullmatch(item.lower())):
                return f"cron does not know {item!r}; it has values, `*`, ranges such as 1-5 and steps such as */10"
            *named, step = match.groups()
            values = [int(value) if value.isdigit() else words.get(value, -1) for value in named if value]
            if not all(lowest <= value <= highest for value in values) or int(step or 1) == 0:
                return f"{item!r} does not fit its field, {name} {lowest}-{highest}"
            if values != sorted(values):
                return f"cron cannot run the range {item!r} backwards, so list its two parts"
    return ""


def expression(name: str, job: Job) -> str:
    if job.schedule:
        if fault := _fault(job.schedule):
            raise BadConfig(
                f"{name}.schedule cannot be {job.schedule!r}: {fault}. "
                f'Change it, as in `cashew config set {name}.schedule "0 */6 * * *"`.'
            )
        return job.schedule
    minutes = duration(job.frequency) // timedelta(minutes=1)
    hours, days = minutes / 60, minutes / 1440
    if minutes < 60 and 60 % minutes == 0:
        return f"*/{minutes} * * * *"
    if hours.is_integer() and hours < 24 and 24 % hours == 0:
        return f"0 */{hours:.0f} * * *"
    if days.is_integer() and days <= 28:
        return {1: "0 3 * * *", 7: "0 3 * * 0"}.get(int(days), f"0 3 */{days:.0f} * *")
    raise BadConfig(
        f"cron cannot repeat every {job.frequency}. "
        f"Set {name}.frequency to a divisor of an hour or a day, or set {name}.schedule."
    )


def _markers(brain: Path) -> tuple[str, str]:
    return f"# BEGIN cashew {str(brain)!r}", f"# END cashew {str(brain)!r}"


def block(brain: Path, caller: Caller, settings: Settings) -> list[str]:
    variables = locations(caller)
    if settings.llm.provider.startswith("claude") and (claude := shutil.which("claude")):
        variables["PATH"] = f"{os.path.dirname(claude)}:/usr/local/bin:/usr/bin:/bin"
    config = ["--config", caller.config_path] if os.path.exists(caller.config_path) else []
    prefix = [
        "/usr/bin/env",
        *(f"{name}={value}" for name, value in variables.items()),
        script("cashew"),
        "--db",
        str(brain),
        *config,
    ]
    log = paths.home(caller.env, "logs", "schedule.log")
    if any("\n" in word for word in (*prefix, log)):
        raise BadConfig(
            "A crontab cannot hold a path with a line break in it. Move the brain or rename its folder."
        )
    wanted: dict[str, Job] = {"sleep": settings.sleep, "think": settings.think, "backup": settings.backup}
    if address_of(brain):
        wanted["sync"] = settings.sync
    jobs = [
        f"{expression(name, job)} {shlex.join([*prefix, name])} >> {shlex.quote(log)} 2>&1".replace("%", r"\%")
        for name, job in wanted.items()
        if job.enabled and (job.schedule or job.frequency != "manual")
    ]
    begin, end = _markers(brain)
    return [begin, *jobs, end]


def _crontab(argument: str, text: str | None = None) -> str:
    try:
        done = subprocess.run(["crontab", argument], input=os.fsencode(text or ""), capture_output=True, timeout=30)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise CashewError(
            f"Cannot run `crontab` ({error}). Install cron, or use the lines from --dry-run elsewhere."
        ) from error
    if done.returncode and not (text is None and b"no crontab" in done.stderr.lower()):
        raise CashewError(f"`crontab {argument}` failed: {os.fsdecode(done.stderr).strip()}. Nothing was changed.")
    return os.fsdecode(done.stdout)


def _split(brain: Path) -> tuple[list[str], list[str], list[str]]:
    """The crontab's lines before our block, in it, and after it."""
    lines, (begin, end) = text.removesuffix("\n").split("\n") if (text := _crontab("-l")) else [], _markers(brain)
    if begin not in lines:
        return lines, [], []
    first = lines.index(begin)
    if end not in lines[first:]:
        raise BadConfig(f"The crontab has the line `{begin}` but not its END. Mend it with `crontab -e`.")
    last = lines.index(end, first) + 1
    return lines[:first], lines[first:last], lines[last:]


def current(brain: Path) -> list[str]:
    return _split(brain)[1]


def replace_block(brain: Path, lines: list[str]) -> bool:
    """Returns whether that changed anything."""
    before, old, after = _split(brain)
    if old != lines:
        _crontab("-", "".join(f"{line}\n" for line in (*before, *lines, *after)))
    return old != lines
