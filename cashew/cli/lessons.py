"""Commands on lessons."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

import click

from cashew.cli import options
from cashew.cli.session import Session, read_json, show
from cashew.errors import CashewError
from cashew.text.dates import day_of
from cashew.text.display import clip, one_line, plural

if TYPE_CHECKING:
    from cashew.records import Learned, Trigger
    from cashew.views.lessons import Lesson

EVIDENCE = 2
_project = click.option("--project", metavar="FOLDER|NAME", help="Only this project's, and those for everywhere.")
_filters = options.stack(_project, options.exclude_tags, options.as_json)


@options.group(
    example="cashew lessons --project .\ncashew lessons learn\ncashew lessons accept 3f9a",
    invoke_without_command=True,
)
@_filters
@click.pass_context
def lessons(context: click.Context, /, **filters: object) -> None:
    """See what has been learned from your sessions, and accept or dismiss it."""
    options.default_to(context, list_lessons, filters)


def trigger_line(trigger: Trigger) -> str:
    verb = "stops" if trigger.stop else "at"
    trial = f": would have fired in {plural(trigger.fired, 'session')}" if trigger.fired else ""
    trial += f", {trigger.failed} failed" if trigger.fired and trigger.kind == "command" else ""
    state = "" if trigger.armed else " (proposed)" if trigger.stop else " (not armed)"
    return one_line(f"{verb} `{trigger.pattern}`{trial}{state}")


def where_it_holds(lesson: Lesson) -> str:
    return f"in {one_line(lesson.where)}" if lesson.where else "for every project"


def described(lesson: Lesson, evidence: int = EVIDENCE) -> list[str]:
    record = [f"{lesson.type if lesson.layer == 'lesson' else lesson.layer} {where_it_holds(lesson)}"]
    record += [f"came up in {plural(lesson.sessions, 'session')}"] if lesson.sessions else []
    record.append(f"given to {lesson.given}, came back in {lesson.came_back}" if lesson.given else "not given yet")
    lines = [f"{lesson.id[:6]}  {one_line(lesson.content)}", f"        {'; '.join(record)}"]
    lines += [f"        {trigger_line(trigger)}" for trigger in lesson.triggers]
    lines += [f"        {day_of(e.time)}: {clip(one_line(e.content), 30)}" for e in lesson.evidence[:evidence]]
    if lesson.offer and lesson.layer == "lesson":
        flag = " --stop" if lesson.offer == "stop" else ""
        lines.append(
            f"        It keeps coming back. Make it a {lesson.offer}: cashew lessons accept {lesson.id[:6]}{flag}"
        )
    return lines


@lessons.command("list")
@options.for_model
@_filters
def list_lessons(session: Session, project: str | None, exclude_tags: list[str], as_json: bool) -> None:
    """Show them, the most needed first, with their evidence and their record."""
    with session.brain() as brain:
        found = brain.lessons(session.view(brain, project=project, exclude_tags=exclude_tags))
    text = "\n\n".join("\n".join(described(lesson)) for lesson in found)
    show(
        as_json, {"lessons": found}, text or "There are no lessons yet. `cashew lessons learn` reads your sessions."
    )


def report(learned: Learned, as_json: bool) -> None:
    from cashew.cli.learn import tell_about_llm

    tell_about_llm(learned)
    read = (
        f"Read {plural(learned.sessions_read, 'session')}: "
        if learned.llm
        else "Looked for commands that keep failing: "
    )
    text = f"{read}{len(learned.added)} learned, {len(learned.reinforced)} borne out, {learned.retired} retired."
    if learned.sessions_left:
        text += f" {plural(learned.sessions_left, 'session')} still unread."
    show(as_json, learned, text)
    if learned.llm_failures:
        raise CashewError("Not all sessions were read; see above. Repeat the command to go on.")


@lessons.command()
@_project
@options.no_llm
@click.option(
    "--prepare-only", is_flag=True, help="Store nothing; print the next prompt for the calling agent to answer."
)
@click.option("--ingest", "answer", metavar="FILE|-", help="Apply the JSON answer to that prompt.")
@options.as_json
def learn(
    session: Session, project: str | None, no_llm: bool, prepare_only: bool, answer: str | None, as_json: bool
) -> None:
    """Have a model read the sessions that it has not read yet, newest first."""
    from cashew.learn import passes

    if no_llm + prepare_only + bool(answer) > 1:
        raise click.UsageError("Give only one of --no-llm, --prepare-only and --ingest.")
    with session.brain() as brain:
        view = brain.scoped(session.view(brain, project=project))
        if prepare_only:
            prompt = passes.prepare(brain.writer(), passes.unread(brain.store, view))
            show(
                as_json,
                {"status": "ready" if prompt else "empty", "prompt": prompt},
                prompt or "No unread session is left.",
            )
        elif answer:
            report(passes.take(brain.writer(), view, read_json(answer), brain.projects.id_of(os.getcwd())), as_json)
        else:
            learned = brain.learn(view, llm=not no_llm, progress=session.progress)
            if learned.sessions_left and not (learned.llm or learned.llm_failures):
                raise CashewError(
                    "No model may read these sessions: their agent's program is missing, and no provider is set. "
                    "Run `cashew config set provider NAME`, or use --prepare-only or --no-llm."
                )
            report(learned, as_json)


@lessons.command()
@click.argument("ids", nargs=-1, required=True, metavar="ID...")
@click.option("--stop", is_flag=True, help="Also refuse the commands that its patterns match.")
@options.as_json
def accept(session: Session, ids: tuple[str, ...], stop: bool, as_json: bool) -> None:
    """Make lessons, or other statements, into rules."""
    with session.brain() as brain, brain.act("accept"):
        accepted = [brain.accept(id_) for id_ in ids]
        for rule in accepted if stop else []:
            brain.set_triggers(rule.id, stop=True)
        triggers = brain.store.triggers.of(rule.id for rule in accepted)
    lines = []
    for rule in accepted:
        lines.append(f"Now a rule: {one_line(rule.content)}")
        lines += [f"  {trigger_line(trigger)}" for trigger in triggers.get(rule.id, [])]
    show(as_json, {"rules": accepted}, "\n".join(lines))


@lessons.command()
@click.argument("id")
@click.argument("text")
@options.as_json
def reword(session: Session, id: str, text: str, as_json: bool) -> None:
    """Put a lesson in your own words. The learning pass then leaves it alone."""
    with session.brain() as brain:
        lesson = brain.edit(id, text)
    show(as_json, lesson, f"Now {lesson.id}: {one_line(lesson.content)}")


@lessons.command()
@click.argument("ids", nargs=-1, required=True, metavar="ID...")
@options.as_json
def dismiss(session: Session, ids: tuple[str, ...], as_json: bool) -> None:
    """Drop lessons, so that they are not learned again. No message is touched."""
    with session.brain() as brain, brain.act("dismiss"):
        if others := [id_ for id_ in ids if brain.get(id_).layer != "lesson"]:
            raise CashewError(
                f"{others[0]} is no lesson, so nothing was dismissed. `cashew forget` hides any memory."
            )
        gone = [brain.forget(id_).id for id_ in ids]
    show(as_json, {"dismissed": gone}, f"Dismissed {plural(len(gone), 'lesson')}. `cashew undo` takes that back.")
