"""The plugin in the real loader and MemoryManager, in an interpreter that has none of our dependencies."""

import json
import os
import subprocess
import sys
import textwrap
from importlib.metadata import entry_points

import pytest
from helpers import FACTS, SECRET, live, require_hermes, write

from cashew import Brain, paths
from cashew.daemon import launch

pytestmark = pytest.mark.slow

PRELUDE = """
import json, logging, os, signal, subprocess, sys, threading, time, types
from importlib.util import find_spec
sys.path.insert(0, os.environ["CASHEW_TEST_HERMES"])
assert not any(map(find_spec, ["cashew", "numpy", "click"]))
from agent.memory_manager import MemoryManager
from plugins.memory import load_memory_provider
logging.basicConfig(level=logging.WARNING)
HOME = os.environ["HERMES_HOME"]

def start(session="s", **kwargs):
    provider, manager = load_memory_provider("cashew"), MemoryManager()
    assert provider.is_available()
    manager.add_provider(provider)
    manager.initialize_all(session, hermes_home=HOME, platform="cli", **kwargs)
    return provider, manager

def tool(manager, name, **args):
    return json.loads(manager.handle_tool_call(name, args))
"""
FACT = "My sailing boat is moored at pontoon 14 in Falmouth."


class Hermes:
    def __init__(self, home):
        self.home = home

    def __call__(self, script):
        env = {**os.environ, "HERMES_HOME": str(self.home), "PATH": "/usr/bin:/bin"}
        done = subprocess.run(
            [sys.executable, "-I", "-S", "-c", PRELUDE + textwrap.dedent(script)],
            env=env,
            capture_output=True,
            text=True,
            timeout=240,
        )
        assert done.returncode == 0, done.stderr
        return done

    def configure(self, **values):
        write(self.home / "cashew.json", json.dumps({"llm_aux_role": None, **values}))

    def brain(self):
        return Brain.open(self.home / "cashew" / "brain.db")

    @property
    def socket(self):
        return paths.socket_path({"CASHEW_HOME": str(self.home / "cashew")})


@pytest.fixture
def hermes(cashew, tmp_path):
    require_hermes()
    installed = Hermes(tmp_path / "h")
    cashew("install", "hermes", "--hermes-home", installed.home)
    installed.configure()
    yield installed
    launch.stop(installed.socket)


def test_one_conversation_states_a_fact_and_the_next_recalls_it(hermes, home):
    hermes(f"_, m = start('one'); m.sync_all({FACT!r}, 'How nice.'); m.flush_pending(10); m.shutdown_all()")
    done = hermes(
        "_, m = start('two'); print(m.prefetch_all('Where is my boat moored?')); print(repr(m.prefetch_all('Explain monads'))); m.shutdown_all()"
    )
    assert FACT in done.stdout and done.stdout.endswith("''\n") and done.stderr == ""
    assert not list(home.iterdir())
    [job] = json.loads((hermes.home / "cron" / "jobs.json").read_text())["jobs"]
    assert (job["name"], job["schedule"]["minutes"]) == ("cashew-sleep-cycle", 720)
    assert (
        subprocess.run(["bash", hermes.home / "scripts" / job["script"]], capture_output=True, check=True).stdout
        == b""
    )
    with hermes.brain() as brain:
        assert brain.store.journal.last_cycle()


def test_a_burst_with_the_daemon_killed_midway_loses_nothing(hermes):
    hermes("""
        provider, manager = start()
        for n in range(200):
            provider.sync_turn(f"Locker {n} belongs to member {n * 7}.", "Noted.")
        spool = os.path.join(HOME, "cashew", "spool")
        while len(os.listdir(spool)) > 100:
            time.sleep(0.02)
        status = subprocess.run([os.path.join(os.path.dirname(sys.executable), "cashew"), "serve", "--status", "--json"],
                                env={"CASHEW_HOME": os.path.join(HOME, "cashew")}, capture_output=True)
        os.kill(json.loads(status.stdout)["pid"], signal.SIGKILL)
        while os.listdir(spool):
            time.sleep(0.1)
        manager.shutdown_all()
    """)
    with hermes.brain() as brain:
        assert len(live(brain)) == 200


def test_tools_groups_and_subagents(hermes):
    with hermes.brain() as brain:
        brain.remember("An inheritance from my aunt paid for the boat.", tags=["vault:private"])
    hermes(f"""
        _, m = start(chat_type="group")
        assert tool(m, "cashew_extract", user_content={FACT!r}, assistant_content="") == dict(ok=True, tool="cashew_extract", new_nodes=1, new_edges=0)
        found = tool(m, "cashew_query", query="boat", max_nodes=5, exclude_tags=[])
        assert found.keys() == {{"ok", "tool", "query", "context", "node_count"}} and found["node_count"] == 1, found
        assert tool(m, "cashew_query", query="boat", tag="vault:private")["context"] == ""
        assert tool(m, "cashew_query", query="boat", domain="work")["node_count"] == 0
        assert tool(m, "cashew_query") == dict(ok=False, tool="cashew_query", error="cashew recall failed", query=None)
        m.shutdown_all()
        p, m = start(agent_context="subagent", chat_type="dm")
        assert "inheritance" in tool(m, "cashew_query", query="who paid for the boat")["context"]
        p.sync_turn("The subagent saw a whale.", "")
        assert tool(m, "cashew_extract", user_content="A whale swam by.", assistant_content="")["error"] == "cashew extract failed"
    """)
    with hermes.brain() as brain:
        assert len(live(brain)) == 2


