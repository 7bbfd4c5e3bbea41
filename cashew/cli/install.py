"""Commands that connect Cashew to other programs."""

import os
import sys
from contextlib import suppress
from pathlib import Path

import click

from cashew import clients, paths
from cashew.cli import options
from cashew.cli.session import Session, show
from cashew.clients import installer
from cashew.clients.protocol import Edit
from cashew.errors import CashewError
from cashew.text.display import dumps

_scope = options.stack(
    click.option(
        "--scope",
        type=click.Choice(["user", "project", "local"]),
        default="user",
        show_default=True,
        help="Which settings file.",
    ),
    options.dry_run,
    options.as_json,
)
_manager = click.option(
    "--manager",
    type=click.Choice(["systemd", "launchd"]),
    default="launchd" if sys.platform == "darwin" else "systemd",
    help="By default, this system's.",
)
_hermes_home = click.option(
    "--hermes-home", type=click.Path(path_type=Path), help="In place of HERMES_HOME or ~/.hermes."
)


@options.group(example="cashew install claude-code")
def install() -> None:
    """Connect to one agent, or to the service manager."""


@options.group()
def uninstall() -> None:
    """Undo an install. Memories are kept."""


def hook_flags(session: Session, client_name: str) -> list[str]:
    flags = [] if client_name == clients.DEFAULT else ["--client", client_name]
    if session.workspace:
        flags += ["--workspace", session.workspace]
    for flag, value in (("--db", session.db), ("--config", session.config)):
        if value:
            flags += [flag, paths.resolve(value, os.getcwd(), os.environ)]
    return flags


def described(edit: Edit) -> list[str]:
    if not edit.changed:
        return [f"{edit.path} is as it should be"]
    return [f"add hooks for {', '.join(edit.hooks)} to {edit.path}", *(f"also: {what}" for what in edit.also)]


def _add_commands(name: str) -> None:
    client = clients.load(name)

    @install.command(name)
    @_scope
    def install_client(session: Session, scope: str, dry_run: bool, as_json: bool) -> None:
        """Add our hooks and what goes with them. A --db, --config or --workspace given here goes into the hooks."""
        flags = hook_flags(session, name)
        edit = installer.install(client, scope, session.caller, flags, dry_run=True)
        text = f"Would set these hooks in {edit.path}:\n{dumps(edit.hooks, 2)}"
        if not dry_run:
            with session.brain(create=True) as brain:
                brain.embeddings.embed(["."])  # a hook has no time to download the model
            edit = installer.install(client, scope, session.caller, flags, dry_run=False)
            text = f"Installed in {edit.path}."
            if not edit.steps:
                text += f" From its next prompt, {client.TITLE} remembers."
        if edit.backup:
            text += f"\nThe old file is at {edit.backup}."
        lines = (
            [text, *(f"Also: {what}" for what in edit.also)]
            if edit.changed
            else [f"Already installed in {edit.path}."]
        )
        show(as_json, edit, "\n".join([*lines, *(f"Left for you: {step}" for step in edit.steps)]))

    @uninstall.command(name)
    @_scope
    def uninstall_client(session: Session, scope: str, dry_run: bool, as_json: bool) -> None:
        """Remove what the install added, and nothing else."""
        edit = installer.uninstall(client, scope, session.caller, dry_run=dry_run)
        text = f"{'Would remove' if dry_run else 'Removed'} the hooks from {edit.path}."
        show(as_json, edit, text if edit.changed else f"{edit.path} has none of our hooks.")


for _name in clients.NAMES:
    _add_commands(_name)


@uninstall.command("all")
@options.as_json
def uninstall_all(session: Session, as_json: bool) -> None:
    """Reverse `cashew setup`, and stop the daemon. Memories are kept."""
    from cashew.config import load_settings
    from cashew.config.edit import set_value
    from cashew.daemon import launch
    from cashew.system.schedule import replace_block

    removed, problems = [], []
    for client in map(clients.load, clients.NAMES):
        try:
            edit = installer.uninstall(client, "user", session.caller, dry_run=False)
        except CashewError as error:
            problems.append(str(error))
        else:
            if edit.changed:
                removed.append(edit.path)
    with suppress(CashewError):  # there is no cron
        if replace_block(session.brain_path, []):
            removed.append("the crontab")
    if load_settings(session.caller).capture.llm:
        set_value(session.caller, "capture.llm", "false")
    stopped = launch.stop(paths.socket_path(os.environ))
    lines = [f"Removed Cashew from {place}." for place in removed] or ["Nothing was installed."]
    if stopped:
        lines.append("Stopped the daemon.")
    lines.append("A service unit, Hermes and a project's own hooks each have their own `cashew uninstall`.")
    show(as_json, {"removed": removed, "stopped": stopped}, "\n".join(lines))
    if problems:
        raise CashewError("\n".join(problems))


