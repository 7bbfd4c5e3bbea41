import os
import shutil
import unicodedata

import pytest
from helpers import live, states, texts, write
from hypothesis import given
from hypothesis import strategies as st

from cashew import Brain, CashewError
from cashew.ingest import readers
from cashew.records import LIVE, Document, Skipped

NOTE = (
    "---\ntitle: Café plan\ntags: [work, Ops]\ndate: "
    "2024-03-05\n---\n# Billing\nPort is 8081.\n\n- Zoë’s desk is by the window\n"
)


def read(kind, path):
    return list(readers()[kind].read(path, lambda locator: ""))


def essence(path):
    return [
        (d.text, d.tags, d.time.date().isoformat(), d.context)
        for item in read("markdown", path)
        for d in item.drafts
    ]


@pytest.mark.parametrize(
    "data",
    [
        NOTE.encode("utf-8-sig"),
        NOTE.encode("utf-16"),
        NOTE.encode("utf-16-be"),
        NOTE.encode("cp1252"),
        NOTE.replace("\n", "\r\n"),
        unicodedata.normalize("NFD", NOTE),
        NOTE.replace("- Z", "-\xa0Z").replace("# B", "#\xa0B"),
        NOTE.replace("[work, Ops]", "work, ops"),
        NOTE.replace("[work, Ops]", "#work #ops"),
        NOTE.replace("[work, Ops]", "\n  - work\n  - ops\n  -"),
        NOTE.replace("date:", "broken: {{date}}: [\ndate:").replace("broken", "id"),
        *(
            NOTE.replace("2024-03-05", date)
            for date in ("5 March 2024", "March 5, 2024", "2024/03/05", "05.03.2024", "2024-03-05T10:00")
        ),
    ],
)
def test_files_as_people_save_them(tmp_path, data):
    clean = essence(write(tmp_path / "clean" / "a.md", NOTE).parent)
    assert clean[0] == ("Port is 8081.", ("ops", "work"), "2024-03-05", "Café plan › Billing")
    assert essence(write(tmp_path / "messy" / "A.MD", data).parent) == clean


def test_broken_front_matter_keeps_the_body_and_the_private_tag(tmp_path, caplog):
    [(text, tags, _, context)] = essence(
        write(
            tmp_path / "a.md",
            "---\ntitle: plan: phase two\ntags: [vault:private]\ndate: 01/02/2024\n---\nIt starts soon.",
        )
    )
    assert (text, tags, context) == ("It starts soon.", ("vault:private",), "plan: phase two")
    assert "day or the month first" in caplog.text


def test_a_short_piece_is_findable_by_its_heading(brain, tmp_path):
    brain.ingest(
        write(
            tmp_path / "ops.md",
            "# Billing\nPort is 8081.\n\n# Search\nPort is 8081.\n\n# Mail\nPort is now 25.\n\n| Host | "
            "Rack |\n|-|-|\n| alder | 4 |",
        )
    )
    assert len(live(brain)) == 4
    assert [(hit.content, hit.ref) for hit in brain.recall("search port", 1)] == [("Port is 8081.", "Search")]
    assert texts(brain.recall("which rack is alder in", 1)) == ["Host: alder; Rack: 4"]


def test_ignore_files_follow_gitignore(brain, tmp_path):
    for name in (
        "keep.txt",
        "drafts/a.md",
        "x.tmp.md",
        "y.tmp.md",
        "sub/skip.md",
        "sub/fine.md",
        ".hidden/a.md",
        "photo.png",
    ):
        write(tmp_path / "n" / name, f"This is the file {name}.")
    write(tmp_path / "n" / ".cashewignore", "drafts/\r\n*.tmp.md\r\n!y.tmp.md\r\n".encode("utf-8-sig"))
    write(tmp_path / "n" / "sub" / ".cashewignore", "/skip.md")
    os.symlink(tmp_path / "n", tmp_path / "n" / "sub" / "loop")
    brain.ingest(tmp_path / "n")
    assert [text.split()[-1] for text in live(brain)] == ["keep.txt.", "sub/fine.md.", "y.tmp.md."]


