"""A project is a repository, wherever it is checked out."""

import gzip
import json
import os
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest
from helpers import FACTS, ROOT, git, hook, live, new_repository, transcript, write

from cashew import Brain, View
from cashew.repository import normalised
from cashew.text.words import fingerprint, wording

BOILER, ASK = FACTS[3], "when is the boiler serviced?"
REMOTE = "git@forge.example:acme/shop.git"


def injected(folder):
    return BOILER in hook("prompt", prompt=ASK, cwd=str(folder))


@pytest.mark.parametrize(
    "url",
    [
        REMOTE,
        "https://forge.example/acme/shop",
        "https://ada:p@ss/w#rd@Forge.example/Acme/shop.git/",
        "ssh://git@forge.example:2222/acme/shop.git",
        "forge.example:acme/shop",
    ],
)
def test_every_spelling_of_a_remote_is_one_project(url):
    assert normalised(url) == "forge.example/acme/shop"


def test_memories_follow_a_rename_a_second_clone_and_a_worktree(cashew, daemon, tmp_path, home):
    shop = new_repository(tmp_path / "east" / "shop", "https://ada:hunter2secret@forge.example/acme/shop")
    cashew("memory", "add", BOILER, "--project", ".", cwd=shop)
    git(shop, "worktree", "add", "../side")
    assert injected(tmp_path / "east" / "side")
    assert injected(shop.rename(tmp_path / "east" / "store"))
    assert injected(new_repository(tmp_path / "west" / "other", REMOTE))
    assert not injected(new_repository(tmp_path / "north" / "shop", "git@forge.example:rival/shop.git"))
    assert not injected(new_repository(tmp_path / "east" / "shop"))
    assert cashew.found(ASK, "--project", "forge.example/acme/shop") == [BOILER]
    assert not any(b"hunter2" in file.read_bytes() for file in (home / ".cashew").rglob("*") if file.is_file())


def test_memories_stay_as_a_folder_gains_git_a_commit_and_a_remote(brain, tmp_path):
    folder = tmp_path / "shop"
    folder.mkdir()
    kept, dropped = (brain.remember(fact, project=str(folder)) for fact in (BOILER, FACTS[0]))
    brain.forget(dropped.id)
    for step in (["init"], ["commit", "--allow-empty", "-m", "first"], ["remote", "add", "origin", REMOTE]):
        git(folder, *step)
        assert brain.remember(BOILER, project=str(folder)).id == kept.id
        brain.extract(FACTS[0], project=str(folder), source=step[0])
        assert live(brain) == [BOILER]
    assert brain.get(kept.id).project == "forge.example/acme/shop"
    git(tmp_path, "clone", "shop", "copy")
    assert brain.recall(ASK, project=str(tmp_path / "copy"))[0].id == kept.id
    assert [m.id for m in brain.memories(View(project=str(folder)))] == [kept.id]


def test_a_fork_stays_apart_and_a_changed_remote_keeps_seeing_its_past(cashew, brain, tmp_path):
    shop = new_repository(tmp_path / "shop", REMOTE)
    brain.remember(BOILER, project=str(shop))
    fork = shutil.copytree(shop, tmp_path / "fork")
    git(fork, "remote", "set-url", "origin", "git@forge.example:ada/shop.git")
    assert not brain.recall(ASK, project=str(fork))
    git(shop, "remote", "set-url", "origin", "git@forge.example:acme/store.git")
    assert brain.recall(ASK, project=str(shop))
    assert "project merge forge.example/acme/shop forge.example/acme/store" in cashew("doctor").stdout


def test_a_submodule_sees_its_own_memories_and_those_of_the_repository_around_it(brain, tmp_path):
    shop, library = new_repository(tmp_path / "shop", REMOTE), new_repository(tmp_path / "library")
    git(shop, "-c", "protocol.file.allow=always", "submodule", "add", str(library), "vendor/lib")
    brain.remember(BOILER, project=str(shop))
    brain.remember(FACTS[0], project=str(library))
    assert {m.content for m in brain.memories(View(project=str(shop / "vendor" / "lib")))} == {BOILER, FACTS[0]}
    assert [m.content for m in brain.memories(View(project=str(library)))] == [FACTS[0]]


def test_a_folder_outside_git_is_a_project_but_home_is_not(cashew, daemon, tmp_path, home):
    git(home, "init")
    (home / "notes" / "deep").mkdir(parents=True)
    decision = "We decided that the boiler is serviced each September."
    log = transcript(tmp_path / "t.jsonl", ("user", decision))
    hook("capture", transcript_path=str(log), cwd=str(home / "notes"))
    cashew("capture")
    shop = new_repository(tmp_path / "shop")
    seen = [decision in hook("prompt", prompt=ASK, cwd=str(f)) for f in (home / "notes" / "deep", shop, home)]
    assert seen == [True, False, False]
    assert cashew.json("memory", "add", BOILER, "--project", ".", cwd=home)["project"] is None


