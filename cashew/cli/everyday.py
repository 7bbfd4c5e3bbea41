"""The everyday verbs. `remember`, `search` and `forget` are the commands of `cashew memory` under shorter names."""

from __future__ import annotations

import os
from copy import copy
from dataclasses import replace
from typing import TYPE_CHECKING

import click

from cashew.cli import lessons, memory, options
from cashew.cli.options import command
from cashew.cli.session import Session, show
from cashew.text.dates import day_of
from cashew.text.display import clip, one_line, plural, short_id

if TYPE_CHECKING:
    from collections.abc import Sequence

    from cashew.records import Finding, Memory
    from cashew.views.week import Week

LISTED = 3
_MOMENTS = {
    "brief": "opened {} session",
    "subagent": "opened {} subagent",
    "prompt": "spoke on {} prompt",
    "tool": "spoke on {} tool call",
    "failure": "recalled a fix for {} failure",
    "stop": "stopped {} command",
}
_STATED_BY = {"user": "You said it", "team": "Your team's file says it", "model": "A model wrote it"}


def _at_top(original: click.Command, name: str, example: str) -> click.Command:
    made = copy(original)
    vars(made).update(name=name, top=True, epilog=f"\b\nExample:\n  {example}")
    return made


remember = _at_top(memory.add, "remember", 'cashew remember "Standup is at 09:45"')
search = _at_top(memory.search, "search", "cashew search when is standup")
forget = _at_top(memory.forget, "forget", "cashew forget 3f9a")


@command(example='cashew why 3f9a\ncashew why "integer cents"\ncashew why')
@click.argument("words", nargs=-1, metavar="[ID|WORDS]")
@options.for_model
@options.as_json
def why(session: Session, words: tuple[str, ...], as_json: bool) -> None:
    """Say where a memory came from; by default, those last given."""
    from cashew.errors import NotFound
    from cashew.projects import checkouts
    from cashew.records import STATES, to_json
    from cashew.views import injection_log
    from cashew.views.lessons import with_records

    with session.brain() as brain:
        view, text = brain.scoped(session.view(brain)), " ".join(words)
        wider = view.with_states("live", "superseded") if session.for_model else view.with_states(*STATES)
        if not words:
            found = [hit for entry in injection_log.injections(brain.store, view, 1) for hit, _ in entry["hits"]]
        elif memory.is_id(text):
            found = [brain.get(text, wider)]
        else:
            floor, here = brain.settings.recall.floor, replace(view, project=os.getcwd())
            found = [*brain.recall(text, 1, view=here, min_relevance=max(floor, brain.settings.hook.relevance))]
            found = found or [*brain.recall(text, 1, view=view, min_relevance=floor)]
        if not found:
            raise NotFound("No memory fits. Try `cashew search`." if words else "No hook has given anything yet.")
        sections, rows = [], []
        for record in with_records(brain.store, checkouts.marked(brain.store, found), view):
            sources, versions = brain.store.sources.mentions(record.id), brain.history(record.id, wider)
            names = list(dict.fromkeys(mention.source for mention in sources))
            stated = _STATED_BY.get(record.authority, "A document or a tool says it")
            where = lessons.where_it_holds(record)
            lines = [f"{record.id}  {one_line(record.content)}"]
            lines.append(f"  {stated}, on {day_of(record.time)}. It is a {record.state} {record.layer}, {where}.")
            lines += [f"  From {name}" for name in names[:LISTED] if name != "manual" and not record.evidence]
            lines += [
                f"  {day_of(e.time)}, session {short_id(e.session)}: {clip(one_line(e.content), 50)}"
                for e in record.evidence[: 2 * LISTED]
            ]
            lines += [f"  {lessons.trigger_line(trigger)}" for trigger in record.triggers]
            lines += [f"  Other version, {m.state}: {_short(m)}" for m in versions if m.id != record.id]
            lines += [f"  {one_line(change)}." for change in record.outdated]
            lines.append(f"  It has been given to {plural(record.given, 'session')}.")
            sections.append("\n".join(lines))
            rows.append(to_json(record) | {"sources": sources, "history": versions})
    show(as_json, {"results": rows}, "\n\n".join(sections))


