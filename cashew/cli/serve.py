"""Commands that run until they are stopped."""

import os
from socket import socket as Socket

import click

from cashew import paths
from cashew.cli import options
from cashew.cli.options import command
from cashew.cli.session import Session, say, show


@command()
@click.option("--socket", metavar="PATH", help="The socket, in place of CASHEW_SOCKET.")
@click.option("--no-warm", is_flag=True, help="Load the model on the first request, not at the start.")
@click.option("--status", is_flag=True, help="Exit 0 if a daemon is ready.")
@click.option("--stop", is_flag=True, help="End the running daemon.")
@click.option("--on-demand", is_flag=True, help="Exit after daemon.idle_minutes without a request.")
@options.as_json
def serve(
    session: Session, socket: str | None, no_warm: bool, status: bool, stop: bool, on_demand: bool, as_json: bool
) -> int:
    """Run the daemon that keeps the model warm."""
    from cashew.daemon import launch

    path = paths.socket_path({**os.environ, **({"CASHEW_SOCKET": socket} if socket else {})})
    if status:
        found = launch.ping(path) or {"ready": False, "socket": path}
        state = "ready" if found.get("ready") else "starting" if "pid" in found else "not running"
        show(
            as_json,
            found,
            f"The daemon is {state} at {path}" + (f", as process {found['pid']}." if "pid" in found else "."),
        )
        return int(not found.get("ready"))
    if stop:
        stopped = launch.stop(path)
        show(as_json, {"stopped": stopped}, "Stopped the daemon." if stopped else "No daemon was running.")
        return 0
    from dataclasses import replace

    caller = replace(session.caller, local_db=False)

    def run(listener: Socket) -> None:
        from cashew.daemon.server import Server

        say(f"Listening at {path}.")
        Server(path, caller, warm=not no_warm, on_demand=on_demand).run(listener)

    launch.serve(path, run, take_over=not on_demand)
    return 0


@command(example="claude mcp add cashew -- cashew mcp")
def mcp(session: Session) -> None:
    """Serve the memory over MCP on standard input and output."""
    from cashew.mcp_server import build

    with session.brain(create=True) as brain:
        build(brain, os.getcwd()).run()


@command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=8765, show_default=True, help="0 picks a free one.")
@click.option("--title", default="Cashew", show_default=True, help="The page's title.")
def dashboard(session: Session, host: str, port: int, title: str) -> None:
    """See, search and correct the brain in a browser."""
    from cashew.dashboard.server import serve_dashboard

    with session.brain(embedder=None) as brain:
        serve_dashboard(brain, host, port, title, lambda url: click.echo(f"Open {url}\nCtrl-C stops it."))
