"""Storing the statements of a text: as an LLM puts them, or in the text's own words."""

from typing import Any

from cashew.errors import BadInput
from cashew.learn import distil
from cashew.learn.remember import template
from cashew.learn.statements import statements, worth_keeping
from cashew.learn.sync import Sync
from cashew.learn.writer import Writer
from cashew.llm import Model
from cashew.records import Document, Draft, Learned, Progress, Source
from cashew.text.decode import storable
from cashew.text.words import digest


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
    return Sync(writer, model, keep=worth_keeping, progress=progress).run([document])


def prompt(writer: Writer, text: str, about: dict[str, Any]) -> str:
    return distil.prompt(_statements(text, about), writer.settings, writer.clock())


def take_answer(writer: Writer, answer: Any, source: str | None, about: dict[str, Any]) -> Learned:
    drafts = distil.read_statements(answer, [template(**about)])
    return Sync(writer).run([Document(_source(source, *(draft.text for draft in drafts)), drafts, complete=False)])
