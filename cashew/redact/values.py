"""Reading the value after a label, and judging whether it is a secret or only a word, a name or a stand-in."""

import re

from .spans import Span

# These say where a secret is, or stand in for one.
POINTER = re.compile(
    r"""\[REDACTED.* | \$[A-Z_][A-Z0-9_]* | \$[a-z_]+ | \$\d | [$#]?\{.*\} | \$[({].* | \{\{.* | <.*> | <[a-zA-Z%]+
    | \[[A-Za-z_ -]*\]? | %\w+% | %\(\w+\)s | %[a-z] | [\W_]+
    | [\w-]{0,12}?(?:(?<![^\W_])[xX]{3,}+|\*{3,}+|\.{3}|…)[xX*.-]*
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
NAME = re.compile(r"_*[a-z]+(?:_[a-z]+|[A-Z][a-z]{2,})+|(?:[A-Z][a-z]{2,})+(?:Str|String|Type|Field)")
# Words with a number in them: `2048-bit`, `created_at2`, `SSO-managed`, a date, a version, a product.
TERM = re.compile(
    r"""\d+\+?-[a-z-]+ | \d+(?:st|nd|rd|th|[kKMmhdx]|ms|min) | [A-Za-z0-9]+-(?:[a-z]+ed|only|less|specific)
    | [A-Z]{2,5}-[a-z]+
    | \d{4}-\d\d(?:-\d\d(?:T[\d:.+Z-]+)?)? | [A-Z_]+=[a-z]+
    | v?\d+(?:\.\d+)+ | \d+-\d\d? | [A-Z]{2,5}-\d{1,5} | [#$€£]\d+ | (?:per|non|auto|self)-[a-z]+
    | (?i:(?:sha|md|aes|rsa|[hre]s|utf|base|argon|pbkdf|oauth|wpa|ed|x|tls|fido|u?int|uuidv?|ipv|v)-?\d+(?:id|-\w+)?
        |1password|[2m]fa|auth0|k8s|s3|ec2|i18n)""",
    re.X,
)
WORD = re.compile(r"\(?(?:[^\W\d_]+['’/-])*[^\W\d_]+[?:)*]*")
_WORDS_AND_NUMBERS = re.compile(r"(?>(?:[A-Za-z][a-z]*\d{0,2}|[A-Z]+|\d{1,4}[a-z]?|\{\w+\})(?:[-_.:/,]|$))+")
_CASE_CHANGE = re.compile(r"[a-z][A-Z]")
# What is said about a password, where its value might have stood.
_COMMON = frozenset(
    """a an the this that these those it its my your our their his her i we you they he she is are was were be
    has have not no yes and or but if of to in on at by for from with as per via see ask use must should can
    will do does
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


def is_common(word: str) -> bool:
    word = word.lower().strip(".,;:!?()*_")
    return word in _COMMON or word.endswith(("ed", "ly", "ible", "able", "ing", "tion"))


def is_password(value: str) -> bool:
    """Whether it is more than a word, a name in code or a technical term."""
    if len(value) < 4 or any(pattern.fullmatch(value) for pattern in (POINTER, _CODE_VALUE, NAME, TERM)):
        return False
    if WORD.fullmatch(value):
        parts = value.split("-")
        return len(_CASE_CHANGE.findall(value)) >= 3 or (len(parts) >= 3 and not any(map(is_common, parts)))
    return True


def is_key(value: str, shortest: int = 8) -> bool:
    """Whether it looks made by a machine."""
    if len(value) < shortest or " " in value or POINTER.fullmatch(value) or _CODE_VALUE.fullmatch(value):
        return False
    if value.isalpha():
        capitals = sum(map(str.isupper, value))
        return len(value) >= 16 and (capitals > len(value) / 4 or (not capitals and len(value) >= 20))
    if value.isdigit():
        return len(value) >= 12
    if TERM.fullmatch(value) or _WORDS_AND_NUMBERS.fullmatch(value):
        return False
    return bool(re.search(r"[\d!@#$%^*+=]", value))


def is_beside_password(value: str, marked: bool) -> bool:
    """With only a space after the label, a word is a password if it is quoted or follows a flag."""
    if value.startswith("-") or not re.search(r"\w", value):
        return False
    if " " in value:
        return marked and not any(map(is_common, value.split())) and is_literal(value)
    if marked:
        return is_literal(value)
    is_mixed = re.search("[a-zA-Z]", value) and re.search(r"\d", value)
    if not is_password(value) or not (is_mixed or re.search(r"\w[@#$%^&*]\w|^\d{6}", value)):
        return False
    return is_key(value, 6) or not re.search(r"[_/]", value)


def is_literal(value: str) -> bool:
    """Whether it is a value at all, in a place where only a password can stand."""
    return len(value) >= 3 and not POINTER.fullmatch(value) and value.lower() not in _COMMON


_QUOTED_VALUE = re.compile(r"""(?:[bru@]?"{3}|\\"|[bru@]?["'`“‘«„]|\*\*)(?=\S)""")
_CLOSING_QUOTE = {"“": "”", "‘": "’", "«": "»", "„": "“"}
# A bare value ends at a space, or where the next field, tag or cell starts.
_BARE_VALUE = re.compile(r"""(?:(?![;&,][A-Za-z_][\w ]{0,30}=|</|\]\]>|["'`][,;)}\]>]|\\n|[，。])\S){1,300}""")
_END_OF_BOLD = re.compile(r"(?<=[^*]):?\*\*:?$")
_REST_OF_VALUE = re.compile(r"""[^\s"'`<]*""")


def value_at(text: str, at: int) -> tuple[Span, bool] | None:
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
    return (at, at + len(value.rstrip(".,;\"'`\\"))), False


def to_its_end(text: str, span: Span) -> Span:
    """A long value is judged by its start and removed to its end."""
    rest = _REST_OF_VALUE.match(text, span[1]) if span[1] - span[0] > 290 else None
    return (span[0], rest.end()) if rest else span
