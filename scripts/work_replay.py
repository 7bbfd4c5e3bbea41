"""Playing one project's recorded sessions, with their tool calls, through the hooks that `cashew install` sets."""

import json
import os
import re
import shlex
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import chdir
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import corpora
import harness
from corpora import Record
from harness import Timing

from cashew.text.wrappers import enclosed

SETTINGS = {"claude-code": ".claude/settings.json", "codex": ".codex/hooks.json"}


@dataclass
class Recorded:
    """One session as it was published."""

    path: Path
    entries: list[Record]

    @property
    def client(self) -> str:
        return "codex" if self.path.name.startswith("rollout-") else "claude-code"

    @property
    def id(self) -> str:
        return self.path.stem[-36:]

    @property
    def times(self) -> list[datetime]:
        return [datetime.fromisoformat(entry["timestamp"]) for entry in self.entries if entry.get("timestamp")]


def recorded_sessions(folder: Path) -> list[Recorded]:
    """In the order in which they began."""
    sessions = [
        Recorded(path, [json.loads(line) for line in path.read_bytes().splitlines()])
        for path in folder.glob("*.jsonl")
    ]
    return sorted((session for session in sessions if session.times), key=lambda session: min(session.times))


def _folder_of(entry: Record) -> str:
    return str(entry.get("cwd") or entry.get("payload", {}).get("cwd") or "")


def _as_typed(logged: str) -> str:
    """The hook gets a slash command as it was typed, and nothing for a local command or a line of `!` shell."""
    if name := enclosed(logged, "command-name"):
        return f"{name} {enclosed(logged, 'command-args') or ''}".strip()
    return "" if logged.startswith(("<bash-", "<local-command-")) else logged


def _claude_events(entry: Record, calls: dict[str, Record]) -> Iterator[Record]:
    if entry.get("subtype") == "compact_boundary":
        yield {"hook_event_name": "SessionStart", "source": "compact"}
    if (prompt := _as_typed(corpora.prompt_of(entry) or "")) and not entry.get("isCompactSummary"):
        yield {"hook_event_name": "UserPromptSubmit", "prompt": prompt}
    content = (entry.get("message") or {}).get("content")
    for block in content if isinstance(content, list) else []:
        if block.get("type") == "tool_use":
            calls[block["id"]] = {"tool_name": block["name"], "tool_input": block.get("input", {})}
            yield {"hook_event_name": "PreToolUse", **calls[block["id"]]}
        elif (
            block.get("tool_use_id") in calls and not block.get("is_error") and block.get("content") != "[removed]"
        ):
            response = {"stdout": str(block.get("content"))}
            yield {"hook_event_name": "PostToolUse", "tool_response": response, **calls[block["tool_use_id"]]}
        elif (
            block.get("is_error")
            and block.get("tool_use_id") in calls
            and str(block["content"]).startswith("Exit code")
        ):
            yield {
                "hook_event_name": "PostToolUseFailure",
                "error": block["content"],
                **calls[block["tool_use_id"]],
            }


