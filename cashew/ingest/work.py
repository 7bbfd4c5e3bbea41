"""An agent's work as steps: what it ran, read, changed and committed, and what made a failed command pass.

Changes, failures and fixes also become episodes, so that a search finds them. Nothing reads those sentences back.
"""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import pairwise

from cashew.english import gist
from cashew.records import CHANGED, Message, Step
from cashew.redact import scrub
from cashew.text import failures, shell
from cashew.text.display import one_line
from cashew.text.words import jaccard, stems

COMMENTARY_CHARS = 500  # a longer message in the middle of a turn is a finding
COMMAND_CHARS = 600
SHOWN_CHARS = 200  # of a command in an episode
REPORT_CHARS = 2400
OPEN_PROMPTS = 6  # a command that passes more prompts after it failed says little about why
NEXT_TRIES = 3  # another spelling of a failed command comes within so many commands
MAX_BETWEEN = 4
ALIKE = 0.5  # the share of words that two spellings of a command have in common
_NOT_REPAIRS = "test build lint typecheck check pytest tsc add commit push view list".split()
_REPORTING = "pass clean green fail error warning success successfully typescript"
_HERE_DOCUMENT = re.compile(r"(<<-? ?['\"]?(\w{1,40})\b[^\n]{0,1000}\n).*?(^\2$|\Z)", re.S | re.M)
_COMMITTED = re.compile(r"^\[[^\]\n]* [0-9a-f]{7,}\] (.+)", re.M)


@dataclass
class _Failure:
    command: str
    error: str
    prompt: int
    tries: int = 0  # commands that have run since
    ran: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)


def brief(command: str, chars: int = SHOWN_CHARS) -> str:
    """Its first line, since the rest of a here-document is a file's contents."""
    first, _, rest = command.partition("\n")
    return first[:chars] + (" …" if rest or len(first) > chars else "")


def _stored(command: str) -> str:
    """Without secrets, and without the body of a here-document."""
    text = scrub(command[: failures.MAX_CHARS]).replace("\\\n", " ").strip()
    return _HERE_DOCUMENT.sub(lambda found: found[1] + found[3] if found[3] else found[0], text)[:COMMAND_CHARS]


def _subject(words: tuple[str, ...], output: str) -> str:
    if committed := _COMMITTED.search(output):
        return committed[1]
    message = next(
        (words[at + 1] for at, word in enumerate(words[:-1]) if re.fullmatch(r"-\w*m|--message", word)), ""
    )
    return next((line.strip() for line in message.split("\n") if line.strip() and not line.startswith("$(")), "")


def _words(line: str) -> set[str]:
    return {word for command in shell.commands(line) if command.program != "cd" for word in command.words}


def _is_other_spelling(failed: str, passed: str) -> bool:
    """Another flag, variable, quoting, folder or runner, or a step before it."""
    before, after = shell.working(failed), shell.working(passed)
    if not before:
        return not after and jaccard(_words(failed), _words(passed)) > ALIKE
    old, new = ({word for words in side for word in words} for side in (before, after))
    same_task = any(set(words[:3]) - {w for w in words[:3] if w.startswith("-")} <= new for words in before[-1:])
    return jaccard(old, new) >= ALIKE and (same_task or set(before[-1][1:3]) <= new)


def _without_filters(line: str) -> list[str]:
    """How a line is written, apart from what only trims its output."""
    return [c.written for c in shell.commands(line) if c.program not in ("tail", "head", "grep", "echo", "true")]


