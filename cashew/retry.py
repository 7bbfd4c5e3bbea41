"""When to try again, and how long to pause first. The Hermes plugin gets a copy, so only the standard library."""

import re
import time
from datetime import UTC
from email.utils import parsedate_to_datetime

FIRST_PAUSE = 0.5
MAX_PAUSE = 60.0  # rate limits are commonly counted by the minute
_TEMPORARY_STATUSES = (408, 409, 429)  # a timeout, a conflict and a rate limit


def is_temporary(status: int | None) -> bool:
    """Whether a failure is worth another try. `status` is HTTP's, or None if there was no answer."""
    return status is None or status in _TEMPORARY_STATUSES or status >= 500


def pause_after(failures: int) -> float:
    """Seconds to pause after so many failures in a row: FIRST_PAUSE, doubling up to MAX_PAUSE."""
    doublings = min(failures - 1, 32)  # a float overflows after a long outage
    return min(FIRST_PAUSE * 2.0**doublings, MAX_PAUSE)


def requested_pause(retry_after: str) -> float | None:
    """The seconds that a Retry-After header asks for, as a number or a date. None if it is neither."""
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", retry_after.strip()):
        return float(retry_after)
    try:
        date = parsedate_to_datetime(retry_after)
    except (ValueError, OverflowError):
        return None
    return max(date.replace(tzinfo=date.tzinfo or UTC).timestamp() - time.time(), 0.0)


class Retries:
    """The further tries that one request is allowed."""

    def __init__(self, allowed: int) -> None:
        self._allowed, self._failures = allowed, 0

    def wait(self, status: int | None, retry_after: str = "") -> bool:
        """After a failure: pause and return True, or return False if the caller should give up.

        A server that asks for more than MAX_PAUSE would refuse an earlier try, so that is given up at once.
        """
        self._failures += 1
        if self._failures > self._allowed or not is_temporary(status):
            return False
        pause = requested_pause(retry_after)
        if pause is None:
            pause = pause_after(self._failures)
        if pause > MAX_PAUSE:
            return False
        time.sleep(pause)
        return True
