"""Which sentences of a message say what another text says."""

import re

from cashew.english.everyday import rarity
from cashew.text.sentences import all_sentences, sentences
from cashew.text.words import Term, canonical, content_words, full_sentences, is_chatter, stems, words

SHARE = 0.6  # of a sentence's words, which another must have to be repeating it
STOCK_WORDS = 6
_DENIES = re.compile(r"\b(?:not|never|no|avoid\w*|without|cannot|dont|instead)\b|n['’]t\b", re.I)


def holds(text: str, part: str) -> bool:
    """Whether the words of `part` stand together in a text."""
    return f" {canonical(part)} " in f" {canonical(text)} "


def _smallest(found: list[str]) -> list[str]:
    """Where lines have no full stops, they also count as one long sentence, which would take too much."""
    return [text for text in found if not any(other != text and other in text for other in found)]


def saying(message: str, statement: str) -> list[str]:
    """The sentences of a message from which a statement was taken."""
    parts = [(text, stems(text)) for text in sentences(statement)]
    return _smallest(
        [
            sentence
            for sentence in all_sentences(message)
            if any(holds(sentence, text) or _has_most_of(stems(sentence), said) for text, said in parts)
        ]
    )


def _has_most_of(own: set[str], said: set[str]) -> bool:
    return len(said) > 2 and len(said & own) >= SHARE * len(said)


def repeating(reply: str, text: str) -> list[str]:
    """The sentences of a reply that repeat one of a text's, and do not say the opposite."""
    in_reply = stems(reply)
    parts = [(part, said) for part in full_sentences(text) if _has_most_of(in_reply, said := stems(part))]
    found = [
        sentence
        for sentence in (all_sentences(reply) if parts else [])
        for part, said in parts
        if _has_most_of(stems(sentence), said) and bool(_DENIES.search(sentence)) == bool(_DENIES.search(part))
    ]
    return _smallest(list(dict.fromkeys(found)))


def is_stock_phrase(text: str) -> bool:
    """Such as "go ahead" or "run the tests again", which people say in any session."""
    if len(words(text[:200])) > STOCK_WORDS:
        return is_chatter(text[:200])
    return is_chatter(text) or all(is_chatter(word) or rarity(Term(word)) < 1 for word in content_words(text))
