"""Recall, the relevance gate and warm speed, through the public API and beside flat baselines.

python scripts/bench_recall.py DATA_FOLDER [--quick]

The folder holds locomo/, beam/ and sessions/. Given LoCoMo's own folder, it leaves out what needs the other two.
"""

import argparse
import json
import statistics
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import apsw
import corpora
import numpy as np
import synthetic
from corpora import Corpus, Question
from fit_gate import LONG, Remembering

from cashew import Brain, Memory, Settings, View
from cashew.config.load import with_values
from cashew.config.schema import SIGNALS
from cashew.text.words import content_words

PROMPT_STEP = 5  # every fifth real prompt is put to the gate
INJECTED = Settings().hook.max_memories
DEPTH = 30

Ranking = Sequence[Memory]
Ranked = list[tuple[Question, dict[str, Ranking]]]  # by method


def tuned(values: dict[str, object]) -> Settings:
    return with_values(Settings(), values)


def one_place_each(memories: Iterable[Memory]) -> Ranking:
    """The best piece of each message."""
    best: dict[tuple[str | None, str], Memory] = {}
    for memory in memories:
        best.setdefault(
            (memory.source, memory.ref if memory.ref and memory.layer == "episode" else memory.id), memory
        )
    return list(best.values())[:DEPTH]


class Flat:
    """Plain search over a brain's own texts and stored vectors."""

    def __init__(self, brain: Brain) -> None:
        brain.recaller.warm_up()
        self._brain, self._memories = brain, brain.memories(limit=-1)
        self._db = apsw.Connection(":memory:")
        self._db.execute("CREATE VIRTUAL TABLE texts USING fts5(text, tokenize='porter unicode61')")
        texts = (f"{memory.context or ''} {memory.content}" for memory in self._memories)
        self._db.executemany("INSERT INTO texts (rowid, text) VALUES (?, ?)", enumerate(texts))

    def cosines(self, text: str) -> Iterator[tuple[Memory, float]]:
        """The nearest first, each by its best vector."""
        nums, query = [memory.num for memory in self._memories], self._brain.embeddings.embedder.embed([text])
        cosines = np.nan_to_num(self._brain.store.index.cosines(nums, query)[:, 0], nan=-1)
        return ((self._memories[at], float(cosines[at])) for at in np.argsort(-cosines))

    def bm25(self, text: str) -> Iterator[Memory]:
        words = " OR ".join(f'"{word}"' for word in content_words(text)) or '""'
        return (
            self._memories[at] for (at,) in self._db.execute("SELECT rowid FROM texts(?) ORDER BY rank", (words,))
        )


def rank(sets: Sequence[Corpus], settings: Settings) -> Ranked:
    ranked: Ranked = []
    for corpus in sets:
        with corpora.open_brain(corpus.path, settings, embedder=lambda own: Remembering(own)) as brain:
            flat = Flat(brain)
            for question in corpus.questions:
                rankings = {
                    "Cashew": brain.recall(question.text, DEPTH),
                    "cosine": one_place_each(memory for memory, _ in flat.cosines(question.text)),
                    "BM25": one_place_each(flat.bm25(question.text)),
                }
                ranked.append((question, rankings))
    return ranked


def recall(ranked: Ranked, method: str, k: int) -> float:
    return statistics.mean(corpora.recall_of(question, rankings[method][:k]) for question, rankings in ranked)


def print_recall(name: str, ranked: Ranked) -> None:
    categories = sorted({question.category for question, _ in ranked})
    parts = {name: ranked}
    if len(categories) > 1 and name not in corpora.OWN_SETS:
        parts |= {f"  {own}": [row for row in ranked if row[0].category == own] for own in categories}
    for title, rows in parts.items():
        figures = [
            *(recall(rows, "Cashew", k) for k in (5, 10, DEPTH)),
            recall(rows, "cosine", 10),
            recall(rows, "BM25", 10),
        ]
        print(f"{title:30}" + "".join(f"{figure:11.3f}" for figure in figures) + f"{len(rows):7}", flush=True)


