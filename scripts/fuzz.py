"""Fuzzes the parsers: `fuzz.py TARGET [--seconds N] [--keep FOLDER]`.

It needs atheris (`pip install atheris`), which is no dependency of the project. Raw bytes seldom get past a JSON
parser, so the fuzzer's bytes choose how to spoil a valid input. That is stored in a fresh brain and read back.
Anything but a CashewError or a reported skip is a find; each is printed once, and the exit code is then 1.
"""

import argparse
import copy
import io
import json
import logging
import math
import os
import shutil
import subprocess
import sys
import tempfile
import time
import traceback
import zipfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from datetime import timedelta, timezone
from functools import partial
from pathlib import Path
from typing import Any

import apsw
import atheris
import fuzz_seeds as seeds

with atheris.instrument_imports(include=[f"cashew.{name}" for name in ("clients", "sync", "ingest", "text")]):
    import harness

    from cashew import Brain, clients
    from cashew.capture import bookmark
    from cashew.embed.hashed import HashEmbedder
    from cashew.errors import CashewError
    from cashew.ingest import readers
    from cashew.learn import passes
    from cashew.records import EVERYTHING, LIVE, no_progress, utc_now
    from cashew.sync import changes, exchange
    from cashew.team import team_file, team_publish
    from cashew.text import dates, patterns, shell

    readers()

ODD_TEXTS = [
    "", " ", "\0", "a\0b", "\ud800", "/a\udc80", "\r", "\n", "\u2028", "\x1b[2J", "İ", "ı", "ſ", "K", "²", "٣",
    "\ufeff", "😀", "9" * 30, "9" * 5000, "/" + "a" * 5000, "~nobody-at-all", "-", "..", "%00", "NaN", "inf",
    "1e999", "vault:private", "<private>", "0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59",
    "1000-01-01", "9000-12-31", "1969-12-31", "2026-02-30", "24:00", "+99:99", "Z", "user", "assistant", "rule",
    "episode", "forgotten", "merged", "supersedes", "[", "{", "'", '"', "&a ", "*a", "!!binary ", '"\\ud800"',
    '"\\0"', '"\\U99999999"', "%YAML 9", ": ", "? ", "\t", "|", "#", "---\n", "```", "- ", "> ", "[[", "]]",
    "](", "%%", "doeſn't", "İt's", "auguſt 3", "laſt week", "ſix",
]  # fmt: skip
ODD_NUMBERS = [0, -1, 2**31, 2**63, -(2**63) - 1, 10**400, 1e308, -1e308, 1.9e11, -2.9e10, math.nan, math.inf]
ODD_VALUES: list[Any] = [None, True, False, [], {}, [None], [[]], [{}], {"a": {}}, ["a", 1], *ODD_NUMBERS]


class Spoiler:
    """Changes an input as the fuzzer's bytes say."""

    def __init__(self, data: bytes) -> None:
        self._data = atheris.FuzzedDataProvider(data)

    def below(self, limit: int) -> int:
        return int(self._data.ConsumeIntInRange(0, limit - 1))

    def pick(self, choices: list[Any]) -> Any:
        return copy.deepcopy(choices[self.below(len(choices))])

    def text(self, text: str) -> str:
        at = self.below(len(text) + 1)
        odd = self.pick(ODD_TEXTS) if self.below(4) else self._data.ConsumeUnicode(self.below(5))
        return f"{text[:at]}{odd}{text[at + self.below(4) :]}"

    def _value(self, old: Any, others: list[Any]) -> Any:
        way = self.below(5)
        if way == 0 and isinstance(old, str) and old.startswith('{"'):  # JSON within a string
            with suppress(ValueError):
                return json.dumps(self.structure(json.loads(old)))
        if way < 2 and isinstance(old, str):
            return self.text(old)
        if way < 3:
            return self.pick(ODD_VALUES)
        return self.pick(ODD_TEXTS if way == 3 else others)

    def structure(self, seed: Any) -> Any:
        whole = copy.deepcopy(seed)
        for _ in range(1 + self.below(6)):
            if not (places := list(_places(whole))):
                break
            (holder, key), way = places[self.below(len(places))], self.below(10)
            if way < 8:
                holder[key] = self._value(holder[key], [other[at] for other, at in places])
            elif way == 8:
                del holder[key]
            elif isinstance(holder, list):
                holder.insert(self.below(len(holder)), copy.deepcopy(holder[key]))
            else:
                holder[self.text(key)] = holder.pop(key)
        return whole

    def lines(self, seed: list[str]) -> str:
        lines = seed[:]
        for _ in range(1 + self.below(8)):
            at = self.below(len(lines))
            lines[at] = self.text(lines[at]) if self.below(5) else self.pick(["", *lines])
        return "".join(lines)

    def damaged(self, data: bytes) -> bytes:
        at = self.below(len(data) + 1)
        return data[:at] + bytes(self._data.ConsumeBytes(2)) + (data[at + 2 :] if self.below(4) else b"")

    def encoded(self, text: str) -> bytes:
        """Mostly as UTF-8."""
        way = self.below(24)
        text = text.replace("\n", "\r") if way == 23 else text
        data = text.encode({22: "utf-16", 21: "utf-8-sig"}.get(way, "utf-8"), "surrogatepass")
        return self.damaged(data) if way in (19, 20) else data

    def jsonl(self, seed: list[Any]) -> str:
        escaped = bool(self.below(2))
        return "".join(json.dumps(line, ensure_ascii=escaped) + "\n" for line in self.structure(seed))


