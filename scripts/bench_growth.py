"""Finds what grows much faster than its input: `bench_growth.py [patterns] [entries] [notes] [--only NAME]`.

patterns  every regular expression in the package, on repetitive texts and on repeats of what it matches itself
entries   the real entry points, on repetitive texts
notes     ingesting a private note again after an edit

Each is timed by CPU at one size and at ten times that. The exit code is 1 if anything grew more than thirtyfold.
"""

import argparse
import ast
import importlib
import json
import logging
import pkgutil
import random
import re
import signal
import string
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import harness

import cashew
from cashew import Brain
from cashew.embed.hashed import HashEmbedder
from cashew.errors import CashewError
from cashew.records import LIVE, utc_now
from cashew.redact import scrub, without_withheld
from cashew.text.dates import find_period, maybe_time

TOO_STEEP = 30
PARSER = importlib.import_module("re._parser")
METHODS = ("match", "fullmatch", "search", "finditer", "findall", "sub", "subn", "split")
RUNS = [
    *". \n\t`[(<*_-#>|\"'\\/:,!?=@%aA1é中", "a ", "a.", "a\n", "a-", "a/", "a_", "1.", "1 ", "aA", ". ", ".\n",
    " \n", "- ", "\n\n", "[[", "](", "` ", "ok ", "the port is 80 ", "Word. ", "No. ", "Why? Yes. ", "- item\n",
    "# Title\n", "a | b\n", "<private>", "</private>", "password: ", "remember that ", "Remember this. ",
    "error: ", "Date: 2020-01-02\n", "<a>", "<a></a>", "ps.",
]  # fmt: skip
# Patterns that are never given more than so many characters. They need only be quick at that length.
BOUNDED = {
    "config.load._PLACEHOLDER": 1000,  # not enforced: a value in the user's own settings
    "english.claims._TOKEN": 300,
    "english.forgetting._REQUEST": 1000,
    "english.lasting._COMMITMENT": 320,
    "english.lasting._DECISION": 320,
    "english.lasting._FACT": 320,
    "english.own_words._NOT_SAID": 5000,  # from each tag
    "english.remembering._ASKS_NOBODY": 120,
    "english.remembering._BEGINS_A_CLAUSE": 120,
    "english.remembering._LEADING_UP": 1000,
    "english.remembering._POLITE_END": 1000,
    "search.query._LEANS": 280,
    "search.query._WANTS": 280,
}
# What stands before and after a run.
FRAMES = [("", "x"), ("Remember that we use a", "x, ok?"), ("---\nstatus: a", "x\n---\nStatus: superseded by x")]
# Two runs, of which each part of the second might be read with all of the first.
PAIRS = [
    ("", "word ", ":\n", "- item\n", ""), ("- ", "word ", ":\n", "  - item\n", ""),
    ("# ", "word ", "\n", "- item\n", ""), ("", "Not so. ", "Never:\n", "- item\n", ""),
    ("", "word\n", "---\n", "Item one.\n\n", ""), ("", "name ", "|b\n-|-\n", "1|2\n", ""),
    ("", "a|", "\n", "-|", "\n", "1|\n", ""), ("---\ntitle: ", "word ", "\n---\n", "- item\n", ""),
    ("", "#tag ", "\n", "- #item\n", ""),
]  # fmt: skip
Shape = tuple[str, ...]  # the parts of a text, of which every second is repeated


class TooSlow(BaseException):
    """Not an Exception, so that the product does not catch it."""


def _interrupt(*_: object) -> None:
    raise TooSlow


def cpu_seconds(work: Callable[[], object], limit: float) -> float:
    """At most `limit`, when the work is cut short."""
    started = time.thread_time()
    signal.setitimer(signal.ITIMER_PROF, limit)
    try:
        with suppress(CashewError):
            work()
        signal.setitimer(signal.ITIMER_PROF, 0)
    except TooSlow:
        return limit
    return time.thread_time() - started


