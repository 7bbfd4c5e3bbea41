"""A systemd user unit or a launchd agent that keeps the daemon running."""

import plistlib
from dataclasses import dataclass
from pathlib import Path

from cashew import paths
from cashew.config import Caller
from cashew.programs import locations, script

LABEL = "cashew.daemon"


@dataclass(frozen=True)
class Unit:
    path: Path
    text: str
    start: str  # commands for the user to run: we never touch the service manager ourselves
    stop: str


def _quoted(word: str) -> str:
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%").replace("\n", "\\n") + '"'


def unit(manager: str, caller: Caller) -> Unit:
    home = Path(paths.user_home(caller.env))
    command = [script("cashew"), "serve", "--socket", paths.socket_path(caller.env)]
    if manager == "launchd":
        path = home / "Library" / "LaunchAgents" / f"{LABEL}.plist"
        plist = {
            "Label": LABEL,
            "ProgramArguments": command,
            "EnvironmentVariables": locations(caller),
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False},
            "StandardErrorPath": paths.home(caller.env, "logs", "daemon.log"),
        }
        return Unit(
            path, plistlib.dumps(plist).decode(), f"launchctl load -w '{path}'", f"launchctl remove {LABEL}"
        )
    lines = [
        *("[Unit]", "Description=Cashew memory daemon", "", "[Service]"),
        "ExecStart=" + " ".join(_quoted(word).replace("$", "$$") for word in command),
        *(f"Environment={_quoted(f'{name}={value}')}" for name, value in locations(caller).items()),
        *("Restart=on-failure", "RestartSec=30", "", "[Install]", "WantedBy=default.target", ""),
    ]
    path = Path(caller.env.get("XDG_CONFIG_HOME") or home / ".config", "systemd", "user", "cashew.service")
    return Unit(
        path, "\n".join(lines), "systemctl --user enable --now cashew", "systemctl --user disable --now cashew"
    )
