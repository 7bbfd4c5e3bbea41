"""A project's memory for its team: publishing it to the repository, and following what is published."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from cashew import paths, repository
from cashew.brain.base import Base, log
from cashew.errors import BadInput, CashewError, NotFound
from cashew.records import LIVE, TEAM_KIND, Learned, View
from cashew.text.decode import storable

if TYPE_CHECKING:
    from cashew.exchange.team_publish import Publication


class Team(Base):
    def _checkout(self, folder: str) -> tuple[str, repository.Checkout, str]:
        """The top of the working tree that holds a folder, its checkout and its project."""
        home = os.path.realpath(paths.user_home(self.env))
        top, checkout = repository.top(Path(os.path.realpath(folder)), home), repository.locate(folder, home)
        if not (top and checkout and (project := self._projects.id_of(str(top)))):
            raise BadInput(f"{folder} is not in a git repository. Run this in the project's checkout.")
        if storable(str(top)) != str(top):
            raise BadInput(f"The path of {top} is not valid UTF-8. Rename the folder.")
        return str(top), checkout, project

    def plan_publication(self, folder: str, exclude_tags: Iterable[str] = ()) -> "Publication":
        """What `publish` would change in the team's file of the repository that holds a folder."""
        from cashew.exchange import team_file, team_publish

        top, checkout, project = self._checkout(folder)
        known = [other.folder for other in self.store.projects.folders() if other.project == project]
        view, file = View(project=project, exclude_tags=tuple(exclude_tags)), Path(top, team_file.NAME)
        with self.store.reading():
            return team_publish.plan(
                self.store, self.settings, view, file, [top, checkout.folder, *known], paths.user_home(self.env)
            )

    def publish(self, publication: "Publication") -> None:
        from cashew.exchange import team_publish

        team_publish.write(self.store, publication)

    def follow_team(self, folder: str) -> Learned:
        """Take in this checkout's team file, and each later change to it."""
        from cashew.exchange import team_follow

        top, checkout, project = self._checkout(folder)
        return team_follow.update(self._writer(), team_follow.follow(self.store, top, project, checkout.git_dir))

    def unfollow_team(self, folder: str) -> int:
        """Returns how many memories that retired."""
        from cashew.exchange import team_follow

        top = self._checkout(folder)[0]
        for team in team_follow.followed(self.store):
            if team.folder == top:
                return team_follow.unfollow(self._writer(), team)
        raise NotFound(f"{top} is not followed. `cashew sources list` shows the team files that are.")

    def update_teams(self, view: View = LIVE, *, quick: bool = False) -> None:
        """Take in the changes to the followed files of a view's projects. A broken one changes nothing."""
        if self.store.db.read_only or not self.store.sources.remembered(TEAM_KIND):
            return
        from cashew.exchange import team_follow

        view = self.scoped(view)
        for team in team_follow.followed(self.store):
            project = self.store.projects.current(team.project)
            is_seen = view.project is None or project in (view.project, *view.also_projects)
            if is_seen and team_follow.is_due(self.store, team):
                try:
                    team_follow.update(self._writer(), team, quick=quick)
                except (CashewError, OSError) as error:
                    log.warning("The team's memories stay as they were: %s", error)
