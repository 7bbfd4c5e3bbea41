"""Recall, the relevance gate and warm speed, through the public API and beside flat baselines.

python scripts/bench_recall.py LOCOMO_FOLDER [--beam BEAM_FOLDER] [--quick]
"""

import argparse
import json
import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import apsw
import corpora
import synthetic
from corpora import Corpus

from cashew import Settings
from cashew.config.load import with_values
from cashew.config.schema import SIGNALS
from cashew.text.words import content_words

GATE = 0.83


def tuned(values: dict[str, object]) -> Settings:
    return with_values(Settings(), values)


def baselines(sets: Sequence[Corpus]) -> dict[str, list[list[float]]]:
    """Flat search over the same memories, written apart from the product: recall@5 and @10 for each question."""
    rows: dict[str, list[list[float]]] = defaultdict(list)
    for corpus in sets:
        with corpora.open_brain(corpus.path) as brain:
            memories = brain.memories(limit=-1)
            texts = [f"{memory.context or ''} {memory.content}".strip() for memory in memories]
            vectors = brain.space.embedder.embed(texts)
            db = apsw.Connection(":memory:")
            db.execute("CREATE VIRTUAL TABLE texts USING fts5(text, tokenize='porter unicode61')")
            db.executemany("INSERT INTO texts (rowid, text) VALUES (?, ?)", enumerate(texts))
            for question in corpus.questions:
                words = " OR ".join(f'"{word}"' for word in content_words(question.text)) or '""'
                rankings = {
                    "cosine only": (-vectors @ brain.space.embedder.embed([question.text])[0]).argsort().tolist(),
                    "BM25 only": [
                        row[0] for row in db.execute("SELECT rowid FROM texts(?) ORDER BY rank", (words,))
                    ],
                }
                for name, ranked in rankings.items():
                    rows[name].append(
                        [corpora.recall_of(question, [memories[at] for at in ranked[:k]]) for k in (5, 10)]
                    )
    return rows


def compared(name: str, groups: Iterable[list[list[float]]]) -> None:
    means = ([statistics.mean(column) for column in zip(*rows, strict=True)] for rows in groups)
    print(f"{name:22}" + "".join(f"{mean[0]:10.3f}/{mean[1]:.3f}" for mean in means), flush=True)


def score(sets: Sequence[Corpus], settings: Settings, *, floor: float = 0.0) -> dict[str, list[list[float]]]:
    """By category: recall@5, @10, @30 and hit@10 for each question."""
    rows: dict[str, list[list[float]]] = defaultdict(list)
    for corpus in sets:
        with corpora.open_brain(corpus.path, settings) as brain:
            for question in corpus.questions:
                hits = brain.recall(question.text, top_k=30, min_relevance=floor)
                recalls = [corpora.recall_of(question, hits[:k]) for k in (5, 10, 30)]
                for category in ("all", question.category):
                    rows[category].append([*recalls, float(recalls[1] > 0)])
    return rows


def line(name: str, rows: list[list[float]]) -> str:
    return (
        f"{name:34}"
        + "".join(f"{statistics.mean(column):9.3f}" for column in zip(*rows, strict=True))
        + f"{len(rows):7}"
    )


def gate(corpus: Corpus, off_topic: list[str], settings: Settings) -> str:
    with corpora.open_brain(corpus.path, settings) as brain:
        hit = [corpora.recall_of(q, brain.recall(q.text, 5, min_relevance=GATE)) > 0 for q in corpus.questions]
        quiet = [not brain.recall(prompt, 5, min_relevance=GATE) for prompt in off_topic]
        empty = [not brain.context(prompt, as_text=False, count_use=False).results for prompt in off_topic]
    return (
        f"hit rate {statistics.mean(hit):.2f}, quiet rate {statistics.mean(quiet):.2f}; "
        f"`context` empty for {statistics.mean(empty):.2f}"
    )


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
            median_ms(lambda q: brain.space.embedder.embed([q]), queries),
            median_ms(brain.recall, queries),
        )
        print(
            f"Warm recall at {brain.stats()['nodes']:,}: "
            f"{recall:.2f} ms, {recall / embed:.1f} times embedding the query ({embed:.2f} ms)"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("locomo", type=Path)
    parser.add_argument("--beam", type=Path, help="a folder of BEAM chats, laid out like LoCoMo's")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the brains")
    parser.add_argument("--quick", action="store_true", help="skip the baselines and the signals one by one")
    parser.add_argument("--backend", default="auto", help="an embedding.backend to measure in place of MiniLM")
    options = parser.parse_args()
    default = tuned({"embedding.backend": options.backend})
    with corpora.scratch(options.keep) as folder:
        locomo = corpora.locomo_sets(options.locomo, folder, default)
        groups = {"LoCoMo": locomo}
        if options.beam:
            groups["BEAM"] = corpora.beam_sets(options.beam, folder, default)
        groups |= {name: [corpora.own_set(name, folder, default)] for name in corpora.OWN_SETS}
        print(f"{'':34}{'R@5':>9}{'R@10':>9}{'R@30':>9}{'hit@10':>9}{'n':>7}")
        for name, sets in groups.items():
            for category, rows in sorted(score(sets, default).items()):
                print(line(f"{name}, {category}", rows))
        print(line("LoCoMo, with context's floor", score(locomo, default, floor=default.recall.floor)["all"]))
        if not options.quick:
            print(f"\n{'recall@5 / recall@10':22}" + "".join(f"{name:>16}" for name in groups))
            flat = [baselines(sets) for sets in groups.values()]
            for name in flat[0]:
                compared(name, (rows[name] for rows in flat))
            variants = {"everything": default, "without the walk": tuned({"recall.depth": 0})}
            variants |= {f"without {signal}": tuned({"recall.disable": (signal,)}) for signal in SIGNALS}
            for name, settings in variants.items():
                compared(name, (score(sets, settings)["all"] for sets in groups.values()))
        tickets = corpora.ticket_set(folder)
        with corpora.open_brain(tickets.path) as brain:
            first = sum(
                corpora.recall_of(question, brain.recall(question.text, 1)) for question in tickets.questions
            )
        print(f"\nExact id first: {first:.0f} of {len(tickets.questions)}")
        for name, crowd in (("alone", None), ("among the LoCoMo turns", options.locomo)):
            for path in sorted(corpora.DATA.glob("prompts*.json"), reverse=True):
                prompts = corpora.prompt_set(folder, crowd, default, path=path)
                print(f"Gate at {GATE}, {path.name} {name}: {gate(*prompts, default)}")
        print(
            f"Gate at {GATE}, among 4,000 statements: "
            f"{gate(*corpora.prompt_set(folder, None, default, filler=4000), default)}"
        )
        if options.backend == "auto":
            speed(folder, options.locomo, locomo)


if __name__ == "__main__":
    main()
