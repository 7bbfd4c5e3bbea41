"""One HTTP POST with retries, for the endpoints that speak OpenAI's API."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

import httpx2

from cashew.errors import CashewError
from cashew.text.display import one_line
from cashew.text.secrets import MARK, scrub

MAX_PAUSE = 10.0


class Unreachable(CashewError):
    """The endpoint did not answer, or answered with an error."""


@contextmanager
def post(url: str, body: dict[str, Any], key: str, *, timeout: float, retries: int) -> Iterator[httpx2.Response]:
    """A successful response, not yet read."""
    local = urlsplit(url).hostname in ("localhost", "127.0.0.1", "::1")  # never through a proxy
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    with httpx2.Client(timeout=timeout, trust_env=not local, headers=headers) as client:
        for attempt in range(retries + 1):
            pause, answered = 0.5 * 2**attempt, False
            try:
                with client.stream("POST", url, json=body) as response:
                    if response.is_success:
                        answered = True
                        yield response
                        return
                    detail = one_line(response.read().decode("utf-8", "replace"))
                    problem = (
                        f"answered {response.status_code}: {(detail.replace(key, MARK) if key else detail)[:200]}"
                    )
                    again = response.status_code in (408, 409, 429) or response.is_server_error
                    if (asked := response.headers.get("retry-after", "")).isdigit():
                        pause = float(asked)
            except (httpx2.HTTPError, httpx2.InvalidURL) as error:
                timed_out = isinstance(error, httpx2.TimeoutException)
                problem = f"did not answer within {timeout:g} s" if timed_out else f"could not be reached ({error})"
                again = not answered
            if not again or attempt == retries:
                raise Unreachable(scrub(f"{url} {problem}."))
            time.sleep(min(pause, MAX_PAUSE))
