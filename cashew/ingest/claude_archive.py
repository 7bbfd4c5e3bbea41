"""claude.ai exports."""

import re
from typing import Any

from cashew.ingest.archives import export_reader
from cashew.ingest.messages import turns
from cashew.records import Document, Message, Session, Source
from cashew.redact import scrub
from cashew.text.dates import maybe_time
from cashew.text.fields import UNREAD_SPEECH, has_unread_text, live_ids, objects, role_of, string, text_of
from cashew.text.words import digest

_NOTICE = re.compile(r"```\s*[^`]{0,80}not supported on your current device[^`]{0,80}```")


def _live(by_id: dict[str, dict[str, Any]], current: str) -> list[str]:
    parents = {id_: string(message.get("parent_message_uuid")) for id_, message in by_id.items()}
    if not any(parent in by_id for parent in parents.values()):
        return list(by_id)  # older exports are linear
    inner = set(parents.values())
    leaves = [id_ for id_ in reversed(by_id) if id_ not in inner] or list(by_id)[-1:]
    leaves.sort(
        key=lambda id_: (time := maybe_time(by_id[id_].get("created_at"))) is not None and time.timestamp(),
        reverse=True,
    )
    return live_ids(parents, [current, *leaves] if current in by_id else leaves)


def _convert(conversation: dict[str, Any], root: str) -> Document:
    raw, title = objects(conversation["chat_messages"]), scrub(string(conversation.get("name")))
    name = string(conversation.get("uuid")) or digest(title, string(conversation.get("created_at")), str(raw[:1]))
    by_id = {string(message.get("uuid")) or f"{name}:{at}": message for at, message in enumerate(raw)}
    live, messages = _live(by_id, string(conversation.get("current_leaf_message_uuid"))), []
    session = Session()
    for id_ in live:
        message = by_id[id_]
        if (sender := message.get("sender") or message.get("role")) not in ("system", "tool"):
            text = text_of(message.get("content")) or string(message.get("text"))
            if not text.strip() and has_unread_text(message, text):
                session.left_out[UNREAD_SPEECH] += 1
            messages.append(
                Message(
                    id_, role_of(sender) or "user", _NOTICE.sub("", text), maybe_time(message.get("created_at"))
                )
            )
    session.messages = messages
    return Document(
        Source("claude_archive", f"claude.ai/{name}", root, title),
        turns(messages, title=title, start=maybe_time(conversation.get("created_at"))),
        complete=False,  # an older export lacks later messages, but does not take them back
        withdrawn=frozenset(by_id.keys() - set(live)),
        session=session,
    )


READER = export_reader(
    "claude_archive",
    "A claude.ai export: conversations.json, a zip, or a folder of zips",
    "chat_messages",
    _convert,
)
