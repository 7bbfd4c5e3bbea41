"""Dates in queries, in flags and in other programs' files."""

import re
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, tzinfo

from cashew.errors import BadInput

MAX_CHARS = 100  # dateutil takes quadratic time
EARLIEST, LATEST = (datetime(year, 1, 1, tzinfo=UTC).timestamp() for year in (1000, 9000))
MONTHS = "january february march april may june july august september october november december".split()
WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()
NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve".split()
MONTH = "|".join([*MONTHS, "sept", *(month[:3] for month in MONTHS)])
_DAY = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}
# In these, (?a:) keeps "ſ" and "İ" from counting as other cases of "s" and "i".
_CALENDAR = [
    re.compile(rf"(?<![\w/.-])(?a:{pattern})(?![\w/-]|[.:]\d)", re.I)
    for pattern in (
        rf"{_YEAR}-(?P<month>[01]\d)(?:-(?P<day>[0-3]\d))?",
        rf"{_DAY} (?:of )?(?P<month>{MONTH})\.?(?:,? ?{_YEAR})?",
        rf"(?P<month>{MONTH})\.? {_DAY}(?:,? ?{_YEAR})?",
        rf"(?P<month>{MONTH})\.?,? (?:of )?{_YEAR}",
        rf"(?P<season>{'|'.join(_SEASONS)}) (?:of )?{_YEAR}",
        rf"(?:in|during|last|from|of) (?P<month>{'|'.join(MONTHS)})",
        rf"(?:in|during|from|of) {_YEAR}",
    )
]
_RELATIVE = re.compile(
    rf"\b(?a:(?P<word>today|yesterday|last night|this morning)"
    rf"|(?P<which>last|this|past) (?P<period>week|weekend|month|year|{'|'.join(WEEKDAYS)})"
    rf"|(?P<last>(?:last|past) )?(?P<count>\d{{1,3}}|an?|{'|'.join(NUMBERS)}) (?P<unit>day|week|month"
    r"|year)s?(?(last)| ago))\b",
    re.I,
)
_DAYS_IN = {"day": 1, "week": 7, "month": 30, "year": 365}


# The time zone of whoever is asking, where that is not this process's own. The daemon sets it for each request.
ZONE: ContextVar[tzinfo | None] = ContextVar("zone", default=None)


def local(time: datetime) -> datetime:
    return time.astimezone(ZONE.get())


def day_of(time: datetime) -> str:
    """As the user's calendar has it."""
    return f"{local(time):%Y-%m-%d}"


@dataclass(frozen=True)
class Period:
    start: datetime
    end: datetime
    span: tuple[int, int]  # where the query names it


def find_period(text: str, now: datetime) -> Period | None:
    """The stretch of time that a query names, if any. Days are those of `now`'s time zone."""
    today = now.replace(hour=0, minute=0, second=0, microsecond=0)
    for pattern in _CALENDAR:
        if match := pattern.search(text):
            try:
                return Period(*_calendar(match.groupdict(), today), match.span())
            except ValueError:  # 31 February is only words
                continue
    match = _RELATIVE.search(text)
    return Period(*_relative(match, today), match.span()) if match else None


def _add_months(start: datetime, months: int) -> datetime:
    year, month = divmod(start.year * 12 + start.month - 1 + months, 12)
    return start.replace(year=year, month=month + 1, day=1)


def _calendar(parts: dict[str, str | None], today: datetime) -> tuple[datetime, datetime]:
    name, season, day = (parts.get("month") or "").lower(), parts.get("season"), parts.get("day")
    if season:
        month = _SEASONS[season.lower()]
    else:
        month = int(name) if name.isdigit() else [m[:3] for m in MONTHS].index(name[:3] or "jan") + 1
    start = today.replace(year=int(parts.get("year") or today.year), month=month, day=int(day or 1))
    if not parts.get("year") and start > today:
        start = start.replace(year=start.year - 1)
    return start, start + timedelta(days=1) if day else _add_months(start, 3 if season else 1 if name else 12)


