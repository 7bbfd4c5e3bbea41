"""Projects' names and folders. A memory's `project` column always holds the project's present id."""

from typing import NamedTuple

from cashew.repository import COMMIT
from cashew.store.database import Database
from cashew.store.memories import NEXT_REV


class Folder(NamedTuple):
    folder: str
    project: str
    stamp: str
    first_commit: str | None
    earlier: str | None


class ProjectNames:
    def __init__(self, db: Database) -> None:
        self._db = db

    def current(self, name: str) -> str:
        """The id of the project that has or had this name. An unknown name is its own id."""
        return str(self._db.value("SELECT project FROM cashew_project_names WHERE name = ?", (name,)) or name)

    def former(self, project: str) -> list[str]:
        return self._db.column("SELECT name FROM cashew_project_names WHERE project = ? ORDER BY name", (project,))

    def in_use(self) -> list[str]:
        return self._db.column("SELECT DISTINCT project FROM thought_nodes WHERE project NOT NULL ORDER BY 1")

    def folder(self, folder: str) -> Folder | None:
        rows = self._db.rows("SELECT * FROM cashew_folders WHERE folder = ?", (folder,))
        return Folder(*rows[0]) if rows else None

    def folders(self) -> list[Folder]:
        return [Folder(*row) for row in self._db.rows("SELECT * FROM cashew_folders ORDER BY folder")]

    def readable(self, project: str) -> str:
        """Its id, or its folder if the id is only the hash of its first commit."""
        if not project.startswith(COMMIT):
            return project
        return next((known.folder for known in self.folders() if known.project == project), project)

    def set_folder(self, folder: Folder) -> None:
        self._db.run("INSERT OR REPLACE INTO cashew_folders VALUES (?, ?, ?, ?, ?)", folder)
        self._changed()

    def rename(self, old: str, new: str) -> int:
        """Make `old` a former name of the project `new`. Returns how many memories that moved."""
        nums = self._db.column("SELECT num FROM thought_nodes WHERE project = ?", (old,))
        self._db.run_many(
            f"UPDATE thought_nodes SET project = ?, rev = {NEXT_REV} WHERE num = ?", [(new, num) for num in nums]
        )
        self._db.run(
            """UPDATE cashew_sessions SET project = :new WHERE project = :old;
            UPDATE cashew_folders SET project = :new WHERE project = :old;
            UPDATE cashew_folders SET earlier = NULL WHERE earlier IN (:old, :new) AND project = :new;
            UPDATE cashew_project_names SET project = :new WHERE project = :old;
            INSERT OR REPLACE INTO cashew_project_names VALUES (:old, :new)""",
            {"old": old, "new": new},
        )
        self._changed()
        return len(nums)

    def _changed(self) -> None:
        """Tell every process that a name may now stand for another project."""
        self._db.set_meta("projects_changed", (self._db.meta("projects_changed") or 0) + 1)
