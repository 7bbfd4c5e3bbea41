"""The `cashew` command. Each command parses, makes one call and prints."""

import io
import os
import sys
from contextlib import suppress

from cashew.cli import shortcut


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    if shortcut.answered(sys.argv[1:]):
        code = 0
    else:
        from cashew.cli.app import run

        code = run()
    if "context" in sys.argv and not code:  # all is closed, and unloading the model would add a tenth to the wait
        with suppress(BrokenPipeError):
            sys.stdout.flush()
            sys.stderr.flush()
        os._exit(0)
    sys.exit(code)
