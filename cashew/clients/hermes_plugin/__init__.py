"""Cashew as a Hermes MemoryProvider.

This folder is copied into Hermes, whose environment has none of our dependencies. So it uses only the standard
library and relative imports, and reaches Cashew through its commands.
"""

from typing import Any

from .provider import CashewMemoryProvider

__all__ = ["CashewMemoryProvider", "register"]


def register(ctx: Any) -> None:
    ctx.register_memory_provider(CashewMemoryProvider())
