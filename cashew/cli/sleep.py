"""Commands that consolidate."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from cashew.cli import options
from cashew.cli.learn import tell_about_llm
from cashew.cli.options import command
from cashew.cli.session import Session, read_json, show, step_back
from cashew.errors import CashewError
from cashew.text.dates import day_of, local
from cashew.text.display import clip, dumps, one_line, plural

if TYPE_CHECKING:
    from cashew.records import Memory
    from cashew.sleep.cycle import Report


def by_phase(r: Report) -> str:
    aside = ", ".join(f"{count} {fault}" for fault, count in r.vectors_set_aside.items() if count)
    phases = {
        "pairs": f"{r.cross_link_candidates:,} found among {r.nodes_selected:,} memories, by {r.path}",
        "links": f"{r.cross_links_created:,} made",
        "duplicates": f"{r.dedup_nodes_merged:,} merged",
        "topics": f"{r.topics}",
        "fading": f"{r.nodes_archived:,} archived, {r.nodes_gc_decayed:,} decayed",
        "permanence": f"{r.nodes_made_long_term:,} now long-term, {r.nodes_made_permanent:,} permanent",
        "core": f"{r.core_promoted} promoted, {r.core_demoted} demoted",
        "dream": r.dream_id or ("failed" if r.dream_error else "none"),
        "vectors": f"{r.orphans_embedded:,} added",
    }
    if aside:
        phases["pairs"] += f" (set aside: {aside})"
    if r.cross_link_capped:
        phases["links"] += ", up to the cap"
    if r.nodes_erased:
        phases["fading"] += f", {r.nodes_erased:,} erased"
    if r.orphans_left:
        phases["vectors"] += f", {r.orphans_left:,} still missing"
    return "\n".join(f"  {name + ':':12}{text}" for name, text in phases.items())


@command(example="cashew sleep --dry-run\ncashew sleep\ncashew sleep --undo")
@click.option("--limit", type=click.IntRange(1), help="Memories to take, in place of sleep.limit.")
@click.option("--all", "everything", is_flag=True, help="Take every memory.")
@options.dry_run
@click.option("--undo", is_flag=True, help="Take back the last cycle.")
@options.no_llm
@click.option("--eps", type=float, hidden=True, expose_value=False)  # cashew-brain's, where it has no effect either
@options.as_json
def sleep(
    session: Session, limit: int | None, everything: bool, dry_run: bool, undo: bool, no_llm: bool, as_json: bool
) -> None:
    """Link, merge, fade and cluster memories."""
    if undo and (dry_run or limit or everything):
        raise click.UsageError("--undo goes alone.")
    step_back()
    with session.brain() as brain:
        if undo:
            cycle = brain.undo_sleep()
            show(as_json, {"undone": cycle}, f"Took back sleep cycle {cycle}.")
            return
        report = brain.sleep(
            llm=not no_llm,
            dry_run=dry_run,
            limit=2**62 if everything else limit,
            background_dream=True,
            progress=session.progress,
        )
        report.wait()
    title = (
        "A sleep cycle would do this:"
        if dry_run
        else f"Sleep cycle {report.cycle} took {report.elapsed_s:g} s; `cashew sleep --undo` takes it back."
    )
    show(as_json, report, f"{title}\n{by_phase(report)}")


@command("complete-sleep", hidden=True)
@click.option("--no-evolution", is_flag=True, hidden=True, expose_value=False)
def complete_sleep(session: Session) -> None:
    """Run `sleep --all --json`."""
    click.get_current_context().invoke(sleep, everything=True, as_json=True)


def _line(memory: Memory) -> str:
    return f"{memory.id}  {day_of(memory.time)}  {clip(one_line(memory.content), 40)}"


@command(example="cashew think --mode tension\ncashew think --prepare-only")
@click.option(
    "--mode",
    type=click.Choice(["general", "tension"]),
    default="general",
    help="Look for connections, or for contradictions.",
)
@options.domain
@options.exclude_tags
@options.no_llm
@click.option("--prepare-only", is_flag=True, help="Print material for the calling agent to think about.")
@click.option("--ingest", "answer", metavar="FILE|-", help="Store that agent's JSON answer.")
@options.as_json
def think(
    session: Session,
    mode: str,
    domain: str | None,
    exclude_tags: list[str],
    no_llm: bool,
    prepare_only: bool,
    answer: str | None,
    as_json: bool,
) -> None:
    """Find connections and conflicts among memories."""
    from cashew.learn.reflection import gather_for_model
    from cashew.llm import NO_LLM
    from cashew.records import to_json

    if answer and prepare_only:
        raise click.UsageError("Give --prepare-only first, and --ingest in a second call.")
    with session.brain() as brain:
        view = session.view(brain, domain=domain, exclude_tags=exclude_tags)
        if prepare_only:
            click.echo(dumps(gather_for_model(brain.writer(), view, mode).for_agent()))
            return
        thought = brain.take_insights(read_json(answer)) if answer else brain.think(mode, view, llm=not no_llm)
    lines = [f"Learned: {one_line(lesson.content)}" for lesson in thought.lessons]
    if thought.insights:
        lines += [
            "New thoughts, marked as generated:",
            *(f"  {memory.id}  {one_line(memory.content)}" for memory in thought.insights),
            "",
        ]
    for title, pairs in (
        ("Strongest bridges between sources:", thought.bridges),
        ("Open conflicts; `cashew memory settle WINNER LOSER` ends one:", thought.conflicts),
    ):
        lines += [title, *(f"  {_line(first)}\n  {_line(second)}\n" for first, second in pairs)] if pairs else []
    lines = lines or ["Nothing new: no insights, bridges or open conflicts."]
    if not thought.learned.llm:
        lines.append(f"An LLM would put connections into words and settle conflicts. {'' if no_llm else NO_LLM}")
    tell_about_llm(thought.learned)
    summary = {
        "success": True,
        "new_nodes": len(thought.insights),
        "new_edges": thought.edges,
        "node_ids": [m.id for m in thought.insights],
    }
    show(as_json or bool(answer), summary | to_json(thought), "\n".join(lines).strip())
    if thought.learned.llm_failures:
        raise CashewError("The LLM did not finish; see above. Repeat the command later.")


@command()
@click.option(
    "--min-age-days",
    type=click.FloatRange(0, 36_500),
    default=14,
    show_default=True,
    help="Spare anything younger.",
)
@click.option("--disable-cascading", is_flag=True, help="Spare generated thoughts whose sources have decayed.")
@options.dry_run
@options.as_json
def prune(session: Session, min_age_days: float, disable_cascading: bool, dry_run: bool, as_json: bool) -> None:
    """Decay old memories that are unused and unlinked.

    Decisions, commitments and pinned memories stay, and `memory restore` brings any other back.
    """
    from cashew.sleep import strength

    with session.brain() as brain:
        pruned = strength.prune(
            brain.store, brain.clock, min_age_days, cascade=not disable_cascading, dry_run=dry_run
        )
    title = f"{'Would decay' if dry_run else 'Decayed'} {plural(len(pruned), 'memory')}."
    show(
        as_json,
        {"pruned": [memory.id for memory in pruned], "dry_run": dry_run},
        "\n".join([title, *map(_line, pruned)]),
    )


@options.group()
def audit() -> None:
    """See what changed and why."""


@audit.command("show")
@options.limit
@click.option("--cycle", type=click.IntRange(1, 10**9), help="Only this sleep cycle's changes.")
@options.exclude_tags
@options.as_json
def show_audit(session: Session, limit: int, cycle: int | None, exclude_tags: list[str], as_json: bool) -> None:
    """List changes, newest first."""
    from cashew.records import EVERYTHING, to_json

    with session.brain() as brain:
        changes = brain.audit(EVERYTHING.without(exclude_tags), limit=limit, cycle=cycle)
    lines = []
    for change, memory in changes:
        line = f"{local(change.time):%Y-%m-%d %H:%M}  {memory.id}  {change.action}: {one_line(change.reason)}"
        lines.append(f"{line} (sleep {change.cycle})" if change.cycle else line)
        if memory.content:
            lines.append(f"    {clip(one_line(memory.content), 25)}")
    show(
        as_json,
        {"changes": [to_json(c) | {"content": m.content} for c, m in changes]},
        "\n".join(lines) or "There are no changes to show.",
    )


@audit.command("gc")
@click.option(
    "--retention-days", type=click.FloatRange(0, 36_500), default=7, show_default=True, help="Keep this much."
)
@options.as_json
def trim_audit(session: Session, retention_days: float, as_json: bool) -> None:
    """Delete old journal rows, except each memory's newest."""
    from datetime import timedelta

    with session.brain() as brain:
        brain.store.acts.trim(brain.clock() - timedelta(days=retention_days))
        deleted = brain.store.journal.trim(brain.clock() - timedelta(days=retention_days))
    show(as_json, {"deleted": deleted}, f"Deleted {plural(deleted, 'row')}.")
