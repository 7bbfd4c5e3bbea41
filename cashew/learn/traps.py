"""Lessons without an LLM: a shape of command that keeps failing for one cause, and what worked instead."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

from cashew.english import gist
from cashew.layers import LESSON
from cashew.learn.trial import History
from cashew.records import CHANGED, EVERYTHING, LIVE, Draft, Evidence, Learned, Source, Trigger, View
from cashew.store.steps import Done
from cashew.text import failures, shell
from cashew.text.patterns import matches_command
from cashew.write.writer import Writer

SESSIONS = 2
# Of the sessions that used a shape, those in which it must have failed. Fewer will do if the way out is known.
SHARE, SHARE_WITH_FIX = 0.7, 0.5
CAUSE_WORDS = 5
LONGEST_WAY = 170  # characters
SOURCE = Source("learn", "learn")
_NAME = re.compile(r"[A-Za-z][\w:.-]{0,30}")
_FLAG = re.compile(r"--?[A-Za-z][\w-]*")


def shapes(line: str) -> Iterator[str]:
    """Patterns for a line's commands: their leading words, alone or with one flag, folder or special character."""
    for command in shell.commands(line):
        words = command.words
        depth = 1 + len(list(takewhile(_NAME.fullmatch, words[1:3])))  # the program, and its subcommands
        for size in range(1, depth + 1):
            lead = " ".join(words[:size])
            yield f"{lead} *"
            for word in words[size : size + 12]:
                if flag := _FLAG.match(word):
                    yield f"{lead} *{flag[0]}*"
                elif folder := re.match(r"[\w.-]+/", word):
                    yield f"{lead} {folder[0]}*" if word == words[size] else f"{lead} * {folder[0]}*"
                yield from (f"{lead} *{sign}*" for sign in "?![" if sign in word and " " not in word)


def cause(done: Done) -> tuple[str, ...]:
    """The first words of its error, without the paths and names that differ from one time to the next."""
    line = re.sub(r"(?<!\S)(?:\S*[/\\]\S*|\S+\.\w{1,5}\b)", " ", done.step.error.partition("\n")[0])
    return tuple(failures.signature(line)[:CAUSE_WORDS])


def _sessions(steps: list[Done]) -> set[str]:
    return {done.session for done in steps}


def _recurring(history: History, fixes: list[Done]) -> Iterator[tuple[Trigger, list[Done], str]]:
    """Each trap with its failures and what worked, those of most sessions first. No failure belongs to two."""
    groups: dict[tuple[str, tuple[str, ...]], list[Done]] = {}
    for done in history.commands:
        if done.step.outcome == "failed" and len(why := cause(done)) > 1:
            for shape in set(shapes(done.step.text)):
                groups.setdefault((shape, why), []).append(done)

    def rank(group: tuple[str, list[Done]]) -> tuple[int, bool, int]:
        shape, failed = group
        is_named = shape.replace("*", " ").split()[-1].strip("-/") in failed[0].step.error
        return len(_sessions(failed)), is_named, len(shape)

    taken: set[Done] = set()
    candidates = [(shape, failed) for (shape, _), failed in groups.items() if len(_sessions(failed)) >= SESSIONS]
    for shape, failed in sorted(candidates, key=rank, reverse=True):
        if len(_sessions([done for done in failed if done not in taken])) >= SESSIONS:
            trigger = history.tried(Trigger("command", shape), is_trap=True)
            if not trigger.armed:
                continue
            worked = _what_worked(trigger, failed, fixes)
            share = SHARE_WITH_FIX if worked else SHARE
            if len(_sessions(failed)) >= share * trigger.fired:
                taken.update(failed)
                yield trigger, failed, worked


def _what_worked(trigger: Trigger, failed: list[Done], fixes: list[Done]) -> str:
    why = cause(failed[0])
    own = [fix.step for fix in fixes if matches_command(trigger.pattern, fix.step.text) and cause(fix) == why]
    ways: Counter[str] = Counter()
    for fix in own:
        if not (fix.between and matches_command(trigger.pattern, fix.worked)):
            ways[f"`{fix.worked.removesuffix(' 2>&1')}`"] += 1
        elif fix.outcome != CHANGED:
            ways[fix.between] += 1
    whole = [way for way in ways if len(way) <= LONGEST_WAY and "\n" not in way]  # a part of a command is no help
    return min(whole, key=lambda way: (-ways[way], len(way)), default="")


def _text(trigger: Trigger, failed: list[Done], worked: str) -> str:
    error = failed[0].step.error.partition("\n")[0]
    text = f'`{trigger.pattern.removesuffix(" *")}` keeps failing here: "{gist.shorten(error, 140)}".'
    return f"{text} What worked: {worked}." if worked else text


def learn(writer: Writer, project: str | None, report: Learned) -> None:
    """Add the project's new traps, count the failures of the known ones, and try their triggers again."""
    store = writer.store
    if not project:
        return
    history, fixes = History(store, project), store.steps.latest(View(project=project), "fix", 1000)
    lessons = {
        m.id: m for m in store.memories.lessons(replace(EVERYTHING, project=project)) if m.project == project
    }
    triggers = store.triggers.of(lessons)
    for trigger, failed, worked in _recurring(history, fixes):
        episodes = {done.episode for done in failed}
        owners = {link.memory for link in store.evidence.resting_on(episodes, "support")}
        owners |= {id_ for id_, own in triggers.items() if any(t.pattern == trigger.pattern for t in own)}
        known = sorted(store.memories.many(owners, EVERYTHING).values(), key=lambda m: (m.state != "live", -m.num))
        is_ours = (
            bool(known)
            and known[0].source == SOURCE.locator
            and known[0].state == "live"
            and known[0].layer == LESSON
        )
        has_news = is_ours and worked and "What worked" not in known[0].content
        if known and not has_news:
            memory_id = known[0].id  # it may have been dismissed, or accepted, or put better by a model
        else:
            old = known[0].id if known else None
            draft = Draft(
                text=_text(trigger, failed, worked), form="lesson", type="trap", project=project, supersedes=old
            )
            memory_id = writer.write([draft], SOURCE, report)[0][0].memory_id or ""
        if memory_id and store.memories.many([memory_id], LIVE):
            with store.writing():
                store.evidence.add(
                    Evidence(memory_id, d.episode, "support", (), d.session, d.step.at) for d in failed
                )
                own = store.triggers.of([memory_id]).get(memory_id, [])
                if not any(
                    t.armed and matches_command(t.pattern, failed[0].step.text) for t in own if t.kind == "command"
                ):
                    store.triggers.replace(memory_id, [*own, trigger])
    retry(writer, history, project)


def retry(writer: Writer, history: History, project: str | None) -> None:
    """A trap that has been mended since stops firing."""
    store = writer.store
    traps = [
        m.id for m in store.memories.lessons(View(project=project)) if m.type == "trap" and m.project == project
    ]
    for memory_id, before in store.triggers.of(traps).items():
        after = [history.tried(trigger, is_trap=True) for trigger in before]
        if after != before and not store.memories.field(memory_id, "edited_at"):  # else the user has set them
            with store.writing():
                store.triggers.replace(memory_id, after)
