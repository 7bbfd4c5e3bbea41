"""Chat exports: large JSON arrays, bare or inside zips, read one conversation at a time."""

import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO, Any

import ijson

from cashew.errors import BadSource
from cashew.ingest.messages import unread_speech
from cashew.ingest.reader import Item, Reader, Seen, each_file, files
from cashew.records import Document, Skipped, Source
from cashew.text.decode import json_text

MAX_DEPTH = 200
MAX_CONVERSATION_CHARS = 200_000_000
MAX_ZIP_NESTING = 3
MAX_RATIO = 250  # real exports shrink about tenfold
_CONVERSATIONS = re.compile(r"(?:^|/)conversations(?:[-_ ]?\(?\d+\)?)?\.json$", re.I)
_ATTACHMENT = re.compile(r"(?:^|/)file[-_][0-9a-z]{16}", re.I)  # as ChatGPT names the files of a chat
_ESCAPE = re.compile(r"\\(?:\\|ud[89ab]..\\ud[c-f]..|(ud[89a-f]..))", re.I)
_MESSAGE_KEYS = ("chat_messages", "mapping", "messages")  # a conversation with none of them is merely empty
_UNREADABLE: list[type[Exception]] = [zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError]
with suppress(ImportError):  # some builds of Python lack it, and they can still read everything else
    from lzma import LZMAError

    _UNREADABLE.append(LZMAError)
Convert = Callable[[dict[str, Any], str], Document]


def _streams(file: IO[bytes], depth: int = 0) -> Iterator[IO[bytes]]:
    """The file itself, or each file of conversations in it if it is a zip."""
    zipped = file.read(2) == b"PK"
    file.seek(0)
    if not zipped:
        yield file
        return
    if depth >= MAX_ZIP_NESTING:
        raise BadSource(f"its zips are nested more than {MAX_ZIP_NESTING} deep; unpack it first")
    with zipfile.ZipFile(file) as archive:
        members = [
            member
            for member in sorted(archive.infolist(), key=lambda member: member.filename)
            if (_CONVERSATIONS.search(member.filename) or member.filename.lower().endswith(".zip"))
            and not re.search("__MACOSX|light_metadata", member.filename)
            and not _ATTACHMENT.search(member.filename)
        ]
        size = sum(member.file_size for member in members)
        if size > 20_000_000 and size > MAX_RATIO * sum(
            {m.header_offset: m.compress_size for m in members}.values()
        ):
            raise BadSource(
                f"it would unpack to more than {MAX_RATIO} times its size; unpack it yourself if you trust it"
            )
        for member in members:
            with archive.open(member) as inner:
                yield from _streams(inner, depth + 1)


class _Utf8:
    """Any form of Unicode as UTF-8, without the halves of surrogate pairs that a cut-off message leaves."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._text = json_text(stream)
        self.chars = 0  # since the last whole conversation

    def read(self, size: int) -> bytes:
        chunk = self._text.read(size)
        while "\\" in chunk[-6:] and (more := self._text.read(7)) and len(chunk) < 4 * size:
            chunk += more
        self.chars += len(chunk)
        if self.chars > MAX_CONVERSATION_CHARS:
            raise BadSource(f"one conversation in it is larger than {MAX_CONVERSATION_CHARS // 1_000_000} MB")
        return _ESCAPE.sub(lambda match: "\\ufffd" if match[1] else match[0], chunk).encode("utf-8", "replace")


def _values(stream: IO[bytes]) -> Iterator[Any]:
    """The items of a top-level array, or the one top-level object."""
    text, depth, top, builder = _Utf8(stream), 0, None, ijson.ObjectBuilder()
    for event, value in ijson.basic_parse(text):
        if top is None and (top := int(event == "start_array")):
            depth = 1
            continue
        depth += 1 if event in ("start_map", "start_array") else -1 if event in ("end_map", "end_array") else 0
        if depth > MAX_DEPTH:
            raise BadSource(f"its JSON is nested more than {MAX_DEPTH} deep")
        if depth >= top:
            builder.event(event, value if event != "number" or isinstance(value, int) else float(value))
            if depth == top:
                whole, builder, text.chars = builder.value, ijson.ObjectBuilder(), 0
                inner = whole.get("conversations") if isinstance(whole, dict) and not top else None
                yield from inner if isinstance(inner, list) else [whole]


def conversations(path: Path) -> Iterator[Any]:
    try:
        with path.open("rb") as file:
            for stream in _streams(file):
                yield from _values(stream)
    except UnicodeError as error:
        raise BadSource(
            f"it is cut short or is not UTF-8 ({error}); save it as UTF-8, or download the export again"
        ) from error
    except ijson.JSONError as error:
        detail = (
            error.args[0].decode("utf-8", "replace") if isinstance(error.args[0], bytes) else str(error)
        ).split("\n")[0]
        raise BadSource(f"it is cut short or is not JSON ({detail}); download the export again") from error
    except tuple(_UNREADABLE) as error:
        raise BadSource(
            f"the zip is cut short, damaged or encrypted ({error}); download the export again"
        ) from error


def _candidates(root: Path) -> Iterator[Path | Skipped]:
    def wanted(name: str) -> bool:
        return bool(_CONVERSATIONS.search(name)) or (
            name.endswith((".zip", ".dat")) and "light_metadata" not in name
        )

    def ignored(path: Path, is_folder: bool) -> bool:
        if is_folder:
            return len(path.parts) - len(root.parts) > 1
        if _ATTACHMENT.search(path.name):
            return True
        return path.suffix.lower() == ".dat" and not _is_renamed_export(path)

    return files(root, wanted, ignored)


def _is_renamed_export(path: Path) -> bool:
    """A browser may save the zip as .dat, but an unpacked export's attachments have that suffix too."""
    if any(path.parent.glob("conversations*.json")) or not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            return file.read(2) == b"PK"
    except OSError:
        return True  # reading it will say what is wrong


def export_reader(kind: str, description: str, marker: str, convert: Convert) -> Reader:
    """A reader for exports whose conversations have the key `marker`."""

    def detect(root: Path) -> bool:
        for path in (path for path in _candidates(root) if isinstance(path, Path)):
            try:
                first = next(conversations(path), None)
            except (BadSource, OSError):
                if path == root and path.suffix.lower() in (".zip", ".json"):
                    return True  # reading it will say what is wrong
                continue
            if isinstance(first, dict) and (marker in first or "data_files" in first):
                return True
        return False

    def read_file(root: Path, path: Path, source: Source, version: str) -> Iterator[Item]:
        found = odd = 0
        for conversation in conversations(path):
            if isinstance(conversation, dict) and "data_files" in conversation:
                raise BadSource(
                    "it is only the export's manifest; download the zips that it links to, and ingest their folder"
                )
            if isinstance(conversation, dict) and isinstance(conversation.get(marker), list | dict):
                found += 1
                document = convert(conversation, source.root)
                yield document
                yield from unread_speech(document.session, document.source)
            elif not isinstance(conversation, dict) or any(map(conversation.get, _MESSAGE_KEYS)):
                odd += 1
        if odd:
            yield Skipped(
                source.locator,
                f"{odd} of its entries are not {kind} conversations (they lack `{marker}`); "
                "try `cashew ingest PATH`",
            )
        elif found:
            yield Document(source, [], version)  # so that the whole file can be skipped next time
        elif path == root:
            raise BadSource("it holds no conversations")

    def read(root: Path, seen: Seen) -> Iterator[Item]:
        return each_file(kind, root, _candidates(root), seen, partial(read_file, root))

    return Reader(kind, description, detect, read)
