"""Finding an error in earlier sessions, to say what fixed it then."""

from collections import Counter
from collections.abc import Sequence

from cashew.layers import RECORDS, USER
from cashew.records import CHANGED, Memory, Step, View
from cashew.store import Store
from cashew.store.steps import Done
from cashew.text import failures, shell

MAX_CANDIDATES = 200
LINES_TRIED = 3


def _holding(store: Store, view: View, words: Sequence[str]) -> list[Memory]:
    """The episodes of the view's own project with all of these words, newest first."""
    nums = store.keywords.holding_all(words, before=2**62, limit=MAX_CANDIDATES) if words else []
    found = store.memories.numbered(nums, view.within(RECORDS)).values()
    own = [memory for memory in found if memory.project or not view.project]
    return sorted(own, key=lambda memory: (memory.time, memory.num), reverse=True)


def _is_fix_for(fix: Step, errors: list[str], command: str) -> bool:
    """A vague error is the same one only under the same command."""
    then = fix.error.partition("\n")[0]
    if not (then and errors) or (fix.worked == command and not fix.between):
        return False
    if failures.is_specific(then) and any(failures.shows(error, then) for error in errors):
        return True
    is_same_command = bool(command) and shell.working(fix.text)[-1:] == shell.working(command)[-1:]
    words = set(failures.signature(then)), set(failures.signature(errors[0]))
    return (
        is_same_command
        and words[0] == words[1]
        and bool(words[0])
        and ("`" in fix.between or fix.worked != fix.text)
    )


def _errors(output: str, command: str) -> list[str]:
    return failures.essence(output) if command else failures.error_lines(output, failures.DESCRIBED)[:LINES_TRIED]


def _way(fix: Step) -> tuple[str, ...]:
    """What was done, apart from the command's own arguments."""
    before, after = (set(" ".join(map(" ".join, shell.working(line))).split()) for line in (fix.text, fix.worked))
    return (fix.between.replace(" 2>&1", "").partition(" |")[0], *sorted(before ^ after))


def earlier_fix(store: Store, view: View, output: str, command: str) -> Done | None:
    """`command` is given if a tool met the error. The way that worked most often is the surest, then the newest.

    An error that took another change of the code each time has many causes, so none of those changes is recalled.
    """
    errors = _errors(output, command)
    searches = [*map(failures.search_words, errors), *([[command.partition("\n")[0][:100]]] if command else [])]
    episodes = [memory.id for words in searches for memory in _holding(store, view, words) if memory.type == "fix"]
    fixes = [done for done in store.steps.of_episodes(episodes) if _is_fix_for(done.step, errors, command)]
    if sum(done.step.outcome == CHANGED for done in fixes) > 1:
        fixes = [done for done in fixes if done.step.outcome != CHANGED]
    votes = Counter(_way(done.step) for done in fixes)
    return max(fixes, key=lambda done: (votes[_way(done.step)], not done.step.between, done.step.at), default=None)


def pasted_before(store: Store, view: View, output: str, command: str, session: str | None) -> Memory | None:
    """The prompt in which the user pasted this error. `session` is the present one, whose answers did not help."""
    for line in _errors(output, command)[:1]:
        if failures.is_specific(line) and failures.error_lines(line, failures.NAMED):
            for memory in _holding(store, view, failures.search_words(line)):
                if memory.authority == USER and memory.session != session and failures.shows(memory.content, line):
                    return memory
    return None
