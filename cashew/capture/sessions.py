"""What is kept of a session, whichever client it came from, and whether it was captured or imported."""

import os
from collections.abc import Callable, Container, Iterator
from dataclasses import replace
from pathlib import Path

from cashew import clients, paths
from cashew.capture import evidence
from cashew.capture.consent import is_excluded
from cashew.config.values import oldest_episode
from cashew.curate.commitments import Finished, close_finished
from cashew.english.repeating import repeating, saying
from cashew.ingest import logs
from cashew.learn import traps
from cashew.privacy import clean_tags, guarded
from cashew.projects import checkouts
from cashew.records import Document, Draft, Learned, Message, Session, Source
from cashew.text.decode import storable
from cashew.text.words import wording
from cashew.text.wrappers import unwrapped
from cashew.write.documents import DocumentWriter
from cashew.write.identity import late_item
from cashew.write.writer import Writer

EXCLUDED = "said in an excluded project"
UNKNOWN_PLACE = "said in a folder that is unknown or gone, and may have been an excluded project's"
KEPT_OUT = "said in another workspace, or while capture was off"
WITHOUT_CONSENT = (EXCLUDED, UNKNOWN_PLACE, KEPT_OUT)


def _without(document: Document, session: Session, reason: str, is_out: Callable[[Message], bool]) -> Document:
    """Less such messages, each with the rest of its exchange."""
    refs, outside = set(), False
    for message in session.messages:
        outside = (outside and not message.is_prompt) or is_out(message)
        if outside:
            refs.add(message.ref)
    if refs:
        session.left_out[reason] += len(refs)
    return replace(document, drafts=[draft for draft in document.drafts if draft.ref not in refs])


def with_consent(writer: Writer, document: Document, kept_out: Callable[[Message], bool] | None) -> Document:
    """For an import that the user did not aim at these very files."""
    is_off = not writer.settings.capture.enabled
    return _without(
        document, document.session or Session(), KEPT_OUT, lambda m: is_off or bool(kept_out and kept_out(m))
    )


def _allowed(writer: Writer, document: Document, session: Session, *, imported: bool) -> list[Draft]:
    """Its episodes, less those that were said in an excluded folder, or may have been."""
    if not writer.settings.capture.exclude_projects:
        return document.drafts
    folders = {message.folder or session.folder for message in session.messages}
    excluded = {folder for folder in folders if folder and is_excluded(writer.settings, folder)}
    document = _without(document, session, EXCLUDED, lambda m: (m.folder or session.folder) in excluded)
    if imported and document.source.kind in (clients.load(name).KIND for name in clients.NAMES):
        unknown = {
            folder
            for folder in folders - excluded
            if not (os.path.isdir(folder) or paths.project_of(folder or "/"))
        }
        document = _without(document, session, UNKNOWN_PLACE, lambda m: (m.folder or session.folder) in unknown)
    return document.drafts


def _still_wanted(writer: Writer, facts: list[Draft], episodes: list[Draft]) -> list[Draft]:
    """A statement or its sentence may have been hidden before the other was stored. Then both must stay hidden."""
    store, kept = writer.store, []
    if not store.sentences.any():
        return facts
    for fact in facts:
        said = [s for e in episodes if e.ref == fact.ref for s in saying(e.text, fact.text)]
        found = store.sentences.owners(map(wording, [fact.text, *said]))
        owners = [owner for owner in found if owner.project == writer.project_id(fact.project)]
        said_at = fact.time.timestamp() if fact.time else 0
        if gone := [owner for owner in owners if owner.forgotten and said_at <= owner.hidden_at]:
            said += [s for e in episodes if e.role == "assistant" for s in repeating(e.text, fact.text)]
            store.sentences.add(gone[0].id, map(wording, said))
        else:
            tags = guarded((tag for owner in owners for tag in clean_tags(owner.tags)), writer.settings)
            kept.append(replace(fact, tags=(*fact.tags, *tags)))
    return kept


def documents(
    writer: Writer, document: Document, done: list[Finished], *, with_llm: bool, imported: bool
) -> Iterator[Document]:
    """A session's facts and rules, what an LLM is to read of it, and last its episodes.

    What it reports as finished is added to `done`, for `close_finished` once the documents are stored.
    """
    session = document.session or Session()
    episodes = _allowed(writer, document, session, imported=imported)
    derived = replace(document, session=None, version="", reader="nobody")
    facts = _still_wanted(writer, evidence.statements(session.messages, episodes, imported=imported), episodes)
    done += evidence.finished(session.messages, episodes)
    if facts or (document.withdrawn and writer.store.sources.find("capture", document.source.locator)):
        yield replace(derived, source=replace(document.source, kind="capture"), drafts=facts)
    talk = [
        replace(d, form="statement", type=None, steps=())
        for d in episodes
        if with_llm and not d.words_only and d.ref
    ]
    if talk:
        yield replace(derived, source=replace(document.source, kind="distilled"), drafts=talk, reader="llm")
    oldest = oldest_episode(writer.settings, writer.clock())
    kept = [draft for draft in episodes if not (oldest and draft.time and draft.time < oldest)]
    if not writer.settings.capture.episodes:
        kept = []
    if dropped := len({draft.ref for draft in episodes}) - len({draft.ref for draft in kept}):
        session.left_out["by capture.episodes or capture.retention"] += dropped
    yield replace(document, drafts=kept)


def _refs_of_exchanges(session: Session, prompts: Container[str]) -> set[str]:
    refs, wanted = set(), False
    for at, message in enumerate(session.messages):
        if message.is_prompt or not at:
            wanted = message.ref in prompts
        if wanted:
            refs.add(message.ref)
    return refs


def _with_last_answer(session: Session, answer: str) -> Session:
    """A client may write its transcript only after the hook has run."""
    last = next((m for m in reversed(session.messages) if m.kind == "talk"), None)
    if not answer or (last and last.role == "assistant" and (answer in last.text or last.text in answer)):
        return session
    late = Message("", "assistant", answer, None, last.folder if last else "")
    return replace(session, messages=[*session.messages, late])


def capture(
    writer: Writer,
    session: Session,
    transcript: Path,
    client: str,
    project: str | None,
    last_answer: str,
    only: Container[str] | None,
) -> Learned:
    session = _with_last_answer(session, unwrapped(storable(last_answer)))
    session.agent = client
    source = Source(clients.load(client).KIND, storable(str(transcript.resolve())), root=f"{client}-capture")
    document = logs.document(session, source, "", project)
    refs = None if only is None else _refs_of_exchanges(session, only)
    drafts = [
        draft if draft.ref else replace(draft, item=late_item(draft))
        for draft in document.drafts
        if refs is None or draft.ref in refs
    ]
    done: list[Finished] = []
    parts = documents(writer, replace(document, drafts=drafts), done, with_llm=False, imported=False)
    learned = DocumentWriter(writer).run(parts)
    close_finished(writer, done)
    if any(step.outcome == "failed" or step.kind == "fix" for draft in drafts for step in draft.steps):
        for place in {draft.project for draft in drafts}:
            traps.learn(writer, writer.project_id(place), learned)
    checkouts.record(writer.store)
    if any(step.kind == "commit" for draft in drafts for step in draft.steps):
        checkouts.follow(writer.store, writer.project_id(project) or "")
    return learned