def steep(work: Callable[[str], object], shape: Shape, size: int, notable: float, limit: float) -> str:
    """The two times, if the larger is notable and too many times the smaller."""

    def seconds(chars: int) -> float:
        text = "".join(part * (chars // len(part)) if at % 2 else part for at, part in enumerate(shape))
        return cpu_seconds(partial(work, text), limit)

    if (large := seconds(10 * size)) < notable:
        return ""
    small = seconds(size)
    if large < limit and (large < TOO_STEEP * small or seconds(10 * size) < TOO_STEEP * small):
        return ""
    return f"{1000 * small:,.1f} ms, then {'over ' if large == limit else ''}{1000 * large:,.0f} ms on {shape!r}"


def modules() -> Iterator[ModuleType]:
    for found in pkgutil.walk_packages(cashew.__path__, "cashew."):
        if not found.name.endswith("__main__"):
            with suppress(ImportError):  # the Hermes plugin needs Hermes
                yield importlib.import_module(found.name)


def _held(value: object) -> Iterator[re.Pattern[Any]]:
    if isinstance(value, re.Pattern):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _held(item)


def _calls(module: ModuleType) -> Iterator[tuple[re.Pattern[Any], str, str]]:
    """The pattern, method and place of each call whose pattern does not depend on a local variable."""

    def value(node: ast.expr) -> Any:
        return eval(ast.unparse(node), dict(vars(module)))

    for node in ast.walk(ast.parse(Path(str(module.__file__)).read_text())):
        if not isinstance(node, ast.Call):
            continue
        place, (owner, _, method) = f"{module.__name__}:{node.lineno}", ast.unparse(node.func).rpartition(".")
        with suppress(NameError):
            if owner == "re" and method in METHODS:
                flags = [flag for flag in (*node.args[2:], *(k.value for k in node.keywords)) if _is_flag(flag)]
                yield re.compile(value(node.args[0]), sum(map(value, flags))), method, place
            elif method == "matches" and not owner:
                yield from ((pattern, "match", place) for pattern in _held(value(node.args[0])))
            elif method in METHODS and re.fullmatch(r"[\w.]+", owner):
                named = _held(eval(owner, dict(vars(module))))
                yield from ((pattern, method, f"{module.__name__}.{owner}") for pattern in named)


def _is_flag(node: ast.expr) -> bool:
    return bool(re.fullmatch(r"re\.[A-Z]+(?: \| re\.[A-Z]+)*", ast.unparse(node)))


def patterns() -> dict[tuple[re.Pattern[Any], str], str]:
    """By pattern and method, a place. A pattern whose calls cannot be told is taken to be searched for."""
    found: dict[tuple[re.Pattern[Any], str], str] = {}
    loaded = list(modules())
    for pattern, method, place in (call for module in loaded for call in _calls(module)):
        found.setdefault((pattern, method if method.endswith("match") else "finditer"), place)
    called = {pattern for pattern, _ in found}
    for module in loaded:
        for name, value in vars(module).items():
            for pattern in set(_held(value)) - called:
                found.setdefault((pattern, "finditer"), f"{module.__name__}.{name}")
    return {key: place for key, place in found.items() if isinstance(key[0].pattern, str)}


def _example(tree: Any, chance: random.Random, before: str, repeats: set[tuple[str, str]]) -> str:
    """A text that a parsed pattern is likely to match. Each repeat adds what led up to it, and its body."""
    text = ""
    for operation, value in tree:
        name = str(operation)
        if name == "LITERAL":
            text += chr(value)
        elif name == "RANGE":
            text += chr(chance.choice(value))
        elif name == "CATEGORY":
            kind = str(value).removeprefix("CATEGORY_")
            text += chance.choice({"DIGIT": "1", "SPACE": " \n", "WORD": "a1_", "NOT_WORD": ". -"}.get(kind, "a."))
        elif name in ("ANY", "NOT_LITERAL") or (name == "IN" and str(value[0][0]) == "NEGATE"):
            text += chance.choice("aa .1")
        elif name == "IN":
            text += _example([chance.choice(value)], chance, before + text, repeats)
        elif name == "BRANCH":
            text += _example(chance.choice(value[1]), chance, before + text, repeats)
        elif name in ("SUBPATTERN", "ATOMIC_GROUP"):
            text += _example(value[-1] if name == "SUBPATTERN" else value, chance, before + text, repeats)
        elif name.endswith("_REPEAT"):
            least, most, body = value
            unit = _example(body, chance, before + text, repeats)
            if most > 1000 and unit:
                repeats |= {(before + text, unit), ("", before + text + unit)}
            text += unit * max(least, chance.randint(0, 1))
    return text


def shapes_for(pattern: re.Pattern[str]) -> list[Shape]:
    chance, tree = random.Random(0), PARSER.parse(pattern.pattern, pattern.flags)
    repeats: set[tuple[str, str]] = set()
    for _ in range(300):
        _example(tree, chance, "", repeats)
    own = chance.sample(sorted(repeats), min(len(repeats), 120))
    return [(start, unit, end) for start, unit in (*own, *(("", run) for run in RUNS)) for end in ("\0~x", "\n(")]


def _apply(pattern: re.Pattern[str], method: str, text: str) -> None:
    result = getattr(pattern, method)(text)
    if method == "finditer":
        deque(result, 0)


def check_patterns(only: str) -> int:
    found, count = {key: place for key, place in patterns().items() if only in place}, 0
    for (pattern, method), place in found.items():
        work = partial(_apply, pattern, method)
        bound = BOUNDED.get(place.removeprefix("cashew."))
        size, notable = (bound // 10, 0.1) if bound else (2500, 0.01)
        results = (steep(work, shape, size, notable, 0.5) for shape in shapes_for(pattern))
        if result := next(filter(None, results), ""):
            count += 1
            print(f"{place} {method} {pattern.pattern[:50]!r}: {result}", flush=True)
    print(f"{count} of {len(found)} patterns grow too steeply")
    return count


def _transcript(file: Path, text: str) -> Path:
    call = {"type": "tool_use", "id": "call", "name": "Bash", "input": {"command": text}}
    result = {"type": "tool_result", "tool_use_id": "call", "content": text, "is_error": True}
    turns = [("user", text), ("assistant", [call]), ("user", [result]), ("assistant", text)]
    lines = (
        {"type": role, "uuid": f"u{at}", "parentUuid": f"u{at - 1}" if at else None, "message": {"content": said}}
        for at, (role, said) in enumerate(turns)
    )
    file.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return file


def _note(file: Path, text: str) -> Path:
    file.write_text(text)
    return file


def _with_brain(work: Callable[[Brain, Path, str], object], text: str) -> None:
    """The model is left out, since its cost for each piece is fixed and would hide the rest."""
    with tempfile.TemporaryDirectory() as folder, Brain.open(f"{folder}/b.db", embedder=HashEmbedder()) as brain:
        brain.remember("The staging port is 8081.")
        work(brain, Path(folder), text)


WITH_BRAIN: dict[str, Callable[[Brain, Path, str], object]] = {
    "extract": lambda brain, _, text: brain.extract(text, llm=False),
    "add": lambda brain, _, text: brain.remember(text),
    "prompt": lambda brain, _, text: brain.injector(LIVE).prompt(text, None, None),
    "failure": lambda brain, _, text: brain.injector(LIVE).failure(text, text),
    "capture": lambda brain, folder, text: brain.capture(_transcript(folder / "s.jsonl", text), None),
    "turn": lambda brain, _, text: brain.learn_turn(text, text),
    "note": lambda brain, folder, text: brain.ingest(_note(folder / "n.md", text), "obsidian", llm=False),
}
ENTRIES: dict[str, Callable[[str], object]] = {
    **{name: partial(_with_brain, work) for name, work in WITH_BRAIN.items()},
    "redaction": lambda text: scrub(without_withheld(text)),
    "dates": lambda text: (find_period(text, utc_now()), maybe_time(text)),
}


def check_entries(only: str, size: int) -> int:
    count, shapes = 0, [*((start, run, end) for start, end in FRAMES for run in RUNS), *PAIRS]
    for name, work in ((name, work) for name, work in ENTRIES.items() if only in name):
        work("What loads on first use is not counted.")
        own = [shape for shape in shapes if name == "note" or not shape[0].startswith("---")]
        for result in filter(None, (steep(work, shape, size, 0.2, 8) for shape in own)):
            count += 1
            print(f"{name}: {result}", flush=True)
    print(f"{count} texts grow too steeply at an entry point")
    return count


def edited_note_seconds(bullets: int) -> float:
    """To ingest a private note again, after a word was added to every other bullet."""
    chance = random.Random(0)
    vocabulary = ["".join(chance.choices(string.ascii_lowercase, k=7)) for _ in range(5000)]
    lines = [f"- {' '.join(chance.sample(vocabulary, 9))}" for _ in range(bullets)]
    edited = [line if at % 2 else f"{line} today" for at, line in enumerate(lines)]
    with tempfile.TemporaryDirectory() as folder, Brain.open(f"{folder}/b.db", embedder=HashEmbedder()) as brain:
        note, header = Path(folder, "diary.md"), "---\ntags: [vault:private]\n---\n"
        brain.ingest(_note(note, header + "\n".join(lines)), llm=False)
        return cpu_seconds(partial(brain.ingest, _note(note, header + "\n".join(edited)), llm=False), 120)


def check_notes() -> int:
    small, large = edited_note_seconds(200), edited_note_seconds(2000)
    print(f"An edited private note: {small:.2f} s for 200 bullets, {large:.2f} s for 2,000")
    return int(large > TOO_STEEP * small)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=["patterns", "entries", "notes"])
    parser.add_argument("--only", default="", help="a part of the name of a module or an entry point")
    parser.add_argument("--size", type=int, default=2000, help="the smaller text at an entry point, in characters")
    arguments = parser.parse_args()
    checks: dict[str, Callable[[], int]] = {
        "patterns": partial(check_patterns, arguments.only),
        "entries": partial(check_entries, arguments.only, arguments.size),
        "notes": check_notes,
    }
    if unknown := set(arguments.parts) - checks.keys():
        parser.error(f"there is no part {unknown.pop()}")
    logging.disable(logging.WARNING)
    signal.signal(signal.SIGPROF, _interrupt)
    with tempfile.TemporaryDirectory() as home:
        harness.use_home(Path(home))
        raise SystemExit(any([checks[part]() for part in arguments.parts]))  # noqa: C419 - all are to run


if __name__ == "__main__":
    main()
