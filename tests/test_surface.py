"""What a release documented or exported keeps working.

`surface-0.1.json` was recorded from an install of release 0.1.0 and is not edited. Additions pass; removals fail.
"""

import asyncio
import dataclasses
import inspect
import json
import os
import pkgutil
import signal
import socket
import subprocess
import sys
from importlib.metadata import distribution
from pathlib import Path

import click
import httpx2
import pytest
from helpers import FACTS, hook, require_hermes, transcript, write
from mcp import Client, StdioServerParameters

RELEASED = json.loads(Path(__file__).with_name("surface-0.1.json").read_text("utf-8"))
QUESTION = "when is the boiler serviced?"


def lost(old, new, where=""):
    """What `old` has and `new` lacks. A dict may gain keys, a list may gain items, and the rest stays equal."""
    if isinstance(old, dict) and isinstance(new, dict):
        gone = [f"{where}/{key} is gone" for key in old if key not in new]
        return gone + [loss for key in old if key in new for loss in lost(old[key], new[key], f"{where}/{key}")]
    if isinstance(old, list) and isinstance(new, list):
        return [f"{where}/{item} is gone" for item in old if item not in new]
    return [] if old == new else [f"{where} was {old!r} and is {new!r}"]


def entry_point(group, name):
    return distribution("cashew-memory").entry_points.select(group=group)[name].load()


# Commands


def command_tree(monkeypatch):
    """Every command and flag, hidden or not, of the click group that `cashew` runs."""
    roots = []
    monkeypatch.setattr(click.Command, "main", lambda self, **_: roots.append(self))
    monkeypatch.setattr(sys, "argv", ["cashew", "--help"])
    with pytest.raises(SystemExit):
        entry_point("console_scripts", "cashew")()
    return dict(commands_under(click.Context(roots[0], info_name="cashew", **roots[0].context_settings), "cashew"))


def commands_under(context, path):
    parameters = context.command.get_params(context)
    options = [parameter for parameter in parameters if isinstance(parameter, click.Option)]
    arguments = [parameter for parameter in parameters if isinstance(parameter, click.Argument)]
    flags = {name: option for option in options for name in (*option.opts, *option.secondary_opts)}
    described = {
        "switches": [name for name, option in flags.items() if option.is_flag],
        "options": [name for name, option in flags.items() if not option.is_flag],
        "repeatable": [name for name, option in flags.items() if option.multiple],
        "choices": {name: choices(option) for name, option in flags.items() if choices(option)},
        "arguments": {
            str(place): {"count": argument.nargs, "choices": choices(argument)}
            for place, argument in enumerate(arguments)
        },
        "required": [option.opts[0] for option in options if option.required]
        + [f"argument {place}" for place, argument in enumerate(arguments) if argument.required],
    }
    yield path, described
    if isinstance(context.command, click.Group):
        for name in context.command.list_commands(context):
            child = click.Context(context.command.get_command(context, name), context, name)
            yield from commands_under(child, f"{path} {name}")


def choices(parameter):
    return list(getattr(parameter.type, "choices", ()))


def test_commands_and_flags(monkeypatch):
    now, losses = command_tree(monkeypatch), []
    assert not lost(list(RELEASED["commands"]), list(now))
    for path, old in RELEASED["commands"].items():
        losses += lost({part: value for part, value in old.items() if part != "required"}, now[path], path)
        losses += [f"{path} now requires {name}" for name in now[path]["required"] if name not in old["required"]]
    assert not losses


# Hooks


@pytest.mark.parametrize("flag", RELEASED["hook"]["flags"])
def test_hook_verbs_and_flags(flag, cashew, daemon, tmp_path):
    database = tmp_path / "other.db"
    config = write(tmp_path / "other.yaml", json.dumps({"database": {"path": str(database)}}))
    cashew("workspace", "create", "other")
    chosen = {"--db": [flag, str(database)], "--config": [flag, str(config)], "--workspace": [flag, "other"]}
    flags, brain = chosen.get(flag, [flag]), chosen.get(flag, [])
    decision = "We decided to use Postgres for the billing database, because finance needs joins."
    cashew("memory", "add", FACTS[3], *brain)
    subprocess.run(["git", "init", "--quiet", tmp_path], check=True)
    log = transcript(tmp_path / "t.jsonl", ("user", decision), cwd=tmp_path)

    assert hook("capture", *flags, hook_event_name="Stop", session_id="a", transcript_path=str(log)) == ""
    cashew("capture")
    assert decision in cashew.found("billing database", *brain)
    assert decision in hook("session-start", *flags, session_id="b", source="startup")
    assert FACTS[3] in hook("prompt", *flags, session_id="c", prompt=QUESTION)
    request = json.dumps({"op": "search", "query": QUESTION})
    called = subprocess.run(["cashew-hook", "call", *flags], input=request, capture_output=True, text=True)
    assert FACTS[3] in json.loads(called.stdout)["result"]["text"]


