"""`cashew-hook`: a client's JSON in, its reply or nothing out.

It uses only the standard library, gives up at a deadline, and exits 0 whatever happens, because exit 2 would
reject the user's prompt. Failures go to ~/.cashew/logs/hook.log.
"""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]  # `signal` builds enums, which costs a millisecond
import io
import json
import os
import sys
import time

from cashew import clients, paths
from cashew.daemon import client
from cashew.inject.session import SessionState

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from cashew.clients import HookEvent
    from cashew.clients.protocol import Client

DEADLINE = 1.8
QUICK_SECONDS = 0.2
CALL_SECONDS = 120
MAX_PROMPT = 200_000
USAGE = (
    "usage: cashew-hook prompt|session-start|subagent-start|tool-use|tool-failure|capture "
    "[--client NAME] [--db PATH] [--config FILE] [--workspace NAME] < JSON"
)


def log(message: str) -> None:
    from cashew.redact import redact

    line = f"{time.strftime('%Y-%m-%dT%H:%M:%SZ', time.gmtime())} {' '.join(redact(message)[0].split())[:500]}\n"
    descriptor = paths.open_log(os.environ, "hook.log")
    os.write(descriptor, line.encode("utf-8", "replace"))
    os.close(descriptor)


class _ToLog(io.TextIOBase):
    """Takes the place of stderr, so that a warning from any library is logged and never shown."""

    def write(self, text: str) -> int:
        if text.strip():
            log(f"warning: {text}")
        return len(text)


def ask(request: dict[str, Any], timeout: float) -> Any:
    if os.environ.get("CASHEW_NO_DAEMON") == "1":
        from cashew.daemon.operations import run_here

        return run_here(request)
    reply = client.send_or_start(request, timeout)
    sys.stderr.writelines(reply.get("warnings", ()))
    if not reply["ok"]:
        raise RuntimeError(reply["error"])
    return reply["result"]


def ask_at_once(request: dict[str, Any]) -> Any:
    """For what needs no model. A stop must hold while the daemon is down or warming up, so this does not wait."""
    try:
        if os.environ.get("CASHEW_NO_DAEMON") != "1":
            reply = client.send(paths.socket_path(os.environ), request, QUICK_SECONDS)
            if reply["ok"]:
                return reply["result"]
    except OSError:
        pass
    from cashew.daemon.operations import run_here

    return run_here(request)


class Hook:
    """One run, for one event of one client."""

    def __init__(self, verb: str, agent: Client, event: HookEvent, flags: dict[str, str]) -> None:
        self.verb, self.agent, self.event, self.flags = verb, agent, event, flags
        self.state = SessionState(os.environ, event.session, event.listener)
        if event.context_lost:
            self.state.lose_context()

    def _request(self, op: str, skip: list[str], **arguments: Any) -> dict[str, Any]:
        event = self.event
        about = {"folder": event.folder, "session": [event.session, event.transcript], "skip": skip}
        return client.request(op, self.flags, client=self.agent.NAME, **about, **arguments)

    def _reply(self, result: dict[str, Any]) -> None:
        _signal.setitimer(_signal.ITIMER_REAL, 0)  # half an envelope would be worse than none
        said = result["text"], result.get("notice", ""), result["refusal"]
        if any(said):
            print(clients.render(self.agent, self.verb, self.event, *said), flush=True)

    def inject(self, op: str, **arguments: Any) -> None:
        shown, due = self.state.shown()
        is_late = op == "prompt" and due is not None
        if is_late:
            arguments |= {"with_brief": True, "start": due}
        result = ask(self._request(op, shown, **arguments), DEADLINE)
        self._reply(result)
        self.state.note_shown(result["ids"], with_brief=is_late or op == "brief")
        if result.get("opens_task") and not arguments["has_task"]:
            self.state.note_task()

    def prompt(self) -> None:
        if self.event.prompt:
            self.state.note_prompt()
            self.inject(
                "prompt",
                prompt=_ends_of(self.event.prompt),
                compacted_at=self.state.compacted_at(),
                has_task=self.state.has_task(),
            )

    def session_start(self) -> None:
        self.state.begin(self.event.start)
        self.inject("brief", start=self.event.start)

    def subagent_start(self) -> None:
        self.inject("subagent")

    def tool_use(self) -> None:
        from cashew.inject.watchlist import Watchlist

        command, files, shown = self.event.command[:MAX_PROMPT], list(self.event.files), self.state.shown()[0]
        watchlist = Watchlist(os.environ, self.flags, self.event.folder)
        is_push = " push" in command  # it may meet a trigger through a branch that it does not name
        if not (command or files) or not (is_push or watchlist.may_match(" ".join([command, *files]), shown)):
            return
        result = ask_at_once(
            self._request("tool", shown, command=command, files=files, let_through=self.state.let_through())
        )
        self._reply(result)
        if result["refusal"]:
            self.state.note_stopped(result["ids"])
        else:
            self.state.note_shown(result["ids"], with_brief=False)
        watchlist.save(result["watched"])

    def tool_failure(self) -> None:
        error = self.event.error
        if self.event.output:  # nothing tells whether it failed, but its output
            from cashew.text.failures import shows_failure

            error = self.event.output if shows_failure(self.event.output) else ""
        if error:
            self.inject(
                "failure",
                command=self.event.command[:MAX_PROMPT],
                error=_ends_of(error),
                unsure=not self.event.error,
            )

    def capture(self) -> None:
        from cashew.capture import queue
        from cashew.redact import scrub

        transcript = self.event.transcript
        if not transcript:
            raise ValueError("the event names no transcript")
        queue.put(
            os.environ,
            self.flags,
            client=self.agent.NAME,
            transcript=transcript,
            size=os.path.getsize(transcript) if os.path.exists(transcript) else None,
            folder=self.event.folder,
            session=self.event.session,
            ends=self.event.ends,
            last_answer=scrub(self.event.last_answer),
        )
        if os.environ.get("CASHEW_NO_DAEMON") == "1":
            client.spawn("capture", "--background")
        else:
            client.send_or_start(client.request("drain"), 0.5, wait=False)


