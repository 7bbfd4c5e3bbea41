"""Learning from one exchange of a conversation, for Cashew's own chat and for Hermes."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from cashew import privacy
from cashew.english import lasting
from cashew.english.forgetting import asks_to_forget
from cashew.english.remembering import OPENERS, opens_with_request
from cashew.english.statements import statements, worth_keeping
from cashew.errors import BadInput
from cashew.ingest.off_record import exchange_on_record
from cashew.learn import answers, extraction
from cashew.llm import Model
from cashew.llm.base import parse_json
from cashew.records import Document, Draft, Learned, Source
from cashew.text import echo
from cashew.text.decode import storable
from cashew.text.words import digest, stems
from cashew.text.wrappers import unwrapped
from cashew.write.documents import DocumentWriter
from cashew.write.remember import template
from cashew.write.writer import Writer

_REQUEST = re.compile(
    rf"{OPENERS}(?:write|tell|show|give|explain|list|make|create|find|help|summari[sz]e|translate|fix|run"
    r"|draft|generate)"
    r" (?:me|us|a|an|the|this|that|it|my|some|how|why|what)\b"
    r"|(?:what|who|when|where|why|how|can|could|would|do|does|did|is|are) (?:is|are|do|does|did|you|i|we|the"
    r"|my|there)\b",
    re.I,
)


def _is_told(draft: Draft) -> bool:
    """In a conversation, unlike a coding session, whatever the user states is worth keeping; requests are not."""
    if draft.role == "assistant":
        return lasting.is_lesson(draft.text)
    if not worth_keeping(draft) or asks_to_forget(draft.text):
        return False
    return not _REQUEST.match(draft.text) or opens_with_request(draft.text) or bool(lasting.kind_of(draft.text))


def _sentences(turns: Sequence[Draft], recalled: Sequence[str]) -> list[Draft]:
    """Without what is quoted from elsewhere, and without the assistant's echoes of what we had shown it."""
    shown = [said for text in recalled for said in echo.shown_in(text) or [stems(text)]]
    return [
        replace(draft, role=turn.role)
        for turn in turns
        for draft in statements(re.sub(r"^ *>.*", "", turn.text, flags=re.M), turn)
        if turn.role == "user" or not echo.is_echo(draft.text, shown)
    ]


def drafts_of(user: str, assistant: str, recalled: Sequence[str], about: dict[str, Any]) -> list[Draft]:
    blank = template(**about)
    user, assistant = exchange_on_record(user, assistant)
    said = [
        replace(blank, text=unwrapped(storable(user))),
        replace(blank, text=unwrapped(storable(assistant)), role="assistant"),
    ]
    return [replace(draft, item=f"{digest(draft.text)[:16]}@{draft.time}") for draft in _sentences(said, recalled)]


def prompt(
    writer: Writer, user: str, assistant: str, source: str = "", recalled: Sequence[str] = (), **about: Any
) -> str:
    """What to ask an LLM about one exchange; empty if none may or need see it. Its reply is `learn`'s `answer`."""
    drafts = drafts_of(user, assistant, recalled, about)
    if not drafts or not privacy.may_send(drafts[0].tags, writer.settings):
        return ""
    return extraction.prompt(drafts, writer.settings, writer.clock())


def learn(
    writer: Writer, model: Model | None, drafts: list[Draft], source: str, answer: str | None, replayed: bool
) -> Learned:
    sync, sources = (
        DocumentWriter(writer, extraction.reader_for(writer, model), keep=_is_told),
        writer.store.sources,
    )
    if replayed and (known := sources.find("chat", source)):
        seen = {item.partition("@")[0] for item in sources.items(known.id)}
        new = [draft for draft in drafts if (draft.item or "").partition("@")[0] not in seen]
        if len(new) < len(drafts):
            drafts, answer = new, None  # the LLM's answer covers what is known too
    if answer is not None and drafts:
        try:
            drafts, sync = (
                extraction.drafts_from(answers.read(extraction.Statements, parse_json(answer)), drafts),
                DocumentWriter(writer),
            )
        except (ValueError, BadInput):
            sync.report.llm_failures.append("The LLM's reply was malformed, so the turn was read without it.")
    return sync.run([Document(Source("chat", source, root=source.partition(":")[0]), drafts, complete=False)])
