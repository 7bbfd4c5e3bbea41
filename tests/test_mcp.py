import asyncio
import os

import pytest
from helpers import FACTS
from mcp import Client, StdioServerParameters


@pytest.mark.parametrize("options", [{}, {"mode": "legacy"}])
def test_the_sdks_client_remembers_recalls_and_forgets(brain, options):
    private = brain.remember("The boiler engineer is my ex.", tags=["vault:private"])

    async def session():
        async with Client(
            StdioServerParameters(command="cashew", args=["mcp"], env=dict(os.environ)), **options
        ) as client:

            async def call(tool, **arguments):
                return (await client.call_tool(tool, arguments)).structured_content

            stored = await call("remember", text=FACTS[3], tags=["house"])
            assert [hit["id"] for hit in (await call("recall", query="boiler"))["results"]] == [stored["id"]]
            assert not (await call("recall", query="boiler", exclude_tags=["house"]))["results"]
            assert (await call("stats"))["nodes"] == 1
            refused = await client.call_tool("forget", {"id": private.id})
            assert refused.is_error and "No memory has the id" in refused.content[0].text
            await call("forget", id=stored["id"])
            assert not (await call("recall", query="boiler"))["results"]

    asyncio.run(session())
