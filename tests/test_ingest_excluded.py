"""What should stay out of an import, and what a transcript says about the lines that it leaves out."""

import json
from pathlib import Path

import pytest
from helpers import jsonl, write
from test_ingest_chats import CHATGPT, CLAUDE_CODE, CODEX, OPENCLAW, SAID, gpt, said, saved, zipped

from cashew import CashewError
from cashew.ingest import choose_reader
from cashew.records import Skipped
from cashew.text.fields import UNREAD_SPEECH


def read(path, kind=None):
    return list(choose_reader(path, kind).read(path, lambda locator: ""))


def names(path):
    return sorted(Path(item.source.locator).name for item in read(path))


def notes(folder, *paths):
    for path in paths:
        write(folder / path, "The gate is green.")


def test_obsidians_excluded_files():
    vault = Path(__file__).parent / "faults" / "excluded"
    assert names(vault) == ["ferry.md"]
    assert names(vault / "[Private]") == ["loan.md"] and names(vault / "Diary 2026.md") == ["Diary 2026.md"]


def test_a_filter_is_a_prefix_or_a_regex_in_any_case_from_wherever_the_vault_is_read(tmp_path):
    vault = tmp_path / "all" / "vault"
    write(vault / ".obsidian" / "app.json", json.dumps({"userIgnoreFilters": ["work/old", r"/\.draft\.md$/", 3]}))
    notes(vault, "Work/Older/a.md", "Work/b.DRAFT.md", "Work/c.md", "Home/work/old.md")
    assert names(vault) == names(vault.parent) == ["c.md", "old.md"] and names(vault / "Work") == ["c.md"]


@pytest.mark.parametrize("settings", ['{"userIgnoreFilters": ["/(/"]}', '{"userIgnoreFilters": ['])
def test_filters_that_cannot_be_used_stop_the_import(tmp_path, settings):
    write(tmp_path / "v" / ".obsidian" / "app.json", settings)
    notes(tmp_path / "v", "a.md")
    with pytest.raises(CashewError, match=r"app\.json"):
        read(tmp_path / "v")


def test_what_git_ignores_stays_out_unless_it_is_named(tmp_path):
    top = tmp_path / "code" / "repo"
    write(top / ".git" / "info" / "exclude", "mine.md")
    write(top / ".gitignore", "venv/\n/docs/built\nscratch/*\n*.log.md\n!\n")
    write(top / "docs" / ".gitignore", "!keep.log.md")
    notes(top, "a.md", "mine.md", "venv/lib/b.md", "docs/built/c.md", "docs/d.md", "docs/keep.log.md")
    notes(top, "docs/e.log.md", "scratch/f.md", "scratch/venv/g.md")
    assert names(top) == names(top.parent) == ["a.md", "d.md", "keep.log.md"]
    assert names(top / "docs") == ["d.md", "keep.log.md"]
    assert (names(top / "venv"), names(top / "scratch"), names(top / "mine.md")) == (
        ["b.md"],
        ["f.md"],
        ["mine.md"],
    )
    write(top / ".cashewignore", "!mine.md")
    assert "mine.md" in names(top)


def test_a_gitignore_counts_only_in_a_repository_other_than_the_home_folder(home):
    write(home / ".git" / "HEAD", "")
    write(home / ".gitignore", "a.md")
    write(home / "n" / ".gitignore", "b.md")
    notes(home / "n", "a.md", "b.md")
    assert names(home / "n") == ["a.md", "b.md"]


def test_openclaws_folder_is_not_taken_for_the_codex_inside_it(tmp_path):
    agent = tmp_path / ".openclaw" / "agents" / "main"
    jsonl(agent / "sessions" / "s.jsonl", OPENCLAW)
    for number in range(25):
        jsonl(agent / "agent" / "codex-home" / "sessions" / f"rollout-{number}.jsonl", CODEX)
    notes(tmp_path / ".openclaw", "workspace/AGENTS.md")
    assert said(tmp_path / ".openclaw") == said(agent.parent) == said(agent) == SAID
    assert choose_reader(agent / "agent" / "codex-home", None).kind == "codex"


def turn(id_, parent, text, **more):
    return {"type": "message", "id": id_, "parentId": parent, "message": {"role": "user", "content": text, **more}}