def test_an_obsidian_vault(brain, tmp_path):
    vault = tmp_path / "vault"
    write(vault / ".obsidian" / "templates.json", '{"folder": "Forms"}')
    write(vault / ".obsidianignore", "Archive/")
    for name in ("Forms/t.md", "Templates/t.md", "Archive/a.md", ".trash/a.md"):
        write(vault / name, "This must be skipped.")
    write(
        vault / "People" / unicodedata.normalize("NFD", "Zoë.md"),
        "---\naliases: [The Boss]\n---\nShe runs the harbour office.\n\n## Hobbies\nShe keeps bees on the roof.",
    )
    forms = [
        "[[Zoë]]",
        "[[zoë.md]]",
        "[[People/Zoë|her]]",
        "[[Zoë\\|her]]",
        "![[Zoë#^abc]]",
        "[[The Boss]]",
        "[her](../People/Zo%C3%AB.md)",
        "[[Zoë#Hobbies]]",
    ]
    body = "\n".join(f"- Form {n} points at {form}" for n, form in enumerate(forms))
    write(
        vault / "Work" / "Links.md",
        f"{body}\n\nSee `[[Zoë]] #code` and [[Nowhere]] #Plans/q3 #2024 %% #hidden aside %%",
    )
    assert brain.ingest(vault).kind == "obsidian"
    linked = {
        m.content[:6]: [n.memory.content for n in brain.show(m.id).neighbours if n.kind == "link"]
        for m in brain.memories()
        if m.domain == "Work"
    }
    assert linked == {f"Form {n}": ["She runs the harbour office."] for n in range(7)} | {
        "Form 7": ["She keeps bees on the roof."],
        "See `[": [],
    }
    assert (
        brain.store.census.tags(brain.scoped(LIVE)) == {"plans/q3": 9}
        and "skipped" not in str(live(brain))
        and "aside" not in str(live(brain))
    )
    assert any("link" in hit.signals for hit in brain.recall("form 7 points", 12))


def test_sync_follows_edits_renames_and_deletions(brain, tmp_path):
    folder = tmp_path / "n"
    plan = write(folder / "plan.md", "The launch date is 3 May.\n\nPort is 8081.\n\nReleases go out on Tuesdays.")
    write(folder / "copy.md", "Releases go out on Tuesdays.")
    brain.ingest(folder)
    again = brain.ingest(folder)
    assert (again.documents, again.unchanged_sources) == (0, 2)

    write(plan, plan.read_text().replace("3 May", "cancelled"))
    assert brain.ingest(folder, dry_run=True).pending == 1 and "The launch date is 3 May." in live(brain)
    brain.ingest(folder)
    assert (
        texts(brain.recall("launch date", 1)) == ["The launch date is cancelled."]
        and states(brain)["The launch date is 3 May."] == "superseded"
    )

    ids = {memory.id for memory in brain.memories()}
    plan.rename(folder / "roadmap.md")
    assert not brain.ingest(folder).added
    assert {
        (memory.id, os.path.basename(memory.source))
        for memory in brain.memories()
        if "Tuesdays" not in memory.content
    } < {(id_, "roadmap.md") for id_ in ids}

    (folder / "roadmap.md").unlink()
    assert brain.ingest(folder).retired == 2 and live(brain) == ["Releases go out on Tuesdays."]
    write(plan, "The launch date is 3 May.")
    brain.ingest(folder)
    assert "The launch date is 3 May." in live(brain)


def test_a_tag_added_later_reaches_the_memories(brain, tmp_path):
    note = write(tmp_path / "a.md", "My knee hurts on stairs.")
    brain.ingest(note)
    write(note, "---\ntags: vault:private\n---\nMy knee hurts on stairs.")
    brain.ingest(note)
    brain.ingest(note, tags=["health"])
    assert brain.store.census.tags(brain.scoped(LIVE)) == {"health": 1, "vault:private": 1}


