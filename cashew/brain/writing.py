"""Writing: single statements, extraction from text, imports, and captured sessions."""

import os
import shutil
from collections.abc import Callable, Container, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cashew import clients
from cashew.brain.team import Team
from cashew.errors import BadInput
from cashew.records import (
    LIVE,
    Learned,
    Progress,
    Remembered,
    Session,
    View,
    clean_tags,
    no_progress,
)

if TYPE_CHECKING:
    from cashew.llm import Model


class Writing(Team):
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
        from cashew.learn.remember import remember, template

        return remember(self._writer(), text, template(tags, **about), supersedes, lambda: self._model(llm))

    def _model(self, wanted: bool) -> "Model | None":
        return self.llm() if wanted else None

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

        return extract(self._writer(), self._model(llm), text, source, about, progress)

    def extraction_prompt(self, text: str, **about: Any) -> str:
        """What to ask an LLM, for callers who are one. Give its answer to `take_extraction`."""
        from cashew.learn.extract import prompt

        return prompt(self._writer(), text, about)

    def take_extraction(self, answer: Any, *, source: str | None = None, **about: Any) -> Learned:
        from cashew.learn.extract import take_answer

        return take_answer(self._writer(), answer, source, about)

    def capture(
        self,
        transcript: Path,
        project: str | None,
        *,
        last_answer: str = "",
        session: Session | None = None,
        only: Container[str] | None = None,
        client: str = clients.DEFAULT,
        ends: bool = True,
    ) -> Learned:
        """Keep what is new in a client's transcript: its episodes, and the facts and rules that it states.

        `project` is for messages that name no repository of their own. `session` is the transcript, if it has been
        read already. With `only`, just the user's messages with those refs count, each with its answers.
        With `capture.llm`, a session that `ends` here is summarised.
        """
        from cashew.capture.sessions import capture
        from cashew.ingest.logs import lines_of

        agent = clients.load(client)
        session = session or agent.read_session(lines_of(agent, transcript))
        model = self.session_model() if self.settings.capture.llm else None
        return capture(self._writer(), model, session, transcript, client, project, last_answer, only, ends)

    def session_model(self) -> "Model | None":
        """The configured LLM; if none was chosen, the `claude` program."""
        if (model := self.llm()) or self.settings.llm.provider != "auto":
            return model
        return self.llm("claude") if shutil.which("claude", path=self.env.get("PATH")) else None

    def session_prompt(self, session_id: str) -> str:
        """What to ask an LLM about a session. Give its answer to `summarise`."""
        from cashew.capture import summary

        text = summary.prompt(self._writer(), self.store.sessions.by_prefix(session_id, LIVE))
        return text and f"{summary.INSTRUCTIONS}\n\n{text}"

    def summarise(self, session_id: str, answer: Any = None) -> Learned:
        """Store an LLM's facts, proposed rules and card for a session. Without an `answer`, one is asked for."""
        from cashew.capture import summary

        session, report = self.store.sessions.by_prefix(session_id, LIVE), Learned()
        if answer is not None:
            summary.take(self._writer(), session, answer, report)
        elif model := self.session_model():
            summary.summarise(self._writer(), model, session, report)
        else:
            raise BadInput("There is no LLM. Run `cashew config set provider NAME`, or use --prepare-only.")
        return report

    def turn_prompt(
        self, user: str, assistant: str, source: str = "", recalled: Sequence[str] = (), **about: Any
    ) -> str:
        """What to ask an LLM about one exchange; empty if none may or need see it. Its reply is `learn_turn`'s
        `answer`.
        """
        from cashew.capture import turns

        return turns.prompt(self._writer(), turns.drafts_of(user, assistant, recalled, about))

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
        return turns.learn(self._writer(), model, drafts, source, answer, replayed)

    def mirror(self, new: str | None, old: str | None, **about: Any) -> None:
        """Follow an edit of another program's notes: `new` was added, and the entry that holds `old` went."""
        from cashew.learn.remember import mirror

        mirror(self._writer(), new, old, about)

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
    ) -> Learned:
        """Bring the brain in line with a file or folder. What could not be read is listed in `skipped`.

        `confirm` is asked, with the number of tokens, before a large amount goes to an LLM. `tags` and
        `project` are remembered for the path. With `defer` all is findable by words on return, and `catch_up` or
        the next sleep adds the vectors.
        """
        from cashew.importing import Import

        writer = self._writer()
        writer.defer = defer
        job = Import(writer, Path(os.path.realpath(path)), kind, clean_tags(tags), project, allow_empty)
        return job.preview(self._model(llm)) if dry_run else job.run(self._model(llm), confirm, progress)

    def catch_up(self, progress: Progress = no_progress) -> tuple[int, int]:
        """Do what was left for later. Returns how many vectors were added and how many are still missing."""
        self.update_teams()
        return self._writer().catch_up(progress) if self.store.vectors.enabled else (0, 0)

    def sources(self, view: View = LIVE) -> list[dict[str, Any]]:
        return self.store.sources.imports(view)

    def remove_source(self, root: str) -> int:
        """Take back an import, or one file of it. Returns how many memories no other source stated."""
        from cashew.importing import take_back

        return take_back(self._writer(), root)
