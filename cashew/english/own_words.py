"""The sentences of a prompt that the user wrote as their own: not pasted, quoted, code or a log."""

import re

from cashew.text.sentences import sentences

TYPED_CHARS = 1500  # of a longer prompt, only the opening and the close are likely to have been typed
_PASTE = re.compile(r"<pasted_content[^<>]*>(.*?)(?:</pasted_content[^<>]*>|\Z)", re.S)
_NOT_SAID = re.compile(
    r"```.*?(?:```|\Z)|\"\"\".*?(?:\"\"\"|\Z)|<(\w[\w-]{2,30})>.{0,5000}?</\1>|^ *>[^\n]*", re.S | re.M
)
_QUOTATION = re.compile(r'(?:(?<=\s)|^)["“][^"“”]{25,2000}["”]')
_OTHERS_WORDS = re.compile(
    r"(?:\b(?:wrote|writes|said|says|sent(?: me| us| over)?|replied|posted|suggests|suggested|told (?:me|us)|reads"
    r"|found)(?: this)?(?: (?:in|on|at) [^:\n]{1,30})?"
    r"|\b(?:e-?mail|message|comments?|review|reviewer|feedback|reply|response|ticket|thread|article|post"
    r"|docs?|readme"
    r"|transcript|minutes|notes|output|logs?|text|letter|quote|spec|prompt|excerpt|paragraph)(?: (?:from|by|on"
    r"|of|in|i got)\b[^:\n]{0,40})?"
    r"|\b(?:translate|summari[sz]e|proofread|rewrite|review|address|check|explain|fix)\b[^:\n]{0,40})"
    r"(?: this| the following| below)? ?:(?=\s)",
    re.I,
)
# A paragraph that points at what is below it.
_SHOWS_SOMETHING = re.compile(r"(?:\b(?:this|these|following|below)(?: \w{1,20})?\W{0,2}|:)[ \t]*\n\s*\n", re.I)
_SOMEBODY_ELSES = re.compile(rf"(?:{_OTHERS_WORDS.pattern})[ \t]*\n", re.I)
_CODE = re.compile(
    r"[{};]\s*$|=>|==|^\s*(?:\$|#|//|\||at |File \"|[+-]{2}|\w+\()|\d\d:\d\d:\d\d"
    r"|^.{0,40}?(?<!\w )\b(?:ERROR|WARN\w*|INFO|DEBUG)\b|:\d+:\d"
)
_BULLET = re.compile(r"^\s*(?:[-*•]|\d{1,2}[.)])\s+")
_COMMAND = re.compile(r"/([\w:-]+)\s+")


def typed_text(prompt: str) -> str:
    """A slash command's arguments are for its one task, except those of `/remember`."""
    if command := _COMMAND.match(prompt):
        asks = command[1].rpartition(":")[2] in ("remember", "memory", "memorize", "memorise", "note")
        prompt = "Remember: " + prompt[command.end() :] if asks else ""
    if (paste := _PASTE.fullmatch(prompt.strip())) and len(paste[1]) < TYPED_CHARS // 3:
        prompt = paste[1]  # people also paste their own prompts
    text = _NOT_SAID.sub("\n", _PASTE.sub("\n", prompt))
    if len(text) > TYPED_CHARS:
        paragraphs = text.strip().split("\n\n")
        text = "\n\n".join(dict.fromkeys(p for p in (paragraphs[0], paragraphs[-1]) if len(p) < TYPED_CHARS // 2))
    return text.replace("’", "'")


def before_others_words(text: str) -> str:
    """Nothing shows where a paste ends, so all that follows its introduction may be somebody else's."""
    ends = [found.end() for pattern in (_OTHERS_WORDS, _SHOWS_SOMETHING) if (found := pattern.search(text))]
    return text[: min(ends, default=len(text))]


def without_quotations(text: str) -> str:
    """A quoted phrase may be a part of the user's own sentence, but whole sentences are not."""
    return _QUOTATION.sub(
        lambda quoted: '"…"' if len(sentences(quoted[0])) > 1 or "\n" in quoted[0] else quoted[0], text
    )


def lines_of(text: str, keep: re.Pattern[str] | None = None) -> list[list[str]]:
    """The sentences of each line that is prose, or that opens with what `keep` matches."""
    lines = (_BULLET.sub("", line).strip() for line in text.split("\n"))
    return [sentences(line) for line in lines if line and (not _CODE.search(line) or (keep and keep.match(line)))]


def not_pasted(prompt: str) -> str:
    """A prompt less its code, its quotations and whatever follows the introduction of somebody else's words."""
    text = _NOT_SAID.sub("\n", prompt)
    introduction = _SOMEBODY_ELSES.search(text)
    return text[: introduction.end()] if introduction else text
