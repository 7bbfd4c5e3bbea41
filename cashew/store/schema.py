"""The tables. A new brain starts in cashew-brain's shape and takes the same migrations as an old one."""

BASE = """
CREATE TABLE IF NOT EXISTS thought_nodes (id TEXT PRIMARY KEY, content TEXT NOT NULL, node_type TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS derivation_edges (parent_id TEXT, child_id TEXT);
"""

EMBEDDINGS = """
CREATE TABLE IF NOT EXISTS embeddings (
    node_id TEXT PRIMARY KEY REFERENCES thought_nodes(id),
    vector BLOB NOT NULL,
    model TEXT NOT NULL,
    updated_at TEXT NOT NULL
);
"""

NODE_COLUMNS = {
    # cashew-brain's, with their meanings. `decayed` is 1 for every state but live.
    "domain": "TEXT",
    "timestamp": "TEXT",
    "access_count": "INTEGER DEFAULT 0",
    "last_accessed": "TEXT",
    "source_file": "TEXT",
    "decayed": "INTEGER DEFAULT 0",
    "metadata": "TEXT DEFAULT '{}'",
    "last_updated": "TEXT",
    "mood_state": "TEXT",
    "permanent": "INTEGER DEFAULT 0",
    "tags": "TEXT",
    "referent_time": "TEXT",
    # Ours. Times that end in _at are Unix seconds.
    "num": "INTEGER",  # the key in the search indexes: unlike rowid it survives VACUUM
    "rev": "INTEGER",  # rises with every change that search must see
    "fingerprint": "TEXT",
    "wording": "TEXT",  # a hash of the canonical text alone, whatever its scope or place
    "state": "TEXT NOT NULL DEFAULT 'live' CHECK (state IN ('live','superseded','merged','decayed','forgotten'))",
    "state_at": "REAL NOT NULL DEFAULT 0",
    "keeper": "TEXT",  # what it was merged into
    "said_at": "REAL",  # the latest time that it was said: decides what is current
    "first_said_at": "REAL",
    "touched_at": "REAL",  # stored, restated or used
    "faded_at": "REAL",  # importance accounts for disuse up to here
    "vouched_at": "REAL NOT NULL DEFAULT 0",  # format 6 renames it
    "pondered_at": "REAL NOT NULL DEFAULT 0",  # think last took it as material
    "importance": "REAL NOT NULL DEFAULT 0.5",
    "tier": "TEXT NOT NULL DEFAULT 'short-term'",
    "core": "INTEGER NOT NULL DEFAULT 0",
    "fitness": "REAL NOT NULL DEFAULT 0",
    "project": "TEXT",
    "agent": "TEXT",
    "context": "TEXT",
    "heading": "TEXT",
    "speaker": "TEXT",
    "traits": "INTEGER NOT NULL DEFAULT 0",
    "words": "INTEGER NOT NULL DEFAULT 0",
    "source_id": "INTEGER",
    "ref": "TEXT",
}

# cashew-brain allows one edge a pair; this table replaces its own, and allows one of each kind.
EDGES = """
CREATE TABLE derivation_edges (
    parent_id TEXT NOT NULL REFERENCES thought_nodes(id),
    child_id TEXT NOT NULL REFERENCES thought_nodes(id),
    weight REAL,
    reasoning TEXT,
    timestamp TEXT,
    kind TEXT NOT NULL DEFAULT 'semantic',
    cycle INTEGER,
    {extra_columns}
    PRIMARY KEY (parent_id, kind, child_id)
) WITHOUT ROWID
"""

