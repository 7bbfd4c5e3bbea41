"""Any sentence-transformers model, through the `transformers` extra."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from cashew.embed.base import MINILM, Matrix, is_minilm, unit_rows
from cashew.errors import ModelUnavailable

MINILM_REVISION = "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"  # it gives the vectors of the pinned ONNX model


@cache
def _load(model: str, folder: str | None) -> Any:
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError as error:
        raise ModelUnavailable(
            f"{model} needs sentence-transformers. Install Cashew with its `transformers` extra."
        ) from error
    revision = MINILM_REVISION if is_minilm(model) else None
    try:
        try:
            return SentenceTransformer(model, revision=revision, cache_folder=folder, local_files_only=True)
        except (OSError, ValueError):
            return SentenceTransformer(model, revision=revision, cache_folder=folder)
    except (OSError, ValueError, RuntimeError) as error:
        raise ModelUnavailable(
            f"Cannot load {model} ({type(error).__name__}). Check embedding.model and the network."
        ) from error


class TransformersEmbedder:
    def __init__(self, model: str, folder: str | None) -> None:
        self.name = MINILM if is_minilm(model) else model
        self._model = f"sentence-transformers/{MINILM}" if is_minilm(model) else model
        self._folder = folder

    def embed(self, texts: Sequence[str]) -> Matrix:
        return unit_rows(_load(self._model, self._folder).encode(list(texts), show_progress_bar=False))
