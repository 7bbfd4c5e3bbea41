"""Every word of a note that a reader would see is in some memory, or the skip is reported."""

import random
import re
import shutil
from itertools import count
from pathlib import Path

import pytest
from helpers import live, write

from cashew import CashewError
from cashew.english.statements import statements, worth_keeping
from cashew.ingest import readers
from cashew.records import Draft, Skipped
from cashew.text.words import digest

DROPPED = Path(__file__).parent / "faults" / "dropped"


def drafts(path, kind="markdown"):
    [document] = readers()[kind].read(path, lambda locator: "")
    return document.drafts


def words(text):
    return set(re.findall(r"[^\W_]+", text))


def kept(found):
    return words(" ".join(f"{draft.context} {draft.text} {' '.join(draft.tags)}" for draft in found))


class Note:
    """Random Markdown. Words are numbered: h1x is hidden, c2x is visible but no statement, and w3x is prose."""

    def __init__(self, seed):
        self.random, self.numbers = random.Random(seed), count()

    def words(self, most=6, letter="w"):
        return " ".join(f"{letter}{next(self.numbers)}x" for _ in range(self.random.randint(1, most)))

    def prose(self):
        sentences = (f"The {self.words(self.random.choice([4, 40]))}" for _ in range(self.random.choice([1, 2, 9])))
        return self.random.choice([". ", ".\n"]).join(sentences)

    def cell(self):
        plain = self.words(2)
        return self.random.choice(
            [plain, plain, "", f"`{plain} | {self.words(2)}`", f"{plain} \\| {self.words(1)}"]
        )

    def table(self):
        width = self.random.randint(1, 3)
        rows = [[self.words(2) for _ in range(width)], ["---"] * width]
        rows += [[self.cell() for _ in range(self.random.randint(1, 5))] for _ in range(self.random.randint(0, 3))]
        return "\n".join(f"| {' | '.join(row)} |" for row in rows)

    def items(self, depth):
        marker = self.random.choice(["- ", "* ", "1. ", "- [ ] "])
        texts = (f"{self.prose()}\n\n{self.block(depth + 1)}" for _ in range(self.random.randint(1, 2)))
        return "\n".join(marker + text.replace("\n", "\n" + " " * min(len(marker), 3)) for text in texts)

    def block(self, depth=0):
        shapes = [
            lambda: f"{self.prose()}.",
            lambda: f"{'#' * self.random.randint(1, 4)} {self.words(letter='c')}",
            lambda: f"[{self.words(2)}]: {self.words(1)}",
            lambda: f'[^{self.words(1)}]: https://example.test/{self.words(1)} "{self.words()}"',
            lambda: f"<details><summary>{self.words()}</summary>\n{self.words()}</details>",
            lambda: f"```python\n%%{self.words(letter='c')}\n```",
            lambda: f"Use `%%{self.words(1)}` for {self.words()}.",
            lambda: f"{self.words()} %% {self.words(letter='h')} %% {self.words()}",
            lambda: f"<!-- {self.words(letter='c')} -->",
            lambda: f"#{self.words(1, 'c')}",
            lambda: f"Date: 2024-02-01 {self.words(1)}",
            lambda: "---",
            self.table,
        ]
        if depth < 3:
            shapes += [
                lambda: self.items(depth),
                lambda: f"{self.prose()}:\n\n{self.items(depth)}",
                lambda: "> " + self.block(depth + 1).replace("\n", "\n> "),
            ]
        return self.random.choice(shapes)()

    def text(self):
        return "\n\n".join(["Start.", *(self.block() for _ in range(self.random.randint(1, 8)))])


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["markdown", "obsidian"])
def test_generated_notes_lose_no_word(tmp_path, kind):
    for seed in range(400):
        text = Note(seed).text()
        found = drafts(write(tmp_path / "a.md", text), kind)
        assert set(re.findall(r"[wc]\d+x", text)) <= kept(found), seed
        if kind == "obsidian":
            shown = " ".join(draft.text for draft in found if "\n" not in draft.text)
            assert not re.search(r"h\d+x", shown), seed