TABLES = """
CREATE UNIQUE INDEX cashew_nodes_num ON thought_nodes(num);
CREATE INDEX cashew_nodes_rev ON thought_nodes(rev);
CREATE INDEX cashew_nodes_fingerprint ON thought_nodes(fingerprint);
CREATE INDEX cashew_nodes_wording ON thought_nodes(wording);
CREATE INDEX cashew_nodes_said ON thought_nodes(said_at, num);
CREATE INDEX cashew_nodes_speaker ON thought_nodes(speaker) WHERE speaker IS NOT NULL;
CREATE INDEX cashew_nodes_keeper ON thought_nodes(keeper) WHERE keeper IS NOT NULL;
CREATE INDEX cashew_nodes_forgotten ON thought_nodes(source_file) WHERE state = 'forgotten';
CREATE INDEX cashew_edges_child ON derivation_edges(child_id, kind, weight);
CREATE INDEX cashew_edges_cycle ON derivation_edges(cycle) WHERE cycle IS NOT NULL;

CREATE TABLE cashew_meta (key TEXT PRIMARY KEY, value) WITHOUT ROWID;

CREATE TABLE cashew_sources (
    id INTEGER PRIMARY KEY, kind TEXT NOT NULL, locator TEXT NOT NULL, root TEXT NOT NULL, title TEXT NOT NULL,
    version TEXT NOT NULL DEFAULT '', digest TEXT NOT NULL DEFAULT '', names TEXT NOT NULL DEFAULT '[]',
    read_at REAL NOT NULL DEFAULT 0,
    UNIQUE (locator, kind)
);
CREATE INDEX cashew_sources_digest ON cashew_sources(digest);
CREATE INDEX cashew_sources_root ON cashew_sources(root);

-- Provenance. A row without a node is a piece that was read and gave nothing.
CREATE TABLE cashew_mentions (
    source_id INTEGER NOT NULL REFERENCES cashew_sources(id), item TEXT NOT NULL,
    node_id TEXT REFERENCES thought_nodes(id), ref TEXT, said_at REAL NOT NULL, context TEXT, links TEXT, cycle
        INTEGER,
    UNIQUE (source_id, item, node_id)
);
CREATE INDEX cashew_mentions_node ON cashew_mentions(node_id, said_at);

CREATE TABLE cashew_cycles (
    id INTEGER PRIMARY KEY AUTOINCREMENT, started_at REAL NOT NULL, report TEXT, cursor INTEGER NOT NULL,
    undoable INTEGER NOT NULL DEFAULT 1, undone INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE cashew_journal (
    id INTEGER PRIMARY KEY, at REAL NOT NULL, node_id TEXT NOT NULL REFERENCES thought_nodes(id),
    action TEXT NOT NULL, reason TEXT NOT NULL, cycle INTEGER
);
CREATE INDEX cashew_journal_node ON cashew_journal(node_id);
CREATE TABLE cashew_undo (cycle INTEGER NOT NULL, node_id TEXT NOT NULL, name TEXT NOT NULL, old, new);

CREATE TABLE cashew_topics (
    fitted INTEGER NOT NULL, id INTEGER NOT NULL, parent INTEGER, size INTEGER NOT NULL, centroid BLOB NOT NULL,
    PRIMARY KEY (fitted, id)
);
CREATE TABLE cashew_topic_members (
    fitted INTEGER NOT NULL, num INTEGER NOT NULL, topic INTEGER NOT NULL, subtopic INTEGER NOT NULL,
    cycle INTEGER NOT NULL,
    PRIMARY KEY (fitted, num)
) WITHOUT ROWID;

CREATE TABLE cashew_agents (name TEXT PRIMARY KEY COLLATE NOCASE, role TEXT NOT NULL, provider TEXT, model TEXT);
CREATE TABLE cashew_injections (id INTEGER PRIMARY KEY, at REAL NOT NULL, prompt TEXT NOT NULL, hits TEXT NOT NULL);
CREATE TABLE cashew_timings (id INTEGER PRIMARY KEY, at REAL NOT NULL, operation TEXT NOT NULL, ms REAL NOT NULL);

-- Further vectors of long memories: float32 in format 4, and since then as `compact.to_bytes` gives them.
CREATE TABLE cashew_passages (id INTEGER PRIMARY KEY, num INTEGER NOT NULL, vector BLOB NOT NULL);
CREATE INDEX cashew_passages_num ON cashew_passages(num);

-- Search indexes, like cashew_vec, which is made with the first vector. All can be rebuilt.
CREATE TABLE cashew_entities (name TEXT NOT NULL, num INTEGER NOT NULL, PRIMARY KEY (name, num)) WITHOUT ROWID;
CREATE VIRTUAL TABLE cashew_fts USING fts5(
    text, content='', contentless_delete=1, tokenize='porter unicode61 remove_diacritics 2'
);
"""

IS_PROMPT = "layer = 'episode' AND NOT traits & 512"  # 512 is `traits.BY_ASSISTANT`
IS_STANDING = "(layer = 'rule' OR permanent AND pinned_at)"  # sleep also makes memories permanent