VERBS = {
    "prompt": Hook.prompt,
    "session-start": Hook.session_start,
    "subagent-start": Hook.subagent_start,
    "tool-use": Hook.tool_use,
    "tool-failure": Hook.tool_failure,
    "capture": Hook.capture,
}


def _ends_of(text: str) -> str:
    return text if len(text) <= MAX_PROMPT else f"{text[: MAX_PROMPT // 2]}\n{text[-MAX_PROMPT // 2 :]}"


def call(request: dict[str, Any], flags: dict[str, str]) -> None:
    """Pass a request to the daemon and print the reply. For adapters that cannot import Cashew."""
    _signal.setitimer(_signal.ITIMER_REAL, CALL_SECONDS)
    try:
        reply = {"ok": True, "result": ask(client.request(request.pop("op"), flags, **request), CALL_SECONDS)}
    except (OSError, RuntimeError) as error:
        reply = {"ok": False, "error": str(error), "refused": isinstance(error, RuntimeError)}
    print(json.dumps(reply), flush=True)


def _actual_client(payload: dict[str, Any], plugin: bool) -> Client | None:
    """Cursor runs Claude Code's hooks too, and Codex its plugins, each with a payload of its own."""
    if "conversation_id" in payload or "workspace_roots" in payload:
        return clients.load("cursor")
    if plugin and os.path.basename(str(payload.get("transcript_path"))).startswith("rollout-"):
        return clients.load("codex")
    return None


def _run(arguments: list[str]) -> None:
    plugin = "--plugin" in arguments
    verb, *rest = [argument for argument in arguments if argument != "--plugin"] or [""]
    flags = {flag.removeprefix("--"): value for flag, value in zip(rest[::2], rest[1::2], strict=False)}
    agent = clients.load(flags.pop("client", clients.DEFAULT))
    if verb in ("-h", "--help"):
        print(USAGE, flush=True)
        return
    if verb not in (*VERBS, "call") or len(rest) % 2 or not flags.keys() <= {"db", "config", "workspace"}:
        raise ValueError(USAGE)
    payload = json.loads(sys.stdin.buffer.read().decode("utf-8-sig", "replace"))
    if os.environ.get("CASHEW_INTERNAL"):
        return
    if verb == "call":
        call(payload, flags)
        return
    host = _actual_client(payload, plugin) if agent.NAME == clients.DEFAULT else None
    event = (host or agent).parse_event(payload, os.environ)
    event.name = str(payload.get("hook_event_name") or "")
    if host and clients.runs_twice(host, event, os.environ):
        return
    reads_claudes_settings = not host or host.NAME == "cursor"
    if plugin and reads_claudes_settings and clients.runs_twice(agent, event, os.environ):
        return
    VERBS[verb](Hook(verb, host or agent, event, flags))


def _give_up(reason: str) -> None:
    try:
        _signal.setitimer(_signal.ITIMER_REAL, 0)
        log(f"{' '.join(sys.argv[1:2]) or 'hook'}: {reason}")
    finally:
        os._exit(0)


def main() -> None:
    sys.stderr = _ToLog()
    _signal.signal(_signal.SIGALRM, lambda *_: _give_up("gave up at the deadline"))
    _signal.setitimer(_signal.ITIMER_REAL, DEADLINE)
    try:
        _run(sys.argv[1:])
    except BaseException as error:  # noqa: BLE001 - the hook boundary
        _give_up(f"{type(error).__name__}: {error}")
    os._exit(0)  # the interpreter's own shutdown would cost more than the recall did
