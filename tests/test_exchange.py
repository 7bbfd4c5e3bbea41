"""Exports, imports, backups, and brains of other releases and programs."""

import copy
import gzip
import itertools
import json
import os
import sqlite3
import subprocess

import pytest
from conftest import MODEL_CACHE
from helpers import FACTS, ROOT, live, states, texts, tuned, write
from hypothesis import example, given
from hypothesis import strategies as st

from cashew import Brain
from cashew.config.values import duration
from cashew.embed.hashed import HashEmbedder
from cashew.embed.onnx import OnnxEmbedder
from cashew.records import EVERYTHING
from cashew.store import migrations
from cashew.store.backups import delete_expired

CLAIMS = ["Standup is at 09:15.", "Standup moved to 10:00.", "Standup is now 09:45.", *FACTS[:2]]
ACTS = st.lists(
    st.tuples(
        st.integers(0, 1),
        st.sampled_from(["remember", "remember", "private", "forget", "restore", "purge", "sync"]),
        st.sampled_from(CLAIMS),
    ),
    max_size=10,
)


def lines(brain):
    return [json.dumps(record) for record in brain.export()]


def essence(brain):
    return sorted(
        (r["sync"]["fingerprint"] or "", r["content"], r["state"], r["tags"])
        for r in brain.export()
        if r["kind"] == "memory" and r["content"]
    )


@pytest.mark.slow
def test_two_brains_converge_in_either_order(tmp_path, clock):
    numbers = itertools.count()

    def fresh():
        return Brain.open(tmp_path / f"{next(numbers)}.db", clock=clock)

    @given(ACTS)
    @example([(0, "remember", CLAIMS[0]), *((1, act, CLAIMS[1]) for act in ("remember", "purge", "remember"))])
    @example([(0, "remember", FACTS[0]), (0, "purge", FACTS[0]), (1, "sync", ""), (1, "remember", FACTS[0])])
    def check(acts):
        with fresh() as laptop, fresh() as desktop, fresh() as one, fresh() as other:
            machines = laptop, desktop
            for machine in machines:
                machine.remember(FACTS[5])
            for at, act, text in acts:
                known = {
                    m.content: m.id
                    for m in map(
                        machines[at].get, (r["id"] for r in machines[at].export() if r["kind"] == "memory")
                    )
                }
                if act == "sync":
                    machines[at].merge(lines(machines[1 - at]).copy)
                elif act in ("remember", "private"):
                    machines[at].remember(text, tags=["vault:private"] * (act == "private"))
                elif text in known:
                    getattr(machines[at], act)(known[text])
            exports = lines(laptop), lines(desktop)
            for brain, order in ((one, (0, 1)), (other, (1, 0, 1)), (laptop, (1,)), (desktop, (0,))):
                for at in order:
                    brain.merge(exports[at].copy)
            assert essence(one) == essence(other) == essence(laptop) == essence(desktop)

    check()


def test_corrections_and_forgettings_travel(cashew, brain, tmp_path):
    ids = [brain.remember(text).id for text in (CLAIMS[0], FACTS[0], FACTS[1])]
    cashew("import", "-", "--db", "desktop.db", stdin=cashew("export").stdout)
    with Brain.open("desktop.db") as desktop:
        desktop.remember(CLAIMS[1])
        desktop.forget(ids[1])
        desktop.purge(ids[2])
    cashew("export", "--db", "desktop.db", "--output", "d.jsonl")
    write(tmp_path / "d.jsonl", (tmp_path / "d.jsonl").read_text().encode("utf-16"))  # as PowerShell saves it
    cashew("import", "d.jsonl")
    assert states(brain) == {CLAIMS[0]: "superseded", CLAIMS[1]: "live", FACTS[0]: "forgotten"}
    assert cashew.json("import", "d.jsonl") == {"added": 0, "updated": 0, "unchanged": 4} and brain.check() == (
        [],
        [],
    )


