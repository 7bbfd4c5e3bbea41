"""Every test gets a temporary HOME, the real MiniLM and the real commands. Only LLMs are stand-ins."""

import gc
import json
import logging
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from contextlib import chdir
from pathlib import Path
from unittest import mock

import pytest
from click.testing import CliRunner
from helpers import Clock, FakeLlm, new_repository, wait_until
from hypothesis import HealthCheck, settings

from cashew import Brain
from cashew.capture import unreadable
from cashew.cli import app
from cashew.daemon import launch
from cashew.embed import onnx

pytest_plugins = ["dashboard_fixtures"]
BIN = Path(sys.executable).parent
MODEL_CACHE = onnx.hub_cache(os.environ)
os.environ.setdefault("PLAYWRIGHT_BROWSERS_PATH", str(Path.home() / ".cache" / "ms-playwright"))
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--fast", action="store_true", help="Leave out the tests that start programs or are slow.")


def pytest_collection_modifyitems(config, items):
    def is_slow(item):
        marks = {mark.name for mark in item.iter_markers()}
        return marks & {"process", "slow"} or {"daemon", "page"} & set(item.fixturenames)

    if config.getoption("--fast"):
        items[:] = [item for item in items if not is_slow(item)]


@pytest.fixture(scope="session", autouse=True)
def _model():
    onnx.cached_files(MODEL_CACHE) or onnx.download(MODEL_CACHE)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    for name in list(os.environ):
        if (
            name.startswith(("CASHEW_", "ANTHROPIC_", "OPENAI_", "CLAUDE", "HERMES_", "XDG_", "NO_COLOR"))
            and "_TEST_" not in name
        ):
            monkeypatch.delenv(name)
    folder, sockets = tmp_path / "home", tempfile.mkdtemp()
    folder.mkdir()
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("TZ", "UTC")
    monkeypatch.setenv("HF_HUB_CACHE", MODEL_CACHE)
    monkeypatch.setenv("CASHEW_SOCKET", f"{sockets}/d.sock")
    # Stand-ins come first on PATH, so that no test can reach the real programs.
    (tmp_path / "bin").mkdir()
    for program in ("claude", "codex", "opencode", "crontab", "systemctl", "launchctl"):
        (tmp_path / "bin" / program).write_text("#!/bin/sh\necho 'no crontab; a stand-in' >&2; exit 1\n")
        (tmp_path / "bin" / program).chmod(0o755)
    monkeypatch.setenv("PATH", os.pathsep.join([str(tmp_path / "bin"), str(BIN), os.environ["PATH"]]))
    monkeypatch.chdir(tmp_path)
    yield folder
    launch.stop(f"{sockets}/d.sock")
    shutil.rmtree(sockets)


def run_in_process(words, stdin, env, cwd):
    """The command line without a new interpreter, which would load the model again."""
    log, threshold = logging.getLogger("cashew"), gc.get_threshold()
    with (
        chdir(cwd or "."),
        mock.patch("sys.argv", ["cashew", *words]),
        mock.patch("os.nice"),
        mock.patch.multiple(log, handlers=[], propagate=True),
        CliRunner().isolation(stdin, env) as (stdout, stderr, _),
    ):
        code = app.run()
        sys.stdout.flush()
        sys.stderr.flush()
        gc.set_threshold(*threshold)
        return subprocess.CompletedProcess(words, code, stdout.getvalue().decode(), stderr.getvalue().decode())


class Cashew:
    """The `cashew` command: a process of its own if the test is marked `process` or has a daemon."""

    def __init__(self, real):
        self.real = real

    def __call__(self, *arguments, stdin="", code=0, env=None, cwd=None):
        words = list(map(str, arguments))
        if self.real or threading.current_thread() is not threading.main_thread():
            done = subprocess.run(
                [BIN / "cashew", *words],
                input=stdin,
                capture_output=True,
                text=True,
                env={**os.environ, **(env or {})},
                cwd=cwd,
                timeout=120,
            )
        else:
            done = run_in_process(words, stdin, env, cwd)
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == code, done.stdout + done.stderr
        return done

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)

    def found(self, query, *arguments, **options):
        return [hit["content"] for hit in self.json("context", "--hints", query, *arguments, **options)["results"]]

    def exported(self, *arguments):
        records = map(json.loads, self("export", *arguments).stdout.splitlines())
        return [record for record in records if record["kind"] == "memory"]


@pytest.fixture
def cashew(request):
    return Cashew(bool(request.node.get_closest_marker("process")) or "daemon" in request.fixturenames)


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def brain(home, clock):
    """The default brain, which the commands use too."""
    with Brain.open(clock=clock) as opened:
        yield opened


@pytest.fixture
def daemon(tmp_path):
    process = subprocess.Popen([BIN / "cashew", "serve"], stderr=subprocess.PIPE, text=True)
    wait_until(lambda: (launch.ping(os.environ["CASHEW_SOCKET"]) or {}).get("ready"))
    yield process
    process.terminate()
    assert "Traceback" not in process.communicate(timeout=20)[1]


@pytest.fixture
def llm():
    with FakeLlm() as server:
        yield server


@pytest.fixture
def configure(home):
    def write(values):
        (home / ".cashew").mkdir(0o700, exist_ok=True)
        (home / ".cashew" / "config.yaml").touch(0o600)
        (home / ".cashew" / "config.yaml").write_text(json.dumps(values))

    return write


@pytest.fixture
def understood(home):
    """Fails a test in which capture met a line that it could not read."""
    yield
    assert not unreadable.listed(os.environ)


@pytest.fixture
def checkout(tmp_path):
    """A real repository."""
    return new_repository(tmp_path / "work" / "shop")
