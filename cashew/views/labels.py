"""Naming groups of memories by the things that they speak of, with no LLM.

A name is a noun phrase. Without a parser, that is a run of content words that follows an article, a possessive or
a preposition.
"""

import math
import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

from cashew.english.everyday import rarity
from cashew.records import Memory
from cashew.repository import COMMIT
from cashew.text.dates import MONTHS, NUMBERS, WEEKDAYS
from cashew.text.words import CHATTER, STOP, UNSPACED, Term

READ_CHARS = 300
NAMES = 3
CANDIDATES = 20
MOSTLY = 0.8
BY_CHANCE = 1.5  # so many memories of a sample may share a phrase that says nothing of the rest
LABEL_CHARS = 40
PAIR_BONUS = 2.5  # "adoption agency" tells more than either word
UNMARKED = 0.15  # what a phrase counts for where nothing shows it to be a noun
WEAKEST = 0.2  # of the best name's score
NO_SUBJECT = "small talk"

_ARTICLES = frozenset("a an the my our your his her their its these those some any each every".split())
_SURENESS = dict.fromkeys(_ARTICLES, 1.0) | dict.fromkeys("of for about with on in at from".split(), 0.5)
_MEASURES = "second minute hour day week weekend month year time night today tonight tomorrow yesterday ago"
_VAGUE = """thing stuff way lot bit kind sort part one another few most such something anything everything nothing
    someone anyone everyone photo pic picture image example issue problem change approach step detail moment"""
_ADJECTIVES = frozenset(
    """new old first last next current following previous recent latest main same other real big little whole own
    great good favorite favourite specific existing remaining actual""".split()
)
_JOINING = """after before because until while whenever despite through only never always since instead still per
    off between without within under across around near once down back both either like using used uses use make
    makes made take takes took want wants think thinks needs keeps kept goes gets seems shows says said means
    gives due gonna wanna even ever yet already able"""
