"""Redaction and `<private>` spans."""

import json

import pytest
from helpers import SECRET, export, states, write

from cashew.text.secrets import redact, strip_private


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
