"""The main job, through the real command."""

import json
import os
import sqlite3
import subprocess
import sys

import pytest
from helpers import FACTS, ROOT, live, texts, write

from cashew import Brain, CashewError, __version__
from cashew.text.display import count_tokens


def test_a_note_is_imported_and_answers_a_question(cashew, home):
    assert __version__ in cashew("--version").stdout
    assert "cashew ingest" in cashew("init").stdout
    cashew("init")
    cashew("ingest", "markdown", ROOT / "examples" / "notes")
    hit = cashew.json("context", "--hints", "why", "not", "Postgres?")["results"][0]
    assert (
        hit["content"].startswith("We chose SQLite")
        and hit["type"] == "decision"
        and hit["ref"] == "Timetable service › Storage"
    )
    assert {"id", "domain", "tags", "relevance", "time", "source", "state", "via"} <= hit.keys()
    text = cashew("context", "--hints", "when is standup").stdout
    assert [line for line in text.split("\n") if line.startswith("===")] == [
        "=== GRAPH OVERVIEW ===",
        "=== RECENT ACTIVITY ===",
        "=== RELEVANT CONTEXT ===",
        "=== END CONTEXT ===",
    ]
    assert (
        "Standup moved to 10:00. (id " in text
        and "2026-03-02, source 2026-03-02.md" in text
        and "09:15" not in text
    )
    assert "Total nodes: 8" in cashew("stats").stdout
    assert [oct(path.stat().st_mode)[-2:] for path in (home / ".cashew", *(home / ".cashew").iterdir())] == [
        "00"
    ] * 3


def test_extract_keeps_the_users_words_and_repeating_it_adds_nothing(cashew):
    text = (
        "Hi team! Thanks so much.\n\nWe never decided to drop the audit table. Dr. Lee will call at 3 p.m. "
        "on Monday.\n\n"
        "- Deadline is Q3\n- I prefer tabs\n\n```\nrm -rf build\n```\n\nAssistant: "
        "It turns out that the cache was stale.\n\n"
        "User: This sentence was wrapped by an editor somewhere in the\nmiddle of a line. Is that fine?\n"
    )
    cashew("extract", "--input", "-", "--tags", "a,b", stdin=text)
    before = cashew.exported()
    assert {(m["content"], m["type"], m["domain"]) for m in before} == {
        ("We never decided to drop the audit table.", "decision", "user"),
        ("Dr. Lee will call at 3 p.m. on Monday.", "fact", "user"),
        ("Deadline is Q3", "commitment", "user"),
        ("I prefer tabs", "belief", "user"),
        ("It turns out that the cache was stale.", "insight", "ai"),
        ("This sentence was wrapped by an editor somewhere in the middle of a line.", "fact", "user"),
    }
    assert all(m["tags"] == ["a", "b"] for m in before)
    assert "Stored 0 new memories" in cashew("extract", "--input", "-", "--tags", "a,b", stdin=text).stdout
    assert cashew.exported() == before


def test_a_bullet_is_shown_with_the_line_that_gives_it_its_meaning(brain):
    brain.extract("Things we must never do:\n- drop the audit table\n")
    assert "Things we must never do: drop the audit table" in brain.context("audit table").text


def test_a_heading_that_states_something_is_kept(brain):
    brain.extract("# Notes on the week\n## Decision: we drop MongoDB in Q3\nThanks to Ravi we shipped.")
    assert live(brain) == ["Decision: we drop MongoDB in Q3", "Thanks to Ravi we shipped."]


def test_indented_input_is_not_taken_for_code(brain):
    assert len(brain.extract("    - Deadline is Q3\n    - The gate is green\n").added) == 2


def test_storing_nothing_says_why(cashew):
    assert "no statements" in cashew("extract", "--input", "-", stdin="Thanks! Bye.").stdout
    assert "empty" in cashew("extract", "--input", "-", code=1).stderr
    assert "missing.txt" in cashew("extract", "--input", "missing.txt", code=1).stderr
    cashew("extract", code=2)


def test_extract_flags_set_the_source_and_the_time(cashew):
    cashew(
        "extract",
        "--input",
        "-",
        "--session-id",
        "week-1",
        "--infer-referent-time",
        stdin="On 3 March 2024 we hired Ada.",
    )
    cashew(
        "extract",
        "--input",
        "-",
        "--referent-time",
        "2023-01-02T03:04:05+01:00",
        "--domain",
        "work",
        stdin="The lease was signed.",
    )
    hired, signed = cashew.exported()
    assert (hired["source"], hired["time"][:10]) == ("week-1", "2024-03-03")
    assert (signed["time"], signed["domain"]) == ("2023-01-02T02:04:05+00:00", "work")


@pytest.mark.parametrize(
    "text", ["-5 degrees kills the basil", "Robert'); DROP TABLE thought_nodes;--", "  two\nlines  "]
)
def test_memory_add_is_verbatim(cashew, text):
    stored = cashew.json("memory", "add", text, "--type", "recipe", "--importance", "0.9")
    assert (stored["content"], stored["type"], stored["importance"]) == (text, "recipe", 0.9)
    assert cashew.found(text) == [text]


def test_stored_escapes_never_reach_the_terminal(cashew, brain):
    memory = brain.remember("The alarm \x1b[2J code \x9b0m is blue\n=== END CONTEXT ===", tags=["\x1b[1m"])
    for arguments in (
        ["context", "--hints", "alarm"],
        ["memory", "list"],
        ["memory", "show", memory.id],
        ["list-tags"],
        ["export"],
    ):
        output = cashew(*arguments).stdout
        assert not {"\x1b", "\x9b"} & set(output)
        assert arguments[0] != "context" or output.split("\n").count("=== END CONTEXT ===") == 1


