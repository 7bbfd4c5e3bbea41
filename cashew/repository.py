"""What the disk and git say about a folder.

`locate` only looks at files, so it is cheap enough for every prompt. `identify` starts git, and its answer holds
until the checkout's stamp changes.
"""

import logging
import os
import re
import subprocess
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path
from urllib.parse import urlsplit

log = logging.getLogger("cashew")
GIT_SECONDS = 10
COMMIT = "commit:"
_SCP_LIKE = re.compile(r"(?:[^/]*@)?([^/:@]+):(.*)", re.S)  # git@host:owner/name


@dataclass(frozen=True)
class Checkout:
    folder: str  # for a worktree, its main checkout
    git_dir: str
    stamp: str  # changes with the remotes, with the first commit, and when another repository takes the folder
    superproject: str | None  # for a submodule, the folder of the repository that it is in


@dataclass(frozen=True)
class Identity:
    remote: str | None
    first_commit: str | None
    as_written: str | None = None  # the remote before SSH aliases and `insteadOf` are applied
    has_origin: bool = False


def _text(path: Path) -> str:
    try:
        return path.read_text("utf-8", "surrogateescape").strip()
    except OSError:
        return ""


def top(folder: Path, home: str) -> Path | None:
    """The working tree that holds a folder. Dotfiles kept in git do not make the whole home folder one project."""
    return next(
        (tree for tree in (folder, *folder.parents) if str(tree) != home and os.path.exists(tree / ".git")), None
    )


def _stamp(git_dir: Path) -> str:
    try:
        config = (git_dir / "config").stat()
    except OSError:
        return "unreadable"
    has_commits = any((git_dir / "refs").glob("heads/*")) or os.path.exists(git_dir / "packed-refs")
    return f"{config.st_ino}:{config.st_mtime_ns}:{has_commits}"


def locate(folder: str, home: str = "") -> Checkout | None:
    """The checkout that holds a folder."""
    tree = top(Path(os.path.realpath(folder)), home)
    if tree is None:
        return None
    git_dir, main = tree / ".git", tree
    if pointer := _text(git_dir).removeprefix("gitdir:").strip():  # a worktree or a submodule
        git_dir = Path(os.path.realpath(tree / pointer))
    if common := _text(git_dir / "commondir"):  # a worktree
        git_dir = Path(os.path.realpath(git_dir / common))
        main = git_dir.parent if git_dir.name == ".git" else git_dir
    return Checkout(str(main), str(git_dir), _stamp(git_dir), _superproject(tree, home))


def _superproject(tree: Path, home: str) -> str | None:
    outer = top(tree.parent, home)
    if outer is None or outer == tree:
        return None
    listed = re.findall(r"^[ \t]*path[ \t]*=[ \t]*+(.*\S)", _text(outer / ".gitmodules"), re.M)
    return str(outer) if str(tree.relative_to(outer)) in listed else None


def git_output(*arguments: str, stdin: str = "") -> str | None:
    """None if git fails, as it does where there is no commit yet."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    try:
        done = subprocess.run(
            ["git", *arguments], input=stdin.encode(), capture_output=True, env=env, timeout=GIT_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        log.warning("Cannot run git (%s), so this repository is known by its folder alone.", error)
        return None
    return None if done.returncode else done.stdout.decode("utf-8", "replace")


def _git(*arguments: str) -> list[str]:
    return (git_output(*arguments) or "").splitlines()


def normalised(url: str) -> str | None:
    """One spelling for a remote's SSH and HTTPS addresses, without credentials. None if it is not an address."""
    if "://" in url:
        # A password may hold any character, so everything up to the last @ goes before the rest is parsed.
        try:
            parts = urlsplit("//" + url.partition("://")[2].rpartition("@")[2])
        except ValueError:
            return None
        host, path = parts.hostname, parts.path
    elif match := _SCP_LIKE.fullmatch(url):
        host, path = match[1], match[2]
    else:
        return None
    if not host:
        return None
    host, path = host.lower().removeprefix("ssh.").removeprefix("www."), path.strip("/").removesuffix(".git")
    # Azure DevOps and Bitbucket Server put a word into the path of one of the two addresses.
    path = re.sub(r"^(?:v3|scm)/|(?<=/)_git/", "", path)
    return f"{host}/{path}".lower()


def _url(checkout: Checkout) -> str | None:
    lines = _git("config", "--file", f"{checkout.git_dir}/config", "--get-regexp", r"^remote\..*\.url$")
    urls = dict(line.partition(" ")[::2] for line in reversed(lines))
    return urls.get("remote.origin.url") or next((urls[key] for key in sorted(urls)), None)


