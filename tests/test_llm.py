"""Each backend through its real client, against a loopback server or a fake executable."""

import json
import sys

import pytest
from filelock import FileLock
from helpers import FACTS, SECRET, export, live, statements, states, transcript, tuned, write

from cashew import Brain

PROVIDERS = ["anthropic", "openai", "ollama", "lmstudio"]
TEXT = "We moved the launch because the vendor is late."
FAILURES = {
    "rate limit": {"status": 429},
    "server error": {"status": 500},
    "bad key": {"status": 401},
    "timeout": {"delay": 2, "text": "x"},
    "refusal": {"text": statements(), "stop": "refusal"},
    "cut off": {"text": statements(), "stop": "cut"},
    "not JSON": "Sure! Here you go.",
    "wrong shape": '{"statements": [{"text": 1}]}',
    "empty": "",
    "not the API": {"raw": {"hello": 1}},
}


@pytest.mark.slow
@pytest.mark.parametrize("provider", PROVIDERS)
def test_extraction_and_streaming(llm, provider):
    rich = [
        {
            "content": "The vendor is late.",
            "type": "Fact",
            "tags": ["vendor"],
            "entities": ["Acme"],
            "importance": 0.9,
            "domain": "work",
        },
        {"content": "The launch is on 3 May 2027.", "type": "decision", "caused_by": [0]},
    ]
    llm.answer = lambda body: (
        "A streamed reply, in pieces." if body.get("stream") else json.dumps({"statements": rich})
    )
    with Brain.open(
        settings=tuned(**llm.settings(provider, extract__types=("recipe: how to cook something",)))
    ) as brain:
        learned = brain.extract(f"{TEXT} Log in with {SECRET}.", tags=["t"], time="2027-04-01")
        vendor, launch = map(brain.show, learned.added)
        assert (learned.llm, learned.usage.input_tokens, learned.usage.output_tokens) == (f"{provider}/tiny", 11, 7)
        assert (vendor.memory.type, vendor.memory.tags, vendor.memory.importance, vendor.memory.domain) == (
            "fact",
            ["t", "vendor"],
            0.9,
            "work",
        )
        assert ("causal", vendor.memory.id) in [(n.kind, n.memory.id) for n in launch.neighbours]
        assert not brain.extract(f"{TEXT} Log in with {SECRET}.", tags=["t"], time="2027-04-01").usage.calls
        pieces = list(filter(None, brain.llm().stream("Be brief.", [{"role": "user", "content": "Hi"}])))
    assert len(pieces) > 1 and "".join(pieces) == "A streamed reply, in pieces."
    assert SECRET not in llm.seen and all(
        part in llm.seen for part in ("json_schema", "Thursday 2027-04-01", "how to cook")
    )
    assert f"key-of-{provider}" in llm.requests[0]["headers"]


@pytest.mark.slow
@pytest.mark.parametrize("provider", ["anthropic", "ollama"])
@pytest.mark.parametrize("failure", FAILURES)
def test_a_failure_is_never_nothing_found(llm, provider, failure):
    llm.answer = lambda body: FAILURES[failure]
    with Brain.open(
        settings=tuned(**llm.settings(provider, llm__timeout=0.5 if failure == "timeout" else 30.0))
    ) as brain:
        assert "without the LLM" in brain.extract(TEXT).llm_failures[0]
        assert live(brain) == [TEXT]


@pytest.mark.parametrize("provider", ["anthropic", "openai"])
def test_a_rate_limit_is_retried(llm, provider):
    llm.answer = lambda body: {"status": 429} if len(llm.requests) < 2 else statements("The launch moved.")
    with Brain.open(settings=tuned(**llm.settings(provider) | {"llm.retries": 1})) as brain:
        assert not brain.extract(TEXT).llm_failures and live(brain) == ["The launch moved."]


def test_json_in_reasoning_content_is_read(llm):
    llm.answer = lambda body: {
        "raw": {
            "choices": [
                {"message": {"content": "", "reasoning_content": statements("Found.")}, "finish_reason": "stop"}
            ]
        }
    }
    with Brain.open(settings=tuned(**llm.settings("lmstudio"))) as brain:
        brain.extract(TEXT)
        assert live(brain) == ["Found."]


