"""Checking and tidying a brain: listing all of it, trying the hook, and changes that can be taken back."""

from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

from cashew import clients
from cashew.brain.reading import Reading
from cashew.recall.injector import Occasion
from cashew.records import LIVE, Memory, View
from cashew.store.catalogue import Page

if TYPE_CHECKING:
    from cashew.recall.preview import Judged
    from cashew.store.recording import Recording


class Curating(Reading):
    def page(self, view: View = LIVE, *, source: str | None = None, limit: int = 50, offset: int = 0) -> Page:
        """Newest first, with their total. With a `project` in the view, only its own. `source` is an import."""
        return self.store.catalogue.page(self.scoped(view), source, limit, offset)

    def choices(self, view: View = LIVE) -> dict[str, Any]:
        """The projects, tags, imports and agents that there are to filter by."""
        return self.store.catalogue.choices(view)

    def folders(self, project: str) -> list[str]:
        """Those in which a project has been seen."""
        return [known.folder for known in self.store.projects.folders() if known.project == project]

    def commitments(self, view: View = LIVE, limit: int = 20) -> list[Memory]:
        """The open ones, newest first."""
        return self.store.catalogue.open_commitments(self.scoped(view), limit)

    def try_prompt(self, prompt: str, project: str, folder: str | None, view: View = LIVE) -> list["Judged"]:
        """A search in which each hit says whether the hook would give it in a project.

        The agent's own instruction files are those of `folder`. This counts no use.
        """
        from cashew.recall.preview import judged_search

        told = clients.load(clients.DEFAULT).instructions(folder, self.env, False) if folder else []
        injector = self.injector(View(project=project), Occasion(told=lambda: told))
        return judged_search(self._recaller, injector, prompt, self.scoped(view))

    def recorded(self) -> AbstractContextManager["Recording"]:
        """Make the block's changes to existing memories all or nothing, and record them for `undo`."""
        from cashew.store.recording import record

        return record(self.store.db)

    def undo(self, recording: "Recording") -> int:
        """Put all back as it was, or nothing if some has changed again. Returns how many memories that was."""
        from cashew.learn.undoing import undo

        count = undo(self.store, recording, self.settings, self.clock())
        self.space.refresh()
        self.space.renew([self.get(id_).num for id_ in recording.deleted()])
        return count
