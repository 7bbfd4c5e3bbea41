"""Fit relevance with real prompts as negatives, and report the gate on what was left out of the fit.

python scripts/fit_gate.py DATA_FOLDER [--write]

Each fold leaves out one project's prompts and a quarter of our invented teams. `prompts-unseen.json` and
`preferences-unseen.txt` are never fitted on.
"""

import argparse
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import corpora
import numpy as np
from corpora import Corpus, Question
from fit_recall import FOLDS, Array, table, write_weights
from sklearn.linear_model import LogisticRegression

from cashew.embed.base import Embedder, Matrix
from cashew.search import search
from cashew.text.words import is_chatter

GATE = 0.83
FALSE_ALARMS = {
    "real": 0.037,
    "same trade": 0.05,
    "general": 0.095,
    "foreign": 0.03,
}  # the share of each kind that may pass the gate
LONG = 300
NEVER = -1  # the fold of what is never fitted on
# How much one case of each kind weighs.
WEIGHTS = {
    "hit": 1,
    "hit after a long prompt": 0.6,
    "preference": 2.5,
    "chat": 0.3,
    "real": 0.2,
    "same trade": 2,  # real prompts against a software team's memories, which share their everyday words
    "general": 4,
    "foreign": 0.02,
}
NEGATIVE = ("real", "same trade", "general", "foreign")


@dataclass
class Case:
    kind: str
    fold: int
    length: int
    evidence: dict[str, Array]
    gold: Array


class Remembering:
    """An embedder that computes each prompt once, however many brains it is put to."""

    known: dict[str, Matrix] = {}  # noqa: RUF012 - shared on purpose

    def __init__(self, own: Embedder) -> None:
        self.name, self._own = own.name, own

    def embed(self, texts: Sequence[str]) -> Matrix:
        if new := [text for text in texts if text not in self.known]:
            self.known.update(zip(new, self._own.embed(new), strict=True))
        return np.array([self.known[text] for text in texts])


def surveyed(kind: str, fold: int, corpus: Corpus, prompts: Iterable[str] | None = None) -> Iterator[Case]:
    """The corpus's own questions, or else prompts that nothing in it answers."""
    questions = corpus.questions if prompts is None else [Question(text, frozenset(), "") for text in prompts]
    with corpora.open_brain(corpus.path, embedder=lambda own: Remembering(own)) as brain:
        for q in questions:
            found = search.survey(
                brain.store, brain.embeddings, q.text, q.view, brain.settings.recall, brain.clock(), 5
            )
            assert found
            memories = brain.store.memories.many(found.pool.position if q.evidence else (), q.view)
            gold = [
                id_ in memories and bool(corpora.found(memories[id_]) & q.evidence) for id_ in found.pool.position
            ]
            silent = len(q.text) < 200 and is_chatter(q.text)  # the hook does not search for these
            evidence = (
                {name: values * (name == "base") for name, values in found.evidence.items()}
                if silent
                else found.evidence
            )
            yield Case(kind, fold, len(q.text), evidence, np.array(gold))


def gather(data: Path, folder: Path) -> list[Case]:
    real = list(corpora.real_prompts(data / "sessions").values())
    teams = [corpora.prompt_set(folder, None, path=path) for path in sorted(corpora.TRAIN.glob("prompts-*.json"))]
    teams.append(corpora.prompt_set(folder, None))
    cases: list[Case] = []
    for at, (team, off_topic) in enumerate(teams):
        fold = at % FOLDS
        cases += surveyed("hit", fold, team)
        cases += surveyed(
            "hit after a long prompt", fold, corpora.after_long_prompts(team, real[fold - 1] + real[1])
        )
        cases += surveyed("real", fold, team, real[fold])
        cases += surveyed("general", fold, team, off_topic)
        cases += surveyed("foreign", fold, team, (q.text for q in teams[at - FOLDS][0].questions))
    for fold, prompts in enumerate(real):
        cases += surveyed("same trade", fold, teams[-1][0], prompts)
    crowded = corpora.prompt_set(folder, None, filler=4000)[0]
    cases += [
        *surveyed("hit", FOLDS, crowded),
        *surveyed("general", FOLDS, crowded, [*teams[-1][1], *real[1][::8]]),
    ]
    preferences = corpora.preference_set("preferences", folder)
    cases += [*surveyed("preference", FOLDS, preferences), *surveyed("real", FOLDS, preferences, real[0][::2])]
    cases += surveyed("general", FOLDS, preferences, (q.text for q in teams[0][0].questions))
    cases += surveyed("general", FOLDS, teams[1][0], (q.text for q in preferences.questions))
    chats = [*corpora.locomo_sets(data / "locomo", folder)[:2], *corpora.session_sets(data / "sessions", folder)]
    for at, chat in enumerate([*chats, *(corpora.own_set(name, folder) for name in corpora.OWN_SETS)]):
        cases += surveyed("chat", FOLDS, replace(chat, questions=chat.questions[:70]))
        others = [*teams[at % len(teams)][0].questions[:30], *preferences.questions[at::9]]
        cases += surveyed(
            "foreign",
            FOLDS,
            replace(
                chat, questions=[replace(q, evidence=frozenset(), view=chat.questions[0].view) for q in others]
            ),
        )
    unseen = corpora.preference_set("preferences-unseen", folder)
    cases += [*surveyed("preference", NEVER, unseen), *surveyed("real", NEVER, unseen, real[1][::3])]
    team = corpora.prompt_set(folder, None, path=corpora.DATA / "prompts-unseen.json")[0]
    cases += surveyed("hit", NEVER, team)
    cases += surveyed("same trade", NEVER, team, [prompt for prompts in real for prompt in prompts[::3]])
    return cases


