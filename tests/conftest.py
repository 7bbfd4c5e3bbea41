"""Every test gets a temporary HOME, the real MiniLM and the real commands. Only LLMs are stand-ins."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from helpers import Clock, FakeLlm, wait_until
from hypothesis import HealthCheck, settings

from cashew import Brain
from cashew.capture import unreadable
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
    for program in ("claude", "crontab", "systemctl", "launchctl"):
        (tmp_path / "bin" / program).write_text("#!/bin/sh\necho 'no crontab; a stand-in' >&2; exit 1\n")
        (tmp_path / "bin" / program).chmod(0o755)
    monkeypatch.setenv("PATH", os.pathsep.join([str(tmp_path / "bin"), str(BIN), os.environ["PATH"]]))
    monkeypatch.chdir(tmp_path)
    yield folder
    launch.stop(f"{sockets}/d.sock")
    shutil.rmtree(sockets)


class Cashew:
    def __call__(self, *arguments, stdin="", code=0, env=None, cwd=None):
        done = subprocess.run(
            [BIN / "cashew", *map(str, arguments)],
            input=stdin,
            capture_output=True,
            text=True,
            env={**os.environ, **(env or {})},
            cwd=cwd,
            timeout=120,
        )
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
def cashew():
    return Cashew()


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
