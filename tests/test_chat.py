import json
import os

import pexpect
import pytest
from helpers import FACTS, SECRET, live, statements

from cashew.capture import queue
from cashew.text.display import count_tokens

pytestmark = pytest.mark.slow

FACT = "The Kestrel dataset has 4,200 labelled images."
PROMPT = "\x1b[?2004h"  # it turns on bracketed paste when it is ready to read
QUESTION = "How many images are in the Kestrel dataset?"


@pytest.fixture
def llm(llm, configure):
    """Chats are streamed; extraction gives back the user's first passage."""

    def answer(body):
        if body.get("stream"):
            return llm.reply
        first = json.loads(body["messages"][-1]["content"].split("\n")[0])
        return statements(*[first["text"]] * (first.get("role") == "user" and not first["text"].endswith("?")))

    llm.reply, llm.answer = "**Noted**, thanks.", answer
    configure(llm.settings("ollama"))
    return llm


def chats(llm):
    return [request["body"] for request in llm.requests if request["body"].get("stream")]


def terminal(*arguments):
    child = pexpect.spawn("cashew", ["chat", *arguments], encoding="utf-8", timeout=60, dimensions=(24, 80))
    child.expect_exact(PROMPT)
    return child


def talk(text, *arguments):
    child = terminal(*arguments)
    child.send(text + "\r")
    child.expect("thanks")
    child.expect_exact(PROMPT)
    child.send("/exit\r")
    child.expect(pexpect.EOF)
    assert child.wait() == 0


def test_one_agent_knows_what_another_was_told_but_not_in_another_workspace(cashew, llm):
    cashew("agent", "spawn", "researcher", "--role", "You read papers.")
    cashew("agent", "spawn", "engineer", "--role", "You write code.", "--model", "coder")
    cashew("workspace", "create", "other")
    talk(FACT, "--agent", "researcher")
    talk(QUESTION, "--agent", "engineer")
    talk(QUESTION, "--workspace", "other", "--model", "third")
    _, second, third = chats(llm)
    assert all(part in second["messages"][0]["content"] for part in (FACT, "by researcher", "You write code."))
    assert "4,200" not in str(third) and (second["model"], third["model"]) == ("coder", "third")


def test_completion_paste_and_ctrl_c(llm):
    child = terminal()
    child.send("/agen")
    child.expect("/agents")  # in the menu
    child.send("\t\r")
    child.expect("There are no agents")
    child.expect_exact(PROMPT)
    llm.reply = {"text": "Begin " + "slowly " * 200, "drip": 0.2}
    child.send("\x1b[200~line one\nline two\x1b[201~\r")
    child.expect("Begin")
    child.sendintr()
    child.expect("Stopped")
    child.expect_exact(PROMPT)
    child.sendeof()
    child.expect(pexpect.EOF)
    assert child.wait() == 0 and chats(llm)[0]["messages"][-1]["content"] == "line one\nline two"


def test_a_provider_error_keeps_the_text_and_the_chat(cashew, brain, llm):
    working = llm.answer
    llm.answer = lambda body: {"status": 500} if len(llm.requests) == 1 else working(body)
    done = cashew("chat", stdin=f"{FACT}\n/retry\n", code=1)
    assert "/retry" in done.stderr and "Noted" in done.stdout and live(brain) == [FACT]


def test_slash_commands_through_a_pipe(cashew, brain, llm, tmp_path):
    cashew("agent", "spawn", "ada", "--role", "You count.")
    gone = brain.remember(FACTS[0])
    brain.remember("The Kestrel dataset pays for my therapy.", tags=["vault:private"])
    script = [
        "/help",
        f"/remember {FACT}",
        f"/forget {gone.id}",
        "/switch ada",
        "/agents",
        f"{QUESTION} {SECRET}",
        "/memory",
        "/recall ferry timetable",
        "/save chat.md",
        "/clear",
        "/memory",
        "Hello again",
        "/compact",
        "/stats",
        "/exit",
        "never sent",
    ]
    done = cashew("chat", stdin="\n".join(script), env={"NO_COLOR": "1"})
    for part in (
        "/switch AGENT",
        "* ada",
        f"    {FACT}",
        "Nothing relevant",
        "Working memory is empty",
        "Consolidated",
        "tokens in",
    ):
        assert part in done.stdout
    assert "\x1b" not in done.stdout + done.stderr and "Kestrel" in done.stderr
    assert QUESTION in (tmp_path / "chat.md").read_text() and len(chats(llm)[-1]["messages"]) == 2
    assert not any(part in llm.seen for part in (SECRET, "therapy", "never sent"))


