"""The files that a sync sends: a header, then the records of an export for the memories that changed.

A private memory is never among them. If the remote has heard of it before, a marker tells the others to hide it.
"""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from cashew.errors import SyncFailure
from cashew.records import EVERYTHING, PRIVATE, Edge, Memory
from cashew.store import Store
from cashew.store.sync import STATED_EDGES
from cashew.sync import export
from cashew.write.tags import times_of

FORMAT = 2
MEMORIES_PER_FILE = 2000
Record = dict[str, Any]
_DECIDED = ("said_at", "restored_at", "scoped_at", "closed_at", "pinned_at", "keeper", "tag_times", "edited_at")


@dataclass(frozen=True)
class Changes:
    content: bytes
    versions: list[tuple[str, str, bool]]  # as `SyncState.add_file` takes them

    def name(self, number: int) -> str:
        """The number keeps the files in order, and the hash tells one history from another."""
        return f"changes/{number // 100:05}/{number % 100:02}-{hashlib.sha256(self.content).hexdigest()[:16]}.jsonl"


def _digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]


def _version(record: Record, edges: list[Edge]) -> str:
    """It is the same in two brains that agree, so that none sends back what it got.

    Uses and fading are left out.
    """
    sync = record["sync"]
    if not record["content"]:
        return _digest("purged", sync["state_at"])
    return _digest(
        [record[name] for name in ("content", "tags", "project", "layer", "permanent", "authority")],
        [sync[name] for name in _DECIDED],
        sync["state_at"] if record["state"] == "forgotten" else None,
        sorted(sync["withdrawals"]),
        [len(sync.get(name, [])) for name in ("evidence", "steps")],
        sorted({(mention["source"], mention["item"]) for mention in record["sources"]}),
        sorted((edge.kind, edge.parent, edge.child) for edge in edges),
    )


def _records(store: Store, memories: list[Memory]) -> Iterator[Record]:
    for record in export.memory_records(store, memories, EVERYTHING.without([PRIVATE])):
        if not record["content"]:  # even the name of its file may tell too much
            record |= {"source": None, "sources": [], "tags": [], "domain": None}
            record["sync"] |= {"withdrawals": [], "tag_times": None}
        yield record


def _marker(store: Store, memory: Memory) -> Record:
    at = times_of(store, memory)[PRIVATE]
    fingerprint = store.memories.field(memory.id, "fingerprint")
    return {
        "kind": "private",
        "id": memory.id,
        "fingerprint": fingerprint,
        "at": at,
        "digest": _digest(PRIVATE, at),
    }


def _changes(store: Store, ids: list[str], episodes: bool, afresh: bool) -> Changes | None:
    edges = store.edges.touching(ids, *STATED_EDGES)
    memories = store.memories.many({*ids, *(id_ for e in edges for id_ in (e.parent, e.child))}, EVERYTHING)
    sent = store.sync.digests(memories)
    # Without its correction, the others would take it for current.
    outdated = {e.child for e in edges if e.kind == "supersedes" and PRIVATE in memories[e.parent].tags}

    def travels(memory: Memory) -> bool:
        if memory.state == "decayed" and not memory.content:  # fading stays on its machine, even with gc.mode hard
            return False
        if PRIVATE in memory.tags or memory.id in outdated:
            return memory.id in sent and not memory.content
        if memory.id in sent:
            return True
        if memory.from_team and memory.state != "forgotten":  # following is agreed to for one checkout only
            return False
        return episodes or not memory.policy.is_record

    def is_new(record: Record) -> bool:
        return afresh or record["digest"] not in sent.get(record["id"], ())

    edges_at: dict[str, list[Edge]] = {}
    for edge in edges:
        if travels(memories[edge.parent]) and travels(memories[edge.child]):
            for end in (edge.parent, edge.child):
                edges_at.setdefault(end, []).append(edge)
    due = [memories[id_] for id_ in ids]
    records = [
        record | {"digest": _version(record, edges_at.get(record["id"], []))}
        for record in _records(store, list(filter(travels, due)))
    ]
    records += [_marker(store, m) for m in due if PRIVATE in m.tags and m.content and m.id in sent]
    if not (records := list(filter(is_new, records))):
        return None
    # An edge is merged only if both its ends are in the file.
    changed = {record["id"] for record in records}
    needed = {(e.parent, e.kind, e.child): e for id_ in changed for e in edges_at.get(id_, ())}
    ends = {id_ for parent, _, child in needed for id_ in (parent, child)} - changed
    records += [record | {"digest": ""} for record in _records(store, [memories[id_] for id_ in sorted(ends)])]
    lines = [
        {"kind": "sync", "format": FORMAT},
        *records,
        *(export.edge_record(needed[key]) for key in sorted(needed)),
        *export.places(store, *export.places_named(records)),
    ]
    content = "".join(json.dumps(line, ensure_ascii=False, separators=(",", ":")) + "\n" for line in lines)
    return Changes(content.encode(), [version_of(record, record["id"]) for record in records])


def version_of(record: Record, id_: str) -> tuple[str, str, bool]:
    has_text = bool(record.get("content"))
    return id_, record["digest"] or ("text" if has_text else ""), has_text


def outgoing(store: Store, ids: list[str], *, episodes: bool, afresh: bool = False) -> list[Changes]:
    """What the remote lacks of these memories; or `afresh`, all of them that may travel."""
    pages = (ids[at : at + MEMORIES_PER_FILE] for at in range(0, len(ids), MEMORIES_PER_FILE))
    return [changes for page in pages if (changes := _changes(store, page, episodes, afresh))]


def read(name: str, content: bytes) -> list[Record]:
    """Each marker and memory gets an `at`: when it was made private, or if negative, public."""
    try:
        header, *records = map(json.loads, content.splitlines())
        if header["format"] > FORMAT:
            raise SyncFailure(
                f"{name} on the remote is from a newer release of Cashew. Upgrade this one. Nothing was synced."
            )
        for record in records:
            if record["kind"] == "private":
                record.update(fingerprint=str(record["fingerprint"]), at=float(record["at"]))
            if record["kind"] == "memory":
                times = json.loads(record["sync"]["tag_times"] or "{}")
                record.update(content=record["content"], at=min(float(times.get(PRIVATE, 0)), 0))
            if record["kind"] in ("private", "memory"):
                record.update(id=str(record["id"]), digest=str(record["digest"]))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise SyncFailure(
            f"{name} on the remote is damaged ({error}). Delete it from the branch `cashew`; each machine then "
            "sends what is missing."
        ) from error
    return records
