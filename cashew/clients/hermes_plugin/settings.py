"""`$HERMES_HOME/cashew.json`, in hermes-cashew's spelling, with `CASHEW_*` overrides."""

import json
import logging
import os
from pathlib import Path
from typing import Any

log = logging.getLogger(__name__)

DEFAULTS: dict[str, Any] = {
    "cashew_db_path": "cashew/brain.db",
    "db_path_override": None,
    "embedding_model": None,
    "recall_k": 5,
    "prefetch_k": 3,
    "prefetch_relevance": 0.83,
    "user_domain": "user",
    "ai_domain": "ai",
    "auto_extraction": True,
    "think_cycles": True,
    "sleep_cycles": True,
    "llm_aux_role": "memory",
    "think_interval": 10,
    "sync_queue_timeout": 30.0,
    "sleep_schedule": "every 12h",
    "sleep_max_nodes": 2000,
    "token_budget": 2000,
    "walk_depth": 3,
    "access_weight": 0.1,
    "temporal_weight": 0.1,
    "think_cycle_nodes": 8,
    "gc_mode": "soft",
    "gc_threshold": 0.01,
    "gc_grace_days": 7.0,
    "gc_think_cycle_penalty": 1.5,
}
# The keys that Cashew itself acts on, with their names there.
PASSED_ON = {
    "embedding_model": "embedding.model",
    "recall_k": "recall.top_k",
    "prefetch_k": "hook.max_memories",
    "prefetch_relevance": "hook.relevance",
    "user_domain": "domains.user",
    "ai_domain": "domains.ai",
    "sleep_max_nodes": "sleep.limit",
    "token_budget": "recall.token_budget",
    "walk_depth": "recall.depth",
    "access_weight": "recall.use_weight",
    "temporal_weight": "recall.recency_weight",
    "think_cycle_nodes": "think.memories",
    "gc_mode": "gc.mode",
    "gc_threshold": "gc.threshold",
    "gc_grace_days": "gc.grace_days",
    "gc_think_cycle_penalty": "gc.think_cycle_penalty",
}
_warned: set[str] = set()


def _warn_once(message: str) -> None:
    if message not in _warned:
        _warned.add(message)
        log.warning("%s", message)


def _typed(value: Any, default: Any) -> Any:
    if isinstance(default, bool):
        return {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}[str(value).lower()]
    if isinstance(default, int | float):
        if not (number := type(default)(value)) >= 0:
            raise ValueError(value)
        return number
    return None if value is None or str(value).lower() in ("", "null", "none") else str(value)


def stored(home: Path) -> dict[str, Any]:
    """What the file says. Raises ValueError if it is not a JSON object."""
    file = home / "cashew.json"
    values = json.loads(file.read_bytes()) if file.exists() else {}
    if not isinstance(values, dict):
        raise ValueError("it must hold a JSON object")
    return values


def load(home: Path) -> dict[str, Any]:
    try:
        given = stored(home)
    except ValueError as error:  # going on with defaults could write to the wrong brain
        raise ValueError(f"{home / 'cashew.json'} cannot be parsed ({error}); correct it") from error
    if unused := sorted(given.keys() - DEFAULTS.keys()):
        _warn_once(f"These keys of cashew.json have no effect here: {', '.join(unused)}")
    settings = dict(DEFAULTS)
    for key, default in DEFAULTS.items():
        variable = "CASHEW_DB_PATH" if key == "cashew_db_path" else f"CASHEW_{key.upper()}"
        try:
            settings[key] = _typed(os.environ.get(variable, given.get(key, default)), default)
        except (KeyError, ValueError, TypeError, OverflowError):
            _warn_once(f"The Cashew setting {key} has a value of the wrong kind; using {default!r}")
    return settings


def brain_path(home: Path, settings: dict[str, Any]) -> Path:
    """Only `db_path_override` can lead out of the Hermes home."""
    if override := settings["db_path_override"]:
        return home / Path(override).expanduser()
    path = (home / (settings["cashew_db_path"] or DEFAULTS["cashew_db_path"])).resolve()
    if path.is_relative_to(home.resolve()):
        return Path(path)
    _warn_once(f"cashew_db_path must stay inside {home}, so it is ignored; db_path_override may point elsewhere")
    return Path(home / DEFAULTS["cashew_db_path"])
