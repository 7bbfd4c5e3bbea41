"""What a request does. The daemon and a command without one run this same code, so their results are equal."""

import os
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import timedelta, timezone, tzinfo
from typing import Any

from cashew import privacy
from cashew.brain import Brain
from cashew.config import Caller, Settings, load_settings
from cashew.daemon import hooks
from cashew.errors import BadInput
from cashew.records import Clock, View, to_json, utc_now
from cashew.text.dates import ZONE
from cashew.views import present
from cashew.views.filters import make_view

Request = Mapping[str, Any]


@dataclass
class Outcome:
    result: Any
    used: dict[str, Any] = field(default_factory=dict)  # for `Brain.mark_used`, once the result has been delivered


def caller_of(request: Request) -> Caller:
    if "caller" not in request:
        raise BadInput("The request has no `caller`. Send it through `cashew-hook call`, which adds one.")
    return Caller(**request["caller"])


def _zone_of(request: Request) -> tzinfo | None:
    """None if the caller's time zone is ours."""
    name = request["caller"].get("env", {}).get("TZ")
    if "utc_offset" not in request or name == os.environ.get("TZ"):
        return None
    from dateutil.tz import gettz

    return gettz(name or "/etc/localtime") or timezone(timedelta(seconds=request["utc_offset"]))


def clock_of(request: Request) -> Clock:
    """The caller's time zone decides what "yesterday" is, and how this thread shows dates from here on."""
    ZONE.set(_zone_of(request))
    return utc_now


def may_create(request: Request, settings: Settings) -> bool:
    """Reading a path that somebody named must not leave an empty brain there; the default one may appear."""
    return request["op"] in WRITES or (
        request["op"] in ("context", "search", "tool") and not settings.database.path
    )


def _view(brain: Brain, request: Request, caller: Caller) -> View:
    filters = {name: request.get(name) for name in ("tags", "exclude_tags", "domain", "agent", "as_of", "layer")}
    project = brain.project_named(request.get("project"), caller.cwd)
    if request.get("for_model"):
        project = brain.projects.for_model(project, caller.cwd)
    view = make_view(**filters, project=project, history=bool(request.get("history")))
    hooks.update_teams(brain, view)
    return privacy.for_model(view, brain.settings) if request.get("for_model") else view


def _context(brain: Brain, request: Request, caller: Caller) -> Outcome:
    started, hints = time.perf_counter(), request.get("hints")
    context = brain.context(
        " ".join(hints) if isinstance(hints, list) else hints,
        _view(brain, request, caller),
        **{
            name: request[name]
            for name in ("top_k", "token_budget", "min_relevance", "explain", "as_text", "for_model")
            if name in request
        },
        count_use=False,
    )
    result = {"results": to_json(context.results), "text": context.text}
    return Outcome(
        result, {"ids": [hit.id for hit in context.results], "timing": ("context", time.perf_counter() - started)}
    )


def _search(brain: Brain, request: Request, caller: Caller) -> Outcome:
    started, view = time.perf_counter(), _view(brain, request, caller)
    if for_llm := request.get("for_llm"):
        view = privacy.for_model(view, brain.settings)
    floor = request.get("min_relevance")
    hits = brain.recall(
        request["query"],
        request.get("top_k"),
        view=view,
        min_relevance=brain.settings.recall.floor if floor is None else floor,
    )
    hits, text = (
        present.leads(hits, brain.settings.recall.token_budget) if for_llm else (hits, present.listing(hits))
    )
    used = {"ids": [hit.id for hit in hits if for_llm], "timing": ("search", time.perf_counter() - started)}
    return Outcome({"results": to_json(hits), "text": text}, used)


def _hook(brain: Brain, request: Request, caller: Caller) -> Outcome:
    return Outcome(*hooks.answer(brain, request, caller))


def _wake(brain: Brain, request: Request, caller: Caller) -> Outcome:
    """Nothing but what the daemon does after any request: to look for work that is due."""
    return Outcome({})


def _learn(brain: Brain, request: Request, caller: Caller) -> Outcome:
    turn = {
        name: request[name]
        for name in ("user", "assistant", "source", "time", "tags", "recalled")
        if name in request
    }
    if request.get("prepare"):
        from cashew.capture import turns

        return Outcome(turns.prompt(brain.writer(), **turn))
    learned = brain.learn_turn(**turn, answer=request.get("answer"), replayed=bool(request.get("replayed")))
    return Outcome({"new_nodes": len(learned.added), "new_edges": learned.edges, "warnings": learned.llm_failures})


def _mirror(brain: Brain, request: Request, caller: Caller) -> Outcome:
    from cashew.curate.control import mirror

    about = {name: request[name] for name in ("role", "time", "tags") if name in request}
    mirror(brain.writer(), request.get("new"), request.get("old"), about)
    return Outcome({})


def _think(brain: Brain, request: Request, caller: Caller) -> Outcome:
    from cashew.learn.reflection import gather_for_model
    from cashew.llm.base import parse_json

    if "answer" in request:
        try:
            return Outcome({"new_nodes": len(brain.take_insights(parse_json(request["answer"])).insights)})
        except ValueError:
            return Outcome({"warnings": ["The LLM's reply to a think cycle was malformed, so nothing came of it."]})
    material = gather_for_model(brain.writer(), View(), "general")
    return Outcome(f"{material.instructions}\n\n{material.prompt}" if len(material.memories) > 1 else "")


def _open(brain: Brain, request: Request, caller: Caller) -> Outcome:
    brain.embeddings.embed(["."])
    return Outcome({})


Operation = Callable[[Brain, Request, Caller], Outcome]
READS: dict[str, Operation] = {
    "context": _context,
    "search": _search,
    **dict.fromkeys(hooks.MOMENTS, _hook),
    "wake": _wake,
}
WRITES: dict[str, Operation] = {"learn": _learn, "mirror": _mirror, "think": _think, "open": _open}


def operation(request: Request) -> Operation:
    if found := (READS | WRITES).get(request["op"]):
        return found
    raise BadInput(f"There is no operation {request['op']!r}.")


def run_here(request: Request, brain: Brain | None = None, **options: Any) -> Any:
    """Answer a request without a daemon. `options` go to `Brain.open`."""
    caller = caller_of(request)
    if brain is None:
        settings = load_settings(caller)
        create = may_create(request, settings)
        with Brain.open(
            caller=caller, settings=settings, create=create, clock=clock_of(request), **options
        ) as opened:
            return run_here(request, opened)
    outcome = operation(request)(brain, request, caller)
    if outcome.used:
        brain.mark_used(**outcome.used)
    return outcome.result
