"""Reaching Cashew: through `cashew-hook call`, which starts a daemon of this Hermes home's own."""

import json
import os
import shutil
import subprocess
import sysconfig
import threading
import time
from pathlib import Path
from typing import Any

from .settings import PASSED_ON, brain_path, stored
from .shared import write_privately

INSTALLED = "installed.json"
# Where the hub's cache keeps the weights that embed/onnx.py pins: by their revision, and by their checksum.
_WEIGHTS = (
    "snapshots/751bff37182d3f1213fa05d7196b954e230abad9/onnx/model.onnx",
    "blobs/759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e",
)
# The shell's own choices must not redirect a profile's memory.
_NOT_INHERITED = (
    "CASHEW_DB",
    "CASHEW_WORKSPACE",
    "CASHEW_SOCKET",
    "CASHEW_CONFIG",
    "CASHEW_BACKUP",
    "XDG_RUNTIME_DIR",
)


class Unavailable(Exception):
    """Cashew could not be reached. The same request may work later."""


class Refused(Exception):
    """Cashew answered with an error."""


def programs() -> Path | None:
    """The folder of Cashew's commands: as recorded by `cashew install hermes`, else beside Python, else on PATH."""
    record = Path(__file__).with_name(INSTALLED)
    folders = [json.loads(record.read_text("utf-8"))["programs"]] if record.exists() else []
    found = shutil.which(
        "cashew-hook", path=os.pathsep.join([*folders, sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
    )
    return Path(found).parent if found else None


def _model_is_cached() -> bool:
    cache = Path(
        os.environ.get("HF_HOME")
        or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "huggingface"),
        "hub",
    )
    model = Path(os.environ.get("HF_HUB_CACHE") or cache, "models--Xenova--all-MiniLM-L6-v2")
    return any((model / name).is_file() for name in _WEIGHTS)


class Backend:
    def __init__(self, home: Path, settings: dict[str, Any]) -> None:
        self.folder, self.brain = home / "cashew", brain_path(home, settings)
        self.variables = {"CASHEW_HOME": str(self.folder), "CASHEW_DB": str(self.brain)}
        if not _model_is_cached():  # then it is downloaded to inside the Hermes home
            self.variables |= {
                "HF_HOME": str(self.folder / "models"),
                "HF_HUB_CACHE": str(self.folder / "models" / "hub"),
            }
        self._environment = {
            k: v for k, v in os.environ.items() if not k.startswith((*_NOT_INHERITED, "PYTHON"))
        } | self.variables
        values = {name: settings[key] for key, name in PASSED_ON.items() if settings[key] is not None}
        if not settings["db_path_override"]:  # a shared brain's private notes were never meant for Hermes
            values["privacy.llm_exclude_tags"] = []
        if "token_budget" in stored(home):
            values["hook.token_budget"] = min(settings["token_budget"], 2000)
        # JSON is YAML. Any LLM is Hermes's own, called from the plugin, and a shared model cache is only read.
        write_privately(
            self.folder / "config.yaml",
            json.dumps({**values, "llm.provider": "none", "embedding.fast_load": False}, indent=1),
            flush=False,
        )

    def in_own_terms(self, error: str) -> str:
        """config.yaml is written anew from cashew.json, so a wrong value has to be corrected there."""
        for key, name in PASSED_ON.items():
            origin = f"{name} (from {self.folder / 'config.yaml'})"
            error = error.replace(origin, f"{key} (from {self.folder.parent / 'cashew.json'})")
        return error

    def call(self, op: str, timeout: float, *, cancel: threading.Event | None = None, **arguments: Any) -> Any:
        if (folder := programs()) is None:
            raise Unavailable("the cashew-hook command was not found; run `cashew install hermes` again")
        request: bytes | None = json.dumps({"op": op, **arguments}).encode()
        deadline, pipe = time.monotonic() + timeout, subprocess.PIPE
        with subprocess.Popen(
            [folder / "cashew-hook", "call"],
            stdin=pipe,
            stdout=pipe,
            stderr=subprocess.DEVNULL,
            env=self._environment,
            cwd=self.folder,
        ) as process:
            while True:
                try:
                    output = process.communicate(request, timeout=0.25)[0]
                    break
                except subprocess.TimeoutExpired:
                    request = None
                    if time.monotonic() > deadline or (cancel and cancel.is_set()):
                        process.kill()
                        raise Unavailable(f"Cashew did not answer within {timeout:g} s") from None
        reply = json.loads(output or "{}")
        if not reply.get("ok"):
            error = self.in_own_terms(reply.get("error") or f"see {self.folder / 'logs' / 'hook.log'}")
            raise (Refused if reply.get("refused") else Unavailable)(error)
        return reply["result"]
