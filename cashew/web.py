"""One HTTP POST with retries, for the endpoints that speak OpenAI's API."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

import httpx2

from cashew.errors import CashewError
from cashew.retry import Retries
from cashew.text.display import one_line
from cashew.text.secrets import MARK, scrub


class Unreachable(CashewError):
    """The endpoint did not answer, or answered with an error."""


@contextmanager
def post(url: str, body: dict[str, Any], key: str, *, timeout: float, retries: int) -> Iterator[httpx2.Response]:
    """A successful response, not yet read."""
    local = urlsplit(url).hostname in ("localhost", "127.0.0.1", "::1")  # never through a proxy
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    tries, answered = Retries(retries), False
    with httpx2.Client(timeout=timeout, trust_env=not local, headers=headers) as client:
        while True:
            try:
                with client.stream("POST", url, json=body) as response:
                    if response.is_success:
                        answered = True
                        yield response
                        return
                    problem = f"answered {response.status_code}: {_detail(response, key)}"
                again = tries.wait(response.status_code, response.headers.get("retry-after", ""))
            except (httpx2.HTTPError, httpx2.InvalidURL) as error:
                timed_out = isinstance(error, httpx2.TimeoutException)
                problem = f"did not answer within {timeout:g} s" if timed_out else f"could not be reached ({error})"
                again = not answered and tries.wait(None)  # the caller may have used part of an answer
            if not again:
                raise Unreachable(scrub(f"{url} {problem}."))


def _detail(response: httpx2.Response, key: str) -> str:
    """The start of an error's text, without the key, which some servers echo."""
    text = one_line(response.read().decode("utf-8", "replace"))
    if key:
        text = text.replace(key, MARK)
    return text[:200]
