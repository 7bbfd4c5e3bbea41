"""Duplicates, corrections, forgetting and privacy."""

import itertools
import json

import pytest
from helpers import FACTS, ROOT, SECRET, export, live, states, texts, write
from hypothesis import given
from hypothesis import strategies as st

from cashew import Brain, View
from cashew.learn.compare import Relation, relate, same_fact
from cashew.text.secrets import redact, strip_private

STANDUP = [
    ("Standup is at 09:15", "2026-01-10"),
    ("Standup moved to 10:00", "2026-03-10"),
    ("Standup is now 09:45", "2026-06-10"),
]
PAIRS = json.loads((ROOT / "scripts" / "data" / "pairs.json").read_text())["pairs"]


@pytest.mark.parametrize("order", list(itertools.permutations(STANDUP)))
def test_the_time_it_was_said_decides(brain, order):
    for text, time in order:
        brain.remember(text, time=time)
    assert texts(brain.recall("when is standup")) == ["Standup is now 09:45"]
    assert texts(brain.recall("when is standup", history=True)) == [text for text, _ in reversed(STANDUP)]
    for day, current in (
        ("2025-12-01", []),
        ("2026-02-01", STANDUP[:1]),
        ("2026-03-10", STANDUP[1:2]),
        ("2026-07-01", STANDUP[2:]),
    ):
        assert texts(brain.recall("when is standup", as_of=day)) == [text for text, _ in current]


def test_corrections_on_the_command_line(cashew):
    for text, time in STANDUP:
        cashew("memory", "add", text, "--time", time)
    assert cashew.found("standup") == ["Standup is now 09:45"]
    assert len(cashew.found("standup", "--history")) == 3
    assert cashew.found("standup", "--as-of", "2026-01-10") == ["Standup is at 09:15"]
    assert "not a date" in cashew("context", "--hints", "x", "--as-of", "someday", code=1).stderr


def test_saying_the_old_thing_again_makes_it_current_again(brain):
    for text, time in [*STANDUP[:2], ("standup is at 09:15.", "2026-05-01")]:
        brain.remember(text, time=time)
    assert live(brain) == ["Standup is at 09:15"]
    assert texts(brain.recall("standup", as_of="2026-04-01")) == ["Standup moved to 10:00"]


def test_the_same_fact_strengthens_and_adds_a_source(brain):
    first = brain.remember("Do not force-push to the release branch.")
    brain.extract("Don't force-push to release branch", source="wiki")
    detail = brain.show(first.id)
    assert [source.source for source in detail.sources] == [
        "manual",
        "wiki",
    ] and detail.memory.importance > first.importance
    assert len(live(brain)) == 1


@pytest.mark.parametrize(
    "pair",
    [
        ("I'd like tea.", "I would like tea"),
        ("She's away", "she is away"),
        ("Pens & paper are free", "Pens and paper are free"),
        ("The on-call rota is weekly", "On call rota is weekly"),
        ("dont push to main", "Don't push to main"),
    ],
)
def test_spellings_of_one_fact(brain, pair):
    assert [brain.remember(text).outcome for text in pair] == ["added", "reinforced"]


def test_nothing_that_differs_is_a_duplicate_and_nothing_distinct_is_hidden():
    for pair in PAIRS:
        assert pair["relation"] == "same" or not same_fact(pair["old"], pair["new"]), pair
        assert pair["relation"] == "update" or relate(pair["old"], pair["new"]) != Relation.UPDATE, pair


def test_a_possible_conflict_keeps_both_with_the_newer_first(brain, cashew):
    old, new = brain.remember("The deadline is March 14."), brain.remember("The deadline is March 28.")
    assert [(hit.id, hit.conflicts) for hit in brain.recall("deadline")] == [(new.id, [old.id]), (old.id, [new.id])]
    assert "March 14" in cashew("think").stdout
    cashew("memory", "settle", old.id, new.id)
    assert live(brain) == [old.content] and not brain.conflicts()


def test_a_correction_stays_within_its_scope_and_voice(brain):
    brain.remember("The API listens on port 80.", project="north")
    brain.remember("The API now listens on port 81.", project="south")
    brain.remember("Lunch is at 12:00.")
    brain.remember("Lunch moved to 13:00.", role="assistant")
    brain.remember("Tea is at 16:00. Biscuits are in the red tin.")
    brain.remember("Tea moved to 17:00.")
    assert len(live(brain)) == 6