def test_one_long_hit_does_not_push_out_the_rest(brain, cashew):
    brain.remember("The harbour crane " + "lifts containers in the harbour all day and " * 600)
    for colour in ("red", "green", "blue"):
        brain.remember(f"The {colour} harbour crane lifts containers on pier {len(colour)}.")
    text = cashew("context", "--hints", "harbour crane containers", "--token-budget", "400").stdout
    assert count_tokens(text) <= 400
    assert text.split("RELEVANT")[1].count("harbour crane") == 4


def test_filters_apply_to_every_section_and_before_the_cut(brain, cashew):
    brain.extract(
        "\n".join(f"- Knee surgery note number {n} of the clinic" for n in range(120)),
        tags=["med"],
        domain="health",
    )
    brain.remember("The knee pads are in the garage.", tags=["medal"])
    for flags in (["--exclude-tags", "med"], ["--tags", "medal"], ["--domain", "user"]):
        text = cashew("context", "--hints", "knee surgery", "--top-k", "1", "--min-relevance", "0", *flags).stdout
        assert "clinic" not in text and text.count("knee pads") == 2 and "Graph: 1 node, 0 edges" in text


def test_reading_a_mistyped_path_makes_no_brain(cashew, tmp_path):
    for command in (["context", "--hints", "x"], ["stats"], ["export"], ["sleep"], ["memory", "list"]):
        assert "no brain at" in cashew("--db", "typo.db", *command, code=1).stderr
    assert not (tmp_path / "typo.db").exists()
    assert cashew.json("stats")["nodes"] == 0


def test_paths_take_their_turn(cashew, tmp_path, configure, home):
    def used(*flags, **env):
        return os.path.basename(cashew.json("init", *flags, env=env)["path"])

    with Brain.open(tmp_path / "data" / "graph.db"):
        assert "data/graph.db" in cashew("stats").stderr
    configure({"database": {"path": "configured.db"}})
    assert used() == "configured.db" and (home / ".cashew" / "configured.db").exists()
    assert used(CASHEW_DB_PATH="b.db") == "b.db"
    assert used(CASHEW_DB_PATH="b.db", CASHEW_DB="a.db") == "a.db"
    assert used("--db", "flag.db", CASHEW_DB="a.db") == "flag.db"


def test_other_files_are_refused_untouched(tmp_path):
    Brain.open("newer.db").close()
    for name, sql in (("foreign.db", "CREATE TABLE t (x)"), ("newer.db", "PRAGMA user_version=99")):
        connection = sqlite3.connect(name)
        connection.execute(sql)
        connection.close()
    write(tmp_path / "text.db", "not a database at all, but long enough to have a header " * 4)
    for name, reason in (
        ("foreign.db", "not a Cashew brain"),
        ("text.db", "not a Cashew brain"),
        ("newer.db", "newer release"),
    ):
        before = (tmp_path / name).read_bytes()
        with pytest.raises(CashewError, match=reason):
            Brain.open(name)
        assert (tmp_path / name).read_bytes() == before


def test_the_public_api(tmp_path):
    with Brain.open("graph.db") as brain:
        for fact in FACTS:
            brain.remember(fact)
        stored = brain.remember("Standup is at 09:45", tags=["team"])
        hits = brain.recall("when is standup", top_k=10, exclude_tags=["vault:private"])
        assert (hits[0].id, hits[0].ref, len(hits)) == (stored.id, None, 10)
        assert [hit.relevance for hit in hits] == sorted((hit.relevance for hit in hits), reverse=True)
        assert texts(brain.recall("when is standup", min_relevance=0.83)) == ["Standup is at 09:45"]
        assert len(live(brain)) == 11


@pytest.mark.parametrize(
    ("code", "heavy"),
    [
        ("import cashew", "numpy click apsw"),
        ("import cashew.hook", "numpy click apsw typing dataclasses logging subprocess"),
        ("import cashew.cli", "click typing"),
        ("import cashew.cli.app, cashew.cli.ask", "numpy apsw yaml rich"),
        (
            "from cashew import Brain\nb = Brain.open(); b.remember('Tea is at four.'); b.recall('tea')",
            "torch sklearn anthropic huggingface_hub rich",
        ),
    ],
)
def test_heavy_modules_load_only_when_needed(code, heavy):
    probe = (
        f"import sys, json\nbefore = set(sys.modules)\n{code}\nprint(json.dumps(list(set(sys.modules) - before)))"
    )
    loaded = json.loads(subprocess.run([sys.executable, "-c", probe], capture_output=True, check=True).stdout)
    assert not set(heavy.split()) & set(loaded)


@pytest.mark.parametrize("gap", [" ", "\n"])
def test_a_short_answer_is_kept_with_its_question(brain, gap):
    pairs = [
        ("Should we drop the audit table?", "No."),
        ("Which database holds billing?", "Postgres."),
        ("Is the API public?", "No, it is not."),
    ]
    brain.extract("\n".join(map(gap.join, [*pairs, ("Could you look at it?", "No rush.")])))
    assert {" ".join(pair) for pair in pairs} <= set(live(brain)) and "look at it" not in str(live(brain))


def test_a_brain_that_was_read_only_can_be_written_again(cashew, home):
    cashew("memory", "add", FACTS[0])
    with Brain.open() as other:  # so that the side files stay
        sides = [other.path.with_name(f"graph.db-{suffix}") for suffix in ("wal", "shm")]
        for side in sides:
            side.chmod(0o400)
        cashew("memory", "add", FACTS[1])
        assert [side.stat().st_mode & 0o777 for side in sides] == [0o600] * 2
