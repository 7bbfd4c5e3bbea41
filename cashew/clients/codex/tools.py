"""What a rollout holds besides speech: commands, patches, and whatever of our own output the model was shown.

An event tells how a command or a patch ended. Older rollouts have only the model's call and its output.
"""

import json
import os
import re
import shlex
from collections.abc import Iterator

from cashew.text.fields import mapping, objects, string, text_of
from cashew.text.jsonl import Event

Told = tuple[str, str, str]  # a `Message`'s kind, text and detail
_EXIT_CODE = re.compile(r"^(?:Exit code:|Process exited with code) (-?\d{1,10})$", re.M)
_RUNNING = re.compile(r"^Process running with session ID (\w+)", re.M)
_SCRIPTED = re.compile(r"""exec_command\(\s*\{\s*"?cmd"?\s*:\s*("(?:[^"\\]|\\.)*")""")
_PATCHED = re.compile(r"Success\. Updated the following files:\n((?:[AMD] .+\n?)+)")


def _decoded(value: object) -> Event:
    try:
        return mapping(json.loads(string(value)))
    except (ValueError, RecursionError):
        return {}


def _command(words: object) -> str:
    """As the model wrote it, without the shell that Codex puts around it."""
    if not isinstance(words, list):
        return string(words)
    return string(words[2]) if len(words) == 3 and words[1] in ("-c", "-lc") else shlex.join(map(string, words))


def _ran(command: str, code: object, output: str) -> Iterator[Told]:
    if command and isinstance(code, int):  # without a code, it is still running
        yield "failure" if code else "command", command, output


def _code_and_output(result: str) -> tuple[object, str]:
    if decoded := _decoded(result):
        return mapping(decoded.get("metadata")).get("exit_code"), string(decoded.get("output"))
    header, _, output = result.partition("\nOutput:\n")
    return int(code[1]) if (code := _EXIT_CODE.search(header)) else None, output or result


def _ran_by_script(script: str, result: str) -> Iterator[Told]:
    """The `exec` tool runs JavaScript that calls the others. A command counts only if its result is printed."""
    called = [_decoded(f'{{"cmd": {quoted}}}').get("cmd") for quoted in _SCRIPTED.findall(script)]
    printed = [outcome for line in result.split("\n") if "exit_code" in (outcome := _decoded(line))]
    for command, outcome in zip(called, printed, strict=True) if len(called) == len(printed) else ():
        yield from _ran(string(command), outcome["exit_code"], string(outcome.get("output")))


def _answered(call: Event, result: str, folder: str) -> Iterator[Told]:
    arguments = _decoded(call.get("arguments")) or mapping(call.get("action"))
    command, (code, output) = _command(arguments.get("cmd") or arguments.get("command")), _code_and_output(result)
    if call.get("name") == "apply_patch" or "*** Begin Patch" in command:
        folder = os.path.join(folder, string(arguments.get("workdir")))
        for line in patched[1].splitlines() if (patched := _PATCHED.search(output)) else ():
            yield "edit", os.path.normpath(os.path.join(folder, line[2:])), ""
    elif call.get("name") == "update_plan":
        left = [
            string(step.get("step")) for step in objects(arguments.get("plan")) if step.get("status") != "completed"
        ]
        yield "todo", "\n".join(left), ""
    elif call.get("name") == "exec":
        yield from _ran_by_script(string(call.get("input")), result)
    else:
        yield from _ran(command, code, output)


class Tools:
    def __init__(self) -> None:
        self._calls: dict[str, Event] = {}  # those whose end has not been told
        self._running: dict[str, str] = {}  # commands that outlasted their call, by the id that `write_stdin` uses

    def _continued(self, call: Event, result: str) -> Event:
        """The call as one that ran the command, if it only waited for a command that was started earlier."""
        arguments = _decoded(call.get("arguments"))
        if call.get("name") == "write_stdin":
            arguments["cmd"] = self._running.get(string(arguments.get("session_id")), "")
        if running := _RUNNING.search(result.partition("\nOutput:\n")[0]):
            self._running[running[1]] = _command(arguments.get("cmd"))
        return call | {"arguments": json.dumps(arguments)} if arguments else call

    def told_by(self, item: Event, folder: str) -> Iterator[Told]:
        kind, call_id = item.get("type"), string(item.get("call_id") or item.get("id"))
        shown = ""
        if kind in ("function_call", "custom_tool_call", "local_shell_call"):
            self._calls[call_id] = item
        elif kind in ("function_call_output", "custom_tool_call_output"):
            shown = text_of(item.get("output"))
            yield from _answered(self._continued(self._calls.pop(call_id, {}), shown), shown, folder)
        elif kind in ("CommandExecution", "exec_command_end"):
            self._calls.pop(call_id, None)
            if item.get("status") != "declined":
                output = string(item.get("aggregated_output"))
                yield from _ran(_command(item.get("command")), item.get("exit_code"), output)
        elif kind in ("FileChange", "patch_apply_end"):
            self._calls.pop(call_id, None)
            if item.get("success") or item.get("status") == "completed":
                for path, change in mapping(item.get("changes")).items():
                    yield "edit", string(mapping(change).get("move_path") or path), ""
        elif item.get("role") == "developer":
            shown = text_of(item.get("content"))
        if "<cashew-memory>" in shown or "=== RELEVANT CONTEXT ===" in shown:
            yield "recalled", shown, ""
