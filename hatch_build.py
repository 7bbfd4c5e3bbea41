"""`requires-python` cannot name a platform, and the resolver's own error would not say what to do."""

import runpy
from pathlib import Path

from hatchling.metadata.plugin.interface import MetadataHookInterface


class CheckPython(MetadataHookInterface):
    def update(self, metadata: dict[str, object]) -> None:
        runpy.run_path(str(Path(self.root, "scripts", "check_python.py")), run_name="__main__")