def test_a_damaged_export_imports_nothing(cashew, brain):
    brain.extract("\n".join(FACTS))
    assert (
        "Nothing was imported"
        in cashew("import", "-", "--db", "b.db", stdin=cashew("export").stdout[:-20], code=1).stderr
    )
    assert cashew.json("stats", "--db", "b.db")["nodes"] == 0


def test_a_vault_has_links_that_resolve_and_no_excluded_text(cashew, brain, tmp_path):
    brain.extract("../../Etc: a [risky] name | here.\nThe second statement.", domain="../up")
    brain.remember("My knee hurts.", tags=["vault:private"])
    cashew("export", "--format", "markdown", "-o", "vault", "--exclude-tags", "vault:private")
    notes = list((tmp_path / "vault").rglob("*.md"))
    assert len(notes) == 2 and all(f"[[{a.stem}]]" in b.read_text() for a, b in itertools.permutations(notes))
    assert "not an empty folder" in cashew("export", "--format", "markdown", "-o", "vault", code=1).stderr


def test_backup_and_restore(cashew, brain, daemon):
    brain.remember(FACTS[0])
    made = cashew.json("backup")["backup"]
    brain.remember(FACTS[3])
    assert cashew.found("boiler") and os.stat(made).st_mode & 0o777 == 0o600
    previous = cashew.json("restore")["previous"]
    assert not cashew.found("boiler")
    cashew("restore", previous)
    assert cashew.found("boiler") and made in cashew("backup", "--stats").stdout


def test_a_damaged_brain_says_so_and_can_be_restored(cashew, home):
    cashew("extract", "--input", "-", stdin="\n".join(FACTS))
    cashew("backup", env={"CASHEW_BACKUP_DIR": "safe"})
    file = home / ".cashew" / "graph.db"
    write(file, file.read_bytes()[:4096] + b"\xff" * (file.stat().st_size - 4096))
    assert (
        "damaged" in cashew("context", "--hints", "boiler", code=1).stderr
        and "damaged" in cashew("doctor", code=1).stdout
    )
    assert cashew.json("restore", env={"CASHEW_BACKUP_DIR": "safe"})["previous"].endswith(".damaged")
    assert cashew.found("boiler") == [FACTS[3]]


def test_retention_survives_a_wrong_clock(cashew, brain, clock):
    clock.advance(days=-40)
    made = []
    for _ in range(4):
        clock.advance(days=10)
        made.append(brain.backup())
    assert (
        delete_expired(brain.path, brain.backup_folder, brain.clock() - duration(brain.settings.backup.retention))
        == made[:2]
    )
    clock.advance(days=9999)
    delete_expired(brain.path, brain.backup_folder, brain.clock() - duration(brain.settings.backup.retention))
    assert made[3] in brain.backups()
    cashew("backup", "--cleanup", "--retention", "soon", code=1)


def test_the_retention_setting_decides_which_backups_expire(brain, clock):
    made = []
    for _ in range(3):
        made.append(brain.backup())
        clock.advance(days=2)
    assert (
        delete_expired(brain.path, brain.backup_folder, brain.clock() - duration(brain.settings.backup.retention))
        == []
    )
    with Brain.open(settings=tuned(backup__retention="5d"), clock=clock) as frugal:
        assert (
            delete_expired(frugal.path, frugal.backup_folder, clock() - duration(frugal.settings.backup.retention))
            == made[:1]
        )


