"""Keeping other web pages and other users out."""

import secrets
from urllib.parse import urlsplit

from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp

HEADERS = {
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
    "frame-ancestors 'none'; "
    "base-uri 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Guard(BaseHTTPMiddleware):
    def __init__(self, app: ASGIApp, token: str, hosts: set[str], port: int) -> None:
        super().__init__(app)
        self._token, self._hosts = token, hosts
        self._cookie = f"cashew-{port}"  # cookies do not tell ports apart

    def _refusal(self, request: Request) -> str | None:
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        try:
            known = urlsplit(f"//{host}").hostname in self._hosts
        except ValueError:
            known = False
        if not known:  # a name that someone has pointed at this machine
            return "This address is not the dashboard's."
        foreign = request.headers.get("sec-fetch-site") in ("cross-site", "same-site") and request.url.path != "/"
        if foreign or origin not in (None, f"http://{host}"):
            return "Other pages may not use the dashboard."
        bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
        offered = request.query_params.get("token") or bearer or request.cookies.get(self._cookie, "")
        if not secrets.compare_digest(offered.encode(), self._token.encode()):
            return "Open the address that `cashew dashboard` printed; it holds this run's token."
        if request.method not in ("GET", "HEAD") and not request.headers.get("content-type", "").startswith(
            "application/json"
        ):
            return "Changes must be sent as JSON."
        return None

    async def dispatch(self, request: Request, call_next: RequestResponseEndpoint) -> Response:
        response: Response
        if refusal := self._refusal(request):
            response = PlainTextResponse(refusal, 403)
        elif request.url.path == "/" and "token" in request.query_params:  # keep it out of the address bar
            response = RedirectResponse(request.url.remove_query_params("token"), 303)
            response.set_cookie(self._cookie, self._token, httponly=True, samesite="lax")
        else:
            response = await call_next(request)
        response.headers.update(HEADERS)
        return response
