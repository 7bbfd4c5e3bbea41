"""Transcripts that capture could not make sense of. `doctor` reports them, so that none is taken for empty."""

import logging
import os
from collections.abc import Mapping
from itertools import islice
from pathlib import Path

from cashew import paths
from cashew.capture import queue
from cashew.clients.database import transcript_exists
from cashew.records import Session
from cashew.text.fields import UNREAD_SPEECH
from cashew.text.jsonl import events
from cashew.text.words import digest

log = logging.getLogger("cashew")
FIRST_LINES = 200
UNKNOWN = "text of an unknown type"


def _folder(env: Mapping[str, str]) -> Path:
    return Path(queue.folder(env), "unreadable")


def _lines_lost(transcript: str, session: Session) -> int:
    if session.messages or not os.path.isfile(transcript):
        return session.left_out[UNREAD_SPEECH]
    broken: list[int] = []
    list(islice(events(Path(transcript), broken), FIRST_LINES))
    return session.left_out[UNREAD_SPEECH] + session.left_out[UNKNOWN] + len(broken)


def note(env: Mapping[str, str], transcript: str, session: Session) -> None:
    """Record what is wrong with a transcript that has just been read, if anything is."""
    file = _folder(env) / digest(transcript)
    if count := _lines_lost(transcript, session):
        paths.write_atomically(file, transcript)
        log.warning("%s of the lines of %s are in a shape that this version cannot read.", count, transcript)
    else:
        file.unlink(missing_ok=True)


def listed(env: Mapping[str, str]) -> list[str]:
    """Those that are still there."""
    return sorted(
        filter(transcript_exists, (file.read_text("utf-8", "replace") for file in _folder(env).glob("*")))
    )
