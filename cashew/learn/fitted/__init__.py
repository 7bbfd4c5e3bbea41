"""Weights that `scripts/fit_learning.py --write` fits to the model-labelled examples in `scripts/data/train`."""

import json
from functools import cache
from importlib.resources import files
from typing import Any


@cache
def load(name: str) -> Any:
    return json.loads((files(__name__) / f"{name}.json").read_text("utf-8"))