def fit(cases: Sequence[Case]) -> dict[str, float]:
    """Tell each right fact from the likeliest candidate of each unrelated prompt; then place the gate.

    Episodes take the same weights, shifted so that few questions about other things reach the gate.
    """
    names = [name for name in cases[0].evidence if name not in ("base", "record")]
    chats = [case for case in cases if case.kind == "foreign" and case.evidence["record"].any()]
    used = [c for c in cases if not c.evidence["record"].any() and (c.kind in NEGATIVE or c.gold.any())]
    tables = [table(case.evidence, names)[case.gold if case.gold.any() else slice(None)] for case in used]
    shares = [WEIGHTS[c.kind] * (2 if c.kind == "real" and c.length >= LONG else 1) for c in used]
    w = np.array([name in ("closeness", "covered") for name in names], float)
    for _ in range(4):  # which candidates are likeliest depends on the weights
        best = np.array([rows[(rows @ w).argmax()] for rows in tables])
        w = LogisticRegression(max_iter=1000).fit(best, [c.kind not in NEGATIVE for c in used], shares).coef_[0]

    def base(kind: str, among: Sequence[Case]) -> float:
        highest = [(table(case.evidence, names) @ w).max() for case in among if case.kind == kind]
        return math.log(GATE / (1 - GATE)) - float(np.quantile(highest, 1 - FALSE_ALARMS[kind]))

    for_facts = min(base(kind, used) for kind in ("real", "same trade", "general"))
    weights = dict(zip(names, w.tolist(), strict=True))
    return {"base": for_facts, **weights, "record": base("foreign", chats) - for_facts}


def relevances(case: Case, weights: dict[str, float]) -> Array:
    return np.asarray(1 / (1 + np.exp(-table(case.evidence, list(weights)) @ list(weights.values()))))


def report(cases: Sequence[Case]) -> None:
    rates: dict[str, list[bool]] = defaultdict(list)
    hits: list[tuple[float, bool]] = []
    for fold in (*range(FOLDS), NEVER):
        weights = fit([case for case in cases if case.fold not in (fold, NEVER)])
        for case in (case for case in cases if case.fold == fold):
            relevance, name = relevances(case, weights), case.kind + (", never fitted on" if fold == NEVER else "")
            if case.kind in NEGATIVE:
                rates[f"quiet: {name}"].append(relevance.max() < GATE)
            else:
                rates[name].append(bool((relevance[case.gold] >= GATE).any()))
            if case.kind in ("real", "same trade") and case.length >= LONG:
                rates[f"quiet: {name}, long"].append(relevance.max() < GATE)
            if name in ("hit", "real", "general"):
                hits.append((relevance.max(), case.gold[relevance.argmax()]))
    for name, passed in sorted(rates.items()):
        print(f"{name:40}{np.mean(passed):6.3f} of {len(passed)}")
    for low, high in ((GATE, 0.9), (0.9, 0.98), (0.98, 1.01)):
        right = [is_right for relevance, is_right in hits if low <= relevance < high]
        print(f"First hits of relevance {low} to {min(high, 1)}: {np.mean(right):.2f} of {len(right)} are right")
    print(f"There, {len(rates['hit']) / len(hits):.2f} of the prompts have a right memory.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the brains")
    parser.add_argument("--write", action="store_true", help="rewrite search/weights.py")
    options = parser.parse_args()
    with corpora.scratch(options.keep) as folder:
        cases = gather(options.data, folder)
    report(cases)
    weights = fit([case for case in cases if case.fold != NEVER])
    print(", ".join(f"{name} {weight:.2f}" for name, weight in weights.items()))
    if options.write:
        write_weights(RELEVANCE=weights)


if __name__ == "__main__":
    main()
