"""A shell line as the simple commands that it runs."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Language, Node

MAX_CHARS = 100_000
MAX_NESTING = 3  # of `bash -c`
_SHELLS = ("sh", "bash", "zsh", "dash")
# These run the rest of their arguments. Each has the flags that take a value.
_RUNNERS = {
    "sudo": "-u -g", "env": "-u -C", "command": "", "exec": "", "time": "", "nohup": "", "nice": "-n",
    "timeout": "-s -k", "xargs": "-n -I -P -L -d",
}  # fmt: skip
_GIT_VALUES = ("-C", "-c", "--git-dir", "--work-tree")
_LOOKING = frozenset(
    """cd ls cat head tail grep egrep rg find fd pwd which type wc tree stat file diff echo printf sort uniq cut
    tr awk sed jq nl less du date sleep true test [ tee column basename dirname ps lsof""".split()
)
_GIT_LOOKING = frozenset("status log diff show rev-parse ls-files blame grep check-ignore".split())
_READING = frozenset("cat head tail sed nl less bat".split())
_PATCHED = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$", re.M)


@dataclass(frozen=True)
class Command:
    words: tuple[str, ...]  # without quotes, variable assignments, redirections, and runners such as `sudo`
    written: str  # as it stands in the line
    folder: str  # where an earlier `cd` in the line has led
    output: tuple[str, ...]  # the files that it is redirected to
    input: tuple[str, ...]  # and from
    piped: bool  # another command's exit code takes the place of its own

    @property
    def program(self) -> str:
        return self.words[0]

    @property
    def only_looks(self) -> bool:
        if self.program == "git":
            return len(self.words) > 1 and self.words[1] in _GIT_LOOKING
        return self.program in _LOOKING and not self.changed

    @property
    def edits(self) -> bool:
        """Whether it changes what a file says. Copying, moving or removing one is a step that can be repeated."""
        return bool(self.changed) and self.program not in ("cp", "mv", "rm", "touch", "git")

    def _paths(self, words: tuple[str, ...] | list[str]) -> list[str]:
        plain = (word for word in words if word and not re.search(r"^-|[\s$*|;{}]|^/dev/|^[\d,]+p?$", word))
        return [os.path.normpath(os.path.join(self.folder, word)) for word in plain]

    @property
    def named(self) -> list[str]:
        """Every argument that could be a path from `folder`, before the shell expands it."""
        words = [*([] if self.program in ("echo", "printf") else self.words[1:]), *self.output, *self.input]
        return [word for word in words if word and not re.search(r"^-|[\n|;{}]|^/dev/|^[\d,]+p?$", word)]

    @property
    def read(self) -> list[str]:
        return self._paths(self.words[1:])[-1:] if self.program in _READING and not self.changed else []

    @property
    def changed(self) -> list[str]:
        """The files that it certainly writes, moves or removes."""
        words = self.words[1:] if self.program == "git" and self.words[1:2] in (("mv",), ("rm",)) else self.words
        program, rest = words[0], [word for word in words[1:] if word and not word.startswith("-")]
        if program in ("sed", "perl") and any(re.match(r"-\w{0,2}i|--in-place", word) for word in words):
            return self._paths([*rest[1:], *self.output])
        if program == "cp":
            return self._paths([*rest[-1:], *self.output])
        return self._paths([*(rest if program in ("tee", "touch", "mv", "rm") else []), *self.output])


@cache
def _language() -> "Language":
    import tree_sitter_bash
    from tree_sitter import Language

    return Language(tree_sitter_bash.language())


def _text(node: "Node") -> str:
    return (node.text or b"").decode("utf-8", "replace")


def _word(node: "Node") -> str:
    if node.type in ("concatenation", "command_name"):
        return "".join(map(_word, node.children))
    if node.type in ("string", "raw_string"):
        return _text(node)[1:-1]
    return re.sub(r"\\(.)", r"\1", _text(node))


def _without_flags(words: list[str], taking_values: list[str] | tuple[str, ...]) -> list[str]:
    while words and (words[0].startswith("-") or re.fullmatch(r"\w+=.*|[\d.]+[smh]?", words[0], re.S)):
        words = words[2:] if words[0] in taking_values else words[1:]
    return words


def _bare(words: list[str]) -> list[str]:
    while words and (program := os.path.basename(words[0])) in _RUNNERS and words[:2] != ["command", "-v"]:
        words = _without_flags(words[1:], _RUNNERS[program].split())
    if words and os.path.isabs(words[0]):
        words = [os.path.basename(words[0]), *words[1:]]
    return ["git", *_without_flags(words[1:], _GIT_VALUES)] if words[:1] == ["git"] else words


def _redirected(node: "Node") -> Iterator[tuple["Node", str]]:
    """The operands after each redirection of a command, with its operator. The parser hangs them on a statement."""
    while node.parent and node.parent.type in ("list", "pipeline") and not node.next_named_sibling:
        node = node.parent
    if node.parent and node.parent.type == "redirected_statement":
        for outer in node.parent.children_by_field_name("redirect"):
            for redirect in (outer, *outer.children_by_field_name("redirect")):
                operator = next((child.type for child in redirect.children if not child.is_named), "")
                for at, operand in enumerate(redirect.children_by_field_name("destination")):
                    yield operand, "" if at else operator


def _commands(line: str, folder: str, depth: int) -> Iterator[Command]:
    from tree_sitter import Parser

    waiting = [Parser(_language()).parse(line[:MAX_CHARS].encode("utf-8", "replace")).root_node]
    while waiting:
        node = waiting.pop()
        waiting += reversed(node.named_children)
        if node.type != "command" or not (name := node.child_by_field_name("name")):
            continue
        after = [(_word(operand), operator) for operand, operator in _redirected(node)]
        arguments = map(_word, node.children_by_field_name("argument"))
        if not (words := _bare([_word(name), *arguments, *(word for word, operator in after if not operator)])):
            continue
        script = next((at for at, word in enumerate(words[:-1]) if re.fullmatch(r"-\w*c", word)), 0)
        if depth < MAX_NESTING and (words[0] == "eval" or (words[0] in _SHELLS and script)):
            yield from _commands(words[script + 1] if script else " ".join(words[1:]), folder, depth + 1)
            continue
        stage = node.parent if node.parent and node.parent.type == "redirected_statement" else node
        output = tuple(word for word, operator in after if operator in (">", ">>", "&>"))
        piped = bool(stage.next_sibling and stage.next_sibling.type in ("|", "|&", "||"))
        given = tuple(word for word, operator in after if operator == "<")
        yield Command(tuple(words), _text(node), folder, output, given, piped)
        if words[0] == "cd" and len(words) > 1:
            folder = os.path.join(folder, words[1])


@lru_cache(maxsize=20_000)
def commands(line: str) -> tuple[Command, ...]:
    """In order, also those inside `$(…)`, a loop or `bash -c`. Text that is only quoted runs nothing."""
    return tuple(_commands(line, "", 0))


def working(line: str) -> list[tuple[str, ...]]:
    """The words of the commands that do more than look around."""
    return [command.words for command in commands(line) if not command.only_looks]


def patched(text: str) -> list[str]:
    """The files that a patch in Codex's format changes."""
    return _PATCHED.findall(text) if "*** Begin Patch" in text else []
