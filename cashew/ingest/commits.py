"""A repository's commit messages, as episodes with their files."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from cashew.english import commit_messages
from cashew.errors import BadSource
from cashew.ingest.reader import Item, Reader, Seen
from cashew.layers import DOCUMENT
from cashew.records import GIT_KIND, Document, Draft, Source, Step, Trigger, Unchanged
from cashew.redact import scrub
from cashew.repository import git_output, locate
from cashew.text.decode import storable

MAX_COMMITS = 1000  # the newest
MAX_CHARS = 3000
MAX_FILES = 20
FEW_FILES = 3  # a commit that changed more is about no file in particular
_FORMAT = "--format=%x00%x00%H%x00%at%x00%an%x00%B"


def _document(entry: str, source_of: dict[str, Source], project: str) -> Document:
    name, seconds, author, message, *files = entry.split("\0")
    files = [scrub(path.strip("\n")) for path in files if path.strip()][:MAX_FILES]
    text = scrub(commit_messages.without_trailers(message)[:MAX_CHARS]) or "(no message)"
    explains = commit_messages.explains(text) and not author.endswith("[bot]")
    is_for_files = explains and len(files) <= FEW_FILES and commit_messages.gives_a_reason(text)
    draft = Draft(
        text=text, form="turn", role="assistant", type="commit", authority=DOCUMENT, ref=name[:12], project=project,
        time=datetime.fromtimestamp(min(int(seconds or 0), 2**33), UTC), words_only=not explains, scrubbed=True,
        steps=tuple(Step("touch", path, name[:12], at, float(seconds or 0)) for at, path in enumerate(files)),
        triggers=tuple(Trigger("file", "/" + re.sub(r"[*?\[\\]", r"\\\g<0>", path))
                       for path in files if is_for_files),
    )  # fmt: skip
    return Document(source_of[name], [draft], version="read", reader="nobody")


def _read(path: Path, seen: Seen) -> Iterator[Item]:
    if not (checkout := locate(str(path))):
        raise BadSource(f"{path} is in no git repository. Name a checkout.")
    log = ("-C", str(path), "-c", "log.showSignature=false", "log", "--no-merges", "--encoding=UTF-8")
    names = git_output(*log, f"--max-count={MAX_COMMITS}", "--format=%H")
    if names is None:
        raise BadSource(f"git cannot read the history of {path}. See what `git log` says there.")
    root = storable(str(path))
    sources = {name: Source(GIT_KIND, f"{storable(checkout.folder)}@{name[:12]}", root) for name in names.split()}
    new = [name for name, source in sources.items() if not seen(source.locator)]
    yield from (Unchanged(source) for source in sources.values() if seen(source.locator))
    details = ("--no-walk=unsorted", "--stdin", "--name-only", "--no-renames", "-z", _FORMAT)
    if (output := git_output(*log, *details, stdin="\n".join(reversed(new))) if new else "") is None:
        raise BadSource(f"git cannot read the commits of {path}. See what `git log --name-only` says there.")
    for entry in re.split(r"\0\0(?=[0-9a-f]{40,64}\0)", output)[1:]:
        yield _document(entry, sources, checkout.folder)


READER = Reader(GIT_KIND, f"A repository's last {MAX_COMMITS:,} commit messages", lambda path: False, _read)
