"""A branch of a git remote, as a list of files that only grows. A bare repository beside the brain caches it.

A commit is made on the remote's tip and pushed at once, or else thrown away. So git never merges, and no commit
waits with text that has since been made private.
"""

import os
import shutil
import signal
import subprocess
from collections.abc import Mapping
from pathlib import Path

from cashew import paths
from cashew.errors import SyncFailure
from cashew.redact import redact

BRANCH = "refs/heads/cashew"
SHA256_CHARS = 64
TIMEOUT = 600
_OUTGOING = "refs/outgoing"
_NO_QUESTIONS = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
}
_OF_ANOTHER_REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR")


# The user's own settings are for their repositories. Signing needs a terminal, and a reflog would keep purged text.
_OUR_SETTINGS = [
    word
    for setting in ("gc.autoDetach=false", "push.gpgSign=false", "core.logAllRefUpdates=false")
    for word in ("-c", setting)
]


def folder_of(brain: Path) -> Path:
    return brain.with_name(f"{brain.name}.sync")


def address_of(brain: Path) -> str | None:
    """The remote that a brain syncs with on this machine."""
    file = folder_of(brain) / "address"
    return file.read_text("utf-8") if file.exists() else None


def without_credentials(address: str) -> str:
    scheme, _, rest = address.partition("://")
    return f"{scheme}://{rest.rpartition('@')[2]}" if scheme.startswith("http") and rest else address


class Remote:
    def __init__(self, brain: Path, address: str, env: Mapping[str, str]) -> None:
        self.folder, self.address = folder_of(brain), address
        self._cache = self.folder / "cache.git"
        self._env = {name: value for name, value in env.items() if name not in _OF_ANOTHER_REPOSITORY}

    def _git(self, *arguments: str, stdin: bytes = b"") -> bytes:
        command = ["git", "--git-dir", str(self._cache), *_OUR_SETTINGS, *arguments]
        try:
            # With no terminal of its own, ssh cannot ask for a password either.
            child = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env=self._env | _NO_QUESTIONS,
                start_new_session=True,
            )
        except FileNotFoundError as error:
            raise SyncFailure("Sync needs `git`, which is not on PATH. Install it.") from error
        try:
            output, errors = child.communicate(stdin, TIMEOUT)
        except subprocess.TimeoutExpired:
            output, errors = b"", f"no answer in {TIMEOUT} seconds".encode()
        finally:
            if child.poll() is None:
                os.killpg(child.pid, signal.SIGTERM)
                child.wait()
        if child.returncode:
            shown = without_credentials(self.address)
            said = redact(" ".join(os.fsdecode(errors).replace(self.address, shown).split()))[0][:400]
            advice = "Check that git can push to it without asking for a password, and run `cashew sync` again."
            if "[remote rejected]" in said:
                advice = (
                    "The remote refused it. Allow pushes to the branch `cashew`, and forced ones for a rewrite."
                )
            raise SyncFailure(f"`git {arguments[0]}` failed for {shown}: {said}\nNothing is lost. {advice}")
        return output

    def save_address(self) -> None:
        paths.write_atomically(self.folder / "address", self.address)

    def tip(self) -> str:
        """The remote's newest commit. Empty if nothing has been sent yet."""
        if not (self._cache / "objects").exists():
            self._start_cache("sha1")
        tip = os.fsdecode(self._git("ls-remote", "--", self.address, BRANCH)).partition("\t")[0]
        if tip and (wanted := "sha256" if len(tip) == SHA256_CHARS else "sha1") != self._hash():
            self._start_cache(wanted)
        return tip

    def _hash(self) -> str:
        return "sha256" if b"sha256" in (self._cache / "config").read_bytes() else "sha1"

    def _start_cache(self, hash_: str) -> None:
        """Git cannot exchange commits between repositories that use different hashes."""
        shutil.rmtree(self._cache, ignore_errors=True)
        self._git("init", "--quiet", "--bare", "--template=", f"--object-format={hash_}")

    def fetch(self) -> str:
        for left in self._cache.rglob("*.lock"):  # by a sync that was killed
            left.unlink()
        self._git("fetch", "--quiet", "--no-tags", "--", self.address, f"+{BRANCH}:{BRANCH}")
        return self._git("rev-parse", BRANCH).decode().strip()

    def has(self, commit: str) -> bool:
        return commit.encode() in self._git("for-each-ref", "--format=%(objectname)", BRANCH)

    def names(self, commit: str) -> list[str]:
        listing = self._git("ls-tree", "-r", "-z", "--name-only", commit, "changes/") if commit else b""
        return sorted(name for name in os.fsdecode(listing).split("\0") if name.endswith(".jsonl"))

    def read(self, commit: str, name: str) -> bytes:
        return self._git("cat-file", "blob", f"{commit}:{name}")

    def push(self, tip: str, files: list[tuple[str, bytes]], *, replace: bool = False) -> str:
        """Add files, or with `replace` make them the whole history. It fails if `tip` is no longer the tip."""
        stream = [f"commit {_OUTGOING}\ncommitter Cashew <cashew@localhost> now\ndata 5\nSync\n".encode()]
        if tip and not replace:
            stream.append(f"from {tip}\n".encode())
        for name, content in files:
            stream += [f"M 100644 inline {name}\ndata {len(content)}\n".encode(), content, b"\n"]
        for left in self._cache.rglob("*.lock"):
            left.unlink()
        self._git("fast-import", "--quiet", "--force", "--date-format=now", stdin=b"".join(stream))
        try:
            lease = [f"--force-with-lease={BRANCH}:{tip}"] if replace else []
            self._git("push", "--quiet", "--no-verify", *lease, "--", self.address, f"{_OUTGOING}:{BRANCH}")
        except SyncFailure as error:
            if (
                not tip and "hash algorithm" in str(error) and self._hash() == "sha1"
            ):  # an empty remote tells only now
                self._start_cache("sha256")
                return self.push(tip, files, replace=replace)
            self.drop_unused()
            raise
        self._git("update-ref", BRANCH, _OUTGOING)
        return self._git("rev-parse", BRANCH).decode().strip()

    def drop_unused(self) -> None:
        """Erase from the cache whatever the remote's branch does not hold."""
        self._git("update-ref", "-d", _OUTGOING)
        self._git("reflog", "expire", "--expire=now", "--all")
        self._git("gc", "--quiet", "--prune=now")

    def drop_unused_there(self) -> bool:
        """The same for a remote on this machine. A host does it when it sees fit."""
        path = Path(self.address.removeprefix("file://"))
        path = path / ".git" if (path / ".git").is_dir() else path
        if not (path / "objects").is_dir():
            return False
        if (path / "logs" / BRANCH).exists():
            self._git("--git-dir", str(path), "reflog", "expire", "--expire=now", BRANCH)
            if BRANCH in (path / "HEAD").read_text("utf-8", "replace") and (path / "logs" / "HEAD").exists():
                self._git("--git-dir", str(path), "reflog", "expire", "--expire=now", "HEAD")
        self._git("--git-dir", str(path), "gc", "--quiet", "--prune=now")
        return True
