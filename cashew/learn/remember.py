"""Storing one statement as it is given."""

import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import datetime
from typing import Any

from cashew.errors import BadInput
from cashew.layers import RECONCILED
from cashew.learn import control, hiding
from cashew.learn.judge import judge
from cashew.learn.writer import Writer
from cashew.llm import Model
from cashew.records import LIVE, MANUAL, Draft, Learned, Remembered, clean_tags
from cashew.text.dates import parse_time
from cashew.text.decode import storable
from cashew.text.words import digest


def template(
    tags: Iterable[str] | None = None,
    type: str | None = None,
    domain: str | None = None,
    project: str | None = None,
    agent: str | None = None,
    time: datetime | str | None = None,
    importance: float | None = None,
    role: str = "user",
    ref: str | None = None,
    rule: bool = False,
) -> Draft:
    """A draft with all that a caller said about a text, but without the text."""
    if importance is not None and not 0 <= importance <= 1:
        raise BadInput(f"Importance runs from 0 to 1, not {importance}.")
    return Draft(
        text="",
        form="rule" if rule else "statement",
        tags=clean_tags(tags),
        type=type and storable(type),
        domain=domain,
        project=project or None,
        agent=agent,
        time=parse_time(time) if time else None,
        importance=importance,
        role="assistant" if role == "assistant" else "user",
        ref=ref,
    )


def remember(
    writer: Writer, text: str, about: Draft, supersedes: str | None, model: Callable[[], Model | None]
) -> Remembered:
    """`model` is only asked for if there is a possible conflict to judge."""
    store, report = writer.store, Learned()
    text = control.storable_statement(text)
    draft = replace(about, text=text, item=digest(about.time.isoformat()) if about.time else os.urandom(8).hex())
    if supersedes:
        old = control.correctable(store.memories.get(supersedes))
        draft = replace(draft, supersedes=old.id, project=draft.project or old.project)
    [entry], conflicts = writer.write([draft], MANUAL, report, revive=True)
    if conflicts and (llm := model()):
        judge(store, llm, conflicts, writer.settings, writer.clock(), report)
    return Remembered(
        **vars(store.memories.get(entry.memory_id or "")),
        outcome="added" if report.added else "reinforced",
        superseded=[id_ for id_ in report.superseded if id_ != entry.memory_id],
        conflicts=[edge.parent if edge.child == entry.memory_id else edge.child for edge in conflicts],
        overrides=[
            e.child
            for e in store.edges.touching([entry.memory_id or ""], "overrides")
            if e.parent == entry.memory_id
        ],
        warnings=report.llm_failures,
    )


def mirror(writer: Writer, new: str | None, old: str | None, about: dict[str, Any]) -> None:
    holding = writer.store.memories.with_text(LIVE.within(RECONCILED), old) if old else []
    found = [memory for memory in holding if memory.source == MANUAL.locator]
    gone = found[0].id if len(found) == 1 or (found and found[0].content == old) else None
    if new:
        remember(writer, new, template(**about), gone, lambda: None)
    elif gone and new is None:
        hiding.forget(writer.store, found[0], writer.clock())
