"""Removing credentials and `<private>` spans before text is stored, logged or sent anywhere."""

import logging
import re
from collections.abc import Iterator

MARK = "[REDACTED]"

Span = tuple[int, int]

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


def scrub(text: str) -> str:
    return redact(strip_private(text))[0]


# Private spans

_TAG = re.compile(
    r"""(?:\\?[<＜\[]|&lt;)[ ]{0,3}(?P<closes>[/\\])?[ ]{0,3}
    (?P<name>p[rivate]{3,8}+(?:[-_:][\w-]{1,30})?)(?!\w)
    (?:(?P<attributes>(?:"[^"<]{0,200}"|[^<>＞\]&]){0,200}?)(?P<end>\\?[>＞\]]|&gt;))?""",
    re.I | re.X,
)
_TAG_HINT = re.compile(r"[<＜\[;][ /\\]{0,7}[pP][rRiI]")
_CODE = re.compile(r"(?<![`\w\\])(`{1,3})(?![`\s])[^\n]{1,300}?(?<!`)\1(?!`|\w\w)")
# As in `ssh -i <private key> host`.
_STANDS_FOR_A_VALUE = re.compile(r" (?:key|ip|repo|subnet|network|token|url|host|address|registry)[a-z ]*", re.I)


def strip_private(text: str) -> str:
    """Drop `<private>` spans, which may nest or run to the end. A tag in inline code is only a word."""
    spans, closed = _private_spans(text)
    if not closed:
        logging.getLogger("cashew").warning("A <private> tag is never closed, so all text after it is left out.")
    return _replace(text, spans, "")


def _private_spans(text: str) -> tuple[list[Span], bool]:
    """The spans, and whether the last is closed. A doubtful tag opens a span only if a closing tag follows."""
    if not _TAG_HINT.search(text):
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


def _replace(text: str, spans: list[Span], mark: str) -> str:
    """Put one mark in the place of each run of overlapping spans."""
    pieces, done = [], 0
    for start, end in sorted(spans):
        if start >= done:
            pieces += [text[done:start], mark]
        done = max(done, end)
    return "".join([*pieces, text[done:]])


# Going off the record

_THIS = r"""(?:(?:any|all)[ ]of[ ])?(?:this|that|the[ ](?:following|above|next|rest)|what[ ]follows
    |(?:what|anything)[ ]i(?:'m|[ ]am)?[ ](?:just[ ]|about[ ]to[ ])?(?:said|say|told[ ]you|tell[ ]you)(?:[ ]next)?)
    (?:[ ](?:next|last))?(?:[ ](?:one|part|bit|message|conversation|chat|info|information))?"""
