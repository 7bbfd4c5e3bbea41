"""One quiet line that tells the user what was recalled, and what has been learned since they were last told."""

from datetime import datetime, timedelta

from cashew.english.gist import shorten
from cashew.inject.pipeline import Injection
from cashew.records import Memory, View
from cashew.store import Store
from cashew.text.display import one_line, plural

NEWS = timedelta(days=7)
QUOTED = 2
LISTED = 6
ID_CHARS = 6


def learned(store: Store, view: View, now: datetime, after: int = 0) -> list[Memory]:
    """What capture has lately kept as facts and rules, newest first."""
    return [memory for memory in store.memories.lately_captured(view, after) if memory.stored > now - NEWS]


def _named(memories: list[Memory]) -> str:
    quoted = [f'{m.id[:ID_CHARS]} "{shorten(one_line(m.content), 50)}"' for m in memories[:QUOTED]]
    more = ["…"] if len(memories) > LISTED else []
    return ", ".join([*quoted, *(memory.id[:ID_CHARS] for memory in memories[QUOTED:LISTED]), *more])


def line(found: Injection, news: list[Memory]) -> str:
    parts = [f"recalled {_named(found.memories)}"] if found.memories else []
    if found.episodes:
        ids = ", ".join(id_[:ID_CHARS] for id_ in found.episodes[:LISTED])
        parts.append(f"brought back {plural(len(found.episodes), 'earlier message')} ({ids})")
    if news:
        parts.append(f"learned {_named(news)}")
    return f"Cashew {'; '.join(parts)}" if parts else ""
