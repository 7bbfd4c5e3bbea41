"""ChatGPT exports."""

import re
from collections import Counter
from typing import Any

from cashew.ingest.archives import export_reader
from cashew.ingest.messages import turns
from cashew.records import Document, Message, Session, Source
from cashew.redact import scrub
from cashew.text.dates import maybe_time
from cashew.text.fields import UNREAD_SPEECH, has_unread_text, live_ids, mapping, role_of, string, text_of
from cashew.text.words import digest

_NOT_SPEECH = (
    "code execution_output system_error tether_quote tether_browsing_display thoughts reasoning_recap "
    "user_editable_context model_editable_context"
).split()
_SPAN = re.compile("\ue200([^\ue200\ue201]*)\ue201")


def _visible(span: re.Match[str]) -> str:
    """A citation goes; an entity leaves its name."""
    name = re.match(r'entity\ue202\["[^"]*", *"([^"]*)"', span[1])
    return name[1] if name else ""


def _message(node_id: str, raw: dict[str, Any], left_out: Counter[str]) -> Message | None:
    role, content = role_of(mapping(raw.get("author")).get("role")), mapping(raw.get("content"))
    hidden = mapping(raw.get("metadata")).get("is_visually_hidden_from_conversation")
    if not raw:
        return None
    if (
        not role
        or hidden
        or raw.get("recipient") not in (None, "all")
        or content.get("content_type") in _NOT_SPEECH
    ):
        left_out["tools and thinking" if role and not hidden else "not said by the user or the model"] += 1
        return None
    if has_unread_text(content, content.get("parts")):
        left_out[UNREAD_SPEECH] += 1
    text = _SPAN.sub(_visible, text_of(content.get("parts")))
    return Message(string(raw.get("id")) or node_id, role, text, maybe_time(raw.get("create_time")))


def _convert(conversation: dict[str, Any], root: str) -> Document:
    nodes = {id_: mapping(node) for id_, node in mapping(conversation["mapping"]).items()}
    parents = {id_: string(node.get("parent")) for id_, node in nodes.items()}
    session = Session()
    messages = {
        id_: message
        for id_, node in nodes.items()
        if (message := _message(id_, mapping(node.get("message")), session.left_out))
    }
    inner, current = set(parents.values()), string(conversation.get("current_node"))
    leaves = [id_ for id_ in reversed(nodes) if id_ not in inner] or list(nodes)[-1:]
    times = {id_: maybe_time(mapping(nodes[id_].get("message")).get("create_time")) for id_ in leaves}
    leaves.sort(key=lambda id_: (time := times[id_]) is not None and time.timestamp(), reverse=True)
    live = live_ids(parents, [current, *leaves] if current in nodes else leaves)
    title = scrub(string(conversation.get("title")))
    name = string(conversation.get("conversation_id") or conversation.get("id")) or digest(title, *list(nodes)[:2])
    session.messages = [messages[id_] for id_ in live if id_ in messages]
    return Document(
        Source("chatgpt", f"chatgpt.com/{name}", root, title),
        turns(session.messages, title=title, start=maybe_time(conversation.get("create_time"))),
        complete=False,
        withdrawn=frozenset(messages[id_].ref for id_ in messages.keys() - set(live)),
        session=session,
    )


READER = export_reader(
    "chatgpt", "A ChatGPT export: conversations.json, a zip, or a folder of zips", "mapping", _convert
)
