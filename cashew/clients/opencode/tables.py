"""The rows of opencode.db. A session has messages, a message has parts, and most of each is JSON."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cashew.clients.database import read_only
from cashew.clients.opencode import TITLE
from cashew.text.jsonl import Event

# A session with a parent is a subagent's. Its report is in the parent.
_VERSIONS = """
    SELECT id, time_updated || ':' || (revert IS NULL) || ':' ||
        (SELECT count(*) || ':' || ifnull(max(time_updated), 0) FROM part WHERE session_id = session.id)
    FROM session WHERE parent_id IS NULL ORDER BY time_created, id"""
_SESSION = """
    SELECT directory, CAST(revert AS BLOB), CAST(permission AS BLOB)
    FROM session WHERE id = ? AND parent_id IS NULL"""
_MESSAGES = (
    "SELECT id, time_created, CAST(data AS BLOB) FROM message WHERE session_id = ? "
    "AND time_created >= ? ORDER BY time_created, id"
)
_PARTS = "SELECT CAST(data AS BLOB) FROM part WHERE message_id = ? ORDER BY id"
_V2_MESSAGES = "SELECT count(*) FROM session_message WHERE session_id = ? AND type IN ('user', 'assistant')"


def _decoded(data: Any) -> Any:
    """None if it is not JSON."""
    try:
        return json.loads(data or b"null")
    except (ValueError, RecursionError):
        return None


def versions(file: Path) -> dict[str, str]:
    with read_only(file, TITLE) as db:
        return {str(id_): str(version) for id_, version in db.execute(_VERSIONS)}


def lines(file: Path, session: str, since: int = 0) -> Iterator[Event]:
    """The session's own row, and then each message with its parts: from a time on, unless some were undone."""
    with read_only(file, TITLE) as db, db:  # one transaction, since OpenCode may be writing
        for folder, revert, permission in db.execute(_SESSION, (session,)).fetchall():
            messages = db.execute(_MESSAGES, (session, 0 if _decoded(revert) else since)).fetchall()
            only_v2 = not messages and db.table_exists(None, "session_message")
            yield {
                "table": "session",
                "id": session,
                "folder": folder,
                "revert": _decoded(revert),
                "permission": _decoded(permission),
                "unread": db.execute(_V2_MESSAGES, (session,)).get if only_v2 else 0,
            }
            for id_, created, data in messages:
                parts = [_decoded(part) for (part,) in db.execute(_PARTS, (id_,))]
                yield {"table": "message", "id": id_, "created": created, "info": _decoded(data), "parts": parts}
