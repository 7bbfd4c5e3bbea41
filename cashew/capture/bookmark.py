"""How far a transcript has been captured, so that one more turn costs the same however long the session is.

The last few exchanges are read again each time. They hold the command that the new turn may have fixed, and the
proposal that it may accept.
"""

import hashlib
import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from cashew import clients
from cashew.clients.protocol import Client
from cashew.ingest.logs import lines_of
from cashew.ingest.work import OPEN_PROMPTS
from cashew.records import Session
from cashew.text.jsonl import events

WINDOW_BYTES = 1_000_000
CHECKED_BYTES = 4096


@dataclass(frozen=True)
class Bookmark:
    resume: int = 0  # the offset to read from
    prompt: int = 0  # of the last prompt that was captured
    end: int = 0  # of the last message
    check: str = ""  # a hash of the bytes before that, which differs if the file has been rewritten
    folder: str = ""  # where the session began

    def __str__(self) -> str:
        return json.dumps(asdict(self))


def _check(path: Path, end: int) -> str:
    if path.parent.is_file():  # a session in a database, whose offsets are times and so stay true
        return ""
    with path.open("rb") as file:
        file.seek(max(end - CHECKED_BYTES, 0))
        return hashlib.sha256(file.read(min(end, CHECKED_BYTES))).hexdigest()[:16]


def load(saved: str, path: Path) -> Bookmark:
    """A saved bookmark, if it still fits the file."""
    bookmark = Bookmark(**json.loads(saved)) if saved else Bookmark()
    return bookmark if bookmark.check == _check(path, bookmark.end) else Bookmark()


def read(client: Client, path: Path, bookmark: Bookmark) -> Session:
    """The session from the bookmark on; all of it if the user has gone back to before that."""
    if not (client.APPENDS and bookmark.resume):
        return clients.read_session(client, lines_of(client, path), path)
    session = clients.read_session(client, events(path, [], bookmark.resume), path)
    new = next((message for message in session.messages if message.offset > bookmark.end), None)
    if session.loose_end > bookmark.end:
        return clients.read_session(client, events(path, []), path)
    if new and not new.is_prompt and bookmark.prompt < bookmark.resume:  # a very long turn goes on
        session = clients.read_session(client, events(path, [], bookmark.prompt), path)
    elif bookmark.prompt < bookmark.resume:
        session.messages = [message for message in session.messages if message.offset > bookmark.end]
    return replace(session, folder=bookmark.folder or session.folder)


def after(session: Session, path: Path, written: int, before: Bookmark) -> Bookmark:
    """The bookmark once the exchanges that had begun within the first `written` bytes are captured."""
    prompts = [m.offset for m in session.messages if m.is_prompt and m.offset < written]
    ends = [m.offset for m in session.messages if m.offset < written]
    if not ends:
        return before
    near = [offset for offset in prompts[-OPEN_PROMPTS - 1 :] if offset >= ends[-1] - WINDOW_BYTES]
    resume = near[0] if near else ends[-1]
    return Bookmark(
        resume, prompts[-1] if prompts else before.prompt, ends[-1], _check(path, ends[-1]), session.folder
    )
