"""A brain as JSON records, and as a vault of Markdown notes."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cashew import paths
from cashew.errors import BadInput
from cashew.layers import RECORDS
from cashew.records import PRIVATE, Edge, Memory, View, to_json
from cashew.store import Store
from cashew.store.holds import CUT, ERASED, HIDDEN
from cashew.text.dates import day_of
from cashew.text.display import one_line

# Beyond what a Memory shows, another brain needs these columns to merge it.
CARRIED = (
    "fingerprint",
    "state_at",
    "restored_at",
    "said_at",
    "first_said_at",
    "touched_at",
    "keeper",
    "heading",
    "speaker",
    "traits",
    "scoped_at",
    "closed_at",
    "pinned_at",
    "tag_times",
    "edited_at",
)


def memory_records(store: Store, memories: list[Memory], view: View) -> Iterator[dict[str, Any]]:
    """A message's forgotten sentences are included only if the view may see the memories that they belong to."""
    ids = [memory.id for memory in memories]
    carried, provenance = store.memories.fields(ids, *CARRIED), store.sources.provenance(ids)
    triggers, more = store.triggers.of(ids), {id_: dict[str, list[Any]]() for id_ in ids}
    for link in store.evidence.of(ids):
        more[link.memory].setdefault("evidence", []).append(
            [link.origin, link.kind, link.sentences, link.session, link.at]
        )
    for hold in store.holds.on(ids, HIDDEN, CUT, ERASED):
        more[hold.memory].setdefault("holds", []).append(hold[1:])
    for done in store.steps.of_episodes(ids):
        more[done.episode].setdefault("steps", []).append(done.step)
    for memory in memories:
        sync = dict(zip(CARRIED, carried[memory.id], strict=True)) | to_json(more[memory.id])
        sync["withdrawals"] = to_json(store.sources.withdrawals(memory.id))
        causes = {cause for cause, effect, _ in sync.get("holds", []) if effect == CUT}
        if causes and len(store.memories.many(causes, view)) == len(causes):
            sync["whole_text"] = store.memories.field(memory.id, "whole_text")
        if not memory.content:
            sync["sentences"] = store.sentences.of(memory.id)
        record = {"kind": "memory", **to_json(memory), "triggers": to_json(triggers.get(memory.id, []))}
        yield record | {"sources": to_json(provenance[memory.id]), "sync": sync}


def edge_record(edge: Edge) -> dict[str, Any]:
    return {
        "kind": "edge",
        "parent": edge.parent,
        "child": edge.child,
        "type": edge.kind,
        "weight": edge.weight,
        "reason": edge.reason,
    }


def places_named(memories: list[dict[str, Any]]) -> tuple[set[str], set[tuple[str, str]]]:
    """The projects and the transcripts of these records."""
    episodes = [record for record in memories if record.get("layer") in RECORDS]
    return (
        {record["project"] for record in memories if record.get("project")},
        {(mention["kind"], mention["source"]) for record in episodes for mention in record["sources"]},
    )


def places(store: Store, projects: set[str], transcripts: set[tuple[str, str]]) -> Iterator[dict[str, Any]]:
    for project in sorted(projects):
        if names := store.projects.former(project):
            yield {"kind": "project", "id": project, "names": names}
    for kind, locator in sorted(transcripts):
        known = store.sources.find(kind, locator)
        for session in store.sessions.of_sources([known.id] if known else []):
            yield {"kind": "session", **to_json(session), "source_kind": kind, "source": locator}


def records(store: Store, view: View) -> Iterator[dict[str, Any]]:
    """Memories, then edges, projects, sessions and agents, all from one snapshot."""
    projects: set[str] = set()
    transcripts: set[tuple[str, str]] = set()
    with store.reading():
        for page in store.memories.pages(view):
            memories = list(memory_records(store, page, view))
            more_projects, more_transcripts = places_named(memories)
            projects |= more_projects
            transcripts |= more_transcripts
            yield from memories
        yield from map(edge_record, store.edges.all(view))
        yield from places(store, projects, transcripts)
        for agent in store.agents.all():
            yield {"kind": "agent", **to_json(agent)}


def _file_name(text: str) -> str:
    return (
        " ".join(re.sub(r"[^\w ,'-]", " ", text[:200]).split()[:7]).encode()[:90].decode("utf-8", "ignore").strip()
    )


def _note_name(memory: Memory) -> str:
    return f"{_file_name(memory.content)} {_file_name(memory.id)}".strip()


def write_vault(store: Store, view: View, folder: Path) -> int:
    """A note for each memory, in a folder for its domain, with its edges as wikilinks."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise BadInput(f"{folder} is not an empty folder. Name a new one, so that nothing is overwritten.")
    paths.make_private_folder(folder / ".obsidian")
    count = 0
    with store.reading():
        for memory in (memory for page in store.memories.pages(view) for memory in page if memory.content):
            edges = store.edges.touching([memory.id])
            linked = store.memories.many(
                {id_ for edge in edges for id_ in (edge.parent, edge.child)} - {memory.id}, view
            )
            links = [
                f"- {e.kind}: [[{_note_name(linked[id_])}]]"
                for e in edges
                for id_ in (e.parent, e.child)
                if id_ in linked
            ]
            tags = ["vault/private" if tag == PRIVATE else re.sub(r"[^\w/-]", "-", tag) for tag in memory.tags]
            properties = {
                "id": memory.id,
                "type": memory.type,
                "date": day_of(memory.time),
                "tags": tags,
                "state": memory.state,
                "generator": "cashew",
            }
            properties["source"] = one_line(memory.source or "")
            if memory.generated:
                properties["generated"] = "true"
            header = [f"{name}: {json.dumps(value, ensure_ascii=False)}" for name, value in properties.items()]
            body = [*([f"# {one_line(memory.context)}", ""] if memory.context else []), memory.content]
            path = folder / (_file_name(memory.domain or "") or "none") / f"{_note_name(memory)}.md"
            paths.make_private_folder(path.parent)
            path.write_text(
                "\n".join(["---", *header, "---", *body, *(["", "## Links", *links] if links else []), ""]), "utf-8"
            )
            count += 1
    return count
