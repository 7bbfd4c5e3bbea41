"""What is hidden stays hidden. `test_reach.py` checks that nothing else is."""

import itertools
import json
import shutil

import pytest
from helpers import FACTS, ROOT, export, live, states, write
from hypothesis import given, settings
from hypothesis import strategies as st

from cashew import Brain, View
from cashew.config import Caller
from cashew.curate.forgetting import still_quoting
from cashew.privacy import PRIVATE, clean_tags, marks_private
from cashew.records import STATES

PUBLIC = View(exclude_tags=(PRIVATE,), states=("live", "superseded"))
SECRET = "Quixwell was diagnosed with asthma."


def hide(brain, how, memory_id):
    if how == "purge":
        return brain.purge(memory_id, everywhere=True)
    if how == "private":
        return brain.retag(memory_id, [PRIVATE])
    for listed in still_quoting(brain.store, brain.forget(memory_id)):
        brain.forget(listed)
    return None


def shown(brain, query):
    """All that a reader who may not see private memories can get."""
    parts = [
        brain.context(query, PUBLIC, min_relevance=0).text,
        brain.leads(query, View())[1],
        list(brain.export(PUBLIC)),
    ]
    return str(parts).lower()


def on_disk(brain):
    brain.close()  # reading the file would drop this process's locks on it
    return b"".join(file.read_bytes() for file in brain.path.parent.glob(f"{brain.path.name}*")).lower()


def holding(brain, word):
    return [m for m in brain.memories(View(states=STATES), limit=-1) if word in m.content]


@pytest.mark.parametrize("how", ["private", "forget", "purge"])
@pytest.mark.parametrize("way", ["ingest", "extract"])
def test_a_parent_bullet_leaves_its_childrens_context(brain, tmp_path, how, way):
    text = (ROOT / "tests" / "faults" / "privacy" / "parent.md").read_text()

    def read(text):
        return brain.ingest(write(tmp_path / "a.md", text)) if way == "ingest" else brain.extract(text, source="a")

    read(text)
    hide(brain, how, holding(brain, "Quokka")[0].id)
    assert "quokka" not in shown(brain, "when is the handover meeting")
    read(f"{text}  - Security will collect the laptop afterwards\n")
    assert "quokka" not in shown(brain, "when is the handover meeting")
    assert "room 9" in brain.leads("when is the handover meeting", View())[1]
    assert not brain.recall("Quokka Smith fraud", view=PUBLIC, min_relevance=0.5)
    assert brain.check() == ([], []) and not brain.embeddings.missing()
    assert (b"quokka" in on_disk(brain)) == (how != "purge")


@pytest.mark.parametrize("marked", [0, 1, 2])
def test_every_version_is_private_if_one_is(brain, marked):
    versions = [brain.remember("Therapy is at 09:15."), brain.remember("Therapy moved to 10:00.")]
    versions.append(brain.edit(versions[1].id, "The counsellor sees me on Fridays."))
    brain.retag(versions[marked].id, [PRIVATE])
    assert not brain.memories(PUBLIC)


@pytest.mark.parametrize("how", ["private", "purge"])
def test_what_a_note_said_before_an_edit_follows(brain, tmp_path, how):
    brain.ingest(write(tmp_path / "a.md", f"{SECRET} The clinic opens at nine."))
    hide(brain, how, brain.ingest(write(tmp_path / "a.md", f"{SECRET} The clinic opens at ten.")).added[0])
    assert "quixwell" not in shown(brain, "asthma")


@pytest.mark.parametrize("how", ["private", "forget", "purge"])
def test_a_thought_and_a_message_that_repeat_a_fact_follow_it(brain, tmp_path, how):
    chat = export([f"Bring the blue folder. {SECRET} Park at the back.", "The gate is green today."])
    brain.ingest(write(tmp_path / "conversations.json", json.dumps(chat)))
    fact = brain.remember(SECRET)
    brain.take_insights({"insights": ["Quixwell should avoid cats."], "source_node_ids": [fact.id]})
    hide(brain, how, fact.id)
    assert "quixwell" not in shown(brain, "asthma") and "The gate is green today." in live(brain)
    if how == "forget":
        brain.restore(fact.id)
        assert set(states(brain).values()) == {"live"}
    if how == "purge":
        assert "Bring the blue folder. Park at the back." in live(brain) and b"quixwell" not in on_disk(brain)


def test_forgetting_leaves_the_opposite_and_another_projects_own(cashew, brain):
    gone = brain.remember("Use yarn for installs.", project="a")
    others = [brain.remember("Use yarn for installs.", project="b"), brain.remember("Never use yarn for installs.")]
    brain.forget(gone.id)
    assert live(brain) == sorted(memory.content for memory in others)
    assert f"{others[1].id} still quotes it" in cashew("memory", "forget", gone.id, "--purge").stdout


@pytest.mark.parametrize("again", [["notes", "--tags", "work"], ["notes/new.md"], ["."]])
def test_a_folder_that_was_imported_as_private_stays_so(cashew, brain, tmp_path, again):
    write(tmp_path / "all" / "notes" / "a.md", FACTS[0])
    cashew("ingest", "notes", "--tags", PRIVATE, cwd=tmp_path / "all")
    write(tmp_path / "all" / "notes" / "new.md", SECRET)
    cashew("ingest", *again, cwd=tmp_path / "all")
    assert SECRET in live(brain) and not brain.memories(PUBLIC)


