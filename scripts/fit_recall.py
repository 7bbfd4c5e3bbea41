"""Fit the weights of ranking and relevance, and report each on the sets that were left out in turn.

python scripts/fit_recall.py LOCOMO_FOLDER [--write]
"""

import argparse
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import corpora
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression

from cashew.recall import search, weights
from cashew.records import LIVE

Array = NDArray[Any]
GATE = 0.83
SPREAD = 1.3  # moving the gate up to 0.83 crowds the scale; this puts chance matches back near zero
FALSE_ALARMS = 0.04  # the share of off-topic prompts that may pass the gate


@dataclass
class Case:
    signals: dict[str, Array]
    evidence: dict[str, Array]
    gold: Array  # each candidate's share of the question's evidence


def surveyed(corpus: corpora.Corpus, questions: list[corpora.Question]) -> list[Case]:
    cases = []
    with corpora.open_brain(corpus.path) as brain:
        for question in questions:
            found = search.survey(
                brain.store, brain.space, question.text, LIVE, brain.settings.recall, brain.clock(), 10
            )
            assert found
            memories = brain.store.memories.many(found.pool.position, LIVE)
            gold = [
                bool({m.ref, m.content} & question.evidence) for m in map(memories.__getitem__, found.pool.position)
            ]
            cases.append(Case(found.signals, found.evidence, np.array(gold) / max(len(question.evidence), 1)))
    return cases


def table(columns: dict[str, Array], names: list[str]) -> Array:
    return np.stack([columns.get(name, 0 * next(iter(columns.values()))) for name in names], axis=1)


def fit_rank(cases: list[Case], names: list[str]) -> Array:
    """Softmax over each question's candidates. No signal may count against a memory."""
    rows, gold = (
        np.concatenate([table(case.signals, names) for case in cases]),
        np.concatenate([case.gold for case in cases]),
    )
    sizes = [len(case.gold) for case in cases]
    starts = np.cumsum([0, *sizes[:-1]])
    mass = np.repeat(np.add.reduceat(gold, starts), sizes)

    def loss(w: Array) -> tuple[float, Array]:
        scores = rows @ w
        scores -= np.repeat(np.maximum.reduceat(scores, starts), sizes)
        logs = scores - np.repeat(np.log(np.add.reduceat(np.exp(scores), starts)), sizes)
        return float(-gold @ logs + 0.3 * w @ w), (np.exp(logs) * mass - gold) @ rows + 0.6 * w

    return np.asarray(
        minimize(loss, np.ones(len(names)), jac=True, method="L-BFGS-B", bounds=[(0, None)] * len(names)).x
    )


def recall_at_10(cases: list[Case], names: list[str], w: Array) -> list[float]:
    return [float(case.gold[np.argsort(-table(case.signals, names) @ w)[:10]].sum()) for case in cases]


def fit_relevance(on: list[tuple[Case, float]], off: list[tuple[Case, float]]) -> dict[str, float]:
    """Tell each on-topic query's best evidence from the likeliest candidates of off-topic ones; then place the
    gate.
    """
    names = [name for name in on[0][0].evidence if name != "base"]
    w = np.array([name in ("closeness", "covered") for name in names], float)
    for _ in range(4):  # which candidates are likeliest depends on the weights
        good = [
            (rows[(rows @ w).argmax()], n)
            for case, n in on
            if len(rows := table(case.evidence, names)[case.gold > 0])
        ]
        bad = [((rows := table(case.evidence, names))[(rows @ w).argmax()], n) for case, n in off]
        model = LogisticRegression(C=3).fit(
            [row for row, _ in good + bad], [1] * len(good) + [0] * len(bad), [n for _, n in good + bad]
        )
        w = model.coef_[0]
    best = np.array([(table(case.evidence, names) @ w).max() for case, _ in off])
    cut = np.quantile(best, 1 - FALSE_ALARMS, weights=[n for _, n in off], method="inverted_cdf")
    return {
        "base": float(np.log(GATE / (1 - GATE)) - SPREAD * cut),
        **dict(zip(names, (SPREAD * w).tolist(), strict=True)),
    }


@dataclass
class Prompts:
    """One set's prompts, alone in a brain and among chat turns."""

    on: list[Case]
    off: list[Case]
    foreign: list[Case]  # they are about another team's work


def prompt_sets(folder: Path, locomo: Path) -> dict[str, Prompts]:
    paths = sorted(corpora.TRAIN.glob("prompts-*.json"))
    built = [[corpora.prompt_set(folder, crowd, path=path) for crowd in (None, locomo)] for path in paths]
    sets = {path.stem: Prompts([], [], []) for path in paths}
    for at, prompts in enumerate(sets.values()):
        for corpus, off_topic in built[at]:
            prompts.on += surveyed(corpus, corpus.questions)
            prompts.off += surveyed(corpus, unanswered(off_topic))
            prompts.foreign += surveyed(corpus, unanswered(q.text for q in built[at - 1][0][0].questions))
    return sets


