import asyncio
import os

import pytest
from helpers import FACTS
from mcp import Client, StdioServerParameters
from sessions import Log

from cashew import View


@pytest.mark.parametrize("options", [{}, {"mode": "legacy"}])
def test_the_sdks_client_remembers_recalls_and_forgets(brain, cashew, checkout, options):
    private = brain.remember("The boiler engineer is my ex.", tags=["vault:private"])

    Log(checkout).turn("From now on, always use tabs in Makefiles.", "I will.").stop(cashew)
    [rule], [said] = brain.rules()[0], [m for m in brain.memories(View(layers=("episode",))) if "tabs" in m.content]

    async def session():
        async with Client(
            StdioServerParameters(command="cashew", args=["mcp"], env=dict(os.environ)), **options
        ) as client:

            async def call(tool, **arguments):
                return (await client.call_tool(tool, arguments)).structured_content

            stored = await call("remember", text=FACTS[3], tags=["house"])
            assert [hit["id"] for hit in (await call("recall", query="boiler"))["results"]] == [stored["id"]]
            assert not (await call("recall", query="boiler", exclude_tags=["house"]))["results"]
            assert (await call("stats"))["nodes"] == 4
            for tool, id_ in (("forget", rule.id), ("forget", said.id), ("forget_session", said.session)):
                assert "Only the user drops" in (await client.call_tool(tool, {"id": id_})).content[0].text
            assert brain.rules()[0] == [rule]
            refused = await client.call_tool("forget", {"id": private.id})
            assert refused.is_error and "No memory has the id" in refused.content[0].text
            await call("forget", id=stored["id"])
            assert not (await call("recall", query="boiler"))["results"]

    asyncio.run(session())
