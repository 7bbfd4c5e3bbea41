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

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from cashew.clients import HookEvent
    from cashew.clients.protocol import Client

DEADLINE = 1.8
CALL_SECONDS = 120
MAX_PROMPT = 200_000
SESSION_DAYS = 14
BRIEF = "brief:"  # among the shown ids, with how the session started: a brief is due
BRIEF_GIVEN = BRIEF + "given"
USAGE = (
    "usage: cashew-hook prompt|session-start|subagent-start|tool-failure|capture "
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


def _shown_file(event: HookEvent) -> str | None:
    """The ids that a session has been shown. They are in a file so that they outlive the daemon."""
    name = "".join(c if c.isascii() and c.isalnum() else "-" for c in event.listener or event.session)[:200]
    return paths.home(os.environ, "sessions", name) if name else None


class Hook:
    """One run, for one event of one client."""

    def __init__(self, verb: str, agent: Client, event: HookEvent, flags: dict[str, str]) -> None:
        self.verb, self.agent, self.event, self.flags = verb, agent, event, flags
        self.shown_file = _shown_file(event)
        if event.context_lost and self.shown_file and os.path.exists(self.shown_file):
            os.unlink(self.shown_file)

    def _shown(self) -> list[str]:
        if not (self.shown_file and os.path.exists(self.shown_file)):
            return []
        with open(self.shown_file, encoding="utf-8", errors="replace") as lines:
            return lines.read().split()

    def _note(self, words: list[str]) -> None:
        if self.shown_file and words:
            paths.make_private_folder(os.path.dirname(self.shown_file))
            with open(self.shown_file, "a", encoding="utf-8") as lines:
                lines.write(" ".join(words) + "\n")

    def inject(self, op: str, **arguments: Any) -> None:
        shown = self._shown()
        state = next((word for word in reversed(shown) if word.startswith(BRIEF)), BRIEF_GIVEN)
        is_late = op == "prompt" and state != BRIEF_GIVEN  # the brief missed its deadline, so it comes now
        if is_late:
            arguments |= {"with_brief": True, "start": state.removeprefix(BRIEF)}
        skip = [word for word in shown if not word.startswith(BRIEF)]
        about = {"folder": self.event.folder, "session": [self.event.session, self.event.transcript], "skip": skip}
        result = ask(client.request(op, self.flags, client=self.agent.NAME, **about, **arguments), DEADLINE)
        _signal.setitimer(_signal.ITIMER_REAL, 0)  # half an envelope would be worse than none
        if (result["text"] or result.get("notice")) and (
            reply := clients.render(self.agent, self.verb, result["text"], result.get("notice", ""))
        ):
            print(reply, flush=True)
        self._note([*result["ids"], BRIEF_GIVEN] if is_late or op == "brief" else result["ids"])

    def prompt(self) -> None:
        if self.event.prompt:
            self.inject("prompt", prompt=_ends_of(self.event.prompt))

    def session_start(self) -> None:
        if os.path.isdir(folder := paths.home(os.environ, "sessions")):
            for entry in os.scandir(folder):
                if entry.stat().st_mtime < time.time() - SESSION_DAYS * 86_400:
                    os.unlink(entry.path)
        self._note([BRIEF + self.event.start])
        self.inject("brief", start=self.event.start)

    def subagent_start(self) -> None:
        self.inject("rules")

    def tool_failure(self) -> None:
        if self.event.error:
            self.inject("failure", command=self.event.command[:MAX_PROMPT], error=_ends_of(self.event.error))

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
