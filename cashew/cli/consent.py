"""Telling the user before text goes to an LLM that they never chose, because another program's key was found."""

from __future__ import annotations

import logging
import sys
from typing import TYPE_CHECKING

import click

from cashew.brain import Brain
from cashew.config.load import chosen_values

if TYPE_CHECKING:
    from cashew.cli.session import Session
    from cashew.llm import Model

log = logging.getLogger("cashew")
KEY_VARIABLE = "ANTHROPIC_API_KEY"


class AskingBrain(Brain):
    """Asks when the LLM is first wanted, so a command that turns out to need none says nothing."""

    asker: Session
    _allowed: bool | None = None

    def llm(self, provider: str | None = None, model: str | None = None) -> Model | None:
        found = super().llm(provider, model)
        if found is None or provider or self.settings.llm.provider != "auto":
            return found
        if self._allowed is None:
            self._allowed = not _is_borrowed_key(self.asker) or _agrees(self.asker, found.name)
        return found if self._allowed else None


def _is_borrowed_key(session: Session) -> bool:
    """Whether the key comes from the environment alone. One that is in the config was put there for Cashew."""
    from cashew.config.edit import written

    key = "providers.anthropic.api_key"
    origin = chosen_values(session.caller).get(key, ("", ""))[1]
    return origin == KEY_VARIABLE and not written(session.caller, key)


def _agrees(session: Session, model: str) -> bool:
    session.end_progress()
    log.warning(f"{KEY_VARIABLE} is set, so this sends your text to Anthropic ({model}), billed to that key.")
    if session.yes or not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        log.warning(
            "Pass --no-llm to do without, or choose for good: `cashew config set provider none` (or anthropic)."
        )
        return True
    agreed = click.confirm("Let Cashew use it, now and from now on?", err=True)
    _remember(session, "anthropic" if agreed else "none")
    return agreed


def _remember(session: Session, provider: str) -> None:
    from cashew.config.edit import set_value
    from cashew.errors import BadConfig

    caller = session.caller
    try:
        set_value(caller, "llm.provider", provider)
    except (BadConfig, OSError) as error:
        log.warning(f"The answer holds for this run only, since {caller.config_path} cannot be changed: {error}")
    else:
        log.warning(
            f"Set llm.provider to {provider} in {caller.config_path}; `cashew config set provider` changes it."
        )
