"""Build the wheel, install it with no extras in a new venv, and do a user's first day with it in an empty home.

python3.14 scripts/check_install.py

It uses only the standard library, so that any supported Python can run it. The model is downloaded afresh.
"""

import json
import os
import platform
import shutil
import subprocess
import sys
import tempfile
import time
import venv
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
OLD, NEW = "Standup is at 09:15.", "Standup moved to 10:00."
CAPTURED = "staging database is called heron"
NOT_INHERITED = ("CASHEW_", "ANTHROPIC_", "OPENAI_", "CLAUDE", "XDG_", "PYTHON", "HF_HOME", "HF_HUB_CACHE")


def run(*command: str | Path, **options: Any) -> str:
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    if done.returncode or "Traceback" in done.stderr:
        sys.exit(f"`{' '.join(map(str, command))}` failed:\n{done.stdout}{done.stderr}")
    return str(done.stdout)


def expect(claim: str, holds: object, found: object) -> None:
    if not holds:
        sys.exit(f"FAILED: {claim}. Found: {found}")
    print(f"ok: {claim}")


def install(folder: Path) -> Path:
    """Returns the folder of the installed commands."""
    venv.create(folder / "venv", with_pip=True, symlinks=True)
    programs = folder / "venv" / "bin"
    run(programs / "pip", "wheel", "--no-deps", "--wheel-dir", folder, ROOT)
    run(programs / "pip", "install", "--no-compile", "--only-binary", ":all:", *folder.glob("*.whl"))
    return programs


class User:
    def __init__(self, programs: Path, home: Path) -> None:
        self.programs, self.home = programs, home
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(NOT_INHERITED)}
        self.env |= {"HOME": str(home), "PATH": f"{programs}:/usr/bin:/bin"}

    def cashew(self, *arguments: str) -> str:
        return run(self.programs / "cashew", *arguments, env=self.env, cwd=self.home, input="")

    def json(self, *arguments: str) -> Any:
        return json.loads(self.cashew(*arguments, "--json"))

    def found(self, query: str) -> list[str]:
        return [hit["content"] for hit in self.json("context", "--hints", query)["results"]]

    def hook(self, name: str, **event: str) -> str:
        stdin = json.dumps({"cwd": str(self.home), **event})
        return run(self.programs / "cashew-hook", name, env=self.env, cwd=self.home, input=stdin)


def write_transcript(path: Path) -> None:
    turns = [("user", f"Remember that the {CAPTURED}."), ("assistant", "Noted.")]
    entries = [
        {
            "uuid": f"u{number}",
            "parentUuid": f"u{number - 1}" if number else None,
            "cwd": str(path.parent),
            "type": role,
            "message": {"role": role, "content": text},
        }
        for number, (role, text) in enumerate(turns)
    ]
    path.write_text("".join(json.dumps(entry) + "\n" for entry in entries))


def first_day(user: User) -> None:
    shutil.copytree(ROOT / "examples" / "notes", user.home / "notes")
    user.cashew("ingest", "notes", "--no-llm")
    hits = user.found("Why didn't we use Postgres?")
    expect("a note answers a question", hits and "We chose SQLite" in hits[0], hits)

    user.cashew("memory", "add", OLD)
    user.cashew("memory", "add", NEW)
    hits = user.found("when is standup")
    expect("a correction replaces the old fact", hits[:1] == [NEW] and OLD not in hits, hits)
    stats = user.json("stats")
    expect("the model was downloaded and gave vectors", stats["embedded"] > 2, stats)

    # The hook starts the daemon, and says nothing until that is ready.
    deadline, reply = time.monotonic() + 60, ""
    while NEW not in reply and time.monotonic() < deadline:
        reply = user.hook("prompt", session_id="a", prompt="When is standup?")
        time.sleep(0.2)
    expect("the hook injects the fact", NEW in reply, reply)
    user.cashew("serve", "--status")

    write_transcript(user.home / "session.jsonl")
    transcript = str(user.home / "session.jsonl")
    user.hook("capture", hook_event_name="SessionEnd", session_id="b", transcript_path=transcript)
    deadline, facts = time.monotonic() + 60, ""
    while CAPTURED not in facts and time.monotonic() < deadline:
        time.sleep(0.5)
        facts = user.cashew("memory", "list", "--layer", "fact")
    expect("a fact is captured from a session", CAPTURED in facts, facts)

    report = user.json("sleep")
    expect("sleep goes through the memories", report["nodes_selected"] > 2, report)
    exported = [json.loads(line).get("content") for line in user.cashew("export").splitlines()]
    expect("the export has the fact and its history", OLD in exported and NEW in exported, exported)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        user = User(install(Path(scratch)), Path(scratch, "home"))
        user.home.mkdir()
        try:
            first_day(user)
        finally:
            user.cashew("serve", "--stop")
    print(f"The plain install works on Python {platform.python_version()}.")


if __name__ == "__main__":
    main()
