"""Checking memories against their project's checkout.

`record` and `follow` start git. `marked` only looks at files, so the hook may call it. Another branch may still
have what this one lacks, so nothing is ever hidden for it.
"""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from cashew import repository
from cashew.layers import STATEMENTS
from cashew.records import Memory, Trigger, View
from cashew.store import Store
from cashew.store.anchors import Anchor

M = TypeVar("M", bound=Memory)
MAX_NAMES = 8  # of each kind, in one memory
MAX_SYMBOLS = 300  # in one search of the checkout
MAX_COMMITS = 2000  # that are searched for renames
MAX_BYTES = 2_000_000
_RECORDED_TO = "names recorded to"
_FILE = re.compile(r"(?<![\w./@-])(?:\./)?((?:[\w.@-]+/)*[\w.-]*\w\.[A-Za-z]\w{0,7})(?![\w/-])")
_SYMBOL = re.compile(r"(?<![\w/-])(_*[A-Za-z][A-Za-z0-9]*(?:_[A-Za-z0-9]+|[a-z][A-Z][a-z]\w*)+)(?![\w/-]|\.\w)")


def folder_of(store: Store, project: str | None) -> str | None:
    """A checkout of it that is still there."""
    known = (row.folder for row in store.projects.folders() if row.project == project)
    return next((folder for folder in known if os.path.exists(f"{folder}/.git")), None)


def _git(top: str, *arguments: str) -> list[str]:
    return (repository.git_output("-C", top, *arguments) or "").split("\0")


def _moves(top: str) -> dict[str, str]:
    """Where each file went that was renamed; "" for one that was deleted. What is staged counts too."""
    how = ("--name-status", "--find-renames", "--diff-filter=RD", "-z")
    staged = _git(top, "diff", "--cached", *how)
    committed = _git(top, "-c", "log.showSignature=false", "log", f"-{MAX_COMMITS}", "--format=", *how)
    fields, moves = iter(filter(None, [*staged, *committed])), dict[str, str]()
    for status in fields:
        old = next(fields, "")
        new = next(fields, "") if status.strip().startswith("R") else ""
        moves.setdefault(old, moves.get(new, new))  # the newest come first
    return moves


def _files_with(top: str, symbols: Iterable[str]) -> dict[str, str]:
    """A file of code that has each."""
    patterns = [part for symbol in sorted(set(symbols))[:MAX_SYMBOLS] for part in ("-e", symbol)]
    search = ("-c", "grep.lineNumber=false", "-c", "grep.column=false", "grep", "--no-color", "-IowFz", *patterns)
    output = repository.git_output("-C", top, *search, "--", ":!*.md") if patterns else ""
    rows = (line.partition("\0") for line in reversed((output or "").split("\n")))
    return {symbol: file for file, _, symbol in rows if symbol}


def _named_in(top: str, memories: Sequence[Memory]) -> Iterator[Anchor]:
    """Only what the repository has or had counts, so "Node.js" is no file. A name that fits several is left out."""
    files = [(m.id, name) for m in memories for name in _FILE.findall(m.content)[:MAX_NAMES]]
    symbols = [(m.id, name) for m in memories for name in _SYMBOL.findall(m.content)[:MAX_NAMES]]
    present: dict[str, list[str]] = {}
    for path in _git(top, "ls-files", "-z") if files else []:
        present.setdefault(os.path.basename(path), []).append(path)
    moves = _moves(top) if any(os.path.basename(name) not in present for _, name in files) else {}
    for memory_id, name in files:
        paths = present.get(os.path.basename(name), [])
        fitting = [path for path in paths or moves if f"/{path}".endswith(f"/{name}")]
        if name in fitting or len(fitting) == 1:
            file = name if name in fitting else fitting[0]
            yield Anchor(memory_id, name, file, moved_to="" if paths else moves[file])
    holders = _files_with(top, (name for _, name in symbols))
    yield from (Anchor(memory_id, name, holders[name], True) for memory_id, name in symbols if name in holders)


