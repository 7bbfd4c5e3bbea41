"""MiniLM's mean direction over everyday prompts. `scripts/fit_recall.py --write` rewrites this file."""

DIRECTION = ()
