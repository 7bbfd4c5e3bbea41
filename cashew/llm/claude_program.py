"""The `claude` program, for subscribers with no API key. It answers in one piece."""

import json
import os
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from cashew.errors import LLMFailure
from cashew.llm.base import Message, Schema, as_one_prompt, count_usage
from cashew.records import Usage
from cashew.redact import scrub
from cashew.text.display import one_line

_ISOLATED = [
    "-p",
    "--safe-mode",
    "--tools",
    "",
    "--strict-mcp-config",
    "--no-session-persistence",
    "--output-format",
    "json",
]
# Arguments show in the process list, so the real instructions, which may quote memories, go on stdin.
_SYSTEM = "Follow the instructions at the start of the message."


def _result(output: bytes) -> dict[str, Any] | None:
    """The result object. In verbose mode it is one of an array of events."""
    try:
        printed = json.loads(output)
    except ValueError:
        return None
    if isinstance(printed, list):
        return next((e for e in reversed(printed) if isinstance(e, dict) and e.get("type") == "result"), None)
    return printed if isinstance(printed, dict) else None


class ClaudeProgram:
    def __init__(self, model: str, timeout: float, env: Mapping[str, str]) -> None:
        self.name = f"claude/{model}"
        self._model, self._timeout = model, timeout
        # A key would be billed in place of the subscription. CASHEW_INTERNAL silences our own hooks.
        self._env = {k: v for k, v in env.items() if k not in ("CLAUDECODE", "ANTHROPIC_API_KEY")} | {
            "CASHEW_INTERNAL": "1"
        }

    def reply(self, system: str, messages: Sequence[Message], schema: Schema | None, usage: Usage) -> Iterator[str]:
        command = ["claude", *_ISOLATED, "--system-prompt", _SYSTEM, "--model", self._model]
        command += ["--json-schema", json.dumps(schema)] if schema else []
        prompt = f"{system}\n\n{as_one_prompt(messages)}".encode()
        try:
            done = self._run(command, prompt)
        except OSError as error:
            raise LLMFailure(
                f"Cannot run `claude`: {error.strerror}. Install Claude Code and put it on PATH."
            ) from error
        except subprocess.TimeoutExpired as error:
            raise LLMFailure(f"`claude` did not answer within {self._timeout:g} s.") from error
        result = _result(done.stdout) or {"result": (done.stdout or done.stderr).decode("utf-8", "replace")}
        if done.returncode or result.get("is_error") or result.get("subtype") != "success":
            detail = result.get("result") or result.get("errors") or result.get("subtype")
            raise LLMFailure(f"`claude` failed: {scrub(one_line(str(detail)))[:200]}.")
        count_usage(result.get("usage") or {}, usage)
        structured = result.get("structured_output")
        yield str(result.get("result") or "") if structured is None else json.dumps(structured)

    def _run(self, command: list[str], prompt: bytes) -> subprocess.CompletedProcess[bytes]:
        """Run it in a process group of its own, so that a timeout or Ctrl-C also ends what it has started."""
        pipe = subprocess.PIPE
        with (
            tempfile.TemporaryDirectory() as empty,
            subprocess.Popen(
                command, stdin=pipe, stdout=pipe, stderr=pipe, cwd=empty, env=self._env, start_new_session=True
            ) as process,
        ):
            try:
                stdout, stderr = process.communicate(prompt, self._timeout)
            except (subprocess.TimeoutExpired, KeyboardInterrupt, SystemExit):
                with suppress(ProcessLookupError, PermissionError):  # macOS refuses for a group that has ended
                    os.killpg(process.pid, signal.SIGKILL)
                raise
        return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)
