"""Commands that keep one memory on several machines."""

import click

from cashew.cli import options
from cashew.cli.session import Session, insist, say, show, warn_if_sent
from cashew.text.display import plural


def _run(session: Session, as_json: bool, remote: str | None = None, rewrite: bool = False) -> None:
    from cashew.search.embeddings import VECTORS_DUE

    with session.brain(create=bool(remote)) as brain:
        done = brain.sync(remote, rewrite=rewrite, progress=session.progress)
        is_deferred = bool(brain.store.db.meta(VECTORS_DUE))
    if is_deferred:
        session.wake_daemon()
        say("The daemon or the next sleep adds the vectors. `cashew embed` does it now.")
    show(as_json, done, f"Synced with {done.remote}: {done.sent:,} sent, {done.received:,} received.")
    warn_if_sent(done.exposed)
    if rewrite and not done.erased_there:
        say("The host may keep the old commits for a while. To be sure, delete the repository and make it anew.")


@options.group(example="cashew sync init git@example.com:me/memory.git\ncashew sync", invoke_without_command=True)
@options.as_json
@click.pass_context
def sync(context: click.Context, as_json: bool) -> None:
    """Exchange changes with your other machines, through git."""
    if context.invoked_subcommand is None:
        _run(context.obj, as_json)
    else:
        context.default_map = {context.invoked_subcommand: {"as_json": as_json}}


@sync.command()
@click.argument("remote")
@options.as_json
def init(session: Session, remote: str, as_json: bool) -> None:
    """Sync with REMOTE, the URL or path of a git repository that only you can read."""
    if not remote.strip():
        raise click.UsageError("REMOTE is empty. Give the URL or path of a git repository.")
    _run(session, as_json, remote)
    say("From now on the daemon syncs by itself. Run the same command on your other machines.")


@sync.command()
@options.as_json
def status(session: Session, as_json: bool) -> None:
    """Show the remote, the last sync, and what waits to be sent."""
    from cashew.sync import exchange

    with session.brain() as brain:
        found = exchange.status(brain.store, episodes=brain.settings.sync.episodes)
    lines = [
        f"Remote:    {found.remote}",
        f"Last sync: {f'{found.last_sync.astimezone():%Y-%m-%d %H:%M}' if found.last_sync else 'never'}",
        f"To send:   {plural(found.waiting, 'memory')}",
    ]
    if found.failures:
        lines.append(f"Failed:    {plural(found.failures, 'time')} in a row. {found.error}")
    show(as_json, found, "\n".join(lines) if found.remote else "No remote. Set one with `cashew sync init REMOTE`.")
    warn_if_sent(found.exposed)


@sync.command()
@options.yes
@options.as_json
def rewrite(session: Session, yes: bool, as_json: bool) -> None:
    """Replace the remote's history, so that it holds nothing that is now private or purged."""
    insist("Replace the history of the remote's `cashew` branch? No machine loses a memory.", yes)
    _run(session, as_json, rewrite=True)
