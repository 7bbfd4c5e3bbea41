"""Commands for chatting, and for the agents to chat with."""

import click

from cashew.cli import options
from cashew.cli.options import command
from cashew.cli.session import Session, show
from cashew.config.schema import PROVIDERS
from cashew.records import Agent, View, to_json
from cashew.text.display import one_line, plural

_model = options.stack(
    click.option("--provider", type=click.Choice(PROVIDERS), help="In place of llm.provider."),
    click.option("--model", help="In place of llm.model."),
)


@command(example="cashew chat --provider ollama --model llama3.2")
@click.option("--agent", metavar="NAME", help="The persona to talk to.")
@_model
def chat(session: Session, agent: str | None, provider: str | None, model: str | None) -> int:
    """Talk to an LLM that remembers. /help lists its commands."""
    from cashew.chat.conversation import Conversation
    from cashew.chat.repl import Repl

    with (
        session.brain(create=True, embedder=None) as brain,
        Conversation(brain, session.caller, agent, provider, model) as conversation,
    ):
        return Repl(conversation).run()


@options.group(example='cashew agent spawn researcher --role "You check claims against sources."')
def agent() -> None:
    """Manage personas for chat. All share one memory."""


@agent.command()
@click.argument("name")
@click.option("--role", required=True, help="Who it is and how it should answer.")
@_model
@options.as_json
def spawn(session: Session, name: str, role: str, provider: str | None, model: str | None, as_json: bool) -> None:
    """Create an agent."""
    with session.brain(create=True) as brain:
        brain.store.agents.add(Agent(name, role, provider, model))
        show(
            as_json, brain.store.agents.get(name), f"Created {name}. Talk to it with `cashew chat --agent {name}`."
        )


@agent.command("list")
@options.as_json
def list_agents(session: Session, as_json: bool) -> None:
    """List the agents."""
    with session.brain() as brain:
        agents = brain.store.agents.all()
    lines = [f"{found.name:16}{one_line(found.role)}" for found in agents]
    show(as_json, {"agents": agents}, "\n".join(lines) or "There are no agents. `cashew agent spawn` creates one.")


@agent.command()
@click.argument("name")
@options.exclude_tags
@options.as_json
def inspect(session: Session, name: str, exclude_tags: list[str], as_json: bool) -> None:
    """Show an agent's persona, model and latest memories."""
    from cashew.views.present import listing

    with session.brain() as brain:
        found = brain.store.agents.get(name)
        view = View(agent=found.name, exclude_tags=tuple(exclude_tags))
        count, recent = brain.stats(view)["nodes"], brain.memories(view, limit=5)
    model = f"{found.provider or 'the default provider'}, {found.model or 'the default model'}"
    text = f"{found.name}: {one_line(found.role)}\nModel: {model}\n{plural(count, 'memory')}\n{listing(recent)}"
    show(as_json, to_json(found) | {"memories": count, "recent": recent}, text.strip())


@agent.command()
@click.argument("name")
@click.option("--forget", is_flag=True, help="Also forget its memories.")
@options.as_json
def kill(session: Session, name: str, forget: bool, as_json: bool) -> None:
    """Remove an agent. Its memories stay, unless you say otherwise."""
    from cashew.curate.control import kill_agent

    with session.brain() as brain:
        count = kill_agent(brain.store, name, brain.clock(), forget=forget)
    show(
        as_json,
        {"removed": name, "memories": count, "forgotten": forget},
        f"Removed {name}, and {'forgot' if forget else 'kept'} its {plural(count, 'memory')}.",
    )
