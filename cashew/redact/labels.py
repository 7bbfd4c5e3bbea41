"""Credentials known by their label: `password: …`, `API_KEY=…`, "the PIN is …"."""

import re
from collections.abc import Iterator

from .spans import Span, matches
from .values import (
    NAME,
    POINTER,
    TERM,
    WORD,
    is_beside_password,
    is_common,
    is_key,
    is_literal,
    is_password,
    to_its_end,
    value_at,
)

_NON_ASCII_LABELS = "contraseña hasło lösenord пароль 密码 パスワード 비밀번호".split()
_LABEL_HINTS = "pass pw psk pin secret token key auth cred sess bearer code phrase".split()
_LABEL = re.compile(
    rf"""(?:(?P<password>pass(?:[ ]?word|wd|[ ]?phrase|code)s?|passwort|{"|".join(_NON_ASCII_LABELS)}|(?<!\$)pwd|psk
            |(?<=mot[ ]de[ ])passe|(?:(?<=seed[ _])|(?<=recovery[ _]))phrase)
        | (?P<short>pass|pw) | (?P<pin>(?<![a-z])pin(?:[ ](?:code|number))?
            |(?:(?<=access[ ]|backup[ ]|unlock[ ])|(?<=recovery[ ]))
                codes?)
        | (?P<key>secret|token|key(?:base)?|auth(?:orization)?|cred(?:ential)?s?|sess(?:ion)?id|bearer))
    (?P<suffix>\d{{1,2}}|(?:[_-][a-z0-9]{{1,15}}){{1,3}})?(?![a-z0-9])""",
    re.X,
)
_NAMES_SOMETHING_ELSE = re.compile(
    r"[_-](?:file|path|dir|ur[il]|id|name|len|length|min|max|policy|type|count|limit|reset|field|ttl|expir[a-z]+"
    r"|at|rate|stdin|env|header|prefix|version|method|mode|manager|regex|pattern|label|hint|error|prompt)(?![a-z])"
)
_KEY_KIND = re.compile(
    r"(?:api|access|secret|licen[cs]e|private|signing|encryption|master|account|app|auth|client|product|recovery"
    r"|subscription|service|admin|shared|deploy|activation)[ _.-]?$"
)
_PLAIN_KEY_KIND = re.compile(
    r"(?:sort|cache|partition|primary|foreign|public|pub|host|idempotency|object|row|routing|hot|mon|s3|page|next)"
    r"[ _.-]?$"
)
_WIFI = re.compile(r"(?:wi-?fi|wlan|wpa\d?|wep|network)[ _-]?$")
_NOT_A_LABEL = re.compile(r"(?:forgot|forgotten|reset|change|enter|wrong|invalid|incorrect|bad|no|your) $")
_TOPIC = re.compile(r" (?:reset|policy|manager|field|prompt|hash|rule)")
_NOT_A_PASS = re.compile(r"(?:by|com|sur|tres|over|under|(?:first|second|tests?|one|two|single|render)[ _-])$")
_LINK = re.compile(
    r"""(?:\\?["'`\]]|\*{1,2}|__){0,2}
    (?:[ ]\([^()\n]{1,30}\)|[ ](?:for|of|to|on|at|in)[ ][\w@/'. -]{1,40}?(?<!\.))??
    (?:(?P<assigned>(?::[ ]?[\w\[\]&]{2,15}(?:[ ]\|[ ]\w{3,9})?[ ]|[ ]string[ ])?[ \t]{0,40}(?::=|=>|={1,3}|\?=)
            | (?<=["']),(?=[ ]?["']) | \((?=["']) | ["']?[ ]value= | \n[ ]{0,20}value: | >(?=[^<\n]{1,300}</))
      | (?P<listed>[ \t]{0,40}(?:::?(?!//)|：|->|→)(?:\*{1,2}(?=\s)|__(?=\s))?)
      | (?P<said>(?:'s|[ ](?:is|was|are|ist|es|est|be|to|now|has|been|will|set|reset|changed|still|currently|just
            |updated|rotated|actually|remains|became)\b){1,4}:?|[ ][-–—]|,)(?=\s)
    )[ \t]{0,40}(?:(?:bearer|basic|token|bot|apikey)[ ])?""",
    re.X,
)
_SPACE = re.compile(r"(?:\*\*)?[ \t]{1,40}")
_NEXT_LINE = re.compile(r"(?:[|>]-?)?(?:[ \t\r]{0,4}\n){1,2}(?:```\w{0,12}\r?\n)?[ \t]{0,40}(?:[-*>][ ])?")
_ENDS_CLAUSE = re.compile(r"""[ \t]{0,9}(?:[\r\n,;)|#]|[.!](?:\s|$)|$)""")
_ARTICLE = re.compile(r" (?:as|is) (?:the|my|our|your|its) (?:[\w-]{1,20} ){0,2}$")
_BEFORE_LABEL = re.compile(r"(?<!\S)\S{6,80}" + _ARTICLE.pattern)
_STATES_A_VALUE = re.compile(r"[:：>→–—-]|'s|\b(?:is|was|ist|es|est|now|(?:set|changed) to)\b|^$")
_REACH = re.compile(
    r"""[^\n]{0,30}?[:*]\r?\n(?:\r?\n)?(?:[ \t]{0,8}[-*+][ ][^\n]{1,120}\n?){1,30}
    | (?:(?![.!][ ]|[ ]\|[ ])[^\n]){0,100}\S{0,40}""",
    re.X,
)
_CANDIDATE = re.compile(r"(?<![\w/.@%+-])[\w!#$^&*][\w!#$%^&*+/.-]{7,200}+(?![@(:=])")
_NAMES_A_VALUE = re.compile(
    r"(?:commit|sha\d*|hash|id|user(?:name)?|login|ssid|host|name|branch|version|for|in|on|by)\W{1,4}$", re.I
)
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.I)
_ENDS_LINE = re.compile(r"[ \t]{0,9}(?:[\r\n#]|$)")
_PHRASE = re.compile(r"[^\W\d_][\w!@-]{0,30}+(?: [\w!@-]{1,30}+){1,23}(?=[.,;](?:\s|$)| \(|[ \t]{0,9}(?:[\r\n]|$))")
_VARIABLE = re.compile(r"pass|pw|secret|token|key|cred|hash|env|conf|setting|self|this|arg|val|data|str|text", re.I)
_DIGITS = re.compile(r"\d{3,12}(?:,?[ -]\d{2,12}){0,19}[#*]?(?![\w-]|\.\d)")
_CODES = re.compile(r"[\w-]{8,40}(?:,?\s(?=[\w-]{0,39}\d)[\w-]{8,40}){1,20}")
_FLAG = re.compile(r"(?<![\w-])--?(?:[a-z]+-?)?$")
_ACCOUNT = re.compile(r"[\w.@+-]{2,60}(?: / |[:/])(?!/)")


