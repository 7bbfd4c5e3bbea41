"""The backend protocol, and the wrapper through which every call is redacted and counted."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Literal, Protocol, TypedDict

from cashew.config.schema import Llm
from cashew.errors import LLMFailure
from cashew.records import Usage
from cashew.redact import redact
from cashew.text.decode import storable
from cashew.text.display import count_tokens

Schema = dict[str, Any]
MAX_OUTPUT_TOKENS = 8192
_THINK, _END_THINK = "<think>", "</think>"


class Message(TypedDict):
    role: Literal["user", "assistant"]
    content: str


class Backend(Protocol):
    name: str

    def reply(self, system: str, messages: Sequence[Message], schema: Schema | None, usage: Usage) -> Iterator[str]:
        """The answer in pieces. With a schema it is JSON. Anything but a complete answer raises LLMFailure."""
        ...


def count_usage(reported: dict[str, Any], usage: Usage) -> None:
    """Anthropic reports cached input apart from the rest, and with `claude` that is most of it."""
    inputs = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
    usage.input_tokens += sum(reported.get(name) or 0 for name in inputs)
    usage.output_tokens += reported.get("output_tokens") or 0


def as_one_prompt(messages: Sequence[Message]) -> str:
    """For backends that take no list of messages."""
    if len(messages) == 1:
        return messages[0]["content"]
    return "Continue this conversation with the assistant's next message only.\n" + json.dumps(
        messages, ensure_ascii=False
    )


class FunctionBackend:
    name = "model_fn"

    def __init__(self, function: Callable[[str], str]) -> None:
        self._function = function

    def reply(self, system: str, messages: Sequence[Message], schema: Schema | None, usage: Usage) -> Iterator[str]:
        prompt = f"{system}\n\n{as_one_prompt(messages)}"
        try:
            text = self._function(prompt)
        except Exception as error:  # a plugin boundary: the caller's function may raise anything
            raise LLMFailure(f"model_fn raised {type(error).__name__}: {redact(str(error))[0][:200]}.") from error
        if not isinstance(text, str):
            raise LLMFailure(f"model_fn returned {type(text).__name__}, not text.")
        usage.input_tokens += count_tokens(prompt)
        usage.output_tokens += count_tokens(text)
        yield text


def _without_thinking(pieces: Iterable[str]) -> Iterator[str]:
    """A reply without the <think> block that it may open with. Further on, the tag is a part of the answer."""
    rest, held = iter(pieces), ""
    for piece in rest:
        held += piece
        opening = held.lstrip()
        if opening.startswith(_THINK):
            if answer := opening.partition(_END_THINK)[2].lstrip():
                yield answer
                break
        elif not _THINK.startswith(opening):
            yield held
            break
    yield from rest


class Model:
    def __init__(
        self, backend: Backend, chunk_chars: int = Llm.chunk_chars, context_chars: int | None = None
    ) -> None:
        self._backend = backend
        self.context_chars = context_chars  # for a model whose context is small
        self.max_input_chars = min(
            chunk_chars, context_chars or chunk_chars
        )  # the most text that one extraction call should get
        self.name = backend.name
        self.usage = Usage()

    def stream(self, system: str, messages: Sequence[Message], schema: Schema | None = None) -> Iterator[str]:
        self.usage.calls += 1
        clean = [Message(role=m["role"], content=redact(storable(m["content"]))[0]) for m in messages]
        said = False
        for piece in _without_thinking(self._backend.reply(redact(storable(system))[0], clean, schema, self.usage)):
            said |= bool(piece.strip())
            yield piece
        if not said:
            raise LLMFailure(f"{self.name} gave an empty reply.")

    def text(self, system: str, prompt: str, schema: Schema | None = None) -> str:
        return "".join(self.stream(system, [Message(role="user", content=prompt)], schema)).strip()


def parse_json(text: str) -> Any:
    """JSON, bare or in a code fence."""
    fenced = re.match(r"(?>.*?^```(?:json)?[ \t\r]*\n)(.*)\n[ \t]*```[ \t\r]*$", text, re.S | re.M)
    try:
        return json.loads(fenced[1] if fenced else text)
    except RecursionError as error:
        raise ValueError("nested too deeply") from error
