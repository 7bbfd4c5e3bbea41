"""Removing credentials, `<private>` spans and what is said off the record, before text is stored, logged or sent.

This is one file on the standard library, because the hook imports it and the Hermes plugin gets a copy.

A credential is known by its shape (`ghp_…`), by its place (a URL, a command's flag, a table's column) or by its label.
Rules run only where a plain search has found a hint, and each reads a bounded stretch, so the time is linear.
"""

import logging
import re
import string
from collections.abc import Iterator

MARK = "[REDACTED]"

Span = tuple[int, int]


def scrub(text: str) -> str:
    return redact(strip_private(text))[0]


def redact(text: str) -> tuple[str, int]:
    """The text without its secrets, and how many there were."""
    before = text.count(MARK)
    # Taking out one secret can change how its neighbour reads, so look again until nothing is found.
    while (clean := _replace(text, _secrets(text), MARK)) != text:
        text = clean
    return text, max(text.count(MARK) - before, 0)


def _secrets(text: str) -> list[Span]:
    lower = _lower(text)
    labels = [label for hint in _LABEL_HINTS if hint in lower for label in _matches(_LABEL, lower, hint)]
    labels.sort(key=re.Match.start)
    spans = [*_shaped(text), *_placed(text, lower)]
    if labels:
        spans += _labelled(text, lower, labels)
        spans += _in_tables(text, lower, labels)
    return spans


def _matches(pattern: re.Pattern[str], text: str, hint: str) -> Iterator[re.Match[str]]:
    """The matches that start with the hint. `find` is many times faster than a pattern's own search."""
    at = text.find(hint)
    while at >= 0:
        if match := pattern.match(text, at):
            yield match
        at = text.find(hint, max(match.end(), at + 1) if match else at + 1)


def _replace(text: str, spans: list[Span], mark: str) -> str:
    """Put one mark in the place of each run of overlapping spans."""
    if not spans:
        return text
    pieces, done = [], 0
    for start, end in sorted(spans):
        if start >= done:
            pieces += [text[done:start], mark]
        done = max(done, end)
    return "".join([*pieces, text[done:]])


def _lower(text: str) -> str:
    """Lower case with plain apostrophes, and every character in its place: İ alone would become two."""
    return text.replace("İ", "i").replace("’", "'").lower()


# Secrets known by their shape

_PRIVATE_KEY = re.compile(
    r"""-----BEGIN[A-Z0-9 ]{0,20}PRIVATE[ ]KEY[A-Z ]{0,10}-----
    (?:(?:(?!-----).){0,20000}+-----END[A-Z0-9 ]{0,40}-----|(?:(?:\s|\\n){0,40}[A-Za-z0-9+/=]{16,})*+)""",
    re.X | re.S,
)
_TOKEN = re.compile(
    r"""(?<![A-Za-z0-9])(?:
        sk-(?=[\w-]{0,80}?(?:[A-Z]|[a-z\d]{16}|\d{4}))[\w-]{20,} | [sr]k_(?:live|test)_\w{10,} | whsec_\w{16,}
      | gh[pousr]_[A-Za-z0-9]{20,} | github_pat_\w{20,} | gl(?:pat|rt|dt|ptt)-[\w-]{16,}
      | xox[a-z]-[\w-]{10,} | xapp-[\w-]{10,} | (?:AKIA|ASIA)[A-Z0-9]{16} | AIza[\w-]{30,} | ya29\.[\w.-]{20,}
      | (?:hf|npm|gsk|do[opr]_v1|shp(?:at|ss|ca)|r8|sbp|lin_api|ntn|secret|glsa|sk)_[A-Za-z0-9]{24}\w*
      | (?:xai|pplx|tvly|key)-[A-Za-z0-9]{30,} | pypi-[\w-]{40,} | hv[sb]\.[\w-]{24,} | dapi[a-f0-9]{32}
      | (?:GOCSPX-|dckr_pat_|tskey-|AGE-SECRET-KEY-|sq0(?:atp|csp)-|PMAK-|ATATT3)[\w=-]{20,}
      | SG\.[\w-]{16,80}\.[\w-]{16,} | eyJ[\w-]{8,500}+\.[\w-]{8,}+(?:\.[\w-]{8,})* | (?:bot)?\d{8,10}:AA[\w-]{30,}
      | (?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/[\w/-]{20,}
    )""",
    re.X,
)
# Every token lies in a long run of these characters. With each turned into `x`, such runs are quick to find.
_TOKEN_CHARACTERS = (string.ascii_letters + string.digits + "_-.:/=").encode()
_RUNS = bytes(ord("x") if byte in _TOKEN_CHARACTERS else ord(" ") for byte in range(256))
_LONG_RUN = re.compile(b"x" * 15 + b"x*")


