"""The routes that read. Each is a few calls on Brain."""

import os
from dataclasses import replace
from typing import Any

from cashew.brain.reading import make_view
from cashew.dashboard.request import Asked
from cashew.errors import BadInput
from cashew.layers import FACT
from cashew.recall.cards import Exchange
from cashew.records import PROPOSAL, STATES, TEAM_KIND, Memory, to_json

PAGE = 50
MAX_PAGE = 1000
SESSIONS = 20
EXCHANGES = 20
RECENT = 5
CONFLICTS = 30
COMMITMENTS = 10
EVIDENCE = 3


def _proposals(asked: Asked, proposed: list[Memory]) -> list[dict[str, Any]]:
    found = []
    for memory in proposed:
        neighbours = asked.brain.show(memory.id, asked.view).neighbours
        evidence = [n.memory for n in neighbours if n.kind == "derived" and not n.outgoing]
        found.append(to_json(memory) | {"evidence": evidence[:EVIDENCE]})
    return found


def home(asked: Asked) -> Any:
    brain, view = asked.brain, asked.in_project
    rules, proposed = brain.rules(view)
    commitments = brain.commitments(view, COMMITMENTS + 1)
    conflicts = len(brain.conflicts(brain.scoped(view), CONFLICTS + 1))
    return {
        "empty": not brain.memories(asked.any_state, limit=1),
        "rules": rules,
        "proposed": _proposals(asked, proposed),
        "commitments": commitments[:COMMITMENTS],
        "more_commitments": len(commitments) > COMMITMENTS,
        "sessions": brain.sessions(view, limit=RECENT),
        "conflicts": min(conflicts, CONFLICTS),
        "more_conflicts": conflicts > CONFLICTS,
        "learned": len(brain.learned(view)),
        "facts": brain.page(replace(view, layers=(FACT,), exclude_types=(PROPOSAL,)), limit=RECENT).memories,
    }


def choices(asked: Asked) -> Any:
    found = asked.brain.choices(asked.view)
    sources = [s | {"imported": os.path.isabs(s["root"]) and s["kind"] != TEAM_KIND} for s in found["sources"]]
    return found | {"sources": sources, "folder": asked.folder}


def memories(asked: Asked) -> Any:
    given, state = asked.given, asked.given.get("state") or "live"
    if state not in (*STATES, "any"):
        raise BadInput(f"There is no state {state!r}. Use any, or one of: {', '.join(STATES)}.")
    view = replace(
        make_view(tags=given.get("tag"), layer=given.get("layer"), project=asked.project),
        exclude_tags=asked.view.exclude_tags,
        states=STATES if state == "any" else (state,),
        types=(given["type"],) if given.get("type") else (),
    )
    limit, offset = asked.number("limit", PAGE, MAX_PAGE), asked.number("offset")
    return asked.brain.page(view, source=given.get("source") or None, limit=limit, offset=offset)


def memory(asked: Asked) -> Any:
    id_ = asked.given["id"]
    return to_json(asked.brain.show(id_, asked.any_state)) | {"history": asked.brain.history(id_, asked.any_state)}


def sessions(asked: Asked) -> Any:
    agent = asked.given.get("agent") or None
    found = asked.brain.sessions(asked.in_project, agent=agent, limit=SESSIONS + 1, offset=asked.number("offset"))
    return {"sessions": found[:SESSIONS], "size": SESSIONS, "more": len(found) > SESSIONS}


def _exchange(exchange: Exchange) -> dict[str, list[Memory]]:
    answer = exchange.answer
    return {"prompt": exchange.prompt, "steps": [e for e in exchange.episodes if e not in answer], "answer": answer}


def session(asked: Asked) -> Any:
    """With `at`, the page of exchanges that holds that episode."""
    found, offset = asked.brain.session(asked.given["id"], asked.view), asked.number("offset")
    for place, exchange in enumerate(found.exchanges):
        if any(memory.id == asked.given.get("at") for memory in (*exchange.prompt, *exchange.episodes)):
            offset = place - place % EXCHANGES
    return {
        "card": found.card,
        "statements": found.statements,
        "total": len(found.exchanges),
        "offset": offset,
        "size": EXCHANGES,
        "exchanges": list(map(_exchange, found.exchanges[offset : offset + EXCHANGES])),
    }


def graph(asked: Asked) -> Any:
    topic, subtopic = (int(asked.given[name]) if asked.given.get(name) else None for name in ("topic", "subtopic"))
    return asked.brain.map(asked.view, topic, subtopic, asked.number("offset"))


def _folder_of(asked: Asked, project: str) -> str | None:
    if os.path.isabs(project):
        return project
    return next(filter(os.path.isdir, asked.brain.folders(project)), None)


def search(asked: Asked) -> Any:
    brain, chosen = asked.brain, asked.project
    project = asked.folder if chosen is None else chosen
    hits = brain.try_prompt(asked.given["q"], project, _folder_of(asked, project), asked.view)
    passed = {id_ for hit in hits for id_ in hit.path} - {hit.id for hit in hits}
    return {
        "results": hits,
        "passed": [brain.get(id_, asked.view) for id_ in sorted(passed)],
        "gate": brain.settings.hook.relevance,
    }


def review(asked: Asked) -> Any:
    brain, view, sleep = asked.brain, asked.view, asked.brain.last_sleep()
    forgotten = brain.page(view.with_states("forgotten", "decayed"), limit=10)
    return {
        "proposed": _proposals(asked, brain.rules(view)[1]),
        "conflicts": brain.conflicts(view, CONFLICTS),
        "captured": brain.captured(view),
        "forgotten": forgotten.memories,
        "forgotten_total": forgotten.total,
        "sleep": sleep,
        "changes": brain.audit(asked.any_state, limit=12, cycle=sleep["id"]) if sleep else [],
    }


def activity(asked: Asked) -> Any:
    brain, view = asked.brain, asked.view
    return {
        "growth": brain.growth(view),
        "stored": brain.growth(view, stored=True),
        "injections": brain.injections(view),
        "timings": brain.metrics(24 * 7),
    }