FORMAT_5 = f"""
ALTER TABLE thought_nodes ADD COLUMN layer TEXT NOT NULL DEFAULT 'fact' CHECK (layer IN ('rule','fact','episode'));
-- When the user last moved it to another project.
ALTER TABLE thought_nodes ADD COLUMN scoped_at REAL NOT NULL DEFAULT 0;
-- When a commitment was last closed, when the user last pinned or unpinned it, and as JSON
-- when each tag that was ever taken off was last taken off (negative) or put on.
ALTER TABLE thought_nodes ADD COLUMN closed_at REAL NOT NULL DEFAULT 0;
ALTER TABLE thought_nodes ADD COLUMN pinned_at REAL NOT NULL DEFAULT 0;
ALTER TABLE thought_nodes ADD COLUMN tag_times TEXT;
CREATE INDEX cashew_nodes_standing ON thought_nodes(said_at) WHERE {IS_STANDING};
CREATE INDEX cashew_nodes_statement_nums ON thought_nodes(num) WHERE layer != 'episode';
CREATE INDEX cashew_nodes_statements ON thought_nodes(node_type, said_at) WHERE layer != 'episode';

-- A session's episodes are those that its source, the fullest copy of its transcript, mentions.
-- Its title is made from the ones that a reader may see.
CREATE TABLE cashew_sessions (
    id TEXT PRIMARY KEY, source_id INTEGER NOT NULL UNIQUE REFERENCES cashew_sources(id) ON DELETE CASCADE,
    agent TEXT NOT NULL, project TEXT, branch TEXT, folder TEXT, started_at REAL NOT NULL, ended_at REAL NOT NULL
);
CREATE INDEX cashew_sessions_ended ON cashew_sessions(ended_at);
CREATE INDEX cashew_mentions_source ON cashew_mentions(source_id);
ALTER TABLE cashew_sources ADD COLUMN session TEXT;
ALTER TABLE cashew_sources ADD COLUMN bookmark TEXT NOT NULL DEFAULT '';
CREATE INDEX cashew_nodes_prompts ON thought_nodes(source_id, num) WHERE {IS_PROMPT};
-- Episodes have no `wording`.
DROP INDEX cashew_nodes_wording;
CREATE INDEX cashew_nodes_wording ON thought_nodes(wording) WHERE wording NOT NULL;

ALTER TABLE cashew_sources ADD COLUMN replaced_by TEXT NOT NULL DEFAULT '';

-- The `wording` of each sentence of a memory that has been private, forgotten or purged, to know it in other texts.
CREATE TABLE cashew_sentences (
    wording TEXT NOT NULL, node_id TEXT NOT NULL, PRIMARY KEY (wording, node_id)
) WITHOUT ROWID;
CREATE INDEX cashew_sentences_node ON cashew_sentences(node_id);

-- A source stopped stating a memory, and perhaps stated it again. Other brains need to know. An empty item is any.
CREATE TABLE cashew_withdrawals (
    node_id TEXT NOT NULL, locator TEXT NOT NULL, item TEXT NOT NULL, at REAL NOT NULL, restated_at REAL NOT NULL,
    PRIMARY KEY (node_id, locator, item)
) WITHOUT ROWID;
CREATE INDEX cashew_withdrawals_locator ON cashew_withdrawals(locator);

-- A project's other names: its first commit, and every id that it had before.
CREATE TABLE cashew_project_names (name TEXT PRIMARY KEY, project TEXT NOT NULL) WITHOUT ROWID;
-- What git said about a folder, which holds until its `stamp` changes.
-- `earlier` is its project under another remote.
CREATE TABLE cashew_folders (
    folder TEXT PRIMARY KEY, project TEXT NOT NULL, stamp TEXT NOT NULL, first_commit TEXT, earlier TEXT
) WITHOUT ROWID;
"""


