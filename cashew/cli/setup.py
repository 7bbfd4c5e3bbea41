"""Commands for settings, workspaces and health."""

import os
import shutil
from dataclasses import replace
from operator import attrgetter
from typing import Any

import click

from cashew import paths
from cashew.cli import options
from cashew.cli.options import command
from cashew.cli.session import Session, insist, read_text, say, show
from cashew.config import edit, load_settings
from cashew.config.load import chosen_values
from cashew.config.schema import KEYS
from cashew.errors import BadInput, NotFound
from cashew.text.display import dumps


@command()
@click.option("--no-embeddings", is_flag=True, help="Make a brain that works by keyword alone, with no model.")
@options.as_json
def init(session: Session, no_embeddings: bool, as_json: bool) -> None:
    """Create a brain and fetch the model. Safe to repeat."""
    config = session.caller.config_path
    if not os.path.exists(config):
        paths.write_atomically(config, edit.template())
    with session.brain(create=True, embeddings=not no_embeddings) as brain:
        if no_embeddings and brain.store.vectors.enabled:
            raise BadInput(f"{brain.path} exists and has embeddings. Name a new file with --db.")
        brain.embeddings.embed(["."])
    steps = '  cashew ingest ~/notes\n  cashew remember "Standup is at 09:45"\n  cashew setup'
    show(
        as_json,
        {"path": str(brain.path), "config": config},
        f"Brain:    {brain.path}\nSettings: {config}\n\nNext, any of:\n{steps}",
    )


@options.group(example="cashew config set provider ollama\ncashew config set model llama3.2")
def config() -> None:
    """Read and change settings.

    Keys are dotted. The short forms are provider, model, apiKey, baseURL and embeddingBackend.
    """


def _key(session: Session, name: str) -> str:
    provider = load_settings(session.caller).llm.provider if name in edit.PER_PROVIDER else ""
    return edit.full_key(name, "anthropic" if provider == "auto" else provider)


def _text(value: Any) -> str:
    return value if isinstance(value, str) else ",".join(value) if isinstance(value, tuple) else dumps(value)


@config.command("set")
@click.argument("key")
@click.argument("value")
@options.as_json
def set_key(session: Session, key: str, value: str, as_json: bool) -> None:
    """Change a setting. A VALUE of - is read from standard input, which keeps a key out of the shell's history."""
    key = _key(session, key)
    if key == "database.workspace" and value:
        load_settings(replace(session.caller, db=None, workspace=value))
    stored = edit.masked(
        key, edit.set_value(session.caller, key, read_text("-").strip() if value == "-" else value)
    )
    show(as_json, {"key": key, "value": stored}, f"{key} = {_text(stored)}")
    if winner := next((name for name in KEYS[key].metadata.get("env", ()) if os.environ.get(name)), None):
        say(f"{winner} is set, and wins over the file.")
    if key in ("embedding.backend", "embedding.model"):
        say("Convert a brain that already has vectors with `cashew migrate-embeddings`.")


@config.command("get")
@click.argument("key")
@options.as_json
def get_key(session: Session, key: str, as_json: bool) -> None:
    """Print a setting. Keys are masked."""
    key = _key(session, key)
    value = edit.masked(key, attrgetter(key)(load_settings(session.caller)))
    show(as_json, {"key": key, "value": value}, _text(value))


@config.command("list")
@options.as_json
def list_keys(session: Session, as_json: bool) -> None:
    """Print every setting, and where its value came from."""
    values = {key: (entry.default, "default") for key, entry in KEYS.items()} | chosen_values(session.caller)
    rows = {key: {"value": edit.masked(key, value), "from": origin} for key, (value, origin) in values.items()}
    show(
        as_json, rows, "\n".join(f"{key:30}{_text(row['value']):28}  ({row['from']})" for key, row in rows.items())
    )


@options.group(example="cashew workspace create work\ncashew workspace use work")
def workspace() -> None:
    """Keep separate brains, one for each workspace."""


def _existing(name: str) -> str:
    if name != paths.DEFAULT_WORKSPACE and not os.path.exists(paths.workspace_db(name, os.environ)):
        raise NotFound(f"There is no workspace {name!r}. `cashew workspace list` shows them.")
    return name


def _in_use(session: Session) -> str:
    return edit.written(session.caller, "database.workspace") or paths.DEFAULT_WORKSPACE


@workspace.command("create")
@click.argument("name")
@options.as_json
def create_workspace(session: Session, name: str, as_json: bool) -> None:
    """Make a workspace with an empty brain."""
    session.db = paths.workspace_db(name, os.environ)
    if os.path.exists(session.db) or name == paths.DEFAULT_WORKSPACE:
        raise BadInput(f"The workspace {name!r} exists. Switch to it with `cashew workspace use {name}`.")
    with session.brain(create=True):
        show(
            as_json,
            {"name": name, "path": session.db},
            f"Created {name}. Switch to it with `cashew workspace use {name}`.",
        )


@workspace.command("list")
@options.as_json
def list_workspaces(session: Session, as_json: bool) -> None:
    """List them; * marks the one in use."""
    folder = paths.home(os.environ, "workspaces")
    active = session.caller.workspace or os.environ.get("CASHEW_WORKSPACE") or _in_use(session)
    names = [
        name
        for name in sorted(os.listdir(folder) if os.path.isdir(folder) else ())
        if os.path.exists(f"{folder}/{name}/graph.db")
    ]
    rows = [{"name": name, "active": name == active} for name in (paths.DEFAULT_WORKSPACE, *names)]
    show(as_json, {"workspaces": rows}, "\n".join(f"{'*' if row['active'] else ' '} {row['name']}" for row in rows))


@workspace.command("use")
@click.argument("name")
@options.as_json
def use_workspace(session: Session, name: str, as_json: bool) -> None:
    """Switch every command, the daemon and the hook to a workspace, or back to `default`."""
    edit.set_value(session.caller, "database.workspace", "" if _existing(name) == paths.DEFAULT_WORKSPACE else name)
    show(as_json, {"active": name}, f"Now using {name}.")
    if winner := next((v for v in ("CASHEW_DB", "CASHEW_DB_PATH", "CASHEW_WORKSPACE") if os.environ.get(v)), None):
        say(f"{winner} is set, and wins over this.")


@workspace.command("remove")
@click.argument("name")
@options.yes
@options.as_json
def remove_workspace(session: Session, name: str, yes: bool, as_json: bool) -> None:
    """Delete a workspace with its memories and backups."""
    if _existing(name) == paths.DEFAULT_WORKSPACE:
        raise BadInput("The default workspace cannot be removed.")
    insist(f"Delete the workspace {name} with all its memories and backups?", yes)
    if _in_use(session) == name:
        edit.set_value(session.caller, "database.workspace", "")
    shutil.rmtree(os.path.dirname(paths.workspace_db(name, os.environ)))
    show(as_json, {"removed": name}, f"Removed {name}.")


@command()
@click.option("--fix", is_flag=True, help="Apply the fixes that are safe.")
@options.as_json
def doctor(session: Session, fix: bool, as_json: bool) -> int:
    """Check the brain, the model and all that is installed."""
    from cashew.doctor import examine

    findings = list(examine(session.caller, fix=fix))
    lines = []
    for finding in findings:
        lines.append(f"{finding.status:9}{finding.check:13}{finding.detail}")
        if finding.fix and finding.status != "ok":
            lines.append(f"{'':22}{finding.fix}")
    healthy = all(finding.status != "problem" for finding in findings)
    show(as_json, {"ok": healthy, "checks": findings}, "\n".join(lines))
    return int(not healthy)