def newer_is_first(question: Question, ranking: Ranking) -> bool:
    """Of the messages with the new value and those with the old, a new one comes first, within the top ten."""
    refs = (corpora.found(memory) for memory in ranking[:10])
    return bool(
        next((own for own in refs if own & (question.evidence | question.stale)), set()) & question.evidence
    )


def print_count(name: str, ranked: Ranked, passes: Callable[[Question, Ranking], object]) -> None:
    if ranked:
        counts = (f"{method} {sum(bool(passes(q, own[method])) for q, own in ranked)}" for method in ranked[0][1])
        print(f"{name}, of {len(ranked)}: {', '.join(counts)}", flush=True)


def score(sets: Sequence[Corpus], settings: Settings, *, floor: float = 0.0) -> float:
    """Recall@10."""
    recalls = []
    for corpus in sets:
        with corpora.open_brain(corpus.path, settings) as brain:
            recalls += [
                corpora.recall_of(q, brain.recall(q.text, 10, min_relevance=floor)) for q in corpus.questions
            ]
    return statistics.mean(recalls)


def print_gate(
    corpus: Corpus, settings: Settings, quiet_on: dict[str, list[str]], asked: dict[str, list[Question]]
) -> None:
    """Beside the cosine threshold that is as quiet as the gate on the first kind of prompt in `quiet_on`."""
    with corpora.open_brain(corpus.path, settings, embedder=lambda own: Remembering(own)) as brain:
        flat = Flat(brain)
        prompts = {prompt for own in quiet_on.values() for prompt in own}
        quiet = {prompt: not brain.leads(prompt, View())[0] for prompt in prompts}
        nearest = {prompt: next(flat.cosines(prompt))[1] for prompt in prompts}
        matched = next(iter(quiet_on.values()))
        threshold = np.quantile([nearest[p] for p in matched], statistics.fmean(quiet[p] for p in matched))
        rows = {
            f"quiet on {name}": [(quiet[p], nearest[p] <= threshold) for p in own] for name, own in quiet_on.items()
        }
        for name, questions in asked.items():
            rows[name] = []
            for q in questions:
                near = [memory for memory, cosine in islice(flat.cosines(q.text), INJECTED) if cosine > threshold]
                gated = brain.leads(q.text, View())[0]
                rows[name].append((corpora.recall_of(q, gated) > 0, corpora.recall_of(q, near) > 0))
    print(f"\n{corpus.name:48}{'gate':>8}{f'cosine > {threshold:.2f}':>15}{'n':>7}")
    for name, pairs in rows.items():
        if pairs:
            ours, bare = np.mean(pairs, axis=0)
            print(f"  {name:46}{ours:8.3f}{bare:15.3f}{len(pairs):7}", flush=True)


def gates(folder: Path, locomo: Path, real: list[str], settings: Settings) -> None:
    sample = real[::PROMPT_STEP]
    typed = {"real prompts": sample, "long real prompts": [p for p in sample if len(p) >= LONG]} if real else {}
    for corpus, off_topic in (
        corpora.prompt_set(folder, None, settings),
        corpora.prompt_set(folder, locomo, settings),
        corpora.prompt_set(folder, None, settings, filler=4000),
        corpora.prompt_set(folder, None, settings, path=corpora.DATA / "prompts-unseen.json"),
    ):
        late = corpora.after_long_prompts(corpus, real).questions if real else []
        asked = {"hit rate": corpus.questions, "hit rate after a long prompt": late}
        print_gate(corpus, settings, typed | {"off-topic requests": off_topic}, asked)
    if real:
        corpus = corpora.preference_set("preferences-unseen", folder, settings)
        with corpora.open_brain(corpus.path, settings) as brain:
            found = [q for q in corpus.questions if corpora.recall_of(q, brain.recall(q.text, 3))]
        print_gate(corpus, settings, typed, {"injected": corpus.questions, "of those in our top three": found})


