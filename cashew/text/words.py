"""Words as the keyword index, the query parser and the same-fact check see them."""

import hashlib
import re
import unicodedata
from collections.abc import Container, Iterator
from dataclasses import dataclass
from functools import lru_cache

from cashew.text.sentences import all_sentences, without

STOP = frozenset(
    """a an the and or but if of to in on at by for with from as is are was were be been being am do does did
    done have has had having i me my we our us you your he him his she her it its they them their this that these
    those what which who whom whose when where why how not no so than then there here will would can could should
    might must s t d ll re ve m about into over any some kind many much get got also just very don doesn didn isn
    aren wasn won please whats im dont cant let lets""".split()
)
CHATTER = frozenset(
    """ok okay k kk yes yeah yep yup ya ye nope nah sure thanks thank thx ty cheers hi hello hey bye goodbye morning
    afternoon evening night good great nice cool awesome perfect excellent fine right alright hmm hm oh ah wow lol
    haha lgtm sounds looks look go ahead continue proceed again try retry sorry welcome problem worries help helps
    helpful happy glad hope well all lot really see later soon talk know anything else need understood makes sense
    works worked keep going carry next stop wait agreed exactly correct indeed now everyone folks team guys
    appreciate appreciated day doing feel free ask questions question certainly absolutely course regards best
    one more out up too""".split()
)

SHORT_REPLY = 40  # characters

# Scripts written without spaces, or with particles joined to the word, are indexed character by character.
UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff"
_UNSPACED_CHAR = re.compile(f"[{UNSPACED}]")
# Vowel signs and points, which are parts of a word and yet no letters to `re`. The index leaves them out.
_MARKS = "".join(chr(code) for code in range(0x590, 0xE80) if unicodedata.category(chr(code))[0] == "M")
_WORD = re.compile(rf"[{UNSPACED}]+|[^\W_{UNSPACED}]+(?:[{_MARKS}]+[^\W_{UNSPACED}]*)*")
_COMPOUND = re.compile(rf"[^\W{UNSPACED}]+(?:[-./:@#]+[^\W{UNSPACED}]+)*")
_CODE_LIKE = re.compile(
    r"\w_\w|[a-z][A-Z]|[^\W\d]{2}[./:]+[^\W\d]|[^\W\d][-#]?\d{2}|\d\.\d+\.\d|\d[a-z]+\d|^v\d+\.\d"
)
_CAMEL = re.compile(
    r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=[A-Za-z]{2})(?=\d)|(?<=\d)(?=[A-Za-z]{2})"
)
_MIXED = re.compile(r"[a-z][A-Z]|[A-Z]{2}[a-z]{2}|[A-Za-z]{2}\d|\d[A-Za-z]{2}")
_JOINT = re.compile(r"[A-Z0-9](?:(?<=[a-z][A-Z])|(?<=[A-Z]{2})[a-z]{2}|(?<=[A-Za-z]{2}\d)|(?<=\d)[A-Za-z]{2})")
_VERSION = re.compile(r"[vV](?=\d+\.\d)(?<!\w\w)")
_UNDECOMPOSED = {"ß": "ss", "ø": "o", "Ø": "O", "ł": "l", "Ł": "L", "đ": "d", "æ": "ae", "œ": "oe", "ı": "i"}


@dataclass(frozen=True)
class Term:
    """Words that must stand next to each other to match."""

    phrase: str
    identifier: bool = False
    name: bool = False  # capitalised in mid-sentence


def _fold(text: str) -> str:
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text)
        for letter, plain in _UNDECOMPOSED.items():
            text = text.replace(letter, plain)
    return _VERSION.sub("", text)


def _camel_parts(word: str) -> list[str]:
    return _CAMEL.split(word) if len(word) <= 60 and _MIXED.search(word) else []


def _mixed_words(text: str) -> Iterator[str]:
    """Those in which case or digits join parts. Few are, so the search goes by the joints."""
    end = 0
    for joint in _JOINT.finditer(text):
        if joint.start() >= end:
            before = _WORD.match(text[max(joint.start() - 60, 0) : joint.start()][::-1])
            after = _WORD.match(text, joint.start())
            end = after.end() if after else end
            yield text[joint.start() - (before.end() if before else 0) : end]


@lru_cache(maxsize=10_000)
def _parts_of(word: str) -> str:
    return " ".join(_camel_parts(word))


def _spaced(character: re.Match[str]) -> str:
    return f" {character[0]} "


def index_text(text: str) -> str:
    """What the keyword index is given for a text."""
    text = _fold(text)
    text = " ".join([text, *map(_parts_of, _mixed_words(text))])
    return text if text.isascii() else _UNSPACED_CHAR.sub(_spaced, text)


def words(text: str) -> list[str]:
    """Lower-case words; an unspaced run gives its overlapping groups of two or three characters."""
    found = _WORD.findall(_fold(text).lower())
    if text.isascii():
        return found
    return [piece for word in found for piece in _groups(word)]


def _groups(word: str) -> list[str]:
    if len(word) < 2 or not _UNSPACED_CHAR.match(word):
        return [word]
    letters = [letter for letter in word if letter not in _MARKS]
    size = 3 if word[0] <= "\u0e7f" else 2  # Thai has few letters, so a pair of them says little
    return [" ".join(letters[at : at + size]) for at in range(max(len(letters) - size, 0) + 1) if letters]