def test_user_control_by_id_prefix(cashew, brain):
    old = brain.remember("The wiki is on the intranet.", tags=["docs"]).id
    new = cashew.json("memory", "add", "Documentation is a folder of Markdown.", "--supersedes", old[:5])["id"]
    assert f"superseded: by {new}" in cashew("memory", "show", old[:5]).stdout
    edited = cashew.json(
        "memory",
        "edit",
        new[:5],
        "Documentation is in git.",
        "--tags",
        "x",
        "--type",
        "decision",
        "--domain",
        "work",
    )
    assert (edited["tags"], edited["type"], edited["domain"]) == (["x"], "decision", "work")
    assert [m["id"] for m in cashew.json("memory", "history", old)["results"]] == [old, new, edited["id"]]
    assert cashew.json("memory", "edit", edited["id"], "--remove-tags", "x")["tags"] == []
    cashew("pin", edited["id"][:6])
    assert cashew.json("permanent", "--stats") == {"permanent": 1} and "in git" in cashew("permanent").stdout
    cashew("unpin", edited["id"])
    cashew("memory", "restore", old)
    assert len(cashew.json("memory", "list")["results"]) == 2
    assert [
        m["id"]
        for m in cashew.json("memory", "list", "--state", "superseded", "--type", "fact", "--limit", "1")["results"]
    ] == [new]
    assert "wiki" in cashew("memory", "search", "wiki").stdout
    assert "No memory has the id" in cashew("memory", "show", "zzzzzz", code=1).stderr


def test_a_forgotten_memory_does_not_return_with_its_source(brain, tmp_path):
    note = write(tmp_path / "notes" / "a.md", "The safe is behind the painting.\n")
    brain.ingest(note.parent)
    gone = brain.forget(brain.recall("safe")[0].id)
    write(note, "The safe is behind the painting.\n\nThe cat is grey.\n")
    write(note.with_name("b.md"), "the safe is behind the painting")
    assert brain.ingest(note.parent).forgotten == 1
    assert "painting" not in brain.context("safe painting", View(states=("live", "superseded"))).text + str(
        brain.audit()
    )
    brain.restore(gone.id)
    assert brain.recall("safe")[0].id == gone.id


def test_purge_leaves_no_trace_in_the_files(cashew, brain, home, daemon):
    secret = brain.remember("Zanzibarella Quixwell owes me money.")
    brain.remember("The hedge needs trimming.")
    derived = brain.take_insights({"insights": ["Debts are piling up."], "source_node_ids": [secret.id]}).insights[
        0
    ]
    backup = brain.backup()
    cashew.found("Zanzibarella")
    purged = cashew.json("memory", "forget", secret.id, "--purge")
    assert (purged["derived"], purged["backups"]) == ([derived.id], [str(backup)])
    brain.close()  # reading the file would drop this process's locks on it
    for file in (home / ".cashew").glob("graph.db*"):
        assert b"anzibar" not in file.read_bytes() and b"uixwel" not in file.read_bytes(), file
    assert cashew.found("hedge trimming") == ["The hedge needs trimming."]
    assert brain.extract(secret.content).forgotten == 1
    assert "purged" in cashew("memory", "restore", secret.id, code=1).stderr
    assert brain.check() == ([], [])
    assert brain.remember(secret.content).content == secret.content


SENTENCES = [
    "Quokka surgery is on 3 May.",
    "Quokka surgery moved to 9 May.",
    "quokka surgery is on 3 may",
    "Quokka surgeries are really on 3 May.",
]
STEPS = st.lists(
    st.tuples(
        st.sampled_from(["remember", "extract", "think", "edit", "sleep", "forget", "restore"]),
        st.sampled_from(SENTENCES),
    ),
    max_size=7,
)


def test_no_sequence_of_writes_shows_private_text(tmp_path):
    numbers = itertools.count()

    @given(STEPS, STEPS)
    def check(before, after):
        with Brain.open(tmp_path / f"{next(numbers)}.db") as brain:
            brain.remember("The hedge needs trimming.")

            def play(steps, target):
                for action, text in steps:
                    if action in ("remember", "extract"):
                        getattr(brain, action)(text)
                    elif action == "sleep":
                        brain.sleep()
                    elif target and action == "think":
                        brain.take_insights(
                            {"insights": ["Wombat recovery will take weeks."], "source_node_ids": [target]}
                        )
                    elif target and action == "edit" and brain.get(target).state != "forgotten":
                        brain.edit(target, "Wombat clinic has rebooked the operation.")
                    elif target and action != "edit":
                        getattr(brain, action)(target)

            play(before, None)
            private = brain.remember(SENTENCES[0], tags=["Vault:Private"])
            play(after, private.id)
            view = View(
                exclude_tags=("vault:private",), states=("live", "superseded", "merged", "decayed", "forgotten")
            )
            shown = [
                brain.context("quokka wombat", view).text,
                list(brain.export(view)),
                brain.stats(view),
                brain.audit(view),
                brain.map(view),
                brain.think(view=view),
            ]
            assert "quokka surgery is on 3 may" not in str(shown).lower() and "wombat" not in str(shown).lower()

    check()


