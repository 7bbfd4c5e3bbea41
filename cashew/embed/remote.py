"""Any endpoint that speaks OpenAI's embeddings API."""

from collections.abc import Sequence

from cashew.embed.base import Matrix, unit_rows
from cashew.errors import ModelUnavailable
from cashew.llm.openai_client import Unreachable, connect

BATCH = 64
MAX_CHARS = 8000


class RemoteEmbedder:
    def __init__(self, model: str, base_url: str, api_key: str) -> None:
        self.name = f"openai:{model}"
        self._model, self._url, self._key = model, base_url, api_key

    def embed(self, texts: Sequence[str]) -> Matrix:
        rows = []
        try:
            for start in range(0, len(texts), BATCH):
                batch = [text[:MAX_CHARS] for text in texts[start : start + BATCH]]
                with connect(self._url, self._key, timeout=60, retries=2) as client:
                    answer = client.embeddings.create(model=self._model, input=batch, encoding_format="float")
                by_index = {item.index: item.embedding for item in answer.data}
                rows += [by_index[at] for at in range(len(batch))]
            return unit_rows(rows)
        except Unreachable as error:
            raise ModelUnavailable(
                f"{error} Check embedding.base_url, embedding.api_key and embedding.model."
            ) from error
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise ModelUnavailable(
                f"{self._url} did not answer with embeddings. Check embedding.base_url."
            ) from error
