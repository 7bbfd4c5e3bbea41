"""Transcripts that capture could not make sense of. `doctor` reports them, so that none is taken for empty."""

import os
from collections.abc import Mapping
from pathlib import Path

from cashew import paths
from cashew.capture import queue
from cashew.records import Session
from cashew.text.fields import UNREAD_SPEECH
from cashew.text.words import digest

NOT_JSON = "not JSON"
UNKNOWN = "text of an unknown type"


def _folder(env: Mapping[str, str]) -> Path:
    return Path(queue.folder(env), "unreadable")


def note(env: Mapping[str, str], transcript: str, session: Session) -> str | None:
    """Record what is wrong with a transcript that has just been read, if anything is."""
    file, left_out = _folder(env) / digest(transcript), session.left_out
    count = left_out[UNREAD_SPEECH] + (0 if session.messages else left_out[NOT_JSON] + left_out[UNKNOWN])
    if not count:
        file.unlink(missing_ok=True)
        return None
    paths.write_atomically(file, transcript)
    return f"{count:,} of the lines of {transcript} are in a shape that this version cannot read."


def listed(env: Mapping[str, str]) -> list[str]:
    """Those that are still there."""
    return sorted(filter(os.path.exists, (file.read_text("utf-8", "replace") for file in _folder(env).glob("*"))))