def unanswered(texts: Iterable[str]) -> list[corpora.Question]:
    return [corpora.Question(text, frozenset(), "") for text in texts]


def passes(case: Case, relevance: dict[str, float]) -> Array:
    odds = table(case.evidence, list(relevance)) @ list(relevance.values())
    return np.asarray(odds >= np.log(GATE / (1 - GATE)))


def fit_gate(
    on: list[tuple[Case, float]], off: list[tuple[Case, float]], sets: dict[str, Prompts]
) -> dict[str, float]:
    def fit(without: str = "") -> dict[str, float]:
        used = [prompts for name, prompts in sets.items() if name != without]
        return fit_relevance(
            on + [(case, 0.4) for prompts in used for case in prompts.on],
            off
            + [(case, 0.4) for prompts in used for case in prompts.off]
            + [(case, 0.06) for prompts in used for case in prompts.foreign],
        )

    rates = []
    for name, prompts in sets.items():
        relevance = fit(without=name)
        hit = np.mean([passes(case, relevance)[case.gold > 0].any() for case in prompts.on])
        quiet = [
            np.mean([not passes(c, relevance).any() for c in group]) for group in (prompts.off, prompts.foreign)
        ]
        rates.append([hit, *quiet])
    for name, rate in (*zip(sets, rates, strict=True), ("Gate, leave one set out", np.mean(rates, axis=0))):
        print("{:24} hit rate {:.2f}, quiet rate {:.2f}, and {:.2f} on another team's prompts".format(name, *rate))
    return fit()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("locomo", type=Path)
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the brains")
    parser.add_argument("--write", action="store_true", help="rewrite cashew/recall/weights.py")
    options = parser.parse_args()
    with corpora.scratch(options.keep) as folder:
        locomo = corpora.locomo_sets(options.locomo, folder)
        own = [corpora.own_set(name, folder) for name in corpora.OWN_SETS]
        (alone, off_topic), (crowded, _) = (
            corpora.prompt_set(folder, None),
            corpora.prompt_set(folder, options.locomo),
        )
        cases = {
            corpus.name: surveyed(corpus, corpus.questions)
            for corpus in [*locomo, *own, alone, crowded, corpora.ticket_set(folder)]
        }
        filled = corpora.prompt_set(folder, None, filler=4000)[0]
        cases[filled.name] = surveyed(filled, filled.questions)
        unrelated = unanswered(off_topic)
        foreign = unanswered(q.text for corpus in own for q in corpus.questions[::3])
        off = [(case, 1.0) for corpus in (alone, crowded, filled) for case in surveyed(corpus, unrelated)]
        off += [(case, 0.15) for case in surveyed(alone, foreign)]
        unrelated += unanswered(question.text for question in alone.questions[::2])
        off += [(case, 0.2) for corpus in (*own, locomo[0]) for case in surveyed(corpus, unrelated)]
        prompts = prompt_sets(folder, options.locomo)
    names = sorted({name for group in cases.values() for case in group for name in case.signals})
    held_out = {
        corpus.name: recall_at_10(
            cases[corpus.name],
            names,
            fit_rank([c for n, group in cases.items() if n != corpus.name for c in group], names),
        )
        for corpus in [*locomo, *own]
    }
    for name, recalls in held_out.items():
        print(f"{name:12} recall@10 {np.mean(recalls):.3f} with weights fitted without it")
    print(
        "LoCoMo, leave one conversation out: "
        f"{np.mean([r for corpus in locomo for r in held_out[corpus.name]]):.3f}"
    )
    rank = dict(
        zip(names, fit_rank([case for group in cases.values() for case in group], names).tolist(), strict=True)
    )
    rank["link"] = rank["entity"]  # no labelled set has links between notes
    shares = (
        {alone.name: 1.0, crowded.name: 1.0, filled.name: 1.0}
        | dict.fromkeys(corpora.OWN_SETS, 0.5)
        | {corpus.name: 0.05 for corpus in locomo}
    )
    relevance = fit_gate([(case, share) for name, share in shares.items() for case in cases[name]], off, prompts)
    source = f'"""{weights.__doc__}"""\n'
    for title, values in (("RANK", rank), ("RELEVANCE", relevance)):
        source += (
            f"\n{title} = {{\n" + "".join(f'    "{name}": {value:.2f},\n' for name, value in values.items()) + "}\n"
        )
    print(source)
    if options.write:
        Path(weights.__file__).write_text(source, "utf-8")


if __name__ == "__main__":
    main()
