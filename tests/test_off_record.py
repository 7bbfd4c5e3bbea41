"""What the user withholds stays out of the brain on every way in, and so does the reply that repeats it."""

import json

import pytest
from helpers import export, transcript, write

REPLY = "Understood. It turns out that Zetavik is leaving because the merger failed."
KEPT = "We decided to ship the ferry timetable on Fridays."
WITHHELD = [
    "<private>Zetavik is leaving in May.</private> Plan the handover.",
    "Off the record, we decided that Zetavik is leaving in May.",
]


def stored(brain):
    return " ".join(record.get("content", "") for record in brain.export())


@pytest.mark.parametrize("said", WITHHELD)
@pytest.mark.parametrize("way", ["capture", "transcript", "export", "turn"])
def test_neither_the_words_nor_the_reply_are_kept(brain, tmp_path, said, way):
    turns = [("user", said), ("assistant", REPLY), ("user", KEPT), ("assistant", "Noted.")]
    if way == "capture":
        brain.capture(transcript(tmp_path / "s.jsonl", *turns), None)
    elif way == "transcript":
        brain.ingest(transcript(tmp_path / "s.jsonl", *turns))
    elif way == "export":
        chats = export([text for _, text in turns])
        for message, (role, _) in zip(chats[0]["chat_messages"], turns, strict=True):
            message["sender"] = role
        brain.ingest(write(tmp_path / "conversations.json", json.dumps(chats)))
    else:
        brain.learn_turn(said, REPLY)
        brain.learn_turn(KEPT, "Noted.")
    assert KEPT in stored(brain) and "Zetavik" not in stored(brain)


@pytest.mark.parametrize("said", WITHHELD)
def test_a_reply_that_is_not_in_the_transcript_yet_is_not_kept(brain, tmp_path, said):
    brain.capture(transcript(tmp_path / "s.jsonl", ("user", KEPT), ("user", said)), None, last_answer=REPLY)
    assert KEPT in stored(brain) and "Zetavik" not in stored(brain)
