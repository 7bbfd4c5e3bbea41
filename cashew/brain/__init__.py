"""`Brain`, the one API behind every surface. Its methods are grouped by subject, and delegate."""

from cashew.brain.curating import Curating
from cashew.brain.maintenance import Maintenance
from cashew.brain.sessions import Sessions
from cashew.brain.sleeping import Sleeping
from cashew.brain.writing import Writing


class Brain(Curating, Sessions, Writing, Sleeping, Maintenance):
    """A thought graph in one SQLite file.

    ```python
    with Brain.open("graph.db") as brain:
        brain.remember("Standup is at 09:45", tags=["team"])
        hits = brain.recall("when is standup")
    ```

    Threads may share one; their calls take turns. Processes each open their own.
    """
