"""Redaction and `<private>` spans."""

import json
import random
import re
import string
from pathlib import Path

import pytest
from helpers import SECRET, export, states, write

from cashew.redact import redact, strip_private, withholds, without_withheld

FAULTS = Path(__file__).parent / "faults" / "privacy" / "secrets.md"
CASES = FAULTS.read_text("utf-8").strip().split("\n\n")
HARMLESS = [case for case in CASES if case.startswith("N")]
PART_OF_A_SECRET = re.compile(r"Fake|QQ|horse|battery|second half")
MARKED = (Path(__file__).parents[1] / "scripts" / "data" / "secrets.txt").read_text("utf-8").splitlines()[1:]

LABELS = [
    "password",
    "passwd",
    "passphrase",
    "db password",
    "api key",
    "client secret",
    "access token",
    "secret key",
]
LAYOUTS = [
    *["{}: {}", "{}={}", "{} = '{}'", '{{"{}": "{}"}}', "'{}' => '{}',", "**{}:** {}", "- {}: `{}`", "{}:\n{}"],
    *["The {} is {}.", "Our {} for staging was {} until May.", "I changed the {} to {}", "{} - {}", "{}:\t{}"],
    *["run deploy --{} {} now", "<{0}>{1}</{0}>", "| Host | {} |\n|---|---|\n| nas | {} |", "{} is “{}”"],
]


def made_up_secret(dice: random.Random) -> tuple[str, str]:
    """A line with a secret under some label, and the secret."""
    label = dice.choice(["_", "-", " ", ""]).join(dice.choice(LABELS).split())
    label = dice.choice([str.lower, str.upper, str.title])(label)
    characters = dice.choices(string.ascii_letters + string.digits, k=dice.randint(9, 40))
    characters += [dice.choice(string.digits) + dice.choice(string.ascii_lowercase), dice.choice("QZ")]
    characters += dice.choices("!@#$%^&*+-_/", k=dice.randint(0, 2))
    dice.shuffle(characters)
    secret = "".join(characters) + dice.choice(string.ascii_letters)
    return dice.choice(LAYOUTS).format(label, secret), secret


@pytest.mark.parametrize("seed", range(5))
def test_a_labelled_secret_never_survives_and_a_second_pass_changes_nothing(seed):
    dice = random.Random(seed)
    for _ in range(300):
        lines, secrets = zip(*(made_up_secret(dice) for _ in range(dice.randint(1, 3))), strict=True)
        clean, _ = redact("\n\n".join([dice.choice(HARMLESS), *lines]))
        assert not [s for s in secrets if any(s[at : at + 6] in clean for at in range(len(s) - 5))], lines
        assert redact(clean) == (clean, 0)


@pytest.mark.parametrize("case", CASES)
def test_the_fault_file_loses_its_secrets_and_nothing_else(case):
    clean, count = redact(case)
    assert not PART_OF_A_SECRET.search(clean)
    assert (clean == case) == (count == 0) == (case in HARMLESS)


@pytest.mark.parametrize("case", MARKED)
def test_just_the_marked_text_goes(case):
    case = case.replace("⏎", "\n")
    assert redact(re.sub("[⟦⟧]", "", case))[0] == re.sub("⟦.*?⟧", "[REDACTED]", case)


@pytest.mark.parametrize("command", ["ingest", "memory add"])
def test_the_fault_file_through_the_commands(cashew, brain, home, command):
    if command == "ingest":
        cashew("ingest", str(FAULTS))
    else:
        for start in range(0, len(CASES), 9):
            cashew("memory", "add", "\n\n".join(CASES[start : start + 9]))
    stored = "\n".join(states(brain))
    assert not PART_OF_A_SECRET.search(stored)
    assert stored.count("[REDACTED]") >= 30
    assert [line for line in HARMLESS if line not in stored] == []
    files = [file for file in home.rglob("*") if file.is_file()]
    assert files
    assert [file for file in files if b"FakeQQ" in file.read_bytes()] == []


@pytest.mark.parametrize(
    "secret",
    [
        SECRET,
        "ghp_" + "a1B2" * 9,
        "AKIA" + "IOSFODNN7EXAMPLE",
        "xoxb-" + "1234567890-abcDEF",
        "eyJhbGciOiJI.eyJzdWIiOiIx.SflKxwRJSMeK",
        "-----BEGIN RSA PRIVATE KEY-----\nMIIEowIBAAKCAQEA7bq\n\nabcdMIIEowIBAAKCAQEA\n-----END RSA "
        "PRIVATE KEY-----",
        "postgres://app:hunter2@db.example.com/x",
        "password=correcthorse",
        "api_key: 'f00dfeed1234'",
        "the password is tr0ub4dor",
        "Authorization: Bearer abc123def456ghi789",
        "AWS_SECRET_ACCESS_KEY=wJalrXUtnFEMI/K7MDENG/bPxRfiCY",
    ],
)
def test_secrets_are_redacted_on_every_way_in(brain, tmp_path, secret):
    text = f"Deploys log in with {secret} since Monday."
    assert brain.extract(text).redacted
    brain.remember(text)
    brain.ingest(write(tmp_path / "n.md", f"# {secret.splitlines()[0] * (len(secret) < 60)}\n\n{text}"))
    brain.ingest(write(tmp_path / "conversations.json", json.dumps(export([text]))))
    stored = json.dumps(list(brain.export()))
    assert (
        max(
            secret.replace("@", " ").replace("=", " ").replace(":", " ").replace("'", " ").split(),
            key=lambda w: (any(map(str.isdigit, w)), len(w)),
        )
        not in stored
    )
    assert "since Monday" in stored


