"""How other programs find ours, whatever their PATH and environment."""

import os
import sys
import sysconfig
from pathlib import Path

from cashew.config import Caller
from cashew.errors import NotFound

# Where things are, which a bare environment would lose. Never a key.
_LOCATIONS = (
    "HOME", "CASHEW_HOME", "CASHEW_SOCKET", "CASHEW_MODEL_CACHE", "CASHEW_BACKUP_DIR", "CASHEW_EMBEDDING_MODEL",
    "CASHEW_EMBEDDING_BACKEND", "HF_HOME", "HF_HUB_CACHE", "XDG_CACHE_HOME",
)  # fmt: skip


def script(name: str) -> str:
    """The absolute path of one of our commands."""
    folders = (
        os.path.dirname(os.path.abspath(sys.argv[0])),
        sysconfig.get_path("scripts"),
        os.path.dirname(sys.executable),
    )
    for path in (os.path.join(folder, name) for folder in folders):
        if os.path.isfile(path) and os.access(path, os.X_OK):
            return path
    raise NotFound(
        f"Cannot find the `{name}` command beside {sys.executable}. Install Cashew with pipx, uv or pip."
    )


def locations(caller: Caller) -> dict[str, str]:
    return {name: caller.env[name] for name in _LOCATIONS if caller.env.get(name)}


def bundled(name: str) -> Path:
    """A file from the top of the repository, which a wheel carries inside the package."""
    package = Path(__file__).parent
    return package / name if (package / name).exists() else package.parent / name
