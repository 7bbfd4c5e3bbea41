"""Applying a model's edits. The model judges; here its evidence is checked, and what lacks any is turned down."""

from dataclasses import replace
from typing import NamedTuple

from cashew import privacy
from cashew.curate import commitments
from cashew.english import gist, own_words
from cashew.english.compare import only_adds_words
from cashew.english.repeating import holds, saying
from cashew.errors import BadInput
from cashew.layers import FACT, LESSON, MODEL, RULE, USER
from cashew.learn import traps
from cashew.learn.batch import Batch
from cashew.learn.lesson_prompt import Cited, Edits, FactEdit, LessonEdit, SessionCard, Stop
from cashew.learn.trial import History
from cashew.projects import checkouts
from cashew.records import EVERYTHING, LIVE, Draft, Learned, Memory, Source, Step, Trigger
from cashew.redact import scrub
from cashew.store import merging
from cashew.store.database import moment
from cashew.text import shell
from cashew.text.display import one_line
from cashew.text.patterns import fault_in, matches_command
from cashew.text.words import digest, identifiers
from cashew.write import evidence, scope, truth
from cashew.write.writer import Writer

MAX_LESSON_CHARS, MAX_FACT_CHARS = 400, 1500
MAX_TRIGGERS = 6
LEAST_QUOTE = 6  # bytes; a shorter one is in any message
RELATED = 1.3  # the closeness that a new wording keeps to the old, unless it brings new evidence
SAME = 1.9  # the closeness from which two lessons say the same; 2 is a paraphrase


class Checked(NamedTuple):
    """The cited messages that bear an edit out."""

    by_user: list[Memory]  # the quote is in the user's own words
    failures: list[Memory]
    by_agent: list[Memory]  # the quote is in its answer


