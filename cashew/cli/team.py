"""Commands that share a project's memory with its team."""

import os

from cashew.cli import options
from cashew.cli.session import Session, insist, say, show
from cashew.text.display import plural


@options.group(example="cashew team publish\ncashew team follow")
def team() -> None:
    """Share a project's rules and facts through its repository."""


@team.command()
@options.exclude_tags
@options.dry_run
@options.yes
@options.as_json
def publish(session: Session, exclude_tags: list[str], dry_run: bool, yes: bool, as_json: bool) -> None:
    """Write this project's rules and facts to .cashew/team.md, for you to commit.

    Nothing global or private goes in. What teammates wrote stays, unless you have corrected or forgotten it.
    """
    from cashew.records import to_json
    from cashew.team import team_publish

    with session.brain(rehearse=dry_run) as brain:
        plan = team_publish.plan(brain.writer(), os.getcwd(), exclude_tags)
        changes = "\n".join(
            f"{sign} {entry.layer}: {entry.heading and f'{entry.heading}: '}{entry.text}".replace("\n", "\n    ")
            for sign, entries in (("-", plan.removed), ("+", plan.added))
            for entry in entries
        )
        if not as_json:
            show(False, None, changes)
        elif changes and not (yes or dry_run):
            say(changes)
        if plan.rewritten:
            say(f"Paths were shortened to . or ~ in {plural(len(plan.rewritten), 'entry')}.")
        if plan.left_out:
            say(f"Left out for naming a home folder: {', '.join(plan.left_out)}. `cashew memory edit` rewords one.")
        for id_, why in plan.outdated.items():
            say(f"Left out {id_}, since {why}. `cashew memory edit` corrects it.")
        counts = f"{len(plan.added):,} new, {len(plan.removed):,} removed, {len(plan.kept):,} kept"
        if written := bool(changes) and not dry_run:
            insist(f"Write this to {plan.file}?", yes)
            team_publish.write(brain.store, plan)
            outcome = f"Wrote {plan.file}: {counts}. Commit it; teammates then run `cashew team follow`."
        elif changes:
            outcome = f"Would write {plan.file}: {counts}."
        elif plan.kept:
            outcome = f"{plan.file} is up to date."
        else:
            outcome = "This project has nothing to publish. Add to it with `cashew memory add --project .`"
    show(as_json, to_json(plan) | {"kept": len(plan.kept), "written": written}, outcome)


@team.command()
@options.as_json
def follow(session: Session, as_json: bool) -> None:
    """Take in this checkout's .cashew/team.md, and each later change to it.

    Whoever can change that file can then put words before your agents in this project.
    """
    with session.brain(create=True) as brain:
        learned = brain.follow_team(os.getcwd())
    added = len(learned.added) + len(learned.reinforced)
    show(
        as_json,
        {"added": added, "retired": learned.retired},
        f"Following this checkout's .cashew/team.md: {added:,} added, {learned.retired:,} retired. "
        "Each pull updates your brain.",
    )


@team.command()
@options.as_json
def unfollow(session: Session, as_json: bool) -> None:
    """Stop following this checkout's file, and retire what came from it."""
    from cashew.team import team_follow

    with session.brain() as brain:
        retired = team_follow.stop(brain.writer(), os.getcwd())
    show(as_json, {"retired": retired}, f"No longer following. Retired {plural(retired, 'memory')}.")
