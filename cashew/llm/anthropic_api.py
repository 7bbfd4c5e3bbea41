"""Anthropic's Messages API, through its SDK."""

from collections.abc import Iterator, Sequence
from typing import Any

from cashew.config.schema import Anthropic, Llm
from cashew.errors import LLMFailure
from cashew.llm.base import MAX_OUTPUT_TOKENS, Message, Schema
from cashew.records import Usage
from cashew.retry import Retries
from cashew.text.secrets import MARK, scrub

_ENDINGS = {"max_tokens": "was cut off", "model_context_window_exceeded": "was cut off", "refusal": "was a refusal"}


class AnthropicApi:
    def __init__(self, model: str, account: Anthropic, limits: Llm) -> None:
        self.name = f"anthropic/{model}"
        self._model, self._account, self._limits = model, account, limits

    def reply(self, system: str, messages: Sequence[Message], schema: Schema | None, usage: Usage) -> Iterator[str]:
        import anthropic
        import httpx2

        if not self._account.api_key:
            raise LLMFailure("Anthropic needs a key. Set ANTHROPIC_API_KEY, or run `cashew config set apiKey KEY`.")
        request: dict[str, Any] = {
            "model": self._model,
            "max_tokens": MAX_OUTPUT_TOKENS,
            "system": system,
            "messages": messages,
        }
        # The retries are ours, so that every provider follows one policy.
        client = anthropic.Anthropic(
            api_key=self._account.api_key,
            base_url=self._account.base_url,
            timeout=self._limits.timeout,
            max_retries=0,
        )
        tries, started = Retries(self._limits.retries), False
        with client:
            while True:
                try:
                    if schema:
                        final = client.messages.create(
                            **request, output_config={"format": {"type": "json_schema", "schema": schema}}
                        )
                        yield "".join(block.text for block in final.content if block.type == "text")
                    else:
                        with client.messages.stream(**request) as stream:
                            for text in stream.text_stream:
                                started = True
                                yield text
                            final = stream.get_final_message()
                    usage.input_tokens += final.usage.input_tokens
                    usage.output_tokens += final.usage.output_tokens
                    break
                except (anthropic.AnthropicError, httpx2.HTTPError) as error:
                    status, retry_after = None, ""
                    if isinstance(error, anthropic.APIStatusError):
                        status, retry_after = error.status_code, error.response.headers.get("retry-after", "")
                    if started or not tries.wait(status, retry_after):
                        detail = scrub(str(error).replace(self._account.api_key, MARK))[:200].rstrip(".")
                        raise LLMFailure(f"{self.name} failed ({type(error).__name__}): {detail}.") from error
                except (AttributeError, TypeError, ValueError, AssertionError, RuntimeError) as error:
                    raise LLMFailure(
                        f"{self._account.base_url} did not answer like Anthropic's API. Check the address."
                    ) from error
        if final.stop_reason != "end_turn":
            raise LLMFailure(
                f"The reply of {self.name} "
                f"{_ENDINGS.get(final.stop_reason or '', f'ended with {final.stop_reason}')}."
            )