@install.command("service")
@_manager
@options.dry_run
@options.as_json
def install_service(session: Session, manager: str, dry_run: bool, as_json: bool) -> None:
    """Write a unit that keeps the daemon running."""
    from cashew.system import service

    unit = service.unit(manager, session.caller)
    if not dry_run:
        paths.make_private_folder(paths.home(os.environ, "logs"))
        paths.write_atomically(unit.path, unit.text, 0o644)
    text = (
        f"Would write {unit.path}:\n{unit.text}"
        if dry_run
        else f"Wrote {unit.path}. Start it with:\n  {unit.start}"
    )
    show(as_json, {"path": str(unit.path), "start": unit.start}, text)


@uninstall.command("service")
@_manager
@options.as_json
def uninstall_service(session: Session, manager: str, as_json: bool) -> None:
    """Delete that unit."""
    from cashew.system import service

    unit = service.unit(manager, session.caller)
    existed = unit.path.exists()
    unit.path.unlink(missing_ok=True)
    show(
        as_json,
        {"removed": existed},
        f"Deleted {unit.path}. If it is running, end it with:\n  {unit.stop}"
        if existed
        else "No unit is installed.",
    )


@install.command("hermes")
@_hermes_home
@options.as_json
def install_hermes(session: Session, hermes_home: Path | None, as_json: bool) -> None:
    """Place the memory provider among Hermes's plugins."""
    from cashew.clients import hermes

    folder, moved = hermes.install(hermes_home or hermes.default_home(os.environ))
    text = f"Installed in {folder}. Select it with:\n  hermes config set memory.provider cashew"
    if moved:
        text = f"The plugin that was there is now at {moved}.\n{text}"
    show(as_json, {"path": str(folder), "replaced": moved and str(moved)}, text)


@uninstall.command("hermes")
@_hermes_home
@options.as_json
def uninstall_hermes(session: Session, hermes_home: Path | None, as_json: bool) -> None:
    """Remove the provider. Its brain and settings stay."""
    from cashew.clients import hermes

    removed = hermes.uninstall(hermes_home or hermes.default_home(os.environ))
    text = "Removed the plugin. In Hermes, unset memory.provider and remove the cron job cashew-sleep-cycle."
    show(as_json, {"removed": removed}, text if removed else "Our plugin is not installed there.")


@options.group()
def schedule() -> None:
    """Run sleep, think and backup from cron."""


@schedule.command("install")
@options.dry_run
@options.as_json
def install_schedule(session: Session, dry_run: bool, as_json: bool) -> None:
    """Write this brain's block in the crontab, from the settings."""
    from cashew.system.schedule import block, replace_block

    with session.brain() as brain:
        lines = block(brain.path, session.caller, brain.settings)
    if not dry_run:
        os.close(paths.open_log(os.environ, "schedule.log"))
        replace_block(brain.path, lines)
    show(as_json, {"lines": lines}, "\n".join(lines))


@schedule.command("show")
@options.as_json
def show_schedule(session: Session, as_json: bool) -> None:
    """Print this brain's block."""
    from cashew.system.schedule import current

    lines = current(session.brain_path)
    show(as_json, {"lines": lines}, "\n".join(lines) or "Nothing is scheduled. Run `cashew schedule install`.")


@schedule.command("remove")
@options.as_json
def remove_schedule(session: Session, as_json: bool) -> None:
    """Take this brain's block out."""
    from cashew.system.schedule import replace_block

    removed = replace_block(session.brain_path, [])
    show(as_json, {"removed": removed}, "Removed the schedule." if removed else "Nothing was scheduled.")
