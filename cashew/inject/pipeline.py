"""One path for all that a model is given unasked: candidates, check, budget, render and record."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from cashew import privacy
from cashew.english import gist
from cashew.inject import history, standing, told, triggered
from cashew.inject.history import Entry
from cashew.inject.offers import FORGETTING, Offer, Offers, SessionContext
from cashew.inject.session import AT_TRIGGER
from cashew.layers import EPISODE, FACT, LESSON, RULE
from cashew.projects import checkouts
from cashew.records import Hit, Memory, View
from cashew.store.activity import Delivery
from cashew.text.display import clip, count_tokens, inert
from cashew.views import present
from cashew.views.recaller import Recaller

AT_ONCE = 2  # memories for one tool call
ON_THIS = "Notes on what this tool call touches. They are leads to verify, and may be out of date."
STOPPED = (
    'The user has a rule against this: "{}" Do not try it another way. Tell the user what you meant to run and ask '
    "them. Run it again only if they agree."
)


@dataclass(frozen=True)
class Injection:
    text: str = ""
    memories: list[Memory] = field(default_factory=list)  # the statements in it
    episodes: list[str] = field(default_factory=list)  # the ids of the episodes that it quotes
    refusal: str = ""  # why a command is stopped
    about: str = ""  # the words of the first of those episodes

    @property
    def ids(self) -> list[str]:
        return [*(memory.id for memory in self.memories), *self.episodes]

    def followed_by(self, other: "Injection") -> "Injection":
        text = "\n".join(filter(None, [self.text, other.text]))
        if len(text) > present.HOOK_CHARS:
            return self
        return Injection(
            text,
            [*self.memories, *other.memories],
            [*self.episodes, *other.episodes],
            about=other.about or self.about,
        )

    def delivery(self, session: str, moment: str, prompt: str = "") -> Delivery | None:
        """The record of it, for `Brain.mark_used` once it has reached the agent."""
        relevances = {memory.id: memory.relevance for memory in self.memories if isinstance(memory, Hit)}
        given: dict[str, float | None] = dict.fromkeys(self.ids) | relevances
        return Delivery(session, "stop" if self.refusal else moment, prompt, given) if given else None


def _within(entries: Sequence[Entry], opening: str, budget: int) -> tuple[list[str], list[str]]:
    """The lines of as many entries as fit, and their episodes. The first is cut rather than left out."""
    lines: list[str] = []
    ids: list[str] = []
    budget -= count_tokens(opening)
    for entry in entries:
        if lines and count_tokens(entry.text) > budget:
            break
        lines.append(clip(entry.text, max(budget, 30)))
        ids += entry.ids
        budget -= count_tokens(entry.text) + 1
    return [opening, *lines] if lines else [], ids


def _lead_lines(offer: Offer, memories: list[Memory], budget: int) -> tuple[list[Memory], list[str]]:
    """Half a decision misleads, so the last memories make room until each is whole."""
    shown, lines = present.lead_lines(memories, budget, offer.opening, offer.conflicts)
    if len(shown) > 1 and any(m.type == "decision" and inert(m.content) not in "\n".join(lines) for m in shown):
        return _lead_lines(offer, shown[:-1], budget)
    return shown, lines


class Injector:
    def __init__(self, recaller: Recaller, view: View, context: SessionContext) -> None:
        self._recaller, self._store, self._hook = recaller, recaller.store, recaller.settings.hook
        self.view, self._context = privacy.for_hook(view, recaller.settings), context
        self._offers = Offers(recaller, self.view, context)

    def brief(self) -> Injection:
        return self._give(self._offers.brief())

    def subagent(self) -> Injection:
        return self._give(self._offers.subagent())

    def prompt(
        self, prompt: str, limit: int | None = None, agent: str | None = None, *, late_brief: bool = False
    ) -> Injection:
        """A `late_brief` is one that missed its deadline."""
        if not late_brief:
            return self._give(self._offers.prompt(prompt, limit, agent))
        brief = self.brief()
        context = replace(self._context, skip=[*self._context.skip, *brief.ids])
        return brief.followed_by(Injector(self._recaller, self.view, context).prompt(prompt, limit, agent))

    def failure(self, command: str, output: str) -> Injection:
        return self._give(self._offers.failure(command, output))

    def tool(self, command: str, files: Sequence[str], let_through: Sequence[str] = ()) -> Injection:
        """`let_through` are the rules whose stop the user has answered."""
        met = triggered.met_by(self._store, self.view, command, files, self._context.folder, self._context.home)
        beaten = standing.overridden(self._store, [memory for memory, _ in met], self.view)
        met = [
            hit for hit in met if hit.memory.id not in beaten and not (hit.stops and hit.memory.id in let_through)
        ]
        if stopping := [memory for memory, stops in met if stops]:
            return Injection(
                memories=stopping, refusal=STOPPED.format('" "'.join(inert(m.content) for m in stopping))
            )
        rules = [m for m, _ in met if m.layer == RULE and AT_TRIGGER + m.id not in self._context.skip]
        learned = self._not_yet_shown([m for m, _ in met if m.layer == LESSON])
        facts = self._not_yet_shown([m for m, _ in met if m.layer == FACT])
        commits = [m for m, _ in met if m.layer == EPISODE][:1]  # the newest
        entries = [history.of_commit(self._store, m, self.view) for m in commits if m.id not in self._context.skip]
        offer = Offer(rules, learned[:AT_ONCE], facts[:AT_ONCE], opening=ON_THIS, entries=entries)
        return self._render(offer, count_rest=False)

    def _not_yet_shown(self, memories: Sequence[Memory]) -> list[Memory]:
        """Those that the model does not have already, less the team's that the user's own override."""
        fresh = [memory for memory in memories if memory.id not in self._context.skip]
        beaten = standing.overridden(self._store, [memory for memory in fresh if memory.from_team], self.view)
        fresh = [memory for memory in fresh if memory.id not in beaten]
        return told.not_told(fresh, self._context.told()) if fresh else []

    def _with_sessions(self, memories: list[Memory]) -> list[Memory]:
        """A decision names the session in which it was made."""
        links = self._store.evidence.of((memory.id for memory in memories if memory.type == "decision"), "source")
        messages = self._store.memories.many((link.origin for link in links), self.view)
        sessions = {link.memory: messages[link.origin].session for link in links if link.origin in messages}
        return [replace(memory, session=sessions.get(memory.id, memory.session)) for memory in memories]

    def _give(self, offer: Offer) -> Injection:
        if offer.opening != FORGETTING:  # the user may well mean one that was shown
            offer.memories = self._not_yet_shown(offer.memories)[: offer.limit]
        offer.rules, offer.lessons = self._not_yet_shown(offer.rules), self._not_yet_shown(offer.lessons)
        return self._render(offer, count_rest=True)

    def _render(self, offer: Offer, *, count_rest: bool) -> Injection:
        offer.rules, offer.lessons, offer.memories = (
            checkouts.marked(self._store, memories, self._context.folder, self._context.home)
            for memories in (offer.rules, offer.lessons, offer.memories)
        )
        most = present.HOOK_CHARS // 4
        budget = min(self._hook.token_budget, most) - count_tokens(present.wrapped([""]))
        quoted, episodes = _within(
            offer.entries, offer.history_opening, budget * 3 // 4 if offer.memories else budget
        )
        left = budget - count_tokens("\n".join(quoted))
        shown, leads = _lead_lines(offer, self._with_sessions(offer.memories), left)
        rules, lines = standing.lines(
            offer.rules, min(self._hook.rule_budget, most - budget), count_rest=count_rest
        )
        room = most - budget - count_tokens("\n".join(lines))
        lessons, lesson_lines = standing.lesson_lines(offer.lessons, min(self._hook.lesson_budget, room))
        lines += [*lesson_lines, *leads, *quoted]
        text = present.wrapped([*lines, offer.closing] if lines and offer.closing else lines)
        about = gist.opening(self._store.memories.get(episodes[0]).content, 80) if episodes else ""
        return Injection(text, [*rules, *lessons, *shown], episodes, about=about)
