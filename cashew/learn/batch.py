"""One call's worth of a project's unread sessions, beside the notes that they may touch."""

import json
from dataclasses import dataclass, replace
from typing import Any

from cashew import privacy
from cashew.layers import FACT, MODEL, RULE, USER
from cashew.learn import digest
from cashew.learn.digest import short
from cashew.records import LIVE, Memory, SessionRecord, View
from cashew.store.holds import HIDDEN
from cashew.text.display import clip, one_line
from cashew.views import lessons
from cashew.views.recaller import Recaller
from cashew.write.writer import Writer

BATCH_CHARS = 36_000
MAX_SESSIONS = 12
MAX_LESSONS, MAX_DISMISSED, MAX_FACTS = 80, 20, 16
TOUCHED = 0.7  # the relevance from which a prompt touches a fact


@dataclass(frozen=True)
class Batch:
    """It holds ids alone, so it can be kept until the answer to a prepared prompt comes."""

    project: str | None
    sessions: dict[str, float]  # how far each is read
    messages: list[str]
    notes: list[str]  # the lessons, rules and facts that the prompt lists


def _dismissed(writer: Writer, view: View) -> list[Memory]:
    forgotten = writer.store.memories.lessons(view.with_states("forgotten"))
    by_user = {h.memory for h in writer.store.holds.on((m.id for m in forgotten), HIDDEN) if h.cause == h.memory}
    return [lesson for lesson in forgotten if lesson.id in by_user]


def _facts(writer: Writer, view: View, sessions: list[SessionRecord], messages: list[str]) -> list[Memory]:
    """Those that the sessions stated or touch, and the open commitments."""
    store, facts = writer.store, view.within((FACT,))
    found = [memory for session in sessions for memory in store.sessions.statements(session, facts)]
    if store.memories.newest(facts, 1):
        recaller = Recaller(store, writer.embeddings, writer.settings, writer.clock)
        prompts = [
            m for m in store.memories.many(messages, view).values() if m.authority == USER and len(m.content) > 25
        ]
        hits = [hit for prompt in prompts[:60] for hit in recaller.hits(prompt.content, facts, 2, TOUCHED)]
        found += sorted(hits, key=lambda hit: -hit.relevance)
    return [*{memory.id: memory for memory in found}.values()][:MAX_FACTS] + store.catalogue.open_commitments(
        view, 5
    )


def _notes(writer: Writer, view: View, facts: list[Memory], room: int) -> tuple[list[str], list[str]]:
    """Their lines and their ids."""
    store = writer.store
    present = lessons.with_records(store, lessons.most_needed(store, view)[:MAX_LESSONS], view)
    rules = [rule for rule in store.memories.standing(view) if rule.layer == RULE][:MAX_DISMISSED]
    stops = store.triggers.of(rule.id for rule in rules)
    rows: list[tuple[Memory, dict[str, Any]]] = [
        (rule, {"rule": rule.content, "has a stop": rule.id in stops}) for rule in rules
    ]
    for lesson in present:
        patterns = {
            f"{kind}s": [t.pattern for t in lesson.triggers if t.kind == kind and t.armed]
            for kind in ("command", "file")
        }
        rows.append((lesson, {lesson.type: lesson.content, **patterns, "sessions": lesson.sessions}))
    rows += [
        (m, {"dismissed by the user, so never add it": m.content})
        for m in _dismissed(writer, view)[-MAX_DISMISSED:]
    ]
    for fact in facts:
        is_guessed = fact.authority == MODEL and any(m.kind == "capture" for m in store.sources.mentions(fact.id))
        rows.append((fact, {fact.type: clip(one_line(fact.content), 120), "guessed": is_guessed}))
    lines, ids = [], []
    for memory, row in rows:
        line = json.dumps(
            {"id": short(memory.id), **{k: v for k, v in row.items() if v}},
            ensure_ascii=False,
            separators=(",", ":"),
        )
        if (room := room - len(line)) > 0:
            lines.append(line)
            ids.append(memory.id)
    return lines, ids


def prepare(writer: Writer, unread: list[SessionRecord], most_chars: int | None) -> tuple[Batch, str]:
    """The first of these sessions, and others of its project. The text is empty if they hold nothing to read."""
    project, room = unread[0].project, most_chars or BATCH_CHARS
    view = privacy.for_model(replace(LIVE, project=project or ""), writer.settings)
    digests: list[digest.Digest] = []
    for session in (session for session in unread if session.project == project):
        found = digest.of_session(
            writer.store, session, replace(view, project=None), min(digest.SESSION_CHARS, room * 2 // 3)
        )
        is_full = sum(len(other.text) for other in (*digests, found)) > room * 2 // 3
        if found.text and any(other.text for other in digests) and (is_full or len(digests) >= MAX_SESSIONS):
            break
        digests.append(found)
    messages, texts = [id_ for found in digests for id_ in found.ids], [d.text for d in reversed(digests) if d.text]
    sessions = [found.session for found in digests]
    lines, notes = _notes(writer, view, _facts(writer, view, sessions, messages), room // 2) if texts else ([], [])
    batch = Batch(project, {session.id: session.ended.timestamp() for session in sessions}, messages, notes)
    text = "\n\n".join(["NOTES\n" + ("\n".join(lines) or "(none yet)"), "SESSIONS, oldest first", *texts])
    return batch, text if texts else ""
