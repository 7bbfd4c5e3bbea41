"""Running and timing whole commands in a scratch home."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from cashew.daemon import launch
from cashew.embed.onnx import hub_cache

BIN = Path(sys.executable).parent
CASHEW, HOOK = str(BIN / "cashew"), str(BIN / "cashew-hook")


def use_home(folder: Path) -> None:
    """From here on, neither we nor our children see the user's settings, brain or daemon."""
    cache = hub_cache(os.environ)
    prefixes = ("CASHEW_", "ANTHROPIC_", "OPENAI_", "CLAUDE", "HERMES_", "GIT_", "XDG_")
    for name in [name for name in os.environ if name.startswith(prefixes)]:
        del os.environ[name]
    os.environ.update(HOME=str(folder), HF_HUB_CACHE=cache, CASHEW_SOCKET=str(folder / "d.sock"))


def make_repository(folder: Path) -> Path:
    """A git repository with one commit, which is enough to be a project."""
    author = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.invalid"]
    subprocess.run(["git", "init", "-q", "-b", "main", folder], check=True)
    subprocess.run(["git", *author, "commit", "-q", "--allow-empty", "-m", folder.name], cwd=folder, check=True)
    return folder


@dataclass
class Timing:
    seconds: list[float] = field(default_factory=list)
    peak_mb: float = 0.0
    output: str = ""

    def run(self, command: Sequence[str | Path], stdin: str = "", **env: str) -> "Timing":
        started = time.perf_counter()
        pipe = subprocess.PIPE
        with subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT, text=True, env={**os.environ, **env}
        ) as process:
            assert process.stdin and process.stdout
            process.stdin.write(stdin)
            process.stdin.close()
            self.output = process.stdout.read()
        self.seconds.append(time.perf_counter() - started)
        if process.returncode:
            raise SystemExit(f"{command} failed:\n{self.output}")
        return self

    def run_measuring_memory(self, command: Sequence[str | Path], **env: str) -> "Timing":
        # Through a small parent, because a child's peak starts from the size of the process that forked it.
        parent = (
            "import resource, subprocess, sys; code = subprocess.call(sys.argv[1:]); "
            "print(resource.getrusage(-1).ru_maxrss); sys.exit(code)"
        )
        self.run([sys.executable, "-S", "-c", parent, *command], **env)
        self.output, _, peak = self.output.strip().rpartition("\n")
        self.peak_mb = int(peak) / (1e6 if sys.platform == "darwin" else 1e3)
        return self

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)

    @property
    def p95(self) -> float:
        return sorted(self.seconds)[round(0.95 * (len(self.seconds) - 1))]

    def __str__(self) -> str:
        return f"{1000 * self.median:,.0f} ms (p95 {1000 * self.p95:,.0f})"


@contextmanager
def daemon(command: Sequence[str | Path] = (CASHEW, "serve"), **env: str) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen(
        command, env={**os.environ, **env}, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        try:
            while not (status := launch.ping(os.environ["CASHEW_SOCKET"])) or status.get("ready") is False:
                if process.poll() is not None:
                    raise SystemExit(f"{command} exited with {process.returncode}")
                time.sleep(0.05)
            yield process
        finally:
            process.terminate()


def resident_mb(pid: int) -> float:
    return int(subprocess.run(["ps", "-o", "rss=", "-p", str(pid)], capture_output=True, check=True).stdout) / 1e3
