"""Fit the weights of capture, and report them on files held out in turn.

python scripts/fit_learning.py [--write] [--verbose]
"""

import argparse
import json
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import corpora
import numpy as np
from numpy.typing import NDArray
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression

from cashew.capture import durable
from cashew.learn import fitted
from cashew.records import Draft

Array = NDArray[Any]
COMMON = 4  # files that must hold a word for it to count as style, and not as a subject
FAINT = 0.02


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true", help="rewrite cashew/learn/fitted/capture.json")
    parser.add_argument("--verbose", action="store_true", help="list what is wrongly kept")
    options = parser.parse_args()
    weights = capture(options.verbose)
    if options.write:
        Path(fitted.__file__).with_name("capture.json").write_text(json.dumps(weights) + "\n", "utf-8")


if __name__ == "__main__":
    main()
