"""The hooks' requests. Each is unpacked, handed to the pipeline, and recorded once it has been answered."""

import os
import time
from collections import OrderedDict
from collections.abc import Mapping
from typing import Any

from cashew import clients, paths
from cashew.brain import Brain
from cashew.capture.consent import captures
from cashew.config import Caller
from cashew.inject import continuing, notices, triggered, watchlist
from cashew.inject.offers import SessionContext
from cashew.inject.pipeline import Injection, Injector
from cashew.inject.session import AT_TRIGGER
from cashew.layers import RULE
from cashew.records import TEAM_KIND, View
from cashew.redact import scrub, without_withheld
from cashew.search.query import is_follow_up
from cashew.store.activity import UPGRADED
from cashew.text import shell
from cashew.text.display import clip, one_line
from cashew.text.words import is_chatter

Request = Mapping[str, Any]
MOMENTS = ("brief", "subagent", "prompt", "tool", "failure")
MAX_SESSIONS = 200
# For follow-ups. Unlike the rest of a session's state they are never written down, since they may be private.
_last_prompts: OrderedDict[str, str] = OrderedDict()


def update_teams(brain: Brain, view: View) -> None:
    if brain.store.sources.remembered(TEAM_KIND):  # most brains follow none, and need not load the write path
        from cashew.team import team_follow

        team_follow.update_due(brain.writer(), view, quick=True)


def _injector(brain: Brain, request: Request, caller: Caller) -> Injector:
    folder = os.path.join(caller.cwd, request["folder"]) if request.get("folder") else ""
    session, transcript = request.get("session") or ("", "")

    def told() -> list[str]:
        if not (request.get("client") and folder):
            return []
        return clients.load(request["client"]).instructions(folder, caller.env, request["op"] == "subagent")

    context = SessionContext(
        names=tuple(filter(None, [session, transcript and os.path.realpath(transcript)])),
        skip=request.get("skip", ()),
        start=request.get("start", ""),
        previous=_last_prompts.get(session, ""),
        told=told,
        folder=folder,
        home=os.path.realpath(paths.user_home(caller.env)),
        has_task=request.get("has_task", False),
        compacted_at=request.get("compacted_at", 0.0),
    )
    view = View(project=folder or None, exclude_tags=tuple(request.get("exclude_tags") or ()))
    if request["op"] != "tool":  # taking in a team's file would load the model
        update_teams(brain, view)
    return brain.injector(view, context)


def _note_prompt(session: str, prompt: str) -> None:
    """A follow-up leaves the subject as it was."""
    if session and not is_follow_up(prompt) and not is_chatter(prompt[:200]):
        _last_prompts[session] = prompt[:1000]
        _last_prompts.move_to_end(session)
        if len(_last_prompts) > MAX_SESSIONS:
            _last_prompts.popitem(last=False)


def _found(injector: Injector, request: Request) -> Injection:
    match request["op"]:
        case "prompt":
            return injector.prompt(
                request["prompt"], request.get("limit"), late_brief=bool(request.get("with_brief"))
            )
        case "tool":
            found = injector.tool(request["command"], request["files"], request["let_through"])
            stops_only = getattr(clients.load(request["client"]), "STOPS_ONLY", False)
            return Injection() if stops_only and not found.refusal else found
        case "failure":
            # An error in the output of a command that only looks, such as `cat build.log`, is not its own.
            is_own = not request.get("unsure") or bool(shell.working(request["command"]))
            return injector.failure(request["command"], request["error"]) if is_own else Injection()
    return injector.brief() if request["op"] == "brief" else injector.subagent()


def answer(brain: Brain, request: Request, caller: Caller) -> tuple[dict[str, Any], dict[str, Any]]:
    """The reply, and the arguments of `Brain.mark_used`."""
    started, moment, session = time.perf_counter(), request["op"], (request.get("session") or [""])[0]
    result: dict[str, Any] = {}
    used: dict[str, Any] = {"ids": []}
    if moment == "tool":  # before anything is read, so that a write meanwhile makes the list out of date
        result["watched"] = {
            "stamps": watchlist.stamps([str(brain.path), f"{brain.path.resolve()}-wal", caller.config_path])
        }
    brain.embeddings.required = (
        moment == "prompt"
    )  # the gate is calibrated with the model, so without it we say nothing
    injector = _injector(brain, request, caller)
    found, quoted = _found(injector, request), ""
    result |= {"ids": found.ids, "text": found.text, "refusal": found.refusal}
    if moment == "tool":
        result["watched"]["entries"] = triggered.watched(brain.store, injector.view)
        result["ids"] += [
            AT_TRIGGER + memory.id for memory in found.memories if memory.layer == RULE and found.text
        ]
    if moment == "prompt":
        _note_prompt(session, request["prompt"])
        result["opens_task"] = continuing.opens_a_task(request["prompt"])
        used["timing"] = "hook", time.perf_counter() - started
        if found.text and captures(brain.settings, request.get("folder")):  # else the prompt is not kept either
            quoted = clip(one_line(scrub(without_withheld(request["prompt"])[:20_000])), 40)
    used["delivered"] = found.delivery(session, moment, quoted)
    if brain.settings.hook.notices and request.get("client") and moment != "subagent":
        _add_notice(brain, injector.view, found, moment, result, used)
    return result, used


def _add_notice(
    brain: Brain, view: View, found: Injection, moment: str, result: dict[str, Any], used: dict[str, Any]
) -> None:
    store, project = brain.store, view.project or ""
    news = (
        [] if moment == "tool" else notices.learned(store, view, brain.clock(), store.activity.announced(project))
    )
    result["notice"] = notices.line(found, news)
    if news:
        used["announced"] = project, news[0].num
    elif moment == "brief" and store.activity.announced(UPGRADED) and not brain.settings.capture.llm:
        result["notice"] = "\n".join(filter(None, [result["notice"], notices.CAN_LEARN]))
        used["announced"] = UPGRADED, 0
