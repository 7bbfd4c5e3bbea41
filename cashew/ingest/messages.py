"""What all chats share: turning messages into drafts."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from cashew.records import Draft, Message, Session, Skipped, Source
from cashew.text.fields import UNREAD_SPEECH
from cashew.text.off_record import on_record
from cashew.text.secrets import scrub
from cashew.text.sentences import split_long
from cashew.text.traits import split_speaker
from cashew.text.words import words

PIECE_CHARS = 1200


def turns(
    messages: Sequence[Message], *, title: str = "", start: datetime | None = None, project: str | None = None
) -> list[Draft]:
    """A draft for each message, or several for a long one. A message without a time takes the one before it."""
    spoken = [(message, text) for message in on_record(messages) if (text := scrub(message.text).strip())]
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


def unread_speech(session: Session | None, source: Source) -> Iterator[Skipped]:
    """A format that has changed must not look like a conversation in which little was said."""
    if session and (count := session.left_out[UNREAD_SPEECH]):
        yield Skipped(
            source.locator,
            f"{count} of its messages held text in a shape that this version cannot read; the rest were read. "
            "Upgrade Cashew, or report the format",
        )
