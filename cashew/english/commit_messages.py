"""Which commit messages explain something."""

import re

from cashew.text.words import stems

EXPLAINING_WORDS = 10  # different ones that carry content, in the subject and the body together
_ROUTINE = re.compile(r"(?:\w+(?:\([^()]*\))?: )?(?:wip|bump|release|fixup!|squash!|merge)(?!\w)", re.I)
_TRAILER = re.compile(r"^(?:[\w-]+-(?:by|id|session|checkpoint): |\W{0,9}Generated with ).*", re.I | re.M)
_REASON = re.compile(
    r"\b(?:because|since|so|otherwise|instead|rather than|must|never|cannot|deliberate\w*|on purpose|per the)\b",
    re.I,
)


def without_trailers(message: str) -> str:
    return _TRAILER.sub("", message).strip()


def explains(message: str) -> bool:
    has_body = "\n" in message
    enough = len(stems(message)) >= EXPLAINING_WORDS if has_body else gives_a_reason(message)
    return enough and not _ROUTINE.match(message)


def gives_a_reason(message: str) -> bool:
    return bool(_REASON.search(message))