def test_what_would_be_lost_is_kept_once(hermes):
    hermes(f"""
        p, m = start("one")
        messages = [dict(role="user", content=[dict(type="text", text={FACTS[0]!r})]), dict(role="tool", content="The tool says so.")]
        p.on_pre_compress(messages)
        p.on_session_switch("two", reset=True)
        p.on_session_end([dict(role="user", content={FACTS[1]!r})])
        p.on_memory_write("add", "user", "Prefers dark roast coffee")
        p.on_memory_write("add", "memory", "The printer is on floor two")
        p.on_memory_write("replace", "user", "Drinks only green tea", dict(old_text="dark roast"))
        p.on_memory_write("remove", "memory", "", dict(old_text="printer"))
        m.shutdown_all()
        p, m = start("one")
        p.on_session_end(messages)
        m.shutdown_all()
    """)
    with hermes.brain() as brain:
        assert live(brain) == sorted([*FACTS[:2], "Drinks only green tea"])
        assert [source.source for source in brain.show(brain.recall("ferry")[0].id).sources] == ["hermes:one"]


def test_the_auxiliary_model_extracts_and_thinks(hermes):
    hermes.configure(llm_aux_role="helper", think_interval=2, user_domain="me")
    hermes(f"""
        import agent
        replies = iter([json.dumps([{FACTS[0]!r}]), "not JSON", json.dumps(["Routine work happens while the office is closed."])])
        def call_llm(task, *, messages, **options):
            assert task == "helper"
            return types.SimpleNamespace(choices=[types.SimpleNamespace(message=types.SimpleNamespace(content=next(replies)))])
        agent.auxiliary_client = types.SimpleNamespace(call_llm=call_llm)
        p, m = start()
        p.sync_turn("ferry stuff gets rebuilt at 2", "")
        p.sync_turn({FACTS[1]!r}, "")
        m.shutdown_all()
    """)
    with hermes.brain() as brain:
        assert [(m.content[:7], m.domain, m.generated) for m in brain.memories()] == [
            ("Routine", "ai", True),
            ("Ingrid ", "me", False),
            ("The fer", "me", False),
        ]


def test_settings_take_effect_or_warn_once(hermes, brain):
    for fact in FACTS:
        brain.remember(fact)
    brain.remember("The boiler engineer is my ex.", tags=["vault:private"])
    hermes.configure(
        db_path_override=str(brain.path),
        sleep_schedule="0 4 * * *",
        clustering_eps=0.3,
        prefetch_relevance=0,
        prefetch_k=2,
        auto_extraction=False,
    )
    done = hermes("""
        from cron import jobs
        for schedule in ("0 4 * * *", "6h"):
            os.environ["CASHEW_SLEEP_SCHEDULE"] = schedule
            p, m = start()
            p.sync_turn("This is not to be kept.", "")
            assert "my ex" not in m.prefetch_all("boiler engineer")
            print(m.prefetch_all("boiler").count("(relevance"), [job["schedule_display"] for job in jobs.list_jobs()])
            m.shutdown_all()
        os.environ["CASHEW_SLEEP_CYCLES"] = "false"
        start()[1].shutdown_all()
        print(jobs.list_jobs())
    """)
    assert (
        done.stdout == "2 ['0 4 * * *']\n2 ['every 360m']\n[]\n"
        and done.stderr.count("clustering_eps") == 1
        and len(live(brain)) == 11
    )


def test_when_cashew_is_down_nothing_raises_hangs_or_is_lost(hermes):
    broken = write(hermes.home / "cashew" / "brain.db", "not a database " * 20)
    done = hermes(f"""
        p, m = start()
        p.sync_turn({FACT!r}, "")
        assert p.prefetch("boat") == "" and not tool(m, "cashew_query", query="boat")["ok"]
    """)  # it exits without a shutdown
    assert "WARNING" in done.stderr
    broken.unlink()
    hermes("start()[1].shutdown_all()")
    with hermes.brain() as brain:
        assert live(brain) == [FACT]


def test_shutdown_gives_up_on_a_hung_model_and_keeps_the_turn(hermes):
    hermes.configure(llm_aux_role="memory", sync_queue_timeout=0.5)
    done = hermes(f"""
        import agent
        agent.auxiliary_client = types.SimpleNamespace(call_llm=lambda *a, **k: time.sleep(999))
        p, m = start()
        p.sync_turn({FACT!r}, "")
        m.shutdown_all()
    """)
    assert "still storing" in done.stderr and any(
        FACT in file.read_text() for file in (hermes.home / "cashew" / "spool").iterdir()
    )