def old_brain(path, dimensions):
    """In cashew-brain's format, with what other programs add to one."""
    rows = [
        (
            "aaa",
            "Knee surgery is on 3 May",
            "fact",
            "2025-01-02T03:04:05+00:00",
            0,
            1,
            "health,vault:private",
            "week-1",
            1,
        ),
        (
            "bbb-1",
            "Recovery may delay the pilot",
            "insight",
            "2025-01-02 03:04:05",
            None,
            None,
            None,
            "system_generated",
            None,
        ),
        ("ccc", "The deadline is March 28", "core_memory", "2025-01-02T03:04:05", 1, 1, "", "week-2", None),
        ("ddd", FACTS[3], "seed", None, 0, 0, "a, b", None, None),
    ]
    db = sqlite3.connect(path)
    db.executescript("""
        CREATE TABLE thought_nodes (id TEXT PRIMARY KEY, content TEXT NOT NULL, node_type TEXT NOT NULL, timestamp
            TEXT,
            decayed INTEGER, permanent INTEGER, tags TEXT, source_file TEXT, ext_reviewed INTEGER);
        CREATE TABLE derivation_edges (parent_id TEXT, child_id TEXT, weight REAL, reasoning TEXT, timestamp TEXT,
            ext_note TEXT DEFAULT 'x', PRIMARY KEY (parent_id, child_id));
        CREATE INDEX their_index ON derivation_edges(ext_note);
        INSERT INTO derivation_edges VALUES ('aaa', 'bbb-1', 0.8, 'extracted_from - Think', NULL, 'mine'),
            ('ddd', 'deleted', NULL, NULL, NULL, NULL);
        CREATE TABLE their_table (k); INSERT INTO their_table VALUES ('kept'); PRAGMA user_version = 3;""")
    db.executemany(f"INSERT INTO thought_nodes VALUES ({', '.join('?' * 9)})", rows)
    if dimensions:
        db.execute(
            "CREATE TABLE embeddings (node_id TEXT PRIMARY KEY, vector BLOB NOT NULL, model TEXT NOT NULL, "
            "updated_at TEXT NOT NULL)"
        )
        embedder = OnnxEmbedder(MODEL_CACHE) if dimensions == 384 else HashEmbedder()
        for row in rows[:3]:
            db.execute(
                "INSERT INTO embeddings VALUES (?, ?, ?, 'then')",
                (
                    row[0],
                    embedder.embed([row[1]]).tobytes(),
                    "all-MiniLM-L6-v2" if dimensions == 384 else "thenlper/gte-large",
                ),
            )
    db.commit()
    db.close()
    return path


@pytest.mark.parametrize("dimensions", [384, 512, None])
def test_a_cashew_brain_opens_in_place_whole(cashew, tmp_path, dimensions):
    path = old_brain(write(tmp_path / "data" / "graph.db", b""), dimensions)
    assert "The file as it was is at" in cashew("context", "--hints", "boiler").stderr
    with Brain.open(path) as brain:
        db = brain.store.db
        assert texts(brain.recall("boiler", tags=["b"])) == [FACTS[3]] and brain.get("bbb-1").tags == [
            "vault:private"
        ]
        assert (brain.get("ccc").state, brain.restore("ccc").permanent, brain.stats()["embedded"]) == (
            "decayed",
            True,
            4 * bool(dimensions),
        )
        assert db.rows(
            "SELECT ext_reviewed, ext_note, k FROM thought_nodes JOIN derivation_edges ON parent_id = "
            "id, their_table"
        ) == [(1, "mine", "kept"), (None, None, "kept")]
        assert db.rows("SELECT 1 FROM sqlite_schema WHERE name = 'their_index'") and len(brain.backups()) == 1
        assert not dimensions or db.value("SELECT count(*) FROM embeddings WHERE updated_at = 'then'") == 3 * (
            dimensions == 384
        )
        assert brain.stats()["edges"] == 2 and brain.sleep().total_nodes == 4 and brain.check() == ([], [])
        db.run(
            "INSERT INTO thought_nodes (id, content, node_type) VALUES ('eee', 'Written by the old tool', 'fact')"
        )
    assert cashew.found("written by the old tool")[0] == "Written by the old tool"


def test_a_migration_that_fails_changes_nothing(tmp_path, monkeypatch):
    path, step = old_brain(tmp_path / "old.db", None), migrations.STEPS[4]

    def dump():
        return subprocess.run(
            ["python", "-c", f"import sqlite3; print(*sqlite3.connect({str(path)!r}).iterdump())"],
            capture_output=True,
            check=True,
        ).stdout

    before = dump()
    monkeypatch.setitem(migrations.STEPS, 4, lambda db: step(db) or 1 / 0)
    with pytest.raises(ZeroDivisionError):
        Brain.open(path)
    assert dump() == before


