"""Commands on projects."""

import os

import click

from cashew.cli import options
from cashew.cli.session import Session, show
from cashew.text.display import one_line, plural


@options.group(example="cashew project list\ncashew project merge ~/old/shop ~/code/shop")
def project() -> None:
    """List projects, or make two into one."""


@project.command("list")
@options.exclude_tags
@options.as_json
def list_projects(session: Session, exclude_tags: list[str], as_json: bool) -> None:
    """Show each project that has memories, with its folders."""
    with session.brain() as brain:
        projects = brain.projects.all(session.view(brain, exclude_tags=exclude_tags))
    lines = []
    for found in projects:
        lines.append(f"{one_line(found.name)}  {one_line(found.id)}  {plural(found.memories, 'memory')}")
        lines += [
            f"    {folder} (gone)" if folder in found.missing else f"    {folder}" for folder in found.folders
        ]
    show(as_json, {"projects": projects}, "\n".join(lines) or "No memory belongs to a project yet.")


@project.command()
@click.argument("old")
@click.argument("new")
@options.as_json
def merge(session: Session, old: str, new: str, as_json: bool) -> None:
    """Move all of the project OLD into NEW, for good. Give each by its folder, id or name."""
    with session.brain() as brain:
        source, target = (brain.project_named(name, os.getcwd()) or "" for name in (old, new))
        moved = brain.projects.merge(source, target)
    show(
        as_json, {"moved": moved}, f"Moved {plural(moved, 'memory')}. {old} and {new} are one project from now on."
    )
