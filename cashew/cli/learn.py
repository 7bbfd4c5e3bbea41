"""Commands that bring text in."""

from __future__ import annotations

import gc
import os
from typing import TYPE_CHECKING, Any

import click

from cashew.cli import options
from cashew.cli.options import command
from cashew.cli.session import Session, confirmed, read_json, read_text, say, show, step_back, yes_to_llm
from cashew.errors import CashewError
from cashew.text.display import dumps, plural

if TYPE_CHECKING:
    from cashew.records import Learned


def tell_about_llm(learned: Learned) -> None:
    for failure in learned.llm_failures:
        say(f"Warning: {failure}")
    for edit in learned.turned_down:
        say(f"Turned down: {edit}.")
    if (usage := learned.usage).calls:
        say(
            f"{learned.llm}: {plural(usage.calls, 'call')}, {usage.input_tokens:,} tokens in and "
            f"{usage.output_tokens:,} out."
        )


def report(learned: Learned, as_json: bool) -> None:
    """Print what a write did, and fail if anything could not be read."""
    from cashew.records import to_json

    counts = {
        "already known": learned.unchanged,
        "strengthened": len(learned.reinforced),
        "superseded": len(learned.superseded),
        "retired": learned.retired,
        "left out as forgotten": learned.forgotten,
        "in possible conflict (see `cashew think`)": learned.conflicts,
        "without a vector yet": learned.unembedded,
    }
    read = (
        f" from {plural(learned.documents, f'{learned.kind} document')}"
        if learned.kind and learned.documents
        else ""
    )
    details = [f"{count:,} {what}" for what, count in counts.items() if count]
    if learned.unchanged_sources:
        details.append(f"{plural(learned.unchanged_sources, 'file')} unchanged")
    how = f"with {learned.llm}" if learned.llm else "without an LLM"
    text = f"Stored {plural(len(learned.added), 'new memory')}{read}, {how}" + (
        f": {', '.join(details)}." if details else "."
    )
    if not learned.added and not details and not learned.skipped:
        text += " The input holds no statements: only questions, pleasantries, code or nothing at all."
    tell_about_llm(learned)
    if learned.redacted:
        say(f"Redacted {plural(learned.redacted, 'secret')} before storing.")
    if left_out := learned.lines_left_out:
        reasons = ", ".join(f"{reason} ({count:,})" for reason, count in left_out.items())
        say(f"Left out {plural(sum(left_out.values()), 'transcript line')}: {reasons}.")
    for skipped in learned.skipped:
        say(f"Skipped {skipped.source}: {skipped.reason}.")
    summary = {
        "success": not learned.skipped,
        "new_nodes": len(learned.added),
        "new_edges": learned.edges,
        "node_ids": learned.added,
    }
    show(as_json, summary | {key: value for key, value in to_json(learned).items() if key != "added"}, text)
    if learned.skipped:
        raise CashewError(
            f"{plural(len(learned.skipped), 'source')} could not be read; see above. "
            "Mend that and repeat the command."
        )


@command(example='echo "We chose SQLite because it needs no server." | cashew extract --input -')
@click.option("--input", "file", metavar="FILE|-", help="The text to read.")
@options.describing
@options.no_llm
@yes_to_llm
@click.option("--session-id", help="A name for the source, in place of the file's path.")
@click.option("--infer-referent-time", is_flag=True, help="Take the time from the first date in the text.")
@click.option("--prepare-only", is_flag=True, help="Store nothing; print a prompt for the calling agent to answer.")
@click.option("--ingest", "answer", metavar="FILE|-", help="Store the JSON answer to such a prompt.")
@options.as_json
def extract(
    session: Session, file: str | None, answer: str | None, session_id: str | None, no_llm: bool,
    infer_referent_time: bool, prepare_only: bool, as_json: bool, **about: Any,
) -> None:  # fmt: skip
    """Store the statements of a text.

    Without an LLM each bullet or sentence becomes a memory, in its own words.
    """
    from cashew.learn.extract import prompt, take_answer

    if not (file or answer) or (answer and prepare_only):
        raise click.UsageError("Give --input FILE, or - for standard input; or an answer with --ingest FILE.")
    source = session_id or (os.path.abspath(file) if file and file != "-" else None)
    if answer:
        statements = read_json(answer)
        with session.brain(create=True) as brain:
            about["project"] = session.project(brain, about["project"])
            report(take_answer(brain.writer(), statements, source, about), True)
        return
    text = read_text(file or "-")
    if infer_referent_time and not about["time"]:
        from cashew.records import utc_now
        from cashew.text.dates import find_period

        about["time"] = (period := find_period(text, utc_now())) and period.start
    with session.brain(create=True) as brain:
        about["project"] = session.project(brain, about["project"])
        if not prepare_only:
            report(brain.extract(text, source=source, llm=not no_llm, progress=session.progress, **about), as_json)
            return
        from cashew.redact import scrub

        prepared = {
            "status": "ready",
            "extraction_prompt": prompt(brain.writer(), text, about),
            "conversation_text": scrub(text),
        }
        prepared |= {"session_id": session_id or "prepare_only", "file_path": file or "", "input_file": file or ""}
        click.echo(dumps({**prepared, "conversation_length": len(text), "input_length": len(text)}))