def _shaped(text: str) -> Iterator[Span]:
    yield from (key.span() for key in _matches(_PRIVATE_KEY, text, "-----BEGIN"))
    for run in _LONG_RUN.finditer(text.encode("ascii", "replace").translate(_RUNS)):
        yield from (token.span() for token in _TOKEN.finditer(text, *run.span()))


# Whether a value is a secret

# These say where a secret is, or stand in for one.
_POINTER = re.compile(
    r"""\[REDACTED.* | \$[A-Z_][A-Z0-9_]* | \$[a-z_]+ | \$\d | [$#]?\{.*\} | \$[({].* | \{\{.* | <.*> | <[a-zA-Z%]+
    | \[[A-Za-z_ -]*\]? | %\w+% | %\(\w+\)s | %[a-z] | [\W_]+ | [\w-]{0,12}?(?:(?<![^\W_])[xX]{3,}+|\*{3,}+|\.{3}|…)[xX*.-]*
    | [A-Z]+\d?(?:_[A-Z]+\d?)+ | @?[a-z]+://.* | (?:~|\.{0,2})(?:/[a-z_.][a-z0-9_.-]*)+/? | [A-Z]:\\.*
    | [\w./-]+\.(?:pem|key|pub|txt|json|ya?ml|env|md|py|[jt]sx?|p12|kdbx) | (?:vault|env|arn|ssm|file):.*
    | (?i:(?:[a-z]+[-_])*(?:your|my|the|some|example|placeholder|insert|replace|dummy|mock|test)[-_ ][a-z_ -]+)
    | (?i:[a-z_ -]+[-_ ](?:here|key|token|secret|password))""",
    re.X,
)
_CODE_VALUE = re.compile(
    r"""[!&*@$]?(?:[A-Za-z_]+(?:\d\d?[a-z_]*)?(?:\??\.|::|->))*[A-Za-z_]+
        (?:[(\[<](?:[A-Za-z_.]*(?:[)\]>,(=+"'`].*)?|\d+[)\]]\W*)|(?:\??\.|::|->)[A-Za-z_]+!?) | ![a-z]+""",
    re.X,
)
_NAME = re.compile(r"_*[a-z]+(?:_[a-z]+|[A-Z][a-z]{2,})+|(?:[A-Z][a-z]{2,})+(?:Str|String|Type|Field)")
# Words with a number in them: `2048-bit`, `created_at2`, `SSO-managed`, a date, a version, a product.
_TERM = re.compile(
    r"""\d+\+?-[a-z-]+ | \d+(?:st|nd|rd|th|[kKMmhdx]|ms|min) | [A-Za-z0-9]+-(?:[a-z]+ed|only|less|specific)
    | \d{4}-\d\d(?:-\d\d(?:T[\d:.+Z-]+)?)? | [A-Z_]+=[a-z]+
    | v?\d+(?:\.\d+)+ | \d+-\d\d? | [A-Z]{2,5}-\d{1,5} | [#$€£]\d+ | (?:per|non|auto|self)-[a-z]+
    | (?i:(?:sha|md|aes|rsa|[hre]s|utf|base|argon|pbkdf|oauth|wpa|ed|x|tls|fido|u?int|uuidv?|ipv|v)-?\d+(?:id|-\w+)?
        |1password|[2m]fa|auth0|k8s|s3|ec2|i18n)""",
    re.X,
)
_WORD = re.compile(r"\(?(?:[^\W\d_]+['’/-])*[^\W\d_]+[?:)*]*")
_WORDS_AND_NUMBERS = re.compile(r"(?:(?:[A-Za-z][a-z]*\d{0,2}|[A-Z]+|\d{1,4}[a-z]?|\{\w+\})(?:[-_.:/,]|$))+")
_CASE_CHANGE = re.compile(r"[a-z][A-Z]")
# What is said about a password, where its value might have stood.
_COMMON = frozenset(
    """a an the this that these those it its my your our their his her i we you they he she is are was were be has have
    not no yes and or but if of to in on at by for from with as per via see ask use must should can will do does
    same different new old other one any all some each only also still now never always here there below above
    what which who when where why how none null nil undefined true false empty blank unset set unknown n/a tbd todo
    string str text int integer number bool boolean bytes object varchar char optional mandatory default await
    wrong incorrect invalid valid right fine ok okay good bad weak strong long short simple easy hard safe secure
    insecure secret private public random unique temporary visible hidden lost forgotten stolen gone sent kept known
    shown given taken written broken reset change check enter type minimum maximum min max least necessary important
    present absent case-sensitive sensitive password pass passwd pwd pw passphrase pin token key value user username
    email name login input field hash bcrypt scrypt plaintext vault keychain bitwarden lastpass keepass env
    dynamic static automatic manual identical ready done out up off down over again useless enough too
    very obsolete stale fresh live active current complex common""".split()
)


