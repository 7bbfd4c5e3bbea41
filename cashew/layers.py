"""The four layers of memory, how each is treated, and whose word counts most."""

from dataclasses import dataclass

RULE = "rule"  # a standing instruction from the user, given to every session
LESSON = "lesson"  # what experience in a project has taught: a wish, a trap or a dead end
FACT = "fact"  # a statement that holds: a decision, a piece of a note
EPISODE = "episode"  # a message of a session or chat, or a commit: what was said or done then


@dataclass(frozen=True)
class Policy:
    is_record: bool  # it is read with its neighbours, shown as dated history, and has no type such as "decision"
    reconciled: bool  # it is compared with the others, and can be superseded, merged and in conflict
    fades: bool  # disuse lowers its importance


POLICY = {
    RULE: Policy(is_record=False, reconciled=True, fades=False),
    LESSON: Policy(is_record=False, reconciled=False, fades=True),
    FACT: Policy(is_record=False, reconciled=True, fades=True),
    EPISODE: Policy(is_record=True, reconciled=False, fades=False),
}
LAYERS = tuple(POLICY)
STATEMENTS = tuple(layer for layer in LAYERS if not POLICY[layer].is_record)
RECORDS = tuple(layer for layer in LAYERS if POLICY[layer].is_record)
RECONCILED = tuple(layer for layer in LAYERS if POLICY[layer].reconciled)

# Authority is who stated a memory. Nothing may replace, hide or outrank what has more of it.
USER, TEAM, MODEL, DOCUMENT = "user", "team", "model", "document"
AUTHORITY = {DOCUMENT: 0, MODEL: 1, TEAM: 2, USER: 3}