_US = r"between[ ](?:us(?:[ ]two)?|ourselves|you[ ](?:and|&)[ ](?:me|i)|me[ ]and[ ]you|the[ ]two[ ]of[ ]us)"
_CLAUSE_START = r"(?:^|(?<=[\n.!?,;:(\[*_>—–-]))[ ]{0,3}"
_OFF_THE_RECORD = re.compile(
    rf"""(?:{_CLAUSE_START}|(?:'s|'re|\b(?:is|are|was|be|stays?|remains?|this|that|it|all|part|bit|one|go|going
            |speak|speaking|talk|talking|something|question|you|ask|but|and|so|ok|okay|also|just|now|please|btw
            |strictly|totally|completely|entirely|honestly|purely|really|actually|definitely))[ ])
        off[ -]the[ -]record\b
        (?![ -](?:feature|mode|support|handling|detection|phrase|flag|option|setting|messag|request|test|rule|logic
            |button|toggle|type|object|id\b|field|store|label|player|count|set\b|means|works|should|does))
    | \b(?:keep(?:ing)?[ ](?:{_THIS}|it)|stays?|remains?|(?:this|that|it)(?:[ ]is|'s))
        [ ](?:just[ ]|strictly[ ])?{_US}\b
    | {_CLAUSE_START}(?:(?:just|strictly|but|and)[ ])?{_US}(?=[ ]?[,:;.)—–-]|[ ]i\b|$)
    | \bkeep[ ]{_THIS}[ ](?:to[ ]yourself|out[ ]of[ ](?:your[ ]memory|the[ ]record))
    | (?<!\bi[ ])(?<!\bwe[ ])(?<!\bthey[ ])(?<!\byou[ ])(?<!really[ ])(?<!\bstill[ ])(?<!\bjust[ ])
        \b(?:don'?t|do[ ]not|never)[ ](?:ever[ ]|want[ ]you[ ]to[ ])?(?:(?:remember|save|record|store|log)[ ]or[ ])?
        (?:(?:remember|memori[sz]e|save|record|store|retain|log)[ ]{_THIS}|(?:remember|memori[sz]e)[ ]it)
        (?=[ ]{{0,3}}(?:[^\w\s`'"]|\n|$)|[ ](?:please|pls|but|though|ok|okay|anywhere|ever|at[ ]all|because|i|my
            |about[ ]me|for[ ]later|(?:in|to|into)[ ](?:(?:your|the)[ ])?(?:memory|memories|notes|cashew))\b)
    | \bi[ ](?:don'?t|do[ ]not)[ ]want[ ]
        (?:you[ ]to[ ](?:remember|record)[ ]{_THIS}|{_THIS}[ ](?:remembered|recorded))
    """,
    re.X,
)
_REQUEST_HINTS = ("record", "between", "remember", "memor", "save", "store", "retain", "log ", "yourself")
_QUOTED = re.compile(r"""`[^`\n]{1,200}`|["“][^"“”\n]{1,30}["”]|(?<!\w)['‘][^\n]{1,30}?'(?!\w)""")
_SENTENCE_END = re.compile(r"[.!?][\"')*]{0,3}(?:\s|$)|\n")
_POINTS_BACK = re.compile(r"\b(?:that|it|was|above|said|told|last)\b")
_POINTS_AHEAD = re.compile(r"\b(?:follow(?:s|ing)|next|rest|go|going|about to|something|from (?:here|now))\b")
_POLITE = re.compile(r"\b(?:please|pls|ok|okay|thanks|thank you|though|by the way|btw|of course|anywhere)\b")


def withholds(text: str) -> bool:
    """Whether a user's message holds a private span or asks to be off the record."""
    return bool(_private_spans(text)[0]) or _request(_lower(text)) is not None


def without_withheld(text: str) -> str:
    """The message without its private spans, up to the sentence that goes off the record.

    Nothing is left if the request may be about what came before it.
    """
    text = strip_private(text)
    lower = _lower(text)
    request = _request(lower)
    if not request:
        return text
    start = max((end.end() for end in _SENTENCE_END.finditer(lower, 0, request.start())), default=0)
    stop = _SENTENCE_END.search(lower, request.end())
    end = stop.start() if stop else len(lower)
    before, after = lower[start : request.start()], _POLITE.sub("", lower[request.end() : end])
    asking = before + request[0]
    if _POINTS_BACK.search(asking) or not re.search(r"\w", _POLITE.sub("", lower[request.end() :])):
        return ""
    introduces = ":" in after or len(re.findall(r"\w+", after)) >= 2
    if _POINTS_AHEAD.search(asking + after) or (introduces and len(before.split()) <= 4):
        return text[:start].rstrip()
    return ""


def _request(lower: str) -> re.Match[str] | None:
    """The first request to go off the record. One in quotes is only mentioned."""
    if not any(hint in lower for hint in _REQUEST_HINTS):
        return None
    return _OFF_THE_RECORD.search(_QUOTED.sub(lambda quoted: "q" * len(quoted[0]), lower))


def _lower(text: str) -> str:
    """Lower case with plain apostrophes, and every character in its place: İ alone would become two."""
    return text.replace("İ", "i").replace("’", "'").lower()
