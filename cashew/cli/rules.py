"""Commands on standing instructions."""

import click

from cashew.cli import options
from cashew.cli.session import Session, show
from cashew.text.display import clip, one_line

EVIDENCE = 3
_filters = options.stack(
    click.option("--project", metavar="FOLDER|NAME", help="Only this project's, and those for everywhere."),
    options.exclude_tags,
    options.as_json,
)


@options.group(example="cashew rules --project .\ncashew rules accept 3f9a", invoke_without_command=True)
@_filters
@click.pass_context
def rules(context: click.Context, /, **filters: object) -> None:
    """List the rules that open every session, or accept a proposed one."""
    options.default_to(context, list_rules, filters)


@rules.command("list")
@options.for_model
@_filters
def list_rules(session: Session, project: str | None, exclude_tags: list[str], as_json: bool) -> None:
    """Show the rules and pinned memories, then the proposed rules with their evidence."""
    from cashew.records import to_json
    from cashew.views.present import listing

    with session.brain() as brain:
        view = session.view(brain, project=project, exclude_tags=exclude_tags)
        standing, proposed = brain.rules(view)
        evidence = [
            [n.memory for n in brain.show(memory.id, view).neighbours if n.kind == "derived" and not n.outgoing]
            for memory in proposed
        ]
    lines = [listing(standing) or "There are no rules. State one with `cashew memory add --rule`."]
    if proposed:
        lines.append(
            "\nProposed. Take one with `cashew rules accept ID`, or drop it with `cashew memory forget ID`:"
        )
    for memory, episodes in zip(proposed, evidence, strict=True):
        lines.append(listing([memory]))
        lines += [f"      {e.time:%Y-%m-%d}: {clip(one_line(e.content), 30)}" for e in episodes[:EVIDENCE]]
    waiting = [to_json(m) | {"evidence": to_json(own)} for m, own in zip(proposed, evidence, strict=True)]
    show(as_json, {"rules": standing, "proposed": waiting}, "\n".join(lines))


@rules.command()
@click.argument("ids", nargs=-1, required=True, metavar="ID...")
@options.as_json
def accept(session: Session, ids: tuple[str, ...], as_json: bool) -> None:
    """Make proposed rules, or other statements, into rules."""
    with session.brain() as brain, brain.store.writing():
        accepted = [brain.accept(id_) for id_ in ids]
    show(as_json, {"rules": accepted}, "\n".join(f"Now a rule: {one_line(rule.content)}" for rule in accepted))
