"""A reply as Markdown in a terminal, while it is still arriving."""

from collections.abc import Iterable
from typing import ClassVar

from markdown_it import MarkdownIt
from rich.console import Console, ConsoleOptions, RenderResult
from rich.live import Live
from rich.markdown import Markdown, TableElement
from rich.segment import SegmentLines
from rich.table import Table

# rich drops what it takes for HTML, such as the end of Vec<String>.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"])


class _Table(TableElement):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            for column in table.columns if isinstance(table, Table) else ():
                column.overflow = "fold"  # not cut short
            yield table


class _Markdown(Markdown):
    elements: ClassVar = {**Markdown.elements, "table_open": _Table}


class _Reply:
    """Drawn as its last screenful, since a terminal cannot redraw what has scrolled away."""

    text = ""

    def whole(self) -> Markdown:
        markdown = _Markdown("", hyperlinks=False)
        markdown.parsed = _PARSER.parse(self.text)
        return markdown

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        lines = console.render_lines(self.whole(), options, pad=False)
        yield SegmentLines(lines[-max(console.height - 2, 1) :], new_lines=True)


def stream(console: Console, pieces: Iterable[str]) -> None:
    reply = _Reply()
    try:
        with Live(reply, console=console, refresh_per_second=12, transient=True):
            for piece in pieces:
                reply.text += piece
    finally:
        console.print(reply.whole())
