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
from cashew.text.display import one_line, plural

if TYPE_CHECKING:
    from cashew.brain import Brain
    from cashew.clients.protocol import Client

TOKENS_A_SESSION = 2000  # see docs/benchmarks.md
REPEATS_SHOWN = 6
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
        history = list(filter(os.path.exists, client.history(os.environ)))
        plan.append(
            {"agent": client.NAME, "edit": edit, "history": history[0] if history else None, "places": history}
        )
    return plan


def _as_text(plan: list[dict[str, Any]]) -> str:
    lines = []
    for step in plan:
        lines.append(clients.load(step["agent"]).TITLE)
        lines += [f"  {line}" for line in described(step["edit"])]
        if step["history"]:
            lines.append(f"  import its past sessions from {' and '.join(step['places'])}")
    if lines:
        lines.append("Read the commit messages of the repositories that they worked in.")
    return "\n".join(lines) or "No agent was found. `cashew install --help` lists those that Cashew works with."


def _import(session: Session, brain: Brain, step: dict[str, Any], place: str, problems: list[str]) -> None:
    from cashew.capture import sessions

    client = clients.load(step["agent"])
    try:
        learned = brain.ingest(place, client.KIND, llm=False, defer=True, progress=session.progress, by_setup=True)
    except BadSource:  # it has no sessions yet
        return
    finally:
        session.end_progress()
    step["imported"] = step.get("imported", 0) + len(learned.added)
    for reason in sessions.WITHOUT_CONSENT:
        if count := learned.lines_left_out.get(reason):
            say(f"{client.TITLE}: left out {plural(count, 'message')} {reason}.")
    problems += [f"Skipped {skipped.source}: {skipped.reason}." for skipped in learned.skipped]
    say(f"{client.TITLE}: {plural(len(learned.added), 'new memory')} from {plural(learned.documents, 'file')}.")


def _import_commits(brain: Brain, problems: list[str]) -> None:
    """Of the projects that the sessions were in, and of the one that this is run in."""
    from cashew.capture import repositories
    from cashew.capture.consent import captures

    if captures(brain.settings, os.getcwd()):
        brain.projects.id_of(os.getcwd())
    count = 0
    for folder in repositories.due(brain.store, brain.settings):
        try:
            count += len(brain.ingest(folder, "git", llm=False, defer=True).added)
        except BadSource as error:
            problems.append(str(error))
    if count:
        say(f"Git: {plural(count, 'commit message')}.")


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


def _wanted(question: str) -> bool:
    try:
        return click.confirm(question, err=True)
    except click.Abort:
        if sys.stdin.isatty():
            raise
        return False


def _offer_schedule(session: Session, brain: Brain, problems: list[str]) -> None:
    from cashew.system import schedule

    if _wanted("Run sleep and backups from cron? Without that, the daemon runs them when it is idle."):
        try:
            os.close(paths.open_log(os.environ, "schedule.log"))
            schedule.replace_block(brain.path, schedule.block(brain.path, session.caller, brain.settings))
        except CashewError as error:
            problems.append(str(error))


def _cost(brain: Brain, models: list[str]) -> str:
    from cashew.learn.passes import unread
    from cashew.records import View

    waiting, limit = len(unread(brain.store, View())), brain.settings.capture.daily_tokens
    return (
        f"To learn what you keep correcting, Cashew can have {' or '.join(models)} read a digest of each session. "
        f"That takes about {TOKENS_A_SESSION:,} tokens a session, {waiting * TOKENS_A_SESSION:,} for those so far, "
        f"and never more than {limit:,} a day."
    )


def _repeated(brain: Brain) -> list[str]:
    found = [lesson for lesson in brain.lessons() if lesson.sessions > 1]
    lines = [f"  {lesson.sessions:>3} sessions: {one_line(lesson.content)}" for lesson in found[:REPEATS_SHOWN]]
    return ["What has had to be learned more than once; `cashew lessons` has all:", *lines, ""] if lines else []


@command(example="cashew setup\ncashew setup --dry-run")
@click.option(
    "--yes", "-y", is_flag=True, help="Do not ask. This takes neither the schedule nor the learning pass."
)
@click.option("--learn", is_flag=True, help="Let a model learn lessons from your sessions, now and from now on.")
@options.dry_run
@options.as_json
def setup(session: Session, yes: bool, learn: bool, dry_run: bool, as_json: bool) -> None:
    """Connect every agent on this machine, and import their past sessions.

    Safe to repeat. `cashew uninstall all` reverses it.
    """
    import gc

    from cashew.brain import Brain
    from cashew.config import load_settings
    from cashew.config.edit import set_value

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
            for place in step["places"]:
                _import(session, brain, step, place, problems)
        _import_commits(brain, problems)
        session.wake_daemon(start=bool(plan))
        if not yes:
            _offer_schedule(session, brain, problems)
        if (learn or not yes) and not brain.settings.capture.llm:
            models = sorted({model.name for step in plan if (model := brain.model_for(step["agent"]))})
            if models:
                say(_cost(brain, models))
                learn = learn or _wanted("Learn from your sessions that way? It is recommended.")
        if learn:
            set_value(session.caller, "capture.llm", "true")
        if load_settings(session.caller).capture.llm:
            for warning in brain.learn(progress=session.progress).llm_failures:
                say(warning)
        repeated = _repeated(brain)
        answer = _first_answer(brain)
    steps = [f"Left for you: {text}" for step in plan for text in step["edit"].steps]
    done = f"Cashew is connected to {plural(len(plan), 'agent')}. Its memory is in {brain.path}."
    show(
        as_json,
        {"agents": plan, "answer": answer, "problems": problems},
        "\n".join([done, *steps, "", answer, "", *repeated]).strip(),
    )
    if problems:
        raise CashewError("\n".join([*problems, "The rest is done. Mend that and repeat `cashew setup`."]))
