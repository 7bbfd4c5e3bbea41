"""Removing credentials and `<private>` spans before text is stored, logged or sent anywhere."""

import logging
import re

MARK = "[REDACTED]"

_TOKENS = re.compile(
    r"""-----BEGIN[A-Z0-9 ]*PRIVATE[ ]KEY[A-Z ]*-----
     (?:.{0,20000}?-----END[A-Z0-9 ]*-----|(?:\s*[A-Za-z0-9+/=]{16,})*)
    |(?<![A-Za-z0-9])(?:
        sk-(?=[\w-]{0,80}[A-Z\d])[\w-]{20,} | [sr]k_(?:live|test)_\w{10,} | whsec_\w{16,}
      | gh[pousr]_[A-Za-z0-9]{20,} | github_pat_\w{20,} | glpat-[\w-]{16,}
      | xox[a-z]-[\w-]{10,} | xapp-[\w-]{10,} | hooks\.slack\.com/services/[\w/]{20,}
      | (?:AKIA|ASIA)[A-Z0-9]{16} | AIza[\w-]{30,} | ya29\.[\w-]{20,}
      | (?:hf|npm|gsk|dop_v1|shpat)_[A-Za-z0-9]{24,} | pypi-[\w-]{40,} | xai-[A-Za-z0-9]{30,}
      | SG\.[\w-]{16,}\.[\w-]{16,} | eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,} | \d{8,10}:AA[\w-]{30,}
    )""",
    re.X | re.S,
)
_URL_PASSWORD = re.compile(r"(://[^\s/:@]*:)(?!\d+/)(\S{1,200})(?=@[\w\[])")
_AUTHORIZATION = re.compile(r"(\b(?:Bearer|Authorization: *(?:Basic|Token)) +)([\w.~+/=-]{12,})", re.I)
_ASSIGNED = re.compile(
    r"((?:(?:api|access|secret|licen[cs]e)[ -]?key|_key|secret|token|pass(?:word|wd|phrase)|_pass|_pwd)"
    r"""(?: (?:for|of|to) [\w .-]{1,30}?)?["'`*]{0,2}(?: *[:=](?:\*\*)? *| is (?:now )?)["'`]?)"""
    r"""([^\s"'`]{4,}?)(?=[.,;]?(?:[\s"'`]|&\w+=|$))""",
    re.I,
)
# These say where a secret is, not what it is.
_POINTER = re.compile(
    r"\$\{?[A-Z_][A-Z0-9_]*\}?|\$[({].*|[<{\[%].*|\*+|[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+|[A-Za-z_.]+[(\[].*"
    r"|[a-z]+://.*|~?\.?(?:/[a-z0-9_.-]+)+|\d+-[a-z-]+"
)
_WORDS = re.compile(r"[A-Za-z_.]+|[\d,]+|[a-z]+(?:[-_][a-z]+)*[-_]\d+")
_PRIVATE = re.compile(r"(?<!`)<(/?)private\s*>", re.I)
_HINT = re.compile(r"key|token|secret|pass|pwd|bearer|authoriz|://|[\w-]{16}|SG\.|eyJ", re.I)


def redact(text: str) -> tuple[str, int]:
    """The text without its secrets, and how many there were."""
    if not _HINT.search(text):
        return text, 0
    before = text.count(MARK)
    text = _TOKENS.sub(MARK, text)
    text = _URL_PASSWORD.sub(lambda m: m[0] if _POINTER.fullmatch(m[2]) else m[1] + MARK, text)
    for labelled in (_AUTHORIZATION, _ASSIGNED):
        text = labelled.sub(lambda m: m[1] + MARK if _is_secret(m[1].lower(), m[2]) else m[0], text)
    return text, text.count(MARK) - before


def _is_secret(label: str, value: str) -> bool:
    if _POINTER.fullmatch(value):
        return False
    if len(value) >= 20 and value.isalpha() and sum(c.isupper() for c in value) > len(value) / 4:
        return True
    if "pass" in label or "pwd" in label:
        plain_word = value.islower() and value.replace("-", "").isalpha()
        return not plain_word or label.rstrip("\"'").endswith("=") or label.endswith(("'", '"', "`"))
    return len(value) >= 8 and not _WORDS.fullmatch(value) and bool(re.search(r"[\d!@#$%^*+]", value))


def strip_private(text: str) -> str:
    """Drop `<private>` spans, which may nest or run to the end. A tag in backticks is only a word."""
    kept, depth, start = [], 0, 0
    for tag in _PRIVATE.finditer(text):
        if depth == 0:
            kept.append(text[start : tag.start()])
        depth, start = max(depth + (-1 if tag[1] else 1), 0), tag.end()
    if depth:
        logging.getLogger("cashew").warning("A <private> tag is never closed, so all text after it is left out.")
    return "".join([*kept, text[start:] if depth == 0 else ""])


def scrub(text: str) -> str:
    return redact(strip_private(text))[0]
