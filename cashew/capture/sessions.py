"""Learning from a coding session, whichever client it came from."""

from collections.abc import Container
from pathlib import Path

from cashew import paths
from cashew.capture.durable import is_durable, sentences_of
from cashew.learn.sync import Sync
from cashew.learn.writer import Writer
from cashew.llm import Model
from cashew.records import Document, Draft, Learned, Message, Session, Source
from cashew.text.decode import storable
from cashew.text.off_record import on_record
from cashew.text.wrappers import unwrapped


def capture(
    writer: Writer,
    model: Model | None,
    session: Session,
    transcript: Path,
    project: str | None,
    last_answer: str,
    only: Container[str] | None,
) -> Learned:
    turns, wanted, scope = [], True, project
    late = Message("", "assistant", unwrapped(last_answer), None)
    messages = list(on_record([*session.messages, late]))
    last_answer = last_answer if late in messages else ""
    for at, m in enumerate(m for m in messages if m is not late):
        if m.role == "user" or not at:
            wanted, scope = only is None or m.ref in only, (m.folder and paths.project_of(m.folder)) or project
        if wanted:
            turns.append(Draft(text=m.text, role=m.role, time=m.time, ref=m.ref, project=scope))
    answer = unwrapped(last_answer)
    if wanted and answer and not any(answer in turn.text or turn.text in answer for turn in turns[-1:]):
        turns.append(Draft(text=answer, role="assistant", project=scope))  # the file is flushed late
    source = Source("capture", storable(str(transcript)), root="claude-code-capture")
    drafts = sentences_of(turns, session.recalled)
    document = Document(source, drafts, complete=False, withdrawn=frozenset(session.withdrawn))
    return Sync(writer, model, keep=is_durable).run([document])