def test_a_key_never_goes_to_another_provider(llm, cashew):
    keys = {"ANTHROPIC_API_KEY": "key-one", "OPENAI_API_KEY": "key-two"}
    for key, value in (
        ("provider", "openai"),
        ("apiKey", "key-three"),
        ("provider", "ollama"),
        ("model", "tiny"),
        ("baseURL", f"{llm.url}/v1"),
    ):
        cashew("config", "set", key, value)
    assert "did not reply with valid JSON" in cashew("extract", "--input", "-", stdin=TEXT, env=keys).stderr
    assert "key-" not in llm.requests[0]["headers"]


def test_the_command_says_which_llm_it_used(llm, cashew):
    llm.answer = lambda body: statements("The launch moved.")
    env = {"ANTHROPIC_API_KEY": "k", "ANTHROPIC_BASE_URL": llm.url}
    done = cashew("extract", "--input", "-", stdin=TEXT, env=env)
    assert "with anthropic/claude-haiku" in done.stdout and "11 tokens in" in done.stderr
    assert (
        "without an LLM" in cashew("extract", "--input", "-", "--no-llm", stdin="Tea is at four.", env=env).stdout
    )
    assert len(llm.requests) == 1


@pytest.mark.parametrize("verbose", [False, True])
@pytest.mark.parametrize("error", [False, True])
def test_the_claude_program(tmp_path, monkeypatch, error, verbose):
    result = {
        "type": "result",
        "subtype": "success",
        "is_error": error,
        "result": "Not logged in",
        "structured_output": json.loads(statements("The launch moved.")),
    }
    if verbose:
        result = [{"type": "system", "subtype": "init"}, {"type": "assistant"}, result, {"type": "system"}]
    record = (
        "json.dump([sys.argv, sys.stdin.read(), dict(os.environ), os.listdir()], "
        f"open({str(tmp_path / 'call')!r}, 'w'))"
    )
    write(
        tmp_path / "bin" / "claude",
        f"#!{sys.executable}\nimport json, os, sys\n{record}\nprint({json.dumps(result)!r})",
    )
    monkeypatch.setenv("CLAUDECODE", "1")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "billed")
    with Brain.open(settings=tuned(llm__provider="claude")) as brain:
        failures = brain.extract(TEXT).llm_failures
        assert live(brain) == [TEXT if error else "The launch moved."]
    assert ("Not logged in" in str(failures)) == error
    arguments, stdin, env, folder = json.loads((tmp_path / "call").read_text())
    assert {"-p", "--safe-mode", "--no-session-persistence", "--json-schema"} <= set(arguments) and arguments[
        arguments.index("--tools") + 1
    ] == ""
    assert TEXT in stdin and TEXT not in str(arguments) and not folder
    assert env["CASHEW_INTERNAL"] and not {"CLAUDECODE", "ANTHROPIC_API_KEY"} & env.keys()


def test_long_input_is_chunked_and_private_input_is_never_sent():
    prompts = []
    with Brain.open(
        settings=tuned(llm__chunk_chars=300), model_fn=lambda prompt: prompts.append(prompt) or "```json\n[]\n```"
    ) as brain:
        brain.extract(" ".join(f"Crate {n} holds apples." for n in range(12)))
        brain.extract("My knee hurts.", tags=["vault:private"])
        assert live(brain) == ["My knee hurts."]
    assert (
        len(prompts) == 4
        and all(f"Crate {n} " in "".join(prompts) for n in range(12))
        and "knee" not in "".join(prompts)
    )


def test_a_large_ingest_asks_first(llm, cashew, configure, tmp_path):
    llm.answer = lambda body: statements("Crates hold apples.")
    configure(llm.settings("ollama", **{"llm.confirm_tokens": 10}))
    note = write(tmp_path / "a.md", "The crates in the cellar hold apples from the old orchard.")
    assert "tokens" in cashew("ingest", note, code=1).stderr and not llm.requests
    cashew("ingest", note, "--yes")
    write(note, "")
    cashew("ingest", note)
    assert [(m["content"], m["state"]) for m in cashew.exported()] == [("Crates hold apples.", "superseded")]


