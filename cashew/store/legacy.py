"""Taking over what cashew-brain wrote. Its own columns keep their values; ours are derived from them."""

from datetime import UTC, datetime

from cashew.records import PRIVATE, Source, clean_tags, utc_now
from cashew.store import schema
from cashew.store.database import Database
from cashew.store.journal import Journal
from cashew.store.keywords import Keywords
from cashew.store.memories import NEXT_REV, Memories
from cashew.store.sources import Sources
from cashew.text import traits
from cashew.text.words import content_words, fingerprint, wording

_EDGE_KIND = """CASE
    WHEN reasoning LIKE 'Wikilink%' THEN 'link'
    WHEN reasoning LIKE 'derived_from%' OR (reasoning NOT LIKE 'cross_link%' AND child_id IN (
        SELECT id FROM thought_nodes
        WHERE source_file IN ('system_generated', 'sleep_protocol') OR node_type IN ('dream', 'tension')
    )) THEN 'derived'
    ELSE 'semantic' END"""


def seconds(text: object) -> float | None:
    """cashew-brain spells times three ways. Without a zone, a T means local time and a space means UTC."""
    try:
        parsed = datetime.fromisoformat(str(text))
        return (
            parsed.replace(tzinfo=UTC) if parsed.tzinfo is None and "T" not in str(text) else parsed
        ).timestamp()
    except (ValueError, OverflowError):
        return None


def rebuild_edges(db: Database) -> None:
    """Give the edges a kind, keeping other programs' columns, indexes and triggers."""
    columns = db.rows("SELECT name, type, dflt_value FROM pragma_table_info('derivation_edges')")
    quoted = {name: '"' + name.replace('"', '""') + '"' for name, _, _ in columns}
    extra = "".join(
        f"{quoted[name]} {kind}{'' if default is None else f' DEFAULT ({default})'},"
        for name, kind, default in columns
        if name not in ("parent_id", "child_id", "weight", "reasoning", "timestamp")
    )
    attached = db.column(
        "SELECT sql FROM sqlite_schema WHERE tbl_name = 'derivation_edges' AND type != 'table' AND sql IS NOT NULL"
    )
    db.run("CREATE TEMP TABLE old_edges AS SELECT * FROM derivation_edges; DROP TABLE derivation_edges")
    db.run(schema.EDGES.replace("{extra_columns}", extra))
    names = ", ".join(quoted.values())
    kind = _EDGE_KIND if "reasoning" in quoted else "'semantic'"
    db.run(f"INSERT OR IGNORE INTO derivation_edges ({names}, kind) SELECT {names}, {kind} FROM old_edges")
    for statement in ["DROP TABLE old_edges", *attached]:
        db.run(statement)


def adopt_rows(db: Database) -> None:
    """Fill in our columns for memories that another program inserted."""
    journal, keywords, sources = Journal(db), Keywords(db), Sources(db)
    memories, now = Memories(db, journal, keywords), utc_now()
    rows = db.rows(
        "SELECT rowid, id, CAST(content AS TEXT), node_type, timestamp, referent_time, last_accessed, "
        "decayed, tags,"
        " source_file FROM thought_nodes WHERE num IS NULL AND id IS NOT NULL ORDER BY rowid"
    )
    private = []
    for num, row in enumerate(rows, memories.last_num() + 1):
        rowid, id_, content, kind, stored, referent, accessed, decayed, tags, source = row
        stored_at = seconds(stored) or now.timestamp()
        said_at = seconds(referent) or stored_at
        generated = source in ("system_generated", "sleep_protocol") or kind in ("dream", "tension")
        cleaned = clean_tags(tags)
        source_id = sources.ensure(Source("cashew-brain", source or "", root="cashew-brain"))
        db.run(
            f"UPDATE thought_nodes SET num = ?, rev = {NEXT_REV}, fingerprint = ?, wording = ?, state = "
            "?, said_at = ?,"
            " first_said_at = ?, touched_at = ?, tier = 'long-term', core = ?, traits = ?, words = ?, "
            "source_id = ?,"
            " tags = ? WHERE rowid = ?",
            (
                *(num, fingerprint(content), wording(content), "decayed" if decayed else "live", said_at, said_at),
                *(seconds(accessed) or stored_at, kind == "core_memory"),
                *(traits.traits_of(content) | traits.GENERATED * generated, len(content_words(content)), source_id),
                *(tags if not tags or set(tags.split(",")) == set(cleaned) else ",".join(cleaned), rowid),
            ),
        )
        keywords.add(num, content, entities=traits.entities(content))
        sources.mention(source_id, id_, id_, said_at=said_at)
        if decayed:
            journal.note(id_, "decayed", "hidden by cashew-brain", now)
        if PRIVATE in cleaned:
            private.append(id_)
    for id_ in private:
        memories.add_tags(id_, [PRIVATE], now)
    if rows:
        db.set_meta("adopt_vectors", 1)
