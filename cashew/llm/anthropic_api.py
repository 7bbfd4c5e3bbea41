"""Anthropic's Messages API, through its SDK."""

from collections.abc import Iterator, Sequence
from typing import Any

from cashew.config.schema import Anthropic, Llm
from cashew.errors import LLMFailure
from cashew.llm.base import MAX_OUTPUT_TOKENS, Message, Schema, count_usage
from cashew.records import Usage
from cashew.redact import MARK, scrub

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
        try:
            with anthropic.Anthropic(
                api_key=self._account.api_key,
                base_url=self._account.base_url,
                timeout=self._limits.timeout,
                max_retries=self._limits.retries,
            ) as client:
                if schema:
                    final = client.messages.create(
                        **request, output_config={"format": {"type": "json_schema", "schema": schema}}
                    )
                    yield "".join(block.text for block in final.content if block.type == "text")
                else:
                    with client.messages.stream(**request) as stream:
                        yield from stream.text_stream
                        final = stream.get_final_message()
            count_usage(final.usage.to_dict(), usage)
        except (anthropic.AnthropicError, httpx2.HTTPError) as error:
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
