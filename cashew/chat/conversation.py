"""A chat apart from its terminal: what goes into each request, and what is kept of each turn."""

import os
from collections.abc import Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Self

from cashew import privacy
from cashew.brain import Brain
from cashew.capture import queue
from cashew.config import Caller
from cashew.daemon import worker
from cashew.errors import BadConfig, BadInput
from cashew.llm import NO_LLM, Message, Model
from cashew.records import EVERYTHING, LIVE, Agent, Hit, Memory
from cashew.redact import scrub, withholds, without_withheld
from cashew.text.dates import local
from cashew.text.display import count_tokens
from cashew.text.words import is_chatter
from cashew.views import present

PERSONA = "You are a helpful assistant with a long-term memory of the user."
RELEVANCE = 0.6  # lower than the hook's gate: here the user expects to be remembered
PER_TURN = 5
CATCH_UP_SECONDS = 3
LOCAL_WINDOW, HOSTED_WINDOW = 3000, 24_000


class Conversation:
    def __init__(
        self, brain: Brain, caller: Caller, agent: str | None, provider: str | None, model: str | None
    ) -> None:
        self.brain, self._caller, self._chosen = brain, caller, (provider, model)
        self.view = privacy.for_model(LIVE, brain.settings)
        self.messages: list[Message] = []
        self._working: dict[str, None] = {}  # ids, least recently recalled first
        self._source = f"chat:{brain.clock():%Y-%m-%dT%H-%M-%S}-{os.urandom(2).hex()}"
        self._background = ThreadPoolExecutor(1)
        self._pending: list[Future[worker.Drained]] = []
        self.agent: Agent | None = None
        self.model: Model = self.switch(agent)
        if left := queue.waiting(caller.env):  # by a chat that was killed or hurried
            self._pending.append(self._background.submit(worker.drain, caller.env, only=left))
            wait(self._pending, CATCH_UP_SECONDS)

    def switch(self, name: str | None) -> Model:
        """Flags win over the agent's own model, and that over the settings."""
        agent, (provider, model) = self.brain.store.agents.get(name) if name else None, self._chosen
        if agent and provider in (None, agent.provider):
            provider, model = agent.provider, model or agent.model
        if not (found := self.brain.llm(provider, model)):
            raise BadConfig(f"Chat needs an LLM. {NO_LLM}")
        self.agent, self.model, self._using = agent, found, (provider, model)
        return found

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.clear()
        self._background.shutdown()

    @property
    def window(self) -> int:
        local = self.model.name.startswith(("ollama/", "lmstudio/"))
        return self.brain.settings.chat.window_tokens or (LOCAL_WINDOW if local else HOSTED_WINDOW)

    def working_memory(self) -> list[Memory]:
        """Most recently recalled first. What has since been forgotten or corrected drops out."""
        found = self.brain.store.memories.many(self._working, self.view)
        return [found[id_] for id_ in reversed(self._working) if id_ in found]

    def clear(self) -> None:
        _hold(self.brain, [], self._working)
        self.messages, self._working = [], {}

    def recall(self, text: str) -> list[Hit]:
        """Bring what bears on a message into working memory, evicting the least recently recalled."""
        size, own = self.brain.settings.chat.working_memory, self.agent.name if self.agent else None
        hits = (
            []
            if is_chatter(text)
            else self.brain.recall(
                text, min(PER_TURN, size), min_relevance=RELEVANCE, view=self.view, prefer_agent=own
            )
        )
        self.brain.mark_used([hit.id for hit in hits if hit.id not in self._working])
        for hit in reversed(hits):
            self._working.pop(hit.id, None)
            self._working[hit.id] = None
        evicted = list(self._working)[:-size]
        self._working = dict.fromkeys(list(self._working)[-size:])
        _hold(self.brain, [hit.id for hit in hits], evicted)
        return hits

    def _request(self, text: str) -> tuple[str, list[Message]]:
        persona = f"You are {self.agent.name}. {self.agent.role}" if self.agent else PERSONA
        leads = present.leads(self.working_memory(), self.window // 3)[1]
        system = f"{persona}\nToday is {local(self.brain.clock()):%A %Y-%m-%d}.\n\n{leads}".strip()
        room = self.window - count_tokens(system) - count_tokens(text)
        if room < 0:
            raise BadInput(
                f"That message does not fit the window of {self.window:,} tokens. "
                "Shorten it, or raise chat.window_tokens."
            )
        start = len(self.messages)
        while (
            start
            and (room := room - sum(count_tokens(m["content"]) for m in self.messages[start - 2 : start])) >= 0
        ):
            start -= 2
        return system, [*self.messages[start:], Message(role="user", content=text)]

    def reply(self, text: str, *, again: bool = False) -> Generator[str, None, None]:
        """Stream the answer. The user's words are on disk before the request is made, whatever becomes of it."""
        turn: dict[str, object] = {
            "user": scrub(without_withheld(text)),
            "assistant": "",
            "source": self._source,
            "time": self.brain.clock().isoformat(),
        }
        turn |= {"agent": self.agent.name} if self.agent else {}
        job, answer, finished = None if again else self._queue(turn), "", False
        try:
            for piece in self.model.stream(*self._request(text)):
                answer += piece
                yield piece
            finished = True
        finally:
            if answer.strip():
                self.messages += [Message(role="user", content=text), Message(role="assistant", content=answer)]
            if finished:
                # The assistant may only be repeating what it was shown.
                whole = turn | {
                    "assistant": "" if withholds(text) else scrub(answer),
                    "recalled": [memory.content for memory in self.working_memory()],
                }
                job = self._queue(whole | ({"user": ""} if again else {}), replacing=job)
            if job:
                self._pending.append(self._background.submit(worker.drain, self._caller.env, only=[job]))

    def _queue(self, turn: dict[str, object], replacing: str | None = None) -> str:
        flags = {"db": str(self.brain.path), "config": self._caller.config}
        return queue.put(
            self._caller.env, flags, replacing, turn=turn, llm=self._using if "recalled" in turn else None
        )

    @property
    def learning(self) -> bool:
        return not all(future.done() for future in self._pending)

    def failures(self, *, wait: bool) -> list[str]:
        """What went wrong in the background since the last call."""
        done = [future for future in self._pending if wait or future.done()]
        self._pending = [future for future in self._pending if future not in done]
        return [failure for future in done for failure in future.result().failures]


def _hold(brain: Brain, entering: Iterable[str], leaving: Iterable[str]) -> None:
    """Move memories into working memory, and out of it. Only short-term ones change tier."""
    with brain.store.db.bookkeeping(5):
        for ids, old, new in ((entering, "short-term", "working"), (leaving, "working", "short-term")):
            for memory in brain.store.memories.many(ids, EVERYTHING).values():
                if memory.tier == old:
                    brain.store.memories.update(memory.id, tier=new)
