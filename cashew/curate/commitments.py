"""Closing commitments: by the user's command, or when a later session plainly says that one is done."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime

from cashew.errors import BadInput
from cashew.records import Memory, View
from cashew.store import Store
from cashew.text.words import stems
from cashew.write.writer import Writer

_FINISHED = r"(?:done|finished|completed?|shipped|sent|submitted|delivered|sorted|taken care of|wrapped up)"
_SAYS_DONE = re.compile(
    r"(?:(?:ok|okay|so|also|and|btw|fyi|oh|update|good news)\b[,:.!]* *)*(?:"
    rf"(?P<subject>[^,;]{{3,80}}?)(?: is| are|'s| was| has been| have been| got) (?:now |all |finally "
    rf"|already )*{_FINISHED}"
    r"(?: (?:now|btw|already|too|yesterday|last week|by the way))*(?:[,;].*|[.! ]*)"
    r"|(?:(?:i|we)(?:'ve| have)? )(?:just |already |finally )*(?:finished|completed|shipped|sent|submitted"
    r"|delivered|did|are done with)"
    r" (?P<object>[^,;]{3,80}?)(?: (?:btw|already|yesterday|today|last week))*(?:[,;].*|[.! ]*))",
    re.I,
)
_NOT_YET = re.compile(
    r"\b(?:not|never|once|when|if|until|after|before|almost|nearly|half|partly|mostly|part|except|but"
    r"|think)\b|n't|\?",
    re.I,
)
_QUICK_LOOK = re.compile("done|finish|complete|shipped|sent|submitted|delivered|sorted|care of|wrapped| did ")
MAX_OPEN = 500


@dataclass(frozen=True)
class Finished:
    subject: str
    project: str | None
    time: datetime | None


def said_to_be_done(sentence: str) -> str | None:
    if not _QUICK_LOOK.search(sentence.lower()) or _NOT_YET.search(sentence):
        return None
    match = _SAYS_DONE.fullmatch(sentence)
    return match and (match["subject"] or match["object"])


def close(store: Store, memory: Memory, now: datetime, reason: str = "by the user") -> None:
    if memory.type != "commitment":
        raise BadInput(f"{memory.id} is no commitment, so it cannot be done. `cashew memory forget` hides it.")
    store.memories.update(memory.id, closed_at=store.memories.next_time(memory.id, now))
    store.journal.note(memory.id, "done", reason, now)


def close_finished(writer: Writer, reports: Iterable[Finished]) -> None:
    """Each report closes the one earlier commitment that has its words. If several do, none is closed."""
    store, always = writer.store, datetime.fromtimestamp(0, UTC)
    for report in reports:
        if len(subject := stems(report.subject)) < 2:
            continue
        with store.writing():
            fitting = [
                memory
                for project in {writer.project_id(report.project) or "", ""}
                for memory in store.memories.open_of_type(View(project=project), "commitment", always, MAX_OPEN)
                if len(subject & stems(memory.content)) >= max(2, 0.66 * len(subject))
                if not report.time
                or max(memory.time.timestamp(), store.memories.field(memory.id, "restored_at"))
                < report.time.timestamp()
            ]
            if len(fitting) == 1:
                close(store, fitting[0], writer.clock(), "a later session says so")