class _Work:
    def __init__(self, relative: Callable[[str, str], str]) -> None:
        self.told: list[Message] = []
        self._relative, self._prompt = relative, 0
        self._stored_path = cache(lambda path, folder: one_line(scrub(relative(path, folder)))[:400])
        self._failing: list[_Failure] = []
        self._anchor = -1  # where in `told` the last prompt is
        self._episodes: dict[str, int] = {}  # likewise for this exchange's work, by its text
        self._steps: dict[int, list[Step]] = {}
        self._places: dict[tuple[str, str], int] = {}

    def result(self) -> list[Message]:
        for at, steps in self._steps.items():
            self.told[at] = replace(self.told[at], steps=tuple(steps))
        return self.told

    def prompt(self, message: Message) -> None:
        self._prompt += 1
        self._failing = [f for f in self._failing if self._prompt - f.prompt <= OPEN_PROMPTS]
        self._anchor, self._episodes = len(self.told), {}
        self.told.append(message)

    def step(self, message: Message, step: Step, episode: tuple[str, str] | None = None) -> None:
        """`episode` is the type and the text of one that tells of it."""
        at = self._anchor
        if episode:
            if episode[1] not in self._episodes:
                self._episodes[episode[1]] = len(self.told)
                self.told.append(replace(message, kind=episode[0], text=episode[1], detail=""))
            at = self._episodes[episode[1]]
        place = self._places[message.ref, step.kind] = self._places.get((message.ref, step.kind), -1) + 1
        if at >= 0:
            time = message.time or self.told[at].time
            done = replace(step, ref=message.ref, place=place, at=time.timestamp() if time else 0.0)
            self._steps.setdefault(at, []).append(done)

    def remark(self, text: str) -> None:
        for failure in self._failing:
            if len(failure.remarks) < 2 and (said := gist.outcome(scrub(text[:2000]), 300)):
                failure.remarks.append(said)

    def file(self, message: Message, kind: str, path: str, is_edit: bool) -> None:
        path = self._stored_path(path, message.folder)
        self.step(message, Step(kind, path), ("change", f"Changed {path}") if kind == "change" else None)
        for failure in self._failing if is_edit else []:
            failure.changed.append(path)

    def command(self, message: Message, said_next: str) -> None:
        line, parts = _stored(message.text), shell.commands(message.text)
        if any(part.program == "cashew" for part in parts):  # its arguments are memories, which may be purged
            return
        if message.kind == "refused":
            self.step(
                message, Step("command", line, outcome="refused", error=one_line(scrub(message.detail))[:240])
            )
            return
        is_masked = any(part.piped and not part.only_looks for part in parts)
        has_failed = message.kind == "failure" or (is_masked and failures.shows_failure(message.detail))
        error = "\n".join(failures.essence(scrub(failures.ends_of(message.detail)))) if has_failed else ""
        only_looks = all(part.only_looks for part in parts)
        if has_failed and (
            failures.error_lines(error, failures.DESCRIBED) or not only_looks
        ):  # not `grep` finding none
            self._failed(message, line, error)
            return
        self.step(message, Step("command", line, outcome="passed"))
        is_sifted = is_masked and any(part.program in ("grep", "rg", "wc") for part in parts)  # of its errors too
        if not (has_failed or is_sifted):
            self._passed(message, line, said_next, is_masked)
        for part in parts:
            for kind, paths in (("change", part.changed), ("read", part.read)):
                for path in (path for path in paths if not os.path.isabs(self._relative(path, message.folder))):
                    self.file(message, kind, path, kind == "change" and part.edits)
            if part.words[:2] == ("git", "commit") and (subject := _subject(part.words, message.detail)):
                self.step(message, Step("commit", one_line(scrub(subject))[:200]))

    def _failed(self, message: Message, line: str, error: str) -> None:
        text = f"`{brief(line)}` failed:\n{error}".strip()
        self.step(message, Step("command", line, outcome="failed", error=error), ("failure", text))
        for failure in self._failing:
            failure.tries += 1
        # What was tried before the same error came again did not help.
        key = failures.signature(error.partition("\n")[0])
        self._failing = [f for f in self._failing if failures.signature(f.error.partition("\n")[0]) != key][-10:]
        self._failing.append(_Failure(line, error, self._prompt))

    def _passed(self, message: Message, line: str, said_next: str, is_masked: bool) -> None:
        work, left, fixes = shell.working(line), [], []
        for failure in self._failing:
            is_same = _without_filters(failure.command) == _without_filters(line)
            is_rerun = bool(work) and work[-1:] == shell.working(failure.command)[-1:]
            is_soon = failure.tries < NEXT_TRIES and not failure.changed
            if not is_same and is_soon and _is_other_spelling(failure.command, line):
                fixes.append((failure, "; ".join(f"`{brief(ran)}`" for ran in failure.ran)))
            elif not (is_same or is_rerun) or (is_masked and not (failure.ran or failure.changed)):
                left.append(failure)
            elif between := _between(failure, said_next):
                fixes.append((failure, between))
        for failure, between in fixes[-1:]:
            how = f"It passed after: {between}" if between else ""
            spelling = (
                f"It passed as: `{brief(line)}`"
                if _without_filters(line) != _without_filters(failure.command)
                else ""
            )
            text = "\n".join(filter(None, [f"`{brief(failure.command)}` failed:", failure.error, how, spelling]))
            outcome = CHANGED if failure.changed else "passed"
            fix = Step(
                "fix",
                failure.command,
                outcome=outcome,
                error=failure.error,
                worked=line if spelling else failure.command,
                between=between,
            )
            self.step(message, fix, ("fix", text))
        self._failing = left
        for failure in left if work else []:
            failure.tries += 1
            is_check = any(word in _NOT_REPAIRS for words in work for word in words[:3]) and "fix" not in line
            if not is_check and not any(part.edits for part in shell.commands(line)):
                failure.ran = [*failure.ran, line][-MAX_BETWEEN:]


