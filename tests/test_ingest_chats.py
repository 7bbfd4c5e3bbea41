import copy
import json
import sqlite3
import zipfile

import pytest
import zstandard
from helpers import export, jsonl, live, repository, transcript, write
from hypothesis import given
from hypothesis import strategies as st

from cashew.ingest import choose_reader, readers
from cashew.records import Document, Skipped

ROOT_ID = "00000000-0000-4000-8000-000000000000"


def claude(id_, parent, sender, text, minute, **more):
    return {
        "uuid": id_,
        "parent_message_uuid": parent,
        "sender": sender,
        "text": text,
        "created_at": f"2025-01-01T10:{minute:02}:00Z",
        **more,
    }


def gpt(id_, parent, role, *parts, kind="text", **more):
    return {
        "id": id_,
        "parent": parent,
        "message": {"author": {"role": role}, "content": {"content_type": kind, "parts": list(parts)}, **more},
    }


CLAUDE = [
    {
        "uuid": "c",
        "name": None,
        "chat_messages": [
            claude("a", ROOT_ID, "human", "Which database?", 0),
            claude(
                "b",
                "a",
                "assistant",
                "flat, with thinking",
                1,
                content=[
                    {"type": "thinking", "thinking": "hidden"},
                    {
                        "type": "text",
                        "text": "Postgres.\n```\nThis block is not supported on your current device yet.\n```",
                    },
                ],
            ),
            claude("old", "b", "human", "Fine, Postgres.", 2),
            claude("upload", "b", "human", None, 3, attachments=[{"extracted_content": "pasted"}]),
            claude("new", "upload", "human", "No. We go with SQLite, final.", 4),
        ],
    }
]
CHATGPT = [
    {
        "id": "g",
        "title": None,
        "create_time": 1735725600.5,
        "current_node": "new",
        "mapping": {
            node["id"]: node
            for node in [
                {"id": "root", "message": None, "parent": None},
                gpt("sys", "root", "system", "hidden"),
                gpt(
                    "a",
                    "sys",
                    "user",
                    {"content_type": "image_asset_pointer"},
                    {"content_type": "audio_transcription", "text": "Which database?"},
                    kind="multimodal_text",
                ),
                gpt("tool", "a", "assistant", "hidden", recipient="bio"),
                gpt(
                    "b",
                    "tool",
                    "assistant",
                    '\ue200entity\ue202["software","Postgres"]\ue201.\ue200cite\ue202turn0\ue201',
                ),
                gpt("new", "b", "user", "No. We go with SQLite, final."),
                gpt("old", "b", "user", "Fine, Postgres."),
            ]
        },
    }
]
CLAUDE_CODE = [
    {"type": "queue-operation"},
    {
        "type": "user",
        "uuid": "a",
        "message": {"content": "<system-reminder>hidden</system-reminder>Which database?"},
    },
    {
        "type": "attachment",
        "uuid": "h",
        "parentUuid": "a",
        "attachment": {"type": "hook_additional_context", "content": ["hidden"]},
    },
    {
        "type": "user",
        "uuid": "t",
        "parentUuid": "h",
        "message": {"content": [{"type": "tool_result", "content": "hidden"}]},
    },
    {
        "type": "assistant",
        "uuid": "b",
        "parentUuid": "t",
        "message": {"content": [{"type": "thinking"}, {"type": "text", "text": "Postgres."}]},
    },
    {"type": "user", "uuid": "old", "parentUuid": "b", "message": {"content": "Fine, Postgres."}},
    {"type": "user", "uuid": "m", "parentUuid": "b", "isMeta": True, "message": {"content": "hidden"}},
    {"type": "system", "subtype": "compact_boundary", "uuid": "c", "parentUuid": None, "logicalParentUuid": "m"},
    {"type": "user", "uuid": "s", "parentUuid": "c", "isCompactSummary": True, "message": {"content": "hidden"}},
    {
        "type": "attachment",
        "uuid": "new",
        "parentUuid": "s",
        "attachment": {
            "type": "queued_command",
            "commandMode": "prompt",
            "prompt": "No. We go with SQLite, final.",
        },
    },
]
CODEX = [
    {"type": "session_meta", "payload": {"id": "s"}},
    {
        "type": "response_item",
        "payload": {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "hidden"}]},
    },
    {"type": "event_msg", "payload": {"type": "user_message", "message": "Which database?"}},
    {
        "type": "event_msg",
        "payload": {
            "type": "item_completed",
            "item": {"type": "AgentMessage", "content": [{"type": "Text", "text": "Postgres."}]},
        },
    },
    {"type": "event_msg", "payload": {"type": "user_message", "message": "Fine, Postgres."}},
    {"type": "event_msg", "payload": {"type": "thread_rolled_back", "num_turns": 1}},
    {"type": "event_msg", "payload": {"type": "user_message", "message": "No. We go with SQLite, final."}},
]
OPENCLAW = [
    {"type": "session", "id": "s"},
    {
        "type": "message",
        "id": "a",
        "message": {
            "role": "user",
            "content": 'Conversation info (untrusted metadata):\n```json\n{"a": '
            "1}\n```\n[Mon 2026-01-05 10:00 UTC] Which database?",
        },
    },
    {
        "type": "message",
        "id": "b",
        "parentId": "a",
        "message": {"role": "assistant", "content": [{"type": "toolCall"}, {"type": "text", "text": "Postgres."}]},
    },
    {"type": "message", "id": "old", "parentId": "b", "message": {"role": "user", "content": "Fine, Postgres."}},
    {"type": "message", "id": "beat", "parentId": "b", "message": {"role": "assistant", "content": "HEARTBEAT_OK"}},
    {
        "type": "message",
        "id": "new",
        "parentId": "beat",
        "message": {"role": "user", "content": "No. We go with SQLite, final.", "timestamp": 1735725600000},
    },
]
SAID = [("user", "Which database?"), ("assistant", "Postgres."), ("user", "No. We go with SQLite, final.")]
SAMPLES = {
    "claude_archive": CLAUDE,
    "chatgpt": CHATGPT,
    "claude_code": CLAUDE_CODE,
    "codex": CODEX,
    "sessions": OPENCLAW,
}


