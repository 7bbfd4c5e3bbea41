"""What the result of one of Claude Code's tools tells: the work done, and what the user decided in a dialog."""

import re
from collections.abc import Iterator
from typing import Any

from cashew.records import Role
from cashew.text.fields import mapping, string, text_of
from cashew.text.jsonl import Event

Told = tuple[Role, str, str, str]  # a `Message`'s role, kind, text and detail
_EDITORS = ("Write", "Edit", "MultiEdit", "NotebookEdit")
_NOT_RUN = re.compile(
    r"The user doesn't want|\[Request interrupted|<tool_use_error>|Permission (?:to use|for this)"
    r"|Claude requested perm"
)
_COMMENT = re.compile(r"the user said:\s*(.+)", re.S)


def _comment(entry: Event, output: str) -> str:
    if feedback := string(entry.get("userFeedback")):
        return feedback
    if _NOT_RUN.match(output):
        return said[1] if (said := _COMMENT.search(output)) else ""
    return output


def told_by(entry: Event, call: dict[str, Any], result: dict[str, Any]) -> Iterator[Told]:
    """`call` is the tool_use block that the `result` block answers, if that was read."""
    name, given, outcome = call.get("name"), mapping(call.get("input")), mapping(entry.get("toolUseResult"))
    output, failed = text_of(result.get("content")), bool(result.get("is_error"))
    refused = entry.get("holdsPersonsWords") or result.get("holdsPersonsWords") or _NOT_RUN.match(output)
    if entry.get("userFeedback") or (failed and refused):
        if comment := _comment(entry, output).strip():
            yield "user", "rejection", comment, ""
    elif name == "Bash" and (command := string(given.get("command"))):
        if not (given.get("run_in_background") or outcome.get("interrupted")):
            yield "assistant", "failure" if failed else "command", command, output
    elif failed:
        return
    elif answers := mapping(outcome.get("answers")):
        yield from (("user", "choice", text_of(answer), question) for question, answer in answers.items())
    elif plan := string(outcome.get("plan")):
        yield "assistant", "plan", plan, ""
    elif name in _EDITORS:
        path = string(given.get("file_path") or given.get("notebook_path"))
        if path and "/.claude/plans/" not in path:
            yield "assistant", "edit", path, ""
    elif name in ("Agent", "Task") and outcome.get("status", "completed") == "completed":
        yield "assistant", "report", text_of(outcome.get("content")) or output, ""
