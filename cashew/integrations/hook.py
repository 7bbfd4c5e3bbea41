"""The `cashew-hook` script of an editable install made before the hook moved."""

from cashew.hook import main

__all__ = ["main"]
