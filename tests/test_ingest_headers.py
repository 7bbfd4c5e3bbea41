"""What a note says about itself: that it is private, when it was written, and what supersedes it."""

import pytest
from helpers import write

from cashew.ingest import readers


def read(root):
    return list(readers()["obsidian"].read(root, lambda locator: ""))


def days(tmp_path, text, name="a.md"):
    [document] = read(write(tmp_path / name, text))
    return {d.text: None if d.undated else d.time.astimezone().date().isoformat() for d in document.drafts}


@pytest.mark.parametrize(
    "text",
    [
        "---\ntags: vault/private; health\n---\nIt is so.",
        "---\ntags: [“vault/private”, ‘Health’]\n---\nIt is so.",
        "---\ntags: “vault/private health”\n---\nIt is so.",
        "---\ntags: [vault/private, health]\n----\nIt is so.",
        "---\ntags: [vault/private]\nTags: [health]\n---\nIt is so.",
        "---\ntags:\n  - vault/private\ntitle: a: b\ntags: health\n---\nIt is so.",
        "It is so.\n\n**#vault/private** **#health**",
        "It is so.\n\n(#vault/private) (#health)",
        "It is so.\n\n#health,#vault/private",
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_tags_as_people_write_them(tmp_path, text, newline):
    [document] = read(write(tmp_path / "a.md", text.replace("\n", newline).encode()))
    assert [(d.text, d.tags) for d in document.drafts] == [("It is so.", ("health", "vault:private"))]


def test_a_link_to_a_heading_is_no_tag(tmp_path):
    assert read(write(tmp_path / "a.md", "See [the plan](#plan)."))[0].drafts[0].tags == ()


@pytest.mark.parametrize(
    "heading", ["2024-05-02", "[2.4.0] - 2024-05-02", "Sync, Thursday 2 May 2024", "May 2nd, 2024", "02.05.2024"]
)
def test_a_heading_dates_what_is_under_it(tmp_path, heading):
    text = f"# Log\nTop.\n## {heading}\n### Added\n- New.\n## 2024-01-15\nOld.\n## Other\nLoose."
    assert days(tmp_path, text) == {"Top.": None, "New.": "2024-05-02", "Old.": "2024-01-15", "Loose.": None}


@pytest.mark.parametrize("heading", ["Due 2099-01-01", "01/02/2024", "Release 1.2.3", "2024-13-45"])
def test_what_is_no_date_of_writing(tmp_path, heading):
    assert days(tmp_path, f"## {heading}\nIt is so.") == {"It is so.": None}


@pytest.mark.parametrize(
    "line",
    ["Date: 2024-02-01", "**Date:** Thu, 1 Feb 2024", "* Date: February 1, 2024 10:00", "## Date\n\n2024-02-01"],
)
def test_a_date_line_dates_its_section_and_becomes_context(tmp_path, line):
    text = f"# Queue\n\nBefore.\n\n{line}\n\n## Decision\n\nAfter."
    assert days(tmp_path, text) == {"Before.": "2024-02-01", "After.": "2024-02-01"}
    assert any("Date" in d.context and "2024" in d.context for d in read(tmp_path / "a.md")[0].drafts)


def test_date_lines_in_a_log_and_in_a_list(tmp_path):
    text = "Date: 2024-03-01\nNew.\n\nDate: 2024-02-01\nOld.\n\n- Launch\n  - Date: 2024-09-09"
    assert days(tmp_path, text) == {"New.": "2024-03-01"} | dict.fromkeys(
        ["Old.", "Launch", "Date: 2024-09-09"], "2024-02-01"
    )
    assert days(tmp_path, "Date: 2024-03-01") == {"Date: 2024-03-01": "2024-03-01"}


@pytest.mark.parametrize("name", ["2024-03-05-sync.md", "sync_2024_03_05.md", "20240305.md", "5 March 2024.md"])
def test_a_files_name_dates_it(tmp_path, name):
    assert days(tmp_path, "It is so.", name) == {"It is so.": "2024-03-05"}


def successor(tmp_path, text):
    write(tmp_path / "n" / "adr" / "0009-queue.md", "# 9. Queue\n\nUse Redis.")
    write(tmp_path / "n" / "adr" / "0090-other.md", "# 90. Other")
    write(tmp_path / "n" / "adr" / "0002-queue.md", text)
    old, new, _ = read(tmp_path / "n")
    assert old.source.replaced_by in ("", *new.source.names) and not new.source.replaced_by
    return old.source.replaced_by


@pytest.mark.parametrize(
    "text",
    [
        "# 2. Queue\n## Status\nSuperseded by [ADR 9](0009-queue.md)",
        "# 2. Queue\n## Status\nAccepted\n\nSuperseded by [[0009-queue|the new one]]",
        "# 2. Queue\n* Status: superseded by ADR-0009\n* Deciders: Ana",
        "# 2. Queue\n**Status:** Superseded by [this](../adr/0009-queue.md#decision)",
        "> This decision has been replaced by ADR 9.\n\n# 2. Queue",
        "---\nstatus: superseded by ADR 9\n---\nUse RabbitMQ.",
        "---\nsuperseded_by: [[0009-queue]]\n---\nUse RabbitMQ.",
        "---\nsuperseded-by: 0009-queue.md\n---\nUse RabbitMQ.",
    ],
)
def test_a_note_names_its_successor(tmp_path, text):
    assert successor(tmp_path, text) == "adr/0009-queue"


@pytest.mark.parametrize(
    "text",
    [
        "# 2. Queue\n## Status\nPartially superseded by ADR 9",
        "# 2. Queue\n## Status\nMay be superseded by ADR 9",
        "# 2. Queue\n## Status\nSupersedes ADR 9",
        "# 2. Queue\n## Status\nSuperseded by ADR 7",
        "# 2. Queue\n## Context\nThe old plan was superseded by ADR 9.",
        "# Index\n| ADR | Status |\n|-|-|\n| 3 | Superseded by ADR 9 |",
        "# All\n## One\nStatus: Superseded by ADR 9\n## Two\nStatus: Accepted",
    ],
)
def test_what_does_not_retire_a_whole_note(tmp_path, text):
    assert successor(tmp_path, text) == ""
