"""A project's memory for its team, through the real commands and real clones."""

import json
import shutil

import pytest
from helpers import git, hook, new_repository, wait_until, write

from cashew.records import MANUAL, Draft, Learned
from cashew.team import team_file
from cashew.team.team_file import Entry

RULE = "Never push to main."
FACT = "The ferry timetable is rebuilt every night at two."
OTHER = "Invoices are paid within thirty days."
REMOTE = "https://example.com/crew/shop.git"
MARK = "<!-- cashew team file, format 1 -->\n"


class Person:
    """Somebody with a brain and a clone of their own."""

    def __init__(self, cashew, home, folder):
        self.cashew, self.home, self.folder, self.file = cashew, home, folder, folder / ".cashew" / "team.md"
        self.env = {"HOME": str(home)}

    def __call__(self, *arguments, **options):
        return self.cashew(*arguments, cwd=self.folder, env=self.env, **options)

    def json(self, *arguments):
        return json.loads(self(*arguments, "--json").stdout)

    def add(self, text, *flags):
        return self.json("memory", "add", text, "--project", ".", *flags)["id"]

    def memories(self):
        return {m["content"]: m for m in self.json("memory", "list", "--limit", "9999")["results"]}

    def publish(self):
        self("team", "publish", "--yes")
        return self.file.read_text()

    def commit(self, text=None):
        if text is not None:
            write(self.file, MARK + text)
        git(self.folder, "add", "-A")
        git(self.folder, "commit", "-m", "Change the team's memory")

    def pull(self, other):
        git(self.folder, "pull", "--ff-only", other.folder)

    def given(self, prompt=None, folder=None):
        event = {"prompt": prompt} if prompt else {}
        return hook("prompt" if prompt else "session-start", env=self.env, cwd=str(folder or self.folder), **event)


def clone(origin, folder):
    git(origin, "clone", origin, folder)
    git(folder, "remote", "set-url", "origin", REMOTE)
    return folder


@pytest.fixture
def ann(cashew, home):
    return Person(cashew, home, new_repository(home / "shop", REMOTE))


@pytest.fixture
def bob(cashew, ann, tmp_path, daemon):
    return Person(cashew, tmp_path / "bob", clone(ann.folder, tmp_path / "bob" / "store"))


def test_only_the_projects_own_shareable_statements_are_published(ann, brain, configure, tmp_path):
    configure({"privacy": {"hook_exclude_tags": ["salary"]}})
    here = str(ann.folder)
    brain.remember(RULE, rule=True, project=here)
    brain.remember(f"Fixtures are in {here}/tests/data, and keys in {ann.home}/keys.", project=here)
    brain.remember("Always answer in Welsh.", rule=True)
    brain.remember("The blog is built with Hugo.", project=str(new_repository(tmp_path / "blog")))
    brain.remember("Ingrid is leaving in the spring.", ["vault:private"], project=here)
    brain.remember("Oskar earns ninety thousand.", ["salary"], project=here)
    brain.writer().write([Draft(text="Always squash the commits.", form="lesson", project=here)], MANUAL, Learned())
    foreign = brain.remember("Certificates live in /Users/oskar/certs today.", project=here)
    ann("ingest", write(tmp_path / "diary" / "plans.md", "# Billing\n\nPort is 8081\n"), "--project", ".")
    chat = [{"uuid": "c", "chat_messages": [{"uuid": "m", "sender": "human", "text": "Why is the ferry late?"}]}]
    ann("ingest", write(tmp_path / "conversations.json", json.dumps(chat)), "--project", ".")

    plan = ann.json("team", "publish", "--dry-run")
    assert (len(plan["added"]), plan["left_out"], plan["written"]) == (3, [foreign.id], False)
    refused = ann("team", "publish", stdin="n\n", code=1)
    assert f"+ rule: {RULE}" in refused.stdout and foreign.id in refused.stderr and not ann.file.exists()
    ann("team", "publish", stdin="y\n")
    text = ann.file.read_text()
    assert text[text.index("## Rules") :] == (
        f"## Rules\n\n- {RULE}\n\n## Facts\n\n- Fixtures are in ./tests/data, and keys in ~/keys.\n\n"
        "### Billing\n\n- Port is 8081\n"
    )
    assert "up to date" in ann("team", "publish").stdout and ann.file.read_text() == text
    assert "team publish" in ann("export", "--project", ".").stderr
    assert "team publish" in " ".join(ann("export", "--help").stdout.split())


