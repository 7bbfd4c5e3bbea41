"""Numbered steps from any released format to the current one.

Versions 0 to 3 are cashew-brain's. All the steps that a brain needs commit together, with the new version number.
"""

import logging
import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np

from cashew.errors import BrainBusy, CashewError, NotABrain
from cashew.privacy import PRIVATE, clean_tags
from cashew.records import STATED_KINDS, utc_now
from cashew.store import backups as backup_files
from cashew.store import legacy, schema
from cashew.store.activity import UPGRADED, Activity
from cashew.store.compact import to_bytes
from cashew.store.database import Database, moment
from cashew.store.holds import HIDDEN, Hold, Holds, session_cause
from cashew.store.sentences import Sentences
from cashew.store.sessions import Sessions
from cashew.store.sources import Sources
from cashew.store.sync import SyncState
from cashew.store.vectors import Vectors
from cashew.text import traits
from cashew.text.words import episode_fingerprint, fingerprint, sentence_wordings

log = logging.getLogger("cashew")
FROM_FORMAT_4, FROM_FORMAT_5 = 1, 2  # what is left to upgrade
PAGE_BYTES = 8192  # five of MiniLM's vectors fill one; a page of 4,096 holds two, and wastes a fifth


def upgrade_later(db: Database) -> None:
    """Have `cashew/upgrades.py` run once the brain is open."""
    db.set_meta("finish_upgrade", db.meta("finish_upgrade") or FROM_FORMAT_5)


def _to_4(db: Database) -> None:
    db.run(schema.BASE)
    present = set(db.column("SELECT name FROM pragma_table_info('thought_nodes')"))
    for name, declaration in schema.NODE_COLUMNS.items():
        if name not in present:
            db.run(f"ALTER TABLE thought_nodes ADD COLUMN {name} {declaration}")
    legacy.rebuild_edges(db)
    db.run(schema.TABLES)
    db.new_epoch()


def _note_hidden_sentences(db: Database) -> None:
    for id_, content, whole, state, tags, erased in db.rows(
        "SELECT id, content, wording, state, tags, iif(content = '', metadata ->> 'sentences', NULL)"
        " FROM thought_nodes WHERE num NOT NULL AND (state = 'forgotten' OR tags NOT NULL)"
    ):
        private = PRIVATE in clean_tags(tags)
        if private and PRIVATE not in tags.split(","):  # a spelling that format 4 took for another tag
            db.run("UPDATE thought_nodes SET tags = tags || ',' || ? WHERE id = ?", (PRIVATE, id_))
        if private or state == "forgotten":
            Sentences(db).add(id_, sentence_wordings(content) if content else [whole, *(erased or "").split()])


def _shrink_vectors(db: Database) -> None:
    """Format 4 kept passages, and a second copy of every vector in the index, as floats."""
    for id_ in db.column("SELECT id FROM cashew_passages"):
        vector = np.frombuffer(db.value("SELECT vector FROM cashew_passages WHERE id = ?", (id_,)), np.float32)
        db.run("UPDATE cashew_passages SET vector = ? WHERE id = ?", (to_bytes(vector[None]).tobytes(), id_))
    if Vectors(db).model:
        Vectors(db).rebuild_index()


