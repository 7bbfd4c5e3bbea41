"""A key that was set for another program is not used in silence."""

import os
import pty
import subprocess

import pytest
from helpers import FACTS, statements, write

pytestmark = pytest.mark.slow

NOTICE = "sends your text to Anthropic"
QUESTION = "[y/N]"


@pytest.fixture(autouse=True)
def _key(home, llm, monkeypatch, tmp_path):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "another-programs")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", llm.url)
    llm.answer = lambda body: statements(FACTS[0])
    write(tmp_path / "notes" / "a.md", FACTS[0])


def on_a_terminal(llm, *arguments, answer=None):
    """What the command showed. It must have sent nothing by the time that it asks."""
    ours, theirs = pty.openpty()
    shown, sent = "", len(llm.requests)
    with subprocess.Popen(["cashew", *arguments], stdin=theirs, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        with open(ours, "r+b", buffering=0) as terminal:
            try:
                while chunk := terminal.read(4096):
                    asked_before = QUESTION in shown
                    shown += chunk.decode(errors="replace")
                    if QUESTION in shown and not asked_before:
                        assert answer and len(llm.requests) == sent
                        terminal.write(f"{answer}\n".encode())
            except OSError:  # how Linux ends a terminal's output
                pass
            process.wait()
    assert process.returncode == 0, shown
    return shown


@pytest.mark.parametrize("command", [["ingest", "notes"], ["extract", "--input", "notes/a.md"]])
def test_without_a_terminal_it_is_said_before_anything_is_sent(llm, tmp_path, home, command):
    said_by_then = []
    llm.answer = lambda body: said_by_then.append((tmp_path / "err").read_text()) or statements(FACTS[0])
    with (tmp_path / "err").open("w") as errors:
        subprocess.run(["cashew", *command], stdin=subprocess.DEVNULL, stderr=errors, check=True)
    assert said_by_then[0].count(NOTICE) == 1
    assert not (home / ".cashew" / "config.yaml").exists()


@pytest.mark.parametrize(("answer", "provider"), [("y", "anthropic"), ("n", "none")])
def test_a_terminal_is_asked_once(cashew, llm, tmp_path, answer, provider):
    assert QUESTION in on_a_terminal(llm, "ingest", "notes", answer=answer)
    assert cashew("config", "get", "provider").stdout.strip() == provider
    assert cashew.found("ferry timetable") == [FACTS[0]]
    write(tmp_path / "notes" / "b.md", FACTS[1])
    assert NOTICE not in on_a_terminal(llm, "ingest", "notes")
    assert bool(llm.requests) == (answer == "y")


@pytest.mark.parametrize("command", ["think", "sleep"])
def test_the_other_commands_ask_too(cashew, llm, command):
    cashew("extract", "--input", "-", "--no-llm", stdin="\n".join(FACTS))
    assert QUESTION in on_a_terminal(llm, command, answer="n")
    assert not llm.requests


@pytest.mark.parametrize("command", [["ingest", "notes"], ["extract", "--input", "notes/a.md"]])
def test_yes_answers_for_one_run(llm, home, command):
    assert NOTICE in on_a_terminal(llm, *command, "--yes")
    assert llm.requests and not (home / ".cashew" / "config.yaml").exists()


def test_nothing_is_said_when_nothing_is_sent(llm):
    for command in (["ingest", "notes", "--dry-run"], ["ingest", "notes", "--no-llm"], ["memory", "add", FACTS[4]]):
        assert NOTICE not in on_a_terminal(llm, *command)
    assert not llm.requests


@pytest.mark.parametrize("config", [{"llm.provider": "anthropic"}, {"providers.anthropic.api_key": "mine"}])
def test_what_the_config_chose_is_never_asked_about(llm, configure, config):
    configure(config)
    assert NOTICE not in on_a_terminal(llm, "ingest", "notes")
    assert llm.requests
