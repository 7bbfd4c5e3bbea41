"""Vectors from hashed word stems and letter triples: no model, no download, and no sense of meaning."""

from collections.abc import Sequence
from zlib import crc32

import numpy as np

from cashew.embed.base import Matrix, unit_rows
from cashew.text.words import content_words, stem, words

DIMENSIONS = 512
TRIPLE_WEIGHT = 0.4


class HashEmbedder:
    name = "hash"

    def embed(self, texts: Sequence[str]) -> Matrix:
        vectors = np.zeros((len(texts), DIMENSIONS), np.float32)
        for vector, text in zip(vectors, texts, strict=True):
            for word in set(content_words(text) or words(text) or [text]):
                triples = [(f"<{word}>"[at : at + 3], TRIPLE_WEIGHT) for at in range(min(len(word), 12))]
                for feature, weight in [(stem(word), 1.0), *triples]:
                    code = crc32(feature.encode("utf-8", "replace"))
                    vector[code % DIMENSIONS] += weight if code >> 31 else -weight
        return unit_rows(vectors)
