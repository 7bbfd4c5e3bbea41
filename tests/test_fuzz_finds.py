"""What `scripts/fuzz.py` found."""

import io
import json
import subprocess
import sys
import zipfile

import pytest
from helpers import write

from cashew.records import utc_now
from cashew.text.dates import find_period, maybe_time


def chat(time):
    message = {"uuid": "a", "sender": "human", "text": "The gate is green.", "created_at": time}
    return json.dumps([{"uuid": "c", "chat_messages": [message]}])


@pytest.mark.parametrize("time", ["1000-01-02", "8999-12-30", "9000-12-31"])
def test_a_brain_can_read_its_own_export_whatever_time_it_was_given(brain, tmp_path, time):
    brain.ingest(write(tmp_path / "conversations.json", chat(time)), llm=False)
    lines = [json.dumps(record) for record in brain.export()]
    brain.merge(lambda: lines)
    assert [memory.content for memory in brain.memories()] == ["The gate is green."]


def test_a_damaged_lzma_zip_is_named(cashew, tmp_path):
    with zipfile.ZipFile(zipped := io.BytesIO(), "w", zipfile.ZIP_LZMA) as archive:
        archive.writestr("conversations.json", chat("2026-03-02"))
    data = zipped.getvalue()
    path = write(tmp_path / "export.zip", data[:60] + b"\xff" * 20 + data[80:])
    assert "damaged" in cashew("ingest", "claude_archive", path, code=1).stderr


@pytest.mark.parametrize("start", ["İt's so. ", "It doeſn't matter. ", '---\ntitle: "\\U99999999"\n---\n'])
def test_odd_letters_and_escapes_in_a_note(brain, tmp_path, start):
    brain.ingest(write(tmp_path / "a.md", f"{start}The gate is green."), llm=False)
    assert any("The gate is green." in memory.content for memory in brain.memories())


def test_odd_dates_are_no_dates():
    assert maybe_time("2026-03-28T09:19999999999999999999999999999995:00.123+05:30 2026-03-28") is None
    assert find_period("last frİday", utc_now()) is None
    assert find_period("ſummer 2025", utc_now()) is None


def test_a_log_whose_lines_end_in_a_bare_carriage_return_is_not_taken_for_empty(cashew, tmp_path):
    line = json.dumps({"type": "user", "sessionId": "s", "message": {"content": "The gate is green."}})
    path = write(tmp_path / "s.jsonl", f"{line}\r{line}\r".encode())
    assert "carriage return" in cashew("ingest", "claude_code", path, code=1).stderr


def test_the_readers_load_on_a_python_without_lzma():
    code = "import sys; sys.modules['lzma'] = None; from cashew.ingest import readers; print(*readers())"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "claude_archive" in done.stdout, done.stderr
