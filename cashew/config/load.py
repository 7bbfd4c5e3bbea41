"""Building settings for a caller, who may be another process: nothing here reads our own environment."""

import logging
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, TypeVar

from cashew import paths
from cashew.config.schema import ALIASES, KEYS, TOLERATED, Settings
from cashew.config.values import checked
from cashew.errors import BadConfig, BadSource, NotFound
from cashew.text.decode import decode

log = logging.getLogger("cashew")
T = TypeVar("T")
_PLACEHOLDER = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}")


@dataclass(frozen=True)
class Caller:
    """Everything about a command's surroundings that decides its settings."""

    env: Mapping[str, str] = field(default_factory=lambda: dict(os.environ), repr=False)
    cwd: str = field(default_factory=os.getcwd)
    db: str | None = None
    config: str | None = None
    workspace: str | None = None
    local_db: bool = False  # whether ./data/graph.db may be used; never for a hook

    @property
    def config_path(self) -> str:
        named = self.config or self.env.get("CASHEW_CONFIG_PATH")
        return paths.resolve(named, self.cwd, self.env) if named else paths.home(self.env, "config.yaml")


def load_settings(caller: Caller | None = None) -> Settings:
    """The caller's settings. `database.path` is left empty when nothing names a brain."""
    return with_values(Settings(), {key: value for key, (value, _) in chosen_values(caller or Caller()).items()})


def with_values(section: T, values: Mapping[str, Any]) -> T:
    """A copy of the settings with some dotted keys replaced."""
    nested: dict[str, dict[str, Any]] = {}
    changes = {}
    for key, value in values.items():
        head, _, rest = key.partition(".")
        if rest:
            nested.setdefault(head, {})[rest] = value
        else:
            changes[head] = value
    changes |= {head: with_values(getattr(section, head), inner) for head, inner in nested.items()}
    return replace(section, **changes) if changes else section  # type: ignore[type-var]


def chosen_values(caller: Caller) -> dict[str, tuple[Any, str]]:
    """Each key that the caller sets, with its value and where that came from."""
    chosen: dict[str, tuple[Any, str]] = {}

    def choose(key: str, raw: Any, origin: str, base: str) -> None:
        value = checked(key, raw, origin)
        if KEYS[key].metadata.get("path") and value:
            resolved = [
                paths.resolve(path, base, caller.env) for path in ([value] if isinstance(value, str) else value)
            ]
            value = resolved[0] if isinstance(value, str) else tuple(resolved)
        chosen[key] = value, origin

    path = caller.config_path
    for key, raw in _file_values(path, required=bool(caller.config or caller.env.get("CASHEW_CONFIG_PATH"))):
        if key in KEYS:
            if (value := _expand(raw, caller.env)) not in (None, ""):
                choose(key, value, path, os.path.dirname(path))
        elif any(known.startswith(key + ".") for known in KEYS):
            if raw is not None:
                raise BadConfig(f"{key} in {path} must be a section with keys under it, not {raw!r}.")
        elif not f"{key}.".startswith(TOLERATED):
            log.warning("Unknown setting %s in %s is ignored.%s", key, path, suggestion(key))
    for key, entry in KEYS.items():
        if name := next((name for name in entry.metadata.get("env", ()) if caller.env.get(name)), None):
            choose(key, caller.env[name], name, caller.cwd)

    in_config, config_origin = chosen.get("database.workspace", ("", ""))
    for origin, named, is_workspace in (
        ("--db", caller.db, False),
        ("--workspace", caller.workspace, True),
        ("CASHEW_DB", caller.env.get("CASHEW_DB"), False),
        ("CASHEW_DB_PATH", caller.env.get("CASHEW_DB_PATH"), False),
        ("CASHEW_WORKSPACE", caller.env.get("CASHEW_WORKSPACE"), True),
        (config_origin, in_config, True),
    ):
        if named:
            chosen["database.workspace"] = named if is_workspace else "", origin
            if not (is_workspace and named == paths.DEFAULT_WORKSPACE):
                choose(
                    "database.path", _workspace(named, caller.env) if is_workspace else named, origin, caller.cwd
                )
            break
    return chosen


def _workspace(name: str, env: Mapping[str, str]) -> str:
    path = paths.workspace_db(name, env)
    if not os.path.exists(path):
        raise NotFound(f"There is no workspace {name!r}. Create it with `cashew workspace create {name}`.")
    return path


def suggestion(key: str) -> str:
    from difflib import get_close_matches

    close = get_close_matches(key, KEYS, n=1, cutoff=0.7)
    return f" Did you mean {close[0]}?" if close else " `cashew config list` shows the known ones."


def _expand(raw: Any, env: Mapping[str, str]) -> Any:
    if isinstance(raw, list):
        return [_expand(item, env) for item in raw]
    return _PLACEHOLDER.sub(lambda m: env.get(m[1]) or m[2] or "", raw) if isinstance(raw, str) else raw


def read_config(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return decode(file.read())
    except (OSError, BadSource) as error:
        reason = getattr(error, "strerror", None) or error
        raise BadConfig(
            f"Cannot read the config file {path}: {reason}. Check the path and its permissions."
        ) from error


def _file_values(path: str, *, required: bool) -> tuple[tuple[str, Any], ...]:
    return parse_config(read_config(path), path) if required or os.path.exists(path) else ()


@lru_cache(maxsize=16)  # the daemon reads the file for every request
def parse_config(text: str, path: str) -> tuple[tuple[str, Any], ...]:
    if all(line.lstrip().startswith("#") or not line.strip() for line in text.split("\n")):
        return ()
    import yaml

    try:
        tree = (
            yaml.safe_load(re.sub(r"^\t+", lambda tabs: "  " * len(tabs[0]), text.replace("\xa0", " "), flags=re.M))
            or {}
        )
        if not isinstance(tree, dict):
            raise BadConfig(f"{path} must hold `key: value` lines. `cashew config list` shows the keys.")
        return tuple(_flatten(tree, ""))
    except (yaml.YAMLError, ValueError, OverflowError, RecursionError) as error:
        # PyYAML's own message quotes the line, which may hold a key.
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 1}" if mark else ""
        problem = getattr(error, "problem", None) or "it cannot be parsed"
        raise BadConfig(f"{path} is not valid YAML{where}: {problem}. Correct the file.") from error


def _flatten(tree: dict[Any, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for name, value in tree.items():
        key = ALIASES.get(f"{prefix}{name}", f"{prefix}{name}")
        if isinstance(value, dict) and key not in KEYS:
            yield from _flatten(value, key + ".")
        else:
            yield key, value
