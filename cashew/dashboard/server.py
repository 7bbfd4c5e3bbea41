"""Serving the page and its routes."""

import html
import ipaddress
import os
import secrets
import socket
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.responses import HTMLResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from cashew.brain import Brain
from cashew.dashboard.api import PUBLIC, routes
from cashew.dashboard.guard import Guard
from cashew.errors import BadInput, CashewError
from cashew.views import graph_map

STATIC = Path(__file__).with_name("static")


def _listen(host: str, port: int) -> socket.socket:
    try:
        address = ipaddress.ip_address("127.0.0.1" if host == "localhost" else host)
    except ValueError:
        address = None
    if not address or not address.is_loopback:
        raise BadInput(
            f"The dashboard has no encryption, so it listens on loopback only, not on {host}. "
            f"From another machine, use `ssh -L {port}:127.0.0.1:{port}`."
        )
    try:
        return socket.create_server(
            (str(address), port), family=socket.AF_INET6 if address.version == 6 else socket.AF_INET
        )
    except OSError as error:
        raise BadInput(f"Cannot listen on port {port}: {error.strerror}. Choose another with --port.") from error


def _warm_up(brain: Brain) -> None:
    """So that the first search and map are quick. What fails here is reported when the page needs it."""
    with suppress(CashewError), brain.store.db.held():
        if brain.store.vectors.model:
            brain.recaller.warm_up()
        graph_map.level(brain.store, PUBLIC, None, None, 0)


def serve_dashboard(brain: Brain, host: str, port: int, title: str, announce: Callable[[str], None]) -> None:
    page = (STATIC / "index.html").read_text("utf-8").replace("{{title}}", html.escape(title))
    with _listen(host, port) as listener:
        token, port = secrets.token_urlsafe(24), listener.getsockname()[1]
        app = Starlette(
            routes=[
                Route("/", lambda _: HTMLResponse(page)),
                *routes(brain, os.getcwd()),
                Mount("/static", StaticFiles(directory=STATIC)),
            ],
            middleware=[Middleware(Guard, token, {"localhost", "127.0.0.1", "::1", host}, port)],
        )
        _warm_up(brain)
        announce(f"http://{f'[{host}]' if ':' in host else host}:{port}/?token={token}")
        with suppress(KeyboardInterrupt):
            uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False)).run([listener])
