"""How many secrets redaction removes whole, how many harmless lines it changes, and how fast it is.

python scripts/bench_secrets.py [CASES_TXT ...]
"""

import argparse
import logging
import re
import time
from pathlib import Path

from cashew.redact import redact, scrub, withholds

DATA = Path(__file__).parent / "data"
SECRET = re.compile("⟦(.*?)⟧", re.S)
REPEATED = [
    *'. - a 1 ` | < [ " password= key= key- token:a pw, :// ://a: eyJ- sk- curl login <private `<private>`'.split(),
    *[" ", "\n", "password ", "|password", "a,password\n", "-----BEGIN PRIVATE KEY-----", "mysql -", "echo |"],
    *["password: A_", "cookie: =", "off the ", "don't save "],
]


def measure(path: Path, verbose: bool) -> None:
    lines = [line for line in path.read_text("utf-8").splitlines() if line and not line.startswith("# ")]
    cases = [line.replace("⏎", "\n") for line in lines]
    secrets = [case for case in cases if SECRET.search(case)]
    missed = [case for case in secrets if not is_removed(case)]
    changed = [case for case in cases if not SECRET.search(case) and redact(case)[0] != case]
    print(
        f"{path.name}: {len(secrets) - len(missed)} of {len(secrets)} secrets removed whole, "
        f"{len(changed)} of {len(cases) - len(secrets)} harmless lines changed"
    )
    if verbose:
        for case in missed + changed:
            print(f"  {case!r} became {redact(unmarked(case))[0]!r}")


def unmarked(case: str) -> str:
    return SECRET.sub(r"\1", case)


def is_removed(case: str) -> bool:
    """Whether no word of a secret is left, beyond those that the rest of the line has too."""
    left, around = redact(unmarked(case))[0].replace("[REDACTED]", " "), SECRET.sub(" ", case)
    words = re.findall(r"\w+", " ".join(SECRET.findall(case)))
    return all(left.count(word) <= around.count(word) for word in words)


def seconds(text: str) -> float:
    start = time.process_time()
    scrub(text)
    withholds(text)
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path, nargs="*", default=sorted(DATA.glob("secrets*.txt")))
    parser.add_argument("--verbose", action="store_true", help="list each miss")
    options = parser.parse_args()
    for path in options.cases:
        if not path.is_file():
            parser.error(f"{path} is not a file. Name one laid out like {DATA / 'secrets.txt'}.")
        measure(path, options.verbose)
    logging.disable()  # the warnings about unclosed tags
    for size in (200_000, 400_000):
        taken, piece = max((seconds(piece * (size // len(piece))), piece) for piece in REPEATED)
        print(f"slowest repetition to {size:,} characters: {taken:.2f} s, {piece!r}")


if __name__ == "__main__":
    main()
