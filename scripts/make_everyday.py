"""Rewrite what Cashew knows of everyday language, from text that no benchmark measures on.

python scripts/make_everyday.py

The common direction is the mean of data/everyday-prompts.txt, which a model wrote. A word's rarity is the least of
three: among those prompts, among the docstrings of Python's standard library, and by its place in MiniLM's
vocabulary, which is in order of frequency. Run `fit_recall.py` and `fit_gate.py` afterwards.
"""

import ast
import json
import math
import os
import re
import sysconfig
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
AT_LEAST = {"prompts": 2, "docstrings": 12}  # texts that have a word, from which its share is trusted


def shares(texts: list[str], least: int) -> dict[str, float]:
    counts = Counter(key for text in texts for key in set(map(stem, re.findall(r"\b[a-z]{2,}\b", text[:400]))))
    return {key: count / len(texts) for key, count in counts.items() if count >= least}


def docstrings() -> list[str]:
    kinds = (ast.Module, ast.ClassDef, ast.FunctionDef)
    trees = (ast.parse(path.read_bytes()) for path in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py")))
    found = (ast.get_docstring(node) for tree in trees for node in ast.walk(tree) if isinstance(node, kinds))
    return [text for text in found if text]


def by_rank() -> dict[str, float]:
    """By Zipf's law, the word of rank r is in about 3 / r of all messages."""
    file = next(path for path in onnx.cached_files(onnx.hub_cache(os.environ)) or [] if path.suffix == ".json")
    vocabulary = json.loads(file.read_bytes())["model"]["vocab"]
    words = [word for word in sorted(vocabulary, key=vocabulary.get) if re.fullmatch("[a-z]{2,}", word)][
        :VOCABULARY
    ]
    return {stem(word): 3 / (rank + 30) for rank, word in reversed(list(enumerate(words)))}


def write_words(prompts: list[str]) -> None:
    sources = [shares(prompts, AT_LEAST["prompts"]), shares(docstrings(), AT_LEAST["docstrings"]), by_rank()]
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


if __name__ == "__main__":
    written = (corpora.DATA / "everyday-prompts.txt").read_text("utf-8").strip().split("\n")
    write_words(written)
    write_direction(written)
