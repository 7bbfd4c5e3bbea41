"""What is embedded for a memory: its main text first, then any passages that would be lost in the whole."""

import re

from cashew.text.display import count_tokens
from cashew.text.sentences import sentences, split_long

LONG_TOKENS = 200  # a longer text also gets a vector for each passage, or its end would not be found
PASSAGE_TOKENS = 110
MAX_PASSAGES = 500
PROMPT_CHARS = 260  # a prompt mentions several things in passing, so its passages are small
PROMPT_PASSAGES = 4
SUMMARY_CHARS = 520  # an agent's answer gives its point first
_FENCE = re.compile(r"```.*?(?:```|\Z)", re.S)
_MARKUP = re.compile(r"[*#`|_=-]{2,}|[*#`|]")
_CLAUSE = re.compile(r"(?<=[,;]) (?=(?:and|but|so|can|could|which|since|because|i|I)\b)")
_WORD = re.compile(r"(?<![^\W\d_])[^\W\d_]{2,}+[,.?!]?(?!\S)")


def _is_prose(line: str) -> bool:
    return len(_WORD.findall(line)) >= 0.6 * len(line.split()) and not line.rstrip().endswith((";", "{", "}"))


def _of_prompt(text: str) -> list[str]:
    """The user's own sentences, in small groups, without the code and the logs between them."""
    lines = [line for line in _FENCE.sub("\n", text).split("\n") if line.strip() and _is_prose(line)]
    groups = [""]
    for clause in (part for line in lines for sentence in sentences(line) for part in _CLAUSE.split(sentence)):
        if len(groups[-1]) > PROMPT_CHARS // 3 and len(groups[-1]) + len(clause) > PROMPT_CHARS // 2:
            groups.append("")
        groups[-1] = f"{groups[-1]} {clause}".strip()
    return [group for group in groups if len(group) > 30][:PROMPT_PASSAGES]


def passages(text: str, heading: str | None, kind: str = "statement") -> list[str]:
    """`kind` is statement, prompt, answer, or work for an answer in a coding session."""
    if kind in ("answer", "work"):
        text = " ".join(_MARKUP.sub(" ", text).split()) or text
    whole, tokens = f"{heading}: {text}" if heading else text, count_tokens(text)
    if kind == "work":
        return [whole[:SUMMARY_CHARS]]
    if tokens <= 2 * LONG_TOKENS and kind == "answer":
        return [whole]
    if tokens <= 2 * LONG_TOKENS and kind == "prompt":
        return [whole[: 3 * PROMPT_CHARS], *_of_prompt(text)] if len(text) > PROMPT_CHARS else [whole]
    if tokens <= LONG_TOKENS:
        return [whole]
    size = max(len(text) * PASSAGE_TOKENS // tokens, len(text) // MAX_PASSAGES)
    return [whole, *dict.fromkeys(split_long(text, size))]


def passage_kind(*, is_record: bool, by_assistant: bool, in_project: bool) -> str:
    if not is_record:
        return "statement"
    if by_assistant:
        return "work" if in_project else "answer"
    return "prompt"
