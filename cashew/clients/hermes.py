"""Placing the Hermes plugin, checking it, and removing it."""

import inspect
import json
import re
import shutil
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from cashew import job_folder, paths, redact
from cashew.clients.hermes_plugin import backend, cron_job, settings
from cashew.config import Caller, load_settings
from cashew.errors import CashewError
from cashew.programs import script
from cashew.records import utc_now

_SOURCE = Path(backend.__file__).parent
# What hermes_plugin/shared.py imports, since Hermes cannot import Cashew.
_COPIED = {"job_folder.py": job_folder}
_REDACTION = Path(redact.__file__).parent


def default_home(env: Mapping[str, str]) -> Path:
    return Path(env.get("HERMES_HOME") or Path(paths.user_home(env), ".hermes"))


def plugin_folder(home: Path) -> Path:
    return home.absolute() / "plugins" / "cashew"


def _files() -> dict[str, str]:
    files = {file.name: file.read_text("utf-8") for file in _SOURCE.iterdir() if file.suffix in (".py", ".yaml")}
    files |= {name: inspect.getsource(module) for name, module in _COPIED.items()}
    files |= {f"redaction/{file.name}": file.read_text("utf-8") for file in _REDACTION.glob("*.py")}
    return files | {backend.INSTALLED: json.dumps({"programs": str(Path(script("cashew-hook")).parent)})}


def install(home: Path) -> tuple[Path, Path | None]:
    """Returns the folder, and where another plugin of that name was moved to."""
    folder, moved = plugin_folder(home), None
    if not uninstall(home, keep_script=True) and (folder.exists() or folder.is_symlink()):
        moved = home.absolute() / "cashew" / f"replaced-plugin-{utc_now():%Y%m%dT%H%M%S}"
        paths.make_private_folder(moved.parent)
        folder.rename(moved)
    for name, text in sorted(_files().items(), key=lambda file: file[0] != backend.INSTALLED):
        paths.write_atomically(folder / name, text, 0o644)
    return folder, moved


def uninstall(home: Path, *, keep_script: bool = False) -> bool:
    if not (plugin_folder(home) / backend.INSTALLED).exists():
        return False
    shutil.rmtree(plugin_folder(home))
    if not keep_script and (sleep := home / "scripts" / cron_job.SCRIPT).exists():
        paths.write_atomically(sleep, "#!/bin/bash\n# Cashew was uninstalled, so this job can be removed.\n", 0o700)
    return True


def fault(home: Path) -> tuple[str, str] | None:
    """What is wrong with the installation, and its fix."""
    folder = plugin_folder(home)
    if any(
        not (folder / name).exists() or (folder / name).read_text("utf-8") != text
        for name, text in _files().items()
    ):
        return f"the plugin in {folder} is not this Cashew's", "Run `cashew install hermes`."
    try:
        chosen = settings.load(home)
    except ValueError as error:
        return str(error), ""
    with TemporaryDirectory() as trial:  # the real config.yaml may be in use
        plugin = backend.Backend(Path(trial), chosen)
        try:
            load_settings(Caller(env=plugin.variables))
        except CashewError as error:
            return plugin.in_own_terms(str(error)).replace(trial, str(home)), ""
    config = home / "config.yaml"
    if not config.exists() or not re.search(
        r"provider[\"']?: *[\"']?cashew\b", config.read_text("utf-8", "replace")
    ):
        return "Hermes does not use the plugin yet", "Run `hermes config set memory.provider cashew`."
    return _spool_fault(home)


def _spool_fault(home: Path) -> tuple[str, str] | None:
    spool = job_folder.JobFolder(home / "cashew" / "spool")
    fix = f"Start Hermes, and read {home / 'cashew' / 'logs'}."
    if refused := spool.waiting(job_folder.FAILED):
        return f"{len(refused)} turns were refused, and wait in {spool.path}", fix
    yesterday = utc_now().timestamp() - 86_400
    if stuck := [path for path in spool.waiting() if Path(path).stat().st_mtime < yesterday]:
        return f"{len(stuck)} turns have waited for over a day", fix
    return None