def find_labels(lower: str) -> list[re.Match[str]]:
    hints = _LABEL_HINTS if lower.isascii() else _LABEL_HINTS + _NON_ASCII_LABELS
    labels = [label for hint in hints if hint in lower for label in matches(_LABEL, lower, hint)]
    return sorted(labels, key=re.Match.start)


def labelled(text: str, lower: str, labels: list[re.Match[str]]) -> Iterator[Span]:
    done = searched = 0
    for label in labels:
        if label.start() < done or not (kind := kind_of_label(lower, label)):
            continue
        if span := _after_label(text, lower, label, kind):
            span = to_its_end(text, span)
            done = span[1]
            yield span
        if kind in ("password", "key") and label.start() >= searched:
            searched = _reach(text, label.end())
            yield from _nearby(text, (label.end(), searched), kind)
        if kind == "password" and _ARTICLE.search(lower, max(label.start() - 50, 0), label.start()):
            earlier = _BEFORE_LABEL.search(lower, max(label.start() - 130, 0), label.start())
            if earlier and (found := value_at(text, earlier.start())) and is_key(text[slice(*found[0])], 6):
                yield found[0]


def _reach(text: str, at: int) -> int:
    """Where a label stops applying: at the end of its sentence, or of the list that it introduces."""
    reach = _REACH.match(text, at)
    return reach.end() if reach else at


def _nearby(text: str, reach: Span, kind: str) -> Iterator[Span]:
    """Words near a label that can hardly be anything but a secret, whatever joins them to it."""
    for word in _CANDIDATE.finditer(text, *reach):
        value = word[0].rstrip(".")
        if _NAMES_A_VALUE.search(text, max(word.start() - 16, 0), word.start()) or re.search(r"[/.]\w*[/.]", value):
            continue
        # A key has digits all through it. A password has a capital and a digit, and is no name such as `Win11`.
        if len(re.findall(r"\d[A-Za-z]", value)) >= 3 and len(value) >= 16 and not _UUID.fullmatch(value):
            found = is_key(value)
        else:
            mixed = all(re.search(kind_of, value) for kind_of in ("[a-z]", "[A-Z]", r"\d"))
            found = kind == "password" and mixed and not re.search("[_/.]", value) and is_password(value)
        if found and (whole := value_at(text, word.start())):
            yield to_its_end(text, whole[0])


def kind_of_label(lower: str, label: re.Match[str]) -> str | None:
    """What the label promises: a `password`, `pin` or `key`, or no more than `maybe` a password or any `name`."""
    before = lower[max(label.start() - 16, 0) : label.start()]
    if label["suffix"] and _NAMES_SOMETHING_ELSE.search(label["suffix"]):
        return None
    if label["pin"]:
        return "pin"
    if label["short"]:
        if _NOT_A_PASS.search(before):
            return None
        plain = label["short"] == "pw" or before.endswith(("_", "\n")) or not before
        return "password" if plain and not label["suffix"] else "maybe"
    if label["password"]:
        doubtful = label["suffix"] or _NOT_A_LABEL.search(before) or _TOPIC.match(lower, label.end())
        return "maybe" if doubtful else "password"
    if _PLAIN_KEY_KIND.search(before):
        return None
    if label["key"] == "key" and _WIFI.search(before):
        return "password"
    return "name" if label["key"] == "key" and not _KEY_KIND.search(before) else "key"


