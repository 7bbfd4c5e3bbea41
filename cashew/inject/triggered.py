"""The memories whose triggers a tool call meets."""

import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from cashew import repository
from cashew.inject.session import AT_TRIGGER
from cashew.layers import RULE
from cashew.records import Memory, Trigger, View
from cashew.store import Store
from cashew.text import shell
from cashew.text.patterns import matches_command, matches_file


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


def _spelt_out(line: str, folder: str, home: str) -> list[str]:
    """A push that names no branch, as the push of the present one. Not if the line may leave that first."""
    commands = [command.words for command in shell.commands(line)]
    pushes = [words for words in commands if words[:2] == ("git", "push")]
    leaves = any(words[0] == "cd" or words[:2] in (("git", "checkout"), ("git", "switch")) for words in commands)
    if not pushes or leaves or " -C " in line or not (branch := repository.branch_of(folder, home)):
        return []
    named = [[word for word in words[2:] if word == "--tags" or not word.startswith("-")] for words in pushes]
    return [
        shlex.join([*words, *([] if own else ["origin"]), branch]).replace(" HEAD ", " ")
        for words, own in zip(pushes, named, strict=True)
        if own[1:] in ([], ["HEAD"]) and "--tags" not in own
    ]


def met_by(store: Store, view: View, command: str, files: Sequence[str], folder: str, home: str) -> list[Met]:
    if not (armed := store.triggers.armed(view)):
        return []
    patched = shell.patched(command)
    line = "" if command.startswith("*** Begin Patch") else command
    lines, paths = [line, *_spelt_out(line, folder, home)] if line else [], []
    if any(trigger.kind == "file" for triggers in armed.values() for trigger in triggers):
        named = [path for part in shell.commands(line) for path in part.named] if line else []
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
            is_file_name = trigger.kind == "command" or "." in plain[1:]
            entries.append((key, re.sub(r"\[.*?\]|[*?]", " ", plain).split() if is_file_name else []))
    return entries
