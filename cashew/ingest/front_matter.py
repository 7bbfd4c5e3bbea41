"""A note's front matter, read as generously as people write it."""

import re

import yaml

Properties = dict[str, list[str]]
_BLOCK = re.compile(r"\s*-{3,4}[ \t]*\n(.*?\n)??(?:-{3,}|\.\.\.)[ \t]*(?:\n|$)", re.S)
_LINE = re.compile(r"""["']?(\w[\w -]*+)["']? *:(.*)""")
QUOTES = "\"'“”„‘’«»"


def split(text: str) -> tuple[Properties, str]:
    """The properties, each as a list of texts under its lower-case name, and the body."""
    match = _BLOCK.match(text)
    if not match:
        return {}, text
    header, body = match[1] or "", text[match.end() :]
    properties, prose = _by_line(header)
    if parsed := _as_yaml(header):
        # YAML takes `tags: #work` for a comment.
        hashed = {name: found for name, found in properties.items() if name.startswith("tag") and "#" in str(found)}
        return parsed | hashed, body
    if not properties and header.strip():
        return {}, text  # only prose between two rules
    return properties, "\n\n".join([*prose, body])


def _as_yaml(header: str) -> Properties:
    """Nodes, unlike loaded values, keep a repeated key and each value as it was written."""
    properties: Properties = {}
    if re.search(r"(?:^|[\s\[,])\*\w", header):  # aliases are how YAML bombs are made
        return {}
    try:
        tree = yaml.compose(header, yaml.BaseLoader)
        if isinstance(tree, yaml.MappingNode):
            for name, value in tree.value:
                properties.setdefault(" ".join(_texts(name)).lower(), []).extend(_texts(value))
    except (yaml.YAMLError, RecursionError, ValueError, OverflowError):  # the last two for "\U99999999"
        return {}
    return properties


def _texts(node: yaml.Node) -> list[str]:
    if isinstance(node, yaml.MappingNode):
        return [f"{' '.join(_texts(name))}: {', '.join(_texts(inner))}" for name, inner in node.value]
    if isinstance(node, yaml.SequenceNode):
        return [text for inner in node.value for text in _texts(inner)]
    return [] if node.value.strip() in ("", "null", "~") else [node.value.strip()]


def _by_line(header: str) -> tuple[Properties, list[str]]:
    """For a header that is not valid YAML: its properties, and the lines that belong to none."""
    properties: Properties = {}
    prose: list[str] = []
    values = prose
    for line in map(str.strip, header.split("\n")):
        if line.startswith("-"):
            parts = [line[1:]]
        elif match := _LINE.fullmatch(line):
            values, rest = properties.setdefault(match[1].rstrip().lower(), []), match[2].strip()
            parts = rest.strip("[]").split(",") if rest.startswith("[") else [rest]
        else:
            prose.append(line)
            continue
        values += filter(None, (part.strip().strip("\"'") for part in parts))
    return properties, prose