class Editor:
    def __init__(self, writer: Writer, batch: Batch, report: Learned) -> None:
        self._writer, self._store, self._batch, self._report = writer, writer.store, batch, report
        self._view = privacy.for_model(LIVE, writer.settings)
        self._messages = self._store.memories.many(batch.messages, self._view)
        self._history = History(self._store, batch.project)

    def apply(self, edits: Edits) -> None:
        work = [
            *((self._lesson, edit) for edit in edits.lessons),
            *((self._fact, edit) for edit in edits.facts),
            *((self._stop, stop) for stop in edits.stops),
            *((self._card, card) for card in edits.cards),
        ]
        for action, edit in work:
            try:
                action(edit)  # type: ignore[operator]
            except BadInput as error:
                self._report.turned_down.append(
                    f"{one_line(getattr(edit, 'text', '') or repr(edit))[:80]}: {error}"
                )
        checkouts.record(self._store)
        with self._store.writing():
            for session, read_to in self._batch.sessions.items():
                self._store.sessions.update(session, learned_to=read_to)

    def _note(self, given: str, layer: str) -> Memory:
        """A listed one, as it stands now."""
        ids = [id_ for id_ in self._batch.notes if len(given) > 3 and id_.startswith(given)]
        versions = self._store.memories.versions(ids[0]) if ids else set()
        found = [m for m in self._store.memories.many(versions, self._view).values() if m.layer == layer]
        if not found:
            raise BadInput(f"there is no {layer} {given!r} in the prompt")
        return found[0]

    def _checked(self, cited: list[Cited]) -> Checked:
        found = Checked([], [], [])
        for item in cited:
            message = next(
                (m for id_, m in self._messages.items() if len(item.id) > 3 and id_.startswith(item.id)), None
            )
            if message is None:
                continue
            quote = item.quote.replace("[…]", "…").strip(" .…").partition("…")[0].strip()
            if message.authority == USER and quote and self._says(message, quote):
                found.by_user.append(message)
            elif any(
                done.step.outcome in ("failed", "refused") for done in self._store.steps.of_episodes([message.id])
            ):
                found.failures.append(message)
            elif message.type == "observation" and message.authority == MODEL:
                found.by_agent.append(message)
        return found

    def _says(self, prompt: Memory, quote: str) -> bool:
        """Whether the user typed it, and did not paste or quote it."""
        session = self._store.sessions.named(prompt.session or "")
        pieces = (
            [m for _, m in self._store.sessions.episodes(session, self._view, "prompts")] if session else [prompt]
        )
        own = own_words.not_pasted("\n".join(piece.content for piece in pieces if piece.ref == prompt.ref))
        is_telling = len(quote.encode()) >= min(LEAST_QUOTE, len(own.strip(" .!?\n").encode()))
        return is_telling and (holds(own, quote) or quote.casefold() in one_line(own).casefold())

    def _source(self, message: Memory) -> Source:
        return replace(
            self._store.sources.get(self._store.memories.field(message.id, "source_id")), kind="distilled"
        )

    def _write(self, draft: Draft, origin: Memory | None) -> Memory:
        if origin:
            draft = replace(draft, ref=origin.ref, item=digest(origin.id, draft.text)[:16])
            draft.time = None if draft.supersedes else origin.time
        entry = self._writer.write([draft], self._source(origin) if origin else traps.SOURCE, self._report)[0][0]
        if not entry.memory_id:
            raise BadInput("the user has had it forgotten")
        return self._store.memories.get(entry.memory_id)

    def _support(self, memory: Memory, messages: list[Memory], kind: str = "support") -> None:
        store = self._store
        with store.writing():
            for message in messages:
                source_id, item = store.sources.ensure(self._source(message)), digest(message.id, memory.id)[:16]
                store.sources.mention(source_id, item, memory.id, said_at=message.time.timestamp(), ref=message.ref)
            store.evidence.add(
                evidence.link(memory.id, m, kind, saying(m.content, memory.content)) for m in messages
            )
            store.memories.update(memory.id, touched_at=self._writer.clock().timestamp())

    def _arm(self, memory: Memory, commands: list[str], files: list[str]) -> None:
        given = [("command", pattern) for pattern in commands] + [("file", pattern) for pattern in files]
        sound = [Trigger(kind, scrub(text.strip())[:200]) for kind, text in given if not fault_in(kind, text)]
        tried = [self._history.tried(trigger, is_trap=memory.type == "trap") for trigger in sound[:MAX_TRIGGERS]]
        if tried and memory.layer != RULE:
            with self._store.writing():
                before = self._store.triggers.of([memory.id]).get(memory.id, [])
                self._store.triggers.replace(memory.id, [*before, *tried][-2 * MAX_TRIGGERS :])

    def _closeness(self, text: str, others: list[Memory]) -> list[tuple[float, Memory]]:
        """Empty without vectors."""
        vectors = self._writer.embeddings.embed([text, *(other.content for other in others)]) if others else None
        if vectors is None:
            return []
        closeness = self._writer.embeddings.profile.closeness(vectors[1:] @ vectors[0]).tolist()
        return list(zip(closeness, others, strict=True))

    def _alike(self, text: str, others: list[Memory]) -> Memory | None:
        """The one of these that may say the same, by its meaning and the things that it names."""
        alike = [
            (close, other)
            for close, other in self._closeness(text, others)
            if close >= SAME and set(identifiers(text)) == set(identifiers(other.content))
        ]
        return max(alike, key=lambda pair: pair[0])[1] if alike else None

    def _lesson(self, edit: LessonEdit) -> None:
        cited, text = self._checked(edit.evidence), one_line(edit.text)
        old = None if edit.op == "add" else self._note(edit.id, LESSON)
        kind = old.type if old else edit.kind
        messages = cited.by_user + {"wish": [], "trap": cited.failures}.get(kind, cited.by_agent + cited.failures)
        if old and edit.op in ("support", "retire"):
            messages = cited.by_user + (
                cited.failures if edit.op == "support" else cited.by_agent * (kind != "wish")
            )
        if not messages and edit.op not in ("reword", "merge"):
            raise BadInput(
                "a wish needs a quote of the user's own words" if kind == "wish" else "it cites no evidence"
            )
        if old and edit.op == "support":
            self._support(old, messages)
            self._arm(old, edit.commands, edit.files if cited.by_user else [])
            self._report.reinforced.append(old.id)
            return
        if old and (old.authority == USER or old.permanent):
            raise BadInput("the user has reworded or pinned that lesson")
        if old and edit.op == "retire":
            self._retire(old)
            return
        if not 0 < len(text) <= MAX_LESSON_CHARS:
            raise BadInput(f"a lesson needs from 1 to {MAX_LESSON_CHARS} characters")
        others = [self._note(id_, LESSON) for id_ in edit.others] if edit.op == "merge" else []
        before = self._closeness(text, [old, *others]) if old and not messages else []
        if before and all(close < RELATED for close, _ in before):
            raise BadInput("it says something else than before, and cites no evidence for that")
        self._keep(edit, text, kind, messages, [old, *(m for m in others if m.id != old.id)] if old else [])

    def _keep(self, edit: LessonEdit, text: str, kind: str, messages: list[Memory], replaced: list[Memory]) -> None:
        store, now, project = self._store, self._writer.clock(), self._batch.project
        earlier = store.evidence.of((lesson.id for lesson in replaced), "support")
        commands, files = edit.commands, edit.files
        origins = [*messages, *store.memories.many((link.origin for link in earlier), EVERYTHING).values()]
        is_from_tools = bool(origins) and all(origin.type in ("failure", "fix") for origin in origins)
        if is_from_tools or (kind == "trap" and all(origin.authority != USER for origin in origins)):
            commands, files = self._about_the_command(edit, origins), []
        own = store.memories.lessons(replace(EVERYTHING, project=project or ""))
        if not replaced and self._alike(text, [lesson for lesson in own if lesson.state == "forgotten"]):
            raise BadInput("the user has dismissed that lesson")
        twin = None if replaced else self._alike(text, [lesson for lesson in own if lesson.state == "live"])
        if twin and only_adds_words(twin.content, text):  # the prompt had no room to list it
            self._support(twin, messages)
            self._report.reinforced.append(twin.id)
            return
        first = replaced[0] if replaced else None
        draft = Draft(
            text=text,
            form="lesson",
            type=kind,
            project=first.project if first else project,
            supersedes=first.id if first else None,
        )
        with store.writing():
            lesson = self._write(draft, max(messages, key=lambda message: message.time) if messages else None)
            for other in (other for other in replaced[1:] if other.authority != USER):
                if lesson.project not in (None, other.project) and kind == other.type == "wish":
                    scope.move(store, lesson, None, "since it came up in several projects", now)
                    lesson = store.memories.get(lesson.id)
                if lesson.project in (None, other.project):
                    merging.merge(store, lesson.id, other.id, "by the learning pass", now)
            self._support(lesson, messages)
        self._arm(lesson, commands, files)
        if kind == "wish" and lesson.layer == LESSON and lesson.project:
            self._widen(lesson)

    def _about_the_command(self, edit: LessonEdit, failures: list[Memory]) -> list[str]:
        """What only a tool's output shows yields a note on that command, and nothing more."""
        lines = [
            done.step.text
            for done in self._store.steps.of_episodes(m.id for m in failures)
            if done.step.outcome in ("failed", "refused")
        ]
        fitting = [pattern for pattern in edit.commands if any(matches_command(pattern, line) for line in lines)]
        programs = {part.program for line in lines for part in shell.commands(line)}
        if not fitting and not any(holds(edit.text.replace("`", " "), program) for program in programs):
            raise BadInput("a lesson from a tool's output must be about the command that failed")
        return fitting

    def _widen(self, lesson: Memory) -> None:
        """A wish of another project too holds everywhere. In other words, it waits for the model to merge them."""
        store, now = self._store, self._writer.clock()
        elsewhere = [
            m for m in store.memories.lessons(self._view) if m.type == "wish" and m.project != lesson.project
        ]
        twin = self._alike(lesson.content, elsewhere)
        if twin and only_adds_words(twin.content, lesson.content) and twin.authority == MODEL:
            with store.writing():
                scope.move(store, twin, None, "since it came up in several projects", now)
                merging.merge(store, twin.id, lesson.id, "it came up in several projects", now)

    def _retire(self, memory: Memory) -> None:
        with self._store.writing():
            self._store.memories.set_state(
                memory.id, "decayed", "the learning pass retired it", self._writer.clock()
            )
        self._report.retired += 1

    def _fact(self, edit: FactEdit) -> None:
        store, now, said = self._store, self._writer.clock(), self._checked(edit.evidence).by_user
        old = None if edit.op in ("decision", "fact") else self._note(edit.id, FACT)
        if old and edit.op == "retire":
            if old.authority != MODEL or old.permanent:
                raise BadInput("only what was guessed or noted by a model can be retired")
            self._retire(old)
            return
        said = [message for message in said if not old or message.time > old.time]
        if not said or (old and old.from_team):
            raise BadInput("it needs a quote of the user's own words, later than what it changes")
        if old and edit.op == "done":
            with store.writing():
                commitments.close(store, old, now, "a later session says so")
            return
        if not 0 < len(edit.text.strip()) <= MAX_FACT_CHARS:
            raise BadInput(f"a fact needs from 1 to {MAX_FACT_CHARS:,} characters")
        draft = Draft(
            text=edit.text.strip(), type=old.type if old else edit.op, project=self._batch.project, authority=MODEL
        )
        fact = self._write(draft, max(said, key=lambda message: message.time))
        self._support(fact, said, "source")
        self._arm(fact, [], edit.files)
        if old and old.id != fact.id and old.project == fact.project:  # the user's own words have been checked
            with store.writing():
                truth.overrule(store, fact, old, "the user said otherwise later", self._writer.settings, now)
            self._report.superseded.append(old.id)

    def _stop(self, stop: Stop) -> None:
        """It is only proposed: unarmed until the user accepts the rule again."""
        rule = self._note(stop.id, RULE)
        sound = [
            Trigger("command", scrub(text)[:200], stop=True)
            for text in stop.commands
            if not fault_in("command", text)
        ]
        tried = [self._history.tried(trigger, is_trap=False) for trigger in sound[:MAX_TRIGGERS]]
        own = self._store.triggers.of([rule.id]).get(rule.id, [])
        if not any(trigger.stop for trigger in own):
            new = [t for t in tried if t.armed and t.pattern not in {trigger.pattern for trigger in own}]
            with self._store.writing():
                self._store.triggers.replace(rule.id, [*own, *(replace(t, armed=False) for t in new)])

    def _card(self, card: SessionCard) -> None:
        session_id = next((id_ for id_ in self._batch.sessions if id_.endswith(card.session)), "")
        session = self._store.sessions.named(session_id)
        read = [message for message in self._messages.values() if message.session == session_id]
        if not (session and read and card.done.strip()):
            return

        def line(text: str, chars: int) -> str:
            return gist.shorten(one_line(scrub(text)), chars)

        at, title = self._batch.sessions[session_id], line(card.title, 80)
        steps = [
            Step("title", title, "summary", 0, at),
            Step("recap", line(card.done, 400), "summary", 0, at),
            Step("todo", "\n".join(line(step, 160) for step in card.remains[:6]) or "-", "summary", 0, at),
            *(Step("ruled out", line(text, 160), "summary", n, at) for n, text in enumerate(card.ruled_out[:3])),
        ]
        draft = Draft(
            text=f"{title}\n{steps[1].text}", form="turn", role="assistant", type="summary", time=moment(at),
            ref="summary", project=session.project, words_only=True,
            derived_from=tuple(message.id for message in read),
        )  # fmt: skip
        entry = self._writer.write([draft], self._store.sources.get(session.source_id), Learned())[0][0]
        with self._store.writing():
            self._store.steps.add((entry.memory_id, step) for step in steps if entry.memory_id and step.text)
