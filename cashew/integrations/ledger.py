"""Which part of a transcript belongs to which brain.

A session can outlive a switch of workspace, or a time with capture off. What was said before the switch must not be
read into the brain that is in use after it, and no brain can know of the others, so this is kept beside the queue.
"""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from cashew import paths
from cashew.integrations import queue

NOWHERE = ""


def _lines_in(transcript: str, size: int) -> int:
    """How many lines begin in the first so many bytes."""
    count = read = 0
    with open(transcript, "rb") as file:
        while read < size and (line := file.readline()):
            count, read = count + 1, read + len(line)
    return count


@contextmanager
def share(env: Mapping[str, str], transcript: str, size: int, brain: str) -> Iterator[range]:
    """The numbers of the lines that are this brain's, now that the transcript has `size` bytes.

    They are recorded if the block succeeds. The caller holds the queue's lock.
    """
    file = Path(queue.folder(env), "ledger")
    try:
        known = dict(json.loads(file.read_text("utf-8")))
    except (FileNotFoundError, ValueError, TypeError):
        known = {}
    owner, start, stop = known.get(transcript, (brain, 1, 1))
    end = _lines_in(transcript, size) + 1
    if end < stop and size >= os.path.getsize(transcript):  # the file was written anew
        start = stop = 1
    lines = range(start if owner == brain else stop, max(end, stop))
    yield lines
    known[transcript] = brain, lines.start, lines.stop
    paths.write_atomically(file, json.dumps({path: part for path, part in known.items() if os.path.exists(path)}))
