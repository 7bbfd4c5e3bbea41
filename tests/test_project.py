"""The docs, the package and the short stress run."""

import re
import shlex
import subprocess
import sys
import zipfile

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
        cashew(*arguments, *["--help"] * (arguments[0] in ("dashboard", "chat")))  # those two wait for a person


def test_the_demo_works_in_a_fresh_clone_without_torch_and_the_wheel_is_whole(tmp_path):
    assert "scripts/demo" in README and "scripts/test" in README
    clone = tmp_path / "a clone"
    for name in run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).exists():
            write(clone / name, (ROOT / name).read_bytes()).chmod((ROOT / name).stat().st_mode)
    assert (
        "1. [DECISION] architecture › Timetable service › Storage: We chose SQLite"
        in run(clone / "scripts" / "demo").split("RELEVANT")[1]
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


def test_the_short_stress_run():
    assert run(sys.executable, ROOT / "scripts" / "stress.py", "--short").count("sound after") == 4
