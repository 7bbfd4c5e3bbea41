"""Which messages of a session belong to which brain.

A session can outlive a switch of workspace, or a time with capture off. What was said before the switch must not be
read into the brain that is in use after it, and no brain can know of the others, so this is kept beside the queue.
It holds no text: a message is a hash, by which it is also recognised in a forked transcript.
"""

import json
import os
from collections.abc import Mapping
from pathlib import Path

from cashew import paths
from cashew.capture import queue
from cashew.records import Session
from cashew.text.words import digest

NOWHERE = ""


def assign(
    env: Mapping[str, str], path: str, session: Session, install: str, offered: Mapping[str, str], brain: str
) -> set[str]:
    """The refs of the messages that are `brain`'s. One that is new goes to the brain that it is `offered` to.

    Each `install` of the hooks has an account of its own. The caller holds the queue's lock.
    """
    file = Path(queue.folder(env), "ledger")
    try:
        known = {name: dict(owners) for name, owners in dict(json.loads(file.read_text("utf-8"))).items()}
    except (FileNotFoundError, ValueError, TypeError):
        known = {}
    earlier = {key: owner for owners in known.values() for key, owner in owners.items()}
    keys = {m.ref: digest(install, m.ref, m.text)[:16] for m in session.messages if m.ref in offered}
    owners = {key: earlier.get(key, _short(offered[ref])) for ref, key in keys.items()}
    if not owners.items() <= known.setdefault(path, {}).items():
        known[path] |= owners
        paths.write_atomically(
            file, json.dumps({name: part for name, part in known.items() if os.path.exists(name)})
        )
    return {ref for ref, key in keys.items() if owners[key] == _short(brain)}


def _short(brain: str) -> str:
    return digest(brain)[:8]
