"""Merging an export into a brain.

Every rule is a union, a maximum or "the later act wins", so the order of imports does not matter and repeating
one changes nothing.
"""

import json
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from cashew import privacy
from cashew.errors import BadInput, BadSource
from cashew.learn import truth
from cashew.learn.writer import Entry, Writer
from cashew.records import STATES, Agent, Draft, Edge, Learned, Progress, Source, clean_tags
from cashew.store import Store, upkeep
from cashew.text import traits
from cashew.text.dates import parse_time
from cashew.text.decode import storable
from cashew.text.words import fingerprint

BATCH = 256
_EDGE_KINDS = ("semantic", "temporal", "entity", "causal", "link", "derived", "supersedes", "tension")
_IMPORT = Source("import", "import")


@dataclass(frozen=True)
class Incoming:
    """A memory record, checked."""

    id: str
    draft: Draft
    fingerprint: str
    state: str
    keeper: str | None
    uses: int
    permanent: bool
    tier: str
    times: dict[str, float]
    mentions: list[tuple[Source, str, str | None, float]]


def _text(value: Any) -> str | None:
    if value is not None and not isinstance(value, str):
        raise TypeError(f"{value!r} should be text")
    return value and storable(value)


def _fraction(value: Any) -> float:
    if not math.isfinite(number := float(value)):
        raise ValueError(f"{value!r} should be a number")
    return min(max(number, 0.0), 1.0)


def _memory(record: dict[str, Any]) -> Incoming:
    sync, state = record.get("sync") or {}, record.get("state") or "live"
    flags, time = int(sync.get("traits") or 0), parse_time(record["time"]) if record.get("time") else None
    if state not in STATES or record["content"] is None:
        raise ValueError(f"it needs content, and a state among {', '.join(STATES)}")
    draft = Draft(
        text=_text(record["content"]) or "",
        form="generated" if record.get("generated") else "turn" if flags & traits.TURN else "statement",
        role="assistant" if flags & traits.BY_ASSISTANT else "user",
        tags=clean_tags(record.get("tags")),
        time=time,
        importance=_fraction(record.get("importance") or 0.5),
        heading=_text(sync.get("heading")),
        speaker=_text(sync.get("speaker")),
        **{name: _text(record.get(name)) for name in ("type", "domain", "ref", "context", "project", "agent")},  # type: ignore[arg-type]
    )
    mentions = [
        (
            Source(_text(m["kind"]) or "", _text(m["source"]) or "", _text(m["root"]) or ""),
            _text(m["item"]) or "",
            _text(m["ref"]),
            parse_time(m["time"]).timestamp(),
        )
        for m in record.get("sources") or ()
    ]
    times = {
        name: float(sync.get(name) or 0)
        for name in ("state_at", "vouched_at", "said_at", "first_said_at", "touched_at")
    }
    if not all(-3e10 < seconds < 2e11 for seconds in times.values()):
        raise ValueError("one of its times is out of range")
    identity = _text(sync.get("fingerprint")) or fingerprint(draft.text or str(record.get("id")), draft.project)
    return Incoming(
        _text(record.get("id")) or "",
        draft,
        identity,
        state,
        _text(sync.get("keeper")),
        min(int(record.get("access_count") or 0), 2**31),
        bool(record.get("permanent")),
        _text(record.get("tier")) or "short-term",
        times,
        mentions,
    )


def _parsed(lines: Iterable[str]) -> Iterator[Incoming | Edge | Agent]:
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
            if record["kind"] == "memory":
                yield _memory(record)
            elif record["kind"] == "edge" and record["type"] in _EDGE_KINDS:
                yield Edge(
                    str(record["parent"]),
                    str(record["child"]),
                    record["type"],
                    _fraction(record["weight"]),
                    _text(record.get("reason")) or "",
                )
            elif record["kind"] == "agent":
                yield Agent(*(_text(record[key]) for key in ("name", "role", "provider", "model")))  # type: ignore[arg-type]
            else:
                raise ValueError("its kind is unknown to this release")
        except (
            ValueError,
            LookupError,
            TypeError,
            AttributeError,
            OverflowError,
            RecursionError,
            BadInput,
        ) as error:
            reason = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
            raise BadSource(
                f"Line {number} is not a record from `cashew export`: {reason}. Nothing was imported."
            ) from error


