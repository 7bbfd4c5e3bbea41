"""`Brain`, the one API. Its methods only delegate, and load what they need when they are first called."""

import logging
import os
import time
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from cashew import clients, paths
from cashew.config import Caller, Settings, load_settings
from cashew.embed import Embedder, make_embedder
from cashew.errors import BadInput, StorageFailure
from cashew.inject import standing
from cashew.inject.offers import SessionContext
from cashew.inject.pipeline import Injector
from cashew.projects import checkouts
from cashew.projects.names import Projects
from cashew.records import (
    EVERYTHING,
    LIVE,
    Change,
    Clock,
    Hit,
    Learned,
    Memory,
    Progress,
    Remembered,
    Session,
    SessionFilter,
    Topic,
    View,
    clean_tags,
    no_progress,
    utc_now,
)
from cashew.search.embeddings import Embeddings
from cashew.store import Store, backups, upkeep
from cashew.store.activity import Delivery
from cashew.store.migrations import is_brain
from cashew.text.dates import start_of
from cashew.views import cards, details, lessons, overview, present
from cashew.views.cards import Card, SessionDetail
from cashew.views.details import Detail
from cashew.views.filters import make_view
from cashew.views.lessons import Lesson
from cashew.views.present import Context
from cashew.views.recaller import Recaller

if TYPE_CHECKING:
    from cashew.curate.forgetting import Purged
    from cashew.learn.think import Thought
    from cashew.llm import Model
    from cashew.sleep.cycle import Report
    from cashew.store.acts import Act
    from cashew.sync.exchange import Synced
    from cashew.write.writer import Writer

log = logging.getLogger("cashew")


def locate(caller: Caller, settings: Settings) -> Path:
    """The brain that a caller means."""
    if settings.database.path:
        return Path(settings.database.path)
    local = Path(caller.cwd, "data", "graph.db")
    if caller.local_db and not settings.database.workspace and local.is_file() and is_brain(local):
        log.warning("Using the brain in this folder, %s.", local)
        return local
    return Path(paths.home(caller.env, "graph.db"))