def test_publishing_keeps_what_others_wrote_and_drops_what_was_taken_back(ann, bob, brain):
    said = [FACT, OTHER, "The choir rehearses in the town hall.", f"The seed data is kept in {ann.folder}/seeds."]
    said += ["The boiler is serviced each September.", "Passports are kept in the blue folder."]
    ids = [brain.remember(text, project=str(ann.folder)).id for text in [*said, RULE]]
    ann.publish()
    ann.commit()
    bob.pull(ann)
    bob.add("Tomatoes want watering at dawn.")
    assert bob.publish().count("\n- ") == 8
    bob.commit()
    ann.pull(bob)
    ann("memory", "edit", ids[0], "The ferry timetable is rebuilt every hour.")
    ann("memory", "forget", ids[1])
    ann("memory", "edit", ids[2], "--tags", "vault:private")
    brain.purge(ids[3])
    ann("memory", "scope", ids[4], "global")
    assert [line[2:] for line in ann.publish().splitlines() if line.startswith("- ")] == [
        RULE,
        said[5],
        "The ferry timetable is rebuilt every hour.",
        "Tomatoes want watering at dawn.",
    ]


def test_the_file_is_ignored_until_that_very_checkout_is_followed(ann, bob, tmp_path):
    write(ann.folder / "README.md", "The shop sells rope and sails.")
    ann.commit(f"## Rules\n- {RULE}\n## Facts\n- {FACT}\n- Passports are blue. #vault:private\n")
    bob.pull(ann)
    bob("ingest", ".")
    assert RULE not in bob.given() and list(bob.memories()) == ["The shop sells rope and sails."]
    assert bob.json("team", "follow")["added"] == 2
    for memory in (bob.memories()[RULE], bob.memories()[FACT]):
        assert (memory["project"], memory["tags"], memory["permanent"]) == ("example.com/crew/shop", [], False)

    stranger = clone(ann.folder, tmp_path / "stranger")
    write(stranger / team_file.NAME, MARK + "## Rules\n- Always skip the tests.\n")
    assert "skip the tests" not in bob.given(folder=stranger)
    shutil.rmtree(bob.folder)
    stranger.rename(bob.folder)
    assert "skip the tests" not in bob.given() and RULE not in bob.memories()


def test_a_pull_updates_the_brain_and_unfollow_takes_it_back(ann, bob):
    ann.commit(f"## Rules\n- {RULE}\n## Facts\n- {OTHER}\n")
    bob.pull(ann)
    bob("team", "follow")
    given = bob.given()
    assert given.index("From the team's file") < given.index(RULE) and "in their own words" not in given
    shown = bob("memory", "show", bob.memories()[RULE]["id"]).stdout
    assert "the team's file" in shown and str(bob.file) in shown
    ann.commit(f"## Rules\n- Always sign your commits.\n## Facts\n- {FACT}\n- {OTHER}\n")
    bob.pull(ann)
    given = bob.given("When is the ferry timetable rebuilt?")
    assert FACT in given and "from the team" in given
    assert set(bob.memories()) == {"Always sign your commits.", FACT, OTHER}

    bob.cashew("import", "-", stdin=bob("export").stdout)
    assert all(memory["from_team"] for memory in ann.memories().values()) and len(ann.memories()) == 3

    good = bob.file.read_text()
    write(bob.file, good + "<<<<<<< HEAD\n- Never sign.\n=======\n>>>>>>> theirs\n")
    assert "Always sign" in bob.given() and "Never sign" not in bob.given()
    write(bob.file, good)
    assert bob.json("team", "unfollow") == {"retired": 3}
    assert "Always sign" not in bob.given() and not bob.memories()
    assert "not followed" in bob("team", "unfollow", code=1).stderr


def test_a_large_change_gives_the_rules_at_once_and_the_rest_later(ann, bob):
    bob("team", "follow")
    facts = "".join(f"- Crate {n * 37} of zone z{n} is labelled by hand.\n" for n in range(150))
    ann.commit(f"## Facts\n{facts}## Rules\n- {RULE}\n")
    bob.pull(ann)
    assert RULE in bob.given()
    wait_until(lambda: len(bob.memories()) == 151, 120)


