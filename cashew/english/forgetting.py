"""A user's requests to drop or correct a memory."""

import re

_REQUEST = re.compile(
    r"(?:^|[.!?,;:] |\n)(?:(?:please|pls|ok|okay|and|also|actually|oh|no|btw|you can|can you|could you)[, ]+)*"
    r"(?:forget (?:that|about|what|everything|the|my|our)\b(?! it\b)|(?:delete|remove|drop|erase) (?:that|the"
    r"|this|your) memory\b)"
    r"|\b(?:that|this|the|your)(?: \w+)? (?:memory|recalled note)(?: about [^.]{1,60}?)?(?: is|'s"
    r"| was) (?:wrong|outdated|out of date|stale|incorrect|not (?:true|right)|no longer)"
    r"|\byou remembered (?:that|it|this) wrong|\bstop remembering\b",
    re.I,
)


def asks_to_forget(text: str) -> bool:
    return bool(_REQUEST.search(text[:1000]))


def what_to_forget(text: str) -> str:
    return _REQUEST.sub(" ", text[:1000]).strip(" .,:!?")