# Settings


def test_settings_keys(cashew):
    assert not lost(RELEASED["settings"]["keys"], list(cashew.json("config", "list")))


def test_settings_variables(cashew):
    waiting = RELEASED["settings"]["variables"]
    while waiting:  # a key may have several variables, and only one can show at a time
        batch = {entry["key"]: entry for entry in waiting}
        listed = cashew.json("config", "list", env={entry["name"]: entry["value"] for entry in batch.values()})
        assert {key: listed[key]["from"] for key in batch} == {key: entry["name"] for key, entry in batch.items()}
        waiting = [entry for entry in waiting if entry not in batch.values()]


def test_the_older_spellings_of_settings(cashew, tmp_path):
    aliases = RELEASED["settings"]["aliases"]
    config = write(tmp_path / "old.yaml", json.dumps({entry["name"]: entry["value"] for entry in aliases}))
    listed = cashew.json("config", "list", "--config", config)
    assert not [entry["name"] for entry in aliases if listed[entry["key"]]["from"] != str(config)]


def test_the_variables_that_choose_files(cashew, tmp_path):
    for name in ("CASHEW_DB", "CASHEW_DB_PATH"):
        cashew("init", env={name: f"{name}.db"})
        assert (tmp_path / f"{name}.db").exists()
    cashew("init", env={"CASHEW_HOME": str(tmp_path / "moved")})
    assert (tmp_path / "moved" / "graph.db").exists()
    config = write(tmp_path / "named.yaml", "recall: {top_k: 3}")
    cashew("workspace", "create", "other")
    listed = cashew.json("config", "list", env={"CASHEW_CONFIG_PATH": str(config), "CASHEW_WORKSPACE": "other"})
    assert (listed["recall.top_k"]["value"], listed["database.workspace"]["value"]) == (3, "other")


# The dashboard, the daemon and MCP


def shape(reply):
    """The keys of a JSON object, with those of the first record in each of its lists."""
    if not isinstance(reply, dict):
        return type(reply).__name__
    records = {key: value[0] for key, value in reply.items() if isinstance(value, list) and value}
    inner = [f"{key}.{name}" for key, first in records.items() if isinstance(first, dict) for name in first]
    return [*reply, *inner]


def dashboard_replies(brain):
    boiler, ferry, choir = (brain.remember(FACTS[n]).id for n in (3, 0, 6))
    brain.sleep()
    replies = {}
    with subprocess.Popen(["cashew", "dashboard", "--port", "0"], stdout=subprocess.PIPE, text=True) as server:
        try:
            url, token = server.stdout.readline().split()[1].split("/?token=")
            with httpx2.Client(base_url=url, headers={"Authorization": f"Bearer {token}"}, trust_env=False) as web:

                def call(route, body=None, label=""):
                    method, path = route.split()
                    reply = web.request(method, path.format(id=boiler), json=body, timeout=60)
                    assert reply.status_code == 200, f"{route}: {reply.text}"
                    is_json = "json" in reply.headers["content-type"]
                    replies[f"{route} {label}".strip()] = shape(reply.json() if is_json else reply.text)
                    return reply

                for path in ("/", "/api/graph", "/api/search?q=boiler", "/api/memory/{id}", "/api/activity"):
                    call(f"GET {path}")
                call("POST /api/undo", {"cycle": call("GET /api/review").json()["sleep"]["id"]})
                call("POST /api/settle", {"winner": ferry, "loser": choir})
                for action in ("pin", "unpin", "forget", "restore", "private", "public", "edit"):
                    body = {"action": action, "text": "The boiler is serviced each May."}
                    call("POST /api/memory/{id}?private=1", body, action)
        finally:
            server.send_signal(signal.SIGINT)
    return replies


def test_dashboard_routes(brain):
    assert not lost(RELEASED["dashboard"], dashboard_replies(brain))


def daemon_replies(brain, requests):
    """The requests go as lines of JSON, as another program would send them."""
    brain.remember(FACTS[3])
    replies = {}
    for name, request in requests.items():
        if "caller" in request:
            request = request | {"caller": {"env": dict(os.environ), "cwd": os.getcwd()}}
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(60)
            connection.connect(os.environ["CASHEW_SOCKET"])
            connection.sendall(json.dumps(request).encode() + b"\n")
            reply = json.loads(connection.makefile().readline())
        assert reply["ok"], f"{name}: {reply}"
        replies[name] = shape(reply["result"])
    return replies


def test_daemon_operations(brain, daemon):
    released = RELEASED["daemon"]
    assert not lost(released["replies"], daemon_replies(brain, released["requests"]))


