"""Checking one setting's value."""

import math
import re
from datetime import datetime, timedelta
from typing import Any

from cashew.config.schema import KEYS, Settings
from cashew.errors import BadConfig, BadInput

_TRUTH = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def duration(text: str) -> timedelta:
    match = re.fullmatch(r"(?:every )?([1-9]\d{0,4}) ?([mhdw])[a-z]*", text.strip().lower())
    if not match:
        raise BadInput(f"{text!r} is not an interval. Write it like 30m, 6h, 7d or 2w.")
    return timedelta(**{_UNITS[match[2]]: int(match[1])})


def oldest_episode(settings: Settings, now: datetime) -> datetime | None:
    """The time before which episodes are not kept, if there is one."""
    retention = settings.capture.retention
    return None if retention in ("forever", "manual") else now - duration(retention)


def checked(key: str, raw: Any, origin: str) -> Any:
    """The value in the type that the key wants, or an error that names both."""
    entry = KEYS[key]
    try:
        value = _convert(raw, entry.default)
        for item in value if isinstance(value, tuple) else [value]:
            _obey(item, dict(entry.metadata))
    except ValueError as error:
        shown = "the value given" if entry.metadata.get("secret") else repr(raw)[:80]
        raise BadConfig(f"{key} (from {origin}) must be {error}, not {shown}. Correct it there.") from error
    return value


def _convert(raw: Any, default: Any) -> Any:
    if isinstance(default, tuple):
        items = raw.split(",") if isinstance(raw, str) else raw if isinstance(raw, list | tuple) else [raw]
        pairs = (item.items() if isinstance(item, dict) else [(item, None)] for item in items)
        texts = (str(name) if meaning is None else f"{name}: {meaning}" for pair in pairs for name, meaning in pair)
        return tuple(text.strip() for text in texts if text.strip())
    if isinstance(raw, dict | list):
        raise ValueError("a single value")
    text = str(raw).strip()
    if isinstance(default, bool):
        if text.lower() not in _TRUTH:
            raise ValueError("true or false")
        return _TRUTH[text.lower()]
    if isinstance(default, str):
        return "off" if raw is False else text  # YAML reads a bare `off` as false
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not math.isfinite(number) or (isinstance(default, int) and not number.is_integer()):
        raise ValueError("a whole number" if isinstance(default, int) else "a number")
    return type(default)(number)


def _obey(value: Any, rules: dict[str, Any]) -> None:
    if "choices" in rules and value not in rules["choices"]:
        raise ValueError("one of " + ", ".join(rules["choices"]))
    if "low" in rules and not rules["low"] <= value <= rules.get("high", math.inf):
        raise ValueError(
            f"from {rules['low']} to {rules['high']}" if "high" in rules else f"at least {rules['low']}"
        )
    if rules.get("url") and value and not re.match(r"https?://[^\s/]\S*$", value):
        raise ValueError("an address that starts with http:// or https://")
    if rules.get("duration") and value not in ("manual", rules.get("unlimited")):
        try:
            duration(value)
        except BadInput:
            raise ValueError("an interval such as 30m, 6h or 7d") from None
    if rules.get("cron") and value and not re.fullmatch(r"@\w+|[\w*/,-]+(?: +[\w*/,-]+){4}", value):
        raise ValueError('a cron expression of five fields, with no signs but * , - and /, such as "0 */6 * * *"')
