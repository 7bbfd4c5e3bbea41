"""Writing: single statements, extraction from text, imports, and captured sessions."""

import os
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cashew import paths
from cashew.brain.base import Base
from cashew.config import Settings
from cashew.errors import BadInput, NotFound
from cashew.records import (
    LIVE,
    MANUAL,
    Document,
    Draft,
    Learned,
    Progress,
    Remembered,
    Source,
    View,
    clean_tags,
    no_progress,
)
from cashew.text.dates import parse_time
from cashew.text.decode import storable
from cashew.text.secrets import strip_private
from cashew.text.words import digest

if TYPE_CHECKING:
    from cashew.ingest.logs import Transcript
    from cashew.learn.sync import Sync
    from cashew.llm import Model

MAX_MEMORY_CHARS = 1_000_000


def _template(
    tags: Iterable[str] | None = None,
    type: str | None = None,
    domain: str | None = None,
    project: str | None = None,
    agent: str | None = None,
    time: datetime | str | None = None,
    importance: float | None = None,
    role: str = "user",
    ref: str | None = None,
) -> Draft:
    if importance is not None and not 0 <= importance <= 1:
        raise BadInput(f"Importance runs from 0 to 1, not {importance}.")
    return Draft(
        text="",
        tags=clean_tags(tags),
        type=type and storable(type),
        domain=domain,
        project=project or None,
        agent=agent,
        time=parse_time(time) if time else None,
        importance=importance,
        role="assistant" if role == "assistant" else "user",
        ref=ref,
    )


def captures(settings: Settings, folder: str | None) -> bool:
    """Whether sessions in a folder may be learned from."""
    places = [Path(place).resolve() for place in (folder, folder and paths.project_of(folder)) if place]
    excluded = [Path(place).resolve() for place in settings.capture.exclude_projects]
    return settings.capture.enabled and not any(
        place.is_relative_to(other) for place in places for other in excluded
    )


