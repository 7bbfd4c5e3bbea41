"""Storing one statement as it is given."""

import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import datetime

from cashew.errors import BadInput
from cashew.layers import USER
from cashew.records import MANUAL, Draft, Learned, Memory, Remembered, clean_tags
from cashew.redact import strip_private
from cashew.text.dates import parse_time
from cashew.text.decode import storable
from cashew.text.words import digest
from cashew.write.documents import Reader
from cashew.write.writer import Writer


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
    authority: str = "",
) -> Draft:
    """A draft with all that a caller said about a text, but without the text."""
    if importance is not None and not 0 <= importance <= 1:
        raise BadInput(f"Importance runs from 0 to 1, not {importance}.")
    if rule and (authority or USER) != USER:
        raise BadInput("Only the user makes a rule. Ask them to run `cashew memory add --rule`.")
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
        authority=authority,
    )


MAX_MEMORY_CHARS = 1_000_000


def storable_statement(text: str) -> str:
    """What is left of a statement that the user typed, without its private spans."""
    if not text.strip() or len(text) > MAX_MEMORY_CHARS:
        raise BadInput(
            f"A memory needs from 1 to {MAX_MEMORY_CHARS:,} characters. For long text use `cashew extract`."
        )
    if not (text := strip_private(text)).strip():
        raise BadInput("All of it is inside <private>, so nothing was stored. To keep it, tag it vault:private.")
    return text


def correctable(memory: Memory) -> Memory:
    if memory.policy.is_record:
        raise BadInput(
            f"{memory.id} is an episode, a record of what was said, so nothing corrects it. "
            "Forget it, or state what holds now with `cashew memory add`."
        )
    return memory


def remember(
    writer: Writer, text: str, about: Draft, supersedes: str | None, reader: Callable[[], Reader | None]
) -> Remembered:
    """`reader` is only asked for if there is a possible conflict to judge."""
    store, report = writer.store, Learned()
    text = storable_statement(text)
    draft = replace(about, text=text, item=digest(about.time.isoformat()) if about.time else os.urandom(8).hex())
    if supersedes:
        old = correctable(store.memories.get(supersedes))
        draft = replace(draft, supersedes=old.id, project=draft.project or old.project)
    [entry], conflicts = writer.write([draft], MANUAL, report, revive=True)
    if conflicts and (llm := reader()):
        llm.judge(conflicts, report)
    if not entry.memory_id:
        raise BadInput("The user has had that forgotten, so it was not stored. Only they can say it anew.")
    stored = store.memories.get(entry.memory_id)
    return Remembered(
        **vars(stored),
        outcome="added" if report.added else "reinforced",
        superseded=[id_ for id_ in report.superseded if id_ != entry.memory_id],
        conflicts=[old.id]
        if supersedes and old.outranks(stored)
        else [edge.parent if edge.child == entry.memory_id else edge.child for edge in conflicts],
        overrides=[
            e.child
            for e in store.edges.touching([entry.memory_id or ""], "overrides")
            if e.parent == entry.memory_id
        ],
        warnings=report.llm_failures,
    )
