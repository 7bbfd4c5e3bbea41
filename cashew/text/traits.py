"""Cheap facts about a text, worked out once when it is stored so that ranking need not read it."""

import re

from cashew.text.dates import MONTHS, NUMBERS, WEEKDAYS
from cashew.text.words import CHATTER, STOP, identifiers, words

OLD_EPISODE = 1  # how format 4 and its exports marked a chat message
GENERATED = 2
ASKS = 4  # holds a question
ENDS_ASKING = 8
TELLS_TIME = 16
HAS_NAME = 32
HAS_NUMBER = 64
FIRST_PERSON = 128
LEANS_BACK = 256  # opens with a word that points at the sentence before
BY_ASSISTANT = 512
IN_DOCUMENT = 1024  # a piece of a note
UNDATED = 2048  # its time is only that of its file
WORDS_ONLY = 4096  # it gets no vector and no edges
DEFERRED = 8192  # a statement that has yet to be compared with the others
PREFERENCE = 16384  # the user tells of themselves, such as what they like, avoid or cannot do
FROM_TEAM = 32768  # only a team's file says it

_PERIOD = (
    f"night|morning|week|weekend|month|year|spring|summer|autumn|fall|winter|{'|'.join(d[:3] for d in WEEKDAYS)}"
)
_TIME = re.compile(
    rf"\b(?:yesterday|today|tonight|tomorrow|ago|recently|since|(?:last|next|this) (?:{_PERIOD})\w*|(?:19|20)\d\d"
    rf"|\d\d?:\d\d|\d ?[ap]m|(?:year|month|week)s?|(?:{'|'.join(WEEKDAYS)})s?|\d\d? may|may \d\d?"
    rf"|{'|'.join(month for month in MONTHS if month != 'may')})\b"
)
# Without a digit or one of these words there is no need to search for a time.
_TIME_HINTS = frozenset(
    "yesterday today tonight tomorrow ago recently since last next this year years month months week weeks".split()
) | {*MONTHS, *WEEKDAYS, *(f"{day}s" for day in WEEKDAYS)}
_ABOUT_ONESELF = re.compile(r"\b(?:i|me|myself|the user)\b(?![./])|\bmy favou?rite\b|^user ")
_LETTERS = re.compile("[a-z]+")
_DIGIT = re.compile(r"\d")
_LEANS_BACK = re.compile(
    r"(?:it|its|he|she|they|them|their|his|her|this|that|these|those|there|but|so|and|also|then|however|otherwise"
    r"|instead|therefore|because|yes|no|the (?:former|latter|first one|second one|same))\b"
)
_CAPITALISED = re.compile(r"(?<![\w'’-])[^\W\d_a-z][^\W_]{2,}")
_SPEAKER = re.compile(r"([^\W\d][\w'’.-]{0,24}(?: [^\W\da-z][\w'’.-]{0,24}){0,2}): +(?=\S)")
_NOT_NAMES = (
    STOP | CHATTER | {*MONTHS, *WEEKDAYS, *NUMBERS, "never", "always", "use", "every", "each", "new", "only"}
)
MAX_ENTITIES = 8


def split_speaker(text: str) -> tuple[str | None, str]:
    """Take a leading "Name: " off a message."""
    match = _SPEAKER.match(text)
    return (match[1], text[match.end() :]) if match else (None, text)


def names(text: str, *, sentence_starts: bool) -> list[str]:
    """Capitalised words. At the start of a sentence a capital proves little, so those are optional."""
    found = []
    for match in _CAPITALISED.finditer(text):
        before = text[max(match.start() - 3, 0) : match.start()].rstrip(" \"'“(*")
        inside = bool(before) and before[-1] not in ".!?\n:"
        if match[0][0].isupper() and (inside or sentence_starts) and match[0].lower() not in _NOT_NAMES:
            found.append(match[0].lower())
    return found


def entities(text: str) -> list[str]:
    found = [" ".join(words(token)) for token in identifiers(text)] + names(text, sentence_starts=True)
    return list(dict.fromkeys(found))[:MAX_ENTITIES]


def leans_back(text: str) -> bool:
    return bool(_LEANS_BACK.match(text.lower()))


def tells_a_preference(text: str) -> bool:
    return bool(_ABOUT_ONESELF.search(text[:600].lower()))


def traits_of(text: str) -> int:
    lower = text.lower()
    said = set(_LETTERS.findall(lower))
    has_digit = bool(_DIGIT.search(text))
    found = {
        ASKS: "?" in text or "？" in text,
        ENDS_ASKING: text.rstrip().endswith(("?", "？")),
        TELLS_TIME: (has_digit or not said.isdisjoint(_TIME_HINTS)) and _TIME.search(lower),
        HAS_NAME: any(len(name) > 3 for name in names(text, sentence_starts=False)),
        HAS_NUMBER: has_digit or not said.isdisjoint(NUMBERS[2:]),
        FIRST_PERSON: not said.isdisjoint(("i", "my", "me", "we", "our")),
        LEANS_BACK: _LEANS_BACK.match(lower),
    }
    return sum(trait for trait, present in found.items() if present)
