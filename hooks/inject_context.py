#!/usr/bin/env python3
"""A way in to `cashew-hook prompt` for settings that name a script. It exits 0 whatever happens."""

import os
import shutil
import sys

if __name__ == "__main__":
    program = shutil.which(
        "cashew-hook", path=os.pathsep.join([os.path.dirname(sys.executable), *os.get_exec_path()])
    )
    try:
        os.execv(program or "cashew-hook", ["cashew-hook", "prompt", *sys.argv[1:]])
    except OSError as error:
        print(f"Cannot run cashew-hook: {error}. Install Cashew and put it on PATH.", file=sys.stderr)
