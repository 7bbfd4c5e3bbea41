"""What is kept of a session, whichever client it came from, and whether it was captured or imported."""

from collections.abc import Container, Iterator
from dataclasses import replace
from pathlib import Path

from cashew import clients
from cashew.capture import evidence, summary
from cashew.capture.consent import is_excluded
from cashew.config.values import oldest_episode
from cashew.curate.commitments import Finished, close_finished
from cashew.ingest import logs
from cashew.llm import Model
from cashew.records import Document, Draft, Learned, Message, Session, Source
from cashew.text.decode import storable
from cashew.text.wrappers import unwrapped
from cashew.write.documents import DocumentWriter
from cashew.write.identity import late_item
from cashew.write.writer import Writer


def _allowed(writer: Writer, document: Document, session: Session) -> list[Draft]:
    """Its episodes, less those that were said in an excluded folder."""
    if not writer.settings.capture.exclude_projects:
        return document.drafts
    folders = {session.folder, *(message.folder for message in session.messages)}
    excluded = {folder for folder in folders if folder and is_excluded(writer.settings, folder)}
    refs, outside = set(), False
    for message in session.messages:
        outside = (outside and not message.is_prompt) or (message.folder or session.folder) in excluded
        if outside:
            refs.add(message.ref)
    if refs:
        session.left_out["said in an excluded project"] += len(refs)
    return [draft for draft in document.drafts if draft.ref not in refs]


def documents(
    writer: Writer, document: Document, done: list[Finished], *, with_llm: bool, imported: bool
) -> Iterator[Document]:
    """A session's facts and rules, what an LLM is to read of it, and last its episodes.

    What it reports as finished is added to `done`, for `close_finished` once the documents are stored.
    """
    session = document.session or Session()
    episodes = _allowed(writer, document, session)
    derived = replace(document, session=None, version="", reader="nobody")
    facts = evidence.statements(session.messages, episodes, imported=imported)
    done += evidence.finished(session.messages, episodes)
    if facts or (document.withdrawn and writer.store.sources.find("capture", document.source.locator)):
        yield replace(derived, source=replace(document.source, kind="capture"), drafts=facts)
    talk = [replace(d, form="statement", type=None) for d in episodes if with_llm and not d.words_only and d.ref]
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
    model: Model | None,
    session: Session,
    transcript: Path,
    client: str,
    project: str | None,
    last_answer: str,
    only: Container[str] | None,
    ends: bool,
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
    if model and (stored := writer.store.sessions.named(source.locator)):
        summary.summarise_due(writer, model, stored.id, learned, ends=ends)
    return learned