class Brain:
    """A thought graph in one SQLite file.

    ```python
    with Brain.open("graph.db") as brain:
        brain.remember("Standup is at 09:45", tags=["team"])
        hits = brain.recall("when is standup")
    ```

    Threads may share one; their calls take turns. Processes each open their own.
    """

    def __init__(
        self,
        store: Store,
        settings: Settings,
        *,
        env: Mapping[str, str],
        clock: Clock = utc_now,
        embedder: Embedder | Callable[[Embedder], Embedder] | None = None,
        model_fn: Callable[[str], str] | None = None,
    ) -> None:
        """`embedder` replaces the configured one; if it is a function, it is given that one to wrap."""
        self.store, self.settings, self.env, self.clock, self._model_fn = store, settings, env, clock, model_fn
        self.path = store.path

        def choose(stored: str | None) -> Embedder:
            if isinstance(embedder, Embedder):
                return embedder
            configured = make_embedder(settings, stored, env)
            return embedder(configured) if embedder else configured

        self.embeddings = Embeddings(store, choose, clock)

    @classmethod
    def open(
        cls,
        path: str | os.PathLike[str] | None = None,
        *,
        settings: Settings | None = None,
        caller: Caller | None = None,
        create: bool = True,
        embeddings: bool = True,
        clock: Clock = utc_now,
        embedder: Embedder | Callable[[Embedder], Embedder] | None = None,
        model_fn: Callable[[str], str] | None = None,
        progress: Progress = no_progress,
    ) -> Self:
        """Open a brain, creating it if it is missing, and upgrading it if it is of an older format.

        The path and settings default to those of the config file and the environment. `model_fn(prompt) -> str`
        stands in for the configured LLM. A new brain with `embeddings=False` works by keyword alone.
        """
        caller = caller or Caller(db=None if path is None else os.fspath(path))
        settings = settings or load_settings(caller)
        file = (
            locate(caller, settings)
            if path is None
            else Path(paths.resolve(os.fspath(path), caller.cwd, caller.env))
        )
        backups = Path(settings.database.backup_dir) if settings.database.backup_dir else None
        store = Store.open(file, create=create, embeddings=embeddings, backups=backups)
        brain = cls(store, settings, env=caller.env, clock=clock, embedder=embedder, model_fn=model_fn)
        try:
            brain._finish_upgrade(progress)
        except BaseException:
            brain.close()
            raise
        return brain

    def _finish_upgrade(self, progress: Progress = no_progress) -> None:
        if self.store.db.meta("finish_upgrade") or self.store.db.meta("adopt_vectors"):
            from cashew import upgrades

            upgrades.finish(self.writer(), progress)

    def close(self) -> None:
        self.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def backup_folder(self) -> Path:
        return Path(self.settings.database.backup_dir or self.path.parent / "backups")

    def scoped(self, view: View) -> View:
        """A view whose `project` may be a folder, with the projects that are seen from there."""
        return self.projects.scoped(view)

    def project_named(self, name: str | None, cwd: str) -> str | None:
        """What a person in `cwd` means by a folder or a project's name, as the methods here take it."""
        return self.projects.named(paths.named_project(name, cwd, self.env)) if name else None

    def llm(self, provider: str | None = None, model: str | None = None) -> "Model | None":
        """The LLM that this brain would use, or None if there is none."""
        from cashew.llm import make_model

        return make_model(self.settings, self.env, provider=provider, model=model, model_fn=self._model_fn)

    @property
    def projects(self) -> Projects:
        return Projects(self.store, self.env, self.clock)

    @property
    def recaller(self) -> Recaller:
        return Recaller(self.store, self.embeddings, self.settings, self.clock)

    def writer(self) -> "Writer":
        """A new one, for one piece of work. A process that only reads never pays for loading the write path."""
        from cashew.write.writer import Writer

        return Writer(self.store, self.embeddings, self.settings, self.clock, self.env)

    # Storing

    def _model(self, wanted: bool) -> "Model | None":
        return self.llm() if wanted else None

    def remember(
        self,
        text: str,
        tags: Iterable[str] | None = None,
        *,
        supersedes: str | None = None,
        llm: bool = False,
        **about: Any,
    ) -> Remembered:
        """Store one statement verbatim, but for secrets. If it is known, that memory is strengthened.

        `about` may give `type`, `domain`, `project`, `agent`, `time` (when it was said), `importance`,
        and `rule=True` for a standing instruction. `supersedes` is the id of a memory that this one replaces.
        With `llm`, the LLM settles possible conflicts.
        """
        from cashew.learn.extraction import reader_for
        from cashew.write.remember import remember, template

        writer = self.writer()
        stored = remember(
            writer, text, template(tags, **about), supersedes, lambda: reader_for(writer, self._model(llm))
        )
        if stored.project:
            checkouts.record(self.store)
        return stored

    def extract(
        self,
        text: str,
        *,
        source: str | None = None,
        llm: bool = True,
        progress: Progress = no_progress,
        **about: Any,
    ) -> Learned:
        """Store the statements of a text: as the LLM puts them, or without one in the text's own words.

        `source` names where it came from. `about` is as for `remember`, with `tags` and `role`.
        """
        from cashew.learn.extract import extract

        return extract(self.writer(), self._model(llm), text, source, about, progress)

    def capture(
        self,
        transcript: Path,
        project: str | None,
        *,
        last_answer: str = "",
        session: Session | None = None,
        only: Container[str] | None = None,
        client: str = clients.DEFAULT,
    ) -> Learned:
        """Keep what is new in a client's transcript: its episodes, and the facts and rules that it states.

        `project` is for messages that name no repository of their own. `session` is the transcript, if it has been
        read already. With `only`, just the user's messages with those refs count, each with its answers.
        """
        from cashew.capture.sessions import capture
        from cashew.ingest.logs import lines_of

        agent = clients.load(client)
        session = session or clients.read_session(agent, lines_of(agent, transcript), transcript)
        return capture(self.writer(), session, transcript, client, project, last_answer, only)

    def model_for(self, agent: str) -> "Model | None":
        """The LLM that may read an agent's sessions: a chosen provider, or else that agent's own program."""
        from cashew.learn.passes import model_for

        is_chosen = self._model_fn or self.settings.llm.provider != "auto"
        return model_for(self.writer(), agent, self.llm() if is_chosen else None)

    def learn(self, view: View = LIVE, *, llm: bool = True, progress: Progress = no_progress) -> Learned:
        """Run the learning pass on the sessions that it has not read. Without `llm`, only on recurring failures."""
        from cashew.learn import passes

        view = self.scoped(view)
        if not llm:
            return passes.without_llm(self.writer(), view)
        return passes.run(self.writer(), passes.unread(self.store, view), self.model_for, progress)

    def summarise(self, session_id: str, answer: Any = None) -> Learned:
        """Run the learning pass on one session, or take an `answer` to the prompt that was prepared for it."""
        from cashew.learn import passes

        session = replace(self.store.sessions.by_prefix(session_id, LIVE), learned_to=0.0)
        if answer is not None:
            passes.prepare(self.writer(), [session])
            return passes.take(self.writer(), View(project=session.project or ""), answer)
        if not self.model_for(session.agent):
            raise BadInput("There is no LLM. Run `cashew config set provider NAME`, or use --prepare-only.")
        return passes.run(self.writer(), [session], self.model_for)

    def learn_turn(
        self,
        user: str,
        assistant: str,
        source: str = "chat",
        *,
        answer: str | None = None,
        model: "Model | None" = None,
        recalled: Sequence[str] = (),
        replayed: bool = False,
        **about: Any,
    ) -> Learned:
        """Keep what one exchange of a conversation states: all that the user tells, and the assistant's findings.

        `recalled` is what the assistant was shown, and may only be echoing. A `replayed` turn may be an old one,
        so it adds nothing that its source has stated before.
        """
        from cashew.capture import turns

        drafts = turns.drafts_of(user, assistant, recalled, about)
        return turns.learn(self.writer(), model, drafts, source, answer, replayed)

    def ingest(
        self,
        path: str | os.PathLike[str],
        kind: str | None = None,
        *,
        tags: Iterable[str] | None = None,
        llm: bool = True,
        dry_run: bool = False,
        allow_empty: bool = False,
        confirm: Callable[[int], bool] | None = None,
        progress: Progress = no_progress,
        project: str | None = None,
        defer: bool = False,
        by_setup: bool = False,
    ) -> Learned:
        """Bring the brain in line with a file or folder. What could not be read is listed in `skipped`.

        `confirm` is asked, with the number of tokens, before a large amount goes to an LLM. `tags` and
        `project` are remembered for the path. With `defer` all is findable by words on return, and `catch_up` or
        the next sleep adds the vectors. `by_setup` leaves out the sessions that capture kept from this brain.
        """
        from cashew.capture.importing import Import

        writer = self.writer()
        writer.defer = defer
        job = Import(writer, Path(os.path.realpath(path)), kind, clean_tags(tags), project, allow_empty, by_setup)
        return job.preview(self._model(llm)) if dry_run else job.run(self._model(llm), confirm, progress)

    def catch_up(self, progress: Progress = no_progress) -> tuple[int, int]:
        """Do what was left for later. Returns how many vectors were added and how many are still missing."""
        from cashew.team import team_follow

        team_follow.update_due(self.writer(), LIVE)
        checkouts.record(self.store)
        return self.writer().catch_up(progress) if self.store.vectors.enabled else (0, 0)

    # Finding and looking

    def recall(
        self,
        query: str,
        top_k: int | None = None,
        *,
        min_relevance: float = 0.0,
        view: View | None = None,
        prefer_agent: str | None = None,
        **filters: Any,
    ) -> list[Hit]:
        """The best hits first. This counts no use: call `mark_used` for those that you show.

        Filters, which apply before the top k is cut: `tags` (any of), `exclude_tags`, `domain`, `project`, `agent`,
        `layer`, `history` (also what has been superseded) and `as_of`. Or pass them ready-made as a `view`.
        """
        if view and filters:
            raise BadInput("Give either a view or filters, not both.")
        view = self.scoped(view or make_view(**filters))
        hits = self.recaller.hits(query, view, top_k, min_relevance, prefer_agent)
        return checkouts.marked(self.store, hits, view.project or "")

    def context(
        self,
        hints: str | None = None,
        view: View = LIVE,
        *,
        top_k: int | None = None,
        token_budget: int | None = None,
        min_relevance: float | None = None,
        explain: bool = False,
        as_text: bool = True,
        count_use: bool = True,
        for_model: bool = False,
    ) -> Context:
        """An overview, recent activity and the relevant hits as text; with `as_text=False`, only the hits."""
        started, view = time.perf_counter(), self.scoped(view)
        hits = self.recaller.worth_showing(hints, view, top_k, min_relevance) if hints else None
        hits = hits and checkouts.marked(self.store, hits, view.project or "")
        if not as_text:
            context = Context(hits or [], "")
        elif for_model and hits is not None:
            context = present.hits_alone(hits, token_budget or self.settings.recall.token_budget, explain)
        else:
            context = self.recaller.as_text(hits, view, token_budget, explain)
        if count_use:
            self.mark_used([hit.id for hit in context.results], timing=("context", time.perf_counter() - started))
        return context

    def leads(
        self,
        prompt: str,
        view: View,
        *,
        skip: Sequence[str] = (),
        limit: int | None = None,
        prefer_agent: str | None = None,
    ) -> tuple[list[Hit], str]:
        """What to put before a model unasked: the hits that pass the gate, and their block with any history."""
        found = self.injector(view, SessionContext(skip=skip)).prompt(prompt, limit, prefer_agent)
        return [hit for hit in found.memories if isinstance(hit, Hit)], found.text

    def brief(self, project: str, *, skip: Sequence[str] = ()) -> tuple[list[Memory], str]:
        """What a session in a project opens with: the facts and rules among it, and its block."""
        found = self.injector(
            View(project=project), SessionContext(skip=skip, folder=project if os.path.isabs(project) else "")
        ).brief()
        return found.memories, found.text

    def rules(self, view: View = LIVE) -> tuple[list[Memory], list[Memory]]:
        """The rules and pinned memories, and the lessons, which the user may accept as rules."""
        view = self.scoped(view)
        return standing.in_order(self.store, view), lessons.most_needed(self.store, view)

    def lessons(self, view: View = LIVE) -> list[Lesson]:
        """The most needed first, each with its triggers, its evidence and its record."""
        view = self.scoped(view)
        return lessons.with_records(self.store, lessons.most_needed(self.store, view), view)

    def injector(self, view: View, context: SessionContext | None = None) -> Injector:
        """The hooks' own code, for one session."""
        return Injector(self.recaller, self.scoped(view), context or SessionContext())

    def mark_used(
        self,
        ids: Sequence[str],
        *,
        timing: tuple[str, float] | None = None,
        delivered: Delivery | None = None,
        announced: tuple[str, int] | None = None,
        wait: float = 0.2,
    ) -> bool:
        """Count that memories were shown.

        Returns False, rather than wait longer, if the brain cannot be written.
        """
        timing, now = timing if self.settings.metrics.enabled else None, self.clock()
        if not (ids or timing or delivered or announced):
            return True
        try:
            with self.store.db.bookkeeping(wait):
                self.store.memories.count_use(ids, now)
                if timing:
                    self.store.activity.timed(*timing, now)
                if delivered:
                    self.store.activity.delivered(delivered, now)
                if announced:
                    self.store.activity.announce(*announced)
        except StorageFailure:
            return False
        return True

    def get(self, memory_id: str, view: View = EVERYTHING) -> Memory:
        """By id, or by its first four or more characters."""
        return self.store.memories.by_prefix(memory_id, view)

    def memories(
        self, view: View = LIVE, *, limit: int = 20, offset: int = 0, pinned: bool = False
    ) -> list[Memory]:
        """Newest first."""
        return self.store.memories.newest(self.scoped(view), limit, offset, pinned=pinned)

    def show(self, memory_id: str, view: View = EVERYTHING) -> Detail:
        return details.detail(self.store, memory_id, view)

    def history(self, memory_id: str, view: View = EVERYTHING) -> list[Memory]:
        """Every version of a fact, oldest first."""
        return details.history(self.store, memory_id, view)

    def audit(
        self, view: View = EVERYTHING, *, limit: int = 20, cycle: int | None = None
    ) -> list[tuple[Change, Memory]]:
        """What changed and why, newest first."""
        return details.audit(self.store, view, limit, cycle)

    def topics(self, view: View = LIVE) -> list[Topic]:
        return overview.topics(self.store, view)

    def stats(self, view: View = LIVE) -> dict[str, Any]:
        """`nodes` counts live memories, and `edges` those between them."""
        return details.stats(self.store, self.scoped(view), self.clock())

    def sessions(
        self,
        view: View = LIVE,
        *,
        since: datetime | str | None = None,
        agent: str | None = None,
        file: str | None = None,
        limit: int = -1,
        offset: int = 0,
    ) -> list[Card]:
        """Newest first. With a `project` in the view, only its own. `file` is one that the session changed."""
        start = start_of(since, self.clock()) if isinstance(since, str) else since
        return cards.listed(self.store, self.scoped(view), SessionFilter(start, None, agent, file), limit, offset)

    def session(self, session_id: str, view: View = LIVE) -> SessionDetail:
        """By id, or by its first four or more characters."""
        view = self.scoped(view)
        return cards.detail(self.store, self.store.sessions.by_prefix(session_id, view), view)

    # The user's acts

    @contextmanager
    def act(self, kind: str, *targets: str) -> Iterator[None]:
        """Make the block's changes all or nothing, and one record that `undo` takes back."""
        from cashew.curate.acts import recorded

        with recorded(self.store, kind, list(targets), self.clock()):
            yield
        if self.store.acts.open is None:
            self.embeddings.refresh()

    def _change(self, kind: str, memory_id: str, action: Callable[..., None], *arguments: object) -> Memory:
        memory_id = self.get(memory_id).id
        with self.act(kind, memory_id):
            action(self.store, self.get(memory_id), *arguments, self.clock())
        return self.get(memory_id)

    def forget(self, memory_id: str) -> Memory:
        """Hide a memory, even from a later ingest of its source. `restore` brings it back."""
        from cashew.curate.forgetting import forget

        return self._change("forget", memory_id, forget)

    def restore(self, memory_id: str) -> Memory:
        from cashew.curate.forgetting import restore

        return self._change("restore", memory_id, restore)

    def pin(self, memory_id: str, pinned: bool = True) -> Memory:
        """A pinned memory never fades, but can still be corrected."""
        from cashew.curate.control import pin

        return self._change("pin" if pinned else "unpin", memory_id, pin, pinned)

    def done(self, memory_id: str) -> Memory:
        """Close a commitment. `restore` opens it again."""
        from cashew.curate.commitments import close

        return self._change("done", memory_id, close)

    def accept(self, memory_id: str) -> Memory:
        """Make a lesson, or any other statement, a rule."""
        from cashew.curate.control import accept

        memory = self.get(memory_id)
        with self.act("accept", memory.id):
            return accept(self.writer(), memory)

    def retag(self, memory_id: str, add: Iterable[str] = (), remove: Iterable[str] = ()) -> Memory:
        from cashew.curate.control import retag

        return self._change("tag", memory_id, retag, clean_tags(add), clean_tags(remove), self.settings)

    def set_triggers(
        self, memory_id: str, commands: Iterable[str] = (), files: Iterable[str] = (), *, stop: bool = False
    ) -> Memory:
        """Have a memory given at these commands or files, in place of its present ones. A rule may `stop` one."""
        from cashew.curate.control import set_triggers

        return self._change("trigger", memory_id, set_triggers, list(commands), list(files), stop)

    def purge(self, memory_id: str, *, everywhere: bool = False) -> "Purged":
        """Erase a memory's text for good, and name where its words remain. `everywhere` erases those too."""
        from cashew.curate.forgetting import purge

        purged = purge(self.store, self.get(memory_id), self.backup_folder, self.clock(), everywhere=everywhere)
        self.embeddings.refresh()
        return purged

    def edit(
        self, memory_id: str, text: str | None = None, *, type: str | None = None, domain: str | None = None
    ) -> Memory:
        """New text makes a new version, and the old one stays as its history."""
        from cashew.curate.control import edit

        if text is not None and not text.strip():
            raise BadInput("The new text is empty. To remove the memory, use `cashew memory forget`.")
        memory = self.get(memory_id)
        with self.act("edit", memory.id):
            return edit(self.writer(), memory, text, type, domain)

    def move(self, memory_id: str, project: str | None) -> Memory:
        """Move a memory, with its history, to a project; with None, make it hold everywhere."""
        from cashew.write.scope import move_by_user

        return self._change("move", memory_id, move_by_user, self.projects.id_of(project))

    def forget_session(self, session_id: str, *, purge: bool = False) -> int:
        """Hide its episodes, and the statements that only it made. Returns how many memories that was."""
        from cashew.curate import forgetting

        session = self.store.sessions.by_prefix(session_id, EVERYTHING)
        if purge:
            return forgetting.purge_session(self.store, session, self.clock())
        with self.act("forget session", session.id):
            return forgetting.forget_session(self.store, session, self.clock())

    def restore_session(self, session_id: str) -> int:
        from cashew.curate.forgetting import restore_session

        session = self.store.sessions.by_prefix(session_id, EVERYTHING)
        with self.act("restore session", session.id):
            return restore_session(self.store, session, self.clock())

    def settle(self, winner: str, loser: str, *, keep_both: bool = False) -> None:
        """Say which of two memories is true, or that both are."""
        from cashew.curate.control import resolve_conflict

        with self.act("settle", self.get(winner).id, self.get(loser).id):
            resolve_conflict(self.writer(), winner, loser, keep_both=keep_both)

    def undo(self, act_id: int | None = None) -> tuple["Act", list[str]]:
        """Take back an act, by default the last. Returns it, and the ids of the memories that it had changed."""
        from cashew.curate.acts import undo

        act, ids = undo(self.store, act_id, self.settings, self.clock())
        self.embeddings.refresh()
        if act.kind == "undo sleep":  # it had deleted that cycle's dream
            self.embeddings.fill(only={memory.num for memory in self.store.memories.many(ids, EVERYTHING).values()})
        return act, ids

    # Consolidating

    def sleep(self, *, llm: bool = True, dry_run: bool = False, **options: Any) -> "Report":
        """Run one cycle.

        `options` are those of `cashew.sleep.cycle.Options`. A dry run works on a copy, and has no dream.
        """
        from cashew.sleep.cycle import Options, run_cycle, run_on_copy

        if dry_run:
            return run_on_copy(self.writer(), Options(**options))
        return run_cycle(self.writer(), Options(model=self.llm() if llm else None, **options))

    def undo_sleep(self, cycle: int | None = None) -> int:
        """Take back the newest cycle, and return its number. With `cycle`, only if that is still the newest."""
        from cashew.sleep.cycle import undo

        with self.act("undo sleep"):
            return undo(self.store, self.clock, cycle)

    def take_insights(self, answer: Any) -> "Thought":
        from cashew.learn.reflection import keep_answer

        return keep_answer(self.writer(), answer)

    def think(self, mode: str = "general", view: View = LIVE, *, llm: bool = True) -> "Thought":
        """With an LLM: settle open conflicts and store new insights. Always: report bridges and what stays open.

        With `capture.llm`, the learning pass runs first.
        """
        from cashew.learn.reflection import run_think_cycle

        learned = self.learn() if llm and self.settings.capture.llm else Learned()
        thought = run_think_cycle(self.writer(), self.llm() if llm else None, view, mode)
        thought.lessons = list(self.store.memories.many(learned.added, view).values())
        thought.learned.llm_failures += learned.llm_failures
        return thought

    def conflicts(self, view: View = LIVE, limit: int = 30) -> list[tuple[Memory, Memory]]:
        """Pairs that may contradict each other, each as the older and the newer."""
        from cashew.learn.think import open_conflicts

        return open_conflicts(self.store, view, limit)

    # Moving and keeping safe

    def export(self, view: View = EVERYTHING) -> Iterator[dict[str, Any]]:
        from cashew.sync.export import records

        # On a connection of its own, so that what the caller writes meanwhile does not join its snapshot.
        with closing(Store.open(self.path, create=False)) as snapshot:
            yield from records(snapshot, self.scoped(view))

    def merge(self, open_lines: Callable[[], Iterable[str]], progress: Progress = no_progress) -> Learned:
        """Merge in another brain's export. `open_lines` gives its lines, and is called more than once."""
        from cashew.sync.merge import merge

        report = merge(self.writer(), open_lines, progress)
        self._finish_upgrade(progress)
        return report

    def sync(
        self, remote: str | None = None, *, rewrite: bool = False, progress: Progress = no_progress
    ) -> "Synced":
        """Exchange changes with the git remote, which `remote` sets. `rewrite` also replaces its history."""
        from cashew.sync.exchange import sync

        synced = sync(self.writer(), self.env, remote, rewrite, progress)
        self._finish_upgrade(progress)
        return synced

    def check(self) -> tuple[list[str], list[str]]:
        """Damage to the file, and faults of the indexes, which `rebuild_indexes` mends."""
        damage = upkeep.damage(self.store)
        return damage, [] if damage else upkeep.index_faults(self.store)

    def backup(self, label: str = "") -> Path:
        """A verified copy, made while others go on writing."""
        return backups.create(self.store.db, self.backup_folder, self.clock(), label)

    def backups(self) -> list[Path]:
        """Oldest first."""
        return [path for path, _, _ in backups.existing(self.path, self.backup_folder)]

    @classmethod
    def restore_backup(cls, caller: Caller, backup: Path | None = None) -> tuple[Path, Path | None]:
        """Go back to a backup, by default the newest routine one. It works on a brain too damaged to open.

        What has been purged or made private stays so, if the brain still tells.
        Returns the backup, and where the replaced content is kept.
        """
        from cashew.sync.restore import restore_backup, still_needed

        settings = load_settings(caller)
        folder = Path(settings.database.backup_dir) if settings.database.backup_dir else None
        path = locate(caller, settings)
        used, kept, hidden = restore_backup(path, backup, folder, settings)
        if hidden:
            with cls.open(path, caller=caller, settings=settings) as brain:
                if needed := still_needed(brain.store, hidden):
                    brain.merge(needed.copy)
        return used, kept

    def follow_team(self, folder: str) -> Learned:
        """Take in this checkout's team file, and each later change to it."""
        from cashew.team import team_follow

        return team_follow.start(self.writer(), folder)
