"""The page's JSON routes. Each is one or two calls on Brain."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from cashew.brain import Brain
from cashew.errors import BadInput, CashewError, NotFound
from cashew.records import LIVE, PRIVATE, STATES, View, to_json

Arguments = Mapping[str, Any]
Handler = Callable[[Brain, View, Arguments], Any]


def _graph(brain: Brain, view: View, given: Arguments) -> Any:
    topic, subtopic = (int(given[name]) if given.get(name) else None for name in ("topic", "subtopic"))
    return brain.map(view, topic, subtopic)


def _search(brain: Brain, view: View, given: Arguments) -> Any:
    hits = brain.recall(given["q"], view=view, min_relevance=brain.settings.recall.floor)
    passed = {id_ for hit in hits for id_ in hit.path} - {hit.id for hit in hits}
    return {
        "results": hits,
        "passed": [brain.get(id_, view) for id_ in sorted(passed)],
        "gate": brain.settings.hook.relevance,
    }


def _memory(brain: Brain, view: View, given: Arguments) -> Any:
    any_state = view.with_states(*STATES)
    return to_json(brain.show(given["id"], any_state)) | {"history": brain.history(given["id"], any_state)}


def _change(brain: Brain, view: View, given: Arguments) -> Any:
    id_ = brain.get(given["id"], view.with_states(*STATES)).id
    actions: dict[str, Callable[[], Any]] = {
        "edit": lambda: brain.edit(id_, given["text"].strip()),
        "pin": lambda: brain.pin(id_),
        "unpin": lambda: brain.pin(id_, False),
        "private": lambda: brain.retag(id_, add=[PRIVATE]),
        "public": lambda: brain.retag(id_, remove=[PRIVATE]),
        "forget": lambda: brain.forget(id_),
        "restore": lambda: brain.restore(id_),
    }
    return actions[given["action"]]()


def _review(brain: Brain, view: View, given: Arguments) -> Any:
    sleep, any_state = brain.last_sleep(), view.with_states(*STATES)
    return {
        "conflicts": brain.conflicts(view),
        "captured": brain.captured(view),
        "forgotten": brain.memories(view.with_states("forgotten", "decayed"), limit=10),
        "sleep": sleep,
        "changes": brain.audit(any_state, limit=12, cycle=sleep["id"]) if sleep else [],
    }


def _activity(brain: Brain, view: View, given: Arguments) -> Any:
    return {"growth": brain.growth(view), "injections": brain.injections(view), "timings": brain.metrics(24 * 7)}


_HANDLERS: dict[tuple[str, str], Handler] = {
    ("GET", "/api/graph"): _graph,
    ("GET", "/api/search"): _search,
    ("GET", "/api/memory/{id}"): _memory,
    ("GET", "/api/review"): _review,
    ("GET", "/api/activity"): _activity,
    ("POST", "/api/memory/{id}"): _change,
    ("POST", "/api/settle"): lambda brain, _, given: brain.settle(
        given["winner"], given["loser"], keep_both=bool(given.get("both"))
    ),
    ("POST", "/api/undo"): lambda brain, _, given: brain.undo_sleep(int(given["cycle"])),
}


def routes(brain: Brain) -> list[Route]:
    def endpoint(handler: Handler) -> Callable[[Request], Awaitable[JSONResponse]]:
        async def respond(request: Request) -> JSONResponse:
            view = LIVE if request.query_params.get("private") == "1" else LIVE.without([PRIVATE])
            try:
                given = {
                    **request.query_params,
                    **(await request.json() if request.method == "POST" else {}),
                    **request.path_params,
                }
                return JSONResponse(to_json(await run_in_threadpool(handler, brain, view, given)))
            except CashewError as error:
                return JSONResponse(
                    {"error": str(error)},
                    404 if isinstance(error, NotFound) else 400 if isinstance(error, BadInput) else 503,
                )
            except (KeyError, ValueError, TypeError, AttributeError) as error:
                return JSONResponse({"error": f"The request is malformed ({type(error).__name__})."}, 400)

        return respond

    return [Route(path, endpoint(handler), methods=[method]) for (method, path), handler in _HANDLERS.items()]
