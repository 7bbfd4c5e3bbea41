"""Opening and closing, and what every group of methods stands on."""

import logging
import os
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Self

from cashew import paths
from cashew.config import Caller, Settings, load_settings
from cashew.embed import Embedder, make_embedder
from cashew.learn.projects import Projects
from cashew.records import Clock, Progress, View, no_progress, utc_now
from cashew.space import Space
from cashew.store import Store
from cashew.store.migrations import is_brain

if TYPE_CHECKING:
    from cashew.learn.writer import Writer
    from cashew.llm import Model

log = logging.getLogger("cashew")


def locate(caller: Caller, settings: Settings) -> Path:
    """The brain that a caller means."""
    if settings.database.path:
        return Path(settings.database.path)
    local = Path(caller.cwd, "data", "graph.db")
    if caller.local_db and not settings.database.workspace and local.is_file() and is_brain(local):
        log.warning("Using the brain in this folder, %s.", local)
        return local
    return Path(paths.home(caller.env, "graph.db"))


class Base:
    def __init__(
        self,
        store: Store,
        settings: Settings,
        *,
        env: Mapping[str, str],
        clock: Clock = utc_now,
        embedder: Embedder | Callable[[Embedder], Embedder] | None = None,
        model_fn: Callable[[str], str] | None = None,
    ) -> None:
        """`embedder` replaces the configured one; if it is a function, it is given that one to wrap."""
        self.store, self.settings, self.env, self.clock, self._model_fn = store, settings, env, clock, model_fn
        self.path = store.path

        def choose(stored: str | None) -> Embedder:
            if isinstance(embedder, Embedder):
                return embedder
            configured = make_embedder(settings, stored, env)
            return embedder(configured) if embedder else configured

        self.space = Space(store, choose, clock)

    @classmethod
    def open(
        cls,
        path: str | os.PathLike[str] | None = None,
        *,
        settings: Settings | None = None,
        caller: Caller | None = None,
        create: bool = True,
        embeddings: bool = True,
        clock: Clock = utc_now,
        embedder: Embedder | Callable[[Embedder], Embedder] | None = None,
        model_fn: Callable[[str], str] | None = None,
        progress: Progress = no_progress,
    ) -> Self:
        """Open a brain, creating it if it is missing, and upgrading it if it is of an older format.

        The path and settings default to those of the config file and the environment. `model_fn(prompt) -> str`
        stands in for the configured LLM. A new brain with `embeddings=False` works by keyword alone.
        """
        caller = caller or Caller(db=None if path is None else os.fspath(path))
        settings = settings or load_settings(caller)
        file = (
            locate(caller, settings)
            if path is None
            else Path(paths.resolve(os.fspath(path), caller.cwd, caller.env))
        )
        backups = Path(settings.database.backup_dir) if settings.database.backup_dir else None
        store = Store.open(file, create=create, embeddings=embeddings, backups=backups)
        brain = cls(store, settings, env=caller.env, clock=clock, embedder=embedder, model_fn=model_fn)
        try:
            brain.adopt_vectors(progress)
            brain._finish_upgrade()
        except BaseException:
            brain.close()
            raise
        return brain

    def _finish_upgrade(self) -> None:
        db = self.store.db
        if db.meta("finish_upgrade"):
            from cashew.learn.hiding import hide_old_copies

            with db.private_copy() if db.read_only else nullcontext():
                self._projects.adopt_folders()
                hide_old_copies(self.store, self.settings, self.clock())
                db.set_meta("finish_upgrade", 0)
                self.space.refresh()

    def adopt_vectors(self, progress: Progress = no_progress) -> None:
        """After an upgrade: keep the old vectors that are of our model, and compute the rest."""
        if self.store.db.meta("adopt_vectors") and not (
            self.store.vectors.enabled and self.space.fill(progress)[1]
        ):
            self.store.db.set_meta("adopt_vectors", 0)

    def close(self) -> None:
        self.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def backup_folder(self) -> Path:
        return Path(self.settings.database.backup_dir or self.path.parent / "backups")

    @property
    def _projects(self) -> Projects:
        return Projects(self.store, self.env, self.clock)

    def scoped(self, view: View) -> View:
        """A view whose `project` may be a folder, with the projects that are seen from there."""
        return self._projects.scoped(view)

    def project_named(self, name: str | None, cwd: str) -> str | None:
        """What a person in `cwd` means by a folder or a project's name, as the methods here take it."""
        return self._projects.named(paths.named_project(name, cwd, self.env)) if name else None

    def llm(self, provider: str | None = None, model: str | None = None) -> "Model | None":
        """The LLM that this brain would use, or None if there is none."""
        from cashew.llm import make_model

        return make_model(self.settings, self.env, provider=provider, model=model, model_fn=self._model_fn)

    def _writer(self) -> "Writer":
        from cashew.learn.writer import Writer  # a process that only reads never pays for the write path

        return Writer(self.store, self.space, self.settings, self.clock, self.env)