def test_an_empty_or_missing_folder_retires_nothing_without_a_flag(cashew, tmp_path):
    note = write(tmp_path / "n" / "a.md", "The gate is green.")
    cashew("ingest", note.parent)
    note.unlink()
    assert "--allow-empty" in cashew("ingest", note.parent, code=1).stderr
    assert "does not exist" in cashew("ingest", "markdown", tmp_path / "unmounted", code=1).stderr
    assert (
        "retire up to 1" in cashew("ingest", note.parent, "--allow-empty", "--dry-run").stdout
        and cashew.json("stats")["nodes"] == 1
    )
    assert cashew.json("ingest", note.parent, "--allow-empty")["retired"] == 1


def test_one_bad_file_is_named_and_keeps_its_memories(cashew, tmp_path):
    bad = write(tmp_path / "n" / "bad.md", "The gate is green.")
    cashew("ingest", bad.parent)
    write(bad, b"\x89PNG\r\n\0\0\0\rIHDR\x01\x02")
    write(bad.with_name("good.md"), "The shed is red.")
    assert "bad.md: it is a binary file" in cashew("ingest", bad.parent, code=1).stderr
    assert cashew.json("stats")["nodes"] == 2


def test_an_import_can_be_taken_back_with_its_corrections(cashew, brain, tmp_path):
    brain.remember("Standup is at 09:15.", time="2020-01-01", authority="document")
    cashew("migrate-files", "--dir", write(tmp_path / "n" / "a.md", "Standup moved to 10:00.").parent)
    assert [(row["kind"], row["memories"]) for row in cashew.json("sources", "list")["sources"]] == [
        ("manual", 0),
        ("markdown", 1),
    ]
    cashew("sources", "remove", "n")
    assert live(brain) == ["Standup is at 09:15."]
    cashew("ingest", "n")
    assert live(brain) == ["Standup moved to 10:00."]
    cashew("sources", "remove", "elsewhere", code=1)


@pytest.mark.slow
def test_interrupt_and_rerun_gives_the_same_brain(tmp_path):
    for n in range(3):
        write(
            tmp_path / "n" / f"{n}.md",
            "\n".join(f"- Crate {n}{m} is next to [[{(n + 1) % 3}]]" for m in range(200)),
        )

    def interrupt(*progress):
        raise KeyboardInterrupt

    def shape(brain):
        return sorted(
            (r["kind"], r.get("id"), r.get("state"), r.get("parent"), r.get("child"))
            for r in brain.export()
            if r["kind"] == "memory" or r["type"] != "semantic"
        )

    with Brain.open("whole.db") as whole, Brain.open("cut.db") as cut:
        whole.ingest(tmp_path / "n")
        with pytest.raises(KeyboardInterrupt):
            cut.ingest(tmp_path / "n", progress=interrupt)
        assert 0 < len(live(cut)) < 600
        cut.ingest(tmp_path / "n")
        assert shape(cut) == shape(whole)


def test_unknown_formats_and_kinds(cashew, brain, tmp_path):
    with pytest.raises(CashewError, match="known format"):
        brain.ingest(write(tmp_path / "a.pdf", "%PDF"))
    cashew("ingest", "evernote", ".", code=2)
    agents = {"sessions", "claude_code", "codex", "cursor", "gemini", "opencode"}
    kinds = cashew.json("ingest", "--list")["kinds"]
    assert kinds.keys() == {"obsidian", "markdown", "claude_archive", "chatgpt", "git", *agents}


@pytest.mark.process
def test_another_package_can_add_a_reader(cashew, tmp_path):
    write(tmp_path / "site" / "extra-1.dist-info" / "METADATA", "Name: extra\nVersion: 1\n")
    write(
        tmp_path / "site" / "extra-1.dist-info" / "entry_points.txt",
        "[cashew.readers]\nshout = extra:READER\nbroken = extra:nothing\n",
    )
    write(
        tmp_path / "site" / "extra.py",
        "from cashew.ingest import Reader\nfrom cashew.records import Document, Draft, Source\n"
        "READER = Reader('shout', 'Shouts', lambda p: p.suffix == '.shout', "
        "lambda p, seen: iter([Document(Source('shout', str(p)), [Draft(text=p.read_text())])]))",
    )
    done = cashew(
        "ingest", write(tmp_path / "a.shout", "THE TIDE IS OUT"), env={"PYTHONPATH": str(tmp_path / "site")}
    )
    assert "1 shout document" in done.stdout and "extra:nothing" in done.stderr


