"""What all chats share: turning messages into drafts."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime

from cashew.ingest.off_record import on_record
from cashew.layers import DOCUMENT
from cashew.records import Draft, Message, Session, Skipped, Source
from cashew.redact import scrub, scrub_reply
from cashew.text.echo import shown_in, without_echoes
from cashew.text.fields import UNREAD_SPEECH
from cashew.text.sentences import split_long
from cashew.text.traits import split_speaker
from cashew.text.words import episode_item, words
from cashew.text.wrappers import without_paste_marks

PIECE_CHARS = 1200
MAX_SHOWN = 200  # sentences of ours that an answer is checked against
# How many pieces of each kind of message get a vector in an agent's session. The rest are found by their words.
VECTORS = {"prompt": 2, "talk": 2, "finding": 1, "plan": 2, "report": 1, "fix": 1, "choice": 1, "rejection": 1}
_HAS_WORDS = re.compile(r"[^\W_]")


def _speakers(texts: Sequence[str]) -> list[str | None]:
    """ "Ana: hi" names a speaker only where most messages open that way, unlike the odd "Error: ..."."""
    speakers = [split_speaker(text)[0] for text in texts]
    named = [speaker for speaker in speakers if speaker]
    if len(named) > 0.7 * len(texts) and len(set(named)) < len(named):
        return [next(iter(words(speaker or "")), None) for speaker in speakers]
    return [None] * len(texts)


def _scrubbed(messages: Iterable[Message]) -> Iterator[tuple[Message, str]]:
    """A bare reply can be a password only because of the question before it."""
    question = ""
    for message in messages:
        is_clean = message.kind == "change"  # its path has been scrubbed
        text = message.text if is_clean else without_paste_marks(scrub(message.text)).strip()
        yield message, scrub_reply(question, text) if message.role == "user" else text
        question = text if message.kind in ("talk", "commentary", "finding") and message.role == "assistant" else ""


def turns(
    messages: Iterable[Message],
    *,
    title: str = "",
    start: datetime | None = None,
    project: str | None = None,
    repositories: Mapping[str, str | None] | None = None,
) -> list[Draft]:
    """A draft for each message, or several for a long one. A message without a time takes the one before it.

    For an agent's session, the messages are `told_briefly`, and `repositories` gives the project of each folder.
    """
    messages = on_record(messages) if repositories is None else messages
    said = list(_scrubbed(messages))
    said = [(message, text) for message, text in said if text and (repositories is None or _HAS_WORDS.search(text))]
    drafts: list[Draft] = []
    shown: list[set[str]] = []
    scope = project
    for (message, text), speaker in zip(said, _speakers([text for _, text in said]), strict=True):
        start = message.time or start
        if message.kind == "recalled":
            shown = [*shown, *shown_in(text)][-MAX_SHOWN:]
            continue
        if repositories and (message.is_prompt or not drafts):
            scope = repositories.get(message.folder) or project
        vectors = VECTORS.get("prompt" if message.is_prompt else message.kind, 0)
        for at, piece in enumerate([text] if message.kind == "fix" else split_long(text, PIECE_CHARS)):
            is_speech = message.role == "assistant" and message.kind not in ("change", "failure", "fix")
            kept = without_echoes(piece, shown) if shown and is_speech else piece
            if kept != piece and not _HAS_WORDS.search(kept):
                continue
            drafts.append(
                Draft(
                    text=kept,
                    form="turn",
                    role=message.role,
                    type=message.kind,
                    time=start,
                    ref=message.ref,
                    speaker=speaker,
                    context=None if drafts else title or None,
                    project=scope,
                    item=episode_item(message.ref, piece),
                    words_only=repositories is not None and at >= vectors,
                    scrubbed=True,
                    authority=message.authority or (DOCUMENT if message.scripted and message.is_prompt else ""),
                    steps=() if at else message.steps,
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
