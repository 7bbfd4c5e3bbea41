"""The docs, the package and the short stress run."""

import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
import tomllib
import zipfile

import pytest
from helpers import ROOT, write

README = (ROOT / "README.md").read_text()


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_generated_references_have_not_drifted():
    run(sys.executable, ROOT / "scripts" / "make_reference.py", "--check")


def test_links_in_the_docs_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), (page, target)


def test_the_readmes_cashew_commands_run(cashew, home):
    write(home / "notes" / "a.md", "The gate is green.")
    commands = [shlex.split(line, comments=True)[1:] for line in README.split("\n") if line.startswith("cashew ")]
    assert len(commands) > 4
    for arguments in commands:
        cashew(*arguments, *["--help"] * (arguments[0] in ("dashboard", "chat", "setup")))  # those would wait


@pytest.mark.slow
def test_the_demo_works_in_a_fresh_clone_without_torch_and_the_wheel_is_whole(tmp_path):
    assert "scripts/demo" in README and "scripts/test" in README
    clone = tmp_path / "a clone"
    for name in run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).exists():
            write(clone / name, (ROOT / name).read_bytes()).chmod((ROOT / name).stat().st_mode)
    assert (
        "1. [DECISION] architecture › Timetable service › Storage: We chose SQLite"
        in run(clone / "scripts" / "demo", env={**os.environ, "PYTHON": sys.executable}).split("RELEVANT")[1]
    )
    assert "torch" not in run(clone / ".venv" / "bin" / "pip", "list")
    run(clone / ".venv" / "bin" / "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, clone)
    names = zipfile.ZipFile(next(tmp_path.glob("cashew_memory*.whl"))).namelist()
    for needed in (
        "py.typed",
        "skills/claude-code/SKILL.md",
        "dashboard/static/vendor/cytoscape.LICENSE",
        "clients/hermes_plugin/plugin.yaml",
    ):
        assert f"cashew/{needed}" in names


@pytest.mark.slow
def test_the_short_stress_run():
    assert run(sys.executable, ROOT / "scripts" / "stress.py", "--short").count("sound after") == 9


@pytest.mark.parametrize(
    ("version", "system", "machine", "cause"),
    [
        ((3, 10), "Linux", "x86_64", "Python 3.10 is too old"),
        ((3, 15), "Linux", "x86_64", "no build for Python 3.15"),
        ((3, 14), "Darwin", "x86_64", "Python 3.14 on an Intel Mac"),
    ],
)
def test_the_demo_names_why_a_python_will_not_do(tmp_path, version, system, machine, cause):
    for name in ("demo", "check_python.py"):
        shutil.copy(ROOT / "scripts" / name, write(tmp_path / "clone" / "scripts" / name, ""))
    pretend = (
        f"import platform, runpy, sys\nsys.version_info = {version}\n"
        f"platform.system, platform.machine = lambda: {system!r}, lambda: {machine!r}\n"
        "runpy.run_path(sys.argv[1], run_name='__main__')"
    )
    python = write(tmp_path / "python", f'#!/bin/sh\nexec {shlex.join([sys.executable, "-c", pretend])} "$@"\n')
    python.chmod(0o755)
    done = subprocess.run(
        [tmp_path / "clone" / "scripts" / "demo"],
        env={**os.environ, "PYTHON": str(python)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1 and cause in done.stderr and "Use Python 3.13" in done.stderr
    assert not (tmp_path / "clone" / ".venv").exists()


def test_the_declared_pythons_are_those_that_the_check_admits():
    obstacle = runpy.run_path(str(ROOT / "scripts" / "check_python.py"))["obstacle"]
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for platform in (("Linux", "x86_64"), ("Linux", "aarch64"), ("Darwin", "arm64")):
        minors = [minor for minor in range(6, 30) if not obstacle((3, minor), *platform)]
        assert project["requires-python"] == f">=3.{minors[0]},<3.{minors[-1] + 1}"
        assert [f"3.{minor}" for minor in minors] == re.findall(r"Python :: (3\.\d+)", str(project["classifiers"]))
    assert not obstacle((3, 13), "Darwin", "x86_64")
