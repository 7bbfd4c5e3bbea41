"""The real Claude Code, talking to a scripted model.

    claude = RealClaude(tmp_path / "claude")
    run = claude.run("Fix the build", bash("make"), ["Mending it.", write_file(path, text)], "Done.", cwd=folder)
    assert "make: ***" in run.seen

A reply is a text, a tool call, or a list of those; each of the client's requests takes the next one. Every run
executes this file in a new network namespace that has only loopback, where it serves the replies and starts the
client with a cleared environment and a dummy key. Hooks reach the test's daemon through its Unix socket.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import threading
import time
import uuid
from contextlib import contextmanager
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pexpect
import pytest

PATIENCE = 120  # seconds, after which a client counts as hung
PROGRAM = os.environ.get("CASHEW_TEST_CLAUDE") or str(Path(sys.prefix, "claude/node_modules/.bin/claude"))
INHERITED = ("HOME", "PATH", "TZ", "HF_HUB_CACHE", "CASHEW_SOCKET", "CASHEW_HOME")
CLIENT_ENV = {
    "ANTHROPIC_AUTH_TOKEN": "dummy",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "CLAUDE_CODE_MAX_RETRIES": "0",
    "DISABLE_AUTOUPDATER": "1",
    "LANG": "C.UTF-8",
    "SHELL": "/bin/bash",
    "TERM": "xterm-256color",
}
ALLOWED_TOOLS = ("Bash", "Read", "Write", "Edit", "Agent")
UNSCRIPTED = "Nothing more to say."
PLAN_FILE = "{plan file}"  # the client chooses this path, and tells the model


def tool(name, **arguments):
    return {"name": name, "input": arguments}


def bash(command):
    return tool("Bash", command=command)


def read_file(path):
    return tool("Read", file_path=str(path))


def write_file(path, text):
    return tool("Write", file_path=str(path), content=text)


def edit_file(path, old, new):
    """The client refuses to edit a file that the session has not read or written."""
    return tool("Edit", file_path=str(path), old_string=old, new_string=new)


def write_plan(text):
    """With `--permission-mode plan`. A later `tool("ExitPlanMode")` asks the user to approve it."""
    return write_file(PLAN_FILE, text)


def subagent(task, *replies, background=False, kind="general-purpose"):
    """Start a subagent. Its requests are recognised by `task`, and take `replies`; the last is its report."""
    call = tool("Agent", description="A side task", prompt=task, subagent_type=kind, run_in_background=background)
    return {**call, "replies": replies}


def _isolated(*command):
    as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
    return ["unshare", *as_root, "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh", *map(str, command)]


@cache
def why_unavailable():
    """What keeps the real client from running on this machine, or None."""
    if not os.path.exists(PROGRAM):
        return f"Claude Code is not at {PROGRAM}. Install Node and npm, then run scripts/test."
    if not (shutil.which("unshare") and shutil.which("ip")):
        return "Claude Code is only run in a network namespace, which takes Linux with `unshare` and `ip`."
    trial = subprocess.run(_isolated("true"), capture_output=True, text=True)
    if trial.returncode:
        return f"Claude Code is only run in a network namespace, and none can be made here: {trial.stderr.strip()}"
    return None


def require_client():
    """Skip a test where the client cannot run, or fail it where it has to, as in CI."""
    if reason := why_unavailable():
        if os.environ.get("CASHEW_TEST_REQUIRE_CLIENTS"):
            pytest.fail(reason, pytrace=False)
        pytest.skip(reason)


def read_jsonl(path):
    """The finished lines of a file that may still be growing."""
    return [json.loads(line) for line in path.read_bytes().split(b"\n")[:-1]]


def text_of(value):
    """Every string inside a request or a transcript entry, without JSON's escapes."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return "\n".join(filter(None, map(text_of, value)))
    return value if isinstance(value, str) else ""


class Run:
    """One process of the client, and what its model received."""

    def __init__(self, folder, session_id):
        self.folder = folder
        self.session_id = session_id
        self.events = []  # what `claude -p` printed

    @property
    def requests(self):
        """Every request body, in order, including side requests such as the one for a title."""
        return [entry["body"] for entry in read_jsonl(self.folder / "requests.jsonl")]

    def turns(self, task=""):
        """The request bodies of the main conversation, or of the subagent that was given `task`."""
        return [entry["body"] for entry in read_jsonl(self.folder / "requests.jsonl") if entry["task"] == task]

    @property
    def seen(self):
        """All the text that the model received."""
        return text_of(self.requests)

    @property
    def transcript(self):
        (path,) = Path.home().glob(f".claude/projects/*/{self.session_id}.jsonl")
        return path

    @property
    def subagent_transcripts(self):
        return sorted(self.transcript.with_suffix("").glob("subagents/*.jsonl"))


