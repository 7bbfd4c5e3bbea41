"""What a request does. The daemon and a command without one run this same code, so their results are equal."""

import os
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import timedelta, timezone, tzinfo
from typing import Any

from cashew import clients, privacy
from cashew.brain import Brain
from cashew.capture.consent import captures
from cashew.config import Caller, Settings, load_settings
from cashew.errors import BadInput
from cashew.inject import notices
from cashew.inject.pipeline import Injection, Injector, SessionContext
from cashew.records import TEAM_KIND, Clock, Hit, View, to_json, utc_now
from cashew.redact import scrub, without_withheld
from cashew.search.query import is_follow_up
from cashew.text.dates import ZONE
from cashew.text.display import clip, one_line
from cashew.text.words import is_chatter
from cashew.views import injection_log, present
from cashew.views.filters import make_view

Request = Mapping[str, Any]
MAX_SESSIONS = 200
_last_prompts: dict[str, str] = {}  # by session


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
    return request["op"] in WRITES or (request["op"] in ("context", "search") and not settings.database.path)


def _update_teams(brain: Brain, view: View) -> None:
    if brain.store.sources.remembered(TEAM_KIND):  # most brains follow none, and need not load the write path
        from cashew.team import team_follow

        team_follow.update_due(brain.writer(), view, quick=True)


def _view(brain: Brain, request: Request, caller: Caller) -> View:
    filters = {name: request.get(name) for name in ("tags", "exclude_tags", "domain", "agent", "as_of", "layer")}
    project = brain.project_named(request.get("project"), caller.cwd)
    view = make_view(**filters, project=project, history=bool(request.get("history")))
    _update_teams(brain, view)
    return privacy.for_model(view, brain.settings) if request.get("for_model") else view


def _context(brain: Brain, request: Request, caller: Caller) -> Outcome:
    started, hints = time.perf_counter(), request.get("hints")
    context = brain.context(
        " ".join(hints) if isinstance(hints, list) else hints,
        _view(brain, request, caller),
        **{
            name: request[name]
            for name in ("top_k", "token_budget", "min_relevance", "explain", "as_text")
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


def _injector(brain: Brain, request: Request, caller: Caller) -> Injector:
    folder = request.get("folder")
    view = View(
        project=os.path.join(caller.cwd, folder) if folder else None,
        exclude_tags=tuple(request.get("exclude_tags") or ()),
    )
    session, transcript = request.get("session") or ("", "")
    names = tuple(filter(None, [session, transcript and os.path.realpath(transcript)]))

    def told() -> list[str]:
        if not (request.get("client") and view.project):
            return []
        return clients.load(request["client"]).instructions(view.project, caller.env, request["op"] == "rules")

    _update_teams(brain, view)
    return brain.injector(
        view,
        SessionContext(
            names, request.get("skip", ()), request.get("start", ""), _last_prompts.get(session, ""), told
        ),
    )


def _injected(found: Injection, occasion: str, *, count_use: bool = True) -> Outcome:
    """`occasion` is what the dashboard shows the injection under."""
    used: dict[str, Any] = {"ids": [memory.id for memory in found.memories] if count_use else []}
    if found.ids:
        relevances = {memory.id: memory.relevance for memory in found.memories if isinstance(memory, Hit)}
        used["injected"] = occasion, dict.fromkeys(found.ids) | relevances
    return Outcome({"ids": found.ids, "text": found.text}, used)


def _add_notice(outcome: Outcome, brain: Brain, request: Request, view: View, found: Injection) -> None:
    if not (brain.settings.hook.notices and request.get("client")):
        return
    project = view.project or ""
    news = notices.learned(
        brain.store, replace(view, exclude_types=()), brain.clock(), brain.store.activity.announced(project)
    )
    outcome.result["notice"] = notices.line(found, news)
    if news:
        outcome.used["announced"] = project, news[0].num


def _quoted(text: str, brain: Brain, request: Request) -> str:
    """Where nothing may be captured, the prompt is not kept either."""
    if not captures(brain.settings, request.get("folder")):
        return ""
    return clip(one_line(scrub(without_withheld(text)[:20_000])), 40)


def _note_prompt(request: Request) -> None:
    """For a follow-up. It is kept in memory only, and a follow-up leaves the subject as it was."""
    session, prompt = (request.get("session") or [""])[0], request["prompt"]
    if session and not is_follow_up(prompt) and not is_chatter(prompt[:200]):
        _last_prompts.pop(session, None)
        _last_prompts[session] = prompt[:1000]
        for oldest in list(_last_prompts)[:-MAX_SESSIONS]:
            _last_prompts.pop(oldest, None)


def _prompt(brain: Brain, request: Request, caller: Caller) -> Outcome:
    started = time.perf_counter()
    brain.embeddings.required = True  # the gate is calibrated with the model, so without it we say nothing
    brief = _injector(brain, request, caller).brief() if request.get("with_brief") else Injection()
    injector = _injector(brain, {**request, "skip": [*request.get("skip", ()), *brief.ids]}, caller)
    found = brief.followed_by(injector.prompt(request["prompt"], request.get("limit"), None))
    outcome = _injected(found, _quoted(request["prompt"], brain, request) if found.text else "")
    _add_notice(outcome, brain, request, injector.view, found)
    _note_prompt(request)
    outcome.used["timing"] = "hook", time.perf_counter() - started
    return outcome


def _failure(brain: Brain, request: Request, caller: Caller) -> Outcome:
    injector = _injector(brain, request, caller)
    outcome = _injected(found := injector.failure(request["command"], request["error"]), injection_log.FAILURE)
    _add_notice(outcome, brain, request, injector.view, found)
    return outcome


def _brief(brain: Brain, request: Request, caller: Caller) -> Outcome:
    injector = _injector(brain, request, caller)
    outcome = _injected(found := injector.brief(), injection_log.BRIEF, count_use=False)
    _add_notice(outcome, brain, request, injector.view, found)
    return outcome


def _rules(brain: Brain, request: Request, caller: Caller) -> Outcome:
    found = _injector(brain, request, caller).rules()
    return Outcome({"ids": found.ids, "text": found.text})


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
    "prompt": _prompt,
    "brief": _brief,
    "failure": _failure,
    "rules": _rules,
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
