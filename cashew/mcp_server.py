"""A stdio MCP server. Its client is an LLM, so `privacy.llm_exclude_tags` applies to all that it returns."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

from cashew import __version__, paths
from cashew.brain import Brain
from cashew.errors import CashewError
from cashew.recall.present import LEADS
from cashew.records import EVERYTHING, LIVE, View, to_json

_SHOWN = ("id", "content", "context", "type", "tags", "time", "source", "relevance", "generated", "conflicts")


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except CashewError as error:
        raise ToolError(str(error)) from error


def build(brain: Brain, cwd: str) -> MCPServer:
    server = MCPServer("cashew", version=__version__, instructions=f"The user's long-term memory. {LEADS}")
    hidden = brain.settings.privacy.llm_exclude_tags

    def project_id(name: str | None) -> str | None:
        return paths.named_project(name, cwd, brain.env) if name else None

    @server.tool()
    def recall(
        query: str,
        top_k: int = 10,
        tags: list[str] | None = None,
        exclude_tags: list[str] | None = None,
        project: str | None = None,
    ) -> dict[str, Any]:
        """Search the memory before answering about earlier work, decisions or preferences.

        `project` is a repository's folder; it defaults to the one that the server was started in.
        """
        view = View(
            tuple(tags or ()),
            (*hidden, *(exclude_tags or ())),
            project=project_id(project) or paths.project_of(cwd),
        )
        with _explained():
            hits = brain.context(query, view, top_k=top_k, as_text=False).results
        return {
            "note": LEADS,
            "results": [{key: value for key, value in to_json(hit).items() if key in _SHOWN} for hit in hits],
        }

    @server.tool()
    def remember(
        text: str, tags: list[str] | None = None, project: str | None = None, supersedes: str | None = None
    ) -> dict[str, Any]:
        """Store one statement that makes sense alone. Tag it vault:private if it is personal.

        Give `project` if it holds for one repository only, and `supersedes` with the id of a memory that it
        corrects.
        """
        with _explained():
            old = brain.get(supersedes, EVERYTHING.without(hidden)).id if supersedes else None
            stored = brain.remember(text, tags, project=project_id(project), supersedes=old)
        return {"id": stored.id, "content": stored.content, "state": stored.state}

    @server.tool()
    def forget(id: str) -> dict[str, Any]:
        """Hide a memory, when the user asks for that. `cashew memory restore ID` undoes it."""
        with _explained():
            memory = brain.forget(brain.get(id, EVERYTHING.without(hidden)).id)
        return {"id": memory.id, "state": memory.state}

    @server.tool()
    def stats() -> dict[str, Any]:
        """Count the memories, and list their types and topics."""
        with _explained():
            return brain.stats(LIVE.without(hidden))

    return server