def test_a_correction_of_a_private_memory_is_private(brain):
    brain.remember(SENTENCES[0], tags=["vault:private"])
    assert brain.remember(SENTENCES[1]).tags == ["vault:private"]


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
    ("how", "text"),
    [
        ("ingest", "# Divorce #vault/private\n\nThe lawyer is Okafor."),
        ("ingest", "---\ntags: [vault/private/legal]\n---\nThe lawyer is Okafor."),
        ("ingest", "---\ntags:\n  - vault: private\n---\nThe lawyer is Okafor."),
        ("extract", "---\ntags: [vault:private]\n---\nThe lawyer is Okafor."),
        ("extract", "The lawyer is Okafor. #vault/private"),
        ("remember", "The lawyer is Okafor. #vault:private"),
        ("tags", "work vault:private"),
    ],
)
def test_every_way_of_marking_text_private(brain, tmp_path, how, text):
    if how == "tags":
        brain.remember("The lawyer is Okafor.", tags=[text])
    else:
        getattr(brain, how)(write(tmp_path / "a.md", text) if how == "ingest" else text)
    assert [("Okafor" in m.content, "vault:private" in m.tags) for m in brain.memories()] == [(True, True)]


@pytest.mark.parametrize("edited", ["# My health\nDiagnosis is asthma.", "# Health\nDiagnosis is severe asthma."])
def test_privacy_survives_an_edit_and_another_scope(brain, tmp_path, edited):
    note = write(tmp_path / "a.md", "# Health\nDiagnosis is asthma.")
    brain.retag(brain.ingest(note).added[0], ["vault:private"])
    brain.ingest(write(note, edited))
    brain.remember("diagnosis is asthma", project="north")
    assert len(live(brain)) == 2 and not brain.recall("diagnosis", exclude_tags=["vault:private"])


@pytest.mark.parametrize("how", ["forget", "purge", "purge twice"])
@pytest.mark.parametrize(
    ("before", "after", "kept"),
    [
        ("{} The clinic opens at nine.", "{} The clinic now opens at ten.", ["The clinic now opens at ten."]),
        ("{}", "Bring the blue folder. {} Park at the back.", ["Bring the blue folder. Park at the back."]),
        ("{} The clinic opens at nine.", "The clinic opens at nine.\n\n{}", []),
    ],
)
def test_a_forgotten_sentence_stays_out_of_its_reworded_note(brain, tmp_path, how, before, after, kept):
    sentence, folder = "Quixwell was diagnosed with asthma.", tmp_path / "notes"
    memory_id = brain.ingest(write(folder / "a.md", before.format(sentence)).parent).added[0]
    for _ in how.split():
        getattr(brain, how.split()[0])(memory_id)
    note = (folder / "a.md").rename(folder / "b.md")
    brain.ingest(folder)
    for heading in ("", "# Health\n"):
        write(note, heading + after.format(sentence))
        assert brain.ingest(folder).forgotten and live(brain) == kept


def test_a_purge_survives_a_new_heading_and_a_restore(cashew, brain, tmp_path):
    note = write(tmp_path / "a.md", "# Health\nDiagnosis is asthma.")
    memory_id = brain.ingest(note).added[0]
    brain.backup()
    brain.purge(memory_id)
    assert brain.ingest(write(note, "# My health\nDiagnosis is asthma.")).forgotten == 1
    cashew("restore")
    assert not states(brain)


