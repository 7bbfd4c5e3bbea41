"""What all chats share: turning messages into drafts."""

from collections.abc import Sequence
from datetime import datetime

from cashew.records import Draft, Message
from cashew.text.secrets import scrub
from cashew.text.sentences import split_long
from cashew.text.traits import split_speaker
from cashew.text.words import words

PIECE_CHARS = 1200


def turns(
    messages: Sequence[Message], *, title: str = "", start: datetime | None = None, project: str | None = None
) -> list[Draft]:
    """A draft for each message, or several for a long one. A message without a time takes the one before it."""
    spoken = [(message, text) for message in messages if (text := scrub(message.text).strip())]
    # "Ana: hi" names a speaker only where most messages open that way, unlike the odd "Error: ...".
    speakers = [split_speaker(text)[0] for _, text in spoken]
    named = [speaker for speaker in speakers if speaker]
    by_name = len(named) > 0.7 * len(spoken) and len(set(named)) < len(named)
    drafts: list[Draft] = []
    for (message, text), speaker in zip(spoken, speakers, strict=True):
        start = message.time or start
        for piece in split_long(text, PIECE_CHARS):
            drafts.append(
                Draft(
                    text=piece,
                    form="turn",
                    role=message.role,
                    time=start,
                    ref=message.ref,
                    speaker=words(speaker)[0] if by_name and speaker and words(speaker) else None,
                    context=None if drafts else title or None,
                    project=project,
                )
            )
    return drafts
