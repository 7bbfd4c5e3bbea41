"""The top of the command tree. A command's module is imported only when it is needed."""

from importlib import import_module

import click

from cashew import __version__
from cashew.cli.options import Group
from cashew.cli.session import Session, say
from cashew.errors import CashewError

FRONT = {
    "Every day": ("remember", "search", "why", "forget", "lessons", "sessions", "status", "dashboard"),
    "Set up": ("setup", "init", "ingest", "sync"),
    "For scripts and agents": ("context", "extract", "think", "sleep", "serve", "stats"),
}
SECTIONS = {
    "Every day": dict.fromkeys(["remember", "search", "why", "forget", "status"], "everyday"),
    "Bring in": {
        "setup": "first_run",
        "init": "setup",
        "extract": "learn",
        "ingest": "learn",
        "sources": "learn",
        "capture": "learn",
        "embed": "learn",
    },
    "Recall": {
        "context": "ask",
        "sessions": "sessions",
        "stats": "ask",
        "list-tags": "ask",
        "dashboard": "serve",
        "chat": "chat",
    },
    "Correct": {
        "memory": "memory",
        "rules": "rules",
        "lessons": "lessons",
        "undo": "memory",
        "pin": "memory",
        "unpin": "memory",
        "permanent": "memory",
        "audit": "sleep",
    },
    "Consolidate": {"sleep": "sleep", "think": "sleep", "prune": "sleep", "schedule": "install"},
    "Connect": {"install": "install", "uninstall": "install", "serve": "serve", "mcp": "serve", "agent": "chat"},
    "Share": {"sync": "sync", "team": "team"},
    "Keep safe": dict.fromkeys(["backup", "restore", "export", "import", "migrate-embeddings"], "files"),
    "Set up": {
        "config": "setup",
        "project": "project",
        "workspace": "setup",
        "doctor": "setup",
        "metrics": "ask",
        "completion": "everyday",
    },
}
# cashew-brain's names for things that have a better one here.
_MODULES = {"migrate-files": "learn", "complete-sleep": "sleep"} | {
    name: module for section in SECTIONS.values() for name, module in section.items()
}


class Root(Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        found = vars(import_module(f"cashew.cli.{_MODULES[cmd_name]}")).values()
        return next(
            c for c in found if isinstance(c, click.Command) and c.name == cmd_name and getattr(c, "top", False)
        )

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in (SECTIONS if ctx.meta.get("all") else FRONT).items():
            commands = [(name, self.get_command(ctx, name)) for name in names]
            with formatter.section(title):
                formatter.write_dl(
                    [(name.ljust(18), command.get_short_help_str(58)) for name, command in commands if command]
                )


EXAMPLES = """\b
Examples:
  cashew setup
  cashew ingest ~/notes
  cashew remember "Standup is at 09:45"
  cashew search when is standup
"""


def _help_all(ctx: click.Context, _: click.Parameter, wanted: bool) -> None:
    if wanted:
        ctx.meta["all"] = True
        click.echo(ctx.get_help())
        ctx.exit()


@click.group(cls=Root, epilog=EXAMPLES, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="%(prog)s %(version)s")
@click.option(
    "--help-all", is_flag=True, is_eager=True, expose_value=False, callback=_help_all, help="List every command."
)
def cli() -> None:
    """Persistent memory for AI agents, in one SQLite file.

    --db, --workspace, --config and --debug work before or after any command.
    """


def run() -> int:
    """Only here do errors become text and an exit code."""
    session = Session()
    try:
        code = cli.main(prog_name="cashew", obj=session, standalone_mode=False) or 0
    except click.ClickException as error:
        error.show()
        code = error.exit_code
    except click.Abort:
        say("Interrupted. What was saved stays; repeat the command to go on.")
        code = 130
    except (CashewError, OSError) as error:
        if session.debug:
            raise
        session.end_progress()
        cause = (
            f"{error.filename or 'A file'}: {error.strerror}. Check the path, its permissions and the free space."
            if isinstance(error, OSError) and error.strerror
            else error
        )
        say(f"Error: {cause}")
        code = 1
    return int(code)