def test_install_doctor_and_uninstall(cashew, tmp_path):
    env = {"HERMES_HOME": str(tmp_path / "h")}
    write(tmp_path / "h" / "plugins" / "cashew" / "__init__.py", "# hermes-cashew")
    assert os.listdir(cashew.json("install", "hermes", env=env)["replaced"]) == ["__init__.py"]
    assert "memory.provider" in cashew("doctor", env=env, code=1).stdout
    write(tmp_path / "h" / "config.yaml", "memory:\n  provider: cashew\n")
    assert "Hermes" in cashew("doctor", env=env).stdout
    cashew("uninstall", "hermes", env=env)
    assert not (tmp_path / "h" / "plugins" / "cashew").exists()
    assert callable(entry_points(group="hermes_agent.memory_providers")["cashew"].load().register)


def test_a_wrong_setting_is_named_and_what_waits_holds_no_secret(hermes, cashew):
    hermes.configure(recall_k=0)
    done = hermes(f"""
        p, m = start()
        p.sync_turn("<private>PIN 4471</private> Hello.", "Your PIN 4471 is noted.")
        p.sync_turn("The key is {SECRET}", {FACT!r})
        m.shutdown_all()
    """)
    waiting = "".join(file.read_text() for file in (hermes.home / "cashew" / "spool").iterdir())
    assert FACT in waiting and "PIN" not in waiting and SECRET not in waiting
    doctor = cashew("doctor", env={"HERMES_HOME": str(hermes.home)}, code=1).stdout
    for text in (doctor, done.stderr):
        assert f"recall_k (from {hermes.home / 'cashew.json'})" in text


def test_jobs_left_on_disk_are_delivered_and_a_refused_one_is_set_aside(hermes, cashew):
    spool = hermes.home / "cashew" / "spool"
    turn = {"op": "learn", "assistant": "", "source": "hermes:old", "time": 1_700_000_000, "recalled": []}
    write(spool / "1700000000000000000-a1b2c3.json", "not JSON")
    write(spool / "1700000000000000001-a1b2c3.json", json.dumps({**turn, "user": FACTS[0]}))
    write(spool / "1700000000000000002-a1b2c3.json.failed", json.dumps({**turn, "user": FACTS[1], "attempts": 4}))
    hermes("start()[1].shutdown_all()")
    with hermes.brain() as brain:
        assert live(brain) == sorted(FACTS[:2])
    assert os.listdir(spool) == ["1700000000000000000-a1b2c3.json.failed"]
    write(hermes.home / "config.yaml", "memory:\n  provider: cashew\n")
    assert "were refused" in cashew("doctor", env={"HERMES_HOME": str(hermes.home)}, code=1).stdout


def test_skills_stay_out_and_what_was_typed_beside_them_is_kept(hermes):
    hermes(f"""
        from pathlib import Path
        from agent.skill_commands import _build_skill_message
        skill = dict(content="# Deploying\\n\\nI always want the zeppelin checklist run first.", setup_skipped=True)
        invoked = '[IMPORTANT: The user has invoked the "go" skill. The full skill content is loaded below.]'
        bound = '[IMPORTANT: The "go" skill is auto-loaded. Follow its instructions for this session.]'
        reloaded = "[USER INITIATED SKILLS RELOAD:\\n\\nAdded Skills:\\n    - go: I fly the zeppelin.\\n\\nUse skills_list to see the updated catalog.]"
        def built(note, typed=""):
            return _build_skill_message(skill, Path(HOME, "skills", "go"), note, typed)
        synced = [built(invoked, {FACTS[0]!r}), built(bound) + "\\n\\n" + {FACTS[1]!r}]
        missed = [built(invoked), built(invoked, {FACTS[2]!r}), reloaded + "\\n\\n" + {FACTS[3]!r}]
        _, m = start()
        for text in synced:
            m.sync_all(text, "Done.")
        m.flush_pending(10)
        m.on_pre_compress([dict(role="user", content=text) for text in synced + missed[:2]])
        m.on_session_end([dict(role="user", content=[dict(type="text", text=text)]) for text in synced + missed])
        m.shutdown_all()
    """)
    with hermes.brain() as brain:
        assert sorted(set(live(brain))) == sorted(FACTS[:4])


def test_the_reply_to_a_private_span_is_not_kept(hermes):
    hermes(f"""
        provider, manager = start()
        provider.sync_turn("<private>Zetavik is leaving.</private> Hello.", "It turns out that Zetavik is leaving soon.")
        provider.sync_turn({FACT!r}, "Noted.")
        manager.shutdown_all()
    """)
    with hermes.brain() as brain:
        assert live(brain) == [FACT]
