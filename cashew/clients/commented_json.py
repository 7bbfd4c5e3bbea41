"""JSON that may hold comments, as Gemini CLI's settings do. Changing it keeps the comments."""

import json
import re
from typing import Any

_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\]|\\.)*")|//[^\n]*|/\*.*?(?:\*/|\Z)', re.S)
_BETWEEN = re.compile(r"[\s,:]*")


def blanked(text: str) -> str:
    """With spaces in place of the comments, so that every value stays where it was."""
    return _STRING_OR_COMMENT.sub(lambda found: found[1] or re.sub(r"[^\n]", " ", found[0]), text)


def _next_token(plain: str, at: int) -> int:
    between = _BETWEEN.match(plain, at)
    return between.end() if between else at


def _object(text: str, wanted: dict[str, Any], indent: str) -> str:
    """The text of an object, from its opening brace to its closing one, changed to hold `wanted`."""
    plain, decoder = blanked(text), json.JSONDecoder()
    members, comments, missing, last_end = [], "", dict(wanted), 1

    def comments_before(end: int) -> str:
        pairs = zip(text[last_end:end], plain[last_end:end], strict=True)
        return "".join(written for written, read in pairs if read != ",")

    while plain[start := _next_token(plain, last_end)] != "}":
        key, key_end = decoder.raw_decode(plain, start)
        value, end = decoder.raw_decode(plain, value_start := _next_token(plain, key_end))
        before = comments_before(start)
        comments += before if key in missing else before.rstrip(" \n") + "\n" * ("//" in before)
        if key in missing:
            new = _value(text[value_start:end], value, missing.pop(key), indent + "  ")
            members.append(comments + text[start:value_start] + new)
            comments = ""
        last_end = end
    for key, value in missing.items():
        members.append(f"\n{indent}  {json.dumps(key)}: {_value('', None, value, indent + '  ')}")
    return "{" + ",".join(members) + comments + comments_before(start) + "}"


def _value(text: str, old: Any, new: Any, indent: str) -> str:
    if text and old == new:
        return text
    if isinstance(old, dict) and isinstance(new, dict):
        return _object(text, new, indent)
    return json.dumps(new, indent=2, ensure_ascii=False).replace("\n", "\n" + indent)


def rewritten(text: str, wanted: dict[str, Any]) -> str:
    """A settings file's text, changed to hold `wanted`."""
    plain = blanked(text)
    if plain == text:
        return json.dumps(wanted, indent=2, ensure_ascii=False) + "\n"
    if not plain.strip():
        return f"{text}\n{json.dumps(wanted, indent=2, ensure_ascii=False)}\n"
    start, end = plain.index("{"), plain.rindex("}") + 1
    return text[:start] + _object(text[start:end], wanted, "") + text[end:]
