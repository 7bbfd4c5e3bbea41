"""Rewrite what Cashew knows of everyday language, from text that neither fit measures on.

python scripts/make_everyday.py PROJECT_FOLDER...

Each folder holds one project's sessions. The common direction is the mean of their prompts and of
data/everyday-prompts.txt, which a model wrote. A word's rarity is the least of three: in the typical one of those
projects, among the written prompts, and by its place in MiniLM's vocabulary, which is in order of frequency.
Run `fit_recall.py` and `fit_gate.py` afterwards.
"""

import argparse
import json
import math
import os
import re
import statistics
import textwrap
from collections import Counter, defaultdict
from pathlib import Path

import corpora
import numpy as np

from cashew import Settings
from cashew.embed import common_direction, make_embedder, onnx
from cashew.english import everyday
from cashew.text.words import STOP, stem

VOCABULARY = 4000  # of its commonest words


def shares(texts: list[str], least: int) -> dict[str, float]:
    counts = Counter(key for text in texts for key in set(map(stem, re.findall(r"\b[a-z]{2,}\b", text[:400]))))
    return {key: count / len(texts) for key, count in counts.items() if count >= least}


def by_rank() -> dict[str, float]:
    """By Zipf's law, the word of rank r is in about 3 / r of all messages."""
    file = next(path for path in onnx.cached_files(onnx.hub_cache(os.environ)) or [] if path.suffix == ".json")
    vocabulary = json.loads(file.read_bytes())["model"]["vocab"]
    words = [word for word in sorted(vocabulary, key=vocabulary.get) if re.fullmatch("[a-z]{2,}", word)][
        :VOCABULARY
    ]
    return {stem(word): 3 / (rank + 30) for rank, word in reversed(list(enumerate(words)))}


def write_words(prompts: list[str], projects: list[list[str]]) -> None:
    """The median leaves out what is particular to one project."""
    own = [shares(texts, 1) for texts in projects]
    typical = {key: statistics.median_low(part.get(key, 0) for part in own) for part in own for key in part}
    sources = [shares(prompts, 2), {key: share for key, share in typical.items() if share}, by_rank()]
    levels: dict[float, list[str]] = defaultdict(list)
    for key in sorted({key for source in sources for key in source} - STOP):
        levels[round(-math.log10(max(source.get(key, 0) for source in sources)) / 4, 1)].append(key)
    lines = [
        f"{level} {line}" for level, keys in sorted(levels.items()) for line in textwrap.wrap(" ".join(keys), 110)
    ]
    everyday.WORDS.write_text("\n".join(lines) + "\n", "utf-8")


def write_direction(prompts: list[str]) -> None:
    mean = make_embedder(Settings(), None, os.environ).embed(prompts).mean(axis=0)
    direction = np.round(mean.astype(float) / np.linalg.norm(mean), 4).tolist()
    body = "".join(f"    {', '.join(map(str, direction[at : at + 12]))},\n" for at in range(0, len(direction), 12))
    source = f'"""{common_direction.__doc__}"""\n\nDIRECTION = (\n{body})  # fmt: skip\n'
    Path(common_direction.__file__).write_text(source, "utf-8")


def said_in(folder: Path) -> tuple[list[str], list[str]]:
    """What the user typed, and what either side said."""
    with corpora.scratch() as scratch, corpora.open_brain(scratch / "a.db", embeddings=False) as brain:
        brain.ingest(folder, llm=False)
        talk = [memory for memory in brain.memories(limit=-1) if memory.type in ("observation", "commentary")]
    return [m.content[:300] for m in talk if m.authority == "user"], [memory.content for memory in talk]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("projects", type=Path, nargs="+")
    projects = [said_in(folder) for folder in parser.parse_args().projects]
    written = (corpora.DATA / "everyday-prompts.txt").read_text("utf-8").strip().split("\n")
    write_words(written, [talk for _, talk in projects])
    write_direction([*written[::2], *(prompt for typed, _ in projects for prompt in typed[:200])])


if __name__ == "__main__":
    main()
