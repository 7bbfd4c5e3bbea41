"""The provider. Every method that Hermes calls logs a failure and returns something empty."""

import functools
import json
import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextvars import Context, copy_context
from pathlib import Path
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar, cast

from . import cron_job, settings, tools
from .backend import Backend, Unavailable, programs
from .messages import exchanges, own_words, text_of
from .shared import write_privately
from .spool import Spool

if TYPE_CHECKING:
    MemoryProvider = object
else:
    try:
        from agent.memory_provider import MemoryProvider
    except ImportError:  # outside Hermes
        MemoryProvider = object

log = logging.getLogger(__name__)
P = ParamSpec("P")
R = TypeVar("R")
READ_SECONDS = 6  # Hermes waits eight
WRITE_SECONDS = 100
LLM_SECONDS = 60
MAX_SHUTDOWN_SECONDS = 30
PRIVATE = "vault:private"


def _never_raises(empty: Any) -> Callable[[Callable[P, R]], Callable[P, R]]:
    def decorate(method: Callable[P, R]) -> Callable[P, R]:
        @functools.wraps(method)
        def guarded(*args: P.args, **kwargs: P.kwargs) -> R:
            try:
                return method(*args, **kwargs)
            except Exception as error:  # noqa: BLE001 - the plugin boundary
                log.warning("Cashew's %s failed: %s", method.__name__, error)
                return cast(R, empty)

        return guarded

    return decorate


