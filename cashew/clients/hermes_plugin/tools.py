"""The two tools, as hermes-cashew defines them."""

from typing import Any

_TEXT = {"type": "string"}
MAX_NODES = 20


def _tool(name: str, description: str, required: list[str], **properties: Any) -> dict[str, Any]:
    parameters = {"type": "object", "properties": properties, "required": required, "additionalProperties": False}
    return {"name": name, "description": description, "parameters": parameters}


def schemas() -> list[dict[str, Any]]:
    return [
        _tool(
            "cashew_query",
            "Search long-term memory for earlier facts, decisions and preferences. Results are leads to verify.",
            ["query"],
            query=_TEXT,
            max_nodes={"type": "integer", "minimum": 1, "maximum": MAX_NODES},
            domain=_TEXT,
            tag=_TEXT,
            exclude_tags={"type": "array", "items": _TEXT},
        ),
        _tool(
            "cashew_extract",
            "Store now what an exchange states that is worth remembering.",
            ["user_content", "assistant_content"],
            user_content=_TEXT,
            assistant_content=_TEXT,
        ),
    ]


def search_arguments(args: dict[str, Any], hidden: list[str]) -> dict[str, Any]:
    """The model's arguments can narrow a search, but never lift an exclusion."""
    if not isinstance(args["query"], str) or not args["query"].strip():
        raise ValueError("the query is empty")
    excluded = args.get("exclude_tags") or []
    return {
        "query": args["query"],
        "top_k": min(max(int(args["max_nodes"]), 1), MAX_NODES) if args.get("max_nodes") is not None else None,
        "domain": str(args["domain"]) if args.get("domain") else None,
        "tags": [str(args["tag"])] if args.get("tag") else [],
        "exclude_tags": [*hidden, *map(str, excluded if isinstance(excluded, list) else [excluded])],
        "for_llm": True,
    }
