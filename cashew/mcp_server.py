"""A stdio MCP server. Its client is an LLM, so `privacy.llm_exclude_tags` applies to all that it returns."""

import asyncio
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import unquote, urlsplit

from mcp import MCPError
from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ClientCapabilities, RootsCapability, ToolAnnotations

from cashew import __version__, privacy
from cashew.brain import Brain
from cashew.errors import BadInput, CashewError
from cashew.inject.history import OPENING
from cashew.layers import MODEL, RULE
from cashew.records import EVERYTHING, View, to_json
from cashew.text.display import clip
from cashew.views.cards import as_text
from cashew.views.present import LEADS

_SHOWN = (
    "id",
    "content",
    "context",
    "layer",
    "type",
    "tags",
    "time",
    "source",
    "session",
    "relevance",
    "generated",
    "conflicts",
    "overrides",
)
_INDEX = ("id", "agent", "project", "branch", "started", "ended", "title", "why")
ROOTS_SECONDS = 3
DETAIL_TOKENS = 8000
READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
ADDS = ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=False)
HIDES = ToolAnnotations(read_only_hint=False, destructive_hint=True, idempotent_hint=True, open_world_hint=False)


@contextmanager
def _keeping_rules(brain: Brain, command: str) -> Iterator[None]:
    """Whatever a model hides is taken back if a rule would go with it."""
    rules = View(layers=(RULE,))
    with brain.store.writing():
        before = len(brain.memories(rules, limit=-1))
        yield
        if len(brain.memories(rules, limit=-1)) < before:
            raise BadInput(f"Only the user drops a rule, and this would. Ask them to run `{command}`.")


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except CashewError as error:
        raise ToolError(str(error)) from error


async def _here(context: Context, cwd: str) -> str:
    """The client's first root, since some clients start every server in the home folder."""
    if context.session.check_client_capability(ClientCapabilities(roots=RootsCapability())):
        with suppress(MCPError, TimeoutError):
            for root in (await asyncio.wait_for(context.session.list_roots(), ROOTS_SECONDS)).roots:
                if os.path.isdir(folder := unquote(urlsplit(str(root.uri)).path)):
                    return folder
    return cwd


def build(brain: Brain, cwd: str) -> MCPServer:
    server = MCPServer("cashew", version=__version__, instructions=f"The user's long-term memory. {LEADS}")
    allowed = privacy.for_model(EVERYTHING, brain.settings)

    @server.tool(annotations=READS)
    async def recall(
        context: Context,
        query: str,
        top_k: int = 10,
        tags: list[str] | None = None,
        exclude_tags: list[str] | None = None,
        project: str | None = None,
    ) -> dict[str, Any]:
        """Search the memory before answering about earlier work, decisions or preferences.

        `project` is a repository's folder; it defaults to the one that you are working in.
        """
        with _explained():
            view = View(
                tuple(tags or ()),
                tuple(exclude_tags or ()),
                project=brain.project_named(project or ".", await _here(context, cwd)),
            )
            hits = brain.context(query, privacy.for_model(view, brain.settings), top_k=top_k, as_text=False).results
        return {
            "note": LEADS,
            "results": [{key: value for key, value in to_json(hit).items() if key in _SHOWN} for hit in hits],
        }

    @server.tool(annotations=READS)
    async def sessions(
        context: Context,
        since: str | None = None,
        file: str | None = None,
        agent: str | None = None,
        project: str | None = None,
        limit: int = 10,
    ) -> dict[str, Any]:
        """An index of this project's past sessions, newest first. `session` gives the detail of one.

        `since` is a date or an age such as 7d. `file` keeps those that changed that file, and says why.
        """
        with _explained():
            view = privacy.for_model(
                View(project=brain.project_named(project or ".", await _here(context, cwd))), brain.settings
            )
            found = brain.sessions(view, since=since, agent=agent, file=file, limit=max(limit, 1))
        return {"note": OPENING, "sessions": [{k: v for k, v in to_json(c).items() if k in _INDEX} for c in found]}

    @server.tool(annotations=READS)
    def session(id: str) -> dict[str, Any]:
        """What was asked, answered, changed and left open in one past session."""
        with _explained():
            detail = brain.session(id, allowed.with_states("live"))
        return {"note": OPENING, **to_json(detail.card), "text": clip(as_text(detail), DETAIL_TOKENS)}

    @server.tool(annotations=HIDES)
    def forget_session(id: str) -> dict[str, Any]:
        """Hide a whole session, when the user asks for that. `cashew sessions restore ID` undoes it."""
        with _explained(), _keeping_rules(brain, f"cashew sessions forget {id}"):
            return {"forgotten": brain.forget_session(brain.session(id, allowed).card.id)}

    @server.tool(annotations=ADDS)
    async def remember(
        context: Context,
        text: str,
        tags: list[str] | None = None,
        project: str | None = None,
        supersedes: str | None = None,
    ) -> dict[str, Any]:
        """Store one statement that makes sense alone. Tag it vault:private if it is personal.

        Give `project` if it holds for one repository only, and `supersedes` with the id of a memory that it
        corrects.
        """
        with _explained():
            old = brain.get(supersedes, allowed).id if supersedes else None
            stored = brain.remember(
                text,
                tags,
                project=brain.project_named(project, await _here(context, cwd)),
                supersedes=old,
                authority=MODEL,
            )
        result = {"id": stored.id, "content": stored.content, "state": stored.state}
        if old and brain.get(old).state == "live":
            result["note"] = f"{old} is the user's own word, so it stays, marked as in conflict. Ask them."
        return result

    @server.tool(annotations=HIDES)
    def forget(id: str) -> dict[str, Any]:
        """Hide a memory, when the user asks for that. `cashew memory restore ID` undoes it."""
        with _explained(), _keeping_rules(brain, f"cashew forget {id}"):
            memory = brain.forget(brain.get(id, allowed).id)
        return {"id": memory.id, "state": memory.state}

    @server.tool(annotations=READS)
    def stats() -> dict[str, Any]:
        """Count the memories, and list their types and topics."""
        with _explained():
            return brain.stats(allowed.with_states("live"))

    return server