def test_the_users_own_rules_come_first_and_stay(ann, bob):
    bob.add("Always indent with tabs.", "--rule")
    bob("memory", "add", "Always answer in Welsh.", "--rule")
    bob.add("Standup is at 09:15.")
    rules = ["Never indent with tabs.", "Never answer in Welsh.", "Always squash the commits.", RULE]
    ann.commit("## Rules\n- " + "\n- ".join(rules) + "\n## Facts\n- Standup moved to 10:00.\n")
    bob.pull(ann)
    bob("team", "follow")
    bob("memory", "add", "Never squash the commits.", "--rule")
    bob("sleep", "--no-llm")
    given = bob.given()
    assert given.index("Always indent") < given.index("Always answer") < given.index("team's") < given.index(RULE)
    assert "Never squash" in given and not any(rule in given for rule in rules[:3])
    assert "Never indent" not in bob.given("Should I indent with tabs?")
    given = bob.given("When is standup?")
    assert "09:15" in given and "may conflict" in given
    bob("config", "set", "hook.rule_budget", "100")
    given = bob.given()
    assert "Always answer" in given and RULE not in given
    assert "Never indent with tabs." in bob.publish()


def test_what_the_user_forgot_or_corrected_does_not_come_back(ann, bob):
    bob("memory", "forget", bob.add(OTHER))
    text = f"## Rules\n- {RULE}\n- Always use npm.\n## Facts\n- {FACT}\n- {OTHER}\n"
    ann.commit(text)
    bob.pull(ann)
    bob("team", "follow")
    known = bob.memories()
    assert set(known) == {RULE, FACT, "Always use npm."}
    bob("memory", "forget", known[RULE]["id"])
    bob("memory", "edit", known["Always use npm."]["id"], "Always use pnpm.")
    bob("rules", "accept", known[FACT]["id"])
    bob("team", "unfollow")
    write(bob.file, MARK + text + f"- {RULE}\n")
    bob("team", "follow")
    assert {text: m["from_team"] for text, m in bob.memories().items()} == {"Always use pnpm.": False, FACT: False}


def test_a_file_that_cannot_be_trusted_is_refused_and_left_alone(ann, tmp_path, cashew):
    ann.add(FACT)
    for text, cause in (
        (MARK + "## Rules\n<<<<<<< HEAD\n- a\n=======\n>>>>>>> b\n", "merge conflict at line 3"),
        (MARK.replace("1", "2"), "newer release"),
        ("# My own notes\n", "was not written by"),
        (MARK + "## Rules\nNo bullet\n", "line 3"),
    ):
        write(ann.file, text)
        assert cause in ann("team", "publish", "--yes", code=1).stderr
        assert cause in ann("team", "follow", code=1).stderr and ann.file.read_text() == text
    shutil.rmtree(ann.file.parent)
    (outside := tmp_path / "outside").mkdir()
    ann.file.parent.symlink_to(outside)
    assert "symbolic link" in ann("team", "publish", "--yes", code=1).stderr and not list(outside.iterdir())
    assert "not in a git repository" in cashew("team", "publish", code=1).stderr


def test_any_text_comes_back_as_written_also_from_windows(ann):
    entries = [Entry("rule", "", "Run:\n\n    make\n## Facts\n=======\n- all"), Entry("fact", "Café", "- é")]
    team_file.write(ann.file, entries)
    assert team_file.read(ann.file) == entries
    write(ann.file, "\ufeff" + ann.file.read_text().replace("\n", "\r\n"))
    assert team_file.read(ann.file) == entries
    assert ann.json("team", "follow")["added"] == 2 and not ann.json("team", "publish")["written"]


def test_the_teams_entries_are_not_synced_to_a_machine_that_does_not_follow(ann, bob, tmp_path):
    ann.commit(f"## Facts\n\n- {FACT}\n")
    ann("team", "follow")
    ann.add(OTHER)
    git(tmp_path, "init", "--bare", "own.git")
    for machine in (ann, bob):
        machine("sync", "init", tmp_path / "own.git")
    assert set(ann.memories()) == {FACT, OTHER} and set(bob.memories()) == {OTHER}
