"""Learning from one exchange of a conversation, for Cashew's own chat and for Hermes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from cashew import privacy
from cashew.capture.durable import is_told, sentences_of
from cashew.learn import distil
from cashew.learn.remember import template
from cashew.learn.sync import Sync
from cashew.learn.writer import Writer
from cashew.llm import Model
from cashew.llm.base import parse_json
from cashew.records import Document, Draft, Learned, Source
from cashew.text.decode import storable
from cashew.text.off_record import exchange_on_record
from cashew.text.words import digest
from cashew.text.wrappers import unwrapped


def drafts_of(user: str, assistant: str, recalled: Sequence[str], about: dict[str, Any]) -> list[Draft]:
    blank = template(**about)
    user, assistant = exchange_on_record(user, assistant)
    said = [
        replace(blank, text=unwrapped(storable(user))),
        replace(blank, text=unwrapped(storable(assistant)), role="assistant"),
    ]
    return [
        replace(draft, item=f"{digest(draft.text)[:16]}@{draft.time}")
        for draft in sentences_of(said, recalled, whole=True)
    ]


def prompt(writer: Writer, drafts: list[Draft]) -> str:
    if not drafts or not privacy.may_send(drafts[0].tags, writer.settings):
        return ""
    return distil.prompt(drafts, writer.settings, writer.clock())


def learn(
    writer: Writer, model: Model | None, drafts: list[Draft], source: str, answer: str | None, replayed: bool
) -> Learned:
    sync, sources = Sync(writer, model, keep=is_told), writer.store.sources
    if replayed and (known := sources.find("chat", source)):
        seen = {item.partition("@")[0] for item in sources.items(known.id)}
        new = [draft for draft in drafts if (draft.item or "").partition("@")[0] not in seen]
        if len(new) < len(drafts):
            drafts, answer = new, None  # the LLM's answer covers what is known too
    if answer is not None and drafts:
        try:
            drafts, sync = distil.read_statements(parse_json(answer), drafts), Sync(writer)
        except ValueError:
            sync.report.llm_failures.append("The LLM's reply was malformed, so the turn was read without it.")
    return sync.run([Document(Source("chat", source, root=source.partition(":")[0]), drafts, complete=False)])
