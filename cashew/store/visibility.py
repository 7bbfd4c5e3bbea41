"""The one filter that decides what a caller may see."""

from functools import lru_cache

from cashew.records import View

# A view may name a project by its id, by one of its folders, or by an id that it had before.
_PROJECT = """coalesce(
    (SELECT project FROM cashew_folders WHERE folder = {name}),
    (SELECT project FROM cashew_project_names WHERE name = {name}), {name})"""

# When a memory was last said, as far as was known at a time.
_SAID_BY = """coalesce(
    (SELECT max(m.said_at) FROM cashew_mentions m WHERE m.node_id = {n}.id AND m.said_at <= {at}),
        {n}.first_said_at)"""
_RIVALS = """SELECT child_id FROM derivation_edges WHERE parent_id = {n}.id AND kind = 'supersedes'
    UNION ALL SELECT parent_id FROM derivation_edges WHERE child_id = {n}.id AND kind = 'supersedes'"""


def _literal(text: str) -> str:
    """Text as a hexadecimal constant, so that the condition needs no bindings and can go into any query."""
    return f"CAST(x'{text.encode('utf-8', 'replace').hex()}' AS TEXT)"


@lru_cache(maxsize=256)
def visible(view: View, n: str = "n") -> str:
    """An SQL condition on `thought_nodes`, aliased as `n`."""
    tagged = [_has_tag(n, tag, nested=False) for tag in view.tags]
    conditions = [_current_at(view.as_of.timestamp(), n) if view.as_of else _one_of(f"{n}.state", view.states)]
    conditions += [f"NOT {_has_tag(n, tag, nested=True)}" for tag in view.exclude_tags]
    if tagged:
        conditions.append(f"({' OR '.join(tagged)})")
    if view.layers:
        conditions.append(_one_of(f"{n}.layer", view.layers))
        if "episode" not in view.layers:  # in the words of the index of statements, so that it can be used
            conditions.append(f"{n}.layer != 'episode'")
    if view.types:
        conditions.append(_one_of(f"{n}.node_type", view.types))
    if view.exclude_types:
        conditions.append(f"NOT {_one_of(f'{n}.node_type', view.exclude_types)}")
    if view.domain is not None:
        conditions.append(f"{n}.domain IS {_literal(view.domain)}")
    if view.agent is not None:
        conditions.append(f"{n}.agent IS {_literal(view.agent)}")
    if view.project is not None:
        conditions.append(f"({n}.project IS NULL OR {n}.project IN ({_projects(view)}))")
    return " AND ".join([f"{n}.num IS NOT NULL", *conditions])


def of_own_project(view: View, n: str) -> str:
    """Unlike `visible`, this leaves out what holds everywhere, unless the view itself has no project."""
    if view.project is None:
        return "1"
    return f"{n}.project IN ({_projects(view)})" if view.project else f"{n}.project IS NULL"


def _projects(view: View) -> str:
    return ", ".join(_PROJECT.format(name=_literal(name)) for name in (view.project or "", *view.also_projects))


def _has_tag(n: str, tag: str, *, nested: bool) -> str:
    """SQLite lowers only ASCII letters, so other scripts are tried in their usual cases."""
    plain = tag.lstrip("#")
    spellings = {plain.lower()} if plain.isascii() else {plain, plain.lower(), plain.upper(), plain.capitalize()}
    stored = f"replace(lower(',' || {n}.tags || ','), ',#', ',')"
    wanted = [f",{spelling}{end}" for spelling in sorted(spellings) for end in (",/" if nested else ",")]
    found = " OR ".join(f"instr({stored}, lower({_literal(text)}))" for text in wanted)
    return f"({n}.tags NOT NULL AND ({found}))"


def _one_of(column: str, values: tuple[str, ...]) -> str:
    return f"{column} IN ({', '.join(map(_literal, values))})"


def _current_at(at: float, n: str) -> str:
    rivals = _RIVALS.format(n=n)
    return f"""{n}.first_said_at <= {at}
        AND ({n}.state = 'live' OR {n}.state = 'superseded' AND ({n}.state_at > {at} OR EXISTS ({rivals})))
        AND NOT EXISTS (
            SELECT 1 FROM thought_nodes rival WHERE rival.id IN ({rivals}) AND rival.first_said_at <= {at}
            AND (rival.state_at > {at} OR EXISTS (SELECT 1 FROM cashew_mentions WHERE node_id = rival.id))
            AND ({_SAID_BY.format(n="rival", at=at)}, rival.num) > ({_SAID_BY.format(n=n, at=at)}, {n}.num))"""
