import json
import os
import random
import socket
import subprocess
import threading
from contextlib import contextmanager

import pytest
from helpers import FACTS, hook, wait_until, write

from cashew import Brain, paths
from cashew.config import Caller
from cashew.daemon import client, launch, operations
from cashew.daemon.server import Server


def path():
    return os.environ["CASHEW_SOCKET"]


def raw(data):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(20)
        connection.connect(path())
        try:
            connection.sendall(data)
            connection.shutdown(socket.SHUT_WR)
        except BrokenPipeError:
            pass
        return json.loads(connection.makefile().readline())


def served(op, **arguments):
    reply = client.send(path(), client.request(op, **arguments), 20)
    assert reply["ok"], reply
    return reply["result"]


@contextmanager
def impostor(reply):
    """Listens at the socket until told to stop. With no reply it accepts and never answers."""
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(path())
    listener.listen()

    def answer():
        while True:
            with listener.accept()[0] as connection:
                request = json.loads(connection.makefile().readline())
                connection.sendall(json.dumps(reply).encode() + b"\n")
            if request["op"] == "stop":
                return listener.close()

    if reply:
        threading.Thread(target=answer, daemon=True).start()
    with listener:
        yield


def test_status_stop_and_permissions(cashew, daemon):
    assert cashew.json("serve", "--status")["pid"] == daemon.pid
    assert os.stat(path()).st_mode & 0o777 == 0o600
    assert "already running" in cashew("serve", code=1).stderr
    cashew("serve", "--stop")
    assert daemon.wait(10) == 0 and not os.path.exists(path())
    cashew("serve", "--status", code=1)


def test_results_equal_those_without_it(cashew, brain, daemon, configure):
    configure({"recall": {"use_weight": 0, "floor": 0}})
    brain.extract("\n".join(FACTS))
    for flags in (
        ["memory", "search", "boiler", "--json"],
        ["context", "--hints", "choir hall", "--explain"],
        ["context", "--hints", "choir", "hall", "--top-k", "2", "--exclude-tags", "a, b"],
    ):
        assert cashew(*flags).stdout == cashew(*flags, env={"CASHEW_NO_DAEMON": "1"}).stdout
    assert cashew.json("serve", "--status")["brains"] == 1


def test_it_sees_other_writes_and_a_replaced_file_at_once(brain, daemon, home):
    def found():
        return [hit["content"] for hit in served("search", query="when is the boiler serviced")["results"]]

    assert found() == []
    stored = brain.remember(FACTS[3])
    assert found() == [FACTS[3]]
    brain.forget(stored.id)
    assert found() == []
    brain.close()
    for file in (home / ".cashew").glob("graph.db*"):
        file.unlink()
    with Brain.open() as fresh:
        fresh.remember("The boiler is serviced in May.")
    assert found() == ["The boiler is serviced in May."]


def test_the_callers_folder_and_settings_apply(cashew, daemon, tmp_path):
    with Brain.open(tmp_path / "elsewhere" / "mine.db") as brain:
        brain.extract("\n".join(FACTS))
    options = {"cwd": tmp_path / "elsewhere", "env": {"CASHEW_DB": "mine.db", "CASHEW_TOP_K": "2"}}
    assert len(cashew.found("boiler", "--min-relevance", "0", **options)) == 2
    config = write(tmp_path / "c.yaml", "recal: {top_k: 1}")
    assert "Did you mean recall.top_k" in cashew("context", "--config", config, **options).stderr