@pytest.mark.parametrize(
    ("target", "after", "expected"),
    [
        ("a", [], ["One."]),
        ("a", [turn("d", "a", "Again.")], ["One.", "Again."]),
        ("a", [turn("d", "l", "Again.")], ["One.", "Again."]),
        (None, [turn("d", None, "Again.")], ["Again."]),
        ("c", [], ["One.", "Two."]),
    ],
)
def test_openclaws_rewound_and_internal_turns(tmp_path, target, after, expected):
    entries = [
        {"type": "session", "id": "s"},
        turn("a", None, "One."),
        turn("b", "a", "A timer fired.", provenance={"kind": "internal_system"}),
        turn("c", "b", "Two."),
        {"type": "leaf", "id": "l", "parentId": "c", "targetId": target},
    ]
    [document] = read(jsonl(tmp_path / "s.jsonl", [*entries, *after]))
    assert [draft.text for draft in document.drafts] == expected
    assert ("c" in document.withdrawn) == ("Two." not in expected)


def test_codexs_ide_preamble(tmp_path):
    text = "# Context from my IDE setup:\n\n## Open tabs:\n- a.py\n\n## My request for Codex:\nUse tabs.\n"
    line = {"type": "event_msg", "payload": {"type": "user_message", "message": text}}
    assert said(jsonl(tmp_path / "r.jsonl", [line])) == [("user", "Use tabs.")]


def test_an_unpacked_chatgpt_export_with_attachments(tmp_path):
    folder = saved(tmp_path / "export", "chatgpt", CHATGPT).parent
    write(folder / "a.dat", b"PK\x03\x04 cut short")
    write(folder / "file_00000000aabbccddeeff0011.dat", b"\x89PNG\r\n\0\0")
    write(folder / "file-AbCdEfGhIjKlMnOpQrStUv-code.zip", b"PK\x03\x04 cut short")
    write(folder / "audio" / "b.dat", '{"mapping": 1}')
    assert said(folder) == SAID
    assert (
        said(zipped(tmp_path / "saved" / "export.dat", {"conversations.json": json.dumps(CHATGPT)}).parent) == SAID
    )


@pytest.mark.parametrize("lines", [CLAUDE_CODE, CODEX, OPENCLAW])
def test_each_line_is_a_message_or_is_counted(tmp_path, lines):
    [document] = read(jsonl(tmp_path / "s.jsonl", lines))
    steering = [line for line in lines if only_steers(line)]
    assert len(document.session.messages) + document.session.left_out.total() == len(lines) - len(steering)
    assert document.session.left_out["edited away or rewound"] == 1


def only_steers(line):
    return line["type"] == "session_meta" or line.get("payload", {}).get("type") == "thread_rolled_back"


@pytest.mark.parametrize(
    ("lines", "odd"),
    [
        (CLAUDE_CODE, {"type": "user_v2", "message": {"role": "user", "content": "Use tabs."}}),
        (CLAUDE_CODE, {"type": "user", "message": "Use tabs."}),
        (CLAUDE_CODE, {"type": "user", "message": {"content": [{"type": "rich", "text": "Use tabs."}]}}),
        (CODEX, {"type": "event_msg", "payload": {"type": "user_prompt", "text": "Use tabs."}}),
        (CODEX, {"type": "event_msg", "payload": {"type": "user_message", "text": "Use tabs."}}),
        (OPENCLAW, {"type": "turn", "role": "user", "text": "Use tabs."}),
        (OPENCLAW, {"type": "message", "message": {"role": "user", "content": {"text": "Use tabs."}}}),
    ],
)
def test_speech_in_an_unknown_shape_is_reported(tmp_path, lines, odd):
    document, skipped = read(jsonl(tmp_path / "s.jsonl", [*lines, odd]))
    assert document.session.left_out[UNREAD_SPEECH] == 1
    assert isinstance(skipped, Skipped) and "1 of its messages" in skipped.reason


def test_an_unknown_kind_of_chatgpt_message_is_reported(tmp_path):
    node = gpt("a", None, "user")
    node["message"]["content"] = {"content_type": "rich", "text": "Use tabs."}
    items = read(saved(tmp_path, "chatgpt", [{"id": "g", "mapping": {"a": node}}]))
    assert [item.source for item in items if isinstance(item, Skipped)] == ["chatgpt.com/g"]
