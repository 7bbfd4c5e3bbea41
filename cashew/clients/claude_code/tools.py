"""What the result of one of Claude Code's tools tells: the work done, and what the user decided in a dialog."""

import re
from collections.abc import Iterator
from typing import Any

from cashew.records import Role
from cashew.text.fields import mapping, objects, string, text_of
from cashew.text.jsonl import Event

Told = tuple[Role, str, str, str]  # a `Message`'s role, kind, text and detail

_EDITORS = ("Write", "Edit", "MultiEdit", "NotebookEdit")
_BY_THE_USER = re.compile(r"The user doesn't want|Permission for this tool use was denied")
_NOT_RUN = re.compile(r"\[Request interrupted|<tool_use_error>|Claude requested perm")
_REFUSED = re.compile(r"(?:Hook )?PreToolUse:|Permission (?:to use|for this)")
_COMMENT = re.compile(r"[^\n]*?the user said:\s*(.+?)(?:\n\nNote: The user's next message|\Z)", re.S)
_OWN_NOTES = re.compile(r"/\.claude/(?:plans|projects)/")  # the agent's plans and memory are no part of the work


def _comment(entry: Event, result: dict[str, Any], output: str) -> str:
    """What the user typed on refusing a tool. A tool's own error may quote anything, so it never counts."""
    if feedback := string(entry.get("userFeedback")):
        return feedback
    if not result.get("is_error"):
        return ""
    if _BY_THE_USER.match(output):
        return said[1] if (said := _COMMENT.match(output)) else ""
    is_typed = entry.get("holdsPersonsWords") or result.get("holdsPersonsWords")
    return output if is_typed and not _NOT_RUN.match(output) else ""


class Tools:
    def __init__(self) -> None:
        self.calls: dict[str, Event] = {}  # those whose result has not come
        self._tasks: dict[str, str] = {}  # the open ones, by id

    def told_by(self, entry: Event, result: dict[str, Any]) -> Iterator[Told]:
        call = self.calls.pop(string(result.get("tool_use_id")), {})
        name, given, outcome = call.get("name"), mapping(call.get("input")), mapping(entry.get("toolUseResult"))
        output, failed = text_of(result.get("content")), bool(result.get("is_error"))
        if comment := _comment(entry, result, output).strip():
            yield "user", "rejection", comment, ""
        elif failed and (_BY_THE_USER.match(output) or _NOT_RUN.match(output)):
            return
        elif name == "Bash" and (command := string(given.get("command"))):
            if failed and (entry.get("toolDenialKind") or _REFUSED.match(output)):
                yield "assistant", "refused", command, output
            elif not (given.get("run_in_background") or outcome.get("interrupted")):
                yield "assistant", "failure" if failed else "command", command, output
            changed = mapping(outcome.get("bashEditDiff")).get("changedFiles")
            for file in changed if isinstance(changed, list) else []:
                yield "assistant", "edit", string(file) or string(mapping(file).get("filePath")), ""
        elif not failed:
            yield from self._succeeded(name, given, outcome, output)

    def _succeeded(self, name: object, given: Event, outcome: Event, output: str) -> Iterator[Told]:
        path = string(given.get("file_path") or given.get("notebook_path"))
        if answers := mapping(outcome.get("answers")):
            yield from (("user", "choice", text_of(answer), question) for question, answer in answers.items())
        elif plan := string(outcome.get("plan")):
            yield "assistant", "plan", plan, ""
        elif name in (*_EDITORS, "Read") and path and not _OWN_NOTES.search(path):
            yield "assistant", "read" if name == "Read" else "edit", path, ""
        elif name in ("Agent", "Task") and outcome.get("status", "completed") == "completed":
            yield "assistant", "report", text_of(outcome.get("content")) or output, ""
        elif name == "TodoWrite":
            left = [
                string(todo.get("content"))
                for todo in objects(given.get("todos"))
                if todo.get("status") != "completed"
            ]
            yield "assistant", "todo", "\n".join(left), ""
        elif name == "TaskCreate" and (task := mapping(outcome.get("task"))).get("id"):
            self._tasks[string(task["id"])] = string(given.get("subject") or task.get("subject"))
            yield "assistant", "todo", "\n".join(self._tasks.values()), ""
        elif name == "TaskUpdate" and given.get("status") in ("completed", "deleted"):
            self._tasks.pop(string(given.get("taskId")), None)
            yield "assistant", "todo", "\n".join(self._tasks.values()), ""