@pytest.mark.parametrize(
    "pair",
    [
        ("Dana owns a dog", "Eli now owns a dog"),
        ("My sister is vegetarian", "My sister is now pregnant"),
        ("Sam is in the book club", "Sam is now in the chess club"),
        ("Dana works at Stripe", "Dana now works at home"),
        ("Standup is at 09:15", "Standup should be moved to 10:00"),
        ("The office is in Berlin", "The office will be moved to Paris"),
        ("Run git branch -d old", "Run git branch -D old"),
        ("The limit is 5 MB", "The limit is 5 Mb"),
        ("The kiln is serviced in May.", "The kiln was upgraded to a digital controller."),
        ("My tent is green.", "I replaced my tent's poles."),
        ("I use a standing desk.", "I switched to a standing desk last year."),
        ("Gate 1 opens at 06:00.", "Gate 2 now opens at 07:00."),
        ("The portal went down on 3 May.", "The portal went down on 9 June."),
        ("We stock pears and plums.", "We no longer stock pears."),
        ("The form is available in Danish.", "The form is now also available in Czech."),
        *(
            ("The regatta is on June 4", denied)
            for denied in (
                "The regatta has not moved to June 9",
                "The regatta was never postponed to June 9",
                "The regatta is not now on June 9",
                "The regatta wasn't cancelled",
                "Ida wants the regatta moved to June 9",
                "The club asked for the regatta to be moved to June 9",
                "The regatta can be moved to June 9",
                "The junior regatta moved to June 9",
                "Ida's regatta moved to June 9",
            )
        ),
        ("I live in Ghent", "I almost moved to Lille"),
        ("Lunch is at 12:15", "Friday lunch moved to 13:00"),
        ("Lunch is at 12:15", "Lunch moved to 13:00 for today only"),
        ("I take iron", "I now take vitamin D"),
        ("We ship to Peru", "We now ship to Chile"),
        ("Logs are kept for 9 days in production.", "Logs are now kept for 2 days in staging."),
    ],
)
def test_what_may_still_be_true_is_not_hidden(brain, pair):
    assert [brain.remember(text).outcome for text in pair] == ["added"] * 2 and live(brain) == sorted(pair)


@pytest.mark.parametrize(
    "pair",
    [
        ("The deadline is March 14", "The deadline is now March 28"),
        (
            "The safety briefing starts at 08:30.",
            "We pushed the safety briefing back to 09:10 because of the trains.",
        ),
        ("The ticket kiosk runs Debian 11.", "The ticket kiosk was upgraded to Debian 13 over the weekend."),
        ("Use Mocha for unit tests", "Use Ava instead of Mocha"),
        ("Guests may park in the yard.", "Guests may no longer park in the yard."),
        ("Ida owns the tide tables.", "Bo has taken over the tide tables."),
        ("I live in Ghent.", "I moved to Lille."),
        ("The regatta is on June 4", "The regatta is on June 9, not June 4"),
        ("The boat is called Petrel", "The boat is now called Shearwater"),
        ("Lunch is at 12:15", "lunch's now at 13:00"),
        ("The shop is open 09:00 to 17:00.", "Effective immediately, the shop is open 10:00 to 18:00."),
        ("The archive is on the second floor.", "The archive has moved to the fourth floor."),
        ("The hives are inspected monthly.", "The hives are now inspected weekly."),
        ("The mooring fee is 300 euros.", "The harbour master raised the mooring fee from 300 to 340 euros."),
        ("The default font is Garamond.", "Since the redesign, the default font is Lato."),
        ("Parcels are weighed by Scalewise.", "Tarebox has replaced Scalewise for weighing parcels."),
    ],
)
def test_the_ways_of_announcing_a_change(brain, pair):
    for text in pair:
        brain.remember(text)
    assert live(brain) == [pair[1]]


def test_the_rows_of_one_note_are_no_conflict(brain, tmp_path):
    brain.ingest(write(tmp_path / "a.md", "- The timeout is 30 seconds.\n- The timeout is 120 seconds."))
    assert len(live(brain)) == 2 and not brain.conflicts()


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


def test_a_terse_correction_is_found_by_the_words_of_what_it_corrects(brain):
    brain.extract("\n".join(FACTS))
    old = brain.remember("Unit tests are run with Jest.", tags=["js"])
    middle = brain.remember("Mocha, after all.", supersedes=old.id)
    new = brain.remember("Make that Vitest.", supersedes=middle.id)
    for _ in range(5):  # cold, and then warm
        assert texts(brain.recall("What runs the unit tests?", min_relevance=0.83)) == [new.content]
    assert texts(brain.recall("What runs the unit tests?", min_relevance=0.83, as_of="2099-01-01")) == [new.content]
    assert not brain.recall("What runs the unit tests?", min_relevance=0.83, exclude_tags=["js"])
    brain.forget(new.id)
    assert not brain.recall("What runs the unit tests?", min_relevance=0.83)


def test_two_tickets_are_no_conflict_and_an_id_picks_its_own_from_a_real_one(brain):
    for number in (41, 42):
        brain.remember(f"OPS-{number}: login is slow for new users")
    assert not brain.conflicts()
    old, new = (brain.remember(f"The depot's gateway is gw{number}.example.com.") for number in (1, 2))
    assert brain.conflicts() and brain.recall("depot gateway")[0].id == new.id
    assert brain.recall("depot gateway gw1.example.com")[0].id == old.id


def test_a_mirrored_edit_whose_new_text_is_withheld_forgets_nothing(brain):
    brain.mirror("Lives in Oslo.", None)
    brain.mirror("", "Lives in Oslo.")
    assert live(brain) == ["Lives in Oslo."]
