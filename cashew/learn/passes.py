"""The learning pass: a model reads a project's unread sessions, newest first, and edits its lessons."""

import json
import shutil
from collections.abc import Callable
from dataclasses import asdict, replace
from datetime import timedelta
from typing import Any

from filelock import FileLock, Timeout

from cashew import llm
from cashew.errors import BadInput, BrainBusy, LLMFailure
from cashew.learn import answers, batch, digest, traps
from cashew.learn.batch import Batch
from cashew.learn.edits import Editor
from cashew.learn.lesson_prompt import INSTRUCTIONS, Edits
from cashew.llm import Model
from cashew.records import Learned, Progress, SessionRecord, View, no_progress
from cashew.store import Store
from cashew.text.dates import day_of
from cashew.text.display import count_tokens, short_id
from cashew.write.writer import Writer

IDLE = timedelta(hours=1)  # some agents never say that a session has ended
PROGRAMS = {"claude-code": "claude", "codex": "codex", "opencode": "opencode"}  # by agent
_PREPARED = "prepared batches"
STOPPED_BY = "learning stopped by"  # why the last run did not finish


def unread(store: Store, view: View) -> list[SessionRecord]:
    """Agents' sessions. An imported chat is no work, and has no project to learn for."""
    return [session for session in store.sessions.unread(view) if session.folder or session.project]


def model_for(writer: Writer, agent: str, configured: Model | None) -> Model | None:
    """Unless a provider is configured, a session goes only to the agent that it came from."""
    settings, program = writer.settings, PROGRAMS.get(agent)
    if configured or settings.llm.provider != "auto" or not program:
        return configured
    return (
        llm.make_model(settings, writer.env, provider=program)
        if shutil.which(program, path=writer.env.get("PATH"))
        else None
    )


def _next(writer: Writer, waiting: list[SessionRecord], most_chars: int | None) -> tuple[Batch, str] | None:
    """The next batch that holds anything to read. Its sessions are taken out of `waiting`."""
    while waiting:
        found, text = batch.prepare(writer, waiting, most_chars)
        waiting[:] = [session for session in waiting if session.id not in found.sessions]
        if text:
            return found, text
        Editor(writer, found, Learned()).apply(Edits(lessons=[]))
    return None


def prepare(writer: Writer, waiting: list[SessionRecord]) -> str:
    """The next batch's prompt, for a caller who is a model. Empty if none is left."""
    if not (found := _next(writer, list(waiting), None)):
        return ""
    others = [
        row for row in json.loads(writer.store.db.meta(_PREPARED) or "[]") if row["project"] != found[0].project
    ]
    writer.store.db.set_meta(_PREPARED, json.dumps([*others, asdict(found[0])]))
    return f"{INSTRUCTIONS}\n\n{found[1]}"


def take(writer: Writer, view: View, answer: object, here: str | None = None) -> Learned:
    """Apply an answer to the prepared prompt whose ids it names; else to that of the project `here`."""
    store, edits = writer.store, answers.read(Edits, answer)
    prepared = json.loads(store.db.meta(_PREPARED) or "[]")
    fitting = [row for row in prepared if view.project is None or (row["project"] or "") == view.project]
    if not fitting:
        raise BadInput("No prompt is waiting for an answer. Get one with `cashew lessons learn --prepare-only`.")
    said = edits.model_dump_json()

    def fit(row: dict[str, Any]) -> tuple[bool, bool]:
        ids = [*map(digest.short, row["messages"]), *map(short_id, row["sessions"])]
        return any(id_ in said for id_ in ids), row["project"] == here

    chosen = max(reversed(fitting), key=fit)
    found, report = Batch(**chosen), Learned(llm="the calling agent")
    Editor(writer, found, report).apply(edits)
    store.db.set_meta(_PREPARED, json.dumps([row for row in prepared if row != chosen]))
    return replace(report, sessions_read=len(found.sessions), sessions_left=len(unread(store, view)))


def _ask(writer: Writer, model: Model, text: str, report: Learned) -> Edits:
    activity, today, limit = writer.store.activity, day_of(writer.clock()), writer.settings.capture.daily_tokens
    spent, expected = activity.tokens_on(today), count_tokens(INSTRUCTIONS + text)
    if spent + expected > limit:
        raise LLMFailure(f"Reading on would exceed capture.daily_tokens, {limit:,}; {spent:,} were used today.")
    before = replace(model.usage)
    try:
        return answers.ask(model, INSTRUCTIONS, text, Edits)
    finally:
        read, written = (
            model.usage.input_tokens - before.input_tokens,
            model.usage.output_tokens - before.output_tokens,
        )
        report.llm, usage = model.name, report.usage
        usage.calls, usage.input_tokens, usage.output_tokens = (
            usage.calls + 1,
            usage.input_tokens + read,
            usage.output_tokens + written,
        )
        activity.count_tokens(today, read + written)


def run(
    writer: Writer,
    waiting: list[SessionRecord],
    choose: Callable[[str], Model | None],
    progress: Progress = no_progress,
) -> Learned:
    """Read as many as today's budget allows. Each batch is saved by itself, so a run can stop anywhere."""
    report = Learned(sessions_left=len(waiting))
    models = {agent: choose(agent) for agent in dict.fromkeys(session.agent for session in waiting)}
    try:
        lock = FileLock(f"{writer.store.path.resolve()}.learn.lock", mode=0o600).acquire(timeout=0)
    except Timeout:
        raise BrainBusy("Another learning pass is running on this brain. Try again when it has finished.") from None
    with lock:
        for model in dict.fromkeys(filter(None, models.values())):
            own = [session for session in waiting if models[session.agent] is model]
            try:
                while found := _next(writer, own, model.context_chars):
                    progress("Learning", report.sessions_read, len(waiting))
                    Editor(writer, found[0], report).apply(_ask(writer, model, found[1], report))
                    report.sessions_read += len(found[0].sessions)
            except LLMFailure as error:
                report.llm_failures.append(f"{error} The sessions stay in the queue.")
        if report.llm or report.llm_failures:
            writer.store.db.set_meta(STOPPED_BY, "".join(report.llm_failures[:1]))
    still = {session.id for session in writer.store.sessions.unread(View())}
    return replace(report, sessions_left=sum(session.id in still for session in waiting))


def without_llm(writer: Writer, view: View) -> Learned:
    report = Learned()
    projects = [view.project] if view.project is not None else writer.store.projects.in_use()
    for project in projects:
        traps.learn(writer, project, report)
    return report