def _codex_events(entry: Record) -> Iterator[Record]:
    payload = entry.get("payload", {})
    if payload.get("type") == "user_message":
        yield {"hook_event_name": "UserPromptSubmit", "prompt": payload["message"]}
    elif payload.get("name") == "exec_command":
        command = json.loads(payload["arguments"]).get("cmd", "")
        yield {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": command}}


class Player:
    """One project in a scratch home. `given` collects all that the hooks put before the model."""

    def __init__(self, sessions: list[Recorded], programs: Path, repository: Path) -> None:
        self.programs, self.repository = programs, repository
        self.given: list[Record] = []
        self.lessons = ""  # as JSON, once all is played
        self.timings: dict[str, Timing] = {}
        self._shift: timedelta = datetime.now(UTC) - max(max(session.times) for session in sessions)
        folders = Counter(_folder_of(entry) for session in sessions for entry in session.entries)
        self._root = next(folder for folder, _ in folders.most_common() if folder)
        for folder in sorted(folder for folder in folders if folder.startswith(self._root)):
            place = Path(folder.replace(self._root, str(repository)))
            if place.is_relative_to(repository):
                place.mkdir(parents=True, exist_ok=True)
            elif not place.exists():
                subprocess.run(["git", "worktree", "add", "-q", "--detach", place], cwd=repository, check=True)
        client = sessions[0].client
        self.cashew("install", client)
        self._hooks: Record = json.loads((Path.home() / SETTINGS[client]).read_text("utf-8"))["hooks"]

    def cashew(self, *arguments: str | Path, stdin: str = "") -> str:
        command = [self.programs / "cashew", *arguments]
        return subprocess.run(command, input=stdin, stdout=subprocess.PIPE, text=True, check=True).stdout

    def _moved(self, entry: Record) -> Record:
        """The entry as if it had been written in the scratch repository, so that the last session ends now."""
        copy: Record = json.loads(json.dumps(entry).replace(self._root, str(self.repository)))
        if copy.get("timestamp"):
            copy["timestamp"] = (datetime.fromisoformat(copy["timestamp"]) + self._shift).isoformat()
        return copy

    def _transcript(self, session: Recorded) -> Path:
        slug = re.sub(r"\W", "-", str(self.repository))
        folder = ".codex/sessions/2026/01/01" if session.client == "codex" else f".claude/projects/{slug}"
        return Path.home() / folder / session.path.name

    def _fire(self, session: Recorded, place: int, folder: str, event: Record) -> None:
        name = event["hook_event_name"]
        common = {"session_id": session.id, "transcript_path": str(self._transcript(session)), "cwd": folder}
        for group in self._hooks.get(name, []):
            if not re.fullmatch(group.get("matcher", ".*"), event.get("tool_name", "")):
                continue
            timing = self.timings.setdefault(name, Timing())
            output = timing.run(shlex.split(group["hooks"][0]["command"]), json.dumps(common | event)).output
            reply = json.loads(output.strip() or "{}").get("hookSpecificOutput", {})
            if text := reply.get("additionalContext") or reply.get("permissionDecisionReason"):
                about = event.get("prompt") or event.get("tool_input")
                row = {"session": session.id, "place": place, "moment": name, "about": about, "text": text}
                output = event.get("error") or event.get("tool_response", {}).get("stdout")
                self.given.append(row | {"error": output})

    def play(self, session: Recorded) -> None:
        """The transcript grows a line at a time, so that a hook sees only what has been said so far."""
        path, folder = self._transcript(session), str(self.repository)
        path.parent.mkdir(parents=True, exist_ok=True)
        self._fire(session, -1, folder, {"hook_event_name": "SessionStart", "source": "startup"})
        calls: dict[str, Record] = {}
        with path.open("w", encoding="utf-8", buffering=1) as file:
            for place, entry in enumerate(map(self._moved, session.entries)):
                folder = _folder_of(entry) or folder
                for event in _codex_events(entry) if session.client == "codex" else _claude_events(entry, calls):
                    self._fire(session, place, folder, event)
                file.write(json.dumps(entry) + "\n")

    def end(self, session: Recorded) -> None:
        event = {"hook_event_name": "SessionEnd", "reason": "other"}
        self._fire(session, len(session.entries), str(self.repository), event)
        queue = Path.home() / ".cashew" / "queue"
        deadline = time.monotonic() + 120
        while any(queue.glob("*.json")):
            if time.monotonic() > deadline:
                raise SystemExit(f"Session {session.id} was not captured. See {queue}.")
            time.sleep(0.02)


def play_project(folder: Path, programs: Path, after_capture: Callable[[Player, int], None]) -> Player:
    """A session is captured only once it has ended, so one that ran beside it learns nothing from it.

    `after_capture` is called with the number of sessions that have been captured so far.
    """
    sessions = recorded_sessions(folder)
    with corpora.scratch() as home:
        harness.use_home(home)
        os.environ.update(CASHEW_LLM_PROVIDER="none")
        repository = harness.make_repository(home / "work" / folder.name)
        with chdir(repository):
            player = Player(sessions, programs, repository)
            running: list[Recorded] = []
            captured = 0
            with harness.daemon([programs / "cashew", "serve"]):
                for number, session in enumerate(sessions, 1):
                    print(f"{folder.name}: session {number} of {len(sessions)}", file=sys.stderr)
                    for ended in [other for other in running if max(other.times) <= min(session.times)]:
                        running.remove(ended)
                        player.end(ended)
                        captured += 1
                        after_capture(player, captured)
                    player.play(session)
                    running.append(session)
        listed = subprocess.run([programs / "cashew", "lessons", "--json"], capture_output=True, text=True)
        player.lessons = listed.stdout  # empty for a release that has none
        log = home / ".cashew" / "logs" / "hook.log"
        if log.exists():
            print(log.read_text("utf-8"), file=sys.stderr)
    return player
