"""`cashew-hook`: Claude Code's JSON in, an envelope or nothing out.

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

from cashew import paths
from cashew.daemon import client

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

DEADLINE = 1.8
CALL_SECONDS = 120
MAX_PROMPT = 200_000
SESSION_DAYS = 14
USAGE = "usage: cashew-hook prompt|session-start|capture [--db PATH] [--config FILE] [--workspace NAME] < JSON"


def log(message: str) -> None:
    from cashew.text.secrets import redact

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


def _session_file(event: dict[str, Any]) -> str | None:
    """The ids that a session has been shown. They are in a file so that they outlive the daemon."""
    name = "".join(c if c.isascii() and c.isalnum() else "-" for c in str(event.get("session_id") or ""))[:200]
    return paths.home(os.environ, "sessions", name) if name else None


def _inject(name: str, op: str, event: dict[str, Any], flags: dict[str, str], **arguments: Any) -> None:
    file, shown = _session_file(event), []
    if file and os.path.exists(file):
        with open(file, encoding="utf-8", errors="replace") as lines:
            shown = lines.read().split()
    result = ask(
        client.request(op, flags, folder=event.get("cwd") or os.getcwd(), skip=shown, **arguments), DEADLINE
    )
    if result["text"]:
        _signal.setitimer(_signal.ITIMER_REAL, 0)  # half an envelope would be worse than none
        print(
            json.dumps({"hookSpecificOutput": {"hookEventName": name, "additionalContext": result["text"]}}),
            flush=True,
        )
        if file:
            paths.make_private_folder(os.path.dirname(file))
            with open(file, "a", encoding="utf-8") as lines:
                lines.write(" ".join(result["ids"]) + "\n")


def _forget_shown(event: dict[str, Any]) -> None:
    if (file := _session_file(event)) and os.path.exists(file):
        os.unlink(file)


def prompt(event: dict[str, Any], flags: dict[str, str]) -> None:
    text = event["prompt"].strip()
    if len(text) > MAX_PROMPT:
        text = f"{text[: MAX_PROMPT // 2]}\n{text[-MAX_PROMPT // 2 :]}"
    bare_command = text.startswith("/") and " " not in text
    if text and not bare_command and not text.startswith("<task-notification>"):
        _inject("UserPromptSubmit", "prompt", event, flags, prompt=text)


def session_start(event: dict[str, Any], flags: dict[str, str]) -> None:
    if event.get("source") in ("clear", "compact"):
        _forget_shown(event)
    if os.path.isdir(folder := paths.home(os.environ, "sessions")):
        for entry in os.scandir(folder):
            if entry.stat().st_mtime < time.time() - SESSION_DAYS * 86_400:
                os.unlink(entry.path)
    _inject("SessionStart", "brief", event, flags)


def capture(event: dict[str, Any], flags: dict[str, str]) -> None:
    from cashew.capture import queue
    from cashew.text.secrets import scrub

    if event.get("hook_event_name") == "PreCompact" or event.get("reason") == "clear":
        _forget_shown(event)
    folder = event.get("cwd") or os.getcwd()
    transcript = paths.resolve(event["transcript_path"], folder, os.environ)
    queue.put(
        os.environ,
        flags,
        transcript=transcript,
        size=os.path.getsize(transcript) if os.path.exists(transcript) else None,
        folder=folder,
        last_answer=scrub(event.get("last_assistant_message") or ""),
    )
    if os.environ.get("CASHEW_NO_DAEMON") == "1":
        client.spawn("capture", "--background")
    else:
        client.send_or_start(client.request("drain"), 0.5, wait=False)


def call(event: dict[str, Any], flags: dict[str, str]) -> None:
    """Pass a request to the daemon and print the reply. For adapters that cannot import Cashew."""
    _signal.setitimer(_signal.ITIMER_REAL, CALL_SECONDS)
    try:
        reply = {"ok": True, "result": ask(client.request(event.pop("op"), flags, **event), CALL_SECONDS)}
    except (OSError, RuntimeError) as error:
        reply = {"ok": False, "error": str(error), "refused": isinstance(error, RuntimeError)}
    print(json.dumps(reply), flush=True)


COMMANDS = {"prompt": prompt, "session-start": session_start, "capture": capture, "call": call}


def _installed_in_settings(event: dict[str, Any]) -> bool:
    """A plugin's hooks run in addition to those in settings files, so the plugin's copy stands back."""
    project = os.path.join(os.environ.get("CLAUDE_PROJECT_DIR") or event.get("cwd") or ".", ".claude")
    for folder in (paths.claude_home(os.environ), project):
        for file in (os.path.join(folder, name) for name in ("settings.json", "settings.local.json")):
            if os.path.isfile(file):
                with open(file, encoding="utf-8", errors="replace") as text:
                    if any('"command"' in line and "cashew-hook" in line for line in text):
                        return True
    return False


def _run(arguments: list[str]) -> None:
    plugin = "--plugin" in arguments
    name, *rest = [argument for argument in arguments if argument != "--plugin"] or [""]
    flags = {flag.removeprefix("--"): value for flag, value in zip(rest[::2], rest[1::2], strict=False)}
    if name in ("-h", "--help"):
        print(USAGE, flush=True)
        return
    if name not in COMMANDS or len(rest) % 2 or not flags.keys() <= {"db", "config", "workspace"}:
        raise ValueError(USAGE)
    event = json.loads(sys.stdin.buffer.read().decode("utf-8-sig", "replace"))
    if not (os.environ.get("CASHEW_INTERNAL") or (plugin and _installed_in_settings(event))):
        COMMANDS[name](event, flags)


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
