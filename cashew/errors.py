"""Errors that a user can act on. Each message names the cause and then the fix."""


class CashewError(Exception):
    """The base of every error that Cashew raises on purpose."""


class BadInput(CashewError, ValueError):
    """An argument or a text cannot be used as given."""


class BadConfig(CashewError):
    """A setting or the config file is wrong."""


class NoBrain(CashewError):
    """There is no brain at a path that was only meant to be read."""


class NotABrain(CashewError):
    """The file is something else, or comes from a newer release."""


class StorageFailure(CashewError):
    """The brain cannot be read or written: a full disk, permissions, damage."""


class Damaged(StorageFailure):
    """SQLite finds the file corrupt."""


class BrainBusy(StorageFailure):
    """Another process kept a lock for longer than we wait."""


class NotFound(CashewError):
    """No single memory, source, agent or workspace has that id or name."""


class ModelUnavailable(CashewError):
    """The embedding model cannot be downloaded, loaded or reached."""


class ModelMismatch(CashewError):
    """The settings ask for another embedding model than the brain holds."""


class LLMFailure(CashewError):
    """The LLM gave no usable answer. Never the same as "nothing found"."""


class BadSource(CashewError):
    """A file to import is missing, truncated, too large or of an unknown format."""


class SyncFailure(CashewError):
    """The remote cannot be reached, read or written."""