@pytest.mark.parametrize("commits", [0, 1])
def test_the_hook_starts_git_only_for_a_folder_that_is_new_or_changed(brain, tmp_path, commits):
    shop = tmp_path / "shop"
    new_repository(shop) if commits else git(tmp_path, "init", "shop")
    brain.remember(BOILER)
    spy = write(tmp_path / "bin" / "git", f'#!/bin/sh\necho >> {tmp_path}/calls\nexec {shutil.which("git")} "$@"\n')
    spy.chmod(0o755)
    calls = []
    for _ in range(3):
        request = json.dumps({"op": "prompt", "prompt": ASK, "folder": str(shop)}).encode()
        subprocess.run(
            ["cashew-hook", "call"], input=request, env={**os.environ, "CASHEW_NO_DAEMON": "1"}, check=True
        )
        calls.append((tmp_path / "calls").read_text())
    assert calls[0] and calls[0] == calls[2]


def test_doctor_names_a_lost_folder_and_merge_joins_it_to_the_new_one(cashew, brain, tmp_path):
    old, new = tmp_path / "old", new_repository(tmp_path / "new", REMOTE)
    old.mkdir()
    for project in (old, new):
        brain.remember(FACTS[1], project=str(project))
        forgotten = brain.remember(FACTS[2], project=str(project))
    brain.forget(forgotten.id)
    brain.remember(BOILER, project=str(old))
    old.rmdir()
    assert f"{old} is gone" in cashew("doctor").stdout and f"{old} (gone)" in cashew("project", "list").stdout
    assert "No memory belongs" in cashew("project", "merge", "nothing", new, code=1).stderr
    assert "is no project" in cashew("project", "merge", old, "typo", code=1).stderr
    assert cashew.json("project", "merge", old, "shop") == {"moved": 3}
    [project] = cashew.json("project", "list")["projects"]
    assert (project["name"], project["memories"], project["folders"]) == ("shop", 2, [str(new)])
    assert brain.remember(BOILER, project=str(new)).outcome == "reinforced"
    assert live(brain) == sorted([BOILER, FACTS[1]])


def test_scope_moves_a_memory_with_its_history_and_travels(cashew, brain, tmp_path):
    shop = new_repository(tmp_path / "shop", REMOTE)
    old = brain.remember("Standup is at 09:15.", project=str(shop))
    new = brain.remember("Standup moved to 10:00.", project=str(shop))
    cashew("import", "-", "--db", "other.db", stdin=cashew("export").stdout)
    assert cashew.json("memory", "scope", new.id[:6], "global")["project"] is None
    assert brain.get(old.id).project is None and brain.remember(new.content).id == new.id
    cashew("import", "-", "--db", "other.db", stdin=cashew("export").stdout)
    assert [(m["id"], m["project"]) for m in cashew.exported("--db", "other.db")] == [
        (old.id, None),
        (new.id, None),
    ]
    assert cashew.json("memory", "scope", new.id, shop)["project"] == "forge.example/acme/shop"


def test_ingest_puts_notes_into_a_project_and_agents_files_into_their_repository(cashew, brain, tmp_path):
    shop = new_repository(tmp_path / "shop", REMOTE)
    for name, fact in zip(("CLAUDE.md", "api/AGENTS.md", "notes.md"), FACTS, strict=False):
        write(shop / name, fact)
    cashew("ingest", shop)
    projects = {m.content: m.project for m in brain.memories()}
    assert [projects[fact] for fact in FACTS[:3]] == ["forge.example/acme/shop"] * 2 + [None]
    cashew("ingest", shop, "--project", "wiki")
    write(shop / "more.md", BOILER)
    cashew("ingest", shop)
    assert [m["project"] for m in cashew.exported()] == ["wiki"] * 4


def format_4_brain(path, project):
    """The released brain, with three of its memories put under a path as that release would have stored them."""
    write(path, gzip.decompress((ROOT / "tests" / "brains" / "format-4.db.gz").read_bytes()))
    with closing(sqlite3.connect(path)) as db, db:
        for fact, state, content in (
            (BOILER, "live", BOILER),
            (FACTS[0], "forgotten", FACTS[0]),
            (FACTS[1], "forgotten", ""),
        ):
            assert db.execute(
                "UPDATE thought_nodes SET project = ?, fingerprint = ?, state = ?, content = ? WHERE wording = ?",
                (str(project), fingerprint(fact, str(project)), state, content, wording(fact)),
            ).rowcount
    return path


def test_path_scoped_memories_of_format_4_follow_their_repository(tmp_path):
    shop, clone = new_repository(tmp_path / "shop", REMOTE), new_repository(tmp_path / "clone", REMOTE)
    with Brain.open(format_4_brain(tmp_path / "old.db", shop)) as brain:
        assert BOILER in brain.leads(ASK, View(project=str(clone)))[1]
        assert not brain.leads(ASK, View(project=""))[0]
        learned = brain.extract("\n".join([BOILER, *FACTS[:2]]), project=str(clone))
        assert (learned.added, len(learned.reinforced), learned.forgotten) == ([], 1, 2)
        assert [path.suffix for path in brain.backups()] == [".format-4"]
        lines = [json.dumps(record) for record in brain.export()]
    shutil.rmtree(shop)
    with Brain.open(tmp_path / "another machine.db") as brain:
        known = brain.remember(BOILER, project=str(clone))
        brain.merge(lines.copy)
        assert [m.id for m in brain.memories(limit=-1) if m.content == BOILER] == [known.id]
        assert brain.extract(FACTS[1], project=str(clone)).forgotten == 1
