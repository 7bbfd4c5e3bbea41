"""Removing credentials and `<private>` spans before text is stored, logged or sent anywhere."""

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
_URL_PASSWORD = re.compile(r"(://[^\s/:@]*:)([^\s/]{1,200})(?=@[\w\[])")
_AUTHORIZATION = re.compile(r"(\b(?:Bearer|Authorization: *(?:Basic|Token)) +)([\w.~+/=-]{12,})", re.I)
_ASSIGNED = re.compile(
    r"((?:api[_ -]?key|access[_ -]?key|secret[_ -]?key|private[_-]key|secret|token|pass(?:word|wd|phrase))"
    r"[\"'`]?(?: *[:=] *| is (?:now )?)[\"'`]?)([^\s\"'`&]{6,}?)(?=[.,;)]?(?:[\s\"'`&]|$))",
    re.I,
)
_NOT_A_SECRET = re.compile(
    r"[$<{\[%~/*].*|[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+|.*[(\[].*|[a-z]+://.*|\d+-[a-z-]+|[A-Za-z_.]+"
)
_PRIVATE = re.compile(r"<(/?)private\s*>", re.I)
_HINT = re.compile(r"key|token|secret|pass|bearer|authoriz|://|[\w-]{16}|SG\.|eyJ", re.I)


def redact(text: str) -> tuple[str, int]:
    """The text without its secrets, and how many there were."""
    if not _HINT.search(text):
        return text, 0
    before = text.count(MARK)
    text = _TOKENS.sub(MARK, text)
    text = _URL_PASSWORD.sub(lambda m: m[0] if m[2][0] in "$<{" else m[1] + MARK, text)
    text = _AUTHORIZATION.sub(_unless_harmless, text)
    text = _ASSIGNED.sub(_unless_harmless, text)
    return text, text.count(MARK) - before


def _unless_harmless(match: re.Match[str]) -> str:
    """Variable names, placeholders, calls and ordinary words say where a secret is, not what it is."""
    label, value = match[1], match[2]
    jumbled = len(value) >= 20 and value.isalpha() and sum(c.isupper() for c in value) > len(value) / 4
    assigned_password = "pass" in label.lower() and label.rstrip("\"'").endswith("=") and value.isalpha()
    if jumbled or assigned_password:
        return label + MARK
    if _NOT_A_SECRET.fullmatch(value) or (" is " in label and not re.search(r"[\d!@#$%^*+]", value)):
        return match[0]
    return label + MARK


def strip_private(text: str) -> str:
    """Drop `<private>` spans. They may nest, and an unclosed one runs to the end."""
    kept, depth, start = [], 0, 0
    for tag in _PRIVATE.finditer(text):
        if depth == 0:
            kept.append(text[start : tag.start()])
        depth, start = max(depth + (-1 if tag[1] else 1), 0), tag.end()
    return "".join([*kept, text[start:] if depth == 0 else ""])


def scrub(text: str) -> str:
    return redact(strip_private(text))[0]
