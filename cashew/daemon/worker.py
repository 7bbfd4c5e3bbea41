"""Working through the queue. A job's file goes only once what it held is in the brain."""

import logging
import os
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from filelock import FileLock

from cashew import clients, paths
from cashew.brain import Brain, locate
from cashew.capture import bookmark, queue, unreadable
from cashew.capture.consent import captures
from cashew.capture.ledger import NOWHERE, Ledger
from cashew.clients.database import HasDatabase, transcript_exists
from cashew.config import Caller, Settings, load_settings
from cashew.errors import BrainBusy, CashewError
from cashew.job_folder import FAILED, JobFolder
from cashew.learn import passes
from cashew.records import Learned, View
from cashew.text.decode import storable

log = logging.getLogger("cashew")


@dataclass
class Drained:
    jobs: int = 0
    added: int = 0
    failures: list[str] = field(default_factory=list)
    # The brains that learn with an LLM, each with the transcript of a session that has ended, if one has.
    to_learn: list[tuple[Caller, str]] = field(default_factory=list, repr=False)


def _do(job: dict[str, Any], env: Mapping[str, str], to_learn: list[tuple[Caller, str]]) -> Learned:
    inherited = {
        name: value for name, value in env.items() if not name.startswith("CASHEW_") or name.endswith("KEY")
    }
    caller = Caller(**{**job["caller"], "env": inherited | job["caller"]["env"]})
    settings = load_settings(caller)
    if "turn" in job:
        with Brain.open(caller=caller, settings=settings, create=False) as brain:
            return brain.learn_turn(**job["turn"], model=brain.llm(*job["llm"]) if job["llm"] else None)
    if transcript_exists(job["transcript"]):
        return _capture(job, env, caller, settings, to_learn)
    if captures(settings, job["folder"]):  # a session that ended before anything was said has none
        log.warning("There is no transcript at %s, so nothing was captured.", job["transcript"])
    return Learned()


def _capture(
    job: dict[str, Any],
    env: Mapping[str, str],
    caller: Caller,
    settings: Settings,
    to_learn: list[tuple[Caller, str]],
) -> Learned:
    path, folder, target = Path(job["transcript"]).resolve(), job["folder"], locate(caller, settings)
    client = clients.load(job.get("client", clients.DEFAULT))
    # The offset that the session had reached by the time of the hook.
    written = job["queued_ms"] if isinstance(client, HasDatabase) else job.get("size") or path.stat().st_size
    account = Ledger(env, job["transcript"], f"{caller.db} {caller.config} {caller.workspace}")
    with ExitStack() as stack:
        brain, saved = None, account.bookmark
        if captures(settings, folder):
            brain = stack.enter_context(Brain.open(caller=caller, settings=settings))
            saved = brain.store.sources.bookmark(client.KIND, storable(str(path)))
        before = bookmark.load(saved, path)
        reading = bookmark.Reading(client, path, before)
        session = reading.session()
        session.id = session.id or job.get("session", "")
        reached = str(reading.bookmark(session, written))
        allowed = {cwd: bool(brain) and captures(settings, cwd) for cwd in {m.folder for m in session.messages}}
        offered = {
            m.ref: str(target) if allowed[m.folder] else NOWHERE
            for at, m in enumerate(session.messages)
            if (m.is_prompt or not at) and m.offset < written
        }
        ours = account.assign(session, offered, str(target), reached)
        if not brain or (offered and not ours):
            return Learned()
        unreadable.note(env, job["transcript"], session)
        if not session.withdrawn:  # the exchanges before the last one were only read again for their context
            ours -= {m.ref for m in session.messages if m.offset < before.prompt}
        project = paths.project_of(folder) or os.path.abspath(folder)
        learned = brain.capture(
            path,
            project,
            last_answer=job["last_answer"],
            session=session,
            only=ours,
            client=client.NAME,
        )
        brain.store.sources.set_bookmark(client.KIND, storable(str(path)), reached)
        if settings.capture.llm:
            to_learn.append((caller, str(path) if job.get("ends", True) else ""))
        return learned


def drain(env: Mapping[str, str], *, retry_failed: bool = False, only: list[str] | None = None) -> Drained:
    """Try every job once, or `only` some. On return each is stored or among the failures, whoever took it."""
    jobs, result = JobFolder(queue.folder(env)), Drained()
    tried: set[str] = set()

    def untried() -> list[str]:
        return [path for path in jobs.waiting() if path not in tried and (only is None or path in only)]

    paths.make_private_folder(jobs.path)
    expected = untried()
    # One worker at a time, so that jobs are stored in order and the ledger has one writer.
    with FileLock(os.path.join(jobs.path, "lock"), mode=0o600):
        if retry_failed:
            jobs.retry_failed()
        for path in expected:
            if os.path.exists(path + FAILED):
                name = os.path.basename(path)
                result.failures.append(f"{name} failed in another worker. Run `cashew capture --retry`.")
        while batch := untried():
            for path in batch:
                tried.add(path)
                _attempt(jobs, path, env, result)
    return result


def learn(caller: Caller, ended: str = "") -> None:
    """The learning pass, for the session that has `ended` and for those that have been idle. It holds no queue."""
    with Brain.open(caller=caller) as brain:
        own, idle = brain.store.sessions.named(storable(ended)), brain.clock() - passes.IDLE
        due = [session for session in passes.unread(brain.store, View()) if session == own or session.ended < idle]
        with suppress(BrainBusy):  # the pass that is running, or the next, reads them
            for warning in passes.run(brain.writer(), due, brain.model_for).llm_failures if due else []:
                log.warning("%s", warning)


def _attempt(jobs: JobFolder, path: str, env: Mapping[str, str], result: Drained) -> None:
    failure = f"{os.path.basename(path)} stays queued"
    try:
        claim = jobs.claim(path, wait=True)
    except OSError as error:
        result.failures.append(f"{failure}: {error}")
        return
    if claim is None:
        return
    with claim:
        try:
            learned = _do(claim.read(), env, result.to_learn)
        except (CashewError, OSError, ValueError, LookupError, TypeError) as error:
            result.failures.append(f"{failure}: {error}")
            claim.fail()
            return
        claim.done()
    for warning in learned.llm_failures:
        log.warning("%s", warning)
    result.jobs += 1
    result.added += len(learned.added)