def content_words(text: str) -> list[str]:
    return [word for word in words(text) if word not in STOP]


def stands_alone(text: str) -> bool:
    """Whether a text says enough to mean the same wherever it is found."""
    return len(content_words(text[:200])) > 2


def identifiers(text: str) -> list[str]:
    """Ticket ids, code names, versions and paths."""
    return [token for token in _COMPOUND.findall(text) if 3 < len(token) < 200 and _CODE_LIKE.search(token)]


def query_terms(text: str) -> list[Term]:
    whole = {" ".join(words(token)): None for token in identifiers(text)}
    names = {word.lower() for word in re.findall(r"(?<=[\w,] )[A-Z]\w+|\b[A-Z]{3,}\b", text)}
    parts = [part.lower() for word in _WORD.findall(text) for part in _camel_parts(word) if len(part) > 2]
    single = dict.fromkeys(
        word for word in [*words(text), *parts] if word not in STOP or (word in names and text.istitle())
    )
    return [Term(phrase, identifier=True) for phrase in whole if phrase] + [
        Term(word, name=word in names) for word in single or dict.fromkeys(words(text)) if word not in whole
    ]


def is_chatter(text: str) -> bool:
    """Whether a text holds nothing but greetings, thanks and assent."""
    return all(word in CHATTER for word in content_words(text))


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    from Stemmer import Stemmer

    return str(Stemmer("english", 0).stemWord(word))  # an instance is not thread-safe


def stems(text: str) -> set[str]:
    return {stem(word) for word in content_words(text)}


def jaccard(first: set[str], second: set[str]) -> float:
    return len(first & second) / len(first | second) if first and second else 0.0


_WHOLE_WORDS = {
    "can't": "can not", "cannot": "can not", "won't": "will not", "let's": "let us",
    **{f"{word}'s": f"{word} is" for word in "it that there here he she who what where".split()},
    **{f"{word}nt": f"{word} not" for word in "do does did is are was".split()},
}  # fmt: skip
_ENDINGS = {"n't": " not", "'m": " am", "'re": " are", "'ve": " have", "'ll": " will", "'d": " would"}
_CONTRACTIONS = _WHOLE_WORDS | _ENDINGS
_CONTRACTION = re.compile(
    rf"(?:\b(?:{'|'.join(_WHOLE_WORDS)})|n't|'m|'re|'ve|'ll|(?:(?<=\bi)|(?<=\b[wh]e)|(?<=she|you|hey))'d)\b", re.I
)
_JOINED = re.compile(r"(?<=[A-Za-z]{2})-(?=[A-Za-z]{2})")
# Signs that carry meaning stay: C++ is not C, -5 is not 5, and a question is not its answer.
_CANONICAL = re.compile(r"(?:(?<![\w-])(?:--?|\.{1,2}))?\w+(?:[-.,:']\w+)*|!=|[^\w\s.,;:!\"'`“”()\-–—。，、！]")
_CASE_MATTERS = re.compile(r"-[A-Za-z]+|\d*[KMGT]b(?:ps)?")  # `-d` is not `-D`, nor Mb MB


def expand_contractions(text: str) -> str:
    return _CONTRACTION.sub(lambda match: _CONTRACTIONS.get(match[0].lower(), match[0]), text.replace("’", "'"))


@lru_cache(maxsize=512)
def canonical(text: str) -> str:
    """A text without the differences that never change a fact: case, spacing, hyphens, articles, contractions."""
    plain = unicodedata.normalize("NFKC", text).replace("**", "").replace(" & ", " and ")
    tokens = _CANONICAL.findall(_JOINED.sub(" ", expand_contractions(plain)))
    # A capital A inside a sentence is a name, as in "plan A"; so is an "a" that ends one.
    kept = [
        token if _CASE_MATTERS.fullmatch(token) else token.casefold()
        for at, token in enumerate(tokens)
        if token.lower() not in ("a", "an", "the") or (token == "A" and at > 0) or at == len(tokens) - 1
    ]
    return " ".join(kept) or text.strip()


def digest(*parts: str | None) -> str:
    joined = "\x1f".join([part or "" for part in parts])
    return hashlib.sha256(joined.encode("utf-8", "surrogatepass")).hexdigest()[:32]


def wording(text: str) -> str:
    return digest(canonical(text))[:16]


def sentence_wordings(text: str) -> list[str]:
    """The `wording` of the whole, and of each sentence that means something by itself."""
    return list(dict.fromkeys(map(wording, [text, *full_sentences(text)])))


def full_sentences(text: str) -> list[str]:
    """Those that mean something by themselves."""
    return list(filter(stands_alone, all_sentences(text)))


def without_wordings(text: str, wordings: Container[str]) -> str:
    """The text less the sentences that have these wordings."""
    return "" if wording(text) in wordings else without(text, lambda sentence: wording(sentence) in wordings)


def fingerprint(text: str, project: str | None = None, anchor: str | None = None) -> str:
    """The identity of a memory. `anchor` keeps apart equal words that mean different things in different places."""
    return digest(canonical(text), project, anchor)


def episode_fingerprint(text: str, project: str | None, when: object, previous: str = "") -> str:
    """The same words said at another time are another episode. So is a short reply to another message."""
    return digest("episode", text, project, str(when), previous if len(text) < SHORT_REPLY else None)


def episode_item(ref: str | None, text: str) -> str:
    """The key of a piece of a message within its session."""
    return digest(ref, text, None, None)[:16]
