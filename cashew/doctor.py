"""Checks of everything that can go quietly wrong, each with its fix."""

import os
import shlex
import shutil
import stat
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

from cashew import __version__, clients, paths
from cashew.brain import Brain, locate
from cashew.capture import queue, unreadable
from cashew.clients import hermes, installer
from cashew.config import Caller, Settings, load_settings
from cashew.daemon import launch, worker
from cashew.embed import make_embedder, onnx
from cashew.errors import CashewError, ModelUnavailable, NoBrain
from cashew.llm import NO_LLM, make_model, provider_of
from cashew.records import Finding, utc_now
from cashew.search.embeddings import VECTORS_DUE
from cashew.store import upkeep
from cashew.sync import exchange
from cashew.system import schedule
from cashew.text.display import plural


def _brain(caller: Caller, settings: Settings) -> Iterator[Finding]:
    try:
        brain = Brain.open(caller=caller, settings=settings, create=False)
    except NoBrain as error:
        yield Finding("brain", "problem" if settings.database.path else "note", str(error))
        return
    with brain:
        damage, index_faults = brain.check()
        if damage:
            yield Finding("brain", "problem", f"{brain.path} is damaged: {damage[0]}", "Run `cashew restore`.")
            return
        yield Finding("brain", "ok", f"{brain.path}, {plural(brain.stats()['nodes'], 'memory')}")
        if index_faults:
            yield Finding(
                "indexes",
                "problem",
                "; ".join(index_faults),
                "Run `cashew doctor --fix`.",
                lambda: upkeep.rebuild_indexes(brain.store),
            )
        else:
            yield Finding("indexes", "ok", "they agree with the text")
        brain.embeddings.check()
        if brain.store.vectors.enabled and (missing := brain.embeddings.missing()):
            detail = f"{plural(len(missing), 'memory')} can be found by keyword only"
            if brain.store.db.meta(VECTORS_DUE):
                done = len(brain.store.vectors.embeddable()) - len(missing)
                detail = f"{done:,} embedded so far; {detail} until the daemon or a sleep gets to them"
                yield Finding("vectors", "note", detail, "`cashew embed` does it now.", brain.catch_up)
            else:
                yield Finding(
                    "vectors", "problem", detail, "Run `cashew migrate-embeddings`.", brain.embeddings.migrate
                )
        yield from _projects(brain)
        yield from _sync(brain)
        newest = max((path.stat().st_mtime for path in brain.backups()), default=None)
        if newest is None or newest < (utc_now() - timedelta(days=7)).timestamp():
            yield Finding("backups", "note", "none in the last week", "Run `cashew backup`.", brain.backup)
        else:
            yield Finding("backups", "ok", f"{len(brain.backups())} in {brain.backup_folder}")


def _sync(brain: Brain) -> Iterator[Finding]:
    status = exchange.status(brain.store, episodes=brain.settings.sync.episodes)
    if status.failures:
        detail = f"it failed {plural(status.failures, 'time')} in a row: {status.error}"
        yield Finding("sync", "problem" if status.failures > 1 else "note", detail)
    elif status.remote:
        yield Finding("sync", "ok", f"with {status.remote}")
    if status.exposed:
        detail = f"git's history holds the text of {plural(len(status.exposed), 'private or purged memory')}"
        yield Finding("sync", "note", detail, "`cashew sync rewrite` removes it.")


def _projects(brain: Brain) -> Iterator[Finding]:
    for project in brain.projects.all():
        if project.folders and project.missing == project.folders:
            yield Finding(
                "projects",
                "note",
                f"{project.id} has {plural(project.memories, 'memory')}, but {', '.join(project.missing)} is gone",
                f"If it has moved, run `cashew project merge {shlex.quote(project.id)} NEW_FOLDER`.",
            )
    for known in brain.projects.with_changed_remote():
        yield Finding(
            "projects",
            "note",
            f"{known.folder} was {known.earlier} and is now {known.project}; it sees the memories of both",
            f"If they are one, run `cashew project merge {shlex.join([known.earlier or '', known.project])}`.",
        )


def _model(caller: Caller, settings: Settings) -> Iterator[Finding]:
    embedder = make_embedder(settings, None, caller.env)
    cache = embedder.cache if isinstance(embedder, onnx.OnnxEmbedder) else None
    if cache and not onnx.cached_files(cache):
        yield Finding(
            "model",
            "note",
            "MiniLM is not downloaded yet",
            "It is fetched on first use.",
            lambda: onnx.download(cache),
        )
        return
    try:
        embedder.embed(["."])
    except ModelUnavailable as error:
        yield Finding(
            "model", "problem", str(error), mend=(lambda: onnx.download(cache, again=True)) if cache else None
        )
    else:
        yield Finding("model", "ok", embedder.name)


def _daemon(caller: Caller, settings: Settings) -> Iterator[Finding]:
    socket = paths.socket_path(caller.env)
    if not (status := launch.ping(socket)):
        yield Finding("daemon", "ok", "not running; the hook starts it when needed")
    elif status["version"] != __version__:
        yield Finding(
            "daemon",
            "problem",
            "it is of another version",
            "Run `cashew serve --stop`.",
            lambda: launch.stop(socket),
        )
    else:
        yield Finding("daemon", "ok", f"running as process {status['pid']}")


