"""The essence of an error, and whether two outputs show the same one."""

import re

MAX_CHARS = 20_000  # of an output, half from each end
MAX_LINE = 240
ESSENCE_LINES = 3
LAST_LINES = 8
NAMED, DESCRIBED, VAGUE = 3, 2, 1  # how much a line tells about an error
_ESCAPES = re.compile(r"\x1b\[[0-9;?]{0,20}[A-Za-z]")
_NAMED = re.compile(
    r"(?:[a-z](?:Error|Exception)|\b(?i:error|exception|fatal(?: error)?|panic|panicked at \S{1,200}))"
    r"(?: ?\[\w{1,40}\]| [A-Z]{1,4}\d{2,6}| \d{3,5}(?: \(\w{1,8}\))?)?\]?: +\S"
    r"|\bE(?!RROR)[A-Z]{4,14}: |\b(?:ERROR|FATAL)\]? +\S|^E {3}\S|\.\w{1,4}:\d+:\d+: \w"
)
_DESCRIBED = re.compile(
    r"\b(?:not found|no such|cannot|can't|could not|couldn't|unable to|failed to|denied|refused|undefined"
    r"|not defined"
    r"|illegal|no matches|unresolved|unknown|unexpected|unsupported|unrecogni[sz]ed|invalid|missing|timed out"
    r"|already (?:exists|in use)"
    r"|does not|not set|not installed|mismatch|segmentation fault|out of memory|no space|no rule|required|expired"
    r"|conflict|rejected)\b",
    re.I,
)
_FAILED_TEST = re.compile(r"\(fail\) |FAIL(?:ED)? +\S+[./]|--- FAIL: |not ok \d|[✖✗×] \w")
_VAGUE = re.compile(r"\b(?:errors?|err|fail(?:ed|ure|s)?)\b|[✖✗×]", re.I)
# The runner's echo, tests that passed, stack frames, warnings, and lines that only say that something went wrong.
_NO_CAUSE = re.compile(
    r"[$>] |[✓✔√]|\(pass\)|(?:PASS(?:ED)?|ok)\b|.* (?:PASSED|\.\.\. ok)\b|hint:|usage:|.*\b0 (?:fail|error)"
    r"|\W{0,8}(?:at \S+ ?\(|at /|File \"|Traceback|raise |throw |except |catch |exit code \d+$|warn"
    r"|npm warn|\d+ *\| )"
    r"|.*(?:exit(?:ed with)? (?:code|status):? \d+\W*$|\] Error \d+$|ELIFECYCLE|complete log"
    r"|due to .{0,9}previous error"
    r"|\d (?:failed|errors?|problems?)\b|command failed|non-zero exit|^\S+ code E[A-Z]+$)",
    re.I,
)
_TEMPORARY = re.compile(r"(?<![\w./])(?:/private)?/(?:tmp|var/tmp|var/folders)/[^\s'\":]*|\btmp\w{6,}")
_FOLDERS = re.compile(r"(?<![\w.@/\\-])(?:[A-Z]:|~|\.{1,2})?[/\\](?:[^\s/\\'\"]+[/\\])+")
_CODE = re.compile(r"[A-Z]{1,4}\d{3,6}|[A-Za-z]+\d{1,2}")  # TS2345, psycopg2
_STATUS = re.compile(r"\b(status|code|https?(?:/[\d.]+)?|errno|error|returned)\W{1,3}(\d{2,3})\b(?![:.]\d)", re.I)
_UUID = re.compile(r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b", re.I)
_FRAME_WORDS = frozenset("e error err fatal uncaught npm line".split())


def ends_of(text: str) -> str:
    return text if len(text) <= MAX_CHARS else f"{text[: MAX_CHARS // 2]}\n{text[-MAX_CHARS // 2 :]}"


def _lines(output: str) -> list[str]:
    lines = (line.strip()[: 2 * MAX_LINE] for line in _ESCAPES.sub("", ends_of(output)).splitlines())
    return [line for line in lines if line]


def _weight(line: str) -> int:
    if _NO_CAUSE.match(line):
        return 0
    if _NAMED.search(line) or _FAILED_TEST.match(line):
        return NAMED
    if _DESCRIBED.search(line):
        return DESCRIBED
    return VAGUE if _VAGUE.search(line) else 0


def error_lines(output: str, least: int = VAGUE) -> list[str]:
    """The lines that tell most first. Python names the cause last, and compilers first."""
    lines = _lines(output)
    if "Traceback (most recent" in output:
        lines.reverse()
    weighed = [(weight, line) for line in dict.fromkeys(lines) if (weight := _weight(line)) >= least]
    return [line for _, line in sorted(weighed, key=lambda pair: -pair[0])]


def essence(output: str) -> list[str]:
    """A few lines of a failed command's output, the most telling first. Failing any, its last."""
    lines = _lines(output)
    failed_tests = list(filter(_FAILED_TEST.match, lines))[:1]  # tests that pass may log errors of their own
    found = error_lines(output, DESCRIBED) or error_lines(output)
    last = [line for line in lines if not _NO_CAUSE.match(line)][-1:]
    is_logged = bool(failed_tests) and len(found) > ESSENCE_LINES
    chosen = list(dict.fromkeys([*failed_tests, *found] if is_logged else found)) or last
    return [line[:MAX_LINE] for line in chosen[:ESSENCE_LINES]]


def signature(line: str) -> list[str]:
    """A line's words, without what differs between two runs: numbers, ids, folders and temporary files."""
    line = _FOLDERS.sub(" ", _TEMPORARY.sub(" ", _UUID.sub(" ", line[:MAX_LINE])))
    tokens = re.findall(r"\w+", _STATUS.sub(r"\1 S\g<2>0", line))
    stable = (token.lower() for token in tokens if not any(map(str.isdigit, token)) or _CODE.fullmatch(token))
    return [word for word in stable if word not in _FRAME_WORDS]


def _cause(line: str) -> list[str]:
    """The signature from where the error is named. What comes before is a place, a log's prefix or a remark."""
    named = _NAMED.search(line)
    start = line.rfind(" ", 0, named.start() + 1) + 1 if named else 0
    return signature(line[start:])


def search_words(line: str) -> list[str]:
    """Words that any text with the same error must have."""
    words = [word for word in dict.fromkeys(_cause(line)) if word.isalpha()]
    return sorted(words, key=len, reverse=True)[:5]


def is_specific(line: str) -> bool:
    """Whether a line tells one error from another. "AssertionError: assert 1 == 2" does not."""
    return len(_cause(line)) >= 3


def shows(output: str, line: str) -> bool:
    """Whether an output has the error that a line names."""
    wanted = f" {' '.join(_cause(line))} "
    return any(wanted in f" {' '.join(signature(other))} " for other in _lines(output))


def shows_failure(output: str) -> bool:
    """For a command whose exit code is not known. Tests that pass may log errors, but a failure ends on one."""
    lines = _lines(output)
    if any(map(_FAILED_TEST.match, lines)) or re.search(
        r"command not found|\b[1-9]\d* (?:tests? )?fail", ends_of(output)
    ):
        return True
    has_passed = re.search(r"\b0 fail|\b\d+ pass", output[-400:])
    is_logged = len(lines) > LAST_LINES and any(line.startswith("at ") for line in lines)
    return not (has_passed or is_logged) and bool(error_lines("\n".join(lines[-LAST_LINES:]), NAMED))
