"""How far a transcript has been captured, so that one more turn costs the same however long the session is.

The last few exchanges are read again each time. They hold the command that the new turn may have fixed.
"""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from itertools import islice
from pathlib import Path

from cashew import clients
from cashew.clients.database import HasDatabase
from cashew.clients.protocol import Client
from cashew.ingest.work import OPEN_PROMPTS
from cashew.records import Session
from cashew.text.jsonl import NUMBER, OFFSET, Event, events

WINDOW_BYTES = 1_000_000
CHECKED_BYTES = 4096


@dataclass(frozen=True)
class Bookmark:
    resume: int = 0  # the offset to read from
    prompt: int = 0  # of the last prompt that was captured
    end: int = 0  # of the last message
    check: str = ""  # a hash of the bytes before that, which differs if the file has been rewritten
    folder: str = ""  # where the session began
    numbers: tuple[int, int] = (0, 0)  # of the lines at `resume` and `prompt`, since some messages go by those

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


class Reading:
    """One reading of a transcript, from its bookmark on."""

    def __init__(self, client: Client, path: Path, bookmark: Bookmark) -> None:
        self._client, self._path, self._before = client, path, bookmark
        self._numbers: dict[int, int] = {}  # by offset

    def _lines(self, offset: int, number: int) -> Iterator[Event]:
        if isinstance(self._client, HasDatabase):
            yield from self._client.stored_lines(self._path.parent, self._path.name, offset)
            return
        if offset and self._client.NAME != clients.DEFAULT:  # only the first line names the session
            yield from islice(events(self._path, []), 1)
        for at, line in enumerate(events(self._path, [], offset), number):
            self._numbers[line[OFFSET]] = line[NUMBER] = at
            yield line

    def _from(self, offset: int, number: int) -> Session:
        return clients.read_session(self._client, self._lines(offset, number), self._path)

    def session(self) -> Session:
        """All of it if the user has gone back to before the bookmark."""
        before = self._before
        has_numbers = before.numbers[0] or isinstance(self._client, HasDatabase)
        if not (self._client.APPENDS and before.resume and has_numbers):
            return self._from(0, 0)
        session = self._from(before.resume, before.numbers[0])
        new = next((message for message in session.messages if message.offset > before.end), None)
        if session.loose_end > before.end:
            return self._from(0, 0)
        if new and not new.is_prompt and before.prompt < before.resume:  # a very long turn goes on
            session = self._from(before.prompt, before.numbers[1])
        elif before.prompt < before.resume:
            session.messages = [message for message in session.messages if message.offset > before.end]
        return replace(session, folder=before.folder or session.folder)

    def bookmark(self, session: Session, written: int) -> Bookmark:
        """Once the exchanges that had begun within the first `written` bytes are captured."""
        prompts = [m.offset for m in session.messages if m.is_prompt and m.offset < written]
        ends = [m.offset for m in session.messages if m.offset < written]
        if not ends:
            return self._before
        near = [offset for offset in prompts[-OPEN_PROMPTS - 1 :] if offset >= ends[-1] - WINDOW_BYTES]
        resume, prompt = near[0] if near else ends[-1], prompts[-1] if prompts else self._before.prompt
        numbers = self._numbers.get(resume, 0), self._numbers.get(prompt, self._before.numbers[1])
        return Bookmark(resume, prompt, ends[-1], _check(self._path, ends[-1]), session.folder, numbers)