def _to_5(db: Database) -> None:
    db.run(schema.FORMAT_5)
    # A chat message that was also stated outside a chat, as by `memory add`, is a fact.
    db.run(
        f"""UPDATE thought_nodes SET layer = 'episode', node_type = 'observation'
        WHERE traits & {traits.OLD_EPISODE} AND id NOT IN (
            SELECT node_id FROM cashew_mentions m JOIN cashew_sources s ON s.id = m.source_id
            WHERE node_id NOT NULL AND s.kind IN {STATED_KINDS});
        UPDATE thought_nodes SET traits = traits & ~{traits.OLD_EPISODE} WHERE traits & {traits.OLD_EPISODE};
        DELETE FROM derivation_edges WHERE kind = 'tension' AND EXISTS (
            SELECT 1 FROM thought_nodes WHERE id IN (parent_id, child_id) AND layer = 'episode')"""
    )
    # Format 4 gave a message the identity of a fact with the same words.
    for id_, content, project, said, old in db.rows(
        "SELECT id, content, project, first_said_at, fingerprint FROM thought_nodes WHERE layer = 'episode'"
    ):
        if old == fingerprint(content, project):
            new = episode_fingerprint(content, project, moment(said))
            db.run("UPDATE thought_nodes SET fingerprint = ? WHERE id = ?", (new, id_))
    db.run(
        f"""UPDATE thought_nodes SET traits = traits | {traits.IN_DOCUMENT | traits.UNDATED}
        WHERE source_id IN (SELECT id FROM cashew_sources WHERE kind IN ('markdown', 'obsidian'));
        INSERT INTO cashew_withdrawals SELECT id, coalesce(source_file, ''), '', state_at, 0 FROM thought_nodes n
        WHERE state = 'superseded' AND NOT EXISTS (SELECT 1 FROM cashew_mentions WHERE node_id = n.id);
        INSERT OR IGNORE INTO derivation_edges (parent_id, child_id, kind, weight)
        SELECT n.id, j.node_id, 'compatible', 1 FROM cashew_journal j JOIN thought_nodes n
        ON n.id = substr(j.reason, 18, instr(j.reason, ':') - 18) WHERE j.action = 'reviewed'"""
    )
    db.run(
        """UPDATE thought_nodes AS n SET pinned_at = last.at FROM (
            SELECT node_id, max(at) AS at FROM cashew_journal WHERE action IN ('pinned', 'unpinned') GROUP BY 1
        ) last WHERE n.id = last.node_id"""
    )
    statements = db.rows("SELECT id, content FROM thought_nodes WHERE layer != 'episode'")
    db.run_many(
        f"UPDATE thought_nodes SET traits = traits | {traits.PREFERENCE} WHERE id = ?",
        [(id_,) for id_, content in statements if traits.tells_a_preference(content)],
    )
    _note_hidden_sentences(db)
    _shrink_vectors(db)
    Sources(db).read_again()
    db.set_meta("finish_upgrade", FROM_FORMAT_4)
    db.new_epoch()


def _allow_lessons(db: Database) -> None:
    """SQLite documents this way to loosen a CHECK. Copying the table would lose other programs' triggers."""
    db.run("PRAGMA writable_schema=ON")
    db.run(
        "UPDATE sqlite_schema SET sql = replace(sql, ?, ?) WHERE name = 'thought_nodes'",
        ("'rule','fact','episode'", "'rule','lesson','fact','episode'"),
    )
    db.run("PRAGMA writable_schema=RESET")


def _hold_what_was_hidden_along(db: Database) -> None:
    """Format 5 told only in its journal's sentences why a memory was hidden."""
    for id_, reason, at in db.rows(
        """SELECT node_id, reason, at FROM cashew_journal j JOIN thought_nodes n ON n.id = j.node_id
        WHERE state = 'forgotten' AND j.id = (
            SELECT max(id) FROM cashew_journal WHERE node_id = j.node_id AND action = 'forgotten')"""
    ):
        if reason.startswith("along with "):
            Holds(db).add([Hold(id_, reason.removeprefix("along with "), HIDDEN)])
        elif reason.startswith("with session "):
            session = reason.removeprefix("with session ")
            Holds(db).add([Hold(id_, session_cause(session), HIDDEN)])
            db.run("UPDATE cashew_sessions SET forgotten_at = ? WHERE id = ?", (at, session))


def _to_6(db: Database) -> None:
    _allow_lessons(db)
    db.run(schema.FORMAT_6)
    db.run(
        f"""UPDATE thought_nodes SET authority = CASE
            WHEN traits & {traits.FROM_TEAM} THEN 'team'
            WHEN traits & {traits.BY_ASSISTANT | traits.GENERATED} OR node_type = 'proposal' THEN 'model'
            ELSE 'document' END
        WHERE traits & {traits.FROM_TEAM | traits.BY_ASSISTANT | traits.GENERATED} OR node_type = 'proposal'
            OR traits & {traits.IN_DOCUMENT} AND layer = 'fact' AND id NOT IN (
                SELECT node_id FROM cashew_mentions m JOIN cashew_sources s ON s.id = m.source_id
                WHERE kind IN ('manual', 'capture') AND node_id NOT NULL);
        -- What format 5 guessed from a dialog, a menu, a plan or a symptom is left to the learning pass to review.
        UPDATE thought_nodes SET authority = 'model' WHERE layer = 'fact' AND NOT pinned_at AND NOT restored_at
            AND (instr(content, 'Decided: ') OR content GLOB 'Symptom: *' OR context NOT NULL)
            AND source_id IN (SELECT id FROM cashew_sources WHERE kind = 'capture');
        UPDATE thought_nodes SET layer = 'lesson', node_type = 'wish' WHERE node_type = 'proposal';
        UPDATE thought_nodes AS n SET pinned_at = 1 WHERE NOT pinned_at AND NOT coalesce(permanent, 0)
            AND EXISTS (SELECT 1 FROM cashew_journal WHERE node_id = n.id AND action = 'unpinned')"""
    )
    _hold_what_was_hidden_along(db)
    Sessions(db).record_missing()
    SyncState(db).watch_again()
    if db.rows("SELECT 1 FROM cashew_sessions LIMIT 1"):
        Activity(db).announce(UPGRADED, 1)
    Sources(db).read_again()
    upgrade_later(db)
    db.new_epoch()


