"""An agent's work, told briefly: the files that it changed, the commands that failed, and what made them pass."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from cashew.records import Message
from cashew.redact import scrub
from cashew.text import failures
from cashew.text.display import one_line
from cashew.text.work_words import CHANGED, FAILED, PASSED

COMMENTARY_CHARS = 500  # a longer message in the middle of a turn is a finding
COMMAND_CHARS = 200
REPORT_CHARS = 2400
OPEN_PROMPTS = 6  # a command that passes more prompts after it failed says little about why
MAX_STEPS = 8
MAX_REMARKS = 2
_ONLY_LOOKS = re.compile(
    r"(?:ls|cat|head|tail|grep|rg|find|pwd|which|wc|tree|stat|file|diff|echo|sed -n"
    r"|git (?:status|log|diff|show))\b[^>&;]*$"
)
_AROUND_COMMAND = re.compile(r"^cd \S+ *&& *| ?2>&1| ?\| ?(?:tail|head)\b[^|]*$")


@dataclass
class _Failure:
    text: str
    prompt: int
    steps: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)


def _brief(text: str, chars: int) -> str:
    text = one_line(scrub(text[: failures.MAX_CHARS]))
    return text if len(text) <= chars else text[:chars] + "…"


def _command(message: Message) -> str:
    """Its first line, since the rest of a here-document is a file's contents."""
    first, _, rest = scrub(message.text[: failures.MAX_CHARS]).replace("\\\n", " ").strip().partition("\n")
    return _brief(first, COMMAND_CHARS) + (" …" if rest else "")


def _has_failed(message: Message) -> bool:
    """A pipe into `tail` hides the exit code."""
    if message.kind == "command" and re.search(r"\| *(?:tail|head|tee)\b", message.text):
        return not _ONLY_LOOKS.match(message.text) and bool(failures.error_lines(message.detail, failures.NAMED))
    return message.kind == "failure"


def _relative(path: str, folder: str) -> str:
    return os.path.relpath(path, folder) if folder and path.startswith(folder.rstrip("/") + "/") else path


class _Work:
    def __init__(self, folder: str) -> None:
        self._folder, self._prompt = folder, 0
        self._failing: dict[str, dict[str, _Failure]] = {}  # by command, and then by error
        self._told: set[str] = set()  # in this exchange

    def next_prompt(self) -> None:
        self._prompt += 1
        self._told = set()
        self._failing = {
            command: recent
            for command, errors in self._failing.items()
            if (recent := {key: f for key, f in errors.items() if self._prompt - f.prompt <= OPEN_PROMPTS})
        }

    def _open(self) -> list[_Failure]:
        return [failure for errors in self._failing.values() for failure in errors.values()]

    def remark(self, message: Message) -> None:
        said = _brief(message.text, 300) if self._failing else ""
        for failure in self._open():
            failure.remarks = [*failure.remarks, said][-MAX_REMARKS:]

    def _step(self, text: str) -> None:
        for failure in self._open():
            failure.steps = [*(step for step in failure.steps if step != text), text][-MAX_STEPS:]

    def _once(self, message: Message, kind: str, text: str) -> Iterator[Message]:
        if text not in self._told:
            self._told.add(text)
            yield replace(message, kind=kind, text=text, detail="")

    def edit(self, message: Message) -> Iterator[Message]:
        path = _brief(_relative(message.text, self._folder), 400)
        self._step(f"changed {path}")
        return self._once(message, "change", CHANGED + path)

    def command(self, message: Message) -> Iterator[Message]:
        command, key = _command(message), _AROUND_COMMAND.sub("", " ".join(message.text[:2000].split()))
        if _has_failed(message):
            lines = failures.essence(scrub(failures.ends_of(message.detail)))
            text = "\n".join([f"`{command}`{FAILED}", *lines])
            error = " ".join(failures.signature("".join(lines[:1])))
            self._failing.setdefault(key, {})[error] = _Failure(text, self._prompt)  # earlier tries did not help
            yield from self._once(message, "failure", text)
            return
        for failure in self._failing.pop(key, {}).values():
            done = "; ".join(failure.steps) or "running it again"
            remarks = [f"The assistant said: {' '.join(failure.remarks)}"] if failure.remarks else []
            yield from self._once(message, "fix", "\n".join([failure.text, PASSED + done, *remarks]))
        if not _ONLY_LOOKS.match(key):
            self._step(f"ran `{command}`")


def told_briefly(messages: Sequence[Message], folder: str) -> Iterator[Message]:
    """The messages with what the agent did in few words. Their kinds become the types of their episodes."""
    work = _Work(folder)
    for at, message in enumerate(messages):
        if message.is_prompt:
            work.next_prompt()
            yield message
        elif message.kind == "talk":
            work.remark(message)
            goes_on = at + 1 < len(messages) and not messages[at + 1].is_prompt
            if goes_on and messages[at + 1].kind != "recalled":
                kind = "commentary" if len(message.text) < COMMENTARY_CHARS else "finding"
                message = Message(message.ref, message.role, message.text, message.time, message.folder, 0, kind)
            yield message
        elif message.kind == "edit":
            yield from work.edit(message)
        elif message.kind in ("command", "failure"):
            yield from work.command(message)
        elif message.kind == "report":
            yield replace(message, text=scrub(message.text)[:REPORT_CHARS])
        elif message.kind == "choice":
            yield replace(message, text=f"Asked: {message.detail} Chose: {message.text}")
        else:
            yield message
