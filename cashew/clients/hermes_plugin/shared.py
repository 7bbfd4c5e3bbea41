"""The parts of Cashew that the plugin uses: the originals inside the package, and else the installer's copies."""

from typing import TYPE_CHECKING

if TYPE_CHECKING or __name__.startswith("cashew.clients."):
    from cashew.job_folder import JobFolder, write_privately
    from cashew.redact import scrub, withholds, without_withheld
else:
    from .job_folder import JobFolder, write_privately
    from .redaction import scrub, withholds, without_withheld

__all__ = ["JobFolder", "scrub", "withholds", "without_withheld", "write_privately"]
