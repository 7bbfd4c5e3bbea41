"""Finding an error in earlier sessions, to say what fixed it then."""

from cashew.layers import RECORDS
from cashew.records import Memory, View
from cashew.store import Store
from cashew.text import failures, traits
from cashew.text.work_words import failed_command, failure_lines

MAX_CANDIDATES = 200
LINES_TRIED = 3


def _holding(store: Store, view: View, words: list[str]) -> list[Memory]:
    """The episodes of the view's own project with all of these words, newest first."""
    nums = store.keywords.holding_all(words, before=2**62, limit=MAX_CANDIDATES) if words else []
    found = store.memories.numbered(nums, view.within(RECORDS)).values()
    own = [memory for memory in found if memory.project or not view.project]
    return sorted(own, key=lambda memory: (memory.time, memory.num), reverse=True)


def _is_fix_for(fix: Memory, output: str, command: str) -> bool:
    """A vague error is the same one only under the same command, or with the rest of its lines."""
    lines = failure_lines(fix.content)
    if lines and failures.is_specific(lines[0]):
        return failures.shows(output, lines[0])
    if failed_command(fix.content) == f"`{command}`" and command:
        now = failures.essence(output)
        return list(map(failures.signature, lines)) == list(map(failures.signature, now))
    return any(map(failures.is_specific, lines)) and all(failures.shows(output, line) for line in lines)


def earlier_fix(store: Store, view: View, output: str, command: str, session: str | None) -> Memory | None:
    """The episode that tells what made this error go away; failing that, the prompt in which it was pasted.

    `command` is given if a tool met the error. `session` is the present one, whose own answers did not help.
    """
    lines = failures.essence(output) if command else failures.error_lines(output, failures.DESCRIBED)[:LINES_TRIED]
    searches = [(line, failures.search_words(line)) for line in lines]
    if command:
        searches.append(("", [command]))
    pasted = None
    for at, (line, words) in enumerate(searches):
        is_named = not at and failures.is_specific(line) and failures.error_lines(line, failures.NAMED)
        for memory in _holding(store, view, words):
            if memory.type == "fix" and _is_fix_for(memory, output, command):
                return memory
            by_user = not memory.traits & traits.BY_ASSISTANT
            if is_named and by_user and not pasted and memory.session != session:
                pasted = memory if failures.shows(memory.content, line) else None
    return pasted
