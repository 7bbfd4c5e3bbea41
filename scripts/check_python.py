"""Stop with the cause and the fix where Cashew cannot be installed. It must run on old Pythons too."""

import platform
import sys

OLDEST, NEWEST = (3, 11), (3, 14)
NEWEST_ON_INTEL_MAC = (3, 13)
FIX = "Use Python 3.13, as in `PYTHON=python3.13 scripts/demo` or `pipx install --python python3.13 .`"


def obstacle(version: "tuple[int, int]", system: str, machine: str) -> str:
    python = f"Python {version[0]}.{version[1]}"
    if version < OLDEST:
        return f"{python} is too old; Cashew needs 3.11 to 3.14"
    if version > NEWEST:
        return f"onnxruntime, which runs the embedding model, has no build for {python}"
    if (system, machine) == ("Darwin", "x86_64") and version > NEWEST_ON_INTEL_MAC:
        return f"onnxruntime, which runs the embedding model, has no build for {python} on an Intel Mac"
    return ""


if __name__ == "__main__":
    cause = obstacle(sys.version_info[:2], platform.system(), platform.machine())
    if cause:
        sys.exit(f"Cashew cannot be installed: {cause}. {FIX}")
