"""`<private>` spans, however they are spelt."""

import logging
import re
from collections.abc import Iterator

from .spans import Span, matches, replace_spans

_TAG = re.compile(
    r"""(?:\\?[<＜\[]|&lt;)[ ]{0,3}(?P<closes>[/\\])?[ ]{0,3}
    (?P<name>p[rivate]{3,8}+(?:[-_:][\w-]{1,30})?)(?!\w)
    (?:(?P<attributes>(?:"[^"<]{0,200}"|[^<>＞\]&]){0,200}?)(?P<end>\\?[>＞\]]|&gt;))?""",
    re.I | re.X,
)
_TAG_HINTS = ("<", "＜", "&lt;", "[/")
_CODE = re.compile(r"(?<![`\w\\])(`{1,3})(?![`\s])[^\n]{1,300}?(?<!`)\1(?!`|\w\w)")
# As in `ssh -i <private key> host`.
_STANDS_FOR_A_VALUE = re.compile(r" (?:key|ip|repo|subnet|network|token|url|host|address|registry)[a-z ]*", re.I)


def strip_private(text: str) -> str:
    """Drop `<private>` spans, which may nest or run to the end. A tag in inline code is only a word."""
    spans, closed = private_spans(text)
    if not closed:
        logging.getLogger("cashew").warning("A <private> tag is never closed, so all text after it is left out.")
    return replace_spans(text, spans, "")


def private_spans(text: str) -> tuple[list[Span], bool]:
    """The spans, and whether the last is closed. A doubtful tag opens a span only if a closing tag follows."""
    if not any(any(matches(_TAG, text, hint)) for hint in _TAG_HINTS if hint in text):
        return [], True
    spans: list[Span] = []
    doubtful: dict[str, int] = {}
    depth = start = 0
    for tag, code in _tags(text):
        name = "private" if _spells_private(tag["name"].lower()) else tag["name"].lower()
        if not name.startswith("priv"):
            continue
        if not tag["closes"]:
            if name == "private" and _surely_opens(tag) and (depth or not code):
                start = start if depth else tag.start()
                depth += 1
            elif not depth:
                doubtful[name] = tag.start()
        elif depth:
            if name == "private" and not (code and code[0].strip("` ") == tag[0]):
                depth -= 1
                spans.append((start, _tag_end(tag)))
                doubtful[name] = start
        elif not code:
            if name in doubtful or (name == "private" and tag["end"]):
                spans.append((doubtful.get(name, tag.start()), _tag_end(tag)))
        elif doubtful.get(name, -1) > code.start() and _holds_words(text[doubtful[name] : tag.start()]):
            spans.append((doubtful[name], _tag_end(tag)))
    if depth:
        spans.append((start, len(text)))
    return spans, not depth


def _tags(text: str) -> Iterator[tuple[re.Match[str], re.Match[str] | None]]:
    """Each tag, with the inline code that it stands in."""
    codes = _CODE.finditer(text)
    code = next(codes, None)
    for tag in _TAG.finditer(text):
        while code and code.end() <= tag.start():
            code = next(codes, None)
        yield tag, code if code and code.start() < tag.start() else None


def _spells_private(name: str) -> bool:
    """True also with one letter missing or doubled, or with letters swapped."""
    letters = set(name)
    return letters <= set("private") and len(letters) >= 6 and len(name) <= 8 and name != "pirate"


def _surely_opens(tag: re.Match[str]) -> bool:
    if tag[0].lstrip("\\").startswith("["):
        return False
    if not tag["end"]:
        return tag[0].lower() == "<private"
    return not _STANDS_FOR_A_VALUE.fullmatch(tag["attributes"])


def _tag_end(closing: re.Match[str]) -> int:
    """A closing tag has no attributes, so a bracket further on is not its own."""
    return closing.end("name") if (closing["attributes"] or "").strip() else closing.end()


def _holds_words(opened: str) -> bool:
    return any(character.isalnum() for character in _TAG.sub("", opened))
