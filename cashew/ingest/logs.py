"""Readers of agents' logs, which hold a session a file, and of their databases."""

import logging
import os
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path

from cashew import clients, paths, repository
from cashew.clients.database import HasDatabase
from cashew.clients.protocol import Client
from cashew.errors import BadSource
from cashew.ingest.messages import turns, unread_speech
from cashew.ingest.off_record import on_record
from cashew.ingest.reader import Item, Reader, Seen, each_file, files
from cashew.ingest.work import told_briefly
from cashew.records import Document, Session, Skipped, Source, Unchanged
from cashew.text.decode import storable
from cashew.text.jsonl import Event, events, first_events

log = logging.getLogger("cashew")


def document(session: Session, source: Source, version: str, project: str | None = None) -> Document:
    """`project` is for messages outside any repository; it defaults to the folder in which the session began."""
    home = os.path.realpath(paths.user_home(os.environ))
    folders = {session.folder, *(message.folder for message in session.messages)} - {""}
    repositories = {folder: repository.project_at(folder, home, session.remote) for folder in folders}
    trees = {folder: str(repository.top(Path(folder), home) or session.folder) for folder in folders}

    def relative(path: str, folder: str) -> str:
        folder = folder or session.folder
        path = os.path.normpath(os.path.join(folder, path))
        tops = (top for top in (trees.get(folder), repositories.get(folder), session.folder) if top)
        return next((os.path.relpath(path, top) for top in tops if path.startswith(top.rstrip("/") + "/")), path)

    root = repositories.get(session.folder)
    told = told_briefly(list(on_record(session.messages)), relative)
    return Document(
        source,
        turns(told, project=project or root or session.folder or None, repositories=repositories),
        version,
        complete=False,
        withdrawn=frozenset(session.withdrawn),
        session=session,
    )


def log_reader(
    kind: str,
    description: str,
    find: Callable[[Path], Iterator[Path | Skipped]],
    is_ours: Callable[[Event], bool],
    parse: Callable[[Iterator[Event], Path], Session],
) -> Reader:
    def recognised(path: Path) -> bool:
        return any(map(is_ours, first_events(path)))

    def detect(root: Path) -> bool:
        try:
            return any(recognised(path) for path in islice(find(root), 20) if isinstance(path, Path))
        except (BadSource, OSError):
            return False

    def read_file(path: Path, source: Source, version: str) -> Iterator[Item]:
        broken: list[int] = []
        transcript = parse(events(path, broken), path)
        if not transcript.messages and not recognised(path) and (broken or path == Path(source.root)):
            raise BadSource(f"it holds no {kind} messages in UTF-8; `cashew ingest PATH` detects the format")
        if broken:
            transcript.left_out["not JSON"] = len(broken)
        yield document(transcript, source, version)
        yield from unread_speech(transcript, source)
        if broken:  # the agent wrote it, so nobody can mend it
            log.warning(
                "Line %d of %s is not a JSON object in UTF-8 (%d such in all). The other lines were read.",
                broken[0], source.locator, len(broken),
            )  # fmt: skip

    def read(root: Path, seen: Seen) -> Iterator[Item]:
        return each_file(kind, root, find(root), seen, read_file)

    return Reader(kind, description, detect, read)


def lines_of(client: Client, transcript: Path) -> Iterator[Event]:
    """A whole session, for the client's `read_session`."""
    if isinstance(client, HasDatabase):
        return client.stored_lines(transcript.parent, transcript.name)
    return events(transcript, [])


def _database_reader(
    client: Client, versions: Callable[[Path], dict[str, str]], find: Callable[[Path], Iterator[Path | Skipped]]
) -> Reader:
    def detect(root: Path) -> bool:
        return any(isinstance(path, Path) and client.is_transcript(path.name) for path in find(root))

    def read_file(file: Path, root: Path, seen: Seen) -> Iterator[Item]:
        for name, version in versions(file).items():
            transcript = file.resolve() / name
            source = Source(client.KIND, storable(str(transcript)), root=storable(str(root)))
            if seen(source.locator) == version:
                yield Unchanged(source)
                continue
            session = clients.read_session(client, lines_of(client, transcript), transcript)
            yield document(session, source, version)
            yield from unread_speech(session, source)

    def read(root: Path, seen: Seen) -> Iterator[Item]:
        for file in find(root):
            try:
                yield from [file] if isinstance(file, Skipped) else read_file(file, root, seen)
            except BadSource as error:
                yield Skipped(storable(str(file)), str(error))

    return Reader(client.KIND, client.TRANSCRIPTS, detect, read)


def client_reader(client: Client) -> Reader:
    def find(root: Path) -> Iterator[Path | Skipped]:
        return files(root, client.is_transcript, lambda path, _: path.name in client.SKIPPED_FOLDERS)

    if isinstance(client, HasDatabase):
        return _database_reader(client, client.stored_versions, find)
    return log_reader(
        client.KIND, client.TRANSCRIPTS, find, client.recognises, partial(clients.read_session, client)
    )
