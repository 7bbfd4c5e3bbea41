"""Stored text made safe to show."""

import json
import re

# Compiled on first use, which spares a warm command the time.
_CONTROL = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
CHARS_PER_TOKEN = 4


def printable(text: str) -> str:
    """Defuse terminal escapes and direction overrides."""
    return re.sub(_CONTROL, "\ufffd", text)


def dumps(value: object, indent: int | None = None) -> str:
    """JSON that is readable in any script, and safe for a terminal and for `splitlines`."""
    text = json.dumps(value, ensure_ascii=False, indent=indent)
    return (
        text
        if text.isascii()
        else re.sub("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]", lambda m: f"\\u{ord(m[0]):04x}", text)
    )


def one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def count_tokens(text: str) -> int:
    """An estimate that errs high: four ASCII characters to a token, and a token for any other."""
    wide = len(text) - len(text.encode("ascii", "ignore"))
    return -(-(len(text) - wide) // CHARS_PER_TOKEN) + wide


def clip(text: str, tokens: int) -> str:
    """Shorten to a number of tokens, marking the cut."""
    if count_tokens(text) <= tokens:
        return text
    text = text[: max(tokens - 1, 1) * CHARS_PER_TOKEN]
    while len(text) > 1 and count_tokens(text) >= tokens:
        text = text[: len(text) * 9 // 10]
    head, _, tail = text.rpartition(" ")
    return (head if head and len(tail) < 20 else text) + "…"


def inert(text: str) -> str:
    """One line that cannot close a tag in a prompt, or open one of an agent's own. `2>&1` and `a < b` stay."""
    return re.sub(
        r"(?i)<(?=\s*/\s*[a-z][\w-]*\s*>|/?\s*(?:cashew|system|human|user|assistant|\w+[-_]\w))",
        "‹",
        one_line(text),
    )


def plural(count: int, noun: str) -> str:
    many = noun[:-1] + "ies" if noun.endswith("y") else noun + "s"
    return f"{count:,} {noun if count == 1 else many}"


def short_id(session: str) -> str:
    """Random ids are told apart by their start; those that begin with a time are not."""
    return session[:8] if len(session) == 36 and session[14] != "7" else session
