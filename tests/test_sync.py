"""Several machines and one real bare repository."""

import os
import random
import shutil
import subprocess
from contextlib import suppress

import pytest
from helpers import Clock, git, live, new_repository, wait_until, write
from sessions import Log

from cashew import Brain
from cashew.errors import CashewError, SyncFailure
from cashew.records import EVERYTHING, PRIVATE
from cashew.sync import exchange
from cashew.sync.remote import Remote


@pytest.fixture
def remote(tmp_path):
    git(tmp_path, "init", "--bare", "remote.git")
    return tmp_path / "remote.git"


def objects(repository):
    command = ["git", "--git-dir", repository, "cat-file", "--batch-all-objects", "--batch"]
    return subprocess.run(command, capture_output=True, check=True).stdout.decode(errors="replace")


def machine(tmp_path, name, remote, **options):
    brain = Brain.open(tmp_path / name / "graph.db", embeddings=False, **options)
    brain.sync(str(remote))
    return brain


def contents(brain):
    """All that is not private, in a form that can be compared."""
    memories = [m for page in brain.store.memories.pages(EVERYTHING.without([PRIVATE])) for m in page if m.content]
    conflicts = {
        frozenset(m.content for m in pair)
        for pair in brain.conflicts(limit=1000)
        if PRIVATE not in pair[0].tags + pair[1].tags
    }
    return sorted((m.content, m.state, m.tags, m.permanent, m.done, m.layer) for m in memories), conflicts


def test_two_machines_share_a_projects_memories_at_any_path(cashew, remote, tmp_path):
    here, there = (
        new_repository(tmp_path / name, "git@example.com:acme/shop.git") for name in ("shop", "checkout")
    )
    other = ("--db", tmp_path / "other.db")
    assert "sync init" in cashew("sync", code=1).stderr
    assert "failed" in cashew("sync", "init", tmp_path / "none.git", code=1).stderr
    assert cashew.json("sync", "status")["remote"] is None
    cashew("memory", "add", "Standup is at 09:15.", "--project", here)
    cashew("memory", "add", "My therapist is Dr Quill.", "--tags", PRIVATE)
    cashew("ingest", Log(here).turn("Add coupon codes to the checkout", "Coupons are stored.").path)
    assert cashew.json("sync", "init", "remote.git")["sent"] == 1
    cashew("sync", "init", remote, *other)
    cashew("memory", "add", "Standup moved to 10:00.", "--project", there, *other)
    assert cashew.json("sync", "status", *other)["waiting"] == 2
    cashew("sync", *other)
    cashew("sync")
    assert cashew.found("when is standup", "--project", here, "--layer", "fact") == ["Standup moved to 10:00."]
    assert "Quill" not in objects(remote) and "coupon" not in objects(remote)
    cashew("config", "set", "sync.episodes", "true")
    cashew("sync")
    cashew("sync", *other)
    assert "coupon codes" in cashew("sessions", "list", "--project", there, *other).stdout


def test_hiding_reaches_the_others_and_a_rewrite_clears_the_history(cashew, remote, tmp_path):
    a, b = machine(tmp_path, "a", remote), machine(tmp_path, "b", remote)
    private, purged, _ = (
        a.remember(text) for text in ("I owe Mara money.", "The spare key is in the shed.", "Tea is at four.")
    )
    a.sync(), b.sync()
    assert "sync rewrite" in cashew("memory", "edit", private.id, "--tags", PRIVATE, "--db", a.path).stderr
    assert "sync rewrite" in cashew("memory", "forget", "--purge", purged.id, "--db", a.path).stderr
    assert "sync rewrite" in cashew("sync", "--db", a.path).stderr
    assert contents(machine(tmp_path, "late", remote)) == contents(a)
    assert b"Mara" not in (tmp_path / "late" / "graph.db").read_bytes()
    cashew("sync", "rewrite", "--db", a.path, code=1)
    cashew("sync", "rewrite", "--yes", "--db", a.path)
    b.remember("Lunch is at noon.")
    b.sync(), a.sync()
    assert PRIVATE in b.get(private.id).tags and not b.get(purged.id).content
    for repository in (remote, *tmp_path.glob("[ab]/*.sync/cache.git")):
        assert "Mara" not in objects(repository) and "shed" not in objects(repository)
    assert (
        not exchange.status(a.store, episodes=a.settings.sync.episodes).exposed
        and not exchange.status(b.store, episodes=b.settings.sync.episodes).exposed
    )
    assert sorted(live(machine(tmp_path, "c", remote))) == ["Lunch is at noon.", "Tea is at four."]


