"""Looking after a brain: single memories, agents, exports and backups."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cashew.brain.base import Base, locate
from cashew.config import Caller, load_settings
from cashew.config.values import duration
from cashew.errors import BadInput, ModelUnavailable
from cashew.records import (
    EVERYTHING,
    LIVE,
    Agent,
    Learned,
    Memory,
    Progress,
    Project,
    View,
    clean_tags,
    no_progress,
)
from cashew.store import Store, backups, upkeep
from cashew.store.projects import Folder

if TYPE_CHECKING:
    from cashew.exchange.sync import Status, Synced
    from cashew.learn.hiding import Purged


class Maintenance(Base):
    def _change(self, memory_id: str, action: Callable[..., None], *arguments: object) -> Memory:
        with self.store.writing():
            memory = self.store.memories.get(memory_id)
            action(self.store, memory, *arguments, self.clock())
        self.space.refresh()
        return self.store.memories.get(memory.id)

    def forget(self, memory_id: str) -> Memory:
        """Hide a memory everywhere, even from a later ingest of its source. `restore` brings it back."""
        from cashew.learn.hiding import forget

        return self._change(memory_id, forget)

    def forgotten_with(self, memory_id: str) -> list[Memory]:
        """What `forget` hid along with a memory, because it holds its words or was made from it."""
        from cashew.learn.hiding import forgotten_with

        return forgotten_with(self.store, memory_id)

    def restore(self, memory_id: str) -> Memory:
        from cashew.learn.control import restore

        return self._change(memory_id, restore)

    def pin(self, memory_id: str, pinned: bool = True) -> Memory:
        """A pinned memory never fades, but can still be corrected."""
        from cashew.learn.control import pin

        return self._change(memory_id, pin, pinned)

    def done(self, memory_id: str) -> Memory:
        """Close a commitment. `restore` opens it again."""
        from cashew.learn.commitments import close

        return self._change(memory_id, close)

    def accept(self, memory_id: str) -> Memory:
        """Make a proposed rule, or any statement, a rule."""
        from cashew.learn.control import accept

        return accept(self._writer(), self.store.memories.get(memory_id))

    def retag(self, memory_id: str, add: Iterable[str] = (), remove: Iterable[str] = ()) -> Memory:
        from cashew.learn.control import retag

        return self._change(memory_id, retag, clean_tags(add), clean_tags(remove), self.settings)

    def purge(self, memory_id: str) -> "Purged":
        """Erase a memory's text from the file for good, and name what else still holds it."""
        from cashew.learn.hiding import purge

        purged = purge(self.store, self.store.memories.get(memory_id), self.backup_folder, self.clock())
        self.space.refresh()
        return purged

    def edit(
        self, memory_id: str, text: str | None = None, *, type: str | None = None, domain: str | None = None
    ) -> Memory:
        """New text makes a new version, and the old one stays as its history."""
        from cashew.learn.control import edit

        if text is not None and not text.strip():
            raise BadInput("The new text is empty. To remove the memory, use `cashew memory forget`.")
        edited = edit(self._writer(), self.store.memories.get(memory_id), text, type, domain)
        self.space.refresh()
        return edited

    def move(self, memory_id: str, project: str | None) -> Memory:
        """Move a memory, with its history, to a project; with None, make it hold everywhere."""
        from cashew.learn.scope import move_by_user

        return self._change(memory_id, move_by_user, self._projects.id_of(project))

    def projects(self, view: View = LIVE) -> list[Project]:
        """Those that have memories, the largest first."""
        return self._projects.all(view)

    def merge_projects(self, old: str, new: str) -> int:
        """Make one project a part of another, for good. Returns how many memories moved."""
        return self._projects.merge(old, new)

    def changed_remotes(self) -> list[Folder]:
        return self._projects.with_changed_remote()

    def hold(self, entering: Iterable[str], leaving: Iterable[str]) -> None:
        """Move memories into working memory, and out of it. Only short-term ones change tier."""
        with self.store.db.bookkeeping(5):
            for ids, old, new in ((entering, "short-term", "working"), (leaving, "working", "short-term")):
                for memory in self.store.memories.many(ids, EVERYTHING).values():
                    if memory.tier == old:
                        self.store.memories.update(memory.id, tier=new)

    def agents(self) -> list[Agent]:
        return self.store.agents.all()

    def agent(self, name: str) -> Agent:
        return self.store.agents.get(name)

    def spawn_agent(self, agent: Agent) -> None:
        self.store.agents.add(agent)

    def kill_agent(self, name: str, *, forget: bool = False) -> int:
        """Returns how many live memories it had. They stay, unless `forget`."""
        with self.store.writing():
            name = self.agent(name).name
            own = [
                memory
                for page in self.store.memories.pages(View(agent=name, states=EVERYTHING.states))
                for memory in page
            ]
            for memory in own if forget else []:
                self.forget(memory.id)
            self.store.agents.remove(name)
        return sum(memory.state == "live" for memory in own)

    def export(self, view: View = EVERYTHING) -> Iterator[dict[str, Any]]:
        from cashew.exchange.export import records

        # On a connection of its own, so that what the caller writes meanwhile does not join its snapshot.
        with closing(Store.open(self.path, create=False)) as snapshot:
            yield from records(snapshot, self.scoped(view))

    def export_vault(self, folder: str | os.PathLike[str], view: View = LIVE) -> int:
        from cashew.exchange.export import write_vault

        return write_vault(self.store, self.scoped(view), Path(folder))

    def merge(self, open_lines: Callable[[], Iterable[str]], progress: Progress = no_progress) -> Learned:
        """Merge in another brain's export. `open_lines` gives its lines, and is called more than once."""
        from cashew.exchange.merge import merge

        return merge(self._writer(), open_lines, progress)

    def sync(
        self, remote: str | None = None, *, rewrite: bool = False, progress: Progress = no_progress
    ) -> "Synced":
        """Exchange changes with the git remote, which `remote` sets. `rewrite` also replaces its history."""
        from cashew.exchange.sync import sync

        return sync(self._writer(), self.env, remote, rewrite, progress)

    def sync_status(self) -> "Status":
        from cashew.exchange.sync import status

        return status(self.store, episodes=self.settings.sync.episodes)

    def migrate_embeddings(self, progress: Progress = no_progress) -> int:
        """Convert to the configured model. If it is interrupted, repeating it goes on where it stopped."""
        self.space.adopt()
        done, left = self.space.fill(progress)
        if left:
            raise ModelUnavailable(
                f"{left:,} memories still lack a vector. Run `cashew migrate-embeddings` again to go on."
            )
        return done

    def check(self) -> tuple[list[str], list[str]]:
        """Damage to the file, and faults of the indexes, which `rebuild_indexes` mends."""
        damage = upkeep.damage(self.store)
        return damage, [] if damage else upkeep.index_faults(self.store)

    def rebuild_indexes(self) -> None:
        upkeep.rebuild_indexes(self.store)

    def backup(self, label: str = "") -> Path:
        """A verified copy, made while others go on writing."""
        return backups.create(self.store.db, self.backup_folder, self.clock(), label)

    def backups(self) -> list[Path]:
        """Oldest first."""
        return [path for path, _, _ in backups.existing(self.path, self.backup_folder)]

    @classmethod
    def restore_backup(cls, caller: Caller, backup: Path | None = None) -> tuple[Path, Path | None]:
        """Go back to a backup, by default the newest routine one. It works on a brain too damaged to open.

        What has been purged stays purged, if the brain still tells. Returns the backup, and where the replaced
        content is kept.
        """
        from cashew.exchange.restore import restore_backup

        settings = load_settings(caller)
        folder = Path(settings.database.backup_dir) if settings.database.backup_dir else None
        path = locate(caller, settings)
        used, kept, purges = restore_backup(path, backup, folder)
        if purges:
            with cls.open(path, caller=caller, settings=settings) as brain:
                brain.merge(purges.copy)
        return used, kept

    def prune_backups(self, retention: str | None = None) -> list[Path]:
        """Delete routine backups that have expired, except the newest."""
        oldest = self.clock() - duration(retention or self.settings.backup.retention)
        return backups.delete_expired(self.path, self.backup_folder, oldest)

    def trim_journal(self, days: float) -> int:
        return self.store.journal.trim(self.clock() - timedelta(days=days))
