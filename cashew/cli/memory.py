"""Commands on single memories. An ID may be shortened to its first four characters."""

from __future__ import annotations

import os
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from cashew.cli import options
from cashew.cli.options import command
from cashew.cli.session import Session, read_text, say, show, warn_if_sent
from cashew.cli.sleep import sleep
from cashew.text.dates import day_of, local
from cashew.text.display import clip, dumps, one_line, plural

if TYPE_CHECKING:
    from cashew.brain import Brain
    from cashew.records import Memory


def _brief(memory: Memory) -> str:
    return f"{memory.id}: {clip(one_line(memory.content), 25)}"


def is_id(text: str) -> bool:
    return len(text) >= 4 and not text.strip("0123456789abcdef")


def _meant(brain: Brain, text: str) -> str:
    """The id of the one statement with these very words. A near match is only ever listed."""
    from cashew.errors import NotFound
    from cashew.layers import STATEMENTS
    from cashew.records import View
    from cashew.text.words import canonical

    hits = brain.recall(text, 5, view=View(layers=STATEMENTS), min_relevance=brain.settings.recall.floor)
    if len(same := [hit for hit in hits if canonical(hit.content) == canonical(text)]) == 1:
        return same[0].id
    near = "".join(f"\n  {_brief(hit)}" for hit in hits)
    raise NotFound(
        f"No memory has the id {text!r}, so nothing was forgotten. Give an id, as `cashew search` shows.{near}"
    )


def _may_replace(old: Memory) -> None:
    if old.layer == "rule":
        raise click.UsageError("Only the user changes a rule. Ask them, and then leave out --for-model.")


_triggers = options.stack(
    click.option(
        "--on-command",
        multiple=True,
        metavar="PATTERN",
        help="Give it when such a command is run, as in 'git push *main*'.",
    ),
    click.option(
        "--on-file",
        multiple=True,
        metavar="GLOB",
        help="Give it when such a file is read or changed, as in 'db/*.sql'.",
    ),
    click.option("--stop", is_flag=True, help="For a rule: refuse the command until you have been asked."),
)


def _tried(brain: Brain, memory: Memory) -> list[str]:
    """How its triggers would have done on its project's history."""
    from cashew.cli.lessons import trigger_line

    if not (triggers := brain.store.triggers.of([memory.id]).get(memory.id)):
        return []
    from cashew.learn.trial import History

    history = History(brain.store, memory.project)
    tried = [replace(history.tried(trigger, is_trap=False), armed=trigger.armed) for trigger in triggers]
    return [f"It {'' if trigger.stop else 'comes '}{trigger_line(trigger)}." for trigger in tried]


def _list(memories: list[Memory], as_json: bool, if_none: str) -> None:
    from cashew.views.present import listing

    show(as_json, {"results": memories}, listing(memories) or if_none)


@options.group(example='cashew memory add "Standup is at 09:45" --tags team\ncashew memory search standup')
def memory() -> None:
    """Add, find, edit and forget single memories.

    An ID may be shortened to its first four characters.
    """


memory.add_command(sleep, "consolidate")