def merge(writer: Writer, open_lines: Callable[[], Iterable[str]], progress: Progress) -> Learned:
    store, report = writer.store, Learned()
    # The whole file is checked before anything is written.
    fingerprints = [item.fingerprint for item in _parsed(open_lines()) if isinstance(item, Incoming)]
    if not fingerprints:
        raise BadSource("The file holds no memories. Make one with `cashew export > FILE`.")
    writer.settled = set(fingerprints)
    ids: dict[str, str] = {}
    keepers: dict[str, str] = {}
    purged = False
    memories = (item for item in _parsed(open_lines()) if isinstance(item, Incoming))
    while batch := list(islice(memories, BATCH)):
        progress("Importing", len(ids), len(fingerprints))
        erased = store.memories.purged(item.fingerprint for item in batch if item.draft.text)
        for item in (item for item in batch if item.fingerprint in erased):
            if item.times["vouched_at"] > erased[item.fingerprint][1]:  # said anew since it was purged here
                store.memories.update(erased[item.fingerprint][0], fingerprint=None)
        known = store.memories.matching(item.fingerprint for item in batch)
        new = {item.fingerprint: _entry(writer, item) for item in batch if item.fingerprint not in known}
        writer.embed([entry for entry in new.values() if entry.draft.text])
        with store.writing():
            writer.commit(list(new.values()), report)
            known = store.memories.matching(item.fingerprint for item in batch)
            for item in batch:
                ids[item.id] = known[item.fingerprint]
                purged |= _combine(writer, item, ids[item.id], report, fresh=item.fingerprint in new)
                keepers |= {item.id: item.keeper} if item.keeper else {}
    others = (item for item in _parsed(open_lines()) if not isinstance(item, Incoming))
    while rest := list(islice(others, 2000)):
        with store.writing():
            edges = [
                replace(e, parent=ids[e.parent], child=ids[e.child])
                for e in rest
                if isinstance(e, Edge) and {e.parent, e.child} <= ids.keys()
            ]
            report.edges += _add_edges(writer, edges)
            for agent in (item for item in rest if isinstance(item, Agent)):
                if agent.name.lower() not in {known_agent.name.lower() for known_agent in store.agents.all()}:
                    store.agents.add(agent)
    with store.writing():
        _settle(writer, ids, keepers, report)
    if purged:
        upkeep.scrub_file(store)
    return report


def _entry(writer: Writer, item: Incoming) -> Entry:
    source, key = item.mentions[0][:2] if item.mentions else (_IMPORT, item.fingerprint)
    entry = writer.prepare(item.draft, source)
    entry.fingerprint, entry.item, entry.memory_id = item.fingerprint, key, item.id
    return entry


