"""An agent's own program as the LLM, for users with no API key. It gets no tools, hooks or attachments."""

import json
import os
import signal
import subprocess
import tempfile
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from cashew import paths
from cashew.errors import LLMFailure
from cashew.llm.base import Message, Schema, as_one_prompt, count_usage
from cashew.records import Usage
from cashew.redact import scrub
from cashew.text.display import one_line
from cashew.text.fields import mapping, objects, string

# Arguments show in the process list, so the real instructions, which may quote memories, go on stdin.
_SYSTEM = "Follow the instructions at the start of the message."


def _events(output: bytes) -> list[dict[str, Any]]:
    """One JSON value, or one on each line."""
    with suppress(ValueError):
        printed = json.loads(output)
        return objects(printed if isinstance(printed, list) else [printed])
    return [event for line in output.splitlines() if line != output for event in _events(line)]


class Program:
    NAME = ""
    API_KEY = ""  # it would be billed in place of the subscription

    def __init__(self, model: str, timeout: float, env: Mapping[str, str]) -> None:
        self.name = f"{self.NAME}/{model or 'default'}"
        self.model, self._timeout = model, timeout
        # CASHEW_INTERNAL silences our own hooks.
        self.env = {k: v for k, v in env.items() if k not in ("CLAUDECODE", self.API_KEY)} | {
            "CASHEW_INTERNAL": "1"
        }

    def arguments(self, schema: Schema | None, folder: str) -> list[str]:
        raise NotImplementedError

    def answer(self, events: list[dict[str, Any]], usage: Usage) -> tuple[bool, str]:
        """Whether it succeeded, and its answer or its error."""
        raise NotImplementedError

    def reply(self, system: str, messages: Sequence[Message], schema: Schema | None, usage: Usage) -> Iterator[str]:
        try:
            done = self._run(schema, f"{system}\n\n{as_one_prompt(messages)}".encode())
        except OSError as error:
            raise LLMFailure(
                f"Cannot run `{self.NAME}`: {error.strerror}. Install it and put it on PATH."
            ) from error
        except subprocess.TimeoutExpired as error:
            raise LLMFailure(f"`{self.NAME}` did not answer within {self._timeout:g} s.") from error
        succeeded, text = self.answer(_events(done.stdout), usage)
        if done.returncode or not succeeded:
            detail = text or (done.stdout or done.stderr).decode("utf-8", "replace")
            raise LLMFailure(f"`{self.NAME}` failed: {scrub(one_line(detail))[:200] or 'it gave no reason'}.")
        yield text

    def _run(self, schema: Schema | None, prompt: bytes) -> subprocess.CompletedProcess[bytes]:
        """Run it in a process group of its own, so that a timeout or Ctrl-C also ends what it has started."""
        pipe = subprocess.PIPE
        with tempfile.TemporaryDirectory() as empty:
            command, env = [self.NAME, *self.arguments(schema, empty)], self.env | {"PWD": empty}
            with subprocess.Popen(
                command, stdin=pipe, stdout=pipe, stderr=pipe, cwd=empty, env=env, start_new_session=True
            ) as process:
                try:
                    stdout, stderr = process.communicate(prompt, self._timeout)
                except (subprocess.TimeoutExpired, KeyboardInterrupt, SystemExit):
                    with suppress(ProcessLookupError, PermissionError):  # macOS refuses for a group that has ended
                        os.killpg(process.pid, signal.SIGKILL)
                    raise
        return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)


class Claude(Program):
    NAME, API_KEY = "claude", "ANTHROPIC_API_KEY"

    def arguments(self, schema: Schema | None, folder: str) -> list[str]:
        self.env["CLAUDE_CODE_DISABLE_ATTACHMENTS"] = "1"  # or `@~/file` in a session's text would attach that file
        isolated = ["-p", "--safe-mode", "--tools", "", "--strict-mcp-config", "--no-session-persistence"]
        asked = ["--output-format", "json", "--system-prompt", _SYSTEM, "--model", self.model]
        return [*isolated, *asked, *(["--json-schema", json.dumps(schema)] if schema else [])]

    def answer(self, events: list[dict[str, Any]], usage: Usage) -> tuple[bool, str]:
        result: dict[str, Any] = next(
            (event for event in reversed(events) if event.get("type", "result") == "result"), {}
        )
        count_usage(mapping(result.get("usage")), usage)
        if result.get("is_error") or result.get("subtype") != "success":
            return False, str(result.get("result") or result.get("errors") or result.get("subtype") or "")
        structured = result.get("structured_output")
        return True, str(result.get("result") or "") if structured is None else json.dumps(structured)


class Codex(Program):
    NAME, API_KEY = "codex", "CODEX_API_KEY"

    def _servers(self) -> list[str]:
        home = self.env.get("CODEX_HOME") or os.path.join(paths.user_home(self.env), ".codex")
        with suppress(FileNotFoundError, ValueError):  # Codex will tell of a broken file itself
            return list(mapping(tomllib.loads(Path(home, "config.toml").read_text("utf-8-sig")).get("mcp_servers")))
        return []

    def arguments(self, schema: Schema | None, folder: str) -> list[str]:
        words = ["exec", "--ephemeral", "--skip-git-repo-check", "-s", "read-only", "--json"]
        words += ["--disable", "hooks", "--disable", "shell_tool", "-c", 'web_search="disabled"']
        words += ["-c", "project_doc_max_bytes=0", *(["--model", self.model] if self.model else [])]
        words += [word for name in self._servers() for word in ("-c", f"mcp_servers.{name}.enabled=false")]
        if schema:
            Path(folder, "schema.json").write_text(json.dumps(schema), "utf-8")
            words += ["--output-schema", os.path.join(folder, "schema.json")]
        return [*words, "-"]

    def answer(self, events: list[dict[str, Any]], usage: Usage) -> tuple[bool, str]:
        said = [item for event in events if (item := mapping(event.get("item"))).get("type") == "agent_message"]
        ended = [event for event in events if event.get("type") == "turn.completed"]
        for event in ended:
            count_usage(mapping(event.get("usage")), usage)
        errors = [string(mapping(event.get("error")).get("message")) for event in events]
        return (True, string(said[-1].get("text"))) if said and ended else (False, "".join(errors))


class OpenCode(Program):
    NAME = "opencode"

    def arguments(self, schema: Schema | None, folder: str) -> list[str]:
        agent = {"mode": "primary", "prompt": _SYSTEM, "permission": {"*": "deny"}}
        self.env |= {
            "OPENCODE_DB": ":memory:",
            "OPENCODE_CONFIG_CONTENT": json.dumps({"agent": {"cashew": agent}, "share": "disabled"}),
        }
        words = ["run", "--pure", "--agent", "cashew", "--title", "cashew", "--format", "json"]
        return [*words, *(["--model", self.model] if self.model else [])]

    def answer(self, events: list[dict[str, Any]], usage: Usage) -> tuple[bool, str]:
        parts = [mapping(event.get("part")) for event in events]
        for tokens in (mapping(part.get("tokens")) for part in parts):
            usage.input_tokens += (tokens.get("input") or 0) + sum(mapping(tokens.get("cache")).values())
            usage.output_tokens += (tokens.get("output") or 0) + (tokens.get("reasoning") or 0)
        text = "".join(string(part.get("text")) for part in parts if part.get("type") == "text")
        return bool(text), text


BY_NAME = {program.NAME: program for program in (Claude, Codex, OpenCode)}
