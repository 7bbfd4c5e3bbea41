"""The SQLite file. This package alone opens it and holds SQL."""

from pathlib import Path

from cashew.store import migrations
from cashew.store.activity import Activity
from cashew.store.acts import Acts
from cashew.store.agents import Agents
from cashew.store.anchors import Anchors
from cashew.store.catalogue import Catalogue
from cashew.store.census import Census
from cashew.store.database import Database
from cashew.store.edges import Edges
from cashew.store.evidence import EvidenceLinks, Triggers
from cashew.store.holds import Holds
from cashew.store.index import Index
from cashew.store.journal import Journal
from cashew.store.keywords import Keywords
from cashew.store.memories import Memories
from cashew.store.projects import ProjectNames
from cashew.store.sentences import Sentences
from cashew.store.sessions import Sessions
from cashew.store.sources import Sources
from cashew.store.steps import Steps
from cashew.store.sync import SyncState
from cashew.store.topics import Topics
from cashew.store.vectors import Vectors


class Store:
    """One connection, and the tables behind it by subject."""

    def __init__(self, db: Database) -> None:
        self.db = db
        self.path = db.path
        self.writing = db.writing
        self.reading = db.reading
        self.journal = Journal(db)
        self.keywords = Keywords(db)
        self.memories = Memories(db, self.journal, self.keywords)
        self.edges = Edges(db)
        self.sources = Sources(db)
        self.sentences = Sentences(db)
        self.sessions = Sessions(db)
        self.projects = ProjectNames(db)
        self.vectors = Vectors(db)
        self.index = Index(db, self.vectors)
        self.census = Census(db)
        self.catalogue = Catalogue(db)
        self.topics = Topics(db)
        self.evidence = EvidenceLinks(db)
        self.triggers = Triggers(db)
        self.anchors = Anchors(db)
        self.steps = Steps(db)
        self.holds = Holds(db)
        self.acts = Acts(db)
        self.agents = Agents(db)
        self.activity = Activity(db)
        self.sync = SyncState(db)

    @classmethod
    def open(
        cls, path: Path, *, create: bool = True, embeddings: bool = True, backups: Path | None = None
    ) -> "Store":
        """Open a brain, upgrading it if need be. `embeddings` only matters for a new one."""
        db = Database(path, create=create)
        try:
            migrations.migrate(db, create=create, embeddings=embeddings, backups=backups)
        except BaseException:
            db.close()
            raise
        return cls(db)

    def check_format(self) -> None:
        """For a store that was closed for a while: the file may have been replaced or upgraded since."""
        migrations.migrate(self.db, create=False, embeddings=True, backups=None)

    def close(self) -> None:
        """Let go of the file. The next use opens it again, with the search caches kept."""
        self.db.close()
