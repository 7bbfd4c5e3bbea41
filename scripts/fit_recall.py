"""Fit the weights of ranking over all corpora, and report each corpus with parts of it, and all of it, left out.

python scripts/fit_recall.py DATA_FOLDER [--write]

The folder holds locomo/, beam/ and sessions/. `fit_gate.py` fits relevance, and should be run after this.
"""

import argparse
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import corpora
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from threadpoolctl import threadpool_limits

from cashew.search import arrange, search, weights

Array = NDArray[Any]
SHARES = {
    "BEAM": 2.0,
    "BEAM answers": 2.0,
    "sessions": 3.0,
}  # of one question, so that LoCoMo does not outvote them
EVIDENCE_IN_A_SESSION = 0.3  # finding the very message, beside finding its session
MOST = {"entity": 0.8, "causal": 1.4}  # few questions need these, and more would lift a neighbour above the match
PENALTY = 0.3
FOLDS = 4


@dataclass
class Case:
    group: str
    fold: int
    survey: search.Survey
    evidence: list[Array]  # for each message that answers it, which candidates are that message
    session: Array | None  # which candidates are in the right session


def surveyed(group: str, fold: int, corpus: corpora.Corpus) -> list[Case]:
    cases = []
    with corpora.open_brain(corpus.path) as brain:
        for q in corpus.questions:
            found = search.survey(
                brain.store, brain.embeddings, q.text, q.view, brain.settings.recall, brain.clock(), 10
            )
            assert found
            by_id = brain.store.memories.many(found.pool.position, q.view)
            memories = [by_id[id_] for id_ in found.pool.position]
            evidence = [np.array([key in corpora.found(m) for m in memories]) for key in sorted(q.evidence)]
            session = np.array([(m.session or "")[:8] in q.sessions for m in memories]) if q.sessions else None
            cases.append(Case(group, fold, found, evidence, session))
    return cases


def table(columns: dict[str, Array], names: Sequence[str]) -> Array:
    return np.stack([columns.get(name, 0.0 * next(iter(columns.values()))) for name in names], axis=1)


def _targets(case: Case) -> list[tuple[Array, float]]:
    share = SHARES.get(case.group, 1.0)
    targets = [(mask, share / len(case.evidence)) for mask in case.evidence]
    if case.session is not None:
        targets = [*((mask, weight * EVIDENCE_IN_A_SESSION) for mask, weight in targets), (case.session, share)]
    return [(mask, weight) for mask, weight in targets if mask.any()]


def fit(cases: Sequence[Case], names: Sequence[str]) -> Array:
    """Softmax over each question's candidates; any piece of a target counts. No signal's weight is negative."""
    rows = np.concatenate([table(case.survey.signals, names) for case in cases])
    sizes = [len(case.survey.pool.nodes) for case in cases]
    starts = np.cumsum([0, *sizes[:-1]])
    by_case = [_targets(case) for case in cases]
    targets = [(np.flatnonzero(m) + start, w) for own, start in zip(by_case, starts, strict=True) for m, w in own]
    members = np.concatenate([positions for positions, _ in targets])
    target_of = np.repeat(np.arange(len(targets)), [len(positions) for positions, _ in targets])
    shares = np.array([weight for _, weight in targets])
    mass = np.repeat([sum(weight for _, weight in own) for own in by_case], sizes)

    def loss(w: Array) -> tuple[float, Array]:
        scores = rows @ w
        odds = np.exp(scores - np.repeat(np.maximum.reduceat(scores, starts), sizes))
        chances = odds / np.repeat(np.add.reduceat(odds, starts), sizes)
        hit = np.bincount(target_of, chances[members]) + 1e-300
        wanted = np.bincount(members, shares[target_of] * chances[members] / hit[target_of], len(chances))
        return float(PENALTY * w @ w - shares @ np.log(hit)), (chances * mass - wanted) @ rows + 2 * PENALTY * w

    bounds = [(0, MOST.get(name)) for name in names]
    return np.asarray(minimize(loss, np.full(len(names), 0.5), jac=True, bounds=bounds, options={"ftol": 1e-7}).x)


def measured(case: Case, names: Sequence[str], w: Array) -> dict[str, float]:
    pool = case.survey.pool
    scores = arrange.varied(table(case.survey.signals, names) @ w, pool.message, pool.source)
    order = np.argsort(-scores)
    if case.session is None:
        found = [np.isin(pool.message[mask], pool.message[order[:10]]).any() for mask in case.evidence]
        return {f"{case.group} recall@10": float(np.mean(found))}
    right = case.session[list(dict.fromkeys(pool.source[order].tolist()))]
    return {"right session first": float(right[0]), "right session in five": float(right[:5].any())}


def report(cases: Sequence[Case], names: Sequence[str]) -> None:
    """BEAM's two sets of questions are one corpus, and so are our own small sets."""
    corpus = {case.group: case.group.split()[0] if case.group not in corpora.OWN_SETS else "own" for case in cases}
    columns: list[dict[str, list[float]]] = []
    for parts in ([case.fold for case in cases], [corpus[case.group] for case in cases]):
        columns.append(defaultdict(list))
        for part in dict.fromkeys(parts):
            w = fit([case for case, own in zip(cases, parts, strict=True) if own != part], names)
            for case in (case for case, own in zip(cases, parts, strict=True) if own == part):
                for figure, value in measured(case, names, w).items():
                    columns[-1][figure].append(value)
    print(f"{'Left out of the fit:':28}{'its part':>10}{'its corpus':>12}")
    for figure in columns[0]:
        print(f"{figure:28}{np.mean(columns[0][figure]):10.3f}{np.mean(columns[1][figure]):12.3f}")


def write_weights(**changed: dict[str, float]) -> None:
    source = f'"""{weights.__doc__}"""\n'
    for title, values in ({"RANK": weights.RANK, "RELEVANCE": weights.RELEVANCE} | changed).items():
        source += f"\n{title} = {{\n" + "".join(f'    "{name}": {w:.2f},\n' for name, w in values.items()) + "}\n"
    Path(weights.__file__).write_text(source, "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the brains")
    parser.add_argument("--write", action="store_true", help="rewrite search/weights.py")
    options = parser.parse_args()
    with corpora.scratch(options.keep) as folder:
        groups = {
            "LoCoMo": corpora.locomo_sets(options.data / "locomo", folder),
            "BEAM": (beam := corpora.beam_sets(options.data / "beam", folder)),
            "BEAM answers": corpora.answer_sets(beam),
            "sessions": corpora.session_sets(options.data / "sessions", folder),
            **{name: [corpora.own_set(name, folder)] for name in corpora.OWN_SETS},
            "own prompts": [
                corpora.prompt_set(folder, None)[0],
                corpora.prompt_set(folder, options.data / "locomo")[0],
            ],
            "own tickets": [corpora.ticket_set(folder)],
        }
        cases = [
            case
            for group, sets in groups.items()
            for at, corpus in enumerate(sets)
            for case in surveyed(group, at % FOLDS, corpus)
        ]
    names = sorted({name for case in cases for name in case.survey.signals})
    with threadpool_limits(1):
        report(cases, names)
        rank = dict(zip(names, fit(cases, names).tolist(), strict=True))
    rank["link"] = rank["entity"]  # no labelled set has links between notes
    print(", ".join(f"{name} {weight:.2f}" for name, weight in rank.items()))
    if options.write:
        write_weights(RANK=rank)


if __name__ == "__main__":
    main()
