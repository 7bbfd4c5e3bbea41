"""The facts and rules of a session. Its episodes hold all that was said, so these need strong evidence."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from cashew.capture import proposals
from cashew.curate.commitments import Finished, said_to_be_done
from cashew.english import gist, lasting, own_words, remembering
from cashew.english.forgetting import asks_to_forget
from cashew.ingest.off_record import on_record
from cashew.records import PROPOSAL, Draft, Message
from cashew.redact import scrub
from cashew.text import failures
from cashew.text.words import digest, stems

CONTEXT_CHARS = 160
_PLAN_PROMPT = "Implement the following plan"
_PROBLEM = re.compile(
    r"\b(?:fail|error|crash|brok|break|hang|timing out|times? out|timeout|flak|slow|leak|wrong|missing|empty"
    r"|blank|stuck|bug"
    r"|why|never|keeps?\b|drop|duplicate|[45]\d\d\b|(?:is|does|did|are|was|wo|ca) ?n[o']t\b)",
    re.I,
)
# A remark on the attempt before, or a red check, which says nothing of the problem itself.
_AGAIN = re.compile(
    r"\b(?:root cause|tests|workflows?|flow|again|still|same|another|if so|the fix|you|your|new error)\b"
    r"|^(?:it|its|it's|that|failed)\b",
    re.I,
)


@dataclass(frozen=True)
class Found:
    text: str
    kind: str | None  # "rule" or a fact's type; None leaves the type to its wording
    everywhere: bool = False
    context: str | None = None


def _stated(text: str, *, refusing: bool = False) -> Iterator[Found]:
    """What the user asks to have remembered, and what they say in a wording that lasts."""
    own, closing = own_words.split_at_others_words(text)
    first = text if remembering.opens_with_request(text) else own
    asked = list(remembering.requested(f"{first}\n\n{closing}" if first == own else first))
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


def _symptom(prompts: Sequence[str]) -> str | None:
    """The problem that the last few prompts report, as its error or in the user's words."""
    for prompt in reversed(prompts[-3:]):
        if errors := failures.error_lines(prompt, failures.NAMED):
            return gist.shorten(errors[0], CONTEXT_CHARS)
        for line in own_words.lines_of(own_words.typed_text(prompt)):
            for sentence in line:
                if (
                    _PROBLEM.search(sentence)
                    and gist.substance(sentence) > 2
                    and not _AGAIN.search(sentence)
                    and lasting.names_its_subject(sentence)
                ):
                    return gist.shorten(lasting.without_openers(sentence), CONTEXT_CHARS)
    return None


def _lesson(text: str, prompts: Sequence[str], *, needs_symptom: bool) -> Iterator[Found]:
    """A cause, kept with its symptom so that the symptom finds it."""
    said = gist.plain_sentences(text, headings=False) if lasting.MAY_BE_A_LESSON.search(text) else []
    cause = next(
        (sentence for sentence in said if lasting.is_lesson(sentence) and gist.substance(sentence) > 4), None
    )
    if not cause or len(cause) > lasting.MAX_CHARS:
        return
    if not needs_symptom and cause.lower().startswith("root cause:"):  # an assistant's report, pasted back
        return
    before = said[: said.index(cause)][-1:]
    symptom = _symptom([*prompts, *([] if needs_symptom else before)])
    if symptom and not stems(symptom) <= stems(cause):
        yield Found(f"Symptom: {symptom.rstrip('.?!')}. {cause}", "insight")
    elif symptom or not needs_symptom:
        yield Found(cause, "insight")


def _in_prompt(message: Message, prompts: Sequence[str], answer: str) -> Iterator[Found]:
    if message.text.startswith(_PLAN_PROMPT):
        yield from _in_plan(message.text.partition("\n")[2])
        return
    text = scrub(own_words.typed_text(message.text))
    if answer and (option := proposals.accepted(text, answer)):
        problem = proposals.problem(prompts[-1] if prompts else "", answer)
        yield Found(f"Decided: {option.rstrip('.')}." + (f" The problem: {problem}" if problem else ""), "decision")
        return
    yield from _stated(text)
    yield from _lesson(own_words.split_at_others_words(text)[0], prompts, needs_symptom=False)


def _in_plan(plan: str) -> Iterator[Found]:
    for decision in proposals.decisions(plan):
        yield Found(decision, "decision", context=proposals.plan_title(plan) or None)


def _in_session(messages: Sequence[Message]) -> Iterator[tuple[Message, Found]]:
    prompts: list[str] = []
    answer, scripted = "", False
    for at, message in enumerate(messages):
        found: Iterator[Found] = iter(())
        if message.is_prompt:
            scripted = message.scripted
            found = found if scripted else _in_prompt(message, prompts[:], answer)
            prompts, answer = [*prompts[-2:], message.text], ""
        elif message.kind == "rejection":
            found = _stated(scrub(own_words.typed_text(message.text)), refusing=True)
        elif message.kind == "choice":
            found = iter([Found(f"{message.detail} Decided: {message.text}", "decision")])
        elif message.kind == "plan":
            found = _in_plan(message.text)
        elif message.kind == "talk":
            answer = message.text
            is_last = at + 1 == len(messages) or messages[at + 1].is_prompt
            if is_last and not scripted:
                found = _lesson(answer, prompts, needs_symptom=True)
        yield from ((message, each) for each in found)


def statements(messages: Sequence[Message], episodes: Sequence[Draft], *, imported: bool) -> list[Draft]:
    """Only from messages that are among the `episodes`. The rules of an `imported` session are only proposed."""
    origins: dict[str | None, list[Draft]] = {}
    for episode in episodes:
        origins.setdefault(episode.ref, []).append(episode)
    drafts = []
    for message, found in _in_session(list(on_record(messages))):
        pieces = origins.get(message.ref)
        is_finding = message.kind == "talk" and message.role == "assistant"
        if not pieces or pieces[0].speaker:  # in a chat between people, nobody is the user
            continue
        if is_finding and not stems(found.text[-60:]) & stems(" ".join(piece.text for piece in pieces)):
            continue  # it was only an echo of ours
        kind = PROPOSAL if imported and found.kind == "rule" else found.kind
        text = scrub(found.text).strip()
        drafts.append(
            replace(
                pieces[0],
                text=text,
                form="rule" if kind == "rule" else "statement",
                role="assistant" if is_finding else "user",
                type=None if kind == "rule" else kind,
                context=found.context,
                project=None if found.everywhere else pieces[0].project,
                item=digest("" if is_finding else message.ref, text)[:16],
                words_only=False,
                scrubbed=False,
            )
        )
    return drafts


def finished(messages: Sequence[Message], episodes: Sequence[Draft]) -> Iterator[Finished]:
    """What the user says is done."""
    origins = {episode.ref: episode for episode in episodes if episode.role == "user"}
    for message in messages:
        origin = origins.get(message.ref)
        if origin and message.is_prompt and not message.scripted and len(message.text) < own_words.TYPED_CHARS:
            own = own_words.split_at_others_words(own_words.typed_text(origin.text))[0]
            for sentence in (sentence for line in own_words.lines_of(own) for sentence in line):
                if subject := said_to_be_done(sentence):
                    yield Finished(subject, origin.project, origin.time)
