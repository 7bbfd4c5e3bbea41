"""The lines of an export, checked and turned into records. Exports of every release are read."""

import json
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from cashew.errors import BadInput, BadSource
from cashew.layers import AUTHORITY, EPISODE, FACT, LAYERS, LESSON
from cashew.records import STATED_KINDS, STATES, Agent, Draft, Edge, Evidence, Source, Step, Trigger, clean_tags
from cashew.store.database import moment
from cashew.store.holds import Hold
from cashew.text import traits
from cashew.text.dates import EARLIEST, LATEST, parse_time
from cashew.text.decode import storable
from cashew.text.words import episode_fingerprint, fingerprint
from cashew.write.tags import all_times

LEEWAY = 86_400  # seconds; an act on a memory counts as done just after the one before
_EDGE_KINDS = (
    "semantic",
    "temporal",
    "entity",
    "causal",
    "link",
    "derived",
    "supersedes",
    "tension",
    "compatible",
    "overrides",
)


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
    withdrawals: list[tuple[str, str, float, float]]
    sentences: list[str]  # of a purged memory, their hashes
    tag_times: dict[str, float]
    triggers: list[Trigger]
    evidence: list[Evidence]  # with the other brain's ids, like the holds
    holds: list[Hold]
    is_old: bool  # a release before format 6 wrote it


@dataclass(frozen=True)
class ProjectNames:
    id: str
    names: list[str]


@dataclass(frozen=True)
class SessionDetails:
    kind: str
    locator: str
    details: dict[str, str]
    forgotten_at: float
    learned_to: float
    scripted: bool


def _layer(record: dict[str, Any], flags: int) -> str:
    if layer := record.get("layer"):
        if layer not in LAYERS:
            raise ValueError(f"its layer must be one of {', '.join(LAYERS)}")
        return LESSON if record.get("type") == "proposal" else str(layer)
    stated = any(mention["kind"] in STATED_KINDS for mention in record.get("sources") or ())
    return EPISODE if flags & traits.OLD_EPISODE and not stated else FACT


def _form(record: dict[str, Any], flags: int) -> Any:
    if (layer := _layer(record, flags)) != FACT:
        return "turn" if layer == EPISODE else layer
    if record.get("generated"):
        return "generated"
    return "note" if flags & traits.IN_DOCUMENT else "statement"


def _authority(record: dict[str, Any]) -> str:
    """Empty if the record is too old to say, and then the writer works it out."""
    authority = record.get("authority") or ""
    if authority and authority not in AUTHORITY:
        raise ValueError(f"its authority must be one of {', '.join(AUTHORITY)}")
    return str(authority)


def _step(given: dict[str, Any]) -> Step:
    texts = {
        name: _text(given[name]) or "" for name in ("kind", "text", "ref", "outcome", "error", "worked", "between")
    }
    return Step(place=int(given["place"]) % 2**31, at=float(given["at"]), **texts)


def _trigger(given: dict[str, Any]) -> Trigger:
    kind, pattern = _text(given["kind"]) or "", _text(given["pattern"]) or ""
    trial = (int(given[name]) % 2**31 for name in ("fired", "failed"))
    return Trigger(kind, pattern, bool(given["stop"]), bool(given["armed"]), *trial)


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
        text=_text(sync.get("whole_text") or record["content"]) or "",
        authority=_authority(record),
        steps=tuple(map(_step, sync.get("steps") or ())),
        form=_form(record, flags),
        role="assistant" if flags & traits.BY_ASSISTANT else "user",
        tags=clean_tags(record.get("tags")),
        time=time,
        importance=_fraction(record.get("importance") or 0.5),
        undated=bool(flags & traits.UNDATED),
        words_only=bool(flags & traits.WORDS_ONLY),
        heading=_text(sync.get("heading")),
        speaker=_text(sync.get("speaker")),
        **{name: _text(record.get(name)) for name in ("type", "domain", "ref", "context", "project", "agent")},  # type: ignore[arg-type]
    )
    if draft.type == "proposal":
        draft.type = "wish"
    if "vouched_at" in sync:  # its name before format 6
        sync["restored_at"] = sync["vouched_at"]
    id_ = _text(record.get("id")) or ""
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
        for name in (
            "state_at",
            "restored_at",
            "said_at",
            "first_said_at",
            "touched_at",
            "scoped_at",
            "closed_at",
            "pinned_at",
            "edited_at",
        )
    }
    tag_times = {storable(tag): float(at) for tag, at in json.loads(sync.get("tag_times") or "{}").items()}
    if not all(
        EARLIEST <= seconds <= LATEST + LEEWAY for seconds in (*times.values(), *map(abs, tag_times.values()))
    ):
        raise ValueError("one of its times is out of range")
    identity = _text(sync.get("fingerprint")) or fingerprint(draft.text or str(record.get("id")), draft.project)
    if draft.policy.is_record and identity == fingerprint(draft.text, draft.project):  # as format 4 made it
        identity = episode_fingerprint(draft.text, draft.project, moment(times["first_said_at"]))
    withdrawals = [
        (_text(locator) or "", _text(item) or "", float(at), float(restated))
        for locator, item, at, restated in sync.get("withdrawals") or ()
    ]
    if state == "superseded" and not mentions and not withdrawals:  # format 4 does not say which source it was
        withdrawals = [(_text(record.get("source")) or "", "", times["state_at"], 0.0)]
    return Incoming(
        id_,
        draft,
        identity,
        state,
        _text(sync.get("keeper")),
        min(int(record.get("access_count") or 0), 2**31),
        bool(record.get("permanent")),
        _text(record.get("tier")) or "short-term",
        times,
        mentions,
        withdrawals,
        [_text(key) or "" for key in sync.get("sentences") or ()],
        all_times(draft.tags, tag_times, times["said_at"]),
        list(map(_trigger, record.get("triggers") or ())),
        [
            Evidence(
                id_,
                _text(origin) or "",
                _text(kind) or "",
                tuple(_text(key) or "" for key in keys),
                _text(session) or "",
                float(at),
            )
            for origin, kind, keys, session, at in sync.get("evidence") or ()
        ],
        [
            Hold(id_, *(_text(part) or "" for part in (cause, effect, detail)))
            for cause, effect, detail in sync.get("holds") or ()
        ],
        "authority" not in record and bool(sync),
    )


def parsed(lines: Iterable[str]) -> Iterator[Incoming | Edge | Agent | ProjectNames | SessionDetails]:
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
            elif record["kind"] == "project":
                yield ProjectNames(_text(record["id"]) or "", [_text(name) or "" for name in record["names"]])
            elif record["kind"] == "session":
                details = {key: _text(record[key]) or "" for key in ("id", "agent", "branch", "folder")}
                yield SessionDetails(
                    _text(record["source_kind"]) or "",
                    _text(record["source"]) or "",
                    details,
                    float(record.get("forgotten_at") or 0),
                    float(record.get("learned_to") or 0),
                    bool(record.get("scripted")),
                )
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
