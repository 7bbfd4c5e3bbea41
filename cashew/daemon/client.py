"""Talking to the daemon, and starting it. The hook runs this on every prompt, so it imports next to nothing."""

from __future__ import annotations

import _socket  # `socket` would bring in selectors and more, which costs the hook milliseconds
import json
import os
import sys
import time

from cashew import __version__, paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any


class NoDaemon(OSError):
    """Nothing listens on the socket, or a daemon of another version does."""


def request(op: str, flags: Mapping[str, Any] | None = None, **arguments: Any) -> dict[str, Any]:
    """A request that carries all that decides the caller's settings. `flags` are fields of `config.Caller`."""
    caller = {"env": dict(os.environ), "cwd": os.getcwd(), **(flags or {})}
    return {
        "op": op,
        "version": __version__,
        "caller": caller,
        "utc_offset": time.localtime().tm_gmtoff,
        **arguments,
    }


def send(path: str, message: Mapping[str, Any], timeout: float) -> dict[str, Any]:
    """The daemon's reply. Raises NoDaemon, or another OSError if it does not answer properly in time."""
    connection = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
    try:
        deadline = time.monotonic() + timeout
        connection.settimeout(max(timeout, 0.001))
        try:
            if os.stat(path).st_uid != os.getuid():  # the request holds our environment
                raise PermissionError(f"{path} belongs to another user")
            connection.connect(path)
        except (FileNotFoundError, ConnectionRefusedError, NotADirectoryError) as error:
            raise NoDaemon(f"no daemon at {path}") from error
        connection.sendall(json.dumps(message).encode() + b"\n")
        data = b""
        while not data.endswith(b"\n"):
            connection.settimeout(max(deadline - time.monotonic(), 0.001))
            if not (chunk := connection.recv(1 << 20)):
                raise NoDaemon(f"the daemon at {path} hung up")
            data += chunk
    finally:
        connection.close()
    try:
        reply: dict[str, Any] = json.loads(data)
        if reply.get("version") != __version__ and message["op"] not in ("ping", "stop"):
            raise NoDaemon(f"the daemon at {path} is of another version")
    except (ValueError, AttributeError) as error:
        raise NoDaemon(f"something else answers at {path}") from error
    return reply


def spawn(*arguments: str) -> None:
    """Run a `cashew` command that outlives us and shares none of our pipes."""
    import subprocess

    log = paths.open_log(os.environ, "daemon.log")
    command = [sys.executable, "-P", "-m", "cashew", *arguments]
    subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True)
    os.close(log)


def send_or_start(message: Mapping[str, Any], timeout: float, *, wait: bool = True) -> dict[str, Any]:
    """Like `send`, starting a daemon if need be. Of many callers at once, one starts it and the others wait."""
    path, deadline = paths.socket_path(os.environ), time.monotonic() + timeout
    try:
        return send(path, message, timeout)
    except NoDaemon:
        import fcntl

    paths.make_private_folder(os.path.dirname(path))
    lock = os.open(path + ".start", os.O_RDWR | os.O_CREAT, 0o600)
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            pass
        else:
            spawn("serve", "--on-demand", "--socket", path)
        while wait:
            time.sleep(0.02)
            try:
                return send(path, message, deadline - time.monotonic())
            except NoDaemon:
                if time.monotonic() > deadline:
                    raise
        return {"ok": True}
    finally:
        os.close(lock)