MARKUP = st.sampled_from(["# ", "## ", "- ", "  - ", "1. ", "> ", "", "", "\n", "```\n", "    ", "---\n"])


@pytest.mark.parametrize("kind", ["markdown", "obsidian"])
def test_no_word_of_a_note_is_lost(tmp_path, kind):
    @given(st.lists(st.tuples(MARKUP, st.integers(1, 300)), min_size=1, max_size=12), st.binary(max_size=40))
    def check(lines, noise):
        shutil.rmtree(tmp_path / "n", ignore_errors=True)
        text = "start\n" + "\n".join(f"{mark}w{n}x " + "filler " * length for n, (mark, length) in enumerate(lines))
        write(tmp_path / "n" / "a.md", text)
        write(tmp_path / "n" / "b.md", b"---\n" + noise + b"\n---\n" + noise)
        note, other = read(kind, tmp_path / "n")
        kept = " ".join(f"{draft.context} {draft.text}" for draft in note.drafts)
        assert all(f"w{n}x" in kept for n in range(len(lines))) and isinstance(other, Document | Skipped)

    check()


def test_a_moved_folder_is_the_same_source_and_keeps_its_tags(brain, tmp_path):
    note = write(tmp_path / "n" / "a.md", "The budget is 300 euros.")
    brain.edit(brain.ingest(note.parent).added[0], "The budget is 350 euros.")
    brain.ingest(write(note, "The budget is 300 euros.\n\nThe caterer is Luigi.").parent)
    moved = note.parent.rename(tmp_path / "m")
    brain.ingest(moved, tags=["party"])
    write(moved / "a.md", "The budget is 300 euros.\n\nThe caterer is Mario.")
    brain.ingest(moved)
    assert live(brain) == ["The budget is 350 euros.", "The caterer is Mario."]
    assert texts(brain.recall("caterer", tags=["party"])) == ["The caterer is Mario."]


@pytest.mark.parametrize("db", [[], ["--db", "new.db"]])
def test_a_dry_run_leaves_no_new_brain(cashew, tmp_path, db):
    note = write(tmp_path / "a.md", "The pier opens in May.")
    assert "Would read 1 new piece" in cashew("ingest", note, "--dry-run", *db).stdout
    assert not list(tmp_path.rglob("*.db"))


@pytest.mark.parametrize("kind", ["markdown", "obsidian"])
def test_namesakes_in_two_folders_are_about_two_things(brain, tmp_path, kind):
    for client, day, text in (("Acme", 1, "is 500"), ("Globex", 2, "is now 900")):
        write(
            tmp_path / "v" / "Clients" / client / "Terms.md",
            f"---\ndate: 2026-05-0{day}\n---\nThe retainer {text} a month.",
        )
    brain.ingest(tmp_path / "v", kind)
    assert {"The retainer is 500 a month.", "The retainer is now 900 a month."} <= set(live(brain))
    assert "500" in brain.recall("Acme retainer")[0].content and "900" in brain.recall("Globex retainer")[0].content


def test_a_moved_note_is_found_by_its_new_folder_alone(brain, tmp_path):
    write(tmp_path / "v" / "acme" / "plan.md", "# Plan\nBudget: 400")
    brain.ingest(tmp_path / "v")
    assert brain.recall("acme", min_relevance=0.83)
    (tmp_path / "v" / "acme").rename(tmp_path / "v" / "globex")
    brain.ingest(tmp_path / "v")
    assert brain.recall("globex", min_relevance=0.83) and not brain.recall("acme", min_relevance=0.83)