def saved(tmp_path, kind, data):
    return (
        write(tmp_path / "conversations.json", json.dumps(data))
        if kind in ("claude_archive", "chatgpt")
        else jsonl(tmp_path / "log.jsonl", data)
    )


def said(path, kind=None):
    items = list(choose_reader(path, kind).read(path, lambda locator: ""))
    assert not [item for item in items if isinstance(item, Skipped)]
    return [(draft.role, draft.text) for item in items for draft in item.drafts]


def zipped(path, members):
    path.parent.mkdir(exist_ok=True)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return path


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("kind", SAMPLES)
def test_each_format_is_detected_and_gives_the_live_branch_only(tmp_path, kind, encoding):
    path = saved(tmp_path, kind, SAMPLES[kind])
    write(path, path.read_text().replace("\n", "\r\n").encode(encoding))
    assert choose_reader(path, None).kind == kind
    assert said(path) == SAID


def places(value, path=()):
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    return [found for key, child in children for found in ((*path, key), *places(child, (*path, key)))]


@pytest.mark.parametrize("kind", SAMPLES)
def test_no_field_of_any_type_can_crash_a_reader(tmp_path, kind):
    junk = st.sampled_from(
        [
            None,
            "",
            "a",
            "b",
            0,
            -1,
            1e300,
            True,
            [],
            [None, 1],
            {},
            {"type": []},
            "\ud83d",
            "\udc00",
            "\0",
            "9999-99-99",
        ]
    )

    @given(st.lists(st.tuples(st.sampled_from(places(SAMPLES[kind])), junk), min_size=1, max_size=5))
    def check(changes):
        data = copy.deepcopy(SAMPLES[kind])
        for path, value in sorted(changes, key=lambda change: -len(change[0])):
            parent = data
            for key in path[:-1]:
                parent = parent[key]
            parent[path[-1]] = value
        items = list(readers()[kind].read(saved(tmp_path, kind, data), lambda locator: ""))
        assert items and all(isinstance(item, Document | Skipped) for item in items)
        assert all(draft.text.encode() for item in items if isinstance(item, Document) for draft in item.drafts)

    check()


def test_zips_folders_of_zips_and_zips_of_zips(tmp_path):
    inner = zipped(tmp_path / "all" / "conversations-000.zip", {"conversations.json": json.dumps(CLAUDE)})
    zipped(tmp_path / "all" / "projects-000.zip", {"projects/p.json": "{}"})
    write(tmp_path / "all" / "light_metadata-000.zip", "never read")
    outer = zipped(tmp_path / "export.dat", {"part.zip": inner.read_bytes()})
    assert said(inner) == said(inner.parent) == said(outer) == SAID


