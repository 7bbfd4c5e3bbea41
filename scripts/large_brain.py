"""Brains of any size, made of real sentences: four chat messages to each paragraph of a note, all with vectors.

Embedding so many texts would take hours. So the sentences are embedded once, and a text gets the sum of its own.
"""

import json
import random
import re
import shutil
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import corpora
import numpy as np

from cashew import Brain
from cashew.embed.base import MINILM, Embedder, Matrix, unit_rows
from cashew.records import Draft, Edge, Source
from cashew.store.rows import New
from cashew.text.sentences import sentences

SENTENCES = 20_000
NEARBY = 600  # a chat or a note draws on so many sentences that were said in a row
OPENING = 4  # words, by which a sentence is recognised
INGESTED_UP_TO = 100_000  # further memories are put straight into the tables, chained but not compared
BATCH = 10_000
PIECES = 1.115  # memories from the average message, since long ones are cut up


def _text_of(entry: corpora.Record) -> str:
    content = entry["message"]["content"]
    return content if isinstance(content, str) else "\n".join(block.get("text", "") for block in content)


def _words(text: str) -> list[str]:
    return re.findall(r"[a-z]+", text.lower())


class Material:
    """The prompts and sentences of recorded sessions, and who wrote how much in each message."""

    def __init__(self, sessions: Path) -> None:
        transcripts = [each for project in corpora.projects(sessions).values() for each in project]
        messages = [(entry["type"], _text_of(entry)) for each in transcripts for entry in each.entries]
        self.prompts = [prompt for each in transcripts for prompt in each.prompts]
        short = [prompt for prompt in self.prompts if 20 < len(prompt) < 200]
        self.queries = short[:: max(len(short) // 40, 1)]
        self._shapes = [(role, len(text)) for role, text in messages if text.strip()]
        said = [part for _, text in messages for line in text.split("\n") for part in sentences(line)]
        usable = list(dict.fromkeys(part for part in said if len(_words(part)) >= OPENING and len(part) < 400))
        usable = [part for part in (re.sub(r"^[\W\d]+|```", "", part) for part in usable) if part]
        self.sentences = usable[:: max(len(usable) // SENTENCES, 1)][:SENTENCES]

    def _text(self, choose: random.Random, place: int, length: int) -> str:
        nearby = self.sentences[place : place + NEARBY]
        text = choose.choice(nearby)
        while len(text) + 35 < length:  # half a usual sentence
            text += f" {choose.choice(nearby)}"
        return text

    def chats(self, count: int, seed: int) -> Iterator[dict[str, Any]]:
        """So many messages in the shape of a claude.ai export, spread over a year."""
        choose = random.Random(seed)
        for first in range(0, count, 50):
            place, at = choose.randrange(len(self.sentences)), choose.randrange(len(self._shapes))
            start = datetime(2025, 6, 1, tzinfo=UTC) + timedelta(days=365 * first / count, seconds=seed % 997)
            messages = []
            for n in range(min(50, count - first)):
                role, length = self._shapes[(at + n) % len(self._shapes)]
                messages.append(
                    {
                        "uuid": f"{seed}-{first}-{n}",
                        "sender": "human" if role == "user" else role,
                        "text": self._text(choose, place, length),
                        "created_at": (start + timedelta(seconds=30 * n)).isoformat(),
                    }
                )
            yield {"uuid": f"{seed}-{first}", "chat_messages": messages}

    def paragraphs(self, count: int, seed: int) -> list[str]:
        choose = random.Random(seed)
        places = [choose.randrange(len(self.sentences)) for _ in range(0, count, 20)]
        return [self._text(choose, places[n // 20], choose.randint(120, 400)) for n in range(count)]

    def write_export(self, path: Path, count: int, seed: int, padding: int = 0) -> Path:
        """`padding` characters of tool output go with each message, as they make up most of a large export."""
        with path.open("w", encoding="utf-8") as file:
            for n, chat in enumerate(self.chats(count, seed)):
                for message in chat["chat_messages"] if padding else []:
                    message["content"] = [{"type": "tool_result", "content": "log line " * (padding // 9)}]
                file.write(("," if n else "[") + json.dumps(chat))
            file.write("]")
        return path

    def write_notes(self, folder: Path, count: int, seed: int) -> Path:
        folder.mkdir(exist_ok=True)
        paragraphs = self.paragraphs(count, seed)
        for at in range(0, count, 20):
            (folder / f"{seed}-{at}.md").write_text("\n\n".join(paragraphs[at : at + 20]), "utf-8")
        return folder


class SumOfSentences:
    """Stands in for MiniLM while a brain is built."""

    name = MINILM

    def __init__(self, material: Material, real: Embedder, kept: Path) -> None:
        if not kept.exists():
            np.save(kept, real.embed(material.sentences))
        self._vectors, self._noise = np.load(kept), np.random.default_rng(0)
        self._rows = {tuple(_words(text)[:OPENING]): row for row, text in enumerate(material.sentences)}

    def embed(self, texts: Sequence[str]) -> Matrix:
        vectors = 0.01 * self._noise.standard_normal((len(texts), self._vectors.shape[1]), np.float32)
        for vector, text in zip(vectors, texts, strict=True):
            words = _words(text[:1000])
            openings = zip(*(words[n:] for n in range(OPENING)), strict=False)
            vector += self._vectors[[self._rows[each] for each in openings if each in self._rows]].sum(axis=0)
        return unit_rows(vectors)


def _insert(brain: Brain, material: Material, start: int) -> None:
    store, now = brain.store, brain.clock()
    messages = [message for chat in material.chats(BATCH * 4 // 5, start) for message in chat["chat_messages"]]
    drafts = [
        Draft(text=m["text"], form="turn", type="observation", importance=0.3, authority="model") for m in messages
    ]
    drafts += [
        Draft(text=text, type="fact", importance=0.5, authority="document")
        for text in material.paragraphs(BATCH // 5, start)
    ]
    vectors = brain.embeddings.embedder.embed([draft.text for draft in drafts])
    with store.writing():
        source = store.sources.ensure(Source("synthetic", str(start))), str(start)
        added = store.memories.insert(
            [New(draft, f"{start + n:012}", source) for n, draft in enumerate(drafts)], now
        )
        store.vectors.add([(*key, vectors[n : n + 1]) for n, key in enumerate(added)], now)
        steps = (Edge(added[n - 1][0], added[n][0], "temporal") for n in range(1, BATCH))
        store.edges.add(steps, now, capped=False)


def build(material: Material, folder: Path, size: int) -> Path:
    """`folder/SIZE.db`, grown from the largest smaller one there."""
    path, partial, texts = folder / f"{size}.db", folder / f"{size}.partial", folder / f"{size}.texts"
    if path.exists():
        return path
    if have := max((n for file in folder.glob("*.db") if (n := int(file.stem)) < size), default=0):
        shutil.copy(folder / f"{have}.db", partial)
    with corpora.open_brain(partial) as brain:
        brain.embeddings.embedder = SumOfSentences(material, brain.embeddings.embedder, folder / "sentences.npy")
        if (wanted := min(size, INGESTED_UP_TO) - have) > 0:
            brain.ingest(material.write_notes(texts, wanted // 5, size), llm=False)
            chats = material.write_export(texts / "conversations.json", round(wanted * 0.8 / PIECES), size)
            brain.ingest(chats, llm=False)
            shutil.rmtree(texts)
        for start in range(max(have, INGESTED_UP_TO), size, BATCH):
            _insert(brain, material, start)
    return partial.rename(path)
