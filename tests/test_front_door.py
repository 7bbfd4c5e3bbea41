"""What a newcomer meets first."""

import re
import subprocess

from helpers import FACTS, ROOT
from sessions import Log


def listed(text):
    return re.findall(r"^  ([a-z][a-z-]+)  ", text, re.M)


def test_the_help_is_short_and_all_the_rest_is_one_flag_away(cashew):
    front, everything = listed(cashew("--help").stdout), listed(cashew("--help-all").stdout)
    assert len(front) <= 18 and {"remember", "search", "why", "forget", "status", "init", "serve"} <= set(front)
    assert set(front) < set(everything) and {"doctor", "completion"} <= set(everything)


def test_the_five_verbs(cashew):
    assert "cashew setup" in cashew("status").stdout and "given anything" in cashew("why", code=1).stderr
    id_ = cashew.json("remember", FACTS[3])["id"]
    assert FACTS[3] in cashew("search", "when", "is", "the", "boiler", "due").stdout
    assert "You said it" in cashew("why", "boiler service").stdout
    assert id_ in cashew("forget", "the boiler", code=1).stderr and cashew.found("boiler")
    cashew("forget", FACTS[3])
    assert not cashew.found("boiler")
    cashew("install", "claude-code")
    assert "Working    Yes" in cashew("status").stdout


def test_the_list_leaves_out_messages_unless_they_are_asked_for(cashew, brain, checkout):
    Log(checkout).turn("Remember that the vpn drops after 8 hours", "Noted.").into(brain)
    assert len(cashew.json("memory", "list")["results"]) == 1
    assert len(cashew.json("memory", "list", "--layer", "episode")["results"]) == 2


def test_bash_completes_a_command():
    script = 'eval "$(cashew completion bash)"; COMP_WORDS=(cashew lessons dis); COMP_CWORD=2; '
    done = subprocess.run(
        ["bash", "-c", script + '_cashew_completion cashew; echo "$COMPREPLY"'], capture_output=True
    )
    assert done.stdout == b"dismiss\n"


def test_the_written_manual_stays_short():
    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
    written = [page for page in pages if page.name not in ("commands.md", "settings.md")]
    assert sum(len(page.read_text().split()) for page in written) < 9000
