"""Commands on past sessions and chats."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

import click

from cashew.cli import options
from cashew.cli.session import Session, read_json, show
from cashew.text.dates import local
from cashew.text.display import one_line, plural

if TYPE_CHECKING:
    from cashew.views.cards import Card

SHOWN = 20
_filters = options.stack(
    click.option("--since", metavar="DATE|AGE", help='Such as 2026-03-01, 7d or "last tuesday".'),
    click.option("--project", metavar="FOLDER|NAME", help="Only this project's."),
    click.option("--agent", metavar="NAME", help="Only this agent's, such as claude-code or codex."),
    click.option("--file", metavar="PATH", help="Only those that changed this file, with the reason."),
    click.option("--limit", type=click.IntRange(1, 10**9), help=f"The most to show: as text {SHOWN}, as JSON all."),
    options.exclude_tags,
    options.as_json,
)


@options.group(
    example="cashew sessions --project . --since 7d\ncashew sessions --file src/app.py\ncashew sessions show 3f9a",
    invoke_without_command=True,
)
@_filters
@click.pass_context
def sessions(context: click.Context, /, **filters: Any) -> None:
    """List past sessions, show one, or forget one."""
    options.default_to(context, list_sessions, filters)


def _heading(card: Card) -> str:
    from cashew.text.display import short_id

    place = os.path.basename(card.project or "")
    facts = [short_id(card.id), f"{local(card.ended):%Y-%m-%d %H:%M}", card.agent, place, card.branch or ""]
    return "  ".join(map(one_line, filter(None, facts)))


@sessions.command("list")
@options.for_model
@_filters
def list_sessions(
    session: Session, project: str | None, exclude_tags: list[str], file: str | None, limit: int | None,
    as_json: bool, **filters: Any,
) -> None:  # fmt: skip
    """Show an index of sessions, newest first."""
    if file and os.path.exists(file):
        file = os.path.realpath(file)
    with session.brain() as brain:
        view = session.view(brain, project=project, exclude_tags=exclude_tags)
        found = brain.sessions(view, file=file, limit=limit or (-1 if as_json else SHOWN), **filters)
    lines = []
    for card in found:
        lines += [_heading(card), f"    {card.title}", *(f"    Changed for: {why}" for why in card.why)]
    if not limit and len(found) == SHOWN:
        lines.append("--limit shows more.")
    show(
        as_json, {"sessions": found}, "\n".join(lines) or "No session fits. `cashew ingest PATH` imports past ones."
    )


@sessions.command("show")
@options.for_model
@click.argument("id")
@click.option("--full", is_flag=True, help="Print every message whole.")
@options.exclude_tags
@options.as_json
def show_session(session: Session, id: str, full: bool, exclude_tags: list[str], as_json: bool) -> None:
    """Show a session's card and exchanges, and the command that resumes it."""
    from cashew.records import to_json
    from cashew.views.cards import as_text

    with session.brain() as brain:
        detail = brain.session(id, session.view(brain, exclude_tags=exclude_tags))
    found = to_json(detail)
    show(as_json, found.pop("card") | found, f"{_heading(detail.card)}\n{as_text(detail, full=full)}")


@sessions.command("forget")
@click.argument("id")
@click.option("--purge", is_flag=True, help="Also erase its text from the file. This cannot be undone.")
@options.as_json
def forget_session(session: Session, id: str, purge: bool, as_json: bool) -> None:
    """Hide a session and what was learned only from it, even from a later import."""
    with session.brain() as brain:
        count = brain.forget_session(id, purge=purge)
    if purge:
        text = f"Purged {plural(count, 'memory')}. Backups and the agent's own transcript still hold the text."
    else:
        text = f"Forgot {plural(count, 'memory')}. `cashew sessions restore {one_line(id)}` brings them back."
    show(as_json, {"id": id, "forgotten": count}, text)


@sessions.command("restore")
@click.argument("id")
@options.as_json
def restore_session(session: Session, id: str, as_json: bool) -> None:
    """Bring back a session that was forgotten."""
    with session.brain() as brain:
        count = brain.restore_session(id)
    show(as_json, {"id": id, "restored": count}, f"Restored {plural(count, 'memory')}.")


@sessions.command()
@click.argument("id")
@click.option("--prepare-only", is_flag=True, help="Store nothing; print a prompt for the calling agent to answer.")
@click.option("--ingest", "answer", metavar="FILE|-", help="Store the JSON answer to such a prompt.")
@options.as_json
def summarise(session: Session, id: str, prepare_only: bool, answer: str | None, as_json: bool) -> None:
    """Run the learning pass on one session: its lessons, decisions and card."""
    from dataclasses import replace

    from cashew.cli.lessons import report
    from cashew.learn import passes
    from cashew.records import LIVE

    if answer and prepare_only:
        raise click.UsageError("Give either --prepare-only or --ingest.")
    with session.brain() as brain:
        if prepare_only:
            prompt = passes.prepare(
                brain.writer(), [replace(brain.store.sessions.by_prefix(id, LIVE), learned_to=0.0)]
            )
            show(as_json, {"prompt": prompt}, prompt)
        else:
            report(brain.summarise(id, read_json(answer) if answer else None), as_json)
