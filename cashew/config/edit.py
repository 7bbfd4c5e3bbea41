"""Writing the config file: its commented default, and single keys."""

import io
import json
import os
from typing import Any

from cashew import paths
from cashew.config.load import Caller, parse_config, read_config, suggestion
from cashew.config.schema import ALIASES, KEYS
from cashew.config.values import checked
from cashew.errors import BadConfig

SHORT = {"provider": "llm.provider", "model": "llm.model", "embeddingBackend": "embedding.backend"}
PER_PROVIDER = {"apiKey": "api_key", "baseURL": "base_url"}


def template() -> str:
    lines = [
        "# Cashew's settings, with their defaults. Uncomment a key and its section, or use `cashew config set`.",
        "# ${VAR} and ${VAR:-fallback} expand, and relative paths start from this file's folder.",
    ]
    previous: list[str] = []
    for key, entry in KEYS.items():
        *sections, name = key.split(".")
        for depth, section in enumerate(sections):
            if sections[: depth + 1] != previous[: depth + 1]:
                if depth == 0:
                    lines.append("")
                lines.append(f"# {'  ' * depth}{section}:")
        lines.append(f"# {'  ' * len(sections)}{name}: {json.dumps(entry.default)}  # {entry.metadata['doc']}")
        previous = sections
    return "\n".join(lines) + "\n"


def full_key(name: str, provider: str) -> str:
    """A dotted key. `apiKey` and `baseURL` belong to the provider in use."""
    key = (
        f"providers.{provider}.{PER_PROVIDER[name]}"
        if name in PER_PROVIDER
        else SHORT.get(name, ALIASES.get(name, name))
    )
    if name in PER_PROVIDER and key not in KEYS:
        raise BadConfig(f"The provider {provider} takes no {name}. Run `cashew config set provider NAME` first.")
    if key not in KEYS:
        raise BadConfig(f"There is no setting {name!r}.{suggestion(name)}")
    return key


def masked(key: str, value: Any) -> Any:
    if not (value and KEYS[key].metadata.get("secret")):
        return value
    return f"****{value[-4:]}" if len(value) >= 20 else "****"


def written(caller: Caller, key: str) -> Any:
    """What the file says, unchecked, so that a bad value can be replaced."""
    path = caller.config_path
    return dict(parse_config(read_config(path), path)).get(key) if os.path.exists(path) else None


def set_value(caller: Caller, key: str, raw: str) -> Any:
    """Check a value and write it, keeping the file's comments. The file becomes owner-only."""
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    value = raw if "${" in raw else checked(key, raw, "the command line")
    if KEYS[key].metadata.get("path") and value and "${" not in raw:
        resolved = [
            paths.resolve(path, caller.cwd, caller.env) for path in (value if isinstance(value, tuple) else [value])
        ]
        value = tuple(resolved) if isinstance(value, tuple) else resolved[0]
    path = caller.config_path
    text = read_config(path) if os.path.exists(path) else template()
    parse_config(text, path)
    editor, output = YAML(), io.StringIO()
    editor.preserve_quotes, editor.width = True, 4096
    try:
        tree = editor.load(text)
    except YAMLError as error:
        raise BadConfig(
            f"{path} has a repeated key or a tab, so it cannot be edited safely. Correct it by hand."
        ) from error
    if tree is None:  # only comments, which the editor would drop
        tree = {}
        output.write(text.rstrip("\n") + "\n\n")
    # A key in cashew-brain's spelling is changed where it stands.
    *sections, name = next((old for old, new in ALIASES.items() if new == key and _holds(tree, old)), key).split(
        "."
    )
    branch = tree
    for section in sections:
        if not isinstance(branch.get(section), dict):
            branch[section] = {}
        branch = branch[section]
    branch[name] = list(value) if isinstance(value, tuple) else value
    editor.dump(tree, output)
    paths.write_atomically(path, output.getvalue())
    return value


def _holds(tree: Any, key: str) -> bool:
    head, _, rest = key.partition(".")
    return isinstance(tree, dict) and head in tree and (not rest or _holds(tree[head], rest))
