"""The routes that read. Each is a few calls on Brain."""

import os
from dataclasses import replace
from typing import Any

from cashew import clients
from cashew.dashboard.request import Asked
from cashew.errors import BadInput
from cashew.inject import notices
from cashew.inject.offers import SessionContext
from cashew.inject.preview import judged_search
from cashew.layers import FACT
from cashew.records import STATES, TEAM_KIND, Memory, View, to_json
from cashew.views import details, graph_map, injection_log
from cashew.views.cards import Exchange
from cashew.views.filters import make_view

PAGE = 50
MAX_PAGE = 1000
SESSIONS = 20
EXCHANGES = 20
RECENT = 5
CONFLICTS = 30
COMMITMENTS = 10


def home(asked: Asked) -> Any:
    brain, view = asked.brain, asked.in_project
    rules = brain.rules(view)[0]
    commitments = brain.store.catalogue.open_commitments(brain.scoped(view), COMMITMENTS + 1)
    conflicts = len(brain.conflicts(brain.scoped(view), CONFLICTS + 1))
    return {
        "empty": not brain.memories(asked.any_state, limit=1),
        "rules": rules,
        "proposed": brain.lessons(view),
        "commitments": commitments[:COMMITMENTS],
        "more_commitments": len(commitments) > COMMITMENTS,
        "sessions": brain.sessions(view, limit=RECENT),
        "conflicts": min(conflicts, CONFLICTS),
        "more_conflicts": conflicts > CONFLICTS,
        "learned": len(notices.learned(brain.store, brain.scoped(view), brain.clock())),
        "facts": brain.store.catalogue.page(brain.scoped(replace(view, layers=(FACT,))), limit=RECENT).memories,
    }


def choices(asked: Asked) -> Any:
    found = asked.brain.store.catalogue.choices(asked.view)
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
    return asked.brain.store.catalogue.page(
        asked.brain.scoped(view), source=given.get("source") or None, limit=limit, offset=offset
    )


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
    return graph_map.level(asked.brain.store, asked.view, topic, subtopic, asked.number("offset"))


def _folder_of(asked: Asked, project: str) -> str | None:
    if os.path.isabs(project):
        return project
    return next(
        filter(
            os.path.isdir,
            (known.folder for known in asked.brain.store.projects.folders() if known.project == project),
        ),
        None,
    )


def search(asked: Asked) -> Any:
    brain, chosen = asked.brain, asked.project
    project = asked.folder if chosen is None else chosen
    folder = _folder_of(asked, project)
    told = clients.load(clients.DEFAULT).instructions(folder, brain.env, False) if folder else []
    injector = brain.injector(View(project=project), SessionContext(told=lambda: told))
    hits = judged_search(brain.recaller, injector, asked.given["q"], brain.scoped(asked.view))
    passed = {id_ for hit in hits for id_ in hit.path} - {hit.id for hit in hits}
    return {
        "results": hits,
        "passed": [brain.get(id_, asked.view) for id_ in sorted(passed)],
        "gate": brain.settings.hook.relevance,
    }


def review(asked: Asked) -> Any:
    brain, view, sleep = asked.brain, asked.view, asked.brain.store.journal.last_cycle()
    forgotten = brain.store.catalogue.page(brain.scoped(view.with_states("forgotten", "decayed")), limit=10)
    return {
        "proposed": brain.lessons(view),
        "conflicts": brain.conflicts(view, CONFLICTS),
        "captured": brain.store.memories.captured(view, ("capture", "chat"), 20),
        "forgotten": forgotten.memories,
        "forgotten_total": forgotten.total,
        "sleep": sleep,
        "changes": brain.audit(asked.any_state, limit=12, cycle=sleep["id"]) if sleep else [],
    }


def activity(asked: Asked) -> Any:
    brain, view = asked.brain, asked.view
    return {
        "growth": brain.store.census.by_day(view, stored=False),
        "stored": brain.store.census.by_day(view, stored=True),
        "injections": injection_log.injections(brain.store, view, 20),
        "timings": details.timings(brain.store, brain.clock(), hours=24 * 7),
    }
