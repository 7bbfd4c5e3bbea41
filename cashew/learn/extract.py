"""Storing the statements of a text: as an LLM puts them, or in the text's own words."""

from typing import Any

from cashew.english.statements import statements, worth_keeping
from cashew.errors import BadInput
from cashew.learn import answers, extraction
from cashew.llm import Model
from cashew.records import Document, Draft, Learned, Progress, Source
from cashew.text.decode import storable
from cashew.text.words import digest
from cashew.write.documents import DocumentWriter
from cashew.write.remember import template
from cashew.write.writer import Writer


def _statements(text: str, about: dict[str, Any]) -> list[Draft]:
    if not text.strip():
        raise BadInput("The input is empty. Give a file or standard input with text in it.")
    return statements(storable(text), template(**about))


def _source(name: str | None, *texts: str) -> Source:
    return Source("extract", storable(name) if name else f"text:{digest(*texts)[:12]}")


def extract(
    writer: Writer, model: Model | None, text: str, source: str | None, about: dict[str, Any], progress: Progress
) -> Learned:
    document = Document(_source(source, text), _statements(text, about), complete=False)
    return DocumentWriter(writer, extraction.reader_for(writer, model), keep=worth_keeping, progress=progress).run(
        [document]
    )


def prompt(writer: Writer, text: str, about: dict[str, Any]) -> str:
    return extraction.prompt(_statements(text, about), writer.settings, writer.clock())


def take_answer(writer: Writer, answer: Any, source: str | None, about: dict[str, Any]) -> Learned:
    drafts = extraction.drafts_from(answers.read(extraction.Statements, answer), [template(**about)])
    return DocumentWriter(writer).run(
        [Document(_source(source, *(draft.text for draft in drafts)), drafts, complete=False)]
    )
