"""What a client's module offers. The hook imports it, so it loads anything heavy only where that is used."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from cashew.clients import HookEvent
from cashew.config import Caller
from cashew.records import Finding, Session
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


class Client(Protocol):
    NAME: str  # as in `cashew install NAME`
    TITLE: str
    KIND: str  # as in `cashew ingest KIND`
    TRANSCRIPTS: str  # its line in `cashew ingest --list`
    SKIPPED_FOLDERS: tuple[str, ...]  # among its transcripts
    RESUME: tuple[str, ...]  # the command that resumes a session, but for its id
    APPENDS: bool  # its transcripts only grow, and can be read from any prompt on

    def home(self, env: Mapping[str, str]) -> str:
        """Its folder of settings. With that or its program, `RESUME[0]`, the agent counts as present."""

    def history(self, env: Mapping[str, str]) -> str:
        """The file or folder of its past sessions, for `cashew ingest KIND`."""

    def parse_event(self, payload: dict[str, Any], env: Mapping[str, str]) -> HookEvent: ...

    def render(self, verb: str, context: str, notice: str = "") -> str:
        """What the hook `verb` prints to put `context` before the model, and to show the user `notice`."""

    def runs_twice(self, event: HookEvent, env: Mapping[str, str]) -> bool:
        """For a plugin's hook: whether a settings file has the same one."""

    def instructions(self, folder: str, env: Mapping[str, str], subagent: bool) -> list[str]:
        """The files and folders whose text the agent itself gives a model that works in a folder."""

    def is_transcript(self, file_name: str) -> bool: ...

    def recognises(self, line: Event) -> bool:
        """Whether a line could only be from this client's transcript."""

    def read_session(self, lines: Iterator[Event]) -> Session: ...

    def install(self, scope: str, caller: Caller, flags: Sequence[str], *, dry_run: bool) -> Edit:
        """`flags` go into each hook's command."""

    def uninstall(self, scope: str, caller: Caller, *, dry_run: bool) -> Edit: ...

    def check(self, caller: Caller) -> Iterator[Finding]: ...