def test_an_act_under_a_slow_clock_still_undoes_the_one_before(remote, tmp_path):
    slow = Clock()
    slow.advance(days=-400)
    a, b = machine(tmp_path, "a", remote), machine(tmp_path, "b", remote, clock=slow)
    id_ = a.remember("I will renew the lease.", type="commitment").id
    a.retag(id_, ["home", PRIVATE]), a.retag(id_, remove=[PRIVATE]), a.pin(id_), a.done(id_), a.forget(id_)
    a.sync(), b.sync()
    b.restore(id_), b.pin(id_, False), b.retag(id_, remove=["home"])
    b.sync(), a.sync()
    assert contents(a)[0] == [("I will renew the lease.", "live", [], False, False, "fact")]


def test_a_failing_sync_is_reported_and_holds_nothing_back_that_turns_private(cashew, remote, tmp_path):
    a = machine(tmp_path, "a", remote)
    secret = a.remember("I owe Mara money.")
    a.remember("Tea is at four.")
    refusal = write(remote / "hooks" / "pre-receive", "#!/bin/sh\necho over quota >&2; exit 1\n")
    refusal.chmod(0o755)
    for _ in range(2):
        assert "over quota" in cashew("sync", "--db", a.path, code=1).stderr
    assert "2 times in a row" in cashew("doctor", "--db", a.path, code=1).stdout
    a.retag(secret.id, [PRIVATE])
    refusal.unlink()
    assert a.sync().sent == 1 and not exchange.status(a.store, episodes=a.settings.sync.episodes).failures
    assert "Mara" not in objects(remote) + objects(tmp_path / "a" / "graph.db.sync" / "cache.git")


@pytest.mark.parametrize(
    ("content", "message"), [(b'{"kind":"sync","format":3}\n', "newer release"), (b"\xff{", "damaged")]
)
def test_a_file_that_cannot_be_read_is_refused(remote, tmp_path, content, message):
    a = machine(tmp_path, "a", remote)
    Remote(a.path, str(remote), os.environ).push("", [("changes/00000/00-x.jsonl", content)])
    with pytest.raises(SyncFailure, match=message):
        a.sync()


def test_the_daemon_and_the_schedule_sync_by_themselves(cashew, brain, configure, remote, tmp_path):
    brain.sync(str(remote))
    assert " sync >>" in cashew("schedule", "install", "--dry-run").stdout
    brain.remember("Tea is at four.")
    brain.store.db.set_meta("sync_at", 1)
    configure({"daemon": {"idle_minutes": 0.05}, "sleep": {"enabled": False}})
    wait_until(lambda: Log(tmp_path).hook("prompt", prompt="When is tea?"))
    wait_until(lambda: "Tea" in objects(remote))
    configure({"sync": {"enabled": False}})
    assert " sync >>" not in cashew("schedule", "install", "--dry-run").stdout


class Killed(BaseException):
    pass