@pytest.mark.parametrize(
    ("verdict", "kept", "open_"), [("update", 1, 0), ("distinct", 2, 0), ("unsure", 2, 1), ("same", 2, 1)]
)
def test_an_llm_decides_the_unsure_cases_but_cannot_merge_other_numbers(verdict, kept, open_):
    with Brain.open(model_fn=lambda prompt: json.dumps({"verdicts": [{"n": 0, "relation": verdict}]})) as brain:
        brain.remember("Quotes are valid for 48 hours.")
        brain.remember("Quotes are valid for 12 hours.", llm=True)
        assert (len(live(brain)), len(brain.conflicts())) == (kept, open_)


def test_the_calling_agent_can_be_the_llm(cashew, tmp_path):
    prepared = json.loads(
        cashew("extract", "--input", "-", "--prepare-only", stdin=f"{TEXT} " * 30 + "The end is here.").stdout
    )
    assert (
        prepared["status"] == "ready"
        and "The end is here." in prepared["extraction_prompt"]
        and not cashew.exported()
    )
    answer = write(
        tmp_path / "answer.json",
        json.dumps({"insights": [{"content": "Acme is late.", "tags": ["x"]}, {"content": "Acme sells bolts."}]}),
    )
    assert json.loads(cashew("extract", "--ingest", answer, "--tags", "y").stdout)["new_nodes"] == 2
    stats = cashew.json("stats")
    assert stats["embedded"] == 2 and stats["edges"] and cashew.exported()[0]["tags"] == ["x", "y"]
    assert "not in the shape" in cashew("extract", "--ingest", "-", stdin='[{"type": "fact"}]', code=1).stderr


def test_a_timeout_ends_the_children_of_claude(tmp_path):
    lock, started = tmp_path / "lock", tmp_path / "started"
    program = f"""#!{sys.executable}
import fcntl, os, time
if not os.fork():
    held = open({str(lock)!r}, "w")
    fcntl.flock(held, fcntl.LOCK_EX)
    open({str(started)!r}, "w").close()
time.sleep(60)
"""
    write(tmp_path / "bin" / "claude", program)
    with Brain.open(settings=tuned(llm__provider="claude", llm__timeout=3.0)) as brain:
        assert "did not answer within 3 s" in brain.extract(TEXT).llm_failures[0]
    with FileLock(lock, timeout=20):  # free only once the child has gone
        assert started.exists()


@pytest.mark.parametrize(("provider", "limit", "calls"), [("ollama", 3000, 2), ("openai", 6000, 1)])
def test_only_ollama_gets_small_chunks_a_low_temperature_and_no_thinking(llm, provider, limit, calls):
    llm.answer = lambda body: statements()
    with Brain.open(settings=tuned(**llm.settings(provider))) as brain:
        brain.extract(" ".join(f"Crate {n} holds apples." for n in range(50)))
        assert brain.llm().max_input_chars == limit
    options = [(r["body"].get("temperature"), r["body"].get("reasoning_effort")) for r in llm.requests]
    assert options == [(0.2, "none") if provider == "ollama" else (None, None)] * calls


@pytest.mark.parametrize(
    ("reply", "shown"),
    [
        ("<think>Let me see.</think>\n\nIt is four.", "It is four."),
        ("\n\n\n\n<think>Let me see. a < b</think>It is four.", "It is four."),
        ("<thing> is no tag of ours.", "<thing> is no tag of ours."),
        ("Qwen writes <think>this</think> first.", "Qwen writes <think>this</think> first."),
    ],
)
def test_only_the_thinking_before_a_reply_is_hidden(llm, reply, shown):
    llm.answer = lambda body: reply
    with Brain.open(settings=tuned(**llm.settings("ollama"))) as brain:
        assert "".join(brain.llm().stream("Be brief.", [{"role": "user", "content": "Hi"}])) == shown


