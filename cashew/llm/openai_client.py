"""The `openai` SDK's client, for chat and for embeddings, and its errors in plain words."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from cashew.errors import CashewError
from cashew.redact import MARK, scrub
from cashew.text.display import one_line

if TYPE_CHECKING:
    from openai import OpenAI


class Unreachable(CashewError):
    """The endpoint did not answer, or answered with an error."""


@contextmanager
def connect(base_url: str, key: str, *, timeout: float, retries: int) -> Iterator["OpenAI"]:
    import httpx2
    import openai

    is_local = urlsplit(base_url).hostname in ("localhost", "127.0.0.1", "::1")  # never through a proxy
    try:
        with openai.OpenAI(
            base_url=base_url,
            api_key=key or "none",  # left empty, the SDK would send OPENAI_API_KEY to whatever server this is
            timeout=timeout,
            max_retries=retries,
            http_client=openai.DefaultHttpxClient(trust_env=not is_local),
        ) as client:
            yield client
    except (openai.APITimeoutError, httpx2.TimeoutException) as error:
        raise Unreachable(scrub(f"{base_url} did not answer within {timeout:g} s.")) from error
    except (openai.APIConnectionError, httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise Unreachable(scrub(f"{base_url} could not be reached ({error.__cause__ or error}).")) from error
    except openai.OpenAIError as error:
        said = one_line(str(error).replace(key, MARK) if key else str(error))  # some servers echo the key
        raise Unreachable(scrub(f"{base_url} answered: {said[:200]}.")) from error
