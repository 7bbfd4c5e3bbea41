"""Leaving out what the user withholds from a conversation, and the replies, which tend to repeat it."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from cashew.records import Message
from cashew.redact import withholds, without_withheld


def on_record(messages: Iterable[Message]) -> Iterator[Message]:
    """All that follows a private span or an "off the record" is dropped, until the user's next prompt."""
    withheld = False
    for message in messages:
        if message.role == "user" and withholds(message.text):
            withheld = True
            yield replace(message, text=without_withheld(message.text))
        elif message.is_prompt or not withheld:
            withheld = False
            yield message


def exchange_on_record(user: str, assistant: str) -> tuple[str, str]:
    return (without_withheld(user), "") if withholds(user) else (user, assistant)
