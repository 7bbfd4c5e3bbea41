"""Where Cashew keeps its files. The hook uses this module, so it imports next to nothing."""

from __future__ import annotations

import os

from cashew.errors import BadInput, StorageFailure

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

MAX_SOCKET_BYTES = 103  # macOS; Linux allows 107
DEFAULT_WORKSPACE = "default"


def user_home(env: Mapping[str, str]) -> str:
    return env.get("HOME") or os.path.expanduser("~")


def home(env: Mapping[str, str], *parts: str) -> str:
    """Cashew's own folder, or a path inside it."""
    return os.path.join(env.get("CASHEW_HOME") or os.path.join(user_home(env), ".cashew"), *parts)


def claude_home(env: Mapping[str, str]) -> str:
    return env.get("CLAUDE_CONFIG_DIR") or os.path.join(user_home(env), ".claude")


def resolve(path: str, base: str, env: Mapping[str, str]) -> str:
    """Make a path absolute as its author meant it, whichever process reads it."""
    if path == "~" or path.startswith("~/"):
        path = user_home(env) + path[1:]
    return os.path.normpath(os.path.join(base, path))


def in_and_above(folder: str, names: Iterable[str]) -> list[str]:
    """The paths with these names that exist in a folder or in one above it."""
    found = [path for name in names if os.path.exists(path := os.path.join(folder, name))]
    parent = os.path.dirname(folder)
    return found if parent == folder else found + in_and_above(parent, names)


def workspace_db(name: str, env: Mapping[str, str]) -> str:
    if name == DEFAULT_WORKSPACE:
        return home(env, "graph.db")
    return home(env, "workspaces", checked_name(name, "workspace"), "graph.db")


def checked_name(name: str, what: str) -> str:
    if not (0 < len(name) <= 64 and name[0].isalnum() and all(c.isalnum() or c in "-_." for c in name)):
        raise BadInput(
            f"{name!r} is not a valid {what} name. Use up to 64 letters, digits, '-', '_' or '.', "
            "starting with a letter or digit."
        )
    return name


def socket_path(env: Mapping[str, str]) -> str:
    runtime = env.get("XDG_RUNTIME_DIR", "")
    default = os.path.join(runtime, "cashew", "daemon.sock") if os.path.isdir(runtime) else home(env, "daemon.sock")
    path = os.path.abspath(env.get("CASHEW_SOCKET") or default)
    if len(os.fsencode(path)) <= MAX_SOCKET_BYTES and (
        env.get("CASHEW_SOCKET") or os.path.exists(path) or not _is_in_read_only_folder(path)
    ):
        return path
    import hashlib

    folder = f"/tmp/cashew-{os.getuid()}"
    make_private_folder(folder)
    status = os.lstat(folder)
    if status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise StorageFailure(f"{folder} is not private to you. Remove it, or set CASHEW_SOCKET to a shorter path.")
    return os.path.join(folder, hashlib.sha256(os.fsencode(path)).hexdigest()[:24] + ".sock")


def _is_in_read_only_folder(path: str) -> bool:
    folder = os.path.dirname(path)
    while not os.path.exists(folder):
        folder = os.path.dirname(folder)
    return not os.access(folder, os.W_OK)


def make_private_folder(folder: str | os.PathLike[str]) -> None:
    """Create a folder and its missing parents, each owner-only. Existing ones keep their mode."""
    folder = os.path.abspath(folder)
    if not os.path.isdir(folder):
        make_private_folder(os.path.dirname(folder))
        os.makedirs(folder, 0o700, exist_ok=True)


def write_atomically(path: str | os.PathLike[str], text: str | Iterable[str], mode: int = 0o600) -> None:
    """Replace a file so that a crash or a full disk leaves the old text or the new. A symlink stays a symlink."""
    target = os.path.realpath(path)
    make_private_folder(os.path.dirname(target))
    partial = f"{target}.{os.urandom(4).hex()}.partial"
    try:
        with open(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            for piece in [text] if isinstance(text, str) else text:
                file.write(piece.encode("utf-8", "surrogateescape"))
            file.flush()
            os.fsync(file.fileno())
        os.replace(partial, target)
    except OSError as error:
        error.filename = os.fspath(path)  # a failed write names no file, and a failed open the partial one
        raise
    finally:
        if os.path.exists(partial):
            os.unlink(partial)


def open_log(env: Mapping[str, str], name: str) -> int:
    """A descriptor that appends to a log, which is rotated at a megabyte. In a read-only home nothing is logged."""
    path = home(env, "logs", name)
    if _is_in_read_only_folder(path):
        return os.open(os.devnull, os.O_WRONLY)
    make_private_folder(os.path.dirname(path))
    if os.path.exists(path) and os.path.getsize(path) > 1_000_000:
        os.replace(path, path + ".1")
    return os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)


def project_of(folder: str) -> str | None:
    """The git repository that holds a folder, as its main checkout's path. Worktrees share one."""
    from cashew.repository import locate

    checkout = locate(folder, os.path.realpath(user_home(os.environ)))
    return checkout.folder if checkout else None


def named_project(name: str, cwd: str, env: Mapping[str, str]) -> str:
    """What `--project` names: a folder, made absolute; the present repository by its name; or else just a name."""
    folder = resolve(name, cwd, env)
    if not os.path.isdir(folder):
        here = project_of(cwd)
        return here if here and os.path.basename(here) == name else name
    return os.path.realpath(folder)
