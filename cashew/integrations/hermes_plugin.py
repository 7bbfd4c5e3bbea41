"""The Hermes entry point of an install made before the plugin moved."""

from cashew.clients.hermes_plugin import CashewMemoryProvider, register

__all__ = ["CashewMemoryProvider", "register"]
