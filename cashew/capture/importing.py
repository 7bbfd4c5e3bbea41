"""One ingest: joins a reader, which knows the files, to the sync, which knows the brain."""

import logging
import os
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

from cashew import paths, privacy, repository
from cashew.capture import ledger, repositories, sessions
from cashew.capture.consent import is_excluded
from cashew.clients import claude_code
from cashew.clients.claude_code import memory_folder
from cashew.curate.commitments import Finished, close_finished
from cashew.errors import BadInput, BadSource, NotFound
from cashew.ingest import choose_reader, notes
from cashew.ingest.reader import Item, Seen
from cashew.learn import extraction, traps
from cashew.llm import Model
from cashew.projects import checkouts
from cashew.records import DERIVED_KINDS, GIT_KIND, Document, Learned, Progress, Skipped, clean_tags
from cashew.store.sources import Known
from cashew.text.decode import storable
from cashew.text.display import count_tokens
from cashew.text.words import digest
from cashew.write import documents as syncing
from cashew.write.documents import DocumentWriter
from cashew.write.identity import item_of
from cashew.write.writer import Writer

log = logging.getLogger("cashew")
AGENT_FILES = ("claude.md", "claude.local.md", "agents.md", "gemini.md")


def _applying(by_path: dict[str, str], place: str) -> list[str]:
    """The values for a path and for the folders that it is in, the nearest first."""
    if not by_path:
        return []
    return [by_path[str(path)] for path in (Path(place), *Path(place).parents) if str(path) in by_path]


