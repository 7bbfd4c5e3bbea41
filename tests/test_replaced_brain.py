"""A process that waits for requests holds nothing, so the brain can be replaced between two of them."""

import asyncio
import json
import os
import re
import shutil
import subprocess
from urllib.request import Request, urlopen

import pytest
from helpers import FACTS, hook, live
from mcp import Client, StdioServerParameters

from cashew import Brain
from cashew.daemon import client

OLD, NEW = "The boiler is serviced each September.", "The boiler is serviced by Mr Okafor."
QUESTION = "when is the boiler serviced"
replacing = pytest.mark.parametrize("replace", [os.replace, shutil.copyfile], ids=["mv", "cp"])


@pytest.fixture
def path(home):
    with Brain.open() as brain:
        brain.remember(OLD)
        return brain.path


@pytest.fixture
def other(tmp_path):
    with Brain.open(tmp_path / "other.db") as brain:
        brain.extract("\n".join([*FACTS[4:], NEW]))
        return brain.path


def served(op, **arguments):
    reply = client.send(os.environ["CASHEW_SOCKET"], client.request(op, **arguments), 20)
    assert reply["ok"], reply
    return reply["result"]


def assert_is_the_other(path):
    with Brain.open(path) as brain:
        assert brain.check() == ([], [])
        assert live(brain) == sorted([*FACTS[4:], NEW])


@replacing
@pytest.mark.parametrize("last", ["context", "hook", "learn"])
def test_straight_after_a_daemon_request(path, other, daemon, cashew, replace, last):
    served("context", hints=QUESTION)
    cashew("memory", "add", FACTS[0])
    if last == "context":
        assert OLD in served("context", hints=QUESTION)["text"]
    elif last == "hook":
        assert OLD in hook("prompt", prompt=QUESTION)
    else:
        served("learn", user=FACTS[1], assistant="")
    replace(other, path)
    assert_is_the_other(path)
    found = served("search", query=QUESTION)["text"]
    assert NEW in found and OLD not in found
    daemon.terminate()
    daemon.wait()
    assert_is_the_other(path)


@replacing
def test_a_copy_that_went_its_own_way_is_not_searched_with_the_old_caches(path, tmp_path, daemon, replace):
    with Brain.open(shutil.copyfile(path, tmp_path / "laptop.db")) as laptop:
        laptop.remember(FACTS[9], tags=["vault:private"])
        laptop.remember(FACTS[5])
    with Brain.open() as brain:
        brain.remember(FACTS[0])
    question = {"query": "where are the passports kept", "for_llm": True, "min_relevance": 0}
    served("search", **question)
    replace(laptop.path, path)
    found = served("search", **question)["text"]
    assert FACTS[5] in found and FACTS[9] not in found


@replacing
def test_under_an_mcp_server(path, other, replace):
    async def converse():
        async with Client(StdioServerParameters(command="cashew", args=["mcp"], env=dict(os.environ))) as mcp:
            assert not (await mcp.call_tool("remember", {"text": FACTS[0]})).is_error
            assert OLD in str((await mcp.call_tool("recall", {"query": QUESTION})).content)
            replace(other, path)
            assert_is_the_other(path)
            assert NEW in str((await mcp.call_tool("recall", {"query": QUESTION})).content)

    asyncio.run(converse())
    assert_is_the_other(path)


@replacing
def test_under_a_dashboard(path, other, cashew, replace):
    with subprocess.Popen(["cashew", "dashboard", "--port", "0"], stdout=subprocess.PIPE, text=True) as server:
        try:
            address, token = re.search(r"(http\S+)/\?token=(\S+)", server.stdout.readline()).groups()

            def found():
                request = Request(f"{address}/api/search?q=boiler", headers={"Authorization": f"Bearer {token}"})
                with urlopen(request) as reply:
                    return [hit["content"] for hit in json.load(reply)["results"]]

            assert found() == [OLD]
            cashew("memory", "add", FACTS[0])
            replace(other, path)
            assert_is_the_other(path)
            assert found() == [NEW]
        finally:
            server.terminate()
    assert_is_the_other(path)


def test_moved_over_a_brain_that_a_program_has_open(path, other):
    with Brain.open() as brain:
        brain.remember(FACTS[0])
        os.replace(other, path)
    assert_is_the_other(path)