@memory.command()
@click.argument("text")
@options.describing
@click.option("--type", help="fact, observation, insight, decision, commitment, belief, or your own.")
@click.option("--importance", type=click.FloatRange(0, 1), help="From 0 to 1; by default it follows the type.")
@click.option("--agent", metavar="NAME", help="The agent whose memory it is.")
@click.option("--rule", is_flag=True, help="It is a standing instruction, given to every session.")
@click.option("--supersedes", metavar="ID", help="The memory that this one corrects.")
@_triggers
@options.no_llm
@options.for_model
@options.as_json
def add(
    session: Session,
    text: str,
    on_command: tuple[str, ...],
    on_file: tuple[str, ...],
    stop: bool,
    no_llm: bool,
    as_json: bool,
    **about: Any,
) -> None:
    """Store a fact or a rule, verbatim.

    A TEXT of - is read from standard input.
    """
    from cashew.curate.control import checked_triggers
    from cashew.redact import MARK

    text = read_text("-").strip() if text == "-" else text
    if session.for_model and about["rule"]:
        raise click.UsageError("Only the user makes a rule. Ask them, and then leave out --for-model.")
    if stop and not about["rule"]:
        raise click.UsageError("--stop is for rules. Add --rule.")
    checked_triggers("rule", list(on_command), list(on_file), stop)
    with session.brain(create=True) as brain:
        if session.for_model and about["supersedes"]:
            _may_replace(brain.get(about["supersedes"], session.view(brain)))
        about |= {
            "project": session.project(brain, about["project"]),
            "agent": about["agent"] and brain.store.agents.get(about["agent"]).name,
        }
        if session.for_model:  # what it replaces or repeats may be private, so only its id is told
            if about["project"]:
                brain.projects.for_model(about["project"], os.getcwd())
            stored = brain.remember(text, llm=False, authority="model", **about)
            if (on_command or on_file) and stored.authority == "model":
                brain.set_triggers(stored.id, on_command, on_file)
            stays = about["supersedes"] and brain.get(about["supersedes"]).state == "live"
            told = (
                " What it would replace is the user's own word, so that stays, marked. Ask them." if stays else ""
            )
            show(as_json, {"id": stored.id}, f"Remembered {stored.id}.{told}")
            return
        stored = brain.remember(text, llm=not no_llm, **about)
        if on_command or on_file:
            brain.set_triggers(stored.id, on_command, on_file, stop=stop)
        lines = [
            f"{'Remembered' if stored.outcome == 'added' else 'Already known, and strengthened'} {_brief(stored)}"
        ]
        lines += [f"It supersedes {_brief(brain.get(id_))}" for id_ in stored.superseded]
        lines += [f"In this project it overrides {_brief(brain.get(id_))}" for id_ in stored.overrides]
        lines += [
            f"It may conflict with {_brief(old)}"
            for id_ in stored.conflicts
            if (old := brain.get(id_)).state == "live"
        ]
        lines += _tried(brain, stored)
        if stored.state == "superseded":
            lines.append("A later statement corrects it, so it is kept as history.")
    for warning in stored.warnings:
        say(warning)
    if stored.content.count(MARK) > text.count(MARK):
        say("A secret was redacted before storing.")
    show(as_json, stored, "\n".join(lines))


@memory.command()
@click.argument("query", nargs=-1, required=True)
@options.searching
@options.as_json
def search(session: Session, query: tuple[str, ...], as_json: bool, **arguments: Any) -> None:
    """Find memories. Unlike `context`, this does not count as using them."""
    result = session.ask("search", query=" ".join(query), **arguments)
    click.echo(dumps({"results": result["results"]}, 2) if as_json else result["text"] or "Nothing relevant found.")


@memory.command()
@click.option("--project", metavar="FOLDER|NAME", help="Only this project's, and those for everywhere.")
@options.for_model
@options.as_json
def shown(session: Session, project: str | None, as_json: bool) -> None:
    """List what the hooks last gave a model, and what was last learned from sessions."""
    from cashew.inject import notices
    from cashew.views import injection_log
    from cashew.views.present import listing

    with session.brain() as brain:
        view = session.view(brain, project=project)
        entries, learned = (
            injection_log.injections(brain.store, brain.scoped(view), 3),
            notices.learned(brain.store, brain.scoped(view), brain.clock())[:10],
        )
    recalled = list({memory.id: memory for entry in entries for memory, _ in entry["hits"]}.values())
    text = f"Recalled:\n{listing(recalled) or 'Nothing.'}\n\nLearned:\n{listing(learned) or 'Nothing.'}"
    show(as_json, {"recalled": recalled, "learned": learned}, text)


@memory.command("list")
@options.filters
@click.option(
    "--state",
    type=click.Choice(["live", "superseded", "merged", "decayed", "forgotten", "all"]),
    default="live",
    help="By default, live.",
)
@click.option("--type", "kind", help="Only this type.")
@options.limit
@options.as_json
def list_memories(
    session: Session, state: str, kind: str | None, limit: int, as_json: bool, **filters: Any
) -> None:
    """List rules, lessons and facts, newest first; with --layer episode, messages."""
    from cashew.layers import STATEMENTS
    from cashew.records import STATES

    with session.brain() as brain:
        view = session.view(brain, **filters)
        view = replace(view, states=STATES if state == "all" else (state,), types=(kind,) if kind else ())
        found = brain.memories(view if view.layers or kind else view.within(STATEMENTS), limit=limit)
    _list(found, as_json, "There are no such memories. `--layer episode` lists the messages of sessions and chats.")