def test_generated_texts_lose_no_statement_to_extract():
    for seed in range(400):
        text = Note(seed).text()
        assert set(re.findall(r"w\d+x", text)) <= kept(statements(text, Draft(text=""))), seed


def test_a_lead_is_a_short_run_from_one_end_of_another_memory(tmp_path):
    checked = 0
    for seed in range(200):
        text = re.sub(r"Date: \S+", "", Note(seed).text())
        found = drafts(write(tmp_path / "a.md", text), "obsidian")
        for draft in found:
            lead = draft.context.removeprefix("a").removeprefix(f" › {draft.ref}").removeprefix(" › ").strip()
            if lead.startswith(("The", "w")):
                checked += 1
                assert len(lead) <= 120
                assert any(other.text.startswith(lead) or other.text.endswith(lead) for other in found), seed
    assert checked > 100


@pytest.mark.parametrize("kind", ["markdown", "obsidian"])
@pytest.mark.parametrize("name", ["intro.md", "refs.md", "cells.md", "deep.md"])
def test_the_known_faults(name, kind):
    assert words((DROPPED / name).read_text()) - {"python"} <= kept(drafts(DROPPED / name, kind))


@pytest.mark.parametrize("name", ["intro.md", "refs.md", "deep.md"])
def test_the_known_faults_in_extract(name):
    text = (DROPPED / name).read_text()
    assert words(text) <= kept(filter(worth_keeping, statements(text, Draft(text=""))))


def test_an_introduction_is_found_and_its_items_keep_their_keys(brain, tmp_path):
    introduction, first, _ = drafts(DROPPED / "intro.md")
    assert first.context == "intro › Billing › The next steps are:"
    assert first.item == digest("Billing", introduction.text[:120], first.text)[:16]
    brain.ingest(shutil.copy(DROPPED / "intro.md", tmp_path))
    assert "Okonkwo" in brain.recall("who approved the budget", 1)[0].content


def test_extract_keeps_an_introduction_that_says_something(brain):
    long = "The billing migration must finish by 30 June within 48,000 euros, in these steps:"
    brain.extract(f"{long}\n- Export the old invoices\n\nNext steps:\n- Book the auditor", llm=False)
    assert set(live(brain)) == {long, "Export the old invoices", "Book the auditor"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("| A | B |\n|-|-|\n| `x | y` | z |", ["A: `x | y`; B: z"]),
        ("| A | B |\n|-|-|\n| [[x|y]] | z | extra |", ["A: [[x|y]]; B: z; extra"]),
        ("| Host | Rack |\n|-|-|", ["Host; Rack"]),
        ("1986. We moved.\n\nThen:\n1. One\n2. Two", ["1986. We moved.", "Then:", "One", "Two"]),
        ("~~~ Call Bob first", ["Call Bob first"]),
        ("[//]: # (an aside)\n\nShown.", ["Shown."]),
        (
            "---\nNote: call Bob\nHe is away till June.\n---\nBody.",
            ["He is away till June.", "Body.", "note: call Bob"],
        ),
        ("---\ntitle: Only a title\n---\n", ["Only a title"]),
    ],
)
def test_odd_shapes(tmp_path, text, expected):
    assert [draft.text for draft in drafts(write(tmp_path / "a.md", text))] == expected


def test_nesting_beyond_reason_is_refused_by_name(brain, tmp_path):
    text = "> " * 5000 + "deep"
    [item] = readers()["markdown"].read(write(tmp_path / "a.md", text), lambda locator: "")
    assert isinstance(item, Skipped) and item.source.endswith("a.md") and "nested" in item.reason
    with pytest.raises(CashewError, match="nested"):
        brain.extract(text, llm=False)