def _is_common(word: str) -> bool:
    word = word.lower().strip(".,;:!?()*_")
    return word in _COMMON or word.endswith(("ed", "ly", "ible", "able", "ing", "tion"))


def _is_password(value: str) -> bool:
    """Whether it is more than a word, a name in code or a technical term."""
    if len(value) < 4 or any(pattern.fullmatch(value) for pattern in (_POINTER, _CODE_VALUE, _NAME, _TERM)):
        return False
    if _WORD.fullmatch(value):
        parts = value.split("-")
        return len(_CASE_CHANGE.findall(value)) >= 3 or (len(parts) >= 3 and not any(map(_is_common, parts)))
    return True


def _is_key(value: str, shortest: int = 8) -> bool:
    """Whether it looks made by a machine."""
    if len(value) < shortest or " " in value or _POINTER.fullmatch(value) or _CODE_VALUE.fullmatch(value):
        return False
    if value.isalpha():
        capitals = sum(map(str.isupper, value))
        return len(value) >= 16 and (capitals > len(value) / 4 or (not capitals and len(value) >= 20))
    if value.isdigit():
        return len(value) >= 12
    if _TERM.fullmatch(value) or _WORDS_AND_NUMBERS.fullmatch(value):
        return False
    return bool(re.search(r"[\d!@#$%^*+=]", value))


# Values

_QUOTED_VALUE = re.compile(r"""(?:[bru@]?"{3}|\\"|[bru@]?["'`“‘«„]|\*\*)(?=\S)""")
_CLOSING_QUOTE = {"“": "”", "‘": "’", "«": "»", "„": "“"}
# A bare value ends at a space, or where the next field, tag or cell starts.
_BARE_VALUE = re.compile(r"""(?:(?![;&,][A-Za-z_][\w ]{0,30}=|</|\]\]>|["'`][,;)}\]>]|\\n|[，。])\S){1,300}""")
_END_OF_BOLD = re.compile(r"(?<=[^*]):?\*\*:?$")
_REST_OF_VALUE = re.compile(r"""[^\s"'`<]*""")


def _value(text: str, at: int) -> tuple[Span, bool] | None:
    """The value that starts here, without its quotes or the sentence's punctuation, and whether it is quoted."""
    if opening := _QUOTED_VALUE.match(text, at):
        quote = opening[0].lstrip("bru@")
        closing = re.compile(rf"(?<!\\){re.escape(_CLOSING_QUOTE.get(quote, quote))}(?![^\W_])|\n")
        end = closing.search(text, opening.end(), opening.end() + 300)
        if end and end[0] != "\n":
            return (opening.end(), end.start()), True
        at = opening.end()
    bare = _BARE_VALUE.match(text, at)
    if not bare:
        return None
    value = _END_OF_BOLD.sub("", bare[0].rstrip(".,;\"'`”"))
    for left, right in ("()", "[]", "{}"):
        if value.count(right) > value.count(left):
            value = value.removesuffix(right)
    return (at, at + len(value.rstrip(".,;\"'`"))), False