class Learning(Base):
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

        `about` may give `type`, `domain`, `project`, `agent`, `time` (when it was said) and `importance`.
        `supersedes` is the id of a memory that this one replaces. With `llm`, the LLM settles possible conflicts.
        """
        if "</private" in text.lower() and not (text := strip_private(text)).strip():
            raise BadInput(
                "All of it is inside <private>, so nothing was stored. To keep it, tag it vault:private."
            )
        if not text.strip() or len(text) > MAX_MEMORY_CHARS:
            raise BadInput(
                f"A memory needs from 1 to {MAX_MEMORY_CHARS:,} characters. For long text use `cashew extract`."
            )
        draft = replace(_template(tags, **about), text=text)
        if supersedes:
            old = self.store.memories.get(supersedes)
            draft = replace(draft, supersedes=old.id, project=draft.project or old.project)
        report, writer = Learned(), self._writer()
        draft = replace(draft, item=(draft.time and digest(draft.time.isoformat())) or os.urandom(8).hex())
        entries, conflicts = writer.write([draft], MANUAL, report, revive=True)
        if llm and conflicts and (model := self.llm()):
            from cashew.learn.judge import judge

            judge(self.store, model, conflicts, self.settings, self.clock(), report)
        return Remembered(
            **vars(self.store.memories.get(entries[0].memory_id or "")),
            outcome="added" if report.added else "reinforced",
            superseded=[id_ for id_ in report.superseded if id_ != entries[0].memory_id],
            conflicts=[edge.parent if edge.child == entries[0].memory_id else edge.child for edge in conflicts],
            warnings=report.llm_failures,
        )

    def _sync(self, llm: bool, **options: Any) -> "Sync":
        from cashew.learn.sync import Sync

        return Sync(self._writer(), self.llm() if llm else None, **options)

    def _statements(self, text: str, about: dict[str, Any]) -> list[Draft]:
        from cashew.learn.statements import statements

        if not text.strip():
            raise BadInput("The input is empty. Give a file or standard input with text in it.")
        return statements(storable(text), _template(**about))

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
        from cashew.learn.statements import worth_keeping

        origin = Source("extract", storable(source) if source else f"text:{digest(text)[:12]}")
        document = Document(origin, self._statements(text, about), complete=False)
        return self._sync(llm, keep=worth_keeping, progress=progress).run([document])

    def extraction_prompt(self, text: str, **about: Any) -> str:
        """What to ask an LLM, for callers who are one. Give its answer to `take_extraction`."""
        from cashew.learn import distil

        return distil.prompt(self._statements(text, about), self.settings, self.clock())

    def take_extraction(self, answer: Any, *, source: str | None = None, **about: Any) -> Learned:
        from cashew.learn.distil import read_statements

        drafts = read_statements(answer, [_template(**about)])
        origin = Source("extract", storable(source) if source else f"text:{digest(*(d.text for d in drafts))[:12]}")
        return self._sync(False).run([Document(origin, drafts, complete=False)])

    def capture(
        self,
        transcript: Path,
        project: str | None,
        *,
        last_answer: str = "",
        session: "Transcript | None" = None,
        only: Container[str] | None = None,
    ) -> Learned:
        """Keep what will still matter from the part of a Claude Code transcript that is new.

        `project` is for messages that name no repository of their own. `session` is the transcript, if it has been
        read already. With `only`, just the user's messages with those refs count, each with its answers.
        """
        from cashew.ingest import claude_code, logs
        from cashew.learn.durable import is_durable, sentences_of

        session = session or claude_code.parse(logs.events(transcript, []))
        folders = {folder for _, folder in session.places.values()}
        projects = {folder: paths.project_of(folder) for folder in folders if os.path.isdir(folder)}
        turns, wanted, scope = [], True, project
        for at, m in enumerate(session.messages):
            if m.role == "user" or not at:
                wanted, scope = only is None or m.ref in only, projects.get(session.places[m.ref][1]) or project
            if wanted:
                turns.append(Draft(text=m.text, role=m.role, time=m.time, ref=m.ref, project=scope))
        answer = claude_code.unwrapped(last_answer)
        if wanted and answer and not any(answer in turn.text or turn.text in answer for turn in turns[-1:]):
            turns.append(Draft(text=answer, role="assistant", project=scope))  # the file is flushed late
        source = Source("capture", storable(str(transcript)), root="claude-code-capture")
        document = Document(
            source, sentences_of(turns, session.recalled), complete=False, withdrawn=frozenset(session.withdrawn)
        )
        return self._sync(self.settings.capture.llm, keep=is_durable).run([document])

    def _turn(self, user: str, assistant: str, about: dict[str, Any], recalled: Sequence[str] = ()) -> list[Draft]:
        from cashew.ingest.claude_code import unwrapped
        from cashew.learn.durable import sentences_of

        template = _template(**about)
        said = [
            replace(template, text=unwrapped(storable(user))),
            replace(template, text=unwrapped(storable(assistant)), role="assistant"),
        ]
        return [
            replace(draft, item=f"{digest(draft.text)[:16]}@{draft.time}")
            for draft in sentences_of(said, recalled, whole=True)
        ]

    def turn_prompt(
        self, user: str, assistant: str, source: str = "", recalled: Sequence[str] = (), **about: Any
    ) -> str:
        """What to ask an LLM about one exchange; empty if none may or need see it. Its reply is `learn_turn`'s
        `answer`.
        """
        from cashew.learn import distil

        drafts = self._turn(user, assistant, about, recalled)
        if not drafts or set(drafts[0].tags) & set(self.settings.privacy.llm_exclude_tags):
            return ""
        return distil.prompt(drafts, self.settings, self.clock())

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
        from cashew.learn.distil import read_statements
        from cashew.learn.durable import is_told
        from cashew.learn.sync import Sync
        from cashew.llm.base import parse_json

        drafts, sync = self._turn(user, assistant, about, recalled), Sync(self._writer(), model, keep=is_told)
        if replayed and (known := self.store.sources.find("chat", source)):
            seen = {item.partition("@")[0] for item in self.store.sources.items(known.id)}
            drafts = [draft for draft in drafts if (draft.item or "").partition("@")[0] not in seen]
            answer = answer if len(drafts) == len(self._turn(user, assistant, about, recalled)) else None
        if answer is not None and drafts:
            try:
                drafts, sync = read_statements(parse_json(answer), drafts), self._sync(False)
            except ValueError:
                sync.report.llm_failures.append("The LLM's reply was malformed, so the turn was read without it.")
        return sync.run([Document(Source("chat", source, root=source.partition(":")[0]), drafts, complete=False)])

    def mirror(self, new: str | None, old: str | None, **about: Any) -> None:
        """Follow an edit of another program's notes: `new` was added, and the entry that holds `old` went."""
        found = [m for m in self.store.memories.with_text(LIVE, old) if m.source == MANUAL.locator] if old else []
        gone = found[0].id if len(found) == 1 or (found and found[0].content == old) else None
        if new:
            self.remember(new, supersedes=gone, **about)
        elif gone and new is None:
            from cashew.learn.control import forget

            forget(self.store, found[0], self.clock())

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
    ) -> Learned:
        """Bring the brain in line with a file or folder. What could not be read is listed in `skipped`.

        `confirm` is asked, with the number of tokens, before a large amount goes to an LLM.
        """
        from cashew.brain.importing import Import

        job = Import(self._writer(), Path(os.path.realpath(path)), kind, clean_tags(tags), allow_empty)
        sync = self._sync(llm, progress=progress)
        if dry_run or (sync.report.llm and confirm):
            preview = job.preview(sync)
            if dry_run:
                return preview
            if (
                confirm
                and preview.usage.input_tokens > self.settings.llm.confirm_tokens
                and not confirm(preview.usage.input_tokens)
            ):
                raise BadInput("Nothing was imported. Pass --yes to send it to the LLM, or --no-llm to do without.")
        return job.run(sync)

    def sources(self, view: View = LIVE) -> list[dict[str, Any]]:
        return self.store.sources.imports(view)

    def remove_source(self, root: str) -> int:
        """Take back an import, or one file of it. Returns how many memories no other source stated."""
        from cashew.learn.sync import drop_sources

        known = self.store.sources.under(root) or self.store.sources.under(os.path.realpath(root))
        if not root or not known:
            raise NotFound(f"Nothing was imported from {root!r}. `cashew sources list` shows what was.")
        with self.store.writing():
            self.store.sources.read_again()  # another export may hold the same conversations
            for name in (root, os.path.realpath(root)):
                self.store.db.set_meta(f"tags of {name}", None)
            return drop_sources(self._writer(), known)