class CashewMemoryProvider(MemoryProvider):
    def __init__(self) -> None:
        self._backend: Backend | None = None
        self._spool: Spool | None = None  # only the primary agent has one
        self._settings = dict(settings.DEFAULTS)
        self._session, self._turns = "", 0
        self._hidden: list[str] = []
        self._synced: set[int] = set()
        self._recalled: list[str] = []
        self._context = Context()

    @property
    def name(self) -> str:
        return "cashew"

    @_never_raises(False)
    def is_available(self) -> bool:
        return programs() is not None

    def unavailable_reason(self) -> str:
        return "The cashew command was not found. Install Cashew, then run `cashew install hermes`."

    @_never_raises(None)
    def initialize(self, session_id: str, **kwargs: Any) -> None:
        self.shutdown()
        home = Path(kwargs["hermes_home"]).absolute()
        self._session, self._backend = session_id, None
        self._hidden = [] if kwargs.get("chat_type") in (None, "", "dm", "private", "direct") else [PRIVATE]
        self._settings = settings.load(home)
        self._context = copy_context()  # later versions keep the active profile in context variables
        self._backend = Backend(home, self._settings)
        if (kwargs.get("agent_context") or "primary") == "primary":
            self._spool = Spool(self._backend.folder / "spool", self._deliver)
            self._spool.put({"op": "open"})  # so that an upgrade or a download happens before the first turn
            cron_job.keep_scheduled(home, self._backend, self._settings)

    def _call(self, op: str, timeout: float, **arguments: Any) -> Any:
        if self._backend is None:
            raise Unavailable("the provider is not initialized")
        return self._backend.call(op, timeout, **arguments)

    def get_tool_schemas(self) -> list[dict[str, Any]]:
        return tools.schemas()

    def system_prompt_block(self) -> str:
        return (
            "Cashew keeps your long-term memory. "
            "Search it with cashew_query before answering about earlier conversations."
        )

    @_never_raises("")
    def prefetch(self, query: str, *, session_id: str = "", **kwargs: Any) -> str:
        if not query.strip() or (self._backend and not self._backend.brain.exists()):
            return ""
        return self._shown(
            self._call("prompt", READ_SECONDS, prompt=query[:200_000], exclude_tags=self._hidden)["text"]
        )

    def _shown(self, text: str) -> str:
        self._recalled = [*self._recalled[-4:], text] if text else self._recalled
        return text

    def _turn(self, user: str, assistant: str, session: str = "") -> dict[str, Any]:
        source = f"hermes:{session or self._session}"
        return {
            "op": "learn",
            "user": user,
            "assistant": assistant,
            "source": source,
            "time": time.time(),
            "recalled": self._recalled,
        }

    @_never_raises(None)
    def sync_turn(self, user_content: str, assistant_content: str, *, session_id: str = "", **kwargs: Any) -> None:
        if self._spool and self._settings["auto_extraction"]:
            user = own_words(user_content)
            self._spool.put(self._turn(user, text_of(assistant_content), session_id))
            self._synced.add(hash(user))
            self._turns += 1
            thinks = self._settings["think_cycles"] and self._settings["llm_aux_role"]
            interval = self._settings["think_interval"]
            if thinks and interval and self._turns % interval == 0:
                self._spool.put({"op": "think"})

    def _sync_missed(self, messages: list[dict[str, Any]] | None) -> None:
        """Hermes does not sync an interrupted turn."""
        for user, answer in exchanges(messages or []):
            if hash(user) not in self._synced and self._spool and self._settings["auto_extraction"]:
                # A resumed session replays old turns, which must not count as said again now.
                self._spool.put({**self._turn(user, answer), "replayed": True})
                self._synced.add(hash(user))

    @_never_raises("")
    def on_pre_compress(self, messages: list[dict[str, Any]], **kwargs: Any) -> str:
        self._sync_missed(messages)
        return ""

    @_never_raises(None)
    def on_session_end(self, messages: list[dict[str, Any]], **kwargs: Any) -> None:
        self._sync_missed(messages)

    def on_session_switch(self, new_session_id: str, **kwargs: Any) -> None:
        """Pending turns carry their own session, so they need no flushing."""
        self._session, self._recalled = new_session_id, []
        if kwargs.get("reset"):
            self._synced = set()

    @_never_raises(None)
    def on_memory_write(
        self, action: str, target: str, content: str, metadata: dict[str, Any] | None = None, **kwargs: Any
    ) -> None:
        old = (metadata or {}).get("old_text") or (content if action == "remove" else None)
        if self._spool and action in ("add", "replace", "remove"):
            role = "user" if target == "user" else "assistant"
            self._spool.put(
                {
                    "op": "mirror",
                    "new": None if action == "remove" else content,
                    "old": old,
                    "role": role,
                    "time": time.time(),
                }
            )

    def _ask_llm(self, prompt: str, cancel: threading.Event) -> str | None:
        """On a thread that may be left behind, so that a slow model never keeps Hermes from exiting."""
        answer: Future[str | None] = Future()

        @_never_raises(None)
        def call_llm() -> str | None:
            from agent import auxiliary_client

            messages = [{"role": "user", "content": prompt}]
            choice = auxiliary_client.call_llm(
                self._settings["llm_aux_role"], messages=messages, max_tokens=4096, timeout=LLM_SECONDS
            ).choices[0]
            return str(choice.message.content or "")

        threading.Thread(target=lambda: answer.set_result(self._context.copy().run(call_llm)), daemon=True).start()
        deadline = time.monotonic() + LLM_SECONDS + 5
        while not answer.done() and time.monotonic() < deadline:
            if cancel.wait(0.02):
                raise Unavailable("Hermes is shutting down")
        return answer.result() if answer.done() else None

    def _deliver(self, job: dict[str, Any], cancel: threading.Event) -> Any:
        """A turn that the LLM fails on is read without it."""
        if job["op"] in ("learn", "think") and self._settings["llm_aux_role"]:
            prompt = self._call(timeout=WRITE_SECONDS, cancel=cancel, prepare=True, **job)
            if prompt and (answer := self._ask_llm(prompt, cancel)) is not None:
                job = {**job, "answer": answer}
        if job["op"] == "think" and "answer" not in job:
            return None
        result = self._call(timeout=WRITE_SECONDS, cancel=cancel, **job)
        for warning in result.get("warnings", ()):
            log.warning("Cashew: %s", warning)
        return result

    def handle_tool_call(self, tool_name: str, args: dict[str, Any], **kwargs: Any) -> str:
        if tool_name == "cashew_query":
            query = args.get("query") if isinstance(args, dict) else None
            echoed = {"query": query if isinstance(query, str) else None}
            outcome, failure = self._query(args), {"error": "cashew recall failed"}
        elif tool_name == "cashew_extract":
            echoed, outcome, failure = {}, self._extract(args), {"error": "cashew extract failed"}
        else:
            echoed, outcome, failure = {}, None, {"error": "unknown tool"}
        return json.dumps({"ok": outcome is not None, "tool": tool_name, **echoed, **(outcome or failure)})

    @_never_raises(None)
    def _query(self, args: dict[str, Any]) -> dict[str, Any] | None:
        arguments = tools.search_arguments(args, self._hidden)
        if self._backend and not self._backend.brain.exists():
            return {"context": "", "node_count": 0}
        found = self._call("search", 5 * READ_SECONDS, **arguments)
        return {"context": self._shown(found["text"]), "node_count": len(found["results"])}

    @_never_raises(None)
    def _extract(self, args: dict[str, Any]) -> dict[str, Any] | None:
        if not self._spool:
            raise Unavailable("only the primary agent writes")
        job = self._turn(text_of(args["user_content"]), text_of(args["assistant_content"]))
        try:
            result = self._deliver(job, threading.Event())
        except Unavailable:
            self._spool.put(job)
            raise
        return {"new_nodes": result["new_nodes"], "new_edges": result["new_edges"]}

    @_never_raises(None)
    def shutdown(self) -> None:
        spool, self._spool = self._spool, None
        if spool:
            spool.close(min(self._settings["sync_queue_timeout"], MAX_SHUTDOWN_SECONDS))

    def get_config_schema(self) -> list[dict[str, Any]]:
        described = {
            "db_path_override": "A brain to share, such as ~/.cashew/graph.db; empty keeps one for this profile",
            "llm_aux_role": "The auxiliary model for extraction and thinking; null for none",
            "sleep_schedule": "An interval such as 'every 12h', or a cron expression",
        }
        return [
            {"key": key, "description": text, "default": settings.DEFAULTS[key] or ""}
            for key, text in described.items()
        ]

    @_never_raises(None)
    def save_config(self, values: dict[str, Any], hermes_home: str) -> None:
        home = Path(hermes_home)
        write_privately(home / "cashew.json", json.dumps(settings.stored(home) | values, indent=2) + "\n")

    def backup_paths(self) -> list[str]:
        """All of ours is inside the Hermes home. A shared brain is the user's, with `cashew backup` of its own."""
        return []
