"""Claude Code transcripts with tool calls, written a turn at a time."""

import json
import uuid
from datetime import UTC, datetime, timedelta

from helpers import hook


def failing(command, output):
    return "Bash", {"command": command}, {"content": f"Exit code 1\n{output}", "is_error": True}, {}


def passing(command, output="ok"):
    return "Bash", {"command": command}, {"content": output}, {}


def editing(path, text="FILE-BODY"):
    return "Write", {"file_path": str(path), "content": text}, {"content": "File created"}, {}


def delegating(report):
    return "Agent", {"prompt": "Look around"}, {"content": [{"type": "text", "text": report}]}, {}


def dialog(name, **outcome):
    return name, {}, {"content": "The user has answered."}, {"toolUseResult": outcome}


def refusing(comment):
    result = {"content": f"The user doesn't want to proceed. the user said:\n{comment}", "is_error": True}
    return "Bash", {"command": "true"}, result, {"userFeedback": comment}


class Log:
    def __init__(self, folder, *, days_ago=0, branch="main"):
        self.id, self.folder, self.branch, self.last = str(uuid.uuid4()), folder, branch, None
        self.time = datetime.now(UTC) - timedelta(days=days_ago, minutes=1)
        self.path = folder.parent / "logs" / f"{self.id}.jsonl"
        self.path.parent.mkdir(exist_ok=True)
        self.path.touch()

    def add(self, role, content, **more):
        self.time += timedelta(milliseconds=10)
        entry = {
            "type": role, "uuid": str(uuid.uuid4()), "parentUuid": self.last, "sessionId": self.id,
            "cwd": str(self.folder), "gitBranch": self.branch, "timestamp": self.time.isoformat(),
            "message": {"role": role, "content": content}, **more,
        }  # fmt: skip
        with self.path.open("a") as file:
            file.write(json.dumps(entry) + "\n")
        self.last = entry["uuid"]
        return self.last

    def turn(self, prompt, *steps, **more):
        """A step is something that the assistant says, or a tool call with its result."""
        self.add("user", prompt, **more)
        for step in steps:
            if isinstance(step, str):
                self.add("assistant", [{"type": "text", "text": step}])
                continue
            name, given, result, extra = step
            call = str(uuid.uuid4())
            self.add("assistant", [{"type": "tool_use", "id": call, "name": name, "input": given}])
            self.add("user", [{"type": "tool_result", "tool_use_id": call, **result}], **extra)
        return self

    def shown(self, text):
        self.add("attachment", None, attachment={"type": "hook_additional_context", "content": [text]})

    def hook(self, verb, **event):
        return hook(verb, session_id=self.id, transcript_path=str(self.path), cwd=str(self.folder), **event)

    def stop(self, cashew, event="Stop", **more):
        self.hook("capture", hook_event_name=event, **more)
        cashew("capture")
        return self

    def into(self, brain):
        brain.capture(self.path, str(self.folder))
        return self


CORRECTION = "you forgot the changelog again"
LESSON = "Update CHANGELOG.md with each change."


def cite(prompt, words, quote=None):
    """Evidence for the pass: each line of its prompt that has these words."""
    rows = [
        json.loads(line) for line in prompt.partition("SESSIONS, oldest")[2].split("\n") if line.startswith("{")
    ]
    return [
        {"id": row["id"], "quote": words if quote is None else quote}
        for row in rows
        if words in json.dumps(row) and "id" in row
    ]


def answer(cashew, make):
    """Be the model for the next batch. `make(prompt)` gives the edits."""
    edits = {"lessons": [], **make(cashew.json("lessons", "learn", "--prepare-only")["prompt"])}
    return cashew.json("lessons", "learn", "--ingest", "-", stdin=json.dumps(edits))


def teach(cashew, **more):
    return answer(
        cashew,
        lambda prompt: {"lessons": [{"op": "add", "text": LESSON, "evidence": cite(prompt, CORRECTION), **more}]},
    )
