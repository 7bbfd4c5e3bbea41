"""Work on the whole file: checking it, rebuilding its indexes, and erasing text for good."""

from cashew.errors import BrainBusy
from cashew.layers import EPISODE
from cashew.records import EVERYTHING
from cashew.store import Store
from cashew.store.database import EACH, Database, each
from cashew.text import traits
from cashew.text.words import wording


def damage(store: Store) -> list[str]:
    return [line for line in store.db.column("PRAGMA integrity_check(5)") if line != "ok"]


def index_faults(store: Store) -> list[str]:
    """Where the search indexes disagree with the text and the vectors."""
    db = store.db
    with db.reading():
        texts = set(store.memories.with_words())
        faults = _compare("keyword", texts, set(db.column("SELECT id FROM cashew_fts_docsize")))
        if store.vectors.model:
            store.index.sync()
            sound = set(store.index.has_vector().nonzero()[0].tolist()) & texts
            sound |= set(db.column("SELECT -id FROM cashew_passages"))
            faults += _compare("vector", sound, set(db.column("SELECT rowid FROM cashew_vec")))
    return faults


def _compare(name: str, wanted: set[int], indexed: set[int]) -> list[str]:
    if wanted == indexed:
        return []
    return [f"the {name} index lacks {len(wanted - indexed)} entries and has {len(indexed - wanted)} too many"]


def rebuild_indexes(store: Store) -> None:
    with store.writing():
        store.db.run("INSERT INTO cashew_fts (cashew_fts) VALUES ('delete-all')")
        for page in store.memories.pages(EVERYTHING):
            for memory in page:
                store.memories.reindex(memory.id)
                if not memory.policy.is_record:
                    store.keywords.add_entities(memory.num, traits.entities(memory.content))
        if store.vectors.model:
            store.vectors.rebuild_index()


def _drop_computed(store: Store, memory_id: str) -> None:
    db, num = store.db, store.memories.field(memory_id, "num")
    store.vectors.unindex(num)
    store.keywords.remove(num)
    if store.memories.field(memory_id, "layer") != EPISODE:
        db.run("DELETE FROM cashew_entities WHERE num = ?", (num,))
    for table in ("embeddings", "vec_embeddings", "decay_audit"):  # the last two are cashew-brain's
        if db.has_table(table):
            db.run(f"DELETE FROM {table} WHERE node_id = ?", (memory_id,))


def erase(store: Store, memory_id: str) -> None:
    """Remove a memory's text and all that was computed from it.

    Its fingerprint stays, to keep it from returning.
    """
    db = store.db
    store.steps.erase_of(memory_id)
    store.acts.make_final(memory_id)
    _drop_computed(store, memory_id)
    db.run(
        """DELETE FROM cashew_undo WHERE node_id = :id;
        DELETE FROM cashew_triggers WHERE node_id = :id;
        DELETE FROM cashew_anchors WHERE node_id = :id;
        DELETE FROM cashew_holds WHERE node_id = :id AND effect = 'unplaced';
        UPDATE cashew_mentions SET ref = NULL, context = NULL, links = NULL WHERE node_id = :id;
        DELETE FROM derivation_edges WHERE (parent_id = :id OR child_id = :id)
            AND kind NOT IN ('derived', 'supersedes');
        UPDATE derivation_edges SET reasoning = NULL WHERE parent_id = :id OR child_id = :id;
        UPDATE thought_nodes SET content = '', context = NULL, heading = NULL, ref = NULL, speaker = NULL,
            whole_text = NULL, permanent = 0, core = 0, metadata = '{}' WHERE id = :id""",
        {"id": memory_id},
    )
    db.new_epoch()


def rewrite(store: Store, memory_id: str, **columns: str | None) -> None:
    """Change a memory's content, context, heading or ref, and drop all that was computed from the old ones."""
    num = store.memories.field(memory_id, "num")
    if (content := columns.get("content")) and store.memories.field(memory_id, "layer") != EPISODE:
        store.memories.update(memory_id, wording=wording(content))
        store.db.run("DELETE FROM cashew_entities WHERE num = ?", (num,))
        store.db.run("DELETE FROM cashew_anchors WHERE node_id = ? AND NOT instr(?, name)", (memory_id, content))
    store.memories.update(memory_id, **columns)
    store.memories.reindex(memory_id)
    store.vectors.discard(memory_id, num)


def delete(store: Store, *ids: str) -> None:
    """Leave no trace. Only for what sleep itself wrote, and for episodes past their retention."""
    for memory_id in ids:
        _drop_computed(store, memory_id)
        store.acts.make_final(memory_id)
    store.db.run(
        """DELETE FROM derivation_edges WHERE parent_id IN {0} OR child_id IN {0};
        DELETE FROM cashew_mentions WHERE node_id IN {0};
        DELETE FROM cashew_withdrawals WHERE node_id IN {0};
        DELETE FROM cashew_sentences WHERE node_id IN {0};
        DELETE FROM cashew_journal WHERE node_id IN {0};
        DELETE FROM cashew_steps WHERE node_id IN {0};
        DELETE FROM cashew_holds WHERE node_id IN {0};
        DELETE FROM cashew_evidence WHERE node_id IN {0};
        DELETE FROM cashew_triggers WHERE node_id IN {0};
        DELETE FROM cashew_anchors WHERE node_id IN {0};
        DELETE FROM cashew_undo WHERE node_id IN {0};
        DELETE FROM cashew_topic_members WHERE num IN (SELECT num FROM thought_nodes WHERE id IN {0});
        DELETE FROM thought_nodes WHERE id IN {0}""".format(EACH.replace("?", ":ids")),
        {"ids": each(ids)},
    )
    store.db.new_epoch()


def scrub_file(store: Store) -> None:
    """Make erased text unrecoverable: it lingers in index segments, free pages and the WAL."""
    db = store.db
    with db.writing():
        db.run("UPDATE cashew_deliveries SET prompt = '' WHERE prompt != ''")  # a prompt may have quoted it
        rebuild_indexes(store)
    db.run("VACUUM")
    if db.value("PRAGMA wal_checkpoint(TRUNCATE)"):
        raise BrainBusy(f"Another process is reading {db.path}, so its WAL still holds the text. Repeat the purge.")


def holds_text(db: Database, text: str) -> bool:
    return bool(db.rows("SELECT 1 FROM thought_nodes WHERE instr(content, ?) LIMIT 1", (text,)))