def _relative(match: re.Match[str], today: datetime) -> tuple[datetime, datetime]:
    day = timedelta(days=1)
    if match["word"]:
        start = today if match["word"].lower() in ("today", "this morning") else today - day
        return start, start + day
    if match["count"]:
        count = match["count"].lower()
        unit = _DAYS_IN[match["unit"].lower()] * day
        then = today - unit * (int(count) if count.isdigit() else NUMBERS.index(count) if count in NUMBERS else 1)
        return (then, today + day) if match["last"] else (then - unit // 2 + day // 2, then + unit // 2 + day // 2)
    period, which = match["period"].lower(), match["which"].lower()
    if which == "past" and period in _DAYS_IN:
        return today - _DAYS_IN[period] * day, today + day
    back = 0 if which == "this" else 1
    monday = today - (today.weekday() + 7 * back) * day
    if period in WEEKDAYS:
        start = today - ((today.weekday() - WEEKDAYS.index(period)) % 7 or 7 * back) * day
        return start, start + day
    if period.startswith("week"):
        return monday + (5 * day if period == "weekend" else 0 * day), monday + 7 * day
    months = 1 if period == "month" else 12
    start = _add_months(today.replace(day=1, month=today.month if months == 1 else 1), -back * months)
    return start, _add_months(start, months)


def parse_time(value: object, zone: tzinfo | None = None) -> datetime:
    """A time in any common spelling, in UTC. One that names no zone is in `zone`, by default the user's."""
    try:
        parsed = _parse(value)
        if parsed.tzinfo is None:
            parsed = parsed.replace(tzinfo=zone or ZONE.get())
        parsed = parsed.astimezone(UTC)
    except (ValueError, ArithmeticError, OSError) as error:
        if isinstance(error, BadInput):
            raise
        raise BadInput(f"{value!r} is not a date. Write it like 2026-03-28 or 2026-03-28T09:15:00Z.") from error
    if not EARLIEST <= parsed.timestamp() <= LATEST:
        raise BadInput(f"{value!r} is out of range. Write it like 2026-03-28.")
    return parsed


def _parse(value: object) -> datetime:
    if isinstance(value, datetime):
        return value
    if isinstance(value, date):
        return datetime.combine(value, datetime.min.time())
    text = str(value).strip()
    if len(text) > MAX_CHARS:
        raise BadInput(f"{text[:MAX_CHARS]!r}… is too long for a date. Write it like 2026-03-28.")
    if (
        text[4:5] != "-"
        and re.fullmatch(r"\d{9,16}(\.\d+)?", text)
        and not re.fullmatch(r"(19|20)\d{10}(\d\d)?", text)
    ):
        seconds = float(text)
        while seconds > 1e11:  # milliseconds or microseconds
            seconds /= 1000
        return datetime.fromtimestamp(seconds, UTC)
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        pass
    from dateutil import parser

    dotted = bool(re.match(r"\d\d?\.\d\d?\.\d{4}", text))  # this spelling always has the day first
    if (both := re.match(r"(\d\d?)[/-](\d\d?)[/-]\d{2}", text)) and 12 >= int(both[1]) != int(both[2]) <= 12:
        raise BadInput(f"{text!r} could have the day or the month first. Write it like 2026-03-28.")
    first, second = (parser.parse(text, dayfirst=dotted, default=_parse(date(year, 1, 1))) for year in (2000, 2004))
    if first != second:
        raise ValueError("no year")
    return first


def maybe_time(value: object) -> datetime | None:
    """For fields that other programs may leave empty or fill with anything. Their clocks are in UTC."""
    try:
        return parse_time(value, UTC if ":" in str(value) else None) if value else None
    except BadInput:
        return None


def end_of(text: str) -> datetime:
    """The moment that `--as-of` means: a bare date includes its whole day."""
    moment = parse_time(text)
    return moment if ":" in text or text.isdigit() else moment + timedelta(days=1, microseconds=-1)


def start_of(text: str, now: datetime) -> datetime:
    """The moment that `--since` means: a date, an age such as 7d, or words such as "last tuesday"."""
    if age := re.fullmatch(r"(\d{1,4}) ?([hdw])[a-z]*", text.strip().lower()):
        return now - timedelta(hours=int(age[1]) * {"h": 1, "d": 24, "w": 168}[age[2]])
    if not text[:4].isdigit() and (period := find_period(text, local(now))):
        return period.start
    return parse_time(text)
