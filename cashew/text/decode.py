"""Bytes as people really save them, turned into clean text."""

import io
import json
import re
import unicodedata
from typing import IO

from cashew.errors import BadSource

# A second Latin code page would be mistaken for Windows-1252 in English text with an odd "£" or "ï".
_ENCODINGS = (
    "ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 utf-32-le utf-32-be "
    "cp1252 cp1251 koi8-r cp1253 cp1255 cp1256 cp932 euc-jp gb18030 big5 cp949"
).split()
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def decode(data: bytes) -> str:
    """A file that a person wrote, in whichever encoding their editor chose."""
    import chardet

    encoding = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)["encoding"]
    if encoding is None or "\0" in (text := data.decode(encoding, "replace").rstrip("\0\x1a")):
        raise BadSource("it is a binary file, not text")
    return unicodedata.normalize("NFC", text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n"))


def json_text(file: IO[bytes]) -> io.TextIOWrapper:
    """A seekable file of JSON or JSON Lines, which is always Unicode. Reading anything else raises UnicodeError."""
    encoding = json.detect_encoding(file.read(4))
    file.seek(0)
    return io.TextIOWrapper(file, encoding, "surrogatepass")


def storable(text: str) -> str:
    """Replace what SQLite and UTF-8 cannot hold: NUL and lone surrogates."""
    return text if text.isascii() and "\0" not in text else _UNSTORABLE.sub("\ufffd", text)
