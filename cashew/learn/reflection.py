"""A whole think cycle, and resolving the conflicts that it reports."""

import json
from dataclasses import replace
from typing import Any

from cashew import privacy
from cashew.learn import judge, think
from cashew.llm import Model
from cashew.records import Edge, View
from cashew.write.writer import Writer

MAX_BRIDGES = 5
MAX_CONFLICTS = 30


def gather_for_model(writer: Writer, view: View, mode: str) -> think.Material:
    return think.gather(writer, privacy.for_model(view, writer.settings), mode)


def keep_answer(writer: Writer, answer: Any) -> think.Thought:
    """Store an answer to the material that was gathered last."""
    return think.keep_insights(writer, answer, json.loads(writer.store.db.meta("pondered") or "[]"))


def run_think_cycle(writer: Writer, model: Model | None, view: View, mode: str) -> think.Thought:
    store, thought = writer.store, think.Thought()
    if model:
        material = gather_for_model(writer, view, mode)
        if len(material.memories) > 1:
            thought = think.think(writer, model, material)
        conflicts = think.open_conflicts(store, view, MAX_CONFLICTS)
        edges = [Edge(older.id, newer.id, "tension") for older, newer in conflicts]
        judge.judge(store, model, edges, writer.settings, writer.clock(), thought.learned)
        thought.learned = replace(thought.learned, llm=model.name, usage=model.usage)
    if mode == "general":
        thought.bridges = think.bridges(writer, view, MAX_BRIDGES)
    thought.conflicts = think.open_conflicts(store, view, MAX_CONFLICTS)
    return thought
