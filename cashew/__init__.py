"""Persistent thought-graph memory for AI agents.

The prompt hook imports this package on every prompt, so the public names load on first use.
"""

__version__ = "0.3.0"

TYPE_CHECKING = False  # importing `typing` would cost the hook several milliseconds
if TYPE_CHECKING:
    from cashew.brain import Brain
    from cashew.config import Settings
    from cashew.errors import CashewError
    from cashew.records import Hit, Memory, View
    from cashew.sleep_protocol import SleepProtocol, run_sleep_cycle

__all__ = ["Brain", "CashewError", "Hit", "Memory", "Settings", "SleepProtocol", "View", "run_sleep_cycle"]

_HOMES = {
    "Brain": "brain",
    "CashewError": "errors",
    "Hit": "records",
    "Memory": "records",
    "Settings": "config",
    "SleepProtocol": "sleep_protocol",
    "View": "records",
    "run_sleep_cycle": "sleep_protocol",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'cashew' has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f"cashew.{_HOMES[name]}"), name)
