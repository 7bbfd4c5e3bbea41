"""Vectors from the daemon's warm model, which saves a short command from loading its own."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from cashew.daemon import client
from cashew.embed.base import Embedder, Matrix

FEW = 64  # more would keep the daemon from its recalls, and pay for loading the model anyway


class DaemonEmbedder:
    def __init__(self, own: Embedder, socket: str, flags: Mapping[str, Any]) -> None:
        self.name = own.name
        self._own, self._socket, self._flags, self._use_daemon = own, socket, flags, True

    def embed(self, texts: Sequence[str]) -> Matrix:
        if self._use_daemon and len(texts) <= FEW:
            with suppress(OSError):
                reply = client.send(
                    self._socket, client.request("embed_batch", self._flags, texts=list(texts), model=self.name), 10
                )
                if reply["ok"]:
                    return np.array(reply["result"], np.float32)
        self._use_daemon = False
        return self._own.embed(texts)
