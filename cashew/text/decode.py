"""Bytes as people really save them, turned into clean text."""

import codecs
import re
import unicodedata

from cashew.errors import BadSource

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_MULTIBYTE = re.compile(rb"[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}")


def sniff(head: bytes) -> str:
    """The encoding of a file that starts with these bytes."""
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    even, odd = head[:400:2].count(0), head[1:400:2].count(0)
    if max(even, odd) > len(head[:400]) / 4 and min(even, odd) <= max(even, odd) / 8:
        return "utf-16-be" if even > odd else "utf-16-le"
    try:
        codecs.getincrementaldecoder("utf-8")().decode(head, final=len(head) < 65536)
    except UnicodeDecodeError:
        return "utf-8" if len(_MULTIBYTE.findall(head)) > 2 else "cp1252"
    return "utf-8"


def _as_windows(error: UnicodeError) -> tuple[str, int]:
    """Read stray bytes as Windows-1252: files edited on several systems mix the two."""
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


LENIENT = "cashew-windows"
codecs.register_error(LENIENT, _as_windows)


def decode(data: bytes) -> str:
    text = data.decode(sniff(data[:65536]), LENIENT).rstrip("\0\x1a")
    if "\0" in text:
        raise BadSource("it is a binary file, not text")
    return unicodedata.normalize("NFC", text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n"))


def storable(text: str) -> str:
    """Replace what SQLite and UTF-8 cannot hold: NUL and lone surrogates."""
    return _UNSTORABLE.sub("\ufffd", text)
