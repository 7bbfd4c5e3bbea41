"""Duplicates, forgetting and privacy."""

import itertools

import pytest
from helpers import live, states, write
from hypothesis import given
from hypothesis import strategies as st

from cashew import Brain, View
from cashew.curate.control import mirror
from cashew.views import graph_map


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


@pytest.mark.slow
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
                graph_map.level(brain.store, view, None, None, 0),
                brain.think(view=view),
            ]
            assert "quokka surgery is on 3 may" not in str(shown).lower() and "wombat" not in str(shown).lower()

    check()


def test_a_correction_of_a_private_memory_is_private(brain):
    brain.remember(SENTENCES[0], tags=["vault:private"])
    assert brain.remember(SENTENCES[1]).tags == ["vault:private"]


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


def test_a_mirrored_edit_whose_new_text_is_withheld_forgets_nothing(brain):
    mirror(brain.writer(), "Lives in Oslo.", None, {})
    mirror(brain.writer(), "", "Lives in Oslo.", {})
    assert live(brain) == ["Lives in Oslo."]
