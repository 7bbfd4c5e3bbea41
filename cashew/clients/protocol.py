"""What a client's description holds. The hook imports descriptions, so they use only the standard library."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from cashew.clients import HookEvent
from cashew.text.jsonl import Event


@dataclass(frozen=True)
class Edit:
    """What installing or uninstalling did to a client's settings file."""

    path: str
    changed: bool
    backup: str | None
    settings: dict[str, Any]
    hooks: dict[str, str] = field(repr=False)  # our command for each event
    also: list[str] = field(default_factory=list)  # what else it adds, such as an MCP server
    steps: list[str] = field(default_factory=list)  # what is left for the user to do


@dataclass(frozen=True)
class Layout:
    """Where and how a client keeps its hooks."""

    files: Mapping[str, str]  # by scope: under the client's home for "user", and else under the working folder
    timeout: int = 0
    has_groups: bool = True  # an event lists groups of handlers, and not the handlers themselves
    mcp_file: str = ""  # the file beside the hooks that has `mcpServers`
    off_switch: tuple[str, object] | None = None  # a dotted key, and the value that switches all hooks off
    steps: tuple[str, ...] = ()  # what is left for the user to do
    allows_comments: bool = False
    has_extras: bool = False  # its module `extras` installs something more
    is_plugin: bool = False  # it has no command hooks, so its module `plugin_file` writes a plugin that runs ours


class Client(Protocol):
    NAME: str  # as in `cashew install NAME`
    TITLE: str
    KIND: str  # as in `cashew ingest KIND`
    TRANSCRIPTS: str  # its line in `cashew ingest --list`
    SKIPPED_FOLDERS: tuple[str, ...]  # among its transcripts
    RESUME: tuple[str, ...]  # the command that resumes a session, but for its id
    APPENDS: bool  # its transcripts only grow, and can be read from any prompt on
    EVENTS: dict[str, str]  # the hook's verb for each of its events
    MATCHERS: dict[str, str]  # for some events, the tools or occasions that start the hook
    INSTALL: dict[str, Any]  # the fields of a `Layout`, which the hook has no time to import

    def home(self, env: Mapping[str, str]) -> str:
        """Its folder of settings. With that or its program, `RESUME[0]`, the agent counts as present."""

    def history(self, env: Mapping[str, str]) -> list[str]:
        """The files or folders of its past sessions, for `cashew ingest KIND`."""

    def parse_event(self, payload: dict[str, Any], env: Mapping[str, str]) -> HookEvent: ...

    def instructions(self, folder: str, env: Mapping[str, str], subagent: bool) -> list[str]:
        """The files and folders whose text the agent itself gives a model that works in a folder."""

    def is_transcript(self, file_name: str) -> bool: ...

    def recognises(self, line: Event) -> bool:
        """Whether a line could only be from this client's transcript."""
