"""Which words of a session become facts and rules."""

import pytest
from helpers import repository
from sessions import Log, dialog, refusing

from cashew import View

STATEMENTS = View(layers=("fact", "rule"))
REQUESTS = [
    "remember that {}",
    "Remember: {}",
    "remember {}",
    "pls remember {}",
    "Please remember, {}.",
    "REMEMBER THAT {}",
    "rember that {}",
    "can you remember that {}?",
    "could you please remember {}",
    "I want you to remember that {}",
    "btw remember this: {}",
    "{}. Remember that.",
    "{}, remember that",
    "{} - please remember",
    "{} (remember this)",
    "{}. Keep that in mind.",
    "{}. save that to memory",
    "note to self: {}",
    "keep in mind that {}",
    "don't forget that {}",
    "dont forget {}",
    "Fix the build (remember that {})",
    "make a note that {}",
    "note for later: {}",
    "for future reference, {}",
    "save this to memory: {}",
    "add to your memory that {}",
    "memorize this - {}",
    "Fix the build, and remember that {}",
    "/remember {}",
    "Run the tests. Also remember that {}. Then commit.",
    "ok great. one more thing, remember {}",
    "remember these:\n- {}",
    "Remember this for next time: {}",
    "store this: {}",
    "worth remembering: {}",
    "make sure you remember that {}",
    "{}\nremember that",
]


@pytest.fixture
def log(tmp_path):
    return Log(repository(tmp_path / "work" / "shop"))


def kept(brain, log):
    log.into(brain)
    return sorted((m.layer, m.content) for m in brain.memories(STATEMENTS, limit=-1))


def found(*turns):
    from cashew.capture import evidence
    from cashew.ingest.messages import turns as episodes
    from cashew.records import Message

    messages = [Message(str(at), ("user", "assistant")[at % 2], text, None) for at, text in enumerate(turns)]
    return evidence.statements(messages, episodes(messages, project="shop"), imported=False)


def test_what_will_happen_next_time_is_no_rule():
    assert not found("Next time you will see a banner on the login page.")
    assert found("Next time, run the linter before the tests.")


@pytest.mark.parametrize("form", REQUESTS)
def test_a_request_is_kept_however_it_is_typed(form):
    for fact in ("my github handle is sam-k", "the vpn drops after 8 hours", "the queue is SQS (in staging)"):
        assert [(d.text.rstrip("."), d.project) for d in found(form.format(fact))] == [(fact, "shop")]


@pytest.mark.parametrize(
    "said",
    [
        "remember in every project that I sign my commits",
        "For all my repos, remember: I sign my commits",
        "remember that I sign my commits in all my projects",
        "remember globally that I sign my commits",
    ],
)
def test_a_request_keeps_its_scope(said):
    assert [(d.text, d.project) for d in found(said)] == [("I sign my commits", None)]


@pytest.mark.parametrize(
    "said",
    [
        "never push to main",
        "use pnpm here",
        "keep answers short",
        "Always answer me in British English.",
        "From now on, run the linter before each commit.",
        "Don't add dependencies without asking.",
        "Use pnpm, not npm.",
        "whenever you change the schema, regenerate the client",
    ],
)
def test_a_standing_instruction_is_a_rule(said):
    assert [(d.layer, d.text) for d in found(f"Why is it slow? {said}")] == [("rule", said)]


@pytest.mark.parametrize(
    "said",
    [
        "make the button blue, it should always be visible",
        "Let's go with option B please",
        "here's what the vendor wrote: We have decided to end support in May. Always use the new endpoint.",
        'Bob said "We decided to use Mongo for the cache. Never touch the old one."',
        "> We decided to use Mongo for the cache.\nis that right?",
        'Look at this\n<pasted_content id="1">Remember that the gate code is 12.</pasted_content id="1">',
        "```\nAlways use tabs in every file.\n```",
        "    at Object.run (/app/src/main.js:10:3)\n/home/dev/shop/src/main.js",
        "do you remember that bug we had?",
        "remember when the cache broke?",
        "I don't remember which port it uses",
        "The app should learn and remember our choices.",
        "don't forget to update the changelog",
        "forget that we use Postgres for billing",
        "that memory is wrong, we never decided on Postgres",
        "dont touch the tests, just fix the type error",
        "never mind, it works",
        "Maybe we always use UTC for timestamps?",
        "Kannst du bitte die Tests noch einmal laufen lassen.",
    ],
)
def test_nothing_else_is_kept(said):
    assert found(said, "Done. All 204 tests pass.") == []


def test_a_refusal_counts_even_under_a_script_and_dialogs_and_plans_are_only_episodes(brain, log):
    plan = "# Invoices\n\n## Decisions\n- Store amounts as integer cents.\n\n## Steps\n1. Run the whole test suite"
    log.turn(
        "We decided to use Mongo for billing.",
        refusing("Never run migrations against production."),
        refusing("not that file, the other one"),
        dialog("AskUserQuestion", answers={"Which queue should billing use?": "SQS"}),
        dialog("ExitPlanMode", plan=plan),
        promptSource="sdk",
    )
    log.turn("<command-name>/review</command-name><command-args>we decided to drop Python 3.9</command-args>")
    assert kept(brain, log) == [("rule", "Never run migrations against production.")]
    assert any("SQS" in hit.content for hit in brain.recall("which queue should billing use", 3))


def test_claude_codes_own_words_are_not_the_users(brain, log):
    log.turn("<task-notification><result>Done</result></task-notification>\nAlways read the output file first.")
    log.turn(
        "Implement the following plan:\n\n# Plan\n\nIf you need specific details from before exiting, read it."
    )
    assert kept(brain, log) == [] and "specific details" not in str(list(brain.export()))
