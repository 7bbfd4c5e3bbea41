"""Text to vectors, behind one protocol. A model loads when it is first asked for a vector."""

import logging
from collections.abc import Mapping
from importlib.util import find_spec

from cashew.config import Settings
from cashew.embed.base import MINILM, Embedder, is_minilm
from cashew.errors import BadConfig

__all__ = ["Embedder", "make_embedder"]
log = logging.getLogger("cashew")


def make_embedder(settings: Settings, stored: str | None, env: Mapping[str, str]) -> Embedder:
    """The embedder that the settings ask for. Where they name none, that of the brain's `stored` model."""
    backend, model = settings.embedding.backend, settings.embedding.model
    if backend == "auto":
        model = model or stored or MINILM
        if model == "hash" or model.startswith("openai:"):
            backend, _, model = model.partition(":")
        elif is_minilm(model):
            backend = "onnx"
        elif model != stored and not find_spec("sentence_transformers"):
            log.warning("%s needs the `transformers` extra, which is not installed. Using MiniLM instead.", model)
            backend, model = "onnx", MINILM
    if backend in ("hash", "local"):
        from cashew.embed.hashed import HashEmbedder

        return HashEmbedder()
    if backend == "openai":
        from cashew.embed.remote import RemoteEmbedder

        # A key only ever goes to the address that it was set with.
        own, shared = settings.embedding, settings.providers.openai
        address, key = (
            (own.base_url, own.api_key) if own.base_url else (shared.base_url, own.api_key or shared.api_key)
        )
        return RemoteEmbedder(model or "text-embedding-3-small", address, key)
    if backend == "onnx":
        from cashew.embed.onnx import OnnxEmbedder, hub_cache

        if model and not is_minilm(model):
            raise BadConfig(
                f"embedding.backend onnx only runs MiniLM, not {model}. Set it to auto or transformers."
            )
        return OnnxEmbedder(settings.embedding.cache_dir or hub_cache(env), keep_copy=settings.embedding.fast_load)
    from cashew.embed.transformers import TransformersEmbedder

    return TransformersEmbedder(model or MINILM, settings.embedding.cache_dir or None)
