import json
import os
import subprocess
import sys
import threading
import time
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from cashew import Settings
from cashew.config.load import with_values
from cashew.records import EVERYTHING

ROOT = Path(__file__).parent.parent
SECRET = "sk-ant-api03-" + "Zx81" * 8
FACTS = [
    "The ferry timetable is rebuilt every night at two.",
    "Ingrid looks after the customs paperwork.",
    "Sourdough needs twelve hours in the fridge.",
    "The boiler is serviced each September.",
    "Invoices are paid within thirty days.",
    "My bicycle has a squeaky rear brake.",
    "The choir rehearses in the town hall.",
    "Tomatoes want watering at dawn.",
    "The thesis needs two outside examiners.",
    "Passports are kept in the blue folder.",
]


class Clock:
    def __init__(self):
        self.now = datetime.now(UTC)

    def __call__(self):
        self.now += timedelta(milliseconds=1)
        return self.now

    def advance(self, **delta):
        self.now += timedelta(**delta)


def tuned(**values):
    """Settings from `section__key=value`."""
    return with_values(Settings(), {key.replace("__", "."): value for key, value in values.items()})


def require_hermes():
    if sys.version_info >= (3, 14):
        pytest.skip("Hermes 0.19.0 needs Python 3.13 or earlier")
    assert os.environ.get("CASHEW_TEST_HERMES"), "scripts/test installs Hermes and sets this"


def texts(memories):
    return [memory.content for memory in memories]


def live(brain):
    return sorted(texts(brain.memories(limit=-1)))


def states(brain):
    return {memory.content: memory.state for memory in brain.memories(EVERYTHING, limit=-1)}


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return result


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def jsonl(path, entries):
    return write(path, "".join(json.dumps(entry) + "\n" for entry in entries))


def export(*chats, start="2025-03-01T10:00:00"):
    """A claude.ai export of linear chats, a day apart."""
    first = datetime.fromisoformat(start)
    return [
        {
            "uuid": f"c{c}",
            "chat_messages": [
                {
                    "uuid": f"c{c}m{m}",
                    "sender": "human",
                    "text": text,
                    "created_at": (first + timedelta(days=c, seconds=m)).isoformat(),
                }
                for m, text in enumerate(chat)
            ],
        }
        for c, chat in enumerate(chats)
    ]


def transcript(path, *turns, cwd=None):
    """A Claude Code transcript from (role, text) pairs, or whole entries."""
    entries = [
        turn if isinstance(turn, dict) else {"type": turn[0], "message": {"role": turn[0], "content": turn[1]}}
        for turn in turns
    ]
    chained = (
        {"uuid": f"u{n}", "parentUuid": f"u{n - 1}" if n else None, "cwd": cwd and str(cwd), **entry}
        for n, entry in enumerate(entries)
    )
    return jsonl(path, chained)


def hook(*arguments, env=None, raw=None, **event):
    """Run the hook as Claude Code would. Returns the context that it injects."""
    stdin = json.dumps({"cwd": os.getcwd(), **event}) if raw is None else raw
    done = subprocess.run(
        ["cashew-hook", *arguments],
        input=stdin,
        capture_output=True,
        text=True,
        env={**os.environ, **(env or {})},
        timeout=20,
    )
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout or "{}").get("hookSpecificOutput", {}).get("additionalContext", "")


def repository(folder):
    (folder / ".git").mkdir(parents=True)
    return folder


def git(folder, *arguments):
    author = ["-c", "user.name=n", "-c", "user.email=n@example.com"]
    subprocess.run(["git", *author, "-C", folder, *arguments], check=True, capture_output=True)


def new_repository(folder, remote=None):
    """A real one, with a first commit of its own."""
    folder.mkdir(parents=True)
    git(folder, "init")
    git(folder, "commit", "--allow-empty", "-m", os.urandom(8).hex())
    if remote:
        git(folder, "remote", "add", "origin", remote)
    return folder


def statements(*contents, **fields):
    return json.dumps({"statements": [{"content": content, "passage": 0, **fields} for content in contents]})


class FakeLlm(ThreadingHTTPServer):
    """Speaks Anthropic's and OpenAI's APIs on loopback.

    `answer(body)` gives the text of a reply, or a dict with any of text, status, stop, delay, drip and raw.
    """

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.answer = lambda body: "Hello."
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, address):
        """Clients hang up on purpose in these tests."""

    def settings(self, provider, **more):
        url = self.url if provider == "anthropic" else f"{self.url}/v1"
        account = {f"providers.{provider}.base_url": url, f"providers.{provider}.api_key": f"key-of-{provider}"}
        return {"llm.provider": provider, "llm.model": "tiny", "llm.retries": 0, **account, **more}

    @property
    def seen(self):
        return json.dumps([request["body"] for request in self.requests], ensure_ascii=False)


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(b"<p>Another site</p>")

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append({"path": self.path, "headers": str(self.headers), "body": body})
        reply = self.server.answer(body)
        reply = {"text": reply} if isinstance(reply, str) else reply
        time.sleep(reply.get("delay", 0))
        streaming = body.get("stream") and "text" in reply
        self.send_response(reply.get("status", 200))
        self.send_header("Content-Type", "text/event-stream" if streaming else "application/json")
        self.end_headers()
        if "text" not in reply:
            self.wfile.write(
                json.dumps(reply.get("raw", {"error": {"type": "error", "message": "no luck"}})).encode()
            )
            return
        whole, events = (_anthropic if self.path.endswith("/messages") else _openai)(reply)
        for event in events if streaming else []:
            self.wfile.write(
                (f"event: {event['type']}\n" if "type" in event else "").encode()
                + f"data: {json.dumps(event)}\n\n".encode()
            )
            time.sleep(reply.get("drip", 0))
        self.wfile.write(b"" if streaming else json.dumps(whole).encode())


def _pieces(text):
    return [text[at : at + 8] for at in range(0, len(text), 8)]


def _anthropic(reply):
    stop = {None: "end_turn", "cut": "max_tokens", "refusal": "refusal"}[reply.get("stop")]
    message = {
        "id": "m",
        "type": "message",
        "role": "assistant",
        "model": "tiny",
        "usage": {"input_tokens": 11, "output_tokens": 7},
    }
    events = [
        {"type": "message_start", "message": {**message, "content": []}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        *(
            {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": piece}}
            for piece in _pieces(reply["text"])
        ),
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 7}},
        {"type": "message_stop"},
    ]
    content = [{"type": "thinking", "thinking": "hm", "signature": "s"}, {"type": "text", "text": reply["text"]}]
    return {**message, "content": content, "stop_reason": stop}, events


def _openai(reply):
    stop = {None: "stop", "cut": "length", "refusal": "content_filter"}[reply.get("stop")]
    usage = {"prompt_tokens": 11, "completion_tokens": 7}
    events = [{"choices": [{"delta": {"content": piece}}]} for piece in _pieces(reply["text"])]
    events += [{"choices": [{"delta": {}, "finish_reason": stop}]}, {"choices": [], "usage": usage}]
    return {"choices": [{"message": {"content": reply["text"]}, "finish_reason": stop}], "usage": usage}, events