def _hooks(caller: Caller, settings: Settings) -> Iterator[Finding]:
    for name in clients.NAMES:
        yield from installer.check(clients.load(name), caller)
    log = Path(paths.home(caller.env, "logs", "hook.log"))
    since = f"{utc_now() - timedelta(days=1):%Y-%m-%dT%H:%M:%SZ}"
    if recent := [
        line for line in (log.read_text("utf-8", "replace").split("\n") if log.exists() else []) if line > since
    ]:
        yield Finding(
            "hook log",
            "note",
            f"{plural(len(recent), 'failure')} in a day, lastly: {recent[-1][21:]}",
            f"Read {log}.",
        )


def _queue(caller: Caller, settings: Settings) -> Iterator[Finding]:
    def retry() -> None:
        if failures := worker.drain(caller.env, retry_failed=True).failures:
            raise CashewError(failures[0])

    if files := unreadable.listed(caller.env):
        detail = f"{plural(len(files), 'transcript')} could not be parsed, such as {files[0]}"
        yield Finding(
            "transcripts", "problem", detail, "Upgrade Cashew and `cashew ingest` them, or report the format."
        )
    failed, waiting = queue.waiting(caller.env, ".failed"), queue.waiting(caller.env)
    if failed or waiting:
        detail = f"{len(waiting)} waiting and {len(failed)} failed in {queue.folder(caller.env)}"
        yield Finding("capture", "problem" if failed else "note", detail, "Run `cashew capture --retry`.", retry)
    else:
        yield Finding("capture", "ok", "nothing is waiting")


def _llm(caller: Caller, settings: Settings) -> Iterator[Finding]:
    provider, model = provider_of(settings), make_model(settings, caller.env)
    hosted = provider == "anthropic" or (
        provider == "openai" and settings.providers.openai == Settings().providers.openai
    )
    if not model:
        yield Finding("LLM", "ok", "none; only chat, dreams and insights need one", NO_LLM)
    elif provider == "claude" and not shutil.which("claude"):
        yield Finding(
            "LLM",
            "problem",
            "the `claude` program is not on PATH",
            "Install Claude Code, or choose another provider.",
        )
    elif hosted and not getattr(settings.providers, str(provider)).api_key:
        yield Finding("LLM", "problem", f"{provider} has no key", "Run `cashew config set apiKey KEY`.")
    else:
        yield Finding("LLM", "ok", f"{model.name} (not called)")


def _schedule(caller: Caller, settings: Settings) -> Iterator[Finding]:
    brain = locate(caller, settings)
    if not shutil.which("crontab") or not (lines := schedule.current(brain)):
        yield Finding(
            "schedule",
            "note",
            "none; the daemon runs sleep and backups when it is idle",
            "Run `cashew schedule install`.",
        )
    elif lines != schedule.block(brain, caller, settings):
        yield Finding("schedule", "note", "the crontab differs from the settings", "Run `cashew schedule install`.")
    else:
        yield Finding("schedule", "ok", plural(len(lines) - 2, "job"))


def _permissions(caller: Caller, settings: Settings) -> Iterator[Finding]:
    brain = locate(caller, settings)
    files = [
        Path(paths.home(caller.env)),
        Path(caller.config_path),
        brain,
        Path(f"{brain}-wal"),
        Path(f"{brain}-shm"),
    ]
    if open_ := [path for path in files if path.exists() and path.stat().st_mode & 0o077]:

        def close() -> None:
            for path in open_:
                os.chmod(path, stat.S_IMODE(path.stat().st_mode) & 0o700)

        yield Finding(
            "permissions",
            "problem",
            f"others can read {', '.join(map(str, open_))}",
            "Run `cashew doctor --fix`.",
            close,
        )
    else:
        yield Finding("permissions", "ok", "owner-only")


def _hermes(caller: Caller, settings: Settings) -> Iterator[Finding]:
    home = hermes.default_home(caller.env)
    if hermes.plugin_folder(home).exists():
        fault = hermes.fault(home)
        yield (
            Finding("Hermes", "problem", *fault)
            if fault
            else Finding("Hermes", "ok", str(hermes.plugin_folder(home)))
        )


_CHECKS = {
    "model": _model, "brain": _brain, "daemon": _daemon, "hooks": _hooks, "capture": _queue, "LLM": _llm,
    "schedule": _schedule, "permissions": _permissions, "Hermes": _hermes,
}  # fmt: skip


def examine(caller: Caller, *, fix: bool) -> Iterator[Finding]:
    try:
        settings = load_settings(caller)
    except CashewError as error:
        yield Finding("config", "problem", str(error))
        return
    for name, check in _CHECKS.items():
        try:
            for finding in check(caller, settings):
                if fix and finding.mend:
                    finding.mend()
                yield Finding(finding.check, "fixed", finding.detail) if fix and finding.mend else finding
        except (CashewError, OSError) as error:
            yield Finding(name, "problem", str(error))


def quick_look(caller: Caller) -> list[Finding]:
    """The checks that need neither the model nor a pass over the brain."""
    settings = load_settings(caller)
    return [finding for check in (_hooks, _daemon, _queue) for finding in check(caller, settings)]
