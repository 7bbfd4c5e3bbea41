"""What a release had hidden is still hidden, in its brain and in its export."""

import gzip
import shutil

import pytest
from helpers import ROOT, texts, write

from cashew import Brain, View
from cashew.records import PRIVATE

KEPT = ROOT / "tests" / "brains" / "hidden"


@pytest.mark.parametrize("as_export", [False, True])
@pytest.mark.parametrize("name", ["format-5", "format-6"])
def test_what_was_hidden_stays_hidden(tmp_path, name, as_export):
    if not as_export:
        write(tmp_path / "b.db", gzip.decompress((KEPT / f"{name}.db.gz").read_bytes()))
    with Brain.open(tmp_path / "b.db") as brain:
        if as_export:
            brain.merge((KEPT / f"{name}.jsonl").read_text().splitlines)
        if name == "format-5":  # its transcript is read again, under another name
            brain.ingest(
                shutil.copy(KEPT / "format-5.transcript", tmp_path / "copy.jsonl"), "claude_code", llm=False
            )
        shown = " ".join(texts(brain.memories(View(exclude_tags=(PRIVATE,)), limit=-1)))
        assert "ferry" in shown and not any(
            word in shown for word in ("vault", "oncolog", "spare key", "resignation")
        )
        assert "spare key" not in str(list(brain.export())) and brain.check() == ([], [])
        assert [texts(found) for found in brain.rules()] == [
            ["Answer in British English."],
            ["Never push to main."],
        ]
        [card] = brain.sessions()
        assert card.files == ["ledger.py"]
        assert (
            "make ledger"
            in brain.injector(View()).failure("make check", "Error: cannot open the ledger database").text
        )
        brain.restore(
            next(
                m.id for m in brain.memories(View(states=("forgotten",), layers=("fact",))) if "vault" in m.content
            )
        )
        is_back = any("Remember that the vault code" in text for text in texts(brain.memories(limit=-1)))
        # An export of format 5 does not say why a message was hidden, so there it must stay so.
        assert is_back == (not as_export or name != "format-5")
