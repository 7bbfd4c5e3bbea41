"""The terminal side of a chat: reading lines, showing replies, and slash commands."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import WordCompleter
from prompt_toolkit.history import FileHistory
from rich.console import Console

from cashew import paths
from cashew.chat.conversation import Conversation
from cashew.chat.render import stream
from cashew.errors import BadInput, CashewError
from cashew.redact import scrub, without_withheld
from cashew.text.display import clip, one_line, plural, printable
from cashew.views.present import listing, marks


class _History(FileHistory):
    def store_string(self, string: str) -> None:
        super().store_string(scrub(without_withheld(string)))


class Repl:
    def __init__(self, conversation: Conversation) -> None:
        self._chat, self._brain = conversation, conversation.brain
        self._out, self._aside = (
            Console(highlight=False, markup=False, emoji=False),
            Console(stderr=True, highlight=False, markup=False, emoji=False),
        )
        self._unanswered = ""
        self._commands: dict[str, tuple[str, str, Callable[[str], str]]] = {
            "/help": ("", "List these commands", self._help),
            "/memory": (
                "",
                "Show working memory",
                lambda _: listing(conversation.working_memory()) or "Working memory is empty.",
            ),
            "/recall": ("QUERY", "Search all memories", self._recall),
            "/remember": ("TEXT", "Store a statement as it is", self._remember),
            "/forget": ("ID", "Forget a memory", lambda id_: f"Forgot {self._brain.forget(id_).id}."),
            "/agents": ("", "List the agents", self._agents),
            "/switch": (
                "AGENT",
                "Talk to another agent",
                lambda name: f"Now talking to {name} ({conversation.switch(name).name}).",
            ),
            "/stats": ("", "Count memories and tokens", self._stats),
            "/compact": ("", "Run a sleep cycle", self._compact),
            "/save": ("[FILE]", "Write this chat as Markdown", self._save),
            "/retry": ("", "Send the last unanswered message again", self._retry),
            "/clear": ("", "Start the chat afresh; memories stay", self._clear),
            "/exit": ("", "Leave; so does Ctrl-D", lambda _: ""),
        }

    def _lines(self) -> Iterator[str]:
        if not sys.stdin.isatty():
            yield from (line.decode("utf-8", "replace") for line in sys.stdin.buffer)
            return
        history = self._brain.path.with_name(f"{self._brain.path.name}.chat-history")
        history.touch(0o600)
        session: PromptSession[str] = PromptSession(
            history=_History(history),
            completer=WordCompleter(list(self._commands), sentence=True),
            reserve_space_for_menu=3,
        )
        self._note(f"Cashew, with {self._chat.model.name}. /help lists commands; Ctrl-D leaves.")
        while True:
            try:
                yield session.prompt(
                    f"{self._chat.agent.name if self._chat.agent else ''}> ", prompt_continuation="  "
                )
            except KeyboardInterrupt:
                continue
            except EOFError:
                return

    def _note(self, text: str, style: str = "dim") -> None:
        self._aside.print(printable(text), style=style, soft_wrap=not self._aside.is_terminal)

    def run(self) -> int:
        """Returns the exit code: through a pipe, 1 if anything failed."""
        failed = False
        for line in filter(None, map(str.strip, self._lines())):
            name, _, argument = line.partition(" ")
            if name in ("/exit", "/quit"):
                break
            try:
                if name.startswith("/") and name[1:].isalpha():
                    self._command(name, argument.strip())
                else:
                    self._say(line)
            except KeyboardInterrupt:
                self._note("Stopped.")
            except (CashewError, OSError) as error:
                failed = True
                if isinstance(error, BadInput) and self._unanswered == line:  # it would be refused again
                    self._unanswered = ""
                advice = " Your message is kept; /retry sends it again." if self._unanswered == line else ""
                self._note(f"{error}{advice}", "red")
            for failure in self._chat.failures(wait=False):
                self._note(failure, "red")
        for failure in self._finish():
            failed = True
            self._note(failure, "red")
        return int(failed and not sys.stdin.isatty())

    def _finish(self) -> list[str]:
        try:
            if self._chat.learning and sys.stdin.isatty():
                self._note("Learning from the last turns. Ctrl-C leaves that to the next chat.")
            return self._chat.failures(wait=True)
        except KeyboardInterrupt:
            self._chat.clear()
            os._exit(0)  # the turns are queued on disk; an ordinary exit would wait for the LLM

    def _command(self, name: str, argument: str) -> None:
        if name not in self._commands:
            raise BadInput(f"There is no command {name}. /help lists them.")
        wants, _, run = self._commands[name]
        if wants.isalpha() and not argument:
            raise BadInput(f"Write it as {name} {wants}.")
        if name in ("/recall", "/stats", "/compact", "/switch", "/clear"):  # these should see the last turn
            for failure in self._chat.failures(wait=True):
                self._note(failure, "red")
        if text := run(argument):
            self._out.print(printable(text), soft_wrap=not self._out.is_terminal)

    def _say(self, text: str, *, again: bool = False) -> None:
        self._unanswered = text
        for hit in self._chat.recall(text):
            self._note(
                f"· {hit.id[:6]} {clip(one_line(hit.content), 14)}" + "".join(f" ({mark})" for mark in marks(hit))
            )
        with closing(self._chat.reply(text, again=again)) as pieces:
            if self._out.is_terminal:
                stream(self._out, map(printable, pieces))
            else:
                for piece in pieces:
                    print(printable(piece), end="", flush=True)
        self._out.print()
        self._unanswered = ""

    def _retry(self, _: str) -> str:
        if not self._unanswered:
            return "Every message has been answered."
        self._say(self._unanswered, again=True)
        return ""

    def _help(self, _: str) -> str:
        return "\n".join(f"{f'{name} {wants}':18}{does}" for name, (wants, does, _) in self._commands.items())

    def _recall(self, query: str) -> str:
        return (
            listing(self._brain.recall(query, 5, min_relevance=self._brain.settings.recall.floor))
            or "Nothing relevant found."
        )

    def _remember(self, text: str) -> str:
        return f"Remembered {self._brain.remember(text, agent=self._chat.agent and self._chat.agent.name).id}."

    def _agents(self, _: str) -> str:
        lines = [
            f"{'*' if agent == self._chat.agent else ' '} {agent.name}: {one_line(agent.role)}"
            for agent in self._brain.store.agents.all()
        ]
        return "\n".join(lines) or "There are no agents. `cashew agent spawn` creates one."

    def _stats(self, _: str) -> str:
        stats, usage = self._brain.stats(), self._chat.model.usage
        return (
            f"{plural(stats['nodes'], 'memory')} and {plural(stats['edges'], 'edge')}; "
            f"{len(self._chat.working_memory())} in working memory.\n"
            f"{self._chat.model.name}: {usage.input_tokens:,} tokens in and {usage.output_tokens:,} out."
        )

    def _compact(self, _: str) -> str:
        report = self._brain.sleep(llm=False)
        return (
            f"Consolidated: {report.cross_links_created} linked, {report.dedup_nodes_merged} merged, "
            f"{report.nodes_made_long_term} now long-term."
        )

    def _save(self, name: str) -> str:
        path = (
            Path(paths.resolve(name, os.getcwd(), os.environ))
            if name
            else self._brain.path.parent / "chats" / f"{self._brain.clock():%Y-%m-%dT%H-%M-%S}.md"
        )
        if name and path.exists():
            raise BadInput(f"{path} exists. Choose another name.")
        paths.write_atomically(
            path, "".join(f"**{m['role'].title()}:** {scrub(m['content'])}\n\n" for m in self._chat.messages)
        )
        return f"Saved to {path}."

    def _clear(self, _: str) -> str:
        self._chat.clear()
        return "The chat is cleared. Memories stay."