def _after_label(text: str, lower: str, label: re.Match[str], kind: str) -> Span | None:
    link = _LINK.match(lower, label.end())
    how = str(link.lastgroup) if link else "beside"
    gap = link or _SPACE.match(lower, label.end())
    at = gap.end() if gap else label.end()
    if below := _NEXT_LINE.match(text, at):
        at, how = below.end(), "below"
        line = lower[max(label.start() - 30, 0) : label.start()].rpartition("\n")[2]
        if not link and (len(line) == 30 or "," in line):  # the end of a sentence or of a row of headings
            return None
    elif not gap:
        return None
    if (label["key"] or "").startswith("cred") and (account := _ACCOUNT.match(text, at)):
        at, kind = account.end(), "maybe"
    found = value_at(text, at)
    if not found:
        return None
    span, quoted = found
    value = text[slice(*span)]
    if how == "below" and not _stands_alone(text, span, quoted):
        return None
    if kind == "pin":
        return pin_at(text, span)
    if kind == "name":
        return span if is_key(value, 16) else None
    if kind == "key":
        if is_key(value, 12 if how == "beside" else 8):
            return span
        if how not in ("assigned", "listed") or " " in value:
            return None
        # A person may have chosen it.
        if label["key"] == "secret":
            return span if is_password(value) or (quoted and is_literal(value)) else None
        return span if len(value) >= 16 and is_password(value) and re.search(r"\d{3}", value) else None
    if how == "beside" or (link and link[0].startswith(",")):
        flag = _FLAG.search(lower, max(label.start() - 20, 0), label.start())
        marked = bool(flag) or (kind == "password" and quoted and not NAME.fullmatch(value))
        return span if is_beside_password(value, marked) else None
    if not quoted and kind == "password" and link and link[0].endswith((": ", "= ", "** ")):
        if phrase := _phrase(text, span[0]):
            return phrase
        if _is_joined_words(text, span):
            return span
    if not quoted and is_password(value):
        return span
    if kind == "maybe":
        return span if " " not in value and is_password(value) else None
    return _in_words(text, span, quoted, link[0] if link else "")


def _stands_alone(text: str, span: Span, quoted: bool) -> bool:
    """Whether a line below a label holds one value, and is not the next field, a heading or a sentence."""
    value = text[slice(*span)]
    if value.endswith(":") or re.match(r"[A-Za-z_]+=[^=]|[A-Z_]+=$", value):
        return False
    return quoted or bool(_ENDS_CLAUSE.match(text, span[1])) or is_key(value)


def pin_at(text: str, span: Span) -> Span | None:
    """Digits, perhaps in groups, or a list of codes."""
    digits = _DIGITS.match(text, span[0])
    if digits and len(digits[0]) >= 4:
        return digits.span()
    codes = _CODES.match(text, span[0])
    return (span[0], max(span[1], codes.end() if codes else 0)) if is_key(text[slice(*span)]) else None


def _in_words(text: str, span: Span, quoted: bool, link: str) -> Span | None:
    """A password made of plain words, as against a remark about one."""
    value = text[slice(*span)]
    if quoted:
        words = value.rstrip(".!").split()
        remark = all(map(WORD.fullmatch, words)) and sum(map(is_common, words)) > len(words) / 2
        return span if is_literal(value) and not (remark and len(words) > 1) else None
    if not is_literal(value) or not WORD.fullmatch(value) or TERM.fullmatch(value):
        return None
    if NAME.fullmatch(value) and re.search("pass|pwd|secret", value, re.I):
        return None
    if link.endswith("="):
        return span
    if is_common(value):
        return None
    if "=" in link:
        return span if _ENDS_LINE.match(text, span[1]) else None
    if not _STATES_A_VALUE.search(link):
        return None
    return span if _ENDS_CLAUSE.match(text, span[1]) else _phrase(text, span[0])


def _phrase(text: str, at: int) -> Span | None:
    """Several words up to the end of the clause, with too few common ones to be a remark."""
    phrase = _PHRASE.match(text, at)
    words = phrase[0].split() if phrase else []
    if phrase and sum(map(is_common, words)) <= len(words) // 6 and not TERM.fullmatch(words[0]):
        return phrase.span()
    return None


def _is_joined_words(text: str, span: Span) -> bool:
    """Whether `blue_otter` or `Blue.Otter` is the password itself. A variable would be named for what it holds."""
    value = text[slice(*span)]
    if not re.fullmatch(r"[A-Za-z][A-Za-z_.]{5,}", value) or WORD.fullmatch(value) or POINTER.fullmatch(value):
        return False
    return bool(_ENDS_LINE.match(text, span[1])) and not _VARIABLE.search(value)