def _places(value: Any) -> Iterator[tuple[Any, Any]]:
    """Each list or object within a value, with each of its keys."""
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from _places(value[key])


def _open(file: Path | str) -> Brain:
    return Brain.open(file, embedder=HashEmbedder())


class _OneFile:
    """Stands in for a git remote."""

    def __init__(self, content: bytes) -> None:
        self._content = content

    def names(self, tip: str) -> list[str]:
        return ["changes/00000/00-0.jsonl"]

    def read(self, tip: str, name: str) -> bytes:
        return self._content


class Targets:
    def __init__(self, home: Path) -> None:
        self.input, self._home = home / "input", home
        self._repository = harness.make_repository(home / "api")
        (self._repository / team_file.NAME).parent.mkdir()
        with _open(home / "small.db") as brain:
            brain.remember("The staging port is 8081.", project=str(self._repository))
        shutil.copy(home / "small.db", home / "other.db")
        with _open(home / "other.db") as brain:
            brain.remember("The staging port is now 9090.", ["ops"], project=str(self._repository))
            brain.purge(brain.remember("The locker is number 12 by the door.").id)
            (home / "s.jsonl").write_text("".join(json.dumps(line) + "\n" for line in seeds.cursor(str(home))))
            brain.capture(home / "s.jsonl", str(self._repository), client="cursor")
            self._export = list(brain.export())
            ids = [record["id"] for record in self._export if record["kind"] == "memory"]
            brain.store.sync.start()
            [file] = changes.outgoing(brain.store, ids, episodes=True)
        marker = {"kind": "private", "id": ids[0], "fingerprint": "0", "at": 1772442900.0, "digest": "0"}
        self._changes = [*map(json.loads, file.content.splitlines()), marker]

    @contextmanager
    def _brain(self) -> Iterator[Brain]:
        """Whatever was stored in it must then be readable, and fit to be exported and merged."""
        with _open(shutil.copy(self._home / "small.db", self.input / ".brain.db")) as brain:
            with suppress(CashewError):
                yield brain
            for card in brain.sessions():
                brain.session(card.id)
            brain.injector(LIVE).brief().text.encode()
            brain.injector(LIVE).prompt("What did we say about the staging port?", None, None).text.encode()
            brain.memories(EVERYTHING)
            lines = [json.dumps(record, allow_nan=False) for record in brain.export()]
            brain.merge(lambda: lines)

    def _saved(self, name: str, data: bytes) -> Path:
        (self.input / name).write_bytes(data)
        return self.input / name

    def _database(self, spoil: Spoiler) -> Path:
        seed = seeds.opencode(str(self._repository))
        with closing(apsw.Connection(str(self.input / "opencode.db"))) as db, db:
            for table, rows in seed.items():
                db.execute(f"CREATE TABLE {table} ({', '.join(rows[0])})")
                for row in rows:
                    row = row if spoil.below(3) else spoil.structure(row)
                    marks, values = zip(*(_column(row.get(name)) for name in rows[0]), strict=True)
                    db.execute(f"INSERT INTO {table} VALUES ({', '.join(marks)})", values)
        return self.input / "opencode.db"

    def transcripts(self, spoil: Spoiler) -> None:
        name = spoil.pick(list(clients.NAMES))
        client = clients.load(name)
        if name == "opencode":
            file = self._database(spoil)
        else:
            seed = getattr(seeds, client.KIND)(str(self._repository))
            file = self._saved("session-1.jsonl", spoil.encoded(spoil.jsonl(seed)))
        with self._brain() as brain:
            if spoil.below(2):
                brain.ingest(file, spoil.pick([client.KIND, None]), llm=False)
            else:
                path = file / "s" if name == "opencode" else file
                reading = bookmark.Reading(client, path, bookmark.Bookmark())
                str(reading.bookmark(session := reading.session(), 2**62))
                brain.capture(path, str(self._repository), session=session, client=name)

    def exports(self, spoil: Spoiler) -> None:
        if spoil.below(2):
            self._saved("export.jsonl", (text := spoil.jsonl(self._export)).encode("utf-8", "surrogatepass"))
            with self._brain() as brain:
                brain.merge(lambda: text.split("\n"))
            return
        chats = spoil.structure(spoil.pick([seeds.CLAUDE_ARCHIVE, seeds.CHATGPT]))
        name, data = "conversations.json", spoil.encoded(json.dumps(chats, ensure_ascii=bool(spoil.below(2))))
        if not spoil.below(4):
            method = spoil.pick([zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
            with zipfile.ZipFile(zipped := io.BytesIO(), "w", method) as archive:
                archive.writestr(name, data)
            name, data = "export.zip", spoil.damaged(zipped.getvalue())
        with self._brain() as brain:
            brain.ingest(self._saved(name, data), llm=False)

    def notes(self, spoil: Spoiler) -> None:
        with self._brain() as brain:
            for _ in range(1 + spoil.below(2)):  # the second is an edit
                self._saved("0002-queue.md", spoil.encoded(spoil.lines(seeds.NOTE)))
                brain.ingest(self.input, spoil.pick(["markdown", "obsidian"]), llm=False)

    def dates(self, spoil: Spoiler) -> None:
        text = spoil.pick(seeds.DATES)
        for _ in range(spoil.below(4)):
            text = spoil.text(text) if spoil.below(4) else f"{text} {spoil.pick(seeds.DATES)}"
        self._saved("date.txt", text.encode("utf-8", "surrogatepass"))
        now = utc_now().astimezone(timezone(timedelta(hours=spoil.below(27) - 12))) + timedelta(spoil.below(1500))
        dates.find_period(text, now)
        dates.maybe_time(spoil.pick(ODD_VALUES))
        for parse in (dates.parse_time, dates.end_of, partial(dates.start_of, now=now)):
            with suppress(CashewError):
                dates.day_of(parse(text))

    def shell(self, spoil: Spoiler) -> None:
        line = spoil.lines(seeds.SHELL)
        self._saved("line.sh", line.encode("utf-8", "surrogatepass"))
        for command in shell.commands(line):
            str((command.changed, command.read, command.named, command.only_looks))
        pattern = spoil.text("git push *main*")
        if not patterns.fault_in("command", pattern):
            patterns.matches_command(pattern, line)
        if not patterns.fault_in("file", pattern := spoil.text("db/**/*.sql")):
            patterns.matches_file(pattern, line[:80])

    def commits(self, spoil: Spoiler) -> None:
        """Written as git's own tools would never write them."""
        repository = harness.make_repository(self.input / "repository")
        message, name = spoil.encoded(spoil.lines(seeds.COMMIT)), json.dumps(spoil.text("db/a.sql"))
        stream = b"commit refs/heads/odd\ncommitter a <a@example.invalid> %d +0000\n" % spoil.below(2**40)
        stream += b"data %d\n%b\nM 644 inline %b\ndata 1\nx\n" % (len(message), message, name.encode())
        for command, given in (
            (["fast-import", "--quiet"], stream),
            (["symbolic-ref", "HEAD", "refs/heads/odd"], b""),
        ):
            subprocess.run(["git", *command], cwd=repository, input=given, capture_output=True)
        with self._brain() as brain:
            brain.ingest(repository, "git", llm=False)

    def edits(self, spoil: Spoiler) -> None:
        """The answers of the learning pass."""
        with self._brain() as brain:
            brain.capture(self._home / "s.jsonl", str(self._repository), client="cursor")
            prompt = passes.prepare(brain.writer(), passes.unread(brain.store, LIVE))
            answer = spoil.structure(
                seeds.edits([json.loads(row) for row in prompt.split("\n") if row[:2] == '{"'])
            )
            self._saved("answer.json", json.dumps(answer).encode())
            passes.take(brain.writer(), LIVE, answer)
            brain.lessons()

    def sync(self, spoil: Spoiler) -> None:
        with self._brain() as brain:
            if spoil.below(4):
                content = self._saved("changes.jsonl", spoil.encoded(spoil.jsonl(self._changes))).read_bytes()
                remote: Any = _OneFile(content)
                brain.store.sync.start()
                exchange._receive(brain.writer(), remote, "tip", no_progress)
                exchange.status(brain.store, episodes=brain.settings.sync.episodes)
            else:
                file = self._saved("team.md", spoil.encoded(spoil.lines(seeds.TEAM)))
                shutil.copy(file, self._repository / team_file.NAME)
                brain.follow_team(str(self._repository))
                team_publish.plan(brain.writer(), str(self._repository))


def _column(value: Any) -> tuple[str, Any]:
    """A placeholder and its value. Text goes as bytes, so that it may be invalid."""
    if value is None or isinstance(value, float) or (isinstance(value, int) and abs(value) < 2**63):
        return "?", value
    text = value if isinstance(value, str) else json.dumps(value)
    return "CAST(? AS TEXT)", text.encode("utf-8", "surrogatepass")


class Run:
    def __init__(self, target: str, seconds: float, keep: Path | None) -> None:
        self._home = Path(tempfile.mkdtemp()).resolve()
        harness.use_home(self._home)
        self._targets = Targets(self._home)
        self._target: Callable[[Spoiler], None] = getattr(self._targets, target)
        self._keep, self._end = keep, time.monotonic() + seconds
        self._inputs = 0
        self._finds: set[str] = set()

    def __call__(self, data: bytes) -> None:
        shutil.rmtree(self._targets.input, ignore_errors=True)
        self._targets.input.mkdir()
        self._inputs += 1
        try:
            self._target(Spoiler(data))
        except Exception as error:  # noqa: BLE001 - this is what is looked for
            self._report(error)
        if time.monotonic() > self._end:  # atheris would end the process without a word from us
            print(f"{self._inputs:,} inputs, {len(self._finds)} finds", flush=True)
            shutil.rmtree(self._home)
            os._exit(bool(self._finds))

    def _report(self, error: Exception) -> None:
        frames = [f"{Path(f.filename).name}:{f.lineno}" for f in traceback.extract_tb(error.__traceback__)]
        if (place := f"{type(error).__name__} at {' '.join(frames[-5:])}") not in self._finds:
            self._finds.add(place)
            print(f"{len(self._finds)}. {place}: {ascii(str(error))[:150]}", flush=True)
            if self._keep:
                kept = self._keep / str(len(self._finds))
                shutil.copytree(self._targets.input, kept, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*"))
                (kept / "traceback").write_text("".join(traceback.format_exception(error)), errors="replace")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument(
        "target", choices=["transcripts", "exports", "notes", "dates", "sync", "shell", "commits", "edits"]
    )
    parser.add_argument("--seconds", type=float, default=180)
    parser.add_argument("--keep", type=Path, help="a folder for the input and the traceback of each find")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    run = Run(arguments.target, arguments.seconds, arguments.keep)
    atheris.Setup([sys.argv[0], "-max_len=96", "-len_control=0", "-verbosity=0", "-timeout=60"], run)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