class World:
    """Three machines, whose clocks disagree, and the things that can happen to them."""

    def __init__(self, folder, remote, seed, monkeypatch):
        self.folder, self.remote, self.random, self.monkeypatch = folder, remote, random.Random(seed), monkeypatch
        self.clocks = [Clock() for _ in range(3)]
        self.clocks[2].advance(days=self.random.choice([-30, 0, 30]))
        self.brains = [machine(folder, f"m{at}", remote, clock=clock) for at, clock in enumerate(self.clocks)]
        self.added, self.sent_openly, self.once_private = [], set(), set()

    def sync(self, brain):
        """Whatever text is new on the remote was not private in the brain that sent it."""
        try:
            brain.sync()
        finally:
            there = objects(self.remote) if self.remote.exists() else ""
            for memory in self.memories(brain):
                if PRIVATE in memory.tags:
                    self.once_private.add(memory.id)
                if memory.content in there and memory.content not in self.sent_openly:
                    assert PRIVATE not in memory.tags
                    self.sent_openly.add(memory.content)

    def memories(self, brain):
        return [m for page in brain.store.memories.pages(EVERYTHING) for m in page if m.content]

    def act(self, brain):
        pick, word = self.random.choice, "".join(self.random.sample("bcdfghklmnprstvwz", 7))
        memory, other = (pick(self.memories(brain) or [None]) for _ in range(2))
        acts = [
            lambda: self.added.append(
                brain.remember(
                    f"The {word} is ready.",
                    type=pick(["fact", "commitment"]),
                    tags=pick([[], [], ["a"], [PRIVATE]]),
                )
            ),
            lambda: brain.edit(memory.id, f"The {word} has changed."),
            lambda: brain.forget(memory.id),
            lambda: brain.restore(memory.id),
            lambda: brain.pin(memory.id, pick([True, False])),
            lambda: brain.done(memory.id),
            lambda: brain.retag(memory.id, [pick(["a", "b", "b", PRIVATE])]),
            lambda: brain.retag(memory.id, remove=[pick(["a", "b", PRIVATE])]),
            lambda: brain.settle(memory.id, other.id, keep_both=pick([True, False])),
            lambda: brain.purge(memory.id),
        ]
        with suppress(CashewError):
            (self.random.choices(acts, [6, 3, 2, 3, 2, 2, 3, 3, 2, 1])[0] if memory else acts[0])()

    def offline(self, brain):
        self.remote.rename(self.folder / "away")
        with pytest.raises(SyncFailure):
            self.sync(brain)
        (self.folder / "away").rename(self.remote)

    def interrupted(self, brain):
        """After one of its git commands, the process is killed or another machine syncs."""
        run, left, killed = Remote._git, [self.random.randrange(8)], self.random.random() < 0.5

        def run_then_interrupt(*arguments, **options):
            output = run(*arguments, **options)
            left[0] -= 1
            if left[0] == -1:
                if killed:
                    raise Killed
                self.sync(self.random.choice([other for other in self.brains if other is not brain]))
            return output

        with self.monkeypatch.context() as patch, suppress(Killed):
            patch.setattr(Remote, "_git", run_then_interrupt)
            self.sync(brain)

    def go_back(self, brain):
        """The machine syncs, and then gets an old copy of its own brain or of another's."""
        at, copy = self.brains.index(brain), self.random.choice(self.brains).backup()
        self.sync(brain)
        brain.close()
        for file in brain.path.parent.glob("graph.db-*"):
            file.unlink()
        shutil.copy(copy, brain.path)
        self.brains[at] = Brain.open(brain.path, clock=self.clocks[at])


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(int(os.environ.get("CASHEW_TEST_SEEDS", 4))))
def test_three_brains_converge_whatever_happens(remote, tmp_path, monkeypatch, seed):
    world = World(tmp_path, remote, seed, monkeypatch)
    steps = [world.act, world.sync, world.offline, world.interrupted, world.go_back]
    for _ in range(90):
        for clock in world.clocks:
            clock.advance(seconds=1)
        world.random.choices(steps, [30, 8, 1, 4, 1])[0](world.random.choice(world.brains))
    for _ in range(4):
        for brain in world.brains:
            world.sync(brain)
    before = objects(remote)
    assert [brain.sync().sent for brain in world.brains] == [0, 0, 0] and objects(remote) == before
    newcomer = machine(tmp_path, "new", remote)
    assert contents(world.brains[0]) == contents(world.brains[1])
    assert contents(world.brains[0]) == contents(world.brains[2])
    assert contents(world.brains[0]) == contents(newcomer)
    public = {m.id for m in world.added if m.content in world.sent_openly} - world.once_private
    assert public and newcomer.store.memories.many(public, EVERYTHING).keys() == public
