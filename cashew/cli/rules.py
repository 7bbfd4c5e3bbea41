"""Commands on standing instructions."""

import click

from cashew.cli import options
from cashew.cli.lessons import accept, trigger_line
from cashew.cli.session import Session, show
from cashew.text.display import plural

_filters = options.stack(
    click.option("--project", metavar="FOLDER|NAME", help="Only this project's, and those for everywhere."),
    options.exclude_tags,
    options.as_json,
)


@options.group(example="cashew rules --project .\ncashew rules accept 3f9a", invoke_without_command=True)
@_filters
@click.pass_context
def rules(context: click.Context, /, **filters: object) -> None:
    """List the rules that open every session, or make a lesson one."""
    options.default_to(context, list_rules, filters)


@rules.command("list")
@options.for_model
@_filters
def list_rules(session: Session, project: str | None, exclude_tags: list[str], as_json: bool) -> None:
    """Show the rules and pinned memories, with their triggers."""
    from cashew.views.lessons import with_records
    from cashew.views.present import listing

    with session.brain() as brain:
        view = brain.scoped(session.view(brain, project=project, exclude_tags=exclude_tags))
        standing, learned = (with_records(brain.store, found, view) for found in brain.rules(view))
    lines = []
    for rule in standing:
        lines += [listing([rule]), *(f"    {trigger_line(trigger)}" for trigger in rule.triggers)]
        if any(trigger.stop and not trigger.armed for trigger in rule.triggers):
            lines.append(f"    Arm it with `cashew memory edit {rule.id[:6]} --stop`.")
    lines = lines or ["There are no rules. State one with `cashew remember --rule`."]
    if learned:
        lines.append(f"\n`cashew lessons` shows {plural(len(learned), 'lesson')} that you could accept as rules.")
    show(as_json, {"rules": standing, "proposed": learned}, "\n".join(lines))


rules.add_command(accept)