def _explanation(said: str, command: str) -> str:
    """What the agent said once it passed, unless that only reports the passing."""
    text = gist.outcome(scrub(said[:2000]), 300)
    if not re.match(r"[^.]{0,40}\b(?:pass|clean|green)", text):
        return text
    news = stems(text.partition(".")[0]) - stems(f"{command} {_REPORTING} {' '.join(_NOT_REPAIRS)}")
    return text if sum(map(str.isalpha, news)) >= 2 else ""


def _between(failure: _Failure, said_next: str) -> str:
    """What was done before the same command passed. The name of a changed file alone tells nothing."""
    done = [f"running `{brief(line)}`" for line in dict.fromkeys(failure.ran)]
    remarks = " ".join(failure.remarks) or _explanation(said_next, failure.command)
    files = ", ".join(list(dict.fromkeys(failure.changed))[:MAX_BETWEEN])
    if files and remarks:
        done.append(f'changing {files}, of which the agent said: "{remarks}"')
    elif files and done:
        done.append(f"changing {files}")
    return "; ".join(done)


def told_briefly(messages: Sequence[Message], relative: Callable[[str, str], str]) -> list[Message]:
    """The messages that become episodes, each with its steps. Their kinds become the types of their episodes.

    `relative` gives a path, as named in a folder, from the top of its repository.
    """
    work = _Work(relative)
    told = [message for message in messages if message.kind not in ("title", "recap", "todo", "recalled")]
    after = {id(message): following for message, following in pairwise(told)}
    for message in messages:
        following = after.get(id(message))
        if message.is_prompt:
            work.prompt(message)
        elif message.kind == "talk":
            work.remark(message.text)
            if following and not following.is_prompt and following.kind != "report":
                message = replace(message, kind="commentary" if len(message.text) < COMMENTARY_CHARS else "finding")
            work.told.append(message)
        elif message.kind == "remark":
            work.remark(message.text)
        elif message.kind in ("edit", "read"):
            is_edit = message.kind == "edit"
            work.file(message, "change" if is_edit else "read", message.text, is_edit)
        elif message.kind in ("command", "failure", "refused"):
            speaks = following and following.role == "assistant" and following.kind in ("talk", "report", "remark")
            work.command(message, following.text if following and speaks else "")
        elif message.kind in ("title", "recap", "todo"):
            work.step(message, Step(message.kind, scrub(message.text)[:REPORT_CHARS] or "-"))
        elif message.kind == "report":
            work.told.append(replace(message, text=scrub(message.text)[:REPORT_CHARS]))
        elif message.kind == "choice":
            work.told.append(replace(message, text=f"Asked: {message.detail} Chose: {message.text}"))
        elif message.kind == "rejection":
            work.step(message, Step("ruled out", scrub(message.text)[:400]), ("rejection", message.text))
        else:
            work.told.append(message)
    return work.result()