def _whole(text: str, span: Span) -> Span:
    """A long value is judged by its start and removed to its end."""
    rest = _REST_OF_VALUE.match(text, span[1]) if span[1] - span[0] > 290 else None
    return (span[0], rest.end()) if rest else span


# Secrets known by their label

_PASSWORD_LABELS = (
    "passwort kennwort wachtwoord contraseña senha hasło lösenord пароль 密码 パスワード 비밀번호".split()
)
_LABEL_HINTS = [
    *"pass pw psk pin secret token key auth cred sessid sessionid bearer code phrase".split(),
    *_PASSWORD_LABELS,
]
_LABEL = re.compile(
    rf"""(?:(?P<password>pass(?:[ ]?word|wd|[ ]?phrase|code)s?|{"|".join(_PASSWORD_LABELS)}|(?<!\$)pwd|psk
            |(?<=mot[ ]de[ ])passe|(?:(?<=seed[ _])|(?<=recovery[ _]))phrase)
        | (?P<short>pass|pw) | (?P<pin>(?<![a-z])pin(?:[ ](?:code|number))?
            |(?:(?<=door[ ]|gate[ ]|safe[ ])|(?<=alarm[ ])|(?<=access[ ]|backup[ ]|unlock[ ])|(?<=recovery[ ]))codes?)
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


def _labelled(text: str, lower: str, labels: list[re.Match[str]]) -> Iterator[Span]:
    done = searched = 0
    for label in labels:
        if label.start() < done or not (kind := _kind(lower, label)):
            continue
        if span := _after_label(text, lower, label, kind):
            span = _whole(text, span)
            done = span[1]
            yield span
        if kind in ("password", "key") and label.start() >= searched:
            searched = _reach(text, label.end())
            yield from _nearby(text, (label.end(), searched), kind)
        if kind == "password" and _ARTICLE.search(lower, max(label.start() - 50, 0), label.start()):
            earlier = _BEFORE_LABEL.search(lower, max(label.start() - 130, 0), label.start())
            if earlier and (found := _value(text, earlier.start())) and _is_key(text[slice(*found[0])], 6):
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
            found = _is_key(value)
        else:
            mixed = all(re.search(kind_of, value) for kind_of in ("[a-z]", "[A-Z]", r"\d"))
            found = kind == "password" and mixed and not re.search("[_/.]", value) and _is_password(value)
        if found and (whole := _value(text, word.start())):
            yield _whole(text, whole[0])


def _kind(lower: str, label: re.Match[str]) -> str | None:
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
        return "maybe" if label["suffix"] or _NOT_A_LABEL.search(before) else "password"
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
        if not link and label.start() - lower.rfind("\n", max(label.start() - 30, 0), label.start()) > 30:
            return None
    elif not gap:
        return None
    if (label["key"] or "").startswith("cred") and (account := _ACCOUNT.match(text, at)):
        at, kind = account.end(), "maybe"
    found = _value(text, at)
    if not found:
        return None
    span, quoted = found
    value = text[slice(*span)]
    if how == "below" and not _stands_alone(text, span, quoted):
        return None
    if kind == "pin":
        return _pin(text, span)
    if kind == "name":
        return span if _is_key(value, 16) else None
    if kind == "key":
        if _is_key(value, 12 if how == "beside" else 8):
            return span
        if how not in ("assigned", "listed") or " " in value:
            return None
        # A person may have chosen it.
        if label["key"] == "secret":
            return span if _is_password(value) or (quoted and _is_literal(value)) else None
        return span if len(value) >= 16 and _is_password(value) and re.search(r"\d{3}", value) else None
    if how == "beside" or (link and link[0].startswith(",")):
        flag = _FLAG.search(lower, max(label.start() - 20, 0), label.start())
        marked = bool(flag) or (kind == "password" and quoted and not _NAME.fullmatch(value))
        return span if _is_beside_password(value, marked) else None
    if not quoted and kind == "password" and link and link[0].endswith((": ", "= ", "** ")):
        if phrase := _phrase(text, span[0]):
            return phrase
        if _is_joined_words(text, span):
            return span
    if not quoted and _is_password(value):
        return span
    if kind == "maybe":
        return span if " " not in value and _is_password(value) else None
    return _in_words(text, span, quoted, link[0] if link else "")


def _stands_alone(text: str, span: Span, quoted: bool) -> bool:
    """Whether a line below a label holds one value, and is not the next field, a heading or a sentence."""
    value = text[slice(*span)]
    if value.endswith(":") or re.match(r"[A-Za-z_]+=[^=]|[A-Z_]+=$", value):
        return False
    return quoted or bool(_ENDS_CLAUSE.match(text, span[1])) or _is_key(value)


def _pin(text: str, span: Span) -> Span | None:
    """Digits, perhaps in groups, or a list of codes."""
    digits = _DIGITS.match(text, span[0])
    if digits and len(digits[0]) >= 4:
        return digits.span()
    codes = _CODES.match(text, span[0])
    return (span[0], max(span[1], codes.end() if codes else 0)) if _is_key(text[slice(*span)]) else None


def _is_beside_password(value: str, marked: bool) -> bool:
    """With only a space after the label, a word is a password if it is quoted or follows a flag."""
    if value.startswith("-") or not re.search(r"\w", value):
        return False
    if " " in value:
        return marked and not any(map(_is_common, value.split())) and _is_literal(value)
    if marked:
        return _is_literal(value)
    if not _is_password(value) or not re.search(r"[a-zA-Z].*\d|\d.*[a-zA-Z]|\w[@#$%^&*]\w|^\d{6}", value):
        return False
    return _is_key(value, 6) or not re.search(r"[_/]", value)


def _is_literal(value: str) -> bool:
    """Whether it is a value at all, in a place where only a password can stand."""
    return len(value) >= 3 and not _POINTER.fullmatch(value) and value.lower() not in _COMMON


def _in_words(text: str, span: Span, quoted: bool, link: str) -> Span | None:
    """A password made of plain words, as against a remark about one."""
    value = text[slice(*span)]
    if quoted:
        words = value.rstrip(".!").split()
        remark = all(map(_WORD.fullmatch, words)) and sum(map(_is_common, words)) > len(words) / 2
        return span if _is_literal(value) and not (remark and len(words) > 1) else None
    if not _is_literal(value) or not _WORD.fullmatch(value) or _TERM.fullmatch(value):
        return None
    if _NAME.fullmatch(value) and re.search("pass|pwd|secret", value, re.I):
        return None
    if link.endswith("="):
        return span
    if _is_common(value):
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
    if phrase and sum(map(_is_common, words)) <= len(words) // 6 and not _TERM.fullmatch(words[0]):
        return phrase.span()
    return None


def _is_joined_words(text: str, span: Span) -> bool:
    """Whether `blue_otter` or `Blue.Otter` is the password itself. A variable would be named for what it holds."""
    value = text[slice(*span)]
    if not re.fullmatch(r"[A-Za-z][A-Za-z_.]{5,}", value) or _WORD.fullmatch(value) or _POINTER.fullmatch(value):
        return False
    return bool(_ENDS_LINE.match(text, span[1])) and not _VARIABLE.search(value)


# Secrets known by their place

_ARGUMENTS = r"\b[^\n|;&]{0,200}?[ ]"
# A hint, and a pattern that starts with it and ends where the password starts.
_COMMANDS = [
    ("mysql", rf"[a-z]*{_ARGUMENTS}-p(?=\S)"),
    ("mariadb", rf"{_ARGUMENTS}-p(?=\S)"),
    ("sshpass", r" -p ?"),
    ("mongo", rf"[a-z]*{_ARGUMENTS}-p "),
    ("login", rf" (?=[^\n]{{0,200}}?-u)[^\n|;&]{{0,200}}?-p "),
    ("redis-cli", rf"{_ARGUMENTS}-a "),
    ("sqlcmd", rf"{_ARGUMENTS}-P ?"),
    ("zip", rf"{_ARGUMENTS}-P "),
    ("7z", rf"{_ARGUMENTS}-p(?=\S)"),
    ("ldap", rf"[a-z]*{_ARGUMENTS}-w "),
    ("smbclient", rf"{_ARGUMENTS}-U [^\s%]{{1,60}}%"),
    ("SecureString", r" (?:-String )?(?=[\"'])"),
    ("htpasswd", r" -[a-zA-Z]{0,3}b[a-zA-Z]{0,3} \S{1,200} \S{1,60} "),
    ("curl", r"\b(?:[^\n]|(?<=\\)\n){0,300}?[ ](?:-u ?|--user[ =])[\"']?[^\s:]{0,60}:"),
]
_COMMAND_PATTERNS = [(hint, re.compile(hint + rest)) for hint, rest in _COMMANDS]
_IDENTIFIED = re.compile(r"identified (?:with \w{1,30} )?by ")
_LOGIN = re.compile(
    r"login\b(?: for [\w .-]{1,30}?)?(?:\*{0,2}:\*{0,2}| is| with| as)? [\w.@+-]{2,60}(?: / |[:/](?!/))"
)
_CALLED_WITH_ACCOUNT = re.compile(r"""(?:login|auth)(?: ?[=:] ?)?[(\[]["'][\w.@+-]{1,60}["'], ?(?=["'])""")
_URL_TOKEN = re.compile(r"://([\w-]{16,200})@")
_PIPED = re.compile(
    r"echo (?:-n )?[\"']?(?:\w{1,30}:)?([^\n|]{3,200}?)[\"']? ?\| ?"
    r"(?:sudo -S|(?:sudo )?chpasswd|[^\n|]{0,200}?--password-stdin)"
)
_URL_PASSWORD = re.compile(r"://[^\s/:]{0,100}:(?!\d+/)([^\s\"`]{1,200})@(?=[\w\[])")
_URL_SIGNATURE = re.compile(r"sig(?:nature)?=([\w%+/=-]{16,})")
_COOKIES = re.compile(r"cookie[\"']?: [^\n]{1,4000}")
_COOKIE = re.compile(r"=([^\s;\"']+)")


def _placed(text: str, lower: str) -> Iterator[Span]:
    for url in _matches(_URL_PASSWORD, text, "://"):
        if not _POINTER.fullmatch(url[1]) and url[1].lower() not in ("password", "pass"):
            yield url.span(1)
    yield from (url.span(1) for url in _matches(_URL_TOKEN, text, "://") if _is_key(url[1], 16))
    if "=" in text:
        yield from (url.span(1) for url in _matches(_URL_SIGNATURE, lower, "sig"))
        for header in _matches(_COOKIES, lower, "cookie"):
            yield from (
                cookie.span(1) for cookie in _COOKIE.finditer(text, *header.span()) if _is_key(cookie[1], 12)
            )
    if "|" in text:
        yield from (piped.span(1) for piped in _matches(_PIPED, text, "echo ") if _is_literal(piped[1]))
    places = list(_matches(_IDENTIFIED, lower, "identified "))
    if '",' in text or "'," in text:
        places += [call for hint in ("login", "auth") for call in _matches(_CALLED_WITH_ACCOUNT, lower, hint)]
    if " -" in text:
        for hint, pattern in _COMMAND_PATTERNS:
            if hint in text:
                places += _matches(pattern, text, hint)
    for place in places:
        found = _value(text, place.end())
        if found and (found[1] or place.re is not _IDENTIFIED) and _is_argument(text[slice(*found[0])]):
            yield found[0]
    for login in _matches(_LOGIN, lower, "login"):
        if (found := _value(text, login.end())) and _is_beside_password(text[slice(*found[0])], marked=False):
            yield found[0]


def _is_argument(value: str) -> bool:
    """Not the next flag, nor a pair of ports."""
    return _is_literal(value) and not re.fullmatch(r"-.*|[\d.]+:[\d:]+", value)


# Tables

_WIDEST_HEADING = 500
_CELL_EDGES = {"|": re.compile(r"(?<!\\)\|"), ",": re.compile(","), "\t": re.compile("\t"), ";": re.compile(";")}
_HEADING_END = re.compile(r"""(?:[ ]\([\w ]{1,20}\))?[*`":]{0,3}[ ]{0,60}(?:[|,;\t]|\r?\n)""")
_RULER = re.compile(r"[ |:-]*-[ |:-]*\r?")


def _in_tables(text: str, lower: str, labels: list[re.Match[str]]) -> Iterator[Span]:
    """The cells under a heading that is a label, and the cell to the right of one that is."""
    done: dict[str, int] = {}
    for label in labels:
        if not _HEADING_END.match(lower, label.end()) or not (kind := _kind(lower, label)):
            continue
        start = text.rfind("\n", max(label.start() - _WIDEST_HEADING, 0), label.start()) + 1
        end = _line_end(text, label.end(), label.end() + _WIDEST_HEADING)
        if end - start >= _WIDEST_HEADING:
            continue
        edge = next((edge for edge in "|\t,;" if edge in text[start:end]), None)
        if not edge:
            continue
        cells = _cells(text, (start, end), edge)
        column = sum(cell[0] <= label.start() for cell in cells) - 1
        if column < 0 or len(text[slice(*cells[column])].split()) > 3:
            continue
        is_heading = edge != "|" or _RULER.fullmatch(text, end + 1, _line_end(text, end + 1, end + _WIDEST_HEADING))
        if not is_heading:
            yield from (cell for cell in cells[column + 1 : column + 2] if _is_cell_secret(text, cell, kind))
        elif label.start() >= done.get(place := f"{edge}{column}", 0):
            for row in _rows(text, end, edge, len(cells)):
                done[place] = row[-1][1]
                if column < len(row) and _is_cell_secret(text, row[column], kind if edge == "|" else "strict"):
                    yield row[column]


def _line_end(text: str, start: int, limit: int) -> int:
    end = text.find("\n", start, limit)
    return end if end >= 0 else min(limit, len(text))


def _rows(text: str, end: int, edge: str, width: int) -> Iterator[list[Span]]:
    """The rows below the line that ends here. Markdown's may be ragged."""
    while text.startswith("\n", end):
        start, end = end + 1, _line_end(text, end + 1, len(text))
        row = _cells(text, (start, end), edge)
        if len(row) < 2 or (edge != "|" and len(row) != width):
            return
        yield row


def _cells(text: str, line: Span, edge: str) -> list[Span]:
    """The cells of a line, without their padding and quotes."""
    cells, start = [], line[0]
    for cell in _CELL_EDGES[edge].split(text[slice(*line)]):
        padding = len(cell) - len(cell.lstrip(' `"*'))
        cells.append((start + padding, start + padding + len(cell.strip(' `"*\r'))))
        start += len(cell) + 1
    return cells


def _is_cell_secret(text: str, cell: Span, kind: str) -> bool:
    value = text[cell[0] : min(cell[1], cell[0] + 300)]
    words = value.split()
    if not words or value.startswith(MARK):
        return False
    if kind in ("key", "name"):
        return _is_key(value, 16 if kind == "name" else 8)
    if kind == "pin":
        return _pin(text, cell) is not None
    if kind == "maybe" and value.isdigit():
        return False
    if kind == "strict":
        return len(words) == 1 and (_is_key(value, 6) or _is_beside_password(value, marked=False))
    if any(_is_key(word, 6) for word in words) or (len(words) == 1 and _is_password(value)):
        return True
    return kind == "password" and _is_literal(value) and not any(_is_common(w) or _TERM.fullmatch(w) for w in words)


# Private spans

_TAG = re.compile(
    r"""(?:\\?[<＜\[]|&lt;)[ ]{0,3}(?P<closes>[/\\])?[ ]{0,3}
    (?P<name>p[rivate]{3,8}+(?:[-_:][\w-]{1,30})?)(?!\w)
    (?:(?P<attributes>(?:"[^"<]{0,200}"|[^<>＞\]&]){0,200}?)(?P<end>\\?[>＞\]]|&gt;))?""",
    re.I | re.X,
)
_TAG_HINTS = ("<", "＜", "&lt;", "[/")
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
    if not any(hint in text for hint in _TAG_HINTS):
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
