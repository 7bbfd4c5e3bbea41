"""Commands that copy a brain, in whole or in part."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cashew import paths
from cashew.cli import options
from cashew.cli.options import command
from cashew.cli.session import Session, say, show
from cashew.config.values import duration
from cashew.errors import BadSource
from cashew.text.display import dumps, plural

if TYPE_CHECKING:
    from cashew.brain import Brain
    from cashew.records import View


def _is_stream(output: Path) -> bool:
    """Whether it names a pipe, a device or our own standard output, none of which can be replaced."""
    if not output.exists():
        return False
    return not output.is_file() or os.path.samestat(output.stat(), os.fstat(sys.stdout.fileno()))


def _write_lines(output: Path | None, lines: Iterable[str]) -> None:
    if output is None or str(output) == "-" or _is_stream(output):
        with click.open_file(output or "-", "w", encoding="utf-8") as file:
            file.writelines(lines)
            file.flush()
        return
    output.parent.stat()  # a folder that is not there may be a disk that is not mounted, so it is not made
    paths.write_atomically(output, lines, output.stat().st_mode & 0o777 if output.exists() else 0o600)


def _write_vault(brain: Brain, view: View, folder: Path) -> int:
    """Whole or not at all: half a vault looks like a whole one, and would be in the way of the next try."""
    from tempfile import TemporaryDirectory

    from cashew.sync.export import write_vault

    is_new = not folder.exists()
    if not is_new and (not folder.is_dir() or any(folder.iterdir())):
        return write_vault(brain.store, brain.scoped(view), Path(folder))  # which refuses it
    paths.make_private_folder(folder)
    try:
        with TemporaryDirectory(dir=folder, prefix=".partial-") as partial:
            count = write_vault(brain.store, brain.scoped(view), Path(partial))
            for entry in list(Path(partial).iterdir()):
                entry.rename(folder / entry.name)
    except OSError as error:
        error.filename = str(folder)
        raise
    finally:
        if is_new:
            with suppress(OSError):  # it is not empty if all went well
                folder.rmdir()
    return count


@command(example="cashew export > laptop.jsonl\ncashew export --format markdown --output ~/memory-vault")
@click.option(
    "--format",
    "form",
    type=click.Choice(["jsonl", "markdown"]),
    default="jsonl",
    help="JSON Lines, or an Obsidian vault.",
)
@click.option("--output", "-o", type=click.Path(path_type=Path), help="A file, or for a vault a new folder.")
@options.filters
@click.option("--json", is_flag=True, hidden=True, expose_value=False)  # it is JSON already
def export(session: Session, form: str, output: Path | None, **filters: Any) -> None:
    """Write memories out.

    JSON Lines holds every state, with sources and edges. A vault holds what is live.
    Even with --project it holds your global and private memories: for teammates, use `cashew team publish`.
    """
    from cashew.records import STATES

    if form == "markdown" and not output:
        raise click.UsageError("A vault needs a folder: add --output FOLDER.")
    with session.brain() as brain:
        view = session.view(brain, **filters)
        if filters["project"]:
            say("This also holds your global and private memories. For teammates, use `cashew team publish`.")
        if form == "markdown" and output:
            say(f"Wrote {plural(_write_vault(brain, view, output), 'note')} to {output}.")
            return
        if output and output.exists() and output.samefile(brain.path):
            raise click.UsageError("--output names the brain itself.")
        if output and output.is_file():  # not the brain, whose locks closing it would drop
            with output.open("rb") as existing:
                if existing.read(16) == b"SQLite format 3\0":
                    raise click.UsageError(
                        f"{output} is a database, which this would destroy. To copy memories into another brain, "
                        "export to a new file, and `cashew import` that."
                    )
        _write_lines(output, (dumps(record) + "\n" for record in brain.export(view.with_states(*STATES))))


@command("import", example="cashew import laptop.jsonl")
@click.argument("file", metavar="FILE|-")
@options.as_json
def import_(session: Session, file: str, as_json: bool) -> None:
    """Merge another brain's export into this one.

    Corrections and forgettings come along. Neither the order nor repeating it matters.
    """
    import io

    from cashew.text.decode import json_text

    piped = sys.stdin.buffer.read() if file == "-" else None
    if piped is None and not Path(file).is_file():
        raise BadSource(f"{file} is not a file. Make one with `cashew export > FILE`.")

    def lines() -> Iterator[str]:
        with open(file, "rb") if piped is None else io.BytesIO(piped) as raw:
            try:
                yield from json_text(raw)
            except UnicodeError as error:
                raise BadSource(f"{file} is not UTF-8 ({error}). Save it as UTF-8, or export it again.") from error

    with session.brain(create=True) as brain:
        merged = brain.merge(lines, session.progress)
    counts = {"added": len(merged.added), "updated": len(merged.reinforced), "unchanged": merged.unchanged}
    show(as_json, counts, "Imported: " + ", ".join(f"{count:,} {what}" for what, count in counts.items()) + ".")


@command()
@click.option("--stats", is_flag=True, help="Only list the backups.")
@click.option("--cleanup", is_flag=True, help="Only delete expired backups.")
@click.option("--retention", metavar="AGE", help="Such as 24h, 7d or 2w, in place of backup.retention.")
@options.as_json
def backup(session: Session, stats: bool, cleanup: bool, retention: str | None, as_json: bool) -> None:
    """Make a verified copy, and delete expired ones."""
    from cashew.store.backups import delete_expired

    with session.brain() as brain:
        made = None if stats or cleanup else brain.backup()
        deleted = (
            []
            if stats
            else delete_expired(
                brain.path,
                brain.backup_folder,
                brain.clock() - duration(retention or brain.settings.backup.retention),
            )
        )
        kept = brain.backups()
    lines = [f"Backed up to {made}."] if made else []
    if deleted or cleanup:
        lines.append(f"Deleted {plural(len(deleted), 'expired backup')}.")
    if stats:
        lines = [f"{path.stat().st_size / 1e6:8.1f} MB  {path}" for path in kept] or [
            "There are no backups. `cashew backup` makes one."
        ]
    show(
        as_json,
        {"backup": made and str(made), "deleted": list(map(str, deleted)), "backups": list(map(str, kept))},
        "\n".join(lines),
    )


@command()
@click.argument("file", required=False, type=click.Path(path_type=Path))
@options.as_json
def restore(session: Session, file: Path | None, as_json: bool) -> None:
    """Go back to a backup, by default the newest.

    What the brain holds now is backed up first, so this can be undone.
    """
    from cashew.brain import Brain

    used, kept = Brain.restore_backup(session.caller, file)
    show(
        as_json,
        {"restored": str(used), "previous": kept and str(kept)},
        f"Restored {used}. What it replaced is at {kept}." if kept else f"Restored {used}.",
    )


@command("migrate-embeddings", example="cashew config set embeddingBackend hash\ncashew migrate-embeddings")
@click.option(
    "--yes", "-y", is_flag=True, hidden=True, expose_value=False
)  # cashew-brain's; no text is at risk, so we never ask
@options.as_json
def migrate_embeddings(session: Session, as_json: bool) -> None:
    """Convert the vectors to the configured model.

    It also fills in missing ones. If it is interrupted, repeating it goes on where it stopped.
    """
    with session.brain() as brain:
        done, model = brain.embeddings.migrate(session.progress), brain.store.vectors.model
    show(
        as_json,
        {"embedded": done, "model": model},
        f"Embedded {plural(done, 'memory')}. The brain's model is {model}.",
    )
