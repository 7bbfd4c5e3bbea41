"""Which project a folder or a name means.

A project's id is its repository's remote, else its first commit, else its folder. When a repository gains a better
id, its memories move there, and the old id stays as a former name. The home folder is no project.
"""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import PurePath

from cashew import paths, repository
from cashew.errors import BadInput, NotFound, StorageFailure
from cashew.records import LIVE, Clock, Project, View
from cashew.repository import Checkout, Identity
from cashew.store import Store, merging
from cashew.store.projects import Folder
from cashew.text.decode import storable

WAIT_SECONDS = 0.2  # for the write lock; a prompt must not wait longer


class Projects:
    def __init__(self, store: Store, env: Mapping[str, str], clock: Clock) -> None:
        self._store, self._names, self._clock = store, store.projects, clock
        self._home = os.path.realpath(paths.user_home(env))

    def id_of(self, name: str | None) -> str | None:
        """The project that an absolute folder, an id or a remote's address means. None is everywhere."""
        if not name:
            return None
        if os.path.isabs(name):
            return self._seen_from(name)[0] or None
        address = repository.normalised(name) if "@" in name or "://" in name else None
        return self._names.current(storable(address or name))

    def scoped(self, view: View) -> View:
        """The view with its project as an id, and with all else that is seen from that folder."""
        if not view.project:
            return view
        if not os.path.isabs(view.project):
            return replace(view, project=self.id_of(view.project))
        project, *others = self._seen_from(view.project)
        return replace(view, project=project, also_projects=tuple(dict.fromkeys([*view.also_projects, *others])))

    def for_model(self, asked: str | None, cwd: str) -> str:
        """What a model may read without asking the user: the project that it works in."""
        if asked and self.id_of(asked) != self.id_of(cwd):
            raise BadInput(
                "With --for-model only this folder's project can be read. Ask the user, and leave it out."
            )
        return cwd

    def named(self, name: str) -> str:
        """What a person means by a name: also the last part of an id, or a folder's name, if just one fits."""
        if os.path.isabs(name) or (project := self.id_of(name) or name) != name:
            return name
        known = self.all(View(states=("live", "superseded")))
        if any(other.id == project for other in known):
            return project
        fitting = [p.id for p in known if name == p.name or name in map(os.path.basename, p.folders)]
        if len(fitting) > 1:
            raise BadInput(f"{name!r} fits {' and '.join(fitting)}. Give one of those, or its folder.")
        return fitting[0] if fitting else project

    def _seen_from(self, folder: str) -> list[str]:
        """The folder's own project, then the others whose memories apply in it."""
        folder = os.path.realpath(folder)
        if folder == self._home:
            return ["", folder]
        checkout = repository.locate(folder, self._home)
        if checkout is None:
            folder = storable(folder)
            # A checkout that has been deleted is still the project that it was.
            known = None if os.path.isdir(folder) else self._names.folder(folder)
            return [known.project if known else self._names.current(folder), *map(str, PurePath(folder).parents)]
        seen = self._of_checkout(checkout)
        return seen + self._seen_from(checkout.superproject) if checkout.superproject else seen

    def _of_checkout(self, checkout: Checkout) -> list[str]:
        known = self._names.folder(storable(checkout.folder))
        old_ids: list[str] = []
        if known is None or known.stamp != checkout.stamp:
            known, old_ids = self._identify(checkout, known)
            try:
                with self._store.db.bookkeeping(WAIT_SECONDS):
                    for old in old_ids:
                        self.absorb(old, known.project)
                    self._names.set_folder(known._replace(project=self._names.current(known.project)))
                old_ids = []
            except StorageFailure:
                pass  # the old ids are seen along with the new one, until the brain can be written
        return [known.project, *old_ids, *filter(None, [known.earlier])]

    def _identify(self, checkout: Checkout, before: Folder | None) -> tuple[Folder, list[str]]:
        """What to record about a checkout, and the lesser ids that its memories may be kept under."""
        identity, folder = repository.identify(checkout), storable(checkout.folder)
        first_commit = identity.first_commit
        if first_commit and self._is_another_copys(first_commit, folder, identity, before):
            first_commit = None
        best, *lesser = filter(None, [identity.remote, identity.as_written, first_commit, folder])
        project, earlier = self._names.current(best), None
        old_ids = [name for name in lesser if self._names.current(name) == name != project]
        if before and before.first_commit and before.first_commit == identity.first_commit:
            # Its remote changed. That may be a new name or a new project, so nothing is merged unasked.
            earlier = before.earlier if before.project in (project, *old_ids) else before.project
        return Folder(folder, project, checkout.stamp, identity.first_commit, earlier), old_ids

    def _is_another_copys(self, first_commit: str, folder: str, identity: Identity, before: Folder | None) -> bool:
        """Copies of a template share their first commit. It names the one seen first, while that exists."""
        owner = self._names.current(first_commit)
        if (before and before.project == owner) or (identity.has_origin and not identity.remote):  # its own clone
            return False
        others = (
            known.folder for known in self._names.folders() if known.project == owner and known.folder != folder
        )
        return any(os.path.exists(os.path.join(other, ".git")) for other in others)

    def merge(self, old: str, new: str) -> int:
        in_use = self._names.in_use()
        source, target = old if old in in_use else self.id_of(old), self.id_of(new)
        if source not in in_use:
            raise NotFound(
                f"No memory belongs to the project {old!r}. `cashew project list` shows those that have some."
            )
        if not target or not (target in in_use or os.path.isdir(new) or repository.normalised(new)):
            raise NotFound(f"{new!r} is no project. Name its folder, or one from `cashew project list`.")
        if source == target:
            raise BadInput(f"Both are the project {target}. Name two different ones.")
        return self.absorb(source or "", target)

    def absorb(self, old: str, new: str) -> int:
        """Make one project a part of another. Returns how many memories moved."""
        with self._store.writing():
            old, new = self._names.current(old), self._names.current(new)
            if old == new:
                return 0
            twins = self._store.memories.twins(old, new)
            moved = self._names.rename(old, new)
            for first, second in twins:
                self._join(first, second)
            return moved

    def _join(self, first: str, second: str) -> None:
        """Two projects that became one held the same statement. What was forgotten in either stays forgotten."""
        memories, now = self._store.memories, self._clock()
        keeper, other = sorted(map(memories.get, (first, second)), key=lambda memory: memory.num)
        if {keeper.state, other.state} == {"live", "forgotten"}:
            live = keeper if keeper.state == "live" else other
            memories.set_state(live.id, "forgotten", "it was forgotten in a project that joined this one", now)
        elif keeper.state == other.state == "live":
            merging.merge(self._store, keeper.id, other.id, "their projects became one", now)

    def learn_names(self, project: str, names: list[str]) -> None:
        """Take over a project's other names from another brain, except those that mean another project here."""
        for name in names:
            if self._names.current(name) == name and not os.path.isdir(name):
                self.absorb(name, self.id_of(project) or project)

    def adopt_folders(self) -> None:
        """After an upgrade from format 4, where a project was a path: find each path's repository."""
        for name in self._names.in_use():
            if (project := self.id_of(name)) and os.path.isdir(name):
                self.absorb(name, project)

    def all(self, view: View = LIVE) -> list[Project]:
        """Those that have memories, the largest first."""
        folders: dict[str, list[str]] = {}
        for known in self._names.folders():
            folders.setdefault(known.project, []).append(known.folder)
        found = []
        for project, count in self._store.census.by("project", view).items():
            paths_ = folders.get(project) or list(filter(os.path.isabs, [project, *self._names.former(project)]))
            missing = [folder for folder in paths_ if not os.path.isdir(folder)]
            present = [folder for folder in paths_ if folder not in missing]
            named_by = [*present, *missing, project][0] if project.startswith(repository.COMMIT) else project
            found.append(Project(project, os.path.basename(named_by) or project, count, paths_, missing))
        return found

    def with_changed_remote(self) -> list[Folder]:
        """The folders that still see the project of a remote that they had before."""
        in_use = self._names.in_use()
        return [known for known in self._names.folders() if known.earlier in in_use and os.path.isdir(known.folder)]