def test_a_long_chat_stays_within_its_window_and_its_working_memory(cashew, brain, llm, configure):
    configure(llm.settings("anthropic", **{"chat.window_tokens": 400, "chat.working_memory": 2}))
    brain.extract("\n".join(FACTS), llm=False)
    llm.reply = "word " * 100
    cashew("chat", stdin="\n".join(f"Is it true that {fact[:-1]}?" for fact in FACTS))
    last = chats(llm)[-1]
    assert (
        count_tokens(last["system"]) + sum(count_tokens(m["content"]) for m in last["messages"]) <= 400
        and len(last["messages"]) > 1
    )
    assert last["system"].count("\n- ") == 2 and FACTS[-1] in last["system"]
    assert brain.stats()["tiers"] == {"short-term": 10}


def test_agents_and_their_memories(cashew, brain):
    assert "needs an LLM" in cashew("chat", code=1).stderr
    for name, time in (("ada", "blue"), ("bob", "green")):
        cashew("agent", "spawn", name, "--role", "Helps.", "--provider", "ollama")
        cashew("memory", "add", f"Paint tin {name} is {time}.", "--agent", name)
    assert "exists" in cashew("agent", "spawn", "Ada", "--role", "x", code=1).stderr
    assert "no agent" in cashew("memory", "add", "x", "--agent", "eve", code=1).stderr
    assert [brain.recall("paint tin", prefer_agent=name)[0].agent for name in ("ada", "bob")] == ["ada", "bob"]
    assert (
        "green"
        not in cashew("memory", "list", "--agent", "ada").stdout
        + cashew("memory", "search", "paint", "--agent", "ada").stdout
    )
    assert "ollama" in cashew("agent", "inspect", "ada").stdout
    cashew("agent", "kill", "ada")
    cashew("agent", "kill", "bob", "--forget")
    assert live(brain) == ["Paint tin ada is blue."] and cashew.json("agent", "list") == {"agents": []}


def test_a_long_reply_scrolls_keeps_its_angle_brackets_and_exit_can_be_hurried(llm):
    rows = "".join(f"- row{n} \n" for n in range(40))
    streamed = {
        "text": f"Use Vec<String> here.\n\n{rows}\n| a |\n|-|\n| {'x' * 90}END |\n\n" + "and " * 30 + "finished",
        "drip": 0.02,
    }
    llm.answer = lambda body: streamed if body.get("stream") else {"text": statements(), "delay": 100}
    child = terminal()
    child.send(FACT + "\r")
    child.expect("row39")
    child.expect("Vec<String>")  # the whole is printed after the last rows have been shown
    child.expect("xEND")
    child.expect_exact(PROMPT)
    child.send("/exit\r")
    child.expect("Learning from the last turns")
    child.sendintr()
    child.expect(pexpect.EOF)
    assert child.wait() == 0 and queue.waiting(os.environ)


def test_what_cannot_work_is_refused_without_ending_the_chat(cashew, llm, configure, tmp_path):
    done = cashew("chat", stdin="word " * 9000 + "\n/save ~notes.md\n", code=1, cwd=tmp_path)
    assert "does not fit" in done.stderr and "/retry" not in done.stderr and (tmp_path / "~notes.md").exists()


def test_thinking_is_neither_shown_nor_kept(cashew, llm):
    llm.reply = "\n\n\n<think>Pondering at length.</think>\n\nNoted, thanks."  # both tags are split over pieces
    done = cashew("chat", stdin=f"{FACT}\n{QUESTION}\n")
    assert "Noted, thanks." in done.stdout and len(chats(llm)) == 2
    assert not any(word in done.stdout + llm.seen + str(cashew.exported()) for word in ("Pondering", "think>"))
