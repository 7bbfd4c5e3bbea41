"""Settings: one typed object, built from the config file, the environment and flags."""

from cashew.config.load import Caller, load_settings
from cashew.config.schema import Settings

__all__ = ["Caller", "Settings", "load_settings"]
