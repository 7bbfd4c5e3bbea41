"""From `cashew setup --yes` to the first injection, with recorded sessions as the user's history.

python scripts/bench_setup.py SESSIONS_FOLDER
"""

import argparse
import json
import os
import shutil
from pathlib import Path

import corpora
import harness
from harness import CASHEW, HOOK, Timing

from cashew.daemon import launch

TRIES = 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds projects/NAME/*.jsonl, in Claude Code's format")
    projects = parser.parse_args().folder.resolve() / "projects"
    with corpora.scratch() as folder:
        harness.use_home(folder)
        shutil.copytree(projects, folder / ".claude" / "projects")
        try:
            setup = Timing().run([CASHEW, "setup", "--yes"])
            with corpora.open_brain(folder / ".cashew" / "graph.db") as brain:
                event = {"session_id": "s", "cwd": brain.projects.all()[0].id, "prompt": "Where did I leave off?"}
            hook = Timing()
            while not hook.output and len(hook.seconds) < TRIES:
                hook.run([HOOK, "prompt"], json.dumps(event))
        finally:
            launch.stop(os.environ["CASHEW_SOCKET"])
        print(setup.output, hook.output or "Nothing was injected.", sep="\n")
        print(f"setup: {setup.median:.1f} s; {len(hook.seconds)} prompts: {sum(hook.seconds):.1f} s")


if __name__ == "__main__":
    main()