class Import:
    def __init__(
        self,
        writer: Writer,
        path: Path,
        kind: str | None,
        tags: tuple[str, ...],
        project: str | None,
        allow_empty: bool,
        by_setup: bool = False,
    ) -> None:
        self._writer, self._sources = writer, writer.store.sources
        self._path, self._allow_empty = path, allow_empty
        self._by_setup = by_setup
        self._kept_out = ledger.kept_out(writer.env, str(writer.store.path)) if by_setup else None
        self._root = storable(str(path))
        if not kind and path.is_dir() and next(path.iterdir(), None) is None and self._sources.under(self._root):
            kind = self._sources.kind_of(self._root)
        self._reader = choose_reader(path, kind)
        if kind == GIT_KIND and is_excluded(writer.settings, str(path)):
            raise BadInput(
                f"capture.exclude_projects covers {path}. Take it out of that setting to read its commits."
            )
        # What a path was imported with applies to files that are added later. A tag that hides them always stays.
        self._tags_of, self._project_of = self._sources.remembered("tags"), self._sources.remembered("project")
        if tags:
            hiding = privacy.guarded(clean_tags(self._tags_of.get(self._root)), writer.settings)
            self._tags_of[self._root] = ",".join(clean_tags([*tags, *hiding]))
        if project:
            self._project_of[self._root] = project
        self._present: set[str] = set()
        self._folder_of = cache(self._working_folder)
        self._finished: list[Finished] = []
        self._failed_in: set[str | None] = set()  # the projects in which a command has failed

    def _options(self, report: Learned) -> str:
        """Other tags, another project, other limits or an LLM call for a second look at an unchanged source."""
        chosen = [*_applying(self._tags_of, self._root), *_applying(self._project_of, self._root)]
        capture = self._writer.settings.capture
        limits = f"{capture.episodes} {capture.retention} {capture.exclude_projects}"
        return (
            digest(
                *chosen,
                limits,
                "setup" if self._by_setup and (self._kept_out or not capture.enabled) else "",
                "llm" if report.llm else "",
            )[:8]
            + "|"
        )

    def _seen(self, kind: str, options: str) -> Seen:
        known = {source.locator: source for source in self._sources.under(self._root, kind)}

        def seen(locator: str) -> str:
            version = known[locator].version if locator in known else ""
            return version.removeprefix(options) if version.startswith(options) else ""

        return seen

    def _read(self, options: str) -> Iterator[Item]:
        yield from self._reader.read(self._path, self._seen(self._reader.kind, options))
        if self._reader.kind == claude_code.KIND:
            yield from notes.read_memory_folders(self._path, self._seen(notes.MARKDOWN.kind, options))

    def _notes(self) -> list[Known]:
        """The known sources that this import mirrors."""
        if self._reader.kind == claude_code.KIND:
            known = self._sources.under(self._root, notes.MARKDOWN.kind)
            folders = (self._path.parent, self._path, self._path / "projects")
            return [
                note
                for note in known
                if (memory := memory_folder.holding(Path(note.locator))) and memory.parent.parent in folders
            ]
        return self._sources.under(self._root, self._reader.kind) if self._reader.mirrors else []

    def _documents(self, report: Learned, *, rename: bool) -> Iterator[Document]:
        report.kind, options = self._reader.kind, self._options(report)
        for item in self._read(options):
            if isinstance(item, Skipped):
                report.skipped.append(item)
                continue
            self._present.add(item.source.locator)
            if not isinstance(item, Document):
                report.unchanged_sources += 1
                continue
            kind = item.source.kind
            if rename and item.digest and not self._sources.find(kind, item.source.locator):
                twins = self._sources.with_digest(kind, item.digest)
                if old := next((twin for twin in twins if not os.path.lexists(twin.locator)), None):
                    self._sources.rename(old.id, item.source)
            document = self._as_asked(replace(item, version=options + item.version))
            if not (session := document.session):
                yield document
                continue
            if self._by_setup:
                document = sessions.with_consent(self._writer, document, self._kept_out)
            self._failed_in |= {draft.project for draft in document.drafts if draft.type == "failure"}
            yield from sessions.documents(
                self._writer, document, self._finished, with_llm=bool(report.llm), imported=True
            )
            report.lines_left_out = dict(session.left_out + Counter(report.lines_left_out))

    def _as_asked(self, document: Document) -> Document:
        """The document with the import's tags, and in its project."""
        locator = document.source.locator
        place = locator if os.path.isabs(locator) else self._root  # a chat has no path of its own
        tags = clean_tags(_applying(self._tags_of, place))
        project = next(iter(_applying(self._project_of, place)), None)
        if not project and (memory := memory_folder.holding(Path(locator))):
            folder = self._folder_of(memory)
            project = folder or memory.parent.name
            if not folder:  # the next import looks again
                document = replace(document, version="")
            elif is_excluded(self._writer.settings, folder):
                document = replace(document, drafts=[], complete=False)
        project = project or self._repository_of(Path(locator))
        if not (tags or project):
            return document
        drafts = [
            replace(draft, tags=(*draft.tags, *tags), project=project or draft.project, item=item_of(draft))
            for draft in document.drafts
        ]
        return replace(document, drafts=drafts, project=project)

    def _working_folder(self, memory: Path) -> str | None:
        """The folder that one of Claude Code's memory folders is about."""
        folder = memory_folder.folder_of(memory)
        if not folder:
            log.warning(
                "Cannot tell which project %s belongs to, so its notes are kept in a project of their own. "
                "Ingest that folder with --project FOLDER to move them.",
                memory,
            )
        elif is_excluded(self._writer.settings, folder):
            log.warning("%s is left out, because capture.exclude_projects covers its project.", memory)
        return folder

    def _repository_of(self, file: Path) -> str | None:
        """Instructions for agents hold for the repository that they are in, unless they are the user's own."""
        home = paths.user_home(self._writer.env)
        own = (paths.claude_home(self._writer.env), f"{home}/.codex", f"{home}/.gemini")
        if file.name.lower() not in AGENT_FILES or str(file.parent) in map(os.path.realpath, own):
            return None
        checkout = repository.locate(str(file.parent), os.path.realpath(home))
        return checkout.folder if checkout else None

    def _vanished(self, report: Learned) -> list[Known]:
        """The sources that are gone for certain: not those that merely could not be read."""
        known = self._notes()
        if not self._present and not report.skipped and not (known and self._allow_empty):
            advice = (
                " Nothing was retired; if it is meant to be empty, pass --allow-empty."
                if known
                else " Check the path and the kind."
            )
            raise BadSource(f"Found no {self._reader.kind} files in {self._path}.{advice}")
        unread = tuple(f"{skipped.source}/" for skipped in report.skipped)
        return [
            source
            for source in known
            if source.locator not in self._present and not f"{source.locator}/".startswith(unread)
        ]

    def preview(self, model: Model | None) -> Learned:
        """What `run` would do, in pieces of text rather than memories."""
        sync = DocumentWriter(self._writer, extraction.reader_for(self._writer, model))
        report = Learned(llm=sync.report.llm)
        for document in self._documents(report, rename=False):
            unread = [draft for draft, _ in sync.unread(document)]
            if document.source.kind not in DERIVED_KINDS:
                report.documents += bool(document.drafts)
                report.pending += len(unread)
                report.unchanged += len(document.drafts) - len(unread)
            report.usage.input_tokens += sum(
                count_tokens(draft.text) + 20 for draft in unread if sync.may_send(document, draft)
            )
            if document.complete and (known := self._sources.find(document.source.kind, document.source.locator)):
                stated = {item for item, ids in self._sources.items(known.id).items() if ids}
                report.retired += len(stated - set(map(item_of, document.drafts)))
        for source in self._vanished(report):
            report.retired += sum(map(bool, self._sources.items(source.id).values()))
        return report

    def run(self, model: Model | None, confirm: Callable[[int], bool] | None, progress: Progress) -> Learned:
        if model and confirm:
            tokens = self.preview(model).usage.input_tokens
            if tokens > self._writer.settings.llm.confirm_tokens and not confirm(tokens):
                raise BadInput("Nothing was imported. Pass --yes to send it to the LLM, or --no-llm to do without.")
        sync = DocumentWriter(self._writer, extraction.reader_for(self._writer, model), progress=progress)
        self._sources.remember("tags", self._root, self._tags_of.get(self._root))
        self._sources.remember("project", self._root, self._project_of.get(self._root))
        report = sync.run(self._documents(sync.report, rename=True))
        close_finished(self._writer, self._finished)
        for project in self._failed_in:
            traps.learn(self._writer, self._writer.project_id(project), report)
        checkouts.record(self._writer.store)
        if vanished := self._vanished(report):
            report.retired += syncing.drop_sources(self._writer, vanished)
        if self._reader.kind == GIT_KIND:
            repositories.note_read(self._writer.store, self._root)
            checkouts.follow(self._writer.store, self._writer.project_id(self._root) or "")
        if self._writer.store.db.meta("links_due"):
            groups: dict[Path | None, list[Known]] = {}  # a link in a memory folder stays within it
            for note in self._notes():
                groups.setdefault(memory_folder.holding(Path(note.locator)), []).append(note)
            report.edges += sum(syncing.link_notes(self._writer, group) for group in groups.values())
        return report


def take_back(writer: Writer, root: str) -> int:
    store = writer.store
    known = store.sources.under(root) or store.sources.under(os.path.realpath(root))
    if not root or not known:
        raise NotFound(f"Nothing was imported from {root!r}. `cashew sources list` shows what was.")
    with store.writing():
        store.sources.read_again()  # another export may hold the same conversations
        for name in (root, os.path.realpath(root)):
            store.sources.remember("tags", name, None)
            store.sources.remember("project", name, None)
        if os.path.realpath(root) in store.sources.remembered(repositories.READ_AT):
            store.sources.remember(repositories.READ_AT, os.path.realpath(root), repositories.NEVER)
        return syncing.drop_sources(writer, known)
