"""What a model's cosines mean.

Models differ: unrelated texts score near 0 on MiniLM and near 0.7 on gte-large. A profile holds three measured
levels, and maps cosines to one `closeness` scale on which they stand at 0, 1 and 2.08. Thresholds and ranking
are written on that scale.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cashew.embed.base import MINILM, Embedder, unit_rows

_LEVELS = (0.0, 1.0, 2.08, 2.57)

# A statement, a loosely worded question that it answers, and the same statement in other words.
_PROBES = (
    (
        "The library closes at six on Saturdays.",
        "Can I still borrow a book this weekend?",
        "On Saturdays the library shuts at 6.",
    ),
    (
        "We store uploads in object storage.",
        "Where do users' files end up?",
        "Uploaded files are kept in an object store.",
    ),
    ("My sister teaches chemistry.", "What does my sister do for work?", "My sister is a chemistry teacher."),
    (
        "The compiler needs eight gigabytes of memory.",
        "Why does the build run out of RAM?",
        "Compiling takes 8 GB of memory.",
    ),
    ("I take my coffee without sugar.", "How should my espresso be served?", "I never put sugar in my coffee."),
    (
        "The bridge is closed for repairs until autumn.",
        "Can we drive across the river?",
        "Repairs keep the bridge shut until the fall.",
    ),
    (
        "Invoices must be paid within thirty days.",
        "What are our payment terms?",
        "Invoices fall due after 30 days.",
    ),
    (
        "The cache is cleared on every restart.",
        "Why are responses slow after a reboot?",
        "Restarting empties the cache.",
    ),
    (
        "Our choir rehearses in the town hall.",
        "Where is singing practice?",
        "Choir rehearsals take place at the town hall.",
    ),
    (
        "Passwords are hashed with a slow function.",
        "How are login credentials protected?",
        "We use a slow hash for passwords.",
    ),
    ("The hens stop laying in winter.", "Why are there no eggs?", "In winter the hens lay no eggs."),
    (
        "The thesis needs two outside examiners.",
        "Who has to assess my dissertation?",
        "Two external examiners are required for the thesis.",
    ),
)
# Pairs with nothing in common but their script. A model that cannot read it finds them alike.
_OTHER_SCRIPTS = (
    ("图书馆星期六六点关门。", "母鸡冬天不下蛋。"),
    ("Библиотека закрывается в шесть.", "Зимой куры не несутся."),
    ("橋は秋まで通行止めです。", "コーヒーに砂糖は入れません。"),
)


@dataclass(frozen=True)
class Profile:
    unrelated: float  # the mean cosine of texts with nothing in common
    related: float  # of a question and its answer
    same: float  # of two wordings of one fact
    foreign: float = 0.0  # of unrelated texts in a script other than Latin

    @property
    def english_only(self) -> bool:
        return self.foreign > self.cosine(0.6)

    def closeness(self, cosines: NDArray[Any]) -> NDArray[np.float64]:
        below = self.unrelated - (self.related - self.unrelated)
        return np.asarray(
            np.interp(cosines, (below, self.unrelated, self.related, self.same, 1.0), (-1.0, *_LEVELS))
        )

    def cosine(self, closeness: float) -> float:
        return float(np.interp(closeness, _LEVELS, (self.unrelated, self.related, self.same, 1.0)))

    @property
    def nominate(self) -> float:
        """From here, a new statement is checked against an old one."""
        return self.cosine(0.8)

    @property
    def conflict(self) -> float:
        """From here, differently worded statements may be about the same thing."""
        return self.cosine(1.7)

    @property
    def link(self) -> float:
        return self.cosine(1.15)

    @property
    def duplicate(self) -> float:
        """From here, sleep runs the same-fact check: 0.92 on MiniLM."""
        return self.cosine(2.35)


KNOWN = {MINILM: Profile(unrelated=0.05, related=0.42, same=0.82, foreign=0.61)}  # what `calibrate` gives


def calibrate(embedder: Embedder) -> Profile:
    """Measure a model's levels on a few fixed sentences."""
    embedded = unit_rows(embedder.embed([text for probe in (*_PROBES, *_OTHER_SCRIPTS) for text in probe]))
    vectors, others = np.split(embedded, [3 * len(_PROBES)])
    statements, questions, rewordings = vectors[0::3], vectors[1::3], vectors[2::3]
    across = statements @ questions.T
    unrelated = min(float(across[~np.eye(len(across), dtype=bool)].mean()), 0.97)
    same = float(np.clip((statements * rewordings).sum(axis=1).mean(), unrelated + 0.01, 0.995))
    # A model that matches only spelling scores loose questions near zero, which would magnify its noise.
    related = float(
        np.clip(np.diag(across).mean(), unrelated + 0.4 * (same - unrelated), unrelated + 0.8 * (same - unrelated))
    )
    return Profile(unrelated, related, same, float((others[0::2] * others[1::2]).sum(axis=1).mean()))
