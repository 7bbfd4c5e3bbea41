"""Commands that only read."""

from typing import Any

import click

from cashew.cli import options
from cashew.cli.options import command
from cashew.cli.session import Session, show
from cashew.text.display import dumps, one_line


@command(example='cashew context --hints "when is standup" --exclude-tags vault:private')
@click.option("--hints", multiple=True, metavar="TEXT", help="What to look for. Further words may follow.")
@click.argument("words", nargs=-1)
@options.searching
@options.for_model
@click.option(
    "--token-budget", type=click.IntRange(100), help="The size of the text, in place of recall.token_budget."
)
@click.option("--explain", is_flag=True, help="Show how each hit was reached and scored.")
@options.as_json
def context(
    session: Session, hints: tuple[str, ...], words: tuple[str, ...], as_json: bool, **arguments: Any
) -> None:
    """Show what is remembered about some hints."""
    result = session.ask("context", hints=" ".join([*hints, *words]).strip(), as_text=not as_json, **arguments)
    click.echo(dumps({"results": result["results"]}, 2) if as_json else result["text"])


def _counts(title: str, counts: dict[str, int]) -> list[str]:
    return [f"{title}:", *(f"  {one_line(name)}: {count}" for name, count in counts.items())] if counts else []


@command()
@options.filters
@options.as_json
def stats(session: Session, as_json: bool, **filters: Any) -> None:
    """Count memories, edges and topics."""
    with session.brain() as brain:
        found = brain.stats(session.view(brain, **filters))
    lines = [
        f"Brain: {found['path']} ({found['bytes'] / 1e6:.1f} MB, model {found['model'] or 'none'})",
        f"Total nodes: {found['nodes']}",
        f"Total edges: {found['edges']}",
        f"Embedded nodes: {found['embedded']}",
        f"Recent nodes (7 days): {found['recent']}",
        f"Embedding coverage: {found['embedded'] / max(found['nodes'] - found['words_only'], 1):.1%}",
        f"Waiting for a vector: {found['unembedded']}",
        *_counts("Layers", found["layers"]),
        *_counts("Node types", found["types"]),
        *_counts("Domains", found["domains"]),
        *_counts("Not live", {state: count for state, count in found["states"].items() if state != "live"}),
    ]
    if found["llm_tokens_today"]:
        lines.append(f"LLM tokens for sessions today: {found['llm_tokens_today']:,}")
    if found["topics"]:
        lines.append("Topics:")
    for topic in found["topics"]:
        lines += [
            f"  {topic['label']}: {topic['size']}",
            *(f"    {part['label']}: {part['size']}" for part in topic["subtopics"][:3]),
        ]
    show(as_json, found, "\n".join(lines))


@command("list-tags")
@options.filters
@options.as_json
def list_tags(session: Session, as_json: bool, **filters: Any) -> None:
    """List the tags, most frequent first."""
    with session.brain() as brain:
        tags = brain.store.census.tags(brain.scoped(session.view(brain, **filters)))
    show(as_json, {"tags": tags}, "\n".join(_counts("Tags", tags)) or "No memory has a tag.")


@command(example="CASHEW_METRICS=1 cashew context --hints test\ncashew metrics")
@click.option(
    "--hours", type=click.FloatRange(0, 10**6), default=24, show_default=True, help="How far back to look."
)
@click.option("--reset", is_flag=True, help="Delete the records.")
@click.option("--json", "--export", "as_json", is_flag=True, help="Print JSON instead of text.")
def metrics(session: Session, hours: float, reset: bool, as_json: bool) -> None:
    """Show how long recall has been taking."""
    from cashew.views import details

    with session.brain() as brain:
        if reset:
            brain.store.activity.clear_timings()
        found = details.timings(brain.store, brain.clock(), hours=hours)
    lines = [
        f"{name}: {m['count']} calls, median {m['p50']} ms, 95% {m['p95']} ms, 99% {m['p99']} ms"
        for name, m in found.items()
    ]
    show(
        as_json,
        {"operations": found},
        "\n".join(lines) or "No timings. Record them with `cashew config set metrics.enabled true`.",
    )
