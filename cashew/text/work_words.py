"""The fixed words in the episodes that tell of an agent's work, by which they are taken apart again."""

CHANGED = "Changed "  # then a path
FAILED = " failed:"  # after a command in backticks; the lines of its error follow
PASSED = "It passed after: "  # in a fix, after the failure's lines
LATE = "late:"  # begins the item of an answer that was stored before the transcript had it


def failed_command(text: str) -> str:
    return text.partition("\n")[0].removesuffix(FAILED)


def failure_lines(text: str) -> list[str]:
    return text.partition(f"\n{PASSED}")[0].split("\n")[1:]
