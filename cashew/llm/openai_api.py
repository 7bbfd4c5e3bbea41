"""The chat completions API that OpenAI, Ollama and LM Studio share."""

from collections.abc import Iterator, Sequence
from typing import Any

from cashew.config.schema import Llm
from cashew.errors import LLMFailure
from cashew.llm.base import Message, Schema
from cashew.llm.openai_client import Unreachable, connect
from cashew.records import Usage

_ENDINGS = {"length": "was cut off", "content_filter": "was a refusal", None: "broke off"}
# Left alone, Ollama samples at full temperature, and a model that can think fills its small context with that.
_OPTIONS = {"ollama": {"temperature": 0.2, "reasoning_effort": "none"}}


class OpenAiApi:
    def __init__(self, provider: str, model: str, base_url: str, api_key: str, limits: Llm) -> None:
        self.name = f"{provider}/{model}"
        self._options = _OPTIONS.get(provider, {})
        self._model, self._url, self._key, self._limits = (
            model,
            base_url,
            api_key,
            limits,
        )

    def reply(self, system: str, messages: Sequence[Message], schema: Schema | None, usage: Usage) -> Iterator[str]:
        body: dict[str, Any] = {
            "model": self._model,
            "messages": [{"role": "system", "content": system}, *messages],
            **self._options,
        }
        if schema:
            body["response_format"] = {
                "type": "json_schema",
                "json_schema": {"name": "answer", "strict": True, "schema": schema},
            }
        else:
            body |= {"stream": True, "stream_options": {"include_usage": True}}
        ending = None
        try:
            for event in self._events(body):
                if event.get("error"):
                    raise LLMFailure(f"{self.name} reported an error: {str(event['error'])[:200]}.")
                usage.input_tokens += (event.get("usage") or {}).get("prompt_tokens", 0)
                usage.output_tokens += (event.get("usage") or {}).get("completion_tokens", 0)
                for choice in event["choices"][:1]:
                    said = choice.get("delta") or choice.get("message") or {}
                    ending = "content_filter" if said.get("refusal") else ending or choice.get("finish_reason")
                    # LM Studio can put a reasoning model's JSON in `reasoning_content`.
                    yield str(said.get("content") or (schema and said.get("reasoning_content")) or "")
        except Unreachable as error:
            raise LLMFailure(f"{error} Check that the server runs, and its address, key and model.") from error
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise LLMFailure(
                f"{self._url} did not answer like a chat completions API. Check the address."
            ) from error
        if ending != "stop":
            raise LLMFailure(f"The reply of {self.name} {_ENDINGS.get(ending, f'ended with {ending}')}.")

    def _events(self, body: dict[str, Any]) -> Iterator[Any]:
        with connect(self._url, self._key, timeout=self._limits.timeout, retries=self._limits.retries) as client:
            answer = client.chat.completions.create(**body)
            for event in answer if body.get("stream") else [answer]:
                yield event.to_dict(warnings=False)
