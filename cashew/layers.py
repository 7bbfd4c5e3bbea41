"""The three layers of memory, and the one table that says how each is treated."""

from dataclasses import dataclass

RULE = "rule"  # a standing instruction from the user, given to every session
FACT = "fact"  # a statement that holds: a decision, a lesson, a piece of a note
EPISODE = "episode"  # a message of a session or chat: what was said then


@dataclass(frozen=True)
class Policy:
    answers_prompts: bool  # it is injected on any prompt that it is relevant to
    is_record: bool  # it is read with its neighbours, shown as dated history, and has no type such as "decision"
    reconciled: bool  # it can be corrected, merged, and in conflict
    fades: bool  # disuse lowers its importance


POLICY = {
    RULE: Policy(answers_prompts=True, is_record=False, reconciled=True, fades=False),
    FACT: Policy(answers_prompts=True, is_record=False, reconciled=True, fades=True),
    EPISODE: Policy(answers_prompts=False, is_record=True, reconciled=False, fades=False),
}
LAYERS = tuple(POLICY)
ANSWERING = tuple(layer for layer in LAYERS if POLICY[layer].answers_prompts)
RECORDS = tuple(layer for layer in LAYERS if POLICY[layer].is_record)
RECONCILED = tuple(layer for layer in LAYERS if POLICY[layer].reconciled)