def _short(found: Memory) -> str:
    return f"{found.id[:6]}  {clip(one_line(found.content), 22)}"


def _listed(memories: Sequence[Memory]) -> list[str]:
    more = [f"and {len(memories) - LISTED} more"] if len(memories) > LISTED else []
    return [*map(_short, memories[:LISTED]), *more]


def _working(findings: list[Finding]) -> list[str]:
    if problems := [finding for finding in findings if finding.status == "problem"]:
        return [f"No: {one_line(problem.detail)}. {problem.fix}" for problem in problems[:LISTED]]
    agents = [finding.detail for finding in findings if finding.check == "hooks" and finding.status == "ok"]
    notes = [
        one_line(f.detail)
        for f in findings
        if f.check in ("hook log", "capture", "learning") and f.status == "note"
    ]
    return [
        f"Yes, through {' and '.join(agents)}." if agents else "No agent is connected. Run `cashew setup`.",
        *notes,
    ]


def _waiting(week: Week, unread: int, learns: bool) -> list[str]:
    flags = {"rule": "", "stop": " --stop"}
    lines = [
        f"It keeps coming back: cashew lessons accept {found.id[:6]}{flags[found.offer or 'rule']}"
        for found in week.offered[:LISTED]
    ]
    lines += [f"A stop is proposed for {_short(rule)}; see `cashew rules`" for rule in week.proposed_stops[:LISTED]]
    if week.conflicts:
        lines.append(f"{plural(week.conflicts, 'possible conflict')}; see `cashew think --no-llm`")
    if unread and not learns:
        lines.append(f"No model has read {plural(unread, 'session')}; `cashew setup --learn` turns that on")
    return lines or ["Nothing."]


@command()
@options.as_json
def status(session: Session, as_json: bool) -> None:
    """Show whether it is working, and what it did this week."""
    from cashew.doctor import quick_look
    from cashew.learn.passes import STOPPED_BY, unread
    from cashew.records import LIVE, Finding, to_json
    from cashew.views import week

    findings = quick_look(session.caller)
    with session.brain() as brain:
        done, waiting = week.of(brain.store, LIVE, brain.clock()), len(unread(brain.store, LIVE))
        capture, stopped_by = brain.settings.capture, brain.store.db.meta(STOPPED_BY)
    if waiting and capture.llm and stopped_by:
        findings.append(Finding("learning", "note", f"The last learning pass stopped. {stopped_by}"))
    learned = ", ".join(plural(count, layer) for layer, count in done.learned.items()) or "Nothing new"
    gave = ", ".join(text.format(n) + "s" * (n != 1) for at, text in _MOMENTS.items() if (n := done.given.get(at)))
    budget = f"; at most {capture.daily_tokens:,} a day, with {plural(waiting, 'session')} unread" * capture.llm
    sections = {
        "Working": _working(findings) + ["Capture is off (capture.enabled)."] * (not capture.enabled),
        "Learned": [
            f"{learned} this week, in which it kept {plural(done.sessions, 'session')}.",
            *_listed(done.new_lessons),
        ],
        "Gave": [f"It {gave}." if gave else "Nothing this week."],
        "Came back": _listed(done.came_back) or ["No mistake that a session had been told of."],
        "Waiting": _waiting(done, waiting, capture.llm),
        "Cost": [f"{done.tokens:,} tokens this week{budget}."],
    }
    text = [f"{'' if at else name:11}{line}" for name, lines in sections.items() for at, line in enumerate(lines)]
    is_working = all(finding.status != "problem" for finding in findings)
    show(as_json, {"ok": is_working, "checks": findings, "unread": waiting, **to_json(done)}, "\n".join(text))


@command(example='eval "$(cashew completion bash)"')
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(session: Session, shell: str) -> None:
    """Print the script that completes commands in a shell."""
    from click.shell_completion import shell_complete

    shell_complete(
        click.get_current_context().find_root().command, {}, "cashew", "_CASHEW_COMPLETE", f"{shell}_source"
    )
