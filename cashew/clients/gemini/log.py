"""Replaying a session's log, in which a later line may change or take back earlier ones.

Gemini also rewrites the history to shorten or resume it. What it drops then was still said, and so it is kept.
"""

from collections.abc import Collection

from cashew.text.fields import mapping, objects, string
from cashew.text.jsonl import OFFSET, Event


def spoken(content: object) -> str:
    """The text of a message's content, which is a string, a part or a list of parts."""
    parts = content if isinstance(content, list) else [content]
    texts = (part if isinstance(part, str) else mapping(part).get("text") for part in parts if not _thinks(part))
    return "\n".join(filter(None, map(string, texts)))


def _thinks(part: object) -> bool:
    return bool(mapping(part).get("thought"))


class Log:
    def __init__(self) -> None:
        self.about: Event = {}  # the session's own fields
        self.messages: dict[str, Event] = {}
        self.rewound: set[str] = set()
        self.unknown: list[Event] = []
        self._history: list[str] = []  # the ids that Gemini still holds
        self._originals: dict[str, str] = {}  # for the messages that it wrote again under new ids

    def apply(self, line: Event) -> None:
        if "$rewindTo" in line:
            self._rewind(string(line["$rewindTo"]))
        elif "$patch" in line:  # its other changes only shorten what the model is sent
            dropped = mapping(line["$patch"]).get("removeIds")
            self._drop(set(map(string, dropped)) if isinstance(dropped, list) else ())
        elif "$set" in line or "projectHash" in line:
            fields = mapping(line.get("$set", line))
            self.about |= fields
            if isinstance(fields.get("messages"), list):
                self._replace(objects(fields["messages"]), line.get(OFFSET, 0))
        else:
            self._put(line, line.get(OFFSET, 0))

    def _put(self, message: Event, offset: int) -> None:
        id_ = string(message.get("id"))
        if not id_:
            self.unknown.append(message)
        elif id_ in self.messages:
            self.messages[id_] |= {key: value for key, value in message.items() if key != OFFSET}
        elif id_ not in self._originals:
            self.messages[id_] = message | {OFFSET: offset}
            self._history.append(id_)
            self.rewound.discard(id_)

    def _rewind(self, id_: str) -> None:
        """Take back this message and all after it."""
        if id_ in self._history:
            at = self._history.index(id_)
            for gone in (self._originals.get(later, later) for later in self._history[at:]):
                self.messages.pop(gone, None)
                self.rewound.add(gone)
            del self._history[at:]

    def _replace(self, messages: list[Event], offset: int) -> None:
        ids = [string(message.get("id")) for message in messages]
        if len(ids) < len(self._history) and ids == self._history[: len(ids)]:
            self._rewind(self._history[len(ids)])
        for message in messages:
            self._put(message, offset)
        self._drop(set(self._history) - set(ids))

    def _words(self, id_: str) -> tuple[str, str]:
        message = self.messages.get(self._originals.get(id_, id_), {})
        return string(message.get("type")), spoken(message.get("content"))

    def _drop(self, ids: Collection[str]) -> None:
        """A compression first writes the latest messages again, and then drops all the old ones."""
        dropped = {self._words(id_): self._originals.get(id_, id_) for id_ in self._history if id_ in ids}
        for id_ in reversed(self._history if dropped else []):
            if id_ in ids:
                break
            if id_ in self.messages and (words := self._words(id_))[1] and words in dropped:
                self._originals[id_] = dropped[words]
                del self.messages[id_]
        self._history = [id_ for id_ in self._history if id_ not in ids]
