"""What a session states for certain: explicit requests, and plainly worded rules and decisions.

Its episodes hold all that was said, and judging the rest is left to the learning pass.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from cashew.curate.commitments import Finished, said_to_be_done
from cashew.english import lasting, own_words, remembering
from cashew.english.forgetting import asks_to_forget
from cashew.ingest.off_record import on_record
from cashew.records import Draft, Message
from cashew.redact import scrub
from cashew.text.words import digest


@dataclass(frozen=True)
class Found:
    text: str
    kind: str | None  # "rule" or a fact's type; None leaves the type to its wording
    everywhere: bool = False


def _stated(text: str, *, refusing: bool = False) -> Iterator[Found]:
    """What the user asks to have remembered, and what they say in a wording that lasts."""
    own = own_words.before_others_words(text)
    asked = list(remembering.requested(text if remembering.opens_with_request(text) else own))
    for request in asked:
        order = request.text.removeprefix("to ")
        is_rule = request.as_rule or order != request.text or lasting.is_rule(order) or lasting.is_order(order)
        yield Found(order, "rule" if is_rule else None, request.everywhere)
    for line in own_words.lines_of(own_words.without_quotations(own)):
        for sentence in line:
            plain, everywhere = remembering.without_scope(sentence)
            kind = lasting.kind_of(plain)
            if everywhere and not kind and lasting.is_order(plain) and lasting.is_clear(plain):
                kind = "rule"
            if refusing and kind == "fact":  # "we use pnpm", said against a tool, is an instruction
                kind = "rule"
            if kind and not any(r.text in plain or plain in r.text for r in asked) and not asks_to_forget(own):
                yield Found(lasting.without_openers(plain), kind, everywhere)


def statements(messages: Sequence[Message], episodes: Sequence[Draft], *, imported: bool) -> list[Draft]:
    """Only from the user's own messages among the `episodes`.

    A rule in an `imported` session may be long out of date, so it is only a lesson.
    """
    origins = {episode.ref: episode for episode in reversed(episodes) if episode.role == "user"}
    drafts = []
    for message in on_record(messages):
        origin = origins.get(message.ref)
        if (
            not origin
            or origin.speaker
            or origin.authority
            or not (message.is_prompt or message.kind == "rejection")
        ):
            continue  # in a chat between people, nobody is the user
        for found in _stated(scrub(own_words.typed_text(message.text)), refusing=message.kind == "rejection"):
            is_rule, text = found.kind == "rule", scrub(found.text).strip()
            drafts.append(
                Draft(
                    text=text,
                    form="statement" if not is_rule else "lesson" if imported else "rule",
                    type=found.kind if not is_rule else "wish" if imported else None,
                    tags=origin.tags,
                    time=origin.time,
                    ref=origin.ref,
                    project=None if found.everywhere else origin.project,
                    item=digest(message.ref, text)[:16],
                )
            )
    return drafts


def finished(messages: Sequence[Message], episodes: Sequence[Draft]) -> Iterator[Finished]:
    """What the user says is done."""
    origins = {episode.ref: episode for episode in episodes if episode.role == "user"}
    for message in messages:
        origin = origins.get(message.ref)
        if origin and message.is_prompt and not message.scripted and len(message.text) < own_words.TYPED_CHARS:
            own = own_words.before_others_words(own_words.typed_text(origin.text))
            for sentence in (sentence for line in own_words.lines_of(own) for sentence in line):
                if subject := said_to_be_done(sentence):
                    yield Finished(subject, origin.project, origin.time)
