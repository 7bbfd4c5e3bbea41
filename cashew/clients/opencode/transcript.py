"""OpenCode's sessions: what the person and the model said and did."""

import re
from collections.abc import Iterator

from cashew.records import Message, Role, Session
from cashew.text.dates import maybe_time
from cashew.text.fields import UNREAD_SPEECH, has_unread_text, mapping, objects, role_of, string, text_of
from cashew.text.jsonl import Event
from cashew.text.wrappers import enclosed, unwrapped

Told = tuple[Role, str, str, str]  # a `Message`'s role, kind, text and detail
_FEEDBACK = re.compile(r"The user rejected permission[^:]{0,200} feedback: (.+)", re.S)
_QUOTED = re.compile(r'"((?:\\"|[^"])*+)"')
_UNSPOKEN = ("tool", "reasoning", "file", "agent", "subtask")  # types of parts that may hold text


def _work(tool: object, state: Event) -> Iterator[Told]:
    given, outcome, output = (
        mapping(state.get("input")),
        mapping(state.get("metadata")),
        string(state.get("output")),
    )
    if feedback := _FEEDBACK.search(string(state.get("error"))):
        yield "user", "rejection", feedback[1], ""
    elif state.get("status") != "completed":
        return
    elif tool == "bash" and isinstance(outcome.get("exit"), int):  # one that was stopped has no exit code
        yield "assistant", "failure" if outcome["exit"] else "command", string(given.get("command")), output
    elif tool in ("write", "edit"):
        yield "assistant", "edit", string(given.get("filePath")), ""
    elif tool == "apply_patch":
        yield from (
            ("assistant", "edit", string(file.get("filePath")), "") for file in objects(outcome.get("files"))
        )
    elif tool == "task" and not outcome.get("background") and (report := enclosed(output, "task_result")):
        yield "assistant", "report", report.strip(), ""
    elif tool == "question" and isinstance(outcome.get("answers"), list):
        for question, answer in zip(objects(given.get("questions")), outcome["answers"], strict=False):
            yield "user", "choice", text_of(answer), string(question.get("question"))


def _is_spoken(part: Event) -> bool:
    """OpenCode marks what it or a plugin adds to a message, such as a file's contents."""
    return not (part.get("synthetic") or part.get("ignored") or part.get("type") in _UNSPOKEN)


def _prompt(parts: list[Event]) -> tuple[str, bool]:
    """The user's words, and whether they came in the quotes that `opencode run` puts around its argument."""
    text = unwrapped(text_of(list(filter(_is_spoken, parts))))
    quoted = _QUOTED.fullmatch(text)
    return (quoted[1].replace('\\"', '"'), True) if quoted else (text, False)


def _told(role: Role, parts: list[Event]) -> Iterator[Told]:
    if role == "user":
        yield role, "talk", _prompt(parts)[0], ""
    for part in parts:
        state = mapping(part.get("state"))
        if part.get("type") == "tool":
            yield from _work(part.get("tool"), state)
        elif role == "assistant" and _is_spoken(part):
            yield role, "talk", unwrapped(text_of([part])), ""
        shown = string(part.get("text") if role == "user" else state.get("output"))
        if "<cashew-memory>" in shown or "=== RELEVANT CONTEXT ===" in shown:
            yield "assistant", "recalled", shown, ""


def _is_unread(line: Event) -> bool:
    parts = objects(line["parts"])
    spoken = list(filter(_is_spoken, parts))
    return len(parts) < len(line["parts"]) or has_unread_text(mapping(line["info"]) | {"parts": spoken}, spoken)


def _is_scripted(about: Event) -> bool:
    """`opencode run` begins a session in which the model may not ask questions. A fork does not inherit that."""
    rules = objects(about.get("permission"))
    return any(rule.get("permission") == "question" and rule.get("action") == "deny" for rule in rules)


def parse(lines: Iterator[Event]) -> Session:
    about = next(lines, {})
    session = Session(id=string(about.get("id")), folder=string(about.get("folder")))
    if about.get("unread"):
        session.left_out[UNREAD_SPEECH] = about["unread"]
    begun_by_script, undone = _is_scripted(about), False
    for line in lines:
        info, created = mapping(line["info"]), line["created"]
        role = role_of(info.get("role"))
        ref = f"{role}:{created}"  # a fork gives its copies new ids, but keeps their times
        undone = undone or line["id"] == mapping(about.get("revert")).get("messageID")
        if not role or not isinstance(created, int):
            session.left_out[UNREAD_SPEECH] += 1
        elif undone:
            session.withdrawn.add(ref)
            session.left_out["edited away or rewound"] += 1
        elif info.get("summary") is True:  # of a compaction
            session.left_out["not said by the user or the model"] += 1
        else:
            time, parts = maybe_time(created), objects(line["parts"])
            scripted = role == "user" and (begun_by_script or _prompt(parts)[1])
            found = [
                Message(ref, who, text, time, session.folder, created, kind, detail, scripted)
                for who, kind, text, detail in _told(role, parts)
                if text
            ]
            session.messages += found
            if _is_unread(line):
                session.left_out[UNREAD_SPEECH] += 1
            elif not found:
                session.left_out["injected context" if role == "user" else "tools and thinking"] += 1
    return session