@memory.command("show")
@options.for_model
@click.argument("id")
@options.exclude_tags
@options.as_json
def show_memory(session: Session, id: str, exclude_tags: list[str], as_json: bool) -> None:
    """Show a memory with its sources, its edges and why it is in its state."""
    from cashew.records import STATES, to_json

    with session.brain() as brain:
        states = ("live", "superseded") if session.for_model else STATES
        detail = brain.show(id, session.view(brain, exclude_tags=exclude_tags).with_states(*states))
    m = detail.memory
    flags = [
        name
        for name, on in (
            ("pinned" if m.pinned else "permanent", m.permanent),
            ("core", m.core),
            ("generated", m.generated),
        )
        if on
    ]
    facts = {
        "id": m.id,
        "state": ", ".join([m.state, *flags]),
        "layer": m.layer,
        "type": m.type,
        "domain": m.domain,
        "tags": ", ".join(m.tags),
        "under": m.context,
        "project": m.project,
        "session": m.session,
        "agent": m.agent,
        "from": "the team's file" if m.from_team else None,
        "said": f"{local(m.time):%Y-%m-%d %H:%M %Z}",
        "strength": f"{m.tier}, importance {m.importance:.2f}, used {m.access_count} times",
    }
    sections = {
        "Sources": [f"{day_of(s.time)}  {s.source}" + (f" ({s.ref})" if s.ref else "") for s in detail.sources],
        "Edges": [f"{n.kind:10} {'→' if n.outgoing else '←'} {_brief(n.memory)}" for n in detail.neighbours],
        "Changes": [f"{day_of(c.time)}  {c.action}: {c.reason}" for c in detail.changes],
    }
    lines = [
        m.content or "(purged)",
        "",
        *(f"{name:10}{one_line(value)}" for name, value in facts.items() if value),
    ]
    for title, rows in sections.items():
        if rows:
            lines += ["", title, *(f"  {one_line(row)}" for row in rows[:20])]
        if len(rows) > 20:
            lines.append(f"  and {len(rows) - 20} more")
    show(
        as_json,
        to_json(m) | {key: value for key, value in to_json(detail).items() if key != "memory"},
        "\n".join(lines),
    )


@memory.command()
@click.argument("id")
@click.argument("text", required=False)
@click.option("--type", help="A new type.")
@click.option("--domain", help="A new domain.")
@options.tag_list("--tags", "Tags to add.")
@options.tag_list("--remove-tags", "Tags to take off.")
@_triggers
@click.option("--no-triggers", is_flag=True, help="Take off its commands, files and stop.")
@options.as_json
def edit(
    session: Session,
    id: str,
    text: str | None,
    tags: list[str],
    remove_tags: list[str],
    on_command: tuple[str, ...],
    on_file: tuple[str, ...],
    stop: bool,
    no_triggers: bool,
    as_json: bool,
    **changes: Any,
) -> None:
    """Change a memory. New TEXT makes a new version; the old one stays as history."""
    if text is None and not (
        tags or remove_tags or on_command or on_file or stop or no_triggers or any(changes.values())
    ):
        raise click.UsageError("Give the new TEXT, or an option that says what to change.")
    with session.brain() as brain:
        with brain.act("edit"):
            edited = brain.retag(brain.edit(id, text, **changes).id, tags, remove_tags)
            if no_triggers:
                brain.set_triggers(edited.id)
            if on_command or on_file or stop:
                brain.set_triggers(edited.id, on_command, on_file, stop=stop)
        tried = _tried(brain, edited)
        warn_if_sent(brain.store.sync.exposed(brain.store.memories.versions(edited.id)))
    show(as_json, edited, "\n".join([f"Now {_brief(edited)}", *tried]))


@memory.command()
@click.argument("id")
@options.exclude_tags
@options.as_json
def history(session: Session, id: str, exclude_tags: list[str], as_json: bool) -> None:
    """Show every version of a fact, oldest first."""
    from cashew.records import EVERYTHING

    with session.brain() as brain:
        _list(brain.history(id, EVERYTHING.without(exclude_tags)), as_json, "")


@memory.command()
@click.argument("id")
@click.argument("where", metavar="global|PROJECT")
@options.as_json
def scope(session: Session, id: str, where: str, as_json: bool) -> None:
    """Make a memory hold everywhere, or move it to a project, given by its folder or name."""
    with session.brain() as brain:
        moved = brain.move(id, None if where == "global" else session.project(brain, where))
    show(as_json, moved, f"In {moved.project or 'every project'}: {_brief(moved)}")


@memory.command()
@click.argument("winner")
@click.argument("loser")
@click.option("--keep-both", is_flag=True, help="Both are true.")
@options.as_json
def settle(session: Session, winner: str, loser: str, keep_both: bool, as_json: bool) -> None:
    """Settle a conflict: WINNER is true, and LOSER becomes its history."""
    with session.brain() as brain:
        brain.settle(winner, loser, keep_both=keep_both)
        _list([brain.get(winner), brain.get(loser)], as_json, "")


