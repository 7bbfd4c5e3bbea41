"""A session in the few lines that a model needs in order to learn from it."""

import json
from dataclasses import dataclass
from typing import Any

from cashew.english import gist
from cashew.layers import USER
from cashew.records import Memory, SessionRecord, View
from cashew.store import Store
from cashew.store.steps import Done
from cashew.text.dates import day_of
from cashew.text.display import one_line
from cashew.views import cards

ID_CHARS = 7
SESSION_CHARS = 9000
PROMPT_CHARS, BEFORE_CHARS, ANSWER_CHARS, COMMAND_CHARS = 700, 200, 500, 170


@dataclass(frozen=True)
class Digest:
    session: SessionRecord
    text: str
    ids: list[str]  # the episodes that it quotes


def short(id_: str) -> str:
    return id_[:ID_CHARS]


def _ends(text: str, chars: int) -> str:
    text = one_line(text)
    return text if len(text) <= chars else f"{text[: chars * 2 // 3]} […] {text[-chars // 3 :]}"


def _prose(answer: str, chars: int) -> str:
    """Without code and markup."""
    return _ends(" ".join(gist.plain_sentences(_long_ends(answer), headings=False)), chars)


def _long_ends(text: str) -> str:
    return text if len(text) <= 4000 else f"{text[:2000]}\n{text[-2000:]}"


def _failure(done: Done, commands: list[Done], fixes: list[Done], scale: float) -> dict[str, Any]:
    step, chars = done.step, int(COMMAND_CHARS * scale)
    row = {"id": short(done.episode), step.outcome: _ends(step.text, chars), "error": _ends(step.error, chars)}
    if fix := next((fix.step for fix in fixes if fix.step.text == step.text and fix.step.at >= step.at), None):
        return row | {"then passed": _ends(fix.worked, chars), "after": _ends(fix.between, chars)}
    following = commands[commands.index(done) + 1 :][:1]
    return row | {f"next {other.step.outcome}": _ends(other.step.text, chars) for other in following}


def _rows(exchanges: list[cards.Exchange], steps: list[Done], since: float, scale: float) -> list[dict[str, Any]]:
    commands, fixes = ([done for done in steps if done.step.kind == kind] for kind in ("command", "fix"))
    failed: dict[str, list[Done]] = {}
    for done in commands:
        if done.step.outcome != "passed":
            failed.setdefault(done.episode, []).append(done)
    rows: list[dict[str, Any]] = []
    before, last_said, seen = "", "", set()
    for exchange in exchanges:
        if exchange.prompt and (prompt := exchange.prompt[0]).time.timestamp() > since:
            said = cards.text_of(exchange.prompt)
            is_sent_again = said == last_said and not before  # as after an interruption
            if prompt.authority != USER:
                rows.append({"id": short(prompt.id), "plan or script": _ends(said, int(ANSWER_CHARS * scale))})
            elif not is_sent_again and (" " in said.strip() or not said.startswith("/")):
                who = "user, refusing a step" if prompt.type == "rejection" else "user"
                asked = (
                    {"agent had said": _prose(before, int(BEFORE_CHARS * scale))}
                    if len(said) < PROMPT_CHARS
                    else {}
                )
                rows.append(
                    {"id": short(prompt.id), **asked, who: _ends(said, int(PROMPT_CHARS * max(scale, 0.6)))}
                )
            last_said = said
        for done in (done for e in (*exchange.prompt, *exchange.episodes) for done in failed.get(e.id, [])):
            if done.step.at > since and (key := (done.step.text[:40], done.step.error[:40])) not in seen:
                seen.add(key)
                rows.append(_failure(done, commands, fixes, max(scale, 0.7)))
        before = cards.text_of(exchange.answer)
    last = next((exchange.answer for exchange in reversed(exchanges) if exchange.answer), [])
    if rows and (ending := _prose(cards.text_of(last), int(ANSWER_CHARS * max(scale, 1)))):
        rows.append({"id": short(last[0].id), "agent's last answer": ending})
    return rows


def line(row: dict[str, Any]) -> str:
    return json.dumps(
        {key: value for key, value in row.items() if value}, ensure_ascii=False, separators=(",", ":")
    )


def of_session(store: Store, session: SessionRecord, view: View, most: int = SESSION_CHARS) -> Digest:
    """What has been said since the pass last read it. A long one is shortened evenly, and then from the middle."""
    episodes: list[Memory] = [memory for _, memory in store.sessions.episodes(session, view)]
    exchanges, steps = cards.exchanges(episodes), store.steps.of_session(session, view, "command", "fix")
    for scale, room in ((2, most // 3), (1, most), (0.7, most), (0.45, most)):
        rows = _rows(exchanges, steps, session.learned_to, scale)
        if sum(len(line(row)) for row in rows) <= room:
            break
    while sum(len(line(row)) for row in rows) > most and len(rows) > 2:
        rows.remove(
            min(rows[1:-1], key=lambda row: (gist.substance(row.get("user", "a b c")) > 2, -len(line(row))))
        )
    card = cards.card(store, session, view)
    head = {
        "session": session.id[-8:],
        "date": day_of(session.ended),
        "commits": [c[:80] for c in card.commits[-3:]],
        "changed": [path for path in card.files if not path.startswith("/")][-3:],
    }
    quoted = {row["id"] for row in rows}
    return Digest(
        session,
        "\n".join(map(line, [head, *rows])) if rows else "",
        [m.id for m in episodes if short(m.id) in quoted],
    )
