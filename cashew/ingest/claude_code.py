"""Claude Code transcripts: what the person and the model said, without tools, wrappers or our own context."""

import re
from collections.abc import Iterator
from pathlib import Path

from cashew.ingest.logs import LINE, Event, Transcript, log_reader
from cashew.ingest.messages import Message, live_ids, mapping, objects, role_of, string, text_of
from cashew.ingest.reader import files
from cashew.records import Skipped
from cashew.text.dates import maybe_time
from cashew.text.words import digest

_TAGS = (
    "cashew-memory|system-reminder|user-prompt-submit-hook|session-start-hook|command-(?:name|message|args)|tick|goal"
    "|local-command-(?:stdout|stderr|caveat)|ide_opened_file|ide_selection|task-notification|bash-(?:input|stdout|stderr)"
)
_WRAPPED = re.compile(
    rf"<({_TAGS})(?: [^<>]*)?>.*?(?:</\1>|\Z)|\[Request interrupted by user[^\]]*\]|=== GRAPH OVERVIEW "
    r"===.*?(?:=== END CONTEXT ===|\Z)",
    re.S,
)
_OURS = re.compile("<cashew-memory>|=== RELEVANT CONTEXT ===")
_NOT_SPEECH = ("isMeta", "isSidechain", "teamName", "isCompactSummary", "isApiErrorMessage")


def unwrapped(text: str) -> str:
    return _WRAPPED.sub("", text).strip()


def _by_human(entry: Event) -> bool:
    return mapping(entry.get("origin")).get("kind") in (None, "human")


def _speech(entry: Event) -> tuple[object, str]:
    """The role and text of an entry, if anyone speaks in it."""
    message, attachment = mapping(entry.get("message")), mapping(entry.get("attachment"))
    if (
        any(entry.get(flag) for flag in _NOT_SPEECH)
        or not _by_human(entry)
        or message.get("model") == "<synthetic>"
    ):
        return None, ""
    if (
        attachment.get("type") == "queued_command"
        and attachment.get("commandMode") == "prompt"
        and _by_human(attachment)
    ):
        return "user", text_of(attachment.get("prompt"))
    return entry.get("type"), text_of(message.get("content"))


def parse(entries: Iterator[Event]) -> Transcript:
    transcript = Transcript()
    parents: dict[str, str] = {}
    spoken: dict[str, Message] = {}
    leaves = []
    for entry in entries:
        if entry.get("isSidechain"):
            continue
        who, text = _speech(entry)
        id_ = string(entry.get("uuid")) or digest(text, string(entry.get("timestamp")))
        parents[id_] = string(entry.get("parentUuid") or entry.get("logicalParentUuid"))
        transcript.cwd = transcript.cwd or string(entry.get("cwd"))
        results = [block.get("content") for block in objects(mapping(entry.get("message")).get("content"))]
        shown = [text, *map(text_of, [mapping(entry.get("attachment")).get("content"), *results])]
        transcript.recalled += filter(_OURS.search, shown)
        if role := role_of(who):
            leaves.append(id_)
            if text := unwrapped(text):
                spoken[id_] = Message(id_, role, text, maybe_time(entry.get("timestamp")))
                transcript.places[id_] = entry.get(LINE, 0), string(entry.get("cwd"))
    live = set(live_ids(parents, reversed(leaves)))
    transcript.messages = [message for id_, message in spoken.items() if id_ in live]
    transcript.withdrawn = spoken.keys() - live
    return transcript


def _find(root: Path) -> Iterator[Path | Skipped]:
    return files(
        root,
        lambda name: name.endswith(".jsonl") and name != "history.jsonl",
        lambda path, _: path.name == "subagents",
    )


READER = log_reader(
    "claude_code",
    "Claude Code transcripts, such as ~/.claude/projects",
    _find,
    lambda entry: entry.get("type") in ("user", "assistant") and "message" in entry,
    parse,
)