def _real_host(alias: str) -> str:
    """What ~/.ssh/config calls a host. An IP address would not match the repository's other addresses."""
    applies = False
    for line in _text(Path.home() / ".ssh" / "config").splitlines():
        key, *values = line.replace("=", " ").lower().split() or [""]
        if key in ("host", "match"):
            applies = key == "host" and any(fnmatchcase(alias, pattern) for pattern in values)
        elif key == "hostname" and applies and values:
            return values[0].replace("%h", alias) if re.search("[a-z]{2}$", values[0]) else alias
    return alias


def _address(checkout: Checkout, url: str) -> str | None:
    """A remote's address, whatever short name the user has for its host."""
    if "." not in (normalised(url) or "").partition("/")[0]:  # for a real host, `insteadOf` may name a mirror
        url = "".join(_git("--git-dir", checkout.git_dir, "ls-remote", "--get-url", "--", url)) or url
    if not (address := normalised(url)) or url.startswith("http"):
        return address
    host, _, path = address.partition("/")
    return f"{_real_host(host).removeprefix('ssh.')}/{path}"


def _remote(checkout: Checkout, hops: int = 3) -> str | None:
    if not (url := _url(checkout)):
        return None
    if address := _address(checkout, url):
        return address
    if "://" in url and not url.startswith("file://"):
        return None
    path = os.path.realpath(os.path.join(checkout.folder, url.removeprefix("file://"))).removesuffix("/.git")
    if os.path.exists(f"{path}/.git"):  # a clone of another checkout is the project that that one is
        source = locate(path)
        return _remote(source, hops - 1) if source and hops else None
    if path.endswith(".git") or os.path.exists(f"{path}/HEAD"):
        return f"file:{path.removesuffix('.git')}"
    return None


@lru_cache(maxsize=64)
def identify(checkout: Checkout) -> Identity:
    first = _git("--git-dir", checkout.git_dir, "rev-list", "--first-parent", "--max-parents=0", "HEAD", "--")
    url = _url(checkout)
    return Identity(_remote(checkout), COMMIT + first[0][:16] if first else None, normalised(url or ""), bool(url))


def _beside(folder: str, home: str) -> Checkout | None:
    """For a folder that is gone: the checkout that it was a worktree of, as `shop-refunds` was of `shop`."""
    gone = Path(folder)
    while not gone.parent.exists():
        gone = gone.parent
    for joint in reversed([match.start() for match in re.finditer(r"[-._]", gone.name) if match.start()]):
        sibling, suffix = gone.with_name(gone.name[:joint]), gone.name[joint + 1 :]
        if (sibling / ".git").is_dir() and (checkout := locate(str(sibling), home)):
            was_used = _text(Path(checkout.git_dir, "packed-refs")) + _text(Path(checkout.git_dir, "logs", "HEAD"))
            branches = " ".join(map(str, Path(checkout.git_dir, "refs").rglob("*")))
            if suffix.replace("-", "/") in f"{was_used} {branches}".replace("-", "/") or "worktrees" in suffix:
                return checkout
    return None


def project_at(folder: str, home: str, remote: str = "") -> str | None:
    """What a session's folder belongs to: a main checkout's path, or a remote. None if nothing tells."""
    checkout = locate(folder, home)
    if remote and normalised(remote) and (checkout is None or identify(checkout).remote != normalised(remote)):
        return remote if checkout is None or not os.path.isdir(folder) else checkout.folder
    if checkout is None and not os.path.exists(folder):
        checkout = _beside(folder, home)
    return checkout.folder if checkout else None


def branch_of(folder: str, home: str) -> str:
    """Read from the files, since the hook must not start git. Empty if there is none."""
    if not (tree := top(Path(os.path.realpath(folder)), home)):
        return ""
    git_dir = tree / (_text(tree / ".git").removeprefix("gitdir:").strip() or ".git")
    return _text(git_dir / "HEAD").partition("ref: refs/heads/")[2]


def is_ignored(top: str, file: str) -> bool:
    return bool(_git("-C", top, "check-ignore", "--", file))


def head_stamp(checkout: Checkout) -> str:
    """Changes with each commit, pull and switch of branch. It needs no git."""
    log_file = Path(checkout.git_dir, "logs", "HEAD")
    return str(log_file.stat().st_size) if log_file.exists() else "0"
