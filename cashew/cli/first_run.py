"""`cashew setup`, the whole first run."""

from __future__ import annotations

import os
import shutil
import sys
from typing import TYPE_CHECKING, Any

import click

from cashew import clients, paths
from cashew.cli import options
from cashew.cli.install import described, hook_flags
from cashew.cli.options import command
from cashew.cli.session import Session, insist, say, show
from cashew.clients import installer
from cashew.errors import BadSource, CashewError
from cashew.text.display import plural

if TYPE_CHECKING:
    from cashew.brain import Brain
    from cashew.clients.protocol import Client

QUESTION = "Where did I leave off?"


def _is_present(client: Client) -> bool:
    return os.path.isdir(client.home(os.environ)) or bool(shutil.which(client.RESUME[0]))


def _plan(session: Session, agents: list[Client], problems: list[str]) -> list[dict[str, Any]]:
    """An agent whose settings cannot be parsed is left out, and named among the problems."""
    plan = []
    for client in agents:
        try:
            edit = installer.install(client, "user", session.caller, hook_flags(session, client.NAME), dry_run=True)
        except CashewError as error:
            problems.append(f"{client.TITLE}: {error}")
            continue
        history = client.history(os.environ)
        plan.append({"agent": client.NAME, "edit": edit, "history": history if os.path.exists(history) else None})
    return plan


def _as_text(plan: list[dict[str, Any]]) -> str:
    lines = []
    for step in plan:
        lines.append(clients.load(step["agent"]).TITLE)
        lines += [f"  {line}" for line in described(step["edit"])]
        if step["history"]:
            lines.append(f"  import its past sessions from {step['history']}")
    return "\n".join(lines) or "No agent was found. `cashew install --help` lists those that Cashew works with."


def _import(session: Session, brain: Brain, step: dict[str, Any], problems: list[str]) -> None:
    client = clients.load(step["agent"])
    try:
        learned = brain.ingest(step["history"], client.KIND, llm=False, defer=True, progress=session.progress)
    except BadSource:  # it has no sessions yet
        return
    finally:
        session.end_progress()
    step["imported"] = len(learned.added)
    problems += [f"Skipped {skipped.source}: {skipped.reason}." for skipped in learned.skipped]
    say(f"{client.TITLE}: {plural(len(learned.added), 'new memory')} from {plural(learned.documents, 'file')}.")


def _first_answer(brain: Brain) -> str:
    """From this folder's project if it has a past, and else from the one that was last worked on."""
    from cashew.records import View

    for view in (View(project=os.getcwd()), View()):
        for card in brain.sessions(view, limit=3):
            if text := brain.leads(QUESTION, View(project=card.project or ""))[1]:
                lines = [line for line in text.split("\n") if line.startswith(("- ", "  "))]
                return "\n".join(
                    [f'Asked "{QUESTION}" in {card.project or "no project"}, an agent now gets:', *lines]
                )
    return ""


def _offer(session: Session, brain: Brain, problems: list[str]) -> None:
    from cashew.config.edit import set_value
    from cashew.system import schedule

    def wanted(question: str) -> bool:
        try:
            return click.confirm(question, err=True)
        except click.Abort:
            if sys.stdin.isatty():
                raise
            return False

    if wanted("Run sleep and backups from cron? Without that, the daemon runs them when it is idle."):
        try:
            os.close(paths.open_log(os.environ, "schedule.log"))
            schedule.replace_block(brain.path, schedule.block(brain.path, session.caller, brain.settings))
        except CashewError as error:
            problems.append(str(error))
    model = found.name if (found := brain.session_model()) else None
    if model and not brain.settings.capture.llm:
        limit = f"{brain.settings.capture.daily_tokens:,}"
        if wanted(f"Send each finished session to {model}, to write better facts (at most {limit} tokens a day)?"):
            set_value(session.caller, "capture.llm", "true")


@command(example="cashew setup\ncashew setup --dry-run")
@click.option("--yes", "-y", is_flag=True, help="Do not ask. This takes neither the schedule nor the LLM call.")
@options.dry_run
@options.as_json
def setup(session: Session, yes: bool, dry_run: bool, as_json: bool) -> None:
    """Connect every agent on this machine, and import their past sessions.

    Safe to repeat. `cashew uninstall all` reverses it.
    """
    import gc

    from cashew.brain import Brain

    problems: list[str] = []
    plan = _plan(session, list(filter(_is_present, map(clients.load, clients.NAMES))), problems)
    if dry_run:
        show(as_json, {"agents": plan, "problems": problems}, "\n".join([_as_text(plan), *problems]))
        return
    say(_as_text(plan))
    insist("Go on?", yes)
    gc.set_threshold(100_000)  # as for `ingest`
    with Brain.open(caller=session.caller, progress=session.progress) as brain:
        brain.embeddings.embed(["."])  # a hook has no time to download the model
        for step in plan:
            client = clients.load(step["agent"])
            step["edit"] = installer.install(
                client, "user", session.caller, hook_flags(session, client.NAME), dry_run=False
            )
            if step["history"]:
                _import(session, brain, step, problems)
        session.wake_daemon(start=bool(plan))
        if not yes:
            _offer(session, brain, problems)
        answer = _first_answer(brain)
    steps = [f"Left for you: {text}" for step in plan for text in step["edit"].steps]
    done = f"Cashew is connected to {plural(len(plan), 'agent')}. Its memory is in {brain.path}."
    show(
        as_json,
        {"agents": plan, "answer": answer, "problems": problems},
        "\n".join([done, *steps, "", answer]).strip(),
    )
    if problems:
        raise CashewError("\n".join([*problems, "The rest is done. Mend that and repeat `cashew setup`."]))
