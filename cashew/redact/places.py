"""Credentials known by their place: in a URL, a cookie or a command's arguments."""

import re
from collections.abc import Iterator

from .spans import Span, matches
from .values import POINTER, is_beside_password, is_key, is_literal, value_at

_ARGUMENTS = r"\b[^\n|;&]{0,200}?[ ]"
# A hint, and a pattern that starts with it and ends where the password starts.
_COMMANDS = [
    ("mysql", rf"[a-z]*{_ARGUMENTS}-p(?=\S)"),
    ("mariadb", rf"{_ARGUMENTS}-p(?=\S)"),
    ("sshpass", r" -p ?"),
    ("mongo", rf"[a-z]*{_ARGUMENTS}-p "),
    ("login", r" (?=[^\n]{0,200}?-u)[^\n|;&]{0,200}?-p "),
    ("redis-cli", rf"{_ARGUMENTS}-a "),
    ("mosquitto", rf"\w*{_ARGUMENTS}-P "),
    ("ssh-keygen", rf"{_ARGUMENTS}-[NP] "),
    ("sqlcmd", rf"{_ARGUMENTS}-P ?"),
    ("zip", rf"{_ARGUMENTS}-P "),
    ("7z", rf"{_ARGUMENTS}-p(?=\S)"),
    ("ldap", rf"[a-z]*{_ARGUMENTS}-w "),
    ("smbclient", rf"{_ARGUMENTS}-U [^\s%]{{1,60}}%"),
    ("SecureString", r" (?:-String )?(?=[\"'])"),
    ("htpasswd", r" -[a-zA-Z]{0,3}b[a-zA-Z]{0,3} \S{1,200} \S{1,60} "),
    ("gh secret", rf"{_ARGUMENTS}(?:--body[ =]|-b )"),
    ("curl", r"\b(?:[^\n]|(?<=\\)\n){0,300}?[ ](?:-u ?|--user[ =])[\"']?[^\s:]{0,60}:"),
]
_BY_POSITION = [("sqlplus", r" (?:-\w )?\w{1,60}/"), ("rabbitmqctl", r" (?:add_user|change_password) \S{1,60} ")]
_FLAG = re.compile(r"-(?<= -)-?[a-zA-Z]")
_IDENTIFIED = re.compile(r"identified (?:with \w{1,30} )?by ")
_LOGIN = re.compile(
    r"(?:log|sign) ?in\b(?: for [\w .-]{1,30}?)?(?:\*{0,2}:\*{0,2}| is| with| as)? [\w.@+-]{2,60}(?: / |[:/](?!/))"
)
# An account and then its password, in a sentence about logging in.
_ACCOUNT = re.compile(r"(?:\bas [\w.@+-]{2,60} (?:with|using|and)|[\w.@+-]{2,60} /) (?:(?:the )?password )?")
_LOGS_IN = re.compile(r"(?:log|sign)[ -]?(?:in|on)\b|credentials|creds\b")
_CALLED_WITH_ACCOUNT = re.compile(r"""(?:login|auth)(?: ?[=:] ?)?[(\[]["'][\w.@+-]{1,60}["'], ?(?=["'])""")
_EXPORTED = re.compile(
    r"export [A-Z0-9_]{1,60}(?<!_ID)(?<!SHA)(?<!HASH)(?<!COMMIT)=[\"']?([\w+=-]{24,300})(?![^\s\"';&])"
)
_URL_TOKEN = re.compile(r"://([\w-]{16,200})@")
_PIPED = re.compile(
    r"echo (?:-n )?[\"']?(?:\w{1,30}:)?([^\n|]{3,200}?)[\"']? ?\| ?"
    r"(?:sudo -S|(?:sudo )?chpasswd|[^\n|]{0,200}?--password-stdin)"
)
_URL_PASSWORD = re.compile(r"://[^\s/:]{0,100}:(?!\d+/)([^\s\"`]{1,200})@(?=[\w\[])")
_URL_SIGNATURE = re.compile(r"sig(?:nature)?=([\w%+/=-]{16,})")
_COOKIES = re.compile(r"cookie[\"']?: [^\n]{1,4000}")
_COOKIE = re.compile(r"=([^\s;\"']+)")


def placed(text: str, lower: str) -> Iterator[Span]:
    if "@" in text:
        for url in matches(_URL_PASSWORD, text, "://"):
            if not POINTER.fullmatch(url[1]) and url[1].lower() not in ("password", "pass"):
                yield url.span(1)
        yield from (url.span(1) for url in matches(_URL_TOKEN, text, "://") if is_key(url[1], 16))
    if "=" in text:
        yield from (url.span(1) for url in matches(_URL_SIGNATURE, lower, "sig"))
        for header in matches(_COOKIES, lower, "cookie"):
            yield from (
                cookie.span(1) for cookie in _COOKIE.finditer(text, *header.span()) if is_key(cookie[1], 12)
            )
    if "|" in text:
        yield from (piped.span(1) for piped in matches(_PIPED, text, "echo ") if is_literal(piped[1]))
    places = list(matches(_IDENTIFIED, lower, "identified "))
    if '",' in text or "'," in text:
        places += [call for hint in ("login", "auth") for call in matches(_CALLED_WITH_ACCOUNT, lower, hint)]
    for hint, rest in _BY_POSITION + (_COMMANDS if _FLAG.search(text) else []):
        if hint in text:
            places += matches(re.compile(hint + rest), text, hint)
    for place in places:
        found = value_at(text, place.end())
        if found and (found[1] or place.re is not _IDENTIFIED) and _is_argument(text[slice(*found[0])]):
            yield found[0]
    yield from _beside_accounts(text, lower)
    yield from (value.span(1) for value in matches(_EXPORTED, text, "export ") if is_key(value[1], 24))
    hints = ("log", "sign") if " / " in text else ("login",)
    for login in (login for hint in hints for login in matches(_LOGIN, lower, hint)):
        if (found := value_at(text, login.end())) and is_beside_password(text[slice(*found[0])], marked=False):
            yield found[0]


def _beside_accounts(text: str, lower: str) -> Iterator[Span]:
    for hint in _LOGS_IN.finditer(lower):
        start = max(hint.start() - 150, lower.rfind("\n", max(hint.start() - 150, 0), hint.start()), 0)
        for account in _ACCOUNT.finditer(lower, start, hint.end() + 150):
            if (found := value_at(text, account.end())) and is_beside_password(
                text[slice(*found[0])], marked=False
            ):
                yield found[0]


def _is_argument(value: str) -> bool:
    """Not the next flag, nor a pair of ports."""
    return is_literal(value) and not re.fullmatch(r"-.*|[\d.]+:[\d:]+", value)