def median_ms(call: Callable[[str], object], queries: Sequence[str]) -> float:
    times = []
    for query in queries:
        started = time.perf_counter()
        call(query)
        times.append(time.perf_counter() - started)
    return 1000 * statistics.median(times)


def speed(folder: Path, locomo: Path, sets: Sequence[Corpus]) -> None:
    with corpora.open_brain(folder / "speed.db") as brain:
        for export in corpora.conversations(locomo):
            brain.ingest(export, llm=False)
        if (missing := 10_000 - brain.stats()["nodes"]) > 100:
            (folder / "filler.json").write_text(json.dumps(list(synthetic.conversations(missing))), "utf-8")
            brain.ingest(folder / "filler.json", llm=False)
        queries = [question.text for corpus in sets for question in corpus.questions[::3]]
        median_ms(brain.recall, queries[:10])
        embed, recall = (
            median_ms(lambda q: brain.embeddings.embedder.embed([q]), queries),
            median_ms(brain.recall, queries),
        )
        print(
            f"Warm recall at {brain.stats()['nodes']:,}: "
            f"{recall:.2f} ms, {recall / embed:.1f} times embedding the query ({embed:.2f} ms)"
        )


def signals(groups: dict[str, list[Corpus]], default: Settings) -> None:
    print(f"\n{'recall@10':22}" + "".join(f"{name:>14}" for name in groups))
    changes: dict[str, dict[str, object]] = {"everything": {}, "without the walk": {"recall.depth": 0}}
    changes |= {f"without {signal}": {"recall.disable": (signal,)} for signal in SIGNALS}
    for name, values in changes.items():
        settings = with_values(default, values)
        print(f"{name:22}" + "".join(f"{score(sets, settings):14.3f}" for sets in groups.values()), flush=True)
    print(f"LoCoMo with context's floor: {score(groups['LoCoMo'], default, floor=default.recall.floor):.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--beam", type=Path, help="a folder of BEAM chats, if it is not DATA_FOLDER/beam")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the brains")
    parser.add_argument("--quick", action="store_true", help="skip the signals one by one, and the speed")
    parser.add_argument("--backend", default="auto", help="an embedding.backend to measure in place of MiniLM")
    options = parser.parse_args()
    default = tuned({"embedding.backend": options.backend})
    present = {name: path for name in ("locomo", "beam", "sessions") if (path := options.data / name).is_dir()}
    locomo, beam = present.get("locomo", options.data), options.beam or present.get("beam")
    by_project = corpora.real_prompts(present["sessions"]) if "sessions" in present else {}
    with corpora.scratch(options.keep) as folder:
        groups = {"LoCoMo": corpora.locomo_sets(locomo, folder, default)}
        if beam:
            groups["BEAM"] = corpora.beam_sets(beam, folder, default)
            if answers := corpora.answer_sets(groups["BEAM"]):
                groups["BEAM answers"] = answers
        groups |= {name: [corpora.own_set(name, folder, default)] for name in corpora.OWN_SETS}
        print(f"{'':30}{'R@5':>11}{'R@10':>11}{'R@30':>11}{'cosine@10':>11}{'BM25@10':>11}{'n':>7}")
        changed: Ranked = []
        for name, sets in groups.items():
            print_recall(name, ranked := rank(sets, default))
            changed += [row for row in ranked if row[0].stale]
        print()
        print_count("The newer value before the stale one", changed, newer_is_first)
        tickets = rank([corpora.ticket_set(folder, default)], default)
        print_count("Exact id first", tickets, lambda question, hits: corpora.recall_of(question, hits[:1]))
        gates(folder, locomo, [prompt for own in by_project.values() for prompt in own], default)
        if not options.quick:
            signals(groups, default)
            if options.backend == "auto":
                speed(folder, locomo, groups["LoCoMo"])


if __name__ == "__main__":
    main()
