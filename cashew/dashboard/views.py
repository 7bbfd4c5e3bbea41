"""The routes that read. Each is a few calls on Brain."""

import os
from dataclasses import replace
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from cashew import clients
from cashew.dashboard.request import Asked
from cashew.errors import BadInput
from cashew.inject import notices
from cashew.inject.offers import SessionContext
from cashew.inject.preview import judged_search
from cashew.layers import FACT, RECORDS
from cashew.projects import checkouts
from cashew.records import STATES, TEAM_KIND, View, to_json
from cashew.repository import COMMIT
from cashew.views import details, graph_map, injection_log, lessons
from cashew.views.cards import Exchange, card
from cashew.views.filters import make_view

PAGE = 50
MAX_PAGE = 1000
SESSIONS = 20
EXCHANGES = 20
RECENT = 5
CONFLICTS = 30
COMMITMENTS = 10
DELIVERIES = 20
_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table").disable(["link", "image", "autolink"])


def home(asked: Asked) -> Any:
    brain, view = asked.brain, asked.in_project
    rules = lessons.with_records(brain.store, brain.rules(view)[0], brain.scoped(view))
    commitments = brain.store.catalogue.open_commitments(brain.scoped(view), COMMITMENTS + 1)
    conflicts = len(brain.conflicts(brain.scoped(view), CONFLICTS + 1))
    return {
        "empty": not brain.memories(asked.any_state, limit=1),
        "rules": rules,
        "lessons": brain.lessons(view),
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
    names = {
        known.project: os.path.basename(known.folder)
        for known in asked.brain.store.projects.folders()
        if known.project.startswith(COMMIT) and known.project in found["projects"]
    }
    return found | {"sources": sources, "names": names, "folder": asked.folder}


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
    if words := asked.given.get("find"):
        brain = asked.brain
        hits = brain.recall(
            words, 100, view=asked.in_project.within(RECORDS), min_relevance=brain.settings.recall.floor
        )
        named = map(brain.store.sessions.named, dict.fromkeys(hit.session for hit in hits if hit.session))
        fitting = [session for session in named if session and agent in (None, session.agent)][:SESSIONS]
        return {"sessions": [card(brain.store, s, asked.view) for s in fitting], "size": SESSIONS, "more": False}
    found = asked.brain.sessions(asked.in_project, agent=agent, limit=SESSIONS + 1, offset=asked.number("offset"))
    return {"sessions": found[:SESSIONS], "size": SESSIONS, "more": len(found) > SESSIONS}


def _parsed(text: str) -> Any:
    """Markdown as nested lists of a tag and its children, so that the page never has to take HTML."""

    def tree(node: SyntaxTreeNode) -> Any:
        if node.is_root or node.children:
            return ["" if node.is_root or node.hidden else node.tag, *map(tree, node.children)]
        if node.type in ("fence", "code_block"):
            return ["pre", node.content]
        return [node.tag, node.content] if node.tag else node.content

    return tree(SyntaxTreeNode(_MARKDOWN.parse(text)))


def _exchange(exchange: Exchange) -> dict[str, Any]:
    answer = exchange.answer
    return {
        "prompt": exchange.prompt,
        "steps": [e for e in exchange.episodes if e not in answer],
        "answer": answer,
        "parsed": {piece.id: _parsed(piece.content) for piece in answer},
    }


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
    return graph_map.level(
        asked.brain.store, asked.brain.scoped(asked.in_project), topic, subtopic, asked.number("offset")
    )


def search(asked: Asked) -> Any:
    brain, chosen = asked.brain, asked.project
    project = asked.folder if chosen is None else chosen
    folder = project if os.path.isabs(project) else checkouts.folder_of(brain.store, project)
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
    brain, view, sleep = asked.brain, asked.brain.scoped(asked.in_project), asked.brain.store.journal.last_cycle()
    gone = view.with_states("live", "forgotten")
    forgotten = brain.store.catalogue.page(brain.scoped(view.with_states("forgotten", "decayed")), limit=10)
    return {
        "acts": [
            {"id": act.id, "kind": act.kind, "time": act.time}
            for act in brain.store.acts.since(0, 10)
            if act.state == "done"
        ],
        "sessions": [
            card(brain.store, session, gone) for session in brain.store.sessions.forgotten(view)[:SESSIONS]
        ],
        "conflicts": brain.conflicts(view, CONFLICTS),
        "captured": brain.store.memories.captured(view, ("capture", "chat"), 20),
        "forgotten": forgotten.memories,
        "forgotten_total": forgotten.total,
        "sleep": sleep,
        "changes": brain.audit(view.with_states(*STATES), limit=30, cycle=sleep["id"]) if sleep else [],
    }


def activity(asked: Asked) -> Any:
    brain, view, offset = asked.brain, asked.view, asked.number("offset")
    given = injection_log.injections(brain.store, view, offset + DELIVERIES + 1)[offset:]
    return {
        "growth": brain.store.census.by_day(view, stored=False),
        "stored": brain.store.census.by_day(view, stored=True),
        "injections": given[:DELIVERIES],
        "more": len(given) > DELIVERIES,
        "size": DELIVERIES,
        "timings": details.timings(brain.store, brain.clock(), hours=24 * 7),
    }


def take_back_count(asked: Asked) -> Any:
    return {"count": asked.brain.store.catalogue.only_from(asked.view, asked.given["root"])}
