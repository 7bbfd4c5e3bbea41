"""Text that a client or a hook put into a message, and that nobody said."""

import re

_TAGS = (
    "cashew-memory|system-reminder|user-prompt-submit-hook|session-start-hook|command-(?:name|message|args)|tick|goal"
    "|local-command-(?:stdout|stderr|caveat)|ide_opened_file|ide_selection|task-notification|bash-(?:input|stdout|stderr)"
)
_WRAPPED = re.compile(
    rf"<({_TAGS})(?: [^<>]*)?>.*?(?:</\1>|\Z)|\[Request interrupted by user[^\[\]]*\]|=== GRAPH OVERVIEW "
    r"===.*?(?:=== END CONTEXT ===|\Z)",
    re.S,
)
_PASTE_MARK = re.compile(r"</?pasted_content[^<>]{0,200}>")


def unwrapped(text: str) -> str:
    if "<" in text or "[Request" in text or "=== GRAPH" in text:
        text = _WRAPPED.sub("", text)
    return text.strip()


def without_paste_marks(text: str) -> str:
    return _PASTE_MARK.sub("", text) if "pasted_content" in text else text


def enclosed(text: str, tag: str) -> str | None:
    """What stands between the first opening of a tag and its last closing."""
    inner, closing, _ = text.partition(f"<{tag}>")[2].rpartition(f"</{tag}>")
    return inner if closing else None
