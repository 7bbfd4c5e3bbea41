"""What an embedder is."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, NDArray

MINILM = "all-MiniLM-L6-v2"
Matrix = NDArray[np.float32]


@runtime_checkable
class Embedder(Protocol):
    name: str
    """Recorded in the brain. Embedders with one name give the same vectors."""

    def embed(self, texts: Sequence[str]) -> Matrix:
        """A row for each text. Raises ModelUnavailable."""
        ...


def is_minilm(model: str) -> bool:
    return model.lower() in (f"{owner}{MINILM.lower()}" for owner in ("", "sentence-transformers/", "xenova/"))


def unit_rows(vectors: ArrayLike) -> Matrix:
    """Scale rows to length one. One that cannot be becomes zero, which nothing stores."""
    matrix = np.asarray(vectors, np.float32)
    with np.errstate(all="ignore"):
        matrix = matrix / np.linalg.norm(matrix, axis=1, keepdims=True)
    return np.where(np.isfinite(matrix).all(axis=1, keepdims=True), matrix, np.float32(0))
