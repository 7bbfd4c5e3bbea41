"""The real Codex CLI, talking to a scripted model. It is isolated as `real_claude.py` describes."""

import json
import os
import subprocess
import sys
import threading
import uuid
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pexpect
import pytest
from real_claude import INHERITED, PATIENCE, UNSCRIPTED, Terminal, _isolated, read_jsonl, require_client, text_of

PROGRAM = Path(sys.prefix, "claude/node_modules/.bin/codex")
PORT = 8080  # nothing else listens in a new namespace
SETTINGS = (
    'model="scripted"',
    'model_provider="scripted"',
    f'model_providers.scripted={{name="scripted",base_url="http://127.0.0.1:{PORT}/v1",wire_api="responses"}}',
    "mcp_optional_startup_grace_ms=30000",  # or the first request may go out before our tools are listed
    "analytics.enabled=false",
    "check_for_update_on_startup=false",
)


def shell(command):
    return {"type": "function_call", "name": "exec_command", "arguments": json.dumps({"cmd": command})}


def pasted(text):
    """On a busy machine Codex gets typed keys all at once, and takes the Enter after them for a line break."""
    return f"\x1b[200~{text}\x1b[201~"


def require_codex():
    require_client()
    if not PROGRAM.exists():
        stop = pytest.fail if os.environ.get("CASHEW_TEST_REQUIRE_CLIENTS") else pytest.skip
        stop(f"Codex is not at {PROGRAM}. Install Node and npm, then run scripts/test.")


def _prepare(folder, replies, *arguments):
    (folder / "tmp").mkdir(parents=True)
    (folder / "replies.json").write_text(json.dumps(replies))
    env = {name: os.environ[name] for name in INHERITED if name in os.environ}
    env |= {"LANG": "C.UTF-8", "SHELL": "/bin/bash", "TERM": "xterm-256color", "TMPDIR": str(folder / "tmp")}
    options = [*(f"--config={setting}" for setting in SETTINGS), "--sandbox=workspace-write"]
    return _isolated(sys.executable, __file__, folder, PROGRAM, *arguments, *options), env


def run_codex(folder, prompt, *replies, cwd):
    """One `codex exec`, with its records in `folder`. Returns all the text that the model received."""
    command, env = _prepare(folder, replies, "exec", "--skip-git-repo-check")
    done = subprocess.run(command, input=prompt, capture_output=True, text=True, cwd=cwd, env=env)
    assert done.returncode == 0, done.stdout + done.stderr
    return text_of(read_jsonl(folder / "requests.jsonl"))


@contextmanager
def codex_terminal(folder, *replies, cwd):
    """A `Terminal`: the client as a person uses it, but without the server that would outlive it."""
    (program, *arguments), env = _prepare(folder, replies, "--no-daemon")
    with (
        pexpect.spawn(
            program, arguments, cwd=cwd, env=env, dimensions=(60, 200), encoding="utf-8", timeout=PATIENCE
        ) as screen,
        (folder / "screen.log").open("w") as screen.logfile_read,
    ):
        terminal = Terminal(None, screen)
        yield terminal
        terminal.type(pasted("/quit"))
        screen.expect(pexpect.EOF)


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with self.server.log.open("a") as log:
            print(json.dumps(body), file=log)
        scripted = self.server.replies and body.get("tools")  # a side request, as for a title, offers none
        reply, id_ = self.server.replies.pop(0) if scripted else UNSCRIPTED, uuid.uuid4().hex
        if isinstance(reply, str):
            content = [{"type": "output_text", "text": reply}]
            item = {"type": "message", "role": "assistant", "id": f"msg_{id_}", "content": content}
        else:
            item = {**reply, "call_id": f"call_{id_}"}
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in (
            {"type": "response.created", "response": {"id": id_}},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {"id": id_}},
        ):
            self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())


def _serve_and_run(folder, *command):
    model = ThreadingHTTPServer(("127.0.0.1", PORT), _Handler)
    model.log, model.replies = Path(folder, "requests.jsonl"), json.loads(Path(folder, "replies.json").read_text())
    threading.Thread(target=model.serve_forever, daemon=True).start()
    return subprocess.run(command, timeout=PATIENCE).returncode


if __name__ == "__main__":
    sys.exit(_serve_and_run(*sys.argv[1:]))
