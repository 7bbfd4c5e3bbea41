"""Whether sleep does harm: recall after three cycles, and a simulated year of daily use.

python scripts/bench_sleep.py LOCOMO_FOLDER
"""

import argparse
from datetime import UTC, datetime, timedelta
from pathlib import Path

import bench_recall
import corpora
import synthetic

from cashew import Settings

A_DAY = 5


def year(folder: Path) -> None:
    now = datetime(2025, 1, 1, tzinfo=UTC)
    promised = []
    with corpora.open_brain(folder / "year.db", clock=lambda: now) as brain:
        for day in range(1, 366):
            now += timedelta(days=1)
            added = brain.extract(
                "\n".join(f"- {text}" for text in synthetic.statements(A_DAY, day)), llm=False
            ).added
            promised += [id_ for id_ in added if brain.get(id_).type in ("decision", "commitment")]
            brain.context(synthetic.questions(1, day)[0], top_k=3, as_text=False)
            brain.sleep(llm=False)
            if day % 73 == 0:
                stats = brain.stats()
                print(
                    f"Day {day}: {stats['nodes']:,} memories, {stats['edges'] / stats['nodes']:.1f} edges "
                    f"each, tiers {stats['tiers']}"
                )
        print(
            "Decisions and commitments still live: "
            f"{sum(brain.get(id_).state == 'live' for id_ in promised)} of {len(promised)}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("locomo", type=Path)
    options = parser.parse_args()
    with corpora.scratch() as folder:
        sets = corpora.locomo_sets(options.locomo, folder)
        for label, cycles in (("before sleep", 0), ("after three sleeps", 3)):
            for corpus in sets:
                with corpora.open_brain(corpus.path) as brain:
                    for _ in range(cycles):
                        brain.sleep(llm=False)
            print(f"LoCoMo recall@10 {label}: {bench_recall.score(sets, Settings()):.4f}")
        year(folder)


if __name__ == "__main__":
    main()
