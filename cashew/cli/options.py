"""What commands share: their global options, and flags that mean the same everywhere."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])
C = TypeVar("C", bound="Command")


def _note(ctx: click.Context, parameter: click.Parameter, value: Any) -> None:
    if value == "":
        raise click.BadParameter("it is empty.")
    if value and ctx.obj:
        setattr(ctx.obj, "debug" if parameter.name == "verbose" else str(parameter.name), value)


def _global_options(*, hidden: bool) -> list[click.Parameter]:
    shared: dict[str, Any] = {"expose_value": False, "callback": _note}
    return [
        click.Option(["--db"], metavar="FILE", help="The brain to use.", hidden=hidden, **shared),
        click.Option(["--workspace"], metavar="NAME", help="The workspace to use.", hidden=hidden, **shared),
        click.Option(["--config"], metavar="FILE", help="The config file to use.", hidden=hidden, **shared),
        click.Option(
            ["--debug", "--verbose", "-v"], is_flag=True, help="Show tracebacks.", hidden=hidden, **shared
        ),
    ]


class Command(click.Command):
    """Takes the global options, and gives its function the Session first."""

    top = False

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        if self.callback and not isinstance(self, click.Group):
            self.callback = click.pass_obj(self.callback)
        self.params += _global_options(hidden=self.name != "cli")

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Let text be text: "-5 degrees" is no option, and `--hints` may stand alone."""
        if isinstance(self, click.Group) or "--" in args:
            return super().parse_args(ctx, args)
        options = {name: p for p in self.get_params(ctx) if isinstance(p, click.Option) for name in p.opts}
        flags, texts, rest = [], [], list(args)
        while rest:
            word = rest.pop(0)
            if word == "--hints" and (not rest or rest[0] in options):
                flags.append("--hints=")
            elif word in options and not options[word].is_flag and rest:
                flags += [word, rest.pop(0)]
            elif word.startswith("-") and len(word) > 1 and " " not in word.partition("=")[0]:
                flags.append(word)
            else:
                texts.append(word)
        return super().parse_args(ctx, [*flags, *(["--", *texts] if texts else [])])


class Group(Command, click.Group):
    command_class = Command


def _top(cls: type[C], name: str | None, example: str, **options: Any) -> Callable[[Callable[..., Any]], C]:
    def decorate(function: Callable[..., Any]) -> C:
        epilog = "\b\nExample:\n  " + example.replace("\n", "\n  ") if example else None
        made = click.command(name, cls=cls, epilog=epilog, **options)(function)
        made.top = True
        return made

    return decorate


def command(
    name: str | None = None, *, example: str = "", **options: Any
) -> Callable[[Callable[..., Any]], Command]:
    return _top(Command, name, example, **options)


def group(*, example: str = "", **options: Any) -> Callable[[Callable[..., Any]], Group]:
    return _top(Group, None, example, **options)


def default_to(context: click.Context, default: click.Command, values: dict[str, Any]) -> None:
    """For a group that has the options of one of its commands, and runs that one if none is named."""
    if context.invoked_subcommand is None:
        context.invoke(default, **values)
    else:
        context.default_map = {context.invoked_subcommand: {name: value for name, value in values.items() if value}}


def stack(*decorators: Callable[[F], F]) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def _split(ctx: click.Context, parameter: click.Parameter, values: tuple[str, ...]) -> list[str]:
    return [tag.strip() for value in values for tag in value.split(",") if tag.strip()]


def tag_list(name: str, help: str) -> Callable[[F], F]:
    return click.option(name, multiple=True, metavar="A,B", callback=_split, help=help)


for_model = click.option(
    "--for-model",
    is_flag=True,
    expose_value=False,
    callback=_note,
    help="A model runs this: show nothing private or of other projects, and take no other brain or settings.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON instead of text.")
dry_run = click.option("--dry-run", is_flag=True, help="Show what would happen, and change nothing.")
yes = click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
no_llm = click.option("--no-llm", is_flag=True, help="Do not call an LLM, even if one is configured.")
limit = click.option(
    "--limit", type=click.IntRange(1, 10**9), default=20, show_default=True, help="The most to show."
)
add_tags = tag_list("--tags", "Tag what is stored.")
exclude_tags = tag_list("--exclude-tags", "Leave out memories with any of these tags.")
domain = click.option("--domain", help="Only this domain.")
filters = stack(
    tag_list("--tags", "Only memories with any of these tags."),
    exclude_tags,
    domain,
    click.option("--project", metavar="FOLDER|NAME", help="Only this project's memories, and those without one."),
    click.option("--agent", metavar="NAME", help="Only this agent's memories."),
    click.option(
        "--layer", multiple=True, type=click.Choice(["rule", "lesson", "fact", "episode"]), help="Only this layer."
    ),
)
searching = stack(
    filters,
    click.option("--history", is_flag=True, help="Include what has been superseded."),
    click.option("--as-of", metavar="DATE", help="Answer as things stood then."),
    click.option("--top-k", type=click.IntRange(1, 10**6), help="The most hits to return."),
    click.option(
        "--min-relevance", type=click.FloatRange(0, 1), help="Drop hits below this, in place of recall.floor."
    ),
)
into_project = click.option(
    "--project", metavar="FOLDER|NAME", help="The project that it holds for; without one, everywhere."
)
describing = stack(
    add_tags,
    click.option("--domain", help="The domain of what is stored."),
    into_project,
    click.option(
        "--referent-time", "--time", "time", metavar="DATE", help="When it was said; that decides what is current."
    ),
)