@pytest.mark.parametrize(
    "text",
    [
        "Set ANTHROPIC_API_KEY before running.",
        "api_key = os.environ['KEY']",
        "token: $GITHUB_TOKEN",
        "The token is rotated weekly.",
        "Max token: 128000 per request",
        "The design token is color-blue-500",
        "The password is stored in the vault.",
        "Fixed in commit 3f9a2c1d4e5b6a7980123456789abcdef0123456.",
        "The id is 123e4567-e89b-12d3-a456-426614174000.",
        "Use https://example.com:8080/a@b for task-runner-configuration-files.",
        "The password is 12-character at least.",
    ],
)
def test_names_hashes_and_uuids_survive(text):
    assert redact(text) == (text, 0)


def test_redaction_comes_with_a_notice(cashew):
    assert "redacted" in cashew("memory", "add", f"The key is {SECRET}").stderr


def test_private_spans_nest_and_an_open_one_runs_to_the_end(brain):
    assert strip_private("a <private>b <PRIVATE>c</private> d</private> e <private>f") == "a  e "
    assert strip_private("Wrap it in `<private>` tags.") == "Wrap it in `<private>` tags."
    brain.extract("The shed is red. <private>The code is 4711.\n\nTell nobody.</private> The gate is green.")
    assert list(states(brain)) == ["The gate is green.", "The shed is red."]


@pytest.mark.parametrize(
    ("label", "value"),
    [
        ("**Password:** ", "Hunter2Hunter2"),
        ("**API key**: ", "8f3kd92kfj39dk20dk3l"),
        ("AWS_SECRET_ACCESS_KEY=", "/JalrXUtnFEMIK7MDENGbPxRfiCYEXAMPLEKEY12"),
        ("Admin password: ", "$ecr3tP4ss!x"),
        ("Router password: ", "Tr0ub(4dor3x"),
        ("DB password: ", "Sunshine"),
        ("The password for staging is ", "Xk9mQ2vL77z"),
        ("DB_PASS=", "Zx81kkq0pw"),
        ("export STRIPE_KEY=", "9f8a7b6c5d4e3f2a1b0cXyZ12345"),
    ],
)
def test_labelled_secrets(label, value):
    assert redact(label + value) == (label + "[REDACTED]", 1)


@pytest.mark.parametrize(
    "span",
    [
        "<private>Zeta</private>",
        '<private reason="a > b">Zeta</private>',
        "<private hr>Zeta</private>",
        "<PRIVATE>Zeta</Private >",
        "< private >Zeta< / private >",
        "<private\n  reason='hr'>Zeta\n\nZeta</private>",
        "<private>Zeta<private>Zeta</private>Zeta</private>",
        "<private>Zeta `</private>` Zeta</private>",
        "<private>Zeta</private>Zeta</private>",
        "<priavte>Zeta</privte>",
        "<private Zeta</private>",
        "<private>Zeta<\\private>",
        "<private-note>Zeta</private-note>",
        "<private key>Zeta</private>",
        "[private]Zeta[/private]",
        "&lt;private&gt;Zeta&lt;/private&gt;",
        "\\<private\\>Zeta\\</private\\>",
        "＜private＞Zeta＜/private＞",
    ],
)
@pytest.mark.parametrize(("before", "after"), [("Run `make`", "`now`."), ("A ` and ", " a `."), ("", "")])
def test_every_spelling_of_a_span_is_dropped(before, span, after):
    assert strip_private(before + span + after) == before + after
    assert withholds(before + span + after)


@pytest.mark.parametrize("tag", ["<private>", "<Private why=hr>", "<private/>", "<privat>", "<private "])
def test_an_unclosed_span_runs_to_the_end_with_a_warning(tag, caplog):
    assert strip_private(f"It`s open {tag}Zeta, run `make`.\n\nZeta") == "It`s open "
    assert "never closed" in caplog.text


@pytest.mark.parametrize(
    "text",
    [
        "Use the `<private>` tag, and end with `</private>`.",
        "Write ``<private>…</private>`` or run `grep '<private>' notes.md`.",
        "Wrap it in <PrivateRoute>the page</PrivateRoute> or <pre>this</pre>.",
        "Run ssh -i <private key> <private-ip> and see [private](notes.md).",
        "Don't store this in localStorage, and don't save this file yet.",
        "I don't remember this. They don't record that.",
        "Read the id off the record and take his name off the record.",
        'Add an off-the-record mode. It starts when I say "off the record".',
        "How does off the record work?",
        "Split the work between you and me.",
        "For the record, we keep this between the two services.",
    ],
)
def test_a_mention_withholds_nothing(text):
    assert not withholds(text)
    assert without_withheld(text) == text


@pytest.mark.parametrize(
    ("rest", "kept"),
    [
        ("Off the record, Zeta is leaving. So is Eta.", True),
        ("OFF THE RECORD:\nZeta is leaving.", True),
        ("Keep this between us: Zeta is leaving.", True),
        ("Please don’t remember this, but Zeta is leaving.", True),
        ("Between you and me, Zeta is leaving.", True),
        ("Do not store the following. Zeta is leaving.", True),
        ("Let's go off the record. Zeta is leaving.", True),
        ("<private>Zeta is leaving.", True),
        ("Zeta is leaving, but that's off the record.", False),
        ("Zeta is leaving (off the record).", False),
        ("Zeta is leaving. Don't save this, please.", False),
        ("Zeta is leaving. Don't record this. Now fix the build.", False),
        ("Zeta is leaving. That stays between us, so tell nobody.", False),
        ("Zeta is leaving. I don't want you to remember this.", False),
    ],
)
def test_going_off_the_record(rest, kept):
    assert withholds(f"We ship on Friday. {rest}")
    assert without_withheld(f"We ship on Friday. {rest}").strip() == ("We ship on Friday." if kept else "")