class Flaky:
    """An LLM that restates each passage, but fails on those that hold one of `failing`."""

    def __init__(self, *failing):
        self.failing, self.sent = failing, []

    def __call__(self, prompt):
        passages = [json.loads(line) for line in prompt.split("\n") if line.startswith('{"n"') and '"said"' in line]
        self.sent += [passage["text"] for passage in passages]
        if any(word in passage["text"] for passage in passages for word in self.failing):
            raise OSError("down")
        return json.dumps([{"content": f"Noted: {p['text']}", "passage": p["n"]} for p in passages])

    def mend(self):
        self.failing, self.sent = (), []

    def brain(self):
        return Brain.open(settings=tuned(llm__chunk_chars=200), model_fn=self)


@pytest.mark.parametrize("command", ["ingest", "extract"])
def test_a_rerun_redoes_only_the_parts_that_fell_back(tmp_path, command):
    text = "\n\n".join(FACTS[:3])
    note, model = write(tmp_path / "a.md", text), Flaky("Sourdough")
    with model.brain() as brain:
        run = (lambda: brain.ingest(note)) if command == "ingest" else (lambda: brain.extract(text))
        assert run().llm_failures and FACTS[2] in live(brain)
        assert run().llm_failures and FACTS[2] in live(brain)
        model.mend()
        assert not run().llm_failures and model.sent == [FACTS[2]]
        assert live(brain) == sorted(f"Noted: {fact}" for fact in FACTS[:3])
        assert states(brain)[FACTS[2]] == "superseded"
        assert not run().added and model.sent == [FACTS[2]]
        assert command == "extract" or run().unchanged_sources == 1


def test_a_rerun_reaches_the_notes_after_the_llm_was_given_up_but_not_what_was_hidden(tmp_path):
    for n, fact in enumerate(FACTS[:5]):
        write(tmp_path / "notes" / f"{n}.md", fact)
    model = Flaky("")
    with model.brain() as brain:
        ids = brain.ingest(tmp_path / "notes").added
        brain.store.memories.add_tags(ids[0], ["vault:private"], brain.clock())
        brain.forget(ids[1])
        model.mend()
        assert not brain.ingest(tmp_path / "notes", llm=False).added
        assert brain.ingest(tmp_path / "notes", dry_run=True).pending == 3
        brain.ingest(tmp_path / "notes")
        assert model.sent == FACTS[2:5]
        assert live(brain) == sorted([FACTS[0], *(f"Noted: {fact}" for fact in FACTS[2:5])])


def test_a_fallback_that_the_llm_repeats_word_for_word_stays(llm, tmp_path):
    note = write(tmp_path / "a.md", TEXT)
    with Brain.open(settings=tuned(**llm.settings("ollama"))) as brain:
        assert brain.ingest(note).llm_failures
        llm.answer = lambda body: statements(TEXT)
        assert not brain.ingest(note).llm_failures and states(brain) == {TEXT: "live"}


@pytest.mark.parametrize("kind", ["sessions", "chats"])
@pytest.mark.parametrize(("failing", "left"), [("Sourdough", FACTS[2:3]), ("", FACTS[:5])])
def test_a_rerun_sends_the_messages_on_which_the_llm_failed(tmp_path, kind, failing, left):
    if kind == "chats":
        write(tmp_path / "in" / "conversations.json", json.dumps(export(*([fact] for fact in FACTS[:5]))))
    else:
        for n, fact in enumerate(FACTS[:5]):
            transcript(tmp_path / "in" / f"{n}.jsonl", ("user", fact))
    model = Flaky(failing)
    with model.brain() as brain:
        assert brain.ingest(tmp_path / "in").llm_failures
        model.mend()
        brain.ingest(tmp_path / "in")
        assert model.sent == left
        assert {*FACTS[:5], *(f"Noted: {fact}" for fact in FACTS[:5])} <= set(states(brain))
        assert brain.ingest(tmp_path / "in").unchanged_sources and model.sent == left
