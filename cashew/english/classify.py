"""A statement's type, from its wording."""

import re

IMPORTANCE = {"decision": 0.7, "commitment": 0.7, "insight": 0.6, "belief": 0.6, "observation": 0.3}
DEFAULT_IMPORTANCE = 0.5

_WORDING = {
    "decision": r"decided|decision|chose|chosen|picked|opted|settled on|agreed|(?:go|going|went|stick"
    r"|sticking) with"
    r"|(?:switch|switched|switching|migrated|migrating) (?:to|from)|we(?:'ll| will) use|let's use"
    r"|rejected|we (?:have )?(?:dropped|switched|migrated)"
    r"|from now on|going forward",
    "commitment": r"(?:i|we)(?:'ll| will| must| need to| have to| owe| promised?| plan to)|promised|committed to"
    r"|deadline|due (?:on|by|in)|is due|todo|remind me|by (?:monday|tuesday|wednesday|thursday|friday"
    r"|tomorrow|end of)",
    "insight": r"realis?z?ed|learned|learnt|lesson|turns out|turned out|root cause|the (?:trick|key|problem"
    r"|fix) (?:is|was)"
    r"|insight|gotcha",
    "belief": r"i (?:\w+ )?(?:believe|think|feel|prefer|like|love|hate|dislike|want|value)|in my (?:opinion"
    r"|view)|should",
    "observation": r"noticed|observed|seems?|appears?|looks like|i saw",
}
_PATTERNS = {kind: re.compile(rf"\b(?:{wording})\b") for kind, wording in _WORDING.items()}


def classify(text: str, default: str) -> str:
    lower = text[:400].lower().replace("’", "'")
    return next((kind for kind, pattern in _PATTERNS.items() if pattern.search(lower)), default)
