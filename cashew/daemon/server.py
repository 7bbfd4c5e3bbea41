"""The daemon's process: its socket, its lifetime, and a thread for each connection."""

import json
import logging
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from cashew import __version__
from cashew.capture import queue
from cashew.config import Caller, Settings, load_settings
from cashew.daemon import footprint, operations
from cashew.daemon.brains import Brains
from cashew.daemon.chores import Chores
from cashew.embed import make_embedder
from cashew.errors import BadInput, CashewError, StorageFailure

log = logging.getLogger("cashew")
MAX_REQUEST_BYTES = 8_000_000
MAX_TEXTS = 256
CLIENT_SECONDS = 10
TICK_SECONDS = 0.25
QUEUE_SECONDS = 60
IDLE_SECONDS = 120  # without a request, before a sleep or a backup is started


class _Relay(logging.Filter):
    """Hands the warnings that a request causes to its client, instead of to our own log."""

    def __init__(self) -> None:
        super().__init__()
        self.local = threading.local()

    def filter(self, record: logging.LogRecord) -> bool:
        warnings = getattr(self.local, "warnings", None)
        if warnings is None or record.levelno != logging.WARNING:
            return True
        warnings.append(record.getMessage())
        return False


def _read_request(connection: socket.socket) -> dict[str, Any]:
    data, deadline = bytearray(), time.monotonic() + CLIENT_SECONDS
    while True:
        connection.settimeout(max(deadline - time.monotonic(), 0.001))
        data += (chunk := connection.recv(1 << 18))
        if len(data) > MAX_REQUEST_BYTES:
            raise BadInput(f"The request is larger than {MAX_REQUEST_BYTES // 1_000_000} MB. Send less.")
        if not chunk or b"\n" in chunk:
            break
    try:
        request = json.loads(data.split(b"\n", 1)[0])
    except (ValueError, RecursionError):
        request = None
    if not isinstance(request, dict) or not isinstance(request.get("op"), str):
        raise BadInput('A request is one line of JSON: an object with an "op".')
    return request