def record(store: Store) -> None:
    """Note what the statements name that have been stored since the last call. A decision comes at its files."""
    last, newest = store.db.meta(_RECORDED_TO) or 0, store.memories.last_num()
    if newest == last:
        return
    by_project: dict[str, list[Memory]] = {}
    for memory in store.memories.after(View(layers=STATEMENTS), last, -1):
        if memory.project and not memory.generated:
            by_project.setdefault(memory.project, []).append(memory)
    tops = {project: top for project in by_project if (top := folder_of(store, project))}
    anchors = [anchor for project, top in tops.items() for anchor in _named_in(top, by_project[project])]
    decisions = {m.id for memories in by_project.values() for m in memories if m.type == "decision"}
    with store.writing():
        store.anchors.add(anchors)
        for memory_id in decisions - store.triggers.of(decisions).keys():
            files = [a.moved_to or a.file for a in anchors if a.memory == memory_id and not a.is_symbol]
            store.triggers.replace(memory_id, [Trigger("file", f"/{file}") for file in files])
        store.db.set_meta(_RECORDED_TO, newest)


def _is_there(anchor: Anchor, top: str) -> bool:
    file = Path(top, anchor.file)
    if not anchor.is_symbol or not os.path.isfile(file) or not os.access(file, os.R_OK):
        return os.path.exists(file)
    return file.stat().st_size > MAX_BYTES or anchor.name.encode() in file.read_bytes()


def follow(store: Store, project: str) -> None:
    """Find where the files and symbols went that are no longer in their place. Triggers go with a file."""
    top = folder_of(store, project) or ""
    lost = [anchor for anchor in store.anchors.in_project(project) if top and not _is_there(anchor, top)]
    armed = store.triggers.armed(View(project=project)) if top else {}
    watched = {t.pattern for own in armed.values() for t in own if t.kind == "file" and "*" not in t.pattern}
    gone = {pattern for pattern in watched if not os.path.exists(os.path.join(top, pattern.lstrip("/")))}
    if not (lost or gone):
        return
    moves, holders = _moves(top), _files_with(top, (anchor.name for anchor in lost if anchor.is_symbol))
    with store.writing():
        store.anchors.add(a._replace(file=holders.get(a.name, a.file)) for a in lost if a.is_symbol)
        store.anchors.add(a._replace(moved_to=moves.get(a.file, "")) for a in lost if not a.is_symbol)
        for memory_id, own in store.triggers.of(armed).items():
            if new := [moves[old] for t in own if t.pattern in gone and moves.get(old := t.pattern.lstrip("/"))]:
                store.triggers.replace(memory_id, [*own, *(Trigger("file", f"/{path}") for path in new)])


def _note(anchor: Anchor, top: str) -> str:
    if anchor.is_symbol:
        return f"{anchor.name} is no longer in {anchor.file}"
    if anchor.moved_to and os.path.exists(os.path.join(top, anchor.moved_to)):
        return f"{anchor.name} has been renamed to {anchor.moved_to}"
    return f"{anchor.name} is gone from this checkout"


def marked(store: Store, memories: Sequence[M], folder: str = "", home: str = "") -> list[M]:
    """With `outdated` filled in: by the working tree around `folder`, where that is of the memory's project."""
    anchors = store.anchors.of(memory.id for memory in memories if memory.project)
    if not anchors:
        return list(memories)
    checkout = repository.locate(folder, home) if os.path.isabs(folder) else None
    known = store.projects.folder(checkout.folder) if checkout else None
    tops = {project: folder_of(store, project) for project in {memory.project for memory in memories}}
    if known:
        tops[known.project] = str(repository.top(Path(os.path.realpath(folder)), home))
    found = []
    for memory in memories:
        top = tops[memory.project]
        notes = [_note(a, top) for a in anchors if top and a.memory == memory.id and not _is_there(a, top)]
        found.append(replace(memory, outdated=notes) if notes else memory)
    return found
