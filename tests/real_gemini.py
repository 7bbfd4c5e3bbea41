"""The real Gemini CLI, talking to a scripted model in a loopback-only namespace, as in `real_claude`."""

import json
import os
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from real_claude import INHERITED, PATIENCE, _isolated, read_jsonl, require_client, text_of

PROGRAM = Path(sys.prefix, "claude/node_modules/.bin/gemini")
SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "privacy": {"usageStatisticsEnabled": False},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
}


class RealGemini:
    """Runs sessions in the test's HOME, in one trusted folder. Make it before installing the hooks."""

    def __init__(self, scratch, folder):
        require_client()
        if not PROGRAM.exists():
            give_up = pytest.fail if os.environ.get("CASHEW_TEST_REQUIRE_CLIENTS") else pytest.skip
            give_up(f"Gemini CLI is not at {PROGRAM}. Run scripts/test.")
        self.scratch, self.folder, home = scratch, folder, Path.home() / ".gemini"
        home.mkdir()
        (home / "settings.json").write_text(json.dumps(SETTINGS))
        (home / "trustedFolders.json").write_text(json.dumps({str(folder): "TRUST_FOLDER"}))

    def run(self, prompt, *replies, flags=()):
        """One `gemini -p`. A reply is a text or a function call. Returns all the text that the model received."""
        run = Path(tempfile.mkdtemp(dir=self.scratch))
        (run / "replies.json").write_text(json.dumps(replies))
        env = {name: os.environ[name] for name in INHERITED if name in os.environ}
        env |= {"GEMINI_API_KEY": "dummy", "GEMINI_CLI_NO_RELAUNCH": "1", "TMPDIR": str(run)}
        command = _isolated(
            sys.executable, __file__, run, PROGRAM, "-m", "scripted", "--yolo", *flags, "-p", prompt
        )
        done = subprocess.run(command, input="", capture_output=True, text=True, cwd=self.folder, env=env)
        assert done.returncode == 0, done.stdout + done.stderr
        return text_of(read_jsonl(run / "requests.jsonl"))


def _serve_and_run(folder, *command):
    replies = json.loads(Path(folder, "replies.json").read_text())

    class Model(BaseHTTPRequestHandler):
        def log_message(self, *arguments):
            pass

        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if ":streamGenerateContent" not in self.path:
                self.send_error(404)
                return
            with Path(folder, "requests.jsonl").open("a") as log:
                print(json.dumps(body), file=log)
            reply = replies.pop(0)
            part = {"text": reply} if isinstance(reply, str) else {"functionCall": reply}
            candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            self.wfile.write(f"data: {json.dumps({'candidates': [candidate]})}\n\n".encode())

    model = HTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=model.serve_forever, daemon=True).start()
    env = os.environ | {"GOOGLE_GEMINI_BASE_URL": f"http://127.0.0.1:{model.server_port}"}
    return subprocess.run(command, env=env, timeout=PATIENCE).returncode


if __name__ == "__main__":
    sys.exit(_serve_and_run(*sys.argv[1:]))