def kept_by(records):
    """What no upgrade may change. A conflict between two episodes does go."""
    same = "id content domain tags time stored source ref state context agent importance tier permanent sources"
    records = list(records)
    for record in (record for record in records if record["kind"] == "memory"):
        record["sources"] = [mention | {"item": ""} for mention in record["sources"]]  # our own key
    return [
        {name: record[name] for name in same.split()} if record["kind"] == "memory" else record
        for record in records
        if record["kind"] in ("memory", "edge", "agent") and record.get("type") != "tension"
    ]


@pytest.mark.parametrize("fixture", sorted((ROOT / "tests" / "brains").glob("*.db.gz")), ids=lambda path: path.name)
def test_a_brain_of_every_release_opens_whole(tmp_path, fixture):
    expected = [
        json.loads(line)
        for line in fixture.with_name(fixture.name.replace(".db.gz", ".jsonl")).read_text().splitlines()
    ]
    with Brain.open(write(tmp_path / "b.db", gzip.decompress(fixture.read_bytes()))) as brain:
        assert kept_by(brain.export()) == kept_by(copy.deepcopy(expected))
        with Brain.open(tmp_path / "imported.db") as imported:
            imported.merge(lambda: map(json.dumps, expected))
            layers = [
                {(m.id, m.state, m.layer, m.session) for m in b.memories(EVERYTHING, limit=-1)}
                for b in (brain, imported)
            ]
            assert layers[0] == layers[1]
            assert ("episode" in {row[2] for row in layers[0]}) == ("chats" in fixture.name)
            assert not brain.merge(lambda: map(json.dumps, expected)).added
        assert brain.recall("when is standup")[0].content == "Standup moved to 10:00." and brain.check() == ([], [])
        assert brain.undo_sleep() and len(live(brain)) > 10


def test_a_write_during_an_abandoned_export_is_kept(brain):
    brain.remember(FACTS[0])
    records = brain.export()
    next(records)
    brain.remember(FACTS[1])
    records.close()
    assert live(brain) == sorted(FACTS[:2])


def test_an_exported_vault_reads_back_as_its_memories(cashew, brain, tmp_path):
    brain.extract("\n".join(FACTS))
    brain.remember("The safe is behind the mirror.", tags=["vault:private"])
    cashew("export", "--format", "markdown", "-o", tmp_path / "v")
    with Brain.open(tmp_path / "other.db") as other:
        other.ingest(tmp_path / "v")
        assert live(other) == live(brain)
        assert [m.content for m in other.memories(limit=-1) if m.tags] == ["The safe is behind the mirror."]


def test_an_export_never_overwrites_a_database(cashew, brain, tmp_path):
    cashew("memory", "add", FACTS[0], "--db", tmp_path / "other.db")
    assert "cashew import" in cashew("export", "-o", tmp_path / "other.db", code=2).stderr
    assert cashew.found("ferry", "--db", tmp_path / "other.db") == [FACTS[0]]


def test_restoring_a_damaged_brain_warns_that_purges_are_undone(cashew, home):
    cashew("memory", "add", FACTS[0])
    cashew("backup")
    assert "purge" not in cashew("restore").stderr
    write(home / ".cashew" / "graph.db", b"\0" * 8192)
    assert "hide it again" in cashew("restore").stderr


def test_a_backup_from_the_first_release_can_be_restored_over_a_new_brain(cashew, brain, tmp_path):
    """Its pages are of another size."""
    old = tmp_path / "old.db"
    old.write_bytes(gzip.decompress((ROOT / "tests" / "brains" / "format-4.db.gz").read_bytes()))
    brain.remember("The ferry leaves at noon.")
    previous = cashew.json("restore", old)["previous"]
    texts = [memory["content"] for memory in cashew.exported()]
    assert len(texts) > 10 and "The ferry leaves at noon." not in texts
    cashew("restore", previous)
    assert cashew.found("when does the ferry leave") == ["The ferry leaves at noon."]
