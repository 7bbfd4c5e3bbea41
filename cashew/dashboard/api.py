"""The page's JSON routes: which there are, what they may see, and how they fail."""

from collections.abc import Awaitable, Callable
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from cashew.brain import Brain
from cashew.dashboard import changes, views
from cashew.dashboard.request import Asked
from cashew.errors import BadInput, CashewError, NotFound
from cashew.records import LIVE, PRIVATE, to_json

Handler = Callable[[Asked], Any]
PUBLIC = LIVE.without([PRIVATE])


def routes(brain: Brain, folder: str) -> list[Route]:
    handlers: dict[tuple[str, str], Handler] = {
        ("GET", "/api/home"): views.home,
        ("GET", "/api/choices"): views.choices,
        ("GET", "/api/memories"): views.memories,
        ("GET", "/api/memory/{id}"): views.memory,
        ("GET", "/api/sessions"): views.sessions,
        ("GET", "/api/session/{id:path}"): views.session,
        ("GET", "/api/graph"): views.graph,
        ("GET", "/api/search"): views.search,
        ("GET", "/api/review"): views.review,
        ("GET", "/api/activity"): views.activity,
        ("GET", "/api/take-back"): views.take_back_count,
        ("POST", "/api/memory/{id}"): changes.one,
        ("POST", "/api/memories"): changes.many,
        ("POST", "/api/forget-session"): changes.forget_session,
        ("POST", "/api/restore-session"): changes.restore_session,
        ("POST", "/api/settle"): changes.settle,
        ("POST", "/api/undo"): changes.undo_sleep,
        ("POST", "/api/revert"): changes.revert,
        ("POST", "/api/take-back"): changes.take_back_import,
    }

    def answer(handler: Handler, asked: Asked) -> JSONResponse:
        with brain.store.db.held():  # one request at a time, on one connection
            before, result = changes.last_act(brain), to_json(handler(asked))
            act = changes.last_act(brain)
            return JSONResponse(result, headers={"Cashew-Undo": str(act)} if act != before else None)

    def endpoint(handler: Handler) -> Callable[[Request], Awaitable[JSONResponse]]:
        async def respond(request: Request) -> JSONResponse:
            view = LIVE if request.query_params.get("private") == "1" else PUBLIC
            try:
                given = {
                    **request.query_params,
                    **(await request.json() if request.method == "POST" else {}),
                    **request.path_params,
                }
                return await run_in_threadpool(answer, handler, Asked(brain, view, given, folder))
            except CashewError as error:
                return JSONResponse(
                    {"error": str(error)},
                    404 if isinstance(error, NotFound) else 400 if isinstance(error, BadInput) else 503,
                )
            except (KeyError, ValueError, TypeError, AttributeError, OverflowError) as error:
                return JSONResponse({"error": f"The request is malformed ({type(error).__name__})."}, 400)

        return respond

    return [Route(path, endpoint(handler), methods=[method]) for (method, path), handler in handlers.items()]
