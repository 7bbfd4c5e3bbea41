"""The replay benchmark and the floors, on a few invented sessions."""

import json
import subprocess
import sys

import pytest
from helpers import ROOT, write

pytestmark = pytest.mark.slow

DECISION = "We decided to use Postgres for the invoice ledger because finance needs joins."
UNMARKED = "Remember that the staging cluster runs in Frankfurt."
MISSED = "Why is the kettle so slow?"
QUESTION = "Which database do we use for the invoice ledger?"


def run(script, *arguments, code=0):
    done = subprocess.run([sys.executable, ROOT / "scripts" / script, *arguments], capture_output=True, text=True)
    assert done.returncode == code and "Traceback" not in done.stderr, done.stdout + done.stderr
    return done


def write_session(folder, name, day, prompts):
    entries, parent = [], None
    for number, prompt in enumerate(prompts):
        for role, text in (("user", prompt), ("assistant", "Noted.")):
            entry = {
                "type": role,
                "uuid": f"{name}-{role}-{number}",
                "parentUuid": parent,
                "sessionId": name,
                "cwd": "/nowhere/shop",
                "timestamp": f"{day}T10:0{len(entries)}:00+00:00",
                "message": {"role": role, "content": text},
            }
            entries.append(json.dumps(entry) + "\n")
            parent = entry["uuid"]
    write(folder / "projects" / "shop" / f"{name}.jsonl", "".join(entries))


@pytest.fixture
def sessions(tmp_path):
    """Named against the order of time, and too old for a brief unless their times are shifted."""
    folder = tmp_path / "data" / "sessions"
    write_session(folder, "b", "2020-03-01", [DECISION, UNMARKED, MISSED, QUESTION])
    write_session(folder, "a", "2020-03-02", ["Which region does the staging cluster run in?"])
    return folder


def test_the_replay_injects_only_what_earlier_sessions_left_and_scores_what_was_kept(sessions, tmp_path):
    spans = {"b-user-0": [[0, len(DECISION), "fact"]], "b-user-2": [[0, len(MISSED), "rule"]]}
    labels = write(tmp_path / "labels.json", json.dumps({"projects": ["shop"], "messages": spans}))
    printed = run("bench_replay.py", sessions, "--labels", labels, "--out", tmp_path / "out.jsonl").stdout
    rows = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    verdicts = {row["ref"]: row["verdict"] for row in rows if row["kind"] == "kept"}
    assert verdicts == {"b-user-0": "right", "b-user-1": "wrong"}
    assert [row["text"] for row in rows if row["kind"] == "missed"] == [MISSED]
    [brief] = [row for row in rows if row["kind"] == "brief"]
    assert brief["session"] == "a" and "Postgres" in brief["text"]
    [injection] = [row for row in rows if row["kind"] == "injection"]
    assert injection["ref"] == "a-user-0" and "Frankfurt" in injection["text"] and "fact" in injection["layers"]
    lines = [" ".join(line.split()) for line in printed.splitlines()]
    assert "prompts with an injection 0.20 (1/5) 0.20 (1/5)" in lines
    assert "precision 0.50 (1/2) 0.50 (1/2)" in lines and "recall 0.50 (1/2) 0.50 (1/2)" in lines


def test_the_replay_names_what_is_wrong_with_its_arguments(sessions, tmp_path):
    assert "Choose from shop" in run("bench_replay.py", sessions, "--project", "mill", code=2).stderr
    assert "holds no sessions" in run("bench_replay.py", tmp_path, code=1).stderr


def test_a_missed_floor_fails_by_name(sessions):
    data = sessions.parent
    message = {"uuid": "said", "sender": "human", "text": DECISION, "created_at": "2020-03-01T10:00:00Z"}
    for name, evidence in (("locomo", "said"), ("beam", "never-said")):
        write(data / name / "1" / "conversations.json", json.dumps([{"uuid": "c", "chat_messages": [message]}]))
        question = {"question": QUESTION, "evidence": [evidence], "category": "plain"}
        write(data / name / "1" / "questions.json", json.dumps([question]))
    cases = {
        "memories": [{"id": "m", "text": DECISION}],
        "on_topic": [{"prompt": QUESTION, "expect": ["m"]}],
        "off_topic": [],
    }
    write(data / "cases" / "prompts.json", json.dumps(cases))
    complaint = run("check_floors.py", data, code=1).stderr
    assert "BEAM recall@10 is 0, below its floor" in complaint
    assert "captured memories that are right is 0, below its floor" in complaint
    assert "LoCoMo" not in complaint and "gate hit rate" not in complaint