def test_slow_clients_garbage_and_a_locked_brain_hold_nothing_up(brain, daemon):
    brain.remember(FACTS[3])
    idle = [socket.socket(socket.AF_UNIX) for _ in range(20)]
    for connection in idle:
        connection.connect(path())
        connection.send(b'{"op": ')
    assert "larger than" in raw(b"x" * 9_000_000)["error"]
    choose = random.Random(0)
    junk = [None, 1, -1, 1e99, "", "\ud800", [], [1], {}, {"a": 1}, True]
    fields = [
        "hints",
        "query",
        "prompt",
        "top_k",
        "tags",
        "as_of",
        "skip",
        "folder",
        "texts",
        "caller",
        "utc_offset",
        "project",
        "limit",
        "token_budget",
    ]
    for _ in range(300):
        request = client.request(
            choose.choice(["context", "search", "prompt", "brief", "embed_batch", "nonsense"]),
            hints="a",
            query="a",
            prompt="tax",
        )
        request |= {choose.choice(fields): choose.choice(junk) for _ in range(2)}
        assert "ok" in raw(json.dumps(request).encode())
    assert not any(raw(data)["ok"] for data in (b"", b"[]", b"\xff\xfe", b"[" * 100_000, b'{"op": 1}'))
    given = len(brain.store.activity.deliveries())
    with brain.store.writing():
        assert FACTS[3] in served("prompt", prompt="when is the boiler serviced")["text"]
    wait_until(lambda: len(brain.store.activity.deliveries()) > given)
    for connection in idle:
        connection.close()


def test_a_request_whose_caller_has_gone_is_dropped(brain, monkeypatch):
    brain.remember(FACTS[3])
    asked = []
    monkeypatch.setitem(operations.READS, "prompt", lambda *_: asked.append(1) or operations.Outcome("answer"))
    server = Server(path(), Caller(), warm=False, on_demand=False)
    for gone in (True, False):
        ours, theirs = socket.socketpair()
        with ours:
            ours.sendall(json.dumps(client.request("prompt", prompt="boiler")).encode() + b"\n")
            if gone:
                ours.close()
            server._serve(theirs)
        assert len(asked) == (0 if gone else 1)


def daemons():
    listing = subprocess.run(["ps", "-eww", "-o", "args"], capture_output=True, text=True).stdout
    return [line for line in listing.split("\n") if path() in line]


@pytest.mark.slow
def test_twelve_hooks_start_one_daemon_that_exits_when_idle(brain, configure):
    configure({"daemon": {"idle_minutes": 0.1}})
    with impostor(None):
        pass  # leaves a stale socket
    hooks = [threading.Thread(target=hook, args=("prompt",), kwargs={"prompt": "boiler"}) for _ in range(12)]
    for step in (threading.Thread.start, threading.Thread.join):
        for thread in hooks:
            step(thread)
    wait_until(lambda: launch.ping(path()) and len(daemons()) == 1)
    wait_until(lambda: not daemons())
    assert not os.path.exists(path())


def test_another_version_is_replaced(brain, cashew):
    brain.remember(FACTS[3])
    with impostor({"ok": True, "result": {"text": "old"}, "version": "0.0.1"}):
        assert cashew.found("boiler") == [FACTS[3]]
        assert FACTS[3] in wait_until(lambda: hook("prompt", prompt="when is the boiler serviced"))


def test_a_daemon_that_never_answers_stops_neither_hook_nor_command(brain, cashew, home):
    brain.remember(FACTS[3])
    with impostor(None):
        assert hook("prompt", prompt="when is the boiler serviced") == ""
        assert cashew.found("boiler") == [FACTS[3]]
    assert "prompt: " in (home / ".cashew" / "logs" / "hook.log").read_text()


@pytest.mark.parametrize("name", ["s.sock", "long" * 40])
def test_the_socket_flag_and_long_paths(cashew, tmp_path, name):
    with subprocess.Popen(
        ["cashew", "serve", "--socket", tmp_path / name, "--no-warm"], stderr=subprocess.DEVNULL
    ) as process:
        wait_until(lambda: launch.ping(paths.socket_path({"CASHEW_SOCKET": str(tmp_path / name)})))
        cashew("serve", "--stop", env={"CASHEW_SOCKET": str(tmp_path / name)})
    assert process.returncode == 0


def test_where_the_socket_goes(cashew, tmp_path):
    assert paths.socket_path({"HOME": "/h", "XDG_RUNTIME_DIR": "/tmp"}) == "/tmp/cashew/daemon.sock"
    assert paths.socket_path({"HOME": "/h"}) == "/h/.cashew/daemon.sock"
    precious = write(tmp_path / "f", "mine")
    assert "not a socket" in cashew("serve", "--socket", precious, code=1).stderr and precious.read_text() == "mine"
