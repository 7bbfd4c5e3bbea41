"""One run of the command: its flags, its brain, and its output.

Commands that the daemon answers pass through here, so everything heavy is imported where it is used.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, Any

import click

from cashew import paths
from cashew.cli.shortcut import DAEMON_SECONDS
from cashew.daemon import client
from cashew.errors import BadInput, BadSource, CashewError
from cashew.text.display import dumps, printable

if TYPE_CHECKING:
    from pathlib import Path

    from rich.progress import Progress

    from cashew.brain import Brain
    from cashew.config import Caller
    from cashew.records import View


_LONG_LIVED = ("chat", "dashboard", "mcp")  # these wait for requests, and the user starts a chat to reach an LLM


def _note_yes(context: click.Context, _: click.Parameter, value: bool) -> bool:
    context.obj.yes |= value
    return value


yes_to_llm = click.option(
    "--yes", "-y", is_flag=True, expose_value=False, callback=_note_yes, help="Do not ask before using an LLM."
)


def say(text: str) -> None:
    """Progress and warnings go to stderr."""
    click.echo(printable(text), err=True)


def show(as_json: bool, data: Any, text: str) -> None:
    if as_json:
        from cashew.records import to_json

        click.echo(dumps(to_json(data), 2))
    elif text:
        click.echo(printable(text))


def warn_if_sent(ids: list[str]) -> None:
    """For memories that are hidden now, but that a sync had sent."""
    if ids:
        named = ", ".join(ids[:5]) + (f" and {len(ids) - 5:,} more" if len(ids) > 5 else "")
        say(
            f"The text of {named} was synced earlier, and git's history keeps it. `cashew sync rewrite` removes it."
        )


def read_text(name: str) -> str:
    """A file, or `-` for standard input, in any common encoding."""
    from cashew.text.decode import decode

    limit = 100_000_000
    try:
        with click.open_file(name, "rb") as file:
            if len(data := file.read(limit + 1)) > limit:
                raise BadSource("it is larger than 100 MB")
        return decode(data)
    except (OSError, BadSource) as error:
        raise BadSource(
            f"Cannot read {name}: {getattr(error, 'strerror', None) or error}. "
            "Name a text file, or - for standard input."
        ) from error


def read_json(name: str) -> Any:
    from cashew.llm.base import parse_json

    try:
        return parse_json(read_text(name))
    except ValueError as error:
        raise BadInput(f"{name} is not valid JSON ({error}). Nothing was stored; correct it and repeat.") from error


def step_back() -> None:
    """Long work leaves the processor to the hook whenever that needs it."""
    os.nice(10)


def confirmed(question: str, yes: bool) -> bool:
    """Without a terminal or an answer on stdin, the answer is no."""
    if yes:
        return True
    try:
        return click.confirm(question, err=True)
    except click.Abort:
        if sys.stdin.isatty():
            raise
        say("")
        return False


def insist(question: str, yes: bool) -> None:
    if not confirmed(question, yes):
        raise CashewError("Nothing was changed. Answer y, or pass --yes.")


class Session:
    def __init__(self) -> None:
        self.db: str | None = None
        self.config: str | None = None
        self.workspace: str | None = None
        self.debug = False
        self.yes = False
        self.for_model = False
        self._bar: Progress | None = None
        self._thousands = 0

    @property
    def flags(self) -> dict[str, Any]:
        if self.for_model and (self.db or self.config or self.workspace):
            raise click.UsageError("--for-model takes no --db, --config or --workspace.")
        return {"db": self.db, "config": self.config, "workspace": self.workspace, "local_db": True}

    @property
    def caller(self) -> Caller:
        from cashew.config import Caller

        self._log_to_stderr()
        return Caller(**self.flags)

    @property
    def socket(self) -> str | None:
        """Where the daemon is, if there is one and it may be used."""
        path = paths.socket_path(os.environ)
        return path if os.environ.get("CASHEW_NO_DAEMON") != "1" and os.path.exists(path) else None

    @property
    def brain_path(self) -> Path:
        from cashew.brain import locate
        from cashew.config import load_settings

        return locate(self.caller, load_settings(self.caller))

    def _log_to_stderr(self) -> None:
        import logging

        class Handler(logging.Handler):
            def emit(self, record: logging.LogRecord) -> None:
                say(self.format(record))

        log = logging.getLogger("cashew")
        if not log.handlers:
            log.addHandler(Handler())
            log.setLevel(logging.DEBUG if self.debug else logging.WARNING)
            log.propagate = False

    @contextmanager
    def brain(self, *, create: bool = False, rehearse: bool = False, **options: Any) -> Iterator[Brain]:
        """The default brain appears on first use; one that somebody named only if `create`.

        With `rehearse`, a scratch brain stands in for one that does not exist yet.
        """
        from cashew.brain import Brain, locate
        from cashew.cli.consent import AskingBrain
        from cashew.config import load_settings
        from cashew.daemon.embedder import DaemonEmbedder

        caller = self.caller
        settings = load_settings(caller)
        if socket := self.socket:
            options.setdefault("embedder", lambda own: DaemonEmbedder(own, socket, self.flags))
        create, path = create or not settings.database.path, locate(caller, settings)
        with ExitStack() as stack:
            stack.callback(self.end_progress)
            if rehearse and not path.exists():
                from pathlib import Path
                from tempfile import TemporaryDirectory

                path = Path(stack.enter_context(TemporaryDirectory()), path.name)
            context = click.get_current_context()
            long_lived = context.command.name in _LONG_LIVED
            brain = (Brain if long_lived or context.params.get("dry_run") else AskingBrain).open(
                path, caller=caller, settings=settings, create=create, progress=self.progress, **options
            )
            self.end_progress()
            if isinstance(brain, AskingBrain):
                brain.asker = self
            if long_lived:
                brain.store.db.let_go_between_uses(brain.store.check_format)
            yield stack.enter_context(brain)

    def ask(self, op: str, **arguments: Any) -> Any:
        """Have the daemon answer, or else answer here."""
        request = client.request(op, self.flags, for_model=self.for_model, **arguments)
        try:
            reply = (
                client.send(socket, request, DAEMON_SECONDS) if (socket := self.socket) and not self.debug else None
            )
        except OSError:
            reply = None
        if reply and reply["ok"]:
            for warning in reply["warnings"]:
                say(warning)
            return reply["result"]
        from cashew.daemon.operations import run_here

        self._log_to_stderr()
        try:
            return run_here(request, progress=self.progress)
        finally:
            self.end_progress()

    def wake_daemon(self, *, start: bool = False) -> None:
        """Have the daemon look at this brain for work that was left to it."""
        request = client.request("wake", self.flags)
        with suppress(OSError):
            if start and os.environ.get("CASHEW_NO_DAEMON") != "1":
                client.send_or_start(request, DAEMON_SECONDS)
            elif socket := self.socket:
                client.send(socket, request, DAEMON_SECONDS)

    def project(self, brain: Brain, name: str | None) -> str | None:
        project = brain.project_named(name, os.getcwd())
        if project and "/" in project and not os.path.isdir(project):
            known = {known.id for known in brain.projects.all()}
            if "://" not in project and "@" not in project and project not in known:
                say(f"There is no folder {project!r}, so it is only a name. No hook will see its memories.")
        return project

    def view(self, brain: Brain, *, project: str | None = None, **filters: Any) -> View:
        from cashew import privacy
        from cashew.views.filters import make_view

        project = self.project(brain, project)
        if not self.for_model:
            return make_view(project=project, **filters)
        view = make_view(project=brain.projects.for_model(project, os.getcwd()), **filters)
        return privacy.for_model(brain.scoped(view), brain.settings)

    def progress(self, task: str, done: int, total: int | None) -> None:
        """A bar on a terminal. Elsewhere, a line now and then."""
        if not sys.stderr.isatty():
            if done >= 1000 and done // 1000 != self._thousands:
                self._thousands = done // 1000
                say(f"{task}: {done:,}" + (f" of {total:,}" if total else ""))
            return
        if self._bar is None:
            from rich import progress
            from rich.console import Console

            columns = (
                progress.TextColumn("{task.description}"),
                progress.BarColumn(),
                progress.MofNCompleteColumn(),
                progress.TimeElapsedColumn(),
            )
            self._bar = progress.Progress(
                *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
            )
            self._bar.add_task(task, total=total)
            self._bar.start()
        self._bar.update(self._bar.task_ids[0], description=task, completed=done, total=total)

    def end_progress(self) -> None:
        if self._bar:
            self._bar.stop()
            self._bar = None
