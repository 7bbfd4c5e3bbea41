"""A caller's filters as a `View`."""

from collections.abc import Iterable
from datetime import datetime

from cashew.errors import BadInput
from cashew.layers import LAYERS
from cashew.records import View, clean_tags
from cashew.text.dates import end_of, parse_time


def make_view(
    *,
    tags: Iterable[str] | None = None,
    exclude_tags: Iterable[str] | None = None,
    domain: str | None = None,
    project: str | None = None,
    agent: str | None = None,
    history: bool = False,
    as_of: datetime | str | None = None,
    layer: str | Iterable[str] | None = None,
) -> View:
    layers = clean_tags(layer)
    if unknown := set(layers) - set(LAYERS):
        raise BadInput(f"There is no layer {min(unknown)!r}. Use one of: {', '.join(LAYERS)}.")
    moment = end_of(as_of) if isinstance(as_of, str) else as_of and parse_time(as_of)
    states = ("live", "superseded") if history else ("live",)
    return View(
        clean_tags(tags),
        clean_tags(exclude_tags),
        domain,
        project,
        agent,
        states=states,
        as_of=moment,
        layers=layers,
    )