def _combine(writer: Writer, item: Incoming, id_: str, report: Learned, *, fresh: bool) -> bool:
    """Fold a record into the memory that it matches. Returns whether text was erased."""
    store, now, theirs = writer.store, writer.clock(), item.times
    before = store.memories.get(id_)
    ours = dict(zip(theirs, store.memories.fields([id_], *theirs)[id_], strict=True))
    vouched = max(ours["vouched_at"], theirs["vouched_at"])
    if not item.draft.text and not fresh and vouched > theirs["state_at"]:
        report.unchanged += 1  # said anew here since it was purged there
        return False
    stated = [mention.time.timestamp() for mention in store.sources.mentions(id_)]
    # A source that stopped saying it outranks whatever was said before then.
    ended = max(
        theirs["state_at"] if item.state == "superseded" and not item.mentions else 0,
        ours["state_at"] if before.state == "superseded" and not stated else 0,
    )
    retired = ended > max([vouched, *(mention[3] for mention in item.mentions), *([] if fresh else stated)])
    if retired or (fresh and item.mentions):
        store.sources.disown(id_)
    for source, key, ref, time in [] if retired else item.mentions:
        store.sources.mention(store.sources.ensure(source), key, id_, said_at=time, ref=ref)
    store.memories.add_tags(id_, item.draft.tags, now)
    values: dict[str, Any] = {
        name: max(ours[name], theirs[name]) for name in ("said_at", "touched_at", "vouched_at")
    }
    values |= {
        "first_said_at": min(ours["first_said_at"], theirs["first_said_at"] or ours["first_said_at"]),
        "access_count": max(before.access_count, item.uses),
        "importance": max(before.importance, item.draft.importance or 0),
        "permanent": int(before.permanent or item.permanent),
    }
    store.memories.update(id_, **values, **({"tier": item.tier} if fresh else {}))
    forgotten = [
        at or 1
        for state, at in ((before.state, ours["state_at"]), (item.state, theirs["state_at"]))
        if state == "forgotten"
    ]
    state, at = before.state, ours["state_at"]
    if max(forgotten, default=0) > vouched or not (item.draft.text and before.content):
        state, at = "forgotten", max(forgotten, default=0)
    elif retired:
        state, at = "superseded", ended
    elif fresh and item.state == "decayed":
        state, at = item.state, theirs["state_at"]
    elif before.state == "forgotten" or (before.state == "decayed" and item.state != "decayed"):
        state = "live"
    if state != before.state:
        store.memories.set_state(id_, state, "in an imported brain", now)
        store.memories.update(id_, state_at=at)
    if erase := not item.draft.text and bool(before.content or fresh):
        upkeep.erase(store, id_)
    if not fresh and store.memories.get(id_) != before:
        report.reinforced.append(id_)
    elif not fresh:
        report.unchanged += 1
    return erase and not fresh


def _add_edges(writer: Writer, edges: list[Edge]) -> int:
    store, now = writer.store, writer.clock()
    rivals = {frozenset((e.parent, e.child)) for e in store.edges.touching({e.parent for e in edges}, "supersedes")}
    kept = [
        edge
        for edge in edges
        if edge.kind not in ("supersedes", "tension") or frozenset((edge.parent, edge.child)) not in rivals
    ]
    added = store.edges.add(kept, now)
    for edge in (edge for edge in kept if edge.kind == "derived"):
        store.memories.add_tags(edge.child, store.memories.get(edge.parent).tags, now)
    return added


def _settle(writer: Writer, ids: dict[str, str], keepers: dict[str, str], report: Learned) -> None:
    store: Store = writer.store
    now = writer.clock()
    for theirs, keeper in sorted(keepers.items()):
        id_, keeper_id = ids[theirs], ids.get(keeper)
        state, vouched = store.memories.fields([id_], "state", "vouched_at")[id_]
        if (
            keeper_id
            and keeper_id != id_
            and state == "live"
            and not vouched
            and not store.memories.field(keeper_id, "keeper")
        ):
            store.memories.set_state(id_, "merged", f"into {keeper_id} in an imported brain", now, keeper=keeper_id)
            store.memories.add_tags(id_, [*store.memories.get(id_).tags, *store.memories.get(keeper_id).tags], now)
    edges = store.edges.touching(ids.values(), "supersedes")
    ends = {id_ for edge in edges for id_ in (edge.parent, edge.child)}
    times = store.memories.fields(ends, "said_at", "vouched_at")
    for edge in edges:
        winner, loser = (
            (edge.child, edge.parent) if times[edge.child][0] > times[edge.parent][0] else (edge.parent, edge.child)
        )
        store.edges.remove([edge])
        overruled = times[loser][1] > times[winner][0]  # the user restored the loser since
        if not overruled:
            store.edges.add([replace(edge, parent=winner, child=loser)], now)
            store.memories.add_tags(winner, privacy.guarded(store.memories.get(loser).tags, writer.settings), now)
    report.superseded += truth.settle(store, ends | set(ids.values()), now)
    store.index.graph_changed()