@command(example="cashew ingest ~/notes\ncashew ingest claude_archive ~/Downloads/conversations-000.zip")
@click.argument("arguments", nargs=-1, metavar="[KIND] PATH")
@click.option("--list", "list_kinds", is_flag=True, help="List the kinds of source.")
@options.add_tags
@options.into_project
@options.no_llm
@options.dry_run
@click.option("--defer", is_flag=True, help="Return once all is findable by words; the vectors follow later.")
@click.option("--allow-empty", is_flag=True, help="Let an empty folder retire all that it used to hold.")
@options.yes
@options.as_json
def ingest(
    session: Session,
    arguments: tuple[str, ...],
    list_kinds: bool,
    no_llm: bool,
    yes: bool,
    as_json: bool,
    **how: Any,
) -> None:
    """Import notes, chat exports or agent logs.

    Repeat it at will: only what has changed is read, and what a note no longer says is retired.
    """
    from pathlib import Path

    from cashew.ingest import choose_reader, readers

    if list_kinds:
        kinds = {kind: reader.description for kind, reader in sorted(readers().items())}
        show(as_json, {"kinds": kinds}, "\n".join(f"{kind:16}{description}" for kind, description in kinds.items()))
        return
    if len(arguments) not in (1, 2):
        raise click.UsageError("Give a PATH, with or without a KIND before it.")
    kind, path = (None, *arguments)[-2], os.path.expanduser(arguments[-1])
    if kind and kind not in readers():
        raise click.UsageError(f"There is no source kind {kind!r}. Use one of: {', '.join(sorted(readers()))}.")
    session.yes = yes
    step_back()
    gc.set_threshold(100_000)  # an import makes millions of small objects, and hardly any cycles
    choose_reader(Path(path), kind or "markdown")  # a missing path must not leave a new brain behind
    with session.brain(create=True, rehearse=how["dry_run"]) as brain:

        def confirm(tokens: int) -> bool:
            return confirmed(f"This would send about {tokens:,} tokens to the LLM. Go on?", False)

        how["project"] = session.project(brain, how["project"])
        learned = brain.ingest(
            path, kind, llm=not no_llm, confirm=None if yes else confirm, progress=session.progress, **how
        )
    if not how["dry_run"]:
        if how["defer"] and learned.unembedded:
            session.wake_daemon()
            say("The daemon or the next sleep adds the vectors. `cashew embed` does it now.")
        report(learned, as_json)
        return
    text = (
        f"Would read {plural(learned.pending, 'new piece')} from "
        f"{plural(learned.documents, f'{learned.kind} document')}"
    )
    text += f" and retire up to {learned.retired:,}."
    if learned.llm:
        text += f" That is about {learned.usage.input_tokens:,} tokens for {learned.llm}."
    show(
        as_json,
        learned,
        "\n".join([text, *(f"Would skip {skipped.source}: {skipped.reason}." for skipped in learned.skipped)]),
    )


@command()
@click.option("--background", is_flag=True, hidden=True)
@options.as_json
def embed(session: Session, background: bool, as_json: bool) -> None:
    """Add the vectors that `ingest --defer` left for later."""
    from filelock import FileLock

    if background:
        os.nice(19)
    with session.brain() as brain, FileLock(f"{brain.path.resolve()}.embed.lock", mode=0o600):
        done, left = brain.catch_up(session.progress)
    show(as_json, {"embedded": done, "unembedded": left}, f"Embedded {plural(done, 'memory')}.")
    if left:
        raise CashewError(f"{plural(left, 'memory')} still lack a vector. `cashew doctor` checks the model.")


@command("migrate-files", hidden=True)
@click.option("--dir", "folder", required=True, help="A folder of Markdown.")
@options.dry_run
def migrate_files(session: Session, folder: str, dry_run: bool) -> None:
    """Run `ingest markdown` and then `sleep`."""
    click.get_current_context().invoke(ingest, arguments=("markdown", folder), dry_run=dry_run, tags=[])
    if not dry_run:
        with session.brain() as brain:
            brain.sleep(progress=session.progress)


@options.group()
def sources() -> None:
    """List imports, or take one back."""


@sources.command("list")
@options.exclude_tags
@options.as_json
def list_sources(session: Session, exclude_tags: list[str], as_json: bool) -> None:
    """Show what has been imported."""
    with session.brain() as brain:
        found = [
            row
            for row in brain.store.sources.imports(session.view(brain, exclude_tags=exclude_tags))
            if row["memories"] or not exclude_tags
        ]
    lines = [f"{row['kind']:16}{row['memories']:>8,} memories  {row['root']}" for row in found]
    show(
        as_json,
        {"sources": found},
        "\n".join(lines) or "Nothing has been imported. Start with `cashew ingest PATH`.",
    )


@sources.command("remove")
@click.argument("path")
@options.as_json
def remove_source(session: Session, path: str, as_json: bool) -> None:
    """Retire the memories that only PATH stated. `cashew undo` brings them back."""
    from cashew.capture.importing import take_back

    with session.brain() as brain, brain.act("take back", path):
        retired = take_back(brain.writer(), path)
    text = f"Retired {plural(retired, 'memory')}. They remain as history, and `cashew undo` brings them back."
    show(as_json, {"retired": retired}, text)


@command()
@click.option("--retry", is_flag=True, help="Also try the jobs that have failed for good.")
@click.option("--background", is_flag=True, hidden=True)
@options.as_json
def capture(session: Session, retry: bool, background: bool, as_json: bool) -> None:
    """Learn from queued sessions now.

    The daemon does this by itself soon after each answer.
    """
    from cashew.daemon.worker import drain, learn

    if background:
        step_back()
    drained = drain(session.caller.env, retry_failed=retry)
    for caller, ended in drained.to_learn:
        learn(caller, ended)
    show(
        as_json, drained, f"Stored {plural(drained.added, 'new memory')} from {plural(drained.jobs, 'queued job')}."
    )
    if drained.failures:
        raise CashewError("\n".join(drained.failures))
