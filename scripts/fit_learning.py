"""Fit the weights of capture and of the correction check, and report them on files held out in turn.

python scripts/fit_learning.py [capture] [corrections] [--write] [--verbose]
"""

import argparse
import json
import random
import warnings
from collections import Counter
from collections.abc import Callable
from itertools import combinations
from pathlib import Path
from typing import Any

import corpora
import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier

from cashew.capture import durable
from cashew.learn import compare, fitted
from cashew.records import Draft
from cashew.text.words import jaccard, stems

Array = NDArray[Any]
COMMON = 4  # files that must hold a word for it to count as style, and not as a subject
FAINT = 0.02
NETWORKS = 4
FOLDS = 6
NEIGHBOURS = 900
ALIKE = 0.2


def held_out(files: Array, predict: Callable[[Array, Array], Array]) -> Array:
    """`predict(train, test)` takes two masks."""
    scores = np.zeros(len(files))
    for name in set(files):
        scores[files == name] = predict(files != name, files == name)
    return scores


def capture(verbose: bool) -> dict[str, float]:
    rows, marked = [], 0
    for path in sorted(corpora.TRAIN.glob("sessions-*.txt")):
        for role, text, wanted in (message for session in corpora.sessions(path) for message in session):
            marked += len(wanted)
            drafts = filter(durable.eligible, durable.sentences_of([Draft(text=text, role=role)], []))
            rows += [(path.name, draft, corpora.among(draft.text, wanted)) for draft in drafts]
    files, labels = np.array([row[0] for row in rows]), np.array([row[2] for row in rows])
    spread = Counter(
        word for _, word in {(name, word) for name, draft, _ in rows for word in durable.tokens(draft)}
    )
    common = {word for word, count in spread.items() if count >= COMMON}
    vectoriser = CountVectorizer(analyzer=lambda draft: durable.style(draft, common), binary=True, min_df=4)
    table = vectoriser.fit_transform([draft for _, draft, _ in rows])

    def fit(train: Array) -> Any:
        return LogisticRegression(C=0.25, fit_intercept=False, max_iter=500).fit(table[train], labels[train])

    odds = held_out(files, lambda train, test: fit(train).decision_function(table[test]))
    kept = np.array([durable.kept(draft, score) for (_, draft, _), score in zip(rows, odds, strict=True)])
    print(f"Capture: precision {labels[kept].mean():.2f}, recall {labels[kept].sum() / marked:.2f} of {marked}")
    for at in np.flatnonzero(kept & ~labels) if verbose else ():
        print(f"  wrong: {rows[at][1].role}: {rows[at][1].text}")
    weights = zip(vectoriser.get_feature_names_out(), fit(np.ones(len(rows), bool)).coef_[0], strict=True)
    return {name: round(weight, 2) for name, weight in weights if abs(weight) >= FAINT or name in common}


def neighbours() -> list[tuple[str, ...]]:
    """Sentences of different sessions that merely share words, as most pairs in a real brain do."""
    pairs = []
    for path in sorted(corpora.TRAIN.glob("sessions-*.txt")):
        said = [
            (number, draft.text, stems(draft.text))
            for number, session in enumerate(corpora.sessions(path))
            for role, text, _ in session
            for draft in durable.sentences_of([Draft(text=text, role=role)], [])
        ]
        pairs += [
            (path.name, "unrelated", first[1], second[1])
            for first, second in combinations(said, 2)
            if first[0] != second[0] and ALIKE <= jaccard(first[2], second[2]) < 0.5
        ]
    return random.Random(0).sample(pairs, min(len(pairs), NEIGHBOURS))


def corrections(verbose: bool) -> dict[str, object]:
    """Lines are `kind | old | new | question`. Only the kinds `cue` and `nocue` are updates."""
    lines = [
        (path.name, *line.split(" | ")[:3])
        for path in sorted(corpora.TRAIN.glob("pairs-*.txt"))
        for line in path.read_text("utf-8").strip().split("\n")
    ]
    lines += neighbours()
    found = [max(compare.contrasts(*line[2:]), key=lambda e: e["shared"], default=None) for line in lines]
    rows = [(line, evidence) for line, evidence in zip(lines, found, strict=True) if evidence]
    names, files = sorted(rows[0][1]), np.array([line[0] for line, _ in rows])
    table = np.array([[evidence[name] for name in names] for _, evidence in rows])
    labels = np.array([line[1] in ("cue", "nocue") for line, _ in rows])

    def fit(train: Array) -> list[Array]:
        """Several networks side by side, which is one wider network that averages their odds."""
        nets = [
            MLPClassifier((16,), alpha=10, solver="lbfgs", random_state=seed).fit(table[train], labels[train])
            for seed in range(NETWORKS)
        ]
        return [
            np.hstack([net.coefs_[0] for net in nets]),
            np.hstack([net.intercepts_[0] for net in nets]),
            np.hstack([net.coefs_[1][:, 0] for net in nets]) / NETWORKS,
            np.mean([net.intercepts_[1] for net in nets]),
        ]

    folds = np.unique(files, return_inverse=True)[1] % FOLDS
    scores = held_out(folds, lambda train, test: compare.network(table[test], *fit(train)))
    counts = Counter((line[1], compare.verdict(e, score)) for (line, e), score in zip(rows, scores, strict=True))
    for kind, total in sorted(Counter(line[1] for line in lines).items()):
        shares = ", ".join(
            f"{r.name.lower()} {counts[kind, r] / total:.1%}" for r in reversed(compare.Relation) if r
        )
        print(f"Corrections, {total} {kind}: {shares}")
    for (line, evidence), score, label in zip(rows, scores, labels, strict=True) if verbose else ():
        if not label and compare.verdict(evidence, score) == compare.Relation.UPDATE:
            print(f"  hidden at {score:.2f}: {line[2]} | {line[3]}")
    inputs, *layers = (np.round(part, 3).tolist() for part in fit(np.ones(len(rows), bool)))
    return {"inputs": dict(zip(names, inputs, strict=True)), "layers": layers}


def main() -> None:
    warnings.simplefilter("ignore", ConvergenceWarning)  # stopping early does no harm
    models: dict[str, Callable[[bool], object]] = {"capture": capture, "corrections": corrections}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(models))
    parser.add_argument("--write", action="store_true", help="rewrite the files in cashew/learn/fitted")
    parser.add_argument("--verbose", action="store_true", help="list what is wrongly kept or hidden")
    options = parser.parse_args()
    for name in options.names:
        weights = models[name](options.verbose)
        if options.write:
            Path(fitted.__file__).with_name(f"{name}.json").write_text(json.dumps(weights) + "\n", "utf-8")


if __name__ == "__main__":
    main()
