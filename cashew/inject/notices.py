"""One quiet line that tells the user what was recalled, and what has been learned since they were last told."""

from dataclasses import replace
from datetime import datetime, timedelta

from cashew.english.gist import shorten
from cashew.inject.pipeline import Injection
from cashew.layers import LESSON, RULE
from cashew.records import Memory, View
from cashew.store import Store
from cashew.text.display import one_line, plural

NEWS = timedelta(days=7)
QUOTED = 2
ID_CHARS = 6
CAN_LEARN = (
    "Cashew can now learn lessons from your sessions, through your agent's own model. "
    "`cashew setup` says what that costs, and asks."
)


def learned(store: Store, view: View, now: datetime, after: int = 0) -> list[Memory]:
    """What capture and the learning pass have lately kept, newest first."""
    found = store.memories.lately_captured(replace(view, exclude_types=()), after)
    return [memory for memory in found if memory.stored > now - NEWS]


def _named(memories: list[Memory]) -> str:
    quoted = [f'"{shorten(one_line(m.content), 70)}" ({m.id[:ID_CHARS]})' for m in memories[:QUOTED]]
    return ", ".join(quoted) + (f" and {len(memories) - QUOTED} more" if len(memories) > QUOTED else "")


def line(found: Injection, news: list[Memory]) -> str:
    rules, lessons = ([memory for memory in found.memories if memory.layer == layer] for layer in (RULE, LESSON))
    counted = [(name, given) for name, given in (("rule", rules), ("lesson", lessons)) if len(given) > 1]
    named = [memory for memory in found.memories if not any(memory in given for _, given in counted)]
    parts = [f"gave {' and '.join(plural(len(given), name) for name, given in counted)}"] if counted else []
    if named:
        parts.append(f"{'stopped a command for' if found.refusal else 'recalled'} {_named(named)}")
    if found.episodes:
        parts.append(f'brought back "{shorten(one_line(found.about), 70)}"')
    if news:
        parts.append(f"learned {_named(news)}")
    if any(memory.layer == LESSON for memory in news):
        parts.append("ask the agent to accept, reword or dismiss a lesson")
    return f"Cashew {'; '.join(parts)}" if parts else ""