_BREAKS = STOP | CHATTER | _ARTICLES | _ADJECTIVES | {*_JOINING.split(), *NUMBERS, *MONTHS, *WEEKDAYS}
_BREAKS |= {word + ending for word in f"{_MEASURES} {_VAGUE}".split() for ending in ("", "s")}
_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*`|<[^<>\n]*>", re.S)
# A path, an address or a file's name is one token, and so no word.
_TOKEN = re.compile(rf"[{UNSPACED}]{{2,6}}|\w++(?:[-'’/\\@=.:]++\w++)*|[^\w\s*]|\n")
Key = tuple[str, ...]


def _singular(word: str) -> str:
    return word.lower().removesuffix("s")


@lru_cache(maxsize=50_000)
def _is_content(token: str) -> bool:
    return len(token) > 1 and token.lower() not in _BREAKS and token.replace("-", "").isalpha()


def _may_be_noun(word: str) -> bool:
    return len(word) < 5 or not word.endswith(("ed", "ly")) or word.endswith(("eed", "ily", "ply", "bly"))


def _runs(text: str) -> Iterator[tuple[str, list[str]]]:
    """Each run of content words, with the token before it, looking past an adjective such as "new"."""
    before, run = ".", list[str]()
    for token in _TOKEN.findall(_CODE.sub(" ; ", text) + " ."):
        if _is_content(token):
            run.append(token)
        elif run:
            yield before.lower(), run
            before, run = token, []
        elif token not in _ADJECTIVES:
            before = token


def _trimmed(before: str, run: list[str]) -> list[str]:
    """The part of a run that may be a noun phrase."""
    opens_sentence = not before[0].isalnum() and before != ","
    if opens_sentence and not (len(run) == 2 and run[1].istitle()):  # there a capital shows no name
        run = [word.lower() if word.istitle() else word for word in run]
    if len(run) == 1 and run[0].istitle() and before not in _SURENESS:  # as a rule somebody who is spoken to
        return []
    while run and (not _may_be_noun(run[-1]) or (len(run) > 1 and run[-1].endswith("ing") and before != "the")):
        run = run[:-1]
    return run


def _phrases(text: str) -> dict[Key, tuple[float, str]]:
    """How surely each is a noun phrase, and how it is written."""
    found: dict[Key, tuple[float, str]] = {}
    for before, whole in _runs(text):
        run, sureness = _trimmed(before, whole), _SURENESS.get(before, UNMARKED)
        # Its last word names the thing, and the one before says which. After an article, so do the first two.
        parts = [(run[-1:], sureness), (run[-2:], sureness)] if run else []
        parts += [([word], max(sureness / 3, UNMARKED)) for word in run[:-1]]
        if len(run) > 2 and sureness > UNMARKED:
            parts.append((run[:2], sureness))
        for phrase, weight in parts:
            key = tuple(map(_singular, phrase))
            if _may_be_noun(phrase[-1]) and (key not in found or weight > found[key][0]):
                found[key] = weight, " ".join(phrase)
    return found


def _phrases_in(memories: Sequence[Memory]) -> dict[Key, list[tuple[float, str]]]:
    """Each with one entry for every memory that has it."""
    found: dict[Key, list[tuple[float, str]]] = {}
    for memory in memories:
        text = memory.content[len(memory.speaker) + 1 :] if memory.speaker else memory.content
        for key, use in _phrases(f"{memory.context or ''}\n{text[:READ_CHARS]}").items():
            found.setdefault(key, []).append(use)
    return found


def _label(scores: Mapping[Key, float], uses: Mapping[Key, list[tuple[float, str]]]) -> str:
    """The best phrases that share no word, once those that are common in any text have been marked down."""
    best = {}
    for key in sorted(scores, key=lambda key: -scores[key])[:CANDIDATES]:
        written = Counter(text for _, text in uses[key]).most_common(1)[0][0]
        best[key] = scores[key] * max(rarity(Term(word)) for word in written.lower().split()), written[:LABEL_CHARS]
    names: list[str] = []
    used: set[str] = set()
    floor = WEAKEST * max((score for score, _ in best.values()), default=0)
    for key, (score, written) in sorted(best.items(), key=lambda item: -item[1][0]):
        if score >= floor and used.isdisjoint(key) and len(", ".join([*names, written])) <= LABEL_CHARS:
            names.append(written)
            used.update(key)
    return ", ".join(names[:NAMES]) or NO_SUBJECT


def _project_of(memories: Sequence[Memory]) -> str:
    """The name of the project that nearly all belong to, if it has one to read."""
    for project, count in Counter(memory.project for memory in memories).most_common(1):
        if project and count >= MOSTLY * len(memories) and not project.startswith(COMMIT):
            return os.path.basename(project)
    return ""


def name(samples: Mapping[int, Sequence[Memory]], above: str = "") -> dict[int, str]:
    """For each sample, the phrases that are common in it and rare in the others. None repeats the label `above`."""
    phrases = {id_: _phrases_in(memories) for id_, memories in samples.items()}
    everywhere: dict[Key, float] = {}
    for id_, uses in phrases.items():
        for key, own in uses.items():
            everywhere[key] = everywhere.get(key, 0) + len(own) / len(samples[id_])
    projects = {id_: _project_of(memories) for id_, memories in samples.items()}
    if len(set(projects.values())) == 1:  # then it tells no group from another
        projects = dict.fromkeys(samples, "")
    labels = {}
    for id_, uses in phrases.items():
        own_name = {_singular(word) for word in (projects[id_], *projects[id_].split("-"))}
        taken = {_singular(word) for word in _TOKEN.findall(above)}
        least = min(2, max(map(len, uses.values()), default=0))
        scores = {}
        for key, own in uses.items():
            if len(own) >= least and not taken.issuperset(key) and not own_name.issuperset(key):
                own_share = len(own) / len(samples[id_]) / everywhere[key]
                sureness = sum(weight for weight, _ in own) / len(own)
                bonus = PAIR_BONUS if len(key) > 1 and any(w > UNMARKED or text.istitle() for w, text in own) else 1
                support = max(len(own) - BY_CHANCE, 0.1)
                scores[key] = support * own_share * math.sqrt(sureness) * bonus
        labels[id_] = ": ".join(filter(None, [projects[id_], _label(scores, uses)]))
    return labels
