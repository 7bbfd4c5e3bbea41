"""Taking the socket: one daemon at a time, replacing a dead one or one of another version."""

import os
import socket
import stat
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from filelock import FileLock, Timeout

from cashew import __version__, paths
from cashew.daemon import client
from cashew.errors import BrainBusy, StorageFailure

HANDOVER_SECONDS = 5


def ping(path: str) -> dict[str, Any] | None:
    try:
        reply = client.send(path, {"op": "ping"}, 2)
    except OSError:
        return None
    status = reply.get("result")
    return {**(status if isinstance(status, dict) else {}), "version": reply.get("version")}


def stop(path: str) -> bool:
    """Returns False if none was running, and otherwise once it has let go."""
    try:
        client.send(path, {"op": "stop"}, 5)
    except client.NoDaemon:
        return False
    except OSError as error:
        raise BrainBusy(
            f"The daemon at {path} does not answer. End its process; the next hook starts another."
        ) from error
    with suppress(Timeout), FileLock(path + ".lock", mode=0o600, timeout=HANDOVER_SECONDS):
        time.sleep(0.02)
    return True


def serve(path: str, run: Callable[[socket.socket], None], *, take_over: bool = False) -> None:
    """With `take_over`, as for a service, a daemon that a hook started makes way."""
    paths.make_private_folder(os.path.dirname(path))
    running = ping(path)
    if running and running["version"] == __version__ and not (take_over and running.get("on_demand")):
        raise BrainBusy(f"A daemon is already running at {path}. `cashew serve --stop` ends it.")
    if running:
        stop(path)
    try:
        with FileLock(path + ".lock", mode=0o600, timeout=0.5), socket.socket(socket.AF_UNIX) as listener:
            if os.path.lexists(path):
                if not stat.S_ISSOCK(os.lstat(path).st_mode):
                    raise StorageFailure(
                        f"{path} exists and is not a socket. Move it, or choose another with --socket."
                    )
                os.unlink(path)
            os.umask(0o077)
            listener.bind(path)
            os.chmod(path, 0o600)
            listener.listen(256)
            os.chdir("/")
            run(listener)
    except Timeout:
        raise BrainBusy(
            f"A daemon is already starting at {path}. `cashew serve --status` tells when it is ready."
        ) from None