FORMAT_6 = """
-- When the user last brought it back, which outranks an earlier forgetting.
ALTER TABLE thought_nodes RENAME COLUMN vouched_at TO restored_at;
ALTER TABLE thought_nodes ADD COLUMN authority TEXT NOT NULL DEFAULT 'user';
-- When its spelling, type, domain or triggers were last changed.
ALTER TABLE thought_nodes ADD COLUMN edited_at REAL NOT NULL DEFAULT 0;
-- While some of a message's sentences are forgotten, `content` lacks them and this has all.
ALTER TABLE thought_nodes ADD COLUMN whole_text TEXT;
CREATE INDEX cashew_nodes_lessons ON thought_nodes(project) WHERE layer = 'lesson';
CREATE INDEX cashew_nodes_source ON thought_nodes(source_id) WHERE layer != 'episode';

-- See `records.Evidence`. The origin may be missing, since sessions expire and need not be synced.
CREATE TABLE cashew_evidence (
    node_id TEXT NOT NULL, origin_id TEXT NOT NULL, kind TEXT NOT NULL, sentences TEXT NOT NULL,
    session TEXT NOT NULL, at REAL NOT NULL,
    PRIMARY KEY (node_id, origin_id, kind)
) WITHOUT ROWID;
CREATE INDEX cashew_evidence_origin ON cashew_evidence(origin_id);

CREATE TABLE cashew_triggers (
    node_id TEXT NOT NULL, kind TEXT NOT NULL, pattern TEXT NOT NULL, stop INTEGER NOT NULL,
    armed INTEGER NOT NULL, fired INTEGER NOT NULL, failed INTEGER NOT NULL,
    PRIMARY KEY (node_id, kind, pattern)
) WITHOUT ROWID;

-- The files and symbols that a memory names, as they were found in its project's checkout. See `store/anchors.py`.
CREATE TABLE cashew_anchors (
    node_id TEXT NOT NULL, name TEXT NOT NULL, file TEXT NOT NULL, is_symbol INTEGER NOT NULL,
    moved_to TEXT NOT NULL, PRIMARY KEY (node_id, name)
) WITHOUT ROWID;

-- See `records.Step`. A step belongs to its own episode, or else to the prompt that it followed, and is seen only
-- by who may see that. A purged step keeps its row, without text.
CREATE TABLE cashew_steps (
    node_id TEXT NOT NULL, kind TEXT NOT NULL, text TEXT NOT NULL, ref TEXT NOT NULL, place INTEGER NOT NULL,
    at REAL NOT NULL, outcome TEXT NOT NULL, error TEXT NOT NULL, worked TEXT NOT NULL, "between" TEXT NOT NULL,
    UNIQUE (node_id, ref, kind, place)
);
CREATE INDEX cashew_steps_kind ON cashew_steps(kind, at);

-- What is hidden because of something else. See `store/holds.py`.
CREATE TABLE cashew_holds (
    node_id TEXT NOT NULL, cause TEXT NOT NULL, effect TEXT NOT NULL, detail TEXT NOT NULL,
    PRIMARY KEY (node_id, cause, effect, detail)
) WITHOUT ROWID;
CREATE INDEX cashew_holds_cause ON cashew_holds(cause);

-- The user's acts, and the rows that each changed. `targets` is a JSON list.
CREATE TABLE cashew_acts (
    id INTEGER PRIMARY KEY AUTOINCREMENT, at REAL NOT NULL, kind TEXT NOT NULL, targets TEXT NOT NULL,
    last_cycle INTEGER NOT NULL, state TEXT NOT NULL CHECK (state IN ('done', 'undone', 'final'))
);
CREATE TABLE cashew_act_rows (act INTEGER NOT NULL, node_id TEXT, change TEXT NOT NULL);
CREATE INDEX cashew_act_rows_act ON cashew_act_rows(act);
CREATE INDEX cashew_act_rows_node ON cashew_act_rows(node_id);

-- What a model was given unasked. Only the latest deliveries keep their prompt.
CREATE TABLE cashew_deliveries (
    id INTEGER PRIMARY KEY, at REAL NOT NULL, session TEXT NOT NULL, moment TEXT NOT NULL, prompt TEXT NOT NULL
);
CREATE TABLE cashew_delivered (
    delivery INTEGER NOT NULL, node_id TEXT NOT NULL, relevance REAL, UNIQUE (delivery, node_id)
);
CREATE INDEX cashew_delivered_node ON cashew_delivered(node_id);
INSERT INTO cashew_deliveries SELECT id, at, '',
    CASE prompt WHEN 'A session began' THEN 'brief' WHEN 'A command failed' THEN 'failure' ELSE 'prompt' END,
    iif(prompt IN ('A session began', 'A command failed'), '', prompt) FROM cashew_injections;
INSERT INTO cashew_delivered SELECT i.id, hit.key, hit.value FROM cashew_injections i, json_each(hits) hit;
DROP TABLE cashew_injections;

-- The sessions that end after `learned_to` are the learning pass's queue.
ALTER TABLE cashew_sessions ADD COLUMN learned_to REAL NOT NULL DEFAULT 0;
ALTER TABLE cashew_sessions ADD COLUMN forgotten_at REAL NOT NULL DEFAULT 0;
-- A program sent all of its prompts.
ALTER TABLE cashew_sessions ADD COLUMN scripted INTEGER NOT NULL DEFAULT 0;
UPDATE cashew_folders SET stamp = '';  -- so that SSH aliases are resolved
DELETE FROM cashew_meta WHERE key = 'summaries_due';
"""