@pytest.mark.parametrize(
    ("stored", "asked"), [("health", "Health"), ("Health/teeth", "#health"), ("Ärger", "ärger")]
)
def test_an_excluded_tag_is_excluded_in_any_case(brain, stored, asked):
    brain.remember(SECRET, tags=[stored])
    brain.remember(FACTS[0], tags=["healthy"])
    assert [m.content for m in brain.memories(View(exclude_tags=(asked,)))] == [FACTS[0]]


@pytest.mark.parametrize(
    "tag",
    [
        "Vault-Private",
        "vault_private",
        "vault::private",
        "“vault/private”",
        "vault/private; x",
        "vault:privte",
        "private",
    ],
)
def test_a_near_miss_is_the_private_tag_and_can_be_taken_off(brain, tag):
    memory = brain.remember(SECRET, tags=[tag])
    assert not brain.memories(PUBLIC)
    brain.retag(memory.id, remove=[PRIVATE])
    assert brain.memories(PUBLIC) and PRIVATE not in brain.get(memory.id).tags


def test_what_only_resembles_the_private_tag_is_not():
    assert PRIVATE not in clean_tags("private-equity, vault, privacy, vault/public, notes/private/x")
    assert not marks_private("Pass --exclude-tags vault:private, and keep the #private field.")


def test_private_spans_stay_out_of_add_and_edit(cashew, brain):
    added = cashew.json("memory", "add", "The shed is red. <private>The code is 4711.")
    cashew("memory", "edit", added["id"], "The shed is green. <private>The code is 4712.</private>")
    assert "nothing was stored" in cashew("memory", "edit", added["id"], "<private>4713", code=1).stderr
    assert b"code is" not in on_disk(brain) and "The shed is green." in live(brain)[0]


def test_a_purge_outlasts_an_older_backup_a_rename_and_an_extension(cashew, brain, tmp_path):
    brain.backup()
    note = write(tmp_path / "notes" / "a.md", SECRET)
    brain.purge(brain.ingest(note.parent).added[0])
    cashew("restore")
    assert not brain.ingest(note.parent).added
    write(note.rename(note.with_name("b.md")), f"{SECRET} The clinic opens at nine.")
    brain.ingest(note.parent)
    assert live(brain) == ["The clinic opens at nine."] and b"quixwell" not in on_disk(brain)
    assert brain.remember(SECRET).content == SECRET


STEPS = ["extend", "rename", "child", "chat", "think", "sleep", "backup", "restore", "ingest", "move", "exchange"]


@pytest.mark.slow
@pytest.mark.parametrize("how", ["private", "forget", "purge"])
def test_no_sequence_of_steps_brings_hidden_words_back(tmp_path, how):
    numbers = itertools.count()

    @settings(max_examples=25)
    @given(st.lists(st.sampled_from(STEPS), max_size=5), st.lists(st.sampled_from(STEPS), max_size=5))
    def check(before, after):
        story = Story(tmp_path / str(next(numbers)))
        for step in before:
            story.play(step)
        story.play("ingest")
        hide(
            story.brain,
            how,
            next(m for m in holding(story.brain, "Quixwell was") if m.state == "live" and m.layer == "fact").id,
        )
        for step in after:
            # A backup from before the note was read knows nothing of it. Only a purge leaves a trace there.
            story.play("ingest" if step == "restore" and how != "purge" else step)
        assert "quixwell" not in shown(story.brain, "asthma inhaler")
        assert how != "purge" or b"quixwell" not in on_disk(story.brain)
        story.brain.close()

    check()


class Story:
    """A note that holds the secret, and the things that can happen to it and to its brain."""

    def __init__(self, folder):
        self.folder, self.steps = folder, 0
        self.lines = [f"- {SECRET}"]
        self.note = write(folder / "notes" / "0.md", self.lines[0])
        self.brain = Brain.open(folder / "b.db")
        self.brain.backup()
        self.brain.ingest(self.note.parent)

    def play(self, step):
        self.steps += 1
        brain, other = self.brain, self.folder / f"{self.steps}.db"
        if step == "extend":
            self.lines[0] += f" {FACTS[self.steps % len(FACTS)]}"
        elif step == "child":
            self.lines.append(f"  - Inhaler number {self.steps} is in the drawer")
        elif step == "rename":
            self.note = self.note.rename(self.note.with_name(f"{self.steps}.md"))
        elif step == "chat":
            chat = export([f"Good morning to you all. {SECRET}"], start=f"2025-03-{self.steps:02}")
            brain.ingest(write(self.folder / f"{self.steps}" / "conversations.json", json.dumps(chat)))
        elif step == "think" and (sources := [m.id for m in holding(brain, "Quixwell was") if m.state == "live"]):
            brain.take_insights({"insights": ["Quixwell should avoid cats."], "source_node_ids": sources})
        elif step in ("sleep", "backup"):
            getattr(brain, step)()
        elif step == "restore":
            brain.close()
            Brain.restore_backup(Caller(db=str(brain.path)))
        elif step in ("move", "exchange"):
            with Brain.open(other) as second:
                if step == "exchange":
                    second.ingest(self.note.parent)
                second.merge([json.dumps(record) for record in brain.export()].copy)
                lines = [json.dumps(record) for record in second.export()]
            brain.merge(lines.copy)
            if step == "move":
                brain.close()
                shutil.move(other, brain.path)
                self.brain = Brain.open(brain.path)
        if step in ("extend", "child", "rename", "ingest"):
            write(self.note, "\n".join(self.lines))
            self.brain.ingest(self.note.parent)