async def mcp_tools():
    async with Client(StdioServerParameters(command="cashew", args=["mcp"], env=dict(os.environ))) as client:
        schemas = {tool.name: tool.input_schema for tool in (await client.list_tools()).tools}
    return {
        name: {
            "parameters": {
                parameter: {key: value for key, value in about.items() if key not in ("title", "description")}
                for parameter, about in schema["properties"].items()
            },
            "required": schema.get("required", []),
        }
        for name, schema in schemas.items()
    }


def test_mcp_tools(brain):
    now = asyncio.run(mcp_tools())
    for name, old in RELEASED["mcp"].items():
        assert not lost(old["parameters"], now[name]["parameters"], name)
        assert set(now[name]["required"]) <= set(old["required"]), name


# Python


def spelled(value):
    """A default, in a form that does not change when a record gains a field or a function moves."""
    if dataclasses.is_dataclass(value):
        fields = [field for field in dataclasses.fields(value) if getattr(value, field.name) != field.default]
        given = ", ".join(f"{field.name}={spelled(getattr(value, field.name))}" for field in fields)
        return f"{type(value).__name__}({given})"
    return "a function" if inspect.isfunction(value) else repr(value)


def signature(function):
    """The parameters that can be given by place, in order, and all that can be given by name."""
    described = {"positional": [], "defaults": {}, "required": [], "open": []}
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            described["open"].append(parameter.kind.description)
        elif name != "self":
            if parameter.kind != parameter.KEYWORD_ONLY:
                described["positional"].append(name)
            if parameter.default is parameter.empty:
                described["required"].append(name)
            else:
                described["defaults"][name] = spelled(parameter.default)
    return described


def broken_calls(name, old, new):
    """The ways in which a call that suited the old signature would not suit the new one."""
    losses = lost(old["defaults"], new["defaults"], name) + lost(old["open"], new["open"], name)
    losses += lost(old["required"], [*new["required"], *new["defaults"]], name)
    losses += [f"{name} now requires {needed}" for needed in new["required"] if needed not in old["required"]]
    if new["positional"][: len(old["positional"])] != old["positional"]:
        losses.append(f"{name} took {old['positional']} in that order, and takes {new['positional']}")
    return losses


def find(name):
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError):
        return None


def test_names_can_be_imported():
    assert not lost(RELEASED["all"], find("cashew:__all__"))
    assert not [name for name in RELEASED["names"] if find(name) is None]


def test_signatures():
    losses = []
    for name, old in RELEASED["signatures"].items():
        function = find(name)
        losses += broken_calls(name, old, signature(function)) if callable(function) else [f"{name} is gone"]
    assert not losses


def test_the_fields_of_records():
    losses = []
    for name, old in RELEASED["fields"].items():
        record = find(name)
        losses += lost(old, [*dir(record), *(field.name for field in dataclasses.fields(record))], name)
    assert not losses


def results(brain):
    """What the methods return whose records have no public name."""
    stored = brain.remember(FACTS[3])
    return {
        "context": brain.context(QUESTION),
        "show": brain.show(stored.id),
        "sleep": brain.sleep(),
        "think": brain.think(),
    }


def test_the_fields_of_results(brain):
    assert not lost(RELEASED["results"], {name: dir(result) for name, result in results(brain).items()})


def test_the_entry_points_of_an_old_install():
    """Their names are written into scripts and package metadata that an upgrade in place may leave behind."""
    assert find("cashew.cli:main") is entry_point("console_scripts", "cashew")
    assert find("cashew.integrations.hook:main") is entry_point("console_scripts", "cashew-hook")


def test_the_hermes_entry_point_of_an_old_install():
    require_hermes()
    script = (
        "import importlib.metadata, cashew.integrations.hermes_plugin as old\n"
        "new = importlib.metadata.entry_points(group='hermes_agent.memory_providers')['cashew'].load()\n"
        "assert (old.register, old.CashewMemoryProvider) == (new.register, new.CashewMemoryProvider)"
    )
    env = os.environ | {"PYTHONPATH": os.environ["CASHEW_TEST_HERMES"]}
    subprocess.run([sys.executable, "-c", script], env=env, check=True)


@pytest.mark.parametrize(
    ("changed", "breaks"),
    [
        (lambda query, limit=5, _added=None, *, view=None, more=1: None, False),
        (lambda query="", limit=5, view=None: None, False),
        (lambda query, _added=None, limit=5, *, view=None: None, True),
        (lambda query, limit=6, *, view=None: None, True),
        (lambda text, limit=5, *, view=None: None, True),
        (lambda query, limit=5: None, True),
        (lambda query, *, limit=5, view=None: None, True),
        (lambda query, limit=5, *, _added, view=None: None, True),
    ],
)
def test_only_changes_that_break_a_caller_count(changed, breaks):
    old = signature(lambda query, limit=5, *, view=None: None)
    assert bool(broken_calls("recall", old, signature(changed))) == breaks
