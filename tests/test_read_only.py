"""A brain that cannot be written is still searched, and a full disk costs no file. Both need real mounts."""

import gzip
import json
import os
import shutil
import subprocess

import pytest
from helpers import FACTS, ROOT, wait_until, write

from cashew import Brain

pytestmark = pytest.mark.slow

QUESTION = "when is the boiler serviced"
UNSHARE = ["unshare", "-m"] if os.getuid() == 0 else ["unshare", "-rm"]


@pytest.fixture
def mounted(tmp_path):
    """`mounted(script)` makes mounts that only it sees, and returns a function that runs commands among them."""
    if not shutil.which("unshare") or subprocess.run([*UNSHARE, "true"], capture_output=True).returncode:
        pytest.skip("this system gives no private mount namespace")
    holders = []

    def mount(script):
        holder = subprocess.Popen(
            [*UNSHARE, "sh", "-c", f"{script} && echo ready && cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        holders.append(holder)
        assert holder.stdout.readline() == b"ready\n"
        user = [] if os.getuid() == 0 else ["-U", "--preserve-credentials"]

        def run(*command, code=0, stdin=""):
            enter = ["nsenter", "-t", str(holder.pid), "-m", *user, f"--wd={tmp_path}"]
            done = subprocess.run([*enter, *map(str, command)], input=stdin, capture_output=True, text=True)
            assert done.returncode == code and "Traceback" not in done.stderr, done.stderr
            return done

        return run

    yield mount
    for holder in holders:
        holder.communicate()


def read_only(folder):
    return f"mount --bind '{folder}' '{folder}' && mount -o remount,bind,ro '{folder}'"


def injected(run, prompt, *flags):
    return run("cashew-hook", "prompt", *flags, stdin=json.dumps({"prompt": prompt, "cwd": "/"})).stdout


@pytest.mark.parametrize("sides", [[], ["-wal"], ["-wal", "-shm"]], ids=["alone", "wal", "wal and shm"])
def test_it_is_searched_with_what_its_wal_holds(mounted, tmp_path, sides):
    path = tmp_path / "my disk?" / "graph.db"
    path.parent.mkdir()
    with Brain.open(tmp_path / "source.db") as brain:
        id_ = brain.remember(FACTS[3]).id
        if not sides:
            brain.close()
        for side in ["", *sides]:
            subprocess.run(["cp", f"{brain.path}{side}", f"{path}{side}"], check=True)
    run = mounted(read_only(path.parent))
    reads = [["context", "--hints", QUESTION], ["memory", "search", "boiler"], ["memory", "list"], ["export"]]
    for command in [*reads, ["memory", "show", id_]]:
        done = run("cashew", "--db", path, *command)
        assert FACTS[3] in done.stdout and done.stderr == ""
    assert run("cashew", "--db", path, "stats").stdout
    assert FACTS[3] in wait_until(lambda: injected(run, QUESTION, "--db", path))
    for command in (["add", FACTS[0]], ["forget", id_]):
        error = run("cashew", "--db", path, "memory", *command, code=1).stderr
        assert "is read-only" in error and "--db" in error
    assert "database.backup_dir" in run("cashew", "--db", path, "backup", code=1).stderr


def test_an_older_format_is_searched_but_takes_no_writes(mounted, cashew, tmp_path):
    data = gzip.decompress((ROOT / "tests" / "brains" / "format-4.db.gz").read_bytes())
    path, writable = write(tmp_path / "disk" / "graph.db", data), write(tmp_path / "writable.db", data)
    expected = cashew.json("--db", writable, "memory", "list", "--limit", 1000)["results"]
    text = next(m["content"] for m in expected if not m["project"] and not m["tags"])
    run = mounted(read_only(path.parent))
    listed = json.loads(run("cashew", "--db", path, "memory", "list", "--limit", 1000, "--json").stdout)["results"]
    assert [m["id"] for m in listed] == [m["id"] for m in expected]
    assert text in run("cashew", "--db", path, "context", "--hints", text).stdout
    assert expected[0]["id"] in run("cashew", "--db", path, "export").stdout
    for _ in range(2):
        assert text in wait_until(lambda: injected(run, text, "--db", path))
    assert "is read-only" in run("cashew", "--db", path, "memory", "add", "Kites need wind.", code=1).stderr
    assert path.read_bytes() == data
    cashew("--db", path, "memory", "add", "The kite is in the attic.", env={"CASHEW_NO_DAEMON": "1"})
    assert "attic" in injected(run, "where is the kite", "--db", path)  # written through the other mount


def test_the_hook_works_when_all_of_cashews_home_is_read_only(mounted, cashew, home, monkeypatch):
    cashew("memory", "add", FACTS[3])
    monkeypatch.delenv("CASHEW_SOCKET")
    run = mounted(read_only(home))
    try:
        assert FACTS[3] in wait_until(lambda: injected(run, QUESTION), 30)
    finally:
        run("cashew", "serve", "--stop")


def test_a_full_disk_leaves_the_last_export_and_no_half_vault(mounted, brain, tmp_path):
    brain.remember(FACTS[0])
    (disk := tmp_path / "disk").mkdir()
    run = mounted(f"mount -t tmpfs -o size=16k tmpfs {disk}")
    run("cashew", "export", "-o", disk / "all.jsonl")
    good = run("cat", disk / "all.jsonl").stdout
    assert FACTS[0] in good
    brain.extract("\n".join(f"Locker {n} belongs to member {n * 7}." for n in range(40)))
    assert "all.jsonl: No space left" in run("cashew", "export", "-o", disk / "all.jsonl", code=1).stderr
    vault = run("cashew", "export", "--format", "markdown", "-o", disk / "vault", code=1)
    assert "vault: No space left" in vault.stderr
    assert run("ls", "-A", disk).stdout == "all.jsonl\n"
    assert run("cat", disk / "all.jsonl").stdout == good


@pytest.mark.process
def test_an_export_goes_through_links_and_devices(cashew, brain, tmp_path):
    brain.remember(FACTS[0])
    (tmp_path / "link").symlink_to(write(tmp_path / "real.jsonl", "old"))
    cashew("export", "-o", tmp_path / "link")
    assert FACTS[0] in (tmp_path / "real.jsonl").read_text()
    assert cashew("export", "-o", "/dev/stdout").stdout == cashew("export", "-o", "-").stdout != ""
