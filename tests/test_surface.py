"""The names that the user docs of a release show. Programs rely on them, so they stay."""

import asyncio
import json
import os

import click
from helpers import ROOT
from mcp import Client, StdioServerParameters

import cashew
from cashew import hook
from cashew.cli.app import cli
from cashew.config.schema import KEYS

DOCUMENTED = json.loads((ROOT / "tests" / "documented.json").read_text("utf-8"))


def test_commands_and_their_flags():
    for line in DOCUMENTED["commands"]:
        command, (path, _, flags) = cli, line.partition(":")
        for name in path.split():
            command = command.get_command(click.Context(command), name)
            assert command, path
        assert set(flags.split()) <= {flag for parameter in command.params for flag in parameter.opts}, path


def test_python_names_settings_and_hook_verbs():
    assert all(hasattr(cashew, name) for name in DOCUMENTED["package"].split())
    assert all(hasattr(cashew.Brain, name) for name in DOCUMENTED["brain"].split())
    assert set(DOCUMENTED["settings"].split()) <= KEYS.keys()
    assert set(DOCUMENTED["hook"].split()) <= hook.VERBS.keys()


def test_mcp_tools(brain):
    async def names():
        async with Client(StdioServerParameters(command="cashew", args=["mcp"], env=dict(os.environ))) as client:
            return {tool.name for tool in (await client.list_tools()).tools}

    assert set(DOCUMENTED["mcp"].split()) <= asyncio.run(names())
