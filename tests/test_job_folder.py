"""The queue on disk, alone and under `cashew capture`."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from filelock import FileLock
from helpers import FACTS, live, wait_until, write

from cashew.capture import queue
from cashew.daemon import worker
from cashew.job_folder import FAILED, MAX_ATTEMPTS, JobFolder


@pytest.fixture
def jobs(tmp_path):
    return JobFolder(tmp_path / "jobs")


def test_a_job_has_one_worker_and_outlives_one_that_gives_up(jobs):
    first, second = jobs.put({"n": 1}), jobs.put({"n": 2})
    with jobs.claim(first):
        assert jobs.claim(first) is None
    assert jobs.waiting() == [first, second]
    with jobs.claim(first) as claim:
        assert claim.read() == {"n": 1}
        claim.done()
    assert jobs.waiting() == [second] and jobs.claim(first) is None


def test_a_job_that_keeps_failing_is_set_aside_until_it_is_retried(jobs):
    path = jobs.put({"n": 1})
    for _ in range(MAX_ATTEMPTS):
        with jobs.claim(path) as claim:
            assert claim.read() == {"n": 1}
            claim.fail()
    assert (jobs.waiting(), jobs.waiting(FAILED)) == ([], [path + FAILED])
    jobs.retry_failed()
    assert (jobs.waiting(), jobs.waiting(FAILED)) == ([path], [])


@pytest.mark.parametrize("text", ["", "[1]", '{"attempts": "many"}'])
def test_a_file_that_is_no_job_is_set_aside_at_once(cashew, home, text):
    write(home / ".cashew" / "queue" / "1-a.json", text)
    assert "1-a.json stays queued" in cashew("capture", code=1).stderr
    assert len(queue.waiting(os.environ, FAILED)) == 1


def test_replacing_a_job_that_a_worker_has_loses_neither(jobs):
    path = jobs.put({"said": "half"})
    assert jobs.put({"said": "more"}, replacing=path) == path
    with jobs.claim(path) as claim:
        assert claim.read() == {"said": "more"}
        whole = jobs.put({"said": "all"}, replacing=path)
        claim.done()
    with jobs.claim(whole) as claim:
        assert claim.read() == {"said": "all"}


def queue_turn(brain, text):
    turn = {"user": text, "assistant": "", "source": "chat:1"}
    return queue.put(os.environ, {"db": str(brain.path)}, turn=turn, llm=None)


@pytest.mark.parametrize("set_aside", [False, True])
def test_draining_waits_for_another_worker_and_answers_for_its_jobs(brain, monkeypatch, set_aside):
    path, locks = queue_turn(brain, FACTS[0]), []
    monkeypatch.setattr(worker, "FileLock", lambda *a, **k: locks.append(a) or FileLock(*a, **k))
    with ThreadPoolExecutor(1) as pool:
        with FileLock(os.path.join(queue.folder(os.environ), "lock")):
            draining = pool.submit(worker.drain, os.environ)
            wait_until(lambda: locks)
            assert not draining.done()
            if set_aside:
                os.replace(path, path + FAILED)
        failures = draining.result().failures
    if set_aside:
        assert "cashew capture --retry" in failures[0] and not live(brain)
    else:
        assert not failures and live(brain) == [FACTS[0]]
