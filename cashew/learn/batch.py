"""One call's worth of a project's unread sessions, beside the notes that they may touch."""

from dataclasses import dataclass, replace
from typing import Any

from cashew import privacy
from cashew.layers import FACT, MODEL, RULE, USER
from cashew.learn import digest
from cashew.learn.digest import short
from cashew.projects import checkouts
from cashew.records import LIVE, Memory, SessionRecord, View
from cashew.store.holds import HIDDEN
from cashew.text.display import clip, one_line
from cashew.text.words import stems
from cashew.views import lessons
from cashew.views.recaller import Recaller
from cashew.write.writer import Writer

BATCH_CHARS = 36_000
MAX_SESSIONS = 12
MAX_DISMISSED, MAX_FACTS = 20, 16
ALWAYS_LISTED = 10  # the most needed lessons
LEAST_ROOM = 4000  # characters for the lessons; beside longer digests they get as much as those
RESEMBLES = 1.5  # closeness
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
    named = store.memories.many((anchor.memory for anchor in store.anchors.in_project(view.project or "")), facts)
    found = [memory for memory in checkouts.marked(store, list(named.values())) if memory.outdated][:4] + found
    unique = list({memory.id: memory for memory in found}.values())
    return checkouts.marked(store, unique[:MAX_FACTS]) + store.catalogue.open_commitments(view, 5)


def _lessons(writer: Writer, view: View, read: str) -> list[tuple[Memory, dict[str, Any]]]:
    """The most needed, and then those that have most of their words in what is read."""
    present, words = lessons.most_needed(writer.store, view), stems(read)
    rest = sorted(
        present[ALWAYS_LISTED:], key=lambda m: -len(words & stems(m.content)) / (len(stems(m.content)) + 1)
    )
    rows: list[tuple[Memory, dict[str, Any]]] = []
    listed = checkouts.marked(writer.store, present[:ALWAYS_LISTED] + rest[:100])
    for lesson in lessons.with_records(writer.store, listed, view):
        patterns = {
            f"{kind}s": [t.pattern for t in lesson.triggers if t.kind == kind and t.armed][:3]
            for kind in ("command", "file")
        }
        rows.append(
            (
                lesson,
                {lesson.type: lesson.content, **patterns, "sessions": lesson.sessions, "gone": lesson.outdated},
            )
        )
    return rows


def _wished_elsewhere(writer: Writer, view: View) -> list[Memory]:
    """Other projects' wishes, but only those that much resemble one of this project's."""
    wishes = [m for m in writer.store.memories.lessons(replace(view, project=None)) if m.type == "wish"]
    own = [m for m in wishes if m.project and m.project == view.project]
    others = [m for m in wishes if m.project not in (None, view.project) and m.authority == MODEL]
    if not (own and others and writer.store.vectors.model):
        return []
    closeness = writer.embeddings.closeness_between([m.num for m in others], [m.num for m in own]).max(axis=1)
    return [m for m, close in zip(others, closeness, strict=True) if close >= RESEMBLES]


def _fitting(rows: list[tuple[Memory, dict[str, Any]]], room: int) -> dict[str, str]:
    """Their lines by id."""
    lines = {}
    for memory, row in rows:
        line = digest.line({"id": short(memory.id), **row})
        if (room := room - len(line)) > 0:
            lines[memory.id] = line
    return lines


def _notes(writer: Writer, view: View, facts: list[Memory], read: str, most: int) -> dict[str, str]:
    store, room = writer.store, min(max(len(read), LEAST_ROOM), most)
    rules = [rule for rule in store.memories.standing(view) if rule.layer == RULE]
    stops = {id_ for id_, own in store.triggers.of(rule.id for rule in rules).items() if any(t.stop for t in own)}
    ruled = [(rule, {"rule": rule.content, "has a stop": rule.id in stops}) for rule in rules]
    dismissed = [(m, {"dismissed by the user, so never add it": m.content}) for m in _dismissed(writer, view)]
    label = "another project's wish; if one here means the same, merge this into it"
    elsewhere = [(m, {label: m.content}) for m in _wished_elsewhere(writer, view)]
    stated: list[tuple[Memory, dict[str, Any]]] = []
    for fact in facts:
        is_guessed = fact.authority == MODEL and any(m.kind == "capture" for m in store.sources.mentions(fact.id))
        stated.append(
            (fact, {fact.type: clip(one_line(fact.content), 400), "guessed": is_guessed, "gone": fact.outdated})
        )
    return (
        _fitting(ruled, room // 3)
        | _fitting(_lessons(writer, view, read), room)
        | _fitting(dismissed[::-1][:MAX_DISMISSED], room // 3)
        | _fitting(elsewhere, room // 3)
        | _fitting(stated, room // 2)
    )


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
    read = "\n\n".join(texts)
    notes = _notes(writer, view, _facts(writer, view, sessions, messages), read, room // 3) if texts else {}
    batch = Batch(project, {session.id: session.ended.timestamp() for session in sessions}, messages, list(notes))
    text = "\n\n".join(["NOTES\n" + ("\n".join(notes.values()) or "(none yet)"), "SESSIONS, oldest first", read])
    return batch, text if texts else ""