class Conversation:
    """A client in stream-json mode, which takes several prompts and asks for permissions."""

    def __init__(self, run, process):
        self.run = run
        self.process = process

    def say(self, prompt, *decisions):
        """Send a prompt and wait for the end of the turn. Each request for a permission takes the next decision."""
        self._send({"type": "user", "message": {"role": "user", "content": prompt}})
        decisions = list(decisions)
        for line in self.process.stdout:
            event = json.loads(line)
            self.run.events.append(event)
            if event["type"] == "control_request":
                decision = decisions.pop(0)(event["request"]["input"])
                response = {"subtype": "success", "request_id": event["request_id"], "response": decision}
                self._send({"type": "control_response", "response": response})
            if event["type"] == "result":
                assert not decisions, "the client asked for fewer permissions than expected"
                self.run.session_id = event["session_id"]
                return event
        raise AssertionError("the client ended in the middle of a turn")

    def _send(self, message):
        print(json.dumps(message), file=self.process.stdin, flush=True)


def allow(**changes):
    """Allow a tool call or approve a plan. AskUserQuestion takes `answers={question: label}`."""
    return lambda arguments: {"behavior": "allow", "updatedInput": arguments | changes}


def reject(comment):
    return lambda _: {"behavior": "deny", "message": comment}


class RealClaude:
    """Runs sessions in the test's HOME.

    Each way to run takes `cwd`, and optionally `flags` for the client, more `env`, and the tools that are `allowed`
    without asking.
    """

    def __init__(self, folder):
        require_client()
        self.folder = folder
        self.runs = []

    def run(self, prompt, *replies, cwd, flags=(), **options):
        """One `claude -p`."""
        flags = ["-p", "--output-format", "stream-json", "--verbose", *flags]
        run, command, env = self._prepare(replies, flags, **options)
        done = subprocess.run(command, input=prompt, capture_output=True, text=True, cwd=cwd, env=env)
        assert done.returncode == 0, done.stdout + done.stderr
        run.events = [json.loads(line) for line in done.stdout.split("\n") if line]
        run.session_id = run.events[-1]["session_id"]
        return run

    def around(self, command, stdin, env):
        """Another command, which may start the client, beside the scripted model."""
        run, _, env = self._prepare([], (), env)
        isolated = _isolated(sys.executable, __file__, run.folder, *command)
        subprocess.run(isolated, input=stdin, capture_output=True, text=True, env=env, check=True)
        return run

    @contextmanager
    def converse(self, *replies, cwd, flags=(), **options):
        """A `Conversation`, as the SDK and the editor extensions hold one."""
        streams = ["--input-format", "stream-json", "--output-format", "stream-json", "--verbose"]
        flags = ["-p", *streams, "--permission-prompt-tool", "stdio", *flags]
        run, command, env = self._prepare(replies, flags, **options)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(command, text=True, cwd=cwd, env=env, **pipes) as process:
            yield Conversation(run, process)
            process.communicate()
        assert process.returncode == 0

    @contextmanager
    def terminal(self, *replies, cwd, flags=(), **options):
        """A `Terminal`: the client as a person uses it."""
        state = Path.home() / ".claude.json"
        known = json.loads(state.read_text()) if state.exists() else {}
        known.setdefault("projects", {}).setdefault(str(cwd), {})["hasTrustDialogAccepted"] = True
        state.write_text(json.dumps(known | {"hasCompletedOnboarding": True}))
        run, command, env = self._prepare(replies, flags, **options)
        with pexpect.spawn(
            command[0], command[1:], cwd=cwd, env=env, dimensions=(60, 200), encoding="utf-8", timeout=PATIENCE
        ) as screen:
            screen.logfile_read = (run.folder / "screen.log").open("w")
            with screen.logfile_read:
                terminal = Terminal(run, screen)
                terminal.wait_for("❯")
                yield terminal
                terminal.type("/exit")
                screen.expect(pexpect.EOF)

    def _prepare(self, replies, flags, env=None, allowed=ALLOWED_TOOLS):
        run = Run(self.folder / str(len(self.runs)), str(uuid.uuid4()))
        self.runs.append(run)
        (run.folder / "tmp").mkdir(parents=True)
        (run.folder / "replies.json").write_text(json.dumps(replies))
        (run.folder / "requests.jsonl").touch()
        flags = list(flags)
        if "--resume" in flags and "--fork-session" not in flags:
            run.session_id = flags[flags.index("--resume") + 1]
        else:
            flags += ["--session-id", run.session_id]
        if "--permission-mode" not in flags:
            flags += ["--permission-mode", "default"]
        if allowed:
            flags += ["--allowedTools", ",".join(allowed)]
        inherited = {name: os.environ[name] for name in INHERITED if name in os.environ}
        env = inherited | CLIENT_ENV | {"TMPDIR": str(run.folder / "tmp")} | (env or {})
        return run, _isolated(sys.executable, __file__, run.folder, PROGRAM, *flags), env


