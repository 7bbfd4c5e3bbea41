"""The memories whose triggers a tool call meets."""

import glob
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from cashew import repository
from cashew.inject.session import AT_TRIGGER
from cashew.layers import RULE
from cashew.records import Memory, Trigger, View
from cashew.store import Store
from cashew.text import shell
from cashew.text.patterns import matches_command, matches_file

MAX_GLOBBED = 20


class Met(NamedTuple):
    memory: Memory
    stops: bool


def _from_top(paths: Sequence[str], folder: str, home: str) -> list[str]:
    """Each from the top of the working tree that it is in. One in another repository is left out."""
    found, own = [], repository.locate(folder, home)
    for path in (os.path.realpath(os.path.join(folder, path)) for path in paths[:200] if len(path) < 1000):
        parent = os.path.dirname(path)
        is_ours = own is None or ((other := repository.locate(parent, home)) and other.git_dir == own.git_dir)
        if is_ours:
            found.append(os.path.relpath(path, repository.top(Path(parent), home) or os.path.realpath(folder)))
    return found


def _spelt_out(line: str, folder: str, home: str) -> Iterator[str]:
    """Each push that names no branch, as a push of the branch that is checked out by then."""
    switched = ""
    for command in shell.commands(line):
        after = zip(command.words[2:], command.words[1:], strict=False)
        named = [
            word for word, before in after if not word.startswith("-") and before not in ("-o", "--push-option")
        ]
        if command.words[:2] in (("git", "checkout"), ("git", "switch")) and named and "--" not in command.words:
            switched = named[0]
        elif command.words[:2] == ("git", "push") and named[1:] in ([], ["HEAD"]) and "--tags" not in command.words:
            elsewhere = re.findall(r" -C +[\"']?([^\s\"']+)", command.written)
            place = os.path.join(folder, *(_expanded(step, folder, home) for step in (command.folder, *elsewhere)))
            if branch := switched or repository.branch_of(place, home):
                words = [word for word in command.words if word != "HEAD"]
                yield shlex.join([*words, *([] if named else ["origin"]), branch])


def _expanded(path: str, folder: str, home: str) -> str:
    return re.sub(r"^(?:~|\$HOME|\$PWD)(?=/|$)", lambda found: folder if found[0] == "$PWD" else home, path)


def _files_named(line: str, folder: str, home: str) -> Iterator[str]:
    for command in shell.commands(line):
        for word in command.named:
            path = os.path.join(_expanded(command.folder, folder, home), _expanded(word, folder, home))
            yield from islice(glob.iglob(path, root_dir=folder), MAX_GLOBBED) if "*" in path else [path]


def met_by(store: Store, view: View, command: str, files: Sequence[str], folder: str, home: str) -> list[Met]:
    if not (armed := store.triggers.armed(view)):
        return []
    patched = shell.patched(command)
    line = "" if command.startswith("*** Begin Patch") else command
    lines, paths = [line, *_spelt_out(line, folder, home)] if line else [], []
    if any(trigger.kind == "file" for triggers in armed.values() for trigger in triggers):
        named = _files_named(line, folder, home) if line else []
        paths = _from_top([*files, *patched, *named], folder, home)

    def is_met(trigger: Trigger) -> bool:
        if trigger.kind == "command":
            return any(matches_command(trigger.pattern, spelling) for spelling in lines)
        return any(matches_file(trigger.pattern, path) for path in paths)

    met = {id_: hits for id_, triggers in armed.items() if (hits := list(filter(is_met, triggers)))}
    memories = sorted(store.memories.many(met, view).values(), key=lambda memory: -memory.num)
    return [Met(m, m.layer == RULE and any(trigger.stop for trigger in met[m.id])) for m in memories]


def watched(store: Store, view: View) -> list[tuple[str, list[str]]]:
    """The entries of a `Watchlist`. A stop has no id there, since it holds however often it has been shown."""
    armed = store.triggers.armed(view)
    entries = []
    for memory in store.memories.many(armed, view).values():
        for trigger in armed[memory.id]:
            key = "" if trigger.stop else AT_TRIGGER + memory.id if memory.layer == RULE else memory.id
            # A file may be named from any folder, so only the last part of its pattern is sure to be there.
            plain = trigger.pattern if trigger.kind == "command" else trigger.pattern.rpartition("/")[2]
            is_file_name = trigger.kind == "command" or "." in plain[1:] or memory.type == "commit"
            entries.append((key, re.sub(r"\[[^][]*\]|[*?]", " ", plain).split() if is_file_name else []))
    return entries