@memory.command()
@click.argument("id")
@click.option("--purge", is_flag=True, help="Also erase its text from the file. This cannot be undone.")
@click.option(
    "--everywhere", is_flag=True, help="With --purge: also erase every other sentence that has its words."
)
@options.as_json
def forget(session: Session, id: str, purge: bool, everywhere: bool, as_json: bool) -> None:
    """Hide a memory, given by its id or its very words."""
    from cashew.curate.forgetting import reached_by, still_quoting
    from cashew.records import EVERYTHING

    if everywhere and not purge:
        raise click.UsageError("--everywhere goes with --purge.")
    with session.brain() as brain:
        id = id if is_id(id) or brain.store.memories.many([id], EVERYTHING) else _meant(brain, id)
        if not purge:
            gone = brain.forget(id)
            copies, quoting = reached_by(brain.store, gone.id), still_quoting(brain.store, gone)
            lines = [f"Forgot {gone.id}. `cashew memory restore {gone.id}` brings it back."]
            lines += [f"Also hid its words in the message {id_}." for id_ in copies]
            lines += [
                f"{_brief(brain.get(id_))} still has its words. `cashew forget {id_}` hides that."
                for id_ in quoting
            ]
            show(
                as_json,
                {"id": gone.id, "state": gone.state, "copies": copies, "quoting": quoting},
                "\n".join(lines),
            )
            return
        purged = brain.purge(id, everywhere=everywhere)
        warn_if_sent(brain.store.sync.exposed([purged.id, *purged.derived]))
        lines = [f"Purged {purged.id} from the file, its indexes and its WAL."]
        lines += [f"Its words are also gone from {other}." for other in purged.derived]
        lines += [
            f"{other} still quotes it: {clip(one_line(brain.get(other).content), 25)}" for other in purged.quoting
        ]
    if purged.quoting:
        lines.append(f"`cashew forget {purged.id} --purge --everywhere` erases those sentences too.")
    lines += [f"This backup still holds it: {path}" for path in purged.backups]
    show(as_json, purged, "\n".join(lines))


@command(example="cashew undo\ncashew undo --list")
@click.argument("act", type=click.IntRange(1, 2**62), required=False)
@click.option("--list", "only_list", is_flag=True, help="List the latest acts, and undo none.")
@options.as_json
def undo(session: Session, act: int | None, only_list: bool, as_json: bool) -> None:
    """Take back your last change, or the one with this number."""
    with session.brain() as brain:
        if only_list:
            acts = brain.store.acts.since(0, 20)
            lines = [
                f"{a.id:<5}{local(a.time):%Y-%m-%d %H:%M}  {a.state:8}{a.kind} "
                + clip(one_line(" ".join(a.targets)), 20)
                for a in acts
            ]
            show(as_json, {"acts": acts}, "\n".join(lines) or "Nothing has been changed by hand yet.")
            return
        undone, ids = brain.undo(act)
    show(
        as_json,
        {"act": undone.id, "kind": undone.kind, "changed": ids},
        f"Undid {undone.kind}: {plural(len(ids), 'memory')} put back.",
    )


@memory.command()
@click.argument("id")
@options.as_json
def restore(session: Session, id: str, as_json: bool) -> None:
    """Bring back a memory that was forgotten, superseded, merged or decayed."""
    with session.brain() as brain:
        restored = brain.restore(id)
        rivals = [n.memory for n in brain.show(restored.id).neighbours if n.kind == "tension"]
    lines = [f"Restored {_brief(restored)}"]
    lines += [f"It conflicts with {_brief(rival)}; `cashew memory settle` ends that." for rival in rivals]
    show(as_json, restored, "\n".join(lines))


@memory.command()
@click.argument("id")
@options.as_json
def done(session: Session, id: str, as_json: bool) -> None:
    """Close a commitment, so that it leaves the brief. `memory restore` opens it again."""
    with session.brain() as brain:
        closed = brain.done(id)
    show(as_json, closed, f"Done: {_brief(closed)}")


def _pinning(pinned: bool, help: str) -> Any:
    @command("pin" if pinned else "unpin", help=help)
    @click.argument("id")
    @options.as_json
    def run(session: Session, id: str, as_json: bool) -> None:
        with session.brain() as brain:
            changed = brain.pin(id, pinned)
        show(as_json, changed, f"{'Pinned' if pinned else 'Unpinned'} {_brief(changed)}")

    return run


pin = _pinning(True, "Keep a memory from ever fading.")
unpin = _pinning(False, "Let a memory fade again.")


@command()
@click.option("--stats", is_flag=True, help="Only count them.")
@options.exclude_tags
@options.as_json
def permanent(session: Session, stats: bool, exclude_tags: list[str], as_json: bool) -> None:
    """List the memories that never fade."""
    with session.brain() as brain:
        found = brain.memories(session.view(brain, exclude_tags=exclude_tags), limit=-1, pinned=True)
    if stats:
        show(as_json, {"permanent": len(found)}, f"Permanent memories: {len(found)}")
    else:
        _list(found, as_json, "No memory is pinned. `cashew pin ID` does that.")