class Terminal:
    """The terminal interface, through pexpect. All that it drew is in `screen.log` in the run's folder."""

    def __init__(self, run, screen):
        self.run = run
        self.screen = screen

    def wait_for(self, word):
        """The client moves the cursor where it would print a space, so only single words can be matched."""
        self.screen.expect_exact(word)

    def press(self, key):
        time.sleep(0.5)  # a dialog ignores keys as it opens, and keys that come at once count as a paste
        self.screen.send(key)

    def type(self, text):
        self.press(text)
        self.press("\r")


class _Model(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.log = folder / "requests.jsonl"
        self.scripts = {"": json.loads((folder / "replies.json").read_text())}
        self.lock = threading.Lock()

    def answer(self, body):
        """Record a request, and take the blocks of its reply from the script of the agent that asks."""
        with self.lock:
            task = self._task_of(body)
            with self.log.open("a") as log:
                print(json.dumps({"task": task, "body": body}), file=log)
            reply = self.scripts[task].pop(0) if self.scripts.get(task) else UNSCRIPTED
            blocks = reply if isinstance(reply, list) else [reply]
            for call in (block for block in blocks if isinstance(block, dict)):
                if "replies" in call:
                    self.scripts[call["input"]["prompt"]] = call["replies"]
                if call["input"].get("file_path") == PLAN_FILE:
                    call["input"]["file_path"] = re.search(r"/\S+/plans/[\w-]+\.md", text_of(body["messages"]))[0]
            return blocks

    def _task_of(self, body):
        """A subagent's task, "" for the main conversation, or None for a side request, which offers no tools."""
        if not body.get("tools"):
            return None
        opening = next(message["content"] for message in body["messages"] if message["role"] == "user")
        texts = [opening] if isinstance(opening, str) else [block.get("text", "") for block in opening]
        return next((text.strip() for text in texts if text.strip() and text.strip() in self.scripts), "")

    def handle_error(self, request, address):
        if not isinstance(sys.exception(), ConnectionError):  # the client drops side requests when it exits
            super().handle_error(request, address)


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path.partition("?")[0] != "/v1/messages" or not body.get("stream"):
            self.send_error(404)
            return
        blocks = self.server.answer(body)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for kind, fields in _stream(body["model"], blocks):
            self.wfile.write(f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n".encode())


def _stream(model, blocks):
    usage = {"input_tokens": 100, "output_tokens": 10}
    message = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant", "model": model}
    yield "message_start", {"message": {**message, "content": [], "usage": usage}}
    for index, block in enumerate(blocks):
        if isinstance(block, str):
            start, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": block}
        else:
            start = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": block["name"], "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        yield "content_block_start", {"index": index, "content_block": start}
        yield "content_block_delta", {"index": index, "delta": delta}
        yield "content_block_stop", {"index": index}
    reason = "tool_use" if any(isinstance(block, dict) for block in blocks) else "end_turn"
    yield "message_delta", {"delta": {"stop_reason": reason}, "usage": usage}
    yield "message_stop", {}


def _serve_and_run(folder, *command):
    model = _Model(Path(folder))
    threading.Thread(target=model.serve_forever, daemon=True).start()
    env = os.environ | {"ANTHROPIC_BASE_URL": f"http://127.0.0.1:{model.server_port}"}
    return subprocess.run(command, env=env, timeout=PATIENCE).returncode


if __name__ == "__main__":
    sys.exit(_serve_and_run(*sys.argv[1:]))