STEPS: dict[int, Callable[[Database], None]] = {4: _to_4, 5: _to_5, 6: _to_6}


def inspect(db: Database) -> tuple[int, bool]:
    """The format version and whether the file is empty. Writes nothing."""
    with db.reading():
        version = db.value("PRAGMA user_version")
        empty = not db.value("SELECT count(*) FROM sqlite_schema")
        columns = set(db.column("SELECT name FROM pragma_table_info('thought_nodes')"))
        ours = db.has_table("cashew_meta")
    if not empty and not {"id", "content", "node_type"} <= columns:
        raise NotABrain(f"{db.path} is a SQLite file, but not a Cashew brain. It was not touched; check the path.")
    if version > max(STEPS) or (version >= min(STEPS) and not ours):
        raise NotABrain(
            f"{db.path} has format {version}, from a newer release; this one reads up to {max(STEPS)}. "
            "It was not touched. Upgrade Cashew."
        )
    return version, empty


def is_brain(path: Path) -> bool:
    try:
        db = Database(path, create=False)
        try:
            return not inspect(db)[1]
        finally:
            db.close()
    except CashewError:
        return False


def migrate(db: Database, *, create: bool, embeddings: bool, backups: Path | None) -> None:
    version, empty = inspect(db)
    if empty and not create:
        raise db.missing()
    if db.read_only:
        if version < max(STEPS) or _has_foreign_rows(db) or db.meta("adopt_vectors"):
            _upgrade_a_copy(db)
    else:
        if version < max(STEPS):
            if not empty:
                copy = backup_files.create(db, backups, utc_now(), label=f"format-{version}")
                log.warning("Upgrading %s to format %d. The file as it was is at %s.", db.path, max(STEPS), copy)
            with suppress(PermissionError):  # someone else's file
                os.chmod(db.path, 0o600)
        if empty:
            db.run(f"PRAGMA page_size={PAGE_BYTES}")
        _use_wal(db)
        _upgrade(db, add_embeddings=empty and embeddings)


def _has_foreign_rows(db: Database) -> bool:
    """Whether cashew-brain has written to the file since we last did."""
    return bool(db.rows("SELECT 1 FROM thought_nodes WHERE num IS NULL LIMIT 1"))


def _upgrade(db: Database, *, add_embeddings: bool) -> None:
    if db.value("PRAGMA user_version") < max(STEPS):
        db.run("PRAGMA foreign_keys=OFF")  # old brains hold edges to memories that they have deleted
        with db.writing():
            for number, step in STEPS.items():
                if db.value("PRAGMA user_version") < number:  # another process may have got there first
                    if add_embeddings:
                        db.run(schema.EMBEDDINGS)
                    step(db)
                    db.run(f"PRAGMA user_version={number}")
            legacy.adopt_rows(db)
        db.run("PRAGMA foreign_keys=ON")
    if _has_foreign_rows(db):
        with db.writing():
            legacy.adopt_rows(db)


def _upgrade_a_copy(db: Database) -> None:
    """For a read-only brain. Old vectors are left alone, since computing new ones would be redone at each use."""
    with db.private_copy():
        _upgrade(db, add_embeddings=False)
        if db.meta("adopt_vectors"):
            log.warning(
                "%s is read-only, so what cashew-brain stored in it is found by keyword only. "
                "Open it once where it can be written.",
                db.path,
            )
        db.set_meta("adopt_vectors", 0)


def _use_wal(db: Database) -> None:
    # Changing the journal mode can fail as busy without calling the busy handler.
    for tries_left in reversed(range(200)):
        try:
            db.run("PRAGMA journal_mode=WAL")
            return
        except BrainBusy:
            if not tries_left:
                raise
            time.sleep(0.02)
