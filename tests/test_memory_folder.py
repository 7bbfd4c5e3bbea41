"""Claude Code's own memory folders, alone and beside their transcripts."""

import json
import shutil

import pytest
from helpers import git, live, new_repository, transcript, write

from cashew.clients.claude_code.memory_folder import memory_folder, slug

FACT = "Integration tests run against a real database."
WHY = "**Why:** a mock once hid a broken migration."
OWN_LINE = "The staging host is rebuilt on Mondays."
SAID = "Please look at the checkout page."
FLAT = "type: feedback\noriginSessionId: 1f2e\nmodified: 2026-03-04T10:00:00.000Z"
NESTED = "metadata: \n  node_type: memory\n  " + FLAT.replace("\n", "\n  ")
INDEX = (
    f"# Memory index\n\n## Feedback\n- [Real database](testing.md) — no mocks in tests\n\n## Hosts\n- {OWN_LINE}\n"
)
ALL = sorted([FACT, WHY, OWN_LINE])


def note(body=f"{FACT}\n\n{WHY}", details=FLAT, description="How the suite is set up"):
    return f"---\nname: real-database\ndescription: {description}\n{details}\n---\n\n{body}\n"


def memories(home, folder, **how):
    memory = home / ".claude" / "projects" / slug(str(folder)) / "memory"
    write(memory / "testing.md", note(**how))
    write(memory / "MEMORY.md", INDEX)
    return memory


def projects_of(brain):
    return {memory.project for memory in brain.memories(limit=-1)}


@pytest.fixture
def shop(tmp_path):
    folder = tmp_path / "my_work" / "web-shop.v2"
    folder.mkdir(parents=True)
    return folder


@pytest.mark.parametrize("details", [FLAT, NESTED])
@pytest.mark.parametrize("description", ["How the suite is set up", "How the suite is set up: not valid YAML"])
def test_only_what_the_notes_say_is_stored(brain, home, shop, details, description):
    brain.ingest(memories(home, shop, details=details, description=description))
    assert live(brain) == ALL and projects_of(brain) == {str(shop)}
    why = next(memory for memory in brain.memories() if memory.content == WHY)
    assert f"{why.time:%F}" == "2026-03-04" and description in why.context


def test_an_empty_note_gives_nothing_and_an_index_keeps_its_own_words(brain, home, shop):
    memory = memories(home, shop, body="")
    lines = ["[Pager](gone.md) — Ingrid is on call in May.", "[The tests](testing.md) need Docker to run."]
    write(memory / "MEMORY.md", "".join(f"- {line}\n" for line in [*lines, "[[testing]]"]))
    brain.ingest(memory)
    assert live(brain) == lines


@pytest.mark.parametrize("depth", range(5))
def test_any_level_can_be_named_with_no_transcript_left(brain, home, shop, depth):
    file = memories(home, shop) / "testing.md"
    brain.ingest([file, *file.parents][depth])
    assert live(brain) == (ALL if depth else sorted([FACT, WHY])) and projects_of(brain) == {str(shop)}


def test_a_transcript_tells_the_project_of_a_copied_folder(brain, home, tmp_path):
    memory = memories(home, "/gone/web-shop")
    transcript(memory.parent / "a.jsonl", ("user", SAID), cwd="/gone/web-shop/docs")
    transcript(memory.parent / "b.jsonl", ("user", SAID), cwd="/gone/web-shop")
    copy = shutil.copytree(home / ".claude", tmp_path / "backup")
    brain.ingest(copy / memory.relative_to(home / ".claude"))
    assert projects_of(brain) == {"/gone/web-shop"}


@pytest.mark.parametrize("folders", [(), ("a-b", "a/b")])
def test_an_unknown_project_is_warned_of_and_never_global(cashew, brain, home, shop, tmp_path, folders):
    for name in folders:
        (tmp_path / name).mkdir(parents=True)
    memory = memories(home, tmp_path / "a-b")
    for _ in range(2):
        assert cashew("ingest", memory.parent.parent).stderr.count("--project") == 1
    assert projects_of(brain) == {memory.parent.name}
    assert "--project" not in cashew("ingest", memory, "--project", shop).stderr
    assert "--project" not in cashew("ingest", memory.parent.parent).stderr
    assert live(brain) == ALL and projects_of(brain) == {str(shop)}


def test_one_command_covers_transcripts_and_memory_folders(cashew, brain, home, shop):
    memory = memories(home, shop)
    projects = memory.parent.parent
    transcript(memory.parent / "s.jsonl", ("user", SAID), cwd=shop)
    write(memory.parent / "s" / "tool-results" / "out.txt", "The output of some tool is here.")
    assert cashew.json("ingest", projects, "--dry-run")["pending"] == 4 and not cashew.exported()
    learned = brain.ingest(projects, defer=True)
    assert (learned.documents, learned.unembedded) == (3, 4)
    assert sorted(m["content"] for m in cashew.exported()) == sorted([*ALL, SAID])
    assert brain.ingest(projects).unchanged_sources == 3
    (memory / "MEMORY.md").unlink()
    (memory.parent / "s.jsonl").unlink()  # Claude Code clears transcripts away, which retires nothing
    assert brain.ingest(projects).retired == 1
    assert cashew.json("sources", "remove", projects)["retired"] == 3


def test_an_excluded_project_is_left_out(cashew, configure, home, shop):
    configure({"capture.exclude_projects": [str(shop)]})
    assert "exclude_projects" in cashew("ingest", memories(home, shop)).stderr and not cashew.exported()


def test_other_folders_called_memory_are_plain_notes(brain, tmp_path):
    brain.ingest(write(tmp_path / "projects" / "thesis" / "memory" / "a.md", note()))
    assert "type: feedback" in live(brain) and projects_of(brain) == {None}


def test_the_memory_folder_of_a_working_folder(tmp_path):
    env, projects = {"CLAUDE_CONFIG_DIR": str(tmp_path / "c")}, tmp_path / "c" / "projects"
    main = new_repository(tmp_path / "shop")
    git(main, "worktree", "add", tmp_path / "tree")
    for folder in (main, main / "src", tmp_path / "tree"):
        assert memory_folder(str(folder), env) == projects / slug(str(main)) / "memory"
    assert memory_folder("/no/my_café.1", env) == projects / "-no-my-caf--1" / "memory"
    long = "/" + "a" * 220
    for ending in ("1", "2"):
        transcript(projects / f"-{'a' * 199}-h{ending}" / "s.jsonl", ("user", SAID), cwd=long + ending)
    assert memory_folder(f"{long}2", env).parent.name.endswith("-h2")
    write(tmp_path / "c" / "settings.json", json.dumps({"autoMemoryDirectory": "~/kept"}))
    assert memory_folder(str(main), env | {"HOME": str(tmp_path)}) == tmp_path / "kept"