class Server:
    def __init__(self, path: str, caller: Caller, *, warm: bool, on_demand: bool) -> None:
        self._path, self._caller, self._warm, self._on_demand = path, caller, warm, on_demand
        self._brains, self._relay, self._chores = Brains(), _Relay(), Chores()
        self._ready, self._stopping = threading.Event(), threading.Event()
        self._started = self._last_request = time.monotonic()
        try:
            settings = load_settings(caller)
        except CashewError:
            if not on_demand:
                raise
            settings = Settings()  # stay, so that whoever started us is told the cause
        self._idle_seconds = 60 * settings.daemon.idle_minutes
        self._worker: subprocess.Popen[bytes] | None = None
        self._queues: dict[str, Mapping[str, str]] = {}  # those with work, each with its owner's environment

    def run(self, listener: socket.socket) -> None:
        footprint.use_one_pool()
        log.addFilter(self._relay)
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda *_: self._stopping.set())
        identity = os.stat(self._path).st_ino
        threading.Thread(target=self._warm_up, daemon=True).start()
        threading.Thread(target=self._accept, args=(listener,), daemon=True).start()
        next_look = 0.0
        try:
            while not self._stopping.wait(TICK_SECONDS) and self._still_ours(identity):
                if time.monotonic() > next_look:
                    next_look = time.monotonic() + QUEUE_SECONDS
                    self._queues.setdefault(queue.folder(self._caller.env), self._caller.env)
                self._brains.tidy()
                if TICK_SECONDS < time.monotonic() - self._last_request < 4 * TICK_SECONDS:
                    footprint.give_back()
                if time.monotonic() - self._last_request > min(IDLE_SECONDS, self._idle_seconds / 2):
                    self._chores.when_idle(self._brains)
                busy = self._drain() | self._chores.tick()
                if not busy and self._on_demand and time.monotonic() - self._last_request > self._idle_seconds:
                    break
        finally:
            self._chores.stop()
            if self._worker:
                self._worker.terminate()  # its jobs stay queued
                self._worker.wait()
            self._brains.tidy(closing=True)
            if self._still_ours(identity):
                os.unlink(self._path)

    def _still_ours(self, identity: int) -> bool:
        """A daemon whose socket was deleted could never be reached or stopped again."""
        try:
            return os.stat(self._path).st_ino == identity
        except OSError:
            return False

    def _drain(self) -> bool:
        """Keep a worker on the capture queue; true while one runs.

        It is a process because a busy Python thread would hold up every recall through the interpreter lock.
        """
        if self._worker and self._worker.poll() is None:
            return True
        self._worker = None
        while self._queues and not self._worker:
            env = self._queues.popitem()[1]
            if queue.waiting(env):
                command = [sys.executable, "-P", "-m", "cashew", "capture", "--background"]
                self._worker = subprocess.Popen(
                    command, env=dict(env), stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL
                )
        return self._worker is not None

    def _warm_up(self) -> None:
        try:
            if self._warm:
                request = {"op": "brief", "caller": vars(self._caller)}
                settings = load_settings(self._caller)
                try:
                    with self._brains.use(
                        self._caller, settings, operations.clock_of(request), create=False, writing=False
                    ) as brain:
                        brain.recaller.warm_up()
                        self._chores.look_at(brain, self._caller, by_hook=True)
                except CashewError:
                    make_embedder(settings, None, self._caller.env).embed(["."])
        except CashewError as error:
            log.warning("%s", error)
        finally:
            footprint.give_back()
            self._ready.set()

    def _accept(self, listener: socket.socket) -> None:
        while not self._stopping.is_set():
            try:
                threading.Thread(target=self._serve, args=(listener.accept()[0],), daemon=True).start()
            except (OSError, RuntimeError):  # out of descriptors or threads, until slow clients time out
                time.sleep(0.05)

    def _serve(self, connection: socket.socket) -> None:
        warnings = self._relay.local.warnings = list[str]()

        def send(**reply: Any) -> None:
            connection.settimeout(CLIENT_SECONDS)
            connection.sendall(json.dumps({**reply, "version": __version__, "warnings": warnings}).encode() + b"\n")

        with connection, suppress(OSError):  # the client went away
            try:
                self._answer(connection, lambda result: send(ok=True, result=result))
            except CashewError as error:
                send(ok=False, error=str(error))
            except (TypeError, ValueError, LookupError, AttributeError, ArithmeticError) as error:
                log.debug("A malformed request", exc_info=True)
                send(ok=False, error=f"The request is malformed ({type(error).__name__}: {error}).", malformed=True)

    def _answer(self, connection: socket.socket, deliver: Callable[[Any], None]) -> None:
        request = _read_request(connection)
        op = request["op"]
        if op in ("ping", "stop"):
            uptime = round(time.monotonic() - self._started)
            deliver(
                {
                    "ready": self._ready.is_set(),
                    "pid": os.getpid(),
                    "socket": self._path,
                    "uptime": uptime,
                    "on_demand": self._on_demand,
                    "brains": len(self._brains),
                }
            )
            if op == "stop":
                self._stopping.set()
            return
        if request.get("version", __version__) != __version__:
            raise StorageFailure(f"This daemon is of version {__version__}.")
        self._last_request = time.monotonic()
        caller = operations.caller_of(request)
        if op == "drain":
            self._queues[queue.folder(caller.env)] = caller.env
            deliver(None)
            return
        settings = load_settings(caller)
        if op in ("embed", "embed_batch"):
            texts = [request["text"]] if op == "embed" else request["texts"]
            if not 0 < len(texts) <= MAX_TEXTS or not all(isinstance(text, str) for text in texts):
                raise BadInput(f"Send from 1 to {MAX_TEXTS} texts.")
            vectors = make_embedder(settings, request.get("model"), caller.env).embed(texts).tolist()
            deliver(vectors[0] if op == "embed" else vectors)
            return
        run, create = operations.operation(request), operations.may_create(request, settings)
        with self._brains.use(
            caller, settings, operations.clock_of(request), create=create, writing=op in operations.WRITES
        ) as brain:
            if op not in operations.WRITES:
                connection.send(b"")  # fails if the client gave up while it waited, and so drops the request
            outcome = run(brain, request, caller)
            connection.send(b"")  # and if it gave up meanwhile, nothing counts as used
            self._brains.count(brain, outcome.used)
            self._chores.look_at(brain, caller, by_hook="client" in request)
        deliver(outcome.result)  # only now, so that whoever has the answer may replace the file