def test_a_later_export_adds_what_is_new_and_withdraws_what_was_edited_away(brain, tmp_path):
    earlier = [{**CLAUDE[0], "chat_messages": CLAUDE[0]["chat_messages"][:3]}]
    brain.ingest(saved(tmp_path, "claude_archive", earlier))
    learned = brain.ingest(saved(tmp_path / "later", "claude_archive", CLAUDE))
    assert (len(learned.added), learned.retired) == (1, 1)
    assert {(m.ref, m.domain) for m in brain.memories()} == {("a", "user"), ("b", "ai"), ("new", "user")}


def test_a_long_message_is_split_not_cut(brain, tmp_path):
    text = " ".join(f"Sentence number {n} is here." for n in range(300))
    brain.ingest(saved(tmp_path, "claude_archive", export([text])))
    pieces = brain.memories(limit=-1)[::-1]
    assert (
        " ".join(piece.content for piece in pieces) == text
        and {piece.ref for piece in pieces} == {"c0m0"}
        and len(pieces) > 5
    )


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda p: write(p / "conversations.json", json.dumps(export(["First."], ["Second."]))[:-30]), "cut short"),
        (
            lambda p: write(
                p / "a.zip", zipped(p / "b.zip", {"conversations.json": json.dumps(CLAUDE)}).read_bytes()[:-40]
            ),
            "cut short",
        ),
        (lambda p: write(p / "manifest-1.json", '{"data_files": []}'), "manifest"),
        (lambda p: write(p / "conversations.json", "[]"), "no conversations"),
        (
            lambda p: write(p / "conversations.json", json.dumps([*CLAUDE, {"uuid": "x", "messages": [1]}])),
            "1 of its",
        ),
        (lambda p: write(p / "conversations.json", json.dumps(CHATGPT)), "not claude_archive"),
        (lambda p: write(p / "conversations.json", "[" * 1_000_000), "nested"),
        (lambda p: zipped(p / "a.zip", {"conversations.json": " " * 60_000_000}), "times its size"),
    ],
)
def test_bad_exports_fail_with_their_reason(cashew, tmp_path, make, reason):
    assert reason in cashew("ingest", "claude_archive", make(tmp_path), code=1).stderr


def test_a_half_written_line_waits_for_next_time(brain, tmp_path, caplog):
    project = repository(tmp_path / "repo")
    log = transcript(
        tmp_path / "p" / "s.jsonl", ("user", "The gate is green."), ("assistant", "The shed is red."), cwd=project
    )
    transcript(tmp_path / "p" / "s" / "subagents" / "x.jsonl", ("user", "hidden"))
    whole = log.read_text()
    write(log, whole[:-20])
    assert not brain.ingest(log.parent).skipped and live(brain) == ["The gate is green."]
    write(log, whole)
    assert len(brain.ingest(log.parent).added) == 1
    assert {memory.project for memory in brain.memories()} == {str(project)}
    write(log, "{broken\n" + whole)
    report = brain.ingest(log.parent)
    assert not report.skipped and report.lines_left_out["not JSON"] == 1 and "Line 1" in caplog.text


def test_openclaw_flat_lines_compressed_logs_and_its_store(tmp_path):
    assert said(jsonl(tmp_path / "flat.jsonl", [{"role": role, "content": text} for role, text in SAID])) == SAID
    assert (
        said(write(tmp_path / "r.jsonl.zst", zstandard.compress(saved(tmp_path, "codex", CODEX).read_bytes())))
        == SAID
    )
    store = write(tmp_path / "claw" / "agent" / "openclaw-agent.sqlite", b"")
    connection = sqlite3.connect(store)
    connection.executescript(
        "PRAGMA journal_mode=WAL; CREATE TABLE transcript_events (session_id, seq, event_json, event_zstd)"
    )
    for seq, event in enumerate(map(json.dumps, OPENCLAW)):
        connection.execute(
            "INSERT INTO transcript_events VALUES ('s', ?, ?, ?)",
            (seq, *((event, None) if seq % 2 else (None, zstandard.compress(event.encode())))),
        )
    connection.commit()
    connection.close()
    before = store.read_bytes()
    assert said(tmp_path / "claw") == SAID
    assert store.read_bytes() == before and list(store.parent.iterdir()) == [store]
